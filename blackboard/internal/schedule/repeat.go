package schedule

import (
	"fmt"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A turn that waits for a person, or is retried, is overtaken by others. This file keeps it from
// repeating one of their actions, and them from repeating one of its own, without a person knowing.

// earlierRunsChecked is as far as history reaches.
const earlierRunsChecked = 500

// ActionsOf returns the tool_call notes of a run's actions, but for those that are known to have failed.
func (s Step) ActionsOf(run bb.Run) []bb.Entry {
	return slices.DeleteFunc(withoutFailedCalls(s.callsOf(run)), func(e bb.Entry) bool { return !protocol.IsAction(e) })
}

// callsOf returns the tool_call and tool_result notes of a run that has taken an action.
func (s Step) callsOf(run bb.Run) (notes []bb.Entry) {
	if run.Actions == 0 {
		return nil
	}
	for e := range s.Tx.Entries("", run.ID, 0) {
		if e.System && (e.Kind == bb.KindToolCall || e.Kind == bb.KindToolResult) {
			notes = append(notes, e)
		}
	}
	return notes
}

// sameAction returns the newest action of another turn that is identical to a task's call. It also says whether the task's
// model asked for the call without having been shown that action.
// A rerun finds none for a call that its own goal has made, whose result it reuses.
func (r *run) sameAction(t bb.Task, call protocol.Approval) (same bb.Entry, unseen bool) {
	if !r.Serial && r.Scope == "" { // then the runs are no conversation
		return same, false
	}
	on, _ := r.Tx.Entry(t.Entry)
	arguments := plainjson.Canonical(call.Arguments)
	isSame := func(e bb.Entry) bool {
		return protocol.IsAction(e) && e.Scope == on.Scope && e.Text == call.Tool && plainjson.Canonical(e.Data) == arguments
	}
	search := func(other bb.Run) {
		for _, e := range r.ActionsOf(other) {
			if other.Place() != r.Place() && isSame(e) {
				unseen = unseen || other.Place() > r.Place()
				if e.ID > same.ID {
					same = e
				}
			}
		}
	}
	for later := range r.Tx.RunsAfter(r.Board, r.Scope, r.Place()) {
		search(later)
	}
	checked := 0
	for earlier := range r.Tx.RunsBefore(r.Board, r.Scope, r.Place()) {
		if checked++; checked > earlierRunsChecked {
			break
		}
		search(earlier)
	}
	isReused := func(id bb.EntryID) bool {
		own, _ := r.Tx.Run(id)
		return !r.Fresh && slices.ContainsFunc(r.callsOf(own), isSame)
	}
	if same.ID == 0 || slices.ContainsFunc(r.Replaces, isReused) {
		return bb.Entry{}, false
	}
	return same, unseen || same.Time.After(r.lastRead(t))
}

// lastRead is when a task's model was last shown the board. An attempt that takes up saved turns shows it nothing.
func (r *run) lastRead(t bb.Task) time.Time {
	for c := range r.Tx.CallsReverse(r.ID, 0) {
		if c.Task == t.ID {
			return c.Started
		}
	}
	return t.Started
}

func ranElsewhere(same bb.Entry) string {
	return fmt.Sprintf("another turn of this conversation, run %s, has made this same call, in %s", same.Run, same.ID)
}

// checkAction refuses to start an action that another turn has taken meanwhile, unless a person has approved it since.
// The inbox showed them that action.
func (r *run) checkAction(t bb.Task, note bb.Entry) error {
	switch {
	case r.Serial && !r.Rested && r.RerunOf == 0: // No other turn has worked since this one's began.
		return nil
	case !r.Serial && (t.Token == 1 || !hasKind(r.notes(t), bb.KindDecision)): // Runs that go side by side are checked only for what a person approved.
		return nil
	}
	same, unseen := r.sameAction(t, protocol.Approval{Tool: note.Text, Arguments: note.Data})
	if !unseen {
		return nil
	}
	if d, decided := r.lastDecision(t); d.Approved && d.Key == note.Tags[0] && decided.ID > same.ID {
		return nil
	}
	return protocol.ErrRanElsewhere.With("%s", ranElsewhere(same))
}
