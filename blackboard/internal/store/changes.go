package store

import (
	"iter"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Seq is the number of the latest change.
func (tx *Tx) Seq() uint64 { return tx.count("seq") }

// HasOnlyGrown reports whether no entry or run on any board has been replaced or retracted, so that no result
// can be stale. It is false of a file that the first release made, which kept no note of that.
func (tx *Tx) HasOnlyGrown() bool { return tx.count("grows") != 0 }

// logChange appends a change to the log and returns its number.
func (tx *Tx) logChange(c bb.Change) uint64 {
	c.Seq = tx.next("seq")
	if c.Seq == 1 {
		tx.next("grows")
	}
	if ends := c.State == bb.EntryReplaced || c.State == bb.EntryRetracted || c.Replaces; ends && tx.HasOnlyGrown() {
		tx.put(meta, []byte("grows"), key().id(0))
	}
	tx.save(changes, idKey(c.Seq), c)
	tx.reindex(nil, changeKeys(c))
	tx.changes = append(tx.changes, c)
	return c.Seq
}

// Changes yields the changes above after, in order: those to board, or all if it is empty.
func (tx *Tx) Changes(board string, after uint64) iter.Seq[bb.Change] {
	if board == "" {
		return list[bb.Change](tx, changes, changes, key(), after)
	}
	return list[bb.Change](tx, changes, boardChanges, key(board), after)
}

// Replaced returns the runs that a change replaces, newest first.
func (tx *Tx) Replaced(c bb.Change) []bb.EntryID {
	if !c.Replaces {
		return nil
	}
	rerun, _ := tx.Run(c.Run)
	return rerun.Replaces
}

// A snapshot shows entries, and the states of runs and tasks, as they were after change seq.
// An entry changes only by being moved, replaced or retracted, so the change log is enough to build one.
type snapshot struct {
	seq      uint64
	board    string                     // whose runs and tasks it knows
	revived  map[bb.EntryID]bool        // replaced or retracted after seq
	moved    map[bb.EntryID]bb.Position // where each was at seq
	pinned   []bb.Entry                 // revived pinned entries and playbooks
	episodes map[bb.EntryID]bb.EntryID  // entry to the revived episode that covers it
	runs     map[bb.EntryID]bb.Change   // the last change of each
	replaced map[bb.EntryID]bb.EntryID  // each run that a rerun had replaced by then, and that rerun
	tasks    map[bb.TaskID]bb.TaskState
}

// Rewind makes the rest of a read transaction see the entries of the boards, and
// the states and results of boards[0]'s runs and tasks, as they were after change seq.
// It returns the boards whose entries differ from now.
func (tx *Tx) Rewind(seq uint64, boards []string) (changed []string) {
	s := &snapshot{seq: seq, revived: map[bb.EntryID]bool{}, moved: map[bb.EntryID]bb.Position{}, episodes: map[bb.EntryID]bb.EntryID{}}
	s.runs, s.tasks = map[bb.EntryID]bb.Change{}, map[bb.TaskID]bb.TaskState{}
	s.board, s.replaced = boards[0], map[bb.EntryID]bb.EntryID{}
	for _, board := range boards {
		for c := range tx.Changes(board, seq) {
			if (c.Entry != 0 || c.Replaces) && !slices.Contains(changed, board) {
				changed = append(changed, board)
			}
			if c.State == bb.EntryMoved {
				if _, movedBefore := s.moved[c.Entry]; !movedBefore {
					s.moved[c.Entry] = c.From
				}
			} else if e, _ := tx.Entry(c.Entry); e.ID != 0 && e.Seq <= seq {
				s.revive(e)
			}
		}
	}
	for c := range tx.Changes(boards[0], 0) {
		if c.Seq > seq {
			break
		}
		switch {
		case c.Entry != 0 || c.Call != 0:
		case c.Task != 0:
			s.tasks[c.Task] = bb.TaskState(c.State)
		default:
			s.runs[c.Run] = c
			for _, id := range tx.Replaced(c) {
				s.replaced[id] = c.Run
			}
		}
	}
	tx.asOf = s
	return changed
}

func (s *snapshot) revive(e bb.Entry) {
	s.revived[e.ID] = true
	if alwaysInView(e) {
		s.pinned = append(s.pinned, e)
	}
	if e.Kind == bb.KindEpisode {
		for _, id := range e.Covers {
			s.episodes[id] = e.ID
		}
	}
}

// rewind resets a record to its state at seq, and reports whether it existed then.
func (s *snapshot) rewind(record any) bool {
	switch r := record.(type) {
	case *bb.Entry:
		if s.revived[r.ID] {
			r.ReplacedBy, r.Retracted, r.Removed, r.Ended = 0, false, false, 0
		}
		if then, moved := s.moved[r.ID]; moved {
			r.Line, r.EndLine, r.Order = then.Line, then.EndLine, then.Order
		}
		return r.Seq <= s.seq
	case *bb.Run:
		r.State, r.Result = bb.RunState(s.runs[r.ID].State), s.runs[r.ID].Result
		if r.Board == s.board {
			r.ReplacedBy = s.replaced[r.ID]
		}
	case *bb.Task:
		r.State = s.tasks[r.ID]
	}
	return true
}
