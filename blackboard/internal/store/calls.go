package store

import (
	"iter"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// AddReceipt stores a call that is about to be sent, and returns its id.
func (tx *Tx) AddReceipt(r bb.Receipt) bb.CallID {
	r.ID = bb.CallID(tx.next("call"))
	tx.mark(runCalls, idKey(r.Run).id(uint64(r.ID)), true)
	tx.PutCall(r.Call)
	// The call changes later, so it is kept apart from the large part, which does not.
	id := r.ID
	r.Call = bb.Call{}
	tx.save(receipts, idKey(id), r)
	return id
}

// PutCall stores a call in its new state.
func (tx *Tx) PutCall(c bb.Call) {
	tx.record(bb.Change{Board: c.Board, Run: c.Run, Call: c.ID, State: string(c.State)})
	tx.mark(inFlight, idKey(c.Task).id(uint64(c.ID)), c.State == bb.CallSent)
	tx.save(calls, idKey(c.ID), c)
}

// PutReply completes a call's receipt.
func (tx *Tx) PutReply(id bb.CallID, body string) { tx.put(replies, idKey(id), []byte(body)) }

// Call returns a call.
func (tx *Tx) Call(id bb.CallID) (bb.Call, bool) { return load[bb.Call](tx, calls, idKey(id)) }

// Receipt returns a call with its request and reply.
func (tx *Tx) Receipt(id bb.CallID) (bb.Receipt, bool) {
	r, found := load[bb.Receipt](tx, receipts, idKey(id))
	r.Call, _ = tx.Call(id)
	r.Reply = string(tx.get(replies, idKey(id)))
	return r, found
}

// Calls yields the calls above after, oldest first: those of run, or all if it is zero.
func (tx *Tx) Calls(run bb.EntryID, after uint64) iter.Seq[bb.Call] {
	return ofRun[bb.Call](tx, calls, runCalls, run, after)
}

// InFlight returns a task's calls that are sent and not settled.
func (tx *Tx) InFlight(task bb.TaskID) []bb.Call {
	return slices.Collect(records[bb.Call](tx, calls, ids[bb.CallID](tx, inFlight, idKey(task), 0)))
}
