package search

import (
	"cmp"
	"slices"
)

// The two parameters of BM25.
const (
	bm25K1 = 1.2 // the term frequency at which a term earns half its weight
	bm25B  = 0.6 // how far a doc's length dilutes its terms
	// maxRatio caps a doc's length over the mean, since maxCount caps its counts.
	maxRatio = 20.0
)

// tf is a term's count in a doc, normalised by the doc's length.
func (c *corpus) tf(s docStats, count uint32) float64 {
	ratio := min(float64(s.length)/c.meanLength, maxRatio)
	return float64(count) / (1 - bm25B + bm25B*ratio)
}

// score is the term's BM25 score at a given frequency.
func (q *queryTerm) score(tf float64) float64 { return q.weight * tf / (tf + bm25K1) }

// A scorer holds the BM25 score of every doc in a corpus.
type scorer struct {
	*corpus
	terms []queryTerm
	cells []cell // by ref.offset

	dilutions [blockSlots]float32 // of the block being scored
}

type cell struct {
	score float32
	marks marks
}

// marks say how many votes a doc has, and which terms of the query.
type marks uint32

const (
	matchMark marks = 1 << iota // it has the votes to match
	halfMark                    // it has at least half of them
	firstTermMark
)

// termMark is the mark of query term i. Every thirtieth term shares it.
func termMark(i int) marks { return firstTermMark << (uint(i) % 30) }

// blockSlots is how many docs are scored for all terms before the next, so that their cells
// stay in the processor's cache.
const blockSlots = 8192

// scoreAll scores the docs that have any of the terms.
func (s *scorer) scoreAll(c *corpus, terms []queryTerm) {
	s.corpus, s.terms, s.cells = c, terms, slices.Grow(s.cells[:0], c.slots)[:c.slots]
	unread := make([][]posting, len(terms))
	for i := range c.parts {
		p := &c.parts[i]
		for t := range terms {
			unread[t] = terms[t].countedIn(p)
		}
		for from := p.from; from < p.to; from += blockSlots {
			to := min(from+blockSlots, p.to)
			b := block{from, s.cells[ref{p, from}.offset():][:to-from], s.dilutionsOf(p.stats[from:to])}
			clear(b.cells)
			for t, postings := range unread {
				if len(postings) > 0 {
					unread[t] = postings[b.add(&terms[t], termMark(t), postings):]
				}
			}
		}
		p.forgetDead(s.cells)
	}
}

// forgetDead clears the cells of the part's removed docs, which are scored like any other.
func (p *part) forgetDead(cells []cell) {
	if !p.hasDead {
		return
	}
	for slot := p.from; slot < p.to; slot++ {
		if d := (ref{p, slot}); !d.stats().live() {
			cells[d.offset()] = cell{}
		}
	}
}

// dilutionsOf returns what each doc's length adds to the divisor of its scores. It overwrites its last result.
func (s *scorer) dilutionsOf(stats []docStats) []float32 {
	perToken, maxLength := float32(bm25K1*bm25B/s.meanLength), uint32(maxRatio*s.meanLength)
	dilutions := s.dilutions[:len(stats)]
	for i, doc := range stats {
		dilutions[i] = perToken * float32(min(doc.length, maxLength))
	}
	return dilutions
}

// countedIn returns the term's postings in a part, without those of docs that have a closer form.
func (q *queryTerm) countedIn(p *part) []posting {
	postings := q.in(p)
	if q.unless == nil {
		return postings
	}
	return slices.DeleteFunc(slices.Clone(postings), func(at posting) bool { return inAny(q.unless, ref{p, at.slot()}) })
}

// A block is the docs in a range of slots.
type block struct {
	from      uint32
	cells     []cell
	dilutions []float32
}

// add scores the first postings of a term, as far as they are in the block, and returns their number.
func (b *block) add(q *queryTerm, mark marks, postings []posting) int {
	from, cells, dilutions := b.from, b.cells, b.dilutions[:len(b.cells)]
	weight, half := float32(q.weight), marks(0)
	switch q.votes {
	case match:
		mark |= matchMark
	case match / 2:
		mark, half = mark|halfMark, halfMark
	}
	for i, p := range postings {
		at := uint(p.slot() - from)
		if at >= uint(len(cells)) {
			return i
		}
		// This is q.score(c.tf(doc, count)), with one division in place of three.
		cell, count := &cells[at], float32(p.count())
		cell.score += weight * count / (count + bm25K1*(1-bm25B) + dilutions[at])
		cell.marks |= mark | (cell.marks&half)>>1 // two halves make a match
	}
	return len(postings)
}

func (s *scorer) score(d ref) float64 { return float64(s.cells[d.offset()].score) }

func (s *scorer) matches(d ref) bool { return s.cells[d.offset()].marks&matchMark != 0 }

// tfOf is the frequency of query term i in d. Its mark spares most lookups.
func (s *scorer) tfOf(i int, d ref) float64 {
	if s.cells[d.offset()].marks&termMark(i) == 0 || inAny(s.terms[i].unless, d) {
		return 0
	}
	return s.tf(d.stats(), s.terms[i].countIn(d))
}

// best returns the n best matches, or all of them when n is 0.
func (s *scorer) best(n int) []scored {
	top := topK{k: n}
	for i := range s.parts {
		p := &s.parts[i]
		for at, cell := range s.cells[p.base:][:p.to-p.from] {
			// The prior is at most 1, so most docs are skipped without reading it.
			if score := float64(cell.score); score >= top.floor && cell.marks&matchMark != 0 {
				d := ref{p, p.from + uint32(at)}
				top.add(d, score*d.prior())
			}
		}
	}
	return top.ranked()
}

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
	k     int       // 0 keeps all
	docs  []scored  // those that reached the floor of their time
	heap  []float64 // the k highest scores, with the lowest first, once there are so many
	floor float64   // no lower score can be among the best
}

func (t *topK) add(d ref, score float64) {
	if score < t.floor {
		return
	}
	if len(t.docs) == cap(t.docs) {
		t.prune()
		t.docs = slices.Grow(t.docs, max(len(t.docs), 32))
	}
	t.docs = append(t.docs, scored{d, score})
	switch {
	case t.heap != nil:
		replaceLowest(t.heap, score)
		t.floor = t.heap[0]
	case len(t.docs) == t.k:
		t.heap = make([]float64, t.k)
		for _, d := range t.docs {
			replaceLowest(t.heap, d.score)
		}
		t.floor = t.heap[0]
	}
}

// replaceLowest puts a score in the place of the lowest of a binary heap.
func replaceLowest(heap []float64, score float64) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if right := min(child+1, len(heap)-1); heap[right] < heap[child] {
			child = right
		}
		if score <= heap[child] {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = score
}

// prune drops the docs below the floor. That leaves more than k if some tie at it.
func (t *topK) prune() {
	t.docs = slices.DeleteFunc(t.docs, func(d scored) bool { return d.score < t.floor })
}

func (t *topK) ranked() []scored {
	t.prune()
	slices.SortFunc(t.docs, byRank)
	if t.k > 0 && len(t.docs) > t.k {
		return t.docs[:t.k]
	}
	return t.docs
}
