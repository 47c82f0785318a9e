package journal

import (
	"encoding/json"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Commitment is a call that its task cannot go on without. If its tool were gone, the call
// would be dropped or, if it has been made, might be made again under another name.
type Commitment struct {
	Key       string
	Tool      string // as the model knows it
	Arguments json.RawMessage
	State     State
}

// State says where a [Commitment] stands, in a word that goes before "call".
type State string

// The states of a [Commitment]. Only an action is ever Unconfirmed or Completed.
const (
	Pending     State = "pending" // it waits for approval
	Approved    State = "approved"
	Unconfirmed State = "unconfirmed"
	Completed   State = "completed"
)

// Commitments returns those in a task's notes, oldest first.
func Commitments(notes []bb.Entry) (all []Commitment) {
	j := New(protocol.Lease{}, protocol.Material{Journal: notes})
	for _, e := range notes {
		var call protocol.Approval
		if protocol.IsAction(e) {
			call = protocol.Approval{Key: e.Tags[0], Tool: e.Text, Arguments: e.Data}
		} else if e.Kind != bb.KindApproval || json.Unmarshal(e.Data, &call) != nil {
			continue
		}
		all = slices.DeleteFunc(all, func(c Commitment) bool { return c.Key == call.Key }) // the latest note counts
		if state := j.run(call.Key).stateSince(e); state != "" {
			all = append(all, Commitment{call.Key, call.Tool, call.Arguments, state})
		}
	}
	return all
}

// stateSince says what has come of a run since it was last started or put to a person. It
// returns "" if nothing rests on it: it was refused, it failed, or it only read.
func (r *run) stateSince(note bb.Entry) State {
	last, decided := r.lastResult(), r.decision.ID > note.ID
	ended := last.ID > note.ID && (!r.open() || !r.isAction())
	switch {
	case ended && succeeded(last) && r.isAction():
		return Completed
	case ended, decided && !r.approved:
		return ""
	case decided:
		return Approved
	case r.open():
		return Unconfirmed
	}
	return Pending
}

// HasKey reports whether some run of the call has, or its next will have, the given idempotency key.
func (j *Journal) HasKey(c Call, key string) bool {
	results, next := j.resultsOf(c)
	return key == next || slices.ContainsFunc(results, func(e bb.Entry) bool { return e.Tags[0] == key })
}
