package server

import (
	"cmp"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	// maxViewBytes bounds the hits, and the history, that one view is offered, so that
	// a few huge entries cannot make every step slow.
	maxViewBytes = 16 << 20
	// maxUnembedded is how many entries an agent is asked to embed at a time.
	maxUnembedded = 256
	// rankingIdleTimeout is how long the reader of a long search may pause.
	rankingIdleTimeout = 5 * time.Minute
)

// readIndexed is read for a function that also searches the boards.
func readIndexed[T any](r request, boards []string, model string, fn func(*store.Tx, index.Set) (T, error)) (result T, err error) {
	err = r.indexes.Read(r.store, boards, model, func(tx *store.Tx, set index.Set) error {
		for _, board := range boards {
			if _, err := findBoard(tx, board); err != nil {
				return err
			}
		}
		result, err = fn(tx, set)
		return err
	})
	return result, err
}

// search ranks once. If that makes more than a page, the ranking is kept for the rest.
func (r request) search(in wire.Pair[bb.Query, wire.Cursor]) (wire.Page[bb.Hit], error) {
	q, at := in.For, in.With
	if err := r.caller.checkBoard(q.Board); err != nil {
		return wire.Page[bb.Hit]{}, err
	}
	if at.Offset > 0 {
		ranked, err := r.rankings.find("search", at, rankingIdleTimeout)
		if err != nil {
			return wire.Page[bb.Hit]{}, err
		}
		return read(r, func(tx *store.Tx) (wire.Page[bb.Hit], error) { return r.pageOfHits(tx, ranked, at.Offset), nil })
	}
	return readIndexed(r, []string{q.Board}, "", func(tx *store.Tx, set index.Set) (wire.Page[bb.Hit], error) {
		ranked, err := r.caller.rank(tx, set, q)
		if err != nil {
			return wire.Page[bb.Hit]{}, err
		}
		page := r.pageOfHits(tx, ranked, 0)
		if page.More {
			r.rankings.keep(at.ID, ranked, rankingIdleTimeout, func() {})
		}
		return page, nil
	})
}

// rank searches only what the caller sees, so that nothing else affects the scores.
func (c *caller) rank(tx *store.Tx, set index.Set, q bb.Query) ([]search.Hit, error) {
	words := search.Query{Text: q.Text, Literal: !q.Related, Limit: max(q.Limit, 0)}
	switch {
	case q.As != nil:
		reader, err := c.reader(*q.As)
		if err != nil {
			return nil, err
		}
		q.As = &reader
	case !c.everyScope():
		return set.SearchWithin(access.Scopes(bb.Reader{Scope: c.Scope}), c.admits, q.Kinds, words), nil
	case c != nil:
		return set.SearchWithin(nil, c.admits, q.Kinds, words), nil
	}
	ranked, _ := set.Search(tx, q.As, q.Kinds, words)
	return ranked, nil
}

// pageOfHits leaves out what has been pruned or hidden since it was ranked.
func (r request) pageOfHits(tx *store.Tx, ranked []search.Hit, offset uint64) wire.Page[bb.Hit] {
	start := int(min(offset, uint64(len(ranked))))
	end := start
	for bytes := 0; end < len(ranked) && end-start < pageItems && bytes < pageBytes; end++ {
		bytes += tx.EntryBytes(bb.EntryID(ranked[end].ID))
	}
	v := r.viewer(tx)
	hits := slices.DeleteFunc(loadHits(tx, 0, ranked[start:end]), func(hit bb.Hit) bool { return hit.ID == 0 || !v.sees(hit.Entry) })
	return wire.Page[bb.Hit]{Items: hits, Last: uint64(end), More: end < len(ranked)}
}

// retrieve is the material of a view that belongs to no task.
func (r request) retrieve(q protocol.Query) (protocol.Material, error) {
	reader, err := r.caller.reader(*cmp.Or(q.As, &bb.Reader{}))
	if err = cmp.Or(r.caller.checkBoard(q.Board), err); err != nil {
		return protocol.Material{}, err
	}
	q.As = &reader
	return readIndexed(r, []string{q.Board}, q.Model, func(tx *store.Tx, set index.Set) (protocol.Material, error) {
		m := protocol.Material{Seq: tx.Seq()}
		m.Pinned, m.Playbooks = pinnedFor(tx, []string{q.Board}, *q.As, bb.Run{})
		m.Hits, m.Unembedded = searchForView(tx, set, q, search.Query{Text: q.Text, Guide: q.Guide}, m.Pinned)
		v := r.viewer(tx)
		m.Hits = slices.DeleteFunc(m.Hits, func(hit bb.Hit) bool { return !v.sees(hit.Entry) })
		m.Unembedded = slices.DeleteFunc(m.Unembedded, func(e bb.Entry) bool { return !v.sees(e) })
		return m, nil
	})
}

// searchForView searches for the words of query, within the bounds of q and beyond the entries that a
// view already has. It also returns the newest of the searched entries that q's model has not embedded yet.
func searchForView(tx *store.Tx, set index.Set, q protocol.Query, query search.Query, have []bb.Entry) (hits []bb.Hit, unembedded []bb.Entry) {
	if q.Limit < 0 {
		return nil, nil
	}
	query.Vector, query.Limit = q.Vector, q.Limit
	for _, e := range have {
		query.Seeds = append(query.Seeds, uint64(e.ID))
	}
	ranked, waiting := set.Search(tx, q.As, q.Kinds, query)

	bytesLeft := maxViewBytes
	fits := func(id bb.EntryID) bool {
		size := tx.EntryBytes(id)
		if size > bytesLeft {
			return false
		}
		bytesLeft -= size
		return true
	}
	for _, id := range waiting[max(len(waiting)-maxUnembedded, 0):] {
		if fits(id) {
			e, _ := tx.Entry(id)
			unembedded = append(unembedded, e)
		}
	}
	return loadHits(tx, q.As.Run, slices.DeleteFunc(ranked, func(hit search.Hit) bool { return !fits(bb.EntryID(hit.ID)) })), unembedded
}

// loadHits leaves out what reruns hide from a run. An index holds a rerun that has yet to deliver, for its own tasks.
func loadHits(tx *store.Tx, reader bb.EntryID, ranked []search.Hit) []bb.Hit {
	run, _ := tx.Run(reader)
	hidden := provenance.HiddenFrom(tx, run)
	hits := make([]bb.Hit, len(ranked))
	for i, hit := range ranked {
		e, _ := tx.Entry(bb.EntryID(hit.ID))
		hits[i] = bb.Hit{Entry: e, Score: hit.Score, Signal: hit.Signal}
	}
	return slices.DeleteFunc(hits, func(hit bb.Hit) bool { return hidden(hit.Entry) })
}

// pinnedFor returns what is in every view of a reader, who works in the given run or in none.
func pinnedFor(tx *store.Tx, boards []string, reader bb.Reader, run bb.Run) (pinned, playbooks []bb.Entry) {
	hidden := provenance.HiddenFrom(tx, run)
	for _, board := range distinct(boards) {
		for _, scope := range access.Scopes(reader) {
			for e := range tx.Pinned(board, scope) {
				switch {
				case !access.Sees(reader, e) || hidden(e):
				case e.Kind == bb.KindPlaybook:
					playbooks = append(playbooks, e)
				default:
					pinned = append(pinned, e)
				}
			}
		}
	}
	return pinned, playbooks
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
