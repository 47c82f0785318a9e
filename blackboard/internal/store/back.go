package store

import (
	"cmp"
	"iter"
	"math"

	bb "github.com/chilpan/chilpan/blackboard"
)

// These lists go newest first, from below the id before. Zero starts at the top.

// EntriesBack is [Tx.Entries] backwards.
func (tx *Tx) EntriesBack(board string, run bb.EntryID, before uint64) iter.Seq[bb.Entry] {
	if run == 0 && board != "" {
		return records[bb.Entry](tx, entries, idsBack[uint64](tx, boardEntries, key(board), cmp.Or(before, math.MaxUint64)))
	}
	return ofRunBack[bb.Entry](tx, entries, runEntries, run, before)
}

// RunsBack is [Tx.Runs] backwards.
func (tx *Tx) RunsBack(before uint64) iter.Seq[bb.Run] {
	return ofRunBack[bb.Run](tx, runs, runs, 0, before)
}

// TasksBack is [Tx.Tasks] backwards.
func (tx *Tx) TasksBack(run bb.EntryID, before uint64) iter.Seq[bb.Task] {
	return ofRunBack[bb.Task](tx, tasks, runTasks, run, before)
}

// CallsBack is [Tx.Calls] backwards.
func (tx *Tx) CallsBack(run bb.EntryID, before uint64) iter.Seq[bb.Call] {
	return ofRunBack[bb.Call](tx, calls, runCalls, run, before)
}

func ofRunBack[T any](tx *Tx, t, index table, run bb.EntryID, before uint64) iter.Seq[T] {
	prefix := idKey(run)
	if run == 0 {
		index, prefix = t, key()
	}
	return records[T](tx, t, idsBack[uint64](tx, index, prefix, cmp.Or(before, math.MaxUint64)))
}
