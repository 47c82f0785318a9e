package search

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// nameLeads is how many top docs, the leads, have their names followed.
	nameLeads = 3
	// titleShare and nameShare are the base gains, as shares of the best score.
	titleShare = 0.55
	nameShare  = 0.5
	// newTermShare is the bonus on query terms that a doc has and the lead lacks.
	newTermShare = 0.7
	// passingShare scales the gain of a doc that is less likely to be about the name:
	// once if no heading has it, and once if the doc does not open its source.
	passingShare = 0.5
	// A name is rare if it is in at most rareShare of the docs, and at most maxRare.
	rareShare = 0.05
	maxRare   = 100
)

// boostNamed boosts docs whose title a lead names, or that share a rare name with
// one. "Who married the director of Jump for Glory" needs the page on Raoul
// Walsh, which shares few of its words, but the best match names him.
func (r *ranking) boostNamed() {
	leads, best := r.top(nameLeads), r.bestScore()
	follow := func(signal string, relatedTo func(lead ref) relations, share float64) {
		for _, lead := range leads {
			ratio := lead.score / leads[0].score
			weight, related := ratio*ratio*ratio, relatedTo(lead.ref)
			opens := r.openers(maps.Keys(related))
			for d, strength := range related {
				if d.record().source != 0 && !opens[d] {
					strength *= passingShare
				}
				// A doc that matches the same words as the lead answers the same
				// part of the question, so it gains less.
				same, rest := r.splitScore(d, lead.ref)
				r.raise(d, weight*strength*(share*best+newTermShare*rest)*(1-same/best))
			}
		}
		r.boost(signal)
	}
	follow("title", r.titledBy, titleShare)
	follow("name", r.sharingNames, nameShare)
}

// relations are how strongly some docs relate to a lead. Only a doc's strongest relation counts.
type relations map[ref]float64

func (related relations) raise(d ref, strength float64) { related[d] = max(related[d], strength) }

// titledBy returns the docs whose titles lead names. The fewer docs share a
// title, the stronger the relation.
func (r *ranking) titledBy(lead ref) relations {
	related := relations{}
	for _, list := range r.lookup(titlesAmong(lead.details().names())) {
		if list.docs > maxRare || list.countIn(lead) > 0 {
			continue
		}
		for d := range list.all {
			related.raise(d, 1/math.Sqrt(float64(list.docs)))
		}
	}
	return related
}

// sharingNames returns the docs with a rare name that lead has and the query
// lacks. The rarer the name, the stronger the relation.
func (r *ranking) sharingNames(lead ref) relations {
	related := relations{}
	rare := min(2+int(rareShare*float64(r.docs)), maxRare)
	names := lead.details().names()
	for i, list := range r.lookup(names) {
		if r.text.has(names[i]) || list.docs > rare {
			continue
		}
		rarity := r.idf(list.docs) / r.idf(2)
		for d := range list.all {
			switch {
			case d == lead:
			case d.details().inHeading(names[i]):
				related.raise(d, rarity*rarity)
			default:
				related.raise(d, rarity*rarity*passingShare)
			}
		}
	}
	return related
}

// splitScore splits d's BM25 score between terms that lead also has and the rest.
func (r *ranking) splitScore(d, lead ref) (same, rest float64) {
	for i := range r.terms {
		q := &r.terms[i]
		switch tf := r.words.tfOf(i, d); {
		case tf == 0:
		case r.words.tfOf(i, lead) > 0:
			same += q.score(tf)
		default:
			rest += q.score(tf)
		}
	}
	return same, rest
}

const (
	// These bound the memory of a doc and the work of boostNamed.
	nameScanBytes = 8000
	maxNames      = 64
	// maxTitleNames is how many of its names identify a title.
	maxTitleNames = 5
)

// A name is a word written with a capital, or in snake_case.
type name struct {
	term term
	// ambiguous marks a word that would have a capital anyway (the first of a
	// sentence, or a German noun) and has no other name beside it.
	ambiguous bool
}

func namesIn(text string, german bool) []name {
	text = norm.NFKC.String(text[:min(len(text), nameScanBytes)])
	var names []name
	initial, afterName := true, false
	for text != "" && len(names) < maxNames {
		run, s := nextRun(text)
		text = text[len(run):]
		if s == separator {
			initial = initial || strings.ContainsAny(run, ".!?\n")
			continue
		}
		t, isName := asName(run)
		if isName {
			paired := afterName && !initial
			if paired {
				names[len(names)-1].ambiguous = false
			}
			names = append(names, name{t, (initial || german) && !paired && !looksNamed(run[1:])})
		}
		initial, afterName = false, isName
	}
	return names
}

func looksNamed(run string) bool {
	return strings.ContainsFunc(run[lowerCasePrefix(run):], func(r rune) bool { return r == '_' || unicode.IsUpper(r) })
}

func asName(run string) (t term, ok bool) {
	if looksNamed(run) {
		tokenizeWord(run, func(tok token) {
			if tok.class == word && !ok {
				t, ok = tok.term, true
			}
		})
	}
	return t, ok
}

// clearNames returns the unambiguous names in text, in order.
func clearNames(text string, lang language) []term {
	german := lang == european && looksGerman(text)
	return termsOf(slices.DeleteFunc(namesIn(text, german), func(n name) bool { return n.ambiguous }))
}

func termsOf(names []name) []term {
	terms := make([]term, len(names))
	for i, n := range names {
		terms[i] = n.term
	}
	return terms
}

// titleTerms returns the term by which a title is named, if it has one. A
// qualifier, as in "Mercury (planet)", is not part of how people name it.
func titleTerms(title string) []term {
	title, _, _ = strings.Cut(title, " (")
	names := termsOf(namesIn(title, false))
	if len(names) == 0 {
		return nil
	}
	return []term{phrase(names[:min(len(names), maxTitleNames)])}
}

// titlesAmong returns the terms of every title that consecutive names could spell.
func titlesAmong(names []term) []term {
	var titles []term
	for from := range names {
		for to := from + 1; to <= min(from+maxTitleNames, len(names)); to++ {
			titles = append(titles, phrase(names[from:to]))
		}
	}
	return titles
}

const (
	// linkLeads is how many of the best docs have their links followed.
	linkLeads = 10
	// linkShare is the part of a doc's score that passes along a link. A seed
	// counts as the best doc.
	linkShare = 0.5
	// Up to fewLinks docs linked to one doc each gain in full. More divide the
	// gain, so that an entry cited by everything does not bring in everything.
	fewLinks = 8.0
)

// linkTo is the term of every doc that links to id.
func linkTo(id uint64) term { return linkField.term(strconv.FormatUint(id, 10)) }

func linkTerms(ids []uint64) []term {
	terms := make([]term, len(ids))
	for i, id := range ids {
		terms[i] = linkTo(id)
	}
	return terms
}

// boostLinked boosts the docs one link away, in either direction, from a seed or
// a top doc. Docs that cite a seed are found even if it is not in the corpus.
func (r *ranking) boostLinked(seeds []uint64) {
	worth := map[uint64]float64{}
	for _, lead := range r.top(linkLeads) {
		worth[lead.record().id] = linkShare * r.candidate(lead.ref).score
	}
	best := r.bestScore()
	for _, id := range seeds {
		worth[id] = linkShare * best
	}

	ids := slices.Collect(maps.Keys(worth))
	cited, citing := r.citedBy(ids), r.lookup(linkTerms(ids))

	for i, id := range ids {
		for _, linked := range [][]ref{cited[id], citing[i].refs()} {
			for _, d := range linked {
				if d.record().id != id {
					r.raise(d, worth[id]*min(1, fewLinks/float64(len(linked))))
				}
			}
		}
	}
	r.boost("link")
}

// citedBy returns, for each of the ids, the docs of the corpus that it links to.
func (c *corpus) citedBy(ids []uint64) map[uint64][]ref {
	origins := c.find(ids)
	var links []uint64
	for _, origin := range origins {
		links = append(links, origin.details().links()...)
	}
	targets, cited := c.find(links), map[uint64][]ref{}
	for id, origin := range origins {
		for _, link := range origin.details().links() {
			if d, ok := targets[link]; ok {
				cited[id] = append(cited[id], d)
			}
		}
	}
	return cited
}
