package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/replay"
)

// Workers race: each sees whatever the others have written by then, through
// search, vectors and the board tool. The writer must condense, and is checked.
const busyTeam = withEmbeddings + `result: answer
tools:
  log: {command: [sh, -c, 'echo ran >> "$0"; echo "logged at $$"', LOG], input: {type: object}, use_when: always}
roles:
  fan:
    when: {kind: goal}
    command: [sh, -c, 'for i in $(seq 16); do echo "{\"text\":\"Pump $i leaks.\"}"; done']
    writes: {kind: question}
  worker: {when: {kind: question}, task: Inspect the pump., budget: 2200, tools: [board, log], writes: {kind: finding}}
  writer: {when: {kind: goal, gather: finding}, task: Report., budget: 1000, writes: {kind: answer}, check: {}}
`

func (w *world) otherTeam(source string) *team.Team {
	source = "name: test\nmodel: {name: scripted, base_url: MODEL_URL, api_key_env: ''}\n" + source
	team, err := team.Parse("team.yaml", []byte(strings.ReplaceAll(source, "MODEL_URL", `"`+w.model.URL+`"`)))
	w.must(err)
	return team
}

func TestReplayWithTheSameTeamFindsNoDifference(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	team := strings.Replace(busyTeam, "LOG", log, 1)
	var (
		w              *world
		calls, checked atomic.Int64
	)
	w = newWorld(t, team, func(r llmtest.Request) llmtest.Reply {
		n := int(calls.Add(1))
		reply := briefly(says("The pump leaks. " + strings.Repeat("It drips and drips. ", 10)))(r)
		switch {
		case n%11 == 0:
			return llmtest.Reply{Status: 503, Text: "busy"}
		case n%13 == 0 && !isSummary(r): // there may be one episode only
			reply.Finish = "length"
		case len(r.Tools) > 0 && len(r.Messages) == 2:
			reply = llmtest.Reply{ToolCalls: []llm.ToolCall{
				{Name: "board_search", Arguments: `{"query":"pump drips"}`}, {Name: "log", Arguments: "{}"}, {Name: "board_read", Arguments: `{"id":"e2"}`},
			}}
		case strings.HasPrefix(r.System(), "You check"):
			reply.Text = fmt.Sprintf(`{"reasons":"Hm.","compliant":%v}`, checked.Add(1) > 1)
		}
		reply.PromptTokens = w.count(r) * (100 + n%4*10) / 100
		return reply
	})
	w.model.Embed = func(text string) ([]float32, error) { return []float32{float32(len(text) % 7), 3}, nil }
	w.addAgent(agent.Options{})
	pin := w.post(bb.Entry{Text: "Pumps are red.", Pinned: true})
	w.post(bb.Entry{Text: "A pump has a seal.", Key: "seal"})
	past := w.pileUp(turns(14, bb.Entry{})...)
	other := w.start(bb.Entry{Text: "And the other pumps?"})
	run := w.wait(w.start(bb.Entry{Text: "What of the pumps?"}))
	w.wait(other)

	// None of this had happened when the calls read the board.
	w.stop()
	w.post(bb.Entry{Text: "A pump has two seals.", Key: "seal"})
	w.post(bb.Entry{Text: "Inspect the pump twice.", Kind: bb.KindPlaybook})
	for _, id := range []bb.EntryID{pin.ID, past[0]} {
		_, err := w.board.Retract(w.ctx, id)
		w.must(err)
	}
	state := func() string {
		seq, _ := w.board.Seq(w.ctx)
		ran, _ := os.ReadFile(log)
		return fmt.Sprint(seq, len(ran), len(w.model.Requests()))
	}
	before, replayed := state(), 0
	for _, id := range []bb.EntryID{other, run.ID} {
		for _, r := range collect(w, replay.Run(w.ctx, w.board.Client, w.team, id)) {
			if replayed++; r.Was != r.Now {
				t.Fatalf("%s (%s of %s) differs: %s\nwas: %s\nnow: %s", r.Call, r.Purpose, r.Role, r.Reason, llm.FormatRequest(r.Was), llm.FormatRequest(r.Now))
			}
		}
	}
	w.wantIn("the calls", w.calls(), "episode:done", "digest:done", "repair:done", "check:done", "revision:", "task:failed")
	if replayed+strings.Count(w.calls(), "probe:") != len(w.model.Requests()) || state() != before {
		t.Errorf("%d calls were replayed; seq, tool runs and requests went from %s to %s", replayed, before, state())
	}
}

func TestAMovedPassageKeepsItsVectorAndIsReplayedAtItsOldLines(t *testing.T) {
	w := newWorld(t, withEmbeddings+solo("writes: {kind: answer}"), says("Yes."))
	var embedded atomic.Int64
	w.model.Embed = func(text string) ([]float32, error) {
		if strings.Contains(text, "seal") {
			embedded.Add(1)
		}
		return []float32{1, 3}, nil
	}
	path, board := filepath.Join(t.TempDir(), "pump.md"), w.post(bb.Entry{Text: "Hello."}).Board
	var runs []bb.Run
	for i, above := range []string{"", "\n", "# Colour\nThe pump is red.\n"} {
		w.must(os.WriteFile(path, []byte(above+"# Parts\nThe pump has a seal."), 0o600))
		_, err := documents.Sync(w.ctx, w.board.Client, documents.Options{Board: board}, path)
		w.must(err)
		runs = append(runs, w.run("What has the pump?", bb.RunDone))
		w.wantIn("the view", w.lastPrompt(), fmt.Sprintf("[e2] | pump.md:%d Parts", i+2))
	}
	w.wantInOrder("the view", w.lastPrompt(), "is red", "has a seal")
	for _, run := range runs {
		w.wantSameReplay(run)
	}
	if embedded.Load() != 1 {
		t.Errorf("the passage was embedded %d times", embedded.Load())
	}
}

func TestReplayShowsWhatAnotherTeamChanges(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("Two words."))
	run := w.run("Go. "+strings.Repeat("Really. ", 300), bb.RunDone)
	for keys, want := range map[string]string{
		"constraints: [Be kind.], writes: {kind: answer}": "task differs;",
		"writes: {kind: answer, words: [3, 9]}":           "task differs;repair new;",
		"budget: 700, writes: {kind: answer}":             "digest new;task differs;",
		"budget: 50, writes: {kind: answer}":              "task gone the instructions need",
		"engine: quote, writes: {kind: answer}":           `task gone team test has no role "solo"`,
	} {
		got := ""
		for _, r := range collect(w, replay.Run(w.ctx, w.board.Client, w.otherTeam(solo(keys)), run.ID)) {
			state := map[bool]string{true: "differs", false: "same"}[r.Was != r.Now]
			if r.Was == "" {
				state = "new"
			} else if r.Now == "" {
				state = "gone " + r.Reason
			}
			got += r.Purpose + " " + state + ";"
		}
		if !strings.Contains(got, want) {
			t.Errorf("with %s: %s\nwant: %s", keys, got, want)
		}
	}
}

func TestAPreviewIsTheRequestThatTheRoleThenMakes(t *testing.T) {
	w := newWorld(t, solo("tools: [board], writes: {kind: answer}"), says("Yes."))
	w.post(bb.Entry{Text: "Leases expire."})
	w.stop()
	goal := w.start(bb.Entry{Text: "Do leases expire?"})
	preview, err := replay.Preview(w.ctx, w.board.Client, w.team, "solo", goal)
	w.must(err)
	w.wantCalls("")

	w.addAgent(agent.Options{})
	w.wait(goal)
	if sent := string(w.model.Requests()[0].Body); preview.Request != sent {
		t.Errorf("the preview was:\n%s\nand the request:\n%s", preview.Request, sent)
	}
}

func TestPrunedHistoryIsNotBlamedOnTheTeam(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("CANNOT: Why?"))
	w.run("First.", bb.RunEscalated)
	run := w.run("Second.", bb.RunEscalated)
	w.stop()
	_, err := w.board.Retry(w.ctx, bb.Retry{Task: 2}) // so that only the first has ended
	w.must(err)
	_, err = w.board.Prune(w.ctx, bb.Pruning{OlderThan: 1})
	w.must(err)
	for _, err = range replay.Run(w.ctx, w.board.Client, w.team, run.ID) {
	}
	w.wantIn("the error", fmt.Sprint(err), "c2 cannot be replayed", "e1 has been pruned")
}
