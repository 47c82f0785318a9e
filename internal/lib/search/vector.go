package search

import (
	"cmp"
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

// noVector is that of a doc which has been embedded, to no use.
var noVector = new(vector)

// LoadVectors asks get for a model's embedding of each doc that has none yet, and returns the docs that
// get did not know. A doc keeps it until it is removed or added again. An empty, zero or non-finite
// one is known, and finds nothing. This must not run beside another call of it, or a search with a vector.
func (docs Selection) LoadVectors(model string, get func(id uint64) (v []float32, known bool)) (unknown []uint64) {
	for _, p := range docs {
		vectors := p.vectorsOf(model)
		for slot := p.from; slot < p.to; slot++ {
			if vectors[slot] != nil || !p.stats[slot].live() {
				continue
			}
			if v, known := get(p.record(slot).id); known {
				vectors[slot] = cmp.Or(newVector(v), noVector)
			} else {
				unknown = append(unknown, p.record(slot).id)
			}
		}
	}
	return unknown
}

func (s *segment) vectorsOf(model string) []*vector {
	if s.vectors[model] == nil {
		s.vectors[model] = make([]*vector, len(s.stats))
	}
	return s.vectors[model]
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
func (r *ranking) boostSimilar(model string, query *vector) {
	if query == nil {
		return
	}
	near := r.nearestTo(model, query)
	if len(near) == 0 {
		return
	}
	first := near[0].score
	last := max(min(near[len(near)-1].score, first-minSpread), noiseCosine)
	best := r.bestScore()
	for _, d := range near {
		if d.score <= last {
			break
		}
		closeness := (d.score - last) / (first - last)
		if closeness >= minCloseness || r.candidates.has(d.offset()) || r.words.matches(d.ref) {
			r.raise(d.ref, vectorShare*best*closeness)
		}
	}
	r.boost("vector")
}

// nearestTo scores every vector by cosine. Each core takes a share of each part.
func (r *ranking) nearestTo(model string, query *vector) []scored {
	shares := make([][]scored, min(runtime.GOMAXPROCS(0), 1+r.slots/slotsPerCore))
	var wg sync.WaitGroup
	for i := range shares {
		wg.Go(func() { shares[i] = r.nearestIn(model, query, i, len(shares)) })
	}
	wg.Wait()
	top := topK{k: maxSimilar}
	for _, d := range slices.Concat(shares...) {
		top.add(d.ref, d.score)
	}
	return top.ranked()
}

// nearestIn reads no file, since nothing would recover from a [Damage] in its goroutine.
func (r *ranking) nearestIn(model string, query *vector, share, shares int) []scored {
	top := topK{k: maxSimilar}
	for i := range r.parts {
		p := &r.parts[i]
		vectors, n := p.vectors[model], int(p.to-p.from)
		for at := n * share / shares; vectors != nil && at < n*(share+1)/shares; at++ {
			d := ref{p, p.from + uint32(at)}
			if v := vectors[d.slot]; v != nil && len(v.dims) == len(query.dims) && d.stats().live() && !r.excluded[d] {
				top.add(d, dot(v.dims, query.dims)/(v.norm*query.norm))
			}
		}
	}
	top.prune()
	return top.docs
}
