package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/access"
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

func TestPruneSparesACallThatMayHaveRunUntilItIsAnswered(t *testing.T) {
	f := newFixture(t)
	run := f.begin(solo, bb.Entry{Text: "Refund it."})
	lease := f.lease("solo")
	f.noted(lease, refund)
	_, err := f.Cancel(f.ctx, run.ID)
	check(t, err)
	f.wantPruned(bb.Pruning{}, bb.Pruned{})

	_, err = f.Reply(f.ctx, bb.Reply{Task: lease.Task.ID, Text: "It was paid."})
	check(t, err)
	f.wantPruned(bb.Pruning{}, bb.Pruned{Runs: 1, Entries: 3, Tasks: 1})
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

// importFile makes a.md hold the texts, starting at a line. It returns every version of its passages, oldest first.
func (f *fixture) importFile(line int, texts ...string) []bb.Entry {
	f.t.Helper()
	batch := protocol.FileImport{Import: bb.Import{Board: "b"}}
	file := protocol.Document{Name: "a.md", Digest: strings.Join(texts, "")}
	for i, text := range texts {
		file.Keys = append(file.Keys, fmt.Sprint("a.md#", i))
		batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindPassage, Source: file.Name, Key: file.Keys[i], Text: text, Line: line + i, Order: 1 + i})
	}
	batch.Documents = []protocol.DocumentWrite{{Document: file}}
	_, err := f.ImportFiles(f.ctx, batch)
	check(f.t, err)
	return f.passages()
}

func (f *fixture) passages() []bb.Entry {
	return collect(f.t, f.Entries(f.ctx, bb.Filter{Kinds: []string{bb.KindPassage}, History: true}))
}

// overItems is a whole run on a board of its own. Its item has a long document, and an answer with a key.
func (f *fixture) overItems() (run bb.Run, passage bb.Entry) {
	f.t.Helper()
	run, err := f.Start(f.ctx, team(role("poster", "goal", "item"), role("reader", "item", "answer")), bb.Entry{Kind: bb.KindGoal, Text: "Read."})
	check(f.t, err)
	scope := access.ItemScope(run.ID, "a.md")
	check(f.t, f.PostItems(f.ctx, run.Board,
		[]bb.Entry{{Kind: bb.KindPassage, Scope: scope, Key: "a.md#0", Text: "first", Pinned: true}, {Kind: bb.KindPassage, Scope: scope, Key: "a.md#1", Text: "second"}},
		[]bb.Entry{{Kind: bb.KindItem, Scope: scope, Key: "a.md", Text: "Read.", Parent: run.ID}}))
	passage, err = f.Entry(f.ctx, run.ID+2)
	check(f.t, err)
	check(f.t, f.Embed(f.ctx, "m", []protocol.Embedding{{Entry: passage.ID, Vector: []float32{1}}}))
	f.finish(f.lease("poster"))
	lease := f.lease("reader")
	f.show(lease, passage)
	f.finish(lease, bb.Entry{Key: "fact", Text: "a", Cites: []bb.EntryID{passage.ID}})
	return run, passage
}

func TestARunOverItemsGoesWithItsKeysAndDocuments(t *testing.T) {
	f := newFixture(t)
	gone, passage := f.overItems()
	cited, source := f.overItems()
	f.post(bb.Entry{Cites: []bb.EntryID{source.ID}})
	plain := f.answered("plain", bb.Entry{Text: "a"})
	lookalike := f.post(bb.Entry{Scope: access.ItemScope(plain.ID, "ann"), Key: "k"})

	f.wantPruned(bb.Pruning{}, bb.Pruned{Runs: 2, Entries: 7, Tasks: 3, Calls: 2, Receipts: 1, InUse: 1})
	if boards, err := f.Boards(f.ctx); err != nil || len(boards) != 2 || boards[1].Name != cited.Board || boards[1].Entries != 5 {
		t.Errorf("boards: %+v, %v", boards, err)
	}
	_, err := f.Entry(f.ctx, lookalike.ID)
	check(t, err)
	if e := f.post(bb.Entry{Board: gone.Board, Scope: passage.Scope, Key: passage.Key}); e.Version != 2 {
		t.Errorf("the key goes on with version %d", e.Version)
	}
}

func TestOutdatedPassagesGoUnlessSomethingNeedsThem(t *testing.T) {
	f := newFixture(t)
	first := f.importFile(1, "unread", "cited", "shown", "retracted", "cited and removed", "removed")
	check(t, f.Embed(f.ctx, "m", []protocol.Embedding{{Entry: first[0].ID, Vector: []float32{1}}}))
	f.post(bb.Entry{Cites: []bb.EntryID{first[1].ID, first[4].ID}})
	kept := f.begin(solo, bb.Entry{Key: "keeps its run"})
	lease := f.lease("solo")
	call, err := f.Reserve(f.ctx, lease.Fence, showing(first[2]))
	check(t, err)
	check(t, f.Settle(f.ctx, protocol.Settlement{Call: call, State: bb.CallDone}))
	f.finish(lease, bb.Entry{Text: "it cites nothing"})
	_, err = f.Retract(f.ctx, first[3].ID)
	check(t, err)
	f.importFile(1, "a", "b", "c", "retracted", "the last version of a cited key", "removed")
	f.importFile(1, "a", "b", "c", "retracted")

	// A replay of this run would search all that the board has now.
	f.begin(solo, bb.Entry{})
	lease = f.lease("solo")
	f.show(lease, lease.Entry)
	f.importFile(1, "between", "b", "c", "retracted")
	f.importFile(1, "now", "b", "c", "retracted")

	f.wantPruned(bb.Pruning{OlderThan: time.Hour}, bb.Pruned{})
	f.wantPruned(bb.Pruning{}, bb.Pruned{Entries: 3, Outdated: 3, Receipts: 1, InUse: 1})
	f.wantPruned(bb.Pruning{}, bb.Pruned{InUse: 1})
	wantTexts(t, "passages", f.passages(), "cited", "shown", "retracted", "cited and removed", "a", "b", "c", "the last version of a cited key", "now")
	if rows := collect(t, f.Stale(f.ctx, bb.Filter{Run: kept.ID})); len(rows) != 1 || rows[0].Old != "shown" || rows[0].New != "c" {
		t.Errorf("stale: %+v", rows)
	}

	all := f.importFile(1, "now", "b", "c", "retracted", "back", "back too")
	if last := all[len(all)-1]; len(all) != 11 || last.Version != 2 {
		t.Errorf("there are %d passages, and the last is version %d", len(all), last.Version)
	}
	f.finish(lease, bb.Entry{Text: "done"})
	f.importFile(1) // the file is gone, so no import can bring the retracted passage back
	_, err = f.Prune(f.ctx, bb.Pruning{OlderThan: time.Nanosecond})
	check(t, err)
	wantTexts(t, "passages", f.passages(), "cited", "shown", "cited and removed", "b", "c", "back")
	f.wantSound()
}

func TestRowsThatAKeptRunQueriedStay(t *testing.T) {
	f := newFixture(t)
	f.post(bb.Entry{Kind: "order", Key: "o", Text: "queried"})
	f.post(bb.Entry{Key: "n", Text: "in another table"})
	f.begin(solo, bb.Entry{Key: "keeps its run"})
	lease := f.lease("solo")
	f.noted(lease, bb.Entry{Kind: bb.KindToolResult, Text: "1", Source: "table order (1 row)"})
	f.finish(lease, bb.Entry{Text: "a"})
	f.post(bb.Entry{Kind: "order", Key: "o", Text: "new"})
	f.post(bb.Entry{Key: "n", Text: "new"})
	f.wantPruned(bb.Pruning{}, bb.Pruned{Entries: 1, Outdated: 1, InUse: 1})
	wantTexts(t, "orders", collect(t, f.Entries(f.ctx, bb.Filter{Kinds: []string{"order"}, History: true})), "queried", "new")
}

// Whatever becomes of the entries that a call was shown, its receipt is exact until it is blanked,
// and no version of a key comes twice. A subtest's name is its seed.
func TestReceiptsStayExactWhateverBecomesOfTheirEntries(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := &receiptWorld{fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0)), sent: map[bb.CallID]bb.Receipt{}, versions: map[string]bb.EntryID{}}
			w.begin(team(role("stays", "goal", "answer")), bb.Entry{})
			for range 60 {
				w.step()
			}
			w.checkReceipts()
		})
	}
}

type receiptWorld struct {
	*fixture
	random   *rand.Rand
	open     protocol.Lease // of the run that stays
	file     []string
	sent     map[bb.CallID]bb.Receipt
	versions map[string]bb.EntryID
	erased   []bb.EntryID
}

func (w *receiptWorld) text() (text string) {
	marks := []string{" ", " ", "\n", `"`, `\`, "칠판", "<", "\t", "\u2028"}
	for range 1 + w.random.IntN(30) {
		text += fmt.Sprintf("%s%x", marks[w.random.IntN(len(marks))], w.random.Uint64())
	}
	return text
}

func (w *receiptWorld) anyEntry() bb.Entry {
	all := collect(w.t, w.Entries(w.ctx, bb.Filter{History: true}))
	return all[w.random.IntN(len(all))]
}

func (w *receiptWorld) call(lease protocol.Lease) {
	r := bb.Receipt{Call: bb.Call{Reserved: bb.Usage{PromptTokens: 1}}, Query: w.text()}
	for range w.random.IntN(5) {
		e := w.anyEntry()
		if w.random.IntN(4) == 0 {
			r.Omitted = append(r.Omitted, bb.Placement{ID: e.ID})
			continue
		}
		shown, _ := json.Marshal(contextview.Quote(e.Text[:len(e.Text)-w.random.IntN(2)]))
		r.Seq, r.Request, r.Included = max(r.Seq, e.Seq), r.Request+string(shown), append(r.Included, bb.Placement{ID: e.ID})
	}
	id, err := w.Reserve(w.ctx, lease.Fence, r)
	check(w.t, err)
	r.Reply = w.text()
	check(w.t, w.Settle(w.ctx, echoing(id, r.Reply)))
	w.sent[id] = r
}

func (w *receiptWorld) step() {
	switch n := w.random.IntN(20); {
	case n < 6:
		if task, _ := w.Task(w.ctx, 1); task.State == bb.TaskReady { // at first, and after an erasure
			w.open = w.lease("stays")
		}
		w.call(w.open)
	case n < 11:
		w.begin(solo, bb.Entry{Text: w.text()})
		lease := w.lease("solo")
		w.call(lease)
		w.finish(lease, bb.Entry{Text: w.text(), Key: []string{"", "", "fact"}[w.random.IntN(3)]})
	case n < 16: // passages are removed, replaced and moved
		w.file = append(w.file[:w.random.IntN(len(w.file)+1)], w.text(), w.text())
		for _, e := range w.importFile(1+w.random.IntN(3), w.file...) {
			name := fmt.Sprint(e.Key, " ", e.Version)
			if first := w.versions[name]; first != 0 && first != e.ID && len(w.erased) == 0 {
				w.t.Errorf("%s is both %s and %s", name, first, e.ID)
			}
			w.versions[name] = e.ID
		}
	case n < 19:
		planned, err := w.Prune(w.ctx, bb.Pruning{OlderThan: time.Nanosecond, DryRun: true})
		check(w.t, err)
		if pruned, err := w.Prune(w.ctx, bb.Pruning{OlderThan: time.Nanosecond}); err != nil || pruned != planned {
			w.t.Errorf("pruned %+v and %v, after a dry run of %+v", pruned, err, planned)
		}
		w.checkReceipts()
	default:
		if e := w.anyEntry(); e.ID != 1 {
			report, err := w.Erase(w.ctx, byID(e.ID))
			check(w.t, err)
			w.erased = append(w.erased, report.Entries...)
			w.checkReceipts()
		}
	}
}

func (w *receiptWorld) checkReceipts() {
	w.wantSound()
	isErased := func(p bb.Placement) bool { return slices.Contains(w.erased, p.ID) }
	for id, sent := range w.sent {
		got, err := w.Receipt(w.ctx, id)
		if errors.Is(err, bb.ErrNotFound) {
			delete(w.sent, id)
			continue
		}
		check(w.t, err)
		switch {
		case got.Erased || got.Pruned && got.Run != 1:
			sent = bb.Receipt{}
		case slices.ContainsFunc(sent.Included, isErased):
			w.t.Errorf("%s showed an erased entry, and was not blanked", id)
		case slices.ContainsFunc(sent.Omitted, isErased):
			sent.Query = ""
		}
		if got.Request != sent.Request || got.Query != sent.Query || got.Reply != sent.Reply {
			w.t.Errorf("%s is %+v, want %+v", id, got, sent)
		}
	}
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
