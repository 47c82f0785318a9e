package search

const (
	// shortlistLength is how many of the best matches the other signals start
	// from. It bounds their work on a board of any size.
	shortlistLength = 200
	// faintest is the share of the best score below which a doc is padding.
	faintest = 0.08
)

// A ranking is one search under way. Its signals only ever raise a score, so a
// match that missed the shortlist can never pass one that made it.
type ranking struct {
	*corpus
	limit    int
	literal  bool
	seeds    map[uint64]ref
	mentions mentions // what the query's text says
	dates    []term   // the days and months that it names
	clues    []clue

	words      *tally
	matches    []scored         // by words alone, best first
	sources    map[term]*source // those of the shortlist
	candidates map[ref]*candidate
}

// A candidate is a doc that will be a hit if it scores well enough.
type candidate struct {
	score  float64
	signal string  // the signal that gave it the most
	most   float64 // what that signal gave
}

// newRanking scores the words of q. Release r.words after use.
func newRanking(c *corpus, q Query, seeds map[uint64]ref) *ranking {
	r := &ranking{corpus: c, limit: max(q.Limit, 0), literal: q.Literal, seeds: seeds}
	r.mentions, r.dates = mentionsIn(q.Text), datesIn(q.Text)
	clues := c.weigh(cluesOf(q, r.mentions, r.dates))
	r.clues = clues[:min(len(clues), mostClues)]
	if !q.Literal {
		clues = r.clues
	}
	r.words = c.tally(clues)
	for _, seed := range r.seeds {
		r.words.exclude(seed)
	}
	if r.limit == 0 {
		r.matches = r.words.best(0)
	} else {
		r.matches = r.words.best(max(r.limit, shortlistLength))
	}
	r.candidates = make(map[ref]*candidate, len(r.matches)+2*reach*min(len(r.matches), shortlistLength))
	return r
}

// shortlist makes candidates of the best matches and returns them.
func (r *ranking) shortlist() []scored {
	best := r.matches[:min(len(r.matches), shortlistLength)]
	for _, m := range best {
		r.admit(m.ref)
	}
	r.sources = r.sourcesOf(best)
	return best
}

// admit returns the candidate for d, or nil if the query rules d out.
func (r *ranking) admit(d ref) *candidate {
	if c := r.candidates[d]; c != nil {
		return c
	}
	c := &candidate{score: r.words.score(d)}
	if r.words.matches(d) {
		c.signal, c.most = "words", c.score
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

// gains are what one signal offers to each doc. Only the largest offer counts,
// so the order in which they come does not.
type gains map[ref]float64

func (g gains) offer(d ref, gain float64) { g[d] = max(g[d], gain) }

// lift adds a signal's gains to the scores.
func (r *ranking) lift(signal string, g gains) {
	for d, gain := range g {
		if gain <= 0 {
			continue
		}
		if c := r.admit(d); c != nil {
			c.score += gain
			if gain > c.most {
				c.signal, c.most = signal, gain
			}
		}
	}
}

// leaders returns the n best candidates so far, or all of them when n is 0.
// Their scores allow for substance, which those of candidates do not.
func (r *ranking) leaders(n int) []scored {
	top := podium{size: n}
	for d, c := range r.candidates {
		top.offer(d, c.score*d.substance())
	}
	return top.ranked()
}

// bestScore is the scale for signals that have none of their own.
func (r *ranking) bestScore() float64 {
	if best := r.leaders(1); len(best) > 0 {
		return r.candidates[best[0].ref].score
	}
	return 1
}

// hits ends the ranking, with the matches that missed the shortlist.
func (r *ranking) hits() []Hit {
	for _, m := range r.matches {
		r.admit(m.ref)
	}
	var hits []Hit
	ranked := r.leaders(r.limit)
	for _, d := range ranked {
		score := d.score / ranked[0].score
		if score < faintest && !r.literal {
			break
		}
		hits = append(hits, Hit{d.record().id, score, r.candidates[d.ref].signal})
	}
	return hits
}
