//go:build unix

package documents

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/blackboard"
)

func TestWalkSaysWhatItSkips(t *testing.T) {
	t.Chdir(folder(t, "secret", "s", "docs/a.md", "a", "docs/sub/b.md", "b", "docs/.git/x", "x", "docs/.git/y", "y"))
	must(t, syscall.Mkfifo("docs/pipe", 0o600))
	for link, target := range map[string]string{
		"alias.md": "a.md", "out": "../secret", "self": "self", "sub/up": "..", "broken": "nothing", "to-pipe": "pipe",
	} {
		must(t, os.Symlink(target, "docs/"+link))
	}

	var report Report
	files, err := find(t.Context(), "docs", ".", &report)
	must(t, err)
	var sources []string
	for _, f := range files {
		sources = append(sources, f.source)
	}
	if diff := cmp.Diff([]string{"a.md", "alias.md", "sub/b.md"}, sources); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Skip{
		{Path: ".git", Reason: "hidden"},
		{Path: "broken", Reason: "link to nothing"},
		{Path: "out", Reason: "link out of the folder"},
		{Path: "pipe", Reason: "not a regular file"},
		{Path: "self", Reason: "link that loops"},
		{Path: "sub/up", Reason: "link that loops"},
		{Path: "to-pipe", Reason: "not a regular file"},
	}, report.Skipped); diff != "" {
		t.Error(diff)
	}
	if err := CheckPaths("docs/pipe"); !errors.Is(err, blackboard.ErrInvalid) {
		t.Errorf("Check of a pipe gave %v", err)
	}
}
