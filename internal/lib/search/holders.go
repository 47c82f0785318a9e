package search

import (
	"cmp"
	"slices"
)

// A postingList is the docs of a corpus that contain one term.
type postingList struct {
	spans []span // in segment order
	docs  int
}

type span struct {
	seg      *segment
	postings []posting
}

// lookup finds the postings of many terms in one pass over the segments.
func (c *corpus) lookup(terms []term) map[term]*postingList {
	found, all := make(map[term]*postingList, len(terms)), make([]postingList, len(terms))
	for i, t := range terms {
		found[t] = &all[i]
	}
	for i := range c.segs {
		p := &c.segs[i]
		join(found, p.terms.locations, func(list *postingList, at location) {
			postings := p.terms.at(at)
			list.spans = append(list.spans, span{p, postings})
			list.docs += p.live(postings)
		})
	}
	return found
}

// live counts the postings whose docs have not been removed.
func (p *segment) live(postings []posting) int {
	if p.dead == 0 {
		return len(postings)
	}
	n := 0
	for _, posting := range postings {
		if p.stats[posting.slot()].live() {
			n++
		}
	}
	return n
}

// all yields each live doc and its count of the term.
func (list *postingList) all(yield func(ref, uint32) bool) {
	for _, s := range list.spans {
		for _, p := range s.postings {
			if s.seg.stats[p.slot()].live() && !yield(ref{s.seg, p.slot()}, p.count()) {
				return
			}
		}
	}
}

func (list *postingList) refs() []ref {
	refs := make([]ref, 0, list.docs)
	for d := range list.all {
		refs = append(refs, d)
	}
	return refs
}

// countIn returns how often the term occurs in d.
func (list *postingList) countIn(d ref) uint32 {
	i, ok := slices.BinarySearchFunc(list.spans, d.seg.base, func(s span, base int) int {
		return cmp.Compare(s.seg.base, base)
	})
	if !ok {
		return 0
	}
	s := list.spans[i].postings
	if at, _ := slices.BinarySearch(s, newPosting(d.slot, 0)); at < len(s) && s[at].slot() == d.slot {
		return s[at].count()
	}
	return 0
}
