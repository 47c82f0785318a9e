package search

import "math"

const (
	// nameLeads is how many top docs, the leads, have their names followed.
	nameLeads = 3
	// titleShare and nameShare are the base gains, as shares of the best score.
	titleShare = 0.55
	nameShare  = 0.5
	// newTermShare is the bonus on query terms that a doc has and the lead lacks.
	newTermShare = 0.7
	// A name is rare if it is in at most rareShare of the docs, and at most maxRare.
	rareShare = 0.05
	maxRare   = 100
)

// boostNamed boosts docs whose title a lead names, or that share a rare name with
// one. "Who married the director of Jump for Glory" needs the page on Raoul
// Walsh, which shares few of its words, but the best match names him.
func (r *ranking) boostNamed() {
	leads, best := r.top(nameLeads), r.bestScore()
	byTitle, byName := gains{}, gains{}
	for _, lead := range leads {
		ratio := lead.score / leads[0].score
		weight := ratio * ratio * ratio
		add := func(g gains, related gains, share float64) {
			for d, strength := range related {
				// A doc that matches the same words as the lead answers the same
				// part of the question, so it gains less.
				same, rest := r.splitScore(d, lead.ref)
				g.raise(d, weight*strength*(share*best+newTermShare*rest)*(1-same/best))
			}
		}
		add(byTitle, r.titledBy(lead.ref), titleShare)
		add(byName, r.sharingNames(lead.ref), nameShare)
	}
	r.boost("title", byTitle)
	r.boost("name", byName)
}

// titledBy returns the docs whose titles lead names. The fewer docs share a
// title, the stronger the relation.
func (r *ranking) titledBy(lead ref) gains {
	related := gains{}
	for _, list := range r.lookup(titlesAmong(lead.record().names)) {
		if list.docs > maxRare || list.countIn(lead) > 0 {
			continue
		}
		for d := range list.all {
			related.raise(d, 1/math.Sqrt(float64(list.docs)))
		}
	}
	return related
}

// sharingNames returns the docs with a rare name that lead has and the query
// lacks. The rarer the name, the stronger the relation.
func (r *ranking) sharingNames(lead ref) gains {
	related := gains{}
	rare := min(2+int(rareShare*float64(r.docs)), maxRare)
	for name, list := range r.lookup(lead.record().names) {
		if _, asked := r.text[name]; asked || list.docs > rare {
			continue
		}
		strength := r.idf(list.docs) / r.idf(2)
		for d := range list.all {
			if d != lead {
				related.raise(d, strength)
			}
		}
	}
	return related
}

// splitScore splits d's BM25 score between terms that lead also has and the rest.
func (r *ranking) splitScore(d, lead ref) (same, rest float64) {
	for i := range r.terms {
		q := &r.terms[i]
		switch tf := r.words.tfOf(i, d); {
		case tf == 0:
		case r.words.tfOf(i, lead) > 0:
			same += q.score(tf)
		default:
			rest += q.score(tf)
		}
	}
	return same, rest
}
