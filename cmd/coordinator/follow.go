package main

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// follow works the run and shows its progress, until it ends or needs a person who
// is not at the terminal. Then it reports it.
func (l *launch) follow(ctx context.Context, board *bb.Client, run bb.Run, screen *screen) error {
	cli.Note("run %s on board %s, team %s", run.ID, run.Board, run.Team)
	if l.resume != 0 && run.Leased > 0 {
		cli.Note("%s still leased. One whose agent is gone starts again when its lease runs out.", cli.Count(run.Leased, "task"))
	}
	rested, err := l.await(ctx, board, run, screen)
	if ctx.Err() != nil {
		cli.Note("Interrupted. Nothing is lost; finish the run with:\n  %s", l.resumeCommand(run.ID))
		if slices.Contains(l.each, documents.StandardInput) {
			cli.Note("Give it the same standard input.")
		}
		return cli.Interrupted
	}
	if err != nil {
		return err
	}
	return l.report(ctx, board, rested)
}

func (l *launch) await(ctx context.Context, board *bb.Client, run bb.Run, screen *screen) (bb.Run, error) {
	batch, err := l.postItems(ctx, board, run)
	if err != nil {
		return run, err
	}
	p := newProgress(board, run, screen, l.CommandLine("agent", "--team", l.teamName), batch)
	if err := p.start(ctx, l.resume != 0); err != nil {
		return run, err
	}
	ctx, rested := context.WithCancel(ctx)
	defer rested()
	group, ctx := errgroup.WithContext(ctx)
	if l.agent != nil {
		group.Go(func() error { return l.agent.WorkOn(ctx, board, p.run.ID) })
	}
	group.Go(func() (err error) {
		defer rested()
		person := newPrompter(board)
		for more := true; more && err == nil; {
			if run, err = p.untilRest(ctx); err == nil {
				more, err = person.unblock(ctx, run)
			}
		}
		return err
	})
	err = group.Wait()
	return run, err
}

func (l *launch) resumeCommand(run bb.EntryID) string {
	words := []string{"coordinator", "run", "--team", l.teamName, "--resume", run.String()}
	for _, path := range l.each {
		words = append(words, "--each", path)
	}
	if l.docs != "" {
		words = append(words, "--docs", l.docs)
	}
	if l.slots != defaultSlots {
		words = append(words, "--slots", strconv.Itoa(l.slots))
	}
	return l.CommandLine(words...)
}
