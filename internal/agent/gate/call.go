package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Call is a model request before it is fitted to its budget.
type Call struct {
	Purpose    string
	Model      *ModelLimits
	Candidates *view.Candidates
	View       contextview.Request
	Recap      string        // ends the view's user message
	Turns      []llm.Message // follow the view
	Tools      []llm.Tool
	Repairs    int  // how often a rejected reply is sent back
	Optional   bool // the task can go on without it, so its model is not waited for long

	// AsksToCite and Names are for a rerun, which gives a recorded reply new ids. Names
	// are any entries that the instructions name, beyond those in the view.
	AsksToCite bool
	Names      []bb.EntryID
	// NamedBy are the entries whose kinds, files or fields the instructions list as tables and columns.
	NamedBy []bb.EntryID
	// Spare is how many tokens the view leaves unused, for turns to come.
	Spare int
	// Derived, if set, is the view of an earlier request. It is sent again as it is, or the call overflows.
	Derived *contextview.View
	// Condenser is set if the view holds the task's own entry and inputs.
	Condenser Condenser
	// Transcript, if set, fits the call with its tool turns, which stand between the view and Turns.
	Transcript func(Call) (Fitted, error)
	// Schema, if set, returns the format of the reply to a view.
	Schema func(contextview.View) json.RawMessage
	// Accept validates the reply. Its error becomes a Rejection.
	Accept func(llm.Reply, contextview.View) error

	fallback int    // the place of Model among the fallbacks of the role's own, from 1
	standsIn string // why that is asked
}

// A Condenser replaces a task's inputs with digests when they do not fit.
type Condenser interface {
	// Fit fits the call, and first makes whatever digests that takes.
	Fit(context.Context, Call) (Fitted, error)
	// Substitute puts the digests made so far in the call, and reports whether they stand for its inputs.
	Substitute(*Call) bool
	// Account adds to a receipt the entries that reached the view only through a digest.
	Account(*bb.Receipt, *view.Candidates)
}

// A Fitted call is known to be within its budget.
type Fitted struct {
	View     contextview.View
	Request  llm.Request
	tokens   int     // of the prompt, by the configured counter
	scale    float64 // how much more the server is expected to count
	slack    int     // tokens given up after the server counted a larger view
	returned int     // tokens of reasoning that go back with tool calls, beside the budget
	spare    int     // tokens of the budget that are left
	grown    bool    // it is an earlier request with more at its end
	exact    bool    // the server itself counted tokens

	wantedAllowance int // what reasoning would have had, had the window held it
}

// size is the prompt, without returned reasoning, as the server is expected to count it.
func (f Fitted) size() int {
	if f.exact {
		return f.tokens
	}
	return int(math.Ceil(float64(f.tokens)*f.scale - 1e-9))
}

// Fit derives the view, counts the whole request, and derives a smaller view for
// as long as that is over.
func (c Call) Fit() (Fitted, error) {
	if c.Transcript != nil {
		return c.Transcript(c)
	}
	client, scale := c.Model.Client, c.Model.Scale
	budget, reply := c.Model.Within(c.View.Budget, c.View.Reply)
	allowance, wantedAllowance := c.Model.allowanceBeside(c.View.Budget), c.Model.wantedAllowance()
	if c.Purpose == PurposeProbe { // It may be charged in full, and a reply that is cut off is proof enough.
		allowance, wantedAllowance = client.LeastAllowance(), 0
	}
	returned := client.CountReasoning(c.Turns)
	if c.Model.Window > 0 { // Reasoning is no part of the budget, but the window must hold it.
		budget = min(budget, c.Model.Window-allowance-returned)
	}
	room := int(float64(budget-reply)/scale) - c.View.Overhead
	request := func(v contextview.View) llm.Request {
		messages := []llm.Message{{Role: "system", Content: v.System}, {Role: "user", Content: v.User + c.Recap}}
		r := llm.Request{Messages: append(messages, c.Turns...), Tools: c.Tools, MaxTokens: reply, Allowance: allowance}
		if c.Schema != nil {
			r.Schema = c.Schema(v)
		}
		return r
	}
	counted := func(v contextview.View) Fitted {
		f := Fitted{View: v, Request: request(v), returned: returned, wantedAllowance: wantedAllowance, scale: scale, slack: c.View.Overhead}
		if f.spare = room - client.Count(f.Request); f.spare >= 0 {
			f.tokens = client.PadIDs(false).Count(f.Request)
		}
		return f
	}
	if c.Derived != nil {
		f := counted(*c.Derived)
		if f.spare < 0 {
			return Fitted{}, &contextview.Overflow{Part: contextview.Instructions, Need: room - f.spare, Room: room}
		}
		f.grown = true
		return f, nil
	}
	wanted := c.View
	wanted.Budget, wanted.Reply, wanted.Overhead = room, 0, client.Count(request(contextview.View{}))+c.Spare
	for {
		v, err := contextview.Build(wanted, client.Counter())
		if err != nil {
			return Fitted{}, err
		}
		f := counted(v)
		if f.spare >= 0 {
			return f, nil
		}
		wanted.Overhead = max(room-f.spare-v.Tokens+c.Spare, wanted.Overhead+1)
	}
}

func (c Call) fitWithDigests(ctx context.Context) (Fitted, error) {
	if c.Condenser != nil {
		return c.Condenser.Fit(ctx, c)
	}
	return c.Fit()
}

// A Rejection is a reply that will not do, and what to tell the model about it.
type Rejection struct {
	Problem  string
	Reply    string
	NoRepair bool  // there is no use in a repair
	cause    error // what Accept returned
}

func (r *Rejection) Error() string { return r.Problem }

func (r *Rejection) Unwrap() error { return r.cause }

// Judge returns nil for a reply that is accepted, a rejection for one that the model
// could do better, and otherwise the error that it came with.
func (c Call) Judge(f Fitted, reply llm.Reply, err error) error {
	switch failure, failed := errors.AsType[*llm.Error](err); {
	case err == nil && f.Request.Allowance > 0 && c.Model.Client.CountReply(reply) > f.Request.MaxTokens: // it took what was meant for reasoning
		return &Rejection{Problem: fmt.Sprintf("it is over the cap of %d tokens, so it must be shorter", f.Request.MaxTokens)}
	case err == nil:
		if problem := c.Accept(reply, f.View); problem != nil {
			return &Rejection{Problem: problem.Error(), Reply: llm.StripReasoning(reply.Text), cause: problem}
		}
	case failed && failure.Class == llm.CutOff:
		return &Rejection{Problem: fmt.Sprintf("it was cut off at the cap of %d tokens, so it must be shorter", f.Request.MaxTokens)}
	case failed && failure.Class == llm.Empty:
		return &Rejection{Problem: "it was empty, or held only reasoning"}
	}
	return err
}

// A Final error would come again, so it fails the task with no further attempt.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }

func (f Final) Unwrap() error { return f.Err }

// ExplainOverflow makes a view's overflow final, and adds the setting to raise.
func ExplainOverflow(err error, role string, budget int) error {
	_, explained := errors.AsType[Final](err)
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow && !explained {
		return Final{view.OverBudget(err, role, budget)}
	}
	return err
}
