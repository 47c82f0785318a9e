package index

import (
	"iter"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// inSharedScope reports whether e belongs to a run, and is in a scope that the rerun shares with other runs.
func inSharedScope(rerun bb.Run, e bb.Entry) bool {
	return e.Run != 0 && (e.Scope == "" || e.Scope == rerun.Scope)
}

// ofRerun returns an index of those entries, as far as the rerun may see them. It is built for the first search.
func (x *index) ofRerun(tx *store.Tx, rerun bb.Run) *index {
	x.ofRunsMu.Lock()
	defer x.ofRunsMu.Unlock()
	if x.ofReruns[rerun.ID] == nil {
		x.ofReruns[rerun.ID] = newIndex(x.indexKey)
		for _, scope := range slices.Compact([]string{"", rerun.Scope}) {
			for _, run := range slices.Backward(slices.Collect(tx.RunsBefore(x.board, scope, math.MaxUint64))) {
				if run.ReplacedBy == 0 && !slices.Contains(rerun.Replaces, run.ID) || run.ID == rerun.ID {
					x.ofReruns[rerun.ID].addForRerun(tx, rerun, tx.Entries("", run.ID, 0))
				}
			}
		}
	}
	return x.ofReruns[rerun.ID]
}

func (x *index) addForRerun(tx *store.Tx, rerun bb.Run, entries iter.Seq[bb.Entry]) {
	x.addAll(func(yield func(bb.Entry) bool) {
		for e := range without(tx, provenance.HiddenFrom(tx, rerun), entries) {
			if inSharedScope(rerun, e) && !yield(e) {
				return
			}
		}
	})
}

// catchUpReruns brings the indexes of reruns up to date, and drops those of the reruns that have ended.
func (x *index) catchUpReruns(tx *store.Tx) {
	x.mu.Lock() // so no search is under way, and none can add an index
	defer x.mu.Unlock()
	for id, of := range x.ofReruns {
		if rerun, found := tx.Run(id); !found || rerun.Ended() {
			delete(x.ofReruns, id)
		} else {
			of.addForRerun(tx, rerun, x.changed(tx))
		}
	}
}
