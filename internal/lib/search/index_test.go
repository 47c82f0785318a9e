package search

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A generator makes random docs and queries from few enough words that scores tie
// and every signal fires.
type generator struct{ *rand.Rand }

func (w generator) words(n int) string {
	vocabulary := strings.Fields(`the of der und ferry ferries harbour ticket storm captain Orlov Varga Verträge
		parseConfig max_retry 작업을 작업은 돈이 预算是 สินค้า ana ben 2023-05-08 ? .`)
	words := make([]string, w.IntN(n+1))
	for i := range words {
		if words[i] = vocabulary[w.IntN(len(vocabulary))]; w.IntN(6) == 0 {
			words[i] = fmt.Sprint("Name", w.IntN(150))
		}
	}
	return strings.Join(words, " ")
}

func (w generator) doc(id uint64) Doc {
	return Doc{
		ID: id, Text: w.words(12), Title: w.words(2), Author: w.words(1),
		Source: []string{"", "a", "b", "c", "d", "e", "Orlov-Varga.txt", "storm/ticket.md"}[w.IntN(8)], Line: w.IntN(3),
		Time:  time.Date(2023, time.May, 1+w.IntN(40), 0, 0, 0, 0, time.UTC),
		Links: w.ids(),
	}
}

func (w generator) ids() []uint64 { return []uint64{w.Uint64N(500), w.Uint64N(500)}[:w.IntN(3)] }

func (w generator) vector() []float32 {
	return []float32{float32(w.IntN(9)), float32(w.IntN(9) - 4), w.Float32()}[:w.IntN(4)]
}

func (w generator) query() Query {
	return Query{
		Text:    []string{"", "", "--- a/storm\n+++ b/storm\n@@ -1 +1 @@\n+"}[w.IntN(3)] + w.words(6),
		Earlier: []string{w.words(4), w.words(4), w.words(4)}[:w.IntN(4)], Guide: w.words(2),
		Vector: w.vector(), Seeds: w.ids(), Skip: w.ids(), Literal: w.IntN(5) == 0,
	}
}

func TestHitsDependOnlyOnTheLiveDocs(t *testing.T) {
	signals := map[string]bool{}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := generator{rand.New(rand.NewPCG(seed, 0))}
			docs, vectors := make([]Doc, 1+w.IntN(500)), map[uint64][]float32{}
			tidy := new(Index)
			for i := range docs {
				id := uint64(i)
				docs[i], vectors[id] = w.doc(id), w.vector()
				tidy.Add(docs[i])
				setVector(tidy, id, vectors[id])
			}

			// The same docs, shuffled over several indexes, among others that come and go.
			churned := []*Index{new(Index), new(Index), new(Index), new(Index)}
			for _, i := range w.Perm(len(docs)) {
				x, id := churned[w.IntN(len(churned))], docs[i].ID
				x.Add(w.doc(1000))
				x.Add(w.doc(id))
				setVector(x, id, w.vector())
				x.Add(docs[i])
				setVector(x, id, vectors[id])
				x.Remove(1000)
				x.Remove(1001)
			}

			for range 15 {
				q := w.query()
				want := Search(tidy.All(), q)
				checkHits(t, q, want)
				for _, list := range want {
					signals[list.Signal] = true
				}
				w.Shuffle(len(churned), func(i, j int) { churned[i], churned[j] = churned[j], churned[i] })
				if got := Search(all(churned), q); !slices.Equal(got, want) {
					t.Fatalf("%+v\n got %v\nwant %v", q, got, want)
				}
				q.Limit = 1 + w.IntN(300)
				if got := Search(all(churned), q); !slices.Equal(got, want[:min(q.Limit, len(want))]) {
					t.Fatalf("the limit changed the ranking of %+v\n got %v\nwant %v", q, got, want)
				}
			}
		})
	}
	if len(signals) != 11 {
		t.Errorf("the queries should exercise all eleven signals, got %v", signals)
	}
}

func TestASegmentOfSeveralBlocksRanksAsSmallOnesDo(t *testing.T) {
	w, docs := generator{rand.New(rand.NewPCG(1, 0))}, make([]Doc, 2*blockSlots+100)
	for i := range docs {
		docs[i] = w.doc(uint64(i))
	}
	whole, split := new(Index), []*Index(nil)
	whole.Add(docs...)
	for some := range slices.Chunk(docs, blockSlots/3) {
		x := new(Index)
		x.Add(some...)
		split = append(split, x)
	}
	for _, x := range append(split, whole) {
		x.Remove(7, blockSlots-1, blockSlots)
	}
	for range 5 {
		if q := w.query(); !slices.Equal(Search(whole.All(), q), Search(all(split), q)) {
			t.Fatalf("the hits of %+v differ", q)
		}
	}
}

func checkHits(t *testing.T, q Query, hits []Hit) {
	t.Helper()
	if !slices.IsSortedFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID)) }) {
		t.Fatalf("%+v: out of order: %v", q, hits)
	}
	for _, list := range hits {
		if !(0 < list.Score && list.Score <= 1) || list.Signal == "" || slices.Contains(slices.Concat(q.Seeds, q.Skip), list.ID) {
			t.Fatalf("%+v: bad hit %+v", q, list)
		}
	}
}

func TestRemovedDocsAreCompacted(t *testing.T) {
	x := texts("a doc that stays")
	for id := uint64(2); id < 5000; id++ {
		unique := fmt.Sprint("word", id)
		x.Add(Doc{ID: id, Text: unique, Source: unique, Links: []uint64{id - 1}})
		x.Remove(id)
		x.Add(Doc{ID: id})
		x.Remove(id)
	}
	if len(x.segments) != 1 || x.segments[0].Bytes > 500 {
		t.Errorf("an index of one doc has %d segments, the first of %d bytes", len(x.segments), x.segments[0].Bytes)
	}
	expect(t, "1:words", Query{Text: "stays"}, x)
}

func TestSearchesRunTogether(t *testing.T) {
	w, x := generator{rand.New(rand.NewPCG(1, 0))}, new(Index)
	for id := range uint64(300) {
		x.Add(w.doc(id))
	}
	var searches sync.WaitGroup
	for range 16 {
		q := w.query()
		want := found(q, x)
		searches.Go(func() {
			for range 5 {
				expect(t, want, q, x)
			}
		})
	}
	searches.Wait()
}
