package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/journal"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/transcript"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// The tags of an output that may claim more than was done.
const (
	tagTurnLimit    = "turn_limit"    // its model had to give it without the tools that it wanted
	tagActionFailed = "action_failed" // an action is unconfirmed, or a tool's last one failed
)

// Why a reply that tries to call a tool is rejected.
var (
	errWrittenCall = errors.New("it is a tool call written as text, so no tool ran and any result in it is made up; make a real tool call, or give the answer")
	errNoTools     = errors.New("it is no answer, but a tool call that cannot be run")
)

// A toolLoop is the tool turns of one attempt.
type toolLoop struct {
	*job
	functions  []function
	candidates *view.Candidates // the latest
	journal    *journal.Journal
	transcript *transcript.Transcript
	asked      []askedTurn
	counting   *counting // nil without the query tool
}

// runToolLoop lets the model call tools until it answers, which it leaves in a. It
// returns the call that asks for the answer again.
func (j *job) runToolLoop(ctx context.Context, a *answer) (gate.Call, error) {
	functions, err := j.functions(ctx)
	if err != nil {
		return gate.Call{}, err
	}
	j.markUnknownActions(functions)
	c := &toolLoop{job: j, functions: functions, journal: journal.New(j.lease, protocol.Material{}), counting: j.startCounting(functions)}
	c.startTurns()
	if err := c.resume(ctx); err != nil {
		return gate.Call{}, err
	}
	if c.counting != nil {
		c.counting.describe = true
	}
	call, err := c.converse(ctx, a)
	if c.needsDigests(err) {
		call, err = c.answerFromDigests(ctx, a, err)
	}
	if failed := c.journal.Failures(); err == nil && len(a.Entries) > 0 && len(failed) > 0 {
		c.log.Warn("the model answered after an action that failed or is unconfirmed", zap.Strings("tools", failed))
	}
	return call, err
}

// converse takes turns until the model answers.
func (c *toolLoop) converse(ctx context.Context, a *answer) (gate.Call, error) {
	for earlier := c.journal.Newest(); ; {
		var reply llm.Reply
		if len(c.asked) >= c.role.Turns {
			last, err := c.nextCall(ctx, func() gate.Call { return c.answerOnly(a) })
			if err != nil {
				return last, err
			}
			return c.lastCall(ctx, last, a)
		}
		withTools, err := c.nextCall(ctx, func() gate.Call { return c.withTools(a, &reply) })
		if err != nil {
			return withTools, err
		}
		answerOnly := c.answerOnly(a)
		if err := c.ask(ctx, withTools, answerOnly); err != nil || len(reply.ToolCalls) == 0 {
			return answerOnly, err
		}
		if err := c.takeTurn(ctx, askedTurn{llm.StripReasoning(reply.Text), reply.ToolCalls, earlier}, true); err != nil {
			return answerOnly, err
		}
	}
}

// startTurns begins the conversation with the model.
func (c *toolLoop) startTurns() {
	reader := slices.IndexFunc(c.functions, func(f function) bool { return f.tool == nil && f.own == boardRead })
	c.asked, c.transcript = nil, transcript.New(c.functions[reader].Tool, c.gate.Model(c.role.Model).Client.Counter())
}

// nextCall returns the call to make next. It reads the board again only if the request
// cannot just be the last one with more at its end, since a new view misses the provider's cache.
func (c *toolLoop) nextCall(ctx context.Context, call func() gate.Call) (gate.Call, error) {
	callOn := func(r *view.Candidates) gate.Call {
		if c.candidates = r; c.counting != nil {
			c.withholdUnlessFit(call())
		}
		return call()
	}
	if len(c.asked) == 0 { // Only the first call pays to condense history that does not fit.
		return c.prepare(ctx, callOn)
	}
	if next := call(); c.transcript.Grows(next) {
		return next, nil
	}
	r, err := c.read(ctx)
	if err != nil {
		return gate.Call{}, err
	}
	return callOn(r), nil
}

// answerOnly is the call that takes only an answer.
func (c *toolLoop) answerOnly(a *answer) gate.Call { return c.answerCall(a, errNoTools) }

// answerCall takes an answer, and rejects a tool call in any form with the given error.
func (c *toolLoop) answerCall(a *answer, ifCall error) gate.Call {
	call := c.taskCall(c.candidates, a)
	call.Transcript = c.transcript.Fit
	call.View.System += "\n" + view.Prompt("tool-system", nil)
	if c.counting != nil && !c.counting.gaveUp {
		tables, namedBy := c.tablesPrompt()
		call.View.Task, call.NamedBy = call.View.Task+"\n"+tables, namedBy
	}
	takeAnswer, isText := call.Accept, call.Schema == nil
	call.Accept = func(reply llm.Reply, v contextview.View) error {
		err := takeAnswer(reply, v)
		escalates := err == nil && a.Cannot != "" // and may quote the call that it could not make
		if len(reply.ToolCalls) > 0 || !escalates && c.wroteCall(a, isText) {
			return ifCall
		}
		if err == nil && len(c.journal.Failures()) > 0 {
			a.tag(tagActionFailed)
		}
		if c.counting != nil {
			err = cmp.Or(c.judgeFigures(a), err)
		}
		return err
	}
	return call
}

// wroteCall reports whether an answer is a tool call written as text.
func (c *toolLoop) wroteCall(a *answer, isText bool) bool {
	names := append(namesOf(offered(c.functions)), boardRead)
	isCall := func(call llm.ToolCall) bool { // and not a report of one that was made
		_, _, err := resolve(call, c.functions)
		return err == nil && !c.journal.Called(call.Name)
	}
	return output.WrittenCall(a.reply, names) || isText && slices.ContainsFunc(output.AsCalls(a.reply), isCall) ||
		slices.ContainsFunc(a.Entries, func(e bb.Write) bool { return output.WrittenCall(e.Text, names) })
}

// withTools is the call that takes an answer or tool calls, which it leaves in asked.
// It has no schema, since many servers never call a tool beside one.
func (c *toolLoop) withTools(a *answer, asked *llm.Reply) gate.Call {
	call := c.answerCall(a, errWrittenCall)
	call.Tools, call.Schema, call.View.Output = offered(c.functions), nil, view.Prompt("tool-output", nil)+"\n"+call.View.Output
	takeAnswer := call.Accept
	call.Accept = func(reply llm.Reply, v contextview.View) error {
		if *asked = reply; len(reply.ToolCalls) > 0 {
			return nil
		}
		return takeAnswer(reply, v)
	}
	return call
}

// ask sends the call that offers tools. If an answer needs a schema and is not valid
// without one, the call that takes only an answer asks for it.
func (c *toolLoop) ask(ctx context.Context, withTools, answerOnly gate.Call) error {
	if answerOnly.Schema == nil {
		return c.gate.SendAndRepair(ctx, withTools)
	}
	err := c.gate.Send(ctx, withTools)
	for repairs := withTools.Repairs; ; repairs-- {
		rejected, ok := errors.AsType[*gate.Rejection](err)
		switch needsTools := errors.Is(err, errWrittenCall) || errors.Is(err, errUnread); {
		case !ok, needsTools && repairs == 0: // without its tools, it could only make the answer up
			return err
		case repairs == 0, !needsTools && rejected.Reply != "": // a reply that was lost may have been a call
			return c.gate.SendAndRepair(ctx, answerOnly)
		}
		err = c.gate.Send(ctx, gate.Repair(withTools, rejected))
	}
}

func (a *answer) tag(tag string) {
	for i := range a.Entries {
		a.Entries[i].Tags = append(a.Entries[i].Tags, tag)
	}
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
		a.tag(tagTurnLimit)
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
