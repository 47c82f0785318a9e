package roles

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Run gives the agent's team a goal, and works that run until it ends or waits
// for a person. The goal needs only its Text: by default it is of kind goal, on a
// new board.
//
// A run that goes wrong is no error, so look at its State. If ctx ends first, the
// run is returned with the error, and any agent of the team can finish it.
func (a *Agent) Run(ctx context.Context, board *bb.Client, goal bb.Entry) (bb.Run, error) {
	goal.Kind = cmp.Or(goal.Kind, bb.KindGoal)
	run, err := board.Start(ctx, a.team.Rules(), goal)
	if err != nil {
		return run, err
	}
	id := run.ID
	group, ctx := errgroup.WithContext(ctx)
	working, rested := context.WithCancel(ctx)
	group.Go(func() error { return a.WorkOn(working, board, id) })
	group.Go(func() error {
		defer rested()
		ended, err := board.Wait(ctx, id)
		if err == nil {
			run = ended
		}
		return err
	})
	err = group.Wait()
	return run, err
}
