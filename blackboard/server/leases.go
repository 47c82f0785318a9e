package server

import (
	"maps"
	"math"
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
	var runs []bb.EntryID
	if r.caller != nil {
		runs = r.scopeRuns.of(r.store, r.caller.Scope)
	}
	return r.leaseDetails(write(r, func(s schedule.Step) (protocol.Fence, error) { return r.grant(s, agent, runs) }))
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
		return r.grant(s, *in.Next, nil)
	}))
}

// grant leases the next ready task, taking runs in turn. A limited caller gets a task only
// from the given runs. If no task is ready, the fence is zero.
func (r request) grant(s schedule.Step, agent bb.Agent, runs []bb.EntryID) (protocol.Fence, error) {
	queue, err := queueOf(agent)
	if err != nil {
		return protocol.Fence{}, err
	}
	roundRobin := agent.Run == 0
	if r.caller != nil {
		queue += " in " + r.caller.Scope
		if agent.Run = nextRun(s.Tx, agent, runs, r.lastServed[queue]); agent.Run == 0 {
			return protocol.Fence{}, nil
		}
	}
	t, found := s.Lease(agent, r.lastServed[queue])
	if found && roundRobin {
		r.lastServed[queue] = t.Run
	}
	return protocol.Fence{Task: t.ID, Token: t.Token}, nil
}

// nextRun picks among runs, which are sorted: the agent's own if it has one, or else the
// first with a task ready, starting after the last one served. It returns zero for none.
func nextRun(tx *store.Tx, agent bb.Agent, runs []bb.EntryID, last bb.EntryID) bb.EntryID {
	if _, among := slices.BinarySearch(runs, agent.Run); among {
		return agent.Run
	} else if agent.Run != 0 {
		return 0
	}
	after, _ := slices.BinarySearch(runs, last+1)
	for _, runs := range [][]bb.EntryID{runs[after:], runs[:after]} {
		// Each pass jumps to the next run with a ready task, then to the next run of this scope.
		for len(runs) > 0 {
			ready := bb.EntryID(math.MaxUint64)
			for _, role := range agent.Roles {
				if t, found := tx.FirstReady(agent.Team, role, runs[0]); found {
					ready = min(ready, t.Run)
				}
			}
			i, among := slices.BinarySearch(runs, ready)
			if among {
				return ready
			}
			runs = runs[i:]
		}
	}
	return 0
}

// scopeRuns lists the runs of each scope, across boards. It is derived data, built when
// a limited caller first asks for a lease.
type scopeRuns struct {
	mu   sync.Mutex
	last bb.EntryID
	ids  map[string][]bb.EntryID
}

func (s *scopeRuns) of(file *store.Store, scope string) []bb.EntryID {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids == nil {
		s.ids = map[string][]bb.EntryID{}
	}
	_ = file.Read(func(tx *store.Tx) error { // the write that follows will hit any error too
		for run := range tx.Runs(uint64(s.last)) {
			s.last, s.ids[run.Scope] = run.ID, append(s.ids[run.Scope], run.ID)
		}
		return nil
	})
	return s.ids[scope]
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
		leased := map[string][]bb.TaskID{}
		for _, id := range tx.Due(time.Time{}) {
			if t, _ := tx.Task(id); t.State == bb.TaskLeased {
				leased[t.Agent] = append(leased[t.Agent], id)
			}
		}
		for i := range agents {
			a := &agents[i]
			a.State, a.Tasks = "idle", slices.Sorted(slices.Values(leased[a.ID]))
			if len(a.Tasks) > 0 {
				a.State = "busy"
			}
		}
		return agents, nil
	})
}
