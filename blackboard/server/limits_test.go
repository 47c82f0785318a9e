package server_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

var longList = flag.Int("entries", 20_000, "how many entries TestALongListTakesLittleMemory lists")

func TestEachLimitOfAnEntryIsExact(t *testing.T) {
	f := newFixture(t)
	cited := f.post(bb.Entry{Text: "cited"}).ID
	text := func(n int) string { return strings.Repeat("a", n) }
	for _, c := range []struct {
		limit int
		says  string
		grow  func(e *bb.Entry, n int)
	}{
		{bb.MaxEntryBytes, "the limit is 4194304", func(e *bb.Entry, n int) { e.Text = text(n) }},
		{64, "1 to 64 letters", func(e *bb.Entry, n int) { e.Board = text(n) }},
		{64, "1 to 64 letters", func(e *bb.Entry, n int) { e.Kind = text(n) }},
		{1024, "at most 1024 bytes", func(e *bb.Entry, n int) { e.Key, e.Scope = text(n), text(n) }},
		{1024, "at most 1024 bytes", func(e *bb.Entry, n int) { e.Tags = []string{text(n)} }},
		{100, "nested more than 100", func(e *bb.Entry, n int) { e.Data = []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }},
		{100_000, "at most 100000 tags", func(e *bb.Entry, n int) { e.Tags = slices.Repeat([]string{"a"}, n) }},
		{1_000_000, "at most 1000000 citations", func(e *bb.Entry, n int) { e.Cites = slices.Repeat([]bb.EntryID{cited}, n) }},
	} {
		w := note("Noted.")
		c.grow(&w.Entry, c.limit)
		f.post(w.Entry)
		c.grow(&w.Entry, c.limit+1)
		_, err := f.Post(f.ctx, w)
		wantError(t, err, bb.ErrInvalid, c.says)
	}
}

func TestARequestOverTheLimitIsNotSent(t *testing.T) {
	f := &fixture{t: t, ctx: bounded(t), Client: protocol.Of(connect(t, bb.Options{Dir: t.TempDir()}))}
	err := f.Settle(f.ctx, protocol.Settlement{Response: bb.Response{Reply: strings.Repeat("a", wire.MaxBody)}})
	wantError(t, err, bb.ErrInvalid, "the limit is 67108864")
}

func (f *fixture) importMany(n int, text string) {
	for done := 0; done < n; {
		batch := bb.Import{Board: "b"}
		for ; done < n && len(batch.Entries) < 5000; done++ {
			batch.Entries = append(batch.Entries, bb.Entry{Kind: "note", Text: fmt.Sprint(text, done)})
		}
		_, err := f.Import(f.t.Context(), batch)
		check(f.t, err)
	}
}

func TestALongSearchComesInPagesOfOneRanking(t *testing.T) {
	f := newFixture(t)
	f.importMany(2500, "walrus ")
	seen, score := map[bb.EntryID]bool{}, 1.0
	for hit, err := range f.Hits(f.ctx, bb.Query{Board: "b", Text: "walrus"}) {
		if check(t, err); seen[hit.ID] || hit.Score > score {
			t.Fatalf("%s comes again or out of order", hit.ID)
		}
		if seen[hit.ID], score = true, hit.Score; len(seen) == 1 {
			f.post(bb.Entry{Text: "walrus walrus"})
		}
	}
	if len(seen) != 2500 {
		t.Errorf("%d hits", len(seen))
	}
}

// The heap is that of the client, NATS and the coordinator together. The list has at least
// 40 MB of text, so the heap grows by more than is allowed if any of them holds it whole.
func TestALongListTakesLittleMemory(t *testing.T) {
	f := newFixture(t)
	text := strings.Repeat("word ", max(20, 8_000_000 / *longList))
	f.importMany(*longList, text)
	f.restart() // or the search index would be built meanwhile
	liveHeap := func() int {
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools too
		runtime.ReadMemStats(&memory)
		return int(memory.HeapAlloc)
	}
	before, grown, listed, started := liveHeap(), 0, 0, time.Now()
	for e, err := range f.Entries(t.Context(), bb.Filter{Board: "b"}) {
		if check(t, err); !strings.HasPrefix(e.Text, text) { // were it unused, the compiler could free a buffered list
			t.Fatalf("%s is not whole", e.ID)
		}
		if listed++; listed%(*longList/10) == 1 {
			grown = max(grown, liveHeap()-before)
		}
	}
	t.Logf("%d entries in %s, and the heap grew by at most %d KiB", listed, time.Since(started).Round(time.Millisecond), grown>>10)
	if whole := *longList * len(text); listed != *longList || grown > whole/4 {
		t.Errorf("listed %d of %d, and the heap grew by %d bytes for %d of text", listed, *longList, grown, whole)
	}
}
