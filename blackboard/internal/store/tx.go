package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A Tx is one request's share of a transaction.
//
// Its methods return no storage errors. The first is kept and fails the request
// as a whole, and until then a record that cannot be read is simply absent.
type Tx struct {
	store   *Store
	bolt    *bolt.Tx
	err     error
	journal []before
	changes []bb.Change
	past    *past // set by Rewind
}

// before is what a key held until this request wrote it; nil means nothing.
type before struct {
	table      table
	key, value []byte
}

func (s *Store) begin(btx *bolt.Tx) *Tx { return &Tx{store: s, bolt: btx} }

// Dirty reports whether the request has written anything.
func (tx *Tx) Dirty() bool { return len(tx.journal) > 0 }

func (tx *Tx) bucket(t table) *bolt.Bucket { return tx.bolt.Bucket([]byte(t)) }

func (tx *Tx) get(t table, key []byte) []byte { return tx.bucket(t).Get(key) }

// put writes a key. A nil value deletes it.
func (tx *Tx) put(t table, key, value []byte) {
	tx.journal = append(tx.journal, before{t, key, tx.get(t, key)})
	tx.err = cmp.Or(tx.err, tx.set(t, key, value))
}

func (tx *Tx) set(t table, key, value []byte) error {
	bucket := tx.bucket(t)
	if value == nil {
		return bucket.Delete(key)
	}
	bucket.FillPercent = 0.9 // nearly every key ends in a growing id
	return bucket.Put(key, value)
}

// undo takes back the request's writes and leaves the rest of the batch alone.
func (tx *Tx) undo() error {
	for _, b := range slices.Backward(tx.journal) {
		if err := tx.set(b.table, b.key, b.value); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) save(t table, key []byte, record any) {
	data, err := plainjson.Marshal(record)
	tx.err = cmp.Or(tx.err, err)
	tx.put(t, key, data)
}

func load[T any](tx *Tx, t table, key []byte) (record T, found bool) {
	data := tx.get(t, key)
	if data == nil {
		return record, false
	}
	if err := plainjson.Unmarshal(data, &record); err != nil {
		tx.err = cmp.Or(tx.err, fmt.Errorf("record %x of %s is damaged: %w", key, t, err))
		return *new(T), false
	}
	if tx.past != nil && !tx.past.rewind(&record) {
		return *new(T), false
	}
	return record, true
}

// next counts one up, from 1.
func (tx *Tx) next(counter string) uint64 {
	n := tx.count(counter) + 1
	tx.put(meta, []byte(counter), key().id(n))
	return n
}

func (tx *Tx) count(counter string) uint64 { return lastID(tx.get(meta, []byte(counter))) }

// A path is a key made of names and ids, which sorts as they do.
type path []byte

// key starts a path. No name holds a zero byte.
func key(names ...string) path {
	var p path
	for _, name := range names {
		p = append(append(p, name...), 0)
	}
	return p
}

func (p path) id(n uint64) path { return binary.BigEndian.AppendUint64(slices.Clip(p), n) }

func idKey[ID ~uint64](id ID) path { return key().id(uint64(id)) }

func lastID(key []byte) uint64 {
	if len(key) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(key[len(key)-8:])
}

// keys yields the keys under prefix that are not below from. The table must not
// be written meanwhile.
func (tx *Tx) keys(t table, prefix, from path) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		cursor := tx.bucket(t).Cursor()
		for k, _ := cursor.Seek(from); k != nil && bytes.HasPrefix(k, prefix) && yield(k); {
			k, _ = cursor.Next()
		}
	}
}

// ids yields, in order, the ids that follow prefix and are above after.
func ids[ID ~uint64](tx *Tx, t table, prefix path, after uint64) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for k := range tx.keys(t, prefix, prefix.id(after+1)) {
			if !yield(ID(lastID(k))) {
				return
			}
		}
	}
}

// idsBack yields, newest first, the ids that follow prefix and are below limit.
func idsBack[ID ~uint64](tx *Tx, t table, prefix path, limit uint64) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		cursor := tx.bucket(t).Cursor()
		// Until it commits, a transaction keeps the pages that it has emptied. On one
		// of them Prev gives nil, and if there are no others Last never returns.
		first, _ := cursor.First()
		if first == nil {
			return
		}
		before := func(from []byte) (k []byte) {
			for k == nil && !bytes.Equal(from, first) {
				k, _ = cursor.Prev()
			}
			return k
		}
		k, _ := cursor.Seek(prefix.id(limit))
		if k == nil {
			k, _ = cursor.Last()
		} else {
			k = before(k)
		}
		for k != nil && bytes.HasPrefix(k, prefix) && yield(ID(lastID(k))) {
			k = before(k)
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

// First returns the first value of a sequence.
func First[T any](seq iter.Seq[T]) (T, bool) {
	for v := range seq {
		return v, true
	}
	return *new(T), false
}
