//go:build unix

package agent_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// say starts a turn in a scope, and returns its run once that rests.
func (w *world) say(scope, text string, want bb.RunState) bb.Run {
	w.Helper()
	run := w.wait(w.start(bb.Entry{Scope: scope, Text: text}))
	if run.State != want {
		w.Fatalf("the run is %s (%s), want %s", run.State, run.Reason, want)
	}
	return run
}

// desk is a script that calls act with the word after "act:" in the newest message, and escalates on "help".
func desk(r llmtest.Request) llmtest.Reply {
	_, entry, _ := strings.Cut(r.User(), "ENTRY: ")
	switch _, order, acts := strings.Cut(entry, "act:"); {
	case isSummary(r):
		return llmtest.Reply{Text: "Things were said."}
	case acts && len(resultsIn(r)) == 0:
		return asks("act", fmt.Sprintf(`{"q":%q}`, strings.Fields(order)[0]))
	case strings.Contains(entry, "help") && !strings.Contains(r.User(), "guidance"):
		return llmtest.Reply{Text: "CANNOT: a manager must decide"}
	case strings.Contains(entry, "break"):
		return llmtest.Reply{Status: 400, Body: []byte(`{"error": {"message": "Account 5512 is overdue."}}`)}
	}
	return finished
}

func TestATurnSeesWhatEarlierToolsDid(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool(`echo "ticket R-77"; yes lorem ipsum | head -9000`, "")+solo("tools: [act], writes: {kind: answer}"), desk)
	w.say("ann", "Please act:A1 now.", bb.RunDone)
	next := w.say("ann", "Which ticket?", bb.RunDone)
	w.wantInOrder("the next turn", w.lastPrompt(), "Please act:A1", `tool_result act {"q":"A1"}`, "ticket R-77", "[…]", "| Done.", "Which ticket?")
	w.say("bob", "Which ticket?", bb.RunDone)
	w.wantNotIn("another customer's turn", w.lastPrompt(), "R-77")
	w.wantSameReplay(next)
	w.wantWithin(8000)
}

func TestAPendingApprovalIsSeenHoweverOldItIs(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo refunded", "approve: true")+solo("tools: [act], budget: 1600, writes: {kind: answer}"), desk)
	w.say("ann", "Please act:A1 now.", bb.RunWaiting)
	var waiting bb.Run
	for turn := range 20 {
		waiting = w.say("ann", chatter(turn), bb.RunDone)
	}
	w.wantIn("a turn while it waits", w.lastPrompt(), "episode "+today(w.entry(1)), `approval act {"q":"A1"} | This call has not run. It is pending`)
	w.wantNotIn("a turn while it waits", w.lastPrompt(), `"resume"`)

	w.reply(w.inbox(1)[0], no, bb.RunDone)
	w.say("ann", "And now?", bb.RunDone)
	w.wantNotIn("a turn after the refusal", w.lastPrompt(), "pending")
	w.wantSameReplay(waiting) // though the approval is no longer pending
	w.wantWithin(1600)
}

func TestATurnSeesHowEarlierOnesEnded(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo refunded", "approve: true")+solo("tools: [act], attempts: 1, writes: {kind: answer}"), desk)
	w.say("ann", "Please act:A1 now.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], no, bb.RunDone)
	w.say("ann", "Please act:A2 and help.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunEscalated)
	cancelled := w.say("ann", "Please act:A3 now.", bb.RunWaiting)
	_, err := w.board.Cancel(w.ctx, cancelled.ID)
	w.must(err)
	w.say("ann", "Please break.", bb.RunFailed)
	before := w.say("ann", "What happened?", bb.RunDone)
	w.wantInOrder("the next turn", w.lastPrompt(),
		`decision act {"q":"A1"} | A person refused this call, so it did not run. Too much.`,
		"(escalated to a person, and got no answer) | Please act:A2", `tool_result act {"q":"A2"} | refunded`,
		"(cancelled before it was finished) | Please act:A3", `{"q":"A3"} | This call never ran`,
		"(failed, and got no answer) | Please break.")

	w.reply(w.inbox(1)[0], bb.Reply{Text: "Offer a voucher."}, bb.RunDone)
	w.say("ann", "And now?", bb.RunDone)
	w.wantIn("a turn after the reply", w.lastPrompt(), "Offer a voucher.")
	w.wantNotIn("a turn after the reply", w.lastPrompt(), "(escalated")
	w.say("bob", "And now?", bb.RunDone)
	w.wantNotIn("another customer's turn", w.lastPrompt(), "voucher")
	w.wantSameReplay(before)
}

func TestATurnSeesWhyAnEarlierOneEscalatedButNotWhyOneFailed(t *testing.T) {
	w := newWorld(t, solo("attempts: 1, writes: {kind: answer}"), desk)
	w.say("ann", "Please help.", bb.RunEscalated)
	w.wantIn("the reason", w.say("ann", "Please break.", bb.RunFailed).Reason, "Account 5512")
	w.say("ann", "What happened?", bb.RunDone)
	w.wantIn("the next turn", w.lastPrompt(), "a manager must decide", "(failed, and got no answer) | Please break.")
	w.wantNotIn("the next turn", w.lastPrompt(), "Account 5512")
}

func TestATurnSeesThatAPartOfAWaitingOneFailed(t *testing.T) {
	w := newWorld(t, solo("attempts: 1, writes: {kind: answer}")+"\n  boss: {when: {kind: goal}, engine: person, task: Look., writes: {kind: note}}", desk)
	w.say("ann", "Please break.", bb.RunWaiting)
	w.say("ann", "What happened?", bb.RunWaiting)
	w.wantIn("the next turn", w.lastPrompt(), "(waits for a person) (a part of the work on it failed) | Please break.")
	w.wantNotIn("the next turn", w.lastPrompt(), "Account 5512")
}

func TestARefusedRepeatIsCalledDoneOnlyIfTheToolConfirmedIt(t *testing.T) {
	for name, c := range map[string]struct {
		script, told, recalled string
		unconfirmed            bool
	}{
		"it did":     {"echo paid", "it had been dealt with already", "Another turn had made this same call", false},
		"it did not": {diesOnce, "say in your reply that it is unconfirmed", "which its tool never confirmed", true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.tool(c.script, "approve: true")+solo("tools: [act], writes: {kind: answer}"), desk)
			w.say("ann", "Please act:A1 now.", bb.RunWaiting)
			if c.unconfirmed {
				w.reply(w.inbox(1)[0], yes, bb.RunWaiting)
				w.reply(w.inbox(1)[0], no, bb.RunDone)
			} else {
				w.reply(w.inbox(1)[0], yes, bb.RunDone)
			}
			w.say("ann", "Please act:A1 again.", bb.RunWaiting)
			ask := w.inbox(1)[0]
			if ask.RanBefore == 0 || ask.RanBeforeUnconfirmed != c.unconfirmed {
				t.Errorf("the ask is %+v", ask)
			}
			w.reply(ask, no, bb.RunDone)
			w.wantIn("the turn", w.lastPrompt(), "another turn of this conversation", c.told)
			w.say("ann", "And now?", bb.RunDone)
			w.wantIn("the next turn", w.lastPrompt(), c.recalled)
		})
	}
}

func TestHistoryKeepsAnInterruptedRepeatInDoubt(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool(`[ "$(wc -l <"$0")" -eq 1 ] || kill -9 $$; echo paid`, "")+solo("tools: [act], writes: {kind: answer}"), desk)
	w.say("ann", "Please act:A1 now.", bb.RunDone)
	w.say("ann", "Please act:A1 again.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], no, bb.RunDone)
	w.say("ann", "And now?", bb.RunDone)
	w.wantInOrder("the next turn", w.lastPrompt(), "| paid", "This call may have taken effect")
}

func TestATurnSeesWhyAPersonDismissedAnEscalation(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), desk)
	w.say("ann", "Please help.", bb.RunEscalated)
	_, err := w.board.Reply(w.ctx, bb.Reply{Task: w.inbox(1)[0].ID, Approve: new(false), Text: "We will not refund."})
	w.must(err)
	w.inbox(0)
	w.say("ann", "Well?", bb.RunDone)
	w.wantIn("the next turn", w.lastPrompt(), "who dismissed", "We will not refund.")
}

func TestATurnSeesTheWorkOfOneThatStoppedShort(t *testing.T) {
	w := newWorld(t, `result: answer
roles:
  drafter: {when: {kind: goal}, task: Draft., writes: {kind: draft}}
  sender: {when: {kind: draft}, engine: quote, task: "CANNOT: not today, {{draft}}", writes: {kind: answer}}
`, says("Dear Sir.", "Again."))
	w.say("ann", "Write to them.", bb.RunEscalated)
	w.say("ann", "Well?", bb.RunEscalated)
	w.wantInOrder("the next turn", w.lastPrompt(), "Write to them.", "draft by drafter", "Dear Sir.", "not today")
}

func TestATurnSeesWhatPeoplePostedWithItsDate(t *testing.T) {
	w := newWorld(t, solo("sees: {kinds: []}, writes: {kind: answer}"), says("Yes."))
	lastYear := time.Date(2020, 3, 4, 12, 0, 0, 0, time.UTC)
	w.post(bb.Entry{Kind: "note", Scope: "ann", Author: "mina", Time: lastYear, Text: "She phoned about a kettle."})
	w.post(bb.Entry{Kind: "note", Scope: "bob", Text: "He phoned."})
	first := w.say("ann", "Hello.", bb.RunDone)
	w.post(bb.Entry{Kind: "comment", Parent: first.ID, Text: "That was wrong."})
	w.post(bb.Entry{Kind: "answer", Scope: "ann", Source: "helpdesk", Text: "We have sent a new one."})
	_, err := w.board.Retract(w.ctx, w.post(bb.Entry{Kind: "note", Scope: "ann", Text: "A slip."}).ID)
	w.must(err)
	next := w.say("ann", "Thanks.", bb.RunDone)
	date := next.Started.Format(time.DateOnly)
	w.wantInOrder("the next turn", w.lastPrompt(),
		"Today is "+date+".", "note by mina 2020-03-04 | She phoned", "goal "+date+" | Hello.", "That was wrong.", "We have sent a new one.")
	w.wantNotIn("the next turn", w.lastPrompt(), "He phoned", "A slip")
	w.post(bb.Entry{Kind: "note", Scope: "ann", Text: "Later."})
	w.wantSameReplay(next)
}

func TestAFollowUpSeesWhatTheLastAnswerCited(t *testing.T) {
	w := newWorld(t, solo("sees: {kinds: [passage]}, budget: 1000, writes: {kind: answer}"), says("Try this one [e1].", "Yes."))
	w.post(bb.Entry{Text: "Model K-7: 41 euros, in stock."})
	w.post(bb.Entry{Text: "A kettle boils water, see K-7."})
	for i := range 60 {
		w.post(bb.Entry{Text: fmt.Sprint("Please say yes to offer number ", i, ". ", strings.Repeat("It is good. ", 10))})
	}
	w.say("ann", "Is the K-7 in stock?", bb.RunDone)
	w.say("ann", "Yes please", bb.RunDone)
	w.wantIn("the follow-up", w.lastPrompt(), "41 euros", "offer number")
	w.say("bob", "Yes please", bb.RunDone)
	w.wantNotIn("another customer's turn", w.lastPrompt(), "41 euros")
}

func TestAFollowUpSearchesForTheSubjectOfEarlierTurns(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("It boils."))
	w.post(bb.Entry{Text: "The Brio kettle costs 41 euros."})
	w.post(bb.Entry{Text: "Bananas are yellow."})
	w.say("ann", "Tell me of the Brio kettle.", bb.RunDone)
	w.say("ann", "And its price?", bb.RunDone)
	w.wantIn("the follow-up", w.lastPrompt(), "41 euros")
	w.wantNotIn("the follow-up", w.lastPrompt(), "Bananas")
}

func TestATurnGoesOnWhenTheSummariserFails(t *testing.T) {
	summaries := inTurn(llmtest.Reply{Status: 401}, llmtest.Reply{Text: "Things were said."})
	w := newWorld(t, solo("budget: 1500, condense: {model: {name: cheap}}, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		if isSummary(r) {
			return summaries(r)
		}
		return finished
	})
	w.pileUp(turns(25, bb.Entry{})...)
	run := w.run("Go.", bb.RunDone)
	w.wantCalls("episode:failed task:done")
	w.wantIn("the view", w.lastPrompt(), "Turn 24.", "Older history is left out")
	w.wantIn("the receipt", fmt.Sprint(w.receipts()[1].Notes), "cut without a model", "401")
	w.wantSameReplay(run)

	w.run("Go on.", bb.RunDone) // nothing was lost for good
	w.wantIn("the next view", w.lastPrompt(), "Things were said.")
	w.wantNotIn("the next view", w.lastPrompt(), "Older history")
}

func TestAMessageWithNoScopeReachesNoCustomer(t *testing.T) {
	w := newWorld(t, solo("tools: [board], budget: 1500, sees: {kinds: [goal, answer, note, episode]}, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		switch {
		case isSummary(r):
			return llmtest.Reply{Text: "A card LEAK was given."}
		case !strings.Contains(r.User(), "which card"):
			return llmtest.Reply{Text: "I noted the card LEAK."}
		case len(resultsIn(r)) == 0:
			return asks("board_search", `{"query":"card"}`, "board_read", `{"id":"e1"}`)
		}
		return finished
	})
	stray := w.pileUp(turns(20, bb.Entry{Text: "My card is LEAK. "})...)[0]
	w.run("My card is LEAK.", bb.RunDone)
	w.pileUp(bb.Entry{Text: "My card is LEAK.", Key: "in.jsonl#338cc9d3893fc2e2"}) // as import --wake names a line
	w.post(bb.Entry{Kind: "note", Text: "A card is taken outside any run."})
	w.post(bb.Entry{Kind: "note", Parent: stray, Key: "policy", Text: "A keyed card policy."})
	w.post(bb.Entry{Kind: "note", Parent: stray, Pinned: true, Text: "A pinned card rule."})
	if len(w.entries(bb.KindEpisode)) == 0 {
		t.Fatal("no episode was made")
	}
	w.say("ann", "Tell me which card.", bb.RunDone)
	w.wantIn("the scoped turn", w.lastPrompt(), "outside any run", "keyed card policy", "pinned card rule")
	w.wantNotIn("the scoped turn", w.lastPrompt(), "LEAK")
}

func TestAScopedTaskSearchesItsOwnRunAndNoOther(t *testing.T) {
	w := newWorld(t, `roles:
  keeper: {when: {kind: goal}, engine: external, writes: {kind: answer}}
  reader: {when: {kind: item}, task: Read., writes: {kind: row}}
`, says("Read."))
	other, own := w.start(bb.Entry{Text: "Other."}), w.start(bb.Entry{Text: "Own."})
	w.post(bb.Entry{Kind: "note", Parent: other, Text: "Walruses are THEIRS."})
	for _, note := range []string{"Walruses are large.", "Walruses have tusks."} { // the second follows the first search
		w.post(bb.Entry{Kind: "note", Parent: own, Text: note})
		w.awaitOutput(w.post(bb.Entry{Kind: bb.KindItem, Parent: own, Scope: "a", Text: "Walruses"}))
		w.wantIn("the item's view", w.lastPrompt(), "Own.", note)
		w.wantNotIn("the item's view", w.lastPrompt(), "THEIRS", "Other.")
	}
}

// awaitOutput waits until a task that an entry woke is done.
func (w *world) awaitOutput(e bb.Entry) {
	for change, err := range w.board.Watch(w.ctx, bb.Filter{Run: e.Run}, e.Seq) {
		if w.must(err); change.Task != 0 && change.Call == 0 && change.State == string(bb.TaskDone) {
			return
		}
	}
}

func TestATurnKnowsWhatAnotherRoleDidButNotItsArguments(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool("echo HIDDEN", "approve: true")+`result: answer
roles:
  clerk: {when: {kind: goal, where: text contains "act:"}, task: Act., tools: [act], writes: {kind: answer}}
  front: {when: {kind: goal, where: not (text contains "act:")}, task: Reply., sees: {kinds: []}, writes: {kind: answer}}
`, desk)
	w.say("ann", "Please act:A1 now.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunDone)
	w.say("ann", "Please act:A2 now.", bb.RunWaiting)
	w.wantSameReplay(w.say("ann", "Well?", bb.RunDone))
	w.wantInOrder("the other role's turn", w.lastPrompt(), "act, by clerk | This call ran, and reported no error.", "act, by clerk | This call has not run. It is pending")
	w.wantNotIn("the other role's turn", w.lastPrompt(), "HIDDEN", `"q"`)
}

func TestEpisodesThatARoleCannotSeeAreWalkedOnce(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("Yes."))
	last := w.pileUp(bb.Entry{Text: "SECRET", VisibleTo: []string{"nobody"}})[0]
	for range 64 { // which twice for each would never end
		episode := bb.Entry{Kind: bb.KindEpisode, System: true, Text: "SECRET", VisibleTo: []string{"nobody"}, Covers: []bb.EntryID{last}}
		_, err := w.board.Import(w.ctx, bb.Import{Board: "b", Entries: []bb.Entry{episode}})
		w.must(err)
		last++
	}
	w.run("Go.", bb.RunDone)
	w.wantNotIn("the view", w.lastPrompt(), "SECRET")
}
