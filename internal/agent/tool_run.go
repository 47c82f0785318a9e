package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/journal"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

const (
	// maxSideBySide is how many of a task's calls run at once.
	maxSideBySide = 8
	// maxResultBytes leaves room in an entry for its tags, its reader and a word on the cut.
	maxResultBytes = bb.MaxEntryBytes - 1024
)

// run runs calls side by side, between their notes in the journal, and returns their results.
// An action whose outcome is unknown gets no result: the error then asks a person for it.
func (c *toolLoop) run(ctx context.Context, calls ...toolCall) ([]bb.Entry, error) {
	started := make([]bb.EntryID, len(calls))
	for i, call := range calls {
		calls[i].saved = c.journal.Saved(call.identity)
		note, err := c.noteStart(ctx, calls[i])
		if refused, ok := errors.AsType[*bb.Error](err); ok && errors.Is(refused, protocol.ErrRanElsewhere) {
			return nil, c.askPerson(call, journal.Ruling{MayHaveRun: refused.Message})
		} else if err != nil {
			return nil, err
		}
		started[i] = note.ID
	}
	var running errgroup.Group
	running.SetLimit(maxSideBySide)
	results, errs := make([]bb.Entry, len(calls)), make([]error, len(calls))
	for i, call := range calls {
		running.Go(func() error {
			ctx, ended := observeTool(ctx, call.Name, call.step.Call.ID)
			results[i], errs[i] = c.resultOf(ctx, call, started[i])
			ended(errs[i])
			return nil
		})
	}
	_ = running.Wait() // the errors are in errs

	stopped := context.Cause(ctx)
	ctx, cancel := timing.Outlive(ctx, protocol.ShutdownGrace)
	defer cancel()
	for i, call := range calls {
		err, action := errs[i], !call.identity.Repeatable
		switch cutOff := stopped != nil && err != nil && !errors.Is(err, tools.ErrNotStarted); {
		case cutOff && action && call.saved == 0:
			return nil, c.askPerson(call, journal.Ruling{MayHaveRun: protocol.AgentStopped})
		case cutOff:
			return nil, stopped
		case action && errors.Is(err, tools.ErrUnknownOutcome):
			return nil, c.askPerson(call, journal.Ruling{MayHaveRun: view.Clip(err.Error(), gate.MaxProblemBytes)})
		case err != nil:
			c.log.Info("a tool failed", zap.String("tool", call.Name), zap.String("reason", view.Clip(err.Error(), gate.MaxProblemBytes)))
		}
		if err != nil && action && c.journal.IsRerun(call.key) {
			results[i].Text = view.Prompt("tool-rerun-failed", nil) + " " + results[i].Text
		}
		if results[i], err = c.noteCall(ctx, call, results[i]); err != nil {
			return nil, err
		}
	}
	return results, stopped
}

// resultOf runs a call whose start has been noted, and returns the note of how it ended.
func (c *toolLoop) resultOf(ctx context.Context, call toolCall, started bb.EntryID) (bb.Entry, error) {
	if call.saved != 0 {
		return c.savedResult(ctx, call.saved)
	}
	if call.tool != queryTool {
		output, err := c.runTool(ctx, call.function, call.arguments, call.key)
		return resultNote(output, err), err
	}
	result, err := c.runQuery(ctx, call.arguments)
	if err != nil {
		return resultNote("", err), err
	}
	result.Cites = append([]bb.EntryID{started}, result.Cites...) // which has the whole query
	return result, nil
}

// noteStart journals a call that is about to run. If its tool is missing or out of reach, that
// fails the attempt and leaves nothing in the journal, so the next one is free to make the call.
func (c *toolLoop) noteStart(ctx context.Context, call toolCall) (bb.Entry, error) {
	if _, err := c.functionsOf(ctx, call.tool.Name); err != nil {
		return bb.Entry{}, fmt.Errorf("tool %s: %w", call.tool.Name, err)
	}
	if ctx.Err() != nil {
		return bb.Entry{}, context.Cause(ctx)
	}
	note := bb.Entry{Kind: bb.KindToolCall, Text: call.Name, Data: call.arguments.JSON()}
	if call.identity.Repeatable {
		note.Tags = []string{protocol.TagRepeatable}
	} else if call.saved != 0 {
		note.Tags = []string{protocol.TagReused}
	}
	return c.noteCall(ctx, call, note)
}

func (c *toolLoop) noteCall(ctx context.Context, call toolCall, e bb.Entry) (bb.Entry, error) {
	e.Title, e.Tags, e.VisibleTo = protocol.CallTitle(call.Name, call.arguments.JSON()), append([]string{call.key}, e.Tags...), []string{c.role.Name}
	e, err := c.writeNote(ctx, e)
	if err != nil {
		return e, fmt.Errorf("journal the call of %s: %w", call.Name, err)
	}
	c.journal.Add(e)
	return e, nil
}

// resultNote is the note of how a call ended. It keeps the output's white space, except
// for the line break that ends an output of one line.
func resultNote(output string, err error) bb.Entry {
	if line, rest, _ := strings.Cut(output, "\n"); rest == "" {
		output = line
	}
	e := bb.Entry{Kind: bb.KindToolResult}
	switch {
	case errors.Is(err, tools.ErrUnknownOutcome):
		e.Text, e.Tags = view.Prompt("tool-unknown", err), []string{protocol.TagUnknown}
	case errors.Is(err, tools.ErrNotStarted):
		e.Text, e.Tags = view.Prompt("tool-not-started", err), []string{protocol.TagFailed, protocol.TagNotStarted}
	case err != nil:
		e.Text, e.Tags = view.Prompt("tool-failed", err), []string{protocol.TagFailed}
	}
	switch blank := strings.TrimSpace(output) == ""; {
	case err == nil && blank:
		e.Text = view.Prompt("tool-silent", nil)
	case err == nil:
		e.Text = output
	case !blank:
		e.Text += "\n" + output
	}
	if e.Text = strings.ToValidUTF8(e.Text, "\uFFFD"); len(e.Text) > maxResultBytes {
		e.Text = view.Clip(e.Text, maxResultBytes) + "\n" + view.Prompt("tool-clipped", len(e.Text))
		e.Tags = append(e.Tags, journal.TagClipped)
	}
	return e
}

// invoke runs a command, a Go function, or a tool of a server.
func (j *job) invoke(ctx context.Context, f function, arguments tools.Arguments, key string) (string, error) {
	switch {
	case f.tool.IsExternal():
		return j.invokeFunc(ctx, f, arguments, key)
	case f.ofServer():
		meta, traced := map[string]any{"chilpan/idempotency-key": key, "chilpan/scope": j.lease.Entry.Scope}, propagation.MapCarrier{}
		propagation.TraceContext{}.Inject(ctx, traced)
		for name, value := range traced {
			meta[name] = value
		}
		return j.servers[f.tool.Name].Call(ctx, f.own, arguments.JSON(), meta)
	}
	program := j.program(f.tool)
	program.Env = append(program.Env, "CHILPAN_IDEMPOTENCY_KEY="+key)
	return program.Call(ctx, append(arguments.JSON(), '\n'))
}

// invokeFunc runs a Go function. One that panics or runs out of time may have done part of its work.
func (j *job) invokeFunc(ctx context.Context, f function, arguments tools.Arguments, key string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, f.tool.Timeout)
	defer cancel()
	output, err := catchPanic(j.log, func() (string, error) {
		return j.agent.tools[f.tool.Name](ctx, arguments.JSON(), j.lease.Entry.Scope, key)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		err = tools.UnknownOutcome(fmt.Errorf("it ran past its timeout of %s", f.tool.Timeout))
	case errors.Is(err, errPanic), errors.Is(err, context.DeadlineExceeded):
		err = tools.UnknownOutcome(err)
	}
	return output, err
}
