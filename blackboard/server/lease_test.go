package server_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func TestASilentAgentLosesItsTask(t *testing.T) {
	f := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
	var passed atomic.Int64
	f.server = start(t, server.Options{Dir: f.dir, Lease: time.Hour, Now: func() time.Time { return time.Now().Add(time.Duration(passed.Load())) }})
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	rules := team(role("writer", "goal", "answer"))
	rules.Limits.Time = 24 * time.Hour
	run := f.begin(rules, bb.Entry{})
	silent := f.lease("writer")
	passed.Store(int64(time.Hour))
	for change, err := range f.Watch(f.ctx, bb.Filter{Run: run.ID}, 4) {
		if check(t, err); change.State == string(bb.TaskReady) {
			break
		}
	}
	f.restart()
	next := f.lease("writer")
	f.restart()

	wantError(t, f.Finish(f.ctx, silent.Fence, protocol.Outcome{}), bb.ErrLeaseLost, "has gone to")
	check(t, f.Renew(f.ctx, next.Fence))
	f.finish(next, bb.Entry{Text: "answer"})
	if run, err := f.Run(f.ctx, run.ID); err != nil || run.State != bb.RunDone {
		t.Errorf("the run is %s: %v", run.State, err)
	}
}

func TestRunsTakeTurnsWhateverOtherAgentsLease(t *testing.T) {
	f := newFixture(t)
	rules := team(role("clerk", "goal", "memo"), role("reader", "question", "finding"), role("sorter", "item", "label"))
	var runs []bb.EntryID
	for _, kind := range []string{"question", "question", "item"} {
		run := f.begin(rules, bb.Entry{})
		runs = append(runs, run.ID)
		for range 4 {
			f.post(bb.Entry{Parent: run.ID, Kind: kind})
		}
	}
	var served []bb.EntryID
	for range 4 {
		served = append(served, f.lease("reader").Task.Run)
		f.lease("sorter")
	}
	if want := slices.Repeat(runs[:2], 2); !slices.Equal(served, want) {
		t.Errorf("the reader served runs %v, want %v", served, want)
	}
}

func TestAnAgentThatCouldNeverGetATaskIsRefused(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithTimeout(f.ctx, 20*time.Second)
	defer cancel()
	for _, agent := range []bb.Agent{{Team: "team"}, {Roles: []string{"writer"}}, {Team: "team", Roles: []string{"a b"}}} {
		_, err := f.Lease(ctx, agent)
		wantError(t, err, bb.ErrInvalid, "")
	}
}

func TestLeaseEndsWithItsContextsOwnError(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := protocol.Of(connect(t, bb.Options{Dir: t.TempDir()})).Lease(ctx, bb.Agent{Team: "team", Roles: []string{"writer"}})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestACallBeyondTheLimitLosesTheLease(t *testing.T) {
	f := newFixture(t)
	rules := team(role("writer", "goal", "answer"))
	rules.Limits.Tokens = 10
	run := f.begin(rules, bb.Entry{})
	_, err := f.Reserve(f.ctx, f.lease("writer").Fence, bb.Receipt{Call: bb.Call{Reserved: bb.Usage{CompletionTokens: 11}}})
	wantError(t, err, bb.ErrLeaseLost, "limit")
	if run, err := f.Run(f.ctx, run.ID); err != nil || run.State != bb.RunLimit {
		t.Errorf("the run is %s: %v", run.State, err)
	}
}

func TestAgentsAreListedWithTheirTasks(t *testing.T) {
	f := newFixture(t)
	f.begin(team(role("writer", "goal", "answer")), bb.Entry{})
	f.lease("writer")
	for _, agent := range []bb.Agent{{ID: "agent", Slots: 1}, {ID: "left", Slots: 1}, {ID: "left"}} {
		check(t, f.Announce(f.ctx, agent))
	}
	agents, err := f.Agents(f.ctx)
	if err != nil || len(agents) != 1 || agents[0].State != "busy" || !slices.Equal(agents[0].Tasks, []bb.TaskID{1}) {
		t.Errorf("got %+v, %v", agents, err)
	}
}

func TestAFinishHandsOutTheNextLeaseOnce(t *testing.T) {
	f := newFixture(t)
	f.begin(team(role("planner", "goal", "question"), role("reader", "question", "answer")), bb.Entry{})
	first, agent := f.lease("planner"), &bb.Agent{ID: "a", Team: "team", Roles: []string{"reader"}}
	questions := protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "one"}}, {Entry: bb.Entry{Text: "two"}}}}

	resent := wire.WithRequestID(f.ctx, "finish")
	var next *protocol.Lease
	for range 2 {
		var err error
		if next, err = f.FinishAndLease(resent, first.Fence, questions, agent); err != nil || next == nil || next.Entry.Text != "one" {
			t.Fatalf("the next lease is %+v (%v)", next, err)
		}
	}
	_, err := f.FinishAndLease(f.ctx, first.Fence, questions, agent)
	wantError(t, err, bb.ErrLeaseLost, "is done")

	last := f.lease("reader") // which the refused request did not take
	if none, err := f.FinishAndLease(f.ctx, next.Fence, protocol.Outcome{}, agent); err != nil || none != nil || last.Entry.Text != "two" {
		t.Errorf("after %q, the next lease is %+v (%v)", last.Entry.Text, none, err)
	}
}

func TestAResentRequestGetsNoLeaseOnAnErasedTask(t *testing.T) {
	f := newFixture(t)
	run := f.begin(solo, bb.Entry{})
	resent, agent := wire.WithRequestID(f.ctx, "lease"), bb.Agent{ID: "agent", Team: "team", Roles: []string{"solo"}}
	if lease, err := f.LeaseWithin(resent, 0, agent); err != nil || lease == nil {
		t.Fatalf("got %+v: %v", lease, err)
	}
	_, err := f.Erase(f.ctx, byID(run.ID))
	check(t, err)
	if lease, err := f.LeaseWithin(resent, 0, agent); err != nil || lease != nil {
		t.Errorf("got %+v: %v", lease, err)
	}
}
