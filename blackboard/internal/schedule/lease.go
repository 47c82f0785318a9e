package schedule

import (
	"cmp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Lease gives the agent the oldest ready task of its roles in a run. Given zero, it takes the earliest
// run that has one. Whose turn it is, the caller decides.
func (s Step) Lease(agent bb.Agent, run bb.EntryID) (bb.Task, bool) {
	t, found := s.firstReady(agent, run)
	if !found || run != 0 && t.Run != run {
		return bb.Task{}, false
	}
	r := s.run(t.Run)
	t.Attempts++
	t.Token++
	t.Agent, t.File = agent.ID, agent.File
	if t.Started.IsZero() {
		t.Started = s.Now
	}
	r.move(&t, bb.TaskLeased, t.Reason)
	r.save()
	return t, true
}

func (s Step) firstReady(agent bb.Agent, from bb.EntryID) (first bb.Task, found bool) {
	for _, role := range agent.Roles {
		t, ok := s.Tx.FirstReady(agent.Team, role, from)
		if ok && (!found || cmp.Or(cmp.Compare(t.Run, first.Run), cmp.Compare(t.ID, first.ID)) < 0) {
			first, found = t, true
		}
	}
	return first, found
}

// Held returns the task of a fence, if its holder still has the lease.
func (s Step) Held(f protocol.Fence) (bb.Task, error) {
	t, found := s.Tx.Task(f.Task)
	switch {
	case !found:
		return t, bb.ErrLeaseLost.With("there is no task %s", f.Task)
	case t.Token != f.Token:
		return t, bb.ErrLeaseLost.With("lease lost: task %s has gone to %s", t.ID, t.Agent)
	case t.State != bb.TaskLeased:
		return t, bb.ErrLeaseLost.With("lease lost: task %s is %s", t.ID, t.State)
	}
	return t, nil
}

// Renew starts the lease's term afresh.
func (s Step) Renew(f protocol.Fence) error {
	t, err := s.Held(f)
	if err == nil {
		s.run(t.Run).renew(t)
	}
	return err
}

// Delay records what a leased task is waiting for or, given "", that it is at work again.
// While all of a run's leased tasks are delayed, its time does not count against limits.time.
func (s Step) Delay(f protocol.Fence, delay string) error {
	t, err := s.Held(f)
	if err == nil {
		r := s.run(t.Run)
		r.setDelay(&t, delay)
		r.renew(t)
	}
	return err
}

func (r *run) renew(t bb.Task) {
	t.Due = r.leaseEnd(t)
	r.Tx.PutTask(t)
	r.save()
}
