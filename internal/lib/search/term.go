package search

// A term is the hash of something a doc can be looked up by. Keeping hashes
// and not strings makes a huge word as cheap as a small one, and at 64 bits a
// collision is too rare to matter.
type term uint64

// A field keeps terms of different meaning apart: the word "may", the author
// May and a doc titled "May" are three terms.
type field byte

const (
	wordField field = iota
	stopField
	fragmentField
	europeanField
	titleField
	authorField
	sourceField
	dateField
	linkField
)

const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

// term hashes s with FNV-1a, which is the same in every process.
func (f field) term(s string) term {
	list := (fnvOffset ^ term(f)) * fnvPrime
	for i := range len(s) {
		list = (list ^ term(s[i])) * fnvPrime
	}
	return list
}

// in returns the counterpart of t in another field.
func (t term) in(f field) term { return t ^ f.term("") }

// A token is one occurrence of a term in a text.
type token struct {
	term  term
	class class
	lang  language // the language it applies to, or that a stop word indicates
}

// A class says what it counts for when a doc shares a token with the query.
type class uint8

const (
	stop     class = iota // nothing, unless the query has nothing else
	fragment              // part of a word: reorders matches but makes none
	piece                 // part of a compound: weighs as a fragment, and two make a match
	gram                  // an n-gram that may be a word: two make a match
	word                  // a match
)
