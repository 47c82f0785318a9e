//go:build unix

package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/replay"
)

func (w *world) inbox(want int) []bb.Ask {
	w.Helper()
	asks, err := w.board.Inbox(w.ctx, bb.Filter{})
	if w.must(err); len(asks) != want {
		w.Fatalf("the inbox holds %+v, want %d items", asks, want)
	}
	return asks
}

// reply answers an ask, and checks where its run next comes to rest.
func (w *world) reply(ask bb.Ask, r bb.Reply, want bb.RunState) {
	w.Helper()
	r.Task, r.Token = ask.ID, ask.Token
	w.reopen(ask, want, func() error { _, err := w.board.Reply(w.ctx, r); return err })
}

// retry is like reply, for a retry of the ask's task.
func (w *world) retry(ask bb.Ask, want bb.RunState) {
	w.Helper()
	w.reopen(ask, want, func() error { _, err := w.board.Retry(w.ctx, bb.Retry{Task: ask.ID}); return err })
}

func (w *world) reopen(ask bb.Ask, want bb.RunState, how func() error) {
	w.Helper()
	before, err := w.board.Seq(w.ctx)
	w.must(err)
	w.must(how())
	run, err := w.board.Run(w.ctx, ask.Run)
	if w.must(err); run.State == bb.RunRunning {
		run = w.waitAfter(ask.Run, before)
	}
	if run.State != want {
		w.Fatalf("the run is %s (%s), want %s", run.State, run.Reason, want)
	}
}

var (
	yes = bb.Reply{Approve: new(true)}
	no  = bb.Reply{Approve: new(false), Text: "Too much."}
)

func TestAnApprovedCallRunsOnceAndNoTurnIsAskedAgain(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo paid", "approve: true")+solo("tools: [act], attempts: 1, writes: {kind: answer}"),
		inTurn(asks("act", `{"n":1}`, "act", `{"n":2}`), finished))
	w.run("Pay.", bb.RunWaiting)
	l.wantRuns(w)
	first := w.inbox(1)[0]
	if first.Reason != bb.AskApproval || first.Tool != "act" || string(first.Arguments) != `{"n":1}` {
		t.Errorf("the ask is %+v", first)
	}

	w.stop() // another agent carries on
	w.addAgent(agent.Options{})
	w.reply(first, yes, bb.RunWaiting)
	l.wantRuns(w, `{"n":1}`)
	if _, err := w.board.Reply(w.ctx, bb.Reply{Task: first.ID, Token: first.Token, Approve: new(true)}); !errors.Is(err, bb.ErrConflict) {
		t.Errorf("a second yes to the first call gave %v", err)
	}
	w.reply(w.inbox(1)[0], no, bb.RunDone)
	l.wantRuns(w, `{"n":1}`)
	w.wantResults("paid", "a person refused it.*They said: Too much.$")
	w.wantCalls("task:done task:done")
	w.wantWithin(8000)
}

func TestApprovalsDoNotResetTheTurnLimit(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo paid", "approve: true\n    repeatable: true")+solo("tools: [act], turns: 2, writes: {kind: answer}"),
		func(r llmtest.Request) llmtest.Reply {
			if len(r.Tools) == 0 {
				return finished
			}
			return asks("act", `{}`)
		})
	w.run("Pay.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunDone)
	l.wantRuns(w, `{}`, `{}`)
}

// Fault 19.
func TestParallelApprovalsEachReachTheirOwnTask(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo paid", "approve: true")+`roles:
  left: {when: {kind: goal}, task: Go left., tools: [act], writes: {kind: note}}
  right: {when: {kind: goal}, task: Go right., tools: [act], writes: {kind: note}}
`, func(r llmtest.Request) llmtest.Reply {
		switch results := resultsIn(r); {
		case len(results) > 0 && strings.Contains(results[0], "refused"):
			return llmtest.Reply{Text: "refused"}
		case len(results) > 0:
			return llmtest.Reply{Text: "paid"}
		case strings.Contains(string(r.Body), "Go left."):
			return asks("act", `{"q":"left"}`)
		}
		return asks("act", `{"q":"right"}`)
	})
	w.stop()
	w.addAgent(agent.Options{Slots: 1}) // so the first task cannot be holding one
	w.run("Pay.", bb.RunWaiting, "2 tasks wait for a person")
	both := w.inbox(2)
	w.reply(both[1], yes, bb.RunWaiting)
	w.reply(both[0], no, bb.RunDone)
	l.wantRuns(w, `{"q":"right"}`)
	for _, e := range w.entries("note") {
		if want := map[string]string{"left": "refused", "right": "paid"}[e.Author]; e.Text != want {
			t.Errorf("%s wrote %q, want %q", e.Author, e.Text, want)
		}
	}
}

func TestAReplyToAnEscalationIsAmongTheInputs(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("CANNOT: Which year?", "It was 12."))
	w.run("What was the price?", bb.RunEscalated)
	w.reply(w.inbox(1)[0], bb.Reply{Text: "Take 2025."}, bb.RunDone)
	w.wantIn("the request", string(w.lastRequest().Body), "in reply to: Which year?", "Take 2025.")
	w.inbox(0)
}

func TestNoAgentHoldsAPersonsRole(t *testing.T) {
	const file = "name: t\nroles:\n  editor: {when: {kind: goal}, engine: person, writes: {kind: answer"
	parsed, err := team.Parse("team.yaml", []byte(file+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	_, none := agent.New(parsed, agent.Options{})
	_, named := agent.New(parsed, agent.Options{Roles: []string{"editor"}})
	_, keyed := team.Parse("team.yaml", []byte(file+", keyed: true}}"))
	for want, err := range map[string]error{"has no role for this agent": none, "a person works role editor": named, `has "keyed", but`: keyed} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARunWithPeopleReplaysWithNoDifference(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo paid $$", "approve: true")+solo("tools: [act, board], writes: {kind: answer}"), inTurn(
		asks("board_search", `{"query":"paid"}`, "act", `{"n":1}`), asks("act", `{"n":2}`), llmtest.Reply{Text: "CANNOT: Whom?"},
		asks("act", `{"n":1}`, "act", `{"n":2}`), finished))
	w.post(bb.Entry{Text: "Nothing is paid twice."})
	run := w.run("Pay.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunWaiting)
	w.reply(w.inbox(1)[0], no, bb.RunEscalated)
	w.reply(w.inbox(1)[0], bb.Reply{Text: "Both."}, bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunDone)
	for _, r := range collect(w, replay.Run(w.ctx, w.board.Client, w.team, run.ID)) {
		if r.Was != r.Now {
			t.Errorf("%s differs: %s\nwas: %s\nnow: %s", r.Call, r.Reason, r.Was, r.Now)
		}
	}
}

func TestAnAttemptThatWaitsIsNotCountedAsDone(t *testing.T) {
	w := newWorld(t, newLedger(t).tool("echo paid", "approve: true")+solo("tools: [act], writes: {kind: answer}"), inTurn(asks("act", `{}`)))
	w.stop()
	registry := prometheus.NewRegistry()
	w.addAgent(agent.Options{Metrics: registry})
	w.run("Pay.", bb.RunWaiting)
	w.stop()
	metrics, err := registry.Gather()
	w.must(err)
	w.wantIn("the metrics", fmt.Sprint(metrics), `"waiting"`)
}
