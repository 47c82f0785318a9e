//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const deskTeam = `name: desk
result: answer
handover: true
tools:
  pay:
    command: [sh, -c, "cat >> paid.log; echo paid"]
    input: {type: object, properties: {amount: {type: number}}}
    approve: true
roles:
  clerk: {when: {kind: goal}, task: Help the customer., tools: [pay, board], writes: {kind: answer}}
`

// newDeskSite has a model that answers with the message that it was woken by, or with what its tool told it.
func newDeskSite(t *testing.T) rerunSite {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		user := r.User()
		message := strings.Fields(user[strings.LastIndex(user, "message-"):])[0]
		switch last := r.Messages[len(r.Messages)-1]; {
		case last.Role == "tool" && strings.Contains(last.Content, "already pending"):
			return llmtest.Reply{Text: "It is pending."}
		case last.Role == "tool":
			return llmtest.Reply{Text: "It is paid."}
		case strings.HasSuffix(message, "refund") && !strings.Contains(r.Prompt(), "Pay nothing."):
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: "pay", Arguments: `{"amount":5}`}}}
		case strings.HasSuffix(message, "angry"):
			return llmtest.Reply{Text: "CANNOT: a person must take this."}
		}
		return llmtest.Reply{Text: "Answer to " + strings.TrimPrefix(message, "message-") + "."}
	})
	s.write("team.yaml", deskTeam)
	s.run("attach", "--board", "desk", "--team", "team.yaml", "--require-scope")
	return s
}

func (s rerunSite) say(code, calls int, text string) printedResult {
	s.t.Helper()
	return s.ends(code, calls, "run", "--team", "team.yaml", "--board", "desk", "--scope", "ann", "kettle message-"+text)
}

func TestATurnSeesTheAnswersBeforeItAndNoLaterMessage(t *testing.T) {
	s := newDeskSite(t)
	s.start("coordinator", "post", "--board", "desk", "--kind", "goal", "Whose?").exits(2).says("requires a scope")
	for _, text := range []string{"one", "two"} {
		s.run("post", "--board", "desk", "--scope", "ann", "--kind", "goal", "kettle message-"+text)
	}
	match(t, s.run("runs"), "waiting for its turn behind run e1")

	s.say(0, 3, "three")
	for i, seen := range [][]string{
		{"message-one"},
		{"message-one", "Answer to one", "message-two"},
		{"message-one", "Answer to one", "message-two", "Answer to two", "message-three"},
	} {
		prompt := s.model.Requests()[i].Prompt()
		if got := strings.Count(prompt, "message-") + strings.Count(prompt, "Answer to"); got != len(seen) {
			t.Errorf("turn %d is shown %d messages and answers, want %q:\n%s", i+1, got, seen, prompt)
		}
	}

	s.run("post", "--board", "desk", "--scope", "ann", "--kind", "goal", "kettle message-four")
	s.edit("team.yaml", "clerk:", "helper:")
	s.start("coordinator", "run", "--team", "team.yaml", "--board", "desk", "--scope", "ann", "message-five").
		exits(1).says(`behind run e7, which was interrupted and cannot be worked here: (?s:.*)clerk`)
	s.run("verify")
}

func TestOneOrderIsRefundedOnce(t *testing.T) {
	s := newDeskSite(t)
	first := s.say(3, 1, "refund")
	if again := s.say(0, 2, "again-refund"); again.Result.Text != "It is pending." {
		t.Errorf("the second turn answered %q", again.Result.Text)
	}
	asks := list[bb.Ask](s.site, "inbox")
	if len(asks) != 1 || len(asks[0].Later) != 1 {
		t.Fatalf("the inbox has %+v", asks)
	}
	match(t, s.run("inbox", asks[0].ID.String()), `Said since:\n\n\[e\d+\] goal\n.*message-again-refund`)

	s.run("reply", asks[0].ID.String(), "--approve")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", first.id())
	s.wantPayments(1)
	if prompt := s.model.Requests()[3].Prompt(); strings.Contains(prompt, "message-again") {
		t.Errorf("the first turn is shown a later message:\n%s", prompt)
	}
	s.run("verify")
}

func TestATurnThatIsRetriedDoesNotRepeatALaterOnesAction(t *testing.T) {
	s := newDeskSite(t)
	s.edit("team.yaml", "approve: true", "approve: false")
	s.edit("team.yaml", "handover: true", "limits: {tokens: 10}")
	first := s.say(1, 0, "refund")
	s.edit("team.yaml", "tokens: 10", "tokens: 90000")
	paid := s.say(0, 2, "again-refund")
	s.ends(0, 0, "rerun", paid.id(), "--team", "team.yaml") // which replaces the run that paid

	s.run("retry", first.id(), "--team", "team.yaml")
	s.run("prune", "--older-than", "1ns")
	asked := s.ends(3, 1, "run", "--team", "team.yaml", "--resume", first.id()) // This model takes no hint.
	match(t, s.model.Requests()[2].Prompt(), `pay \{"amount":5\}.*A later turn of this conversation has already made this call`)
	match(t, asked.Inbox[0].MayHaveRun, "another turn of this conversation, run e2, has made this same call")
	s.say(0, 1, "well")
	match(t, s.model.Requests()[3].Prompt(), "This call was held for a person and has not run")
	s.wantPayments(1)

	s.run("reply", "t1", "--approve")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", first.id())
	s.wantPayments(2)
	s.say(0, 1, "thanks")
	match(t, s.model.Requests()[5].Prompt(), "this turn ended last")
}

func TestARerunLeavesEachActionInHistoryOnce(t *testing.T) {
	s := newDeskSite(t)
	s.edit("team.yaml", "approve: true", "approve: false")
	wantShown := func(payments int, after string) {
		t.Helper()
		s.say(0, 1, "well")
		requests := s.model.Requests()
		if prompt := requests[len(requests)-1].Prompt(); strings.Count(prompt, `tool_result pay {"amount":5} | paid`) != payments {
			t.Errorf("after %s, a turn is not shown %d payments:\n%s", after, payments, prompt)
		}
		s.wantPayments(payments)
	}
	first := s.say(0, 2, "refund")
	s.run("rerun", first.id(), "--team", "team.yaml")
	wantShown(1, "a rerun that reused its result")

	fresh := s.ends(3, 1, "rerun", first.id(), "--team", "team.yaml", "--fresh")
	s.run("reply", fresh.Inbox[0].ID.String(), "--approve")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", fresh.id())
	wantShown(2, "a rerun that was allowed to pay again")

	s.edit("team.yaml", "Help the customer.", "Pay nothing.")
	s.run("rerun", first.id(), "--team", "team.yaml")
	wantShown(2, "a rerun that did not pay")
}

func TestARerunThatReusesAnActionAsksNobodyAboutALaterTurns(t *testing.T) {
	s := newDeskSite(t)
	s.edit("team.yaml", "approve: true", "approve: false")
	first := s.say(0, 2, "refund")
	s.say(0, 2, "again-refund")
	s.ends(0, 0, "rerun", first.id(), "--team", "team.yaml")
	s.wantPayments(2)
}

func TestRunNamesTheRoleThatHoldsUpAnEarlierTurn(t *testing.T) {
	s := newDeskSite(t)
	s.write("team.yaml", deskTeam+"  auditor: {when: {kind: answer}, engine: external, writes: {kind: audit}}\n")
	s.run("attach", "--board", "desk", "--team", "team.yaml")
	s.run("post", "--board", "desk", "--scope", "ann", "--kind", "goal", "message-one")
	s.start("coordinator", "run", "--team", "team.yaml", "--board", "desk", "--scope", "ann", "message-two").
		exits(1).says("behind run e1, .* no agent holds role auditor")
}

func TestADeadlinePassesWithNoCoordinatorRunning(t *testing.T) {
	s := newDeskSite(t)
	s.edit("team.yaml", "approve: true", "approve: true\n    deadline: 1h")
	run := s.start("coordinator", "run", "--team", "team.yaml", "--board", "desk", "--scope", "ann", "message-refund").exits(3).runID()
	later := got(server.Start(t.Context(), server.Options{
		Dir: filepath.Join(s.dir, bb.DefaultDir), Now: func() time.Time { return time.Now().Add(2 * time.Hour) },
	}))
	eventually(t, "the approval to leave the inbox", func() bool { return len(list[bb.Ask](s.site, "inbox")) == 0 })
	must(t, later.Close())
	s.start("coordinator", "reply", "t1", "--approve").exits(1)
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", run)
	match(t, s.model.Requests()[1].Prompt(), "not run, because nobody approved it before its deadline")
	s.wantPayments(0)
}

func TestAPersonTakesOverAConversation(t *testing.T) {
	s := newDeskSite(t)
	angry := s.say(3, 1, "angry")
	held := s.say(3, 0, "hello")
	match(t, held.Reason, "a person has taken over the conversation in task t1 of run e1")
	s.run("prune", "--older-than", "1ns")

	s.run("reply", "t1", "--as-result", "A new kettle is on its way.", "--author", "kim")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", held.id())
	match(t, s.model.Requests()[1].Prompt(), "A new kettle is on its way")

	s.run("test", "--from", angry.id(), "--team", "team.yaml")
	s.run("verify")
}
