package documents

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
)

func (f fixture) importTo(scope string, paths ...string) Report {
	f.Helper()
	report, err := Import(f.Context(), f.client, Options{Board: boardName, Scope: scope}, paths...)
	must(f.T, err)
	return report
}

func TestImportNamesSourcesFromTheWorkingDirectory(t *testing.T) {
	outside := filepath.Join(folder(t, "far.txt", "far"), "far.txt")
	f := start(t, "notes/a.md", "a", "notes/.b.md", "b")
	report := f.importTo("", "./notes/", filepath.Join(f.dir, "notes", "a.md"), "notes/.b.md", outside)
	f.equal(Report{Files: 3, Imported: blackboard.Imported{Added: 3}}, report)
	f.holds("notes/a.md:1 a", "notes/.b.md:1 b", filepath.ToSlash(outside)+":1 far")
}

func TestImportRetractsOnlyWhatAnEditRemoved(t *testing.T) {
	f := start(t, "a.md", "one\n# B\ntwo", "b.md", "bee", "c.jsonl", `{"text":"x"}`, "d.md", "dee", "e.md", "ee")
	f.importTo("", ".")
	f.write("a.md", "1", "c.jsonl", `{"text":"y"}`, "d.md", "", "e.md", "\xe9")
	must(t, os.Remove("b.md"))
	f.importTo("", ".")
	f.holds("b.md:1 bee", ":0 x", "e.md:1 ee", "a.md:1 1", ":0 y")
}

func TestRepeatingAnImportAddsNothing(t *testing.T) {
	f := start(t,
		"a.md", "a",
		"b.jsonl", `{"text":"twin"}`+"\n"+`{"text":"twin"}`+"\n"+`{"text":"1","key":"k"}`+"\n"+`{"text":"2","key":"k"}`,
		"c.jsonl", `{"text":"3","key":"k","time":"2024-05-31T09:30:00+09:00","html":"<b>"}`)
	f.importTo("acme", ".")
	f.equal(Report{Files: 3, UnchangedFiles: 1, Imported: blackboard.Imported{Unchanged: 3}}, f.importTo("acme", "."))
	f.holds("a.md:1 a", ":0 twin", ":0 twin", ":0 3")
	for _, e := range f.entries(true) {
		f.equal("acme", e.Scope)
		f.equal(1, e.Version)
	}
	f.equal(4, f.importTo("zeta", ".").Added)
}

func TestOneBadFileDoesNotStopTheRest(t *testing.T) {
	f := start(t, "bad.jsonl", `{"text":"ok"}`+"\n{}", "logo.png", "\x00", "empty.md", "", "good.md", "good")
	f.equal([]Skip{
		{Path: "bad.jsonl", Reason: `bad.jsonl:2: the line has no "text" field`, Failed: true},
		{Path: "empty.md", Reason: "empty"},
		{Path: "logo.png", Reason: "binary", Failed: true},
	}, f.importTo("", "bad.jsonl", "logo.png", "empty.md", "good.md").Skipped)
	f.holds("good.md:1 good")
}

func TestAMissingPathChangesNothing(t *testing.T) {
	f := start(t, "a.md", "a")
	if _, err := Import(t.Context(), f.client, Options{Board: boardName}, "a.md", "nowhere"); !errors.Is(err, blackboard.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	boards, err := f.client.Boards(t.Context())
	must(t, err)
	f.equal(0, len(boards))
}

func TestAFileOfSeveralBatchesShowsProgressAndIsWrittenOnce(t *testing.T) {
	rows := strings.Repeat(strings.Repeat("-", batchBytes/4)+"\n", 9)
	f := start(t, "a.csv", "head\n"+rows, "b.md", "bee")
	var shares []int64
	report, err := Import(f.Context(), f.client, Options{Board: boardName, Progress: func(done, total int64, _ string) {
		shares = append(shares, 100*done/total)
	}}, ".")
	must(t, err)
	f.equal([]int64{0, 44, 88, 99}, shares)
	f.equal(10, report.Added)
	f.equal(Report{Files: 2, UnchangedFiles: 2}, f.importTo("", "."))
}
