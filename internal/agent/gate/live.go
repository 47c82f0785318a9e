package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// A Ledger is the part of the client that records calls.
type Ledger interface {
	Reserve(context.Context, protocol.Fence, bb.Receipt) (bb.CallID, error)
	Settle(context.Context, protocol.Settlement) error
	SendText(protocol.Text)
}

// Live answers the calls of a leased task by sending them to their models.
type Live struct {
	Board Ledger
	Lease protocol.Lease
	// Send, if set, takes the place of every model.
	Send func(context.Context, protocol.Lease, bb.Receipt, llm.Request) (llm.Reply, error)
	// Observe is called before each request, and what it returns is called after.
	Observe func(ctx context.Context, role string, c Call, f Fitted) func(protocol.Settlement)
}

// Limits returns what the agent has learned from the endpoint's replies.
func (Live) Limits(e *Endpoint) Limits { return e.learned() }

// Choose leaves the choice to the gate.
func (Live) Choose(string) (int, bool) { return 0, false }

// Fit gives the server the last word on the size of a request, if it is the configured
// tokenizer. It also decides how much of the request is worth caching.
func (l Live) Fit(ctx context.Context, c Call, fit func(Call) (Fitted, error)) (Fitted, error) {
	for {
		f, err := fit(c)
		if err == nil && c.Model.Client.ChargesForCacheWrites() {
			f.Request.Repeats = c.Model.repeats(l.Lease.Task.ID, f)
		}
		if err != nil || c.Model.Tokenizer != "server" || l.Send != nil {
			return f, err
		}
		exact, err := c.Model.Client.Measure(ctx, f.Request)
		if err != nil {
			return f, err
		}
		exact = max(exact-f.returned, 1) // that stands beside the budget
		c.Model.observe(f.tokens, exact)
		budget, _ := c.Model.Within(c.View.Budget, c.View.Reply)
		over := exact + f.Request.MaxTokens - budget
		if over <= 0 {
			f.tokens, f.exact = exact, true
			return f, nil
		}
		if c.Model.Scale = c.Model.learned().Scale; c.Model.Scale == f.scale { // otherwise the new scale makes the next view smaller
			c.View.Overhead += max(over, c.View.Overhead)
		}
	}
}

// Answer stores the call and reserves its spend, sends it, judges the reply and settles it.
func (l Live) Answer(ctx context.Context, c Call, f Fitted, receipt bb.Receipt) error {
	id, err := l.Board.Reserve(ctx, l.Lease.Fence, receipt)
	if err != nil {
		return err
	}
	t, settled := l.Lease.Task, l.Observe(ctx, l.Lease.Task.Role, c, f)
	watchers := &relay{board: l.Board, piece: protocol.Text{Board: t.Board, Run: t.Run, Task: t.ID, Call: id, Role: t.Role}}
	f.Request.OnText = watchers.hear
	reply, err := l.send(ctx, c, f, receipt)
	watchers.flush()
	report := c.settlement(receipt, reply, err)
	if c.Model.Tokenizer != "server" && report.Failure != string(llm.Overflow) {
		c.Model.observe(f.tokens+f.returned, reply.PromptTokens)
	}
	c.Model.suggest(c.Model.Client.Learn(reply))
	err = c.Judge(f, reply, err)
	if _, rejected := errors.AsType[*Rejection](err); rejected {
		report.State, report.Reason = bb.CallRejected, err.Error()
	} else if err != nil {
		report.State, report.Reason = bb.CallFailed, err.Error()
	}

	ctx, cancel := timing.Outlive(ctx, protocol.ShutdownGrace)
	defer cancel()
	report.Call = id
	settled(report)
	if err := l.Board.Settle(ctx, report); err != nil {
		return fmt.Errorf("record call %s: %w", id, err)
	}
	return err
}

func (l Live) send(ctx context.Context, c Call, f Fitted, receipt bb.Receipt) (llm.Reply, error) {
	if l.Send != nil {
		return l.Send(ctx, l.Lease, receipt, f.Request)
	}
	return c.Model.Client.Send(ctx, f.Request)
}

// settlement is what came back, and what it is charged.
func (c Call) settlement(receipt bb.Receipt, reply llm.Reply, err error) protocol.Settlement {
	report := protocol.Settlement{State: bb.CallDone, Usage: c.Model.charge(receipt, reply, err), Response: bb.Response{Reply: string(reply.Raw), Text: reply.Text}}
	if len(reply.ToolCalls) > 0 {
		report.ToolCalls, _ = json.Marshal(reply.ToolCalls) // strings and numbers alone
	}
	if failure, failed := errors.AsType[*llm.Error](err); failed {
		report.Failure = string(failure.Class)
	}
	return report
}

// relayEvery is short enough to look live, and spares NATS a message for each token.
const relayEvery = 50 * time.Millisecond

// A relay passes a reply on to whoever watches, as the model writes it. It is fed
// by [llm.Request.OnText] alone, which has already removed any secret.
type relay struct {
	board Ledger

	mu      sync.Mutex
	piece   protocol.Text
	pending []byte
}

func (r *relay) hear(delta string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) == 0 {
		time.AfterFunc(relayEvery, r.flush)
	}
	r.pending = append(r.pending, delta...)
}

func (r *relay) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) == 0 {
		return
	}
	r.piece.Text = string(r.pending)
	r.board.SendText(r.piece)
	r.piece.Offset, r.pending = r.piece.Offset+len(r.pending), r.pending[:0]
}
