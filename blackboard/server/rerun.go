package server

import (
	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) rerun(q protocol.Rerun) (bb.Run, error) {
	return writeAndGet(r, r.run, func(s schedule.Step) (bb.EntryID, error) { return s.StartRerun(q) })
}

// precedent is nil outside a rerun, and for a worker that makes no calls through the board.
func (r request) precedent(tx *store.Tx, run bb.Run, t bb.Task) *protocol.Precedent {
	if run.RerunOf == 0 || r.caller != nil || tx.Rules(run.Rules).Role(t.Role).External != nil {
		return nil
	}
	return provenance.Precedent(tx, run, t)
}

func findReusable(tx *store.Tx, in wire.Pair[protocol.Fence, string]) (*bb.Receipt, error) {
	t, err := leasedContext(tx, in.For)
	if err != nil {
		return nil, err
	}
	was, found := provenance.Reusable(tx, t.run, t.task, in.With)
	if !found {
		return nil, nil
	}
	was.Reply = ""
	return &bb.Receipt{Call: was.Call, Response: was.Response, IDs: was.IDs, Lines: was.Lines}, nil
}

func (r request) reuse(in wire.Pair[protocol.Fence, bb.Receipt]) (bb.CallID, error) {
	return write(r, func(s schedule.Step) (bb.CallID, error) { return s.Reuse(in.For, in.With) })
}

func compare(tx *store.Tx, id bb.EntryID) (protocol.Comparison, error) {
	rerun, _ := tx.Run(id)
	c, found := provenance.Compare(tx, rerun)
	if !found {
		return protocol.Comparison{}, bb.ErrNotFound.With("%s is no rerun of a run that is still on the board", id)
	}
	return c, nil
}
