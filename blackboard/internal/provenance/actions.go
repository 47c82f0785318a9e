package provenance

import (
	"math"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// actions are those of all the earlier runs of a rerun, newest first.
type actions struct {
	all     []protocol.Acted
	byScope map[string][]protocol.Acted // as scopeOf gives it
}

// acted returns the earlier actions that one of a task's might repeat. On an item, those on other items do not
// count while these are as they were: an edited row or a renamed file is a new item, and may be the same bill.
func acted(tx *store.Tx, rerun bb.Run, t bb.Task) []protocol.Acted {
	unchanging := bb.Run{ID: rerun.ID, Updated: rerun.Started}
	before := store.Derived(tx, unchanging, "actions", func() actions { return actionsBefore(tx, rerun) })
	on, _ := tx.Entry(t.Entry)
	if before.all == nil || !strings.HasPrefix(scopeOf(on), itemScope) {
		return before.all
	}
	older, _ := tx.ChildrenAround(rerun.ID, math.MaxInt64)
	lastPosted, _ := store.First(older)
	others := store.Derived(tx, unchanging, "changed items up to "+lastPosted.ID.String(), func() []protocol.Acted {
		return before.outsideUnchangedItems(tx, rerun)
	})
	return slices.Concat(before.byScope[scopeOf(on)], others)
}

func actionsBefore(tx *store.Tx, rerun bb.Run) actions {
	before := actions{byScope: map[string][]protocol.Acted{}}
	for _, id := range rerun.Replaces {
		if run, _ := tx.Run(id); run.Actions == 0 {
			continue
		}
		for e := range tx.EntriesReverse("", id, 0) {
			if protocol.IsAction(e) {
				action := protocol.Acted{Tool: e.Text, Role: e.Author, Run: id, Call: e.ID}
				before.all, before.byScope[scopeOf(e)] = withAction(before.all, action), withAction(before.byScope[scopeOf(e)], action)
			}
		}
	}
	return before
}

// outsideUnchangedItems returns the actions that were on no item, or on one that the rerun does not have as it was.
func (a actions) outsideUnchangedItems(tx *store.Tx, rerun bb.Run) (found []protocol.Acted) {
	for scope, inScope := range a.byScope {
		key, isItem := strings.CutPrefix(scope, itemScope)
		for _, action := range inScope {
			if isItem && sameItem(tx, rerun.Board, key, action.Run, rerun.ID) {
				continue
			}
			if isItem {
				action.Call = 0 // which is of another scope
			}
			found = withAction(found, action)
		}
	}
	return found
}

// sameItem reports whether two runs have an item with the same text and passages.
func sameItem(tx *store.Tx, board, key string, a, b bb.EntryID) bool {
	posted := func(run bb.EntryID) []bb.Entry {
		return slices.DeleteFunc(slices.Collect(tx.Keyed(board, access.ItemScope(run, key))), func(e bb.Entry) bool { return e.Task != 0 })
	}
	return slices.EqualFunc(posted(a), posted(b), sameWords)
}

// withAction adds an action unless its role's use of its tool is listed.
func withAction(listed []protocol.Acted, action protocol.Acted) []protocol.Acted {
	if slices.ContainsFunc(listed, func(a protocol.Acted) bool { return a.Tool == action.Tool && a.Role == action.Role }) {
		return listed
	}
	return append(listed, action)
}
