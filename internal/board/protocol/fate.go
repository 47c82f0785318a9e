package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Removals grows with each erasure, and each prune that removes anything. Neither logs a change, so whoever keeps copies asks this.
func (c Client) Removals(ctx context.Context) (uint64, error) {
	return wire.Ask[uint64](ctx, c.link(), wire.Removals, nil)
}

// Fate says what emptied a receipt that is Pruned: "pruned" or "erased".
func Fate(r bb.Receipt) string {
	if r.Erased {
		return "erased"
	}
	return "pruned"
}
