package search

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A corpus joins the indexes of one search. All statistics and lookups go through
// it, so docs that the reader may not see cannot affect the result.
type corpus struct {
	segs       []segment
	slots      int // of all segments, dead ones included
	docs       int
	meanLength float64
}

// A segment is an index whose slots are numbered from base within the corpus.
type segment struct {
	*Index
	base int
}

// A ref points at one doc of a corpus.
type ref struct {
	seg  *segment
	slot uint32
}

func (d ref) record() *record { return &d.seg.records[d.slot] }

func (d ref) stats() docStats { return d.seg.stats[d.slot] }

// offset is the doc's position in arrays that span the corpus.
func (d ref) offset() int { return d.seg.base + int(d.slot) }

func newCorpus(indexes []*Index) *corpus {
	c := &corpus{segs: make([]segment, 0, len(indexes))}
	length := 0
	for _, x := range indexes {
		if len(x.slots) > 0 {
			c.segs = append(c.segs, segment{x, c.slots})
			c.slots += len(x.records)
			c.docs += len(x.slots)
			length += x.totalLength
		}
	}
	c.meanLength = float64(length) / float64(c.docs)
	return c
}

// find returns those of the ids that are in the corpus.
func (c *corpus) find(ids []uint64) map[uint64]ref {
	wanted, found := map[uint64]uint64{}, map[uint64]ref{}
	for _, id := range ids {
		wanted[id] = id
	}
	for i := range c.segs {
		join(wanted, c.segs[i].slots, func(id uint64, slot uint32) { found[id] = ref{&c.segs[i], slot} })
	}
	return found
}

// join visits the values under each key that two maps share, in no set order.
// It walks the smaller, so a long query stays cheap over many tiny indexes.
func join[K comparable, A, B any](as map[K]A, bs map[K]B, visit func(A, B)) {
	if len(as) <= len(bs) {
		for key, a := range as {
			if b, ok := bs[key]; ok {
				visit(a, b)
			}
		}
		return
	}
	for key, b := range bs {
		if a, ok := as[key]; ok {
			visit(a, b)
		}
	}
}

// idfPadding is added to the number of docs, because a word in all of five docs
// is more likely their subject than a stop word.
const idfPadding = 10

// idf is the inverse document frequency of a term found in n docs.
func (c *corpus) idf(n int) float64 {
	return math.Log(float64(c.docs+idfPadding) / (float64(n) + 0.5))
}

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
		seg := &c.segs[i]
		join(found, seg.terms.locations, func(list *postingList, at location) {
			postings := seg.terms.at(at)
			list.spans = append(list.spans, span{seg, postings})
			list.docs += seg.live(postings)
		})
	}
	return found
}

// listsOf returns the postings of each term, in order.
func (c *corpus) listsOf(terms []term) []*postingList {
	found, lists := c.lookup(terms), make([]*postingList, len(terms))
	for i, t := range terms {
		lists[i] = found[t]
	}
	return lists
}

// live counts the postings whose docs have not been removed.
func (s *segment) live(postings []posting) int {
	if s.dead == 0 {
		return len(postings)
	}
	n := 0
	for _, p := range postings {
		if s.stats[p.slot()].live() {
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

// intersect yields the docs that are in all the lists.
func intersect(lists []*postingList) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for d := range shortest(lists).all {
			if !slices.ContainsFunc(lists, func(list *postingList) bool { return list.countIn(d) == 0 }) && !yield(d) {
				return
			}
		}
	}
}

func shortest(lists []*postingList) *postingList {
	return slices.MinFunc(lists, func(a, b *postingList) int { return cmp.Compare(a.docs, b.docs) })
}

func inAny(lists []*postingList, d ref) bool {
	return slices.ContainsFunc(lists, func(list *postingList) bool { return list.countIn(d) > 0 })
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
