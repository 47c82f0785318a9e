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
// It looks on e's board, and on every board that has had a run.
func citers(ctx context.Context, board *bb.Client, e bb.Entry) ([]*Node, error) {
	boards, err := board.Boards(ctx)
	if err != nil {
		return nil, err
	}
	entries, citedBy := map[bb.EntryID]bb.Entry{}, map[bb.EntryID][]bb.EntryID{}
	for _, b := range boards {
		if b.Name != e.Board && b.Runs == 0 {
			continue
		}
		for other, err := range board.Entries(ctx, bb.Filter{Board: b.Name, History: true}) {
			if err != nil {
				return nil, err
			}
			for _, id := range other.Cites {
				other.Text, other.Data = excerpt(other.Content()), nil
				entries[other.ID], citedBy[id] = other, append(citedBy[id], other.ID)
			}
		}
	}
	return follow(citedBy[e.ID], map[bb.EntryID]*Node{}, func(id bb.EntryID) (bb.Entry, []bb.EntryID, error) {
		slices.Sort(citedBy[id])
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
