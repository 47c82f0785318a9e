package agent_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestThePromptFollowsTheContract(t *testing.T) {
	w := newWorld(t, solo(`is: a careful clerk, does_not: [guess], constraints: [Be brief., Be kind.],
      rules: [{if: sources disagree, then: report both}], writes: {kind: answer, cite: true}`), says("They do [e1]."))
	w.post(bb.Entry{Text: "Leases expire.", Source: "leases.md", Line: 7, Title: "Terms"})
	w.post(bb.Entry{Text: "Bananas are yellow."})
	w.run("Do leases expire?", bb.RunDone)

	const constraints = "Constraints:\n1. Be brief.\n2. Be kind.\n"
	r := w.model.Requests()[0]
	if !strings.HasPrefix(r.System(), constraints) || strings.Contains(r.User(), "Bananas") {
		t.Errorf("the constraints are not first, or the view is padded:\n%s", r.Prompt())
	}
	w.wantIn("the system message", r.System(), "You are a careful clerk.", "You do not guess.", "If sources disagree, then report both.", "CANNOT:", "Today is "+today(w.entry(3))+".")
	w.wantIn("the user message", r.User(), "| leases.md:7 Terms | Leases expire.\n\n## Task\nAnswer the goal.\n\nENTRY: [e3] | goal | Do leases expire?\n\n"+constraints+"\n## Output\n")
}

func TestNothingCrossesAWall(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "The invoice answer for " + map[bool]string{true: "SECRET"}[strings.Contains(r.User(), "SECRET")]}
	})
	w.post(bb.Entry{Text: "The invoice is SECRET.", Scope: "acme"})
	w.post(bb.Entry{Text: "The invoice policy is SECRET.", Scope: "acme", Pinned: true})
	w.post(bb.Entry{Text: "The invoice audit is SECRET.", VisibleTo: []string{"auditor"}})
	w.post(bb.Entry{Text: "Every invoice is due in 30 days."})
	w.wait(w.start(bb.Entry{Text: "What of the SECRET invoice?", Scope: "acme"}))
	w.wait(w.start(bb.Entry{Text: "What of the invoice?", Scope: "globex"}))
	w.run("What of the invoice?", bb.RunDone)

	for i, r := range w.model.Requests() {
		w.wantIn("the view", r.User(), "due in 30 days")
		if strings.Contains(r.User(), "SECRET") != (i == 0) || strings.Contains(r.User(), "audit") {
			t.Errorf("request %d:\n%s", i, r.User())
		}
	}
}

func TestAStoppedAgentHandsItsTaskBack(t *testing.T) {
	asked, first := make(chan struct{}), atomic.Bool{}
	w := newWorld(t, solo("attempts: 1, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		if !first.Swap(true) {
			close(asked)
			<-r.Context.Done()
		}
		return llmtest.Reply{Text: "Yes."}
	})
	id := w.start(bb.Entry{Text: "Go."})
	<-asked
	w.stop()
	w.addAgent(agent.Options{})
	if run := w.wait(id); run.State != bb.RunDone {
		t.Errorf("the run is %s: %s", run.State, run.Reason)
	}
	w.wantCalls("task:failed task:done")
}

func TestCancellingARunEndsItsCall(t *testing.T) {
	asked, left := make(chan struct{}), make(chan struct{})
	w := newWorld(t, solo("writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		close(asked)
		<-r.Context.Done()
		close(left)
		return llmtest.Reply{}
	})
	id := w.start(bb.Entry{Text: "Go."})
	<-asked
	_, err := w.board.Cancel(w.ctx, id)
	w.must(err)
	<-left
	w.wantCalls("task:lost")
}

func TestTheQuoteEngineCitesTheBestPassages(t *testing.T) {
	w := newWorld(t, solo("engine: quote, writes: {kind: answer}"), nil)
	w.post(bb.Entry{Text: "A lease expires when its agent\ncrashes.", Source: "a.md"})
	w.post(bb.Entry{Text: "Bananas are yellow.", Source: "a.md"})
	answer := w.entry(w.run("When does a lease expire?", bb.RunDone).Result)
	if got := fmt.Sprint(answer.Text, answer.Cites); got != "> A lease expires when its agent\n> crashes.\n[e1][e1]" {
		t.Errorf("the answer is %q", got)
	}
	w.run("Quantum chromodynamics?", bb.RunEscalated, "no passage matches")
}

func TestACommandsOutputIsHeldToItsContract(t *testing.T) {
	for name, tt := range map[string]struct {
		script string
		want   bb.RunState
		reason string
	}{
		"reads its input": {`grep -q '"entry":{"id":"e2".*"inputs":\[\],"view":".*Leases expire' && echo '{"text":"Yes [e1]"}'`, bb.RunDone, ""},
		"escalates":       {`echo '{"cannot":"no idea"}'`, bb.RunEscalated, "no idea"},
		"crashes":         {`echo '{"text":"half [e1]"}'; echo boom >&2; exit 3`, bb.RunFailed, "exit status 3: boom"},
		"prints prose":    {`echo hello`, bb.RunFailed, `the output of sh is not valid: "hello" is no entry object`},
		"misspells":       {`echo '{"txt":"a"}'`, bb.RunFailed, `"txt"`},
		"cites unseen":    {`echo '{"text":"a","cites":["e9"]}'`, bb.RunFailed, "cites e9"},
		"another kind":    {`echo '{"text":"a [e1]","kind":"playbook"}'`, bb.RunFailed, "writes kind answer"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, solo(fmt.Sprintf("attempts: 1, command: [sh, -c, %q], writes: {kind: answer, cite: true}", tt.script)), nil)
			w.post(bb.Entry{Text: "Leases expire."})
			w.run("Do leases expire?", tt.want, tt.reason)
		})
	}
}
