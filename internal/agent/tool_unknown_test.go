//go:build unix

package agent_test

import (
	"os"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// diesOnce is a tool's script that is killed in its first run.
const diesOnce = `[ -e "$0.seen" ] || { touch "$0.seen"; kill -9 $$; }; echo ok`

// unknownCall checks that the run waits on the first run of act, with the given arguments.
func (w *world) unknownCall(l ledger, arguments, cause string) bb.Ask {
	w.Helper()
	ask, key := w.inbox(1)[0], l.wantRuns(w, arguments)[0]
	if ask.Reason != bb.AskUnknown || ask.Tool != "act" || string(ask.Arguments) != arguments || ask.Key != key || !strings.Contains(ask.MayHaveRun, cause) {
		w.Fatalf("the ask is %+v, want the key %s and the cause %q", ask, key, cause)
	}
	return ask
}

func TestAnActionWhoseOutcomeIsUnknownWaitsForAPerson(t *testing.T) {
	const args = `{"n":1}`
	for name, c := range map[string]struct {
		reply   bb.Reply
		runs    []string
		results []string
	}{
		"who gives the outcome": {bb.Reply{Text: "Paid, receipt 7."}, []string{args}, []string{"A person reports this outcome: Paid, receipt 7.$", "^Nothing ran.*receipt 7"}},
		"who has it run again":  {yes, []string{args, args}, []string{"^SOURCE.*ok$", "^Nothing ran"}},
		"who refuses":           {no, []string{args}, []string{"nobody knows whether.*unconfirmed. They said: Too much.$", "nobody knows"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			w := newWorld(t, l.tool(diesOnce, "")+solo("attempts: 1, "+actor), inTurn(asks("act", args), asks("act", args), finished))
			run := w.run("Pay.", bb.RunWaiting)
			w.wantCalls("task:done")
			w.reply(w.unknownCall(l, args, "killed"), c.reply, bb.RunDone)

			if keys := l.wantRuns(w, c.runs...); keys[0] != keys[len(keys)-1] {
				t.Errorf("keys: %q", keys)
			}
			w.wantResults(c.results...)
			w.wantCalls("task:done task:done task:done")
			w.wantSameReplay(run)
		})
	}
}

func TestATimeOutIsAnUnknownOutcome(t *testing.T) {
	const slowOnce = `[ -e "$0.seen" ] || { touch "$0.seen"; sleep 60; }; echo ok`
	twice := func() script { return inTurn(asks("act", "{}"), asks("act", "{}"), finished) }
	t.Run("of an action", func(t *testing.T) {
		l := newLedger(t)
		w := newWorld(t, l.tool(slowOnce, "timeout: 2s")+solo(actor), twice())
		w.run("Go.", bb.RunWaiting)
		w.unknownCall(l, "{}", "timeout of 2s")
	})
	t.Run("that the model may try again if that is safe", func(t *testing.T) {
		l := newLedger(t)
		w := newWorld(t, l.tool(slowOnce, "timeout: 2s\n    repeatable: true")+solo(actor), twice())
		w.run("Go.", bb.RunDone)
		if keys := l.wantRuns(w, "{}", "{}"); keys[0] != keys[1] {
			t.Errorf("keys: %q", keys)
		}
		w.wantResults("no answer.*safe to call again", "ok$")
	})
}

func TestAnAgentThatIsStoppedDuringACall(t *testing.T) {
	const hangsOnce = `[ -e "$0.seen" ] || { touch "$0.seen"; sleep 60; }; echo ok`
	stopDuringCall := func(w *world, l ledger) bb.EntryID {
		run := w.start(bb.Entry{Text: "Pay."})
		for _, err := os.Stat(string(l) + ".seen"); err != nil; _, err = os.Stat(string(l) + ".seen") {
			w.must(timing.Sleep(w.ctx, 10*time.Millisecond))
		}
		w.stop()
		w.addAgent(agent.Options{})
		return run
	}
	t.Run("leaves an action to a person", func(t *testing.T) {
		l := newLedger(t)
		w := newWorld(t, l.tool(hangsOnce, "")+solo(actor), inTurn(asks("act", "{}"), finished))
		if run := w.wait(stopDuringCall(w, l)); run.State != bb.RunWaiting {
			t.Fatalf("the run is %s", run.State)
		}
		w.reply(w.unknownCall(l, "{}", "its agent was stopped"), yes, bb.RunDone)
		w.wantResults("ok$")
	})
	t.Run("leaves a repeatable one to the next attempt", func(t *testing.T) {
		l := newLedger(t)
		w := newWorld(t, l.tool(hangsOnce, "repeatable: true")+solo(actor), inTurn(asks("act", "{}"), asks("act", "{}"), finished))
		w.wait(stopDuringCall(w, l))
		if keys := l.wantRuns(w, "{}", "{}"); keys[0] != keys[1] {
			t.Errorf("keys: %q", keys)
		}
		w.wantResults("ok$")
	})
}

func TestARetryAsksAgainAboutARefusedAction(t *testing.T) {
	l := newLedger(t)
	w := newWorld(t, l.tool(diesOnce, "")+solo(actor), inTurn(asks("act", "{}"), llmtest.Reply{Text: "CANNOT: It is unconfirmed."}, finished))
	w.run("Pay.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], no, bb.RunEscalated)
	w.retry(w.inbox(1)[0], bb.RunWaiting) // before the model can say that all is well
	w.reply(w.unknownCall(l, "{}", "no result was saved"), bb.Reply{Text: "It was paid."}, bb.RunDone)
	w.wantIn("the view", w.lastRequest().User(), "act {} → The tool's answer was lost. A person reports this outcome: It was paid.")
	w.wantCalls("task:done task:done task:done")
}

func TestAReportThatAnActionNeverHappenedLeavesAWayToRunIt(t *testing.T) {
	l := newLedger(t)
	act := asks("act", "{}")
	w := newWorld(t, l.tool(diesOnce, "")+solo(actor), inTurn(act, act, act, finished))
	w.run("Pay.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], bb.Reply{Text: "It did not go through. Try again."}, bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunDone)
	l.wantRuns(w, "{}", "{}")
	w.wantResults("did not go through", "^Nothing ran.*a person will be asked", "^SOURCE.*ok$")
}

func TestARerunThatFailsLeavesTheFirstRunUnconfirmed(t *testing.T) {
	l, act := newLedger(t), asks("act", "{}")
	w := newWorld(t, l.tool(diesOnce+"; exit 1", "")+solo(actor), inTurn(act, act, finished))
	w.run("Pay.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], yes, bb.RunWaiting) // the approval was for one run
	w.wantResults("first run of this call gave no answer and may have taken effect.*the call failed")
	w.reply(w.inbox(1)[0], no, bb.RunDone)
	l.wantRuns(w, "{}", "{}")
}
