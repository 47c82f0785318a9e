package search

import (
	"cmp"
	"slices"
)

type scored struct {
	ref
	score float64
}

// byRank puts the best first, and the newer first among equal scores.
func byRank(a, b scored) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(b.record().id, a.record().id)
}

// A topK keeps the k best docs added to it, in any order. It drops negative scores.
type topK struct {
	k     int // 0 keeps all
	docs  []scored
	floor float64 // no lower score can be among the best
	kept  int     // by the last prune: more than k if some tied at the floor
}

func (p *topK) add(d ref, score float64) {
	if score < p.floor {
		return
	}
	if p.docs = append(p.docs, scored{d, score}); len(p.docs) == 2*max(p.k, p.kept) {
		p.prune()
	}
}

// prune raises the floor to the kth best score, and drops the docs below it.
func (p *topK) prune() {
	if p.k == 0 || len(p.docs) <= p.k {
		return
	}
	scores := make([]float64, len(p.docs))
	for i, d := range p.docs {
		scores[i] = d.score
	}
	slices.Sort(scores)
	p.floor = scores[len(scores)-p.k]
	p.docs = slices.DeleteFunc(p.docs, func(d scored) bool { return d.score < p.floor })
	p.kept = len(p.docs)
}

func (p *topK) ranked() []scored {
	p.prune()
	slices.SortFunc(p.docs, byRank)
	if p.k > 0 && len(p.docs) > p.k {
		return p.docs[:p.k]
	}
	return p.docs
}
