package search

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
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
		if r.text.get(q.term).class == word { // not the task's words, which name roles
			authors = append(authors, q.term.in(authorField))
		}
	}
	r.multiply(authors, authorFactor)
	r.multiply(r.dates, dateFactor)
	r.multiply(titlesAmong(termsOf(namesIn(text, false))), titleFactor)
}

// multiply scales the score of each candidate that has any of the terms.
func (r *ranking) multiply(terms []term, factor float64) {
	lists := slices.DeleteFunc(r.lookup(terms), func(list postingList) bool { return list.docs == 0 })
	for _, c := range r.candidates.all() {
		if inAny(lists, c.ref) {
			c.score *= factor
		}
	}
}

// dateTerms returns the terms by which a query may name a time: its day and
// its month, each with and without the year.
func dateTerms(t time.Time) []term {
	if t.IsZero() {
		return nil
	}
	year, month, day := t.Date()
	return []term{dateTerm(year, month, day), dateTerm(year, month, 0), dateTerm(0, month, day), dateTerm(0, month, 0)}
}

// dateTerm takes zero for a part that is not given.
func dateTerm(year int, month time.Month, day int) term {
	return dateField.term(strconv.Itoa(year*10000 + int(month)*100 + day))
}

var (
	months = strings.Fields("january february march april may june july august september october november december")
	// 2023-05-08, 2023/5, 2023년 5월 8일, 2023年5月
	numericDate = lazyregexp.New(`\b(\d{4})[-/년年] ?(\d\d?)(?:[-/월月] ?(\d\d?))?`)
	// 8 May 2023, May 8th, in May
	writtenDate = lazyregexp.New(`(?i)\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?|(in) )?` +
		`(` + strings.Join(months, "|") + `)\b` +
		`(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(\d{4}))?`)
)

// dateScanBytes is how many bytes of a query are read for dates. Those deep in a
// long text are not what it asks about.
const dateScanBytes = 1000

// datesIn returns the terms of the days and months that text names.
func datesIn(text string) []term {
	text = norm.NFKC.String(text[:min(len(text), dateScanBytes)])
	var terms []term
	add := func(year string, month time.Month, day string) {
		terms = append(terms, dateTerm(number(year), month, number(day)), dateTerm(number(year), month, 0))
	}
	if strings.ContainsAny(text, digits) { // or skip the slow pattern
		for _, m := range numericDate.FindAllStringSubmatch(text, -1) {
			add(m[1], time.Month(number(m[2])), m[3])
		}
	}
	if !mayHaveWrittenDate(text) {
		return terms
	}
	for _, m := range writtenDate.FindAllStringSubmatch(text, -1) {
		// Alone, "may" and "march" are seldom months.
		if month, err := time.Parse("January", m[3]); err == nil && !strings.EqualFold(m[0], m[3]) {
			add(m[5], month.Month(), m[1]+m[4])
		}
	}
	return terms
}

const digits = "0123456789"

// mayHaveWrittenDate reports whether a month follows "in", or has a digit nearby. It is far faster than writtenDate.
func mayHaveWrittenDate(text string) bool {
	const before, after = len("8th of "), len(", 2")
	text = strings.ToLower(text)
	for _, month := range months {
		for left, rest, found := strings.Cut(text, month); found; left, rest, found = strings.Cut(rest, month) {
			if strings.HasSuffix(left, "in ") || strings.ContainsAny(left[max(len(left)-before, 0):], digits) ||
				strings.ContainsAny(rest[:min(len(rest), after)], digits) {
				return true
			}
		}
	}
	return false
}

// number reads digits, and none as zero.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
