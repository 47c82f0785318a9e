package server

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// agentTTL is how long a silent agent stays listed. It spans a few announcements.
const agentTTL = 5 * time.Second

// rollCall is how long it takes to hear from every agent, after a time in which none could be heard.
const rollCall = 2 * protocol.AnnounceEvery

// An agentRegistry lists the agents that have announced themselves lately. It decides which
// agent a task waits for, but only a lease gives the right to work on one.
type agentRegistry struct {
	mu       sync.Mutex
	agents   map[string]bb.Agent
	heard    time.Time // from any agent, last
	complete time.Time // when the roll call ends

}

// hear notes that an agent has been heard from, and reports whether all the others have been too.
// After a silence, such as a restart or a failover, they have not. Agents announce themselves in
// real time, so this does not read Options.Now, which may stand still.
func (r *agentRegistry) hear() (complete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if now.Sub(r.heard) > agentTTL {
		r.complete = now.Add(rollCall)
	}
	r.heard = now
	return !now.Before(r.complete)
}

func (r request) announce(agent bb.Agent) (none, error) {
	r.registry.hear()
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	if r.registry.agents == nil {
		r.registry.agents = map[string]bb.Agent{}
	}
	agent = r.caller.own(agent)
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
		v, leased, known := r.viewer(tx), map[string][]bb.Task{}, map[string]bool{}
		for _, t := range leasedTasks(tx) {
			if v.checkRun(t.Run) == nil {
				leased[t.Agent] = append(leased[t.Agent], v.task(t))
			}
		}
		agents = slices.DeleteFunc(agents, func(a bb.Agent) bool {
			if _, asked := known[a.Team]; !asked {
				known[a.Team] = v.knows(func(team, _ string) bool { return team == a.Team })
			}
			return !known[a.Team] || a.Run != 0 && v.checkRun(a.Run) != nil
		})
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
