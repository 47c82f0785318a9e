package schedule

import (
	"fmt"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const maxReasonBytes = 2000

// move is the one place where a task changes state, so the run's counts follow.
func (r *run) move(t *bb.Task, to bb.TaskState, reason string) {
	if t.State == bb.TaskLeased {
		r.loseCalls(t.ID)
		r.setDelay(t, "")
	}
	if to == bb.TaskCancelled {
		r.recordUnanswered(t, endCancelled)
	}
	if t.State == "" {
		r.Tasks++
	}
	r.count(t.State, -1)
	r.count(to, 1)
	t.State, t.Reason, t.Due, t.Deadline = to, clipReason(reason), time.Time{}, time.Time{}
	switch {
	case to == bb.TaskLeased:
		t.Due = r.leaseEnd(*t)
	case to == bb.TaskRetrying:
		t.Due = r.Now.Add(backOff(t.Attempts))
	case !to.Open():
		t.Finished, t.WaitsFor = r.Now, 0
		if t.Action == 0 { // or its call may have run, and is pending until a person says
			t.Pending = ""
		}
	}
	r.Tx.PutTask(*t)
}

func clipReason(reason string) string {
	if len(reason) > maxReasonBytes {
		return strings.ToValidUTF8(reason[:maxReasonBytes], "") + "…"
	}
	return reason
}

func (r *run) setDelay(t *bb.Task, delay string) {
	if t.Delay != "" {
		r.Delayed--
	}
	if t.Delay = clipReason(delay); delay != "" {
		r.Delayed++
	}
}

func (r *run) count(state bb.TaskState, by int) {
	if state.Open() {
		r.Open += by
	}
	switch state {
	case bb.TaskGathering:
		r.Gathering += by
	case bb.TaskQueued:
		r.Queued += by
	case bb.TaskLeased:
		r.Leased += by
	case bb.TaskWaiting:
		r.Waiting += by
	case bb.TaskFailed:
		r.Failed += by
	case bb.TaskEscalated:
		r.Escalated += by
	}
}

// offer hands a task that nothing holds up to whoever works its role. No agent gets
// one whose action has no outcome, since its next call would take that out of the inbox.
func (r *run) offer(t *bb.Task) {
	switch {
	case t.Action != 0:
		r.move(t, bb.TaskWaiting, t.Reason)
	case !r.hasTurn():
		r.move(t, bb.TaskQueued, "")
	case r.rules.Role(t.Role).Person == nil:
		r.move(t, bb.TaskReady, "")
	default:
		t.Token++
		t.Started = r.Now
		r.waitForPerson(t, "needs a person's answer", r.rules.Role(t.Role).Deadline)
	}
}

// leaseEnd is a term from now, or when the run's time is up if that comes first.
// A delayed task uses none of that time.
func (r *run) leaseEnd(t bb.Task) time.Time {
	if t.Delay != "" {
		return r.Now.Add(r.Term)
	}
	return r.Now.Add(min(r.Term, r.rules.Limits.Time-r.Worked))
}

// backOff is half a second after the first attempt, doubling up to 32 seconds.
func backOff(attempts int) time.Duration { return 250 * time.Millisecond << min(attempts, 7) }

// failAttempt moves a task on to state, or fails it if it has no attempt left.
func (r *run) failAttempt(t bb.Task, state bb.TaskState, reason string) {
	if t.Attempts < r.rules.Role(t.Role).Attempts {
		r.move(&t, state, reason)
	} else {
		r.giveUp(t, bb.TaskFailed, reason)
	}
}

// giveUp ends a task with no result, and leaves a notice for the gathers above it.
func (r *run) giveUp(t bb.Task, state bb.TaskState, reason string) {
	r.move(&t, state, reason)
	r.leaveNotice(t)
	r.release(t)
}

func (r *run) leaveNotice(t bb.Task) {
	if !t.Quotable {
		t.Reason = "the reason may quote hidden entries, so only coordinator tasks shows it"
	}
	r.remark(t, bb.Entry{Kind: bb.KindNotice, Text: describe(t), Author: "coordinator", VisibleTo: r.readersOf(t)})
}

// Audience returns the walls of a task's notice, which may quote what the role would have written.
func Audience(role bb.Role, on bb.Entry) bb.Entry {
	if role.VisibleTo != nil {
		on.VisibleTo = role.VisibleTo
	}
	return bb.Entry{Scope: on.Scope, VisibleTo: on.VisibleTo}
}

// readersOf returns the roles of a task's [Audience].
func (r *run) readersOf(t bb.Task) []string {
	on, _ := r.Tx.Entry(t.Entry)
	return Audience(r.rules.Role(t.Role), on).VisibleTo
}

// Restrict records that a leased task has seen more than its [Audience] may.
func (s Step) Restrict(f protocol.Fence) error {
	t, err := s.Held(f)
	if err == nil {
		t.Quotable = false
		s.Tx.PutTask(t)
	}
	return err
}

// remark writes a system entry about a task, behind the same walls as the task's entry.
func (r *run) remark(t bb.Task, e bb.Entry) {
	on, _ := r.Tx.Entry(t.Entry)
	e.Board, e.Run, e.Task, e.System = r.Board, r.ID, t.ID, true
	e.Parent, e.Scope = on.ID, on.Scope
	if e.VisibleTo == nil {
		e.VisibleTo = on.VisibleTo
	}
	r.stamp(&e)
	r.add(&e)
}

func describe(t bb.Task) string {
	return fmt.Sprintf("task %s (%s, on %s) %s: %s", t.ID, t.Role, t.Entry, t.State, t.Reason)
}
