package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Reserve stores a call and sets its spend aside before it is sent. It returns
// [bb.ErrBusy] while only other reservations stand in the way. If the run's limit
// can never cover the call, the run stops and the lease is lost.
func (c Client) Reserve(ctx context.Context, f bb.Fence, r bb.Receipt) (bb.CallID, error) {
	id, err := wire.Ask[bb.CallID](ctx, c.link(), wire.Reserve, wire.With(f, r))
	if err == nil && id == 0 {
		err = bb.ErrLeaseLost.With("the run of task %s stopped at its limit", f.Task)
	}
	return id, err
}

// A Settlement reports how a call ended.
type Settlement struct {
	Call   bb.CallID    `json:"call"`
	State  bb.CallState `json:"state"`
	Reason string       `json:"reason,omitempty"`
	Usage  bb.Usage     `json:"usage"`
	bb.Response
}

// Settle records a call's reply and replaces its reservation with its usage.
// It works after the lease is lost, too.
func (c Client) Settle(ctx context.Context, s Settlement) error {
	_, err := wire.Ask[any](ctx, c.link(), wire.Settle, s)
	return err
}

// SendText offers a piece of a reply to whoever is listening. It does not wait.
func (c Client) SendText(t bb.Text) {
	if body, err := plainjson.Marshal(t); err == nil && bb.CheckName("board", t.Board) == nil {
		c.link().SendText(t.Board, body)
	}
}
