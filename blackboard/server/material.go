package server

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A taskContext is a task with what decides its material: its entry, its run's rules and its reader.
type taskContext struct {
	task   bb.Task
	entry  bb.Entry
	rules  bb.Rules
	reader bb.Reader
}

func contextOf(tx *store.Tx, task bb.Task) taskContext {
	entry, _ := tx.Entry(task.Entry)
	run, _ := tx.Run(task.Run)
	return taskContext{task, entry, tx.Rules(run.Rules), bb.Reader{Scope: entry.Scope, Role: task.Role}}
}

// leasedContext fails if the fence's lease has been lost.
func leasedContext(tx *store.Tx, f protocol.Fence) (taskContext, error) {
	task, err := schedule.Step{Tx: tx}.Held(f)
	if err != nil {
		return taskContext{}, err
	}
	return contextOf(tx, task), nil
}

// specifiedContext builds the context from a spec, for a task that need not exist.
func specifiedContext(tx *store.Tx, spec protocol.TaskSpec) (taskContext, error) {
	entry, found := tx.Entry(spec.Entry)
	if !found {
		return taskContext{}, noEntry(spec.Entry)
	}
	task := bb.Task{ID: spec.Task, Board: entry.Board, Run: entry.ID, Role: spec.Role}
	if run, found := tx.Run(entry.Run); found {
		task.Run, spec.Rules.Reads = run.ID, slices.Concat(spec.Rules.Reads, tx.Rules(run.Rules).Reads)
	}
	spec.Rules.Reads = slices.DeleteFunc(distinct(spec.Rules.Reads), func(b string) bool { return b == entry.Board })
	return taskContext{task, entry, spec.Rules, bb.Reader{Scope: entry.Scope, Role: spec.Role}}, nil
}

func (t taskContext) boards() []string { return append([]string{t.task.Board}, t.rules.Reads...) }

func (r request) material(in wire.Pair[protocol.Fence, protocol.Query]) (protocol.Material, error) {
	t, err := reading(leasedContext)(r, in.For)
	if err != nil {
		return protocol.Material{}, err
	}
	var searched []string
	if in.With.Limit >= 0 {
		searched = t.boards()
	}
	m, err := readIndexed(r, searched, in.With.Model, func(tx *store.Tx, set index.Set) protocol.Material {
		m, restored := t.material(tx, set, in.With), tx.Restored()
		// A yes that came from a backup may have been acted on since, so it must be asked for again.
		m.Journal = slices.DeleteFunc(m.Journal, func(e bb.Entry) bool {
			d, _ := protocol.DecisionIn(e)
			return d.Approved && e.ID <= restored
		})
		return m
	})
	shown := slices.Concat(m.Playbooks, m.Pinned, m.Inputs, m.History, m.Journal)
	for _, hit := range m.Hits {
		if len(hit.VisibleTo) > 0 { // no hit is from another scope
			shown = append(shown, hit.Entry)
		}
	}
	return m, cmp.Or(err, r.recordShown(t, shown...))
}

func (r request) materialAt(in wire.Pair[protocol.TaskSpec, protocol.Query]) (protocol.Material, error) {
	seq := in.For.Seq
	t, err := reading(specifiedContext)(r, in.For)
	if err != nil {
		return protocol.Material{}, err
	}
	return readIndexed(r, t.boards(), in.With.Model, func(tx *store.Tx, set index.Set) protocol.Material {
		if seq == 0 || seq >= tx.Seq() {
			return t.material(tx, set, in.With)
		}
		m := t.material(tx, set.Rebuilt(tx, tx.Rewind(seq, t.boards())), in.With)
		m.Seq = seq
		return m
	})
}

func (r request) fetch(in wire.Pair[protocol.Fence, bb.EntryID]) (bb.Entry, error) {
	var t taskContext
	e, err := read(r, func(tx *store.Tx) (e bb.Entry, err error) {
		if t, err = leasedContext(tx, in.For); err != nil {
			return e, err
		}
		if e, _ = tx.Entry(in.With); !e.Current() || !t.sees(tx, e) {
			return bb.Entry{}, noEntry(in.With)
		}
		return e, nil
	})
	return e, cmp.Or(err, r.recordShown(t, e))
}

func (t taskContext) material(tx *store.Tx, set index.Set, q protocol.Query) protocol.Material {
	q.As, q.Text = &t.reader, cmp.Or(q.Text, t.entry.Content())
	if t.entry.Kind == bb.KindItem && q.Guide != "" { // only the role's task says what to look for in an item
		q.Text, q.Guide = q.Text+"\n"+q.Guide, ""
	}
	inputs, ancestors := t.lineage(tx)
	m := protocol.Material{Seq: tx.Seq(), Inputs: append(inputs, t.gathered(tx)...)}
	m.Journal, m.Retried = t.journal(tx)
	for _, note := range m.Journal {
		if note.Kind == bb.KindGuidance {
			m.Inputs = append(m.Inputs, note)
		}
	}
	have := append([]bb.Entry{t.entry}, m.Inputs...)
	m.Pinned, m.Playbooks = pinnedFor(tx, t.boards(), t.reader)
	m.Pinned, m.Playbooks = without(m.Pinned, have), without(m.Playbooks, have)
	have = slices.Concat(have, m.Pinned, m.Playbooks)
	if !q.NoHistory {
		m.History = without(t.history(tx, ancestors), have)
	}
	m.Hits, m.Unembedded = searchForView(tx, set, q, have)
	return m
}

// lineage splits the ancestors that the role may see in two. Inputs are the run's first entry
// and the nearest ancestor of each kind.
func (t taskContext) lineage(tx *store.Tx) (inputs, rest []bb.Entry) {
	seen := map[string]bool{}
	for _, e := range slices.Backward(tx.Ancestors(t.entry)) {
		switch {
		case !e.Current() || !access.Sees(t.reader, e):
		case !seen[e.Kind] || e.Parent == 0:
			seen[e.Kind] = true
			inputs = append(inputs, e)
		default:
			rest = append(rest, e)
		}
	}
	slices.Reverse(inputs)
	slices.Reverse(rest)
	return inputs, rest
}

// gathered is what a gather collects. It is the one way out of a scope: a task on
// an unscoped entry is given the results of the scopes beneath it.
func (t taskContext) gathered(tx *store.Tx) (entries []bb.Entry) {
	if len(t.rules.Role(t.task.Role).Gather) == 0 {
		return nil
	}
	for e := range tx.Descendants(t.entry.ID) {
		if e.Current() && t.gathers(e) {
			entries = append(entries, e)
		}
	}
	return entries
}

// gathers reports whether the task collects e, given that e is beneath its entry.
func (t taskContext) gathers(e bb.Entry) bool {
	kinds := t.rules.Role(t.task.Role).Gather
	wanted := slices.Contains(kinds, e.Kind)
	if e.System {
		wanted = e.Kind == bb.KindNotice && len(kinds) > 0
	}
	return wanted && access.OpenTo(e, t.task.Role)
}

// journal is what the task has noted so far, and the last of its notices that a retry retracted.
func (t taskContext) journal(tx *store.Tx) (notes []bb.Entry, retried bb.EntryID) {
	for e := range tx.Children(t.entry.ID) { // a goal may have a great many
		switch {
		case e.Task != t.task.ID || !e.System:
		case e.Current():
			notes = append(notes, e)
		case e.Kind == bb.KindNotice:
			retried = e.ID
		}
	}
	return notes, retried
}

func without(entries, unwanted []bb.Entry) []bb.Entry {
	drop := make(map[bb.EntryID]bool, len(unwanted))
	for _, e := range unwanted {
		drop[e.ID] = true
	}
	return slices.DeleteFunc(entries, func(e bb.Entry) bool { return drop[e.ID] })
}

// recentRuns is how many earlier runs of a scope a view is offered as history.
// Search still reaches the rest, and so do the episodes that cover them.
const recentRuns = 500

// history returns what came before the task, oldest first: earlier runs, then
// the given ancestors. Where an episode covers entries, it stands in for them.
func (t taskContext) history(tx *store.Tx, ancestors []bb.Entry) []bb.Entry {
	ids := t.earlierRuns(tx)
	for _, e := range ancestors {
		ids = append(ids, e.ID)
	}
	var history []bb.Entry
	seen := map[bb.EntryID]bool{}
	for _, id := range ids {
		for !seen[id] {
			seen[id] = true
			if episode := tx.Episode(id); episode != 0 {
				id = episode
			} else if e, found := tx.Entry(id); found && e.Current() && access.Sees(t.reader, e) {
				history = append(history, e)
			}
		}
	}
	// Keep the newest entries that fit in maxViewBytes.
	bytesLeft := maxViewBytes
	for i, e := range slices.Backward(history) {
		if bytesLeft -= tx.EntryBytes(e.ID); bytesLeft < 0 {
			return history[i+1:]
		}
	}
	return history
}

// earlierRuns returns the first entry and the result of the board's earlier runs.
func (t taskContext) earlierRuns(tx *store.Tx) []bb.EntryID {
	var runs []bb.Run
	for _, scope := range access.Scopes(t.reader) {
		limit := len(runs) + recentRuns
		for run := range tx.RunsBefore(t.task.Board, scope, t.task.Run) {
			if runs = append(runs, run); len(runs) == limit {
				break
			}
		}
	}
	slices.SortFunc(runs, func(a, b bb.Run) int { return cmp.Compare(a.ID, b.ID) })
	var ids []bb.EntryID
	for _, run := range runs {
		ids = append(ids, run.ID, run.Result)
	}
	return ids
}
