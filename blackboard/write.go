package blackboard

import (
	"context"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Write is an entry to be posted.
type Write struct {
	Entry
	// IfVersion makes the write a compare-and-set on Key. Zero means create only.
	IfVersion *int `json:"if_version,omitempty"`
}

// Post writes one entry, and creates its board if need be. It wakes the board's
// attached team or, beneath a parent, that parent's run. Rewriting a key with
// the same content returns the entry that is already there.
func (c *Client) Post(ctx context.Context, w Write) (Entry, error) {
	if err := w.Validate(); err != nil {
		return Entry{}, err // before JSON could turn bad bytes into U+FFFD
	}
	return ask[Entry](ctx, c, wire.Post, w)
}

// Start posts first as the first entry of a run under rules. With no board
// named, the run gets a new one. The zero Rules stand for the board's attached team.
func (c *Client) Start(ctx context.Context, rules Rules, first Entry) (Run, error) {
	if err := first.Validate(); err != nil {
		return Run{}, err
	}
	return ask[Run](ctx, c, wire.Start, wire.With(rules, first))
}

// Attach makes matching entries that are posted to board start runs under rules.
func (c *Client) Attach(ctx context.Context, board string, rules Rules) (Board, error) {
	return ask[Board](ctx, c, wire.Attach, wire.With(board, rules))
}

// RequireScope says whether a board refuses an entry that has no scope, which every scope would see. What is
// plainly meant for all is still taken: a pinned entry, a playbook, and an import that wakes nobody.
func (c *Client) RequireScope(ctx context.Context, board string, require bool) error {
	_, err := ask[struct{}](ctx, c, wire.RequireScope, wire.With(board, require))
	return err
}

// Retract takes an entry out of views and search. It stays in history.
func (c *Client) Retract(ctx context.Context, id EntryID) (Entry, error) {
	return ask[Entry](ctx, c, wire.Retract, id)
}

// Cancel stops a run. A run that has already ended is returned as it is.
func (c *Client) Cancel(ctx context.Context, run EntryID) (Run, error) {
	return ask[Run](ctx, c, wire.Cancel, run)
}

// An Import is a batch of entries that lands whole or not at all. Its system
// entries keep their Covers, so that an exported board can be read back.
type Import struct {
	Board   string  `json:"board"`
	Scope   string  `json:"scope,omitempty"` // for entries that name none
	Entries []Entry `json:"entries,omitempty"`
	Wake    bool    `json:"wake,omitempty"` // the entries wake the attached team
}

// Imported counts what an import did to the entries of a board.
type Imported struct {
	Added     int `json:"added"`
	Replaced  int `json:"replaced"`
	Unchanged int `json:"unchanged"`
	Retracted int `json:"retracted"`
}

// Import writes a batch of entries.
func (c *Client) Import(ctx context.Context, batch Import) (Imported, error) {
	for _, e := range batch.Entries {
		if err := e.Validate(); err != nil {
			return Imported{}, err
		}
	}
	return ask[Imported](ctx, c, wire.Import, batch)
}
