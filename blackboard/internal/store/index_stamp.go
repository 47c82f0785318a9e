package store

import "iter"

// An IndexStamp ties a board's stored search index to the history of this file. It is written after all that the
// index covers, so a copy of the file has it only if it has all that too. Numbers of changes would
// not do: they repeat once an older copy is written to.
type IndexStamp struct {
	Board    string `json:"board"`
	Manifest string `json:"manifest"` // the SHA-256 of the file that lists the index's other files

	// The state that the index is of.
	Seq      uint64 `json:"seq"`
	Prunes   uint64 `json:"prunes"`
	Erasures uint64 `json:"erasures"`
}

// IndexStamp returns the stamp of a board's index, or a zero one.
func (tx *Tx) IndexStamp(board string) IndexStamp {
	stamp, _ := load[IndexStamp](tx, meta, key("index", board))
	return stamp
}

// IndexStamps yields every stamp.
func (tx *Tx) IndexStamps() iter.Seq[IndexStamp] { return byPrefix[IndexStamp](tx, meta, key("index")) }

// PutIndexStamp stores a stamp, or removes the board's if it names no manifest.
func (tx *Tx) PutIndexStamp(stamp IndexStamp) {
	if stamp.Manifest == "" {
		tx.put(meta, key("index", stamp.Board), nil)
	} else {
		tx.save(meta, key("index", stamp.Board), stamp)
	}
}

// Err returns the error that the request will fail with, if a record could not be read. What was worked
// out from the transaction must then not be kept.
func (tx *Tx) Err() error { return tx.err }
