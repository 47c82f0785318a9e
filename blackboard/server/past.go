package server

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) materialAt(in wire.Pair[protocol.Standpoint, bb.Query]) (bb.Material, error) {
	at := in.For
	d, err := reading(imagineDesk)(r, at)
	if err != nil {
		return bb.Material{}, err
	}
	return withIndexes(r, d.boards(), in.With.Model, func(tx *store.Tx, indexes []*index) (bb.Material, error) {
		if at.Seq == 0 || at.Seq >= tx.Seq() {
			return d.material(tx, indexes, in.With), nil
		}
		// A board that has changed since is indexed afresh, as it was. The others,
		// which are usually the large ones, keep the index that they have.
		changed := tx.Rewind(at.Seq, d.boards())
		indexes = slices.Clone(indexes)
		for i, x := range indexes {
			if slices.Contains(changed, x.board) {
				indexes[i] = newIndex(x.board, x.model)
				indexes[i].catchUp(tx)
			}
		}
		m := d.material(tx, indexes, in.With)
		m.Seq = at.Seq
		return m, nil
	})
}

func imagineDesk(tx *store.Tx, at protocol.Standpoint) (desk, error) {
	entry, found := tx.Entry(at.Entry)
	if !found {
		return desk{}, bb.ErrNotFound.With("there is no entry %s", at.Entry)
	}
	task := bb.Task{ID: at.Task, Board: entry.Board, Run: entry.ID, Role: at.Role}
	if run, found := tx.Run(entry.Run); found {
		task.Run, at.Rules.Reads = run.ID, slices.Concat(at.Rules.Reads, tx.Rules(run.Rules).Reads)
	}
	at.Rules.Reads = slices.DeleteFunc(distinct(at.Rules.Reads), func(b string) bool { return b == entry.Board })
	return desk{task, entry, at.Rules, bb.Reader{Scope: entry.Scope, Role: at.Role}}, nil
}
