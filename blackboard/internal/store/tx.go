package store

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A Tx is one request's part of a bbolt transaction.
//
// Its methods return no storage errors. The first is kept and fails the request
// when it ends; until then, an unreadable record looks absent.
type Tx struct {
	store   *Store
	bolt    *bolt.Tx
	open    *[]*openTable // shared by the requests of a batch
	err     error
	journal []undoRecord
	changes []bb.Change
	asOf    *snapshot // set by Rewind
}

// An undoRecord is a key's value before this request wrote it, or nil if it had none.
type undoRecord struct {
	table      table
	key, value []byte
}

func (s *Store) begin(btx *bolt.Tx) *Tx { return &Tx{store: s, bolt: btx, open: new([]*openTable)} }

// Dirty reports whether the request has written anything.
func (tx *Tx) Dirty() bool { return len(tx.journal) > 0 }

// put writes a key. A nil value deletes it.
func (tx *Tx) put(t table, key, value []byte) {
	old, err := tx.set(t, key, value)
	if tx.err = cmp.Or(tx.err, err); err == nil {
		tx.journal = append(tx.journal, undoRecord{t, key, old})
	}
}

// undo rolls back the request's writes and leaves the rest of the batch alone.
func (tx *Tx) undo() error {
	for _, b := range slices.Backward(tx.journal) {
		if _, err := tx.set(b.table, b.key, b.value); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) save(t table, key []byte, record any) {
	data, err := encode(record)
	tx.err = cmp.Or(tx.err, err)
	tx.put(t, key, data)
}

func load[T any](tx *Tx, t table, key []byte) (record T, found bool) {
	return decodeRow[T](tx, t, key, tx.get(t, key))
}

func decodeRow[T any](tx *Tx, t table, key, data []byte) (record T, found bool) {
	if data == nil {
		return *new(T), false
	}
	if err := decode(data, &record); err != nil {
		tx.damage(t, key, fmt.Sprintf("cannot be decoded (%v)", err))
		return *new(T), false
	}
	if tx.asOf != nil && !tx.asOf.rewind(&record) {
		return *new(T), false
	}
	return record, true
}

// next increments a counter. The first value is 1.
func (tx *Tx) next(counter string) uint64 {
	n := tx.count(counter) + 1
	tx.put(meta, []byte(counter), key().id(n))
	return n
}

func (tx *Tx) count(counter string) uint64 { return lastID(tx.get(meta, []byte(counter))) }

// Issued reports whether an entry, task or call was ever given the id. Ids leave
// no gaps, so one that was issued and is absent has been pruned or erased.
func (tx *Tx) Issued(noun string, id uint64) bool { return id > 0 && id <= tx.count(noun) }

// Once calls fn unless a request with this id has already written, and returns
// what fn returned then. The result is stored, so it should be small.
func Once[T any](tx *Tx, requestID string, now time.Time, fn func() (T, error)) (T, error) {
	if result, found := Answer[T](tx, requestID); found {
		return result, nil
	}
	result, err := fn()
	if err == nil && tx.Dirty() {
		tx.save(requests, key(requestID), result)
		if _, _, dated := requestTime(key(requestID)); !dated { // such as an Idempotency-Key; a prune needs its age
			tx.save(requests, key(strconv.FormatInt(now.UnixMilli(), 36), requestID), true)
		}
	}
	return result, err
}

// Answer returns the result that [Once] has stored for a request, if there is one.
func Answer[T any](tx *Tx, requestID string) (T, bool) { return load[T](tx, requests, key(requestID)) }

// requestTime parses a key of the requests table into a time and a request id.
// A client's id is the time followed by 13 random letters. For any other id,
// [Once] adds a second key: the time followed by that id.
func requestTime(k dbKey) (sent time.Time, id dbKey, ok bool) {
	const digits, letters = 8, 13
	switch {
	case len(k) > digits+1 && k[digits] == 0:
		id = k[digits+1:]
	case len(k) == digits+letters+1:
		id = k
	default:
		return time.Time{}, nil, false
	}
	millis, err := strconv.ParseInt(string(k[:digits]), 36, 64)
	return time.UnixMilli(millis), id, err == nil
}
