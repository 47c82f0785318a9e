package schedule

import (
	"fmt"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxExpired is how many deadlines one step acts on, so that a great many do not hold up the writer.
const maxExpired = 200

// waitForPerson puts a task in the inbox, for at most the given time unless that is zero.
func (r *run) waitForPerson(t *bb.Task, reason string, atMost time.Duration) {
	r.move(t, bb.TaskWaiting, reason)
	if atMost > 0 {
		t.Deadline = r.Now.Add(atMost).Truncate(time.Millisecond)
		r.Tx.PutTask(*t)
	}
	r.asksPerson(*t)
}

func (s Step) isOverdue(t bb.Task) bool { return !t.Deadline.IsZero() && !s.Now.Before(t.Deadline) }

// expire escalates the person's tasks, and refuses the approvals, whose deadlines have passed.
func (s Step) expire() {
	for range maxExpired {
		t, found := s.Tx.FirstOverdue(s.Now)
		if !found {
			return
		}
		r := s.run(t.Run)
		if role := r.rules.Role(t.Role); role.Person != nil {
			r.recordUnanswered(&t, endExpired)
			t.Token++ // it now asks something else
			r.giveUp(t, bb.TaskEscalated, fmt.Sprintf("nobody answered within its deadline of %s", role.Deadline))
		} else if call, asked := r.pendingCall(t); asked.ID <= s.Tx.Restored() { // It may have run since the backup.
			t.Deadline = time.Time{}
			s.Tx.PutTask(t)
		} else {
			r.recordUnanswered(&t, endExpired)
			r.refuse(t, protocol.Decision{Key: call.Key, Expired: true}, bb.Entry{
				Title: call.Tool, Cites: []bb.EntryID{asked.ID}, Text: fmt.Sprintf("Nobody approved it within its deadline of %s.", call.Deadline),
			})
		}
		r.save()
	}
}
