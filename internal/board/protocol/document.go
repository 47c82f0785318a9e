package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Document records which keys hold one imported file. With no Digest, the
// record is removed.
type Document struct {
	Name   string   `json:"name"`
	Digest string   `json:"digest,omitempty"`
	Keys   []string `json:"keys,omitempty"`
}

// An Import is a batch of entries that may be a part of a document.
type Import struct {
	bb.Import
	// Document, if set, is recorded in the same transaction. Entries under keys
	// that it listed before, and no longer lists, are retracted.
	Document *Document `json:"document,omitempty"`
}

// ImportDocument is [bb.Client.Import] for a batch that may name its document.
func (c Client) ImportDocument(ctx context.Context, batch Import) (bb.Imported, error) {
	return wire.Ask[bb.Imported](ctx, c.link(), wire.Import, batch)
}

// Documents returns the digest of each document imported to a board and scope,
// by name. A board that does not exist yet has none.
func (c Client) Documents(ctx context.Context, board, scope string) (map[string]string, error) {
	return wire.Ask[map[string]string](ctx, c.link(), wire.Documents, wire.With(board, scope))
}
