package protocol

import (
	"context"
	"encoding/json"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Reserve stores a call and sets its spend aside before it is sent. It returns
// [bb.ErrBusy] while only other reservations stand in the way. If the run's limit
// can never cover the call, the run stops and the lease is lost.
func (c Client) Reserve(ctx context.Context, f Fence, r bb.Receipt) (bb.CallID, error) {
	id, err := wire.Ask[bb.CallID](ctx, c.link(), wire.Reserve, wire.With(f, r))
	if err == nil && id == 0 {
		err = bb.ErrLeaseLost.With("the run of task %s stopped at its limit", f.Task)
	}
	return id, err
}

// A Settlement reports how a call ended.
type Settlement struct {
	Call   bb.CallID    `json:"call"`
	State  bb.CallState `json:"state"`
	Reason string       `json:"reason,omitempty"`
	Usage  bb.Usage     `json:"usage"`
	bb.Response
}

// Settle records a call's reply and replaces its reservation with its usage.
// It works after the lease is lost, too.
func (c Client) Settle(ctx context.Context, s Settlement) error {
	return c.do(ctx, wire.Settle, s)
}

// Shown returns the entries in a call's view: its history, and all the others. A prune keeps only those others.
func Shown(r bb.Receipt) (sources, history []bb.EntryID) {
	if r.Pruned {
		return r.IDs, nil
	}
	for _, p := range r.Included {
		if p.Layer == string(contextview.Memory) {
			history = append(history, p.ID)
		} else {
			sources = append(sources, p.ID)
		}
	}
	return sources, history
}

// AddUsage adds what more calls have spent to a total.
func AddUsage(total *bb.Usage, more bb.Usage) { addUsage(total, more, 1) }

// SubtractUsage undoes [AddUsage].
func SubtractUsage(total *bb.Usage, less bb.Usage) { addUsage(total, less, -1) }

func addUsage(total *bb.Usage, more bb.Usage, sign int) {
	total.Calls += sign * more.Calls
	total.PromptTokens += sign * more.PromptTokens
	total.CompletionTokens += sign * more.CompletionTokens
	total.Cached += sign * more.Cached
	total.CacheWritten += sign * more.CacheWritten
	total.Reasoning += sign * more.Reasoning
	total.Unreported += sign * more.Unreported
	total.Cost += float64(sign) * more.Cost
}

// A Text is the next piece of a reply that a model is still writing. It is only a
// hint: it is not validated or stored, and may be lost.
type Text struct {
	Board  string     `json:"board"`
	Run    bb.EntryID `json:"run"`
	Task   bb.TaskID  `json:"task"`
	Call   bb.CallID  `json:"call"`
	Role   string     `json:"role"`
	Offset int        `json:"offset"` // bytes of the reply before this piece, so that a gap shows
	Text   string     `json:"text"`
}

// SendText offers a piece of a reply to whoever is listening. It does not wait.
func (c Client) SendText(t Text) {
	if body, err := plainjson.Marshal(t); err == nil && bb.CheckName("board", t.Board) == nil {
		c.link().SendText(t.Board, body)
	}
}

// ListenText delivers the pieces of replies in the filter's board or run until stop
// is called. It hears only while the client is connected, which [bb.Client.Watch] sees to.
func (c Client) ListenText(f bb.Filter) (pieces <-chan Text, stop func()) {
	const backlog = 1024 // pieces that wait for a slow listener before the next are lost
	heard := make(chan Text, backlog)
	return heard, c.link().ListenText(func(body []byte) {
		var t Text
		if json.Unmarshal(body, &t) != nil || f.Board != "" && f.Board != t.Board || f.Run != 0 && f.Run != t.Run {
			return
		}
		select {
		case heard <- t:
		default:
		}
	})
}
