package store

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A deleted record stays in bbolt's free pages, in the tails of reused ones, and as a key in branch pages.
// So an erasure ends by copying what is left to a new file, which takes the place of the old one.

// rewrittenKey holds, in the meta table, how many erasures the file had when it was last rewritten.
// It is about this file alone, so it never goes through a cluster's log.
var rewrittenKey = []byte("rewritten")

// HoldsErased reports whether the file may still have bytes of an erasure. [Store.Rewrite] mends that.
func (tx *Tx) HoldsErased() bool { return tx.rewritten() < tx.Erasures() }

func (tx *Tx) rewritten() uint64 { return lastID(tx.get(meta, rewrittenKey)) }

// Rewrite replaces the file with a copy of its records, unless that has been done since the given erasure.
// Reads and writes go on. Writes wait only at the end, while the copy takes what was committed since it began.
// After a failure or a crash the old file is still in use, and still to be rewritten.
func (s *Store) Rewrite(erasures uint64) error {
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	var done uint64
	if err := s.Read(func(tx *Tx) error { done = tx.rewritten(); return nil }); err != nil || done >= erasures {
		return err
	}
	if err := catchFault(s.path, func() error { return s.rewrite(erasures) }); err != nil {
		return ioError("rewrite", s.path, addAdvice(err))
	}
	return nil
}

func (s *Store) rewrite(erasures uint64) error {
	if err := removeOwnPartials(s.db.path); err != nil {
		return err
	}
	// Recording starts before the copy does. A diff that the copy already has does no harm.
	s.recordCommits(new(bytes.Buffer))
	defer s.recordCommits(nil)
	next, p, err := s.db.copy()
	if err != nil {
		return err
	}
	defer p.discard()
	if err := s.switchTo(next, erasures); err != nil {
		return errors.Join(err, next.Close())
	}
	return nil
}

func (s *Store) recordCommits(to *bytes.Buffer) {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.recorded = to
}

// switchTo brings a copy up to date, and makes it the store's file.
func (s *Store) switchTo(next *database, erasures uint64) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	var place []byte
	if err := s.Read(func(tx *Tx) error { place = bytes.Clone(tx.get(meta, placeKey)); return nil }); err != nil {
		return err
	}
	if err := next.Update(func(btx *bolt.Tx) error {
		tx := s.begin(btx)
		err := tx.patch(bufio.NewReader(s.recorded))
		tx.put(meta, placeKey, place)
		tx.put(meta, rewrittenKey, key().id(erasures))
		return cmp.Or(err, tx.err)
	}); err != nil {
		return err
	}
	if err := s.checkFile(); err != nil { // or the copy would destroy whatever has taken the file's name
		return err
	}
	old := s.db
	if err := next.takePlaceOf(old); err != nil {
		return err
	}
	s.switching.Lock()
	s.db = next
	s.switching.Unlock()
	s.derived.clear()

	old.retired.Store(true)
	s.retiring.Go(func() {
		old.readers.Wait()
		_ = old.Close() // it has no name any more
	})
	return nil
}

// acquire returns the file that is in use. It stays open until its readers are done.
func (s *Store) acquire() *database {
	s.switching.RLock()
	defer s.switching.RUnlock()
	s.db.readers.Add(1)
	return s.db
}

// A backupWriter fails once its file has been rewritten, so that a backup does not carry on with what was erased.
type backupWriter struct {
	io.Writer
	of *database
}

var errOvertaken = bb.ErrConflict.With("entries were erased during the backup, and it would have held them; start it again")

func (w backupWriter) Write(p []byte) (int, error) {
	if w.of.retired.Load() {
		return 0, errOvertaken
	}
	return w.Writer.Write(p)
}

// Copies returns the names of the other board files in the store's folder, such as backups and what a restore set aside.
func (s *Store) Copies() []string {
	removeAbandoned(s.path)
	names := []string{}
	_ = fs.WalkDir(os.DirFS(filepath.Dir(s.path)), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && name != filepath.Base(s.path) && file.Type().IsRegular() && isBoltFile(filepath.Join(filepath.Dir(s.path), name)) {
			names = append(names, name)
		}
		return nil // a folder that cannot be read does not stop the walk
	})
	return names
}

func isBoltFile(path string) bool {
	const magic, offset = "\xed\xda\x0c\xed", 16
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	found := make([]byte, len(magic))
	_, err = file.ReadAt(found, offset)
	return err == nil && string(found) == magic
}
