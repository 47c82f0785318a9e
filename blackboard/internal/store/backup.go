package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// CopyTo writes one consistent state of the file, while writes go on.
func (s *Store) CopyTo(w io.Writer) error { return copyTo(w, s.db) }

func copyTo(w io.Writer, db *database) error {
	return db.View(func(btx *bolt.Tx) error {
		_, err := btx.WriteTo(w)
		return err
	})
}

// Save makes a new board file of what fill writes. The file appears at path only
// once it is whole and verified, and never in place of another.
func Save(path string, fill func(io.Writer) error) (Report, error) {
	if _, err := os.Lstat(path); err == nil {
		return Report{}, fmt.Errorf("%s exists, and a backup never overwrites; give another name", path)
	}
	file, err := draft(path)
	if err != nil {
		return Report{}, failed("write", path, err)
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(fill(file), file.Sync(), file.Close()); err != nil {
		return Report{}, failed("write", path, err)
	}
	report, err := Verify(file.Name())
	if err := cmp.Or(err, report.unsound("the board")); err != nil {
		return report, err
	}
	return report, alias(file.Name(), path)
}

// Restore puts a copy of a backup at path, as the file of a single node. A file
// that is there already takes the name aside, and with none is an error.
func Restore(backup, path, aside string) (Report, error) {
	report, err := Verify(backup)
	if err := cmp.Or(err, report.unsound(backup)); err != nil {
		return report, err
	}
	_, err = os.Lstat(path)
	occupied := !errors.Is(err, fs.ErrNotExist)
	if occupied {
		// No coordinator can start on a file that does not open, so that needs no lock.
		old, err := lock(path)
		if err == nil {
			defer old.Close()
		} else if !errors.Is(err, errDamaged) && !errors.Is(err, errNotOurs) {
			return report, err
		}
		if aside == "" {
			return report, fmt.Errorf("%s exists; restore into another folder, or keep it under another name with --set-aside", path)
		}
	}

	file, err := draft(path)
	if err != nil {
		return report, failed("write", path, err)
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(copyFile(file, backup), file.Sync(), file.Close(), makeSingle(file.Name())); err != nil {
		return report, failed("write", path, err)
	}
	if !occupied {
		return report, alias(file.Name(), path)
	}
	if err := alias(path, aside); err != nil {
		return report, err
	}
	return report, replace(file.Name(), path)
}

func copyFile(w io.Writer, path string) error {
	db, err := inspect(path)
	if err != nil {
		return err
	}
	return errors.Join(copyTo(w, db), db.Close())
}

// makeSingle drops what marks a file as replicated.
func makeSingle(path string) error {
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
		return tx.err
	}), db.Close())
}
