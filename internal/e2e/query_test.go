//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestExtractsReporterQueriesItsRows(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		switch last := r.Messages[len(r.Messages)-1]; {
		case r.Schema != nil:
			return clerk(r)
		case last.Role != "tool":
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "call_1", Name: "query", Arguments: `{"sql": "select sum(amount), min(source) from row"}`}}}
		default:
			lines := strings.Split(last.Content, "\n")
			return llmtest.Reply{Text: fmt.Sprintf("In all %s %s.", strings.Trim(lines[len(lines)-2], "[]"), strings.Fields(last.Content)[1])}
		}
	})
	s.write("in/a.md", "It renews by itself. The price is 1000 euros.")
	s.write("in/b.md", "It renews by itself. The price is 234 euros.")
	for range 2 { // the second run counts none of the first's rows
		match(t, s.run("run", "--team", "extract", "--board", "b", "--each", "in", "What is the total?"),
			`\AIn all 1234,"in/a.md" \[e\d+\]\.\n\nSources:\n  \[e\d+\] table row \(2 rows\)  query .*sum\(amount\)`)
	}
	match(t, s.run("trace", "e1"), `└ e\d+ tool_result table row \(2 rows\).*\n +├ e\d+ tool_call: query .*\n +├ e\d+ row: `)
}
