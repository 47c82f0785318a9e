package search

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

// A source is the docs of one file or conversation, which may span segments.
type source struct {
	segs  []*segment
	first ref
}

// sourcesOf finds the sources of some docs.
func (c *corpus) sourcesOf(docs []scored) map[term]*source {
	sources := map[term]*source{}
	for _, d := range docs {
		sources[d.record().source] = &source{}
	}
	for i := range c.segs {
		p := &c.segs[i]
		join(sources, p.sources, func(s *source, slots []uint32) {
			if len(slots) == 0 {
				return
			}
			if first := (ref{p, slots[0]}); len(s.segs) == 0 || readingOrder(first.record(), s.first.record()) < 0 {
				s.first = first
			}
			s.segs = append(s.segs, p)
		})
	}
	return sources
}
