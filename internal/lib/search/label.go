package search

import (
	"maps"
	"slices"
)

// What a doc's score is multiplied by when the query names its metadata.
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
			terms = append(terms, t.term.in(authorField))
		}
	})
	return terms
}

// boostMetadata boosts the candidates whose author, date or title the query names.
// BM25 alone undervalues these: one author may have written half the docs.
func (r *ranking) boostMetadata(text string) {
	var authors []term
	for _, q := range r.terms {
		if r.text[q.term].class == word { // not the task's words, which name roles
			authors = append(authors, q.term.in(authorField))
		}
	}
	r.multiply(authors, authorFactor)
	r.multiply(r.dates, dateFactor)
	r.multiply(titlesAmong(termsOf(namesIn(text, false))), titleFactor)
}

// multiply scales the score of each candidate that has any of the terms.
func (r *ranking) multiply(terms []term, factor float64) {
	lists := slices.Collect(maps.Values(r.lookup(terms)))
	lists = slices.DeleteFunc(lists, func(list *postingList) bool { return list.docs == 0 })
	for d, c := range r.candidates {
		if slices.ContainsFunc(lists, func(list *postingList) bool { return list.countIn(d) > 0 }) {
			c.score *= factor
		}
	}
}
