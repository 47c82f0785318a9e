package store

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Entries are pruned in groups: a whole run, or one entry that is in no run. A prune first marks
// all its groups for deletion in one write. Nothing new may then refer to them, so
// they can be deleted in batches, and after a crash the next prune finishes the job.

// The marked groups are one record of sorted ids. It may be large, so its key sorts
// before all request ids, on a page that other writes seldom touch.
var deletingKey, firstRequest = dbKey{0}, dbKey{0, 0}

// group returns the id of an entry's group.
func group(run, entry bb.EntryID) bb.EntryID { return cmp.Or(run, entry) }

// refs returns the entries that e refers to, with a zero if it has no parent.
func refs(e bb.Entry) []bb.EntryID { return slices.Concat([]bb.EntryID{e.Parent}, e.Cites, e.Covers) }

// BeingPruned reports whether a prune is removing the entry.
func (tx *Tx) BeingPruned(e bb.Entry) bool { return tx.deleting(group(e.Run, e.ID)) }

func (tx *Tx) deleting(id bb.EntryID) bool {
	data := tx.get(requests, deletingKey)
	_, found := sort.Find(len(data)/8, func(i int) int { return cmp.Compare(uint64(id), lastID(data[:8*i+8])) })
	return found
}

func (tx *Tx) markDeleting(groups []bb.EntryID) {
	data := make([]byte, 0, 8*len(groups))
	for _, id := range groups {
		data = append(data, idKey(id)...)
	}
	tx.put(requests, deletingKey, data)
	tx.next("prunes")
}

func (tx *Tx) deletingGroups() (groups []bb.EntryID) {
	for id := range slices.Chunk(tx.get(requests, deletingKey), 8) {
		groups = append(groups, bb.EntryID(lastID(id)))
	}
	return groups
}

// rejectDeletingRefs fails the request if e refers to an entry that is being pruned.
func (tx *Tx) rejectDeletingRefs(e bb.Entry) {
	if tx.get(requests, deletingKey) == nil {
		return
	}
	for _, id := range refs(e) {
		if other, found := tx.Entry(id); found && tx.BeingPruned(other) {
			tx.err = cmp.Or(tx.err, bb.ErrNotFound.With("%s is being pruned", id))
		}
	}
}

// Prunes counts the erasures, and the prunes that marked entries for deletion. A cache of entries
// that was built at a lower count is stale.
func (tx *Tx) Prunes() uint64 { return tx.count("prunes") }

// sweep removes every marked group.
func (p *pruner) sweep() error {
	var groups []bb.EntryID
	if err := p.Read(func(tx *Tx) error { groups = tx.deletingGroups(); return nil }); err != nil || len(groups) == 0 || p.DryRun {
		return err
	}
	if err := p.repackReceipts(); err != nil {
		return err
	}
	// Changes go first, so that no watcher is told of a record that is gone.
	dropChanges := scan(changes, nil, func(tx *Tx, k dbKey) {
		if c, _ := load[bb.Change](tx, changes, k); tx.deleting(group(c.Run, c.Entry)) {
			tx.remove(changes, c.Seq, changeKeys(c))
		}
	})
	if err := p.repeat(p.Write, dropChanges); err != nil {
		return err
	}
	// All calls go before any entry, since their receipts may be rebuilt from the entries of other groups.
	if err := inSteps(p, p.Write, groups, pruneBatch, (*Tx).removeNextCall); err != nil {
		return err
	}
	if err := inSteps(p, p.Write, groups, pruneBatch, (*Tx).removeNext); err != nil {
		return err
	}
	return p.repeat(p.Write, func(tx *Tx) bool {
		done := dropChanges(tx) // a retraction may have added one meanwhile
		if done {
			tx.put(requests, deletingKey, nil)
		}
		return done
	})
}

// inSteps calls step on each id until it is done with that one. A transaction has at most so many steps.
func inSteps[ID any](p *pruner, in func(func(*Tx) error) error, ids []ID, most int, step func(*Tx, ID) (done bool)) error {
	return p.repeat(in, func(tx *Tx) bool {
		for n := 0; n < most && len(ids) > 0; n++ {
			if step(tx, ids[0]) {
				ids = ids[1:]
			}
		}
		return len(ids) == 0
	})
}

// repackReceipts frees the receipts that stay from the entries that go, by packing them again.
// One that is stored after the groups were marked uses none of those.
func (p *pruner) repackReceipts() error {
	var affected []bb.CallID
	goes := map[bb.EntryID]bool{}
	if err := p.repeat(p.Read, scan(receipts, nil, func(tx *Tx, k dbKey) {
		if c, _ := tx.Call(bb.CallID(lastID(k))); !tx.deleting(c.Run) && slices.ContainsFunc(tx.dictionaryOf(c.ID), func(id bb.EntryID) bool {
			if _, known := goes[id]; !known {
				e, _ := tx.Entry(id)
				goes[id] = tx.BeingPruned(e)
			}
			return goes[id]
		}) {
			affected = append(affected, c.ID)
		}
	})); err != nil {
		return err
	}
	return inSteps(p, p.Write, affected, repackBatch, func(tx *Tx, id bb.CallID) bool {
		r, _ := tx.Receipt(id)
		tx.repack(r)
		return true
	})
}

// removeNextCall removes one call of a group, or reports that none is left.
func (tx *Tx) removeNextCall(id bb.EntryID) (done bool) {
	c, found := First(tx.Calls(id, 0))
	if found {
		tx.removeCall(c)
	}
	return !found
}

// removeNext removes one record of a group that has no calls, and reports whether it was the last.
func (tx *Tx) removeNext(id bb.EntryID) (done bool) {
	if t, found := First(tx.Tasks(id, 0)); found {
		tx.remove(tasks, uint64(t.ID), taskKeys(t))
		return false
	}
	if e, found := First(tx.Entries("", id, uint64(id))); found {
		tx.pruneEntry(e)
		return false
	}
	if e, found := tx.Entry(id); found {
		tx.pruneEntry(e)
	}
	if r, found := tx.Run(id); found {
		tx.removeRun(r)
	}
	return true
}

func (tx *Tx) pruneEntry(e bb.Entry) {
	if e.Key != "" && tx.lastVersion(e) == e.ID {
		k := prunedKey(e)
		tx.put(prunedKeys, k, key().id(max(uint64(e.Version), lastID(tx.get(prunedKeys, k)))))
	}
	tx.removeEntry(e, tx.models())
	if e.Run == 0 {
		tx.removeBoardIfUnused(e.Board)
	}
}

func (tx *Tx) remove(t table, id uint64, keys []indexKey) {
	tx.put(t, idKey(id), nil)
	tx.reindex(keys, nil)
}

func (tx *Tx) removeCall(c bb.Call) {
	tx.remove(calls, uint64(c.ID), callKeys(c))
	tx.put(receipts, idKey(c.ID), nil)
	tx.put(replies, idKey(c.ID), nil)
}

// dropReceipt leaves of a call's receipt only the ids of its sources, by which a result is still found to be stale.
func (tx *Tx) dropReceipt(id bb.CallID) {
	r, _ := tx.ReceiptHead(id)
	sources, _ := protocol.Shown(r)
	tx.put(receipts, idKey(id), tx.packWith(bb.Receipt{Pruned: true, IDs: sources}, nil).record)
	tx.put(replies, idKey(id), nil)
	tx.next("dropped_receipts")
}

// Removals grows with each erasure, and each prune that removes anything.
func (tx *Tx) Removals() uint64 { return tx.Prunes() + tx.count("dropped_receipts") }

func (tx *Tx) removeEntry(e bb.Entry, models []dbKey) {
	tx.remove(entries, uint64(e.ID), entryKeys(e))
	for _, model := range models {
		tx.put(vectors, model.id(uint64(e.ID)), nil)
	}
	b, _ := tx.Board(e.Board)
	if e.Current() {
		b.Entries--
	}
	if e.Run == e.ID {
		b.Runs--
	}
	tx.PutBoard(b)
}

func (tx *Tx) removeRun(r bb.Run) {
	tx.remove(runs, uint64(r.ID), runKeys(r))
	tx.put(erasures, idKey(r.ID), nil)
	tx.removeBoardIfUnused(r.Board)
}

// removeBoardIfUnused removes only a board that was made for one run, such as run-17.
func (tx *Tx) removeBoardIfUnused(name string) {
	b, _ := tx.Board(name)
	number, named := strings.CutPrefix(b.Name, "run-")
	_, hasEntries := First(tx.keys(boardEntries, key(b.Name), key(b.Name)))
	_, hasDocuments := First(tx.keys(documents, key(b.Name), key(b.Name)))
	if named && strings.Trim(number, "0123456789-") == "" && b.Team == "" && !hasEntries && !hasDocuments {
		tx.put(boards, key(b.Name), nil)
		tx.DropTallies(b.Name)
	}
}

// models returns the key prefix of each model that has vectors.
func (tx *Tx) models() (models []dbKey) {
	for from := key(); ; {
		k, found := First(tx.keys(vectors, nil, from))
		if !found {
			return models
		}
		name, _, _ := bytes.Cut(k, []byte{0})
		models, from = append(models, key(string(name))), append(slices.Clone(name), 1)
	}
}
