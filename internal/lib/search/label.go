package search

import (
	"maps"
	"slices"
)

// What a doc's score is multiplied by when the query names one of its labels.
const (
	authorFactor = 1.8
	dateFactor   = 1.6
	titleFactor  = 1.8
)

// authorTerms returns the terms by which a query may name an author.
func authorTerms(author string) []term {
	var terms []term
	tokenize(author, func(t token) {
		if t.class == word {
			terms = append(terms, t.term.in(authorSpace))
		}
	})
	return terms
}

// liftLabelled favours the candidates whose author, date or title the query
// names. As words these count for little: half of a dialogue has one author.
func (r *ranking) liftLabelled(text string) {
	var authors []term
	for _, c := range r.clues {
		if r.mentions[c.term].class == word { // a guide names roles, not who is asked about
			authors = append(authors, c.term.in(authorSpace))
		}
	}
	r.favour(authors, authorFactor)
	r.favour(r.dates, dateFactor)
	r.favour(titlesAmong(termsOf(namesIn(text, false))), titleFactor)
}

// favour multiplies the score of each candidate that holds any of the labels.
func (r *ranking) favour(labels []term, factor float64) {
	held := slices.Collect(maps.Values(r.lookup(labels)))
	held = slices.DeleteFunc(held, func(h *holders) bool { return h.count == 0 })
	for d, c := range r.candidates {
		if slices.ContainsFunc(held, func(h *holders) bool { return h.countIn(d) > 0 }) {
			c.score *= factor
		}
	}
}
