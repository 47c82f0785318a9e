package runs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Report is where a run stands, with its result and the sources that this rests on.
type Report struct {
	Run     bb.EntryID  `json:"run"`
	Board   string      `json:"board"`
	State   bb.RunState `json:"state"`
	Reason  string      `json:"reason"`
	Result  *bb.Entry   `json:"result"`
	Sources []bb.Source `json:"sources"`
	Usage   bb.Usage    `json:"usage"`

	Stale      []bb.Stale   `json:"stale,omitempty"`      // what the result rests on that has changed since
	ReplacedBy bb.EntryID   `json:"replaced_by,omitzero"` // a rerun with a newer result
	Dropped    []bb.EntryID `json:"dropped,omitempty"`    // see [bb.Run]

	// These are for a rerun. Outputs is set once it is done or partial.
	RerunOf bb.EntryID           `json:"rerun_of,omitzero"`
	Saved   *bb.Usage            `json:"saved,omitempty"`
	Kept    int                  `json:"kept,omitempty"`
	Outputs *protocol.Comparison `json:"outputs,omitempty"`
}

// Resolve reads a run's result, and follows its citations to file and line.
func Resolve(ctx context.Context, board *bb.Client, run bb.Run) (Report, error) {
	r := Report{Run: run.ID, Board: run.Board, State: run.State, Reason: run.Reason, Sources: []bb.Source{}, Usage: run.Usage, Dropped: run.Dropped}
	if r.ReplacedBy, r.RerunOf = run.ReplacedBy, run.RerunOf; run.RerunOf != 0 {
		r.Saved, r.Kept = &run.Saved, run.Kept
	}
	if run.RerunOf != 0 && run.Delivered() {
		switch outputs, err := protocol.Of(board).Compare(ctx, run.ID, 0); {
		case err == nil:
			r.Outputs = &outputs
		case !errors.Is(err, bb.ErrNotFound) && !errors.Is(err, bb.ErrInvalid): // pruned, or closed to a limited caller
			return r, err
		}
	}
	if run.Result == 0 {
		return r, nil
	}
	result, err := EntryOf(ctx, board, run.Result)
	if err == nil {
		r.Result, r.Stale = &result.Entry, result.Stale
		r.Sources, err = board.Sources(ctx, result.ID)
	}
	return r, err
}

// A MarkedEntry is an entry with what it rests on that has changed since.
type MarkedEntry struct {
	bb.Entry
	Stale []bb.Stale `json:"stale,omitempty"`
}

// EntryOf reads an entry, and marks it if it is a role's output that is stale.
func EntryOf(ctx context.Context, board *bb.Client, id bb.EntryID) (e MarkedEntry, err error) {
	if e.Entry, err = board.Entry(ctx, id); err == nil && e.Task != 0 && !e.System {
		e.Stale, err = board.StaleSources(ctx, id)
	}
	return e, err
}

// Describe is a source on one line: its place and title, or else the start of its text.
func Describe(s bb.Source) string {
	text := fmt.Sprintf("%s  %.70s", s.Place(), s.Title)
	if s.Source == "" {
		text = fmt.Sprintf("%s %s: %.70s", s.Kind, s.ID, strings.Join(strings.Fields(s.Text), " "))
	}
	return fmt.Sprintf("[%s] %s", s.Cited, strings.TrimSpace(text))
}
