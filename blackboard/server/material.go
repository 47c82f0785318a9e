package server

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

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

// searched are the boards that need an index to answer q.
func (d desk) searched(q bb.Query) []string {
	if q.Limit < 0 {
		return nil
	}
	return d.boards()
}

func (r request) material(in wire.Pair[bb.Fence, bb.Query]) (bb.Material, error) {
	d, err := reading(openDesk)(r, in.For)
	if err != nil {
		return bb.Material{}, err
	}
	return withIndexes(r, d.searched(in.With), in.With.Model, func(tx *store.Tx, indexes []*index) (bb.Material, error) {
		return d.material(tx, indexes, in.With), nil
	})
}

func (d desk) material(tx *store.Tx, indexes []*index, q bb.Query) bb.Material {
	q.As, q.Text = &d.reader, cmp.Or(q.Text, d.entry.Content())
	if d.entry.Kind == bb.KindItem && q.Guide != "" { // what is wanted of an item is in the task
		q.Text, q.Guide = q.Text+"\n"+q.Guide, ""
	}
	inputs, ancestors := d.lineage(tx)
	m := bb.Material{Seq: tx.Seq(), Inputs: append(inputs, d.gathered(tx)...), Journal: d.journal(tx)}
	m.Inputs = append(m.Inputs, guidance(m.Journal)...)
	have := append([]bb.Entry{d.entry}, m.Inputs...)
	m.Pinned, m.Playbooks = standing(tx, d.boards(), d.reader)
	m.Pinned, m.Playbooks = without(m.Pinned, have), without(m.Playbooks, have)
	have = slices.Concat(have, m.Pinned, m.Playbooks)
	if !q.NoHistory {
		m.History = without(d.history(tx, ancestors), have)
	}
	if q.Limit >= 0 {
		m.Hits, m.Unembedded = offer(tx, indexes, q, have)
	}
	return m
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

// journal is what the task has noted so far.
func (d desk) journal(tx *store.Tx) (notes []bb.Entry) {
	for e := range tx.Children(d.entry.ID) { // a goal may have a great many
		if e.Task == d.task.ID && e.System && e.Current() {
			notes = append(notes, e)
		}
	}
	return notes
}

func fetch(tx *store.Tx, in wire.Pair[bb.Fence, bb.EntryID]) (bb.Entry, error) {
	d, err := openDesk(tx, in.For)
	if err != nil {
		return bb.Entry{}, err
	}
	e, _ := tx.Entry(in.With)
	if !slices.Contains(d.boards(), e.Board) || !e.Current() || !d.reader.Sees(e) || e.Kind == bb.KindDigest && e.System && e.Task != d.task.ID {
		// The same answer as for no entry at all, so that ids cannot be probed.
		return bb.Entry{}, bb.ErrNotFound.With("there is no entry %s", in.With)
	}
	return e, nil
}

func without(entries, unwanted []bb.Entry) []bb.Entry {
	drop := make(map[bb.EntryID]bool, len(unwanted))
	for _, e := range unwanted {
		drop[e.ID] = true
	}
	return slices.DeleteFunc(entries, func(e bb.Entry) bool { return drop[e.ID] })
}
