package agent_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/replay"
)

// A world is a real coordinator and agent around a scripted model. All of it
// happens on one board, named "b".
type world struct {
	*testing.T
	ctx   context.Context
	board protocol.Client
	model *llmtest.Server
	file  string // the text of the team file
	team  *team.Team
	stop  func() // of the agents
}

type script = func(llmtest.Request) llmtest.Reply

// newWorld starts the team, whose file is given without its name and model.
// MODEL_URL in it stands for the scripted model's address.
func newWorld(t *testing.T, file string, s script) *world {
	t.Helper()
	return newWorldOn(t, llmtest.New(t, s), "name: scripted, api_key_env: ''", file)
}

// testKey is the model setting that sends a key.
var testKey = func() string {
	_ = os.Setenv("CHILPAN_TEST_KEY", "sk-test-0123456789") // parallel tests cannot use t.Setenv
	return "api_key_env: CHILPAN_TEST_KEY"
}()

// newWorldOn is newWorld with a given server, and the team's model settings other than its address.
func newWorldOn(t *testing.T, model *llmtest.Server, settings, file string) *world {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	w := &world{T: t, ctx: ctx, model: model, stop: func() {}}

	dir := t.TempDir()
	member, err := server.Join(server.Options{Dir: dir})
	w.must(err)
	t.Cleanup(func() {
		w.stop()
		w.must(member.Close())
		if report, err := server.Verify(filepath.Join(dir, "board.db")); err != nil || len(report.Problems) > 0 {
			t.Errorf("the board is not sound: %v %v", report.Problems, err)
		}
	})
	w.board = protocol.Of(member.Client)

	source := "name: test\nmodel: {base_url: MODEL_URL, " + settings + "}\n" + file
	w.file = strings.ReplaceAll(source, "MODEL_URL", `"`+w.model.URL+`"`)
	w.team, err = team.Parse(t.TempDir()+"/team.yaml", []byte(w.file))
	w.must(err)
	w.addAgent(agent.Options{})
	return w
}

func (w *world) addAgent(o agent.Options) {
	a, err := agent.New(w.team, o)
	w.must(err)
	w.keepWorking(func(ctx context.Context, board *bb.Client) error { return a.Work(ctx, board, 0) })
}

func (w *world) keepWorking(work func(context.Context, *bb.Client) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		if err := work(ctx, w.board.Client); err != nil {
			w.Error(err)
		}
	})
	others := w.stop
	w.stop = func() { others(); cancel(); working.Wait() }
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) post(e bb.Entry) bb.Entry {
	w.Helper()
	e.Board = "b"
	if e.Kind == "" {
		e.Kind = bb.KindPassage
	}
	e, err := w.board.Post(w.ctx, bb.Write{Entry: e})
	w.must(err)
	return e
}

func (w *world) start(goal bb.Entry) bb.EntryID {
	w.Helper()
	goal.Board, goal.Kind = "b", bb.KindGoal
	run, err := w.board.Start(w.ctx, w.team.Rules(), goal)
	w.must(err)
	return run.ID
}

// wait returns a run once it has ended or is waiting for a person.
func (w *world) wait(id bb.EntryID) bb.Run {
	w.Helper()
	return w.waitAfter(id, w.entry(id).Seq)
}

func (w *world) waitAfter(id bb.EntryID, seq uint64) bb.Run {
	w.Helper()
	for change, err := range w.board.Watch(w.ctx, bb.Filter{Run: id}, seq) {
		w.must(err)
		if change.Entry == 0 && change.Task == 0 && change.Call == 0 && change.State != string(bb.RunRunning) {
			break
		}
	}
	run, err := w.board.Run(w.ctx, id)
	w.must(err)
	return run
}

// run gives the team a goal, and checks how it ends and that its reason holds each phrase.
func (w *world) run(goal string, want bb.RunState, phrases ...string) bb.Run {
	w.Helper()
	run := w.wait(w.start(bb.Entry{Text: goal}))
	if run.State != want {
		w.Fatalf("the run is %s (%s), want %s", run.State, run.Reason, want)
	}
	w.wantIn("the reason", run.Reason, phrases...)
	return run
}

func (w *world) wantIn(what, text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			w.Errorf("%s lacks %q:\n%.3000s", what, phrase, text)
		}
	}
}

func (w *world) wantNotIn(what, text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			w.Errorf("%s has %q:\n%.3000s", what, phrase, text)
		}
	}
}

// wantInOrder checks that the text holds each phrase after the one before.
func (w *world) wantInOrder(what, text string, phrases ...string) {
	w.Helper()
	rest := text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			w.Fatalf("%s lacks %q in its place:\n%.5000s", what, phrase, text)
		}
	}
}

func (w *world) entry(id bb.EntryID) bb.Entry {
	w.Helper()
	e, err := w.board.Entry(w.ctx, id)
	w.must(err)
	return e
}

func (w *world) entries(kind string) []bb.Entry {
	return collect(w, w.board.Entries(w.ctx, bb.Filter{Kinds: []string{kind}}))
}

func (w *world) receipts() (all []bb.Receipt) {
	for _, c := range collect(w, w.board.Calls(w.ctx, bb.Filter{})) {
		r, err := w.board.Receipt(w.ctx, c.ID)
		w.must(err)
		all = append(all, r)
	}
	return all
}

// calls sums up the calls so far, as in "task:rejected repair:done".
func (w *world) calls() string {
	var all []string
	for _, c := range collect(w, w.board.Calls(w.ctx, bb.Filter{})) {
		all = append(all, fmt.Sprint(c.Purpose, ":", c.State))
	}
	return strings.Join(all, " ")
}

func (w *world) wantCalls(want string) {
	w.Helper()
	if got := w.calls(); got != want {
		w.Errorf("calls: %s\nwant:  %s", got, want)
	}
}

// wantSameReplay checks that a replay derives each of a run's requests as it was.
func (w *world) wantSameReplay(run bb.Run) {
	w.Helper()
	results := collect(w, replay.Run(w.ctx, w.board.Client, w.team, run.ID))
	for _, r := range results {
		if was, now := llm.FormatRequest(r.Was), llm.FormatRequest(r.Now); was != now {
			w.Errorf("%s differs: %s\nwas: %s\nnow: %s", r.Call, r.Reason, was, now)
		}
	}
	if len(results) == 0 {
		w.Error("no call was replayed")
	}
}

// wantWithin counts what the server really received against the budget, and
// checks that each request has a receipt with its exact bytes.
func (w *world) wantWithin(budget int) {
	w.Helper()
	stored := map[string]bool{}
	for _, r := range w.receipts() {
		stored[r.Request] = true
	}
	for i, r := range w.model.Requests() {
		prompt := w.count(r)
		if r.MaxTokens == 0 || prompt+r.MaxTokens > budget {
			w.Errorf("request %d has %d tokens and a cap of %d, with a budget of %d", i, prompt, r.MaxTokens, budget)
		}
		if !stored[string(r.Body)] {
			w.Errorf("request %d has no receipt", i)
		}
	}
}

// count is the size of a prompt that the server received.
func (w *world) count(r llmtest.Request) int {
	client, _ := llm.New(llm.Config{Model: "scripted", BaseURL: w.model.URL}) // the team uses the same settings
	return client.Count(llm.Request{Messages: r.Messages, Schema: r.Schema, Tools: r.Tools})
}

func collect[T any](w *world, seq iter.Seq2[T, error]) (all []T) {
	w.Helper()
	for v, err := range seq {
		w.must(err)
		all = append(all, v)
	}
	return all
}

// inTurn gives each reply once, and the last for ever.
func inTurn(replies ...llmtest.Reply) script {
	var n atomic.Int64
	return func(llmtest.Request) llmtest.Reply { return replies[min(int(n.Add(1)), len(replies))-1] }
}

func says(texts ...string) script {
	var replies []llmtest.Reply
	for _, text := range texts {
		replies = append(replies, llmtest.Reply{Text: text})
	}
	return inTurn(replies...)
}

func today(e bb.Entry) string { return e.Time.Format(time.DateOnly) }

// solo is a team of one model role, with these further keys.
func solo(keys string) string {
	return "result: answer\nroles:\n  solo: {when: {kind: goal}, task: Answer the goal., " + keys + "}\n"
}
