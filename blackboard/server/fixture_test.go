package server_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// There is a stored board of each format, with a dump of what a client read from it. Every later version must
// open it whole. Neither file is ever written again.
const newestFormat = 2

func fixtureFiles(format int) (board, dump string) {
	return fmt.Sprintf("testdata/format%d.db.gz", format), fmt.Sprintf("testdata/format%d.json", format)
}

// fixtureNow keeps the stored timers and deadlines from coming due.
func fixtureNow() time.Time { return time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC) }

var writeFixture = flag.Bool("write-fixture", false, "make the newest format's board file in testdata, unless there is one")

func TestEveryFormatOpensWhole(t *testing.T) {
	if *writeFixture {
		makeFixture(t)
	}
	for format := 1; format <= newestFormat; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) { opensWhole(t, format) })
	}
}

func opensWhole(t *testing.T, format int) {
	f := openFixture(t, format)
	_, dump := fixtureFiles(format)
	golden, err := os.ReadFile(dump)
	check(t, err)
	if diff := cmp.Diff(decoded(t, golden), decoded(t, f.dump())); diff != "" {
		t.Error(diff)
	}

	var open bb.Task
	for _, task := range collect(t, f.Tasks(f.ctx, bb.Filter{})) {
		if task.State == bb.TaskLeased {
			open = task
		}
	}
	f.finish(protocol.Lease{Fence: protocol.Fence{Task: open.ID, Token: open.Token}}, bb.Entry{Text: "first"})
	f.finish(f.lease("researcher"), bb.Entry{Text: "second"})
	gather := f.lease("writer")
	material, err := f.Material(f.ctx, gather.Fence, protocol.Query{})
	check(t, err)
	wantTexts(t, "gathered", material.Inputs, "first", "second")
	wantTexts(t, "history", material.History, "They asked about leases.")
	f.finish(gather, bb.Entry{Text: "both"})
	if run, err := f.Run(f.ctx, open.Run); err != nil || run.State != bb.RunDone {
		t.Errorf("the open run: %+v, %v", run, err)
	}
	if e := f.post(bb.Entry{Board: "queue", Kind: bb.KindGoal, Text: "new"}); e.Run != e.ID {
		t.Error("the attached team did not wake")
	}
	f.wantSound()
	check(t, f.server.Close())
	db, err := bolt.Open(filepath.Join(f.dir, "board.db"), 0, &bolt.Options{ReadOnly: true})
	check(t, err)
	defer db.Close()
	check(t, db.View(func(tx *bolt.Tx) error {
		if now := string(tx.Bucket([]byte("meta")).Get([]byte("format"))); now != fmt.Sprint(newestFormat) {
			t.Errorf("the file now has format %s, and the newest fixture has format %d", now, newestFormat)
		}
		return nil
	}))
}

// Format 1 does not record what a task saw, so its notice might quote anything.
func TestStoredNoticesAreClosedToALimitedCaller(t *testing.T) {
	f := openFixture(t, 1)
	notices := collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{bb.KindNotice}}))
	wantTexts(t, "notices", notices, "task t1 (solo, on e9) failed: it broke", "task t2 (solo, on e11) escalated: which year?")

	ctx := protocol.As(f.ctx, protocol.Caller{})
	byID, _ := f.Entry(ctx, notices[0].ID)
	view, err := f.Retrieve(ctx, protocol.Query{Board: "queue", Text: "broke year", Kinds: []string{bb.KindNotice}, Limit: 5})
	check(t, err)
	answers, err := json.Marshal([]any{
		byID, view, collect(t, f.Entries(ctx, bb.Filter{})), collect(t, f.Runs(ctx, bb.Filter{})),
	})
	check(t, err)
	if bytes.Contains(answers, []byte("it broke")) || bytes.Contains(answers, []byte("which year?")) {
		t.Errorf("a limited caller read %s", answers)
	}
}

func openFixture(t *testing.T, format int) *fixture {
	board, _ := fixtureFiles(format)
	packed, err := os.ReadFile(board)
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(r)
	check(t, err)
	f := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}
	path := filepath.Join(f.dir, "board.db")
	check(t, os.WriteFile(path, data, 0o600))
	if report, err := server.Verify(path); err != nil || len(report.Problems) > 0 {
		t.Fatal(report.Problems, err)
	}
	f.server = start(t, server.Options{Dir: f.dir, Lease: time.Hour, Now: fixtureNow})
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	return f
}

// dump is all that a client can read, but for the times that opening the file renews.
func (f *fixture) dump() []byte {
	t, ctx, all := f.t, f.ctx, bb.Filter{History: true}
	runs, tasks := collect(t, f.Runs(ctx, all)), collect(t, f.Tasks(ctx, all))
	for i := range runs {
		if !runs[i].Ended() {
			runs[i].Updated = time.Time{}
		}
	}
	for i := range tasks {
		tasks[i].Due = time.Time{}
	}
	var receipts []bb.Receipt
	for _, c := range collect(t, f.Calls(ctx, all)) {
		r, err := f.Receipt(ctx, c.ID)
		check(t, err)
		receipts = append(receipts, r)
	}
	seq, err := f.Seq(ctx)
	check(t, err)
	var changes []bb.Change
	for change, err := range f.Watch(ctx, all, 0) {
		check(t, err)
		if changes = append(changes, change); change.Seq == seq {
			break
		}
	}
	boards, err := f.Boards(ctx)
	check(t, err)
	files, err := f.Documents(ctx, "docs", "")
	check(t, err)
	documents := map[string]string{}
	for _, d := range files {
		documents[d.Name] = d.Digest
	}
	pinned, err := f.Retrieve(ctx, protocol.Query{Board: "b", Limit: -1})
	check(t, err)
	nearest, err := f.Retrieve(ctx, protocol.Query{Board: "docs", Model: "m", Vector: []float32{0, 1}, Text: "zzz", Limit: 1})
	check(t, err)
	inbox, err := f.Inbox(ctx, bb.Filter{})
	check(t, err)
	tokens, err := f.Tokens(ctx)
	check(t, err)
	data, err := json.MarshalIndent(map[string]any{
		"tokens": append([]bb.Token(nil), tokens...), "timers": collect(t, f.Timers(ctx, bb.TimerFilter{})),
		"boards": boards, "entries": collect(t, f.Entries(ctx, all)), "runs": runs, "tasks": tasks, "receipts": receipts,
		"changes": changes, "documents": documents, "pinned": pinned, "nearest": found(nearest.Hits), "inbox": inbox,
	}, "", " ")
	check(t, err)
	return append(data, '\n')
}

// decoded leaves out blank fields, so that a later version may add some.
func decoded(t *testing.T, data []byte) (value any) {
	check(t, json.Unmarshal(data, &value))
	for next := []any{value}; len(next) > 0; next = next[1:] {
		switch v := next[0].(type) {
		case []any:
			next = append(next, v...)
		case map[string]any:
			maps.DeleteFunc(v, func(_ string, field any) bool { return field == nil || field == "" || field == false || field == 0.0 })
			for _, field := range v {
				next = append(next, field)
			}
		}
	}
	return value
}

func makeFixture(t *testing.T) {
	board, dump := fixtureFiles(newestFormat)
	for _, path := range []string{board, dump} {
		if _, err := os.Stat(path); err == nil {
			t.Fatalf("%s exists, and a fixture is never overwritten", path)
		}
	}
	f, now := &fixture{t: t, ctx: bounded(t), dir: t.TempDir()}, atomic.Pointer[time.Time]{}
	now.Store(new(fixtureNow().Add(-time.Hour)))
	f.server = start(t, server.Options{Dir: f.dir, Lease: 2 * time.Hour, Now: func() time.Time { return *now.Load() }})
	f.Client = protocol.Of(connect(t, bb.Options{Dir: f.dir}))
	_, err := f.ImportFiles(f.ctx, protocol.FileImport{
		Documents: []protocol.DocumentWrite{{Document: protocol.Document{Name: "old.md", Digest: "v1", Keys: []string{"old.md#1"}}}},
		Import:    bb.Import{Board: "old", Entries: []bb.Entry{{Kind: bb.KindPassage, Key: "old.md#1", Source: "old.md", Text: "To be pruned."}}},
	})
	check(t, err)
	_, err = f.ImportFiles(f.ctx, protocol.FileImport{Import: bb.Import{Board: "old"}, Documents: []protocol.DocumentWrite{{Document: protocol.Document{Name: "old.md"}}}})
	check(t, err)
	now.Store(new(fixtureNow()))
	_, err = f.Prune(f.ctx, bb.Pruning{OlderThan: time.Minute})
	check(t, err)
	f.erase(byID(f.post(bb.Entry{Text: "To be erased."}).ID))
	f.serveCustomers()
	f.useEveryTable()
	check(t, f.server.Close())
	_, _, err = server.Compact(f.dir)
	check(t, err)

	db, err := bolt.Open(filepath.Join(f.dir, "board.db"), 0, &bolt.Options{ReadOnly: true})
	check(t, err)
	defer db.Close()
	var packed bytes.Buffer
	check(t, db.View(func(tx *bolt.Tx) error {
		check(t, tx.ForEach(func(name []byte, table *bolt.Bucket) error {
			if first, _ := table.Cursor().First(); first == nil {
				return fmt.Errorf("the fixture leaves table %s empty", name)
			}
			return nil
		}))
		w := gzip.NewWriter(&packed)
		_, err := tx.WriteTo(w)
		return errors.Join(err, w.Close())
	}))
	check(t, os.MkdirAll("testdata", 0o755))
	check(t, os.WriteFile(board, packed.Bytes(), 0o644))
	check(t, os.WriteFile(dump, openFixture(t, newestFormat).dump(), 0o644))
}

// serveCustomers leaves a token, a timer, a day's spend, a packed receipt, and a call that awaits approval until a deadline.
func (f *fixture) serveCustomers() {
	t, ctx := f.t, f.ctx
	_, _, err := f.CreateToken(ctx, bb.Token{Name: "app", Can: []bb.Right{"read"}, Board: "desk"})
	check(t, err)
	rules := timedTeam()
	rules.Serial, rules.Handover, rules.Limits.Daily.Tokens = bb.SerialScoped, true, 1e6
	_, err = f.Attach(ctx, "desk", rules)
	check(t, err)

	goal := f.post(bb.Entry{Board: "desk", Scope: "ann", Kind: bb.KindGoal, Text: "Where is my \"parcel\"?\nIt was due on Monday, and 칠판 says nothing."})
	lease, used := f.lease("solo"), bb.Usage{PromptTokens: 70, CompletionTokens: 5, Cost: 0.1}
	call, err := f.Reserve(ctx, lease.Fence, bb.Receipt{
		Call: bb.Call{Purpose: "task", Reserved: used}, Included: []bb.Placement{{ID: goal.ID}},
		Request: `{"messages":[{"role":"user","content":"Where is my \"parcel\"?\n> It was due on Monday, and 칠판 says nothing."}]}`,
	})
	check(t, err)
	check(t, f.Settle(ctx, protocol.Settlement{Call: call, State: bb.CallDone, Usage: used, Response: bb.Response{Text: "On its way."}}))
	f.finish(lease, bb.Entry{Text: "On its way."})

	f.post(bb.Entry{Board: "desk", Scope: "bob", Kind: bb.KindGoal, Text: "Refund me."})
	check(t, f.Finish(ctx, f.lease("solo").Fence, protocol.Outcome{Approval: &protocol.Approval{Key: "k", Tool: "pay", Deadline: time.Hour, Arguments: []byte(`{"euros":100}`)}}))
	f.post(bb.Entry{Board: "desk", Scope: "cy", Kind: bb.KindGoal, Text: "Get me a person."})
	check(t, f.Finish(ctx, f.lease("solo").Fence, protocol.Outcome{Cannot: "they want a person"}))
}

func (f *fixture) useEveryTable() {
	t, ctx := f.t, f.ctx
	f.post(bb.Entry{Key: "owner", Text: "Kim"})
	f.post(bb.Entry{Key: "owner", Text: "Lee", Data: []byte(`{"since":2024}`), Tags: []string{"people"}, Author: "user", Confidence: new(0.5)})
	f.post(bb.Entry{Key: "owner", Scope: "acme", Text: "칠판", VisibleTo: []string{"writer"}})
	f.post(bb.Entry{Text: "Be brief.", Pinned: true})
	f.post(bb.Entry{Kind: bb.KindPlaybook, Text: "Cite first."})
	_, err := f.Retract(ctx, f.post(bb.Entry{Text: "A mistake."}).ID)
	check(t, err)
	_, err = f.ImportFiles(ctx, protocol.FileImport{
		Documents: []protocol.DocumentWrite{{Document: protocol.Document{Name: "a.md", Digest: "v1-abc", Keys: []string{"a.md#1", "a.md#2"}}}},
		Import: bb.Import{Board: "docs", Entries: []bb.Entry{
			{Kind: bb.KindPassage, Key: "a.md#1", Source: "a.md", Title: "Leases", Line: 1, EndLine: 2, Text: "Leases expire."},
			{Kind: bb.KindPassage, Key: "a.md#2", Source: "a.md", Line: 4, EndLine: 4, Text: "Gathers wait."},
		}},
	})
	check(t, err)
	passages := collect(t, f.Entries(ctx, bb.Filter{Board: "docs"}))
	check(t, f.Embed(ctx, "m", []protocol.Embedding{{Entry: passages[0].ID, Vector: []float32{1, 0}}, {Entry: passages[1].ID, Vector: []float32{0, 1}}}))
	_, err = f.Attach(ctx, "queue", solo)
	check(t, err)
	f.post(bb.Entry{Board: "queue", Kind: bb.KindGoal, Text: "Fail."})
	check(t, f.Finish(ctx, f.lease("solo").Fence, protocol.Outcome{Error: "it broke", Final: true}))
	f.post(bb.Entry{Board: "queue", Kind: bb.KindGoal, Text: "Escalate."})
	check(t, f.Finish(ctx, f.lease("solo").Fence, protocol.Outcome{Cannot: "which year?"}))
	done := f.answered("Do leases expire?", bb.Entry{Text: "Yes.", Cites: []bb.EntryID{passages[0].ID}})

	f.begin(team(role("planner", "goal", "question"), role("researcher", "question", "finding"), role("writer", "goal", "answer", "finding")), bb.Entry{Text: "And gathers?"})
	f.finish(f.lease("planner"), bb.Entry{Text: "What waits?"}, bb.Entry{Text: "For how long?"})
	lease := f.lease("researcher")
	_, err = f.Note(ctx, lease.Fence, bb.Entry{Kind: bb.KindEpisode, Text: "They asked about leases.", Covers: []bb.EntryID{done.ID, done.Result}})
	check(t, err)
	f.reserve(lease)
}
