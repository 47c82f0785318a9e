package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// lease answers nil when no task is ready.
func (r request) lease(agent bb.Agent) (*protocol.Lease, error) {
	for {
		picked, err := r.pickRun(agent)
		if err != nil {
			return nil, err
		}
		// Even with no run picked it writes, since a request that is sent again must get its first answer.
		fence, err := write(r, func(s schedule.Step) (protocol.Fence, error) { return r.grant(s, agent, picked) })
		if taken := picked != 0 && fence.Task == 0; err != nil || !taken {
			return r.leaseDetails(fence, err)
		}
	}
}

// finish ends a lease and, if an agent is named, gives it the next in the same commit.
func (r request) finish(in protocol.FinishRequest) (_ *protocol.Lease, err error) {
	var picked bb.EntryID
	if in.Next != nil {
		if picked, err = r.pickRun(*in.Next); err != nil {
			return nil, err
		}
	}
	return r.leaseDetails(write(r, func(s schedule.Step) (protocol.Fence, error) {
		for _, w := range in.With.Entries {
			if err := r.viewer(s.Tx).checkCites(w.Entry); err != nil {
				return protocol.Fence{}, err
			}
		}
		if err := s.Finish(in.For, in.With); err != nil || in.Next == nil {
			return protocol.Fence{}, err
		}
		finished, _ := s.Tx.Task(in.For.Task) // what it woke was not there to be picked
		return r.grant(s, *in.Next, picked, finished.Run)
	}))
}

// pickRun finds the next run for an agent that may work on only some: those of a limited caller's
// scope, or those that are not kept for another version. It does so outside the writer, and at a cost
// that does not grow with the others. It returns zero if there is none, or no need to pick.
func (r request) pickRun(agent bb.Agent) (bb.EntryID, error) {
	switch others := r.otherVersions(agent); {
	case agent.Run != 0:
	case r.caller != nil:
		return r.ready.NextInScope(r.store, agent, r.caller.Scope)
	case others.exist():
		return r.ready.NextUnless(r.store, agent, others.keep)
	}
	return 0, nil
}

// grant leases the next ready task, taking runs in turn. An agent that may work on only some runs
// is offered just the picked ones. If no task is ready, the fence is zero.
func (r request) grant(s schedule.Step, agent bb.Agent, picked ...bb.EntryID) (protocol.Fence, error) {
	queue, err := queueOf(agent)
	if err != nil {
		return protocol.Fence{}, err
	}
	others := r.otherVersions(agent)
	if agent.Run != 0 {
		picked = []bb.EntryID{agent.Run}
	} else if r.caller == nil && !others.exist() {
		t, found := s.Lease(agent, r.lastServed[queue])
		if found {
			r.lastServed[queue] = t.Run
		}
		return protocol.Fence{Task: t.ID, Token: t.Token}, nil
	}
	for _, id := range picked {
		run, found := s.Tx.Run(id)
		if !found || r.caller != nil && run.Scope != r.caller.Scope {
			continue
		}
		version, bound := s.Tx.Rules(run.Rules).File, agent
		bound.Run = id
		bound.Roles = slices.DeleteFunc(slices.Clone(agent.Roles), func(role string) bool { return others.keep(version, role, id) })
		if t, found := s.Lease(bound, 0); found {
			return protocol.Fence{Task: t.ID, Token: t.Token}, nil
		}
	}
	return protocol.Fence{}, nil
}

func (r request) leaseOf(fence protocol.Fence) (*protocol.Lease, error) {
	_, err := reading(leasedContext)(r, fence)
	return r.leaseDetails(fence, err)
}

// leaseDetails reads the lease that a fence names. It passes err on, and returns nil for
// a zero fence.
func (r request) leaseDetails(fence protocol.Fence, err error) (*protocol.Lease, error) {
	if err != nil || fence.Task == 0 {
		return nil, err
	}
	return read(r, func(tx *store.Tx) (*protocol.Lease, error) {
		lease := &protocol.Lease{Fence: fence, Term: r.leaseTerm}
		lease.Task, _ = tx.Task(fence.Task)
		lease.Entry, _ = tx.Entry(lease.Task.Entry)
		run, _ := tx.Run(lease.Task.Run)
		rules := tx.Rules(run.Rules)
		lease.File, lease.RunStarted, lease.Contract = rules.File, run.Started, rules.Role(lease.Task.Role).External
		lease.Restored, lease.Precedent = run.ID <= tx.Restored(), r.precedent(tx, run, lease.Task)
		return lease, nil
	})
}

// queueOf names an agent's queue: its team and roles. Each queue has its own round robin over
// runs. With a shared one, leases from one queue could keep sending another back to the same
// run.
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
func (r request) renew(f protocol.Fence) (none, error) {
	return none{}, r.step(func(s schedule.Step) error { return s.Renew(f) })
}

// delay is harmless to repeat too.
func (r request) delay(in wire.Pair[protocol.Fence, string]) (none, error) {
	return none{}, r.step(func(s schedule.Step) error { return s.Delay(in.For, in.With) })
}

// leasedTasks returns the tasks that agents hold, oldest first.
func leasedTasks(tx *store.Tx) (leased []bb.Task) {
	for _, id := range slices.Sorted(slices.Values(tx.Due(time.Time{}))) {
		if t, _ := tx.Task(id); t.State == bb.TaskLeased {
			leased = append(leased, t)
		}
	}
	return leased
}

// claims are locks, held by a lease, that keep two agents from paying for the same episode or
// embeddings. They are not stored: a second episode is refused anyway.
type claims struct {
	mu      sync.Mutex
	holders map[string]protocol.Fence
}

// claim releases what the lease had claimed and, unless name is empty, claims that.
func (r request) claim(in wire.Pair[protocol.Fence, string]) (none, error) {
	fence, name := in.For, in.With
	r.claims.mu.Lock()
	defer r.claims.mu.Unlock()
	return read(r, func(tx *store.Tx) (none, error) {
		step := schedule.Step{Tx: tx}
		maps.DeleteFunc(r.claims.holders, func(_ string, holder protocol.Fence) bool {
			_, lost := step.Held(holder)
			return lost != nil || holder == fence
		})
		if _, err := step.Held(fence); err != nil || name == "" {
			return none{}, err
		}
		if holder, taken := r.claims.holders[name]; taken {
			return none{}, bb.ErrBusy.With("task %s is doing that", holder.Task)
		}
		if r.claims.holders == nil {
			r.claims.holders = map[string]protocol.Fence{}
		}
		r.claims.holders[name] = fence
		return none{}, nil
	})
}
