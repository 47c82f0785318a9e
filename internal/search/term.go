package search

import "strconv"

// A term is the hash of something a doc can be looked up by. Keeping hashes
// and not strings makes a huge word as cheap as a small one, and at 64 bits a
// collision is too rare to matter.
type term uint64

// A space keeps terms of different meaning apart: the word "may", the author
// May and a doc titled "May" are three terms.
type space byte

const (
	wordSpace space = iota
	fragmentSpace
	titleSpace
	authorSpace
	sourceSpace
	dateSpace
	linkSpace
)

// term hashes s with FNV-1a, which is the same in every process.
func (sp space) term(s string) term {
	const offset, prime = 14695981039346656037, 1099511628211
	h := (offset ^ term(sp)) * prime
	for i := range len(s) {
		h = (h ^ term(s[i])) * prime
	}
	return h
}

// in returns the counterpart of t in another space.
func (t term) in(sp space) term { return t ^ sp.term("") }

// linkTo is the term held by every doc that links to id.
func linkTo(id uint64) term { return linkSpace.term(strconv.FormatUint(id, 10)) }

// A token is one occurrence of a term in a text.
type token struct {
	term  term
	class class
	name  bool // written like a proper name or an identifier
}

// A class says how much it means that a doc shares a token with the query.
type class uint8

const (
	stop     class = iota // nothing, unless the query has nothing else
	fragment              // part of a word: reorders matches but makes none
	gram                  // perhaps a word: two make a match
	word                  // a match
)
