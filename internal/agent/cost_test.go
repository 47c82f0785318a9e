//go:build unix

package agent_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/nettest"
)

var cachingModels = map[string]llmtest.Model{
	"name: claude-opus-5-5, provider: anthropic": llmtest.Claude,
	"name: gpt-5.6, provider: openai":            llmtest.GPT56,
	"name: gpt-5.6":                              llmtest.GPT56,
}

func TestAToolLoopReadsTheCacheAndIsChargedWhatItCost(t *testing.T) {
	for settings, model := range cachingModels {
		t.Run(settings, func(t *testing.T) {
			server := llmtest.Simulate(t, model, func(r llmtest.Request) llmtest.Reply {
				if n := len(resultsIn(r)); n < 2 {
					return asks("look", fmt.Sprintf(`{"page":%d}`, n))
				}
				return llmtest.Reply{Text: "Done."}
			})
			w := newWorldOn(t, server, settings+", price: {input: 4, output: 20, cached: 0.4, cache_write: 6}, "+testKey,
				"tools: {look: {command: [echo, seen], input: {type: object}}}\n"+solo("tools: [look], writes: {kind: answer}"))
			w.post(bb.Entry{Text: strings.Repeat("policy ", 2000), Pinned: true})
			used, billed := w.run("Go.", bb.RunDone).Usage, server.Usage()
			cost := (4*float64(billed.Prompt-billed.Cached-billed.Written) + 0.4*float64(billed.Cached) + 6*float64(billed.Written) + 20*float64(billed.Completion)) / 1e6
			got := llmtest.Usage{Prompt: used.PromptTokens, Cached: used.Cached, Written: used.CacheWritten, Completion: used.CompletionTokens, Reasoning: used.Reasoning}
			if got != billed || billed.Cached < 4000 || math.Abs(used.Cost-cost) > 1e-9 {
				t.Errorf("the run used %+v, and was billed %+v at %g", used, billed, cost)
			}
			for _, r := range w.receipts() {
				if dearest := float64(6*r.Reserved.PromptTokens+20*r.Reserved.CompletionTokens) / 1e6; r.Reserved.Cost != dearest {
					t.Errorf("%s reserved %g, want %g", r.ID, r.Reserved.Cost, dearest)
				}
			}
		})
	}
}

func TestInstructionsAreCachedOnlyOnceTheyRepeat(t *testing.T) {
	for settings, model := range cachingModels {
		t.Run(settings, func(t *testing.T) {
			w := newWorldOn(t, llmtest.Simulate(t, model, says("Yes.")), settings+", price: {input: 4, output: 0}, "+testKey,
				solo("is: "+strings.Repeat("very ", 1500)+"careful, sees: {kinds: [], history: false}, writes: {kind: answer}"))
			var used []bb.Usage
			for i := range 3 {
				used = append(used, w.run(fmt.Sprint(i, strings.Repeat(" word", 2000)), bb.RunDone).Usage)
			}
			written := used[1].CacheWritten
			if used[0].CacheWritten != 0 || written/100 != 15 || used[2].Cached != written || used[2].CacheWritten != 0 {
				t.Errorf("three runs used %+v", used)
			}
			if want := float64(4*used[1].PromptTokens+written) / 1e6; math.Abs(used[1].Cost-want) > 1e-9 {
				t.Errorf("with no price for writes, the call cost %g, want %g", used[1].Cost, want)
			}
		})
	}
}

func TestARequestThatWasNeverSentCostsNothing(t *testing.T) {
	w := newWorld(t, solo(`attempts: 1, model: {base_url: "http://`+nettest.Refusing(t)+`", price: {input: 1, output: 1}}, writes: {kind: answer}`), says())
	if run := w.run("Go.", bb.RunFailed, "cannot reach"); run.Usage != (bb.Usage{Calls: 3}) {
		t.Errorf("the run used %+v", run.Usage)
	}
}
