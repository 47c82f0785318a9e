package store

import (
	"cmp"
	"iter"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// NextEntryID takes the id for a new entry.
func (tx *Tx) NextEntryID() bb.EntryID { return bb.EntryID(tx.next("entry")) }

// AddEntry stores a new entry and sets its Seq.
func (tx *Tx) AddEntry(e *bb.Entry) {
	id := uint64(e.ID)
	e.Seq = tx.record(bb.Change{Board: e.Board, Run: e.Run, Entry: e.ID, Kind: e.Kind, State: bb.EntryWritten})
	tx.save(entries, idKey(id), e)
	tx.mark(boardEntries, key(e.Board).id(id), true)
	if e.Run != 0 {
		tx.mark(runEntries, idKey(e.Run).id(id), true)
	}
	if e.Parent != 0 {
		tx.mark(children, idKey(e.Parent).id(id), true)
	}
	if e.Key != "" {
		tx.mark(versions, key(e.Board, e.Scope, e.Key).id(id), true)
	}
	tx.fileEntry(*e, true)
}

func standsInViews(e bb.Entry) bool { return e.Pinned || e.Kind == bb.KindPlaybook }

// fileEntry keeps the indexes that hold only current entries.
func (tx *Tx) fileEntry(e bb.Entry, current bool) {
	if standsInViews(e) {
		tx.mark(pinned, key(e.Board, e.Scope).id(uint64(e.ID)), current)
	}
	if e.Kind == bb.KindEpisode {
		for _, id := range e.Covers {
			tx.mark(covered, idKey(id).id(uint64(e.ID)), current)
		}
	}
}

// EndEntry stores an entry that has just been replaced or retracted.
func (tx *Tx) EndEntry(e bb.Entry) {
	state := bb.EntryReplaced
	if e.Retracted {
		state = bb.EntryRetracted
	}
	tx.record(bb.Change{Board: e.Board, Run: e.Run, Entry: e.ID, Kind: e.Kind, State: state})
	tx.save(entries, idKey(e.ID), e)
	tx.fileEntry(e, false)
}

// Episode returns the current episode that covers an entry, or zero.
func (tx *Tx) Episode(id bb.EntryID) bb.EntryID {
	episode, _ := First(ids[bb.EntryID](tx, covered, idKey(id), 0))
	if tx.past != nil {
		then, _ := tx.Entry(cmp.Or(tx.past.episodes[id], episode))
		return then.ID
	}
	return episode
}

// Children yields the entries whose parent is id, oldest first.
func (tx *Tx) Children(id bb.EntryID) iter.Seq[bb.Entry] {
	return records[bb.Entry](tx, entries, ids[bb.EntryID](tx, children, idKey(id), 0))
}

// Entry returns an entry, current or not.
func (tx *Tx) Entry(id bb.EntryID) (bb.Entry, bool) { return load[bb.Entry](tx, entries, idKey(id)) }

// EntryBytes is the size of an entry as JSON, or zero if there is none.
func (tx *Tx) EntryBytes(id bb.EntryID) int { return len(tx.get(entries, idKey(id))) }

// Latest returns the newest version of a key, which may be retracted.
func (tx *Tx) Latest(board, scope, name string) (bb.Entry, bool) {
	return First(records[bb.Entry](tx, entries, idsBack[bb.EntryID](tx, versions, key(board, scope, name), math.MaxUint64)))
}

// Entries yields the entries above after, oldest first: those of run if it is
// set, else those of board if it is set, else all.
func (tx *Tx) Entries(board string, run bb.EntryID, after uint64) iter.Seq[bb.Entry] {
	t, prefix := entries, key()
	if run != 0 {
		t, prefix = runEntries, idKey(run)
	} else if board != "" {
		t, prefix = boardEntries, key(board)
	}
	return records[bb.Entry](tx, entries, ids[bb.EntryID](tx, t, prefix, after))
}

// RunEntriesBack yields a run's entries, newest first.
func (tx *Tx) RunEntriesBack(run bb.EntryID) iter.Seq[bb.Entry] {
	return records[bb.Entry](tx, entries, idsBack[bb.EntryID](tx, runEntries, idKey(run), math.MaxUint64))
}

// Pinned yields the current pinned entries and playbooks of one scope.
func (tx *Tx) Pinned(board, scope string) iter.Seq[bb.Entry] {
	standing := slices.Collect(ids[bb.EntryID](tx, pinned, key(board, scope), 0))
	if tx.past != nil {
		for _, e := range tx.past.pinned {
			if e.Board == board && e.Scope == scope {
				standing = append(standing, e.ID)
			}
		}
		slices.Sort(standing)
	}
	return records[bb.Entry](tx, entries, slices.Values(standing))
}

// Ancestors returns the entries above e, from the first down to its parent.
func (tx *Tx) Ancestors(e bb.Entry) []bb.Entry {
	var path []bb.Entry
	for e.Parent != 0 {
		e, _ = tx.Entry(e.Parent)
		path = append(path, e)
	}
	slices.Reverse(path)
	return path
}

// Descendants yields the entries beneath id, oldest first.
func (tx *Tx) Descendants(id bb.EntryID) iter.Seq[bb.Entry] {
	found := []bb.EntryID{id}
	for i := 0; i < len(found); i++ {
		found = slices.AppendSeq(found, ids[bb.EntryID](tx, children, idKey(found[i]), 0))
	}
	slices.Sort(found)
	return records[bb.Entry](tx, entries, slices.Values(found[1:]))
}
