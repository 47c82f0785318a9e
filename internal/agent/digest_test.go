package agent_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/explain"
)

const manyFindings = `result: answer
roles:
  finder:
    when: {kind: goal}
    command: [sh, -c, 'for i in $(seq 500); do echo "{\"text\":\"Finding $i: the pump at this site leaks when it is cold, and needs a seal.\",\"cites\":[\"e1\"]}"; done']
    writes: {kind: finding}
  writer:
    when: {kind: goal, gather: [finding]}
    task: Report on the pumps.
    sees: {kinds: []}
    budget: %d
    writes: {kind: answer, cite: true}
`

var anyMark = regexp.MustCompile(`\[e\d+\]`)

// passOn is a long summary that keeps the last citation of the sources, which in
// a later stage is one that a digest passed on.
func passOn(r llmtest.Request) llmtest.Reply {
	sources, _, _ := strings.Cut(r.User(), "## Task")
	cited := anyMark.FindAllString(sources, -1)
	return llmtest.Reply{Text: strings.Repeat("leak ", r.MaxTokens*3/4) + cited[len(cited)-1]}
}

func TestFiveHundredFindingsReachASmallWriter(t *testing.T) {
	for budget, wantStages := range map[int]bool{4000: false, 1000: true} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf(manyFindings, budget), passOn)
			w.post(bb.Entry{Text: "The pumps leak."})
			answer := w.entry(w.run("What of the pumps?", bb.RunDone).Result)
			w.wantWithin(budget)

			var read strings.Builder
			for _, r := range w.model.Requests() {
				read.WriteString(r.User())
				w.wantIn("every call", r.User(), "Report on the pumps.", "What of the pumps?")
			}
			receipts := w.receipts()
			account := receipts[len(receipts)-1].Omitted
			for i, finding := range w.entries("finding") {
				explained := slices.ContainsFunc(account, func(p bb.Placement) bool {
					return p.ID == finding.ID && strings.HasPrefix(p.Reason, "condensed into e")
				})
				if !strings.Contains(read.String(), fmt.Sprintf("Finding %d: the pump at this site leaks when it is cold, and needs a seal.", i+1)) || !explained {
					t.Fatalf("finding %d was dropped unseen, or the receipt does not say where it went", i+1)
				}
			}
			staged := slices.ContainsFunc(w.entries(bb.KindDigest), func(e bb.Entry) bool { return w.entry(e.Covers[0]).Kind == bb.KindDigest })
			if cited := w.entry(answer.Cites[0]); cited.Kind != "finding" || staged != wantStages {
				t.Errorf("the answer cites a %s; digests of digests: %v", cited.Kind, staged)
			}
		})
	}
}

func TestAReceiptListsOnlySoManyCondensedEntries(t *testing.T) {
	w := newWorld(t, strings.Replace(fmt.Sprintf(manyFindings, 30_000), "seq 500", "seq 10001", 1), passOn)
	w.run("What of the pumps?", bb.RunDone)
	receipts, findings := w.receipts(), w.entries("finding")
	receipt, unlisted := receipts[len(receipts)-1], findings[len(findings)-1].ID
	if len(receipt.Omitted) != 10_000 || receipt.Omitted[9_999].ID == unlisted {
		t.Fatalf("the receipt lists %d entries", len(receipt.Omitted))
	}
	w.wantIn("its notes", strings.Join(receipt.Notes, "\n"), "more entries were condensed")
	s, err := explain.WhyNotSeen(w.ctx, w.board.Client, receipt.ID, unlisted)
	if err != nil || s.Reason != "condensed" || !slices.Contains(w.entry(s.Instead).Covers, unlisted) {
		t.Errorf("of the last finding, why says %+v: %v", s, err)
	}
}

func TestAHugeGoalIsReadWholeAndOnlyOnce(t *testing.T) {
	var failed atomic.Bool
	w := newWorld(t, solo("budget: 4000, writes: {kind: answer}"), briefly(func(llmtest.Request) llmtest.Reply {
		if !failed.Swap(true) {
			return llmtest.Reply{Finish: "content_filter"} // so that a second attempt follows
		}
		return llmtest.Reply{Text: "Looks fine."}
	}))
	goal := []string{"Review this diff."}
	for i := range 4300 {
		goal = append(goal, fmt.Sprintf("+\tcount%d := total(items, limit)", i))
	}
	w.run(strings.Join(goal, "\n"), bb.RunDone)

	w.wantWithin(4000)
	seen, tokens := map[string]int{}, 0
	for _, r := range w.model.Requests() {
		if sources, _, _ := strings.Cut(r.User(), "## Task"); isSummary(r) {
			tokens += w.count(r)
			for _, name := range regexp.MustCompile(`count\d+ :=`).FindAllString(sources, -1) {
				seen[name]++
			}
		}
	}
	if len(seen) != 4300 || seen["count2100 :="] != 1 || tokens < 50_000 {
		t.Errorf("%d lines were read, in %d tokens, and the middle one %d times", len(seen), tokens, seen["count2100 :="])
	}
	w.wantIn("the task", w.lastTask().User(), "too long to show", "Review this diff.", "| digest | Things were said [e1]")
}

func TestABudgetTooSmallToCondenseInFailsWithTheNumbers(t *testing.T) {
	w := newWorld(t, solo("budget: 200, writes: {kind: answer}"), says("never asked"))
	w.run(strings.Repeat("word ", 1000), bb.RunFailed, "the inputs need 10", "budget of 200")
	w.wantCalls("")
}

func TestARepairShowsTheLastReplyBesideDigests(t *testing.T) {
	w := newWorld(t, solo("budget: 4000, writes: {kind: answer, words: [3, 9]}"), briefly(says("Terse.", "Now long enough.")))
	w.run(strings.Repeat("word ", 9000), bb.RunDone)
	w.wantWithin(4000)
	requests := w.model.Requests()
	w.wantIn("the repair", string(requests[len(requests)-1].Body), "Terse.", "| digest |")
}

func TestAWindowTooSmallToCondenseInIsNamed(t *testing.T) {
	w := newWorld(t, solo("budget: 4000, writes: {kind: answer}"),
		inTurn(llmtest.Reply{Status: 400, Text: "This model's maximum context length is 300 tokens."}))
	w.run(strings.Repeat("word ", 9000), bb.RunFailed, "cannot condense", "takes only about 300 tokens")
}
