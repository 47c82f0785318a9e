package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// NextEntryID allocates an entry id.
func (tx *Tx) NextEntryID() bb.EntryID { return bb.EntryID(tx.next("entry")) }

// AddEntry stores a new entry and sets its Seq.
func (tx *Tx) AddEntry(e *bb.Entry) {
	tx.rejectDeletingRefs(*e)
	e.Seq = tx.logChange(bb.Change{Board: e.Board, Run: e.Run, Entry: e.ID, Kind: e.Kind, State: bb.EntryWritten})
	tx.save(entries, idKey(e.ID), *e)
	tx.reindex(nil, entryKeys(*e))
}

// EndEntry stores an entry that has just been replaced or retracted.
func (tx *Tx) EndEntry(e bb.Entry) {
	state := bb.EntryReplaced
	if e.Retracted {
		state = bb.EntryRetracted
	}
	e.Ended = tx.logChange(bb.Change{Board: e.Board, Run: e.Run, Entry: e.ID, Kind: e.Kind, State: state})
	tx.save(entries, idKey(e.ID), e)
	was := e
	was.ReplacedBy, was.Retracted = 0, false
	tx.reindex(entryKeys(was), entryKeys(e))
}

// MoveEntry gives a current entry another position in its file. The change keeps the old one.
func (tx *Tx) MoveEntry(e bb.Entry, to bb.Position) {
	from := bb.Position{Line: e.Line, EndLine: e.EndLine, Order: e.Order}
	tx.logChange(bb.Change{Board: e.Board, Run: e.Run, Entry: e.ID, Kind: e.Kind, State: bb.EntryMoved, From: from})
	e.Line, e.EndLine, e.Order = to.Line, to.EndLine, to.Order
	tx.save(entries, idKey(e.ID), e)
}

// Episode returns the current episode that covers an entry, or zero.
func (tx *Tx) Episode(id bb.EntryID) bb.EntryID {
	episode, _ := First(ids[bb.EntryID](tx, covered, idKey(id), 0))
	if tx.asOf != nil {
		then, _ := tx.Entry(cmp.Or(tx.asOf.episodes[id], episode))
		return then.ID
	}
	return episode
}

// EpisodesOf returns the current episodes that cover entries of a run, each once.
func (tx *Tx) EpisodesOf(run bb.EntryID) (episodes []bb.EntryID) {
	for id := range ids[bb.EntryID](tx, runEntries, idKey(run), 0) {
		if episode := tx.Episode(id); episode != 0 && !slices.Contains(episodes, episode) {
			episodes = append(episodes, episode)
		}
	}
	return episodes
}

// Children yields the entries whose parent is id, oldest first.
func (tx *Tx) Children(id bb.EntryID) iter.Seq[bb.Entry] {
	return list[bb.Entry](tx, entries, children, idKey(id), 0)
}

// ChildrenAround yields the children of parent that are older than id, and those that are newer.
// Each starts with the nearest.
func (tx *Tx) ChildrenAround(parent, id bb.EntryID) (older, newer iter.Seq[bb.Entry]) {
	return listReverse[bb.Entry](tx, entries, children, idKey(parent), uint64(id)), list[bb.Entry](tx, entries, children, idKey(parent), uint64(id))
}

// Keyed yields every version of the entries that have a key in one scope, oldest first.
func (tx *Tx) Keyed(board, scope string) iter.Seq[bb.Entry] {
	var found []uint64
	for k := range tx.keys(versions, key(board, scope), key(board, scope)) {
		found = append(found, lastID(k))
	}
	slices.Sort(found)
	return records[bb.Entry](tx, entries, slices.Values(found))
}

// Entry returns an entry, current or not.
func (tx *Tx) Entry(id bb.EntryID) (bb.Entry, bool) { return load[bb.Entry](tx, entries, idKey(id)) }

// EntryBytes is the size of an entry as stored, or zero if there is none.
func (tx *Tx) EntryBytes(id bb.EntryID) int { return len(tx.get(entries, idKey(id))) }

// Latest returns the newest version of a key, which may be retracted.
func (tx *Tx) Latest(board, scope, name string) (bb.Entry, bool) {
	return First(listReverse[bb.Entry](tx, entries, versions, key(board, scope, name), math.MaxUint64))
}

// Versions yields every version of e's key, oldest first.
func (tx *Tx) Versions(e bb.Entry) iter.Seq[bb.Entry] {
	return list[bb.Entry](tx, entries, versions, key(e.Board, e.Scope, e.Key), 0)
}

// LatestWithPrefix yields the newest version of each key that starts with prefix and sorts after
// the given one, in the order of the keys.
func (tx *Tx) LatestWithPrefix(board, scope, prefix, after string) iter.Seq[bb.Entry] {
	within := append(key(board, scope), prefix...)
	from := append(key(board, scope), max(prefix, after+"\x01")...)
	return records[bb.Entry](tx, entries, func(yield func(uint64) bool) {
		var last []byte
		for k := range tx.keys(versions, within, from) {
			if last != nil && !bytes.Equal(last[:len(last)-8], k[:len(k)-8]) && !yield(lastID(last)) {
				return
			}
			last = k
		}
		if last != nil {
			yield(lastID(last))
		}
	})
}

// lastVersion is the id of the newest entry under e's key.
func (tx *Tx) lastVersion(e bb.Entry) bb.EntryID {
	id, _ := First(idsReverse[bb.EntryID](tx, versions, key(e.Board, e.Scope, e.Key), math.MaxUint64))
	return id
}

// Entries yields the entries above after, oldest first: those of run if it is
// set, else those of board if it is set, else all.
func (tx *Tx) Entries(board string, run bb.EntryID, after uint64) iter.Seq[bb.Entry] {
	if run == 0 && board != "" {
		return list[bb.Entry](tx, entries, boardEntries, key(board), after)
	}
	return ofRun[bb.Entry](tx, entries, runEntries, run, after)
}

// EntriesReverse is [Tx.Entries] newest first, below before unless that is zero.
func (tx *Tx) EntriesReverse(board string, run bb.EntryID, before uint64) iter.Seq[bb.Entry] {
	if run == 0 && board != "" {
		return listReverse[bb.Entry](tx, entries, boardEntries, key(board), cmp.Or(before, math.MaxUint64))
	}
	return ofRunReverse[bb.Entry](tx, entries, runEntries, run, before)
}

// RunEntriesReverse yields a run's entries, newest first.
func (tx *Tx) RunEntriesReverse(run bb.EntryID) iter.Seq[bb.Entry] {
	return listReverse[bb.Entry](tx, entries, runEntries, idKey(run), math.MaxUint64)
}

// Pinned yields the current pinned entries and playbooks of one scope.
func (tx *Tx) Pinned(board, scope string) iter.Seq[bb.Entry] {
	found := slices.Collect(ids[bb.EntryID](tx, pinned, key(board, scope), 0))
	if tx.asOf != nil {
		for _, e := range tx.asOf.pinned {
			if e.Board == board && e.Scope == scope {
				found = append(found, e.ID)
			}
		}
		slices.Sort(found)
	}
	return records[bb.Entry](tx, entries, slices.Values(found))
}

// Ancestors returns the entries above e, from the root down to its parent.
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

// PutVector stores a model's embedding of an entry, which may be empty.
func (tx *Tx) PutVector(model string, e protocol.Embedding) {
	data, _ := binary.Append([]byte{}, binary.LittleEndian, e.Vector) // floats have a fixed size
	tx.put(vectors, key(model).id(uint64(e.Entry)), data)
}

// Vector returns a model's embedding of an entry, and whether one is stored.
func (tx *Tx) Vector(model string, id bb.EntryID) ([]float32, bool) {
	data := tx.get(vectors, key(model).id(uint64(id)))
	vector := make([]float32, len(data)/4)
	_, _ = binary.Decode(data, binary.LittleEndian, vector) // it was sized to fit
	return vector, data != nil
}
