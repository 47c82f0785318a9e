package mcpserver

import (
	"cmp"
	"maps"
	"slices"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// A teamName is an argument that its schema holds to the teams on offer.
type teamName string

// loadTeams returns the built-in teams and the named ones, which replace any of their name.
func loadTeams(named []string) (map[string]*team.Team, error) {
	teams := map[string]*team.Team{}
	for _, path := range named {
		t, err := team.Load(path)
		if err != nil {
			return nil, err
		}
		name := t.Rules().Team
		if teams[name] != nil {
			return nil, bb.ErrInvalid.With("two of the teams are named %s; the second is %s", name, path)
		}
		teams[name] = t
	}
	for _, name := range configs.Teams() {
		builtIn, err := team.BuiltIn(name)
		if err != nil {
			return nil, err
		}
		teams[name] = cmp.Or(teams[name], builtIn)
	}
	return teams, nil
}

func (s *Server) teamNames() []string { return slices.Sorted(maps.Keys(s.teams)) }

// external returns the roles of a team that assistants may work.
func external(t *team.Team) (names []string) {
	for _, role := range t.Rules().Roles {
		if role.External != nil {
			names = append(names, role.Name)
		}
	}
	return names
}

// workLocally has this process work a run to its end, if the run's team file is one that
// it was started with. So a run does not depend on the process that started it.
func (c *call) workLocally(run bb.Run) error {
	t := c.teams[run.Team]
	if t == nil || run.Ended() {
		return nil
	}
	rules, err := c.board.Rules(c.ctx, run.Rules)
	if err != nil || rules.File != t.Rules().File {
		return err
	}
	agent, err := runs.LocalAgent(t, c.options.Slots, c.options.Logger)
	if agent == nil {
		c.options.Logger.Debug("the run is left to others", zap.Stringer("run", run.ID), zap.Error(err))
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.working[run.ID] {
		c.working[run.ID] = true
		c.busy.Go(func() {
			if err := runs.WorkToEnd(c.life, c.board.Client, agent, run); err != nil && c.life.Err() == nil {
				c.options.Logger.Warn("cannot work the run", zap.Stringer("run", run.ID), zap.Error(err))
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.working, run.ID)
		})
	}
	return nil
}
