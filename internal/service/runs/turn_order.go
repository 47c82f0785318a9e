package runs

import (
	"context"
	"errors"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

const (
	// turnCheckInterval is how often a run that takes turns looks at the one in its way.
	turnCheckInterval = 250 * time.Millisecond
	// workerPatience is how long that one may lack a worker. A coordinator that has just started knows of none.
	workerPatience = 3 * time.Second
)

// ClearWay has the agent work the interrupted turns that are in a run's way, and tells began of each. It returns
// the run once its turn has come, a person holds it, or the turn in its way has agents of its own. If the agent
// cannot finish that turn, the error is an [bb.ErrConflict] that names it.
func ClearWay(ctx context.Context, board *bb.Client, a *agent.Agent, id bb.EntryID, began func(bb.EntryID)) (bb.Run, error) {
	for {
		run, err := board.Run(ctx, id)
		if err != nil || run.Behind == 0 || run.OnHold || a == nil {
			return run, err
		}
		attended, err := isAttended(ctx, board, run.Team, run.Behind)
		if err != nil || attended {
			return run, err
		}
		if err = finishTurn(ctx, board, a, run.Behind, began); errors.Is(err, bb.ErrInvalid) {
			err = bb.ErrConflict.With("run %s waits for its turn behind run %s, which was interrupted and cannot be worked here: %v\n"+
				"Once that has ended, go on with: coordinator run --team FILE --resume %[1]s", run.ID, run.Behind, err)
		}
		if err != nil {
			return run, err
		}
	}
}

// isAttended reports whether agents are connected that work a run, and each of its ready tasks.
func isAttended(ctx context.Context, board *bb.Client, team string, id bb.EntryID) (bool, error) {
	agents, err := board.Agents(ctx)
	if err != nil || !protocol.CanLease(agents, bb.Task{Team: team, Run: id}) {
		return false, err
	}
	run, err := board.Run(ctx, id)
	return !run.LacksAgent, err
}

// finishTurn works a run until it comes to rest. The error is an [bb.ErrInvalid] if the agent cannot take it there.
func finishTurn(ctx context.Context, board *bb.Client, a *agent.Agent, id bb.EntryID, began func(bb.EntryID)) error {
	run, err := Resume(ctx, board, a.Team(), id)
	if err != nil {
		return err
	}
	if posting, err := PostingTask(ctx, board, run); err != nil {
		return err
	} else if posting.State.Open() {
		return bb.ErrInvalid.With("it has items still to post. Finish it with coordinator run --team FILE --resume %s --each PATH, or stop it with coordinator cancel %[1]s", id)
	}
	began(id)
	run, err = work(ctx, board, a, run, func(ctx context.Context, id bb.EntryID) (bb.Run, error) {
		return waitWhileAttended(ctx, board, id, workerPatience)
	})
	if err == nil && run.State == bb.RunRunning {
		err = bb.ErrInvalid.With("%s. Start a worker for it, or stop the run with coordinator cancel %s", run.Reason, id)
	}
	return err
}

// waitWhileAttended is [bb.Client.Wait] that also returns once the run has lacked an agent at two looks in a row.
func waitWhileAttended(ctx context.Context, board *bb.Client, id bb.EntryID, between time.Duration) (bb.Run, error) {
	for lacked := false; ; {
		waiting, stop := context.WithTimeout(ctx, between)
		run, err := board.Wait(waiting, id)
		stop()
		if errors.Is(err, context.DeadlineExceeded) {
			run, err = board.Run(ctx, id)
		}
		lacks := run.LacksAgent
		if err != nil || run.State != bb.RunRunning || lacked && lacks {
			return run, err
		}
		lacked = lacks
	}
}

// keepWayClear calls [ClearWay] until ctx ends, since a run that has waited for a person must queue again.
// It leaves any error but a conflict to whoever awaits the run.
func keepWayClear(ctx context.Context, board *bb.Client, a *agent.Agent, id bb.EntryID) error {
	for ctx.Err() == nil {
		if _, err := ClearWay(ctx, board, a, id, func(bb.EntryID) {}); errors.Is(err, bb.ErrConflict) {
			return err
		}
		_ = timing.Sleep(ctx, turnCheckInterval) // the loop ends with ctx
	}
	return nil
}
