package search

import (
	"slices"
	"time"
)

// A Doc is what search knows of an entry. IDs are unique across indexes.
type Doc struct {
	ID                          uint64
	Text, Title, Author, Source string // all are searched; Text includes the data and tags
	Line                        int    // place in Source; neighbours are ordered by (Line, ID)
	Time                        time.Time
	Links                       []uint64 // docs that this one cites or corrects
}

// A Card is all that an index keeps of a doc. Making it is most of the work of
// indexing and needs no index, so many can be made at once.
type Card struct {
	record
	size  size
	terms []term // one for each occurrence
}

// Card reads the doc.
func (d Doc) Card() Card {
	tongue := tongueOf(d.Text)
	c := Card{
		record: record{id: d.ID, line: d.Line, postings: 1, links: slices.Clone(d.Links), names: sureNames(d.Text, tongue)},
		terms:  slices.Concat(authorTerms(d.Author), dateTerms(d.Time), titleTerms(d.Title), linkTerms(d.Links)),
	}
	c.terms = slices.Grow(c.terms, len(d.Text)/2)
	length := 1
	for _, text := range []string{d.Title, d.Text, d.Author, d.Source} {
		tokenize(text, func(t token) {
			switch {
			case t.class == stop:
				c.terms = append(c.terms, t.term)
			case t.tongue == anyTongue || t.tongue == tongue:
				c.terms = append(c.terms, t.term)
				length++
			}
		})
	}
	if d.Source != "" {
		c.source = sourceSpace.term(d.Source)
	}
	c.size = size{uint32(length), substanceOf(d.Text, length)}
	return c
}
