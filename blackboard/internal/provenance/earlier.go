package provenance

import (
	"slices"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// An earlierRun is an index of a run that has been rerun, and so no longer changes.
type earlierRun struct {
	id     bb.EntryID
	posted map[postedKey]bb.EntryID // what no task wrote, such as items
	tasks  map[taskKey]bb.TaskID
	notes  map[bb.TaskID][]bb.EntryID
	calls  map[bb.TaskID][]bb.CallID // that got a reply
	alike  map[requestKey][]bb.CallID
	pairs  sync.Map // from outputsKey to what pairOutputs gave, which each output of that task asks for
}

type (
	postedKey struct {
		parent     bb.EntryID
		kind, name string
	}
	taskKey struct {
		entry bb.EntryID
		role  string
	}
	requestKey struct{ scope, fingerprint string }
	// An outputsKey names a task's outputs by the newest, with its time, since a step that fails gives its ids up.
	outputsKey struct {
		newest  bb.EntryID
		written int64
		task    bb.TaskID
	}
)

func postedKeyOf(e bb.Entry, parent bb.EntryID) postedKey {
	if e.Key != "" {
		return postedKey{parent, e.Kind, e.Key}
	}
	return postedKey{parent, e.Kind, e.Content()}
}

// itemScope starts the scope of an item in place of its run. No real scope has this character.
const itemScope = "\x00"

// scopeOf is an entry's scope, less the id of its run, with which that of an item starts.
// So the same item has one scope in all runs.
func scopeOf(e bb.Entry) string {
	if run, key := access.ItemOf(e.Scope); run == e.Run {
		return itemScope + key
	}
	return e.Scope
}

func indexRun(tx *store.Tx, run bb.Run) *earlierRun {
	return store.Derived(tx, run, "index", func() *earlierRun { return buildIndex(tx, run) })
}

func buildIndex(tx *store.Tx, run bb.Run) *earlierRun {
	x := &earlierRun{
		id: run.ID, posted: map[postedKey]bb.EntryID{}, tasks: map[taskKey]bb.TaskID{},
		notes: map[bb.TaskID][]bb.EntryID{}, calls: map[bb.TaskID][]bb.CallID{}, alike: map[requestKey][]bb.CallID{},
	}
	entryScopes, taskScopes := map[bb.EntryID]string{}, map[bb.TaskID]string{}
	for e := range tx.Entries("", run.ID, 0) {
		entryScopes[e.ID] = scopeOf(e)
		if e.Task == 0 {
			x.posted[postedKeyOf(e, e.Parent)] = e.ID
		} else if e.System {
			x.notes[e.Task] = append(x.notes[e.Task], e.ID)
		}
	}
	for t := range tx.Tasks(run.ID, 0) {
		x.tasks[taskKey{t.Entry, t.Role}], taskScopes[t.ID] = t.ID, entryScopes[t.Entry]
	}
	for c := range tx.Calls(run.ID, 0) {
		if c.Fingerprint != "" && (c.State == bb.CallDone || c.State == bb.CallRejected) {
			request := requestKey{taskScopes[c.Task], c.Fingerprint}
			x.calls[c.Task], x.alike[request] = append(x.calls[c.Task], c.ID), append(x.alike[request], c.ID)
		}
	}
	return x
}

// earlierRuns returns the indexes of the runs whose work a rerun may reuse.
func earlierRuns(tx *store.Tx, rerun bb.Run) (runs []*earlierRun) {
	if !rerun.Fresh {
		for _, run := range drawnOn(tx, rerun) {
			runs = append(runs, indexRun(tx, run))
		}
	}
	return runs
}

// drawnOn returns the runs that a rerun draws on, newest first: the last run of its goal, and the one that it is a
// rerun of. A run that delivered has all that was worth keeping of those before it. After a run that did not
// deliver it goes further back, through a few more such runs, to the last that did.
func drawnOn(tx *store.Tx, rerun bb.Run) (runs []bb.Run) {
	const mostUndelivered = 4
	wanted, undelivered := true, 0
	for _, id := range rerun.Replaces {
		wanted = wanted || id == rerun.RerunOf
		if !wanted {
			continue
		}
		switch run, found := tx.Run(id); {
		case run.Delivered():
			runs, wanted = append(runs, run), false
		case found && (undelivered < mostUndelivered || id == rerun.RerunOf):
			runs, undelivered = append(runs, run), undelivered+1
		}
	}
	return runs
}

// task returns the task that had t's place in this run: that of the same role, on the entry in the same place.
func (x *earlierRun) task(tx *store.Tx, t bb.Task) (bb.Task, bool) {
	on, _ := tx.Entry(t.Entry)
	return tx.Task(x.tasks[taskKey{x.entry(tx, on), t.Role}])
}

// entry returns the entry that had e's place in this run, or zero.
func (x *earlierRun) entry(tx *store.Tx, e bb.Entry) bb.EntryID {
	if e.Parent == 0 {
		return x.id
	}
	if e.Task == 0 {
		parent, _ := tx.Entry(e.Parent)
		return x.posted[postedKeyOf(e, x.entry(tx, parent))]
	}
	t, _ := tx.Task(e.Task)
	was, _ := x.task(tx, t)
	i := slices.Index(t.Outputs, e.ID)
	if i < 0 {
		return 0
	}
	if i < len(was.Outputs) && sameText(tx, was.Outputs[i], e) { // as it usually is
		return was.Outputs[i]
	}
	newest, _ := tx.Entry(slices.Max(t.Outputs))
	key := outputsKey{newest.ID, newest.Time.UnixNano(), t.ID}
	pairs, found := x.pairs.Load(key)
	if !found {
		pairs = pairOutputs(tx, t, was)
		x.pairs.Store(key, pairs)
	}
	return pairs.([]bb.EntryID)[i]
}

func sameText(tx *store.Tx, id bb.EntryID, e bb.Entry) bool {
	other, _ := tx.Entry(id)
	return protocol.WithoutIDs(other) == protocol.WithoutIDs(e)
}

// pairOutputs returns, for each output of t, the one of an earlier task that had its place, or zero.
// Those with the same text are paired first, and the others in their order.
func pairOutputs(tx *store.Tx, t, was bb.Task) []bb.EntryID {
	byText := map[string][]bb.EntryID{}
	for _, id := range was.Outputs {
		e, _ := tx.Entry(id)
		text := protocol.WithoutIDs(e)
		byText[text] = append(byText[text], id)
	}
	pairs, taken := make([]bb.EntryID, len(t.Outputs)), map[bb.EntryID]bool{}
	for i, id := range t.Outputs {
		e, _ := tx.Entry(id)
		if text := protocol.WithoutIDs(e); len(byText[text]) > 0 {
			pairs[i], byText[text] = byText[text][0], byText[text][1:]
			taken[pairs[i]] = true
		}
	}
	rest := slices.DeleteFunc(slices.Clone(was.Outputs), func(id bb.EntryID) bool { return taken[id] })
	for i := range pairs {
		if pairs[i] == 0 && len(rest) > 0 {
			pairs[i], rest = rest[0], rest[1:]
		}
	}
	return pairs
}

// A counterpart is the task that had the place of a rerun's task in an earlier run.
type counterpart struct {
	bb.Task
	run *earlierRun
}

// counterparts returns them newest first.
func counterparts(tx *store.Tx, rerun bb.Run, t bb.Task) (all []counterpart) {
	for _, x := range earlierRuns(tx, rerun) {
		if was, found := x.task(tx, t); found {
			all = append(all, counterpart{was, x})
		}
	}
	return all
}

// notes returns the task's system entries, oldest first, with those that a retry retracted.
func (c counterpart) notes(tx *store.Tx) []bb.Entry {
	notes := make([]bb.Entry, len(c.run.notes[c.ID]))
	for i, id := range c.run.notes[c.ID] {
		notes[i], _ = tx.Entry(id)
	}
	return notes
}
