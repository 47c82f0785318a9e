package blackboard

import (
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
	OlderThan time.Duration `json:"older_than"`         // since a run ended, by the coordinator's clock
	Board     string        `json:"board,omitempty"`    // only this board's runs
	Receipts  bool          `json:"receipts,omitempty"` // only the runs' receipts
	DryRun    bool          `json:"dry_run,omitempty"`  // only count
}

// Pruned counts what a prune removed.
type Pruned struct {
	Runs     int `json:"runs"`
	Entries  int `json:"entries"`
	Tasks    int `json:"tasks"`
	Calls    int `json:"calls"`    // with their receipts
	Receipts int `json:"receipts"` // of calls that stay
	Requests int `json:"requests"` // request ids
	InUse    int `json:"in_use"`   // old runs that stay, and lose only their receipts
}

// Prune removes old runs that have ended, with all that belongs to them. A run stays
// while it holds a pinned entry, a playbook or the last version of a key, or while an
// entry that stays cites it. The coordinator goes on with a prune after ctx ends,
// and refuses a second with [ErrBusy].
func (c *Client) Prune(ctx context.Context, p Pruning) (Pruned, error) {
	for id := rand.Text(); ; {
		switch pruned, err := ask[*Pruned](ctx, c, wire.Prune, wire.With(id, p)); {
		case err != nil:
			return Pruned{}, err
		case pruned != nil:
			return *pruned, nil
		}
	}
}
