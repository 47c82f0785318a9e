//go:build unix

package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// shop declares tools that add their name and argument to the ledger. Shipping fails until
// there is an address, and status prints a file.
func (l ledger) shop() string {
	declared := "tools:\n"
	for name, tool := range map[string][2]string{
		"lamp":    {"echo switched"},
		"pay":     {"echo paid"},
		"card":    {`[ "$(tail -n 1 "$0" | cut -d' ' -f2)" = card1 ] || { echo declined; exit 1; }; echo charged`},
		"address": {`touch "$0.address"`},
		"ship":    {`[ -e "$0.address" ] || { echo no address; exit 1; }; echo shipped`},
		"look":    {"echo same", ", repeatable: true"},
		"count":   {`wc -l <"$0"`, ", repeatable: true"},
	} {
		script := `echo "$CHILPAN_IDEMPOTENCY_KEY ` + name + `$(tr -dc 0-9)" >>"$0"; ` + tool[0]
		declared += fmt.Sprintf("  %s: {command: [sh, -c, %q, %q], input: {type: object}%s}\n", name, script, l, tool[1])
	}
	return declared
}

const shopper = "tools: [lamp, pay, card, address, ship, look, count], turns: 20, writes: {kind: answer}"

// oneByOne makes each word a turn with one call: "lamp1" calls lamp with {"n":1}.
// "|" fails the attempt, and "?" escalates.
func oneByOne(words string) script {
	var replies []llmtest.Reply
	for word := range strings.FieldsSeq(words) {
		switch name, bad := strings.TrimRight(word, "0123456789"), (llmtest.Reply{Text: "CANNOT:"}); {
		case word == "|":
			replies = append(replies, bad, bad, bad)
		case word == "?":
			replies = append(replies, llmtest.Reply{Text: "CANNOT: It is down."})
		case name == word:
			replies = append(replies, asks(name, "{}"))
		default:
			replies = append(replies, asks(name, `{"n":`+word[len(name):]+"}"))
		}
	}
	return inTurn(append(replies, finished)...)
}

func TestWhichCallsRun(t *testing.T) {
	for _, c := range []struct{ asked, run, lastResult string }{
		{"lamp1 lamp0 lamp1", "lamp1 lamp0 lamp1", "^SOURCE.*switched"},
		{"lamp1 lamp0 lamp1 lamp0 lamp1 lamp0 lamp1", "lamp1 lamp0 lamp1 lamp0 lamp1 lamp0 lamp1", "^SOURCE"},
		{"ship address ship", "ship address ship", "^SOURCE.*shipped"},
		{"ship look ship", "ship look ship", "^SOURCE.*no address"},
		{"ship ship", "ship", "^Nothing ran.*once you have made another call.*no address"},
		{"pay1 look pay1", "pay1 look", "^Nothing ran, and nothing happened a second time.*paid"},
		{"pay1 lamp1 pay1", "pay1 lamp1", "^Nothing ran"},
		{"card1 card2 card1", "card1 card2", "^Nothing ran.*a person will be asked.*charged"},
		{"pay1 pay1 pay1 pay1", "pay1", "3 times and nothing has changed"},

		{"look look look look", "look look look", "3 times and nothing has changed"},
		{"look1 look2 look1 look2 look1 look2 look1 look2", "look1 look2 look1 look2 look1 look2 look1", "nothing has changed"},
		{"count count count count count", "count count count count count", "5$"},
		{"look lamp1 look lamp2 look lamp3 look", "look lamp1 look lamp2 look lamp3 look", "same$"},

		{"pay1 | pay1", "pay1", "^Nothing ran.*earlier attempt.*paid"},
		{"pay1 pay2 | pay1", "pay1 pay2", "^Nothing ran"},
		{"pay1 pay2 | pay2 pay1 pay2", "pay1 pay2", "^Nothing ran"},
		{"lamp1 lamp0 lamp1 | lamp1 lamp0 lamp1 lamp0", "lamp1 lamp0 lamp1 lamp0", "^SOURCE"},
		{"ship address ship | ship", "ship address ship", "^Nothing ran.*shipped"},
		{"ship address | ship", "ship address ship", "^SOURCE.*shipped"},
		{"ship | ship", "ship", "^Nothing ran.*make it once more and it will run.*no address"},
		{"ship | ship ship", "ship ship", "^SOURCE.*no address"},
		{"count | count", "count", "^Nothing ran.*make it once more and it will run"},
		{"count lamp1 | count", "count lamp1 count", "^SOURCE.*3$"},
	} {
		t.Run(c.asked, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.shop()+solo(shopper), oneByOne(c.asked))
			run := w.run("Go.", bb.RunDone)
			seen := map[string]bool{}
			for _, key := range l.wantRuns(w, strings.Fields(c.run)...) {
				if seen[key] {
					t.Errorf("two runs have the key %s", key)
				}
				seen[key] = true
			}
			w.wantLastResult(c.lastResult)
			w.wantSameReplay(run)
		})
	}
}

func TestDoingAgainWhatMayHaveBeenUndoneNeedsAPerson(t *testing.T) {
	for asked, before := range map[string]string{
		"lamp1 lamp0 | lamp1 lamp1":                   "lamp1 lamp0",
		"lamp1 | lamp0 lamp1 lamp1":                   "lamp1 lamp0",
		"lamp1 lamp0 lamp1 | lamp1 lamp2 lamp1 lamp1": "lamp1 lamp0 lamp1 lamp2",
	} {
		t.Run(asked, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.shop()+solo(shopper), oneByOne(asked))
			run := w.run("Go.", bb.RunWaiting)
			l.wantRuns(w, strings.Fields(before)...)
			w.wantLastResult("^Nothing ran.*make it once more: a person will be asked")
			ask := w.inbox(1)[0]
			w.wantIn("the ask", ask.MayHaveRun, "records this same call as completed")
			w.reply(ask, yes, bb.RunDone)
			l.wantRuns(w, strings.Fields(before+" lamp1")...)
			w.wantLastResult("^SOURCE")
			w.wantSameReplay(run)
		})
	}
}

func TestAnotherGoCanRunAnActionWhoseLastRunFailed(t *testing.T) {
	l, on, off := newLedger(t), asks("act", `{"n":1}`), asks("act", `{"n":0}`)
	w := newWorld(t, l.tool(`[ $(wc -l <"$0") != 3 ] || { echo down; exit 1; }; echo switched`, "")+solo(actor),
		inTurn(on, off, on, llmtest.Reply{Text: "CANNOT: It is down."}, on, on, finished))
	w.run("Go.", bb.RunEscalated)
	w.reply(w.inbox(1)[0], bb.Reply{Text: "It is mended."}, bb.RunWaiting) // since its first run was completed
	w.reply(w.inbox(1)[0], yes, bb.RunDone)
	l.wantRuns(w, `{"n":1}`, `{"n":0}`, `{"n":1}`, `{"n":1}`)
}

func TestAModelThatMayInsistIsNotStopped(t *testing.T) {
	w := newWorld(t, newLedger(t).shop()+solo(shopper), oneByOne("card2 card1 card1 card2 card1 card1"))
	w.run("Go.", bb.RunWaiting)
}

func TestAnAnswerAfterAFailedActionIsTagged(t *testing.T) {
	for asked, want := range map[string]bool{"ship pay1": true, "ship | look": true, "ship address ship": false, "card2 card1": false} {
		t.Run(asked, func(t *testing.T) {
			w := newWorld(t, newLedger(t).shop()+solo(shopper), oneByOne(asked))
			if tags := w.entry(w.run("Go.", bb.RunDone).Result).Tags; slices.Contains(tags, "action_failed") != want {
				t.Errorf("the answer's tags are %q", tags)
			}
		})
	}
}

// firstEscalates has the role with no tools escalate once. The others make the call that their task names.
func firstEscalates() script {
	var escalated atomic.Bool
	return func(r llmtest.Request) llmtest.Reply {
		switch {
		case len(r.Tools) == 0 && !escalated.Swap(true):
			return llmtest.Reply{Text: "CANNOT: It is unclear."}
		case len(r.Tools) == 0 || len(resultsIn(r)) > 0:
			return finished
		case strings.Contains(r.User(), "Ship it."):
			return asks("ship", "{}")
		}
		return asks("pay", `{"n":1}`)
	}
}

func TestWorkThatARetryDoesAgainPaysNothingTwiceUnasked(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.shop()+`
roles:
  worker: {when: {kind: goal}, task: Find it., writes: {kind: finding}}
  planner: {when: {kind: goal, gather: [finding]}, task: Plan it., writes: {kind: plan}}
  clerk: {when: {kind: plan}, task: Order it., writes: {kind: order}}
  payer: {when: {kind: order}, task: Pay it., tools: [pay], writes: {kind: answer}}
`, firstEscalates())
	run := w.run("Go.", bb.RunEscalated)
	w.reply(w.inbox(1)[0], bb.Reply{Text: "Use the default."}, bb.RunWaiting)
	ask := w.inbox(1)[0]
	w.wantIn("the ask", ask.MayHaveRun, "that work had called pay, last in e")
	w.reply(ask, no, bb.RunDone)
	l.wantRuns(w, "pay1")
	w.wantIn("the answer's tags", fmt.Sprint(w.entries("answer")[0].Tags), "action_failed")
	w.wantSameReplay(run)
}

func TestAGatherThatIsRetriedRunsWhatFailed(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.shop()+`
roles:
  worker: {when: {kind: goal}, task: Find it., writes: {kind: finding}}
  clerk: {when: {kind: goal, gather: [finding]}, task: Ship it., tools: [ship], writes: {kind: answer}}
`, firstEscalates())
	run := w.run("Go.", bb.RunEscalated)
	w.must(os.WriteFile(string(l)+".address", nil, 0o600))
	w.reply(w.inbox(1)[0], bb.Reply{Text: "It is mended."}, bb.RunDone)
	w.wantResults("^SOURCE.*shipped")
	w.wantSameReplay(run)
}

func TestAnotherGoRunsWhatFailedAndNotWhatSucceeded(t *testing.T) {
	for name, again := range map[string]func(*world, bb.Ask){
		"reply": func(w *world, ask bb.Ask) { w.reply(ask, bb.Reply{Text: "It is mended."}, bb.RunDone) },
		"retry": func(w *world, ask bb.Ask) { w.retry(ask, bb.RunDone) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.shop()+solo(shopper), oneByOne("pay1 look ship ? pay1 look ship"))
			run := w.run("Go.", bb.RunEscalated)
			w.must(os.WriteFile(string(l)+".address", nil, 0o600))
			again(w, w.inbox(1)[0])

			l.wantRuns(w, "pay1", "look", "ship", "look", "ship")
			w.wantResults("^Nothing ran.*paid", "^SOURCE.*same", "^SOURCE.*shipped")
			if view := w.lastRequest().User(); !strings.Contains(view, `pay {"n":1} → paid`) || strings.Contains(view, "no address") {
				t.Errorf("the view should list the payment, and not the old failure:\n%s", view)
			}
			w.wantSameReplay(run)
		})
	}
}

// Each call waits for as many others as should run beside it, and says how many are running.
func TestRepeatableCallsRunSideBySideWithABound(t *testing.T) {
	dir := t.TempDir()
	const meet = `n=$(tr -dc 0-9); touch "$0/in$n" "$0/came$n"; until [ $(ls "$0" | grep -c came) -ge 8 ]; do sleep 0.02; done; sleep 0.2; echo "$n beside $(ls "$0" | grep -c in)"; rm "$0/in$n"`
	var calls, want []string
	for n := range 12 {
		calls, want = append(calls, "meet", fmt.Sprintf(`{"n":%d}`, n)), append(want, fmt.Sprintf(`\| %d beside [1-8]$`, n))
	}
	w := newWorld(t, fmt.Sprintf("tools:\n  meet: {command: [sh, -c, %q, %q], input: {type: object}, repeatable: true}\n", meet, dir)+
		fmt.Sprintf("  act: {command: [sh, -c, 'ls \"$0\" | grep -c came; ls \"$0\" | grep -c in; true', %q]}\n", filepath.Clean(dir))+
		solo("tools: [meet, act], writes: {kind: answer}"), inTurn(asks(append(calls, "act", "{}", "meet", `{"n":99}`)...), finished))
	run := w.run("Go.", bb.RunDone)
	w.wantResults(append(want, "\n12\n0\n", "99 beside 1$")...) // the action ran alone, and in its place
	w.wantSameReplay(run)
}
