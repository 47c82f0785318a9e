package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/roles"
)

// external is a team with one external role, and one for the world's own agent to hold.
func external(keys string) string {
	return "result: answer\nroles:\n  idle: {when: {kind: never}, engine: quote, writes: {kind: x}}\n" +
		"  mine: {when: {kind: goal}, engine: external, attempts: 1, task: Do it., " + keys + "}\n"
}

// addProgram starts an agent as a user's program does.
func (w *world) addProgram(o roles.AgentOptions) {
	t, err := roles.Parse("team.yaml", []byte(w.file))
	w.must(err)
	a, err := roles.NewAgent(t, o)
	w.must(err)
	w.keepWorking(a.Work)
}

func (w *world) addFunc(f roles.Func) {
	w.addProgram(roles.AgentOptions{Funcs: map[string]roles.Func{"mine": f}})
}

func TestHowAFunctionEndsItsTask(t *testing.T) {
	const plain = "writes: {kind: answer}"
	for name, c := range map[string]struct {
		keys   string
		entry  bb.Entry
		err    error
		state  bb.RunState
		reason string
	}{
		"answer":     {plain, bb.Entry{Text: "Yes [e1]."}, nil, bb.RunDone, ""},
		"error":      {plain, bb.Entry{Text: "x"}, errors.New("no network"), bb.RunFailed, "no network"},
		"panic":      {plain, bb.Entry{Text: "panic"}, nil, bb.RunFailed, "panic: on purpose"},
		"cannot":     {plain, bb.Entry{}, fmt.Errorf("look up: %w", roles.Cannot("no such order")), bb.RunEscalated, "no such order"},
		"empty":      {plain, bb.Entry{}, nil, bb.RunFailed, "the text is empty"},
		"kind":       {plain, bb.Entry{Kind: "playbook", Text: "x"}, nil, bb.RunFailed, "writes kind answer"},
		"ghost":      {plain, bb.Entry{Text: "See [e99]."}, nil, bb.RunFailed, "e99 does not exist"},
		"cite":       {"writes: {kind: answer, cite: true}", bb.Entry{Text: "x"}, nil, bb.RunFailed, "cites no source"},
		"words":      {"writes: {kind: answer, words: [2, 3]}", bb.Entry{Text: "x"}, nil, bb.RunFailed, "2 to 3 words"},
		"keyed":      {"writes: {kind: answer, keyed: true}", bb.Entry{Text: "x"}, nil, bb.RunFailed, `"key" is missing`},
		"confidence": {"writes: {kind: answer, confidence: true}", bb.Entry{Text: "x"}, nil, bb.RunFailed, `"confidence" is missing`},
		"schema":     {"writes: {kind: answer, schema: {type: object, required: [n]}}", bb.Entry{Data: []byte(`{}`)}, nil, bb.RunFailed, `data needs "n"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, external(c.keys), nil)
			w.addFunc(func(context.Context, *roles.Work) ([]bb.Entry, error) {
				if c.entry.Text == "panic" {
					panic("on purpose")
				}
				return []bb.Entry{c.entry}, c.err
			})
			if run := w.run("Go.", c.state, c.reason); c.state == bb.RunDone && len(w.entry(run.Result).Cites) != 1 {
				t.Errorf("the mark is no citation: %+v", w.entry(run.Result))
			}
		})
	}
}

func TestAFunctionGetsTheRolesView(t *testing.T) {
	w := newWorld(t, external("budget: 60, sees: {kinds: [passage]}, writes: {kind: answer}"), nil)
	w.post(bb.Entry{Kind: "rumour", Text: "Leases last for ever."})
	for i := range 20 {
		w.post(bb.Entry{Text: fmt.Sprintf("Leases last %d seconds.", i)})
	}
	w.addFunc(func(ctx context.Context, work *roles.Work) ([]bb.Entry, error) {
		view, err := work.View(ctx)
		counter, _ := llm.NewCounter("o200k_base")
		if n := counter.Count(view); work.Task != "Do it." || n > 60 || !strings.Contains(view, "seconds") || strings.Contains(view, "ever") {
			t.Errorf("task %q, and a view of %d tokens:\n%s", work.Task, n, view)
		}
		return []bb.Entry{{Text: "Briefly."}}, err
	})
	w.run("How long do leases last?", bb.RunDone)
}

func TestAGoToolThatMayHaveDonePartOfItsWorkGoesToAPerson(t *testing.T) {
	for cause, tool := range map[string]roles.ToolFunc{
		"timeout of 50ms": func(ctx context.Context, _ roles.ToolCall) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		"panic: no bank":  func(context.Context, roles.ToolCall) (string, error) { panic("no bank") },
		"deadline":        func(context.Context, roles.ToolCall) (string, error) { return "", context.DeadlineExceeded },
	} {
		t.Run(cause, func(t *testing.T) {
			calls := llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "scope", Arguments: `{}`}, {Name: "pay", Arguments: `{}`}}}
			w := newWorld(t, "tools: {pay: {engine: external, timeout: 50ms}, scope: {engine: external}}\n"+
				solo("tools: [pay, scope], writes: {kind: answer}")+"  idle: {when: {kind: never}, engine: quote, writes: {kind: x}}\n",
				inTurn(calls, llmtest.Reply{Text: "Done."}))
			w.addProgram(roles.AgentOptions{Tools: map[string]roles.ToolFunc{
				"pay":   tool,
				"scope": func(_ context.Context, call roles.ToolCall) (string, error) { return "for " + call.Scope, nil },
			}})
			run := w.wait(w.start(bb.Entry{Text: "Go.", Scope: "acme"}))
			if results := w.entries(bb.KindToolResult); run.State != bb.RunWaiting || len(results) != 1 || results[0].Text != "for acme" {
				t.Errorf("the run is %s, with the results %+v", run.State, results)
			}
			asks, err := w.board.Inbox(w.ctx, bb.Filter{})
			w.must(err)
			w.wantIn("the inbox", fmt.Sprint(asks), cause)
		})
	}
}

func TestAnAgentRefusesWhatItCouldNotWork(t *testing.T) {
	parsed, err := roles.Parse("team.yaml", []byte("name: t\n"+external("writes: {kind: answer}")))
	if err != nil {
		t.Fatal(err)
	}
	for want, o := range map[string]roles.AgentOptions{
		"role mine is external":                {Roles: []string{"mine"}},
		`no role "idle" with engine: external`: {Funcs: map[string]roles.Func{"idle": nil}},
		`no tool "x" with engine: external`:    {Tools: map[string]roles.ToolFunc{"x": nil}},
	} {
		if _, err := roles.NewAgent(parsed, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
