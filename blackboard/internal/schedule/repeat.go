package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A turn that waits for a person, or is retried, is overtaken by others. This file keeps it from
// repeating one of their actions, and them from repeating one of its own, without a person knowing.

const (
	// earlierRunsChecked is as far as history reaches.
	earlierRunsChecked = 500
	// An ask's token is its task's, plus tokenSpan times the id of the newest identical action. So a reply to
	// an ask that was read before that action is refused. The span is more than the leases that a task gets in practice.
	tokenSpan = 1000
)

// ActionsOf returns the tool_call notes of a run's actions, but for those that are known to have failed,
// and those whose result a rerun only reused.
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
	return slices.DeleteFunc(withoutFailedCalls(notes), func(e bb.Entry) bool {
		return !protocol.IsAction(e) || slices.Contains(e.Tags, protocol.TagReused)
	})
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

// sameActions returns the actions of other turns that are identical to a task's call, newest first. It also says whether
// the task's model asked for the call without having been shown them.
func (r *run) sameActions(t bb.Task, call protocol.Approval) (same []bb.Entry, unseen bool) {
	if !r.Serial && r.Scope == "" { // then the runs are no conversation
		return nil, false
	}
	on, _ := r.Tx.Entry(t.Entry)
	arguments := plainjson.Canonical(call.Arguments)
	search := func(other bb.Run) {
		for _, e := range r.ActionsOf(other) {
			if other.Place() != r.Place() && e.Scope == on.Scope && e.Text == call.Tool && plainjson.Canonical(e.Data) == arguments {
				same, unseen = append(same, e), unseen || other.Place() > r.Place()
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
	if same == nil {
		return nil, false
	}
	slices.SortFunc(same, func(a, b bb.Entry) int { return cmp.Compare(b.ID, a.ID) })
	inHistory := slices.ContainsFunc(same, bb.Entry.Current) // which leaves out an action of work that was taken back
	return same, unseen || !inHistory || same[0].Time.After(r.lastRead(t))
}

// nameSameAction adds to an ask the newest identical action that its tool confirmed, or else the newest of all.
func (r *run) nameSameAction(ask *bb.Ask, t bb.Task, call protocol.Approval) {
	same, _ := r.sameActions(t, call)
	if same == nil {
		return
	}
	confirmed := slices.IndexFunc(same, func(e bb.Entry) bool { return protocol.Confirms(r.ResultOf(e)) })
	ask.RanBefore, ask.RanBeforeUnconfirmed = same[max(confirmed, 0)].ID, confirmed < 0
	ask.Token += uint64(same[0].ID) * tokenSpan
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
// Their ask told of that action: see tokenSpan.
func (r *run) checkAction(t bb.Task, note bb.Entry) error {
	switch {
	case slices.Contains(note.Tags, protocol.TagReused): // The tool does not run.
		return nil
	case !r.Serial && (t.Token == 1 || !hasKind(r.notes(t), bb.KindDecision)): // Runs that go side by side are checked only for what a person approved.
		return nil
	}
	same, unseen := r.sameActions(t, protocol.Approval{Tool: note.Text, Arguments: note.Data})
	if !unseen {
		return nil
	}
	if d, decided := r.lastDecision(t); d.Approved && d.Key == note.Tags[0] && decided.ID > same[0].ID {
		return nil
	}
	return protocol.ErrRanElsewhere.With("%s", ranElsewhere(same[0]))
}
