package main

import (
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/cli"
)

// follow works the run, shows its progress until it ends, and reports it.
func (l *launch) follow(ctx context.Context, board *bb.Client, run bb.Run, screen *screen) error {
	cli.Note("run %s on board %s, team %s", run.ID, run.Board, run.Team)
	if !run.Ended() {
		if l.resume != 0 && run.Leased > 0 {
			cli.Note("%s still leased. One whose agent is gone starts again when its lease runs out.", cli.Count(run.Leased, "task"))
		}
		err := l.await(ctx, board, run, screen)
		if ctx.Err() != nil {
			cli.Note("Interrupted. Nothing is lost; finish the run with:\n  %s", l.resumeCommand(run.ID))
			return cli.Interrupted
		}
		if err != nil {
			return err
		}
	}
	return l.report(ctx, board, run.ID)
}

func (l *launch) await(ctx context.Context, board *bb.Client, run bb.Run, screen *screen) error {
	defer screen.setStatus("")
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	group, ctx := errgroup.WithContext(ctx)

	p := newProgress(board, run, screen, l.CommandLine("agent", "--team", l.teamName))
	group.Go(func() error { defer ended(); return p.watch(ctx) })
	group.Go(func() error { p.keepShowing(ctx); return nil })
	if l.agent != nil {
		group.Go(func() error { return l.agent.WorkOn(ctx, board, run.ID) })
	}
	return group.Wait()
}

func (l *launch) resumeCommand(run bb.EntryID) string {
	words := []string{"coordinator", "run", "--team", l.teamName, "--resume", run.String()}
	if l.docs != "" {
		words = append(words, "--docs", l.docs)
	}
	if l.slots != defaultSlots {
		words = append(words, "--slots", strconv.Itoa(l.slots))
	}
	return l.CommandLine(words...)
}
