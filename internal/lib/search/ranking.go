package search

const (
	// shortlistLength is how many of the best matches the other signals start
	// from. It bounds their work on a board of any size.
	shortlistLength = 200
	// minScore is the share of the best score below which a doc is dropped.
	minScore = 0.08
)

// A ranking is one search under way. Its signals only ever raise a score, so a
// match that missed the shortlist can never pass one that made it.
type ranking struct {
	*corpus
	limit   int
	literal bool
	seeds   map[uint64]ref
	text    termCounts // of Query.Text
	dates   []term     // the days and months that it names
	terms   []queryTerm

	words      *scorer
	matches    []scored         // by words alone, best first
	sources    map[term]*source // those of the shortlist
	candidates map[ref]*candidate
}

// A candidate is a doc that will be a hit if it scores well enough.
type candidate struct {
	score  float64
	signal string  // the signal that gave it the most
	gain   float64 // what that signal gave
}

// newRanking scores the words of q. Release r.words after use.
func newRanking(c *corpus, q Query, seeds map[uint64]ref) *ranking {
	r := &ranking{corpus: c, limit: max(q.Limit, 0), literal: q.Literal, seeds: seeds}
	r.text, r.dates = countTerms(q.Text), datesIn(q.Text)
	terms := c.resolve(queryTerms(q, r.text, r.dates))
	r.terms = terms[:min(len(terms), maxQueryTerms)]
	if !q.Literal {
		terms = r.terms
	}
	r.words = c.score(terms)
	for _, seed := range r.seeds {
		r.words.exclude(seed)
	}
	if r.limit == 0 {
		r.matches = r.words.best(0)
	} else {
		r.matches = r.words.best(max(r.limit, shortlistLength))
	}
	r.candidates = make(map[ref]*candidate, len(r.matches)+2*radius*min(len(r.matches), shortlistLength))
	return r
}

// shortlist makes candidates of the best matches and returns them.
func (r *ranking) shortlist() []scored {
	best := r.matches[:min(len(r.matches), shortlistLength)]
	for _, m := range best {
		r.candidate(m.ref)
	}
	r.sources = r.sourcesOf(best)
	return best
}

// candidate finds or adds d's candidate. It is nil if the query rules d out.
func (r *ranking) candidate(d ref) *candidate {
	if c := r.candidates[d]; c != nil {
		return c
	}
	c := &candidate{score: r.words.score(d)}
	if r.words.matches(d) {
		c.signal, c.gain = "words", c.score
	} else if r.literal || r.isSeed(d) {
		return nil
	}
	r.candidates[d] = c
	return c
}

func (r *ranking) isSeed(d ref) bool {
	_, ok := r.seeds[d.record().id]
	return ok
}

// gains are what one signal adds to each doc. Only a doc's largest gain counts,
// so their order does not matter.
type gains map[ref]float64

func (g gains) raise(d ref, gain float64) { g[d] = max(g[d], gain) }

// boost adds a signal's gains to the scores.
func (r *ranking) boost(signal string, g gains) {
	for d, gain := range g {
		if gain <= 0 {
			continue
		}
		if c := r.candidate(d); c != nil {
			c.score += gain
			if gain > c.gain {
				c.signal, c.gain = signal, gain
			}
		}
	}
}

// top returns the n best candidates so far, or all when n is 0. Its scores
// include the prior, which candidate.score does not.
func (r *ranking) top(n int) []scored {
	best := topK{k: n}
	for d, c := range r.candidates {
		best.add(d, c.score*d.prior())
	}
	return best.ranked()
}

// bestScore is the scale for signals that have none of their own.
func (r *ranking) bestScore() float64 {
	if best := r.top(1); len(best) > 0 {
		return r.candidates[best[0].ref].score
	}
	return 1
}

// hits returns the final ranking, including matches that missed the shortlist.
func (r *ranking) hits() []Hit {
	for _, m := range r.matches {
		r.candidate(m.ref)
	}
	var hits []Hit
	ranked := r.top(r.limit)
	for _, d := range ranked {
		score := d.score / ranked[0].score
		if score < minScore && !r.literal {
			break
		}
		hits = append(hits, Hit{d.record().id, score, r.candidates[d.ref].signal})
	}
	return hits
}
