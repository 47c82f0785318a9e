package store

import (
	"bufio"
	"errors"
	"io"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// placeKey holds a replicated file's Place in the meta table. Without it the
// file is an ordinary one.
var placeKey = []byte("replica")

var errAlone = errors.New("the file is replicated, and only its cluster's leader may write it")

// A Place is how far a replicated file has come, and in which history.
type Place struct {
	History  string `json:"history"`
	Position uint64 `json:"position"` // in the log; zero before the first batch
}

// A Log takes each batch before the file does.
type Log interface {
	// Append returns the file's place once it has the diff.
	Append(diff []byte) (Place, error)
	// Abandon is told of a commit that failed. The log may then be ahead of the file.
	Abandon(cause error)
}

// Place returns the file's place, and whether it is replicated at all.
func (tx *Tx) Place() (Place, bool) { return load[Place](tx, meta, placeKey) }

// Blank reports whether the file holds no record.
func (tx *Tx) Blank() bool {
	return !slices.ContainsFunc(tables, func(t table) bool {
		_, found := First(tx.keys(t, nil, nil))
		return found && t != meta
	})
}

// Advance changes nothing, but makes the request a batch, so that the file's
// position moves to the end of the log.
func (tx *Tx) Advance() { tx.put(meta, placeKey, tx.get(meta, placeKey)) }

// WriteThrough sends every later batch to log first.
func (s *Store) WriteThrough(log Log) { s.log.Store(&log) }

// replicate gives a batch to the cluster's log, if there is one, before the file commits it. It returns the log once that has the batch.
func (tx *Tx) replicate(log *Log, diff []byte) (Log, error) {
	if log == nil && tx.get(meta, placeKey) != nil {
		return nil, errAlone
	}
	if log == nil || tx.err != nil {
		return nil, tx.err
	}
	place, err := (*log).Append(diff)
	if err != nil {
		return nil, err
	}
	tx.save(meta, placeKey, place)
	return *log, tx.err
}

// Apply brings the file to place with diffs from the log, all or none.
func (s *Store) Apply(place Place, diffs io.Reader) error {
	return s.arrive(place, func(tx *Tx) error { return tx.patch(bufio.NewReader(diffs)) })
}

// Snapshot writes the whole file as one diff, and returns the place that it is of.
func (s *Store) Snapshot(w io.Writer) (place Place, err error) {
	err = s.Read(func(tx *Tx) error {
		place, _ = tx.Place()
		row := newDiff()
		for _, t := range tables {
			for key, value := range tx.rows(t, nil, nil) {
				row = appendRow(row, t, key, value)
				if _, err := w.Write(row); err != nil {
					return err
				}
				row = row[:0]
			}
		}
		return nil
	})
	return place, err
}

// Replace is Apply for a snapshot: nothing else is left in the file.
func (s *Store) Replace(place Place, snapshot io.Reader) error {
	return s.arrive(place, func(tx *Tx) error {
		if err := tx.reset(); err != nil {
			return err
		}
		err := tx.patch(bufio.NewReader(snapshot))
		tx.put(meta, rewrittenKey, nil) // the leader's file may have been rewritten, but this one has the old records in its free pages
		return err
	})
}

// arrive is a standby's commit.
func (s *Store) arrive(place Place, write func(*Tx) error) error {
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	s.committing.Lock()
	defer s.committing.Unlock()
	return s.update(func(btx *bolt.Tx) error {
		return s.begin(btx).run(func(tx *Tx) error {
			err := write(tx)
			tx.save(meta, placeKey, place)
			return err
		})
	})
}
