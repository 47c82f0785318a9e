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
	borrowed := make(map[ref][]float64, 2*reach*len(matches)) // densities, by clue
	densities := make([]float64, len(r.clues))
	for _, m := range matches {
		around, at := r.sources[m.record().source].around(m.ref)
		if len(around) == 1 {
			continue
		}
		for i := range r.clues {
			densities[i] = r.density(m.ref, r.clues[i].countIn(m.ref))
		}
		for j, d := range around {
			if borrowed[d] == nil {
				borrowed[d] = make([]float64, len(r.clues))
			}
			for i, density := range densities {
				borrowed[d][i] += lent[j-at+reach] * density
			}
		}
	}

	g := make(gains, len(borrowed))
	for d, densities := range borrowed {
		gain, holdsAny := 0.0, r.words.score(d) > 0
		for i, density := range densities {
			if c := &r.clues[i]; density > 0 {
				own := 0.0
				if holdsAny {
					own = r.density(d, c.countIn(d))
				}
				gain += c.earns(own+density) - c.earns(own)
			}
		}
		g[d] = gain * min(1, selfContained/float64(d.size().length))
	}
	r.lift("neighbour", g)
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
