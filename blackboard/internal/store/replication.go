package store

import (
	"bufio"
	"cmp"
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
	return !slices.ContainsFunc(slices.Concat(tables, optionalTables), func(t table) bool {
		_, found := First(tx.keys(t, nil, nil))
		return found && t != meta
	})
}

// Advance changes nothing, but makes the request a batch, so that the file's
// position moves to the end of the log.
func (tx *Tx) Advance() { tx.put(meta, placeKey, tx.get(meta, placeKey)) }

// WriteThrough sends every later batch to log first.
func (s *Store) WriteThrough(log Log) { s.log.Store(&log) }

// land commits a batch, given the journals of its requests.
func (s *Store) land(btx *bolt.Tx, written []undoRecord) error {
	tx, log := s.begin(btx), s.log.Load()
	if log == nil {
		if tx.get(meta, placeKey) != nil {
			return errAlone
		}
		return btx.Commit()
	}
	place, err := (*log).Append(tx.diff(written))
	if err != nil {
		return err
	}
	tx.save(meta, placeKey, place)
	if err = tx.err; err == nil {
		err = btx.Commit()
	}
	if err != nil {
		(*log).Abandon(err)
	}
	return err
}

// Apply brings the file to place with diffs from the log, all or none.
func (s *Store) Apply(place Place, diffs io.Reader) error {
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	return s.db.Update(func(btx *bolt.Tx) error { return s.begin(btx).arrive(place, diffs) })
}

// Snapshot writes the whole file as one diff, and returns the place that it is of.
func (s *Store) Snapshot(w io.Writer) (place Place, err error) {
	err = s.Read(func(tx *Tx) error {
		place, _ = tx.Place()
		var row []byte
		return tx.bolt.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			return bucket.ForEach(func(key, value []byte) error {
				row = appendRow(row[:0], table(name), key, value)
				_, err := w.Write(row)
				return err
			})
		})
	})
	return place, err
}

// Replace is Apply for a snapshot: nothing else is left in the file.
func (s *Store) Replace(place Place, snapshot io.Reader) error {
	s.rewriting.Lock()
	defer s.rewriting.Unlock()
	return s.db.Update(func(btx *bolt.Tx) error {
		for _, name := range slices.Concat(tables, optionalTables) {
			if s.begin(btx).lacks(name) {
				continue
			}
			if err := btx.DeleteBucket([]byte(name)); err != nil {
				return err
			}
			if _, err := btx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		// The leader's file may have been rewritten, but this one has the old records in its free pages.
		return cmp.Or(s.begin(btx).arrive(place, snapshot), s.begin(btx).set(meta, rewrittenKey, nil))
	})
}

func (tx *Tx) arrive(place Place, diffs io.Reader) error {
	err := tx.patch(bufio.NewReader(diffs))
	tx.save(meta, placeKey, place)
	return cmp.Or(err, tx.err)
}
