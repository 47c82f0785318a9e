//go:build unix

package documents

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestAFileIsReadAgainOnlyIfItMayHaveChanged(t *testing.T) {
	f := start(t, "a.md", "100 euros", "b.jsonl", `{"text":"x"}`)
	path, board, later := filepath.Join(f.dir, "a.md"), protocol.Of(f.client), time.Now().Add(time.Hour)
	syncAt := func(now time.Time) (unchanged, sealed int) {
		report, err := Sync(f.Context(), f.client, Options{Board: boardName, now: now}, f.dir)
		must(t, err)
		records, err := board.Documents(f.Context(), boardName, "")
		must(t, err)
		for _, r := range records {
			if statOf(filepath.Join(f.dir, r.Name), later).vouchesFor(r, Encoding{}) {
				sealed++
			}
		}
		return report.UnchangedFiles, sealed
	}
	want := func(now time.Time, unchanged, sealed int) {
		t.Helper()
		if u, s := syncAt(now); u != unchanged || s != sealed {
			t.Fatalf("%d files are unchanged and %d need no reading, want %d and %d", u, s, unchanged, sealed)
		}
	}
	before, err := os.Stat(path)
	must(t, err)
	want(before.ModTime(), 0, 0) // they were written just now
	want(later, 2, 2)
	f.holds("a.md:1 100 euros", "b.jsonl:1 x")

	for stat := statOf(path, later); statOf(path, later) == stat; { // until the file system's clock has ticked
		f.write("a.md", "900 euros")
		must(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
	}
	want(later, 1, 2)
	f.holds("b.jsonl:1 x", "a.md:1 900 euros")

	// To read the file would show that this digest is wrong.
	record := protocol.Document{Name: "a.md", Digest: "other", Stat: statOf(path, later).seal("other", Encoding{})}
	_, err = board.ImportFiles(f.Context(), protocol.FileImport{
		Import: blackboard.Import{Board: boardName}, Documents: []protocol.DocumentWrite{{Document: record, Keep: true}},
	})
	must(t, err)
	want(later, 2, 2)
}
