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

// turnCheckInterval is how often a run that takes turns looks for one in its way that nobody works.
const turnCheckInterval = 250 * time.Millisecond

// ClearWay has the agent work the interrupted turns that are in a run's way, and tells began of each. It returns
// the run once its turn has come, a person holds it, or the turn in its way has an agent of its own.
func ClearWay(ctx context.Context, board *bb.Client, a *agent.Agent, id bb.EntryID, began func(bb.EntryID)) (bb.Run, error) {
	for {
		run, err := board.Run(ctx, id)
		if err != nil || run.Behind == 0 || run.OnHold || a == nil {
			return run, err
		}
		agents, err := board.Agents(ctx)
		if err != nil || protocol.CanLease(agents, bb.Task{Team: run.Team, Run: run.Behind}) {
			return run, err
		}
		earlier, err := checkFinishable(ctx, board, a, run.Behind)
		if errors.Is(err, bb.ErrInvalid) {
			return run, bb.ErrConflict.With("run %s waits for its turn behind run %s, which was interrupted and cannot be worked here: %v\n"+
				"Once that has ended, go on with: coordinator run --team FILE --resume %[1]s", run.ID, run.Behind, err)
		} else if err != nil {
			return run, err
		}
		began(earlier.ID)
		if _, err := work(ctx, board, a, earlier, board.Wait); err != nil {
			return run, err
		}
	}
}

// checkFinishable returns a run, unless the agent could not take it to its end.
func checkFinishable(ctx context.Context, board *bb.Client, a *agent.Agent, id bb.EntryID) (bb.Run, error) {
	run, err := Resume(ctx, board, a.Team(), id)
	if err != nil {
		return run, err
	}
	posting, err := PostingTask(ctx, board, run)
	if err == nil && posting.State.Open() {
		err = bb.ErrInvalid.With("it has items still to post. Finish it with coordinator run --team FILE --resume %s --each PATH, or stop it with coordinator cancel %[1]s", id)
	}
	return run, err
}

// keepWayClear calls [ClearWay] until ctx ends, since a run that has waited for a person must queue again.
func keepWayClear(ctx context.Context, board *bb.Client, a *agent.Agent, id bb.EntryID) error {
	for {
		if _, err := ClearWay(ctx, board, a, id, func(bb.EntryID) {}); errors.Is(err, bb.ErrConflict) {
			return err
		} // whoever awaits the run reports any other error
		if timing.Sleep(ctx, turnCheckInterval) != nil {
			return nil //nolint:nilerr // the run has come to rest
		}
	}
}
