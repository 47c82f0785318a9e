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

// A podium keeps the best of the docs offered to it, whatever their order.
type podium struct {
	size int // 0 keeps all
	docs []scored
	full bool // docs[size-1] is the one to beat
}

func (p *podium) offer(d ref, score float64) {
	if p.full && (score < p.docs[p.size-1].score || byRank(scored{d, score}, p.docs[p.size-1]) > 0) {
		return
	}
	if p.docs = append(p.docs, scored{d, score}); len(p.docs) == 2*p.size {
		p.docs, p.full = p.ranked(), true
	}
}

func (p *podium) ranked() []scored {
	slices.SortFunc(p.docs, byRank)
	if p.size > 0 && len(p.docs) > p.size {
		return p.docs[:p.size]
	}
	return p.docs
}
