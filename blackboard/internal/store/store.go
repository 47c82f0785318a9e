// Package store keeps a space's boards in one bbolt file. It knows the records
// and their indexes, and none of the rules.
package store

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Store is an open board file. It is safe for concurrent use.
type Store struct {
	path     string // as it was given
	absolute string
	unlock   func()    // see lockName
	db       *database // replaced under rewriting, committing and switching, so any of them will do to read it
	format   int       // below today's only in a file that is opened to be verified or copied
	space    string
	onCommit func([]bb.Change)
	rules    sync.Map // digest to bb.Rules, which never change
	derived  derivedValues

	log atomic.Pointer[Log] // nil unless the file is replicated

	lost     chan struct{} // see lost.go
	lostErr  error
	loseOnce sync.Once

	removing   sync.Mutex // held through a prune or an erasure
	rewriting  sync.Mutex // held through a rewrite, and by a standby's writes
	committing sync.Mutex // held through a commit
	switching  sync.RWMutex
	recorded   *bytes.Buffer  // the diffs of the commits since a rewrite began
	retiring   sync.WaitGroup // rewritten files that still have readers

	writes  chan *write
	closing chan struct{}
	closed  chan struct{}
}

// Open locks the file at path, or fails with [bb.ErrLocked]. It migrates a file of an older format.
// A new file is assigned to space; an empty space matches any file. The writer
// calls onCommit after each commit, before it acknowledges the writes.
func Open(path, space string, onCommit func([]bb.Change)) (_ *Store, err error) {
	unlock, err := lockName(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			unlock()
		}
	}()
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, cmp.Or(space, wire.DefaultSpace)); err != nil {
			return nil, err
		}
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := openLocked(path)
	if err != nil {
		return nil, addAdvice(err)
	}
	s := &Store{
		path: path, absolute: absolute, unlock: unlock, db: db, format: format, onCommit: onCommit,
		writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{}), lost: make(chan struct{}),
	}
	if err := s.prepare(space); err != nil {
		return nil, errors.Join(addAdvice(err), s.db.Close())
	}
	go s.writer()
	return s, nil
}

func (s *Store) prepare(space string) error {
	if err := s.db.view(func(tx *Tx) error { s.space = string(tx.get(meta, []byte("space"))); return nil }); err != nil {
		return err
	}
	if space != "" && space != s.space {
		return bb.ErrInvalid.With("%s holds space %s, not %s; each space needs a folder of its own", s.path, s.space, space)
	}
	removeAbandoned(s.db.path)
	if old := s.db; old.format < format {
		next, err := migrate(old)
		if err != nil {
			return err
		}
		s.db = next
		return old.Close()
	}
	return nil
}

// Space is the space that the file belongs to.
func (s *Store) Space() string { return s.space }

// Read calls fn with a consistent view of the file. A write that must remap the
// file waits for fn, so fn must not block.
func (s *Store) Read(fn func(*Tx) error) error {
	db := s.acquire()
	defer db.readers.Done()
	if err := cmp.Or(s.Err(), s.checkLength(db)); err != nil {
		return err
	}
	return db.View(func(btx *bolt.Tx) error { return s.begin(btx).run(fn) })
}

// Close finishes the commit under way and releases the file's lock. It fails if the file has been lost.
func (s *Store) Close() error {
	defer s.unlock()
	close(s.closing)
	<-s.closed
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	s.retiring.Wait()
	s.committing.Lock()
	defer s.committing.Unlock()
	err := s.update(func(*bolt.Tx) error { return errUnchanged }) // only for its checks
	if errors.Is(err, errUnchanged) {
		err = nil
	}
	return errors.Join(err, s.db.Close())
}
