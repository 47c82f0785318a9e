package server

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// lease answers nil when no task is ready.
func (r request) lease(agent bb.Agent) (*bb.Lease, error) {
	return r.describe(write(r, func(s schedule.Step) (bb.Fence, error) { return r.grant(s, agent) }))
}

// finish ends a lease and, if an agent is named, gives it the next in the same commit.
func (r request) finish(in wire.Ending[bb.Fence, bb.Outcome, bb.Agent]) (*bb.Lease, error) {
	return r.describe(write(r, func(s schedule.Step) (bb.Fence, error) {
		if err := s.Finish(in.For, in.With); err != nil || in.Next == nil {
			return bb.Fence{}, err
		}
		return r.grant(s, *in.Next)
	}))
}

// grant leases the task whose turn it is. With none ready, the fence is zero.
func (r request) grant(s schedule.Step, agent bb.Agent) (bb.Fence, error) {
	queue, err := queueOf(agent)
	if err != nil {
		return bb.Fence{}, err
	}
	t, found := s.Lease(agent, r.served[queue])
	if found && agent.Run == 0 {
		r.served[queue] = t.Run
	}
	return bb.Fence{Task: t.ID, Token: t.Token}, nil
}

func (r request) describe(fence bb.Fence, err error) (*bb.Lease, error) {
	if err != nil || fence.Task == 0 {
		return nil, err
	}
	return read(r, func(tx *store.Tx) (*bb.Lease, error) {
		lease := &bb.Lease{Fence: fence, Term: r.term}
		lease.Task, _ = tx.Task(fence.Task)
		lease.Entry, _ = tx.Entry(lease.Task.Entry)
		run, _ := tx.Run(lease.Task.Run)
		rules := tx.Rules(run.Rules)
		lease.File, lease.RunStarted, lease.Contract = rules.File, run.Started, rules.Role(lease.Task.Role).External
		return lease, nil
	})
}

// queueOf names the tasks that an agent draws from. Runs take turns within each
// queue, or one queue's leases would keep sending another back to the same run.
func queueOf(agent bb.Agent) (string, error) {
	if len(agent.Roles) == 0 {
		return "", bb.ErrInvalid.With("an agent needs at least one role")
	}
	for _, role := range agent.Roles {
		if err := bb.CheckName("role", role); err != nil {
			return "", err
		}
	}
	return agent.Team + " " + strings.Join(slices.Sorted(slices.Values(agent.Roles)), " "), bb.CheckName("team", agent.Team)
}

// renew is harmless to repeat, so its request id is not kept.
func (r request) renew(f bb.Fence) (none, error) {
	return none{}, r.step(func(s schedule.Step) error { return s.Renew(f) })
}
