package store

import (
	"iter"
	"strconv"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Seq is the number of the latest change.
func (tx *Tx) Seq() uint64 { return tx.count("seq") }

// record appends a change to the log and returns its number.
func (tx *Tx) record(c bb.Change) uint64 {
	c.Seq = tx.next("seq")
	tx.save(changes, idKey(c.Seq), c)
	tx.refile(nil, changeMarks(c))
	tx.changes = append(tx.changes, c)
	return c.Seq
}

// Changes yields the changes above after, in order: those to board, or all if it is empty.
func (tx *Tx) Changes(board string, after uint64) iter.Seq[bb.Change] {
	if board == "" {
		return records[bb.Change](tx, changes, ids[uint64](tx, changes, key(), after))
	}
	return records[bb.Change](tx, changes, ids[uint64](tx, boardChanges, key(board), after))
}

// Once calls fn unless a request with this id has already written, and returns
// what fn returned then. The result is stored, so it should be small.
func Once[T any](tx *Tx, requestID string, now time.Time, fn func() (T, error)) (T, error) {
	if result, found := load[T](tx, requests, key(requestID)); found {
		return result, nil
	}
	result, err := fn()
	if err == nil && tx.Dirty() {
		tx.save(requests, key(requestID), result)
		if _, _, dated := requestTime(key(requestID)); !dated { // as from an Idempotency-Key; a prune needs its age
			tx.save(requests, key(strconv.FormatInt(now.UnixMilli(), 36), requestID), true)
		}
	}
	return result, err
}
