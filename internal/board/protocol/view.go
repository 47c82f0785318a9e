package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Retrieve is [bb.Client.Material] for a view that belongs to no task: the pinned
// entries and the hits. With no reader it sees only what is open to everyone.
func (c Client) Retrieve(ctx context.Context, q bb.Query) (bb.Material, error) {
	return wire.Ask[bb.Material](ctx, c.link(), wire.Retrieve, q)
}

// A Standpoint is a task that need not exist: a role of a team, woken by an entry.
type Standpoint struct {
	Rules bb.Rules   `json:"rules"` // the boards that the entry's run reads are read too
	Role  string     `json:"role"`
	Entry bb.EntryID `json:"entry"`
	Task  bb.TaskID  `json:"task,omitzero"` // whose journal to read, if any
	Seq   uint64     `json:"seq,omitempty"` // read the board as it was after this change; zero means now
}

// MaterialAt is [bb.Client.Material] with no lease. It writes nothing.
func (c Client) MaterialAt(ctx context.Context, s Standpoint, q bb.Query) (bb.Material, error) {
	return wire.Ask[bb.Material](ctx, c.link(), wire.MaterialAt, wire.With(s, q))
}

// An Embedding is an entry's vector. An empty one says that it cannot have any.
type Embedding struct {
	Entry  bb.EntryID `json:"entry"`
	Vector []float32  `json:"vector"`
}

// Embed stores the vectors that a model gave to entries. A [bb.Query] that names the
// model is then ranked by them too.
func (c Client) Embed(ctx context.Context, model string, embeddings []Embedding) error {
	_, err := wire.Ask[any](ctx, c.link(), wire.Embed, wire.With(model, embeddings))
	return err
}
