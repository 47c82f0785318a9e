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
	s := scorers.Get().(*scorer)
	s.corpus, s.terms, s.cells = c, terms, slices.Grow(s.cells, c.slots)[:c.slots]
	clear(s.cells)
	for i := range terms {
		for _, sp := range terms[i].spans {
			s.add(terms[i], termBit(i), sp)
		}
	}
	return s
}

func (s *scorer) add(q queryTerm, bit uint16, sp span) {
	cells, stats, from := s.cells[sp.part.base:], sp.part.stats, sp.part.from
	weight, votes := float32(q.weight), q.votes
	perToken, maxLength := float32(bm25K1*bm25B/s.meanLength), uint32(maxRatio*s.meanLength)
	for _, p := range sp.postings {
		if doc := stats[p.slot()]; doc.live() && (q.unless == nil || !inAny(q.unless, ref{sp.part, p.slot()})) {
			// This is q.score(s.tf(doc, count)), with one division in place of three.
			cell, count := &cells[p.slot()-from], float32(p.count())
			cell.score += weight * count / (count + bm25K1*(1-bm25B) + perToken*float32(min(doc.length, maxLength)))
			cell.votes = min(cell.votes+votes, match)
			cell.mask |= bit
		}
	}
}

func (s *scorer) release() {
	*s = scorer{cells: s.cells[:0]} // or the pool would keep dropped indexes alive
	scorers.Put(s)
}

func (s *scorer) score(d ref) float64 { return float64(s.cells[d.offset()].score) }

func (s *scorer) matches(d ref) bool { return s.cells[d.offset()].votes == match }

// tfOf is the frequency of query term i in d. The mask spares most lookups.
func (s *scorer) tfOf(i int, d ref) float64 {
	if s.cells[d.offset()].mask&termBit(i) == 0 || inAny(s.terms[i].unless, d) {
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
			if score := float64(cell.score); score >= top.floor && cell.votes == match {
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
	k     int // 0 keeps all
	docs  []scored
	floor float64 // no lower score can be among the best
	kept  int     // by the last prune: more than k if some tied at the floor
}

func (t *topK) add(d ref, score float64) {
	if score < t.floor {
		return
	}
	if t.docs = append(t.docs, scored{d, score}); len(t.docs) == 2*max(t.k, t.kept) {
		t.prune()
	}
}

// prune raises the floor to the kth best score, and drops the docs below it.
func (t *topK) prune() {
	if t.k == 0 || len(t.docs) <= t.k {
		return
	}
	t.floor = kthBest(t.docs, t.k)
	t.docs = slices.DeleteFunc(t.docs, func(d scored) bool { return d.score < t.floor })
	t.kept = len(t.docs)
}

// kthBest returns the kth highest score, by quickselect. It reorders the docs.
func kthBest(docs []scored, k int) float64 {
	for {
		pivot, above, below := docs[len(docs)/2].score, 0, len(docs)
		for i := 0; i < below; {
			switch score := docs[i].score; {
			case score > pivot:
				docs[i], docs[above] = docs[above], docs[i]
				i, above = i+1, above+1
			case score < pivot:
				below--
				docs[i], docs[below] = docs[below], docs[i]
			default:
				i++
			}
		}
		switch {
		case k <= above:
			docs = docs[:above]
		case k > below:
			docs, k = docs[below:], k-below
		default:
			return pivot
		}
	}
}

func (t *topK) ranked() []scored {
	t.prune()
	slices.SortFunc(t.docs, byRank)
	if t.k > 0 && len(t.docs) > t.k {
		return t.docs[:t.k]
	}
	return t.docs
}
