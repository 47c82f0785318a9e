package search

import (
	"cmp"
	"iter"
	"slices"
)

const (
	// A candidate gains sourceShare of the gap between it and its source's best doc.
	sourceShare = 0.2
	// The first doc of a source gains more, as it tends to state the subject.
	firstShare = 0.45
)

// boostSources moves each candidate towards the best score in its source. It adds
// no candidates, so one matching line does not bring in a whole file.
func (r *ranking) boostSources() {
	best := make([]float64, len(r.sources.keys)) // so far, every candidate is of a source of the shortlist
	for _, c := range r.candidates.all() {
		if key := c.record().source; key != 0 {
			i := r.sources.index(key)
			best[i] = max(best[i], c.score)
		}
	}
	for _, c := range r.candidates.all() {
		i, share := r.sources.index(c.record().source), sourceShare
		if r.sources.values[i].first == c.ref {
			share = firstShare
		}
		r.raise(c.ref, share*(best[i]-c.score))
	}
	r.boost("source")
}

// A source is the docs of one file or conversation.
type source struct {
	runs  []span // each is of one group, and in reading order
	first ref
}

func readingOrder(a, b *record) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id))
}

// findSources returns the source of each key, in order.
func (c *corpus) findSources(keys []term) []source {
	sources := make([]source, len(keys))
	for i, list := range c.lookupIn(func(s *segment) *dictionary { return &s.Sources }, keys) {
		s := &sources[i]
		for _, rest := range list.spans {
			for len(rest.postings) > 0 {
				run := rest.inGroupOf(rest.postings[0].slot())
				s.runs, rest.postings = append(s.runs, run), rest.postings[len(run.postings):]
				if first, ok := run.first(); ok && (s.first.part == nil || readingOrder(first.record(), s.first.record()) < 0) {
					s.first = first
				}
			}
		}
	}
	return sources
}

// inGroupOf returns the postings that are in the same group as a slot.
func (s span) inGroupOf(slot uint32) span {
	g := s.part.group(s.part.record(slot).group)
	return span{s.part, within(s.postings, g.from, g.to)}
}

// first returns the first live doc.
func (s span) first() (ref, bool) {
	for _, p := range s.postings {
		if d := (ref{s.part, p.slot()}); d.stats().live() {
			return d, true
		}
	}
	return ref{}, false
}

// openers returns the first docs of some sources. Any of the docs that opens its source is among them.
func (c *corpus) openers(docs iter.Seq[ref]) map[ref]bool {
	var keys []term
	opens := map[ref]bool{}
	for d := range docs { // its own group rules out most
		ofSource := span{d.part, d.part.Sources.find(d.part.data, d.record().source)}
		if first, _ := ofSource.inGroupOf(d.slot).first(); first == d {
			keys = append(keys, d.record().source)
		}
	}
	for _, s := range c.findSources(keys) {
		opens[s.first] = true
	}
	return opens
}

// radius is how many docs on each side of a match are its neighbours.
const radius = 2

// fullContext is the length in tokens beyond which a doc gains ever less from
// its neighbours, because it has enough context of its own.
const fullContext = 80.0

// neighbourShares is how much of a match's term frequencies each doc around it
// borrows, in reading order. Later docs get more: they answer or continue it.
var neighbourShares = [2*radius + 1]float64{0.125, 0.25, 0, 0.5, 0.25}

// boostNeighbours scores the docs around each match as if they had a share of its
// words. BM25 saturates, so a doc gains most from the words it lacks.
func (r *ranking) boostNeighbours(matches []scored) {
	var around []ref
	tfs := make([]termFrequency, 0, len(matches)*min(len(r.terms), 8)) // of all the matches
	for _, m := range matches {
		var at int
		if around, at = r.sources.at(m.record().source).around(m.ref, around); len(around) == 1 {
			continue
		}
		start := len(tfs)
		for i := range r.terms {
			if tf := r.words.tfOf(i, m.ref); tf > 0 {
				tfs = append(tfs, termFrequency{i, tf})
			}
		}
		for j, d := range around {
			if j != at {
				b := r.borrowers.at(d.offset())
				b.ref, b.loans = d, append(b.loans, loan{neighbourShares[j-at+radius], tfs[start:]})
			}
		}
	}

	borrowed := make([]float64, len(r.terms))
	for _, b := range r.borrowers.all() {
		clear(borrowed)
		for _, l := range b.loans {
			for _, f := range l.tfs {
				borrowed[f.term] += l.share * f.tf
			}
		}
		gain := 0.0
		for i, more := range borrowed {
			if q := &r.terms[i]; more > 0 {
				own := r.words.tfOf(i, b.ref)
				gain += q.score(own+more) - q.score(own)
			}
		}
		r.raise(b.ref, gain*min(1, fullContext/float64(b.stats().length)))
	}
	r.boost("neighbour")
}

// A borrower is a doc that is next to some matches.
type borrower struct {
	ref
	loans []loan
}

// A loan is what a doc borrows from one neighbouring match.
type loan struct {
	share float64
	tfs   []termFrequency
}

type termFrequency struct {
	term int // an index into the query's terms
	tf   float64
}

// around returns d and its neighbours in reading order, and the index of d. It overwrites buffer.
func (s *source) around(d ref, buffer []ref) (docs []ref, at int) {
	docs = append(buffer[:0], d)
	for _, run := range s.runs {
		here, _ := slices.BinarySearchFunc(run.postings, d.record(), func(p posting, r *record) int {
			return readingOrder(run.part.record(p.slot()), r)
		})
		take := func(from, step int) {
			for i, enough := from, len(docs)+radius; 0 <= i && i < len(run.postings) && len(docs) < enough; i += step {
				if near := (ref{run.part, run.postings[i].slot()}); near != d && near.stats().live() {
					docs = append(docs, near)
				}
			}
		}
		take(here-1, -1)
		take(here, 1)
		slices.SortFunc(docs, func(a, b ref) int { return readingOrder(a.record(), b.record()) })
		at = slices.Index(docs, d)
		docs = append(docs[:0], docs[max(at-radius, 0):min(at+radius+1, len(docs))]...)
	}
	return docs, slices.Index(docs, d)
}
