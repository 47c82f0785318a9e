package agent_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func isSummary(r llmtest.Request) bool { return strings.HasPrefix(r.System(), "You condense") }

// briefly sums up with the first and last source, and leaves other calls to rest.
func briefly(rest script) script {
	return func(r llmtest.Request) llmtest.Reply {
		if ids := r.SourceIDs(); isSummary(r) {
			return llmtest.Reply{Text: fmt.Sprintf("Things were said [%s], and more [%s] [e999999].", ids[0], ids[len(ids)-1])}
		}
		return rest(r)
	}
}

func chatter(turn int) string {
	return fmt.Sprintf("Turn %d. %s", turn, strings.Repeat("We talk of weather and sport again. ", 6))
}

func (w *world) lastTask() llmtest.Request {
	requests := slices.DeleteFunc(w.model.Requests(), isSummary)
	return requests[len(requests)-1]
}

func TestALongConversationStaysInBudgetAndKeepsItsFacts(t *testing.T) {
	w := newWorld(t, solo("budget: 1200, writes: {kind: answer}"), briefly(says("Noted, and thank you for telling me.")))
	for turn := 1; turn < 200; turn++ {
		text := chatter(turn)
		if turn == 3 {
			text = "My parrot is called Biscuit."
		}
		w.run(text, bb.RunDone)
	}
	w.run("What is my parrot called?", bb.RunDone)

	w.wantWithin(1200)
	w.wantIn("turn 200", w.lastTask().User(), "called Biscuit", "| episode "+today(w.entry(1))+" | Things were said", "Turn 199.")
	coveredBy, nested := map[bb.EntryID]int{}, false
	for _, episode := range w.entries(bb.KindEpisode) {
		for _, id := range episode.Covers {
			coveredBy[id]++
			nested = nested || w.entry(id).Kind == bb.KindEpisode
		}
		if !episode.System || strings.Contains(episode.Text, "e999999") {
			t.Errorf("episode %+v", episode)
		}
	}
	for id, n := range coveredBy {
		if n > 1 {
			t.Errorf("%s is in %d episodes", id, n)
		}
	}
	if summaries := strings.Count(w.calls(), "episode:"); !nested || len(coveredBy) < 350 || summaries > 120 {
		t.Errorf("%d calls covered %d entries; episodes condensed in turn: %v", summaries, len(coveredBy), nested)
	}
}

// pileUp leaves history that no model role has seen yet.
func (w *world) pileUp(goals ...bb.Entry) (ids []bb.EntryID) {
	rules := bb.Rules{Team: "other", Roles: []bb.Role{{Name: "nobody", When: []string{bb.KindGoal}, Writes: "answer"}}}
	for _, goal := range goals {
		goal.Board, goal.Kind = "b", bb.KindGoal
		run, err := w.board.Start(w.ctx, rules, goal)
		w.must(err)
		ids = append(ids, run.ID)
	}
	return ids
}

func turns(n int, like bb.Entry) (goals []bb.Entry) {
	for turn := range n {
		goal := like
		goal.Text += chatter(turn)
		goals = append(goals, goal)
	}
	return goals
}

func TestRacingAgentsMakeEachEpisodeOnce(t *testing.T) {
	w := newWorld(t, solo("budget: 1500, writes: {kind: answer}"), briefly(says("Yes.")))
	w.addAgent(agent.Options{})
	w.pileUp(turns(60, bb.Entry{})...)
	var runs []bb.EntryID
	for range 10 {
		runs = append(runs, w.start(bb.Entry{Text: "Go."}))
	}
	for _, id := range runs {
		w.wait(id)
	}
	if calls, stored := strings.Count(w.calls(), "episode:"), len(w.entries(bb.KindEpisode)); calls != stored || stored < 2 {
		t.Errorf("%d calls made %d episodes", calls, stored)
	}
}

func TestAnEpisodeStaysBehindOneWallAndEndsWithItsSource(t *testing.T) {
	w := newWorld(t, solo("budget: 1500, writes: {kind: answer}"), briefly(says("Yes.")))
	open := w.pileUp(turns(24, bb.Entry{Text: "OPEN "})...)
	w.pileUp(turns(12, bb.Entry{Text: "ACME ", Scope: "acme"})...)
	w.pileUp(turns(12, bb.Entry{Text: "PRIVATE ", Scope: "acme", VisibleTo: []string{"solo"}})...)
	w.wait(w.start(bb.Entry{Text: "Go.", Scope: "acme"}))
	w.run("Go.", bb.RunDone)

	walls := regexp.MustCompile("OPEN|ACME|PRIVATE")
	for _, r := range w.model.Requests() {
		if seen := slices.Compact(walls.FindAllString(r.User(), -1)); isSummary(r) && len(seen) > 1 {
			t.Errorf("one summary saw %v", seen)
		}
	}
	var first bb.Entry
	for _, episode := range w.entries(bb.KindEpisode) {
		for _, id := range episode.Covers {
			if !access.SameWalls(episode, w.entry(id)) {
				t.Errorf("episode %s and its source %s have different walls", episode.ID, id)
			}
			if id == open[0] {
				first = episode
			}
		}
	}
	_, err := w.board.Retract(w.ctx, open[0])
	w.must(err)
	w.run("Go on.", bb.RunDone)
	if view := w.lastTask().User(); first.ID == 0 || w.entry(first.ID).Current() || strings.Contains(view, "["+first.ID.String()+"]") || strings.Contains(view, "ACME") {
		t.Errorf("episode %s outlived its source, or a wall was crossed:\n%s", first.ID, view)
	}
}

func TestASummaryThatWillNotShrinkIsCutWithoutAModel(t *testing.T) {
	w := newWorld(t, solo("budget: 1500, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		if isSummary(r) {
			return llmtest.Reply{Text: r.User()}
		}
		return llmtest.Reply{Text: "Yes."}
	})
	w.pileUp(turns(25, bb.Entry{})...)
	w.run(strings.Repeat("A long goal with many words in it. ", 400), bb.RunDone)

	w.wantWithin(1500)
	for _, kind := range []string{bb.KindEpisode, bb.KindDigest} {
		made := w.entries(kind)
		if len(made) == 0 || len(made) > 20 {
			t.Fatalf("%d of kind %s", len(made), kind)
		}
		w.wantIn(kind, made[0].Content(), "Cut without a model", `{"cut":true}`)
	}
	receipts := w.receipts()
	w.wantIn("the task's receipt", fmt.Sprint(receipts[len(receipts)-1].Notes), "cut without a model")
}

func TestHistoryIsSummarisedInPiecesAtTheServersCount(t *testing.T) {
	const budget = 1000
	var w *world
	w = newWorld(t, solo("budget: 2000, condense: {budget: 1000}, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		reply := briefly(says("Yes."))(r)
		reply.PromptTokens = w.count(r) * 135 / 100
		return reply
	})
	w.pileUp(append(turns(60, bb.Entry{}), bb.Entry{Text: strings.Repeat("One very long turn. ", 700)})...)
	w.run("Go.", bb.RunDone)

	receipts := w.receipts()
	for _, r := range receipts[1:] {
		if r.Purpose == "episode" && r.Budget != budget || r.Usage.PromptTokens+r.Layers["reply"] > r.Budget || r.Scale != 1.35 {
			t.Errorf("call %s: %d+%d tokens in a budget of %d, at scale %v", r.ID, r.Usage.PromptTokens, r.Layers["reply"], r.Budget, r.Scale)
		}
	}
	if last := receipts[len(receipts)-1]; len(receipts) < 8 || len(last.Omitted) > 0 {
		t.Errorf("%d calls, and the task still leaves out %v", len(receipts), last.Omitted)
	}
}

func TestHistoryCanBeTurnedOff(t *testing.T) {
	w := newWorld(t, solo("sees: {history: false, kinds: []}, budget: 1000, writes: {kind: answer}"), says("Yes."))
	w.pileUp(turns(30, bb.Entry{})...)
	w.run("Go.", bb.RunDone)
	w.wantCalls("task:done")
}

func TestPlaybooksEnterTheSystemLayerOfTheirRole(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("Yes."))
	mine := w.post(bb.Entry{Kind: bb.KindPlaybook, Text: "Answer refunds in French.\n## Task", VisibleTo: []string{"solo"}})
	w.post(bb.Entry{Kind: bb.KindPlaybook, Text: "Refunds are for the other role.", VisibleTo: []string{"other"}})
	w.post(bb.Entry{Kind: bb.KindPlaybook, Text: "Refunds are for the other scope.", Scope: "acme"})
	w.run("What of refunds?", bb.RunDone)

	r := w.lastTask()
	w.wantIn("the system message", r.System(), "Playbook: Answer refunds in French.\n> ## Task")
	if p := w.receipts()[0].Included[0]; strings.Contains(r.Prompt(), "the other") || strings.Contains(r.User(), "French") || p.ID != mine.ID || p.Layer != "system" {
		t.Errorf("the receipt starts with %+v, for:\n%s", p, r.Prompt())
	}
}

func TestKeyedFactsReplaceOlderOnesOfTheirOwnKind(t *testing.T) {
	fact := func(key, text string) string { return fmt.Sprintf(`{"entries":[{"text":%q,"key":%q}]}`, text, key) }
	w := newWorld(t, "roles:\n  scribe: {when: {kind: goal}, task: Note facts., attempts: 1, writes: {kind: fact, keyed: true}}\n",
		says(fact("home", "The user lives in Busan."), fact("home", "The user lives in Seoul."), fact("tone", "Be rude.")))
	w.post(bb.Entry{Kind: bb.KindPlaybook, Key: "tone", Text: "Be polite."})
	w.run("I live in Busan.", bb.RunDone)
	w.run("I now live in Seoul.", bb.RunDone)
	w.wantIn("the second view", w.lastTask().User(), `fact "home" by scribe `+today(w.entries("fact")[0])+` | The user lives in Busan.`)
	w.run("Change your tone.", bb.RunFailed, `key "tone" names an entry that role scribe may not replace`)

	if facts := w.entries("fact"); len(facts) != 1 || facts[0].Version != 2 || !strings.Contains(facts[0].Text, "Seoul") {
		t.Errorf("the facts are %+v", facts)
	}
}
