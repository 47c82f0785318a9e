package store

import (
	"iter"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A Tally is the spend of a board, or of one scope of it, on one day. The file has one for each board, and one for
// each scope that spent on the board's day. It is kept apart from the calls, so that no prune or erasure lowers a board's.
type Tally struct {
	Scope    string     `json:"-"`
	Day      time.Time  `json:"day"`            // when it began
	After    bb.CallID  `json:"after,omitzero"` // only later calls are in it
	Run      bb.EntryID `json:"run,omitzero"`   // the last to ask for a call
	Spent    bb.Usage   `json:"spent,omitzero"`
	Reserved bb.Usage   `json:"reserved,omitzero"`
}

// tallyKey leaves a board's total outside the prefix of every scope.
func tallyKey(board, scope string) dbKey {
	if scope == "" {
		return key(board)
	}
	return key(board, scope)
}

// Tally returns the tally of a scope, or with no scope that of the board. If there is none it returns
// an empty one, which has no Day and would count the calls from now on.
func (tx *Tx) Tally(board, scope string) Tally {
	t, found := load[Tally](tx, spending, tallyKey(board, scope))
	if !found {
		t.After = tx.LastCall()
	}
	t.Scope = scope
	return t
}

// LastCall is the id of the newest call.
func (tx *Tx) LastCall() bb.CallID { return bb.CallID(tx.count("call")) }

// PutTally stores a tally.
func (tx *Tx) PutTally(board string, t Tally) { tx.save(spending, tallyKey(board, t.Scope), t) }

// ScopeTallies yields the tallies of a board's scopes.
func (tx *Tx) ScopeTallies(board string) iter.Seq[Tally] {
	return func(yield func(Tally) bool) {
		prefix := key(board)
		for k := range tx.keys(spending, prefix, key(board, "")) {
			if !yield(tx.Tally(board, string(k[len(prefix):len(k)-1]))) {
				return
			}
		}
	}
}

// DropTallies removes all the tallies of a board.
func (tx *Tx) DropTallies(board string) { tx.removePrefix(spending, key(board)) }
