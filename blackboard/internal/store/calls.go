package store

import (
	"cmp"
	"iter"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// AddReceipt stores a call that is about to be sent, and returns its id. Since
// the receipt was packed, only its Call may have been changed.
func (tx *Tx) AddReceipt(r PackedReceipt) bb.CallID {
	if allowed := tx.rejectErased(r.Receipt); r.prunes != tx.Prunes() || len(allowed.Omitted) < len(r.Omitted) {
		r = tx.PackReceipt(allowed)
	}
	r.ID = bb.CallID(tx.next("call"))
	// The call changes later, so it is stored apart from the large, immutable request.
	tx.PutCall(r.Call)
	tx.put(receipts, idKey(r.ID), r.record)
	return r.ID
}

// PutCall stores a call in its new state.
func (tx *Tx) PutCall(c bb.Call) {
	tx.logChange(bb.Change{Board: c.Board, Run: c.Run, Call: c.ID, State: string(c.State)})
	var was []indexKey
	if old, found := tx.Call(c.ID); found {
		was = callKeys(old)
	}
	tx.reindex(was, callKeys(c))
	tx.save(calls, idKey(c.ID), c)
}

// PutReply completes a call's receipt, unless an erasure has blanked that meanwhile.
func (tx *Tx) PutReply(id bb.CallID, r PackedReply) {
	if c, _ := tx.Call(id); !c.Erased {
		tx.err = cmp.Or(tx.err, r.err)
		tx.put(replies, idKey(id), r.record)
	}
}

// Call returns a call.
func (tx *Tx) Call(id bb.CallID) (bb.Call, bool) { return load[bb.Call](tx, calls, idKey(id)) }

// Calls yields the calls above after, oldest first: those of run, or all if it is zero.
func (tx *Tx) Calls(run bb.EntryID, after uint64) iter.Seq[bb.Call] {
	return ofRun[bb.Call](tx, calls, runCalls, run, after)
}

// CallsReverse is [Tx.Calls] newest first, below before unless that is zero.
func (tx *Tx) CallsReverse(run bb.EntryID, before uint64) iter.Seq[bb.Call] {
	return ofRunReverse[bb.Call](tx, calls, runCalls, run, before)
}

// InFlight returns a task's calls that are sent and not settled.
func (tx *Tx) InFlight(task bb.TaskID) []bb.Call {
	return slices.Collect(list[bb.Call](tx, calls, inFlight, idKey(task), 0))
}
