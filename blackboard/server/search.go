package server

import (
	"cmp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/search"
)

// offerBytes bounds the optional entries that one view is offered, so that a few
// huge ones cannot make the answer too large to send.
const offerBytes = 16 << 20

func (r request) search(q bb.Query) ([]bb.Hit, error) {
	return withIndexes(r, []string{q.Board}, func(tx *store.Tx, indexes []*index) ([]bb.Hit, error) {
		return loadHits(tx, rank(indexes, q, nil)), nil
	})
}

// retrieve is the material of a view that belongs to no task.
func (r request) retrieve(q bb.Query) (bb.Material, error) {
	q.As = cmp.Or(q.As, &bb.Reader{})
	return withIndexes(r, []string{q.Board}, func(tx *store.Tx, indexes []*index) (bb.Material, error) {
		m := bb.Material{Seq: tx.Seq(), Pinned: pinned(tx, indexes, *q.As)}
		if q.Limit >= 0 {
			m.Hits = offer(tx, rank(indexes, q, m.Pinned))
		}
		return m, nil
	})
}

// rank searches the indexes for entries beyond those that a view already has.
func rank(indexes []*index, q bb.Query, have []bb.Entry) []search.Hit {
	var shelves []*search.Index
	for _, x := range indexes {
		shelves = append(shelves, x.within(q)...)
	}
	query := search.Query{Text: q.Text, Guide: q.Guide, Literal: q.Literal, Limit: max(q.Limit, 0)}
	for _, e := range have {
		query.Seeds = append(query.Seeds, uint64(e.ID))
	}
	return search.Search(shelves, query)
}

func offer(tx *store.Tx, ranked []search.Hit) []bb.Hit {
	var kept []search.Hit
	room := offerBytes
	for _, hit := range ranked {
		if size := tx.EntryBytes(bb.EntryID(hit.ID)); size <= room {
			kept, room = append(kept, hit), room-size
		}
	}
	return loadHits(tx, kept)
}

func loadHits(tx *store.Tx, ranked []search.Hit) []bb.Hit {
	hits := make([]bb.Hit, len(ranked))
	for i, hit := range ranked {
		e, _ := tx.Entry(bb.EntryID(hit.ID))
		hits[i] = bb.Hit{Entry: e, Score: hit.Score, Signal: hit.Signal}
	}
	return hits
}

func pinned(tx *store.Tx, indexes []*index, reader bb.Reader) []bb.Entry {
	var entries []bb.Entry
	for _, x := range indexes {
		for _, scope := range scopesOf(reader) {
			for e := range tx.Pinned(x.board, scope) {
				if reader.Sees(e) {
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}
