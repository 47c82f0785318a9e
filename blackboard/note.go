package blackboard

import (
	"context"

	"github.com/chilpan/chilpan/internal/wire"
)

// Note writes a system entry while a task is still leased, and returns it.
//
// An episode stands for the history that it Covers, for every later task. All of
// that must be current, behind one wall, and in no other episode, or the error is
// [ErrConflict]. Any other note goes beneath the task's entry, and comes back in
// the Journal of the task's later attempts.
func (c *Client) Note(ctx context.Context, f Fence, e Entry) (Entry, error) {
	return ask[Entry](ctx, c, wire.Note, wire.With(f, e))
}

// Fetch returns a current entry that is within the leased task's walls. Any other
// is [ErrNotFound].
func (c *Client) Fetch(ctx context.Context, f Fence, id EntryID) (Entry, error) {
	return ask[Entry](ctx, c, wire.Fetch, wire.With(f, id))
}

// Claim gives the lease the sole right to a named piece of shared work, until it
// claims another name, or the empty one, or ends. While another lease has the
// name, the error is [ErrBusy]. Claims only save effort: a new coordinator knows none.
func (c *Client) Claim(ctx context.Context, f Fence, name string) error {
	_, err := ask[any](ctx, c, wire.Claim, wire.With(f, name))
	return err
}

// An Embedding is an entry's vector. An empty one says that it cannot have any.
type Embedding struct {
	Entry  EntryID   `json:"entry"`
	Vector []float32 `json:"vector"`
}

// Embed stores the vectors that a model gave to entries. A [Query] that names the
// model is then ranked by them too.
func (c *Client) Embed(ctx context.Context, model string, embeddings []Embedding) error {
	_, err := ask[any](ctx, c, wire.Embed, wire.With(model, embeddings))
	return err
}
