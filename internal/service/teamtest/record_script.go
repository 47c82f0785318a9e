package teamtest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// madeUpID takes the place of an id that a model invented, which might be a real one in a trial.
const madeUpID = "e999999"

// A taskRecording turns one task of a recording into lines of a case's script.
type taskRecording struct {
	*recording
	into  *testCase
	task  bb.Task
	notes []bb.Entry // all that the task wrote
	cue   cue
	known []bb.EntryID // the ids that the task has been shown so far
}

func (r *recording) addTask(c *testCase, t bb.Task, notes []bb.Entry) {
	tr := taskRecording{recording: r, into: c, task: t, notes: notes}
	if slices.ContainsFunc(r.tasks, func(other bb.Task) bool { return other.Role == t.Role && other.ID != t.ID }) {
		tr.cue.For = r.names.of[t.Entry]
	}
	switch role := r.team.Roles[t.Role]; {
	case r.receipts[t.ID] != nil:
		tr.addModelReplies()
		tr.addToolResults()
	case role != nil && (role.Engine == team.EngineCommand || role.Engine == team.EngineExternal):
		tr.addProgramReplies()
	}
	tr.addAnswers()
}

func addLine[L any](part *map[string][]L, name string, line L) {
	if *part == nil {
		*part = map[string][]L{}
	}
	(*part)[name] = append((*part)[name], line)
}

func (r *taskRecording) addModelReplies() {
	receipts, speaking := r.receipts[r.task.ID], speakers{}
	held := viewCondition{Role: r.task.Role, For: r.cue.For}
	for i, receipt := range receipts {
		speaker := speaking.of(r.task, receipt.Purpose)
		for _, id := range placed(receipt.Included) {
			r.known = append(append(r.known, id), r.names.entry(id).Cites...)
			if name := r.names.of[id]; speaker == r.task.Role && name != "" && id != r.task.Entry && !slices.Contains(held.Holds, name) {
				held.Holds = append(held.Holds, name)
			}
		}
		line := reply{cue: r.cue}
		switch fault := llm.Class(receipt.Failure); {
		case slices.Contains(faults, fault):
			line.Fault = fault
		case receipt.State == bb.CallRejected && strings.HasPrefix(receipt.Reason, "it is over the cap"): // it took room that was meant for reasoning
			line.Fault = llm.CutOff
		case receipt.State == bb.CallDone:
			line.Text, line.Calls = r.names.refer(receipt.Text, r.known, ""), r.calls(receipt)
		case receipt.State == bb.CallRejected:
			line.Text, line.Calls = r.names.refer(receipt.Text, r.known, madeUpID), r.calls(receipt)
		case r.failedAfter(receipts[i:]):
			line.Error, line.Final = cmp.Or(receipt.Reason, string(receipt.State)), true
		case i+1 < len(receipts) && receipts[i+1].Token != receipt.Token && slices.ContainsFunc(receipts[:i], answeredUnder(receipt.Token)):
			line.Error = cmp.Or(receipt.Reason, string(receipt.State)) // the next attempt starts over
		default: // the call was simply made again
			continue
		}
		addLine(&r.into.Replies, speaker, line)
	}
	r.into.Expect.Views = append(r.into.Expect.Views, held)
}

// failedAfter reports whether the task failed between the first of these calls and the next.
func (r *taskRecording) failedAfter(calls []bb.Receipt) bool {
	return slices.ContainsFunc(r.notes, func(e bb.Entry) bool {
		return tellsOf(e, bb.TaskFailed) && e.Seq > calls[0].Seq && (len(calls) == 1 || e.Seq <= calls[1].Seq)
	})
}

// tellsOf reports whether a note is the notice that its task came to that state.
func tellsOf(note bb.Entry, state bb.TaskState) bool {
	what, _, _ := strings.Cut(note.Text, ": ")
	return note.Kind == bb.KindNotice && slices.Contains(strings.Fields(what), string(state))
}

func answeredUnder(token uint64) func(bb.Receipt) bool {
	return func(c bb.Receipt) bool {
		return c.Token == token && (c.State == bb.CallDone || c.State == bb.CallRejected)
	}
}

func (r *taskRecording) calls(receipt bb.Receipt) (calls []toolCall) {
	var asked []llm.ToolCall
	_ = json.Unmarshal(receipt.ToolCalls, &asked) // there may be none
	for _, c := range asked {
		arguments := json.RawMessage(strings.TrimSpace(c.Arguments))
		if !json.Valid(arguments) || arguments[0] != '{' {
			arguments = asJSON(c.Arguments)
		}
		calls = append(calls, toolCall{c.Name, r.names.referJSON(arguments, r.known)})
		if slices.Contains(boardTools, c.Name) {
			r.into.Expect.Tools[c.Name]++
		} else {
			r.declare(c.Name, receipt)
		}
	}
	return calls
}

// declare lists a tool under its MCP server, if it has one. A receipt does not say which that
// was, so it is the one whose "only" names the tool, or else the role's first that has no "only".
func (r *taskRecording) declare(name string, receipt bb.Receipt) {
	input, offered := offeredInput(receipt, name)
	role, own := r.team.Roles[r.task.Role], r.team.Tools[name]
	if role == nil || !offered || own != nil && own.MCP == nil || r.isQuery(r.task, name) {
		return
	}
	var host string
	for _, tool := range role.Tools {
		switch source := r.team.Tools[tool]; {
		case source == nil || source.MCP == nil:
		case slices.Contains(source.Only, name), source.Only == nil && host == "":
			host = tool
		case slices.Contains(source.Only, strings.TrimPrefix(name, tool+"_")): // two servers have that name
			return
		}
	}
	if host != "" && !slices.ContainsFunc(r.into.MCP[host], func(d definition) bool { return d.Name == name }) {
		addLine(&r.into.MCP, host, definition{name, input})
	}
}

// offeredInput finds the schema of a tool's arguments in a request to any of the APIs.
func offeredInput(receipt bb.Receipt, name string) (schema json.RawMessage, offered bool) {
	type tool struct {
		Name        string
		Parameters  json.RawMessage
		InputSchema json.RawMessage `json:"input_schema"`
		Function    *tool
	}
	var request struct{ Tools []*tool }
	_ = json.Unmarshal([]byte(receipt.Request), &request) // the agent wrote it
	for _, t := range request.Tools {
		if t = cmp.Or(t.Function, t); t.Name == name {
			return append(t.Parameters, t.InputSchema...), true
		}
	}
	return nil, false
}

func (r *taskRecording) addToolResults() {
	for i, call := range r.notes {
		if call.Kind != bb.KindToolCall || r.isQuery(r.task, call.Text) {
			continue
		}
		line := toolResult{cue: r.cue, Role: r.task.Role, Arguments: r.names.referJSON(call.Data, r.known)}
		var end bb.Entry // the next note under the call's key
		if next := slices.IndexFunc(r.notes[i+1:], func(e bb.Entry) bool { return len(e.Tags) > 0 && e.Tags[0] == call.Tags[0] }); next >= 0 {
			end = r.notes[i+1+next]
		}
		switch {
		case end.Kind != bb.KindToolResult, slices.Contains(end.Tags, protocol.TagReported), slices.Contains(end.Tags, protocol.TagUnknown):
			line.Unknown = "the tool gave no answer"
		case slices.Contains(end.Tags, protocol.TagFailed):
			problem, printed, _ := strings.Cut(end.Text, "\n")
			line.Error, line.Result = strings.TrimSpace(strings.TrimPrefix(problem, view.Prompt("tool-failed", ""))), printed
		default:
			line.Result = end.Text
		}
		addLine(&r.into.Tools, call.Text, line)
	}
}

// isQuery reports whether a task's tool is the built-in one, and not the team's or a server's of that name.
func (r *recording) isQuery(t bb.Task, tool string) bool {
	role := r.team.Roles[t.Role]
	return tool == team.QueryTool && r.team.Tools[tool] == nil && role != nil && slices.Contains(role.Tools, tool)
}

// addProgramReplies works out what a program printed from what came of it. An attempt that failed
// and was made good has left nothing to go by.
func (r *taskRecording) addProgramReplies() {
	add := func(line reply) {
		line.cue = r.cue
		addLine(&r.into.Replies, r.task.Role, line)
	}
	var outputs []output
	for i, e := range r.notes {
		switch _, reason, _ := strings.Cut(e.Text, ": "); {
		case tellsOf(e, bb.TaskFailed) && r.task.Token > 0:
			add(reply{Error: reason, Final: true})
		case tellsOf(e, bb.TaskEscalated):
			add(reply{Cannot: reason})
		}
		if e.System || e.Author != r.task.Role { // a person answered in its place
			continue
		}
		if outputs = append(outputs, r.output(e)); i+1 == len(r.notes) || r.notes[i+1].ID != e.ID+1 { // one attempt's outputs land together
			add(reply{Entries: outputs})
			outputs = nil
		}
	}
	if r.task.State == bb.TaskDone && !slices.ContainsFunc(r.notes, func(e bb.Entry) bool { return !e.System && !e.Retracted }) {
		add(reply{Entries: []output{}})
	}
}

func (r *taskRecording) output(e bb.Entry) output {
	o := output{Key: e.Key, Title: e.Title, Tags: e.Tags, Confidence: e.Confidence}
	o.Text, o.Data = r.names.refer(e.Text, e.Cites, ""), r.names.referJSON(e.Data, e.Cites)
	for _, id := range e.Cites {
		o.Cites = append(o.Cites, r.names.refer(id.String(), e.Cites, ""))
	}
	return o
}

func isDismissal(guidance bb.Entry) bool {
	return strings.HasPrefix(guidance.Title, "from a person, who dismissed")
}

func (r *taskRecording) addAnswers() {
	dismissed, inPlace := false, false
	for _, e := range r.notes {
		line := answer{cue: r.cue, Text: r.names.refer(e.Text, e.Cites, ""), Data: r.names.referJSON(e.Data, e.Cites)}
		switch decision, decided := protocol.DecisionIn(e); {
		case tellsOf(e, bb.TaskFailed) && e.Retracted:
			line = answer{cue: r.cue, Retry: true}
		case slices.Contains(e.Tags, protocol.TagAsResult): // the output follows
			inPlace = true
			continue
		case inPlace && !e.System:
			line.AsResult = true
		case decided:
			line.Approve, line.Data = &decision.Approved, nil
		case e.Kind == bb.KindGuidance && isDismissal(e):
			line.Approve, dismissed = new(false), true
		case e.Kind == bb.KindGuidance, slices.Contains(e.Tags, protocol.TagReported), !e.System && r.rules.Role(r.task.Role).Person != nil:
		default:
			continue
		}
		addLine(&r.into.People, r.task.Role, line)
	}
	if r.task.Dismissed && !dismissed {
		addLine(&r.into.People, r.task.Role, answer{cue: r.cue, Approve: new(false)})
	}
}
