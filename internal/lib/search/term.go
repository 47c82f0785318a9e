package search

// A term is the hash of something a doc can be looked up by. Keeping hashes
// and not strings makes a huge word as cheap as a small one, and at 64 bits a
// collision is too rare to matter.
type term uint64

// A space keeps terms of different meaning apart: the word "may", the author
// May and a doc titled "May" are three terms.
type space byte

const (
	wordSpace space = iota
	stopSpace
	fragmentSpace
	europeanSpace
	titleSpace
	authorSpace
	sourceSpace
	dateSpace
	linkSpace
)

const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

// term hashes s with FNV-1a, which is the same in every process.
func (sp space) term(s string) term {
	h := (fnvOffset ^ term(sp)) * fnvPrime
	for i := range len(s) {
		h = (h ^ term(s[i])) * fnvPrime
	}
	return h
}

// in returns the counterpart of t in another space.
func (t term) in(sp space) term { return t ^ sp.term("") }

// A token is one occurrence of a term in a text.
type token struct {
	term   term
	class  class
	tongue tongue // the texts it applies to; of a stop word, those it is a sign of
}

// A class says how much it means that a doc shares a token with the query.
type class uint8

const (
	stop     class = iota // nothing, unless the query has nothing else
	fragment              // part of a word: reorders matches but makes none
	piece                 // part of a compound: weighs as a fragment, and two make a match
	gram                  // perhaps a word: two make a match
	word                  // a match
)
