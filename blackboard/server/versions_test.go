package server_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// ofVersion is a team in which a goal wakes a reader, and then a writer.
func ofVersion(file string) bb.Rules {
	rules := team(role("reader", "goal", "finding"), role("writer", "finding", "answer"))
	rules.File = file
	return rules
}

func agentOf(file string) bb.Agent {
	return bb.Agent{ID: "of-" + file, Team: "team", Roles: []string{"reader", "writer"}, Slots: 1, File: file}
}

// newStillFixture has a clock that moves only when it is told to, so no agent drops off the list by itself.
func newStillFixture(t *testing.T) (f *fixture, advance func(time.Duration)) {
	t.Parallel()
	f = &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
	var passed atomic.Int64
	began := time.Now()
	f.server = start(t, server.Options{Dir: f.dir, Now: func() time.Time { return began.Add(time.Duration(passed.Load())) }})
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	return f, func(d time.Duration) { passed.Add(int64(d)) }
}

// awaitRollCall returns once the coordinator takes its list of agents to be complete.
func (f *fixture) awaitRollCall() {
	f.t.Helper()
	f.begin(ofVersion("nobody's"), bb.Entry{})
	lease, err := f.Lease(f.ctx, agentOf("another"))
	check(f.t, err)
	f.finish(lease)
}

// wantLease asks once, and requires a task of the given run, or none if that is zero.
func (f *fixture) wantLease(agent bb.Agent, run bb.EntryID) (lease protocol.Lease) {
	f.t.Helper()
	got, err := f.LeaseWithin(f.ctx, 0, agent)
	if check(f.t, err); got != nil {
		lease = *got
	}
	if lease.Task.Run != run || got != nil && lease.Task.File != agent.File {
		f.t.Fatalf("%s got %+v, want a task of run %d that records its version", agent.ID, lease.Task, run)
	}
	return lease
}

func TestATaskIsKeptOnlyForAnAgentThatCouldTakeIt(t *testing.T) {
	f, _ := newStillFixture(t)
	f.awaitRollCall()
	for name, c := range map[string]struct {
		change func(a *bb.Agent, run bb.EntryID)
		kept   bool
	}{
		"of its version":       {func(*bb.Agent, bb.EntryID) {}, true},
		"bound to its run":     {func(a *bb.Agent, run bb.EntryID) { a.Run = run }, true},
		"bound to another run": {func(a *bb.Agent, run bb.EntryID) { a.Run = run + 1 }, false},
		"with another role":    {func(a *bb.Agent, _ bb.EntryID) { a.Roles = []string{"writer"} }, false},
		"of another team":      {func(a *bb.Agent, _ bb.EntryID) { a.Team = "other" }, false},
		"of a third version":   {func(a *bb.Agent, _ bb.EntryID) { a.File = "third" }, false},
		"with no version":      {func(a *bb.Agent, _ bb.EntryID) { a.File = "" }, false},
		"that has left":        {func(a *bb.Agent, _ bb.EntryID) { a.Slots = 0 }, false},
	} {
		t.Log("an agent", name)
		for _, bound := range []bool{false, true} {
			run, rival, old := f.begin(ofVersion("new"), bb.Entry{}).ID, agentOf("new"), agentOf("old")
			c.change(&rival, run)
			check(t, f.Announce(f.ctx, rival))
			if bound {
				old.Run = run
			}
			if c.kept {
				f.wantLease(old, 0)
				f.wantLease(rival, run)
			} else {
				f.wantLease(old, run)
			}
		}
	}
}

func TestATaskWaitsForABusyAgentButNotForADeadOne(t *testing.T) {
	f, advance := newStillFixture(t)
	f.awaitRollCall()
	check(t, f.Announce(f.ctx, agentOf("new")))
	f.wantLease(agentOf("new"), f.begin(ofVersion("new"), bb.Entry{}).ID)
	second := f.begin(ofVersion("new"), bb.Entry{})
	f.wantLease(agentOf("old"), 0)
	advance(6 * time.Second)
	f.wantLease(agentOf("old"), second.ID)
}

func TestWorkersAndRunsWithNoVersionAreNeverKeptApart(t *testing.T) {
	f, _ := newStillFixture(t)
	check(t, f.Announce(f.ctx, agentOf("new")))
	f.wantLease(agentOf(""), f.begin(ofVersion("new"), bb.Entry{}).ID)
	f.wantLease(agentOf("old"), f.begin(ofVersion(""), bb.Entry{}).ID)
}

func TestANewCoordinatorHearsFromAllAgentsBeforeItMixesVersions(t *testing.T) {
	f, _ := newStillFixture(t)
	f.awaitRollCall()
	f.begin(ofVersion("new"), bb.Entry{})
	own := f.begin(ofVersion("old"), bb.Entry{})
	f.restart()
	f.wantLease(agentOf("old"), own.ID)
	f.wantLease(agentOf("old"), 0)
}

func TestTheLeaseThatComesWithAFinishPassesOverKeptTasks(t *testing.T) {
	f, _ := newStillFixture(t)
	f.awaitRollCall()
	check(t, f.Announce(f.ctx, agentOf("new")))
	var own []bb.EntryID
	for range 2 {
		f.begin(ofVersion("new"), bb.Entry{})
		own = append(own, f.begin(ofVersion("old"), bb.Entry{}).ID)
	}
	old, written := agentOf("old"), protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "Done."}}}}
	var served []bb.EntryID
	for lease := new(f.wantLease(old, own[0])); lease != nil; {
		served = append(served, lease.Task.Run)
		var err error
		lease, err = f.FinishAndLease(f.ctx, lease.Fence, written, &old)
		check(t, err)
	}
	if want := slices.Repeat(own, 2); !slices.Equal(served, want) {
		t.Errorf("it served runs %v, want %v", served, want)
	}

	alone := f.wantLease(old, f.begin(ofVersion("old"), bb.Entry{}).ID)
	if next, err := f.FinishAndLease(f.ctx, alone.Fence, written, &old); err != nil || next == nil || next.Task.Run != alone.Task.Run {
		t.Errorf("the task that the finish woke was not leased with it: %+v, %v", next, err)
	}
}
