package store

import (
	"encoding/json"
	"math"

	bb "github.com/chilpan/chilpan/blackboard"
)

// records checks what must hold between the records of every table. What a prune
// has condemned may be half gone, so its links and counts are not held against it.
func (a *audit) records() {
	tx := a.tx
	a.Space, a.Seq = string(tx.get(meta, []byte("space"))), tx.Seq()

	counted := map[string]bb.Board{}
	a.Entries = indexed(a, entries, "entry", entryMarks, func(e bb.Entry) {
		b := counted[e.Board]
		if e.Current() {
			b.Entries++
		}
		if e.Run == e.ID {
			b.Runs++
		}
		counted[e.Board] = b
		a.entry(e)
	}, boardEntries, runEntries, children, versions, pinned, covered)
	a.Runs = indexed(a, runs, "entry", runMarks, a.run, scopeRuns)
	a.Tasks = indexed(a, tasks, "task", taskMarks, a.task, runTasks, gathering, ready, timers, inbox)
	a.Calls = indexed(a, calls, "call", callMarks, a.call, runCalls, inFlight)
	indexed(a, changes, "seq", changeMarks, a.change, boardChanges)

	each(a, boards, func(_ path, b bb.Board) {
		held := counted[b.Name]
		a.expect(b.Entries == held.Entries && b.Runs == held.Runs,
			"board %s counts %d entries and %d runs, and holds %d and %d", b.Name, b.Entries, b.Runs, held.Entries, held.Runs)
		a.expect(b.Rules == "" || tx.get(rules, key(b.Rules)) != nil, "the rules of board %s are missing", b.Name)
	})
	each(a, rules, func(path, bb.Rules) {})
	each(a, documents, func(path, bb.Document) {})
	for k := range tx.keys(requests, nil, firstRequest) {
		a.expect(json.Valid(tx.get(requests, k)), "the answer to request %q is damaged", k)
	}
	for _, t := range []table{receipts, replies} {
		for k := range tx.keys(t, nil, nil) {
			a.expect(tx.get(calls, k) != nil, "%s has a record for %s, which is missing", t, bb.CallID(lastID(k)))
		}
	}
	for k := range tx.keys(vectors, nil, nil) {
		id := bb.EntryID(lastID(k))
		link(a, "a vector", entries, id)
		a.expect(len(tx.get(vectors, k))%4 == 0, "the vector of %s is cut short", id)
	}
}

// link expects each id that is not zero to be in a table.
func link[ID ~uint64](a *audit, from any, t table, ids ...ID) {
	for _, id := range ids {
		a.expect(id == 0 || a.tx.get(t, idKey(id)) != nil, "%v refers to %v, which is not among the %s", from, id, t)
	}
}

func (a *audit) entry(e bb.Entry) {
	a.expect(a.tx.get(boards, key(e.Board)) != nil, "%s is on board %s, which is missing", e.ID, e.Board)
	if a.tx.Condemned(e) {
		return
	}
	link(a, e.ID, entries, links(e)...)
	link(a, e.ID, runs, e.Run)
	if e.Run != 0 { // an episode outlasts the task that wrote it
		link(a, e.ID, tasks, e.Task)
	}
	if t, found := a.tx.Task(e.Task); found && e.System && e.Kind == bb.KindNotice && e.Current() {
		a.expect(t.State == bb.TaskFailed || t.State == bb.TaskEscalated, "%s is a notice of %s, which is %s", e.ID, t.ID, t.State)
	}
	if e.Key != "" {
		last := a.tx.lastVersion(e)
		a.expect(e.Retracted || (last == e.ID) == (e.ReplacedBy == 0), "%s is replaced by %s, and the last version of its key is %s", e.ID, e.ReplacedBy, last)
	}
}

func (a *audit) task(t bb.Task) {
	link(a, t.ID, runs, t.Run)
	if !a.tx.condemned(t.Run) {
		link(a, t.ID, entries, append(t.Outputs, t.Entry)...)
		link(a, t.ID, tasks, t.Holds...)
	}
}

func (a *audit) call(c bb.Call) {
	link(a, c.ID, runs, c.Run)
	link(a, c.ID, tasks, c.Task)
	a.tx.err = nil
	a.tx.Receipt(c.ID)
	a.expect(a.tx.err == nil, "the receipt of %s cannot be read: %v", c.ID, a.tx.err)
	if c.State == bb.CallSent {
		t, _ := a.tx.Task(c.Task)
		a.expect(t.State == bb.TaskLeased, "%s is in flight, and its task %s is %s", c.ID, c.Task, t.State)
	}
}

func (a *audit) change(c bb.Change) {
	if !a.tx.condemned(group(c.Run, c.Entry)) {
		link(a, "a change", runs, c.Run)
		link(a, "a change", entries, c.Entry)
		link(a, "a change", tasks, c.Task)
		link(a, "a change", calls, c.Call)
	}
}

func (a *audit) run(r bb.Run) {
	if a.tx.condemned(r.ID) {
		return
	}
	link(a, "run "+r.ID.String(), entries, r.ID, r.Result)
	a.expect(a.tx.get(rules, key(r.Rules)) != nil, "the rules of run %s are missing", r.ID)

	all, open, in, holders := 0, 0, map[bb.TaskState]int{}, map[bb.TaskID]int{}
	for t := range a.tx.Tasks(r.ID, 0) {
		all++
		if in[t.State]++; t.State.Open() {
			open++
			for _, gather := range t.Holds {
				holders[gather]++
			}
		}
	}
	got := [...]int{r.Tasks, r.Open, r.Leased, r.Gathering, r.Waiting, r.Failed, r.Escalated}
	want := [...]int{all, open, in[bb.TaskLeased], in[bb.TaskGathering], in[bb.TaskWaiting], in[bb.TaskFailed], in[bb.TaskEscalated]}
	a.expect(got == want, "run %s counts %v tasks, open, leased, gathering, waiting, failed and escalated; its tasks say %v", r.ID, got, want)
	running := r.State == bb.RunRunning
	a.expect(r.Ended() == (open == 0) && running == (open > r.Gathering+r.Waiting) && running == (r.Reason == ""),
		"run %s is %s, with reason %q and %d open tasks", r.ID, r.State, r.Reason, open)
	a.expect(len(r.Unwoken) == 0 || r.State == bb.RunLimit, "run %s is %s, and has yet to wake anyone for %v", r.ID, r.State, r.Unwoken)
	for t := range a.tx.Tasks(r.ID, 0) {
		right := t.WaitsFor == 0
		if t.State == bb.TaskGathering {
			right = t.WaitsFor > 0 && t.WaitsFor == holders[t.ID]
		}
		a.expect(right, "%s is %s and waits for %d, but %d open tasks hold it", t.ID, t.State, t.WaitsFor, holders[t.ID])
	}
	a.spend(r)
}

func (a *audit) spend(r bb.Run) {
	var reserved, used bb.Usage
	for c := range a.tx.Calls(r.ID, 0) {
		sum, part := &used, c.Usage
		if c.State == bb.CallSent {
			sum, part = &reserved, c.Reserved
		}
		sum.Calls++
		sum.PromptTokens += part.PromptTokens
		sum.CompletionTokens += part.CompletionTokens
		sum.Unreported += part.Unreported
		sum.Cost += part.Cost
	}
	a.expect(sameUsage(r.Reserved, reserved) && sameUsage(r.Usage, used),
		"run %s has %v reserved and %v used; its calls say %v and %v", r.ID, r.Reserved, r.Usage, reserved, used)
}

// sameUsage allows for costs that were added up in another order.
func sameUsage(a, b bb.Usage) bool {
	near := math.Abs(a.Cost-b.Cost) <= 1e-6*max(1, a.Cost)
	a.Cost = b.Cost
	return near && a == b
}
