package server

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// recentRuns is how many earlier runs of a scope a view is offered as history.
// Search still reaches the rest, and so do the episodes that took them in.
const recentRuns = 500

// history returns what came before the task, oldest first: earlier runs, then
// the given ancestors. Where an episode covers entries, it stands in for them.
func (d desk) history(tx *store.Tx, ancestors []bb.Entry) []bb.Entry {
	ids := d.earlierRuns(tx)
	for _, e := range ancestors {
		ids = append(ids, e.ID)
	}
	var history []bb.Entry
	met := map[bb.EntryID]bool{}
	for _, id := range ids {
		for !met[id] {
			met[id] = true
			if episode := tx.Episode(id); episode != 0 {
				id = episode
			} else if e, found := tx.Entry(id); found && e.Current() && d.reader.Sees(e) {
				history = append(history, e)
			}
		}
	}
	// Keep the end that is small enough to offer.
	room := offerBytes
	for i, e := range slices.Backward(history) {
		if room -= tx.EntryBytes(e.ID); room < 0 {
			return history[i+1:]
		}
	}
	return history
}

// earlierRuns returns the first entry and the result of the board's earlier runs.
func (d desk) earlierRuns(tx *store.Tx) []bb.EntryID {
	var runs []bb.Run
	for _, scope := range scopesOf(d.reader) {
		limit := len(runs) + recentRuns
		for run := range tx.RunsBefore(d.task.Board, scope, d.task.Run) {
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
