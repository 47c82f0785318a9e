package agent_test

import (
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	pass       = `{"reasons":"Fine.","grounded":true,"compliant":true,"confidence_justified":true}`
	ungrounded = `{"reasons":"No source says an hour.","grounded":false,"compliant":true}`
)

func checked(t *testing.T, check string, writer, checker script) *world {
	w := newWorld(t, solo("budget: 900, constraints: [Be brief.], writes: {kind: answer}, check: {model: {name: judge}, "+check+"}"), func(r llmtest.Request) llmtest.Reply {
		if r.Model == "judge" {
			return checker(r)
		}
		return writer(r)
	})
	w.post(bb.Entry{Text: "A lease lasts fifteen seconds."})
	for range 40 {
		w.post(bb.Entry{Text: "A lease is UNCITED here. " + strings.Repeat("It is long. ", 20)})
	}
	return w
}

func (w *world) wantVerdicts(want ...string) {
	w.Helper()
	verdicts := w.entries(bb.KindVerdict)
	if len(verdicts) != len(want) {
		w.Fatalf("%d verdicts, want %d", len(verdicts), len(want))
	}
	for i, v := range verdicts {
		w.wantIn("the verdict", v.Content(), want[i])
	}
}

func TestAFailedCheckSendsTheWorkBackWithItsReasons(t *testing.T) {
	w := checked(t, "grounded: true", says("An hour [e1].", "Fifteen seconds [e1]."), says(ungrounded, pass))
	answer := w.entry(w.run("How many seconds does a lease last?", bb.RunDone).Result)
	w.wantCalls("task:done check:done revision:done check:done")
	w.wantVerdicts("failed: not grounded: No source says an hour.", `"pass":true`)
	w.wantWithin(900)

	requests := w.model.Requests()
	w.wantIn("the check", requests[1].User(), "OUTPUT: An hour [e1].", "1. Be brief.", "A lease lasts fifteen seconds.")
	w.wantIn("the revision", requests[2].Prompt(), "No source says an hour.")
	if check := requests[1].Prompt(); strings.Contains(check, "UNCITED") || strings.Contains(check, "How many") || answer.Text != "Fifteen seconds [e1]." {
		t.Errorf("the answer is %q, and the check saw:\n%s", answer.Text, check)
	}
}

func TestWorkThatKeepsFailingEscalates(t *testing.T) {
	w := checked(t, "grounded: true, revisions: 1", says("An hour [e1]."), says(ungrounded))
	w.run("How many seconds does a lease last?", bb.RunEscalated, "No source says an hour.")
	w.wantVerdicts("failed", "failed")
	if len(w.entries("answer")) > 0 {
		t.Error("an answer that failed its check is stored")
	}
}

func TestAnUnreadableVerdictIsNoPass(t *testing.T) {
	for _, verdict := range []string{"Looks good to me!", `{"grounded":"yes","compliant":true}`, `{"compliant":true}`, `{"pass":true}`, "null"} {
		t.Run(verdict, func(t *testing.T) {
			w := checked(t, "grounded: true", says("Fifteen seconds [e1]."), says(verdict))
			w.run("How many seconds does a lease last?", bb.RunEscalated, "could not be read")
			w.wantVerdicts(`"pass":false`)
		})
	}
}

func TestLowConfidenceFailsWithoutACall(t *testing.T) {
	w := checked(t, "min_confidence: 0.7", says(`{"entries":[{"text":"Perhaps.","confidence":0.4}]}`, `{"entries":[{"text":"Yes.","confidence":0.9}]}`), says(pass))
	w.run("Does a lease end?", bb.RunDone)
	w.wantCalls("task:done revision:done check:done")
	w.wantVerdicts("0.4 is below the 0.7", `"confidence_justified":true`)
}

func TestQuotedWordsMustBeInACitedSource(t *testing.T) {
	for reply, calls := range map[string]string{
		`It says "a lease lasts fifteen seconds" [e1].`:           "task:done",
		`It says “A lease  lasts fifteen [whole] seconds.” [e1]`:  "task:done",
		`A so-called "grace period" follows [e1].`:                "task:done",
		"Run `say \"words that no source has\"` [e1].":            "task:done",
		`You asked "how many seconds does a lease last": 15 [e1]`: "task:done",
		`It says "a lease lasts sixty seconds" [e1].`:             "task:rejected repair:done",
		`It says "a lease is uncited here" [e1].`:                 "task:rejected repair:done",
		`它说「租约持续六十秒钟之久」[e1]`:                                      "task:rejected repair:done",
	} {
		t.Run(reply, func(t *testing.T) {
			w := newWorld(t, solo("writes: {kind: answer}"), says(reply, "Fifteen seconds [e1]."))
			w.post(bb.Entry{Text: "A lease lasts\nfifteen seconds."})
			w.post(bb.Entry{Text: "A lease is uncited here."})
			w.run("How many seconds does a lease last?", bb.RunDone)
			w.wantCalls(calls)
		})
	}
}

func TestACheckNeverJudgesWithoutASourceThatTheRoleSaw(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}, check: {grounded: true, budget: 600}"), func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Long [" + strings.Join(r.SourceIDs(), "][") + "]."}
	})
	w.fill(12)
	w.run("How long does a lease last?", bb.RunFailed, "roles.solo.check.budget")
	w.wantCalls("task:done")
}
