package schedule

import (
	"fmt"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const maxReasonBytes = 2000

// move is the one place where a task changes state, so the run's counts follow.
func (r *run) move(t *bb.Task, to bb.TaskState, reason string) {
	if t.State == bb.TaskLeased {
		r.Leased--
		r.loseCalls(t.ID)
	}
	if t.State == "" {
		r.Tasks++
		r.Open++
	}
	if len(reason) > maxReasonBytes {
		reason = strings.ToValidUTF8(reason[:maxReasonBytes], "") + "…"
	}
	t.State, t.Reason, t.Due = to, reason, time.Time{}
	switch to {
	case bb.TaskLeased:
		r.Leased++
		t.Due = r.leaseEnd()
	case bb.TaskRetrying:
		t.Due = r.Now.Add(backOff(t.Attempts))
	case bb.TaskFailed:
		r.Failed++
	case bb.TaskEscalated:
		r.Escalated++
	}
	if !to.Open() {
		r.Open--
		t.Finished, t.WaitsFor = r.Now, 0
	}
	r.Tx.PutTask(*t)
}

// leaseEnd is a term from now, or when the run's time is up if that comes first.
func (r *run) leaseEnd() time.Time { return r.Now.Add(min(r.Term, r.rules.Limits.Time-r.Worked)) }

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
	entry, _ := r.Tx.Entry(t.Entry)
	notice := bb.Entry{
		Board: r.Board, Kind: bb.KindNotice, Text: describe(t), Author: "coordinator", System: true,
		Parent: entry.ID, Scope: entry.Scope, VisibleTo: entry.VisibleTo, Run: r.ID, Task: t.ID,
	}
	if readers := r.rules.Role(t.Role).VisibleTo; readers != nil {
		notice.VisibleTo = readers // its reason may quote what the role would have written
	}
	r.stamp(&notice)
	r.add(&notice)
	r.release(t)
}

func describe(t bb.Task) string {
	return fmt.Sprintf("task %s (%s, on %s) %s: %s", t.ID, t.Role, t.Entry, t.State, t.Reason)
}
