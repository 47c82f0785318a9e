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
	if run.Actions == 0 {
		return nil
	}
	var notes []bb.Entry
	for e := range s.Tx.Entries("", run.ID, 0) {
		if e.System && (e.Kind == bb.KindToolCall || e.Kind == bb.KindToolResult) {
			notes = append(notes, e)
		}
	}
	return slices.DeleteFunc(withoutFailedCalls(notes), func(e bb.Entry) bool { return !protocol.IsAction(e) })
}

// ResultOf returns the newest tool_result of an action, or the zero Entry.
func (s Step) ResultOf(action bb.Entry) (result bb.Entry) {
	for e := range s.Tx.Children(action.Parent) {
		if e.System && e.Kind == bb.KindToolResult && e.Task == action.Task && e.ID > action.ID && slices.Contains(e.Tags, action.Tags[0]) {
			result = e
		}
	}
	return result
}

// sameAction returns the newest action of another turn that is identical to a task's call. It also says whether the task's
// model asked for the call without having been shown that action.
func (r *run) sameAction(t bb.Task, call protocol.Approval) (same bb.Entry, unseen bool) {
	if !r.Serial && r.Scope == "" { // then the runs are no conversation
		return same, false
	}
	on, _ := r.Tx.Entry(t.Entry)
	arguments := plainjson.Canonical(call.Arguments)
	isSame := func(e bb.Entry) bool {
		return protocol.IsAction(e) && e.Scope == on.Scope && e.Text == call.Tool && plainjson.Canonical(e.Data) == arguments
	}
	inHistory := false // which leaves out an action of work that was taken back
	search := func(other bb.Run) {
		for _, e := range r.ActionsOf(other) {
			if other.Place() != r.Place() && isSame(e) {
				unseen, inHistory = unseen || other.Place() > r.Place(), inHistory || e.Current()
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
	return same, same.ID != 0 && (unseen || !inHistory || same.Time.After(r.lastRead(t)))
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

// checkAction refuses to start an action that another turn has taken unseen, unless a person has approved it since.
// The ask that they answered named that action, as [askToken] ensures.
func (r *run) checkAction(t bb.Task, note bb.Entry) error {
	switch {
	case slices.Contains(note.Tags, protocol.TagReused): // The tool does not run.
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

// tokenSpan is more than the leases that a task gets in practice.
const tokenSpan = 1000

// askToken changes when the task asks again, and also when another turn makes the call that it asks about.
func askToken(t bb.Task, ranBefore bb.EntryID) uint64 { return uint64(ranBefore)*tokenSpan + t.Token }
