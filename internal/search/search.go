// Package search ranks the entries of a board against a query, in memory.
package search

import (
	"cmp"
	"math"
	"slices"
)

// A Query says what to look for.
type Query struct {
	Text    string    // the waking entry or the user's query
	Guide   string    // the role's standing task
	Vector  []float32 // optional; fused with the lexical ranking
	Seeds   []uint64  // docs already in the view, which are never returned
	Limit   int       // 0 for every hit
	Literal bool      // only docs that themselves hold a query term
}

// A Hit is a doc that the query found.
type Hit struct {
	ID     uint64
	Score  float64 // in (0, 1]
	Signal string  // what brought it in
}

// Search returns the best docs of the indexes first, and the newer of two equals.
func Search(indexes []*Index, q Query) []Hit {
	docs, length := 0, 0
	for _, x := range indexes {
		docs, length = docs+len(x.slots), length+x.totalLength
	}
	scores, seen := map[uint64]float64{}, map[term]bool{}
	tokenize(q.Text, func(t token) {
		if t.class < gram || seen[t.term] {
			return
		}
		seen[t.term] = true
		holders := 0
		for _, x := range indexes {
			holders += x.live(x.postings[t.term])
		}
		rarity := math.Log(float64(docs+1) / (float64(holders) + 0.5))
		for _, x := range indexes {
			for _, p := range x.postings[t.term] {
				if n, count := x.lengths[p.slot], float64(p.count); n != 0 {
					scores[x.records[p.slot].id] += rarity * count / (count + 0.3 + 0.9*float64(n)*float64(docs)/float64(length))
				}
			}
		}
	})
	for _, id := range q.Seeds {
		delete(scores, id)
	}
	var hits []Hit
	for id, score := range scores {
		hits = append(hits, Hit{id, score, "words"})
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID)) })
	for i := len(hits) - 1; i >= 0; i-- {
		hits[i].Score /= hits[0].Score
	}
	if q.Limit > 0 && len(hits) > q.Limit {
		hits = hits[:q.Limit]
	}
	return hits
}
