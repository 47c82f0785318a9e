package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// forgetAfter is a few of an agent's announcements.
const forgetAfter = 5 * time.Second

// A roster is who has been heard from lately. It only informs people: leases,
// not the roster, decide who works on what.
type roster struct {
	mu     sync.Mutex
	agents map[string]bb.Agent
}

func (r request) announce(agent bb.Agent) (none, error) {
	r.roster.mu.Lock()
	defer r.roster.mu.Unlock()
	if r.roster.agents == nil {
		r.roster.agents = map[string]bb.Agent{}
	}
	agent.Seen = r.now()
	r.roster.agents[agent.ID] = agent
	maps.DeleteFunc(r.roster.agents, func(_ string, a bb.Agent) bool { return r.gone(a) })
	return none{}, nil
}

func (s *Server) gone(a bb.Agent) bool { return a.Slots == 0 || s.now().Sub(a.Seen) > forgetAfter }

func (s *Server) connectedAgents() []bb.Agent {
	s.roster.mu.Lock()
	defer s.roster.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.roster.agents)), s.gone)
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
