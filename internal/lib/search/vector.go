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
	// maxSimilar is how many docs a vector can boost.
	maxSimilar = 100
	// minCloseness is the closeness at which a vector alone makes a hit.
	minCloseness = 0.5
	// noiseCosine is a similarity that means nothing under any common model.
	noiseCosine = 0.2
	// minSpread keeps tiny differences in cosine from being stretched over 0 to 1.
	minSpread = 0.1
	// slotsPerCore is the fewest vectors that are worth another core.
	slotsPerCore = 2000
)

// A vector is an embedding quantized to one byte a dimension, which moves a
// cosine by about a thousandth and saves three quarters of the memory.
type vector struct {
	dims []int8
	norm float64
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
	dims := make([]int8, len(v))
	for i, f := range v {
		dims[i] = int8(math.Round(float64(f) / largest * math.MaxInt8))
	}
	return &vector{dims, math.Sqrt(dot(dims, dims))}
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

// boostSimilar boosts the docs whose vectors are nearest to the query's. Models
// differ in the cosine they give unrelated texts, so closeness is relative: 1 for
// the first of those docs and 0 for the last.
func (r *ranking) boostSimilar(query *vector) {
	if query == nil {
		return
	}
	near := r.nearestTo(query)
	if len(near) == 0 {
		return
	}
	first := near[0].score
	last := max(min(near[len(near)-1].score, first-minSpread), noiseCosine)
	g, best := gains{}, r.bestScore()
	for _, d := range near {
		if d.score <= last {
			break
		}
		closeness := (d.score - last) / (first - last)
		if closeness >= minCloseness || r.candidates[d.ref] != nil || r.words.matches(d.ref) {
			g.raise(d.ref, vectorShare*best*closeness)
		}
	}
	r.boost("vector", g)
}

// nearestTo scores every vector by cosine. Each core takes a share of each segment.
func (r *ranking) nearestTo(query *vector) []scored {
	shares := make([][]scored, min(runtime.GOMAXPROCS(0), 1+r.slots/slotsPerCore))
	var wg sync.WaitGroup
	for i := range shares {
		wg.Go(func() { shares[i] = r.nearestIn(query, i, len(shares)) })
	}
	wg.Wait()
	top := topK{k: maxSimilar, docs: slices.Concat(shares...)}
	return top.ranked()
}

func (r *ranking) nearestIn(query *vector, share, shares int) []scored {
	top := topK{k: maxSimilar}
	for i := range r.segs {
		n := len(r.segs[i].records)
		for slot := n * share / shares; slot < n*(share+1)/shares; slot++ {
			d := ref{&r.segs[i], uint32(slot)}
			if v := d.record().vector; v != nil && len(v.dims) == len(query.dims) && !r.isExcluded(d) {
				top.add(d, dot(v.dims, query.dims)/(v.norm*query.norm))
			}
		}
	}
	return top.ranked()
}
