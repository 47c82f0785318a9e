package agent_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/explain"
)

var rowCount = flag.Int("rows", 600, "how many rows the reporter of TestARoleQueriesInputsThatDoNotFit sums")

// reporting is a team whose clerk the test plays.
const reporting = `
result: report
roles:
  clerk: {when: {kind: goal}, engine: external, attempts: 1, writes: {kind: row, many: 2}}
  reporter:
    when: {kind: goal, gather: row}
    task: Give the total.
    tools: [query]
    sees: {kinds: [], history: false}
    budget: 2000
    writes: {kind: report}
`

const totalSQL = "select count(*) as n, sum(amount) as total from row"

func asksSQL(sql string) llmtest.Reply {
	arguments, _ := json.Marshal(map[string]string{"sql": sql})
	return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "call_1", Name: "query", Arguments: string(arguments)}}}
}

// analyst runs the query, and then repeats the last line of its result with a citation.
func analyst(sql string) script {
	return func(r llmtest.Request) llmtest.Reply {
		last := r.Messages[len(r.Messages)-1]
		if last.Role != "tool" {
			return asksSQL(sql)
		}
		lines := strings.Split(last.Content, "\n")
		return llmtest.Reply{Text: fmt.Sprintf("It is %s %s.", strings.Trim(lines[len(lines)-2], "[]"), strings.Fields(last.Content)[1])}
	}
}

// report has the reporter gather n rows of 0.10 each, and the notice of the clerk's failure if there is one.
func (w *world) report(n int, failure string) (bb.Run, bb.Entry) {
	w.Helper()
	run := w.start(bb.Entry{Text: "What is the total?"})
	lease, err := w.board.Lease(w.ctx, bb.Agent{ID: "test", Team: "test", Roles: []string{"clerk"}})
	w.must(err)
	_, stopRenewing := w.board.KeepAlive(w.ctx, lease)
	defer stopRenewing()
	rows := make([]bb.Entry, n)
	for i := range rows {
		rows[i] = bb.Entry{Kind: "row", Parent: run, Text: fmt.Sprintf("Contract %d has a small fee.", i), Data: []byte(`{"amount":0.10}`)}
	}
	for batch := range slices.Chunk(rows, 5000) {
		_, err := w.board.Import(w.ctx, bb.Import{Board: "b", Entries: batch})
		w.must(err)
	}
	w.must(w.board.Finish(w.ctx, lease.Fence, protocol.Outcome{Error: failure, Final: true}))
	ended := w.wait(run)
	if ended.Result == 0 {
		w.Fatalf("the run is %s: %s", ended.State, ended.Reason)
	}
	return ended, w.entry(ended.Result)
}

func (w *world) wantComputed(report bb.Entry, want bool) {
	w.Helper()
	if strings.Contains(report.Text, "figures were not computed") == want || slices.Contains(report.Tags, "not_computed") == want {
		w.Errorf("the report is %q, with the tags %v", report.Text, report.Tags)
	}
}

func TestARoleQueriesInputsThatDoNotFit(t *testing.T) {
	w := newWorld(t, reporting, analyst(totalSQL))
	for _, n := range []int{*rowCount, 100} { // too many to send, and then just too many to show
		run, report := w.report(n, "b.pdf is damaged")
		w.wantIn("the report", report.Text, fmt.Sprintf("It is %d,%d [", n, n/10))
		w.wantComputed(report, true)
		requests := w.model.Requests()
		prompt := requests[len(requests)-1].User()
		w.wantIn("the prompt", prompt, fmt.Sprintf("- row (%d rows): amount real, id text", n), fmt.Sprintf("The %d entries of kind row are too many", n), "b.pdf is damaged")
		w.wantSameReplay(run)
	}
	w.wantCalls("task:done task:done task:done task:done")
	w.wantWithin(2000)
	sighting, err := explain.WhyNotSeen(w.ctx, w.board.Client, 1, 2)
	w.must(err)
	w.wantIn("why a row was not seen", sighting.Text, "left to the query tool")
}

func TestAQueryResultIsCitedAndTraced(t *testing.T) {
	w := newWorld(t, reporting, analyst(totalSQL))
	run, report := w.report(2, "")
	w.wantComputed(report, true)
	w.wantIn("the prompt", w.model.Requests()[0].User(), "Contract 0", "Contract 1")

	lineage, err := explain.Trace(w.ctx, w.board.Client, run.ID.String())
	w.must(err)
	result := lineage.Sources[0].Children[0]
	got := result.Source
	for _, n := range result.Children {
		got += "\n" + n.Kind + ": " + n.Text
	}
	w.wantIn("the trace", got, "table row (2 rows)", "tool_call: query", totalSQL, "row: Contract 0", "row: Contract 1")
}

func TestAMistakenQueryGoesBackToTheModel(t *testing.T) {
	w := newWorld(t, reporting, inTurn(asksSQL("select sum(value) from row"), asksSQL(totalSQL), llmtest.Reply{Text: "It is 10."}))
	_, report := w.report(100, "")
	w.wantComputed(report, true)
	w.wantIn("the result", w.entries(bb.KindToolResult)[0].Text, "no such column: value. Table row has: amount real")
}

func TestWithoutAQueryTheFiguresAreNotComputed(t *testing.T) {
	guess := llmtest.Reply{Text: "About 9."}
	ifTools := func(reply llmtest.Reply) script {
		return func(r llmtest.Request) llmtest.Reply {
			if len(r.Tools) > 0 {
				return reply
			}
			return guess
		}
	}
	for name, c := range map[string]struct {
		rows  int
		model script
		calls string // how they start
	}{
		"Ollama refuses":         {100, ifTools(llmtest.Reply{Status: 400, Text: "registry.ollama.ai/library/gemma does not support tools"}), "task:failed digest:done"},
		"llama.cpp refuses":      {600, ifTools(llmtest.Reply{Status: 500, Text: "tools param requires --jinja flag"}), "task:failed digest:done"},
		"vLLM refuses, few rows": {2, ifTools(llmtest.Reply{Status: 400, Text: `"auto" tool choice requires --enable-auto-tool-choice`}), "task:failed task:done"},
		"tools are ignored":      {100, inTurn(guess), "task:rejected repair:rejected repair:rejected digest:done"},
		"the model gives up":     {100, ifTools(llmtest.Reply{Text: "CANNOT: I see no rows."}), "task:rejected repair:rejected repair:rejected digest:done"},
		"no query reads a row":   {100, inTurn(asksSQL("select 9"), guess), "task:done task:rejected repair:rejected repair:rejected digest:done"},
		"the model adds up":      {2, inTurn(guess), "task:done"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, reporting, c.model)
			run, report := w.report(c.rows, "")
			if w.wantComputed(report, false); !strings.HasPrefix(w.calls(), c.calls) || run.State != bb.RunDone {
				t.Errorf("the run is %s after %s", run.State, w.calls())
			}
			w.wantSameReplay(run)
		})
	}
}

func TestARoleThatGathersNothingMustQueryToo(t *testing.T) {
	guess := llmtest.Reply{Text: "The deals are worth 9,000."}
	for name, c := range map[string]struct {
		tools    string
		model    script
		computed bool
	}{
		"no query":          {"query", inTurn(guess), false},
		"a failed query":    {"query", inTurn(asksSQL("select nothing from deal"), guess), false},
		"no table was read": {"query", inTurn(asksSQL("select 1"), guess), false},
		"a query":           {"query", inTurn(asksSQL("select count(*) from deal"), guess), true},
		"a quoted figure":   {"query", inTurn(llmtest.Reply{Text: "One of 2027 is worth 4,500."}), true},
		"another tool":      {"query, board", inTurn(guess), true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, solo("tools: ["+c.tools+"], writes: {kind: answer}"), c.model)
			_, err := w.board.Import(w.ctx, bb.Import{Board: "b", Entries: []bb.Entry{{Kind: "deal", Text: "A deal worth 4500."}}})
			w.must(err)
			w.wantComputed(w.entry(w.run("What are the deals of 2027 worth?", bb.RunDone).Result), c.computed)
		})
	}
}

func TestAQuerysNoteComesBeforeItsRows(t *testing.T) {
	w := newWorld(t, solo("tools: [query], writes: {kind: answer}"), inTurn(asksSQL("select id from deal"), llmtest.Reply{Text: "Two."}))
	w.post(bb.Entry{Kind: "deal", Text: "A deal.", Data: []byte(`{"id": 7}`)})
	w.run("Go.", bb.RunDone)
	if result := w.entries(bb.KindToolResult)[0].Text; !strings.HasPrefix(result, "Note: id is the entry's own") {
		t.Errorf("the result is %q", result)
	}
}

func TestARoleWithOtherToolsStillNeedsAServerThatHasThem(t *testing.T) {
	w := newWorld(t, solo("tools: [query, board], writes: {kind: answer}"), inTurn(llmtest.Reply{Status: 400, Text: "this model does not support tools"}))
	w.run("Go.", bb.RunFailed, "takes no tools")
}

func TestATeamsOwnToolNamedQuery(t *testing.T) {
	file := "tools:\n  query: {command: [echo, mine], input: {type: object, properties: {sql: {type: string}}}}\n" + solo("tools: [query], writes: {kind: answer}")
	w := newWorld(t, file, inTurn(asksSQL("select 1"), llmtest.Reply{Text: "It is 1."}))
	w.wantComputed(w.entry(w.run("Go.", bb.RunDone).Result), true)
	if result, prompt := w.entries(bb.KindToolResult)[0].Text, w.model.Requests()[0].User(); result != "mine" || strings.Contains(prompt, "tables") {
		t.Errorf("the result is %q, after the prompt %s", result, prompt)
	}
}
