package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

// CopyTo writes a snapshot of the file, without blocking writes. It fails if the file is rewritten meanwhile.
func (s *Store) CopyTo(w io.Writer) error {
	db := s.acquire()
	defer db.readers.Done()
	err := copyTo(backupWriter{w, db}, db)
	if db.retired.Load() {
		return errOvertaken
	}
	return err
}

func copyTo(w io.Writer, db *database) error {
	return db.View(func(btx *bolt.Tx) error {
		_, err := btx.WriteTo(w)
		return err
	})
}

// Save makes a new board file of what fill writes. The file appears at path only
// once it is complete and verified, and never overwrites another.
func Save(path string, fill func(io.Writer) error) (Report, error) {
	if _, err := os.Lstat(path); err == nil {
		return Report{}, fmt.Errorf("%s exists, and a backup never overwrites; give another name", path)
	}
	file, err := tempFile(path)
	if err != nil {
		return Report{}, ioError("write", path, err)
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(fill(file), file.Sync(), file.Close()); err != nil {
		return Report{}, ioError("write", path, err)
	}
	report, err := Verify(file.Name())
	if err := cmp.Or(err, report.asError("the board")); err != nil {
		return report, err
	}
	return report, linkNew(file.Name(), path)
}

// Restore puts a copy of a backup at path, as an unreplicated file. An existing
// file is renamed to aside; if aside is empty, that is an error.
func Restore(backup, path, aside string) (Report, error) {
	report, err := Verify(backup)
	if err := cmp.Or(err, report.asError(backup)); err != nil {
		return report, err
	}
	_, err = os.Lstat(path)
	occupied := !errors.Is(err, fs.ErrNotExist)
	if occupied {
		// A file that cannot be opened needs no lock: no coordinator can start on it.
		old, err := openLocked(path)
		if err == nil {
			defer old.Close()
		} else if !errors.Is(err, errDamaged) && !errors.Is(err, errNotOurs) {
			return report, err
		}
		if aside == "" {
			return report, fmt.Errorf("%s exists; restore into another folder, or keep it under another name with --set-aside", path)
		}
	}

	file, err := tempFile(path)
	if err != nil {
		return report, ioError("write", path, err)
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(copyFile(file, backup), file.Sync(), file.Close(), detach(file.Name(), true)); err != nil {
		return report, ioError("write", path, err)
	}
	if !occupied {
		return report, linkNew(file.Name(), path)
	}
	if err := linkNew(path, aside); err != nil {
		return report, err
	}
	return report, replace(file.Name(), path)
}

func copyFile(w io.Writer, path string) error {
	db, err := openReadOnly(path)
	if err != nil {
		return err
	}
	return errors.Join(copyTo(w, db), db.Close())
}

// Restored returns the last entry of the backup that the file was restored from, or zero.
func (tx *Tx) Restored() bb.EntryID { return bb.EntryID(tx.count("restored")) }

// SaveScratch makes a board file of what fill writes, to try something out on. Unlike a backup, it is not verified.
func SaveScratch(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return ioError("write", path, err)
	}
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return ioError("write", path, err)
	}
	return detach(path, false)
}

// detach makes a replicated file an ordinary one. Of a backup that is restored, it records where that ends.
func detach(path string, restored bool) error {
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}
	db.AllocSize = growBy
	return errors.Join(db.Update(func(btx *bolt.Tx) error {
		tx, prefix := &Tx{bolt: btx}, []byte("replica")
		for _, k := range slices.Collect(tx.keys(meta, prefix, prefix)) {
			tx.put(meta, k, nil)
		}
		if restored {
			tx.put(meta, []byte("restored"), key().id(tx.count("entry")))
		}
		return tx.err
	}), db.Close())
}

// compactBytes bounds one transaction of the copy, and so its memory.
const compactBytes = 32 << 20

// Compact rewrites a closed board file without its free pages, and returns its
// size before and after. It holds the old file's lock until the new one replaces it.
func Compact(path string) (before, after int64, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return 0, 0, err
	}
	old, err := openLocked(path)
	if err != nil {
		return 0, 0, addAdvice(err)
	}
	defer old.Close()
	report, err := verify(old)
	if err := cmp.Or(err, report.asError(path)); err != nil {
		return 0, 0, err
	}

	file, err := tempFile(path)
	if err != nil {
		return 0, 0, ioError("compact", path, err)
	}
	defer os.Remove(file.Name())
	after, err = rewrite(file.Name(), old.DB)
	if err := cmp.Or(err, file.Truncate(after), file.Sync(), file.Close()); err != nil {
		return 0, 0, ioError("compact", path, err)
	}
	if after >= report.Bytes {
		return report.Bytes, report.Bytes, nil
	}
	return report.Bytes, after, replace(file.Name(), path)
}

// rewrite copies every record to the file at path, and returns the bytes in use there.
func rewrite(path string, from *bolt.DB) (size int64, err error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		return 0, err
	}
	err = errors.Join(copyRecords(db, from), db.View(func(btx *bolt.Tx) error {
		size = btx.Size()
		return nil
	}), db.Close())
	return size, err
}

// copyRecords copies one state of a file to an empty one. [bolt.Compact] will not do for a file that is being
// written: it makes its last commit after it has let go of the pages that the values lie in.
func copyRecords(to, from *bolt.DB) error {
	return from.View(func(source *bolt.Tx) error {
		return source.ForEach(func(name []byte, table *bolt.Bucket) error {
			cursor := table.Cursor()
			k, value := cursor.First()
			for {
				err := to.Update(func(btx *bolt.Tx) error {
					bucket, err := btx.CreateBucketIfNotExists(name)
					for size := 0; err == nil && k != nil && size < compactBytes; k, value = cursor.Next() {
						bucket.FillPercent, size = 1, size+len(k)+len(value)
						err = bucket.Put(k, value)
					}
					return err
				})
				if err != nil || k == nil {
					return err
				}
			}
		})
	})
}
