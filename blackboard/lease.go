package blackboard

import (
	"cmp"
	"context"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Lease waits until a task of the agent's team and roles is ready, and leases
// it. While it waits, a notification or the next poll makes it ask again.
//
// A request that is on its way when ctx ends is still heard out, so Lease may
// return a lease after that. Hand it back with [Outcome.Release].
func (c *Client) Lease(ctx context.Context, agent Agent) (Lease, error) {
	hints, stop := c.link().Listen("*", wire.KindReady)
	defer stop()
	linger, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()

	for ctx.Err() == nil {
		lease, err := ask[*Lease](linger, c, wire.Lease, agent)
		if err != nil {
			return Lease{}, cmp.Or(ctx.Err(), err)
		}
		if lease != nil {
			return *lease, nil
		}
		awaitHint(ctx, hints)
	}
	return Lease{}, ctx.Err()
}

// Renew starts a lease's term afresh.
func (c *Client) Renew(ctx context.Context, f Fence) error {
	_, err := ask[any](ctx, c, wire.Renew, f)
	return err
}

// Material reads what the leased task may see. The lease decides the boards and
// the reader of q. With no text q searches by the entry that woke the task, and
// with a negative limit nothing is searched.
func (c *Client) Material(ctx context.Context, f Fence, q Query) (Material, error) {
	return ask[Material](ctx, c, wire.Material, wire.With(f, q))
}

// Finish ends a lease. The outputs, the tasks that they wake and whatever
// settles as a result land in one transaction. On an error nothing lands.
func (c *Client) Finish(ctx context.Context, f Fence, outcome Outcome) error {
	_, err := c.FinishAndLease(ctx, f, outcome, nil)
	return err
}

// FinishAndLease is [Client.Finish], and in the same transaction leases the agent
// its next task, which saves a commit. With no agent or no task ready, it returns nil.
func (c *Client) FinishAndLease(ctx context.Context, f Fence, outcome Outcome, agent *Agent) (*Lease, error) {
	for _, w := range outcome.Entries {
		if err := w.checkFields(); err != nil { // the coordinator may fill in the kind
			return nil, err
		}
	}
	return ask[*Lease](ctx, c, wire.Finish, wire.Ending[Fence, Outcome, Agent]{Pair: wire.With(f, outcome), Next: agent})
}

// Announce keeps the agent on the list of agents for the next few seconds.
// An agent with no slots is taken off it.
func (c *Client) Announce(ctx context.Context, agent Agent) error {
	_, err := ask[any](ctx, c, wire.Announce, agent)
	return err
}
