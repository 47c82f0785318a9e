package search

import (
	"slices"
	"strings"
)

const (
	// headingShare is the part of its words' weight that a fully covered heading gains.
	headingShare = 0.5
	// maxHeadings bounds the memory of a doc.
	maxHeadings = 32
)

// A heading is one part of a title: a level of "Billing > Refunds", or a
// declaration of "Tx.ID, Tx.Size".
type heading struct {
	words   []term // distinct
	defines term   // the name that it declares, if it is one identifier
	member  bool   // that name follows its owner's
}

func headingsIn(title string) []heading {
	separator := " > "
	if strings.Count(title, " ") == strings.Count(title, ", ") {
		separator = ", "
	}
	var headings []heading
	for text := range strings.SplitSeq(title, separator) {
		if text == "" || len(headings) == maxHeadings {
			continue
		}
		words := wordsIn(text)
		slices.Sort(words)
		h := heading{words: slices.Compact(words)}
		if !strings.Contains(text, " ") {
			dot := strings.LastIndexByte(text, '.')
			h.defines, h.member = definitionField.term(text[dot+1:]), dot >= 0
		}
		headings = append(headings, h)
	}
	return headings
}

func (h heading) has(word term) bool { return slices.Contains(h.words, word) }

// coverage is the share of h's words that the text has.
func (h heading) coverage(text *termCounts) float64 {
	n := 0
	for _, t := range h.words {
		if text.has(t) {
			n++
		}
	}
	return float64(n) / float64(max(len(h.words), 1))
}

// boostHeadings boosts the candidates with a heading that the query covers. BM25
// asks only how much of the query a doc has, and not how much of the doc is
// about the query.
func (r *ranking) boostHeadings() {
	var weights flatMap[term, float64]
	weights.reserve(len(r.terms))
	for _, q := range r.terms {
		if r.text.has(q.term) {
			*weights.at(q.term) = q.weight
		}
	}
	for _, c := range r.candidates.all() {
		for h := range c.details().headings() {
			weight := 0.0
			for _, t := range h.words {
				weight += weights.get(t)
			}
			if weight > 0 {
				r.raise(c.ref, headingShare*weight*h.coverage(r.text))
			}
		}
	}
	r.boost("heading")
}
