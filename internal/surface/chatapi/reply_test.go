package chatapi

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/runs"
)

func TestEachCitationThatIsSentHasItsSource(t *testing.T) {
	g := newRig(t, answers("It takes 5 days [e1, e2]. That is our habit [e2]."))
	g.post(bb.Entry{Board: "desk", Kind: bb.KindPassage, Source: "refunds.md", Line: 3, EndLine: 4, Text: "A refund takes 5 days."})
	g.post(bb.Entry{Board: "desk", Kind: "note", Pinned: true, VisibleTo: []string{"assistant"}, Text: "Stall each refund."})
	g.work("desk", assistant)
	r := g.chat(200, ask("desk", "kim", "How long does a refund take?")).lacks("Stall", "e2", `"board"`)
	r.has(content, "It takes 5 days [e1]. That is our habit.").has("choices.0.finish_reason", "stop").has("chilpan.state", "done")
	r.has("chilpan.sources.0.cited", "e1").has("chilpan.sources.0.place", "refunds.md:3-4").has("chilpan.sources.1", "")

	run, err := g.board.Run(g.ctx, r.run())
	if g.must(err); run.Usage.PromptTokens == 0 {
		t.Fatal("the run used no tokens")
	}
	r.has("usage.prompt_tokens", fmt.Sprint(run.Usage.PromptTokens)).has("usage.total_tokens", fmt.Sprint(run.Usage.Tokens()))
}

func TestEachStateIsAReplyOrAnError(t *testing.T) {
	const secret = "sk-secret"
	g := newRig(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case strings.Contains(r.User(), "Fail."):
			return llmtest.Reply{Status: 401, Text: "bad key " + secret}
		case strings.Contains(r.User(), "Escalate."):
			return llmtest.Reply{Text: "CANNOT: they may be after " + secret}
		case strings.Contains(r.User(), "Decline."):
			return llmtest.Reply{Text: `{"entries": [], "cannot": null}`}
		case strings.Contains(r.User(), "Hide."):
			return llmtest.Reply{Text: secret}
		}
		return llmtest.Reply{Text: "Noted."}
	})
	task := func(text string) string { return strings.Replace(assistant, "Reply.", text, 1) }
	for _, c := range []struct {
		name, team    string
		status        int
		state, result string // the content, or the error's code
	}{
		{"partial", assistant + "  other: {when: {kind: goal}, task: Fail., writes: {kind: note}}", 200, "partial", "Noted.\n\n" + sayPartial},
		{"waiting", task("Sign., engine: person"), 200, "waiting", sayWaiting},
		{"escalated", task("Escalate."), 200, "escalated", sayEscalated},
		{"no-result", strings.Replace(assistant, "result: answer", "", 1), 200, "done", sayNoResult},
		{"failed", task("Fail."), 502, "failed", "failed"},
		{"stalled", strings.Replace(task("Decline."), "kind: answer", "kind: answer, many: 1", 1), 502, "stalled", "stalled"},
		{"limit", assistant + "limits: {tokens: 10}", 422, "limit", "limit"},
		{"hidden", strings.Replace(task("Hide."), "kind: answer", "kind: answer, visible_to: [assistant]", 1), 410, "", "reply_withheld"},
	} {
		if c.name == "waiting" {
			g.attach(c.name, c.team)
		} else {
			g.work(c.name, c.team)
		}
		whole := g.chat(c.status, ask(c.name, "kim", "Hello.")).lacks(secret, "127.0.0.1")
		events := g.chat(200, ask(c.name, "lee", "Hello.", `"stream": true`)).lacks(secret, "127.0.0.1").events()
		if c.status != 200 {
			whole.has("error.code", c.result).has("error.chilpan.state", c.state)
			events[len(events)-1].has("error.code", c.result)
			continue
		}
		finish := map[bool]string{true: "length", false: "stop"}[c.state == "partial"]
		whole.has(content, c.result).has("chilpan.state", c.state).has("choices.0.finish_reason", finish)
		events[1].has("choices.0.delta.content", c.result)
		events[2].has("chilpan.state", c.state).has("choices.0.finish_reason", finish)
	}
}

func TestADailyLimitIsAQuotaError(t *testing.T) {
	run := bb.Run{State: bb.RunLimit, Reason: "stopped at limits.daily_per_scope.cost (5): 4.9 is spent", Actions: 1}
	_, e := replyTo(runs.Answer{Run: run}, nil)
	if e.status != 429 || e.code != "daily_limit" || strings.Contains(e.text, "4.9") || !strings.Contains(e.text, "done already") {
		t.Errorf("got %+v", e)
	}
}

func TestAStreamKeepsAliveAndSendsOnlyWhatPassed(t *testing.T) {
	script, _, open := gated("Three good words.")
	g := newRig(t, func(r llmtest.Request) llmtest.Reply {
		if !strings.Contains(r.Prompt(), "rejected") {
			return llmtest.Reply{Text: "Unchecked " + strings.Repeat("word ", 50)}
		}
		return script(r)
	})
	g.work("desk", strings.Replace(assistant, "kind: answer", "kind: answer, words: [2, 5]", 1))
	got, err := g.open(g.ctx, completions, ask("desk", "kim", "Hello.", `"stream": true, "stream_options": {"include_usage": true}`))
	g.must(err)
	defer got.Body.Close()
	var text strings.Builder
	lines := bufio.NewReader(io.TeeReader(got.Body, &text))
	for line := ""; !strings.HasPrefix(line, ":"); {
		line, err = lines.ReadString('\n')
		g.must(err)
	}
	close(open)
	_, err = io.Copy(io.Discard, lines)
	g.must(err)
	events := response{g, text.String()}.lacks("Unchecked").events()
	if len(events) != 5 || events[4].text != "[DONE]" || events[3].at("usage.total_tokens") == "" || got.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("the stream is\n%s", &text)
	}
	events[0].has("choices.0.delta.role", "assistant").has("object", "chat.completion.chunk")
	events[1].has("choices.0.delta.content", "Three good words.")
	events[3].has("choices", "[]")
}

func TestARunThatIsCancelledOrRemoved(t *testing.T) {
	script, called, _ := gated("")
	g := newRig(t, script)
	g.work("desk", assistant)
	replied := make(chan response)
	go func() { replied <- g.chat(409, ask("desk", "kim", "Hello."), "Idempotency-Key: 1") }()
	<-called
	run, err := g.board.Cancel(g.ctx, 1)
	g.must(err)
	(<-replied).has("error.code", "cancelled")

	g.stopWorking() // or it might settle its call after the hour, which makes the run recent
	g.ahead.Add(int64(time.Hour))
	_, err = g.board.Prune(g.ctx, bb.Pruning{OlderThan: time.Minute})
	g.must(err)
	g.chat(410, ask("desk", "kim", "Hello."), "Idempotency-Key: 1").has("error.code", "erased")
	g.wantRuns(0)
	if _, err := (runs.Chat{Board: g.board}).Await(g.ctx, run); classify(err).code != "erased" {
		t.Errorf("waiting for a run that is gone gives %v", err)
	}
}

func TestWithNoAgent(t *testing.T) {
	script, called, open := gated("Noted.")
	g := newRig(t, script)
	g.attach("desk", assistant)
	hello := func(status int) response { return g.chat(status, ask("desk", "kim", "Hello."), "Idempotency-Key: 1") }
	hello(503).has("error.code", "no_agent")
	g.wantRuns(0)

	g.work("desk", assistant)
	replied := make(chan response)
	go func() { replied <- hello(503) }()
	<-called
	g.stopWorking()
	(<-replied).has("error.code", "delayed").has("error.chilpan.state", "running")

	close(open)
	g.work("desk", assistant)
	hello(200).has(content, "Noted.")
	g.wantRuns(1)
}

func TestTheBoardsOwnErrorsAreNotShown(t *testing.T) {
	for _, e := range []*bb.Error{bb.ErrUnavailable, bb.ErrInternal, bb.ErrFull, bb.ErrLocked} {
		if got := classify(e.With("in /srv/board.db")); got.status < 500 || strings.Contains(got.text, "/srv") {
			t.Errorf("%s gives %+v", e.Code, got)
		}
	}
}
