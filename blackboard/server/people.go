package server

import (
	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) reply(reply bb.Reply) (bb.Task, error) {
	if _, err := change(r, func(s schedule.Step) error { return s.Reply(reply) }); err != nil {
		return bb.Task{}, err
	}
	return r.task(reply.Task)
}

func (r request) retry(retry bb.Retry) (bb.Run, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) { return s.Retry(retry) })
	if err != nil {
		return bb.Run{}, err
	}
	return r.run(id)
}

func listInbox(tx *store.Tx, in listing) (wire.Page[bb.Ask], error) {
	step := schedule.Step{Tx: tx}
	asks := func(yield func(bb.Ask) bool) {
		for t := range tx.Inbox(in.With) {
			if ask, err := step.Ask(t); err == nil && !yield(ask) {
				return
			}
		}
	}
	p, err := page(tx, in, asks, func(a bb.Ask) row {
		return row{id: uint64(a.ID), board: a.Board, run: a.Run, bytes: tx.EntryBytes(a.Entry.ID) + len(a.Text) + len(a.Arguments)}
	})
	for i, ask := range p.Items {
		if ask.Reason == bb.AskPerson {
			task, _ := tx.Task(ask.ID)
			t := contextOf(tx, task)
			inputs, _ := t.lineage(tx)
			p.Items[i].Inputs = contract.IDs(append(inputs, t.gathered(tx)...))
		}
	}
	return p, err
}
