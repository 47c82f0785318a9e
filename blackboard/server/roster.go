package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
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
	agent.Seen = time.Now().UTC()
	r.roster.agents[agent.ID] = agent
	maps.DeleteFunc(r.roster.agents, func(_ string, a bb.Agent) bool { return gone(a) })
	return none{}, nil
}

func gone(a bb.Agent) bool { return a.Slots == 0 || time.Since(a.Seen) > forgetAfter }

func (r request) agents(none) ([]bb.Agent, error) {
	r.roster.mu.Lock()
	agents := slices.DeleteFunc(slices.Collect(maps.Values(r.roster.agents)), gone)
	r.roster.mu.Unlock()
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
