package schedule

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// This file keeps the runs of one scope from making the same call twice without a person knowing.

// earlierRunsChecked is as far as history reaches.
const earlierRunsChecked = 500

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

// ActionsOf returns the tool_call notes of a run's actions, but for those that are known to have failed.
func (s Step) ActionsOf(of bb.Run) []bb.Entry {
	if of.Actions == 0 {
		return nil
	}
	var notes []bb.Entry
	for e := range s.Tx.Entries("", of.ID, 0) {
		if e.System && (e.Kind == bb.KindToolCall || e.Kind == bb.KindToolResult) {
			notes = append(notes, e)
		}
	}
	return slices.DeleteFunc(withoutFailedCalls(notes), func(e bb.Entry) bool { return !protocol.IsAction(e) })
}

// LaterTurns yields the runs that have overtaken a serial one, while it waited for a person or had ended.
func (s Step) LaterTurns(of bb.Run) iter.Seq[bb.Run] {
	return func(yield func(bb.Run) bool) {
		if !of.Serial {
			return
		}
		for later := range s.Tx.RunsAfter(of.Board, of.Scope, of.Place()) {
			if later.Queued > 0 && later.Worked == 0 && later.Usage.Calls+later.Actions == 0 && later.RerunOf == 0 {
				return // it has yet to start, and so have those behind it
			}
			if later.Place() > of.Place() && !yield(later) {
				return
			}
		}
	}
}

// sameAction returns the newest action of another run of the conversation that is identical to a task's call. It also
// says whether the task's model may have asked for the call without knowing of that action. It looks at earlier turns
// only if told to. A rerun finds none for a call that its own goal has made, whose result it reuses.
func (r *run) sameAction(t bb.Task, call protocol.Approval, earlierToo bool) (same bb.Entry, unseen bool) {
	if !r.Serial {
		return same, false
	}
	on, _ := r.Tx.Entry(t.Entry)
	find := func(in bb.Run) (newest bb.Entry) {
		for _, e := range r.ActionsOf(in) {
			if e.Scope == on.Scope && e.Text == call.Tool && plainjson.Canonical(e.Data) == plainjson.Canonical(call.Arguments) {
				newest = e
			}
		}
		return newest
	}
	for later := range r.LaterTurns(r.Run) {
		if e := find(later); e.ID > same.ID {
			same, unseen = e, true
		}
	}
	checked := 0
	for earlier := range r.Tx.RunsBefore(r.Board, r.Scope, r.Place()) {
		if checked++; !earlierToo || checked > earlierRunsChecked {
			break
		}
		if e := find(earlier); e.ID > same.ID {
			same, unseen = e, unseen || e.Time.After(t.Started)
		}
	}
	for _, id := range r.Replaces {
		if own, _ := r.Tx.Run(id); same.ID != 0 && find(own).ID != 0 {
			return bb.Entry{}, false
		}
	}
	return same, unseen
}

func ranElsewhere(same bb.Entry) string {
	return fmt.Sprintf("another turn of this conversation, run %s, has made this same call, in %s", same.Run, same.ID)
}

// checkAction refuses to start an action that another turn has taken meanwhile, unless a person has approved it since.
func (r *run) checkAction(t bb.Task, note bb.Entry) error {
	// On its first lease, a task has just read all that the earlier turns did.
	same, unseen := r.sameAction(t, protocol.Approval{Tool: note.Text, Arguments: note.Data}, t.Token > 1)
	if d, decided := r.lastDecision(t); !unseen || d.Approved && d.Key == note.Tags[0] && decided.ID > same.ID {
		return nil
	}
	return protocol.ErrRanElsewhere.With("%s", ranElsewhere(same))
}
