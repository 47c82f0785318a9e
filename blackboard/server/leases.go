package server

import (
	"maps"
	"slices"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// lease answers nil when no task is ready.
func (r request) lease(agent bb.Agent) (*protocol.Lease, error) {
	return r.grant(&agent, func(schedule.Step) error { return nil })
}

// finish ends a lease and, if an agent is named, gives it the next in the same commit.
func (r request) finish(in protocol.FinishRequest) (*protocol.Lease, error) {
	return r.grant(in.Next, func(s schedule.Step) error {
		for _, w := range in.With.Entries {
			if err := r.viewer(s.Tx).checkCites(w.Entry); err != nil {
				return err
			}
		}
		return s.Finish(in.For, in.With)
	})
}

// grant applies first and then, in the same write, leases the agent the task whose turn it is.
// It returns nil if there is no agent, or no task is ready.
func (r request) grant(agent *bb.Agent, first func(schedule.Step) error) (*protocol.Lease, error) {
	var filter index.Filter
	if agent != nil {
		if err := checkAgent(*agent); err != nil {
			return nil, err
		}
		agent = new(r.caller.own(*agent))
		filter = r.leaseFilter(*agent)
	}
	picked := false
	fence, err := write(r, func(s schedule.Step) (protocol.Fence, error) {
		if err := first(s); err != nil || agent == nil {
			return protocol.Fence{}, err
		}
		picked = true
		run, roles := r.ready.Next(s.Tx, s.Now, *agent, filter)
		narrowed := *agent
		narrowed.Roles = roles
		t, _ := s.Lease(narrowed, run)
		return protocol.Fence{Task: t.ID, Token: t.Token}, nil
	})
	if picked && err != nil {
		r.ready.Reread()
	}
	if err != nil || fence.Task == 0 {
		return nil, err
	}
	return read(r, func(tx *store.Tx) (*protocol.Lease, error) { return r.leaseDetails(tx, fence), nil })
}

// leaseFilter confines a limited caller to its board and scope, and keeps any other agent from the tasks of other versions.
func (r request) leaseFilter(agent bb.Agent) index.Filter {
	if c := r.caller; !c.everyScope() {
		return index.Filter{Board: c.Board, Scope: &c.Scope}
	} else if c != nil {
		return index.Filter{Board: c.Board}
	}
	if agent.File == "" { // it has no team file, and is told what to do by each run's rules
		return index.Filter{}
	}
	others := r.otherVersions(agent)
	return index.Filter{Kept: others.keep, KeptKey: others.key()}
}

func (r request) leaseOf(fence protocol.Fence) (*protocol.Lease, error) {
	return read(r, func(tx *store.Tx) (*protocol.Lease, error) {
		if _, err := leasedContext(tx, fence); err != nil {
			return nil, err
		}
		return r.leaseDetails(tx, fence), nil
	})
}

// leaseDetails reads the lease that a fence names. It is nil if the task has been erased since it was leased.
func (r request) leaseDetails(tx *store.Tx, fence protocol.Fence) *protocol.Lease {
	task, found := tx.Task(fence.Task)
	if !found {
		return nil
	}
	t := contextOf(tx, task)
	return &protocol.Lease{
		Fence: fence, Term: r.leaseTerm, Task: task, Entry: t.entry,
		File: t.rules.File, RunStarted: t.run.Started, Contract: t.rules.Role(task.Role).External,
		Restored: t.run.ID <= tx.Restored(), Precedent: r.precedent(tx, t.run, task),
	}
}

// checkAgent refuses an agent that could never get a task.
func checkAgent(agent bb.Agent) error {
	if len(agent.Roles) == 0 {
		return bb.ErrInvalid.With("an agent needs at least one role")
	}
	for _, role := range agent.Roles {
		if err := bb.CheckName("role", role); err != nil {
			return err
		}
	}
	return bb.CheckName("team", agent.Team)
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
