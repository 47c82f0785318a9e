package store

import (
	bb "github.com/chilpan/chilpan/blackboard"
)

// LastScope returns the last name, in their order, of a board's scopes that have a run, start
// with prefix, and do not sort before prefix+from. It is empty if there is none.
func (tx *Tx) LastScope(board, prefix, from string) string {
	var last uint64
	for k := range tx.keys(scopeRuns, append(key(board), prefix...), append(key(board), prefix+from...)) {
		last = lastID(k)
	}
	run, _ := tx.Run(bb.EntryID(last))
	return run.Scope
}
