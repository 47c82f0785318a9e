//go:build realmodel

package agent_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// These tests assert only what must hold with any model, however weak.

func localURL(t *testing.T, variable string) string {
	url := os.Getenv(variable)
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("set %s to a server on 127.0.0.1, such as scripts/local-model.sh starts", variable)
	}
	return url
}

// realWorld starts a whole team file against the real model, one call at a time.
func realWorld(t *testing.T, source string) *world {
	t.Setenv("OPENAI_BASE_URL", localURL(t, "CHILPAN_TEST_MODEL_URL"))
	t.Setenv("OPENAI_API_KEY", "")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	t.Cleanup(cancel)
	w := &world{T: t, ctx: ctx, stop: func() {}}
	member, err := server.Join(server.Options{Dir: t.TempDir()})
	w.must(err)
	t.Cleanup(func() { w.stop(); w.must(member.Close()) })
	w.board = protocol.Of(member.Client)
	w.team, err = team.Parse("team.yaml", []byte(source))
	w.must(err)
	w.addAgent(agent.Options{Slots: 1})
	return w
}

// finish waits for a run, and holds every call so far to its budget by the server's own count.
func (w *world) finish(goal string) bb.Run {
	run := w.wait(w.start(bb.Entry{Text: goal}))
	w.Logf("%s: %s\n%s", run.State, run.Reason, w.calls())
	if !run.Ended() || run.Reason == "" || (run.Result != 0) != (run.State == bb.RunDone || run.State == bb.RunPartial) && run.State != bb.RunLimit {
		w.Errorf("the run ended as %+v", run)
	}
	if calls := w.calls(); !strings.Contains(calls, ":done") && !strings.Contains(calls, ":rejected") {
		w.Errorf("the model answered none of: %s", calls)
	}
	for _, r := range w.receipts() {
		switch {
		case r.State == bb.CallLost: // at limits.time
		case r.Failure == "transient": // llama.cpp gives up on a model that emits broken UTF-8
		case r.State == bb.CallFailed || !strings.Contains(r.Reply, `"prompt_tokens"`):
			w.Errorf("call %s got no answer with usage: %s", r.ID, r.Reason)
		case r.Usage.Tokens() > r.Budget || r.Usage.CompletionTokens > r.Layers["reply"]:
			w.Errorf("call %s used %+v of a budget of %d", r.ID, r.Usage, r.Budget)
		}
	}
	return run
}

func (w *world) postHandbook() {
	for line, text := range []string{
		"When an agent crashes, its lease runs out after fifteen seconds and another agent takes the task.",
		"A task that fails three times is given up, and the run reports the error.",
		"The board is one file. Copy it while no coordinator is running to back it up.",
	} {
		w.post(bb.Entry{Text: text, Source: "handbook.md", Line: line + 1})
	}
}

func TestRealModelResearch(t *testing.T) {
	source, _ := configs.Team("research")
	w := realWorld(t, string(source)+"\nlimits: {time: 6m}\n")
	w.postHandbook()
	w.finish("What happens when an agent crashes?")

	seen := map[bb.TaskID][]bb.EntryID{}
	for _, r := range w.receipts() {
		for _, p := range r.Included {
			seen[r.Task] = append(append(seen[r.Task], p.ID), w.entry(p.ID).Cites...)
		}
	}
	if len(seen) < 2 || len(w.entries("question")) > 4 {
		t.Errorf("%d tasks called the model, and %d questions were stored", len(seen), len(w.entries("question")))
	}
	for _, e := range append(w.entries("finding"), w.entries("answer")...) {
		t.Logf("%s: %s", e.Kind, e.Text)
		if e.Text == "" || len(e.Cites) == 0 || slices.ContainsFunc(e.Cites, func(id bb.EntryID) bool { return !slices.Contains(seen[e.Task], id) }) {
			t.Errorf("%s %s cites %v, and its task saw %v", e.Kind, e.ID, e.Cites, seen[e.Task])
		}
	}
}

const realTeam = "name: real\nmodel: {timeout: 5m, temperature: 0, tokenizer: server}\n"

func TestRealModelMemoryAtTheServersOwnCount(t *testing.T) {
	w := realWorld(t, realTeam+solo("budget: 700, attempts: 1, writes: {kind: answer}"))
	w.pileUp(append([]bb.Entry{{Text: "My parrot is called Biscuit."}}, turns(8, bb.Entry{})...)...)
	w.finish("What is my parrot called?")

	receipts := w.receipts()
	for _, r := range receipts {
		if r.Usage.PromptTokens != r.Tokens || r.Tokens+r.Layers["reply"] > r.Budget {
			t.Errorf("call %s: we counted %d tokens and the server %d", r.ID, r.Tokens, r.Usage.PromptTokens)
		}
	}
	episodes := w.entries(bb.KindEpisode)
	if len(episodes) == 0 {
		t.Fatal("no episode was made")
	}
	t.Log(episodes[0].Text)
	w.wantIn("the last view", receipts[len(receipts)-1].Request, "called Biscuit")
}

func TestRealModelCheck(t *testing.T) {
	w := realWorld(t, realTeam+solo("budget: 900, attempts: 1, split: {output: 30, context: 40}, writes: {kind: answer, many: 1}, check: {grounded: true, revisions: 1}"))
	w.postHandbook()
	run := w.finish("After how many seconds does a lease run out?")

	passed := false
	for _, v := range w.entries(bb.KindVerdict) {
		t.Log(v.Content())
		passed = v.Text == "passed"
	}
	if passed != (run.Result != 0) {
		t.Errorf("the last verdict passed: %v, but the result is %s", passed, run.Result)
	}
}

func TestRealModelEmbeddings(t *testing.T) {
	w := realWorld(t, fmt.Sprintf("name: real\nembeddings: {name: local, base_url: %q}\n", localURL(t, "CHILPAN_TEST_EMBEDDING_URL"))+solo("engine: quote, writes: {kind: answer}"))
	w.postHandbook()
	w.post(bb.Entry{Text: strings.Repeat("7f3c9a1e-52b4 租约到期 ", 3000)})
	want := w.post(bb.Entry{Text: "Kim bought a red sedan from the dealership."})
	run := w.run("Who purchased an automobile?", bb.RunDone)
	if cites := w.entry(run.Result).Cites; cites[0] != want.ID {
		t.Errorf("the answer cites %v, want %s first", cites, want.ID)
	}
}
