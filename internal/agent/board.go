package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// TaskBoard is the part of the client that a task reads from and writes notes to.
// A replay substitutes a recording.
type TaskBoard interface {
	Material(context.Context, protocol.Fence, protocol.Query) (protocol.Material, error)
	TableMaterial(context.Context, protocol.Fence, protocol.TableQuery) (protocol.TableMaterial, error)
	QueryAs(context.Context, protocol.Fence, protocol.TaskQuery) (protocol.QueryResult, error)
	Fetch(context.Context, protocol.Fence, bb.EntryID) (bb.Entry, error)
	Note(context.Context, protocol.Fence, bb.Entry) (bb.Entry, error)
	Claim(context.Context, protocol.Fence, string) error
}

// A retryingBoard is the client with its writes repeated while the coordinator is busy
// or its disk is full. So neither costs an attempt, or a reply that has been paid for.
// Reads are among them, since one that shows a task a hidden entry records that.
type retryingBoard struct {
	protocol.Client
	agent *Agent
}

// retryWhileBusy repeats a write for as long as the coordinator is busy or its disk is full.
func retryWhileBusy[T any](ctx context.Context, a *Agent, write func() (T, error)) (T, error) {
	for waits := 0; ; waits++ {
		result, err := write()
		pause := timing.BackOff(min(waits, 3)) / 4
		if errors.Is(err, bb.ErrFull) {
			pause = time.Second
			a.diskFull.Do(func() { a.log.Warn("waiting for room on the coordinator's disk") })
		} else if !errors.Is(err, bb.ErrBusy) {
			return result, err
		}
		if stopped := timing.Sleep(ctx, pause); stopped != nil {
			return result, stopped
		}
	}
}

func (b retryingBoard) Material(ctx context.Context, f protocol.Fence, q protocol.Query) (protocol.Material, error) {
	return retryWhileBusy(ctx, b.agent, func() (protocol.Material, error) { return b.Client.Material(ctx, f, q) })
}

func (b retryingBoard) TableMaterial(ctx context.Context, f protocol.Fence, q protocol.TableQuery) (protocol.TableMaterial, error) {
	return retryWhileBusy(ctx, b.agent, func() (protocol.TableMaterial, error) { return b.Client.TableMaterial(ctx, f, q) })
}

func (b retryingBoard) QueryAs(ctx context.Context, f protocol.Fence, q protocol.TaskQuery) (protocol.QueryResult, error) {
	return retryWhileBusy(ctx, b.agent, func() (protocol.QueryResult, error) { return b.Client.QueryAs(ctx, f, q) })
}

func (b retryingBoard) Fetch(ctx context.Context, f protocol.Fence, id bb.EntryID) (bb.Entry, error) {
	return retryWhileBusy(ctx, b.agent, func() (bb.Entry, error) { return b.Client.Fetch(ctx, f, id) })
}

func (b retryingBoard) Note(ctx context.Context, f protocol.Fence, e bb.Entry) (bb.Entry, error) {
	return retryWhileBusy(ctx, b.agent, func() (bb.Entry, error) { return b.Client.Note(ctx, f, e) })
}

func (b retryingBoard) Reserve(ctx context.Context, f protocol.Fence, r bb.Receipt) (bb.CallID, error) {
	return retryWhileBusy(ctx, b.agent, func() (bb.CallID, error) { return b.Client.Reserve(ctx, f, r) })
}

func (b retryingBoard) Reuse(ctx context.Context, f protocol.Fence, r bb.Receipt) (bb.CallID, error) {
	return retryWhileBusy(ctx, b.agent, func() (bb.CallID, error) { return b.Client.Reuse(ctx, f, r) })
}

func (b retryingBoard) Settle(ctx context.Context, s protocol.Settlement) error {
	_, err := retryWhileBusy(ctx, b.agent, func() (any, error) { return nil, b.Client.Settle(ctx, s) })
	return err
}

func (b retryingBoard) Claim(ctx context.Context, f protocol.Fence, name string) error {
	_, err := retryWhileBusy(ctx, b.agent, func() (any, error) { return nil, b.Client.Claim(ctx, f, name) })
	return err
}

// claim waits for the sole right to some shared work, such as making an episode, so that
// two agents do not both pay for it. It reports false if the job had that right already.
func (j *job) claim(ctx context.Context, claimed *string, name string) (fresh bool, err error) {
	if *claimed == name {
		return false, nil
	}
	*claimed = name
	return true, j.board.Claim(ctx, j.lease.Fence, name)
}

func (j *job) unclaim(ctx context.Context, claimed *string) {
	if *claimed != "" {
		_ = j.board.Claim(ctx, j.lease.Fence, "") // it ends with the lease anyway
	}
}

func (j *job) writeNote(ctx context.Context, e bb.Entry) (bb.Entry, error) {
	return j.board.Note(ctx, j.lease.Fence, e)
}

// A leasedTask is what the gate needs of a job while it waits out a provider's outage.
type leasedTask struct{ *job }

func (t leasedTask) Delay(ctx context.Context, delay string) {
	t.log.Info(cmp.Or(delay, "the wait for the provider is over"))
	_ = protocol.Of(t.client).Delay(ctx, t.lease.Fence, delay) // If the lease is lost, its renewal finds out.
}

func (t leasedTask) WasAnswered(ctx context.Context, model, endpoint string) bool {
	const recent = 500 // calls, which is far more than fail in one outage
	for c, err := range t.client.Calls(ctx, bb.Filter{Run: t.lease.Task.Run, Newest: true, Limit: recent}) {
		if err == nil && c.Reuses == 0 && c.Model == model && c.Endpoint == endpoint && (c.State == bb.CallDone || c.State == bb.CallRejected) {
			return true
		}
	}
	return false
}
