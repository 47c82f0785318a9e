package explain

import (
	"errors"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func newRules() bb.Rules {
	return bb.Rules{Team: "test", Roles: []bb.Role{
		{Name: "planner", When: []string{"goal", "part"}, Where: `kind == "goal"`, Writes: "part"},
		{Name: "worker", When: []string{"part"}, Where: "data.skip != true", Writes: "finding"},
		{Name: "writer", When: []string{"goal"}, Gather: []string{"finding"}, Writes: "answer"},
	}}
}

func (f fixture) why(role string, id bb.EntryID, reason string, words ...string) Waking {
	f.t.Helper()
	w := must(Why(f.ctx, f.Client.Client, role, id))
	f.expect(w.Cause, reason, words...)
	return w
}

func TestWhyFollowsARun(t *testing.T) {
	f := newFixture(t)
	goal := must(f.Start(f.ctx, newRules(), bb.Entry{Board: "b", Kind: "goal", Text: "Go."})).ID
	f.why("planner", goal, "no_agent", "t1")
	f.why("worker", goal, "kind", "woken by part", "roles.worker.when.kind")
	if run := must(f.Run(f.ctx, goal)); run.Reason != "no agent holds role planner" || !run.LacksAgent {
		t.Errorf("the run's reason is %q", run.Reason)
	}
	must(0, f.Announce(f.ctx, bb.Agent{ID: "a", Team: "test", Roles: []string{"planner"}, Slots: 1}))
	f.why("planner", goal, "ready")
	if reason := must(protocol.Collect(f.Runs(f.ctx, bb.Filter{})))[0].Reason; reason != "" {
		t.Errorf("with an agent, the run's reason is %q", reason)
	}

	plan := f.lease("planner")
	f.why("planner", goal, "leased", "agent a")
	parts := f.finish(plan, writes(
		bb.Entry{Text: "one"}, bb.Entry{Text: "two"}, bb.Entry{Data: []byte(`{"skip":true}`)}, bb.Entry{Text: "hidden", VisibleTo: []string{"writer"}},
	))
	f.why("planner", goal, "ran", "it did run: t1 wrote e2, e3, e4, e5")
	f.why("planner", parts[0], "own_entry", "roles.planner.when.self")
	f.why("worker", parts[2], "where", "data.skip != true", `{"skip":true}`)
	f.why("worker", parts[3], "not_visible", "only to writer")
	if w := f.why("writer", goal, "gathering", "t3 (worker on e2: ready, with no agent), t4"); len(w.WaitsFor) != 2 {
		t.Errorf("the gather waits for %v", w.WaitsFor)
	}
	must(f.Import(f.ctx, bb.Import{Board: "b", Entries: []bb.Entry{{Kind: "part", Text: "quiet", Parent: goal}}}))
	f.why("worker", parts[3]+1, "imported")

	finding := f.finish(f.lease("worker"), writes(bb.Entry{Text: "found"}))[0]
	f.why("writer", finding, "kind", "ask about the entry above")
	f.finish(f.lease("worker"), protocol.Outcome{Cannot: "no source"})
	f.why("worker", parts[1], "escalated", "no source")
	f.why("writer", finding+1, "system", "notice")
	f.finish(f.lease("writer"), protocol.Outcome{})
	f.why("writer", goal, "ran", "wrote nothing")
	f.why("worker", f.post(bb.Entry{Kind: "part", Text: "late", Parent: goal}), "late", "escalated")
	f.why("worker", parts[3]+1, "imported")

	if _, err := Why(f.ctx, f.Client.Client, "wroker", goal); !errors.Is(err, bb.ErrNotFound) {
		t.Errorf("an unknown role gives %v", err)
	}
}

func TestWhyNamesTheLimit(t *testing.T) {
	f, rules := newFixture(t), newRules()
	rules.Limits.Tasks = 3
	goal := must(f.Start(f.ctx, rules, bb.Entry{Kind: "goal", Text: "Go."})).ID
	parts := f.finish(f.lease("planner"), writes(bb.Entry{Text: "one"}, bb.Entry{Text: "two"}, bb.Entry{Text: "three"}))
	f.why("writer", goal, "limit", "cancelled t2")
	for _, part := range parts {
		if w := f.why("worker", part, "limit", "limits.tasks (3)"); w.Setting != "limits.tasks" {
			t.Errorf("the setting is %q", w.Setting)
		}
	}
}

func TestWhyOutsideARun(t *testing.T) {
	f := newFixture(t)
	early := f.post(bb.Entry{Kind: "goal", Text: "early"})
	f.why("planner", early, "no_team", "attach")
	must(f.Attach(f.ctx, "b", newRules()))
	must(f.Import(f.ctx, bb.Import{Board: "b", Entries: []bb.Entry{{Kind: "goal", Text: "quiet"}}}))
	must(f.Attach(f.ctx, "b", newRules()))
	f.why("planner", early, "before_team")
	f.why("planner", early+1, "imported", "--wake")
	f.why("planner", f.post(bb.Entry{Kind: "goal", Text: "beneath", Parent: early}), "no_run")
	f.why("planner", f.post(bb.Entry{Text: "a passage"}), "kind")
}

func TestWhyAsksForAWorkerForAnExternalRole(t *testing.T) {
	f, rules := newFixture(t), newRules()
	rules.Roles[0].External = &bb.Contract{}
	goal := must(f.Start(f.ctx, rules, bb.Entry{Board: "b", Kind: "goal", Text: "Go."})).ID
	f.why("planner", goal, "no_agent", "no worker holds role planner of team test", "Python worker")
}
