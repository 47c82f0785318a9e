// Package search ranks the entries of a board against a query, without a model.
//
// An [Index] holds docs in segments, which are laid out alike in memory and in files. [Search] ranks over
// the [Selection] that a reader may see. The result depends only on the live docs in it: not on
// insertion order, how the docs are split among indexes and segments, or any other doc.
//
// A search scores words by BM25, then boosts docs related to the best matches.
// A hit names the signal that added the most:
//
//	words       it contains words of the query (bm25.go)
//	neighbour   it is next to a match in the same source (source.go)
//	heading     the query covers one of its headings (heading.go)
//	source      its source has a better match (source.go)
//	title       a top doc names its title (related.go)
//	name        it shares a rare name with a top doc (related.go)
//	document    the query names its source (document.go)
//	definition  it declares an identifier that the query uses (definition.go)
//	use         it uses a rare identifier of the query (use.go)
//	vector      its embedding is near the query's (vector.go)
//	link        it links to or from a top doc or a seed (related.go)
//
// Metadata that the query names (metadata.go) and a doc's prior (doc.go) only
// reorder what those find.
package search

import (
	"slices"
	"sync"
)

// A Query says what to look for.
type Query struct {
	// Text is the waking entry or the user's query, of any length. If it is a
	// unified diff, the definitions that its changed lines use come first.
	Text string
	// Earlier are the messages of both speakers that came before Text, oldest
	// first. They count at a low weight that falls with age, so that
	// "And its price?" finds its subject. The caller bounds their number.
	Earlier []string
	// Guide is the role's standing task. Its specific words count at a low
	// weight, so they find docs only where Text finds little.
	Guide string
	// Vector is the embedding of Text, if there is one. Docs with none, or with
	// one of another length, rank by the other signals.
	Vector []float32
	// Model names the vectors to compare it with. See [Selection.LoadVectors].
	Model string
	// Seeds are the docs already in the view. They are never returned, but the
	// docs linked to or from them can be.
	Seeds []uint64
	// Skip are docs that are never returned and, unlike Seeds, bring in nothing.
	Skip []uint64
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

// Search returns hits among the docs, best first, and newer first among
// equal scores. A doc unrelated to the query is never a hit, whatever the limit.
func Search(docs Selection, q Query) []Hit {
	c, excluded := newCorpus(docs), map[ref]bool{}
	for _, d := range c.find(slices.Concat(q.Seeds, q.Skip)) {
		excluded[d] = true
	}
	if len(excluded) == c.docs { // as for the first task of a board or a scope
		return nil
	}
	r := newRanking(c, q, excluded)
	defer r.release()

	matches := r.shortlist()
	r.boostNeighbours(matches)
	r.boostHeadings()
	r.boostSources()
	r.boostMetadata(q.Text)
	r.boostNamed()
	r.boostDocuments()
	r.boostIdentifiers(q.Text)
	r.boostSimilar(q.Model, newVector(q.Vector))
	r.boostLinked(q.Seeds)
	return r.hits()
}

const (
	// shortlistLength is how many of the best matches the other signals start
	// from. It bounds their work on a board of any size.
	shortlistLength = 200
	// minScore is the share of the best score below which a doc is dropped.
	minScore = 0.08
)

// A ranking is one search under way. Its signals only ever raise a score, so a
// match that missed the shortlist can never pass one that made it.
type ranking struct {
	*corpus
	limit    int
	literal  bool
	excluded map[ref]bool // Query.Seeds and Query.Skip
	text     *termCounts  // of Query.Text
	dates    []term       // the days and months that it names
	terms    []queryTerm

	changedFile string     // if Query.Text is a diff
	documents   []document // that it names, if it is not

	matches []scored              // by words alone, best first
	sources flatMap[term, source] // those of the shortlist
	*workspace
}

// A workspace is the large arrays of a ranking. They are reused, so that a search
// allocates little, and nothing by the size of the board.
type workspace struct {
	words      scorer
	candidates flatMap[uint64, candidate] // by ref.offset
	borrowers  flatMap[uint64, borrower]  // by ref.offset
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	if len(w.candidates.keys) > smallMap {
		w.candidates = flatMap[uint64, candidate]{}
	}
	w.words.corpus, w.words.terms = nil, nil // or the pool would keep dropped indexes alive
	w.candidates.clear()
	w.borrowers.clear()
	workspaces.Put(w)
}

// A candidate is a doc that will be a hit if it scores well enough.
type candidate struct {
	ref
	score  float64
	signal string  // the signal that gave it the most
	gain   float64 // what that signal gave
	offer  float64 // the most that the signal being added gives it
}

// newRanking scores the words of q. Release the result after use.
func newRanking(c *corpus, q Query, excluded map[ref]bool) *ranking {
	r := &ranking{corpus: c, limit: max(q.Limit, 0), literal: q.Literal, excluded: excluded, workspace: workspaces.Get().(*workspace)}
	r.text, r.dates = countTerms(q.Text), datesIn(q.Text)
	if r.changedFile = changedFile(q.Text); r.changedFile == "" {
		r.documents = c.namedDocuments(q.Text)
	}
	wanted := queryTerms(q, r.text, r.dates)
	for _, named := range r.documents {
		named.discountName(wanted, r.text)
	}
	scoredTerms := maxQueryTerms
	if q.Literal {
		scoredTerms = len(wanted.keys)
	}
	terms := c.resolve(wanted, scoredTerms)
	r.terms = terms[:min(len(terms), maxQueryTerms)]
	r.words.scoreAll(c, terms)
	for d := range excluded {
		r.words.cells[d.offset()].marks &^= matchMark
	}
	n := r.limit
	if n > 0 {
		n = max(n, shortlistLength)
	}
	r.matches = r.words.best(n)
	return r
}

// shortlist makes candidates of the best matches and returns them.
func (r *ranking) shortlist() []scored {
	best := r.matches[:min(len(r.matches), shortlistLength)]
	r.sources.reserve(len(best))
	for _, m := range best {
		r.candidate(m.ref)
		r.sources.add(m.record().source)
	}
	r.sources.values = r.findSources(r.sources.keys)
	return best
}

// candidate finds or adds d's candidate. It is nil if the query rules d out, and valid until another is added.
func (r *ranking) candidate(d ref) *candidate {
	if i := r.candidates.index(d.offset()); i >= 0 {
		return &r.candidates.values[i]
	}
	c := candidate{ref: d, score: r.words.score(d)}
	if r.words.matches(d) {
		c.signal, c.gain = "words", c.score
	} else if r.literal || r.excluded[d] {
		return nil
	}
	added := r.candidates.at(d.offset())
	*added = c
	return added
}

// raise offers d a gain from the signal being added. Only a doc's largest gain counts, so their order does not matter.
func (r *ranking) raise(d ref, gain float64) {
	if gain <= 0 {
		return
	}
	if c := r.candidate(d); c != nil {
		c.offer = max(c.offer, gain)
	}
}

// boost adds what has been offered to the scores, in the name of a signal.
func (r *ranking) boost(signal string) {
	for _, c := range r.candidates.all() {
		if c.offer > c.gain {
			c.signal, c.gain = signal, c.offer
		}
		c.score, c.offer = c.score+c.offer, 0
	}
}

// top returns the n best candidates so far, or all when n is 0. Its scores
// include the prior, which candidate.score does not.
func (r *ranking) top(n int) []scored {
	best := topK{k: n}
	for _, c := range r.candidates.all() {
		best.add(c.ref, c.score*c.prior())
	}
	return best.ranked()
}

// bestScore is the scale for signals that have none of their own.
func (r *ranking) bestScore() float64 {
	if best := r.top(1); len(best) > 0 {
		return r.candidate(best[0].ref).score
	}
	return 1
}

// hits returns the final ranking, including matches that missed the shortlist.
func (r *ranking) hits() []Hit {
	for _, m := range r.matches {
		r.candidate(m.ref)
	}
	ranked := r.top(r.limit)
	hits := slices.Grow([]Hit(nil), len(ranked))
	for _, d := range ranked {
		score := d.score / ranked[0].score
		if score < minScore && !r.literal {
			break
		}
		hits = append(hits, Hit{d.record().id, score, r.candidate(d.ref).signal})
	}
	return hits
}
