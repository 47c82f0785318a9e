package search

import (
	"slices"
	"sync"
)

// The two parameters of BM25.
const (
	saturation   = 1.2 // k1: the density at which a term earns half its weight
	lengthEffect = 0.6 // b: how far a doc's length dilutes its terms
	// longestRatio caps dilution, as maxCount caps what is diluted.
	longestRatio = 20.0
)

// density is a term's count in a doc, corrected for the doc's length.
func (c *corpus) density(s size, count uint32) float64 {
	ratio := min(float64(s.length)/c.meanLength, longestRatio)
	return float64(count) / (1 - lengthEffect + lengthEffect*ratio)
}

// earns is the share of the clue's weight that a density of its term is worth.
func (c *clue) earns(density float64) float64 { return c.weight * density / (density + saturation) }

// A tally holds the BM25 score of every doc in a corpus.
type tally struct {
	*corpus
	clues []clue
	cells []cell // by ref.number
}

type cell struct {
	score float32
	votes votes
	marks uint16 // of the clues that the doc holds
}

// markOf is the bit that stands for clue i, and for every sixteenth after it.
func markOf(i int) uint16 { return 1 << (i % 16) }

// tallies are reused, so that a search does not allocate by the size of the board.
var tallies = sync.Pool{New: func() any { return new(tally) }}

// tally scores the docs that hold any of the clues. Release it after use.
func (c *corpus) tally(clues []clue) *tally {
	t := tallies.Get().(*tally)
	t.corpus, t.clues, t.cells = c, clues, slices.Grow(t.cells, c.slots)[:c.slots]
	clear(t.cells)
	for i := range clues {
		for _, list := range clues[i].lists {
			t.add(clues[i], markOf(i), list)
		}
	}
	return t
}

func (t *tally) add(c clue, mark uint16, list partList) {
	cells, sizes := t.cells[list.part.first:], list.part.sizes
	weight, votes := float32(c.weight), c.votes
	perToken, most := float32(saturation*lengthEffect/t.meanLength), uint32(longestRatio*t.meanLength)
	for _, p := range list.postings {
		if size := sizes[p.slot()]; size.live() {
			// This is c.earns(t.density(size, count)), with one division in place of three.
			cell, count := &cells[p.slot()], float32(p.count())
			cell.score += weight * count / (count + saturation*(1-lengthEffect) + perToken*float32(min(size.length, most)))
			cell.votes = min(cell.votes+votes, match)
			cell.marks |= mark
		}
	}
}

func (t *tally) release() {
	*t = tally{cells: t.cells[:0]} // or the pool would keep dropped indexes alive
	tallies.Put(t)
}

func (t *tally) score(d ref) float64 { return float64(t.cells[d.number()].score) }

func (t *tally) matches(d ref) bool { return t.cells[d.number()].votes == match }

// densityOf is that of clue i in d. A doc lacks most clues, which its marks tell without a search.
func (t *tally) densityOf(i int, d ref) float64 {
	if t.cells[d.number()].marks&markOf(i) == 0 {
		return 0
	}
	return t.density(d.size(), t.clues[i].countIn(d))
}

// exclude keeps d from being a match.
func (t *tally) exclude(d ref) { t.cells[d.number()].votes = 0 }

// best returns the n best matches, or all of them when n is 0.
func (t *tally) best(n int) []scored {
	top := podium{size: n}
	for i := range t.parts {
		p := &t.parts[i]
		for slot, cell := range t.cells[p.first:][:len(p.sizes)] {
			// Substance is at most 1, so most docs are passed over without reading it.
			if score := float64(cell.score); score >= top.floor && cell.votes == match {
				top.offer(ref{p, uint32(slot)}, score*float64(p.sizes[slot].substance))
			}
		}
	}
	return top.ranked()
}
