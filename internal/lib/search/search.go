// Package search ranks the entries of a board against a query, in memory and
// without a model.
//
// An [Index] holds the docs behind one wall, and [Search] ranks over those that
// a reader may see. The result depends on their live docs and nothing else: not
// on the order they came in, how they are spread over the indexes, or what any
// other index holds.
//
// A search scores words by BM25, and then a few signals lift what the best
// matches point to. A hit names the one that gave it the most:
//
//	words      it holds words of the query (words.go)
//	neighbour  it stands next to a match in the same source (neighbour.go)
//	source     its source holds a better match (source.go)
//	title      a leading doc names its title (hop.go)
//	name       it shares a rare name with a leading doc (hop.go)
//	vector     its embedding is near the query's (vector.go)
//	link       it links to or from a leading doc or a seed (link.go)
//
// Labels that the query names (label.go) and a doc's substance (substance.go)
// only reorder what those bring in.
package search

// A Query says what to look for.
type Query struct {
	// Text is the waking entry or the user's query, of any length.
	Text string
	// Guide is the role's standing task. Its specific words count at a low
	// weight, so they find docs only where Text finds little.
	Guide string
	// Vector is the embedding of Text, if there is one. Docs with none, or with
	// one of another length, rank by the other signals.
	Vector []float32
	// Seeds are the docs already in the view. They are never returned, but the
	// docs linked to or from them are within reach.
	Seeds []uint64
	// Limit is the most hits to return, or 0 for all. It cuts the ranking and
	// never changes it.
	Limit int
	// Literal returns the docs that themselves hold a word of Text, however
	// faintly they score, and no others.
	Literal bool
}

// A Hit is a doc that a query found.
type Hit struct {
	ID     uint64
	Score  float64 // relative to the best hit: in (0, 1]
	Signal string  // what brought it in; the package comment lists them
}

// Search returns hits from distinct indexes, the best first and the newer of
// two equals. A doc with no tie to the query is never a hit, whatever the limit.
func Search(indexes []*Index, q Query) []Hit {
	c := newCorpus(indexes)
	seeds := c.find(q.Seeds)
	if len(seeds) == c.docs { // as for the first task of a board or a scope
		return nil
	}
	r := newRanking(c, q, seeds)
	defer r.words.release()

	matches := r.shortlist()
	r.liftNeighbours(matches)
	r.liftSources()
	r.liftLabelled(q.Text)
	r.hop()
	r.liftNear(newVector(q.Vector))
	r.liftLinked(q.Seeds)
	return r.hits()
}
