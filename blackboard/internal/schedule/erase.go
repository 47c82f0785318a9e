package schedule

import (
	"maps"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	wasErased    = "what it worked on was erased"
	reasonErased = "its reason was erased, with an entry that it may have quoted"
)

// Erase completes a plan and carries it out. No agent keeps a lease under which it could write any of that again.
func (s Step) Erase(p *provenance.Erasure) bb.Erased {
	p.Complete(s.Tx)
	report := p.Report(s.Tx)
	var serial []bb.Run
	for _, id := range slices.Backward(report.Runs) { // newest first, so that none of them gets a turn
		r := s.run(id)
		if r != nil && !r.Ended() {
			r.stop(bb.RunCancelled, wasErased)
			r.save()
		}
		if r != nil && r.Serial {
			serial = append(serial, r.Run)
		}
	}
	s.interruptReaders(p)
	staying := s.stayingRuns(p)
	held := map[bb.EntryID][]bb.TaskID{}
	for _, id := range staying {
		held[id] = s.runAsItIs(id).endErasedWork(p)
	}
	p.Complete(s.Tx) // those steps have logged changes
	actions := s.erasedActions(p)

	for id := range p.Entries {
		e, _ := s.Tx.Entry(id)
		s.Tx.ForgetTimersOf(e)
	}
	for _, t := range p.Tokens(s.Tx) {
		s.Tx.DeleteToken(t.Name)
	}
	s.Tx.Erase(p.Removal)
	for scope := range p.Scopes {
		s.Tx.ForgetTimers(scope.Board, scope.Name)
	}
	for _, e := range actions {
		s.Tx.AddEntry(&e)
	}
	for _, id := range staying {
		s.runAsItIs(id).carryOn(p, held[id])
	}
	for _, run := range serial { // it may have held others
		s.PassTurn(run)
	}
	return report
}

// runAsItIs is run, but one that has ended keeps its age.
func (s Step) runAsItIs(id bb.EntryID) *run {
	r := s.run(id)
	if stored, _ := s.Tx.Run(id); r.Ended() {
		r.Updated = stored.Updated
	}
	return r
}

// stayingRuns returns the runs that lose only a part.
func (s Step) stayingRuns(p *provenance.Erasure) []bb.EntryID {
	runs := map[bb.EntryID]bool{}
	for id := range p.Entries {
		e, _ := s.Tx.Entry(id)
		runs[e.Run] = true
	}
	for id := range p.Exposed {
		t, _ := s.Tx.Task(id)
		runs[t.Run] = true
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(runs)), func(id bb.EntryID) bool { return id == 0 || p.Runs[id] })
}

// interruptReaders hands back the tasks that are in a tool call, such as a query, whose result may have read what goes,
// and those of programs that could see it. No record says what either read.
func (s Step) interruptReaders(p *provenance.Erasure) {
	for _, id := range s.Tx.Due(time.Time{}) {
		t, _ := s.Tx.Task(id)
		if t.State != bb.TaskLeased || t.Action != 0 || p.Exposed[id] {
			continue
		}
		var last bb.Entry
		open := 0
		for _, note := range s.notes(t) {
			switch note.Kind {
			case bb.KindToolCall:
				last, open = note, open+1
			case bb.KindToolResult:
				open--
			}
		}
		on, _ := s.Tx.Entry(t.Entry)
		output := bb.Entry{Board: t.Board, Scope: on.Scope, Run: t.Run, Task: id, Seq: provenance.Now}
		if last.Seq = provenance.Now; open > 0 && p.CouldRead(s.Tx, last, func(string) bool { return true }) || p.MayRepeat(s.Tx, output) {
			r := s.run(t.Run)
			r.handBack(t)
			r.save()
		}
	}
}

// handBack ends a lease, and uses no attempt.
func (r *run) handBack(t bb.Task) {
	if t.Action != 0 {
		r.parkAction(t, "an entry that it had read was erased during the call")
		return
	}
	t.Attempts--
	r.move(&t, bb.TaskReady, "")
}

// endErasedWork takes the tasks that go out of the run's counts, and ends the leases of the exposed ones.
// It returns the gathers to release once the entries are gone.
func (r *run) endErasedWork(p *provenance.Erasure) (held []bb.TaskID) {
	for _, t := range slices.Collect(r.Tx.Tasks(r.ID, 0)) {
		switch {
		case p.Tasks[t.ID]:
			if t.State.Open() {
				held = append(held, t.Holds...)
			}
			r.move(&t, bb.TaskCancelled, wasErased)
			r.Tasks--
		case p.Exposed[t.ID] && t.State == bb.TaskLeased:
			r.handBack(t)
		}
	}
	r.Tx.PutRun(r.Run)
	return held
}

// erasedActions returns what is kept of the actions that go from runs that stay: the name of the tool and the
// call's key, as a retracted entry. Without that, a retry or a rerun would take the action again and ask nobody.
func (s Step) erasedActions(p *provenance.Erasure) (kept []bb.Entry) {
	for _, id := range slices.Sorted(maps.Keys(p.Entries)) {
		e, _ := s.Tx.Entry(id)
		if !protocol.IsAction(e) || e.Run == 0 || p.Runs[e.Run] {
			continue
		}
		above := slices.DeleteFunc(s.Tx.Ancestors(e), func(a bb.Entry) bool { return p.Entries[a.ID] })
		parent := above[len(above)-1]
		if p.Tasks[e.Task] {
			e.Task = 0
		}
		kept = append(kept, bb.Entry{
			ID: e.ID, Board: e.Board, Run: e.Run, Task: e.Task, Parent: parent.ID, Scope: parent.Scope, VisibleTo: e.VisibleTo,
			Kind: e.Kind, Text: e.Text, Title: e.Text + " (its arguments were erased)", Tags: e.Tags[:1], Author: e.Author, Time: e.Time,
			System: true, Retracted: true,
		})
	}
	return kept
}

// carryOn mends a run that has lost a part, and lets the rest of its work go on.
func (r *run) carryOn(p *provenance.Erasure, held []bb.TaskID) {
	gone := func(id bb.EntryID) bool { return p.Entries[id] }
	r.Unwoken, r.Dropped = slices.DeleteFunc(r.Unwoken, gone), slices.DeleteFunc(r.Dropped, gone)
	for _, t := range slices.Collect(r.Tx.Tasks(r.ID, 0)) {
		if p.Exposed[t.ID] {
			t.Outputs = slices.DeleteFunc(t.Outputs, gone)
			r.restartNotes(t)
		}
	}
	r.hold(held, -1)

	lostResult, delivered := gone(r.Result), r.Delivered()
	if lostResult {
		r.Result = 0
	}
	if r.Ended() && r.State != bb.RunCancelled && r.State != bb.RunLimit {
		switch r.State, r.Reason = r.verdict(); { // the old reason may quote a task's
		case lostResult && r.State == bb.RunStalled:
			r.Reason = "its result was erased"
		case r.Delivered() && !delivered:
			r.State, r.Reason = bb.RunStalled, "the work that went wrong was erased"
		}
	}
	r.save()
}

// restartNotes stores a task whose notes have been erased. If it works again, a person is asked before it repeats an action.
func (r *run) restartNotes(t bb.Task) {
	t.Redo = withActions(t.Redo, slices.DeleteFunc(slices.Collect(r.Tx.Children(t.Entry)), func(e bb.Entry) bool { return e.Task != t.ID }))
	switch {
	case t.State == bb.TaskCancelled, t.Reason == "", t.State == bb.TaskWaiting && r.rules.Role(t.Role).Person != nil: // the words are ours
	case t.Action != 0:
		t.Reason = r.actionReason(t, "no answer had come, and its arguments have been erased")
	case t.State == bb.TaskWaiting: // for the approval of a call that is gone
		t.Pending = ""
		r.recordUnanswered(&t, endRestarted)
		r.offer(&t)
	default:
		t.Reason = reasonErased
	}
	r.Tx.PutTask(t)
	if t.State == bb.TaskFailed || t.State == bb.TaskEscalated {
		r.leaveNotice(t)
	}
}
