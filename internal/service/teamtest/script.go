package teamtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

const helperCheck = "check"

// helpers are the purposes of the calls that are made on a role's behalf, and have replies of their own.
var helpers = []string{helperCheck, bb.KindDigest, bb.KindEpisode}

// boardTools leave no note in a task's journal, so they are counted as the model calls them.
var boardTools = []string{"board_search", "board_read"}

// speakers has the speaker of each task's latest call: its role, or a helper as in "writer.check".
type speakers map[bb.TaskID]string

// of returns whose replies answer a task's next call. A repair goes to whoever is repaired.
func (s speakers) of(t bb.Task, purpose string) string {
	switch {
	case slices.Contains(helpers, purpose):
		s[t.ID] = t.Role + "." + purpose
	case purpose != "repair":
		s[t.ID] = t.Role
	}
	return s[t.ID]
}

// A seenView is what one call of a model, or one run of a program, was given.
type seenView struct {
	speaker string
	task    bb.Task
	text    string
	shown   []bb.EntryID
}

// errScript ends a task whose script is at fault. The trial's failures say how.
var errScript = gate.Final{Err: errors.New("the case has no usable reply")}

// take returns the first line that is left for a task on an entry, and that fits. It is nil if there is none.
func take[L interface{ when() cue }](t *trial, lines []L, on bb.EntryID, fits func(L) bool) *L {
	for i, line := range lines {
		if c := line.when(); (c.Repeat || !t.used[&lines[i]]) && t.names.matches(c.For, on) && (fits == nil || fits(line)) {
			t.used[&lines[i]] = true
			return &lines[i]
		}
	}
	return nil
}

// nextReply notes a view, and returns the reply to it or the error that the script has in its place.
func (t *trial) nextReply(ctx context.Context, v seenView) (*reply, error) {
	if err := t.names.catchUp(ctx, t.board); err != nil {
		return nil, err
	}
	t.views = append(t.views, v)
	switch r := take(t, t.Replies[v.speaker], v.task.Entry, nil); {
	case r == nil:
		t.fail(t.position, t.lastProblem(ctx, v.task), "no reply is left for %s; add one under replies.%s", t.names.describe(v.speaker, v.task), v.speaker)
		return nil, errScript
	case r.Final:
		return nil, gate.Final{Err: errors.New(r.Error)}
	case r.Error != "":
		return nil, errors.New(r.Error)
	default:
		return r, nil
	}
}

// lastProblem says why a task asks again, if its last reply or attempt was not accepted.
func (t *trial) lastProblem(ctx context.Context, task bb.Task) string {
	for c, err := range t.board.Calls(ctx, bb.Filter{Newest: true, Limit: 2}) { // the newest may be the call in hand
		if err == nil && c.Task == task.ID && c.State == bb.CallRejected {
			return "the reply before was rejected: " + c.Reason
		}
	}
	if task.Reason != "" {
		return "the attempt before ended: " + task.Reason
	}
	return ""
}

// misfit fails the case for a reply that cannot be given as it is written.
func (t *trial) misfit(r *reply, err error) error {
	t.fail(r.position, "", "%v", err)
	return errScript
}

func (t *trial) replyAsModel(ctx context.Context, lease protocol.Lease, receipt bb.Receipt, request llm.Request) (llm.Reply, error) {
	if window := t.Server.Window; window > 0 && receipt.Reserved.Tokens() > window {
		return llm.Reply{Unsent: true}, &llm.Error{Class: llm.Overflow, Window: window, Message: "the request is over server.window"}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	v := seenView{speaker: t.speakers.of(lease.Task, receipt.Purpose), task: lease.Task, shown: placed(receipt.Included)}
	for _, m := range request.Messages {
		v.text += m.Content + "\n"
	}
	r, err := t.nextReply(ctx, v)
	if err != nil {
		return llm.Reply{Unsent: true}, err
	}
	said := llm.Reply{PromptTokens: int(float64(receipt.Tokens) * max(t.Server.TokenRatio, 1))}
	if said.Text, err = t.textOf(r, v); err == nil {
		said.ToolCalls, err = t.callsOf(r, v)
	}
	if err != nil {
		return llm.Reply{Unsent: true}, t.misfit(r, err)
	}
	counter, err := llm.NewCounter(team.DefaultTokenizer)
	if err != nil {
		return said, err
	}
	said.CompletionTokens = max(counter.Count(said.Text), 1) // or the call would be charged all that it reserved
	fault := r.Fault
	if fault == "" && said.ToolCalls == nil && strings.TrimSpace(llm.StripReasoning(said.Text)) == "" {
		fault = llm.Empty
	}
	if fault != "" {
		return said, &llm.Error{Class: fault, Message: "the call failed with " + string(fault)}
	}
	return said, nil
}

// textOf returns a reply as a model would write it.
func (t *trial) textOf(r *reply, v seenView) (string, error) {
	switch {
	case r.Pass != nil:
		return string(asJSON(map[string]any{"reasons": r.Text, "grounded": r.Pass, "compliant": r.Pass, "confidence_justified": r.Pass})), nil
	case r.Cannot != "":
		return t.names.expand("CANNOT: "+r.Cannot, v.shown)
	case r.Entries == nil:
		return t.names.expand(r.Text, v.shown)
	case v.speaker != v.task.Role || !t.file.team.Roles[v.task.Role].Writes.Structured():
		return "", fmt.Errorf("%s answers in plain text, so its reply cannot have entries", v.speaker)
	}
	entries, err := t.names.expandJSON(asJSON(r.Entries), v.shown)
	return fmt.Sprintf(`{"entries":%s,"cannot":null}`, entries), err
}

func (t *trial) callsOf(r *reply, v seenView) (calls []llm.ToolCall, _ error) {
	for i, c := range r.Calls {
		arguments, err := t.names.expandJSON(c.Arguments, v.shown)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(r.Calls[:i], func(other toolCall) bool { return other.Tool == c.Tool }) && t.wouldRace(c.Tool) {
			return nil, fmt.Errorf("these calls of %s run side by side, so each of its results needs the arguments that it answers", c.Tool)
		}
		if slices.Contains(boardTools, c.Tool) {
			t.toolRuns[c.Tool]++
		}
		text, verbatim := stringIn(arguments)
		if !verbatim {
			text = cmp.Or(string(arguments), "{}")
		}
		calls = append(calls, llm.ToolCall{ID: fmt.Sprintf("call_%d_%d", len(t.views), i), Name: c.Tool, Arguments: text})
	}
	return calls, nil
}

// wouldRace reports whether it would be left to chance which of a tool's calls gets which result.
func (t *trial) wouldRace(name string) bool {
	tool, results := t.file.team.Tools[name], t.Tools[name]
	return (tool == nil || tool.Repeatable) && len(results) > 1 &&
		slices.ContainsFunc(results, func(r toolResult) bool { return r.Arguments == nil && !r.Repeat })
}

// replyAsProgram returns what the program of a command or an external role prints.
func (t *trial) replyAsProgram(ctx context.Context, lease protocol.Lease, in view.Input, shown []bb.Entry) (printed []byte, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	given := append(slices.Clip(in.Inputs), in.Entry)
	v := seenView{speaker: lease.Task.Role, task: lease.Task, text: in.View + "\n" + in.Task, shown: contract.IDs(slices.Concat(shown, given))}
	for _, e := range given {
		v.text += "\n" + e.Content()
	}
	r, err := t.nextReply(ctx, v)
	if err != nil {
		return nil, err
	}
	outputs := r.Entries
	switch {
	case r.Calls != nil || r.Fault != "":
		return nil, t.misfit(r, fmt.Errorf("no model works role %s, so its reply cannot have calls or a fault", v.speaker))
	case r.Cannot != "":
		return asJSON(map[string]string{"cannot": r.Cannot}), nil
	case outputs == nil:
		outputs = []output{{Text: r.Text}}
	}
	for _, o := range outputs {
		line, err := t.names.expandJSON(asJSON(o), v.shown)
		if err != nil {
			return nil, t.misfit(r, err)
		}
		printed = append(printed, line...)
	}
	return printed, nil
}

func (t *trial) runTool(_ context.Context, lease protocol.Lease, name string, arguments json.RawMessage) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := take(t, t.Tools[name], lease.Entry.ID, func(r toolResult) bool {
		wanted, err := t.names.expandJSON(r.Arguments, nil)
		return (r.Role == "" || r.Role == lease.Task.Role) && err == nil && includes(arguments, wanted)
	})
	switch {
	case r == nil:
		t.fail(t.position, "", "no result is left for %s, called by %s; add one under tools.%s",
			protocol.CallTitle(name, arguments), t.names.describe(lease.Task.Role, lease.Task), name)
		return "", errors.New("the case has no result for this call")
	case r.Unknown != "":
		return "", tools.UnknownOutcome(errors.New(r.Unknown))
	case r.Error != "":
		return r.Result, errors.New(r.Error)
	}
	return r.Result, nil
}

// definitions lists the tools of an MCP server: those that the case declares, and those in its "only".
func (t *trial) definitions(source *team.Tool) (all []tools.Definition, _ error) {
	declared := slices.Clone(t.MCP[source.Name])
	for _, name := range source.Only {
		if !slices.ContainsFunc(declared, func(d definition) bool { return d.Name == name }) {
			declared = append(declared, definition{Name: name})
		}
	}
	for _, d := range declared {
		if d.Input == nil {
			d.Input = json.RawMessage(`{"type":"object"}`)
		}
		all = append(all, tools.Definition{Name: d.Name, Input: d.Input})
	}
	return all, nil
}

func placed(placements []bb.Placement) (ids []bb.EntryID) {
	for _, p := range placements {
		ids = append(ids, p.ID)
	}
	return ids
}
