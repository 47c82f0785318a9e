//go:build unix

package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/service/explain"
)

// batch is a team that asks the model about each of 40 items, with one attempt for each.
const batch = `roles:
  fan: {when: {kind: goal}, command: [sh, -c, 'for i in $(seq 40); do echo "{\"text\":\"Item $i.\"}"; done'], writes: {kind: job}}
  worker: {when: {kind: job}, task: Work., attempts: 1, sees: {kinds: [], history: false}, writes: {kind: note}}
`

// An outage is a model that answers some requests, and then fails all until it is ended.
type outage struct {
	after   int64
	failure script

	requests, failed atomic.Int64
	over             atomic.Bool
}

func (o *outage) script(r llmtest.Request) llmtest.Reply {
	if o.requests.Add(1) <= o.after || o.over.Load() {
		return llmtest.Reply{Text: "Done."}
	}
	defer o.failed.Add(1)
	return o.failure(r)
}

func isProbe(r llmtest.Request) bool { return strings.Contains(r.User(), "Say OK.") }

var unavailable = inTurn(llmtest.Reply{Status: 503, Text: "overloaded"})

func hangs(r llmtest.Request) llmtest.Reply {
	<-r.Context.Done()
	return llmtest.Reply{Text: "Too late."}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for !holds() {
		if timing.Sleep(w.ctx, 10*time.Millisecond) != nil {
			w.Fatalf("%s never happened", what)
		}
	}
}

// waitOutFailures returns a run once all of an agent's slots wait, and n more requests have failed.
func (w *world) waitOutFailures(id bb.EntryID, o *outage, n int64) (run bb.Run) {
	w.Helper()
	allWait := func() bool {
		run, _ = w.board.Run(w.ctx, id)
		return run.Delayed >= 7 || run.Ended()
	}
	w.eventually("the wait", allWait)
	before := o.failed.Load()
	w.eventually("further requests", func() bool { return allWait() && (o.failed.Load() >= before+n || run.Ended()) })
	return run
}

func TestABatchRidesOutAnOutage(t *testing.T) {
	for name, failure := range map[string]script{
		"503":           unavailable,
		"a proxy's 404": inTurn(llmtest.Reply{Status: 404, Body: []byte("404 page not found")}),
		"only probes pass": func(r llmtest.Request) llmtest.Reply {
			if isProbe(r) {
				return llmtest.Reply{Text: "OK."}
			}
			return unavailable(r)
		},
		"500":       inTurn(llmtest.Reply{Status: 500, Text: "oops"}),
		"broke off": inTurn(llmtest.Reply{Text: "It costs fi", Finish: "insufficient_system_resource"}),
		"silence":   hangs,
	} {
		t.Run(name, func(t *testing.T) {
			o := &outage{after: 12, failure: failure}
			w := newWorldOn(t, llmtest.New(t, o.script), "name: m, timeout: 3s", batch)
			id := w.start(bb.Entry{Text: "Go."})
			run := w.waitOutFailures(id, o, 2)
			w.wantIn("the run's reason", run.Reason, "waiting for the provider", w.model.URL)

			o.over.Store(true)
			if run = w.wait(id); run.State != bb.RunDone || len(w.entries("note")) != 40 || run.Delayed != 0 {
				t.Fatalf("the run is %s (%s)", run.State, run.Reason)
			}
			if o.failed.Load() > 8+6 || len(w.receipts()) != int(o.requests.Load()) {
				t.Errorf("%d requests failed, and %d of %d have receipts", o.failed.Load(), len(w.receipts()), o.requests.Load())
			}
			w.wantSameReplay(run)
		})
	}
}

func TestABatchFailsSoonOnAServerThatHasOnlyEverFailed(t *testing.T) {
	for _, status := range []int{500, 502, 503} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := newWorld(t, batch, inTurn(llmtest.Reply{Status: status, Text: "no upstream"}))
			if run := w.run("Go.", bb.RunFailed, "no upstream"); run.Usage.Calls != 3*40 {
				t.Errorf("%d requests were sent", run.Usage.Calls)
			}
		})
	}
}

func TestAnAgentThatStartsDuringAnOutageWaitsToo(t *testing.T) {
	o := &outage{after: 12, failure: unavailable}
	w := newWorld(t, batch, o.script)
	id := w.start(bb.Entry{Text: "Go."})
	w.waitOutFailures(id, o, 0)
	w.stop()
	w.addAgent(agent.Options{})
	w.waitOutFailures(id, o, 2)
	o.over.Store(true)
	if run := w.wait(id); run.State != bb.RunDone {
		t.Errorf("the run is %s (%s)", run.State, run.Reason)
	}
}

func TestARequestThatAlwaysFailsFailsAlone(t *testing.T) {
	for name, failure := range map[string]script{"500": inTurn(llmtest.Reply{Status: 500, Text: "oops"}), "503": unavailable, "silence": hangs} {
		t.Run(name, func(t *testing.T) {
			w := newWorldOn(t, llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
				if strings.Contains(r.User(), "Item 40.") { // the last, so no other request shows that the model is up
					return failure(r)
				}
				return llmtest.Reply{Text: "Done."}
			}), "name: m, timeout: 3s", batch)
			if run := w.run("Go.", bb.RunFailed); run.Failed != 1 || len(w.entries("note")) != 39 || strings.Count(w.calls(), "task:failed") > 3 {
				t.Errorf("%s; the calls were %s", run.Reason, w.calls())
			}
		})
	}
}

func TestTheAttemptsOfOneTaskDoNotLookLikeAnOutage(t *testing.T) {
	w := newWorld(t, small, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Odd.") {
			return llmtest.Reply{Status: 502, Text: "bad gateway"}
		}
		return llmtest.Reply{Text: "Done."}
	})
	w.run("Go.", bb.RunDone)
	w.run("Odd.", bb.RunFailed, "bad gateway")
	w.wantCalls("task:done" + strings.Repeat(" task:failed task:failed probe:done task:failed", 3))
}

func TestAProbeReservesOnlyTheReasoningThatItsAPIRequires(t *testing.T) {
	for name, c := range map[string]struct {
		model     llmtest.Model
		provider  string
		allowance int
	}{
		"gpt-6-astra":      {llmtest.Astra, "openai", 0},
		"claude-opus-5-5":  {llmtest.Claude, "anthropic", 0},
		"claude-haiku-4-5": {llmtest.OldClaude, "anthropic", 1024},
	} {
		t.Run(name, func(t *testing.T) {
			ok, fault := llmtest.Reply{Text: "Yes."}, llmtest.Reply{Status: 500}
			w := newWorldOn(t, llmtest.Simulate(t, c.model, inTurn(ok, fault, fault, ok)),
				fmt.Sprintf("name: %s, provider: %s, reasoning: low, reasoning_tokens: 16000, %s", name, c.provider, testKey), small)
			w.run("Go.", bb.RunDone)
			w.wantSameReplay(w.run("Again.", bb.RunDone))
			receipts := w.receipts()
			if probe := receipts[len(receipts)-2]; probe.Purpose != "probe" || probe.Reserved.CompletionTokens != 16+c.allowance || probe.Usage.CompletionTokens == 0 {
				t.Errorf("the probe is %+v", probe.Call)
			}
		})
	}
}

func TestAHangThatEndsBeforeTheTimeoutUsesNoAttempt(t *testing.T) {
	var requests atomic.Int64
	w := newWorldOn(t, llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if n := requests.Add(1); 12 < n && n <= 20 {
			return hangs(r)
		}
		return llmtest.Reply{Text: "Done."}
	}), "name: m, timeout: 3s", batch)
	w.run("Go.", bb.RunDone)
}

func TestPatienceRunsOutForAllAtOnce(t *testing.T) {
	o := &outage{after: 12, failure: unavailable}
	w := newWorldOn(t, llmtest.New(t, o.script), "name: m, patience: 1s", strings.Replace(batch, "attempts: 1", "attempts: 3", 1))
	if run := w.run("Go.", bb.RunFailed, "model.patience", "overloaded"); run.Failed != 28 || o.failed.Load() > 28+2*8+4 {
		t.Errorf("%d tasks failed, after %d requests", run.Failed, o.failed.Load())
	}
	o.over.Store(true)
	w.run("Again.", bb.RunDone)
}

func TestALongRetryAfterIsBoundedAndExplained(t *testing.T) {
	day := llmtest.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"86400"}}}
	w := newWorldOn(t, llmtest.New(t, inTurn(day, llmtest.Reply{Text: "Yes."})), "name: m, patience: 6s", solo("attempts: 1, writes: {kind: answer}"))
	id := w.start(bb.Entry{Text: "Go."})
	var why explain.Waking
	w.eventually("the wait", func() bool {
		why, _ = explain.Why(w.ctx, w.board.Client, "solo", id)
		return why.Reason == "provider"
	})
	w.wantIn("why", why.Text, "is limiting requests (HTTP 429)")
	if run := w.wait(id); run.State != bb.RunDone {
		t.Errorf("the run is %s (%s)", run.State, run.Reason)
	}
	w.wantCalls("task:failed task:done")
}

func TestARateLimitThatNeverLiftsEndsWithPatience(t *testing.T) {
	w := newWorldOn(t, llmtest.New(t, inTurn(llmtest.Reply{Status: 429, Text: "slow down"})), "name: m, patience: 1s", small)
	w.run("Go.", bb.RunFailed, "model.patience", "slow down")
}

func TestALimitThatWaitingCannotCureFailsAtOnce(t *testing.T) {
	for _, words := range []string{"Request too large for m on tokens per min (TPM): Limit 300, Requested 900.", "You have reached your monthly spend limit."} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t, small, inTurn(llmtest.Reply{Status: 429, Text: words}))
			w.run("Go.", bb.RunFailed, words)
			w.wantCalls("task:failed")
		})
	}
}

func TestAFallbackAnswers(t *testing.T) {
	for name, failure := range map[string]llmtest.Reply{
		"an outage":      {Status: 503, Text: "overloaded"},
		"a long limit":   {Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"60"}}},
		"a refusal":      {Finish: "refusal"},
		"a retired name": {Status: 404, Text: "The model first has been deprecated"},
		"a spend limit":  {Status: 429, Text: "spend limit reached"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldOn(t, llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
				if r.Model != "third" {
					return failure
				}
				return llmtest.Reply{Text: "From the third."}
			}), "name: first, fallback: [second, {name: third, price: {input: 1, output: 1}}]", solo("attempts: 1, writes: {kind: answer}"))
			run := w.run("Go.", bb.RunDone)
			r := w.lastReceipt()
			if w.wantIn("the notes", fmt.Sprint(r.Notes), "the fallback third", "in place of first"); r.Model != "third" || r.Fallback != 2 || r.Usage.Cost == 0 {
				t.Errorf("the last call is %+v", r.Call)
			}
			w.wantSameReplay(run)
		})
	}
}

func TestARetiredNameIsNotAskedByEveryItem(t *testing.T) {
	w := newWorldOn(t, llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if r.Model == "old" {
			return llmtest.Reply{Status: 404}
		}
		return llmtest.Reply{Text: "Done."}
	}), "name: old, fallback: [new]", batch)
	if w.run("Go.", bb.RunDone); strings.Count(w.calls(), "failed") > 20 {
		t.Errorf("the calls were %s", w.calls())
	}
}

func TestTheOwnModelIsUsedAgainOnceItIsBack(t *testing.T) {
	o := &outage{after: 1, failure: unavailable}
	w := newWorldOn(t, llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if r.Model == "own" {
			return o.script(r)
		}
		return llmtest.Reply{Text: "Standing in."}
	}), "name: own, fallback: [other]", small)
	w.wantResult(w.run("Go.", bb.RunDone), "Done.")
	w.wantResult(w.run("Go.", bb.RunDone), "Standing in.")
	o.over.Store(true)
	w.eventually("the return", func() bool { return w.entry(w.run("Go.", bb.RunDone).Result).Text == "Done." })
}

func TestTheViewIsFittedAgainForAFallbackOnAnotherServer(t *testing.T) {
	var w *world
	other := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if w.count(r)+r.MaxTokens > 3000 {
			return llmtest.Reply{Status: 400, Text: "This model's maximum context length is 3000 tokens."}
		}
		return llmtest.Reply{Text: "Standing in."}
	})
	w = newWorldOn(t, llmtest.New(t, inTurn(llmtest.Reply{Finish: "refusal"})), `name: own, fallback: [{base_url: "`+other.URL+`"}], `+testKey, solo("writes: {kind: answer}"))
	w.fill(200)
	run := w.run("How long does a lease last?", bb.RunDone)
	if r := w.receipts(); r[0].Tokens < 5000 || len(r) != 3 || r[2].Window != 3000 {
		t.Errorf("the calls were %s", w.calls())
	}
	if key := other.Requests()[0].Header.Get("Authorization"); key != "" {
		t.Errorf("the other server was sent %q", key)
	}
	w.wantSameReplay(run)
}

func TestAFallbackHidesNoMistakeAndCostsNoTask(t *testing.T) {
	t.Run("a wrong key", func(t *testing.T) {
		w := newWorldOn(t, llmtest.New(t, inTurn(llmtest.Reply{Status: 401})), "name: own, fallback: [other]", small)
		w.run("Go.", bb.RunFailed, "key")
		w.wantCalls("task:failed")
	})
	t.Run("all fail", func(t *testing.T) {
		w := newWorldOn(t, llmtest.New(t, inTurn(llmtest.Reply{Status: 404})), "name: own, fallback: [other]", small)
		w.run("Go.", bb.RunFailed, `does not serve model "own"`, `the fallback other failed too`)
		w.wantCalls("task:failed task:failed")
	})
	t.Run("a broken fallback", func(t *testing.T) {
		o := &outage{after: 1, failure: unavailable}
		w := newWorldOn(t, llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
			if r.Model == "own" {
				return o.script(r)
			}
			o.over.Store(true)
			return llmtest.Reply{Status: 401}
		}), "name: own, fallback: [other]", solo("attempts: 1, writes: {kind: answer}"))
		w.run("Go.", bb.RunDone)
		w.wantResult(w.run("Go.", bb.RunDone), "Done.")
	})
}

func TestAFallbackTakesOverAToolLoop(t *testing.T) {
	other := llmtest.Simulate(t, llmtest.Claude, says("Done."))
	own := llmtest.Simulate(t, llmtest.Astra, inTurn(asks("look", "{}"), llmtest.Reply{Finish: "content_filter"}))
	w := newWorldOn(t, own, `name: gpt-6-astra, provider: openai, fallback: [{name: claude-opus-5-5, provider: anthropic, base_url: "`+other.URL+`", `+testKey+`}], `+testKey,
		"tools: {look: {command: [echo, seen]}}\n"+solo("tools: [look], writes: {kind: answer}"))
	w.wantSameReplay(w.run("Go.", bb.RunDone))
	w.wantCalls("task:done task:failed task:done")
	w.wantIn("what the fallback saw", other.Requests()[0].Prompt(), "seen")
}
