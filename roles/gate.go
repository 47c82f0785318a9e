package roles

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// maxQueryBytes is how much of a long query a receipt repeats.
const maxQueryBytes = 2000

// A call is a model request before it is fitted to its budget. Every request that
// an agent makes starts as one and passes [job.gate].
type call struct {
	purpose   string
	endpoint  *gauge
	reading   *reading
	view      contextview.Request
	turns     []llm.Message // follow the view
	tools     []llm.Tool
	repairs   int  // how often a rejected reply is sent back
	ownInputs bool // the view holds the task's entry and inputs, which may be condensed

	// transcript, if set, is the tool turns that stand between the view and turns.
	transcript *transcript
	// schema, if set, returns the format of the reply to a view.
	schema func(contextview.View) json.RawMessage
	// accept judges the reply. Its error is a rejection.
	accept func(llm.Reply, contextview.View) error
}

// A fitted call is known to be within its budget.
type fitted struct {
	view    contextview.View
	request llm.Request
	tokens  int     // of the prompt, by the configured counter
	scale   float64 // how much more the server is expected to count
	slack   int     // tokens given up after the server counted a larger view
	exact   bool    // the server itself counted tokens
}

// size is the prompt as the server is expected to count it.
func (f fitted) size() int {
	if f.exact {
		return f.tokens
	}
	return int(math.Ceil(float64(f.tokens)*f.scale - 1e-9))
}

// fit derives the view, counts the whole request, and derives a smaller view for
// as long as that is over.
func (c call) fit() (fitted, error) {
	if c.transcript != nil {
		return c.transcript.fit(c)
	}
	client, scale := c.endpoint.client, c.endpoint.scale
	budget, reply := c.endpoint.within(c.view.Budget, c.view.Reply)
	room := int(float64(budget-reply)/scale) - c.view.Overhead
	request := func(v contextview.View) llm.Request {
		messages := []llm.Message{{Role: "system", Content: v.System}, {Role: "user", Content: v.User}}
		r := llm.Request{Messages: append(messages, c.turns...), Tools: c.tools, MaxTokens: reply}
		if c.schema != nil {
			r.Schema = c.schema(v)
		}
		return r
	}
	wanted := c.view
	wanted.Budget, wanted.Reply, wanted.Overhead = room, 0, client.Count(request(contextview.View{}))
	for {
		v, err := contextview.Build(wanted, client.Counter())
		if err != nil {
			return fitted{}, err
		}
		f := fitted{view: v, request: request(v), scale: scale, slack: c.view.Overhead}
		if f.tokens = client.Count(f.request); f.tokens <= room {
			return f, nil
		}
		wanted.Overhead = max(f.tokens-v.Tokens, wanted.Overhead+1)
	}
}

// gate is the only way to a request that may be sent. Views are packed by our own
// counter; where the server is the configured one, it has the last word.
func (j *job) gate(ctx context.Context, c call) (fitted, error) {
	if j.rehearsal != nil {
		recorded, _ := j.rehearsal.next(c.purpose)
		c.view.Overhead = recorded.Slack
	}
	for {
		f, err := c.fit()
		if c.ownInputs && (err != nil || j.condensed != nil) {
			f, err = j.fitTask(ctx, c)
		}
		if err != nil || c.endpoint.tokenizer != "server" || j.rehearsal != nil {
			return f, err
		}
		exact, err := c.endpoint.client.Measure(ctx, f.request)
		if err != nil {
			return f, err
		}
		c.endpoint.observe(f.tokens, exact)
		budget, _ := c.endpoint.within(c.view.Budget, c.view.Reply)
		over := exact + f.request.MaxTokens - budget
		if over <= 0 {
			f.tokens, f.exact = exact, true
			return f, nil
		}
		if j.refresh(c.endpoint); c.endpoint.scale == f.scale { // otherwise the new scale makes the next view smaller
			c.view.Overhead += max(over, c.view.Overhead)
		}
	}
}

// receipt is all that is known of a call before it is sent.
func (j *job) receipt(c call, f fitted) (bb.Receipt, error) {
	body, err := c.endpoint.client.Body(f.request)
	layers := map[string]int{"framing": f.tokens - f.view.Tokens, "reply": f.request.MaxTokens}
	for layer, tokens := range f.view.Layers {
		layers[string(layer)] = tokens
	}
	r := bb.Receipt{
		Call: bb.Call{Purpose: c.purpose, Model: c.endpoint.name, Budget: c.view.Budget, Reserved: c.endpoint.usage(f.size(), f.request.MaxTokens)},
		Seq:  c.reading.Seq, Query: clip(c.reading.query, maxQueryBytes), Tokens: f.tokens, Layers: layers,
		Scale: f.scale, Window: c.endpoint.window, Slack: f.slack, Reads: j.reads,
		Included: c.reading.account(f.view.Included), Omitted: c.reading.account(f.view.Omitted),
		Reach: c.reading.reach, Notes: slices.Clone(c.reading.notes), Request: string(body),
	}
	j.reads = nil
	if window, _ := c.endpoint.within(c.view.Budget, 0); window < c.view.Budget {
		r.Notes = append(r.Notes, windowAdvice(j.role.name, window))
	}
	if c.ownInputs {
		r.Included = slices.Concat(c.reading.playbookAccount(c.endpoint.client.Counter()), r.Included)
		if j.condensed != nil {
			j.condensed.account(&r, c.reading)
		}
	}
	return r, err
}
