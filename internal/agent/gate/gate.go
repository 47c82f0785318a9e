// Package gate is the one way to a model. It fits every call to its budget, gives it
// a receipt, and sends it again when it fails or its reply is rejected. It waits for a
// provider that is down, or turns to a fallback.
package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	// MaxRepairs bounds how often a task's rejected reply is sent back.
	MaxRepairs = 2
	// MaxRefits bounds how often a call is made smaller after it proved too large.
	MaxRefits = 3
	// MaxProblemBytes bounds an error that is shown to a model.
	MaxProblemBytes = 400

	maxQueryBytes = 2000 // of a long query that a receipt repeats
)

// A Gate makes the model calls of one attempt at a task.
type Gate struct {
	Role      string
	Endpoints Endpoints
	Answerer  Answerer
	Log       *zap.Logger
	Task      Task     // nil if the Answerer is a stand-in, which has no outages
	Earlier   *Earlier // nil unless the task is of a rerun that may reuse calls

	reads  []bb.Read // since the last call
	models map[*Endpoint]*ModelLimits
}

// A Task is what a gate needs of the task that it works for, when a model fails.
type Task interface {
	// Delay is told what the task is waiting for, and then "" once it is at work again.
	Delay(ctx context.Context, delay string)
	// WasAnswered reports whether a model has answered a call of the task's run, on any agent.
	WasAnswered(ctx context.Context, model, endpoint string) bool
}

// An Answerer is where a gate's calls go: to the model, as with [Live], or to a stand-in for it.
type Answerer interface {
	// Limits returns what the next calls to an endpoint must be fitted to.
	Limits(*Endpoint) Limits
	// Choose returns which of a call's models must be asked next, counting from 0 for the
	// role's own. If it returns false, the gate asks the first that is up.
	Choose(purpose string) (fallback int, chosen bool)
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

// receipt is all that is known of a call before it is sent.
func (g *Gate) receipt(c Call, f Fitted) (bb.Receipt, error) {
	body, err := c.Model.Client.Body(f.Request)
	layers := map[string]int{"framing": f.tokens - f.View.Tokens, "reply": f.Request.MaxTokens}
	for layer, tokens := range f.View.Layers {
		layers[string(layer)] = tokens
	}
	included := c.Candidates.Placements(f.View.Included)
	for i, p := range included { // The view was fitted with room for longer ids, which the request does not take.
		padding := llm.IDPadding(p.ID.String())
		if !p.Cut {
			padding += llm.IDPadding(c.Candidates.Entries[p.ID.String()].Text)
		}
		included[i].Tokens, layers[p.Layer], layers["framing"] = p.Tokens-padding, layers[p.Layer]-padding, layers["framing"]+padding
	}
	q := c.Candidates.Query
	r := bb.Receipt{
		Call: bb.Call{Purpose: c.Purpose, Model: c.Model.Name, Endpoint: c.Model.digest, Budget: c.View.Budget, Reserved: c.Model.reservation(f)},
		Seq:  c.Candidates.Seq, Query: view.Clip(q.Text, maxQueryBytes), Tokens: f.tokens, ReturnedReasoning: f.returned, Layers: layers,
		Scale: f.scale, Window: c.Model.Window, Slack: f.slack, Fallback: c.fallback, Adaptations: c.Model.Adaptations, Unpriced: !c.Model.HasPrice(),
		Included: included, Omitted: c.Candidates.Placements(f.View.Omitted), NamedBy: c.NamedBy,
		Reach: bb.Reach{Kinds: q.Kinds, Limit: q.Limit, Hits: len(c.Candidates.Hits), NoHistory: q.NoHistory}, Notes: slices.Clone(c.Candidates.Notes), Request: string(body),
	}
	if c.Purpose != PurposeProbe { // which a replay and a rerun leave out
		p := fingerprintOf(c, f)
		r.Fingerprint, r.IDs, r.Lines = p.sum, p.ids, p.lines
		r.Reads, g.reads = g.reads, nil
	}
	for _, e := range c.Candidates.Siblings.Entries {
		r.Siblings = append(r.Siblings, e.ID)
	}
	adapted, _ := c.Model.Client.Notes()
	r.Notes = append(r.Notes, adapted...)
	if c.fallback > 0 {
		r.Notes = append(r.Notes, c.standsIn)
	}
	if c.Model.squeezed(c.View.Budget) {
		r.Notes = append(r.Notes, c.Model.windowAdvice(g.Role))
	}
	if f.Request.Allowance < f.wantedAllowance {
		r.Notes = append(r.Notes, fmt.Sprintf("the window leaves reasoning %d of its %d tokens, whatever model.reasoning_tokens says", f.Request.Allowance, f.wantedAllowance))
	}
	if c.Condenser != nil {
		r.Included = slices.Concat(c.Candidates.PlaybookPlacements(c.Model.Client.Counter()), r.Included)
		c.Condenser.Account(&r, c.Candidates)
	}
	return r, err
}
