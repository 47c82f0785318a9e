package blackboard

import (
	"context"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Spending is what a board, or one scope of it, has spent on model calls today. Days are those of UTC, by the
// coordinator's clock, and a call counts on the day when it began.
type Spending struct {
	Board    string    `json:"board"`
	Scope    string    `json:"scope,omitempty"` // none for the board's total
	Resets   time.Time `json:"resets"`          // when the day ends
	Spent    Usage     `json:"spent"`
	Reserved Usage     `json:"reserved,omitzero"` // for calls in flight
	// Cap is that of the attached team or, if that has no daily caps, of the last run to ask for a call.
	Cap Spend `json:"cap,omitzero"`
}

// A SpendingFilter says whose spending to list.
type SpendingFilter struct {
	Board string `json:"board,omitempty"` // this board and its scopes; default: the total of each board that has spent today or is capped
	Scope string `json:"scope,omitempty"` // of Board's scopes only this one, even if it has spent nothing
	Limit int    `json:"limit,omitempty"` // the most scopes; default 100
}

// Spending lists today's spend. A board's total comes first, and then its scopes, from the one that has taken most tokens.
func (c *Client) Spending(ctx context.Context, f SpendingFilter) ([]Spending, error) {
	return ask[[]Spending](ctx, c, wire.Spent, f)
}

// StoppedForTheDay reports whether a daily cap stopped the run, its board's or a scope's. It can be retried once the day has ended.
func (r Run) StoppedForTheDay() bool {
	return r.State == RunLimit && strings.HasPrefix(r.Reason, "stopped at limits.daily")
}
