package search

import (
	"path"
	"slices"
	"strings"
)

const (
	// nameWeight is what is left of the weight of words that surely name a document.
	// They say where to look, and would draw the search to its preamble.
	nameWeight = 0.3
	// minCertainty is the certainty below which words name no document.
	minCertainty = 0.4
	// topicCertainty discounts words with no name among them, which may be a mere topic.
	topicCertainty = 0.6
	// openingCertainty is that of a name that is not in the path, but opens the text.
	openingCertainty = 0.8

	// A document of fewer docs than minDocumentDocs has nothing to search within.
	minDocumentDocs = 3
	// These bound the work of namedDocuments.
	maxDocumentDocs   = 5000
	documentScanBytes = 1000
)

// A document is the docs of a source, or of a few, that a query names.
type document struct {
	name      []term // of the query
	docs      []ref
	certainty float64 // up to 1
}

var joinersToSpaces = strings.NewReplacer("_", " ", ".", " ", "-", " ")

// pathTerms returns the terms by which a query may name a source.
func pathTerms(source string) []term {
	if source == "" {
		return nil
	}
	file := strings.TrimSuffix(path.Base(source), path.Ext(source))
	return append(asPath(wordsIn(source)), fileName(wordsIn(joinersToSpaces.Replace(file))))
}

// asPath returns the terms of the docs that have the words in their path.
func asPath(words []term) []term {
	terms := make([]term, len(words))
	for i, word := range words {
		terms[i] = word.in(pathField)
	}
	return terms
}

// fileName is the term of a file whose name is exactly these words.
func fileName(words []term) term { return phrase(words).in(pathField) }

// namedDocuments finds the documents that a text names: by a longest run of
// words that one path has, as in "the Street Stream agreement" for
// NDA-Street-Stream-Franchise.txt, or else by a clear name that opens one source.
func (c *corpus) namedDocuments(text string) []document {
	text = text[:min(len(text), documentScanBytes)]
	names := clearNames(text, languageOf(text))
	isName := func(t term) bool { return slices.Contains(names, t) }

	tokens := make([]term, 0, len(text)/2)
	var terms []term // of the words
	var starts []int // of each word in tokens, where its loose forms follow it
	tokenize(text, func(t token) {
		if t.isWord() {
			terms, starts = append(terms, t.term), append(starts, len(tokens))
		}
		tokens = append(tokens, t.term)
	})
	starts = append(starts, len(tokens))
	inPath := c.lookup(asPath(terms))

	var named []document
	for from, end := 0, 0; from < len(terms); from++ {
		to := max(from, end)
		for to < len(terms) && mayIntersect(inPath[from:to+1]) {
			to++
		}
		var d document
		switch {
		case to > max(from, end):
			hasName := slices.ContainsFunc(terms[from:to], isName)
			d, end = c.namedByPath(terms[from:to], hasName, inPath[from:to], c.lookup(terms[from:to])), to
		case to == from && isName(terms[from]):
			d, to = c.namedByOpening(c.lookup(terms[from : from+1])[0]), from+1
		}
		if d.certainty >= minCertainty && len(d.docs) >= minDocumentDocs && len(d.docs) <= maxDocumentDocs {
			d.name = tokens[starts[from]:starts[to]]
			named = append(named, d)
		}
	}
	return named
}

// namedByPath returns the docs whose path has the words. It is the more certain
// the less the words occur elsewhere.
func (c *corpus) namedByPath(words []term, hasName bool, inPath, anywhere []postingList) document {
	if shortest(inPath).docs > maxDocumentDocs {
		return document{}
	}
	docs := slices.Collect(intersect(inPath))
	if len(docs) == 0 || 2*len(docs) > c.docs { // what most paths have tells none apart
		return document{}
	}
	ofDocs, ofSources := shareOfMentions(docs, anywhere)
	exact := c.lookup([]term{fileName(words)})[0]
	switch {
	case exact.docs > 0 && (ofSources == 1 || len(words) > 2 || len(words) == 2 && hasName):
		return document{docs: exact.refs(), certainty: 1}
	case !hasName:
		return document{docs: docs, certainty: topicCertainty * ofSources * ofSources}
	case countSources(docs) == 1: // a passing mention in other sources leaves it a name
		return document{docs: docs, certainty: ofDocs}
	}
	return document{docs: docs, certainty: ofSources * ofSources}
}

// shareOfMentions compares docs with all those that have the words, in number and in
// sources. Both shares are zero if the words are too common to name them.
func shareOfMentions(docs []ref, words []postingList) (ofDocs, ofSources float64) {
	var mentions []ref
	for d := range intersect(words) {
		if mentions = append(mentions, d); float64(len(mentions))*minCertainty > float64(len(docs)) {
			return 0, 0
		}
	}
	share := func(part, all int) float64 { return float64(part) / float64(max(part, all)) }
	return share(len(docs), len(mentions)), share(countSources(docs), countSources(mentions))
}

// namedByOpening returns the only source that mentions a name, if its first doc
// does, as that of a contract names the parties.
func (c *corpus) namedByOpening(mentions postingList) document {
	if mentions.docs == 0 || mentions.docs > maxRare {
		return document{}
	}
	docs := mentions.refs()
	key := docs[0].record().source
	if key == 0 || countSources(docs) > 1 {
		return document{}
	}
	s := c.findSources([]term{key})[0]
	if !slices.Contains(docs, s.first) {
		return document{}
	}
	return document{docs: postingList{spans: s.runs}.refs(), certainty: openingCertainty}
}

// mayIntersect reports whether a doc is in all the lists, or they are too long to tell.
func mayIntersect(lists []postingList) bool {
	if shortest(lists).docs > maxDocumentDocs {
		return true
	}
	for range intersect(lists) {
		return true
	}
	return false
}

func countSources(docs []ref) int {
	sources := map[term]bool{}
	for _, d := range docs {
		sources[d.record().source] = true
	}
	return len(sources)
}

// discountName lowers the weight of the terms that the text has only in d's name.
func (d document) discountName(terms *wantedTerms, text *termCounts) {
	inName := map[term]int{}
	for _, t := range d.name {
		inName[t]++
	}
	for t, times := range inName {
		if terms.has(t) && text.get(t).times == times {
			terms.at(t).weight *= 1 - d.certainty*(1-nameWeight)
		}
	}
}

// boostDocuments boosts the matches in the documents that the query names. Those
// of a document that it surely names pass all others.
func (r *ranking) boostDocuments() {
	if len(r.documents) == 0 {
		return
	}
	best := r.bestScore()
	for _, named := range r.documents {
		for _, d := range named.docs {
			if r.words.matches(d) {
				r.raise(d, named.certainty*best)
			}
		}
	}
	r.boost("document")
}
