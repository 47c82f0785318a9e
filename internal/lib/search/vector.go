package search

import (
	"math"
	"runtime"
	"slices"
	"sync"
)

const (
	// vectorShare is what the nearest doc gains, as a share of the best score.
	vectorShare = 0.4
	// nearest is how many docs a vector can lift.
	nearest = 100
	// nearEnough is the closeness at which a vector alone makes a hit.
	nearEnough = 0.5
	// unrelated is a cosine that means nothing under any common model.
	unrelated = 0.2
	// leastSpread keeps a few docs that are all about as near from being told apart.
	leastSpread = 0.1
	// slotsPerCore is the fewest vectors that are worth another core.
	slotsPerCore = 2000
)

// A vector is the direction of an embedding at one byte a dimension, which
// moves a cosine by about a thousandth and saves three quarters of the memory.
type vector struct {
	steps []int8
	norm  float64
}

// SetVector gives a doc its embedding, until the doc is removed or added again.
// An unknown id is ignored. An empty, zero or non-finite v counts as none.
func (x *Index) SetVector(id uint64, v []float32) {
	if slot, ok := x.slots[id]; ok {
		x.records[slot].vector = newVector(v)
	}
}

func newVector(v []float32) *vector {
	largest := 0.0
	for _, f := range v {
		largest = max(largest, math.Abs(float64(f)))
	}
	if largest == 0 || math.IsNaN(largest) || math.IsInf(largest, 0) {
		return nil
	}
	steps := make([]int8, len(v))
	for i, f := range v {
		steps[i] = int8(math.Round(float64(f) / largest * math.MaxInt8))
	}
	return &vector{steps, math.Sqrt(dot(steps, steps))}
}

func dot(a, b []int8) float64 {
	sum := 0
	for ; len(a) >= 8 && len(b) >= 8; a, b = a[8:], b[8:] { // the compiler unrolls no loop
		sum += int(a[0])*int(b[0]) + int(a[1])*int(b[1]) + int(a[2])*int(b[2]) + int(a[3])*int(b[3]) +
			int(a[4])*int(b[4]) + int(a[5])*int(b[5]) + int(a[6])*int(b[6]) + int(a[7])*int(b[7])
	}
	for i := range a {
		sum += int(a[i]) * int(b[i])
	}
	return float64(sum)
}

// liftNear lifts the docs whose vectors are nearest to the query's. Models
// differ in the cosine they give to strangers, so closeness is relative: 1 for
// the first of the nearest docs and 0 for the last.
func (r *ranking) liftNear(query *vector) {
	if query == nil {
		return
	}
	near := r.nearestTo(query)
	if len(near) == 0 {
		return
	}
	first := near[0].score
	last := max(min(near[len(near)-1].score, first-leastSpread), unrelated)
	g, best := gains{}, r.bestScore()
	for _, d := range near {
		if d.score <= last {
			break
		}
		closeness := (d.score - last) / (first - last)
		if closeness >= nearEnough || r.candidates[d.ref] != nil || r.words.matches(d.ref) {
			g.offer(d.ref, vectorShare*best*closeness)
		}
	}
	r.lift("vector", g)
}

// nearestTo compares the query with every vector, and scores by cosine. Each core takes
// its share of every part.
func (r *ranking) nearestTo(query *vector) []scored {
	shares := make([][]scored, min(runtime.GOMAXPROCS(0), 1+r.slots/slotsPerCore))
	var wg sync.WaitGroup
	for i := range shares {
		wg.Go(func() { shares[i] = r.nearestIn(query, i, len(shares)) })
	}
	wg.Wait()
	top := podium{size: nearest, docs: slices.Concat(shares...)}
	return top.ranked()
}

func (r *ranking) nearestIn(query *vector, share, shares int) []scored {
	top := podium{size: nearest}
	for i := range r.parts {
		n := len(r.parts[i].records)
		for slot := n * share / shares; slot < n*(share+1)/shares; slot++ {
			d := ref{&r.parts[i], uint32(slot)}
			if v := d.record().vector; v != nil && len(v.steps) == len(query.steps) && !r.isSeed(d) {
				top.offer(d, dot(v.steps, query.steps)/(v.norm*query.norm))
			}
		}
	}
	return top.ranked()
}
