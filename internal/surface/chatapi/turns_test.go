package chatapi

import (
	"io"
	"strings"
	"testing"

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
