package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// What a definition gains, as a share of the best score. The words of a diff match
	// code that is like it, which a reviewer needs less than the code that it uses.
	proseDefinitionShare = 0.4
	diffDefinitionShare  = 2.0
	// definitionDecay scales the gain of each less likely definition of a name, and of
	// each further passage of a definition.
	definitionDecay = 0.65
	// maxDefinitionSteps is how many such steps leave a gain worth giving.
	maxDefinitionSteps = 6
	// A name with more passages than maxDefinitions is not followed.
	maxDefinitions = 2000
)

// What makes one definition of a name likelier than another. Its score by words and
// the coverage of its heading count up to 1 each.
const (
	qualifierFit = 2.0 // its owner or path has the qualifier: Tx for tx.Commit
	nearnessFit  = 2.0 // its path is that of the changed file
	memberFit    = 0.5 // it has an owner exactly if the use has a qualifier
)

// A definition is the passages of one declaration.
type definition struct {
	heading heading
	docs    []ref // in reading order
	fit     float64
}

// definitionTerms returns the terms by which a query finds a doc's declarations.
func definitionTerms(headings []heading) []term {
	var terms []term
	for _, h := range headings {
		if h.defines != 0 {
			terms = append(terms, h.defines)
		}
	}
	return terms
}

// boostIdentifiers follows the identifiers of a query to their definitions and, unless
// it is a diff, to their other uses.
func (r *ranking) boostIdentifiers(text string) {
	share, find := proseDefinitionShare, usesInProse
	if r.changedFile != "" {
		share, find = diffDefinitionShare, usesInDiff
	}
	uses := find(text)
	if len(uses) == 0 {
		return
	}
	names, defined, best := slices.Collect(maps.Keys(uses)), map[term]postingList{}, r.bestScore()
	for i, list := range r.lookup(names) {
		defined[names[i]] = list
	}
	r.boostDefinitions(uses, defined, best, share)
	if r.changedFile == "" {
		r.boostUses(uses, defined, best)
	}
}

// boostDefinitions boosts the docs that declare the identifiers. They need not be
// on the shortlist: in a large repository, the uses of a name crowd it out.
func (r *ranking) boostDefinitions(uses map[term]use, defined map[term]postingList, best, share float64) {
	place := r.lookup(asPath(wordsIn(r.changedFile)))
	for name, list := range defined {
		if list.docs == 0 || list.docs > maxDefinitions {
			continue
		}
		definitions := definitionsOf(name, list)
		r.sortByFit(definitions, uses[name], place, best)
		for rank, def := range definitions[:min(len(definitions), maxDefinitionSteps)] {
			for i, d := range def.docs[:min(len(def.docs), maxDefinitionSteps-rank)] {
				r.raise(d, share*best*uses[name].strength*math.Pow(definitionDecay, float64(rank+i)))
			}
		}
	}
	r.boost("definition")
}

// definitionsOf groups the docs that declare a name.
func definitionsOf(name term, list postingList) []*definition {
	type key struct{ source, heading term }
	found := map[key]*definition{}
	docs := list.refs()
	slices.SortFunc(docs, func(a, b ref) int { return readingOrder(a.record(), b.record()) })
	var definitions []*definition
	for _, d := range docs {
		for h := range d.details().headings() {
			if h.defines != name {
				continue
			}
			k := key{d.record().source, phrase(h.words)}
			if found[k] == nil {
				found[k] = &definition{heading: h}
				definitions = append(definitions, found[k])
			}
			found[k].docs = append(found[k].docs, d)
		}
	}
	return definitions
}

// sortByFit puts first the definition that a use most likely means. Place is the docs
// whose path has each word of the changed file's.
func (r *ranking) sortByFit(definitions []*definition, u use, place []postingList, best float64) {
	qualified := r.lookup(asPath(u.qualifiers))
	for _, def := range definitions {
		first := def.docs[0]
		def.fit = r.words.score(first)/best + def.heading.coverage(r.text)
		if slices.ContainsFunc(u.qualifiers, def.heading.has) || inAny(qualified, first) {
			def.fit += qualifierFit
		}
		for _, list := range place {
			if list.countIn(first) > 0 {
				def.fit += nearnessFit / float64(len(place))
			}
		}
		if def.heading.member == (len(u.qualifiers) > 0) {
			def.fit += memberFit
		}
	}
	slices.SortStableFunc(definitions, func(a, b *definition) int { return cmp.Compare(b.fit, a.fit) })
}
