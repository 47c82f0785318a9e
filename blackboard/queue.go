package blackboard

import (
	"context"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Queue is the open work of one role, across all runs.
type Queue struct {
	Team   string `json:"team"`
	Role   string `json:"role"`
	Ready  int    `json:"ready"` // tasks that wait only for an agent
	Leased int    `json:"leased"`
}

// Queues lists every role that some run or board has had, in no order.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	return ask[[]Queue](ctx, c, wire.Queues, nil)
}
