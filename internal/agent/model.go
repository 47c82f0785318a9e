package agent

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// askModel works the task with the role's model.
func (j *job) askModel(ctx context.Context) (protocol.Outcome, error) {
	var a answer
	c, err := j.draft(ctx, &a)
	for round := 1; err == nil && j.role.Check != nil && len(a.Entries) > 0; round++ {
		var v verdict
		switch v, err = j.check(ctx, a, round); {
		case err != nil || v.Pass:
			j.addCaveats(&a)
			return a.Outcome, err
		case v.Unreadable:
			return protocol.Outcome{Cannot: v.Reasons}, nil
		case round > j.role.Check.Revisions:
			return protocol.Outcome{Cannot: fmt.Sprintf("the check still failed after %d revisions: %s", round-1, v.Reasons)}, nil
		}
		revision := gate.Repair(c, &gate.Rejection{Problem: "a check found it " + v.Reasons, Reply: a.reply})
		revision.Purpose = "revision"
		err = j.gate.SendAndRepair(ctx, revision)
	}
	j.addCaveats(&a)
	return a.Outcome, gate.ExplainOverflow(err, j.role.Name, j.role.Budget)
}

// draft gets a first answer, which it leaves in a. It returns the call that asks for another.
func (j *job) draft(ctx context.Context, a *answer) (gate.Call, error) {
	if len(j.role.Tools) > 0 {
		return j.runToolLoop(ctx, a)
	}
	c, err := j.prepare(ctx, func(r *view.Candidates) gate.Call { return j.taskCall(r, a) })
	if err != nil {
		return c, err
	}
	return c, j.gate.SendAndRepair(ctx, c)
}

// maxEpisodes bounds what one task pays for the board's past. If more is needed,
// the next task carries on.
const maxEpisodes = 16

// prepare reads the board and returns the task's call on it. First, while history
// is being left out of that call's view, it condenses the oldest part into episodes.
// If the model for that fails, the call goes without that history, and says so.
func (j *job) prepare(ctx context.Context, callOn func(*view.Candidates) gate.Call) (gate.Call, error) {
	var claimed string
	defer j.unclaim(ctx, &claimed)
	for made := 0; ; {
		r, err := j.read(ctx)
		if err != nil {
			return gate.Call{}, err
		}
		c := callOn(r)
		f, err := j.summariser.Fit(ctx, c)
		if err != nil || made == maxEpisodes {
			return c, err
		}
		writeEpisode := j.summariser.NextEpisode(r, f.View)
		if writeEpisode == nil {
			return c, nil
		}
		// Whoever had the claim before may have done the work, so read again after taking it.
		if fresh, err := j.claim(ctx, &claimed, "episodes/"+j.lease.Task.Board+"/"+j.lease.Entry.Scope); err != nil {
			return c, err
		} else if fresh {
			continue
		}
		made++
		err = writeEpisode(ctx)
		switch _, shrank := errors.AsType[*contextview.Overflow](err); {
		case errors.Is(err, gate.ErrNoReply), (j.lease.Precedent != nil || made > 1) && errors.Is(err, bb.ErrConflict): // a later turn's episode covers it
			return c, nil
		case err == nil || shrank || errors.Is(err, bb.ErrConflict):
		case ctx.Err() != nil || errors.Is(err, bb.ErrLeaseLost):
			return c, err
		default: // no episode is stored, so a later task tries again
			const cut = "older history is cut without a model, since it could not be summed up"
			j.log.Warn(cut, zap.Error(err))
			r.Notes = append(r.Notes, cut+": "+view.Clip(err.Error(), gate.MaxProblemBytes))
			return c, nil
		}
	}
}
