package schedule

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// callDigest is the same for identical calls in one scope of a board.
func (r *run) callDigest(t bb.Task, call protocol.Approval) string {
	on, _ := r.Tx.Entry(t.Entry)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", r.Board, on.Scope, call.Tool, plainjson.Canonical(call.Arguments)))
	return hex.EncodeToString(sum[:16])
}

// refuseIfPending answers a call that another task has already put to a person, and that has yet to be
// refused or to run.
func (r *run) refuseIfPending(t bb.Task, call protocol.Approval) bool {
	for other := range r.Tx.PendingOn(t.Pending) {
		if other.ID == t.ID {
			continue
		}
		text := fmt.Sprintf("The same call is already pending in task %s, so nobody was asked again.", other.ID)
		if d, _ := r.lastDecision(t); d.Key == call.Key && d.Pending != 0 { // its worker has been told, and would ask for ever
			t.Pending = ""
			r.failAttempt(t, bb.TaskRetrying, text)
			return true
		}
		t.Attempts--
		r.refuse(t, protocol.Decision{Key: call.Key, Pending: other.ID, Resume: call.Resume}, bb.Entry{Title: call.Tool, Text: text})
		return true
	}
	return false
}

// refuse puts a refusal of the coordinator's own in a task's journal, and offers the task again.
func (r *run) refuse(t bb.Task, d protocol.Decision, note bb.Entry) {
	note.Kind, note.Author, note.VisibleTo = bb.KindDecision, "coordinator", []string{t.Role}
	note.Data, _ = plainjson.Marshal(d) // its Resume came from JSON
	r.remark(t, note)
	t.Pending = ""
	r.offer(&t)
}

// lastDecision returns the newest decision in a task's journal, and its note. Both are zero if there is none.
func (s Step) lastDecision(t bb.Task) (protocol.Decision, bb.Entry) {
	for _, e := range slices.Backward(s.notes(t)) {
		if d, found := protocol.DecisionIn(e); found {
			return d, e
		}
	}
	return protocol.Decision{}, bb.Entry{}
}
