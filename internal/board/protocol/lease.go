package protocol

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	// ShutdownGrace is how long a process that is stopping keeps trying to tell the
	// coordinator how a call or a task ended.
	ShutdownGrace = 3 * time.Second
	// AnnounceEvery is how often an agent says that it is still connected.
	AnnounceEvery = time.Second
)

// A Fence proves a lease. Once the task has another holder, every request that
// carries it fails with [ErrLeaseLost].
type Fence struct {
	Task  bb.TaskID `json:"task"`
	Token uint64    `json:"token"`
}

// A Lease is the right to work on a task. Renew it well within each Term.
type Lease struct {
	Fence Fence         `json:"fence"`
	Term  time.Duration `json:"term"`
	Task  bb.Task       `json:"task"`
	Entry bb.Entry      `json:"entry"` // the one that woke the role
	File  string        `json:"file"`  // Rules.File of the run

	RunStarted time.Time    `json:"run_started"`
	Contract   *bb.Contract `json:"contract,omitempty"` // of an external role
	// Restored says that the run came from a backup. Whatever it has yet to do, it may have done since.
	Restored bool `json:"restored,omitempty"`
	// Precedent is set in a rerun, unless the role is external.
	Precedent *Precedent `json:"precedent,omitempty"`
}

// TeamChanged starts the error of a task that its agent's team file cannot carry on. No person has
// changed their mind, so a retry keeps the task's approvals.
const TeamChanged = "the team has changed: "

// An Outcome ends a lease. With none of Cannot, Error, Release and Approval it is a
// success, even with no Entries.
type Outcome struct {
	Entries []bb.Write `json:"entries,omitempty"` // the coordinator sets board, parent, scope and author
	Cannot  string     `json:"cannot,omitempty"`  // escalates
	Error   string     `json:"error,omitempty"`   // fails the attempt
	Final   bool       `json:"final,omitempty"`   // with Error: another attempt would fail the same way
	Release bool       `json:"release,omitempty"` // hands the task back without using an attempt

	Approval *Approval `json:"approval,omitempty"` // the task waits for a person's decision, and uses no attempt
}

// Lease waits until a task of the agent's team and roles is ready, and leases it.
func (c Client) Lease(ctx context.Context, agent bb.Agent) (Lease, error) {
	lease, err := c.LeaseWithin(ctx, math.MaxInt64, agent)
	return *cmp.Or(lease, &Lease{}), err
}

// LeaseWithin leases a task for the first of the agents that has one ready. It asks
// at least once, and returns nil if there is still none after wait.
func (c Client) LeaseWithin(ctx context.Context, wait time.Duration, agents ...bb.Agent) (*Lease, error) {
	hints, stop := c.link().Listen("*", wire.KindReady)
	defer stop()
	waiting, stopWaiting := context.WithTimeout(ctx, wait)
	defer stopWaiting()
	// A request in flight outlives ctx, so that a task which it leases is handed back.
	asking, stopAsking := timing.Outlive(ctx, time.Second)
	defer stopAsking()

	for ctx.Err() == nil {
		for _, agent := range agents {
			switch lease, err := wire.Ask[*Lease](asking, c.link(), wire.Lease, agent); {
			case lease != nil && ctx.Err() != nil:
				return nil, cmp.Or(c.Release(ctx, lease.Fence), ctx.Err())
			case err != nil:
				return nil, cmp.Or(ctx.Err(), err)
			case lease != nil:
				return lease, nil
			}
		}
		if wire.AwaitHint(waiting, hints); waiting.Err() != nil {
			break
		}
	}
	return nil, ctx.Err()
}

// LeaseOf returns the lease that a fence proves, for a worker that kept only the fence.
func (c Client) LeaseOf(ctx context.Context, f Fence) (Lease, error) {
	return wire.Ask[Lease](ctx, c.link(), wire.LeaseOf, f)
}

// Renew starts a lease's term afresh.
func (c Client) Renew(ctx context.Context, f Fence) error { return c.do(ctx, wire.Renew, f) }

// Delay says what a leased task is waiting for or, given "", that it is at work again.
func (c Client) Delay(ctx context.Context, f Fence, delay string) error {
	return c.do(ctx, wire.Delay, wire.With(f, delay))
}

// KeepAlive renews a lease until ctx ends or stop is called. The context that it
// returns also ends if the lease is lost, as it is when the run is cancelled.
func (c Client) KeepAlive(ctx context.Context, lease Lease) (leased context.Context, stop func()) {
	leased, end := context.WithCancelCause(ctx)
	go func() {
		for timing.Sleep(leased, min(lease.Term/3, 2*time.Second)) == nil {
			if err := c.Renew(leased, lease.Fence); errors.Is(err, bb.ErrLeaseLost) {
				end(err)
			}
		}
	}()
	return leased, func() { end(nil) }
}

// Finish ends a lease. The outputs, the tasks that they wake and whatever
// settles as a result land in one transaction. On an error nothing lands.
func (c Client) Finish(ctx context.Context, f Fence, outcome Outcome) error {
	_, err := c.FinishAndLease(ctx, f, outcome, nil)
	return err
}

// A FinishRequest is what [Client.FinishAndLease] sends.
type FinishRequest struct {
	wire.Pair[Fence, Outcome]
	Next *bb.Agent `json:"next,omitempty"`
}

// FinishAndLease is [Client.Finish], and in the same transaction leases the agent
// its next task, which saves a commit. With no agent or no task ready, it returns nil.
func (c Client) FinishAndLease(ctx context.Context, f Fence, outcome Outcome, agent *bb.Agent) (*Lease, error) {
	for _, w := range outcome.Entries {
		w.Kind = cmp.Or(w.Kind, "output") // the coordinator fills in the role's
		if err := w.Validate(); err != nil {
			return nil, err // before JSON could turn bad bytes into U+FFFD
		}
	}
	return wire.Ask[*Lease](ctx, c.link(), wire.Finish, FinishRequest{wire.With(f, outcome), agent})
}

// Release hands a task back without using an attempt, even if ctx has ended.
func (c Client) Release(ctx context.Context, f Fence) error {
	ctx, cancel := timing.Outlive(ctx, ShutdownGrace)
	defer cancel()
	return c.Finish(ctx, f, Outcome{Release: true})
}

// Announce keeps the agent on the list of agents for the next few seconds.
// An agent with no slots is taken off it.
func (c Client) Announce(ctx context.Context, agent bb.Agent) error {
	return c.do(ctx, wire.Announce, agent)
}

// KeepListed announces the agent until ctx ends, and tells report whether the
// coordinator answered each time. No error stops it.
func (c Client) KeepListed(ctx context.Context, agent bb.Agent, report func(answered bool)) {
	for ctx.Err() == nil {
		asking, cancel := context.WithTimeout(ctx, 2*AnnounceEvery)
		if err := c.Announce(asking, agent); report != nil && ctx.Err() == nil {
			report(err == nil)
		}
		cancel()
		_ = timing.Sleep(ctx, AnnounceEvery)
	}
}

// CanLease reports whether any of the agents would lease a task of t's team, role
// and run. If t has no role, any role will do.
func CanLease(agents []bb.Agent, t bb.Task) bool {
	return slices.ContainsFunc(agents, func(a bb.Agent) bool {
		return a.Team == t.Team && (t.Role == "" || slices.Contains(a.Roles, t.Role)) && (a.Run == 0 || a.Run == t.Run)
	})
}

// A Queue is the open work of one role, across all runs.
type Queue struct {
	Team   string `json:"team"`
	Role   string `json:"role"`
	Ready  int    `json:"ready"` // tasks that wait only for an agent
	Leased int    `json:"leased"`
}

// Queues lists every role that some run or board has had, in no order.
func (c Client) Queues(ctx context.Context) ([]Queue, error) {
	return wire.Ask[[]Queue](ctx, c.link(), wire.Queues, nil)
}
