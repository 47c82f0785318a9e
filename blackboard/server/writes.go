package server

import (
	"cmp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// What a write stores under its request id is only an id or a count. The record
// that the client gets is read afterwards.

func (r request) post(w bb.Write) (bb.Entry, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) {
		if err := cmp.Or(contract.CheckPost(w.Entry), r.viewer(s.Tx).admit(&w.Entry)); err != nil {
			return 0, err
		}
		return s.Post(w)
	})
	if err != nil {
		return bb.Entry{}, err
	}
	r.caller = nil // it may see what it has just written, even if that has been replaced since
	return r.entry(id)
}

func (r request) importBatch(batch protocol.Import) (bb.Imported, error) {
	return write(r, func(s schedule.Step) (bb.Imported, error) { return s.Import(batch) })
}

func (r request) startRun(in wire.Pair[bb.Rules, bb.Entry]) (bb.Run, error) {
	rules, first := in.For, in.With
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) {
		if err := cmp.Or(contract.CheckStart(rules, first), r.viewer(s.Tx).admit(&first)); err != nil {
			return 0, err
		}
		return s.Start(rules, first)
	})
	if err != nil {
		return bb.Run{}, err
	}
	return r.run(id)
}

func (r request) attach(in wire.Pair[string, bb.Rules]) (bb.Board, error) {
	if _, err := change(r, func(s schedule.Step) error { return s.Attach(in.For, in.With) }); err != nil {
		return bb.Board{}, err
	}
	return read(r, func(tx *store.Tx) (bb.Board, error) { return findBoard(tx, in.For) })
}

func (r request) retract(id bb.EntryID) (bb.Entry, error) {
	if _, err := change(r, func(s schedule.Step) error { return s.Retract(id) }); err != nil {
		return bb.Entry{}, err
	}
	return r.entry(id)
}

func (r request) cancel(id bb.EntryID) (bb.Run, error) {
	if _, err := change(r, func(s schedule.Step) error {
		if err := r.viewer(s.Tx).checkRun(id); err != nil {
			return err
		}
		return s.Cancel(id)
	}); err != nil {
		return bb.Run{}, err
	}
	return r.run(id)
}

func (r request) reserve(in wire.Pair[protocol.Fence, bb.Receipt]) (bb.CallID, error) {
	return write(r, func(s schedule.Step) (bb.CallID, error) { return s.Reserve(in.For, in.With) })
}

func (r request) settle(report protocol.Settlement) (none, error) {
	return change(r, func(s schedule.Step) error { return s.Settle(report) })
}

func (r request) note(in wire.Pair[protocol.Fence, bb.Entry]) (bb.Entry, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) { return s.Note(in.For, in.With) })
	if err != nil {
		return bb.Entry{}, err
	}
	return r.entry(id)
}

func (r request) embedEntries(in wire.Pair[string, []protocol.Embedding]) (none, error) {
	return change(r, func(s schedule.Step) error { return s.Embed(in.For, in.With) })
}
