package search

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A textGenerator makes prose of invented words, as unevenly used as real ones.
type textGenerator struct {
	*rand.Rand
	ranks *rand.Zipf
	words []string
}

func newTextGenerator() *textGenerator {
	w := &textGenerator{Rand: rand.New(rand.NewPCG(1, 2)), words: make([]string, 100_000)}
	w.ranks = rand.NewZipf(w.Rand, 1.15, 10, uint64(len(w.words)-1))
	for i := range w.words {
		for range 2 + w.IntN(3) {
			w.words[i] += string("bcdfghklmnprstvz"[w.IntN(16)]) + string("aeiou"[w.IntN(5)])
		}
	}
	return w
}

func (w *textGenerator) prose(n int) string {
	stopWords := strings.Fields("the of and to in is that it for with")
	words := make([]string, n)
	for i := range words {
		switch word, dice := w.words[w.ranks.Uint64()], w.IntN(10); {
		case dice < 4:
			words[i] = stopWords[w.IntN(len(stopWords))]
		case dice < 5:
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		default:
			words[i] = word
		}
	}
	return strings.Join(words, " ")
}

// doc returns 80 words, in a source of 50 docs.
func (w *textGenerator) doc(id uint64) Doc {
	return Doc{
		ID: id, Text: w.prose(80), Title: w.prose(3), Author: fmt.Sprint("role", id%8),
		Source: fmt.Sprint("file", id/50), Links: []uint64{w.Uint64N(id + 1)},
	}
}

// board spreads 100,000 docs over n indexes, and says how many MB they take.
func (w *textGenerator) board(n int) ([]*Index, float64) {
	const docs = 100_000
	before := liveHeap()
	indexes := make([]*Index, n)
	for i := range indexes {
		indexes[i] = new(Index)
	}
	for from := 0; from < docs; from += 50 {
		batch := make([]Doc, 50)
		for i := range batch {
			batch[i] = w.doc(uint64(from + i))
		}
		indexes[from*n/docs].Add(batch...)
	}
	return indexes, (liveHeap() - before) / 1e6
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkSearch(b *testing.B) {
	for _, n := range []int{1, 20} {
		b.Run(fmt.Sprint("indexes=", n), func(b *testing.B) {
			w := newTextGenerator()
			indexes, megabytes := w.board(n)
			run := func(name string, query func() Query) {
				b.Run(name, func(b *testing.B) {
					queries := make([]Query, 32)
					for i := range queries {
						queries[i] = query()
						queries[i].Limit = 200
					}
					for i := 0; b.Loop(); i++ {
						Search(all(indexes), queries[i%len(queries)])
					}
					b.ReportMetric(megabytes, "index-MB")
				})
			}
			for _, words := range []int{12, 200, 40_000} {
				run(fmt.Sprint("words=", words), func() Query { return Query{Text: w.prose(words)} })
			}
			run("earlier", func() Query {
				return Query{Text: w.prose(12), Earlier: slices.Repeat([]string{w.prose(12), w.prose(200)}, 500)}
			})

			vector := func() []float32 {
				v := make([]float32, 384)
				for i := range v {
					v[i] = w.Float32()
				}
				return v
			}
			for _, x := range indexes {
				x.All().LoadVectors("", func(uint64) ([]float32, bool) { return vector(), true })
			}
			run("vector", func() Query { return Query{Text: w.prose(12), Vector: vector()} })
		})
	}
}

func BenchmarkAdd(b *testing.B) {
	w, x := newTextGenerator(), new(Index)
	docs := make([]Doc, 10_000)
	for i := range docs {
		docs[i] = w.doc(uint64(i))
	}
	for i := 0; b.Loop(); i++ {
		d := docs[i%len(docs)]
		d.ID = uint64(i)
		x.Add(d)
	}
}
