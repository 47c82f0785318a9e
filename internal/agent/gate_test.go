package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestTasksAndRepairsStayWithinBudgetInAnyScript(t *testing.T) {
	long := `{"entries":[{"text":"` + strings.Repeat("far too long ", 400) + `","cites":["e99999"]}]}`
	w := newWorld(t, solo("budget: 900, attempts: 1, writes: {kind: answer, many: 2, cite: true}"), says(long))
	for i, text := range []string{"租约到期后任务会重新分配", "पट्टा समाप्त होने पर कार्य", "🙂👩‍👩‍👧‍👦🚀", "7f3c9a1e-52b4-4d0e-9c77-0a1b2c3d4e5f", "<|endoftext|>"} {
		for size := range 6 {
			w.post(bb.Entry{Text: fmt.Sprint("lease ", i, strings.Repeat(" "+text, 1+size*size*3))})
		}
	}
	w.post(bb.Entry{Text: "lease " + strings.Repeat("a", 100_000)})

	w.run("What is a lease?", bb.RunFailed, "still not valid after 2 repairs", "e99999")
	w.wantCalls("task:rejected repair:rejected repair:rejected")
	w.wantWithin(900)
	for _, r := range w.model.Requests() {
		if prompt := r.Prompt(); !utf8.ValidString(prompt) || strings.ContainsRune(prompt, utf8.RuneError) || strings.Contains(prompt, "<|") {
			t.Errorf("a prompt is garbled or holds a control token:\n%s", prompt)
		}
	}
	if r := w.receipts()[0]; len(r.Included) < 3 || len(r.Omitted) < 10 || r.Query != "What is a lease?" || !strings.Contains(r.Reply, "far too long") {
		t.Errorf("the receipt keeps %d entries and leaves out %d, for query %q", len(r.Included), len(r.Omitted), r.Query)
	}
}

func TestAReceiptAddsUp(t *testing.T) {
	w := newWorld(t, solo("budget: 1000, split: {output: 10, instructions: 30, context: 60}, writes: {kind: answer}"), says("Yes."))
	w.post(bb.Entry{Text: "Leases expire."})
	run := w.run("Do leases expire?", bb.RunDone)

	r, sum := w.receipts()[0], 0
	for _, tokens := range r.Layers {
		sum += tokens
	}
	if r.Layers["reply"] != 100 || w.model.Requests()[0].MaxTokens != 100 || sum != r.Tokens+100 || r.Layers["sources"] == 0 {
		t.Errorf("layers %v, for a prompt of %d", r.Layers, r.Tokens)
	}
	if run.Usage != r.Usage || r.Usage.PromptTokens != r.Tokens || run.Reserved != (bb.Usage{}) {
		t.Errorf("the run used %+v and holds %+v; the call used %+v", run.Usage, run.Reserved, r.Usage)
	}
}

func TestPinsThatDoNotFitFailWithTheNumbers(t *testing.T) {
	w := newWorld(t, solo("budget: 500, writes: {kind: answer}"), says("never asked"))
	w.post(bb.Entry{Text: strings.Repeat("policy ", 1000), Pinned: true})
	w.run("Go.", bb.RunFailed, "the pinned entries need 10", "budget of 500", "roles.solo.budget")
	w.wantCalls("")
}

func TestRetryAfterIsHonouredAndUsesNoAttempt(t *testing.T) {
	limited := llmtest.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"1"}}}
	w := newWorld(t, solo("attempts: 1, writes: {kind: answer}"), inTurn(limited, llmtest.Reply{Text: "Yes."}))
	run := w.run("Go.", bb.RunDone)
	w.wantCalls("task:failed task:done")
	calls := w.receipts()
	if waited := calls[1].Started.Sub(calls[0].Started); waited < time.Second || run.Usage.Tokens() != calls[1].Usage.Tokens() {
		t.Errorf("it waited %s, and the run was charged %+v", waited, run.Usage)
	}
}

func TestAPassingFaultIsRetriedABoundedNumberOfTimes(t *testing.T) {
	w := newWorld(t, solo("attempts: 1, writes: {kind: answer}"), inTurn(llmtest.Reply{Status: 503, Text: "overloaded"}))
	w.run("Go.", bb.RunFailed, "overloaded")
	w.wantCalls("task:failed task:failed task:failed")
}

func TestARefusedKeyFailsAtOnce(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), inTurn(llmtest.Reply{Status: 401, Text: "bad key"}))
	w.run("Go.", bb.RunFailed, "key")
	w.wantCalls("task:failed")
}

func TestASilentServerTimesOutAndIsChargedInFull(t *testing.T) {
	w := newWorld(t, solo("attempts: 1, model: {timeout: 200ms}, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
		<-r.Context.Done()
		return llmtest.Reply{}
	})
	run := w.run("Go.", bb.RunFailed, "model.timeout")
	if r := w.receipts()[0]; run.Usage != r.Reserved {
		t.Errorf("charged %+v, reserved %+v", run.Usage, r.Reserved)
	}
}

func TestMissingUsageIsChargedAsReserved(t *testing.T) {
	w := newWorld(t, solo("model: {price: {input: 2, output: 8}}, writes: {kind: answer}"), inTurn(llmtest.Reply{Text: "Yes.", NoUsage: true}))
	run := w.run("Go.", bb.RunDone)
	if r := w.receipts()[0]; run.Usage != r.Reserved || run.Usage.Cost != float64(2*r.Tokens+8*1600)/1e6 {
		t.Errorf("charged %+v, reserved %+v", run.Usage, r.Reserved)
	}
}

func TestACallThatTheCapCannotCoverIsNeverSent(t *testing.T) {
	w := newWorld(t, "limits: {tokens: 1000}\n"+solo("writes: {kind: answer}"), says("never asked"))
	w.run("Go.", bb.RunLimit, "limits.tokens (1000)")
	if n := len(w.model.Requests()); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}
