package server

import (
	"cmp"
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
	picksRun := r.caller != nil && agent.Run == 0
	for {
		var err error
		if picksRun {
			if agent.Run, err = r.ready.Next(r.store, r.caller.Scope, agent); err != nil {
				return nil, err
			}
		}
		// Even with no run picked it writes, since a request that is sent again must get its first answer.
		fence, err := write(r, func(s schedule.Step) (protocol.Fence, error) { return r.grant(s, agent) })
		if taken := picksRun && agent.Run != 0 && fence.Task == 0; err != nil || !taken {
			return r.leaseDetails(fence, err)
		}
	}
}

// finish ends a lease and, if an agent is named, gives it the next in the same commit.
func (r request) finish(in protocol.FinishRequest) (*protocol.Lease, error) {
	return r.leaseDetails(write(r, func(s schedule.Step) (protocol.Fence, error) {
		for _, w := range in.With.Entries {
			if err := r.viewer(s.Tx).checkCites(w.Entry); err != nil {
				return protocol.Fence{}, err
			}
		}
		if err := s.Finish(in.For, in.With); err != nil || in.Next == nil {
			return protocol.Fence{}, err
		}
		return r.grant(s, *in.Next)
	}))
}

// grant leases the next ready task, taking runs in turn. A limited caller's agent must name
// a run of its scope. If no task is ready, the fence is zero.
func (r request) grant(s schedule.Step, agent bb.Agent) (protocol.Fence, error) {
	queue, err := queueOf(agent)
	if err != nil {
		return protocol.Fence{}, err
	}
	if r.caller != nil {
		if run, found := s.Tx.Run(agent.Run); !found || run.Scope != r.caller.Scope {
			return protocol.Fence{}, nil
		}
	}
	t, found := s.Lease(agent, r.lastServed[queue])
	if found && agent.Run == 0 {
		r.lastServed[queue] = t.Run
	}
	return protocol.Fence{Task: t.ID, Token: t.Token}, nil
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

// agentTTL is how long a silent agent stays listed. It spans a few announcements.
const agentTTL = 5 * time.Second

// An agentRegistry lists the agents that have announced themselves lately. It is only for
// display: leases decide who works on what.
type agentRegistry struct {
	mu     sync.Mutex
	agents map[string]bb.Agent
}

func (r request) announce(agent bb.Agent) (none, error) {
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	if r.registry.agents == nil {
		r.registry.agents = map[string]bb.Agent{}
	}
	agent.Seen = r.now()
	r.registry.agents[agent.ID] = agent
	maps.DeleteFunc(r.registry.agents, func(_ string, a bb.Agent) bool { return r.agentGone(a) })
	return none{}, nil
}

func (s *Server) agentGone(a bb.Agent) bool { return a.Slots == 0 || s.now().Sub(a.Seen) > agentTTL }

func (s *Server) connectedAgents() []bb.Agent {
	s.registry.mu.Lock()
	defer s.registry.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.registry.agents)), s.agentGone)
}

// rolesWithoutAgent returns the roles that have a task of the run ready, and no agent to lease it.
func (s *Server) rolesWithoutAgent(tx *store.Tx, run bb.Run) (roles []string) {
	for _, role := range tx.Rules(run.Rules).Roles {
		if t, ready := tx.FirstReady(run.Team, role.Name, run.ID); ready && t.Run == run.ID && !protocol.CanLease(s.connectedAgents(), t) {
			roles = append(roles, role.Name)
		}
	}
	return roles
}

func (r request) agents(none) ([]bb.Agent, error) {
	agents := r.connectedAgents()
	slices.SortFunc(agents, func(a, b bb.Agent) int { return strings.Compare(a.ID, b.ID) })

	return read(r, func(tx *store.Tx) ([]bb.Agent, error) {
		leased := map[string][]bb.Task{}
		for _, t := range leasedTasks(tx) {
			leased[t.Agent] = append(leased[t.Agent], t)
		}
		for i := range agents {
			a := &agents[i]
			a.State, a.Tasks, a.Delay = "idle", nil, ""
			for _, t := range leased[a.ID] {
				a.State, a.Tasks, a.Delay = "busy", append(a.Tasks, t.ID), cmp.Or(a.Delay, t.Delay)
			}
		}
		return agents, nil
	})
}
