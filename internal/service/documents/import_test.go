package documents

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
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
	f.equal(Report{Files: 3, FilesImported: counts(blackboard.Imported{Added: 3})}, report)
	f.holds("notes/a.md:1 a", "notes/.b.md:1 b", filepath.ToSlash(outside)+":1 far")
}

func counts(n blackboard.Imported) protocol.FilesImported { return protocol.FilesImported{Imported: n} }

func TestImportKeepsAnUnreadableFileAndALineThatIsGone(t *testing.T) {
	f := start(t, "a.md", "one\n# B\ntwo", "c.jsonl", `{"text":"x"}`, "d.md", "dee", "e.md", "ee")
	f.importTo("", ".")
	f.write("a.md", "1", "c.jsonl", `{"text":"y"}`, "d.md", "", "e.md", "\xe9")
	f.importTo("", ".")
	f.holds(":0 x", "e.md:1 ee", "a.md:1 1", ":0 y")
}

func TestRepeatingAnImportAddsNothing(t *testing.T) {
	f := start(t,
		"a.md", "a",
		"b.jsonl", `{"text":"twin"}`+"\n"+`{"text":"twin"}`+"\n"+`{"text":"1","key":"k"}`+"\n"+`{"text":"2","key":"k"}`,
		"c.jsonl", `{"text":"3","key":"k","time":"2024-05-31T09:30:00+09:00","html":"<b>"}`)
	f.importTo("acme", ".")
	f.equal(Report{Files: 3, UnchangedFiles: 1, FilesImported: counts(blackboard.Imported{Unchanged: 3})}, f.importTo("acme", "."))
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

const boardName = "docs"

// A fixture is a real coordinator, and a folder that is the working directory.
type fixture struct {
	*testing.T
	client *blackboard.Client
	dir    string
}

func start(t *testing.T, files ...string) fixture {
	t.Helper()
	state := t.TempDir()
	coordinator, err := server.Start(t.Context(), server.Options{Dir: state})
	must(t, err)
	t.Cleanup(func() { _ = coordinator.Close() })
	client, err := blackboard.NewClient(blackboard.Options{Dir: state})
	must(t, err)
	t.Cleanup(client.Close)

	dir := folder(t, files...)
	t.Chdir(dir)
	return fixture{t, client, dir}
}

func (f fixture) write(files ...string) { write(f.T, f.dir, files...) }

func (f fixture) sync() Report {
	f.Helper()
	report, err := Sync(f.Context(), f.client, Options{Board: boardName}, f.dir)
	must(f.T, err)
	return report
}

func (f fixture) entries(history bool) (entries []blackboard.Entry) {
	f.Helper()
	for e, err := range f.client.Entries(f.Context(), blackboard.Filter{Board: boardName, History: history}) {
		must(f.T, err)
		entries = append(entries, e)
	}
	return entries
}

// holds checks the current entries, oldest first, each as "source:line text".
func (f fixture) holds(want ...string) {
	f.Helper()
	var got []string
	for _, e := range f.entries(false) {
		got = append(got, fmt.Sprintf("%s:%d %s", e.Source, e.Line, e.Text))
	}
	f.equal(want, got)
}

func (f fixture) equal(want, got any) {
	f.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("-want +got:\n%s", diff)
	}
}

func TestSyncFollowsTheFolder(t *testing.T) {
	f := start(t, "a.md", "# A\none\n# B\ntwo\n# C\nthree", "sub/b.txt", "bee", "c.txt", "sea", "logo", "\x00")
	binary := Skip{Path: "logo", Reason: "binary"}
	f.equal(Report{Files: 3, FilesImported: counts(blackboard.Imported{Added: 5}), Skipped: []Skip{binary}}, f.sync())
	f.holds("a.md:2 one", "a.md:4 two", "a.md:6 three", "c.txt:1 sea", "sub/b.txt:1 bee")

	before, err := f.client.Boards(t.Context())
	must(t, err)
	f.equal(Report{Files: 3, UnchangedFiles: 3, Skipped: []Skip{binary}}, f.sync())
	after, err := f.client.Boards(t.Context())
	must(t, err)
	f.equal(before, after)

	f.write("a.md", "# A\none\n# B\n2", "c.txt", "caf\xe9")
	must(t, os.RemoveAll("sub"))
	f.equal(Report{
		Files: 1, RemovedFiles: 2, Removed: []Removal{{"c.txt", "was skipped"}, {"sub/b.txt", "is no longer in its folder"}},
		FilesImported: counts(blackboard.Imported{Replaced: 1, Unchanged: 1, Retracted: 3}),
		Skipped:       []Skip{{Path: "c.txt", Reason: "line 1 is not UTF-8; give the file's encoding, as in --encoding windows-1252, or save it as UTF-8", Failed: true}, binary},
	}, f.sync())
	f.holds("a.md:2 one", "a.md:4 2")

	f.write("c.txt", "sea")
	f.equal(0, f.sync().RemovedFiles)
	f.holds("a.md:2 one", "a.md:4 2", "c.txt:1 sea")
}

func TestSyncOfOneFile(t *testing.T) {
	f := start(t, "sub/.notes.md", "one")
	_, err := Sync(t.Context(), f.client, Options{Board: boardName}, filepath.Join("sub", ".notes.md"))
	must(t, err)
	f.holds(".notes.md:1 one")
}

func TestSyncRetractsLinesInEveryScope(t *testing.T) {
	const open, acme, zeta = `{"text":"open"}` + "\n", `{"text":"a","scope":"acme"}` + "\n", `{"text":"z","scope":"zeta"}` + "\n"
	f := start(t, "f.jsonl", open+acme+zeta)
	f.sync()
	f.equal(1, f.sync().UnchangedFiles)

	f.write("f.jsonl", open+acme)
	f.sync()
	f.holds("f.jsonl:1 open", "f.jsonl:2 a")

	must(t, os.Remove("f.jsonl"))
	f.sync()
	f.holds()
}

func TestSyncKeepsAKeyThatMovesBetweenFiles(t *testing.T) {
	f := start(t, "old.jsonl", `{"text":"one","key":"k"}`)
	f.sync()
	must(t, os.Rename("old.jsonl", "new.jsonl"))
	f.sync()
	f.holds("new.jsonl:1 one")

	f.write("override.jsonl", `{"text":"two","key":"k"}`)
	f.sync()
	f.holds("override.jsonl:1 two")

	must(t, os.Remove("override.jsonl"))
	f.sync()
	f.holds("new.jsonl:1 one")
}

func TestSyncRepairsAnInterruptedUpload(t *testing.T) {
	f := start(t, "a.md", "old")
	f.sync()

	u, err := newUpload(t.Context(), f.client, Options{Board: boardName}, &Report{})
	must(t, err)
	edited := strings.Repeat(strings.Repeat("word ", 170)+"\n\n", 3000) // more than a batch
	must(t, u.replace(t.Context(), file{source: "a.md"}, document{records: Split("a.md", edited, 0)}, replacement{digest: "edited"}))
	if written := len(f.entries(false)); written < 2 || written == 3000 { // the process died before the last batch
		t.Fatalf("%d passages were written", written)
	}

	f.sync()
	f.holds("a.md:1 old")
}

func TestTwoSyncsAtOnce(t *testing.T) {
	f := start(t, "large.txt", strings.Repeat(strings.Repeat("word ", 170)+"\n\n", 3000)) // more than a batch
	for i := range 300 {
		f.write(fmt.Sprintf("%03d.md", i), fmt.Sprint("note ", i))
	}
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			if _, err := Sync(t.Context(), f.client, Options{Board: boardName}, f.dir); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()

	history := f.entries(true)
	f.equal(3300, len(history))
	f.equal(301, f.sync().UnchangedFiles)
	if !slices.IsSortedFunc(history, func(a, b blackboard.Entry) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Line, b.Line))
	}) {
		t.Error("ids do not follow files and lines")
	}
}
