package store

import (
	"crypto/sha256"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
)

// This file has the two tables that writes share with prunes: how old an outdated entry is, and which versions are gone.

// NoteEnding records that the latest change was made by now. Call it after ending an entry that
// is in no run: neither the entry nor its change says when that was, and a prune needs its age.
func (tx *Tx) NoteEnding(now time.Time) {
	tx.put(endings, idKey(uint64(max(now.Unix(), 0))+1), key().id(tx.Seq()))
}

// lastEnding returns the last key of the endings table that is no later than t, or zero.
func (tx *Tx) lastEnding(t time.Time) uint64 {
	second, _ := First(idsReverse[uint64](tx, endings, key(), uint64(max(t.Unix(), 0))+1))
	return second
}

// endedBefore returns a change that was made before t, or zero.
func (tx *Tx) endedBefore(t time.Time) uint64 {
	return lastID(tx.get(endings, idKey(tx.lastEnding(t))))
}

// NextVersion returns the version that follows all those which e's key has had, even if they have been pruned.
func (tx *Tx) NextVersion(e bb.Entry) int {
	latest, _ := tx.Latest(e.Board, e.Scope, e.Key)
	return max(latest.Version, int(lastID(tx.get(prunedKeys, prunedKey(e))))) + 1
}

// prunedKey is where the last pruned version of e's key is noted. It holds only a hash of the key, since an
// erasure cannot tell the key of an entry that is gone. All the items of a run share one, however many they were.
func prunedKey(e bb.Entry) dbKey {
	if run, _ := access.ItemOf(e.Scope); run != 0 {
		return key(e.Board, access.ItemScope(run, ""))
	}
	sum := sha256.Sum256([]byte(e.Key))
	return append(key(e.Board, e.Scope), sum[:8]...)
}
