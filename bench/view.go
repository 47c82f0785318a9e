package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	library    = "library"
	viewBudget = 4000
	fullView   = viewBudget * 9 / 10
	dimensions = 384 // like a small embedding model
)

func (b *bench) views() {
	small, large := b.size(100_000), b.size(1_000_000)
	s := b.deploy()
	defer func() { s.stop() }()

	s.fill(0, small)
	s = s.restart()
	cold, warm, counting := s.timeViews(small)
	b.table.add(fmt.Sprintf("A 4,000-token view of %d entries, warm", small), quantiles(warm),
		fmt.Sprintf("tiktoken-go counts it in %.1f ms", counting), atMost(warm.percentile(99)/counting, 2))
	b.table.add("The first view after a restart", fmt.Sprintf("%.1f s", cold), "", "")
	heap := s.coordinator.liveHeap()
	b.table.add("The coordinator's live heap then", megabytes(heap), "", verdict(heap < 300e6, "under 300 MB"))
	b.table.add(fmt.Sprintf("The same view with %d-dimension vectors too", dimensions), quantiles(s.timeVectorViews(small)), "", "")

	s.fill(small, large)
	s = s.restart()
	cold, larger, _ := s.timeViews(large)
	b.table.add(fmt.Sprintf("A view of %d entries, warm", large), quantiles(larger),
		fmt.Sprintf("p99 at %d", small), atMost(larger.percentile(99)/warm.percentile(99), 5))
	b.table.add("The first view, and the live heap then", fmt.Sprintf("%.1f s, %s", cold, megabytes(s.coordinator.liveHeap())), "", "")
}

func quantiles(ms sample) string {
	return fmt.Sprintf("p50 %.1f ms, p99 %.1f ms", ms.median(), ms.percentile(99))
}

func (s *deployment) restart() *deployment {
	s.stop()
	return s.deployIn(s.dir)
}

// passage is entry i of the library. It has all that the signals of search read: a
// title, a place in a source, an author, a date, names, and now and then a citation.
func passage(i int) bb.Entry {
	w := newGenerator(uint64(i))
	e := bb.Entry{
		Kind: bb.KindPassage, Text: w.prose(80), Title: newGenerator(uint64(i/10) << 32).name(), Author: fmt.Sprint("role", i%8),
		Source: fmt.Sprint("file", i/50), Line: i%50 + 1, Time: time.Unix(1_700_000_000+int64(i)*60, 0),
	}
	if i > 2000 && i%10 == 0 {
		e.Cites = []bb.EntryID{bb.EntryID(1 + w.IntN(i-2000))}
	}
	return e
}

func (s *deployment) fill(from, to int) {
	log.Printf("writing %d entries", to-from)
	for from < to {
		batch := bb.Import{Board: library}
		for ; from < to && len(batch.Entries) < 1000; from++ {
			batch.Entries = append(batch.Entries, passage(from))
		}
		expect("entries added", must(s.Import(s.ctx, batch)).Added, len(batch.Entries))
	}
}

// question is sixteen words of some entry, common ones and all. No two are alike.
func question(n, entries int) protocol.Query {
	return protocol.Query{Board: library, Text: newGenerator(uint64(n * 7919 % entries)).prose(16), Guide: "Answer the question from the sources."}
}

// timeViews asks for views as the view command does: over NATS, from the query to the
// counted text. It returns the first one's seconds, the others' milliseconds, and the
// median milliseconds that tiktoken-go alone takes to count one.
func (s *deployment) timeViews(entries int) (cold float64, warm sample, counting float64) {
	var (
		texts  []string
		tokens []int
	)
	warmUp := s.size(200)
	for n := range warmUp + s.size(1000) {
		began := time.Now()
		selected := must(view.Select(s.ctx, s.Client, question(n, entries), view.SelectOptions{Budget: viewBudget}))
		switch took := time.Since(began); {
		case n == 0:
			cold = took.Seconds()
		case n >= warmUp:
			warm, texts, tokens = append(warm, took.Seconds()*1000), append(texts, selected.Text), append(tokens, selected.Tokens)
		}
	}
	var counts sample
	for i, c := range s.countTokens(texts) {
		expect("tokens in the view", tokens[i], c.Tokens)
		expectAtLeast("tokens in the view", c.Tokens, fullView)
		counts = append(counts, c.Milliseconds)
	}
	return cold, warm, counts.median()
}

// timeVectorViews gives every entry a random vector, and every query that of an entry
// that its words would not find. The embedding of a query is not timed.
func (s *deployment) timeVectorViews(entries int) (ms sample) {
	vector := func(entry int) []float32 {
		w, v := newGenerator(uint64(entry)), make([]float32, dimensions)
		for i := range v {
			v[i] = float32(w.NormFloat64())
		}
		return v
	}
	for from := 0; from < entries; from += 1000 {
		var batch []protocol.Embedding
		for i := from; i < min(from+1000, entries); i++ {
			batch = append(batch, protocol.Embedding{Entry: bb.EntryID(i + 1), Vector: vector(i + 1)})
		}
		check(protocol.Of(s.Client).Embed(s.ctx, "random", batch))
	}
	for n := range 1 + s.size(200) {
		q, near := question(n, entries), entries-n
		q.Model, q.Vector = "random", vector(near)
		began := time.Now()
		selected := must(view.Select(s.ctx, s.Client, q, view.SelectOptions{Budget: viewBudget}))
		ms = append(ms, time.Since(began).Seconds()*1000)
		expectAtLeast("tokens in the view", selected.Tokens, fullView)
		if !slices.ContainsFunc(append(selected.Included, selected.Omitted...), func(p bb.Placement) bool { return int(p.ID) == near }) {
			panic(fmt.Sprintf("a view did not weigh e%d, whose vector is the query's", near))
		}
	}
	return ms[1:]
}
