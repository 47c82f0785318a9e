package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// The erasures table has a lastErasure, and an empty value under the id of each run that stayed and lost an item.
// Nothing in it says what was erased.
var lastErasureKey = key("last")

type lastErasure struct {
	Number uint64 `json:"number"`
	Seq    uint64 `json:"seq"` // the latest change before it
}

// Erasures counts the erasures so far.
func (tx *Tx) Erasures() uint64 {
	last, _ := load[lastErasure](tx, erasures, lastErasureKey)
	return last.Number
}

// LostFiles reports whether a run is gone, or an erasure took one of its items. The paths that it was started from must go too.
func (tx *Tx) LostFiles(run bb.EntryID) bool {
	return tx.Issued("entry", uint64(run)) && tx.get(runs, idKey(run)) == nil || tx.get(erasures, idKey(run)) != nil
}

// A Scope is one scope of a board.
type Scope struct{ Board, Name string }

// A Removal is the records that one erasure deletes or changes.
type Removal struct {
	Entries map[bb.EntryID]bool
	Runs    map[bb.EntryID]bool // they go with all their tasks and calls
	Tasks   map[bb.TaskID]bool  // of other runs, which keep their calls
	Changes map[uint64]bool
	Scopes  map[Scope]bool // of which nothing is left

	// These stay.
	Derived  map[bb.EntryID]bool // entries that were written from those that go
	Exposed  map[bb.TaskID]bool  // tasks that read or wrote one; their receipts are blanked
	Omitting map[bb.CallID]bool  // calls whose view left one out
}

// Removing calls fn while no prune runs, and none is left half done unless this is a dry run.
func (s *Store) Removing(ctx context.Context, dryRun bool, fn func() error) error {
	s.removing.Lock()
	defer s.removing.Unlock()
	if err := (&pruner{Store: s, Pruning: bb.Pruning{DryRun: dryRun}, ctx: ctx}).sweep(); err != nil {
		return err
	}
	return fn()
}

// Erase deletes records, and notes that the file is to be rewritten. The caller mends the runs that stay.
func (tx *Tx) Erase(r Removal) {
	tx.save(erasures, lastErasureKey, lastErasure{tx.Erasures() + 1, tx.Seq()})
	tx.next("prunes")
	for _, seq := range slices.Sorted(maps.Keys(r.Changes)) {
		if c, found := load[bb.Change](tx, changes, idKey(seq)); found {
			tx.remove(changes, seq, changeKeys(c))
		}
	}
	tx.eraseCalls(r)
	for _, t := range slices.Collect(records[bb.Task](tx, tasks, maps.Keys(r.Tasks))) {
		tx.remove(tasks, uint64(t.ID), taskKeys(t))
	}
	tx.eraseEntries(r)
	for scope := range r.Scopes {
		tx.removePrefix(documents, key(scope.Board, scope.Name))
		tx.removePrefix(prunedKeys, key(scope.Board, scope.Name))
		tx.removePrefix(spending, key(scope.Board, scope.Name))
	}
	for _, run := range slices.Collect(records[bb.Run](tx, runs, maps.Keys(r.Runs))) {
		for _, c := range slices.Collect(tx.Calls(run.ID, 0)) {
			tx.removeCall(c)
		}
		for _, t := range slices.Collect(tx.Tasks(run.ID, 0)) {
			tx.remove(tasks, uint64(t.ID), taskKeys(t))
		}
		tx.removeRun(run)
	}
}

func (tx *Tx) removePrefix(t table, prefix dbKey) {
	for _, k := range slices.Collect(tx.keys(t, prefix, prefix)) {
		tx.put(t, slices.Clone(k), nil)
	}
}

// ExposedCalls returns the calls of the exposed tasks, in the runs that stay.
func (tx *Tx) ExposedCalls(r Removal) (exposed []bb.Call) {
	listed := map[bb.EntryID]bool{}
	for t := range records[bb.Task](tx, tasks, maps.Keys(r.Exposed)) {
		if listed[t.Run] || r.Runs[t.Run] {
			continue
		}
		listed[t.Run] = true
		for c := range tx.Calls(t.Run, 0) {
			if r.Exposed[c.Task] {
				exposed = append(exposed, c)
			}
		}
	}
	return exposed
}

// eraseCalls blanks whole receipts. A text may be in one cut, escaped or reworded, so no search for it could be sure.
func (tx *Tx) eraseCalls(r Removal) {
	gone := func(id bb.EntryID) bool { return r.Entries[id] }
	for id := range r.Omitting {
		if receipt, _ := tx.Receipt(id); !receipt.Pruned {
			tx.repack(withoutOmitted(receipt, gone))
		}
	}
	for _, c := range tx.ExposedCalls(r) {
		was := callKeys(c)
		if c.Erased, c.Reason, c.Fingerprint = true, "", ""; r.Tasks[c.Task] {
			c.Task = 0
		}
		tx.reindex(was, callKeys(c))
		tx.save(calls, idKey(c.ID), c)
		tx.dropReceipt(c.ID)
	}
}

// withoutOmitted takes from a receipt what it has of entries that its view left out: their keys, and any of their words in the query.
func withoutOmitted(r bb.Receipt, gone func(bb.EntryID) bool) bb.Receipt {
	if kept := slices.DeleteFunc(slices.Clone(r.Omitted), func(p bb.Placement) bool { return gone(p.ID) }); len(kept) < len(r.Omitted) {
		r.Omitted, r.Query = kept, ""
		r.Notes = append(slices.Clip(r.Notes), "an entry that the view left out has been erased, and so has the query")
	}
	return r
}

// rejectErased fails the request if a call that is about to be stored shows an entry that was erased after its task read it.
// It returns the receipt without any such entry that the view left out.
func (tx *Tx) rejectErased(r bb.Receipt) bb.Receipt {
	last, found := load[lastErasure](tx, erasures, lastErasureKey)
	readBefore := r.Seq <= last.Seq || slices.ContainsFunc(r.Reads, func(read bb.Read) bool { return read.Seq <= last.Seq })
	if !found || !readBefore {
		return r
	}
	gone := func(id bb.EntryID) bool { return tx.Issued("entry", uint64(id)) && tx.EntryBytes(id) == 0 }
	if shown := shownIn(r.Included, r.IDs, r.Siblings, r.NamedBy); slices.ContainsFunc(shown, gone) {
		tx.err = cmp.Or(tx.err, bb.ErrConflict.With("%s was erased after the task had read it", shown[slices.IndexFunc(shown, gone)]))
	}
	return withoutOmitted(r, gone)
}

// Viewed returns the entries that a call's request shows or names, and those that its view left out.
func (tx *Tx) Viewed(id bb.CallID) (shown, omitted []bb.EntryID) {
	r, _ := tx.ReceiptHead(id)
	return shownIn(r.Included, r.IDs, r.Siblings, r.NamedBy), shownIn(r.Omitted)
}

func shownIn(placed []bb.Placement, named ...[]bb.EntryID) []bb.EntryID {
	ids := slices.Concat(named...)
	for _, p := range placed {
		ids = append(ids, p.ID)
	}
	return ids
}

func (tx *Tx) eraseEntries(r Removal) {
	newestFirst := slices.Sorted(maps.Keys(r.Entries))
	slices.Reverse(newestFirst)
	for e := range records[bb.Entry](tx, entries, slices.Values(newestFirst)) {
		tx.skipVersion(e)
	}
	models, keys := tx.models(), map[Scope]map[string]bool{}
	for e := range records[bb.Entry](tx, entries, slices.Values(newestFirst)) {
		tx.removeEntry(e, models)
		if scope := (Scope{e.Board, e.Scope}); e.Key != "" && !r.Scopes[scope] {
			if keys[scope] == nil {
				keys[scope] = map[string]bool{}
			}
			keys[scope][e.Key] = true
		}
		if e.Kind == bb.KindItem && e.Run != 0 && !r.Runs[e.Run] {
			tx.put(erasures, idKey(e.Run), []byte{})
		}
	}
	for scope, erased := range keys {
		tx.unlistKeys(scope, erased)
	}
	for e := range records[bb.Entry](tx, entries, maps.Keys(r.Derived)) {
		if kept := slices.DeleteFunc(slices.Clone(e.Cites), func(id bb.EntryID) bool { return r.Entries[id] }); len(kept) < len(e.Cites) {
			e.Cites = kept
			tx.save(entries, idKey(e.ID), e)
		}
	}
}

// skipVersion has the version before e lead to the one after. If there is none, it does not become current again.
func (tx *Tx) skipVersion(e bb.Entry) {
	if e.Key == "" {
		return
	}
	before, _ := First(listReverse[bb.Entry](tx, entries, versions, key(e.Board, e.Scope, e.Key), uint64(e.ID)))
	if before.ReplacedBy != 0 { // by e, or by a version that has been pruned
		before.ReplacedBy, before.Retracted, before.Removed = e.ReplacedBy, e.ReplacedBy == 0, e.ReplacedBy == 0
		tx.save(entries, idKey(before.ID), before)
	}
}

// unlistKeys takes keys of which no version is left out of the records of files. A record keeps its
// digest while it lists any other, so importing the same file again brings nothing back.
func (tx *Tx) unlistKeys(scope Scope, erased map[string]bool) {
	for _, d := range slices.Collect(tx.Documents(scope.Board, scope.Name)) {
		kept := slices.DeleteFunc(slices.Clone(d.Keys), func(name string) bool {
			if !erased[name] {
				return false
			}
			_, left := tx.Latest(scope.Board, scope.Name, name)
			return !left
		})
		switch {
		case len(kept) == len(d.Keys):
		case len(kept) == 0:
			tx.PutDocument(scope.Board, scope.Name, protocol.Document{Name: d.Name})
		default:
			d.Keys = kept
			tx.PutDocument(scope.Board, scope.Name, d)
		}
	}
}
