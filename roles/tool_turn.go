package roles

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.uber.org/zap"

	"github.com/chilpan/chilpan/contextview"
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

// A conversation is the tool turns of one attempt.
type conversation struct {
	*job
	transcript
	functions []function
	reading   *reading // the latest
	journal   journal
	made      map[string]bool // the keys of this attempt's calls
	tallies   map[string]tally
	asked     []askedTurn
}

// A tally is how often one call was asked for, and how many of its runs have ended.
type tally struct{ asked, runs int }

// converse lets the model call tools until it answers, which it leaves in a. It
// returns the call that asks for the answer again.
func (j *job) converse(ctx context.Context, a *answer) (call, error) {
	functions, err := j.functions(ctx)
	if err != nil {
		return call{}, err
	}
	c := &conversation{job: j, functions: functions, made: map[string]bool{}, tallies: map[string]tally{}}
	for _, f := range functions {
		if f.tool == nil && f.own == boardRead {
			c.reader = f.Name
		}
	}
	if err := c.resume(ctx); err != nil {
		return call{}, err
	}
	for {
		var asked llm.Reply
		spent := len(c.turns) >= j.role.turns
		// Turns join the call only afterwards: history that they crowd out needs no episodes.
		next, err := j.prepare(ctx, func(r *reading) call {
			if c.takeIn(r); spent {
				return c.closed(a)
			}
			return c.open(a, &asked)
		})
		if err != nil {
			return next, err
		}
		next.transcript = &c.transcript
		if spent {
			return c.lastCall(ctx, next, a)
		}
		closed := c.closed(a)
		closed.transcript = next.transcript
		if err := c.ask(ctx, next, closed); err != nil || len(asked.ToolCalls) == 0 {
			return closed, err
		}
		if err := c.takeTurn(ctx, asked); err != nil {
			return closed, err
		}
	}
}

// takeIn makes r the reading that the next view is derived from.
func (c *conversation) takeIn(r *reading) {
	c.reading, c.journal = r, journalOf(r.Journal)
	earlier := r.items(c.leftOver()...)
	for i := range earlier {
		earlier[i].Score, earlier[i].Why = 1, "a tool call of an earlier attempt"
	}
	r.request.Retrieved = append(earlier, r.request.Retrieved...)
}

// closed is the call that takes only an answer.
func (c *conversation) closed(a *answer) call {
	closed := c.taskCall(c.reading, a)
	closed.view.System += "\n" + prompt("tool-system", nil)
	takeAnswer := closed.accept
	closed.accept = func(reply llm.Reply, v contextview.View) error {
		if len(reply.ToolCalls) > 0 || writtenCall.MatchString(code.ReplaceAllString(llm.Prose(reply.Text), "")) {
			return errors.New("it is no answer, but a tool call that cannot be run")
		}
		return takeAnswer(reply, v)
	}
	return closed
}

// open is the call that takes an answer or tool calls, which it leaves in asked.
// It has no schema, since many servers never call a tool beside one.
func (c *conversation) open(a *answer, asked *llm.Reply) call {
	open := c.closed(a)
	open.schema, open.view.Output = nil, prompt("tool-output", len(c.turns) > 0)+"\n"+open.view.Output
	for _, f := range c.functions {
		open.tools = append(open.tools, f.Tool)
	}
	takeAnswer := open.accept
	open.accept = func(reply llm.Reply, v contextview.View) error {
		if *asked = reply; len(reply.ToolCalls) > 0 {
			return nil
		}
		return takeAnswer(reply, v)
	}
	return open
}

// ask sends the open call. If an answer needs a schema and is not valid without
// one, the closed call asks for it.
func (c *conversation) ask(ctx context.Context, open, closed call) error {
	if closed.schema == nil {
		return c.insist(ctx, open)
	}
	err := c.send(ctx, open)
	if unusable, ok := errors.AsType[*rejection](err); ok && unusable.reply == "" { // it may have meant to call a tool
		err = c.send(ctx, c.repair(open, unusable))
	}
	if _, ok := errors.AsType[*rejection](err); ok {
		return c.insist(ctx, closed)
	}
	return err
}

// lastCall asks for an answer once the turns are used up, and has whatever comes of it say so.
func (c *conversation) lastCall(ctx context.Context, last call, a *answer) (call, error) {
	limit := fmt.Sprintf("it used all %d tool turns of roles.%s.turns", c.role.turns, c.role.name)
	c.log.Warn("the model must answer without more tools", zap.String("reason", limit))
	c.reading.notes = append(c.reading.notes, "no tools were offered: "+limit)
	takeAnswer := last.accept
	last.accept = func(reply llm.Reply, v contextview.View) error {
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
	err := c.insist(ctx, last)
	if _, ok := errors.AsType[*rejection](err); ok {
		err = final{fmt.Errorf("%s, and then gave no answer: %w", limit, err)} // another attempt would be as many turns again
	}
	return last, err
}

// takeTurn answers the calls of one reply, in the order that they were made.
func (c *conversation) takeTurn(ctx context.Context, reply llm.Reply) error {
	c.asked = append(c.asked, askedTurn{llm.Prose(reply.Text), reply.ToolCalls})
	turn := toolTurn{said: contextview.Defuse(llm.Prose(reply.Text))}
	for _, call := range reply.ToolCalls {
		s, err := c.takeStep(ctx, call)
		if err != nil {
			return err
		}
		turn.steps = append(turn.steps, s)
	}
	n := len(c.turns) + 1
	if n%c.role.remindEvery == 0 {
		turn.after = prompt("constraints", c.role.brief())
	}
	if n == c.role.turns {
		turn.after = strings.TrimSpace(turn.after + "\n\n" + prompt("tool-limit", nil))
	}
	c.turns = append(c.turns, turn)
	return nil
}

func (c *conversation) takeStep(ctx context.Context, call llm.ToolCall) (s step, err error) {
	s.call = call
	f, arguments, err := resolve(call, c.functions)
	if err != nil {
		s.call.Name, s.call.Arguments = tools.SafeName(call.Name, nil), "{}"
		s.remark = prompt("tool-refused", contextview.Quote(clip(err.Error(), maxProblemBytes)))
		return s, nil
	}
	s.call.Arguments = string(arguments.Edited(contextview.Defuse).JSON())

	signature := f.signature(arguments)
	t := c.tallies[signature]
	defer func() { c.tallies[signature] = t }()
	if t.asked++; t.asked > maxIdentical {
		s.remark = prompt("tool-capped", maxIdentical)
		return s, nil
	}
	if f.tool == nil {
		if s.excerpts, err = c.consult(ctx, f, arguments); len(s.excerpts) == 0 {
			s.remark = prompt("tool-board-nothing", nil)
		}
		return s, err
	}

	key := c.idempotencyKey(signature, t.runs)
	if c.made[key] && !f.tool.repeatable {
		s.remark = prompt("tool-repeated", nil)
	}
	result, err := c.result(ctx, f, arguments, key)
	if c.made[key] = true; f.tool.repeatable && !unknown(result) {
		t.runs++
	}
	s.excerpts = []excerpt{c.excerpt(result, 0, "tool result")}
	return s, err
}
