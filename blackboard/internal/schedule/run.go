package schedule

import (
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// stoppedAt starts the reason of a run that reached a limit, and of the tasks that it cut off.
const stoppedAt = "stopped at "

// A run is a stored run that one step is changing. Nothing is kept until save.
type run struct {
	bb.Run
	Step
	rules  bb.Rules
	asking []bb.TaskID // see keepReplies
}

// run loads a run and brings its clock up to now. It returns nil if there is none.
func (s Step) run(id bb.EntryID) *run {
	stored, found := s.Tx.Run(id)
	if !found {
		return nil
	}
	if stored.Leased > stored.Delayed {
		// No lease outlasts a term unrenewed, however long the machine slept.
		stored.Worked += min(max(s.Now.Sub(stored.Updated), 0), s.Term)
	}
	stored.Updated = s.Now
	return &run{Run: stored, Step: s, rules: s.Tx.Rules(stored.Rules)}
}

// begin stores a stamped entry as the first of a new run, which has its Rules and whatever ties it to earlier runs.
func (s Step) begin(e *bb.Entry, with bb.Run, woken []waking) (replaced bool) {
	e.Run = e.ID
	replaced = s.add(e)
	s.editBoard(e.Board, func(b *bb.Board) { b.Runs++ })
	r := &run{Run: with, Step: s, rules: s.Tx.Rules(with.Rules)}
	r.ID, r.Board, r.Scope, r.Team = e.ID, e.Board, e.Scope, r.rules.Team
	r.State, r.Started, r.Updated = bb.RunRunning, s.Now, s.Now
	r.Serial = takesTurns(r.rules, r.Scope)
	s.Tx.PutRun(r.Run)
	r.wake(*e, woken, bb.Task{})
	r.save()
	return replaced
}

// Cancel stops a run, unless it has ended.
func (s Step) Cancel(id bb.EntryID) error {
	r := s.run(id)
	if r == nil {
		return s.Tx.RunNotFound(id)
	}
	if !r.Ended() {
		r.stop(bb.RunCancelled, "cancelled on request")
		r.save()
	}
	return nil
}

// save stores the run, and lets the next have its turn if this one has had its own.
func (r *run) save() {
	wasHandedOver := r.HandedOver
	if r.put(); r.Serial && (wasHandedOver || !store.IsWorking(r.Run)) {
		r.PassTurn(r.Run)
	}
}

// put stores the run in the state that its tasks put it in.
func (r *run) put() {
	r.keepReplies()
	r.HandedOver = r.Serial && r.rules.Handover && !store.IsWorking(r.Run) && r.openEscalation() != 0
	r.Rested = r.Rested || r.Serial && !store.IsWorking(r.Run) && r.Queued == 0
	r.OnHold = r.Queued > 0 && r.isHeld()
	switch {
	case r.Ended():
	case r.Open == 0:
		r.Result = r.result()
		if r.State, r.Reason = r.verdict(); r.Delivered() {
			r.editEarlier(r.Replaces, r.replace)
		}
	case r.OnHold:
		r.State, r.Reason = bb.RunWaiting, heldReason
	case r.Open > r.Waiting+r.Gathering:
		r.State, r.Reason = bb.RunRunning, ""
	case r.Waiting == 1:
		r.State, r.Reason = bb.RunWaiting, "1 task waits for a person"
	default:
		r.State, r.Reason = bb.RunWaiting, fmt.Sprintf("%d tasks wait for a person", r.Waiting)
	}
	r.Tx.PutRun(r.Run)
}

// stop ends the run early. Whoever holds one of its leases loses it.
func (r *run) stop(state bb.RunState, reason string) {
	r.State, r.Reason, r.Result = state, reason, r.result()
	for _, t := range r.openTasks() {
		r.move(&t, bb.TaskCancelled, reason)
	}
}

func (r *run) outOfTime() bool { return r.Worked >= r.rules.Limits.Time }

func (r *run) stopForTime() {
	r.stop(bb.RunLimit, fmt.Sprintf("%slimits.time (%s)", stoppedAt, r.rules.Limits.Time))
}

func (r *run) openTasks() []bb.Task {
	return slices.DeleteFunc(slices.Collect(r.Tx.Tasks(r.ID, 0)), func(t bb.Task) bool { return !t.State.Open() })
}

func (r *run) result() bb.EntryID {
	if r.rules.Result == "" {
		return 0
	}
	for e := range r.Tx.RunEntriesReverse(r.ID) {
		if e.Kind == r.rules.Result && e.ID != r.ID && !e.System && !e.Retracted && !provenance.IsCorrected(r.Tx, e) {
			return e.ID
		}
	}
	return 0
}

// verdict names the state of a run that has settled.
func (r *run) verdict() (bb.RunState, string) {
	trouble := r.trouble()
	switch {
	case r.Result != 0 && trouble != "":
		return bb.RunPartial, trouble
	case r.Result != 0:
		return bb.RunDone, fmt.Sprintf("the %s is %s", r.rules.Result, r.Result)
	case r.Failed > 0:
		return bb.RunFailed, trouble
	case r.Escalated > 0:
		return bb.RunEscalated, trouble
	case r.rules.Result != "":
		return bb.RunStalled, fmt.Sprintf("no work is left, and nobody wrote the result kind %q", r.rules.Result)
	case r.Tasks == 0:
		return bb.RunStalled, fmt.Sprintf("%s satisfied no role's where", r.ID)
	}
	return bb.RunDone, "every task finished"
}

// trouble describes the first task that failed, or else the first that escalated.
func (r *run) trouble() string {
	if r.Failed+r.Escalated == 0 {
		return ""
	}
	var text string
	for t := range r.Tx.Tasks(r.ID, 0) {
		if t.State == bb.TaskFailed || t.State == bb.TaskEscalated && r.Failed == 0 {
			text = describe(t)
			break
		}
	}
	if more := r.Failed + r.Escalated - 1; more > 0 {
		text += fmt.Sprintf(" (and %d more failed or escalated)", more)
	}
	return text
}
