package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// compactBytes bounds one transaction of the copy, and so its memory.
const compactBytes = 32 << 20

// Compact rewrites a closed board file without its free pages, and returns its
// size before and after. It holds the old file's lock until the new one has its name.
func Compact(path string) (before, after int64, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return 0, 0, err
	}
	old, err := lock(path)
	if err != nil {
		return 0, 0, advise(err)
	}
	defer old.Close()
	report, err := verify(old)
	if err := cmp.Or(err, report.unsound(path)); err != nil {
		return 0, 0, err
	}

	file, err := draft(path)
	if err != nil {
		return 0, 0, failed("compact", path, err)
	}
	defer os.Remove(file.Name())
	after, err = rewrite(file.Name(), old.DB)
	if err := cmp.Or(err, file.Truncate(after), file.Sync(), file.Close()); err != nil {
		return 0, 0, failed("compact", path, err)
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
	err = errors.Join(bolt.Compact(db, from, compactBytes), db.View(func(btx *bolt.Tx) error {
		size = btx.Size()
		return nil
	}), db.Close())
	return size, err
}
