package store

import (
	"iter"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A Turn is where a serial run stands among those of its team, board and scope.
type Turn string

// A run that is none of these is in nobody's way.
const (
	Working    Turn = "working"     // a task is ready, leased or retrying; at most one run is
	Queued     Turn = "queued"      // it has tasks to work once its turn comes
	Held       Turn = "held"        // the same, but an earlier run is handed over
	HandedOver Turn = "handed_over" // it has an open escalation, which holds the later runs
)

// IsWorking reports whether a run has a task that is ready, leased or retrying.
func IsWorking(r bb.Run) bool { return r.Open > r.Gathering+r.Waiting+r.Queued }

func holdsOthers(r bb.Run) bool { return r.HandedOver && r.LastRerun == 0 }

// turnKeys sort runs by their place in the conversation.
func turnKeys(r bb.Run) (keys []indexKey) {
	add := func(is bool, turn Turn) {
		if is {
			keys = append(keys, indexKey{turns, turnPrefix(r, turn).id(uint64(r.Place())).id(uint64(r.ID))})
		}
	}
	add(r.Serial && IsWorking(r), Working)
	add(r.Queued > 0 && !r.OnHold, Queued)
	add(r.OnHold, Held)
	add(holdsOthers(r), HandedOver)
	return keys
}

func turnPrefix(r bb.Run, turn Turn) dbKey { return key(r.Board, r.Scope, r.Team, string(turn)) }

// FirstTurn returns the earliest run that takes turns with r, stands as given, and has a place
// after the given one. It also returns that run's place. Both are zero if there is none.
func (tx *Tx) FirstTurn(r bb.Run, turn Turn, after bb.EntryID) (run, place bb.EntryID) {
	prefix := turnPrefix(r, turn)
	k, found := First(tx.keys(turns, prefix, prefix.id(uint64(after)+1)))
	if !found {
		return 0, 0
	}
	return bb.EntryID(lastID(k)), bb.EntryID(lastID(k[:len(k)-8]))
}

// waitKeys are the keys of a task that has a deadline, or a call that awaits approval.
func waitKeys(t bb.Task) (keys []indexKey) {
	if t.Pending != "" {
		keys = append(keys, indexKey{pendingCalls, key(t.Pending).id(uint64(t.ID))})
	}
	if !t.Deadline.IsZero() {
		keys = append(keys, indexKey{deadlines, key().id(uint64(t.Deadline.UnixMilli())).id(uint64(t.ID))})
	}
	return keys
}

// PendingOn yields the tasks whose [bb.Task.Pending] is the given call, oldest first.
func (tx *Tx) PendingOn(call string) iter.Seq[bb.Task] {
	return list[bb.Task](tx, tasks, pendingCalls, key(call), 0)
}

// FirstOverdue returns the task whose deadline passed first, if that of any has.
func (tx *Tx) FirstOverdue(now time.Time) (bb.Task, bool) {
	k, found := First(tx.keys(deadlines, key(), key()))
	if !found || lastID(k[:8]) > uint64(now.UnixMilli()) {
		return bb.Task{}, false
	}
	return tx.Task(bb.TaskID(lastID(k)))
}
