package server

import (
	"cmp"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// offerBytes bounds the optional entries that one view is offered, so that a few
// huge ones cannot make the answer too large to send.
const offerBytes = 16 << 20

// offerUnembedded is how many entries an agent is asked to embed at a time.
const offerUnembedded = 256

// keepRankingFor is how long the reader of a long search may pause.
const keepRankingFor = 5 * time.Minute

// search ranks once. If that makes more than a page, the ranking is kept for the rest.
func (r request) search(in wire.Pair[bb.Query, wire.Cursor]) (wire.Page[bb.Hit], error) {
	q, at := in.For, in.With
	if at.Offset > 0 {
		ranked, err := r.rankings.find("search", at, keepRankingFor)
		if err != nil {
			return wire.Page[bb.Hit]{}, err
		}
		return read(r, func(tx *store.Tx) (wire.Page[bb.Hit], error) { return pageOfHits(tx, ranked, at.Offset), nil })
	}
	return withIndexes(r, []string{q.Board}, q.Model, func(tx *store.Tx, indexes []*index) (wire.Page[bb.Hit], error) {
		shelves, _ := within(tx, indexes, q)
		ranked := rank(shelves, q, nil)
		page := pageOfHits(tx, ranked, 0)
		if page.More {
			r.rankings.keep(at.ID, ranked, keepRankingFor, func() {})
		}
		return page, nil
	})
}

func pageOfHits(tx *store.Tx, ranked []search.Hit, offset uint64) wire.Page[bb.Hit] {
	start := int(min(offset, uint64(len(ranked))))
	end := start
	for bytes := 0; end < len(ranked) && end-start < pageItems && bytes < pageBytes; end++ {
		bytes += tx.EntryBytes(bb.EntryID(ranked[end].ID))
	}
	hits := slices.DeleteFunc(loadHits(tx, ranked[start:end]), func(hit bb.Hit) bool { return hit.ID == 0 }) // pruned since
	return wire.Page[bb.Hit]{Items: hits, Last: uint64(end), More: end < len(ranked)}
}

// retrieve is the material of a view that belongs to no task.
func (r request) retrieve(q bb.Query) (bb.Material, error) {
	q.As = cmp.Or(q.As, &bb.Reader{})
	return withIndexes(r, []string{q.Board}, q.Model, func(tx *store.Tx, indexes []*index) (bb.Material, error) {
		m := bb.Material{Seq: tx.Seq()}
		m.Pinned, m.Playbooks = standing(tx, []string{q.Board}, *q.As)
		if q.Limit >= 0 {
			m.Hits, m.Unembedded = offer(tx, indexes, q, m.Pinned)
		}
		return m, nil
	})
}

// within returns the shelves that a query may see, and the newest entries on them
// that its model has not been asked about.
func within(tx *store.Tx, indexes []*index, q bb.Query) (docs []*search.Index, unembedded []bb.EntryID) {
	for _, x := range indexes {
		for _, shelf := range x.within(q) {
			docs = append(docs, shelf.docs)
			unembedded = append(unembedded, shelf.loadVectors(tx, x.model)...)
		}
	}
	slices.Sort(unembedded)
	return docs, unembedded[max(len(unembedded)-offerUnembedded, 0):]
}

// rank searches for entries beyond those that a view already has.
func rank(docs []*search.Index, q bb.Query, have []bb.Entry) []search.Hit {
	query := search.Query{Text: q.Text, Guide: q.Guide, Vector: q.Vector, Literal: q.Literal, Limit: max(q.Limit, 0)}
	for _, e := range have {
		query.Seeds = append(query.Seeds, uint64(e.ID))
	}
	return search.Search(docs, query)
}

func offer(tx *store.Tx, indexes []*index, q bb.Query, have []bb.Entry) (hits []bb.Hit, unembedded []bb.Entry) {
	room := offerBytes
	fits := func(id bb.EntryID) bool {
		size := tx.EntryBytes(id)
		if size > room {
			return false
		}
		room -= size
		return true
	}
	docs, waiting := within(tx, indexes, q)
	for _, id := range waiting {
		if fits(id) {
			e, _ := tx.Entry(id)
			unembedded = append(unembedded, e)
		}
	}
	ranked := slices.DeleteFunc(rank(docs, q, have), func(hit search.Hit) bool { return !fits(bb.EntryID(hit.ID)) })
	return loadHits(tx, ranked), unembedded
}

func loadHits(tx *store.Tx, ranked []search.Hit) []bb.Hit {
	hits := make([]bb.Hit, len(ranked))
	for i, hit := range ranked {
		e, _ := tx.Entry(bb.EntryID(hit.ID))
		hits[i] = bb.Hit{Entry: e, Score: hit.Score, Signal: hit.Signal}
	}
	return hits
}

// standing returns what is in every view of a reader.
func standing(tx *store.Tx, boards []string, reader bb.Reader) (pinned, playbooks []bb.Entry) {
	for _, board := range distinct(boards) {
		for _, scope := range scopesOf(reader) {
			for e := range tx.Pinned(board, scope) {
				switch {
				case !reader.Sees(e):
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
