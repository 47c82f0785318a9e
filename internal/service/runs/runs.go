// Package runs starts a run, resumes one, works it in this process, and resolves its
// result. The command line, HTTP, MCP and package roles all call it.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Start posts the first entry of a run, which by default is a goal. The run's views
// also draw on the boards in reads.
func Start(ctx context.Context, board *bb.Client, rules bb.Rules, first bb.Entry, reads ...string) (bb.Run, error) {
	first.Kind, first.Author = cmp.Or(first.Kind, bb.KindGoal), cmp.Or(first.Author, protocol.DefaultAuthor)
	return board.Start(ctx, WithReads(rules, reads...), first)
}

// Attach makes rules the team of a board. If requireScope is set, it first says whether the
// board refuses entries with no scope, so that none starts a run in between.
func Attach(ctx context.Context, board *bb.Client, name string, rules bb.Rules, requireScope *bool) (bb.Board, error) {
	if requireScope != nil {
		// It is harmless to repeat, and a caller's request id is for the attach.
		if err := board.RequireScope(wire.WithRequestID(ctx, ""), name, *requireScope); err != nil {
			return bb.Board{}, err
		}
	}
	return board.Attach(ctx, name, rules)
}

// Resume returns a run so that t can go on with it, unless it is another team's, or t has been
// edited in a way that breaks it.
func Resume(ctx context.Context, board *bb.Client, t *team.Team, id bb.EntryID) (bb.Run, error) {
	run, err := board.Run(ctx, id)
	if err != nil {
		return run, err
	}
	if run.Team != t.Declared.Team {
		return run, bb.ErrInvalid.With("run %s belongs to team %s, not %s; name its team with --team", run.ID, run.Team, t.Declared.Team)
	}
	breaks, err := breaksIn(ctx, board, t, run)
	if len(breaks) == 0 {
		return run, err
	}
	why := breaks[0].Message
	if len(breaks) > 1 {
		why += fmt.Sprintf(" (and %d more, which coordinator check lists)", len(breaks)-1)
	}
	return run, bb.ErrInvalid.With("the team file has changed, and cannot finish run %s: %s.\n%s", run.ID, why, WaysForward(run.ID.String(), "FILE"))
}

// LocalAgent returns the agent that works a team's runs in this process. It is nil
// with no slots, or if people and other programs work every role.
func LocalAgent(t *team.Team, slots int, log *zap.Logger) (*agent.Agent, error) {
	if slots == 0 || !slices.ContainsFunc(t.Declared.Roles, func(r bb.Role) bool { return r.Person == nil && r.External == nil }) {
		return nil, nil
	}
	return agent.New(t, agent.Options{Slots: slots, Logger: log})
}

// StandInAgent returns an agent whose models, tools and programs are a stand-in. It is nil if people work every role.
func StandInAgent(t *team.Team, slots int, standIn *agent.StandIn) (*agent.Agent, error) {
	if !slices.ContainsFunc(t.Declared.Roles, func(r bb.Role) bool { return r.Person == nil }) {
		return nil, nil
	}
	return agent.New(t, agent.Options{Slots: slots, StandIn: standIn})
}

// Work has the agent, if there is one, work a run for as long as await takes; for the zero
// Run it works all. It returns the run that await does, or after an error the one it was
// given. [bb.Client.Wait] is the usual await. Interrupted turns that are in the run's way are worked first.
func Work(ctx context.Context, board *bb.Client, a *agent.Agent, run bb.Run, await awaitFunc) (bb.Run, error) {
	if a == nil || !run.Serial {
		return work(ctx, board, a, run, await)
	}
	ctx, stop := context.WithCancelCause(ctx)
	var clearing sync.WaitGroup
	defer clearing.Wait()
	defer stop(nil)
	clearing.Go(func() { stop(keepWayClear(ctx, board, a, run.ID)) })
	latest, err := work(ctx, board, a, run, await)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, bb.ErrConflict) {
		err = cause
	}
	return latest, err
}

type awaitFunc = func(context.Context, bb.EntryID) (bb.Run, error)

func work(ctx context.Context, board *bb.Client, a *agent.Agent, run bb.Run, await awaitFunc) (bb.Run, error) {
	group, ctx := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(ctx)
	defer stop()
	if a != nil {
		group.Go(func() error { return a.Work(working, board, run.ID) })
	}
	var latest bb.Run
	group.Go(func() (err error) {
		defer stop()
		latest, err = await(ctx, run.ID)
		return err
	})
	if err := group.Wait(); err != nil {
		return run, err
	}
	return latest, nil
}

// WorkToEnd is [Work] that goes on while the run waits for a person, or its coordinator is away.
func WorkToEnd(ctx context.Context, board *bb.Client, a *agent.Agent, run bb.Run) error {
	_, err := Work(ctx, board, a, run, func(ctx context.Context, id bb.EntryID) (bb.Run, error) {
		for {
			run, err := board.Wait(ctx, id)
			if err == nil && run.Ended() || err != nil && !errors.Is(err, bb.ErrUnavailable) {
				return run, err
			}
			_ = timing.Sleep(ctx, time.Second) // Wait returns the error
		}
	})
	return err
}
