//go:build unix

package agent_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// small has a reply cap of 400 tokens.
var small = solo("budget: 2000, sees: {kinds: [], history: false}, writes: {kind: answer}")

// thinker ignores every control, and reasons for this many tokens.
func thinker(t *testing.T, tokens int, s script) *llmtest.Server {
	model := llmtest.AlwaysThinks
	model.Reasoning = map[string]int{model.DefaultEffort: tokens}
	return llmtest.Simulate(t, model, s)
}

func (w *world) wantCaps(want ...int) {
	w.Helper()
	var caps []int
	for _, r := range w.model.Requests() {
		caps = append(caps, r.MaxTokens)
	}
	if !slices.Equal(caps, want) {
		w.Errorf("the caps were %v, want %v", caps, want)
	}
}

func (w *world) lastReceipt() bb.Receipt {
	receipts := w.receipts()
	return receipts[len(receipts)-1]
}

func TestTheAllowanceGrowsAndIsRemembered(t *testing.T) {
	w := newWorldOn(t, thinker(t, 3000, says("Yes.")), "name: m", small)
	first := w.run("Go.", bb.RunDone)
	w.run("Again.", bb.RunDone)
	w.wantCaps(400, 2400, 8400, 8400)
	w.wantCalls("task:failed task:failed task:done task:done")
	if r := w.lastReceipt(); r.Reserved.Reasoning != 8000 || r.Reserved.CompletionTokens != 8400 || r.Usage.Reasoning != 3000 || r.Layers["reply"] != 400 {
		t.Errorf("reserved %+v and used %+v", r.Reserved, r.Usage)
	}
	if strings.Contains(w.lastPrompt(), "shorter") || first.Usage.Reasoning != 400+2400+3000 {
		t.Errorf("the run used %+v, and the model was told:\n%s", first.Usage, w.lastPrompt())
	}
	w.wantSameReplay(first)
}

func TestReasoningPastItsAllowanceFailsByTheSetting(t *testing.T) {
	for settings, caps := range map[string][]int{
		"name: m":                        {400, 2400, 8400, 16400},
		"name: m, reasoning_tokens: 700": {1100},
		"name: m, reasoning_tokens: 0":   {400},
	} {
		t.Run(settings, func(t *testing.T) {
			w := newWorldOn(t, thinker(t, 20_000, says("Yes.")), settings, small)
			w.run("Go.", bb.RunFailed, "went on reasoning", "model.reasoning_tokens")
			w.wantCaps(caps...)
		})
	}
}

func TestAnAllowanceThatAnotherTaskRaisedMeanwhileIsUsed(t *testing.T) {
	arrived, raised := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	w := newWorldOn(t, thinker(t, 1000, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Slow.") {
			arrive()
			<-raised
		}
		return llmtest.Reply{Text: "Yes."}
	}), "name: m", small)
	slow := w.start(bb.Entry{Text: "Slow."})
	<-arrived
	w.run("Quick.", bb.RunDone)
	close(raised)
	w.wantResult(w.wait(slow), "Yes.")
	w.wantCaps(400, 400, 2400, 2400)
}

func TestTheAllowanceStopsAtTheServersLargestCap(t *testing.T) {
	w := newWorldOn(t, thinker(t, 20_000, func(r llmtest.Request) llmtest.Reply {
		if r.MaxTokens > 8192 {
			return llmtest.Reply{Status: 400, Text: "max_tokens is too large. This model supports at most 8192 completion tokens."}
		}
		return llmtest.Reply{Text: "Yes."}
	}), "name: m", small)
	w.run("Go.", bb.RunFailed, "went on reasoning", "no cap above 8192")
	w.wantCaps(400, 2400, 8400, 8192)
}

func TestTheAllowanceIsReserved(t *testing.T) {
	w := newWorldOn(t, thinker(t, 10, says("Yes.")), "name: m, reasoning_tokens: 20000", "limits: {tokens: 20000}\n"+small)
	w.run("Go.", bb.RunLimit, "limits.tokens")
	w.wantCaps()
}

func TestAReplyCannotTakeTheAllowance(t *testing.T) {
	w := newWorldOn(t, thinker(t, 10, says(strings.Repeat("word ", 500), "Short.")), "name: m, reasoning_tokens: 1000", small)
	w.wantResult(w.run("Go.", bb.RunDone), "Short.")
	w.wantIn("the repair", w.lastPrompt(), "over the cap of 400 tokens")
}

func TestReasoningSharesASmallWindowWithTheView(t *testing.T) {
	for tokens, want := range map[int]bb.RunState{2500: bb.RunDone, 5000: bb.RunFailed} {
		t.Run(string(want), func(t *testing.T) {
			var w *world
			w = newWorldOn(t, thinker(t, tokens, func(r llmtest.Request) llmtest.Reply {
				if w.count(r)+r.MaxTokens > 6000 {
					return llmtest.Reply{Status: 400, Text: "This model's maximum context length is 6000 tokens."}
				}
				return llmtest.Reply{Text: "Yes."}
			}), "name: m", solo("budget: 5000, writes: {kind: answer}"))
			w.fill(100)
			run := w.run("How long does a lease last?", want, map[bb.RunState]string{bb.RunFailed: "window of about 6000 tokens leaves only 3000"}[want])
			w.wantSameReplay(run)
		})
	}
}

func TestAModelThatReasonsUnaskedIsAskedNotTo(t *testing.T) {
	w := newWorldOn(t, llmtest.Simulate(t, llmtest.GPT56, says("Yes.")), "name: house-model, "+testKey, solo("writes: {kind: answer}"))
	run := w.run("Go.", bb.RunDone)
	w.run("Again.", bb.RunDone)
	w.wantCalls("task:failed task:done task:done")
	r := w.lastReceipt()
	if w.wantIn("the notes", fmt.Sprint(r.Notes), "max_completion_tokens", "is none"); r.Usage.Reasoning != 0 || run.Usage.Reasoning != 1500 {
		t.Errorf("it reasoned for %d tokens, and then for %d", run.Usage.Reasoning, r.Usage.Reasoning)
	}
	if refused := w.receipts()[0]; refused.Usage.Tokens() != 0 || refused.Failure != "unsupported" {
		t.Errorf("the refused call is %+v", refused.Call)
	}
}

func TestASettingThatIsOverriddenIsSaid(t *testing.T) {
	w := newWorldOn(t, llmtest.Simulate(t, llmtest.Claude, says("Yes.")), "name: claude-opus-5-5, provider: anthropic, temperature: 0.2, "+testKey, small)
	w.stop()
	core, logs := observer.New(zap.WarnLevel)
	w.addAgent(agent.Options{Logger: zap.New(core)})
	w.run("Go.", bb.RunDone)
	w.run("Again.", bb.RunDone)
	w.wantCalls("task:failed task:done task:done")
	if w.wantIn("the notes", fmt.Sprint(w.lastReceipt().Notes), "model.temperature is not sent"); logs.FilterMessageSnippet("model.temperature").Len() != 1 {
		t.Errorf("the warnings are %v", logs.All())
	}
}

func TestAChangeThatDidNotHelpIsForgotten(t *testing.T) {
	w := newWorld(t, solo("sees: {kinds: [], history: false}, writes: {kind: answer, many: 1}"), func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Odd") {
			return llmtest.Reply{Status: 400, Text: "This breaks the schema of our gateway."}
		}
		return llmtest.Reply{Text: oneEntry("Yes.", "null")}
	})
	w.run("Odd.", bb.RunFailed, "our gateway")
	if w.run("Go.", bb.RunDone); w.lastRequest().Schema == nil {
		t.Errorf("the schema is no longer sent: %v", w.lastReceipt().Notes)
	}
}

func TestLongReasoningPushesNoToolTurnOutOfTheView(t *testing.T) {
	w := newWorldOn(t, thinker(t, 7000, func(r llmtest.Request) llmtest.Reply {
		if n := len(resultsIn(r)); n < 3 {
			return asks("look", fmt.Sprintf(`{"page":%d}`, n))
		}
		return llmtest.Reply{Text: "Done."}
	}), "name: m, reasoning_tokens: 8000", "tools: {look: {command: [echo, seen], input: {type: object}}}\n"+solo("budget: 2000, tools: [look], writes: {kind: answer}"))
	run := w.run("Go.", bb.RunDone)
	w.wantCalls("task:done task:done task:done task:done")
	if r := w.lastReceipt(); r.ReturnedReasoning < 20_900 || r.Reserved.PromptTokens < r.Tokens+r.ReturnedReasoning || r.Tokens+r.Layers["reply"] > 2000 {
		t.Errorf("a prompt of %d, with %d of reasoning, reserved %+v", r.Tokens, r.ReturnedReasoning, r.Reserved)
	}
	w.wantSameReplay(run)
}

func TestOneRefusedSchemaDoesNotChangeAnothersFormat(t *testing.T) {
	w := newWorld(t, solo("sees: {kinds: [], history: false}, writes: {kind: answer, many: 1}"), func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Odd") && r.Schema != nil {
			return llmtest.Reply{Status: 400, Text: "Invalid schema for response_format 'reply'"}
		}
		return llmtest.Reply{Text: oneEntry("Yes.", "null")}
	})
	w.wantSameReplay(w.run("Odd.", bb.RunDone))
	if w.run("Go.", bb.RunDone); w.lastRequest().Schema == nil {
		t.Errorf("the schema is no longer sent: %v", w.lastReceipt().Notes)
	}
}

// The simulators refuse a tool turn that lacks its reasoning.
func TestReasoningGoesBackAfterAnApprovalOnAnotherAgent(t *testing.T) {
	for settings, model := range map[string]llmtest.Model{
		"name: gpt-6-astra, provider: openai":        llmtest.Astra,
		"name: claude-opus-5-5, provider: anthropic": llmtest.Claude,
		"name: deepseek-v4-pro, reasoning: low":      llmtest.DeepSeek,
	} {
		t.Run(settings, func(t *testing.T) {
			server := llmtest.Simulate(t, model, func(r llmtest.Request) llmtest.Reply {
				return []llmtest.Reply{asks("look", "{}"), asks("pay", "{}"), {Text: "Paid."}}[len(resultsIn(r))]
			})
			w := newWorldOn(t, server, settings+", "+testKey, "tools: {look: {command: [echo, due]}, pay: {command: [echo, paid], approve: true}}\n"+
				solo("tools: [look, pay], writes: {kind: answer}"))
			run := w.run("Pay.", bb.RunWaiting)
			w.stop()
			w.addAgent(agent.Options{})
			w.reply(w.inbox(1)[0], bb.Reply{Approve: new(true)}, bb.RunDone)
			w.wantCalls("task:done task:done task:done")
			if n := len(regexp.MustCompile(`"(encrypted_content|signature|reasoning_content)":`).FindAll(w.lastRequest().Body, -1)); n != 2 {
				t.Errorf("the reasoning of %d turns went back", n)
			}
			w.wantSameReplay(run)
		})
	}
}
