package explain

import (
	"context"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// A fixture is a coordinator and a client of it.
type fixture struct {
	protocol.Client
	t   *testing.T
	ctx context.Context
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	member, err := server.Join(server.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = member.Close() })
	return fixture{protocol.Of(member.Client), t, ctx}
}

// must unwraps the result of a step that only prepares a test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// post writes an entry, by default a passage on board b.
func (f fixture) post(e bb.Entry) bb.EntryID {
	if e.Kind == "" {
		e.Kind = bb.KindPassage
	}
	if e.Board == "" && e.Parent == 0 {
		e.Board = "b"
	}
	return must(f.Post(f.ctx, bb.Write{Entry: e})).ID
}

// team parses a team file whose model is the script.
func (f fixture) team(file string, script func(llmtest.Request) llmtest.Reply) *team.Team {
	model := "name: test\nmodel: {name: m, api_key_env: '', base_url: '" + llmtest.New(f.t, script).URL + "'}\n"
	return must(team.Parse("team.yaml", []byte(model+file)))
}

// run works a goal on board b to its end.
func (f fixture) run(team *team.Team, goal bb.Entry) bb.EntryID {
	goal.Board, goal.Kind = "b", bb.KindGoal
	run := must(f.Start(f.ctx, team.Rules(), goal)).ID
	ctx, stop := context.WithCancel(f.ctx)
	stopped := make(chan error)
	go func() {
		stopped <- must(agent.New(team, agent.Options{Slots: 4})).Work(ctx, f.Client.Client, run)
	}()
	for _, err := range f.Watch(ctx, bb.Filter{Run: run}, must(f.Entry(ctx, run)).Seq) {
		if must(f.Run(ctx, run)).Ended() || err != nil {
			break
		}
	}
	stop()
	<-stopped
	return run
}

// lastCall returns a run's newest call for a purpose.
func (f fixture) lastCall(run bb.EntryID, purpose string) (id bb.CallID) {
	for _, c := range must(protocol.Collect(f.Calls(f.ctx, bb.Filter{Run: run}))) {
		if c.Purpose == purpose {
			id = c.ID
		}
	}
	return id
}

// lease takes a task of team test, with no agent to announce it.
func (f fixture) lease(role string) protocol.Lease {
	return must(f.Lease(f.ctx, bb.Agent{ID: "a", Team: "test", Roles: []string{role}}))
}

func (f fixture) finish(l protocol.Lease, o protocol.Outcome) []bb.EntryID {
	return must(f.Task(f.ctx, must(l.Task.ID, f.Finish(f.ctx, l.Fence, o)))).Outputs
}

func writes(entries ...bb.Entry) (o protocol.Outcome) {
	for _, e := range entries {
		o.Entries = append(o.Entries, bb.Write{Entry: e})
	}
	return o
}

func says(text string) func(llmtest.Request) llmtest.Reply {
	return func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: text} }
}

// expect requires a reason, and words that its text or its setting must hold.
func (f fixture) expect(c Cause, reason string, words ...string) {
	f.t.Helper()
	for _, word := range append(words, "") {
		if c.Reason != reason || !strings.Contains(c.Text+" "+c.Setting, word) {
			f.t.Errorf("got %+v, want %s with %q", c, reason, words)
			return
		}
	}
}
