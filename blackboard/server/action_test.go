package server_test

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// paying starts a run whose one task is in the middle of an action.
func (f *fixture) paying() protocol.Lease {
	f.t.Helper()
	f.begin(solo, bb.Entry{})
	lease := f.lease("solo")
	_, err := f.Note(f.ctx, lease.Fence, bb.Entry{Kind: bb.KindToolCall, Text: "pay", Tags: []string{"key"}, VisibleTo: []string{"solo"}})
	check(f.t, err)
	return lease
}

func (f *fixture) askApproval(lease protocol.Lease, key string) {
	f.t.Helper()
	check(f.t, f.Finish(f.ctx, lease.Fence, protocol.Outcome{Approval: &protocol.Approval{Key: key, Tool: "pay"}}))
}

func (f *fixture) reply(r bb.Reply) {
	f.t.Helper()
	_, err := f.Reply(f.ctx, r)
	check(f.t, err)
}

func (f *fixture) onlyAsk() bb.Ask {
	f.t.Helper()
	asks, err := f.Inbox(f.ctx, bb.Filter{})
	if err != nil || len(asks) != 1 {
		f.t.Fatalf("the inbox has %+v (%v), want one ask", asks, err)
	}
	return asks[0]
}

// restored returns a second coordinator, on a backup of this one's board.
func (f *fixture) restored() *fixture {
	f.t.Helper()
	backup, g := filepath.Join(f.t.TempDir(), "backup.db"), &fixture{t: f.t, ctx: f.ctx, dir: f.t.TempDir()}
	_, err := server.Backup(f.ctx, f.Client.Client, backup)
	check(f.t, err)
	_, err = server.Restore(backup, g.dir, "")
	check(f.t, err)
	g.server = start(f.t, server.Options{Dir: g.dir})
	g.Client = protocol.Of(connect(f.t, bb.Options{Dir: g.dir}))
	return g
}

func TestNoDeadlineRefusesACallThatMayHaveRunSinceABackup(t *testing.T) {
	original := newFixture(t)
	original.begin(solo, bb.Entry{})
	approval := &protocol.Approval{Key: "k", Tool: "pay", Deadline: time.Hour}
	check(t, original.Finish(original.ctx, original.lease("solo").Fence, protocol.Outcome{Approval: approval}))
	f := original.restored()
	check(t, f.server.Close())
	f.server = start(t, server.Options{Dir: f.dir, Now: func() time.Time { return time.Now().Add(2 * time.Hour) }})
	if ask := f.onlyAsk(); ask.MayHaveRun == "" || !ask.Deadline.IsZero() {
		t.Errorf("the inbox has %+v", ask)
	}
}

func TestOnlyTheRunsOfABackupAreRestored(t *testing.T) {
	original := newFixture(t)
	original.begin(solo, bb.Entry{})
	f := original.restored()
	if original.lease("solo").Restored {
		t.Error("a backup marked the board that it was taken from")
	}
	f.restart()
	if !f.lease("solo").Restored {
		t.Error("the backup's run is not restored")
	}
	f.begin(solo, bb.Entry{})
	if f.lease("solo").Restored {
		t.Error("a new run is restored")
	}
	f.wantSound()
}

func TestApprovalsLapseInARestoreAndRefusalsStay(t *testing.T) {
	f := newFixture(t)
	f.begin(solo, bb.Entry{})
	decide := func(lease protocol.Lease, d protocol.Decision) {
		f.askApproval(lease, d.Key)
		if ask := f.onlyAsk(); ask.MayHaveRun != "" {
			t.Errorf("a new approval may have run: %s", ask.MayHaveRun)
		}
		f.reply(bb.Reply{Task: lease.Task.ID, Approve: &d.Approved})
	}
	refused, lapsed, fresh := protocol.Decision{Key: "a"}, protocol.Decision{Key: "b", Approved: true}, protocol.Decision{Key: "c", Approved: true}
	decide(f.lease("solo"), refused)
	decide(f.lease("solo"), lapsed)
	f = f.restored()
	decide(f.lease("solo"), fresh)

	m, err := f.Material(f.ctx, f.lease("solo").Fence, protocol.Query{})
	check(t, err)
	var got []protocol.Decision
	for _, e := range m.Journal {
		if d, found := protocol.DecisionIn(e); found {
			got = append(got, d)
		}
	}
	if want := []protocol.Decision{refused, fresh}; !reflect.DeepEqual(got, want) {
		t.Errorf("the journal has the decisions %v, want %v", got, want)
	}
	f.wantSound()
}

func TestAnApprovalThatWaitedInABackupMayHaveRun(t *testing.T) {
	f := newFixture(t)
	f.begin(solo, bb.Entry{})
	f.askApproval(f.lease("solo"), "key")
	f = f.restored()
	ask := f.onlyAsk()
	if ask.Reason != bb.AskApproval || ask.MayHaveRun != protocol.AfterRestore || ask.Key != "key" {
		t.Errorf("the ask is %+v", ask)
	}
	f.reply(bb.Reply{Task: ask.ID, Text: "It was paid on Monday."})
	wantTexts(t, "results", collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{bb.KindToolResult}})), "It was paid on Monday.")
	f.wantSound()
}

func TestAStoppedActionOutlastsARestoreAndAPrune(t *testing.T) {
	f := newFixture(t)
	_, err := f.Cancel(f.ctx, f.paying().Task.Run)
	check(t, err)
	f = f.restored()
	if ask := f.onlyAsk(); ask.Reason != bb.AskUnknown || !ask.Stopped {
		t.Errorf("the ask is %+v", ask)
	}
	f.wantSound()
	f.wantPruned(bb.Pruning{}, bb.Pruned{})
	f.reply(bb.Reply{Task: f.onlyAsk().ID, Text: "It was paid on Monday."})
	f.wantPruned(bb.Pruning{}, bb.Pruned{Runs: 1, Entries: 3, Tasks: 1})
}

func TestALimitedCallerLearnsNothingOfAnAction(t *testing.T) {
	f := newFixture(t)
	lease, limited := f.paying(), protocol.As(f.ctx, protocol.Caller{})
	check(t, f.Release(f.ctx, lease.Fence))
	if task, err := f.Task(limited, lease.Task.ID); err != nil || task.Action != 0 || task.Reason != "" {
		t.Errorf("it reads the task as %+v (%v)", task, err)
	}
	if run, err := f.Run(limited, lease.Task.Run); err != nil || run.Reason != "1 task waits for a person" {
		t.Errorf("it reads the run as %+v (%v)", run, err)
	}
	wantTexts(t, "entries", collect(t, f.Entries(limited, bb.Filter{})), "Go.")
	_, err := f.Inbox(limited, bb.Filter{})
	wantError(t, err, bb.ErrInvalid, "not open to you")
}
