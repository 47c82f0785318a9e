package search

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sync"
)

// A corpus joins the selections of one search. All statistics and lookups go through
// it, so docs that the reader may not see cannot affect the result.
type corpus struct {
	parts      []part
	slots      int // of all parts, dead ones included
	docs       int
	meanLength float64
}

// A ref points at one doc of a corpus.
type ref struct {
	part *part
	slot uint32
}

func (d ref) record() *record { return d.part.record(d.slot) }

func (d ref) details() details { return d.part.details(d.slot) }

func (d ref) stats() docStats { return d.part.stats[d.slot] }

// offset is the doc's position in arrays that span the corpus, and its key in a [flatMap].
func (d ref) offset() uint64 { return uint64(d.part.base) + uint64(d.slot-d.part.from) }

func newCorpus(docs Selection) *corpus {
	c := &corpus{parts: make([]part, 0, len(docs))}
	length := 0
	for _, p := range docs {
		live := p.totals()
		c.docs, length = c.docs+live.docs, length+live.length
		p.base, p.hasDead = c.slots, live.docs < int(p.to-p.from)
		c.parts, c.slots = append(c.parts, p), c.slots+int(p.to-p.from)
	}
	c.meanLength = float64(length) / float64(c.docs)
	return c
}

// totals reads the stats inside the part or those outside it, whichever are fewer.
func (p *part) totals() totals {
	if 2*int(p.to-p.from) < len(p.stats) {
		return totalsOf(p.stats[p.from:p.to])
	}
	return p.total.minus(totalsOf(p.stats[:p.from])).minus(totalsOf(p.stats[p.to:]))
}

// find returns those of the ids that are in the corpus.
func (c *corpus) find(ids []uint64) map[uint64]ref {
	found := map[uint64]ref{}
	for i, list := range c.lookupIn(func(s *segment) *dictionary { return &s.IDs }, cast[term](ids)) {
		for d := range list.all {
			found[ids[i]] = d
		}
	}
	return found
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
	spans []span // in the order of the parts
	docs  int
}

type span struct {
	part     *part
	postings []posting
}

// lookup returns the postings of each term, in order.
func (c *corpus) lookup(terms []term) []postingList {
	return c.lookupIn(func(s *segment) *dictionary { return &s.Terms }, terms)
}

// lookupIn is lookup in any one of a segment's dictionaries.
func (c *corpus) lookupIn(of func(*segment) *dictionary, keys []term) []postingList {
	sorted, order := sortTerms(keys)
	buffer := keySpans.Get().(*[]keySpan)
	found, counts := *buffer, make([]uint32, len(keys))
	for from, to := 0, 0; from < len(c.parts); from = to {
		segment := c.parts[from].segment
		for to < len(c.parts) && c.parts[to].segment == segment {
			to++
		}
		for i, all := range of(segment).findAll(segment.data, sorted) {
			for p := from; p < to; p++ {
				if s := c.parts[p].spanOf(all); len(s.postings) > 0 {
					found = append(found, keySpan{order[i], s})
					counts[order[i]]++
				}
			}
		}
	}
	lists, spans := make([]postingList, len(keys)), make([]span, len(found))
	for i, n := range counts {
		lists[i].spans, spans = spans[:0:n], spans[n:]
	}
	for _, f := range found {
		list := &lists[f.key]
		list.spans, list.docs = append(list.spans, f.span), list.docs+f.live()
	}
	clear(found) // or the pool would keep dropped indexes alive
	*buffer = found[:0]
	keySpans.Put(buffer)
	return lists
}

// A keySpan is what a lookup has found of one key in one part.
type keySpan struct {
	key uint32 // an index into the keys
	span
}

var keySpans = sync.Pool{New: func() any { return new([]keySpan) }}

// spanOf returns the part's share of some postings of its segment.
func (p *part) spanOf(postings []posting) span {
	if int(p.to-p.from) == len(p.stats) { // which spares reading them
		return span{p, postings}
	}
	return span{p, within(postings, p.from, p.to)}
}

// live counts the postings whose docs have not been removed.
func (s span) live() int {
	if !s.part.hasDead {
		return len(s.postings)
	}
	n, stats := 0, s.part.stats
	for _, p := range s.postings {
		n += int(min(stats[p.slot()].length, 1))
	}
	return n
}

// all yields each live doc and its count of the term.
func (list postingList) all(yield func(ref, uint32) bool) {
	for _, s := range list.spans {
		for _, p := range s.postings {
			if s.part.stats[p.slot()].live() && !yield(ref{s.part, p.slot()}, p.count()) {
				return
			}
		}
	}
}

func (list postingList) refs() []ref {
	refs := make([]ref, 0, list.docs)
	for d := range list.all {
		refs = append(refs, d)
	}
	return refs
}

// intersect yields the docs that are in all the lists.
func intersect(lists []postingList) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for d := range shortest(lists).all {
			if !slices.ContainsFunc(lists, func(list postingList) bool { return list.countIn(d) == 0 }) && !yield(d) {
				return
			}
		}
	}
}

func shortest(lists []postingList) postingList {
	return slices.MinFunc(lists, func(a, b postingList) int { return cmp.Compare(a.docs, b.docs) })
}

func inAny(lists []postingList, d ref) bool {
	return slices.ContainsFunc(lists, func(list postingList) bool { return list.countIn(d) > 0 })
}

// in returns the postings of one part.
func (list postingList) in(p *part) []posting {
	low, high := 0, len(list.spans)
	for low < high {
		switch middle := (low + high) / 2; {
		case list.spans[middle].part == p:
			return list.spans[middle].postings
		case list.spans[middle].part.base < p.base:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}

// countIn returns how often the term occurs in d.
func (list postingList) countIn(d ref) uint32 {
	s := list.in(d.part)
	if len(s) == 0 {
		return 0
	}
	// Docs with a term are spread about evenly, so start from a guess, and widen it until it holds the slot.
	from := int(uint64(len(s)) * uint64(d.slot-d.part.from) / uint64(d.part.to-d.part.from))
	to := from + 1
	for step := 8; from > 0 && s[from].slot() > d.slot; step *= 2 {
		from, to = max(from-step, 0), from
	}
	for step := 8; to < len(s) && s[to-1].slot() < d.slot; step *= 2 {
		from, to = to, min(to+step, len(s))
	}
	if at, _ := slices.BinarySearch(s[from:to], newPosting(d.slot, 0)); from+at < to && s[from+at].slot() == d.slot {
		return s[from+at].count()
	}
	return 0
}
