package search

import "slices"

// reach is how many docs on each side of a match are its neighbours.
const reach = 2

// selfContained is the length in tokens beyond which a doc borrows less and
// less, because it brings its own context.
const selfContained = 80.0

// lent is the share of a match's words that each doc around it borrows, in
// reading order. What follows borrows more: it answers, or goes on with "it".
var lent = [2*reach + 1]float64{0.125, 0.25, 0, 0.5, 0.25}

// liftNeighbours scores the docs around the matches as if they held a share of
// their words. BM25 saturates, so a doc gains most from the words it lacks.
func (r *ranking) liftNeighbours(matches []scored) {
	loans := make(map[ref][]loan, 2*reach*len(matches))
	for _, m := range matches {
		around, at := r.sources[m.record().source].around(m.ref)
		if len(around) == 1 {
			continue
		}
		densities := make([]float64, len(r.clues))
		for i := range r.clues {
			densities[i] = r.words.densityOf(i, m.ref)
		}
		for j, d := range around {
			if j != at {
				loans[d] = append(loans[d], loan{lent[j-at+reach], densities})
			}
		}
	}

	g := make(gains, len(loans))
	for d, loans := range loans {
		gain := 0.0
		for i := range r.clues {
			borrowed := 0.0
			for _, l := range loans {
				borrowed += l.share * l.densities[i]
			}
			if c := &r.clues[i]; borrowed > 0 {
				own := r.words.densityOf(i, d)
				gain += c.earns(own+borrowed) - c.earns(own)
			}
		}
		g[d] = gain * min(1, selfContained/float64(d.size().length))
	}
	r.lift("neighbour", g)
}

// A loan is a share of one match's words.
type loan struct {
	share     float64
	densities []float64 // by clue
}

// around returns d and its neighbours in reading order, and the place of d.
func (s *source) around(d ref) (docs []ref, at int) {
	docs = append(make([]ref, 0, 4*reach+2), d)
	for _, p := range s.parts {
		slots, here := p.sources[d.record().source], p.position(d.record())
		for _, slot := range slots[max(here-reach, 0):min(here+reach+1, len(slots))] {
			if near := (ref{p, slot}); near != d {
				docs = append(docs, near)
			}
		}
		slices.SortFunc(docs, func(a, b ref) int { return readingOrder(a.record(), b.record()) })
		at = slices.Index(docs, d)
		docs = append(docs[:0], docs[max(at-reach, 0):min(at+reach+1, len(docs))]...)
	}
	return docs, slices.Index(docs, d)
}
