package explain

import (
	"context"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// sources returns a tree of citations for each of the entries that cites anything.
func sources(ctx context.Context, board *bb.Client, ids []bb.EntryID) ([]*Node, error) {
	trees, err := follow(ids, map[bb.EntryID]*Node{}, func(id bb.EntryID) (bb.Entry, []bb.EntryID, error) {
		e, err := board.Entry(ctx, id)
		if len(e.Cites) == 0 {
			return e, e.Covers, err // a summary rests on what it stands for
		}
		return e, e.Cites, err
	})
	return slices.DeleteFunc(trees, func(n *Node) bool { return len(n.Children) == 0 }), err
}

// citers returns the entries that cite e, each with those that cite it in turn.
// Only a later entry can, but on any board.
func citers(ctx context.Context, board *bb.Client, e bb.Entry) ([]*Node, error) {
	entries, citedBy := map[bb.EntryID]bb.Entry{}, map[bb.EntryID][]bb.EntryID{}
	for later, err := range board.Entries(ctx, bb.Filter{After: uint64(e.ID), History: true}) {
		if err != nil {
			return nil, err
		}
		for _, id := range later.Cites {
			if _, restsOnIt := entries[id]; restsOnIt || id == e.ID {
				entries[later.ID], citedBy[id] = later, append(citedBy[id], later.ID)
			}
		}
	}
	return follow(citedBy[e.ID], map[bb.EntryID]*Node{}, func(id bb.EntryID) (bb.Entry, []bb.EntryID, error) {
		return entries[id], citedBy[id], nil
	})
}

// follow makes a tree of each entry. One that is met again is not expanded again,
// or the trees could grow exponentially.
func follow(ids []bb.EntryID, met map[bb.EntryID]*Node, next func(bb.EntryID) (bb.Entry, []bb.EntryID, error)) ([]*Node, error) {
	var trees []*Node
	for _, id := range ids {
		if first := met[id]; first != nil {
			again := *first
			again.Again, again.Children = len(first.Children) > 0, nil
			trees = append(trees, &again)
			continue
		}
		e, further, err := next(id)
		if err != nil {
			return nil, err
		}
		n := entryNode(e)
		met[id], trees = n, append(trees, n)
		if n.Children, err = follow(further, met, next); err != nil {
			return nil, err
		}
	}
	return trees, nil
}
