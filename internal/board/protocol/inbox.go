package protocol

import (
	"context"
	"iter"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// An AskStatus says whether a reply would be considered.
type AskStatus struct {
	Open    bool   `json:"open"`
	Outcome string `json:"outcome,omitempty"` // if not, the message of the conflict that it would get
}

// AskStatus returns the status of the ask with a token or, given zero, of whatever the task asks.
func (c Client) AskStatus(ctx context.Context, task bb.TaskID, token uint64) (AskStatus, error) {
	return wire.Ask[AskStatus](ctx, c.link(), wire.AskStatus, wire.With(task, token))
}

// AskInputs lists the entries that the Inputs of a task's ask name, in that order. Of the filter it takes
// After, which must be one of them, and Limit as the size of each request.
func (c Client) AskInputs(ctx context.Context, task bb.TaskID, f bb.Filter) iter.Seq2[bb.Entry, error] {
	return func(yield func(bb.Entry, error) bool) {
		for after, more := f.After, true; more; {
			page, err := wire.Ask[wire.Page[bb.Entry]](ctx, c.link(), wire.AskInputs, wire.With(task, wire.With(bb.Filter{Limit: f.Limit}, after)))
			if err != nil {
				yield(bb.Entry{}, err)
				return
			}
			for _, e := range page.Items {
				if !yield(e, nil) {
					return
				}
			}
			after, more = page.Last, page.More
		}
	}
}
