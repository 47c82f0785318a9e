package store

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A dbKey is a series of names and ids, encoded to sort in their order.
type dbKey []byte

// key joins names, which must not hold a zero byte.
func key(names ...string) dbKey {
	if len(names) == 0 {
		return nil
	}
	size := len(names)
	for _, name := range names {
		size += len(name)
	}
	k := make(dbKey, 0, size)
	for _, name := range names {
		k = append(append(k, name...), 0)
	}
	return k
}

func (k dbKey) id(n uint64) dbKey { return binary.BigEndian.AppendUint64(slices.Clip(k), n) }

func idKey[ID ~uint64](id ID) dbKey { return key().id(uint64(id)) }

func lastID(key []byte) uint64 {
	if len(key) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(key[len(key)-8:])
}

// ids yields, in order, the ids that follow prefix and are above after.
func ids[ID ~uint64](tx *Tx, t table, prefix dbKey, after uint64) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for k := range tx.keys(t, prefix, prefix.id(after+1)) {
			if !yield(ID(lastID(k))) {
				return
			}
		}
	}
}

// idsReverse yields, newest first, the ids that follow prefix and are below limit.
func idsReverse[ID ~uint64](tx *Tx, t table, prefix dbKey, limit uint64) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for k := range tx.keysReverse(t, prefix, prefix.id(limit)) {
			if !yield(ID(lastID(k))) {
				return
			}
		}
	}
}

// records yields the record of each id.
func records[T any, ID ~uint64](tx *Tx, t table, ids iter.Seq[ID]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for id := range ids {
			if record, found := load[T](tx, t, idKey(id)); found && !yield(record) {
				return
			}
		}
	}
}

// list yields the records of t whose ids are under prefix in index, above after.
func list[T any](tx *Tx, t, index table, prefix dbKey, after uint64) iter.Seq[T] {
	if index == t {
		return inRange[T](tx, t, prefix, prefix.id(after+1))
	}
	return indexed[T](tx, t, ids[uint64](tx, index, prefix, after))
}

func listReverse[T any](tx *Tx, t, index table, prefix dbKey, before uint64) iter.Seq[T] {
	return indexed[T](tx, t, idsReverse[uint64](tx, index, prefix, before))
}

// indexed is [records] for ids that an index has just given, so a record that is absent has been lost.
func indexed[T any](tx *Tx, t table, ids iter.Seq[uint64]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for id := range ids {
			k := idKey(id)
			data := tx.get(t, k)
			if data == nil {
				tx.damage(t, k, "is missing")
			}
			if record, found := decodeRow[T](tx, t, k, data); found && !yield(record) {
				return
			}
		}
	}
}

// ofRun lists a run's records, or all of t if run is zero.
func ofRun[T any](tx *Tx, t, index table, run bb.EntryID, after uint64) iter.Seq[T] {
	if run == 0 {
		return list[T](tx, t, t, key(), after)
	}
	return list[T](tx, t, index, idKey(run), after)
}

// ofRunReverse is ofRun newest first, below before. Zero starts at the newest.
func ofRunReverse[T any](tx *Tx, t, index table, run bb.EntryID, before uint64) iter.Seq[T] {
	prefix := idKey(run)
	if run == 0 {
		index, prefix = t, key()
	}
	return listReverse[T](tx, t, index, prefix, cmp.Or(before, math.MaxUint64))
}

// byPrefix yields the records whose keys start with prefix.
func byPrefix[T any](tx *Tx, t table, prefix dbKey) iter.Seq[T] {
	return inRange[T](tx, t, prefix, prefix)
}

// inRange is byPrefix for the keys that are not below from.
func inRange[T any](tx *Tx, t table, prefix, from dbKey) iter.Seq[T] {
	return func(yield func(T) bool) {
		for k, data := range tx.rows(t, prefix, from) {
			if record, found := decodeRow[T](tx, t, k, data); found && !yield(record) {
				return
			}
		}
	}
}

// First returns the first value of a sequence.
func First[T any](seq iter.Seq[T]) (T, bool) {
	for v := range seq {
		return v, true
	}
	return *new(T), false
}

func length[T any](seq iter.Seq[T]) (n int) {
	for range seq {
		n++
	}
	return n
}
