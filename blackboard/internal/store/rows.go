package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// This file is the only way to a table's rows, so that none is used unchecked.
//
// Each stored value ends in a CRC-32C of its table, key and value. Each table also keeps the sum of
// those checksums, in its bucket's sequence number, so that [Verify] notices a row that is missing.

const checksumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// When bbolt splits a page, it moves at least the last three rows to the new one. Rows of a kilobyte or two that
// come one at a time would so leave every page half empty. The tables of such rows therefore end in two tiny
// rows that hold nothing, whose keys sort after every id.
var (
	paddedTables = []table{entries, receipts, replies}
	paddingKeys  = [][]byte{append(key().id(math.MaxUint64), 0), append(key().id(math.MaxUint64), 1)}
)

func (t *openTable) isPadding(key []byte) bool {
	return len(key) == len(paddingKeys[0]) && slices.Contains(paddedTables, t.name) && (bytes.Equal(key, paddingKeys[0]) || bytes.Equal(key, paddingKeys[1]))
}

// An openTable is a table within one bbolt transaction.
type openTable struct {
	name    table
	bucket  *bolt.Bucket // nil if a file of format 1 lacks the table
	cursor  *bolt.Cursor // reused for each look-up
	nameSum uint32
	checked []byte // the stored value that was last found sound, since a large one may be read often
}

func (tx *Tx) table(name table) *openTable {
	for _, t := range *tx.open {
		if t.name == name {
			return t
		}
	}
	t := &openTable{name: name, bucket: tx.bolt.Bucket([]byte(name)), nameSum: crc32.Checksum([]byte(name), castagnoli)}
	if t.bucket != nil {
		t.cursor, t.bucket.FillPercent = t.bucket.Cursor(), 1 // nearly every key ends in a growing id
	}
	*tx.open = append(*tx.open, t)
	return t
}

func (t *openTable) checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Update(t.nameSum, castagnoli, key), castagnoli, value)
}

// storedChecksum is zero for a row that is absent.
func storedChecksum(stored []byte) uint32 {
	if len(stored) < checksumBytes {
		return 0
	}
	return binary.BigEndian.Uint32(stored[len(stored)-checksumBytes:])
}

// hasChecksum is false for every row of format 1, for padding, and for the row that names the format, which every release must be able to read.
func (tx *Tx) hasChecksum(t *openTable, key []byte) bool {
	return tx.store.format > 1 && !t.isPadding(key) && (t.name != meta || !bytes.Equal(key, formatKey))
}

// check returns a row's value without its checksum. If they do not match, it fails the request.
func (tx *Tx) check(t *openTable, key, stored []byte) (value []byte, sound bool) {
	if !tx.hasChecksum(t, key) {
		return stored, true
	}
	end := len(stored) - checksumBytes
	again := end >= 0 && len(stored) == len(t.checked) && &stored[0] == &t.checked[0]
	if end < 0 || !again && t.checksum(key, stored[:end]) != storedChecksum(stored) {
		tx.damage(t.name, key, "does not match its checksum")
		return nil, false
	}
	t.checked = stored
	return stored[:end:end], true
}

// damage fails the request. It does not quote the key, which may hold a user's text.
func (tx *Tx) damage(t table, key []byte, problem string) {
	row := "a row"
	if len(key) == 8 {
		row = fmt.Sprint("record ", lastID(key))
	}
	if tx.err == nil {
		tx.err = damaged(tx.store.path, fmt.Sprintf("%s of %s %s", row, t, problem))
	}
}

// checkGap is for a search that found no such key, and left t's cursor on the next one, if any. A damaged key
// can lead a search astray, but it then ends beside that key, or between two that do not enclose the one sought.
// It moves the cursor back.
func (tx *Tx) checkGap(t *openTable, key, next, stored []byte) {
	if next != nil {
		tx.check(t, next, stored)
	}
	previous, stored := t.cursor.Prev()
	if previous != nil {
		tx.check(t, previous, stored)
	}
	if next != nil && bytes.Compare(next, key) < 0 || previous != nil && bytes.Compare(previous, key) >= 0 {
		tx.damage(t.name, nil, "is out of order")
	}
}

// get returns a key's value, or nil. It is valid until the transaction ends.
func (tx *Tx) get(name table, key []byte) []byte {
	t := tx.table(name)
	if t.bucket == nil {
		return nil
	}
	k, stored := t.cursor.Seek(key)
	if k == nil || !bytes.Equal(k, key) {
		tx.checkGap(t, key, k, stored)
		return nil
	}
	value, _ := tx.check(t, k, stored)
	return value
}

// rows yields the keys under prefix that are not below from, with their values. The table must not be written meanwhile.
func (tx *Tx) rows(name table, prefix, from dbKey) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		t := tx.table(name)
		if t.bucket == nil {
			return
		}
		k, stored := t.cursor.Seek(from)
		tx.checkGap(t, from, k, stored)
		if k == nil || !bytes.HasPrefix(k, prefix) {
			return
		}
		cursor := t.bucket.Cursor()
		for k, stored := cursor.Seek(from); k != nil && !t.isPadding(k); k, stored = cursor.Next() {
			if value, sound := tx.check(t, k, stored); !sound || !bytes.HasPrefix(k, prefix) || !yield(k, value) {
				return
			}
		}
	}
}

// keys is [Tx.rows] without the values.
func (tx *Tx) keys(name table, prefix, from dbKey) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		tx.rows(name, prefix, from)(func(key, _ []byte) bool { return yield(key) })
	}
}

// keysReverse yields the keys under prefix that are below limit, last first.
func (tx *Tx) keysReverse(name table, prefix, limit dbKey) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		t := tx.table(name)
		if t.bucket == nil {
			return
		}
		// Until it commits, a transaction keeps the pages that it has emptied. Prev
		// returns nil on such a page, and Last hangs if all pages are empty.
		cursor := t.bucket.Cursor()
		first, _ := cursor.First()
		if first == nil {
			return
		}
		prev := func(from []byte) (k, stored []byte) {
			for k == nil && !bytes.Equal(from, first) {
				k, stored = cursor.Prev()
			}
			return k, stored
		}
		k, stored := t.cursor.Seek(limit)
		tx.checkGap(t, limit, k, stored)
		if k == nil {
			k, stored = cursor.Last()
		} else {
			cursor.Seek(limit)
			k, stored = prev(k)
		}
		for ; k != nil; k, stored = prev(k) {
			if _, sound := tx.check(t, k, stored); !sound || !bytes.HasPrefix(k, prefix) || !yield(k) {
				return
			}
		}
	}
}

// set writes a row, or deletes it if value is nil. It returns the value that the row had.
func (tx *Tx) set(name table, key, value []byte) (old []byte, err error) {
	t := tx.table(name)
	if t.bucket == nil {
		if t.bucket, err = tx.bolt.CreateBucket([]byte(name)); err != nil {
			return nil, err
		}
		t.cursor = t.bucket.Cursor()
	}
	var sound bool
	k, was := t.cursor.Seek(key)
	if !bytes.Equal(k, key) {
		was = nil
	} else if old, sound = tx.check(t, k, was); !sound {
		return nil, tx.err
	}
	if value == nil {
		err = t.bucket.Delete(key)
	} else {
		value = tx.withChecksum(t, key, value)
		err = t.bucket.Put(key, value)
	}
	if err != nil || !tx.hasChecksum(t, key) {
		return old, err
	}
	return old, t.bucket.SetSequence(t.bucket.Sequence() + uint64(storedChecksum(value)) - uint64(storedChecksum(was)))
}

func (tx *Tx) withChecksum(t *openTable, key, value []byte) []byte {
	if !tx.hasChecksum(t, key) {
		return value
	}
	stored := append(make([]byte, 0, len(value)+checksumBytes), value...)
	return binary.BigEndian.AppendUint32(stored, t.checksum(key, value))
}

// checkWhole reads every row of a table, and tells report of each problem.
func (tx *Tx) checkWhole(name table, report func(error)) {
	t := tx.table(name)
	if t.bucket == nil {
		return
	}
	var sum uint64
	var last []byte
	whole := true
	for k, stored := t.cursor.First(); k != nil; k, stored = t.cursor.Next() {
		tx.err = nil
		if _, sound := tx.check(t, k, stored); !sound {
			report(tx.err)
			whole = false
			continue
		}
		if stored == nil || bytes.Compare(last, k) >= 0 {
			tx.damage(name, k, "is out of order")
			report(tx.err)
			return
		}
		if last = k; tx.hasChecksum(t, k) {
			sum += uint64(storedChecksum(stored))
		} else {
			t.checksum(k, stored) // only to read every byte
		}
	}
	if tx.err = nil; whole && sum != t.bucket.Sequence() {
		report(tx.lostRows(name))
	}
}

func (tx *Tx) lostRows(t table) error {
	return damaged(tx.store.path, fmt.Sprintf("table %s has lost rows, or has old ones back", t))
}
