package agent_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func (w *world) fill(passages int) {
	batch := bb.Import{Board: "b"}
	for i := range passages {
		batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindPassage, Text: fmt.Sprint("Lease ", i, strings.Repeat(" lasts a long while", 20))})
	}
	_, err := w.board.Import(w.ctx, batch)
	w.must(err)
}

func TestASmallerWindowIsLearnedAndNamed(t *testing.T) {
	const window = 4096
	for name, tooLong := range map[string]llmtest.Reply{
		"silent truncation": {Text: "An answer from half the prompt.", PromptTokens: window},
		"a named window":    {Status: 400, Text: "This model's maximum context length is 4096 tokens. However, your messages resulted in 9000 tokens."},
		"no figure":         {Status: 400, Text: "Your input exceeds the context window of this model"},
	} {
		t.Run(name, func(t *testing.T) {
			var w *world
			w = newWorld(t, solo("budget: 9000, attempts: 1, writes: {kind: answer}"), func(r llmtest.Request) llmtest.Reply {
				if w.count(r) > window {
					return tooLong
				}
				return llmtest.Reply{Text: "Whole."}
			})
			w.fill(200)
			if answer := w.entry(w.run("How long does a lease last?", bb.RunDone).Result); answer.Text != "Whole." {
				t.Errorf("the answer is %q", answer.Text)
			}
			before := w.calls()
			w.run("How long does a lease last?", bb.RunDone)
			w.wantCalls(before + " task:done")
			receipts := w.receipts()
			w.wantIn("the receipt", fmt.Sprint(receipts[len(receipts)-1].Notes), "roles.solo.budget")
		})
	}
}

func TestAnEndlessOverflowEndsTheTask(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), inTurn(llmtest.Reply{Status: 400, Text: "Your input exceeds the context window of this model"}))
	w.fill(200)
	w.run("How long does a lease last?", bb.RunFailed, "context window")
	w.wantCalls("task:failed task:failed task:failed task:failed")
}

func TestFiftyRacingAgentsNeverPassTheCap(t *testing.T) {
	const team = `limits: {%s}
roles:
  fan: {when: {kind: goal}, command: [sh, -c, 'for i in $(seq 150); do echo "{\"text\":\"$i\"}"; done'], writes: {kind: job}}
  worker: {when: {kind: job}, task: Work., budget: 2000, sees: {kinds: []}, model: {price: {input: 1000, output: 1000}}, writes: {kind: note}}
`
	// A call reserves over 500 tokens and uses 110, so 50 in flight would reserve far more than any cap here.
	for limit, tt := range map[string]struct {
		want        bb.RunState
		least, most int
	}{
		"tokens: 5000":  {bb.RunLimit, 4400, 5000},
		"cost: 5":       {bb.RunLimit, 4400, 5000},
		"tokens: 17200": {bb.RunDone, 16500, 16500},
	} {
		t.Run(limit, func(t *testing.T) {
			var spent atomic.Int64
			w := newWorld(t, fmt.Sprintf(team, limit), func(llmtest.Request) llmtest.Reply {
				spent.Add(110)
				return llmtest.Reply{Text: "Done.", PromptTokens: 100, CompletionTokens: 10}
			})
			for range 49 {
				w.addAgent(agent.Options{Slots: 1})
			}
			run := w.run("Go.", tt.want)
			w.stop()
			if n := int(spent.Load()); n < tt.least || n > tt.most || run.Usage.Tokens() > tt.most {
				t.Errorf("the server served %d tokens, and the run was charged %d", n, run.Usage.Tokens())
			}
		})
	}
}

func TestAPlaceholderForUsageDoesNotLiftTheCap(t *testing.T) {
	const team = `limits: {tokens: 5000}
roles:
  echo: {when: {kind: [goal, note], self: true}, task: Go on., budget: 2000, writes: {kind: note}}
`
	w := newWorld(t, team, inTurn(llmtest.Reply{Text: "More.", PromptTokens: 10, CompletionTokens: 5}))
	w.run(strings.Repeat("word ", 500), bb.RunLimit, "limits.tokens")
	sent := 0
	for _, r := range w.model.Requests() {
		sent += w.count(r)
	}
	if sent > 5000 {
		t.Errorf("%d tokens were sent under a cap of 5000", sent)
	}
}

func TestAConstantCountTeachesNothing(t *testing.T) {
	w := newWorld(t, solo("sees: {history: false, kinds: []}, writes: {kind: answer}"), inTurn(llmtest.Reply{Text: "Yes.", PromptTokens: 1000}))
	for _, words := range []int{300, 1300, 300} {
		if run := w.run(strings.Repeat("word ", words), bb.RunDone); run.Usage.PromptTokens != 1000 {
			t.Errorf("the run used %+v", run.Usage)
		}
	}
	if r := w.receipts(); r[1].Scale == 1 || r[2].Scale != 1 {
		t.Errorf("the scale went to %v and then %v", r[1].Scale, r[2].Scale)
	}
}
