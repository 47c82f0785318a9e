package blackboard

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// TimerPrefix and a timer's name make up the author of the entries that it posts.
// They have a tag of the same form for that timer, and for each whose firing led to it.
const TimerPrefix = "timer:"

// A Timer posts an entry when its time comes. It has either After and Since, or Cron.
type Timer struct {
	Name string `json:"name"`

	After  time.Duration `json:"after,omitempty"`  // how long it waits, in each scope
	Since  []string      `json:"since,omitempty"`  // kinds whose newest entry starts the wait
	Unless []string      `json:"unless,omitempty"` // kinds that end the wait

	Cron string `json:"cron,omitempty"` // minute, hour, day of the month, month and day of the week
	Zone string `json:"zone,omitempty"` // of Cron, such as Asia/Seoul; default UTC

	Post TimerPost `json:"post"`
}

// A TimerPost is what a timer posts. It needs a text or data.
type TimerPost struct {
	Kind string          `json:"kind"`
	Text string          `json:"text,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
}

// An ArmedTimer is the next firing of a timer in one scope of a board.
type ArmedTimer struct {
	ID    string    `json:"id"` // BOARD/SCOPE/NAME
	Board string    `json:"board"`
	Scope string    `json:"scope,omitempty"`
	Name  string    `json:"name"`
	Due   time.Time `json:"due"`

	// A cron timer has neither of these.
	Since   EntryID  `json:"since,omitzero"`    // the entry that armed it, which may have been pruned
	Follows []string `json:"follows,omitempty"` // the timers whose firings led to that entry
}

// A TimerFilter narrows a list of timers. Its zero value matches all.
type TimerFilter struct {
	Board string `json:"board,omitempty"`
	Scope string `json:"scope,omitempty"` // exactly this scope
	Limit int    `json:"limit,omitempty"` // zero means all
	After string `json:"after,omitempty"` // the ID that the list starts beyond
}

// Timers lists the timers that are armed, by board, scope and name. It fetches a page at a time.
func (c *Client) Timers(ctx context.Context, f TimerFilter) iter.Seq2[ArmedTimer, error] {
	return func(yield func(ArmedTimer, error) bool) {
		for rest := f; ; {
			page, err := ask[wire.Page[ArmedTimer]](ctx, c, wire.Timers, rest)
			if err != nil {
				yield(ArmedTimer{}, err)
				return
			}
			for _, t := range page.Items {
				if !yield(t, nil) {
					return
				}
				rest.After, rest.Limit = t.ID, rest.Limit-1
			}
			if !page.More || f.Limit > 0 && rest.Limit == 0 {
				return
			}
		}
	}
}
