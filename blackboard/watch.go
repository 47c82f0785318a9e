package blackboard

import (
	"cmp"
	"context"
	"iter"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Change is one step in the history of a space. Exactly one of Entry, Task
// and Call is set, or else the change is to Run itself.
type Change struct {
	Seq    uint64  `json:"seq"` // counts up across all boards
	Board  string  `json:"board"`
	Run    EntryID `json:"run,omitzero"`
	Entry  EntryID `json:"entry,omitzero"`
	Kind   string  `json:"kind,omitempty"` // of Entry
	Task   TaskID  `json:"task,omitzero"`
	Call   CallID  `json:"call,omitzero"`
	Result EntryID `json:"result,omitzero"` // of Run, in a change to it
	State  string  `json:"state"`           // the new one; for an entry, written, moved, replaced or retracted

	Replaces bool `json:"replaces,omitempty"` // Run is a rerun that is now done or partial, so it replaces the earlier runs of its goal

	From Position `json:"from,omitzero"` // where Entry was before it moved
}

// A Position is the fields of an [Entry] that change when text above it in its file does.
type Position struct {
	Line    int `json:"line,omitempty"`
	EndLine int `json:"end_line,omitempty"`
	Order   int `json:"order,omitempty"`
}

// The states of a change to an entry.
const (
	EntryWritten   = "written"
	EntryMoved     = "moved"
	EntryReplaced  = "replaced"
	EntryRetracted = "retracted"
)

// Seq returns the number of the latest change.
func (c *Client) Seq(ctx context.Context) (uint64, error) {
	return ask[uint64](ctx, c, wire.Seq, nil)
}

// Changes lists the changes so far, after the given one, to the filter's board or run.
func (c *Client) Changes(ctx context.Context, f Filter, after uint64) iter.Seq2[Change, error] {
	return listAfter[Change](ctx, c, wire.Changes, f, after)
}

// Watch yields each change after the given one to the filter's board or run,
// once and in order, until ctx ends. Notifications only tell it when to look.
func (c *Client) Watch(ctx context.Context, f Filter, after uint64) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		board := cmp.Or(f.Board, "*")
		if CheckName("board", board) != nil {
			board = "*" // never a subject; the coordinator says what is wrong with it
		}
		hints, stop := c.link().Listen(board, "*")
		defer stop()
		for after := after; ; {
			page, err := ask[wire.Page[Change]](ctx, c, wire.Changes, wire.With(f, after))
			if err != nil {
				yield(Change{}, err)
				return
			}
			for _, change := range page.Items {
				if !yield(change, nil) {
					return
				}
			}
			after = page.Last
			if !page.More {
				wire.AwaitHint(ctx, hints)
			}
		}
	}
}

// Wait returns a run once no agent can take it further: it has ended, or it waits
// for a person.
func (c *Client) Wait(ctx context.Context, id EntryID) (Run, error) {
	hints, stop := c.link().ListenRun(id)
	defer stop()
	for {
		if run, err := c.Run(ctx, id); err != nil || run.State != RunRunning {
			return run, err
		}
		wire.AwaitHint(ctx, hints)
	}
}
