package schedule

import (
	"maps"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// cutOff reports whether a limit cancelled the task.
func cutOff(t bb.Task) bool {
	return t.State == bb.TaskCancelled && strings.HasPrefix(t.Reason, stoppedAt)
}

// reopen gives tasks another go, along with all that a limit cut off or prevented.
// The gathers above them wait again, and what those had produced is retracted. It adds that
// to void, the entries on which no task may go on.
func (r *run) reopen(tasks []bb.Task, void map[bb.EntryID]bool) error {
	if r.outOfTime() {
		r.stopForTime()
		return r.errAtLimit()
	}
	r.State, r.Reason, r.Result = bb.RunRunning, "", 0
	for _, t := range slices.Collect(r.Tx.Tasks(r.ID, 0)) {
		if cutOff(t) && r.hopeless(t) == nil {
			tasks = append(tasks, t)
		}
	}
	again, above := r.withGathersAbove(tasks)
	corrected := len(void) > 0
	for _, id := range slices.Sorted(maps.Keys(again)) {
		t := again[id]
		own := slices.DeleteFunc(slices.Clone(t.Outputs), func(id bb.EntryID) bool {
			e, _ := r.Tx.Entry(id)
			return e.Task != t.ID // an identical rewrite lists another's entry
		})
		t.Redo = r.retractTrees(own, t.Redo, void)
		if corrected || above[id] { // With other inputs its call may differ, and its journal would not see that as a repeat.
			t.Redo = withActions(t.Redo, withoutFailedCalls(r.notes(t)))
		}
		again[id] = t
	}
	for _, t := range slices.Collect(r.Tx.Tasks(r.ID, 0)) {
		switch _, revived := again[t.ID]; {
		case void[t.Entry] && t.State != bb.TaskDone:
			r.move(&t, bb.TaskCancelled, t.Entry.String()+" was retracted")
		case revived && !void[t.Entry]:
			t.Redo = again[t.ID].Redo
			r.recordUnanswered(&t, endRestarted)
			r.revive(t)
		}
	}

	// One extra hold keeps each gather from firing until all the work beneath it is back.
	gathers := r.recount(1)
	r.wakeUnwoken(void)
	r.hold(gathers, -1)
	if r.Ended() {
		return r.errAtLimit()
	}
	return nil
}

// withGathersAbove adds the gathers that the tasks hold, and those that these hold in turn. It also says which those are.
func (r *run) withGathersAbove(tasks []bb.Task) (all map[bb.TaskID]bb.Task, above map[bb.TaskID]bool) {
	all, above = map[bb.TaskID]bb.Task{}, map[bb.TaskID]bool{}
	for ; len(tasks) > 0; tasks = tasks[1:] {
		all[tasks[0].ID] = tasks[0]
		for _, id := range tasks[0].Holds {
			if above[id] {
				continue
			}
			above[id] = true
			if gather, _ := r.Tx.Task(id); r.hopeless(gather) == nil {
				tasks = append(tasks, gather)
			}
		}
	}
	return all, above
}

// retractTrees retracts outputs and all beneath them, and adds those entries to void. It returns a task's
// Redo with the actions among them added, since no retraction undoes those.
func (r *run) retractTrees(outputs []bb.EntryID, redo map[string]bb.EntryID, void map[bb.EntryID]bool) map[string]bb.EntryID {
	for _, id := range outputs {
		output, _ := r.Tx.Entry(id)
		tree := append([]bb.Entry{output}, slices.Collect(r.Tx.Descendants(id))...)
		redo = withActions(redo, tree)
		for _, e := range tree {
			if void[e.ID] = true; r.isPersons(e) {
				r.Dropped = append(r.Dropped, e.ID)
			}
			r.withdraw(e)
		}
	}
	return redo
}

// isPersons reports whether e is a current entry that a person posted, answered with or corrected.
func (r *run) isPersons(e bb.Entry) bool {
	if e.System || !e.Current() {
		return false
	}
	t, byRole := r.Tx.Task(e.Task)
	return !byRole || e.Corrects != 0 || e.Author != t.Role || r.rules.Role(t.Role).Person != nil
}

// withoutFailedCalls drops from one task's notes those of the calls that are known to have failed each time.
func withoutFailedCalls(notes []bb.Entry) []bb.Entry {
	mayHaveWorked := map[string]int{}
	for _, e := range notes {
		switch {
		case len(e.Tags) == 0:
		case e.Kind == bb.KindToolCall:
			mayHaveWorked[e.Tags[0]]++
		case e.Kind == bb.KindToolResult && slices.Contains(e.Tags, protocol.TagFailed) && !slices.Contains(e.Tags, protocol.TagUnknown):
			mayHaveWorked[e.Tags[0]]--
		}
	}
	return slices.DeleteFunc(notes, func(e bb.Entry) bool { return len(e.Tags) > 0 && mayHaveWorked[e.Tags[0]] <= 0 })
}

// withActions returns a task's Redo with the actions among the entries added. Tasks share one, so it makes a copy.
func withActions(redo map[string]bb.EntryID, entries []bb.Entry) map[string]bb.EntryID {
	if !slices.ContainsFunc(entries, protocol.IsAction) {
		return redo
	}
	all := map[string]bb.EntryID{}
	maps.Copy(all, redo)
	for _, e := range entries {
		if protocol.IsAction(e) {
			all[e.Text] = max(all[e.Text], e.ID)
		}
	}
	return all
}

// revive starts a task afresh. Its tool calls stay in its journal, so no completed
// action is repeated. A refusal is not for ever, though: only a task that was cut off, by a limit or
// by an edit to its team, carries on from its approvals.
func (r *run) revive(t bb.Task) {
	notes := r.notes(t)
	// A retracted notice is what tells the task's journal of a retry, so a task that has called tools needs one.
	if hasKind(notes, bb.KindToolResult) && !hasKind(notes, bb.KindNotice) {
		r.remark(t, bb.Entry{Kind: bb.KindNotice, Text: "task " + t.ID.String() + " was retried", Author: "coordinator", VisibleTo: []string{t.Role}})
		notes = r.notes(t)
	}
	carriesOn := cutOff(t) || t.State == bb.TaskFailed && strings.HasPrefix(t.Reason, protocol.TeamChanged)
	for _, e := range notes {
		if e.Kind == bb.KindNotice || !carriesOn && (e.Kind == bb.KindApproval || e.Kind == bb.KindDecision) {
			r.withdraw(e)
		}
	}
	t.Reason = r.revivedReason(t)
	t.Attempts, t.Outputs, t.Dismissed, t.Started, t.Finished = 0, nil, false, time.Time{}, time.Time{}
	if len(r.rules.Role(t.Role).Gather) > 0 {
		r.move(&t, bb.TaskGathering, t.Reason)
	} else {
		r.offer(&t)
	}
}

func hasKind(entries []bb.Entry, kind string) bool {
	return slices.ContainsFunc(entries, func(e bb.Entry) bool { return e.Kind == kind })
}

// recount makes each unfired gather wait for the open tasks that hold it, and for
// extra more. It returns them all.
func (r *run) recount(extra int) (gathers []bb.TaskID) {
	open, holders := r.openTasks(), map[bb.TaskID]int{}
	for _, t := range open {
		for _, id := range t.Holds {
			holders[id]++
		}
	}
	for _, t := range open {
		if t.State == bb.TaskGathering {
			t.WaitsFor = holders[t.ID] + extra
			r.Tx.PutTask(t)
			gathers = append(gathers, t.ID)
		}
	}
	return gathers
}

// wakeUnwoken makes the tasks that a limit prevented.
func (r *run) wakeUnwoken(void map[bb.EntryID]bool) {
	unwoken := r.Unwoken
	r.Unwoken = nil
	for _, id := range unwoken {
		e, _ := r.Tx.Entry(id)
		if e.Retracted || void[id] {
			continue
		}
		writer, found := r.Tx.Task(e.Task)
		if !found {
			writer = r.above(e)
		}
		r.wake(e, r.woken(r.rules, e, writer.Role), writer)
	}
}
