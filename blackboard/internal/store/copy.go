package store

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"

	bolt "go.etcd.io/bbolt"
)

// writeTo writes one state of the file, page by page.
func (db *database) writeTo(w io.Writer) error {
	return db.View(func(btx *bolt.Tx) error {
		_, err := btx.WriteTo(w)
		return err
	})
}

// copy makes a file beside this one, in today's format, with one state of its rows and no free pages.
// The copy is synced, open and locked, so the name that it takes is never that of a file with no lock.
func (db *database) copy() (next *database, p partial, err error) {
	if p, err = newPartial(db.path); err != nil {
		return nil, p, err
	}
	if next, err = openWritable(p.path, db.used.Load()); err != nil {
		p.discard()
		return nil, p, err
	}
	chown(next.file, db.opened)
	_ = next.file.Chmod(db.opened.Mode().Perm()) // or it stays private
	next.NoSync = true
	err = cmp.Or(db.view(func(from *Tx) error { return copyRows(next, from) }), next.Sync())
	if next.NoSync = false; err != nil {
		err = errors.Join(err, next.Close())
		p.discard()
	}
	return next, p, err
}

// takePlaceOf renames a copy over the file that it was made from.
func (db *database) takePlaceOf(old *database) error {
	if err := db.inspect(db.path); err != nil {
		return err
	}
	if err := replace(db.path, old.path); err != nil {
		return err
	}
	db.path = old.path
	return nil
}

// copyBytes bounds one transaction of a copy, and so its memory.
const copyBytes = 32 << 20

// copyRows copies every row to an empty file. Rows of format 1 get their checksums here. Others keep theirs
// unchecked, so damage does not stop an erasure, and is still found in the copy.
//
// [bolt.Compact] will not do for a file that is being written: it makes its last commit after it has let go of the pages that the values lie in.
func copyRows(to *database, from *Tx) error {
	err := to.Update(func(btx *bolt.Tx) error { return to.begin(btx).reset() })
	for _, name := range tables {
		if source := from.table(name); err == nil && source.bucket != nil {
			err = copyTable(to, from, source)
		}
	}
	return err
}

func copyTable(to *database, from *Tx, source *openTable) error {
	k, value := source.cursor.First()
	copySome := func(btx *bolt.Tx) (err error) {
		tx := to.begin(btx)
		bucket := tx.table(source.name).bucket
		for size := 0; err == nil && k != nil && size < copyBytes; {
			switch {
			case source.name == meta && bytes.Equal(k, formatKey):
			case from.hasChecksum(source, k):
				err = bucket.Put(k, value)
			default:
				_, err = tx.set(source.name, k, value)
			}
			size += len(k) + len(value) + 100 // bbolt's own memory for a row
			k, value = source.cursor.Next()
		}
		if from.store.format > 1 {
			err = cmp.Or(err, bucket.SetSequence(source.bucket.Sequence()))
		}
		return err
	}
	for {
		if err := to.Update(copySome); err != nil || k == nil {
			return err
		}
	}
}

// Compact rewrites a closed board file without its free pages, and returns its
// size before and after. It holds the old file's lock until the new one replaces it.
func Compact(path string) (before, after int64, err error) {
	old, err := openLocked(path)
	if err != nil {
		return 0, 0, addAdvice(err)
	}
	defer old.Close()
	report, err := verify(old)
	if err := cmp.Or(err, report.asError(path)); err != nil {
		return 0, 0, err
	}

	next, p, err := old.copy()
	if err != nil {
		return 0, 0, ioError("compact", path, err)
	}
	defer p.discard()
	if err := cmp.Or(next.inspect(p.path), next.Close()); err != nil {
		return 0, 0, ioError("compact", path, err)
	}
	if after = next.used.Load(); after >= report.Bytes {
		return report.Bytes, report.Bytes, nil
	}
	if err := cmp.Or(os.Truncate(p.path, after), p.fill(func(io.Writer) error { return nil })); err != nil {
		return 0, 0, ioError("compact", path, err)
	}
	return report.Bytes, after, replace(p.path, old.path)
}
