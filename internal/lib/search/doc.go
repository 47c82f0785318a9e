package search

import (
	"crypto/sha256"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A Doc is what search knows of an entry. IDs are unique across indexes.
type Doc struct {
	ID                          uint64
	Text, Title, Author, Source string // all are searched; Text includes the data and tags
	Line                        int    // place in Source; neighbours are ordered by (Line, ID)
	Time                        time.Time
	Links                       []uint64 // docs that this one cites or corrects

	// Class and Scope are what [Index.Select] picks docs by. They are not searched.
	// An index may have any number of scopes, but should have few classes.
	Class, Scope string
}

// A scopeHash stands for a scope. Unlike a term it keeps readers apart, so nobody must be able to make two collide.
type scopeHash [16]byte

func hashScope(scope string) scopeHash {
	sum := sha256.Sum256([]byte(scope))
	return scopeHash(sum[:16])
}

// A row is all that an index keeps of a doc, apart from its postings.
type row struct {
	record
	class   string
	scope   scopeHash
	stats   docStats
	details details
}

// A record is the part of a row that has a fixed size.
type record struct {
	id     uint64
	line   int64
	source term   // 0 for none
	group  uint32 // in its segment
	at     uint32 // where its details start in its segment
}

// docStats is what scoring reads for every posting. It is apart from the record
// so that many fit in a cache line, and is zero for a removed doc.
type docStats struct {
	length uint32 // in tokens, at least 1
	prior  float32
}

func (s docStats) live() bool { return s.length != 0 }

// analyse returns the doc's row, and calls found for each occurrence of a term.
func (d Doc) analyse(found func(term)) row {
	lang := languageOf(d.Text)
	headings := headingsIn(d.Title)
	for _, t := range slices.Concat(
		authorTerms(d.Author), dateTerms(d.Time), titleTerms(d.Title), definitionTerms(headings), pathTerms(d.Source), linkTerms(d.Links)) {
		found(t)
	}
	length := 1
	for _, text := range []string{d.Title, d.Text, d.Author, d.Source} {
		tokenize(text, func(t token) {
			switch {
			case t.class == stop, t.lang == european && lang == european: // neither makes a text longer
				found(t.term)
			case t.lang == anyLanguage || t.lang == lang:
				found(t.term)
				length++
			}
		})
	}
	r := row{
		record: record{id: d.ID, line: int64(d.Line)}, stats: docStats{uint32(length), priorOf(d.Text, length)},
		details: newDetails(d.Links, clearNames(d.Text, lang), headings),
	}
	if d.Source != "" {
		r.source = sourceField.term(d.Source)
	}
	return r
}

const (
	// halfPriorLength is the length in tokens at which the prior is 0.5.
	halfPriorLength = 6.0
	// questionFactor scales the prior of a doc that ends in a question mark.
	questionFactor = 0.85
)

// priorOf estimates how informative a text is, from 0 to 1. It multiplies the
// score, because BM25 alone favours very short docs, and ranks a question that
// echoes the query above its answer.
func priorOf(text string, length int) float32 {
	prior := float64(length) / (float64(length) + halfPriorLength)
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text)); strings.ContainsRune("?？؟", last) {
		prior *= questionFactor
	}
	return float32(prior)
}

func (d ref) prior() float64 { return float64(d.stats().prior) }

// details are the lists of a row, each after its length: its links, its names in order of mention, and
// one for each heading. A heading's list is what it defines, 1 if that is a member, and its words.
type details []term

func newDetails(links []uint64, names []term, headings []heading) details {
	d := append(make(details, 0, 2+len(links)+len(names)+8*len(headings)), term(len(links)))
	for _, id := range links {
		d = append(d, term(id))
	}
	d = append(append(d, term(len(names))), names...)
	for _, h := range headings {
		member := term(0)
		if h.member {
			member = 1
		}
		d = append(append(d, term(2+len(h.words)), h.defines, member), h.words...)
	}
	return d
}

func (d details) next() (list []term, rest details) { return d[1 : 1+d[0]], d[1+d[0]:] }

func (d details) links() []uint64 {
	list, _ := d.next()
	return cast[uint64](list)
}

func (d details) names() []term {
	_, d = d.next()
	list, _ := d.next()
	return list
}

func (d details) headings() iter.Seq[heading] {
	return func(yield func(heading) bool) {
		_, rest := d.next()
		for _, rest = rest.next(); len(rest) > 0; {
			var list []term
			if list, rest = rest.next(); !yield(heading{words: list[2:], defines: list[0], member: list[1] == 1}) {
				return
			}
		}
	}
}

// inHeading reports whether any heading has the word.
func (d details) inHeading(word term) bool {
	for h := range d.headings() {
		if h.has(word) {
			return true
		}
	}
	return false
}
