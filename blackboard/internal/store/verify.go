package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// maxProblems bounds a report, since one bad page can break a million links.
const maxProblems = 1000

// A Report says what a board file holds, and what is wrong with it.
type Report struct {
	Space    string   `json:"space"`
	Format   int      `json:"format"`
	Seq      uint64   `json:"seq"`
	Bytes    int64    `json:"bytes"`
	Entries  int      `json:"entries"`
	Runs     int      `json:"runs"`
	Tasks    int      `json:"tasks"`
	Calls    int      `json:"calls"`
	Problems []string `json:"problems"`

	// Only [Restore] sets these.
	UncheckedTokens   []string `json:"unchecked_tokens,omitempty"`
	UndoneErasures    int      `json:"undone_erasures,omitempty"`
	UncheckedErasures bool     `json:"unchecked_erasures,omitempty"` // there was no sound board file to count them in
}

// asError names the first problem of a file, or of the live board if that is "".
func (r Report) asError(file string) error {
	if len(r.Problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s is damaged: %s; see every problem with: %s", cmp.Or(file, "the board"), r.Problems[0], strings.TrimSpace("coordinator verify "+file))
}

// Verify checks a board file that no coordinator has open, and changes nothing.
func Verify(path string) (Report, error) {
	db, err := openReadOnly(path)
	if err != nil && filepath.Base(path) == wire.BoardFile {
		return Report{}, addAdvice(err)
	} else if err != nil {
		return Report{}, err
	}
	defer db.Close()
	return verify(db)
}

func verify(db *database) (Report, error) {
	v := &verifier{Report: Report{Format: db.format, Bytes: db.opened.Size(), Problems: []string{}}}
	err := db.view(func(tx *Tx) error {
		v.tx = tx
		if v.pages(db); len(v.Problems) == 0 {
			v.records()
		}
		v.expect(tx.err == nil || len(v.Problems) > 0, "%v", causeOf(tx.err))
		tx.err = nil
		return nil
	})
	return v.Report, err
}

// Problems compares every index, link and count with the records it is derived from.
func (tx *Tx) Problems() []string {
	v := &verifier{tx: tx.store.begin(tx.bolt)}
	v.records()
	return v.Problems
}

// A verifier is one pass over a file. It holds the tasks of one run at a time.
type verifier struct {
	Report
	tx *Tx
}

// expect notes a problem unless ok.
func (v *verifier) expect(ok bool, format string, args ...any) {
	switch {
	case ok:
	case len(v.Problems) < maxProblems:
		v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
	case len(v.Problems) == maxProblems:
		v.Problems = append(v.Problems, "there are more problems than these")
	}
}

// pages runs bbolt's own check. That runs in another goroutine, where a memory
// fault would end the process, so every byte is first read here.
func (v *verifier) pages(db *database) {
	if err := newTreeWalk(db, v.tx.bolt, true).checkTrees(context.Background(), v.tx.bolt); err != nil {
		v.expect(false, "%v", causeOf(err))
		return
	}
	for _, t := range tables {
		v.readTable(t)
	}
	if len(v.Problems) == 0 {
		for err := range v.tx.bolt.Check() {
			v.expect(false, "bbolt: %v", err)
		}
	}
}

func (v *verifier) readTable(t table) {
	defer func() {
		fault := recover()
		v.expect(fault == nil, "table %s cannot be read: %v", t, fault)
	}()
	v.tx.checkWhole(t, func(err error) { v.expect(false, "%v", causeOf(err)) })
}

// checkTable decodes and checks every record of a table, and returns how many there are.
func checkTable[T any](v *verifier, t table, check func(dbKey, T)) (n int) {
	for k := range v.tx.keys(t, nil, nil) {
		n++
		v.tx.err = nil
		record, _ := load[T](v.tx, t, k)
		if v.expect(v.tx.err == nil, "%v", causeOf(v.tx.err)); v.tx.err == nil {
			check(k, record)
		}
	}
	return n
}

// checkIndexed is checkTable for records with ids. It also checks the ids against
// the counter, and that the indexes hold exactly the records' keys.
func checkIndexed[T any](v *verifier, t table, counter string, keys func(T) []indexKey, check func(T), indexes ...table) int {
	found, last := map[table]int{}, v.tx.count(counter)
	n := checkTable(v, t, func(k dbKey, record T) {
		id, own := lastID(k), keys(record)
		v.expect(lastID(own[0].key) == id, "record %d of %s has the id %d", id, t, lastID(own[0].key))
		v.expect(id <= last, "record %d of %s is past its counter, %d", id, t, last)
		for _, ik := range own {
			present := v.tx.get(ik.index, ik.key) != nil
			if v.expect(present, "index %s lacks record %d of %s", ik.index, id, t); present {
				found[ik.index]++
			}
		}
		check(record)
	})
	for _, index := range indexes {
		if length(v.tx.keys(index, nil, nil)) == found[index] {
			continue
		}
		for k := range v.tx.keys(index, nil, nil) {
			record, _ := load[T](v.tx, t, idKey(lastID(k)))
			wanted := slices.ContainsFunc(keys(record), func(ik indexKey) bool { return ik.index == index && bytes.Equal(ik.key, k) })
			v.expect(wanted, "index %s has a stray key for record %d of %s", index, lastID(k), t)
		}
	}
	return n
}

// records checks the invariants between tables. It skips the references and counts
// of groups that a prune is deleting, since those may be half gone.
func (v *verifier) records() {
	tx := v.tx
	v.Space, v.Seq = string(tx.get(meta, []byte("space"))), tx.Seq()

	counted := map[string]bb.Board{}
	v.Entries = checkIndexed(v, entries, "entry", entryKeys, func(e bb.Entry) {
		b := counted[e.Board]
		if e.Current() {
			b.Entries++
		}
		if e.Run == e.ID {
			b.Runs++
		}
		counted[e.Board] = b
		v.entry(e)
	}, boardEntries, runEntries, children, versions, pinned, covered)
	v.Runs = checkIndexed(v, runs, "entry", runKeys, v.run, scopeRuns, turns)
	v.Tasks = checkIndexed(v, tasks, "task", taskKeys, v.task, runTasks, gathering, ready, timers, inbox, pendingCalls, deadlines)
	v.Calls = checkIndexed(v, calls, "call", callKeys, v.call, runCalls, inFlight)
	checkIndexed(v, changes, "seq", changeKeys, v.change, boardChanges)

	checkTable(v, boards, func(_ dbKey, b bb.Board) {
		held := counted[b.Name]
		v.expect(b.Entries == held.Entries && b.Runs == held.Runs,
			"board %s counts %d entries and %d runs, and holds %d and %d", b.Name, b.Entries, b.Runs, held.Entries, held.Runs)
		v.expect(b.Rules == "" || tx.get(rules, key(b.Rules)) != nil, "the rules of board %s are missing", b.Name)
	})
	v.timers()
	checkTable(v, rules, func(dbKey, bb.Rules) {})
	checkTable(v, documents, func(dbKey, protocol.Document) {})
	for k := range tx.keys(requests, nil, firstRequest) {
		v.expect(json.Valid(tx.get(requests, k)), "the answer to request %q is damaged", k)
	}
	for _, t := range []table{receipts, replies} {
		for k := range tx.keys(t, nil, nil) {
			v.expect(tx.get(calls, k) != nil, "%s has a record for %s, which is missing", t, bb.CallID(lastID(k)))
		}
	}
	for k := range tx.keys(vectors, nil, nil) {
		id := bb.EntryID(lastID(k))
		checkRefs(v, "a vector", entries, id)
		v.expect(len(tx.get(vectors, k))%4 == 0, "the vector of %s is cut short", id)
	}
}

// checkRefs expects each nonzero id to be in t.
func checkRefs[ID ~uint64](v *verifier, from any, t table, ids ...ID) {
	for _, id := range ids {
		v.expect(id == 0 || v.tx.get(t, idKey(id)) != nil, "%v refers to %v, which is not among the %s", from, id, t)
	}
}

func (v *verifier) entry(e bb.Entry) {
	v.expect(v.tx.get(boards, key(e.Board)) != nil, "%s is on board %s, which is missing", e.ID, e.Board)
	if v.tx.BeingPruned(e) {
		return
	}
	checkRefs(v, e.ID, entries, refs(e)...)
	checkRefs(v, e.ID, runs, e.Run)
	if e.Run != 0 { // an episode outlasts the task that wrote it
		checkRefs(v, e.ID, tasks, e.Task)
	}
	if t, found := v.tx.Task(e.Task); found && e.System && e.Kind == bb.KindNotice && e.Current() && !slices.Contains(e.Tags, protocol.TagGap) {
		v.expect(t.State == bb.TaskFailed || t.State == bb.TaskEscalated, "%s is a notice of %s, which is %s", e.ID, t.ID, t.State)
	}
	if e.Key != "" {
		last := v.tx.lastVersion(e)
		v.expect(e.Retracted || (last == e.ID) == (e.ReplacedBy == 0), "%s is replaced by %s, and the last version of its key is %s", e.ID, e.ReplacedBy, last)
	}
}

func (v *verifier) task(t bb.Task) {
	checkRefs(v, t.ID, runs, t.Run)
	if !v.tx.deleting(t.Run) {
		checkRefs(v, t.ID, entries, append(t.Outputs, t.Entry, t.Action)...)
		checkRefs(v, t.ID, tasks, t.Holds...)
	}
}

func (v *verifier) call(c bb.Call) {
	checkRefs(v, c.ID, runs, c.Run)
	checkRefs(v, c.ID, tasks, c.Task)
	v.tx.err = nil
	v.tx.Receipt(c.ID)
	v.expect(v.tx.err == nil, "the receipt of %s cannot be read: %v", c.ID, v.tx.err)
	if c.State == bb.CallSent {
		t, _ := v.tx.Task(c.Task)
		v.expect(t.State == bb.TaskLeased, "%s is in flight, and its task %s is %s", c.ID, c.Task, t.State)
	}
}

func (v *verifier) change(c bb.Change) {
	if !v.tx.deleting(group(c.Run, c.Entry)) {
		checkRefs(v, "a change", runs, c.Run)
		checkRefs(v, "a change", entries, c.Entry)
		checkRefs(v, "a change", tasks, c.Task)
		checkRefs(v, "a change", calls, c.Call)
	}
}

func (v *verifier) run(r bb.Run) {
	if v.tx.deleting(r.ID) {
		return
	}
	checkRefs(v, "run "+r.ID.String(), entries, r.ID, r.Result)
	v.expect(v.tx.get(rules, key(r.Rules)) != nil, "the rules of run %s are missing", r.ID)

	all, open, delayed, in, holders := 0, 0, 0, map[bb.TaskState]int{}, map[bb.TaskID]int{}
	for t := range v.tx.Tasks(r.ID, 0) {
		if all++; t.Delay != "" {
			delayed++
		}
		if in[t.State]++; t.State.Open() {
			open++
			for _, gather := range t.Holds {
				holders[gather]++
			}
		}
	}
	got := [...]int{r.Tasks, r.Open, r.Leased, r.Delayed, r.Gathering, r.Queued, r.Waiting, r.Failed, r.Escalated}
	want := [...]int{all, open, in[bb.TaskLeased], delayed, in[bb.TaskGathering], in[bb.TaskQueued], in[bb.TaskWaiting], in[bb.TaskFailed], in[bb.TaskEscalated]}
	v.expect(got == want, "run %s counts %v tasks, open, leased, delayed, gathering, queued, waiting, failed and escalated; its tasks say %v", r.ID, got, want)
	running := r.State == bb.RunRunning
	v.expect(r.Ended() == (open == 0) && running == (open > r.Gathering+r.Waiting && !r.OnHold) && running == (r.Reason == ""),
		"run %s is %s, with reason %q and %d open tasks", r.ID, r.State, r.Reason, open)
	v.expect(len(r.Unwoken) == 0 || r.State == bb.RunLimit, "run %s is %s, and has yet to wake anyone for %v", r.ID, r.State, r.Unwoken)
	for t := range v.tx.Tasks(r.ID, 0) {
		right := t.WaitsFor == 0
		if t.State == bb.TaskGathering {
			right = t.WaitsFor > 0 && t.WaitsFor == holders[t.ID]
		}
		v.expect(right, "%s is %s and waits for %d, but %d open tasks hold it", t.ID, t.State, t.WaitsFor, holders[t.ID])
	}
	v.turn(r)
	v.spend(r)
}

// turn checks that a run which takes turns works alone, and that it does not wait for nothing.
func (v *verifier) turn(r bb.Run) {
	working, _ := v.tx.FirstTurn(r, Working, 0)
	_, handover := v.tx.FirstTurn(r, HandedOver, 0)
	v.expect(!r.Serial || !IsWorking(r) || working == r.ID && r.Queued == 0, "run %s is worked out of turn, beside %s", r.ID, working)
	v.expect(r.OnHold == (r.Queued > 0 && handover != 0 && handover < r.Place()), "run %s is wrongly held, or wrongly not", r.ID)
	v.expect(r.Queued == 0 || r.OnHold || working != 0, "run %s waits for its turn, and no run is in its way", r.ID)
}

func (v *verifier) spend(r bb.Run) {
	var reserved, used, saved bb.Usage
	for c := range v.tx.Calls(r.ID, 0) {
		sum, part := &used, c.Usage
		if c.State == bb.CallSent {
			sum, part = &reserved, c.Reserved
		}
		if part.Calls = 1; c.Reuses != 0 {
			sum, part = &saved, c.Saved
		}
		protocol.AddUsage(sum, part)
	}
	v.expect(sameUsage(r.Reserved, reserved) && sameUsage(r.Usage, used),
		"run %s has %v reserved and %v used; its calls say %v and %v", r.ID, r.Reserved, r.Usage, reserved, used)
	v.expect(sameUsage(r.Saved, saved), "run %s has saved %v; its calls say %v", r.ID, r.Saved, saved)
}

// sameUsage allows for costs that were added up in another order.
func sameUsage(a, b bb.Usage) bool {
	near := math.Abs(a.Cost-b.Cost) <= 1e-6*max(1, a.Cost)
	a.Cost = b.Cost
	return near && a == b
}
