package roles_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/roles"
)

// A desk is a team that talks with one customer, on a coordinator whose days a test can move on.
type desk struct {
	*testing.T
	board *bb.Client
	agent *roles.Agent
	model *llmtest.Server
	days  atomic.Int64
}

func newDesk(t *testing.T, budget int) *desk {
	t.Parallel()
	d := &desk{T: t, model: llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if ids := r.SourceIDs(); !strings.Contains(r.System(), "You condense") {
			_, rule, _ := strings.Cut(r.User(), "The rule is ")
			return llmtest.Reply{Text: fmt.Sprintf("We go by %.3s [%s].", rule, ids[0])}
		}
		if strings.Contains(r.User(), "go by old") {
			return llmtest.Reply{Text: "They were told old."}
		}
		return llmtest.Reply{Text: "They talked."}
	})}
	start := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	member, err := server.Join(server.Options{Dir: t.TempDir(), Now: func() time.Time { return start.AddDate(0, 0, int(d.days.Load())) }})
	d.must(err)
	t.Cleanup(func() { d.must(member.Close()) })
	d.board = member.Client

	team, err := roles.Parse("desk.yaml", fmt.Appendf(nil, `name: desk
result: answer
model: {base_url: %q, api_key_env: ""}
roles:
  clerk: {when: {kind: goal}, task: Answer., budget: %d, sees: {kinds: []}, writes: {kind: answer, cite: true}}
`, d.model.URL, budget))
	d.must(err)
	d.agent, err = roles.NewAgent(team, roles.AgentOptions{})
	d.must(err)
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) setRule(rule string) {
	_, err := d.board.Post(d.Context(), bb.Write{Entry: bb.Entry{Board: "b", Kind: "fact", Key: "rule", Pinned: true, Text: "The rule is " + rule}})
	d.must(err)
}

// done returns the last prompt of a run that has ended done.
func (d *desk) done(run bb.Run, err error) (bb.Run, string) {
	d.Helper()
	if d.must(err); run.State != bb.RunDone {
		d.Fatalf("run %s is %s: %s", run.ID, run.State, run.Reason)
	}
	requests := d.model.Requests()
	return run, requests[len(requests)-1].Prompt()
}

func (d *desk) ask(text string) (bb.Run, string) {
	return d.done(d.agent.Run(d.Context(), d.board, bb.Entry{Board: "b", Scope: "ann", Text: text}))
}

func TestARerunKeepsTheFirstRunsDate(t *testing.T) {
	d := newDesk(t, 2000)
	d.setRule("old")
	first, _ := d.ask("Which rule?")
	d.days.Add(3)
	second, _ := d.ask("Are you sure?")
	for range 2 {
		d.days.Add(3)
		if first, _ = d.done(d.agent.Rerun(t.Context(), d.board, first.ID)); first.Usage.Calls != 0 || first.Saved.Calls != 1 {
			t.Errorf("the first turn made %d calls, and reused %d", first.Usage.Calls, first.Saved.Calls)
		}
		if second, _ = d.done(d.agent.Rerun(t.Context(), d.board, second.ID)); second.Usage.Calls != 0 {
			t.Errorf("the second turn made %d calls", second.Usage.Calls)
		}
	}
	d.setRule("new")
	if _, prompt := d.done(d.agent.Rerun(t.Context(), d.board, first.ID)); !strings.Contains(prompt, "Today is 2026-03-01") || !strings.Contains(prompt, "is new") {
		t.Errorf("the rerun was asked:\n%s", prompt)
	}
}

func TestAnEpisodeNeitherHidesAStaleAnswerNorKeepsAReplacedOne(t *testing.T) {
	d := newDesk(t, 900)
	d.setRule("old")
	first, _ := d.ask("Which rule?")
	d.setRule("new")
	var prompt string
	turns := make([]bb.Run, 8)
	for i := range turns {
		turns[i], prompt = d.ask(fmt.Sprint("Question ", i, strings.Repeat(" and so on", 30)))
	}
	if !strings.Contains(prompt, "partly stale") || strings.Contains(prompt, "go by old") {
		t.Fatalf("a later turn was asked:\n%s", prompt)
	}
	for _, turn := range slices.Backward(turns) { // each sees its own history, and no episode of a later turn
		if again, _ := d.done(d.agent.Rerun(t.Context(), d.board, turn.ID)); again.Usage.Calls != 0 {
			t.Errorf("the rerun of %s made %d calls", turn.ID, again.Usage.Calls)
		}
	}
	if _, prompt = d.done(d.agent.Rerun(t.Context(), d.board, first.ID)); strings.Contains(prompt, "## Memory") {
		t.Errorf("the rerun of the first turn was asked:\n%s", prompt)
	}
	if _, prompt = d.ask("And now?"); strings.Contains(prompt, "stale") || strings.Contains(prompt, "told old") {
		t.Errorf("after the rerun, a turn was asked:\n%s", prompt)
	}
}
