// Package gate is the one way to a model. It fits every call to its budget, gives it
// a receipt, and sends it again when it fails or its reply is rejected.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

const (
	// MaxRepairs bounds how often a task's rejected reply is sent back.
	MaxRepairs = 2
	// MaxRefits bounds how often a call is made smaller after it proved too large.
	MaxRefits = 3
	// MaxProblemBytes bounds an error that is shown to a model.
	MaxProblemBytes = 400

	maxTries      = 3    // sends of one call when the server has a passing fault
	maxQueryBytes = 2000 // of a long query that a receipt repeats
)

// A Gate makes the model calls of one attempt at a task.
type Gate struct {
	Role      string
	Endpoints Endpoints
	Answerer  Answerer
	Log       *zap.Logger

	reads  []bb.Read // since the last call
	models map[*Endpoint]*ModelLimits
}

// An Answerer is where a gate's calls go: to the model, as with [Live], or to a stand-in for it.
type Answerer interface {
	// Limits returns what the next calls to an endpoint must be fitted to.
	Limits(*Endpoint) Limits
	// Fit returns the request to make. It calls fit, which counts tokens as we do, and
	// may call it again with less room.
	Fit(ctx context.Context, c Call, fit func(Call) (Fitted, error)) (Fitted, error)
	// Answer gets a reply to the request, and returns what [Call.Judge] makes of it.
	Answer(context.Context, Call, Fitted, bb.Receipt) error
}

// The errors by which a stand-in steers the gate.
var (
	// ErrNoReply says that it has no reply to the call.
	ErrNoReply = errors.New("the record has no reply to this call")
	// ErrSendAgain has the call fitted and sent again at once.
	ErrSendAgain = errors.New("the call failed, and was sent again")
)

// Limits are what is known of how a model's server counts tokens, and how many it takes.
type Limits struct {
	Scale  float64 // how much more it is expected to count than we do
	Window int     // zero unless it has refused a request as too large
}

// ModelLimits is an endpoint with a snapshot of its limits. The snapshot changes only between
// the gate's own requests, so a receipt can record it, and a replay builds the same prompt.
type ModelLimits struct {
	*Endpoint
	Limits
}

// Model returns one of those that the gate's Endpoints were opened for.
func (g *Gate) Model(m team.Model) *ModelLimits {
	e := g.Endpoints.find(m)
	if g.models == nil {
		g.models = map[*Endpoint]*ModelLimits{}
	}
	if g.models[e] == nil {
		g.models[e] = &ModelLimits{e, g.Answerer.Limits(e)}
	}
	return g.models[e]
}

func (g *Gate) refresh(m *ModelLimits) { m.Limits = g.Answerer.Limits(m.Endpoint) }

// Within returns a budget and a reply cap, shrunk alike to the server's window.
func (l Limits) Within(budget, reply int) (int, int) {
	if l.Window == 0 || l.Window >= budget {
		return budget, reply
	}
	return l.Window, max(reply*l.Window/budget, 1)
}

// RecordRead notes a read of the board for the next receipt, so that a replay can repeat it.
func (g *Gate) RecordRead(r *view.Candidates) {
	g.reads = append(g.reads, bb.Read{Seq: r.Seq, Vector: r.Query.Vector})
}

// SendAndRepair sends a call, and sends it back with the problem while its reply is
// rejected, a bounded number of times.
func (g *Gate) SendAndRepair(ctx context.Context, c Call) error {
	err := g.Send(ctx, c)
	for range c.Repairs {
		rejected, ok := errors.AsType[*Rejection](err)
		if !ok || rejected.NoRepair {
			return err
		}
		err = g.Send(ctx, Repair(c, rejected))
	}
	if _, ok := errors.AsType[*Rejection](err); ok {
		return fmt.Errorf("the reply was still not valid after %d repairs: %w", c.Repairs, err)
	}
	return err
}

// Repair returns the call that asks for a better reply. The model is shown its
// last one if there is room beside all that the view must hold.
func Repair(c Call, r *Rejection) Call {
	feedback := view.Prompt("repair", contextview.Quote(view.Clip(r.Problem, MaxProblemBytes)))
	c.Purpose = "repair"
	if r.Reply != "" {
		echo := c
		reply, _ := contextview.Cut(contextview.Defuse(r.Reply), c.View.Reply, c.Model.Client.Counter())
		echo.Turns = append(slices.Clip(c.Turns), llm.Message{Role: "assistant", Content: reply}, llm.Message{Role: "user", Content: feedback})
		sized := echo
		if c.Condenser != nil {
			c.Condenser.Substitute(&sized)
		}
		if _, err := sized.Fit(); err == nil {
			return echo
		}
	}
	c.View.Output += "\n" + feedback
	return c
}

// Send makes the call, and makes it again after a rate limit, a passing fault or
// an overflow. It returns nil once a reply is accepted.
func (g *Gate) Send(ctx context.Context, c Call) error {
	for faults, limited, refits := 0, 0, 0; ; {
		if err := timing.Sleep(ctx, c.Model.pause()); err != nil {
			return err
		}
		f, err := g.Answerer.Fit(ctx, c, func(c Call) (Fitted, error) { return fitWithDigests(ctx, c) })
		if err == nil {
			err = g.answer(ctx, c, f)
		}
		if errors.Is(err, ErrSendAgain) {
			continue
		}
		if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
			if window, _ := c.Model.Within(c.View.Budget, 0); window < c.View.Budget {
				return Final{fmt.Errorf("%w: %s", err, windowAdvice(g.Role, window))}
			}
		}
		failure, ok := errors.AsType[*llm.Error](err)
		if _, decided := errors.AsType[Final](err); decided || !ok {
			return err
		}
		switch failure.Class {
		case llm.Fatal:
			return Final{err}
		case llm.Overflow:
			if refits++; refits > MaxRefits || f.tokens == 0 {
				return Final{err}
			}
			c.Model.lowerWindow(f.size()+f.Request.MaxTokens, failure.Window)
			g.refresh(c.Model)
			g.Log.Warn(windowAdvice(g.Role, c.Model.Window), zap.Error(err))
		case llm.RateLimited:
			limited++
			wait := cmp.Or(failure.RetryAfter, timing.BackOff(limited))
			g.Log.Warn("rate limited", zap.Duration("wait", wait))
			c.Model.delay(wait)
		case llm.Unreachable, llm.Transient:
			if faults++; faults == maxTries {
				return err
			}
			c.Model.delay(cmp.Or(failure.RetryAfter, timing.BackOff(faults)))
		default:
			return err // a refusal, or a time-out, which is too slow to repeat within an attempt
		}
	}
}

func fitWithDigests(ctx context.Context, c Call) (Fitted, error) {
	if c.Condenser != nil {
		return c.Condenser.Fit(ctx, c)
	}
	return c.Fit()
}

func (g *Gate) answer(ctx context.Context, c Call, f Fitted) error {
	receipt, err := g.receipt(c, f)
	if err != nil {
		return Final{err}
	}
	defer g.refresh(c.Model)
	return g.Answerer.Answer(ctx, c, f, receipt)
}

func windowAdvice(role string, window int) string {
	return fmt.Sprintf("the server takes only about %d tokens, so views are fitted to that; enlarge its window, or lower roles.%s.budget", window, role)
}

// receipt is all that is known of a call before it is sent.
func (g *Gate) receipt(c Call, f Fitted) (bb.Receipt, error) {
	body, err := c.Model.Client.Body(f.Request)
	layers := map[string]int{"framing": f.tokens - f.View.Tokens, "reply": f.Request.MaxTokens}
	for layer, tokens := range f.View.Layers {
		layers[string(layer)] = tokens
	}
	q := c.Candidates.Query
	r := bb.Receipt{
		Call: bb.Call{Purpose: c.Purpose, Model: c.Model.Name, Budget: c.View.Budget, Reserved: c.Model.usage(f.size(), f.Request.MaxTokens)},
		Seq:  c.Candidates.Seq, Query: view.Clip(q.Text, maxQueryBytes), Tokens: f.tokens, Layers: layers,
		Scale: f.scale, Window: c.Model.Window, Slack: f.slack, Reads: g.reads,
		Included: c.Candidates.Placements(f.View.Included), Omitted: c.Candidates.Placements(f.View.Omitted),
		Reach: bb.Reach{Kinds: q.Kinds, Limit: q.Limit, Hits: len(c.Candidates.Hits), NoHistory: q.NoHistory}, Notes: slices.Clone(c.Candidates.Notes), Request: string(body),
	}
	g.reads = nil
	if window, _ := c.Model.Within(c.View.Budget, 0); window < c.View.Budget {
		r.Notes = append(r.Notes, windowAdvice(g.Role, window))
	}
	if c.Condenser != nil {
		r.Included = slices.Concat(c.Candidates.PlaybookPlacements(c.Model.Client.Counter()), r.Included)
		c.Condenser.Account(&r, c.Candidates)
	}
	return r, err
}
