package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
)

// BenchmarkErase erases one scope of 100 entries from 100,000 of 1 KB, and reports the slowest post meanwhile.
func BenchmarkErase(b *testing.B) {
	const scopes, perScope = 1000, 100
	must := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	dir := b.TempDir()
	board, err := server.Join(server.Options{Dir: dir})
	must(nil, err)
	defer board.Close()
	entries := make([]bb.Entry, perScope)
	for i := range entries {
		entries[i] = bb.Entry{Kind: "note", Text: strings.Repeat("word ", 200)}
	}
	for i := range scopes {
		must(board.Import(b.Context(), bb.Import{Board: "b", Scope: fmt.Sprint(i), Entries: entries}))
	}
	info, err := os.Stat(filepath.Join(dir, "board.db"))
	must(nil, err)

	var slowest time.Duration
	for i := 0; b.Loop(); i++ {
		erased := make(chan error, 1)
		go func() {
			_, err := board.Erase(b.Context(), bb.Erasure{Board: "b", Scope: fmt.Sprint(i)})
			erased <- err
		}()
		for len(erased) == 0 {
			began := time.Now()
			must(board.Post(b.Context(), note("meanwhile")))
			slowest = max(slowest, time.Since(began))
		}
		must(nil, <-erased)
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-post-ms")
	b.ReportMetric(float64(info.Size())/1e6, "file-MB")
}
