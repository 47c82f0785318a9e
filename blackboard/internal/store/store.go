// Package store keeps a space's boards in one bbolt file. It knows the records
// and their indexes, and none of the rules.
package store

import (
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
	db       *database
	space    string
	onCommit func([]bb.Change)
	rules    sync.Map // digest to bb.Rules, which never change

	log atomic.Pointer[Log] // nil unless the file is replicated

	used, claimed int64 // bytes of the file; see claimAhead

	writes  chan *write
	closing chan struct{}
	closed  chan struct{}
}

// Open locks the file at path, or fails with [bb.ErrLocked]. A new file is
// given to space; an empty space accepts whichever the file has. The writer
// calls onCommit after each commit, before it acknowledges the writes.
func Open(path, space string, onCommit func([]bb.Change)) (*Store, error) {
	db, err := lock(path)
	if err != nil {
		return nil, advise(err)
	}
	db.AllocSize, db.NoFreelistSync = growBy, false

	s := &Store{db: db, onCommit: onCommit, writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{})}
	if err := guard(path, func() error { return s.prepare(space) }); err != nil {
		return nil, errors.Join(advise(err), db.Close())
	}
	go s.writer()
	return s, nil
}

var errNotOurs = errors.New("not a Chilpan board file")

func notOurs(path string) error {
	return fmt.Errorf("%s is %w", path, errNotOurs)
}

func otherFormat(path, version string) error {
	return fmt.Errorf("%s has format %s, and this version reads format %d; upgrade Chilpan", path, version, format)
}

// prepare checks that the file is ours, and lays out an empty one.
func (s *Store) prepare(space string) error {
	empty := false
	err := s.db.View(func(tx *bolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			empty = true
			return nil
		}
		bucket := tx.Bucket([]byte(meta))
		if bucket == nil || bucket.Get([]byte("format")) == nil {
			return notOurs(s.db.Path())
		}
		if version := string(bucket.Get([]byte("format"))); version != strconv.Itoa(format) {
			return otherFormat(s.db.Path(), version)
		}
		s.space = string(bucket.Get([]byte("space")))
		if space != "" && space != s.space {
			return bb.ErrInvalid.With("%s holds space %s, not %s; each space needs a folder of its own", s.db.Path(), s.space, space)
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

// Read calls fn with one consistent state of the file. A write that needs a
// larger map waits for it, so fn must not wait for anything.
func (s *Store) Read(fn func(*Tx) error) error {
	return s.db.View(func(btx *bolt.Tx) error { return s.begin(btx).run(fn) })
}

// Close finishes the commit under way and releases the file's lock.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	return s.db.Close()
}
