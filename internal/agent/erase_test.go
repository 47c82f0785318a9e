package agent_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/replay"
)

func TestATaskThatReadAnErasedEntryStartsAgainAndAsksBeforeItActsTwice(t *testing.T) {
	l, calling := newLedger(t), make(chan struct{}, 1)
	w := newWorld(t, l.tool("echo paid", "")+solo(actor), func(r llmtest.Request) llmtest.Reply {
		if len(resultsIn(r)) == 0 {
			return asks("act", `{"q": "pay"}`)
		}
		calling <- struct{}{}
		<-r.Context.Done()
		return finished
	})
	password := w.post(bb.Entry{Text: "The password is \"hunter2\".\nKeep it safe.", Pinned: true})
	id := w.start(bb.Entry{Text: "Pay."})
	<-calling
	w.wantIn("the prompt", w.lastRequest().Prompt(), "hunter2")

	_, err := w.board.Erase(w.ctx, bb.Erasure{Entries: []bb.EntryID{password.ID}})
	w.must(err)
	w.wait(id)
	inbox, err := w.board.Inbox(w.ctx, bb.Filter{})
	if w.must(err); len(inbox) != 1 || inbox[0].MayHaveRun == "" {
		t.Errorf("the inbox: %+v", inbox)
	}
	l.wantRuns(w, `{"q":"pay"}`)
	receipts, err := json.Marshal(w.receipts())
	w.must(err)
	w.wantNotIn("the receipts", string(receipts), "hunter2")
	for _, err = range replay.Run(w.ctx, w.board.Client, w.team, id) {
		break
	}
	if !errors.Is(err, bb.ErrNotFound) {
		t.Fatalf("a replay gave %v", err)
	}
	w.wantIn("the error of a replay", err.Error(), "has been erased")
}

func TestAnErasureFindsAnEntryHoweverAModelWasShownIt(t *testing.T) {
	const secret = "The password is hunter2."
	searches := inTurn(asks("board_search", `{"query": "password"}`), finished)
	for name, c := range map[string]struct {
		team   string
		script script
		posted bb.Entry
	}{
		"a hit":      {solo("writes: {kind: answer}"), says("Done."), bb.Entry{Text: "Go on. " + secret}},
		"a playbook": {solo("writes: {kind: answer}"), says("Done."), bb.Entry{Kind: bb.KindPlaybook, Text: secret}},
		"a tool":     {solo("tools: [board], writes: {kind: answer}"), searches, bb.Entry{Text: secret}},
		"a sibling": {`roles:
  planner: {when: {kind: goal}, task: Plan., writes: {kind: part, many: 2}}
  writer: {when: {kind: part}, task: Write., sees: {kinds: [], siblings: true}, writes: {kind: text}}
`, says(entriesOf(secret, "Other."), "Written."), bb.Entry{}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.team, c.script)
			if c.posted.Text != "" {
				c.posted = w.post(c.posted)
			}
			w.run("Go on.", bb.RunDone)
			if c.posted.Text == "" {
				c.posted = w.entries("part")[0]
			}
			w.wantIn("the receipts", fmt.Sprint(w.receipts()), "hunter2")
			_, err := w.board.Erase(w.ctx, bb.Erasure{Entries: []bb.EntryID{c.posted.ID}})
			w.must(err)
			w.wantNotIn("the receipts", fmt.Sprint(w.receipts()), "hunter2")
		})
	}
}

func TestAnErasureFindsTheNamesOfTablesAndColumnsThatWereOnlyListed(t *testing.T) {
	for name, erased := range map[string]bb.Entry{
		"a column": {Kind: "deal", Text: "A deal.", Data: []byte(`{"hunter2": 1}`)},
		"a table":  {Kind: "hunter2", Text: "A deal."},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, solo("tools: [query], writes: {kind: answer}"), says("Done."))
			w.post(bb.Entry{Kind: "deal", Text: "A deal.", Data: []byte(`{"value": 1}`)})
			other := w.post(bb.Entry{Kind: "deal", Text: "Another.", Data: []byte(`{"value": 2}`)})
			erased = w.post(erased)
			w.run("Go on.", bb.RunDone)
			_, err := w.board.Erase(w.ctx, bb.Erasure{Entries: []bb.EntryID{other.ID}})
			w.must(err)
			w.wantIn("the receipts", fmt.Sprint(w.receipts()), "hunter2")
			_, err = w.board.Erase(w.ctx, bb.Erasure{Entries: []bb.EntryID{erased.ID}})
			w.must(err)
			w.wantNotIn("the receipts", fmt.Sprint(w.receipts()), "hunter2")
		})
	}
}
