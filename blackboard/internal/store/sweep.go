package store

import (
	"bytes"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// sweep removes every group that is condemned.
func (p *pruner) sweep() error {
	var groups []bb.EntryID
	if err := p.Read(func(tx *Tx) error { groups = tx.condemnedGroups(); return nil }); err != nil || len(groups) == 0 || p.DryRun {
		return err
	}
	// Changes go first, so that no watcher is told of a record that is gone.
	dropChanges := scan(changes, nil, func(tx *Tx, k path) {
		if c, _ := load[bb.Change](tx, changes, k); tx.condemned(group(c.Run, c.Entry)) {
			tx.remove(changes, c.Seq, changeMarks(c))
		}
	})
	if err := p.repeat(p.Write, dropChanges); err != nil {
		return err
	}
	if err := p.repeat(p.Write, func(tx *Tx) bool {
		models := tx.models()
		for room := pruneBatch; room > 0 && len(groups) > 0; room-- {
			if tx.shrink(groups[0], models) {
				groups = groups[1:]
			}
		}
		return len(groups) == 0
	}); err != nil {
		return err
	}
	return p.repeat(p.Write, func(tx *Tx) bool {
		done := dropChanges(tx) // a retraction may have added one meanwhile
		if done {
			tx.put(requests, condemnedKey, nil)
		}
		return done
	})
}

// shrink removes one record of a group, and reports whether it was the last.
func (tx *Tx) shrink(id bb.EntryID, models []path) (gone bool) {
	if c, found := First(tx.Calls(id, 0)); found {
		tx.remove(calls, uint64(c.ID), callMarks(c))
		tx.put(receipts, idKey(c.ID), nil)
		tx.put(replies, idKey(c.ID), nil)
		return false
	}
	if t, found := First(tx.Tasks(id, 0)); found {
		tx.remove(tasks, uint64(t.ID), taskMarks(t))
		return false
	}
	if e, found := First(tx.Entries("", id, uint64(id))); found {
		tx.removeEntry(e, models)
		return false
	}
	if e, found := tx.Entry(id); found {
		tx.removeEntry(e, models)
	}
	if r, found := tx.Run(id); found {
		tx.remove(runs, uint64(id), runMarks(r))
		tx.removeOwnBoard(r)
	}
	return true
}

func (tx *Tx) remove(t table, id uint64, marks []mark) {
	tx.put(t, idKey(id), nil)
	for _, m := range marks {
		tx.put(m.index, m.key, nil)
	}
}

func (tx *Tx) removeEntry(e bb.Entry, models []path) {
	tx.remove(entries, uint64(e.ID), entryMarks(e))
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

// removeOwnBoard removes a board such as run-17 if nothing else has come to use it.
func (tx *Tx) removeOwnBoard(r bb.Run) {
	b, _ := tx.Board(r.Board)
	number, named := strings.CutPrefix(b.Name, "run-")
	_, hasEntries := First(tx.keys(boardEntries, key(b.Name), key(b.Name)))
	_, hasDocuments := First(tx.keys(documents, key(b.Name), key(b.Name)))
	if named && strings.Trim(number, "0123456789-") == "" && b.Team == "" && !hasEntries && !hasDocuments {
		tx.put(boards, key(b.Name), nil)
	}
}

// models returns the key prefix of each model that has vectors.
func (tx *Tx) models() (models []path) {
	for from := key(); ; {
		k, found := First(tx.keys(vectors, nil, from))
		if !found {
			return models
		}
		name, _, _ := bytes.Cut(k, []byte{0})
		models, from = append(models, key(string(name))), append(slices.Clone(name), 1)
	}
}
