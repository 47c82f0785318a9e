// Package store keeps a space's boards in one bbolt file. It knows the records
// and their indexes, and none of the rules.
package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// format is the version of the file's layout. Raising it needs a migration.
const format = 1

// A Store is an open board file. It is safe for concurrent use.
type Store struct {
	path     string
	db       *database // replaced under rewriting, committing and switching, so any of them will do to read it
	space    string
	onCommit func([]bb.Change)
	rules    sync.Map // digest to bb.Rules, which never change
	derived  derivedValues

	log atomic.Pointer[Log] // nil unless the file is replicated

	used, claimed int64 // bytes of the file; see claimAhead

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

// Open locks the file at path, or fails with [bb.ErrLocked]. A new file is
// assigned to space; an empty space matches any file. The writer
// calls onCommit after each commit, before it acknowledges the writes.
func Open(path, space string, onCommit func([]bb.Change)) (*Store, error) {
	db, err := openLocked(path)
	if err != nil {
		return nil, addAdvice(err)
	}
	db.AllocSize, db.NoFreelistSync = growBy, false

	s := &Store{path: path, db: db, onCommit: onCommit, writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{})}
	if err := catchFault(path, func() error { return s.prepare(space) }); err != nil {
		return nil, errors.Join(addAdvice(err), db.Close())
	}
	go s.writer()
	return s, nil
}

// checkFormat fails unless this is a board file that this version can read.
func (tx *Tx) checkFormat() error {
	path := tx.store.path
	if tx.bucket(meta) == nil || tx.get(meta, []byte("format")) == nil {
		return notOurs(path)
	}
	if version := string(tx.get(meta, []byte("format"))); version != strconv.Itoa(format) {
		return fmt.Errorf("%s has format %s, and this version reads format %d; upgrade Chilpan", path, version, format)
	}
	return nil
}

// prepare checks that the file is ours, and initializes an empty one.
func (s *Store) prepare(space string) error {
	empty := false
	err := s.db.View(func(btx *bolt.Tx) error {
		if first, _ := btx.Cursor().First(); first == nil {
			empty = true
			return nil
		}
		tx := s.begin(btx)
		if err := tx.checkFormat(); err != nil {
			return err
		}
		s.space = string(tx.get(meta, []byte("space")))
		if space != "" && space != s.space {
			return bb.ErrInvalid.With("%s holds space %s, not %s; each space needs a folder of its own", s.path, s.space, space)
		}
		return nil
	})
	if err != nil || !empty {
		return err
	}
	s.space = cmp.Or(space, wire.DefaultSpace)
	return s.db.Update(func(btx *bolt.Tx) error {
		for _, name := range tables {
			if _, err := btx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		tx := s.begin(btx)
		tx.put(meta, []byte("format"), []byte(strconv.Itoa(format)))
		tx.put(meta, []byte("space"), []byte(s.space))
		return tx.err
	})
}

// Space is the space that the file belongs to.
func (s *Store) Space() string { return s.space }

// Read calls fn with a consistent view of the file. A write that must remap the
// file waits for fn, so fn must not block.
func (s *Store) Read(fn func(*Tx) error) error {
	db := s.acquire()
	defer db.readers.Done()
	return db.View(func(btx *bolt.Tx) error { return s.begin(btx).run(fn) })
}

// Close finishes the commit under way and releases the file's lock.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	s.retiring.Wait()
	return s.db.Close()
}
