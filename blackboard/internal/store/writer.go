package store

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

// maxBatch bounds how long the first write of a commit waits for the others.
const maxBatch = 256

var errClosed = errors.New("the board file is closed")

type write struct {
	fn   func(*Tx) error
	err  error
	done chan struct{}
}

// Write calls fn once, and returns when what it wrote is on disk. If fn fails,
// nothing of it is written.
func (s *Store) Write(fn func(*Tx) error) error {
	w := &write{fn: fn, done: make(chan struct{})}
	select {
	case s.writes <- w:
		<-w.done
		return w.err
	case <-s.closing:
		return errClosed
	}
}

// writer gives every write that is waiting one shared commit. It sets no timer:
// writes pile up by themselves while the last commit syncs.
func (s *Store) writer() {
	defer close(s.closed)
	// A commit makes much garbage and keeps little, so beside a small heap the collector
	// would run every few commits. This is never touched, so it takes no real memory.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)
	for {
		select {
		case first := <-s.writes:
			batch := s.gather(first)
			if err := catchFault(s.path, func() error { return s.commit(batch) }); err != nil {
				// Even a refusal may rest on a write that did not land.
				for _, w := range batch {
					w.err = cmp.Or(s.Err(), ioError("write to", s.path, addAdvice(err)))
				}
			}
			for _, w := range batch {
				close(w.done)
			}
		case <-s.closing:
			return
		}
	}
}

func (s *Store) gather(first *write) []*write {
	batch := []*write{first}
	for len(batch) < maxBatch {
		select {
		case w := <-s.writes:
			batch = append(batch, w)
		default:
			return batch
		}
	}
	return batch
}

// errUnchanged ends a batch that wrote nothing, which needs no commit.
var errUnchanged = errors.New("nothing was written")

func (s *Store) commit(batch []*write) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	var (
		changes  []bb.Change
		diff     []byte
		appended Log // once the log has the batch
	)
	err := s.update(func(btx *bolt.Tx) (err error) {
		whole := s.begin(btx)
		for _, w := range batch {
			tx := &Tx{store: s, bolt: btx, open: whole.open, journal: make([]undoRecord, 0, 32)}
			if w.err = tx.run(w.fn); w.err != nil {
				if err := tx.undo(); err != nil {
					return err
				}
				continue
			}
			whole.journal = append(whole.journal, tx.journal...)
			changes = append(changes, tx.changes...)
		}
		if !whole.Dirty() {
			return errUnchanged
		}
		log := s.log.Load()
		if s.recorded != nil || log != nil {
			diff = whole.diff()
		}
		appended, err = whole.replicate(log, diff)
		return err
	})
	switch {
	case errors.Is(err, errUnchanged):
		return nil
	case err != nil && appended != nil:
		appended.Abandon(err)
		return err
	case err != nil:
		return err
	}
	if s.recorded != nil {
		s.recorded.Write(diff)
	}
	s.onCommit(changes)
	return nil
}

// run calls fn. A fault in one request must not take the coordinator down, or
// its retry would take down the next.
func (tx *Tx) run(fn func(*Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the board file may be damaged, since a request ended in a panic (%v); check it with: coordinator verify", fault)
		}
	}()
	err = fn(tx)
	return cmp.Or(addAdvice(tx.err), err)
}
