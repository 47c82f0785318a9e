package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

const (
	// maxIdentical is how often one attempt may make the very same call.
	maxIdentical = 3
	// tagTurnLimit marks an output that its model had to give without the tools it wanted.
	tagTurnLimit = "turn_limit"
)

// writtenCall matches a tool call that a server passed on as text, as it does when
// the call is malformed or the request offered no tools.
var writtenCall = regexp.MustCompile(`(?m)^\s*(<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\])`)

// A toolLoop is the tool turns of one attempt.
type toolLoop struct {
	*job
	transcript
	functions  []function
	candidates *view.Candidates // the latest
	journal    journal
	made       map[string]bool // the keys of this attempt's calls
	counts     map[string]callCount
	asked      []askedTurn
}

// A callCount is how often one call was asked for, and how many of its runs have ended.
type callCount struct{ asked, runs int }

// runToolLoop lets the model call tools until it answers, which it leaves in a. It
// returns the call that asks for the answer again.
func (j *job) runToolLoop(ctx context.Context, a *answer) (gate.Call, error) {
	functions, err := j.functions(ctx)
	if err != nil {
		return gate.Call{}, err
	}
	c := &toolLoop{job: j, functions: functions, made: map[string]bool{}, counts: map[string]callCount{}}
	for _, f := range functions {
		if f.tool == nil && f.own == boardRead {
			c.reader = f.Name
		}
	}
	if err := c.resume(ctx); err != nil {
		return gate.Call{}, err
	}
	for {
		var asked llm.Reply
		spent := len(c.turns) >= j.role.Turns
		// Turns join the call only afterwards: history that they crowd out needs no episodes.
		next, err := j.prepare(ctx, func(r *view.Candidates) gate.Call {
			if c.use(r); spent {
				return c.answerOnly(a)
			}
			return c.withTools(a, &asked)
		})
		if err != nil {
			return next, err
		}
		next.Transcript = c.fit
		if spent {
			return c.lastCall(ctx, next, a)
		}
		answerOnly := c.answerOnly(a)
		answerOnly.Transcript = next.Transcript
		if err := c.ask(ctx, next, answerOnly); err != nil || len(asked.ToolCalls) == 0 {
			return answerOnly, err
		}
		if err := c.takeTurn(ctx, asked); err != nil {
			return answerOnly, err
		}
	}
}

// use makes r the candidates that the next view is derived from.
func (c *toolLoop) use(r *view.Candidates) {
	c.candidates, c.journal = r, journalOf(r.Journal)
	earlier := r.Items(c.earlierCalls()...)
	for i := range earlier {
		earlier[i].Score, earlier[i].Why = 1, "a tool call of an earlier attempt"
	}
	r.Request.Retrieved = append(earlier, r.Request.Retrieved...)
}

// answerOnly is the call that takes only an answer.
func (c *toolLoop) answerOnly(a *answer) gate.Call {
	answerOnly := c.taskCall(c.candidates, a)
	answerOnly.View.System += "\n" + view.Prompt("tool-system", nil)
	takeAnswer := answerOnly.Accept
	answerOnly.Accept = func(reply llm.Reply, v contextview.View) error {
		if len(reply.ToolCalls) > 0 || writtenCall.MatchString(output.CodeSpan.ReplaceAllString(llm.StripReasoning(reply.Text), "")) {
			return errors.New("it is no answer, but a tool call that cannot be run")
		}
		return takeAnswer(reply, v)
	}
	return answerOnly
}

// withTools is the call that takes an answer or tool calls, which it leaves in asked.
// It has no schema, since many servers never call a tool beside one.
func (c *toolLoop) withTools(a *answer, asked *llm.Reply) gate.Call {
	withTools := c.answerOnly(a)
	withTools.Schema, withTools.View.Output = nil, view.Prompt("tool-output", nil)+"\n"+withTools.View.Output
	for _, f := range c.functions {
		withTools.Tools = append(withTools.Tools, f.Tool)
	}
	takeAnswer := withTools.Accept
	withTools.Accept = func(reply llm.Reply, v contextview.View) error {
		if *asked = reply; len(reply.ToolCalls) > 0 {
			return nil
		}
		return takeAnswer(reply, v)
	}
	return withTools
}

// ask sends the call that offers tools. If an answer needs a schema and is not valid
// without one, the call that takes only an answer asks for it.
func (c *toolLoop) ask(ctx context.Context, withTools, answerOnly gate.Call) error {
	if answerOnly.Schema == nil {
		return c.gate.SendAndRepair(ctx, withTools)
	}
	err := c.gate.Send(ctx, withTools)
	if unusable, ok := errors.AsType[*gate.Rejection](err); ok && unusable.Reply == "" { // it may have meant to call a tool
		err = c.gate.Send(ctx, gate.Repair(withTools, unusable))
	}
	if _, ok := errors.AsType[*gate.Rejection](err); ok {
		return c.gate.SendAndRepair(ctx, answerOnly)
	}
	return err
}

// lastCall asks for an answer once the turns are used up, and has whatever comes of it say so.
func (c *toolLoop) lastCall(ctx context.Context, last gate.Call, a *answer) (gate.Call, error) {
	limit := fmt.Sprintf("it used all %d tool turns of roles.%s.turns", c.role.Turns, c.role.Name)
	c.log.Warn("the model must answer without more tools", zap.String("reason", limit))
	c.candidates.Notes = append(c.candidates.Notes, "no tools were offered: "+limit)
	takeAnswer := last.Accept
	last.Accept = func(reply llm.Reply, v contextview.View) error {
		if err := takeAnswer(reply, v); err != nil {
			return err
		}
		for i := range a.Entries {
			a.Entries[i].Tags = append(a.Entries[i].Tags, tagTurnLimit)
		}
		if a.Cannot != "" {
			a.Cannot += " (" + limit + ")"
		}
		return nil
	}
	err := c.gate.SendAndRepair(ctx, last)
	if _, ok := errors.AsType[*gate.Rejection](err); ok {
		err = gate.Final{Err: fmt.Errorf("%s, and then gave no answer: %w", limit, err)} // another attempt would be as many turns again
	}
	return last, err
}

// takeTurn answers the calls of one reply, in the order that they were made.
func (c *toolLoop) takeTurn(ctx context.Context, reply llm.Reply) error {
	c.asked = append(c.asked, askedTurn{llm.StripReasoning(reply.Text), reply.ToolCalls})
	turn := toolTurn{said: contextview.Defuse(llm.StripReasoning(reply.Text))}
	for _, call := range reply.ToolCalls {
		s, err := c.takeStep(ctx, call)
		if err != nil {
			return err
		}
		turn.steps = append(turn.steps, s)
	}
	n := len(c.turns) + 1
	if n%c.role.RemindEvery == 0 {
		turn.after = view.Prompt("constraints", view.DataOf(c.role))
	}
	if n == c.role.Turns {
		turn.after = strings.TrimSpace(turn.after + "\n\n" + view.Prompt("tool-limit", nil))
	}
	c.turns = append(c.turns, turn)
	return nil
}

func (c *toolLoop) takeStep(ctx context.Context, call llm.ToolCall) (s step, err error) {
	s.call = call
	f, arguments, err := resolve(call, c.functions)
	if err != nil {
		s.call.Name, s.call.Arguments = tools.SafeName(call.Name, nil), "{}"
		s.remark = view.Prompt("tool-refused", contextview.Quote(view.Clip(err.Error(), gate.MaxProblemBytes)))
		return s, nil
	}
	s.call.Arguments = string(arguments.MapStrings(contextview.Defuse).JSON())

	signature := f.signature(arguments)
	t := c.counts[signature]
	defer func() { c.counts[signature] = t }()
	if t.asked++; t.asked > maxIdentical {
		s.remark = view.Prompt("tool-capped", maxIdentical)
		return s, nil
	}
	if f.tool == nil {
		if s.excerpts, err = c.callBoard(ctx, f, arguments); len(s.excerpts) == 0 {
			s.remark = view.Prompt("tool-board-nothing", nil)
		}
		return s, err
	}

	key := c.idempotencyKey(signature, t.runs)
	if c.made[key] && !f.tool.Repeatable {
		s.remark = view.Prompt("tool-repeated", nil)
	}
	result, err := c.result(ctx, f, arguments, key, call.ID)
	if c.made[key] = true; f.tool.Repeatable && !unknown(result) {
		t.runs++
	}
	s.excerpts = []excerpt{c.excerpt(result, 0, "tool result")}
	return s, err
}

// An askedTurn is a reply that called tools, as the model gave it.
type askedTurn struct {
	Text  string         `json:"text,omitempty"`
	Calls []llm.ToolCall `json:"calls"`
}

// needsApproval ends an attempt at a call that a person has yet to decide on.
type needsApproval struct{ call protocol.Approval }

func (p needsApproval) Error() string { return p.call.Tool + " needs a person's approval" }

// orAwaitApproval turns a [needsApproval] error into the outcome that puts the call in the inbox.
func orAwaitApproval(outcome protocol.Outcome, err error) (protocol.Outcome, error) {
	if p, ok := errors.AsType[needsApproval](err); ok {
		return protocol.Outcome{Approval: &p.call}, nil
	}
	return outcome, err
}

// refusal returns what stands in for the result of a refused call, or the zero Entry
// if it may run. Until a person has decided, the error is [needsApproval].
func (c *toolLoop) refusal(f function, arguments tools.Arguments, key string) (bb.Entry, error) {
	for _, e := range c.candidates.Journal {
		var d protocol.Decision
		switch {
		case e.Kind != bb.KindDecision || json.Unmarshal(e.Data, &d) != nil || d.Key != key:
		case d.Approved:
			return bb.Entry{}, nil
		default:
			e.Text, e.Data = view.Prompt("tool-denied", e.Text), nil
			return e, nil
		}
	}
	if !f.tool.Approve {
		return bb.Entry{}, nil
	}
	turns, _ := json.Marshal(c.asked) // only strings
	return bb.Entry{}, needsApproval{protocol.Approval{Key: key, Tool: f.Name, Arguments: arguments.JSON(), Resume: turns}}
}

// resume takes again the turns that led to the task's last approval. Their results
// come from the journal, and no model is asked, so the call that is run is the very
// one that the person saw.
func (c *toolLoop) resume(ctx context.Context) error {
	if c.lease.Task.Token == 1 { // the first lease has nothing to resume
		return nil
	}
	r, err := c.search(ctx, protocol.InputsOnly)
	if err != nil {
		return fmt.Errorf("read the task's journal: %w", err)
	}
	var (
		call  protocol.Approval
		turns []askedTurn
	)
	for _, e := range slices.Backward(r.Journal) {
		if e.Kind == bb.KindApproval && json.Unmarshal(e.Data, &call) == nil && json.Unmarshal(call.Resume, &turns) == nil {
			break
		}
	}
	c.use(r)
	for _, turn := range turns {
		if err := c.takeTurn(ctx, llm.Reply{Text: turn.Text, ToolCalls: turn.Calls}); err != nil {
			return err
		}
	}
	return nil
}
