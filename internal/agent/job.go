package agent

import (
	"context"
	"errors"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/summary"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// A job is one attempt at one task.
type job struct {
	agent  *Agent
	client *bb.Client // nil in a dry run, which stores no embeddings and meets no outage
	board  TaskBoard
	lease  protocol.Lease
	role   *team.Role
	log    *zap.Logger

	gate       *gate.Gate
	summariser *summary.Summariser
	servers    servers
	runTool    func(ctx context.Context, f function, arguments tools.Arguments, key string) (string, error)
}

func (a *Agent) newJob(lease protocol.Lease, board TaskBoard, answerer gate.Answerer, servers servers) *job {
	t := lease.Task
	j := &job{agent: a, board: board, lease: lease, role: a.team.Roles[t.Role], servers: servers}
	j.log = a.log.With(zap.Stringer("run", t.Run), zap.Stringer("task", t.ID), zap.String("role", t.Role))
	j.gate = &gate.Gate{Role: t.Role, Endpoints: a.endpoints, Answerer: answerer, Log: j.log}
	j.summariser = &summary.Summariser{Gate: j.gate, Role: j.role, Entry: lease.Entry, Note: j.writeNote}
	j.runTool = j.invoke
	return j
}

// gathers returns the kinds that the role gathers.
func (j *job) gathers() []string { return j.agent.team.Declared.Role(j.role.Name).Gather }

// attempt works a task under its lease and reports the outcome. It returns the
// slot's next lease, if a task was ready. The agent is stopping once ctx ends.
func (a *Agent) attempt(ctx context.Context, board retryingBoard, lease protocol.Lease, self bb.Agent, servers servers) *protocol.Lease {
	j := a.newLiveJob(lease, board, servers)
	if lease.File != a.team.Declared.File {
		if _, again := a.warned.LoadOrStore(lease.File, true); !again {
			j.log.Warn("this agent's team file differs from the one that the run started with; the run keeps its own triggers and limits")
		}
	}
	outcome := protocol.Outcome{Release: true}
	stopping := ctx.Err
	ctx, ended := j.observeAttempt(ctx)
	ctx, cancel := timing.Outlive(ctx, a.drain)
	defer cancel()
	leased, stopRenewing := board.KeepAlive(ctx, lease)
	defer stopRenewing()

	if stopping() == nil {
		j.log.Info("task started")
		var err error
		if outcome, err = j.work(leased); err != nil {
			_, isFinal := errors.AsType[gate.Final](err)
			outcome = protocol.Outcome{Error: err.Error(), Final: isFinal, Release: leased.Err() != nil}
		}
	}
	ctx, cancel = timing.Outlive(ctx, protocol.ShutdownGrace)
	defer cancel()
	wantsMore := &self
	if stopping() != nil {
		wantsMore = nil
	}
	outcome, next := j.finish(ctx, board, outcome, wantsMore)
	ended(outcome)
	return next
}

func (j *job) work(ctx context.Context) (protocol.Outcome, error) {
	if err := j.checkTeam(ctx); err != nil {
		return protocol.Outcome{}, err
	}
	if s := j.agent.standIn; s != nil && (j.role.Engine == team.EngineCommand || j.role.Engine == team.EngineExternal) {
		return j.runStandIn(ctx, s)
	}
	switch j.role.Engine {
	case team.EngineQuote:
		return j.quote(ctx)
	case team.EngineCommand:
		return j.runCommand(ctx)
	case team.EngineExternal:
		return j.runFunc(ctx)
	default:
		return orAskPerson(j.askModel(ctx))
	}
}

// finish reports the outcome, and asks for a next lease if an agent is given. It returns
// the outcome that landed, which is an error if the board refused the output.
func (j *job) finish(ctx context.Context, board retryingBoard, outcome protocol.Outcome, self *bb.Agent) (protocol.Outcome, *protocol.Lease) {
	finish := func() (*protocol.Lease, error) { return board.FinishAndLease(ctx, j.lease.Fence, outcome, self) }
	next, err := retryWhileBusy(ctx, j.agent, finish)
	if errors.Is(err, bb.ErrInvalid) || errors.Is(err, bb.ErrConflict) || errors.Is(err, bb.ErrNotFound) {
		outcome = protocol.Outcome{Error: "the board refused the output: " + err.Error()}
		next, err = retryWhileBusy(ctx, j.agent, finish)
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
		j.log.Info("task asks for a decision on a call", zap.String("tool", outcome.Approval.Tool))
	case outcome.Cannot != "":
		j.log.Info("task escalated")
	default:
		j.log.Info("task done", zap.Int("entries", len(outcome.Entries)))
	}
	outcome.Release = outcome.Release || err != nil
	return outcome, next
}
