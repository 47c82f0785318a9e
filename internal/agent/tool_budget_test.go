//go:build unix

package agent_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func placed(all []bb.Placement, id bb.EntryID) (p bb.Placement) {
	if i := slices.IndexFunc(all, func(p bb.Placement) bool { return p.ID == id }); i >= 0 {
		p = all[i]
	}
	return p
}

func TestALargeResultIsCutAndCanBeReadOn(t *testing.T) {
	readOn := regexp.MustCompile(`call board_read with (\{.*\})\]$`)
	w := newWorld(t, newLedger(t).tool("seq 1000000", "")+solo("budget: 1500, tools: [act, board], writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		switch got := resultsIn(r); {
		case len(got) == 0:
			return asks("act", "{}")
		case strings.Contains(got[len(got)-1], "```\n1\n"):
			return asks("board_read", readOn.FindStringSubmatch(got[len(got)-1])[1])
		}
		return finished
	})
	w.run("Count.", bb.RunDone)

	w.wantCalls("task:done task:done task:done")
	w.wantWithin(1500)
	stored := w.entry(3)
	if len(stored.Text) < 4_000_000 || !strings.HasSuffix(stored.Text, "the rest was not kept]") {
		t.Errorf("the board has %d bytes", len(stored.Text))
	}
	if r := w.receipts()[1]; !placed(r.Included, 3).Cut || r.Layers["tools"] < 400 {
		t.Errorf("the receipt has %+v and %v", r.Included, r.Layers)
	}
	numbers := func(r llmtest.Request) string {
		got := resultsIn(r)
		return strings.Split(got[len(got)-1], "```\n")[1]
	}
	if both := numbers(w.model.Requests()[1]) + numbers(w.lastRequest()); !strings.HasPrefix(stored.Text, both) {
		t.Errorf("the two parts do not join up:\n%s", both)
	}
}

func TestOldTurnsGiveWayAndInputsStayWhole(t *testing.T) {
	turn := 0
	w := newWorld(t, newLedger(t).tool("yes word | head -n 400 | xargs", "")+solo("budget: 2000, turns: 6, tools: [act], writes: {kind: answer, many: 1, cite: true}"),
		func(r llmtest.Request) llmtest.Reply {
			if turn++; len(r.Tools) > 0 {
				return asks("act", fmt.Sprintf(`{"n":%d}`, turn))
			}
			return llmtest.Reply{Text: `{"entries": [{"text": "Done.", "cites": ["e3"]}]}`}
		})
	goal := strings.Repeat("A long goal. ", 150) + "The end."
	w.run(goal, bb.RunDone)

	w.wantCalls(strings.Repeat("task:done ", 6) + "task:done") // a result that is only listed may still be cited
	w.wantWithin(2000)
	for _, r := range w.model.Requests() {
		w.wantIn("the view", r.User(), goal)
	}
	if r := w.receipts()[6]; placed(r.Included, 3).Reason != "listed in the recap of calls" || placed(r.Included, 13).Layer != "tools" {
		t.Errorf("included %+v, omitted %+v", r.Included, r.Omitted)
	}
}

func TestALongLoopKeepsItsPrefixAndItsFirstCall(t *testing.T) {
	turn := 0
	w := newWorld(t, newLedger(t).tool(`echo "$args $(yes word | head -n 695 | xargs) end"`, "repeatable: true")+solo("budget: 16000, turns: 50, "+actor),
		func(llmtest.Request) llmtest.Reply {
			switch turn++; {
			case turn <= 40:
				return asks("act", fmt.Sprintf(`{"n":%d}`, turn))
			case turn == 41:
				return asks("board_read", `{"id":"e4"}`, "board_read", `{"id":"e1"}`)
			}
			return finished
		})
	w.post(bb.Entry{Text: "Unrelated."})
	run := w.run("Go.", bb.RunDone)

	var repeated, total int
	requests, last := w.model.Requests(), ""
	for _, r := range requests[:41] {
		prompt := fmt.Sprint(r.Tools, r.Messages)
		for i := 0; i < min(len(prompt), len(last)) && prompt[i] == last[i]; i++ {
			repeated++
		}
		total, last = total+len(prompt), prompt
	}
	if repeated*100 < total*80 {
		t.Errorf("%d of %d bytes repeat the last request's start", repeated, total)
	}
	w.wantIn("the last request", requests[40].User(), `- [e4] act {"n":1} → {"n":1} word word`, "call board_read with its id")
	if offered := fmt.Sprint(len(requests[0].Tools), len(requests[40].Tools)); offered != "1 2" {
		t.Errorf("the first and last requests offer %s tools", offered)
	}
	results := resultsIn(w.lastRequest())
	w.wantIn("the first result, read again", results[len(results)-2], `{"n":1} `+strings.Repeat("word ", 695)+"end")
	w.wantLastResult("^Nothing was found") // the role has no board tool
	w.wantWithin(16000)
	w.wantSameReplay(run)
}

func TestInputsAreCondensedIfNoResultFitsBesideThem(t *testing.T) {
	w := newWorld(t, newLedger(t).tool("yes word | head -n 400 | xargs", "")+solo("budget: 2000, "+actor), func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) > 0 && len(resultsIn(r)) == 0 {
			return asks("act", `{"n":1}`, "act", `{"n":2}`, "act", `{"n":3}`)
		}
		return finished
	})
	w.run(strings.Repeat("A long goal. ", 280), bb.RunDone)
	w.wantCalls("task:done digest:done task:done")
	w.wantResults("word", "word", "word")
	w.wantWithin(2000)
}

func TestTheBoardToolKeepsToTheWalls(t *testing.T) {
	var reads []string
	for id := 1; id <= 5; id++ {
		reads = append(reads, "board_read", fmt.Sprintf(`{"id":"e%d"}`, id))
	}
	w := newWorld(t, solo("tools: [board], sees: {kinds: [passage]}, writes: {kind: answer, cite: true}"), inTurn(
		asks(append(reads, "board_read", `{"id":"nonsense"}`, "board_read", `{"id":"e1","from":1e30}`, "board_search", `{"query":"vault code"}`)...),
		llmtest.Reply{Text: `"The vault code is 1111" [e1].`}))
	w.post(bb.Entry{Text: "The vault code is 1111.", Scope: "acme"})
	w.post(bb.Entry{Text: "The vault code is 2222.", Scope: "rival"})
	w.post(bb.Entry{Text: "The vault code is 3333.", VisibleTo: []string{"boss"}})
	w.post(bb.Entry{Text: "The vault code is 4444.", Kind: "memo"})
	run := w.wait(w.start(bb.Entry{Text: "Help me.", Scope: "acme"}))

	const nothing = "^Nothing was found.$"
	w.wantResults("1111", nothing, nothing, nothing, "Help me", nothing, `\| $`, `^SOURCE: \[e1\] [^\n]*1111.$`)
	if run.State != bb.RunDone || strings.Contains(w.lastRequest().User(), "1111") {
		t.Errorf("the run is %s (%s), and saw:\n%s", run.State, run.Reason, w.lastRequest().User())
	}
}
