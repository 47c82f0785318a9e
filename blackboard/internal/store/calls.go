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
	r.ID = bb.CallID(tx.next("call"))
	tx.PutCall(r.Call)
	// The call changes later, so it is kept apart from the large part, which does not.
	id := r.ID
	r.Call = bb.Call{}
	tx.pack(receipts, id, r)
	return id
}

// PutCall stores a call in its new state.
func (tx *Tx) PutCall(c bb.Call) {
	tx.record(bb.Change{Board: c.Board, Run: c.Run, Call: c.ID, State: string(c.State)})
	var was []mark
	if old, found := tx.Call(c.ID); found {
		was = callMarks(old)
	}
	tx.refile(was, callMarks(c))
	tx.save(calls, idKey(c.ID), c)
}

// PutReply completes a call's receipt.
func (tx *Tx) PutReply(id bb.CallID, r bb.Response) { tx.pack(replies, id, r) }

// Call returns a call.
func (tx *Tx) Call(id bb.CallID) (bb.Call, bool) { return load[bb.Call](tx, calls, idKey(id)) }

// Receipt returns a call with its request and reply.
func (tx *Tx) Receipt(id bb.CallID) (bb.Receipt, bool) {
	var r bb.Receipt
	call, found := tx.Call(id)
	if found {
		tx.unpack(receipts, id, &r)
		if tx.get(replies, idKey(id)) != nil {
			tx.unpack(replies, id, &r.Response)
		}
		r.Call = call
	}
	return r, found
}

// pack stores a record compressed. A streamed reply repeats its envelope with every token.
func (tx *Tx) pack(t table, id bb.CallID, record any) {
	data, err := plainjson.Marshal(record)
	tx.err = cmp.Or(tx.err, err)
	tx.put(t, idKey(id), s2.EncodeBetter(nil, data))
}

func (tx *Tx) unpack(t table, id bb.CallID, into any) {
	data, err := s2.Decode(nil, tx.get(t, idKey(id)))
	if err = cmp.Or(err, plainjson.Unmarshal(data, into)); err != nil {
		tx.err = cmp.Or(tx.err, fmt.Errorf("record %s of %s is damaged: %w", id, t, err))
	}
}

// Calls yields the calls above after, oldest first: those of run, or all if it is zero.
func (tx *Tx) Calls(run bb.EntryID, after uint64) iter.Seq[bb.Call] {
	return ofRun[bb.Call](tx, calls, runCalls, run, after)
}

// InFlight returns a task's calls that are sent and not settled.
func (tx *Tx) InFlight(task bb.TaskID) []bb.Call {
	return slices.Collect(records[bb.Call](tx, calls, ids[bb.CallID](tx, inFlight, idKey(task), 0)))
}
