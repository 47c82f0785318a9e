package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// refresh reruns the stale results of the team, oldest first. It goes on past one that does not end
// done, and returns the first such exit code.
func (c *rerunCommand) refresh(ctx context.Context, board *bb.Client) error {
	t, err := team.Load(c.given.teamName)
	if err != nil {
		return err
	}
	s := staleSearch{app: c.given.app, origins: c.origins, board: c.board, team: t.Declared.Team, sync: true}
	if c.given.docs != "" {
		if _, err := c.given.syncDocs(ctx, board); err != nil {
			return err
		}
	}
	var stale []bb.EntryID
	failure := s.find(ctx, board, func(row bb.Stale) error {
		stale = append(stale, row.Run)
		return nil
	})
	if _, told := errors.AsType[cli.Exit](failure); failure != nil && !told {
		return failure
	}
	stale = slices.Compact(slices.Sorted(slices.Values(stale)))
	cli.Note("Team %s has %s.", s.team, cli.Count(len(stale), "stale result"))
	c.given.docs = "" // each run keeps the folder that it read
	for _, id := range stale {
		err := c.refreshOne(ctx, board, id)
		if _, told := errors.AsType[cli.Exit](err); ctx.Err() != nil {
			return err
		} else if err != nil && !told {
			cli.Note("run %s: %v", id, err)
			err = cli.Failed
		}
		failure = cmp.Or(failure, err)
	}
	if c.dryRun || len(stale) == 0 { // no answer has changed
		return failure
	}
	return cmp.Or(failure, c.noteNewlyStale(ctx, board, s.team, stale))
}

// noteNewlyStale names a result that the refresh has put in doubt. To rerun those too could redo a whole conversation unasked.
func (c *rerunCommand) noteNewlyStale(ctx context.Context, board *bb.Client, team string, refreshed []bb.EntryID) error {
	for row, err := range board.Stale(ctx, bb.Filter{Board: c.board}) {
		if _, tried := slices.BinarySearch(refreshed, row.Run); err == nil && (tried || row.Team != team) {
			continue
		}
		if err == nil {
			cli.Note("Results that rest on those, such as that of run %s, are now stale in turn. Give this command again to refresh them.", row.Run)
		}
		return err
	}
	return nil
}

// refreshOne leaves a run alone while a rerun of it is open, since another would cancel that.
func (c *rerunCommand) refreshOne(ctx context.Context, board *bb.Client, id bb.EntryID) error {
	run, err := board.Run(ctx, id)
	if err != nil {
		return err
	}
	if run.LastRerun != 0 {
		if last, err := board.Run(ctx, run.LastRerun); err == nil && !last.Ended() {
			return bb.ErrConflict.With("its rerun %s is still %s; finish that with: %s", last.ID, last.State, c.given.resumeCommand(last.ID))
		}
	}
	return c.rerun(ctx, board, id)
}
