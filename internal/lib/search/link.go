package search

import (
	"maps"
	"slices"
	"strconv"
)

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
		worth[lead.record().id] = linkShare * r.candidates[lead.ref].score
	}
	best := r.bestScore()
	for _, id := range seeds {
		worth[id] = linkShare * best
	}

	ids := slices.Collect(maps.Keys(worth))
	cited, citing := r.citedBy(ids), r.lookup(linkTerms(ids))

	g := gains{}
	for _, id := range ids {
		for _, linked := range [][]ref{cited[id], citing[linkTo(id)].refs()} {
			for _, d := range linked {
				if d.record().id != id {
					g.raise(d, worth[id]*min(1, fewLinks/float64(len(linked))))
				}
			}
		}
	}
	r.boost("link", g)
}

// citedBy returns, for each of the ids, the docs of the corpus that it links to.
func (c *corpus) citedBy(ids []uint64) map[uint64][]ref {
	origins := c.find(ids)
	var links []uint64
	for _, origin := range origins {
		links = append(links, origin.record().links...)
	}
	targets, cited := c.find(links), map[uint64][]ref{}
	for id, origin := range origins {
		for _, link := range origin.record().links {
			if d, ok := targets[link]; ok {
				cited[id] = append(cited[id], d)
			}
		}
	}
	return cited
}
