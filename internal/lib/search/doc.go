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

// A Card is a tokenized doc, ready for [Index.File]. Making it is most of the
// work of indexing and needs no index, so many can be made in parallel.
type Card struct {
	record
	stats docStats
	terms []term // one for each occurrence
}

// Card tokenizes the doc.
func (d Doc) Card() Card {
	lang := languageOf(d.Text)
	c := Card{
		record: record{id: d.ID, line: d.Line, postings: 1, links: slices.Clone(d.Links), names: clearNames(d.Text, lang)},
		terms:  slices.Concat(authorTerms(d.Author), dateTerms(d.Time), titleTerms(d.Title), linkTerms(d.Links)),
	}
	c.terms = slices.Grow(c.terms, len(d.Text)/2)
	length := 1
	for _, text := range []string{d.Title, d.Text, d.Author, d.Source} {
		tokenize(text, func(t token) {
			switch {
			case t.class == stop:
				c.terms = append(c.terms, t.term)
			case t.lang == anyLanguage || t.lang == lang:
				c.terms = append(c.terms, t.term)
				length++
			}
		})
	}
	if d.Source != "" {
		c.source = sourceField.term(d.Source)
	}
	c.stats = docStats{uint32(length), priorOf(d.Text, length)}
	return c
}
