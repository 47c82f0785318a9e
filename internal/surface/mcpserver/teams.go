package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/roles"
)

// A teamName is an argument that its schema holds to the teams on offer.
type teamName string

// loadTeams returns the built-in teams and the named ones, which replace any of their name.
func loadTeams(named []string) (map[string]*roles.Team, error) {
	teams := map[string]*roles.Team{}
	for _, path := range named {
		team, err := roles.Load(path)
		if err != nil {
			return nil, err
		}
		name := team.Rules().Team
		if teams[name] != nil {
			return nil, bb.ErrInvalid.With("two of the teams are named %s; the second is %s", name, path)
		}
		teams[name] = team
	}
	for _, name := range configs.Teams() {
		source, _ := configs.Team(name) // never Load, to which a file of that name would do
		team, err := roles.Parse(name+" (built in)", source)
		if err != nil {
			return nil, err
		}
		teams[name] = cmp.Or(teams[name], team)
	}
	return teams, nil
}

func (s *Server) teamNames() []string { return slices.Sorted(maps.Keys(s.teams)) }

// external returns the roles of a team that assistants may work.
func external(team *roles.Team) (names []string) {
	for _, role := range team.Rules().Roles {
		if role.External != nil {
			names = append(names, role.Name)
		}
	}
	return names
}

// agentFor returns nil if no role of the team is this process's to work.
func (s *Server) agentFor(team *roles.Team) (*roles.Agent, error) {
	ours := func(r bb.Role) bool { return r.Person == nil && r.External == nil }
	if s.options.Slots == 0 || !slices.ContainsFunc(team.Rules().Roles, ours) {
		return nil, nil
	}
	return roles.NewAgent(team, roles.AgentOptions{Slots: s.options.Slots, Logger: s.options.Logger})
}

// takeUp has this process work a run to its end, if the run's team file is one that
// it was started with. So a run does not depend on the process that started it.
func (c *call) takeUp(run bb.Run) error {
	team := c.teams[run.Team]
	if team == nil || run.Ended() {
		return nil
	}
	rules, err := c.board.Rules(c.ctx, run.Rules)
	if err != nil || rules.File != team.Rules().File {
		return err
	}
	agent, err := c.agentFor(team)
	if agent == nil {
		c.options.Logger.Debug("the run is left to others", zap.Stringer("run", run.ID), zap.Error(err))
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.working[run.ID] {
		c.working[run.ID] = true
		c.busy.Go(func() { c.work(agent, run.ID) })
	}
	return nil
}

func (s *Server) work(agent *roles.Agent, run bb.EntryID) {
	ctx, stop := context.WithCancel(s.life)
	defer stop()
	s.busy.Go(func() {
		defer stop()
		for err := error(bb.ErrUnavailable); errors.Is(err, bb.ErrUnavailable) && ctx.Err() == nil; {
			_, err = s.await(ctx, run, bb.Run.Ended)
		}
	})
	if err := agent.WorkOn(ctx, s.board, run); err != nil {
		s.options.Logger.Warn("cannot work the run", zap.Stringer("run", run), zap.Error(err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.working, run)
}
