package server

import (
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

// otherVersions finds none for a worker with no team file, which is told what to do by each run's rules.
func (r request) otherVersions(agent bb.Agent) otherVersions {
	if agent.File == "" || r.caller != nil {
		return otherVersions{}
	}
	complete := r.registry.hear()
	others := slices.DeleteFunc(r.connectedAgents(), func(a bb.Agent) bool {
		return a.Team != agent.Team || a.File == "" || a.File == agent.File
	})
	return otherVersions{own: agent.File, agents: others, unknown: !complete}
}

func (o otherVersions) exist() bool { return o.unknown || len(o.agents) > 0 }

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
