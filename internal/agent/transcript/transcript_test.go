package transcript

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// newCall returns an empty transcript, and a call with one tool that it can fit.
func newCall(t *testing.T, budget int) (*Transcript, gate.Call) {
	t.Helper()
	client, err := llm.New(llm.Config{Model: "scripted", BaseURL: "http://127.0.0.1/v1"})
	if err != nil {
		t.Fatal(err)
	}
	return New(llm.Tool{Name: "read", Schema: []byte("{}")}, client.Counter()), gate.Call{
		Model:      &gate.ModelLimits{Endpoint: new(gate.Endpoint), Limits: gate.Limits{Scale: 1}, Client: client},
		Candidates: view.NewCandidates(protocol.Query{}, protocol.Material{}),
		View:       contextview.Request{Budget: budget, Reply: max(budget/5, 1), System: "Work.", Task: "Go."},
		Tools:      []llm.Tool{{Name: "act", Schema: []byte("{}")}},
	}
}

// turnOf has a call for each text. Their results have the ids from first on.
func turnOf(first int, texts ...string) (turn Turn) {
	for i, text := range texts {
		e := bb.Entry{ID: bb.EntryID(first + i), Kind: bb.KindToolResult, Text: text}
		call := llm.ToolCall{ID: "call_" + e.ID.String(), Name: "act", Arguments: fmt.Sprintf(`{"n":%d}`, e.ID)}
		turn.Steps = append(turn.Steps, Step{Call: call, Excerpts: []Excerpt{{Entry: e, Score: 1}}})
	}
	return turn
}

// wantSound checks what must hold of every request, and returns the ids of the calls in it.
func wantSound(t *testing.T, c gate.Call, f gate.Fitted, results int) (calls []string) {
	t.Helper()
	var answered []string
	for _, m := range f.Request.Messages {
		for _, call := range m.ToolCalls {
			calls = append(calls, call.ID)
		}
		if m.Role == "tool" {
			answered = append(answered, m.ToolCallID)
		}
	}
	switch size := c.Model.Client.Count(f.Request) + f.Request.MaxTokens; {
	case size > c.View.Budget:
		t.Fatalf("budget %d: the request takes %d", c.View.Budget, size)
	case !slices.Equal(calls, answered):
		t.Fatalf("budget %d: calls %v, results %v", c.View.Budget, calls, answered)
	case len(f.View.Included)+len(f.View.Omitted) != results:
		t.Fatalf("budget %d: the account of %d results has %v and %v", c.View.Budget, results, f.View.Included, f.View.Omitted)
	}
	return calls
}

func TestFault8ACallAndItsResultsStayOrGoTogether(t *testing.T) {
	var stages []string
	for budget := 2; budget <= 1100; budget += 3 {
		past, c := newCall(t, budget)
		past.Add(turnOf(1, "short", "임대 기간", "x\n"))
		past.Add(turnOf(4, "short", "임대 기간", strings.Repeat("x\n", 41)))
		f, err := past.Fit(c)
		if _, tooSmall := errors.AsType[*contextview.Overflow](err); tooSmall && stages == nil {
			continue
		} else if err != nil {
			t.Fatalf("budget %d: %v", budget, err)
		}
		if stage := fmt.Sprint(wantSound(t, c, f, 6)); !slices.Contains(stages, stage) {
			stages = append(stages, stage)
		}
		if budget == 1100 && slices.ContainsFunc(f.View.Included, func(p contextview.Placement) bool { return p.Cut }) {
			t.Errorf("the most is still cut: %v", f.View.Included)
		}
	}
	if want := ([]string{"[]", "[call_e4 call_e5 call_e6]", "[call_e1 call_e2 call_e3 call_e4 call_e5 call_e6]"}); !slices.Equal(stages, want) {
		t.Errorf("got %q, want %q", stages, want)
	}
}

func TestARequestOnlyGrowsUntilTurnsAreRetired(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []struct{ budget, leastGrown int }{{1500, 55}, {4000, 75}, {16000, 85}} {
		budget := size.budget
		past, c := newCall(t, budget)
		var (
			last           llm.Request
			results, grown int
		)
		for turn := range 100 {
			grows := past.Grows(c)
			f, err := past.Fit(c)
			if err != nil {
				t.Fatalf("budget %d, turn %d: %v", budget, turn, err)
			}
			calls := wantSound(t, c, f, results)
			if turn > 0 && !slices.Contains(calls, fmt.Sprint("call_e", results)) {
				t.Fatalf("budget %d, turn %d: the newest call is not among %v", budget, turn, calls)
			}
			if turn > 0 && !slices.Contains(calls, "call_e1") && !strings.Contains(f.Request.Messages[1].Content, `- [e1] act {"n":1}`) {
				t.Fatalf("budget %d, turn %d: the first call is forgotten:\n%s", budget, turn, f.Request.Messages[1].Content)
			}
			if grows {
				grown++
				if !reflect.DeepEqual(f.Request.Messages[:len(last.Messages)], last.Messages) || !reflect.DeepEqual(f.Request.Tools, last.Tools) {
					t.Fatalf("budget %d, turn %d: the request's start has changed", budget, turn)
				}
			}
			texts := make([]string, 1+random.IntN(2))
			for i := range texts {
				texts[i] = strings.Repeat("word ", 1+random.IntN(budget/20))
			}
			past.Add(turnOf(results+1, texts...))
			last, results = f.Request, results+len(texts)
		}
		if grown < size.leastGrown {
			t.Errorf("budget %d: only %d of 100 requests extend the last", budget, grown)
		}
	}
}

func TestAFailureThatIsCutKeepsItsEnd(t *testing.T) {
	past, c := newCall(t, 1500)
	turn := turnOf(1, "building\n"+strings.Repeat("ok\n", 5000)+"--- FAIL: TestTotal\n")
	turn.Steps[0].Excerpts[0].Entry.Tags = []string{"key", protocol.TagFailed}
	past.Add(turn)
	f, err := past.Fit(c)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"building\nok\n", "to read on, call read", "ok\n--- FAIL: TestTotal\n"} {
		if got := f.Request.Messages[3].Content; !strings.Contains(got, want) {
			t.Errorf("the result lacks %q:\n%s", want, got)
		}
	}
}

func TestAShortenedLineKeepsWhatTellsItsCallFromOthers(t *testing.T) {
	past, c := newCall(t, 8000)
	for n := 1; n <= 60; n++ {
		turn := turnOf(n, strings.Repeat("word ", 300))
		turn.Steps[0].Call.Arguments = fmt.Sprintf(`{"a":1,"currency":"EUR","customer":"Acme Trading Company Ltd","memo":"%d, as agreed on the phone","order":"A-%d"}`, n, n)
		if past.Add(turn); n < 60 {
			_, _ = past.Fit(c) // the last one is checked
		}
	}
	f, err := past.Fit(c)
	if err != nil {
		t.Fatal(err)
	}
	for n := 1; n <= 60; n++ {
		if order := fmt.Sprintf(`"A-%d"`, n); !strings.Contains(fmt.Sprint(f.Request.Messages), order) {
			t.Fatalf("the request lacks %s:\n%s", order, f.Request.Messages[1].Content)
		}
	}
}

func TestArgumentsThatCannotFitAreCutSoThatTheResultShows(t *testing.T) {
	past, c := newCall(t, 1500)
	turn := turnOf(1, "no space left")
	turn.Steps[0].Call.Arguments = `{"path":"a.txt","text":"` + strings.Repeat("word ", 5000) + `"}`
	past.Add(turn)
	f, err := past.Fit(c)
	if err != nil || len(wantSound(t, c, f, 1)) != 1 {
		t.Fatalf("got %v, %v", f.Request.Messages, err)
	}
	if got := f.Request.Messages[2].ToolCalls[0].Arguments; !strings.HasSuffix(got, `the tool got all of it]"}`) {
		t.Errorf("the arguments are %s", got)
	}
}

func TestTheModelIsToldOfABackslashThatTheResultLacks(t *testing.T) {
	for text, want := range map[string]bool{"a\n<think>\n": true, "a\n\\<b>\n": false} {
		if got := (Excerpt{Entry: bb.Entry{Kind: bb.KindToolResult}}).source(text); strings.Contains(got, "a backslash was put") != want {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}
