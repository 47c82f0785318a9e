package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	secret   = "Zq7-hunter2-Xw"
	customer = "ann.lee-4711"
)

// contents is every byte in the folder's files, and every receipt and reply decompressed.
func (f *fixture) contents() (all []byte) {
	f.t.Helper()
	files, err := os.ReadDir(f.dir)
	check(f.t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(f.dir, file.Name()))
		check(f.t, err)
		all = append(all, data...)
	}
	f.wantSound() // so every stored receipt and reply has a call
	for _, call := range collect(f.t, f.Calls(f.ctx, bb.Filter{})) {
		receipt, err := f.Receipt(f.ctx, call.ID)
		check(f.t, err)
		data, err := json.Marshal(receipt)
		check(f.t, err)
		all = append(all, data...)
	}
	return all
}

func (f *fixture) wantNoTrace(texts ...string) {
	f.t.Helper()
	all := f.contents()
	for _, text := range texts {
		if i := bytes.Index(all, []byte(text)); i >= 0 {
			f.t.Errorf("the folder still has %q", all[max(i-150, 0):min(i+50, len(all))])
		}
	}
}

// erase requires that a dry run changes nothing and reports the same, and that the texts are there before and gone after.
func (f *fixture) erase(o bb.Erasure, texts ...string) bb.Erased {
	f.t.Helper()
	o.DryRun = true
	planned, err := f.Erase(f.ctx, o)
	check(f.t, err)
	before := f.contents()
	for _, text := range texts {
		if !bytes.Contains(before, []byte(text)) {
			f.t.Errorf("after a dry run the folder lacks %q", text)
		}
	}
	o.DryRun = false
	erased, err := f.Erase(f.ctx, o)
	check(f.t, err)
	if diff := cmp.Diff(planned, erased); diff != "" {
		f.t.Errorf("the dry run differs: %s", diff)
	}
	f.wantNoTrace(texts...)
	return erased
}

func byID(ids ...bb.EntryID) bb.Erasure { return bb.Erasure{Entries: ids} }

// showing is a receipt that has the entries' texts, in a form that no search for them would find.
func showing(entries ...bb.Entry) bb.Receipt {
	r := bb.Receipt{Call: bb.Call{Purpose: "task", Model: "m", Fingerprint: "f", Reserved: bb.Usage{PromptTokens: 70}}}
	for _, e := range entries {
		r.Seq, r.Query, r.Request = max(r.Seq, e.Seq), e.Text, r.Request+strings.ToUpper(e.Text)
		r.Included = append(r.Included, bb.Placement{ID: e.ID, Key: e.Key, Layer: "sources"})
	}
	return r
}

func echoing(call bb.CallID, text string) protocol.Settlement {
	return protocol.Settlement{Call: call, State: bb.CallRejected, Reason: text, Usage: bb.Usage{PromptTokens: 60}, Response: bb.Response{Reply: text, Text: text}}
}

// show makes a call that is shown the entries, and whose reply repeats the first.
func (f *fixture) show(lease protocol.Lease, entries ...bb.Entry) bb.CallID {
	f.t.Helper()
	call, err := f.Reserve(f.ctx, lease.Fence, showing(entries...))
	check(f.t, err)
	check(f.t, f.Settle(f.ctx, echoing(call, entries[0].Text)))
	return call
}

func (f *fixture) noted(lease protocol.Lease, e bb.Entry) bb.Entry {
	f.t.Helper()
	e, err := f.Note(f.ctx, lease.Fence, e)
	check(f.t, err)
	return e
}

var refund = bb.Entry{Kind: bb.KindToolCall, Text: "refund", Title: secret, Data: []byte(`"` + secret + `"`), Tags: []string{"k1"}}

func (f *fixture) runNow(id bb.EntryID) bb.Run {
	f.t.Helper()
	run, err := f.Run(f.ctx, id)
	check(f.t, err)
	return run
}

func wantIDs(t *testing.T, what string, got []bb.EntryID, want ...bb.EntryID) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestErasingAScopeLeavesNoByteOfIt(t *testing.T) {
	f := newFixture(t)
	f.useEveryTable()
	others := f.dump()

	var notes []bb.Entry
	for i := range 300 { // enough for branch pages
		notes = append(notes, bb.Entry{Kind: "note", Key: fmt.Sprint("key-", secret, i/2), Source: "cv-" + secret, Text: fmt.Sprint(secret, i)})
	}
	_, err := f.ImportFiles(f.ctx, protocol.FileImport{
		Import:    bb.Import{Board: "b", Scope: customer, Entries: notes},
		Documents: []protocol.DocumentWrite{{Scope: customer, Document: protocol.Document{Name: "cv-" + secret, Digest: "d"}}},
	})
	check(t, err)
	done := f.begin(solo, bb.Entry{Scope: customer, Text: secret})
	lease := f.lease("solo")
	f.show(lease, lease.Entry)
	check(t, f.Embed(f.ctx, "m", []protocol.Embedding{{Entry: done.ID, Vector: []float32{1.0 / 3, 1.0 / 3}}}))
	f.noted(lease, refund)
	f.noted(lease, bb.Entry{Kind: bb.KindToolResult, Text: secret, Tags: []string{"k1"}})
	f.noted(lease, bb.Entry{Kind: bb.KindEpisode, Text: secret, Covers: []bb.EntryID{done.ID}})
	check(t, f.Finish(f.ctx, lease.Fence, protocol.Outcome{Cannot: secret}))
	f.post(bb.Entry{Scope: done.ID.String() + "/row-" + secret, Kind: bb.KindPassage, Text: secret})
	f.post(bb.Entry{Parent: done.ID, Kind: bb.KindItem, Text: secret})
	f.begin(solo, bb.Entry{Scope: customer, Text: secret})
	check(t, f.Finish(f.ctx, f.lease("solo").Fence, protocol.Outcome{Approval: &protocol.Approval{Key: "k", Tool: "refund", Arguments: refund.Data}}))
	live := f.begin(solo, bb.Entry{Scope: customer, Text: secret})
	lease = f.lease("solo")
	call, err := f.Reserve(f.ctx, lease.Fence, showing(lease.Entry))
	check(t, err)
	search := func() []bb.Entry {
		hits, err := f.Search(f.ctx, bb.Query{Board: "b", Text: "hunter2"})
		check(t, err)
		return found(hits)
	}
	if len(search()) == 0 {
		t.Fatal("search finds nothing to begin with")
	}

	origins := fmt.Sprintf("\n{\"run\":%q,\"each\":[%q]}\n\n{\"run\":\"e9\",\"team\":\"kept.yaml\"}\n\n{\"docs\":%[2]q", done.ID, secret)
	check(t, os.WriteFile(filepath.Join(f.dir, "origins.jsonl"), []byte(origins), 0o600))
	check(t, os.WriteFile(filepath.Join(f.dir, "board.db.123.partial"), []byte(secret), 0o600))

	const vector = "\xab\xaa\xaa\x3e\xab\xaa\xaa\x3e"
	erased := f.erase(bb.Erasure{Board: "b", Scope: customer}, secret, strings.ToUpper(secret), customer, vector)
	if len(erased.Entries) != 310 || len(erased.Runs) != 3 || erased.Stopped != 2 || erased.Tasks != 3 || erased.Calls != 2 || len(erased.Derived) != 0 {
		t.Errorf("got %+v", erased)
	}

	wantError(t, f.Settle(f.ctx, echoing(call, secret)), bb.ErrNotFound, "no call")
	_, err = f.Note(f.ctx, lease.Fence, refund)
	wantError(t, err, bb.ErrLeaseLost, "")
	_, err = f.Reserve(f.ctx, lease.Fence, showing(lease.Entry))
	wantError(t, err, bb.ErrLeaseLost, "")
	wantError(t, f.Finish(f.ctx, lease.Fence, protocol.Outcome{Error: secret}), bb.ErrLeaseLost, "")
	_, err = f.Wait(f.ctx, live.ID)
	wantError(t, err, bb.ErrNotFound, "")
	f.wantNoTrace(secret, customer)
	wantTexts(t, "hits", search())
	if !bytes.Contains(f.contents(), []byte("kept.yaml")) {
		t.Error("another run lost its origin")
	}

	f.post(bb.Entry{Board: "later"}) // a dump reads up to the last change
	var before, after map[string][]json.RawMessage
	_, _ = json.Unmarshal(others, &before), json.Unmarshal(f.dump(), &after) // its documents are no list
	for _, list := range []string{"entries", "tasks", "receipts", "changes", "inbox"} {
		if n := len(before[list]); n == 0 || len(after[list]) > n+1 || !cmp.Equal(before[list], after[list][:n]) {
			t.Errorf("the other %s have changed: %s", list, cmp.Diff(before[list], after[list]))
		}
	}
}

func TestARetractedPasswordGoesFromTheReceiptsOfRunsThatStay(t *testing.T) {
	f := newFixture(t)
	old := f.post(bb.Entry{Key: "login-" + secret, Text: "first " + secret})
	password := f.post(bb.Entry{Key: old.Key, Text: "second " + secret})
	run := f.begin(solo, bb.Entry{Scope: "bob"})
	lease := f.lease("solo")
	shown := f.show(lease, old)
	f.noted(lease, bb.Entry{Kind: bb.KindVerdict, Text: secret})
	f.finish(lease, bb.Entry{Text: "See the login.", Cites: []bb.EntryID{password.ID, run.ID}})
	escalated := f.begin(solo, bb.Entry{})
	lease = f.lease("solo")
	f.show(lease, password)
	check(t, f.Finish(f.ctx, lease.Fence, protocol.Outcome{Cannot: secret}))
	f.begin(solo, bb.Entry{})
	lease = f.lease("solo")
	whole := showing(lease.Entry)
	whole.Omitted, whole.Query = showing(password).Included, secret
	omitted, err := f.Reserve(f.ctx, lease.Fence, whole)
	check(t, err)
	_, err = f.Retract(f.ctx, password.ID)
	check(t, err)
	run = f.runNow(run.ID)

	erased := f.erase(byID(password.ID), secret, strings.ToUpper(secret))
	wantIDs(t, "derived", erased.Derived, run.Result)
	if now := f.runNow(run.ID); now.State != bb.RunDone || now.Usage != run.Usage || now.Result != run.Result || !now.Updated.Equal(run.Updated) {
		t.Errorf("the run was %+v, and is %+v", run, now)
	}
	if r, err := f.Receipt(f.ctx, shown); err != nil || !r.Erased || !r.Pruned || r.Fingerprint != "" || r.Usage.PromptTokens != 60 {
		t.Errorf("the receipt that showed it: %+v, %v", r, err)
	}
	if r, err := f.Receipt(f.ctx, omitted); err != nil || r.Erased || r.Request != whole.Request || len(r.Notes) != 1 {
		t.Errorf("the receipt that left it out: %+v, %v", r, err)
	}
	answer, err := f.Entry(f.ctx, run.Result)
	check(t, err)
	wantIDs(t, "cites", answer.Cites, run.ID)
	if inbox, err := f.Inbox(f.ctx, bb.Filter{Run: escalated.ID}); err != nil || len(inbox) != 1 || !strings.Contains(inbox[0].Text, "erased") {
		t.Errorf("the inbox: %+v, %v", inbox, err)
	}
	f.finish(lease, bb.Entry{Text: "It has kept its lease."})
}

func TestWorkUnderWayDoesNotBringAnEntryBack(t *testing.T) {
	f := newFixture(t)
	password := f.post(bb.Entry{Text: secret})
	var leases []protocol.Lease
	for range 4 {
		f.begin(solo, bb.Entry{})
		leases = append(leases, f.lease("solo"))
	}
	calling, reading, querying, acting := leases[0], leases[1], leases[2], leases[3]
	f.show(reading, reading.Entry)
	f.show(querying, querying.Entry)
	call, err := f.Reserve(f.ctx, calling.Fence, showing(password))
	check(t, err)
	f.noted(querying, bb.Entry{Kind: bb.KindToolCall, Text: "query", Tags: []string{"k1", protocol.TagRepeatable}})
	f.show(acting, password)
	started := f.noted(acting, refund)

	f.erase(byID(password.ID), secret)
	check(t, f.Settle(f.ctx, echoing(call, secret)))
	_, err = f.Reserve(f.ctx, reading.Fence, showing(password))
	wantError(t, err, bb.ErrConflict, "e1 was erased after")
	for _, lease := range []protocol.Lease{calling, querying, acting} {
		_, err = f.Note(f.ctx, lease.Fence, bb.Entry{Kind: bb.KindToolResult, Text: secret})
		wantError(t, err, bb.ErrLeaseLost, "")
	}
	f.wantNoTrace(secret, strings.ToUpper(secret))

	if again := f.lease("solo"); again.Task.Attempts != 1 {
		t.Errorf("a task that was handed back is at attempt %d", again.Task.Attempts)
	}
	inbox, err := f.Inbox(f.ctx, bb.Filter{})
	if check(t, err); len(inbox) != 1 || inbox[0].Reason != bb.AskUnknown || inbox[0].Tool != "refund" || inbox[0].Key != "k1" {
		t.Fatalf("the inbox: %+v", inbox)
	}
	if task, err := f.Reply(f.ctx, bb.Reply{Task: acting.Task.ID, Text: "It was paid."}); err != nil || task.Redo["refund"] != started.ID {
		t.Errorf("the task that acted: %+v, %v", task, err)
	}
}

func TestErasingAnItemNamesTheReportAndLetsTheRunGoOn(t *testing.T) {
	rules := team(role("poster", "goal", "none"), role("clerk", "item", "finding"), role("writer", "goal", "answer", "finding"))
	for _, finished := range []bool{false, true} {
		f := newFixture(t)
		run := f.begin(rules, bb.Entry{})
		scope := run.ID.String() + "/" + customer
		f.post(bb.Entry{Scope: scope, Kind: bb.KindPassage, Key: "p", Text: secret})
		item := f.post(bb.Entry{Parent: run.ID, Scope: scope, Kind: bb.KindItem, Text: secret})
		f.post(bb.Entry{Parent: run.ID, Scope: "bob", Kind: bb.KindItem})
		f.finish(f.lease("poster"))
		lease := f.lease("clerk")
		f.show(lease, item)
		f.noted(lease, refund)
		f.noted(lease, bb.Entry{Kind: bb.KindToolResult, Text: secret, Tags: []string{"k1"}})
		f.finish(f.lease("clerk"), bb.Entry{Text: "About Bob."})
		var derived []bb.EntryID
		if finished {
			f.finish(lease, bb.Entry{Text: secret})
			writer := f.lease("writer")
			f.noted(writer, bb.Entry{Kind: bb.KindToolResult, Text: secret})
			f.finish(writer, bb.Entry{Text: "A report."})
			derived = append(derived, f.runNow(run.ID).Result)
		}
		check(t, os.WriteFile(filepath.Join(f.dir, "origins.jsonl"), fmt.Appendf(nil, `{"run":"e1","each":[%q]}`+"\n", secret), 0o600))

		wantIDs(t, "derived", f.erase(byID(item.ID), secret, strings.ToUpper(secret)).Derived, derived...)
		if !finished {
			f.finish(f.lease("writer"), bb.Entry{Text: "A report."})
		}
		if now := f.runNow(run.ID); now.State != bb.RunDone || now.Tasks != 3 || now.Usage.PromptTokens != 60 {
			t.Errorf("got %+v", now)
		}
		f.wantSound()
	}
}

func TestErasingAnOutputTakesItsCorrectionAndItsCopiesInReruns(t *testing.T) {
	f := newFixture(t)
	rules := team(role("solo", "goal", "answer"))
	rules.Roles[0].Output = &bb.Contract{}
	run := f.begin(rules, bb.Entry{Text: "Question " + customer})
	lease := f.lease("solo")
	call, err := f.Reserve(f.ctx, lease.Fence, showing(lease.Entry))
	check(t, err)
	check(t, f.Settle(f.ctx, echoing(call, secret)))
	f.finish(lease, bb.Entry{Text: secret})
	corrected, err := f.Correct(f.ctx, bb.Correction{Entry: f.runNow(run.ID).Result, Text: "Better " + secret})
	check(t, err)
	rerun, err := f.Rerun(f.ctx, protocol.Rerun{Run: run.ID, Rules: rules})
	check(t, err)
	lease = f.lease("solo")
	_, err = f.Reuse(f.ctx, lease.Fence, bb.Receipt{Call: bb.Call{Reuses: call, State: bb.CallDone}, Response: bb.Response{Text: secret}})
	check(t, err)
	f.finish(lease, bb.Entry{Text: secret})

	if erased := f.erase(byID(corrected.ID), secret); len(erased.Entries) != 4 || erased.Receipts != 2 {
		t.Errorf("got %+v", erased)
	}
	if now := f.runNow(rerun.ID); now.State != bb.RunStalled || now.Reason != "its result was erased" {
		t.Errorf("got %+v", now)
	}
	again, err := f.Rerun(f.ctx, protocol.Rerun{Run: rerun.ID, Rules: rules})
	check(t, err)
	if reusable, err := f.Reusable(f.ctx, f.lease("solo").Fence, "f"); err != nil || reusable != nil {
		t.Errorf("a rerun was offered %+v, %v", reusable, err)
	}
	wantIDs(t, "runs", f.erase(byID(rerun.ID), customer).Runs, run.ID, rerun.ID, again.ID)
}

func TestErasingTakesTheResultsOfQueriesOverAnEntry(t *testing.T) {
	f := newFixture(t)
	row := f.post(bb.Entry{Kind: "order", Scope: "ann", Text: secret})
	for scope, text := range map[string]string{"ann": secret, "bob": "Bob's total."} {
		f.begin(solo, bb.Entry{Scope: scope})
		lease := f.lease("solo")
		f.noted(lease, bb.Entry{Kind: bb.KindToolResult, Text: text, Source: protocol.SourceOf([]protocol.TableInfo{{Name: "order", Rows: 900}})})
		f.finish(lease)
	}
	f.begin(solo, bb.Entry{Scope: "ann"})
	f.noted(f.lease("solo"), bb.Entry{Kind: bb.KindToolResult, Title: "query {}", Text: "It failed at " + secret})
	f.erase(byID(row.ID), secret)
	wantTexts(t, "results", collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{bb.KindToolResult}})), "Bob's total.")
}

func TestAnErasureListsWhatAProgramWroteWhileItCouldSeeAnEntry(t *testing.T) {
	f := newFixture(t)
	start := func(scope string) (bb.EntryID, protocol.Lease) {
		return f.begin(solo, bb.Entry{Scope: scope}).ID, f.lease("solo")
	}
	_, lease := start("ann")
	f.finish(lease, bb.Entry{Text: "Written before."})
	password := f.post(bb.Entry{Scope: "ann", Text: secret})
	_, lease = start("bob")
	f.finish(lease, bb.Entry{Text: "Written in another scope."})
	_, lease = start("ann")
	f.show(lease, lease.Entry)
	f.finish(lease, bb.Entry{Text: "Written by a model that was not shown it."})
	answered, lease := start("ann")
	f.finish(lease, bb.Entry{Text: secret})
	_, lease = start("ann")
	check(t, f.Finish(f.ctx, lease.Fence, protocol.Outcome{Cannot: secret}))
	notice := collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{bb.KindNotice}}))[0]
	_, working := start("ann")
	_, elsewhere := start("bob")

	derived := f.erase(byID(password.ID)).Derived
	wantIDs(t, "derived", derived, f.runNow(answered).Result, notice.ID)
	wantError(t, f.Finish(f.ctx, working.Fence, protocol.Outcome{Cannot: secret}), bb.ErrLeaseLost, "")
	f.finish(elsewhere, bb.Entry{Text: "It has kept its lease."})
	f.erase(byID(derived...), secret)
}

func TestAnEntryThatWasPrunedCanStillBeErased(t *testing.T) {
	f := newFixture(t)
	run := f.answered(strings.Repeat(secret, 10_000), bb.Entry{Text: "Yes."})
	f.wantPruned(bb.Pruning{}, bb.Pruned{Runs: 1, Entries: 2, Tasks: 1, Calls: 1})
	wantIDs(t, "entries", f.erase(byID(run.ID), secret).Entries)
}

func TestAnErasureNamesWhatItCannotReach(t *testing.T) {
	f := newFixture(t)
	e := f.post(bb.Entry{Scope: customer})
	f.post(bb.Entry{Board: "crm", Scope: customer})
	citing := f.post(bb.Entry{Board: "crm", Cites: []bb.EntryID{e.ID}})
	beneath := f.post(bb.Entry{Board: "crm", Parent: citing.ID})
	_, err := server.Backup(f.ctx, f.Client.Client, filepath.Join(f.dir, "monday.db"))
	check(t, err)
	want := bb.Erased{
		Entries: []bb.EntryID{e.ID}, Runs: []bb.EntryID{},
		Derived: []bb.EntryID{citing.ID, beneath.ID}, OtherBoards: []string{"crm"}, Backups: []string{"monday.db"},
	}
	if diff := cmp.Diff(want, f.erase(bb.Erasure{Board: "b", Scope: customer})); diff != "" {
		t.Error(diff)
	}
}

func TestABadErasureChangesNothing(t *testing.T) {
	f := newFixture(t)
	e := f.post(bb.Entry{})
	for text, o := range map[string]bb.Erasure{
		"not empty": {Board: "b"}, "name the board": {Scope: "s"}, "not both": {Board: "b", Entries: []bb.EntryID{e.ID}},
		"no board": {Board: "c", Scope: "s"}, "no entry e9": byID(e.ID, 9), "one line": {Board: "b", Scope: "\x00"},
	} {
		_, err := f.Erase(f.ctx, o)
		wantError(t, err, nil, text)
	}
	wantTexts(t, "entries", collect(t, f.Entries(f.ctx, bb.Filter{})), "Noted.")
}

func TestWritesAndReadsGoOnThroughErasures(t *testing.T) {
	f := newFixture(t)
	f.post(bb.Entry{Text: strings.Repeat("a", 2<<20)})
	var (
		work  sync.WaitGroup
		over  atomic.Bool
		posts atomic.Int64
	)
	for range 4 {
		work.Go(func() {
			for !over.Load() && !t.Failed() {
				e, err := f.Post(f.ctx, note("meanwhile"))
				if posts.Add(1); err == nil {
					_, err = f.Entry(f.ctx, e.ID)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	var erasures sync.WaitGroup
	for i := range 3 {
		erasures.Go(func() {
			for range 3 {
				scope := fmt.Sprint(customer, i)
				f.post(bb.Entry{Scope: scope, Text: secret})
				if erased, err := f.Erase(f.ctx, bb.Erasure{Board: "b", Scope: scope}); err != nil || len(erased.Entries) != 1 {
					t.Errorf("got %+v, %v", erased, err)
				}
			}
		})
	}
	erasures.Wait()
	over.Store(true)
	work.Wait()
	f.wantNoTrace(secret, customer)
	_, err := server.Verify(filepath.Join(f.dir, "board.db"))
	wantError(t, err, bb.ErrLocked, "")
	f.restart()
	if got := f.wantSound().Entries; got != int(posts.Load())+1 {
		t.Errorf("the board has %d entries after %d posts", got, posts.Load()+1)
	}
}

func TestAnErasureEndsABackupThatIsUnderWay(t *testing.T) {
	f := newFixture(t)
	e := f.post(bb.Entry{Text: strings.Repeat(secret, 200_000)})
	pages, w := io.Pipe()
	go func() { w.CloseWithError(f.Backup(f.ctx, w)) }()
	_, err := pages.Read(make([]byte, 1))
	check(t, err)
	f.erase(byID(e.ID), secret)
	_, err = io.Copy(io.Discard, pages)
	wantError(t, err, bb.ErrConflict, "erased during the backup")
}
