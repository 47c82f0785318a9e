package roles

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// An askedTurn is a reply that called tools, as the model gave it.
type askedTurn struct {
	Text  string         `json:"text,omitempty"`
	Calls []llm.ToolCall `json:"calls"`
}

// parked ends an attempt at a call that a person has yet to decide on.
type parked struct{ call bb.Approval }

func (p parked) Error() string { return p.call.Tool + " needs a person's approval" }

// orPark turns an attempt that is parked into the outcome that says so.
func orPark(outcome bb.Outcome, err error) (bb.Outcome, error) {
	if p, ok := errors.AsType[parked](err); ok {
		return bb.Outcome{Approval: &p.call}, nil
	}
	return outcome, err
}

// refusal returns what stands in for the result of a refused call, or the zero Entry
// if it may run. Until a person has decided, the error is [parked].
func (c *conversation) refusal(f function, arguments tools.Arguments, key string) (bb.Entry, error) {
	for _, e := range c.reading.Journal {
		var d bb.Decision
		switch {
		case e.Kind != bb.KindDecision || json.Unmarshal(e.Data, &d) != nil || d.Key != key:
		case d.Approved:
			return bb.Entry{}, nil
		default:
			e.Text, e.Data = prompt("tool-denied", e.Text), nil
			return e, nil
		}
	}
	if !f.tool.approve {
		return bb.Entry{}, nil
	}
	turns, _ := json.Marshal(c.asked) // only strings
	return bb.Entry{}, parked{bb.Approval{Key: key, Tool: f.Name, Arguments: arguments.JSON(), Resume: turns}}
}

// resume takes again the turns that led to the task's last approval. Their results
// come from the journal, and no model is asked, so the call that is run is the very
// one that the person saw.
func (c *conversation) resume(ctx context.Context) error {
	if c.lease.Task.Token == 1 { // the first lease has nothing to resume
		return nil
	}
	r, err := c.search(ctx, bb.Query{Limit: -1, NoHistory: true})
	if err != nil {
		return fmt.Errorf("read the task's journal: %w", err)
	}
	var (
		call  bb.Approval
		turns []askedTurn
	)
	for _, e := range slices.Backward(r.Journal) {
		if e.Kind == bb.KindApproval && json.Unmarshal(e.Data, &call) == nil && json.Unmarshal(call.Resume, &turns) == nil {
			break
		}
	}
	c.takeIn(r)
	for _, turn := range turns {
		if err := c.takeTurn(ctx, llm.Reply{Text: turn.Text, ToolCalls: turn.Calls}); err != nil {
			return err
		}
	}
	return nil
}
