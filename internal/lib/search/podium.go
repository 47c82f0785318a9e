package search

import (
	"cmp"
	"slices"
)

type scored struct {
	ref
	score float64
}

// byRank puts the best first, and the newer of two equals.
func byRank(a, b scored) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(b.record().id, a.record().id)
}

// A podium keeps the best of the docs offered to it, whatever their order. It keeps
// none that scores below zero.
type podium struct {
	size  int // 0 keeps all
	docs  []scored
	floor float64 // no lower score can be among the best
	kept  int     // by the last thinning: more than size if some tied at the floor
}

func (p *podium) offer(d ref, score float64) {
	if score < p.floor {
		return
	}
	if p.docs = append(p.docs, scored{d, score}); len(p.docs) == 2*max(p.size, p.kept) {
		p.thin()
	}
}

// thin raises the floor as far as it can, and drops the docs below it.
func (p *podium) thin() {
	if p.size == 0 || len(p.docs) <= p.size {
		return
	}
	scores := make([]float64, len(p.docs))
	for i, d := range p.docs {
		scores[i] = d.score
	}
	slices.Sort(scores)
	p.floor = scores[len(scores)-p.size]
	p.docs = slices.DeleteFunc(p.docs, func(d scored) bool { return d.score < p.floor })
	p.kept = len(p.docs)
}

func (p *podium) ranked() []scored {
	p.thin()
	slices.SortFunc(p.docs, byRank)
	if p.size > 0 && len(p.docs) > p.size {
		return p.docs[:p.size]
	}
	return p.docs
}
