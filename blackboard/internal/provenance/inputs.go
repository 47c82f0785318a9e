// Package provenance works out where entries came from: what a task was given, whether what a
// result rests on has changed, and which work of earlier runs a rerun's work corresponds to.
// It only reads.
package provenance

import (
	"cmp"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
)

// Now stands for a change that comes after all others.
const Now = math.MaxUint64

// currentAt reports whether e was current just before the change seq.
func currentAt(e bb.Entry, seq uint64) bool { return e.Seq < seq && (e.Current() || e.Ended >= seq) }

// Gathered is what a role's gather on an entry collected before the change seq, in the order of the tree. It
// is the one way out of a scope: a task on an unscoped entry is given the results of the scopes beneath it.
func Gathered(tx *store.Tx, role bb.Role, on bb.EntryID, seq uint64) (entries []bb.Entry) {
	if len(role.Gather) == 0 {
		return nil
	}
	// Tasks are made in the order of the team's roles, whichever of them finishes first.
	// A correction takes the place of what it corrects.
	inOrder := func(a, b bb.Entry) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(cmp.Or(a.Corrects, a.ID), cmp.Or(b.Corrects, b.ID)))
	}
	var visit func(bb.EntryID)
	visit = func(parent bb.EntryID) {
		for _, e := range slices.SortedFunc(tx.Children(parent), inOrder) {
			if currentAt(e, seq) && Gathers(role, e) {
				entries = append(entries, e)
			}
			visit(e.ID)
		}
	}
	visit(on)
	return entries
}

// Gathers reports whether a role collects e, given that e is beneath its task's entry.
func Gathers(role bb.Role, e bb.Entry) bool {
	wanted := slices.Contains(role.Gather, e.Kind)
	if e.System {
		wanted = e.Kind == bb.KindNotice && len(role.Gather) > 0
	}
	return wanted && access.OpenTo(e, role.Name)
}

// given is all that a person who worked on a task before the change seq had to go by: its entry
// with the ancestors, what it gathered, and the document of its item.
func given(tx *store.Tx, t bb.Task, seq uint64) []bb.Entry {
	on, _ := tx.Entry(t.Entry)
	run, _ := tx.Run(t.Run)
	gathered := slices.DeleteFunc(Gathered(tx, tx.Rules(run.Rules).Role(t.Role), on.ID, seq), func(e bb.Entry) bool {
		return e.Task == t.ID // such as the notice of its own escalation
	})
	entries := slices.Concat(tx.Ancestors(on), []bb.Entry{on}, gathered)
	if on.Scope != run.Scope {
		for e := range tx.Keyed(on.Board, on.Scope) {
			if e.Kind == bb.KindPassage && e.Run == 0 && currentAt(e, seq) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// Item returns the item that e is or is beneath, or else the zero Entry.
func Item(tx *store.Tx, e bb.Entry) bb.Entry {
	for e.Kind != bb.KindItem {
		if e.Scope == "" || e.Parent == 0 { // an item has a scope, and so has all that is beneath it
			return bb.Entry{}
		}
		e, _ = tx.Entry(e.Parent)
	}
	return e
}
