package store

import (
	"bytes"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A mark is a key that a record has in an index. It ends in the record's id.
// Writes keep exactly these marks, Verify expects them, and Prune removes them.
type mark struct {
	index table
	key   path
}

// refile changes a record's marks. Those that never change come first in both lists.
func (tx *Tx) refile(was, now []mark) {
	for len(was) > 0 && len(now) > 0 && was[0].index == now[0].index && bytes.Equal(was[0].key, now[0].key) {
		was, now = was[1:], now[1:]
	}
	for _, m := range was {
		tx.put(m.index, m.key, nil)
	}
	for _, m := range now {
		tx.put(m.index, m.key, []byte{})
	}
}

func standsInViews(e bb.Entry) bool { return e.Pinned || e.Kind == bb.KindPlaybook }

func entryMarks(e bb.Entry) []mark {
	id := uint64(e.ID)
	marks := []mark{{boardEntries, key(e.Board).id(id)}}
	if e.Run != 0 {
		marks = append(marks, mark{runEntries, idKey(e.Run).id(id)})
	}
	if e.Parent != 0 {
		marks = append(marks, mark{children, idKey(e.Parent).id(id)})
	}
	if e.Key != "" {
		marks = append(marks, mark{versions, key(e.Board, e.Scope, e.Key).id(id)})
	}
	if e.Current() && standsInViews(e) {
		marks = append(marks, mark{pinned, key(e.Board, e.Scope).id(id)})
	}
	if e.Current() && e.Kind == bb.KindEpisode {
		for _, other := range e.Covers {
			marks = append(marks, mark{covered, idKey(other).id(id)})
		}
	}
	return marks
}

func runMarks(r bb.Run) []mark { return []mark{{scopeRuns, key(r.Board, r.Scope).id(uint64(r.ID))}} }

func taskMarks(t bb.Task) []mark {
	id := uint64(t.ID)
	marks := []mark{{runTasks, idKey(t.Run).id(id)}}
	switch t.State {
	case bb.TaskGathering:
		return append(marks, mark{gathering, idKey(t.Entry).id(id)})
	case bb.TaskReady:
		return append(marks, mark{ready, key(t.Team, t.Role).id(uint64(t.Run)).id(id)})
	case bb.TaskLeased, bb.TaskRetrying:
		return append(marks, mark{timers, key().id(uint64(t.Due.UnixNano())).id(id)})
	case bb.TaskWaiting, bb.TaskEscalated:
		if !t.Dismissed {
			return append(marks, mark{inbox, key().id(id)})
		}
	}
	return marks
}

func callMarks(c bb.Call) []mark {
	marks := []mark{{runCalls, idKey(c.Run).id(uint64(c.ID))}}
	if c.State == bb.CallSent {
		return append(marks, mark{inFlight, idKey(c.Task).id(uint64(c.ID))})
	}
	return marks
}

func changeMarks(c bb.Change) []mark { return []mark{{boardChanges, key(c.Board).id(c.Seq)}} }
