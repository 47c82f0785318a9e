package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// format is the version of the file's layout. Older files can be verified, backed up and restored as they are,
// and [Open] migrates them.
//
//	1: every record is JSON, and some tables are made only when first written
//	2: rows have checksums (rows.go), some records are binary (encoding.go), and every table is there
const format = 2

// formatKey holds the format in the meta table, in decimal.
var formatKey = []byte("format")

// readFormat fails unless this is a board file that this version can read.
func readFormat(btx *bolt.Tx, path string) (int, error) {
	var text []byte
	if bucket := btx.Bucket([]byte(meta)); bucket != nil {
		text = bucket.Get(formatKey)
	}
	version, err := strconv.Atoi(string(text))
	switch {
	case text == nil && btx.Bucket([]byte(boardChanges)) == nil:
		return 0, notOurs(path)
	case err != nil || version < 1:
		return 0, damaged(path, "it does not say which format it has")
	case version > format:
		return 0, fmt.Errorf("%s has format %d, and this version reads up to format %d; upgrade Chilpan", path, version, format)
	}
	for _, t := range tables {
		if btx.Bucket([]byte(t)) == nil && (version > 1 || !slices.Contains(optionalInFormat1, t)) {
			return 0, damaged(path, fmt.Sprintf("table %s is missing", t))
		}
	}
	return version, nil
}

// create makes a board file that holds nothing, unless another process has just done so. The file
// gets its name only when it is whole, so one that is empty has been damaged.
func create(path, space string) error {
	p, err := newPartial(path)
	if err != nil {
		return ioError("make", path, err)
	}
	defer p.discard()
	db, err := bolt.Open(p.path, 0o600, nil)
	if err != nil {
		return ioError("make", path, err)
	}
	err = errors.Join(db.Update(func(btx *bolt.Tx) error {
		tx := (&Store{path: path, format: format}).begin(btx)
		if err := tx.reset(); err != nil {
			return err
		}
		tx.put(meta, []byte("space"), []byte(space))
		return tx.err
	}), db.Close())
	if err == nil {
		err = linkNew(p.path, path)
	}
	if _, absent := os.Stat(path); absent != nil {
		return ioError("make", path, cmp.Or(err, absent))
	}
	return nil
}

// reset leaves every table empty, but for padding and the row that names the format.
func (tx *Tx) reset() error {
	for _, t := range tables {
		if tx.bolt.Bucket([]byte(t)) != nil {
			if err := tx.bolt.DeleteBucket([]byte(t)); err != nil {
				return err
			}
		}
		if _, err := tx.bolt.CreateBucket([]byte(t)); err != nil {
			return err
		}
	}
	*tx.open = nil
	for _, t := range paddedTables {
		for _, k := range paddingKeys {
			if _, err := tx.set(t, k, []byte{}); err != nil {
				return err
			}
		}
	}
	_, err := tx.set(meta, formatKey, []byte(strconv.Itoa(format)))
	return err
}

// migrate replaces a file of an older format with a copy in today's, and returns that open and locked.
// The old file is not written, so a kill at any moment leaves one or the other whole.
func migrate(old *database) (*database, error) {
	// The copy would drop whatever a damaged page hides, and the old file would be gone.
	var v verifier
	err := old.view(func(tx *Tx) error { v.tx = tx; v.pages(old); return nil })
	if err == nil && len(v.Problems) > 0 {
		err = damaged(old.path, v.Problems[0])
	}
	if err != nil {
		return nil, err
	}
	next, p, err := old.copy()
	if err == nil {
		defer p.discard()
		if err = next.takePlaceOf(old); err != nil {
			_ = next.Close() // it is thrown away
		}
	}
	if err != nil {
		return nil, ioError(fmt.Sprintf("make a copy in format %d of", format), old.path, err)
	}
	return next, nil
}
