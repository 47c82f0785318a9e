package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/service/runs"
)

const defaultWait = 20 // seconds

type runArgs struct {
	Team  teamName `json:"team"`
	Goal  string   `json:"goal" jsonschema:"what to do or answer"`
	Wait  *count   `json:"wait,omitempty" jsonschema:"seconds to wait for the result, at most 50; default 20, or 0 for queued work"`
	Board string   `json:"board,omitempty" jsonschema:"leave out for the shared board"`
}

func (c *call) run(in runArgs) (string, error) {
	t := c.teams[string(in.Team)]
	goal := bb.Entry{Board: c.boardOr(in.Board), Kind: bb.KindGoal, Author: c.author(), Text: in.Goal}
	agent, agentErr := runs.LocalAgent(t, c.options.Slots, nil) // checked first, so as not to start a run that nobody can work
	if err := cmp.Or(contract.CheckStart(t.Rules(), goal), agentErr); err != nil {
		return "", err
	}
	run, unlist, err := agent.Expect(c.ctx, c.board.Client, func() (bb.Run, error) { return runs.Start(c.ctx, c.board.Client, t.Rules(), goal) })
	if err != nil {
		return "", err
	}
	defer unlist()
	if in.Wait == nil && externalRoles(t) != nil {
		in.Wait = new(count)
	}
	text, err := c.follow(followArgs{Run: run.ID, Wait: in.Wait})
	if err != nil {
		err = fmt.Errorf("run %s has started, so call follow and not run again: %w", run.ID, err)
	}
	return text, err
}

type followArgs struct {
	Run    bb.EntryID `json:"run,omitempty" jsonschema:"a run's id, such as e7"`
	Wait   *count     `json:"wait,omitempty" jsonschema:"seconds to wait for its end, at most 50; default 20"`
	Cancel bool       `json:"cancel,omitempty" jsonschema:"stop the run for good"`
	Before bb.EntryID `json:"before,omitempty" jsonschema:"list only runs older than this id"`
}

func (c *call) follow(in followArgs) (string, error) {
	if in.Run == 0 && in.Cancel {
		return "", bb.ErrInvalid.With("give the run to cancel")
	} else if in.Run == 0 {
		return c.listRuns(in.Before)
	}
	run, err := c.board.Run(c.ctx, in.Run)
	if err == nil && in.Cancel {
		run, err = c.board.Cancel(c.ctx, run.ID)
	}
	if err == nil {
		err = c.workLocally(run)
	}
	if err != nil {
		return "", err
	}
	wait := defaultWait * time.Second
	if in.Wait != nil {
		wait = seconds(*in.Wait)
	}
	waiting, stop := context.WithTimeout(c.ctx, wait)
	defer stop()
	if run, err = c.board.Wait(waiting, run.ID); waiting.Err() != nil {
		run, err = c.board.Run(c.ctx, in.Run)
	}
	if err != nil {
		return "", err
	}
	return c.report(run)
}

// report says where a run stands, what to do next, and what its result is.
func (c *call) report(run bb.Run) (string, error) {
	text := fmt.Sprintf("Run %s of team %s is %s.\n", run.ID, clipLine(run.Team, 20), runStatus(run))
	if run.Reason != "" && run.State != bb.RunRunning && run.State != bb.RunDone {
		text += quoted(clipLine(run.Reason, c.budget/6)) + "\n"
	}
	switch run.State {
	case bb.RunRunning:
		return text + c.idleAdvice(run) + fmt.Sprintf("For its result, call follow with run %s.", run.ID), nil
	case bb.RunWaiting, bb.RunEscalated:
		text += "It needs a person, who can answer with: coordinator inbox\n"
		if run.State == bb.RunWaiting && c.mayCallTools(run) {
			text += "Do not start it again or do its work yourself, since a tool call may have taken effect.\n"
		}
	case bb.RunCancelled, bb.RunLimit:
		if c.mayCallTools(run) { // the inbox is closed to an assistant, so it cannot know more
			text += "If a tool call was under way, it may have taken effect. A person can check with: coordinator inbox\n"
		}
	}
	if run.Result == 0 {
		return text, nil
	}
	r, err := runs.Resolve(c.ctx, c.board.Client, run)
	if errors.Is(err, bb.ErrNotFound) {
		return text + "Its result is not open to you, or was retracted.", nil
	} else if err != nil {
		return "", err
	}
	if run.ReplacedBy != 0 {
		text += fmt.Sprintf("It has been rerun, and run %s has the newer result.\n", run.ReplacedBy)
	}
	if len(r.Stale) > 0 {
		text += "Its result is stale: a source that it rests on has changed since.\n"
	}
	var sources strings.Builder
	for _, source := range r.Sources {
		sources.WriteString("\n" + clipLine(runs.Describe(source), excerptTokens))
	}
	if sources.Len() > 0 {
		text += clip("Its result rests on:"+sources.String(), c.budget/4) + "\n"
	}
	return c.appendEntry(text, *r.Result, 0), nil
}

// mayCallTools reports whether a run's team has tools, or is not one that this server knows.
func (c *call) mayCallTools(run bb.Run) bool {
	t := c.teams[run.Team]
	return t == nil || len(t.Tools) > 0
}

func runStatus(run bb.Run) string {
	if run.State != bb.RunRunning {
		return string(run.State)
	}
	return fmt.Sprintf("running, with %d of %d tasks finished and %d leased", run.Tasks-run.Open, run.Tasks, run.Leased)
}

// idleAdvice says how to get a run worked, if nobody is working on it.
func (c *call) idleAdvice(run bb.Run) string {
	c.runner.mu.Lock()
	defer c.runner.mu.Unlock()
	switch t := c.teams[run.Team]; {
	case run.Leased > 0 || run.Reason == "":
		return ""
	case t != nil && externalRoles(t) != nil:
		return "Its work is queued until an assistant calls lease.\n"
	case c.runner.working[run.ID]:
		return ""
	}
	return fmt.Sprintf("Nobody is working on it. A person can start: agent --team %s, or with that team's file.\n", clipLine(run.Team, 20))
}

// listRuns lists the runs of every board, since the queue spans them all.
func (c *call) listRuns(before bb.EntryID) (string, error) {
	return page(c, c.board.Runs(c.ctx, bb.Filter{Newest: true, After: uint64(before)}), "There are no runs.", func(run bb.Run) row {
		goal, err := c.board.Entry(c.ctx, run.ID)
		if err != nil {
			goal.Text = "(its goal cannot be read)"
		}
		text := fmt.Sprintf("Run %s of team %s is %s | %s\n", run.ID, clipLine(run.Team, 20), runStatus(run), clipLine(goal.Content(), 50))
		return row{text, "before " + run.ID.String()}
	})
}

// A teamName is an argument whose schema allows only the server's teams.
type teamName string

// loadTeams returns the named teams, and each built-in team whose name is not taken.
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

// externalRoles returns the roles of a team that assistants may work.
func externalRoles(t *team.Team) (names []string) {
	for _, role := range t.Rules().Roles {
		if role.External != nil {
			names = append(names, role.Name)
		}
	}
	return names
}

// workLocally works a run to its end in the background, if this server has the run's
// team file. That way a run does not depend on the process that started it.
func (c *call) workLocally(run bb.Run) error {
	runTeam := c.teams[run.Team]
	if runTeam == nil || run.Ended() {
		return nil
	}
	rules, err := c.board.Rules(c.ctx, run.Rules)
	if err != nil || rules.File != runTeam.Rules().File {
		return err
	}
	agent, err := runs.LocalAgent(runTeam, c.options.Slots, c.options.Logger)
	if agent == nil {
		c.options.Logger.Debug("the run is left to others", zap.Stringer("run", run.ID), zap.Error(err))
		return nil
	}
	s := c.runner
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.working[run.ID] {
		s.working[run.ID] = true
		s.active.Go(func() {
			if err := runs.WorkToEnd(s.lifetime, s.board.Client, agent, run); err != nil && s.lifetime.Err() == nil {
				s.options.Logger.Warn("cannot work the run", zap.Stringer("run", run.ID), zap.Error(err))
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.working, run.ID)
		})
	}
	return nil
}
