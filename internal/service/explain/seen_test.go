package explain

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func (f fixture) seen(call bb.CallID, id bb.EntryID, reason string, words ...string) Sighting {
	f.t.Helper()
	s := must(WhyNotSeen(f.ctx, f.Client.Client, call, id))
	f.expect(s.Cause, reason, words...)
	if s.Seen != (reason == "kept" || reason == "cut") {
		f.t.Errorf("%s is %s, and seen is %v", id, reason, s.Seen)
	}
	return s
}

func reader(keys string) string {
	return "result: answer\nroles:\n  reader: {when: {kind: goal}, task: Reply., writes: {kind: answer}, " + keys + "}\n"
}

func TestEveryEntryHasAFate(t *testing.T) {
	f := newFixture(t)
	kept := f.post(bb.Entry{Text: "Otters eat urchins."})
	cut := f.post(bb.Entry{Text: strings.Repeat("Otters eat urchins daily. ", 200)})
	board := f.post(bb.Entry{Board: "other", Text: "Otters eat."})
	scope := f.post(bb.Entry{Scope: "acme", Text: "Otters eat."})
	hidden := f.post(bb.Entry{VisibleTo: []string{"judge"}, Text: "Otters eat."})
	kind := f.post(bb.Entry{Kind: "memo", Text: "Otters eat."})
	system := f.post(bb.Entry{Kind: "notice", System: true, Text: "Otters eat."})
	replaced, newer := f.post(bb.Entry{Key: "k", Text: "Otters eat fish."}), f.post(bb.Entry{Key: "k", Text: "Stoats hunt."})
	retracted := must(f.Retract(f.ctx, f.post(bb.Entry{Text: "Otters eat hay."}))).ID

	run := f.run(f.team(reader("budget: 600, sees: {kinds: [passage]}"), says("Urchins.")), bb.Entry{Text: "Do otters eat urchins?", Scope: "zoo"})
	call := f.lastCall(run, "task")
	must(f.Retract(f.ctx, newer)) // too late to be the cause
	f.seen(call, run, "kept", "woke the task")
	f.seen(call, kept, "kept", "sources")
	f.seen(call, cut, "cut", "roles.reader.budget")
	f.seen(call, board, "board", "other", "reads")
	f.seen(call, scope, "scope", `"acme"`, `"zoo"`)
	f.seen(call, hidden, "not_visible", "judge")
	f.seen(call, kind, "kind", "only passage", "roles.reader.sees.kinds")
	f.seen(call, system, "system")
	f.seen(call, replaced, "replaced", newer.String())
	f.seen(call, retracted, "retracted")
	f.seen(call, newer, "no_match")
	f.seen(call, f.post(bb.Entry{Text: "Otters eat crabs."}), "later")

	blind := f.run(f.team(reader("sees: {kinds: [], history: false}"), says("No.")), bb.Entry{Text: "Do otters eat?", Scope: "zoo"})
	f.seen(f.lastCall(blind, "task"), kept, "no_search")
	f.seen(f.lastCall(blind, "task"), run, "no_search", "sees.history is false")
}

func TestHitsThatLostToBetterOnes(t *testing.T) {
	f := newFixture(t)
	var passages []bb.Entry
	for i := range 70 {
		passages = append(passages, bb.Entry{Kind: bb.KindPassage, Text: fmt.Sprintf("Otters eat urchins in bay %d.", 100+i)})
	}
	must(f.Import(f.ctx, bb.Import{Board: "b", Entries: passages}))
	call := f.lastCall(f.run(f.team(reader("budget: 500"), says("Yes.")), bb.Entry{Text: "Do otters eat urchins?"}), "task")
	// Of equals, the newest come first.
	f.seen(call, 30, "no_room", "score of 1.00", "budget of 500")
	f.seen(call, 1, "rank", "below the 50 hits")
}

func TestCondensedEntries(t *testing.T) {
	f := newFixture(t)
	team := f.team(reader("budget: 700, sees: {kinds: []}"), func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "They spoke of otters."}
	})
	var runs []bb.EntryID
	for i := range 6 {
		runs = append(runs, f.run(team, bb.Entry{Text: strings.Repeat(fmt.Sprint("Otters swim in bay ", i, ". "), 15)}))
	}
	if s := f.seen(f.lastCall(runs[5], "task"), runs[0], "condensed", "episode"); must(f.Entry(f.ctx, s.Instead)).Kind != bb.KindEpisode {
		t.Errorf("%s is no episode", s.Instead)
	}

	team = f.team(`roles:
  finder: {when: {kind: goal}, task: Find., writes: {kind: finding}}
  writer: {when: {kind: goal, gather: [finding]}, task: Write., budget: 700, sees: {history: false}, writes: {kind: answer}}
`, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Find.") {
			return llmtest.Reply{Text: strings.Repeat("Stoats hunt at dusk. ", 120)}
		}
		return llmtest.Reply{Text: "Stoats hunt."}
	})
	run := f.run(team, bb.Entry{Text: "Stoats?"})
	finding := must(protocol.Collect(f.Entries(f.ctx, bb.Filter{Run: run, Kinds: []string{"finding"}})))[0].ID
	f.seen(f.lastCall(run, "task"), finding, "condensed", "digest")
	f.seen(f.lastCall(run, "digest"), runs[0], "purpose")
}

func TestAPrunedReceiptExplainsNothing(t *testing.T) {
	f := newFixture(t)
	run := f.run(f.team(reader("budget: 600"), says("Yes.")), bb.Entry{Text: "Do otters eat?"})
	must(f.Prune(f.ctx, bb.Pruning{OlderThan: 1, Receipts: true}))
	if s, err := WhyNotSeen(f.ctx, f.Client.Client, f.lastCall(run, "task"), run); !errors.Is(err, bb.ErrNotFound) {
		t.Errorf("got %+v, %v", s, err)
	}
}
