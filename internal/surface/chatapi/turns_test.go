package chatapi

import (
	"io"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// queue sends a second message while the first is with the model, and returns a function that reads its stream's events.
func (g *rig) queue(called <-chan struct{}) func() []response {
	first, err := g.open(g.ctx, completions, ask("desk", "kim", "First.", `"stream": true`))
	g.must(err)
	g.Cleanup(func() { first.Body.Close() })
	<-called
	second, err := g.open(g.ctx, completions, ask("desk", "kim", "Second.", `"stream": true`))
	g.must(err)
	g.Cleanup(func() { second.Body.Close() })
	return func() []response {
		text, err := io.ReadAll(second.Body)
		g.must(err)
		return response{g, string(text)}.events()
	}
}

func TestASecondMessageWaitsForTheFirstAnswer(t *testing.T) {
	script, called, open := gated("Refunded.")
	g := newRig(t, script)
	g.work("desk", assistant)
	events := g.queue(called)
	close(open)
	events()[2].has("chilpan.state", "done")
	if prompt := g.model.Requests()[1].User(); !strings.Contains(prompt, "Refunded.") {
		t.Errorf("the second turn lacks the first answer:\n%s", prompt)
	}
}

func TestAQueuedMessageIsToldThatTheAgentLeft(t *testing.T) {
	script, called, _ := gated("")
	g := newRig(t, script)
	g.work("desk", assistant)
	events := g.queue(called)
	g.stopWorking()
	events()[1].has("error.code", "delayed")
}

func TestAHandoverHoldsLaterMessages(t *testing.T) {
	g := newRig(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Better now?") {
			return llmtest.Reply{Text: "Yes."}
		}
		return llmtest.Reply{Text: "CANNOT: they are angry"}
	})
	g.work("desk", assistant+"handover: true")
	g.chat(200, ask("desk", "kim", "A manager!")).has(content, sayEscalated)
	later := func() response { return g.chat(200, ask("desk", "kim", "Better now?"), "Idempotency-Key: 2") }
	later().has(content, sayWaiting)
	_, err := g.board.Reply(g.ctx, bb.Reply{Task: 1, Approve: new(false)})
	g.must(err)
	later().has(content, "Yes.")
}

func TestATurnDoesNotSeeTheInstructionsOfALaterOne(t *testing.T) {
	script, called, open := gated("Done.")
	g := newRig(t, script)
	g.work("desk", assistant)
	g.queue(called)
	third, err := g.open(g.ctx, completions, `{"model": "desk", "user": "kim", "stream": true, "messages": [
		{"role": "system", "content": "Second thoughts: LATER."}, {"role": "user", "content": "Third."}]}`)
	g.must(err)
	defer third.Body.Close()
	close(open)
	_, err = io.ReadAll(third.Body)
	g.must(err)
	for i, r := range g.model.Requests() {
		if strings.Contains(r.User(), "LATER") != (i == 2) {
			t.Errorf("turn %d has:\n%s", i+1, r.User())
		}
	}
}

func TestAChatWithNoUserArmsNoTimerAndIsPrunedWhole(t *testing.T) {
	g := newRig(t, answers("Hello."))
	g.work("desk", `
result: answer
timers:
  nudge: {after: 24h, since: answer, post: {kind: silence, text: Hm.}}
roles:
  clerk: {when: {kind: [ticket, silence]}, task: Answer., writes: {kind: answer}}
`)
	g.chat(200, `{"model": "desk", "messages": [{"role": "user", "content": "A."}, {"role": "assistant", "content": "B."}, {"role": "user", "content": "C."}]}`)
	for timer, err := range g.board.Timers(g.ctx, bb.TimerFilter{}) {
		t.Errorf("%+v is armed (%v)", timer, err)
	}
	_, err := g.board.Prune(g.ctx, bb.Pruning{OlderThan: time.Nanosecond})
	if g.must(err); len(g.entries("desk")) > 0 {
		t.Errorf("a prune leaves %q", g.entries("desk"))
	}
}

func TestErasingOneCustomerLeavesAnotherWhoseNameIsLikeAnItems(t *testing.T) {
	g := newRig(t, answers("Hello."))
	g.work("desk", assistant)
	bob := g.chat(200, ask("desk", "bob", "Hi.")).run()
	g.chat(200, ask("desk", bob.String()+"/alice", "Hi."))
	_, err := g.board.Erase(g.ctx, bb.Erasure{Board: "desk", Scope: "bob"})
	g.must(err)
	g.wantRuns(1)
}
