package roles

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// lastWords is how long an agent that is stopping tries to tell the coordinator
// how a call or a task ended.
const lastWords = 3 * time.Second

// A job is one attempt at one task.
type job struct {
	agent  *Agent
	client protocol.Client
	board  desk // the client, or a rehearsal
	lease  bb.Lease
	role   *role
	log    *zap.Logger

	servers   servers
	gauges    map[*endpoint]*gauge
	reads     []bb.Read  // since the last call
	rehearsal *rehearsal // nil unless the attempt is only being derived
	condensed *condensed // set once the inputs have had to be
}

// A desk is what a job reads from and makes notes on.
type desk interface {
	Material(context.Context, bb.Fence, bb.Query) (bb.Material, error)
	Fetch(context.Context, bb.Fence, bb.EntryID) (bb.Entry, error)
	Note(context.Context, bb.Fence, bb.Entry) (bb.Entry, error)
	Claim(context.Context, bb.Fence, string) error
}

// A final error would come again, so it fails the task with no further attempt.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

func (a *Agent) newJob(board *bb.Client, lease bb.Lease, servers servers) *job {
	t := lease.Task
	log := a.log.With(zap.Stringer("run", t.Run), zap.Stringer("task", t.ID), zap.String("role", t.Role))
	if lease.File != a.team.rules.File {
		if _, again := a.warned.LoadOrStore(lease.File, true); !again {
			log.Warn("this agent's team file differs from the one that the run started with; the run keeps its own triggers and limits")
		}
	}
	return &job{agent: a, client: protocol.Of(board), board: protocol.Of(board), gauges: map[*endpoint]*gauge{}, lease: lease, role: a.team.roles[t.Role], log: log, servers: servers}
}

// run works the task under its lease and reports the outcome. It returns the
// slot's next lease, if a task was ready. The agent is stopping once ctx ends.
func (j *job) run(ctx context.Context, self bb.Agent) (next *bb.Lease) {
	outcome := bb.Outcome{Release: true}
	stopping := ctx.Err
	ctx, ended := j.observeAttempt(ctx)
	ctx, cancel := outlive(ctx, j.agent.drain)
	defer cancel()
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	go j.renew(held, lose)

	if stopping() == nil {
		j.log.Info("task started")
		var err error
		if outcome, err = j.work(held); err != nil {
			_, isFinal := errors.AsType[final](err)
			outcome = bb.Outcome{Error: err.Error(), Final: isFinal, Release: held.Err() != nil}
		}
	}
	ctx, cancel = outlive(ctx, lastWords)
	defer cancel()
	taker := &self
	if stopping() != nil {
		taker = nil
	}
	outcome, next = j.finish(ctx, outcome, taker)
	ended(outcome)
	return next
}

func (j *job) work(ctx context.Context) (bb.Outcome, error) {
	switch j.role.engine {
	case engineQuote:
		return j.quote(ctx)
	case engineCommand:
		return j.runCommand(ctx)
	case engineExternal:
		return j.runFunc(ctx)
	default:
		return orPark(j.askModel(ctx))
	}
}

// renew keeps the lease until ctx ends. It asks often enough that work on a
// cancelled run stops soon.
func (j *job) renew(ctx context.Context, lose context.CancelCauseFunc) {
	for sleep(ctx, min(j.lease.Term/3, 2*time.Second)) == nil {
		if err := j.client.Renew(ctx, j.lease.Fence); errors.Is(err, bb.ErrLeaseLost) {
			lose(err)
		}
	}
}

// finish reports the outcome. It returns the one that it came to, and the taker's next lease.
func (j *job) finish(ctx context.Context, outcome bb.Outcome, taker *bb.Agent) (_ bb.Outcome, next *bb.Lease) {
	finish := func() (err error) {
		next, err = j.client.FinishAndLease(ctx, j.lease.Fence, outcome, taker)
		return err
	}
	err := j.agent.whileFull(ctx, finish)
	if errors.Is(err, bb.ErrInvalid) || errors.Is(err, bb.ErrConflict) || errors.Is(err, bb.ErrNotFound) {
		outcome = bb.Outcome{Error: "the board refused the output: " + err.Error()}
		err = j.agent.whileFull(ctx, finish)
	}
	switch {
	case errors.Is(err, bb.ErrLeaseLost):
		j.log.Info("task dropped", zap.Error(err))
	case err != nil:
		j.log.Warn("the task's end is not confirmed; if it did not land, the lease will run out", zap.Error(err))
	case outcome.Release:
		j.log.Info("task handed back")
	case outcome.Error != "":
		j.log.Info("attempt failed", zap.String("reason", outcome.Error))
	case outcome.Approval != nil:
		j.log.Info("task waits for approval", zap.String("tool", outcome.Approval.Tool))
	case outcome.Cannot != "":
		j.log.Info("task escalated")
	default:
		j.log.Info("task done", zap.Int("entries", len(outcome.Entries)))
	}
	outcome.Release = outcome.Release || err != nil
	return outcome, next
}

// explain turns a view's overflow into the reason that the task fails for.
func explain(err error, role string, budget int) error {
	if _, explained := errors.AsType[final](err); explained {
		return err
	}
	if _, ok := errors.AsType[*contextview.Overflow](err); ok {
		return final{fmt.Errorf("%w within a budget of %d; raise roles.%s.budget", err, budget, role)}
	}
	return err
}
