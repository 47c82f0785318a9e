package store

import (
	"iter"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Run returns a run.
func (tx *Tx) Run(id bb.EntryID) (bb.Run, bool) { return load[bb.Run](tx, runs, idKey(id)) }

// PutRun stores a run. A new state is a change.
func (tx *Tx) PutRun(r bb.Run) {
	old, found := tx.Run(r.ID)
	if !found {
		tx.mark(scopeRuns, key(r.Board, r.Scope).id(uint64(r.ID)), true)
	}
	if old.State != r.State {
		tx.record(bb.Change{Board: r.Board, Run: r.ID, Result: r.Result, State: string(r.State)})
	}
	tx.save(runs, idKey(r.ID), r)
}

// Runs yields the runs above after, oldest first.
func (tx *Tx) Runs(after uint64) iter.Seq[bb.Run] {
	return records[bb.Run](tx, runs, ids[bb.EntryID](tx, runs, key(), after))
}

// RunsBefore yields the runs of one scope that started before id, newest first.
func (tx *Tx) RunsBefore(board, scope string, id bb.EntryID) iter.Seq[bb.Run] {
	return records[bb.Run](tx, runs, idsBack[bb.EntryID](tx, scopeRuns, key(board, scope), uint64(id)))
}

// NextTaskID takes the id for a new task.
func (tx *Tx) NextTaskID() bb.TaskID { return bb.TaskID(tx.next("task")) }

// Task returns a task.
func (tx *Tx) Task(id bb.TaskID) (bb.Task, bool) { return load[bb.Task](tx, tasks, idKey(id)) }

// PutTask stores a task and files it by its state. A new state is a change.
func (tx *Tx) PutTask(t bb.Task) {
	old, found := tx.Task(t.ID)
	if found {
		tx.file(old, false)
	} else {
		tx.mark(runTasks, idKey(t.Run).id(uint64(t.ID)), true)
	}
	tx.file(t, true)
	if old.State != t.State {
		tx.record(bb.Change{Board: t.Board, Run: t.Run, Task: t.ID, State: string(t.State)})
	}
	tx.save(tasks, idKey(t.ID), t)
}

func (tx *Tx) file(t bb.Task, present bool) {
	id := uint64(t.ID)
	switch t.State {
	case bb.TaskGathering:
		tx.mark(gathering, idKey(t.Entry).id(id), present)
	case bb.TaskReady:
		tx.mark(ready, key(t.Team, t.Role).id(uint64(t.Run)).id(id), present)
	case bb.TaskLeased, bb.TaskRetrying:
		tx.mark(timers, key().id(uint64(t.Due.UnixNano())).id(id), present)
	case bb.TaskWaiting, bb.TaskEscalated:
		tx.mark(ready, forPeople.id(id), present && !t.Dismissed)
	}
}

// forPeople is the inbox's queue among those of teams, none of which has such a name.
var forPeople = key("_people")

// Inbox yields the waiting and escalated tasks above after, oldest first.
func (tx *Tx) Inbox(after uint64) iter.Seq[bb.Task] {
	return records[bb.Task](tx, tasks, ids[bb.TaskID](tx, ready, forPeople, after))
}

// Tasks yields the tasks above after, oldest first: those of run, or all if it is zero.
func (tx *Tx) Tasks(run bb.EntryID, after uint64) iter.Seq[bb.Task] {
	return ofRun[bb.Task](tx, tasks, runTasks, run, after)
}

func ofRun[T any](tx *Tx, t, index table, run bb.EntryID, after uint64) iter.Seq[T] {
	if run == 0 {
		return records[T](tx, t, ids[uint64](tx, t, key(), after))
	}
	return records[T](tx, t, ids[uint64](tx, index, idKey(run), after))
}

// FirstReady returns a role's oldest ready task in the first run, from the
// given one on, that has any.
func (tx *Tx) FirstReady(team, role string, from bb.EntryID) (bb.Task, bool) {
	prefix := key(team, role)
	k, found := First(tx.keys(ready, prefix, prefix.id(uint64(from))))
	if !found {
		return bb.Task{}, false
	}
	return tx.Task(bb.TaskID(lastID(k)))
}

// Gathering returns the gathers on an entry that have not fired.
func (tx *Tx) Gathering(entry bb.EntryID) []bb.TaskID {
	return slices.Collect(ids[bb.TaskID](tx, gathering, idKey(entry), 0))
}

// Due returns the leased and retrying tasks that are due by the given time,
// earliest first. The zero time stands for ever.
func (tx *Tx) Due(by time.Time) []bb.TaskID {
	var due []bb.TaskID
	for k := range tx.keys(timers, key(), key()) {
		if !by.IsZero() && lastID(k[:8]) > uint64(by.UnixNano()) {
			break
		}
		due = append(due, bb.TaskID(lastID(k)))
	}
	return due
}
