package blackboard

import (
	"context"

	"github.com/chilpan/chilpan/internal/wire"
)

// A Standpoint is a task that need not exist: a role of a team, woken by an entry.
type Standpoint struct {
	Rules Rules   `json:"rules"` // the boards that the entry's run reads are read too
	Role  string  `json:"role"`
	Entry EntryID `json:"entry"`
	Task  TaskID  `json:"task,omitzero"` // whose journal to read, if any
	Seq   uint64  `json:"seq,omitempty"` // read the board as it was after this change; zero means now
}

// MaterialAt is [Client.Material] with no lease. It writes nothing.
func (c *Client) MaterialAt(ctx context.Context, s Standpoint, q Query) (Material, error) {
	return ask[Material](ctx, c, wire.MaterialAt, wire.With(s, q))
}
