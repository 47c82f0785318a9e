package server

import (
	"cmp"
	"slices"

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
	receipt, err := reading(packReceipt)(r, in.With)
	if err != nil {
		return 0, err
	}
	reply := store.PackReply(in.With.Response)
	return write(r, func(s schedule.Step) (bb.CallID, error) { return s.Reuse(in.For, receipt, reply) })
}

// compare lists only the outputs that the caller may see.
func (r request) compare(in wire.Pair[bb.EntryID, bb.EntryID]) (protocol.Comparison, error) {
	return read(r, func(tx *store.Tx) (protocol.Comparison, error) {
		v := r.viewer(tx)
		visible := func(e bb.Entry) bool { return v == nil || v.withinWalls(e) }
		run, err := v.run(tx, in.For)
		if err != nil {
			return protocol.Comparison{}, err
		}
		if in.With != 0 {
			other, err := v.run(tx, in.With)
			if err != nil {
				return protocol.Comparison{}, err
			}
			return provenance.CompareWith(tx, run, other, visible), nil
		}
		c, found := provenance.Compare(tx, run)
		if !found {
			return c, bb.ErrNotFound.With("%s is no rerun of a run that is still on the board", run.ID)
		}
		c.Outputs = slices.DeleteFunc(c.Outputs, func(o protocol.OutputChange) bool {
			e, _ := tx.Entry(cmp.Or(o.Entry, o.Was))
			return !visible(e)
		})
		return c, nil
	})
}
