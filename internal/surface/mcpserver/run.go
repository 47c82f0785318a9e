package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const usualWait = 20 // seconds

type runArgs struct {
	Team  teamName `json:"team"`
	Goal  string   `json:"goal" jsonschema:"what to do or answer"`
	Wait  *count   `json:"wait,omitempty" jsonschema:"seconds to wait for the result, at most 50; default 20, or 0 for queued work"`
	Board string   `json:"board,omitempty" jsonschema:"leave out for the shared board"`
}

func (c *call) run(in runArgs) (string, error) {
	if strings.TrimSpace(in.Goal) == "" {
		return "", bb.ErrInvalid.With("the goal is empty")
	}
	team := c.teams[string(in.Team)]
	if _, err := c.agentFor(team); err != nil { // before a run is left that nobody can work
		return "", err
	}
	goal := bb.Entry{Board: c.boardOr(in.Board), Scope: c.options.Scope, Kind: bb.KindGoal, Author: c.author(), Text: in.Goal}
	run, err := c.board.Start(c.ctx, team.Rules(), goal)
	if err != nil {
		return "", err
	}
	if in.Wait == nil && external(team) != nil {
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
		return c.runs(in.Before)
	}
	run, err := c.board.Run(c.ctx, in.Run)
	if errors.Is(err, bb.ErrNotFound) || err == nil && !c.seesRun(run) {
		return "", bb.ErrNotFound.With("there is no run %s", in.Run)
	}
	if err == nil && in.Cancel {
		run, err = c.board.Cancel(c.ctx, run.ID)
	}
	if err == nil {
		err = c.takeUp(run)
	}
	if err != nil {
		return "", err
	}
	wait := usualWait * time.Second
	if in.Wait != nil {
		wait = seconds(*in.Wait)
	}
	waiting, stop := context.WithTimeout(c.ctx, wait)
	defer stop()
	if run, err = c.await(waiting, run.ID, func(r bb.Run) bool { return r.State != bb.RunRunning }); waiting.Err() != nil {
		run, err = c.board.Run(c.ctx, in.Run)
	}
	if err != nil {
		return "", err
	}
	return c.report(run)
}

func (c *call) seesRun(run bb.Run) bool { return c.reader().Sees(bb.Entry{Scope: run.Scope}) }

// await returns the run once it is as wanted.
func (s *Server) await(ctx context.Context, id bb.EntryID, wanted func(bb.Run) bool) (bb.Run, error) {
	seq, err := s.board.Seq(ctx)
	if err != nil {
		return bb.Run{}, err
	}
	run, err := s.board.Run(ctx, id)
	if err != nil || wanted(run) {
		return run, err
	}
	for change, err := range s.board.Watch(ctx, bb.Filter{Board: run.Board, Run: id}, seq) {
		if err == nil && change.Entry == 0 && change.Task == 0 && change.Call == 0 {
			run, err = s.board.Run(ctx, id)
		}
		if err != nil || wanted(run) {
			return run, err
		}
	}
	return run, ctx.Err()
}
