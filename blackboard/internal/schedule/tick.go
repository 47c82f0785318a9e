package schedule

import (
	"fmt"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Reopen gives every lease a fresh term, since nobody could renew while the file
// was closed. For the same reason that time does not count against a run.
// Deadlines do pass meanwhile.
func (s Step) Reopen() {
	for _, id := range s.Tx.Due(time.Time{}) {
		if t, _ := s.Tx.Task(id); t.State == bb.TaskLeased {
			stored, _ := s.Tx.Run(t.Run)
			stored.Updated = s.Now
			s.Tx.PutRun(stored)
			s.run(t.Run).renew(t)
		}
	}
	s.expire()
}

// Tick ends the back-offs, leases and runs whose time is up.
func (s Step) Tick() {
	s.fireTimers()
	s.expire()
	for _, id := range s.Tx.Due(s.Now) {
		t, _ := s.Tx.Task(id)
		r := s.run(t.Run)
		switch {
		case t.State == bb.TaskRetrying:
			r.move(&t, bb.TaskReady, t.Reason)
		case t.State != bb.TaskLeased: // an earlier one stopped its run
		case r.outOfTime():
			r.stopForTime()
		case t.Action != 0:
			r.parkAction(t, fmt.Sprintf("agent %s stopped renewing its lease during the call", t.Agent))
		default:
			r.failAttempt(t, bb.TaskReady, fmt.Sprintf("agent %s stopped renewing its lease", t.Agent))
		}
		r.save()
	}
}
