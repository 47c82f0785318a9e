package search

import (
	"cmp"
	"slices"
	"sync"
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
}

type cell struct {
	score float32
	votes votes
	mask  uint16 // the termBit of each query term in the doc
}

// termBit is the mask bit of query term i. Every sixteenth term shares it.
func termBit(i int) uint16 { return 1 << (i % 16) }

// scorers are reused, so that a search does not allocate by the size of the board.
var scorers = sync.Pool{New: func() any { return new(scorer) }}

// score scores the docs that have any of the terms. Release the result after use.
func (c *corpus) score(terms []queryTerm) *scorer {
	t := scorers.Get().(*scorer)
	t.corpus, t.terms, t.cells = c, terms, slices.Grow(t.cells, c.slots)[:c.slots]
	clear(t.cells)
	for i := range terms {
		for _, s := range terms[i].spans {
			t.add(terms[i], termBit(i), s)
		}
	}
	return t
}

func (t *scorer) add(q queryTerm, bit uint16, s span) {
	cells, stats := t.cells[s.seg.base:], s.seg.stats
	weight, votes := float32(q.weight), q.votes
	perToken, maxLength := float32(bm25K1*bm25B/t.meanLength), uint32(maxRatio*t.meanLength)
	for _, p := range s.postings {
		if doc := stats[p.slot()]; doc.live() {
			// This is q.score(t.tf(doc, count)), with one division in place of three.
			cell, count := &cells[p.slot()], float32(p.count())
			cell.score += weight * count / (count + bm25K1*(1-bm25B) + perToken*float32(min(doc.length, maxLength)))
			cell.votes = min(cell.votes+votes, match)
			cell.mask |= bit
		}
	}
}

func (t *scorer) release() {
	*t = scorer{cells: t.cells[:0]} // or the pool would keep dropped indexes alive
	scorers.Put(t)
}

func (t *scorer) score(d ref) float64 { return float64(t.cells[d.offset()].score) }

func (t *scorer) matches(d ref) bool { return t.cells[d.offset()].votes == match }

// tfOf is the frequency of query term i in d. The mask spares most lookups.
func (t *scorer) tfOf(i int, d ref) float64 {
	if t.cells[d.offset()].mask&termBit(i) == 0 {
		return 0
	}
	return t.tf(d.stats(), t.terms[i].countIn(d))
}

// exclude keeps d from being a match.
func (t *scorer) exclude(d ref) { t.cells[d.offset()].votes = 0 }

// best returns the n best matches, or all of them when n is 0.
func (t *scorer) best(n int) []scored {
	top := topK{k: n}
	for i := range t.segs {
		p := &t.segs[i]
		for slot, cell := range t.cells[p.base:][:len(p.stats)] {
			// The prior is at most 1, so most docs are skipped without reading it.
			if score := float64(cell.score); score >= top.floor && cell.votes == match {
				top.add(ref{p, uint32(slot)}, score*float64(p.stats[slot].prior))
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
