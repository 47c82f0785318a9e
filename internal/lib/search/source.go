package search

import (
	"cmp"
	"iter"
	"maps"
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
	best := map[term]float64{}
	for d, c := range r.candidates {
		if source := d.record().source; source != 0 {
			best[source] = max(best[source], c.score)
		}
	}
	g := gains{}
	for d, c := range r.candidates {
		source := d.record().source
		if gap := best[source] - c.score; gap > 0 {
			share := sourceShare
			if r.sources[source].first == d {
				share = firstShare
			}
			g.raise(d, share*gap)
		}
	}
	r.boost("source", g)
}

// A source is the docs of one file or conversation.
type source struct {
	runs  []span // each is of one group, and in reading order
	first ref
}

func readingOrder(a, b *record) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id))
}

// sourcesOf finds the sources of some docs.
func (c *corpus) sourcesOf(docs iter.Seq[ref]) map[term]*source {
	sources := map[term]*source{}
	for d := range docs {
		if key := d.record().source; sources[key] == nil {
			sources[key] = c.source(key)
		}
	}
	return sources
}

func (c *corpus) source(key term) *source {
	s := &source{}
	for rest := range c.spans(func(s *segment) *dictionary { return &s.Sources }, key) {
		for len(rest.postings) > 0 {
			run := rest.inGroupOf(rest.postings[0].slot())
			s.runs, rest.postings = append(s.runs, run), rest.postings[len(run.postings):]
			if first, ok := run.first(); ok && (s.first.part == nil || readingOrder(first.record(), s.first.record()) < 0) {
				s.first = first
			}
		}
	}
	return s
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

// openers returns those of the docs that are the first of their source.
func (c *corpus) openers(docs iter.Seq[ref]) map[ref]bool {
	opens := map[ref]bool{}
	for d := range docs { // its own group rules out most
		ofSource := span{d.part, d.part.Sources.find(d.part.data, d.record().source)}
		if first, _ := ofSource.inGroupOf(d.slot).first(); first == d {
			opens[d] = true
		}
	}
	sources := c.sourcesOf(maps.Keys(opens))
	maps.DeleteFunc(opens, func(d ref, _ bool) bool { return sources[d.record().source].first != d })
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
	loans := make(map[ref][]loan, 2*radius*len(matches))
	for _, m := range matches {
		around, at := r.sources[m.record().source].around(m.ref)
		if len(around) == 1 {
			continue
		}
		tfs := make([]float64, len(r.terms))
		for i := range r.terms {
			tfs[i] = r.words.tfOf(i, m.ref)
		}
		for j, d := range around {
			if j != at {
				loans[d] = append(loans[d], loan{neighbourShares[j-at+radius], tfs})
			}
		}
	}

	g := make(gains, len(loans))
	for d, loans := range loans {
		gain := 0.0
		for i := range r.terms {
			borrowed := 0.0
			for _, l := range loans {
				borrowed += l.share * l.tfs[i]
			}
			if q := &r.terms[i]; borrowed > 0 {
				own := r.words.tfOf(i, d)
				gain += q.score(own+borrowed) - q.score(own)
			}
		}
		g[d] = gain * min(1, fullContext/float64(d.stats().length))
	}
	r.boost("neighbour", g)
}

// A loan is what a doc borrows from one neighbouring match.
type loan struct {
	share float64
	tfs   []float64 // by query term
}

// around returns d and its neighbours in reading order, and the index of d.
func (s *source) around(d ref) (docs []ref, at int) {
	docs = append(make([]ref, 0, 4*radius+2), d)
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
