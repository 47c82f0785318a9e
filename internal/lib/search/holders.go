package search

import (
	"cmp"
	"slices"
)

// holders are the docs that hold one term.
type holders struct {
	lists []partList // in the order of the parts
	count int
}

type partList struct {
	part     *part
	postings []posting
}

// lookup finds the holders of many terms in one pass over the parts.
func (c *corpus) lookup(terms []term) map[term]*holders {
	found, all := make(map[term]*holders, len(terms)), make([]holders, len(terms))
	for i, t := range terms {
		found[t] = &all[i]
	}
	for i := range c.parts {
		p := &c.parts[i]
		join(found, p.terms.places, func(h *holders, at place) {
			list := p.terms.at(at)
			h.lists = append(h.lists, partList{p, list})
			h.count += p.live(list)
		})
	}
	return found
}

// live counts the postings whose docs have not been removed.
func (p *part) live(list []posting) int {
	if p.dead == 0 {
		return len(list)
	}
	n := 0
	for _, posting := range list {
		if p.sizes[posting.slot()].live() {
			n++
		}
	}
	return n
}

// all yields each live holder and how often it holds the term.
func (h *holders) all(yield func(ref, uint32) bool) {
	for _, list := range h.lists {
		for _, p := range list.postings {
			if list.part.sizes[p.slot()].live() && !yield(ref{list.part, p.slot()}, p.count()) {
				return
			}
		}
	}
}

func (h *holders) refs() []ref {
	refs := make([]ref, 0, h.count)
	for d := range h.all {
		refs = append(refs, d)
	}
	return refs
}

// countIn returns how often d holds the term.
func (h *holders) countIn(d ref) uint32 {
	i, ok := slices.BinarySearchFunc(h.lists, d.part.first, func(list partList, first int) int {
		return cmp.Compare(list.part.first, first)
	})
	if !ok {
		return 0
	}
	list := h.lists[i].postings
	if at, _ := slices.BinarySearch(list, newPosting(d.slot, 0)); at < len(list) && list[at].slot() == d.slot {
		return list[at].count()
	}
	return 0
}
