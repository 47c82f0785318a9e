package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// PostItems writes a batch of a run's items. An item wakes its role at once, so the passages of their documents go first.
func (c Client) PostItems(ctx context.Context, board string, passages, items []bb.Entry) error {
	for _, batch := range []bb.Import{{Entries: passages}, {Entries: items, Wake: true}} {
		if batch.Board = board; len(batch.Entries) > 0 {
			if _, err := c.Import(ctx, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// ItemPlaces returns for each entry the file, row or line of the item that it is or is beneath.
// That is empty if it has no item, or has been pruned.
func (c Client) ItemPlaces(ctx context.Context, ids ...bb.EntryID) ([]string, error) {
	return wire.Ask[[]string](ctx, c.link(), wire.ItemPlaces, ids)
}
