package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Note writes a system entry while a task is still leased, and returns it.
//
// An episode stands for the history that it Covers, for every later task. All of
// that must be current, behind one wall, and in no other episode, or the error is
// [bb.ErrConflict]. Any other note goes beneath the task's entry, and comes back in
// the Journal of the task's later attempts.
func (c Client) Note(ctx context.Context, f bb.Fence, e bb.Entry) (bb.Entry, error) {
	return wire.Ask[bb.Entry](ctx, c.link(), wire.Note, wire.With(f, e))
}

// Fetch returns a current entry that is within the leased task's walls. Any other
// is [bb.ErrNotFound].
func (c Client) Fetch(ctx context.Context, f bb.Fence, id bb.EntryID) (bb.Entry, error) {
	return wire.Ask[bb.Entry](ctx, c.link(), wire.Fetch, wire.With(f, id))
}

// Claim gives the lease the sole right to a named piece of shared work, until it
// claims another name, or the empty one, or ends. While another lease has the
// name, the error is [bb.ErrBusy]. Claims only save effort: a new coordinator knows none.
func (c Client) Claim(ctx context.Context, f bb.Fence, name string) error {
	_, err := wire.Ask[any](ctx, c.link(), wire.Claim, wire.With(f, name))
	return err
}
