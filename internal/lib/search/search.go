// Package search ranks the entries of a board against a query, in memory and
// without a model.
//
// An [Index] holds docs that share one visibility, and [Search] ranks over the
// indexes that a reader may see. The result depends only on their live docs: not
// on insertion order, how the docs are split among them, or any other index.
//
// A search scores words by BM25, then boosts docs related to the best matches.
// A hit names the signal that added the most:
//
//	words      it contains words of the query (bm25.go)
//	neighbour  it is next to a match in the same source (source.go)
//	source     its source has a better match (source.go)
//	title      a top doc names its title (related.go)
//	name       it shares a rare name with a top doc (related.go)
//	vector     its embedding is near the query's (vector.go)
//	link       it links to or from a top doc or a seed (related.go)
//
// Metadata that the query names (metadata.go) and a doc's prior (index.go) only
// reorder what those find.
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
	// docs linked to or from them can be.
	Seeds []uint64
	// Limit is the most hits to return, or 0 for all. It cuts the ranking and
	// never changes it.
	Limit int
	// Literal returns exactly the docs that contain a word of Text, however low
	// they score.
	Literal bool
}

// A Hit is a doc that a query found.
type Hit struct {
	ID     uint64
	Score  float64 // relative to the best hit: in (0, 1]
	Signal string  // what brought it in; the package comment lists them
}

// Search returns hits from distinct indexes, best first, and newer first among
// equal scores. A doc unrelated to the query is never a hit, whatever the limit.
func Search(indexes []*Index, q Query) []Hit {
	c := newCorpus(indexes)
	seeds := c.find(q.Seeds)
	if len(seeds) == c.docs { // as for the first task of a board or a scope
		return nil
	}
	r := newRanking(c, q, seeds)
	defer r.words.release()

	matches := r.shortlist()
	r.boostNeighbours(matches)
	r.boostSources()
	r.boostMetadata(q.Text)
	r.boostNamed()
	r.boostSimilar(newVector(q.Vector))
	r.boostLinked(q.Seeds)
	return r.hits()
}
