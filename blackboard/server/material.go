package server

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/wire"
)

// recentRuns is how many earlier runs of a scope a view is offered as history.
// Search still reaches the rest.
const recentRuns = 100

// A desk is where one leased task reads from.
type desk struct {
	task   bb.Task
	entry  bb.Entry
	rules  bb.Rules
	reader bb.Reader
}

func openDesk(tx *store.Tx, f bb.Fence) (desk, error) {
	task, err := schedule.Step{Tx: tx}.Held(f)
	if err != nil {
		return desk{}, err
	}
	entry, _ := tx.Entry(task.Entry)
	run, _ := tx.Run(task.Run)
	return desk{task, entry, tx.Rules(run.Rules), bb.Reader{Scope: entry.Scope, Role: task.Role}}, nil
}

func (d desk) boards() []string { return append([]string{d.task.Board}, d.rules.Reads...) }

func (r request) material(in wire.Pair[bb.Fence, bb.Query]) (bb.Material, error) {
	d, err := reading(openDesk)(r, in.For)
	if err != nil {
		return bb.Material{}, err
	}
	q := in.With
	q.As, q.Text = &d.reader, cmp.Or(q.Text, d.entry.Content())

	return withIndexes(r, d.boards(), func(tx *store.Tx, indexes []*index) (bb.Material, error) {
		inputs, ancestors := d.lineage(tx)
		m := bb.Material{Seq: tx.Seq(), Inputs: append(inputs, d.gathered(tx)...)}
		have := append([]bb.Entry{d.entry}, m.Inputs...)
		m.Pinned = without(pinned(tx, indexes, d.reader), have)
		have = append(have, m.Pinned...)
		m.History = newest(tx, without(append(d.earlierRuns(tx), ancestors...), have))
		if q.Limit >= 0 {
			m.Hits = offer(tx, rank(indexes, q, have))
		}
		return m, nil
	})
}

// lineage splits the ancestors that the role may see into the run's first entry
// and the nearest of each kind, and the rest.
func (d desk) lineage(tx *store.Tx) (inputs, rest []bb.Entry) {
	seen := map[string]bool{}
	for _, e := range slices.Backward(tx.Ancestors(d.entry)) {
		switch {
		case !e.Current() || !d.reader.Sees(e):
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

// gathered is what a gather collects. It is the one way past a scope's wall: a
// task on an unscoped entry is given the results of the scopes beneath it.
func (d desk) gathered(tx *store.Tx) []bb.Entry {
	kinds := d.rules.Role(d.task.Role).Gather
	if len(kinds) == 0 {
		return nil
	}
	var entries []bb.Entry
	for e := range tx.Descendants(d.entry.ID) {
		wanted := slices.Contains(kinds, e.Kind)
		if e.System {
			wanted = e.Kind == bb.KindNotice
		}
		if wanted && e.Current() && e.OpenTo(d.task.Role) {
			entries = append(entries, e)
		}
	}
	return entries
}

// earlierRuns returns the first entry and the result of the board's earlier
// runs, in the order that the runs started.
func (d desk) earlierRuns(tx *store.Tx) []bb.Entry {
	var entries []bb.Entry
	for _, scope := range scopesOf(d.reader) {
		n := 0
		for run := range tx.RunsBefore(d.task.Board, scope, d.task.Run) {
			for _, id := range []bb.EntryID{run.ID, run.Result} {
				if e, found := tx.Entry(id); found && e.Current() && d.reader.Sees(e) {
					entries = append(entries, e)
				}
			}
			if n++; n == recentRuns {
				break
			}
		}
	}
	slices.SortFunc(entries, func(a, b bb.Entry) int { return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.ID, b.ID)) })
	return entries
}

// newest keeps the end of history that is small enough to offer.
func newest(tx *store.Tx, history []bb.Entry) []bb.Entry {
	room := offerBytes
	for i, e := range slices.Backward(history) {
		if room -= tx.EntryBytes(e.ID); room < 0 {
			return history[i+1:]
		}
	}
	return history
}

func without(entries, unwanted []bb.Entry) []bb.Entry {
	drop := make(map[bb.EntryID]bool, len(unwanted))
	for _, e := range unwanted {
		drop[e.ID] = true
	}
	return slices.DeleteFunc(entries, func(e bb.Entry) bool { return drop[e.ID] })
}
