package server_test

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func timedTeam() bb.Rules {
	rules := team(role("solo", "goal", "answer"))
	rules.Timers = []bb.Timer{{Name: "nudge", After: 24 * time.Hour, Since: []string{"answer"}, Post: bb.TimerPost{Kind: "silence", Text: "No word."}}}
	return rules
}

func TestTimerOutlastsAPruneARestoreAndRestarts(t *testing.T) {
	var hours atomic.Int64
	f := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
	open := func() {
		f.server = start(t, server.Options{Dir: f.dir, Now: func() time.Time { return time.Now().Add(time.Duration(hours.Load()) * time.Hour) }})
		f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
		_, err := f.Attach(f.ctx, "b", timedTeam())
		check(t, err)
	}
	fired := func(scope string) {
		for change, err := range f.Watch(f.ctx, bb.Filter{Board: "b"}, 0) {
			check(t, err)
			if e, _ := f.Entry(f.ctx, change.Entry); e.Kind == "silence" && e.Scope == scope {
				return
			}
		}
	}
	open()
	f.post(bb.Entry{Kind: "goal", Scope: "a"})
	f.finish(f.lease("solo"), bb.Entry{Text: "Yes."})
	hours.Add(2)
	if pruned, err := f.Prune(f.ctx, bb.Pruning{OlderThan: time.Hour}); err != nil || pruned.Runs != 1 {
		t.Fatal(pruned, err)
	}
	backup := filepath.Join(t.TempDir(), "backup.db")
	_, err := server.Backup(f.ctx, f.Client.Client, backup)
	check(t, err)
	f.dir = t.TempDir()
	_, err = server.Restore(backup, f.dir, "")
	check(t, err)

	hours.Add(100)
	open()
	fired("a")
	f.post(bb.Entry{Kind: "answer", Scope: "b"})
	check(t, f.server.Close())
	hours.Add(100)
	open()
	fired("b")
	wantTexts(t, "firings", collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{"silence"}})), "No word.", "No word.")
	f.wantSound()
}

func TestTimersAreListedInPages(t *testing.T) {
	f := newFixture(t)
	var all []string
	for _, board := range []string{"a", "b"} {
		_, err := f.Attach(f.ctx, board, timedTeam())
		check(t, err)
		batch := bb.Import{Board: board, Wake: true}
		for i := range 600 {
			batch.Entries = append(batch.Entries, bb.Entry{Kind: "answer", Text: "Yes.", Scope: fmt.Sprintf("x/%03d", i)})
			all = append(all, fmt.Sprintf("%s/x/%03d/nudge", board, i))
		}
		_, err = f.Import(f.ctx, batch)
		check(t, err)
	}
	for filter, want := range map[bb.TimerFilter][]string{
		{}: all, {Limit: 1001}: all[:1001], {Board: "b"}: all[600:], {After: all[598], Limit: 2}: all[599:601],
		{Scope: "x/007"}: {all[7], all[607]}, {Board: "a", Scope: "x/00"}: nil,
	} {
		var got []string
		for _, timer := range collect(t, f.Timers(f.ctx, filter)) {
			got = append(got, timer.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: got %d timers, want %d: %.200s", filter, len(got), len(want), fmt.Sprint(got))
		}
	}
	_, err := protocol.Collect(f.Timers(f.ctx, bb.TimerFilter{Board: "c"}))
	wantError(t, err, bb.ErrNotFound, `no board "c"`)
	_, err = protocol.Collect(f.Timers(f.ctx, bb.TimerFilter{After: "7"}))
	wantError(t, err, bb.ErrInvalid, "not the id of a timer")
}

func TestAttachRefusesABadTimer(t *testing.T) {
	f := newFixture(t)
	post := bb.TimerPost{Kind: "goal", Text: "Go."}
	for want, timers := range map[string][]bb.Timer{
		"needs either":    {{Name: "t", After: time.Hour, Post: post}},
		"never fires":     {{Name: "t", Cron: "0 0 31 4 *", Post: post}},
		"not a time zone": {{Name: "t", Cron: "@daily", Zone: "Local", Post: post}},
		"is empty":        {{Name: "t", Cron: "@daily", Post: bb.TimerPost{Kind: "goal"}}},
		"two timers":      {{Name: "t", Cron: "@daily", Post: post}, {Name: "t", Cron: "@daily", Post: post}},
	} {
		rules := timedTeam()
		rules.Timers = timers
		_, err := f.Attach(f.ctx, "b", rules)
		wantError(t, err, bb.ErrInvalid, want)
	}
}

func TestVerifyChecksTimers(t *testing.T) {
	for table, want := range map[string]string{"armed": "index armed_due has stray keys: 1", "armed_due": "index armed_due lacks timer b/a/nudge"} {
		f := newFixture(t)
		_, err := f.Attach(f.ctx, "b", timedTeam())
		check(t, err)
		f.post(bb.Entry{Kind: "answer", Scope: "a"})
		check(t, f.server.Close())
		path := filepath.Join(f.dir, "board.db")
		db, err := bolt.Open(path, 0o600, nil)
		check(t, err)
		check(t, db.Update(func(tx *bolt.Tx) error {
			bucket := tx.Bucket([]byte(table))
			last, value := bucket.Cursor().Last()
			checksum := binary.BigEndian.Uint32(value[len(value)-4:])
			check(t, bucket.SetSequence(bucket.Sequence()-uint64(checksum))) // as if the row had never been written
			return bucket.Delete(last)
		}))
		check(t, db.Close())
		if report, err := server.Verify(path); err != nil || !slices.Equal(report.Problems, []string{want}) {
			t.Errorf("without a key of %s: %q, %v", table, report.Problems, err)
		}
	}
}
