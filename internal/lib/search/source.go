package search

const (
	// sourceShare is how much of the gap to the best doc of its source a candidate makes up.
	sourceShare = 0.2
	// openingShare replaces it for the doc that opens the source, which tends to say what it is about.
	openingShare = 0.45
)

// liftSources draws each candidate towards the best of its source. It makes no
// new candidates, so a long file does not come in on the strength of one line.
func (r *ranking) liftSources() {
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
			if r.sources[source].opening == d {
				share = openingShare
			}
			g.offer(d, share*gap)
		}
	}
	r.lift("source", g)
}

// A source is the docs of one file or conversation, which may span several parts.
type source struct {
	parts   []*part
	opening ref
}

// sourcesOf finds the sources of some docs.
func (c *corpus) sourcesOf(docs []scored) map[term]*source {
	sources := map[term]*source{}
	for _, d := range docs {
		sources[d.record().source] = &source{}
	}
	for i := range c.parts {
		p := &c.parts[i]
		join(sources, p.sources, func(s *source, slots []uint32) {
			if len(slots) == 0 {
				return
			}
			if first := (ref{p, slots[0]}); len(s.parts) == 0 || readingOrder(first.record(), s.opening.record()) < 0 {
				s.opening = first
			}
			s.parts = append(s.parts, p)
		})
	}
	return sources
}
