package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

func TestFault8ACallAndItsResultsStayOrGoTogether(t *testing.T) {
	parsed, err := team.Parse("team.yaml", []byte("name: t\nmodel: {base_url: 'http://127.0.0.1/v1'}\nroles: {r: {when: {kind: goal}, task: Go., writes: {kind: a}}}"))
	if err != nil {
		t.Fatal(err)
	}
	agent, err := New(parsed, Options{})
	if err != nil {
		t.Fatal(err)
	}
	j := agent.newJob(protocol.Lease{Task: bb.Task{Role: "r"}}, nil, gate.Live{}, nil)
	var past transcript
	for turn := range 2 {
		past.turns = append(past.turns, toolTurn{})
		for i, text := range []string{"short", "임대 기간", strings.Repeat("x\n", 1+40*turn)} {
			e := bb.Entry{ID: bb.EntryID(1 + 3*turn + i), Kind: bb.KindToolResult, Text: text}
			s := step{call: llm.ToolCall{ID: "call_" + e.ID.String(), Name: "act", Arguments: "{}"}, excerpts: []excerpt{j.excerpt(e, 0, "tool result")}}
			past.turns[turn].steps = append(past.turns[turn].steps, s)
		}
	}

	var stages []string
	for budget := 1; budget <= 850; budget++ {
		j.role.Budget = budget
		c := j.taskCall(view.NewCandidates(protocol.Query{}, protocol.Material{}), new(answer))
		c.Transcript = past.fit
		f, err := c.Fit()
		if _, tooSmall := errors.AsType[*contextview.Overflow](err); tooSmall && stages == nil {
			continue
		} else if err != nil {
			t.Fatalf("budget %d: %v", budget, err)
		}
		var calls, results []string
		for _, m := range f.Request.Messages {
			for _, call := range m.ToolCalls {
				calls = append(calls, call.ID)
			}
			if m.Role == "tool" {
				results = append(results, m.ToolCallID)
			}
		}
		switch size := c.Model.Client.Count(f.Request) + f.Request.MaxTokens; {
		case size > budget:
			t.Fatalf("budget %d: the request takes %d", budget, size)
		case !slices.Equal(calls, results):
			t.Fatalf("budget %d: calls %v, results %v", budget, calls, results)
		case len(f.View.Included)+len(f.View.Omitted) != 6:
			t.Fatalf("budget %d: the account has %v and %v", budget, f.View.Included, f.View.Omitted)
		}
		if stage := fmt.Sprint(calls); !slices.Contains(stages, stage) {
			stages = append(stages, stage)
		}
		if budget == 850 && slices.ContainsFunc(f.View.Included, func(p contextview.Placement) bool { return p.Cut }) {
			t.Errorf("the most is still cut: %v", f.View.Included)
		}
	}
	if want := ([]string{"[]", "[call_e4 call_e5 call_e6]", "[call_e1 call_e2 call_e3 call_e4 call_e5 call_e6]"}); !slices.Equal(stages, want) {
		t.Errorf("got %q, want %q", stages, want)
	}
}
