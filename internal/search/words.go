package search

import "sync"

// The two parameters of BM25.
const (
	saturation   = 1.2 // k1: the density at which a term earns half its weight
	lengthEffect = 0.6 // b: how far a doc's length dilutes its terms
	// longestRatio caps dilution, as maxCount caps what is diluted.
	longestRatio = 20.0
)

// density is a term's count in d, corrected for the length of d.
func (c *corpus) density(d ref, count uint32) float64 {
	ratio := min(float64(d.size().length)/c.meanLength, longestRatio)
	return float64(count) / (1 - lengthEffect + lengthEffect*ratio)
}

// earns is the share of the clue's weight that a density of its term is worth.
func (c *clue) earns(density float64) float64 { return c.weight * density / (density + saturation) }

// A tally holds the BM25 score of every doc in a corpus.
type tally struct {
	cells   []cell // by ref.number
	touched []ref
}

type cell struct {
	score float32
	votes votes
}

// tallies are reused, so that a search does not allocate by the size of the board.
var tallies = sync.Pool{New: func() any { return new(tally) }}

// tally scores the docs that hold any of the clues. Release it after use.
func (c *corpus) tally(clues []clue) *tally {
	t := tallies.Get().(*tally)
	if len(t.cells) < c.slots {
		t.cells = make([]cell, c.slots+c.slots/4)
	}
	for i := range clues {
		clue := &clues[i]
		for d, count := range clue.all {
			cell := &t.cells[d.number()]
			if cell.score == 0 {
				t.touched = append(t.touched, d)
			}
			cell.score += float32(clue.earns(c.density(d, count)))
			cell.votes = min(cell.votes+clue.votes, match)
		}
	}
	return t
}

func (t *tally) release() {
	for _, d := range t.touched {
		t.cells[d.number()] = cell{}
	}
	clear(t.touched) // or the pool would keep dropped indexes alive
	t.touched = t.touched[:0]
	tallies.Put(t)
}

func (t *tally) score(d ref) float64 { return float64(t.cells[d.number()].score) }

func (t *tally) matches(d ref) bool { return t.cells[d.number()].votes == match }

// exclude keeps d from being a match.
func (t *tally) exclude(d ref) { t.cells[d.number()].votes = 0 }

// best returns the n best matches, or all of them when n is 0.
func (t *tally) best(n int) []scored {
	top := podium{size: n}
	for _, d := range t.touched {
		if t.matches(d) {
			top.offer(d, t.score(d)*d.substance())
		}
	}
	return top.ranked()
}
