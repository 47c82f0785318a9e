package search

import "math"

// A question often needs a doc that shares few of its words: "who married the
// director of Jump for Glory" needs the page on Raoul Walsh. The best match
// names him, so a hop follows names out of the leading docs.

const (
	// hopLeads is how many of the best docs are hopped from.
	hopLeads = 3
	// titleShare and nameShare are what a perfect tie gains, as shares of the best score.
	titleShare = 0.55
	nameShare  = 0.5
	// restShare is the extra worth of the query's words that the lead lacks.
	restShare = 0.7
	// A name is rare while at most rareShare of the docs hold it, and never
	// when more than rareCount do.
	rareShare = 0.05
	rareCount = 100
)

// hop lifts the docs whose titles the leaders name, and those that share a rare
// name with them.
func (r *ranking) hop() {
	leads, best := r.leaders(hopLeads), r.bestScore()
	byTitle, byName := gains{}, gains{}
	for _, lead := range leads {
		near := lead.score / leads[0].score
		trust := near * near * near
		offer := func(g gains, ties gains, share float64) {
			for d, tie := range ties {
				// A doc that matches the same words as the lead is a rival
				// answer to the first step, and no answer to the second.
				same, rest := r.compare(d, lead.ref)
				g.offer(d, trust*tie*(share*best+restShare*rest)*(1-same/best))
			}
		}
		offer(byTitle, r.titledBy(lead.ref), titleShare)
		offer(byName, r.sharingNames(lead.ref), nameShare)
	}
	r.lift("title", byTitle)
	r.lift("name", byName)
}

// titledBy returns the docs whose titles lead names. The fewer bear a title,
// the closer the tie.
func (r *ranking) titledBy(lead ref) gains {
	ties := gains{}
	for _, h := range r.lookup(titlesAmong(lead.record().names)) {
		if h.count > rareCount || h.countIn(lead) > 0 {
			continue
		}
		for d := range h.all {
			ties.offer(d, 1/math.Sqrt(float64(h.count)))
		}
	}
	return ties
}

// sharingNames returns the docs that hold a rare name which lead has and the
// query lacks. The rarer the name, the closer the tie.
func (r *ranking) sharingNames(lead ref) gains {
	ties := gains{}
	rare := min(2+int(rareShare*float64(r.docs)), rareCount)
	for name, h := range r.lookup(lead.record().names) {
		if _, asked := r.mentions[name]; asked || h.count > rare {
			continue
		}
		tie := r.rarity(h.count) / r.rarity(2)
		for d := range h.all {
			if d != lead {
				ties.offer(d, tie)
			}
		}
	}
	return ties
}

// compare splits what d earns from the query's words into those that lead also
// holds and the rest.
func (r *ranking) compare(d, lead ref) (same, rest float64) {
	for i := range r.clues {
		c := &r.clues[i]
		switch density := r.words.densityOf(i, d); {
		case density == 0:
		case r.words.densityOf(i, lead) > 0:
			same += c.earns(density)
		default:
			rest += c.earns(density)
		}
	}
	return same, rest
}
