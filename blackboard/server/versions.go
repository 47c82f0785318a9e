package server

import (
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// otherVersions are the connected agents of one agent's team whose team file differs from its own.
// It must leave them the tasks of their own runs, even while they are busy.
type otherVersions struct {
	own     string
	agents  []bb.Agent
	unknown bool // there may be more, which have yet to announce themselves
}

func (r request) otherVersions(agent bb.Agent) otherVersions {
	complete := r.registry.hear()
	others := slices.DeleteFunc(r.connectedAgents(), func(a bb.Agent) bool {
		return a.Team != agent.Team || a.File == "" || a.File == agent.File
	})
	return otherVersions{own: agent.File, agents: others, unknown: !complete}
}

// key changes whenever what keep says of the run zero does.
func (o otherVersions) key() string {
	var kept []string
	for _, a := range o.agents {
		if a.Run == 0 {
			kept = append(kept, fmt.Sprintf("%q%q", a.File, a.Roles))
		}
	}
	slices.Sort(kept)
	return fmt.Sprint(o.unknown, slices.Compact(kept))
}

// keep reports whether a role's tasks in a run of the given version are theirs. For the
// run zero, it reports whether that is so in every run of the version.
func (o otherVersions) keep(version, role string, run bb.EntryID) bool {
	if version == "" || version == o.own {
		return false
	}
	return o.unknown || slices.ContainsFunc(o.agents, func(a bb.Agent) bool {
		return a.File == version && protocol.CanLease([]bb.Agent{a}, bb.Task{Team: a.Team, Role: role, Run: run})
	})
}
