package store

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/klauspost/compress/s2"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// AddReceipt stores a call that is about to be sent, and returns its id.
func (tx *Tx) AddReceipt(r bb.Receipt) bb.CallID {
	r = tx.rejectErased(r)
	r.ID = bb.CallID(tx.next("call"))
	tx.PutCall(r.Call)
	// The call changes later, so it is stored apart from the large, immutable request.
	id := r.ID
	r.Call = bb.Call{}
	tx.compress(receipts, id, r)
	return id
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
func (tx *Tx) PutReply(id bb.CallID, r bb.Response) {
	if c, _ := tx.Call(id); !c.Erased {
		tx.compress(replies, id, r)
	}
}

// Call returns a call.
func (tx *Tx) Call(id bb.CallID) (bb.Call, bool) { return load[bb.Call](tx, calls, idKey(id)) }

// Receipt returns a call with its request and reply.
func (tx *Tx) Receipt(id bb.CallID) (bb.Receipt, bool) {
	var r bb.Receipt
	call, found := tx.Call(id)
	if found {
		tx.decompress(receipts, id, &r)
		if tx.get(replies, idKey(id)) != nil {
			tx.decompress(replies, id, &r.Response)
		}
		r.Call = call
	}
	return r, found
}

// compress stores a record in S2, since a streamed reply repeats its envelope per token.
func (tx *Tx) compress(t table, id bb.CallID, record any) {
	data, err := plainjson.Marshal(record)
	tx.err = cmp.Or(tx.err, err)
	tx.put(t, idKey(id), s2.EncodeBetter(nil, data))
}

func (tx *Tx) decompress(t table, id bb.CallID, into any) {
	data, err := s2.Decode(nil, tx.get(t, idKey(id)))
	if err = cmp.Or(err, plainjson.Unmarshal(data, into)); err != nil {
		tx.err = cmp.Or(tx.err, fmt.Errorf("record %s of %s is damaged: %w", id, t, err))
	}
}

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
