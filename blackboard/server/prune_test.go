package server_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

var solo = team(role("solo", "goal", "answer"))

func (f *fixture) reserve(lease protocol.Lease) bb.CallID {
	f.t.Helper()
	id, err := f.Reserve(f.ctx, lease.Fence, bb.Receipt{
		Call:  bb.Call{Purpose: "task", Model: "m", Budget: 900, Reserved: bb.Usage{PromptTokens: 70, CompletionTokens: 30, Cost: 0.25}},
		Query: lease.Entry.Text, Tokens: 70, Layers: map[string]int{"task": 70}, Request: `{"model":"m"}`,
		Included: []bb.Placement{{ID: lease.Entry.ID, Layer: "task", Tokens: 9}},
	})
	check(f.t, err)
	return id
}

func (f *fixture) call(lease protocol.Lease) {
	f.t.Helper()
	usage := bb.Usage{PromptTokens: 70, CompletionTokens: 5, Cost: 0.1}
	check(f.t, f.Settle(f.ctx, protocol.Settlement{Call: f.reserve(lease), State: bb.CallDone, Usage: usage, Response: bb.Response{Reply: `{"text":"칠판"}`, Text: "칠판"}}))
}

// answered is a whole run, with one call.
func (f *fixture) answered(goal string, answer bb.Entry) bb.Run {
	f.t.Helper()
	run := f.begin(solo, bb.Entry{Text: goal})
	lease := f.lease("solo")
	f.call(lease)
	f.finish(lease, answer)
	run, err := f.Run(f.ctx, run.ID)
	check(f.t, err)
	return run
}

func (f *fixture) wantSound() server.Report {
	f.t.Helper()
	report, err := server.Backup(f.ctx, f.Client.Client, filepath.Join(f.t.TempDir(), "copy.db"))
	check(f.t, err)
	return report
}

func (f *fixture) wantPruned(p bb.Pruning, want bb.Pruned) {
	f.t.Helper()
	if p.OlderThan == 0 {
		p.OlderThan = time.Nanosecond
	}
	for _, p.DryRun = range []bool{true, false} {
		if got, err := f.Prune(f.ctx, p); err != nil || got != want {
			f.t.Fatalf("%+v gave %+v and %v, want %+v", p, got, err, want)
		}
	}
	f.wantSound()
}

func TestPruneSparesWhatIsInUse(t *testing.T) {
	f := newFixture(t)
	plain := f.answered("plain", bb.Entry{Text: "walrus"})
	check(t, f.Embed(f.ctx, "m", []protocol.Embedding{{Entry: plain.Result, Vector: []float32{1}}}))
	f.answered("replaced", bb.Entry{Key: "fact", Text: "v1"})
	last := f.answered("last version", bb.Entry{Key: "fact", Text: "v2"})
	_, err := f.Retract(f.ctx, last.Result)
	check(t, err)
	f.post(bb.Entry{Parent: f.answered("pinned", bb.Entry{Text: "a"}).ID, Pinned: true, Text: "pin"})
	far := f.answered("cited in turn", bb.Entry{Text: "a"})
	near := f.answered("cited", bb.Entry{Text: "a", Cites: []bb.EntryID{far.Result}})
	f.post(bb.Entry{Text: "walrus note", Cites: []bb.EntryID{near.Result}})

	f.begin(solo, bb.Entry{Text: "running"})
	lease := f.lease("solo")
	f.call(lease)
	episode, err := f.Note(f.ctx, lease.Fence, bb.Entry{Kind: bb.KindEpisode, Text: "walrus", Covers: []bb.EntryID{plain.ID, far.ID}})
	check(t, err)
	query := bb.Query{Board: "b", Text: "walrus"}
	collect(t, f.Hits(f.ctx, query)) // loads the index

	f.wantPruned(bb.Pruning{OlderThan: time.Hour}, bb.Pruned{})
	f.wantPruned(bb.Pruning{}, bb.Pruned{Runs: 2, Entries: 5, Tasks: 2, Calls: 2, Receipts: 4, InUse: 4})
	f.wantPruned(bb.Pruning{}, bb.Pruned{InUse: 4})

	wantTexts(t, "goals", collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{"goal"}})), "last version", "pinned", "cited in turn", "cited", "running")
	wantTexts(t, "hits", found(collect(t, f.Hits(f.ctx, query))), "walrus note")
	_, err = f.Entry(f.ctx, episode.ID)
	wantError(t, err, bb.ErrNotFound, "has been pruned")
	_, err = f.Retry(f.ctx, bb.Retry{Run: plain.ID})
	wantError(t, err, bb.ErrNotFound, "has been pruned")
	_, err = f.Receipt(f.ctx, 1)
	wantError(t, err, bb.ErrNotFound, "call c1 has been pruned")
	if r, err := f.Receipt(f.ctx, 3); err != nil || !r.Pruned || r.Request+r.Reply != "" || r.Usage.Calls != 1 {
		t.Errorf("a pruned receipt: %+v, %v", r, err)
	}
	if e := f.post(bb.Entry{Key: "fact", Text: "v3"}); e.Version != 3 || e.ID <= episode.ID {
		t.Errorf("%s is version %d", e.ID, e.Version)
	}
	for change, err := range f.Watch(f.ctx, bb.Filter{}, 1) {
		if check(t, err); change.Run != last.ID {
			t.Errorf("a watcher that is behind goes on with %+v", change)
		}
		break
	}
	f.finish(lease, bb.Entry{Text: "done"})
	f.wantSound()
}

func TestPruneByBoardAndOfReceiptsAlone(t *testing.T) {
	f := newFixture(t)
	f.answered("named", bb.Entry{Text: "a"})
	own, err := f.Start(f.ctx, solo, bb.Entry{Kind: bb.KindGoal, Text: "unnamed"})
	check(t, err)
	f.finish(f.lease("solo"), bb.Entry{Text: "a"})

	f.wantPruned(bb.Pruning{Receipts: true}, bb.Pruned{Receipts: 1})
	f.wantPruned(bb.Pruning{Board: own.Board}, bb.Pruned{Runs: 1, Entries: 2, Tasks: 1})
	f.wantPruned(bb.Pruning{}, bb.Pruned{Runs: 1, Entries: 2, Tasks: 1, Calls: 1})
	if boards, err := f.Boards(f.ctx); err != nil || len(boards) != 1 || boards[0].Name != "b" {
		t.Errorf("boards: %+v, %v", boards, err)
	}
	_, err = f.Prune(f.ctx, bb.Pruning{OlderThan: time.Hour, Board: "typo"})
	wantError(t, err, bb.ErrNotFound, "no board")
}

func TestABackupOfManyPiecesIsOneStateUnderWrites(t *testing.T) {
	f := newFixture(t)
	for range 5 {
		f.post(bb.Entry{Text: strings.Repeat("a", 1<<20)})
	}
	written := make(chan error)
	go func() {
		var err error
		for i := 0; i < 200 && err == nil; i++ {
			_, err = f.Post(f.ctx, note("more"))
		}
		written <- err
	}()
	if report := f.wantSound(); report.Entries < 5 || uint64(report.Entries) != report.Seq {
		t.Errorf("%+v", report)
	}
	check(t, <-written)
}
