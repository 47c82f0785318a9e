package blackboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Backup writes one consistent state of the whole board file, a piece at a time,
// while other writes go on. It fails if the coordinator stops before the end.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	for at := (wire.Cursor{ID: rand.Text()}); ; {
		page, err := ask[wire.Page[byte]](ctx, c, wire.Backup, at)
		if err != nil {
			return err
		}
		if _, err := w.Write(page.Items); err != nil || !page.More {
			return err
		}
		at.Offset = page.Last
	}
}

// A Pruning says what to remove for good.
type Pruning struct {
	OlderThan time.Duration `json:"older_than"`         // since a run or an entry ended, by the coordinator's clock
	Board     string        `json:"board,omitempty"`    // only this board's runs and entries
	Receipts  bool          `json:"receipts,omitempty"` // only the runs' receipts
	DryRun    bool          `json:"dry_run,omitempty"`  // only count
}

// Pruned counts what a prune removed.
type Pruned struct {
	Runs     int `json:"runs"`
	Entries  int `json:"entries"`
	Outdated int `json:"outdated"` // those of Entries that were in no run, and had been replaced or retracted
	Tasks    int `json:"tasks"`
	Calls    int `json:"calls"`    // with their receipts
	Receipts int `json:"receipts"` // of calls that stay
	Requests int `json:"requests"` // request ids
	InUse    int `json:"in_use"`   // old runs that stay, and lose only their receipts
}

// Prune removes old runs that have ended, with all that belongs to them. A run stays
// while it holds a pinned entry, a playbook or the last version of a key outside the scopes of
// its items, or while an entry that stays cites it. Prune also removes the entries in no run that
// were replaced or retracted that long ago, unless something that stays needs them.
// The coordinator goes on with a prune after ctx ends,
// and refuses a second with [ErrBusy].
func (c *Client) Prune(ctx context.Context, p Pruning) (Pruned, error) {
	return await[Pruned](ctx, c, wire.Prune, p)
}

// await starts a job that may take longer than one request, and asks until it has a result.
func await[T any](ctx context.Context, c *Client, op wire.Op, job any) (none T, _ error) {
	for id := rand.Text(); ; {
		switch result, err := ask[*T](ctx, c, op, wire.With(id, job)); {
		case err != nil:
			return none, err
		case result != nil:
			return *result, nil
		}
	}
}

// An Erasure names one scope of a board, or else some entries.
type Erasure struct {
	Board   string    `json:"board,omitempty"`
	Scope   string    `json:"scope,omitempty"`
	Entries []EntryID `json:"entries,omitempty"`
	DryRun  bool      `json:"dry_run,omitempty"` // only report what would go
}

// Validate refuses an empty scope, which would otherwise name all that a board shares.
func (e Erasure) Validate() error {
	switch {
	case len(e.Entries) > 0 && (e.Board != "" || e.Scope != ""):
		return ErrInvalid.With("erase either a scope of a board or some entries by id, not both")
	case len(e.Entries) > 0:
		return nil
	case e.Scope == "":
		return ErrInvalid.With("name what to erase: a board and a scope that is not empty, or the ids of entries")
	case e.Board == "":
		return ErrInvalid.With("name the board that has scope %.80q", e.Scope)
	}
	return cmp.Or(CheckName("board", e.Board), Entry{Kind: KindGoal, Scope: e.Scope}.Validate())
}

// Erased says what an erasure removed, and what it could not reach.
type Erased struct {
	Entries  []EntryID `json:"entries"`
	Runs     []EntryID `json:"runs"`    // that went whole
	Stopped  int       `json:"stopped"` // those of Runs that had not ended
	Tasks    int       `json:"tasks"`
	Calls    int       `json:"calls"`    // with their receipts
	Receipts int       `json:"receipts"` // blanked, of calls that stay
	Tokens   int       `json:"tokens"`   // revoked, since they were for that scope alone

	// These are left as they are, and so is every backup elsewhere.
	Derived     []EntryID `json:"derived"`      // entries that were written from the erased ones, or by a program or person who could see them
	OtherBoards []string  `json:"other_boards"` // that have a scope of the same name
	Backups     []string  `json:"backups"`      // other board files in the coordinator's folder
}

// Erase removes entries with their versions, runs, summaries, vectors, tool results and approvals, and blanks
// the receipts that showed them. It returns once no byte of them is in the coordinator's folder, or in a
// cluster's stream. The coordinator goes on with it after ctx ends. It is safe to repeat.
func (c *Client) Erase(ctx context.Context, e Erasure) (Erased, error) {
	if err := e.Validate(); err != nil {
		return Erased{}, err // before JSON could turn bad bytes into U+FFFD
	}
	return await[Erased](ctx, c, wire.Erase, e)
}
