package blackboard

import (
	"context"
	"iter"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Stale says that a result rests on an entry which has since been replaced or retracted.
// That entry is usually a passage, but may be of any kind.
type Stale struct {
	Run    EntryID `json:"run"`
	Board  string  `json:"board"`
	Team   string  `json:"team"`
	Result EntryID `json:"result"`

	Passage EntryID `json:"passage,omitzero"`
	Kind    string  `json:"kind,omitempty"`
	Source  string  `json:"source,omitempty"`
	Place   string  `json:"place,omitempty"` // as [Entry.Place] gives it
	State   string  `json:"state"`           // EntryReplaced or EntryRetracted

	// Old and New are the passage's text then and now, cut after 16 KiB. A retracted one has no New.
	Old        string  `json:"old"`
	New        string  `json:"new"`
	Title      string  `json:"title,omitempty"`
	NewTitle   string  `json:"new_title,omitempty"`
	ReplacedBy EntryID `json:"replaced_by,omitzero"` // its current version
}

// Stale lists the stale results of the filter's run or board, oldest first, with a row for each
// changed entry. A board matches if the run or that entry is on it. Runs that a rerun has
// replaced are left out, unless the filter names one.
func (c *Client) Stale(ctx context.Context, f Filter) iter.Seq2[Stale, error] {
	return func(yield func(Stale, error) bool) {
		listed := 0
		for at, more := (wire.RowCursor{After: f.After}), true; more; {
			page, err := ask[wire.Pair[wire.Page[Stale], wire.RowCursor]](ctx, c, wire.Stale, wire.With(f, at))
			if err != nil {
				yield(Stale{}, err)
				return
			}
			for _, row := range page.For.Items {
				if listed++; !yield(row, nil) || listed == f.Limit {
					return
				}
			}
			at, more = page.With, page.For.More
		}
	}
}

// StaleSources returns the first hundred of the changed entries that one entry rests on.
// There are none unless a role wrote it.
func (c *Client) StaleSources(ctx context.Context, id EntryID) ([]Stale, error) {
	return ask[[]Stale](ctx, c, wire.StaleSources, id)
}
