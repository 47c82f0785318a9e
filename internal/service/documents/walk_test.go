package documents

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
)

func TestCheckNamesWhatIsMissing(t *testing.T) {
	t.Chdir(folder(t, "a.md", "a"))
	must(t, CheckPaths(".", "a.md"))
	if err := CheckPaths("a.md", "nowhere"); !errors.Is(err, blackboard.ErrInvalid) || !strings.Contains(err.Error(), "nowhere") {
		t.Errorf("got %v", err)
	}
}

func TestOneBoardForEachFolder(t *testing.T) {
	long := strings.Repeat("칠판 ", 30) + "x"
	dir := folder(t, "a/docs/f", "", "b/docs/f", "", long+"/f", "", "+++/f", "")
	t.Chdir(dir)
	board := func(path string) string {
		name, err := BoardFor(path)
		must(t, err)
		must(t, blackboard.CheckName("board", name))
		return name
	}
	board(long)
	board("+++")
	want := board("a/docs")
	if !strings.HasPrefix(want, "docs-docs-") || want == board("b/docs") {
		t.Errorf("a/docs has board %s, and b/docs %s", want, board("b/docs"))
	}
	must(t, os.Symlink("a/docs", "link"))
	for _, path := range []string{"./a/docs/", filepath.Join(dir, "a/docs"), "link", "b/../a/docs"} {
		if got := board(path); got != want {
			t.Errorf("%s has board %s, want %s", path, got, want)
		}
	}
}
