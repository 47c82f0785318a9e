package store

import (
	"iter"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Run returns a run.
func (tx *Tx) Run(id bb.EntryID) (bb.Run, bool) { return load[bb.Run](tx, runs, idKey(id)) }

// RunNotFound is the error for an id that names no run.
func (tx *Tx) RunNotFound(id bb.EntryID) error {
	if _, found := tx.Entry(id); !found && tx.Issued("entry", uint64(id)) {
		return bb.ErrNotFound.With("%s has been pruned or erased", id)
	}
	return bb.ErrNotFound.With("there is no run %s; list them with: coordinator runs", id)
}

// PutRun stores a run. It logs a change if the state or the result is new.
func (tx *Tx) PutRun(r bb.Run) {
	old, found := tx.Run(r.ID)
	if !found {
		tx.reindex(nil, runKeys(r))
	} else if r.Serial {
		tx.reindex(turnKeys(old), turnKeys(r))
	}
	if old.State != r.State || old.Result != r.Result {
		replaces := r.RerunOf != 0 && r.Delivered()
		tx.logChange(bb.Change{Board: r.Board, Run: r.ID, Result: r.Result, State: string(r.State), Replaces: replaces})
	}
	tx.save(runs, idKey(r.ID), r)
}

// Runs yields the runs above after, oldest first.
func (tx *Tx) Runs(after uint64) iter.Seq[bb.Run] {
	return list[bb.Run](tx, runs, runs, key(), after)
}

// RunsReverse is [Tx.Runs] newest first, below before unless that is zero.
func (tx *Tx) RunsReverse(before uint64) iter.Seq[bb.Run] {
	return ofRunReverse[bb.Run](tx, runs, runs, 0, before)
}

// RunsBefore yields the runs of one scope that started before id, newest first.
func (tx *Tx) RunsBefore(board, scope string, id bb.EntryID) iter.Seq[bb.Run] {
	return listReverse[bb.Run](tx, runs, scopeRuns, key(board, scope), uint64(id))
}

// RunsAfter yields the runs of one scope that started after id, oldest first.
func (tx *Tx) RunsAfter(board, scope string, id bb.EntryID) iter.Seq[bb.Run] {
	return list[bb.Run](tx, runs, scopeRuns, key(board, scope), uint64(id))
}

// NextTaskID allocates a task id.
func (tx *Tx) NextTaskID() bb.TaskID { return bb.TaskID(tx.next("task")) }

// Task returns a task.
func (tx *Tx) Task(id bb.TaskID) (bb.Task, bool) { return load[bb.Task](tx, tasks, idKey(id)) }

// PutTask stores and indexes a task. It logs a change if the state is new.
func (tx *Tx) PutTask(t bb.Task) {
	var was []indexKey
	old, found := tx.Task(t.ID)
	if found {
		was = taskKeys(old)
	}
	tx.reindex(was, taskKeys(t))
	if old.State != t.State {
		tx.logChange(bb.Change{Board: t.Board, Run: t.Run, Task: t.ID, State: string(t.State)})
	}
	tx.save(tasks, idKey(t.ID), t)
}

// Inbox yields the tasks that need a person above after, oldest first.
func (tx *Tx) Inbox(after uint64) iter.Seq[bb.Task] {
	return list[bb.Task](tx, tasks, inbox, key(), after)
}

// Tasks yields the tasks above after, oldest first: those of run, or all if it is zero.
func (tx *Tx) Tasks(run bb.EntryID, after uint64) iter.Seq[bb.Task] {
	return ofRun[bb.Task](tx, tasks, runTasks, run, after)
}

// TasksReverse is [Tx.Tasks] newest first, below before unless that is zero.
func (tx *Tx) TasksReverse(run bb.EntryID, before uint64) iter.Seq[bb.Task] {
	return ofRunReverse[bb.Task](tx, tasks, runTasks, run, before)
}

// FirstReady returns a role's oldest ready task in the earliest run that has
// one, ignoring runs below from.
func (tx *Tx) FirstReady(team, role string, from bb.EntryID) (bb.Task, bool) {
	prefix := key(team, role)
	k, found := First(tx.keys(ready, prefix, prefix.id(uint64(from))))
	if !found {
		return bb.Task{}, false
	}
	return tx.Task(bb.TaskID(lastID(k)))
}

// HasReady reports whether a role has a task ready in a run.
func (tx *Tx) HasReady(team, role string, run bb.EntryID) bool {
	prefix := key(team, role).id(uint64(run))
	_, found := First(tx.keys(ready, prefix, prefix))
	return found
}

// ReadyRuns yields the runs in which a role has a task ready, oldest first.
func (tx *Tx) ReadyRuns(team, role string) iter.Seq[bb.EntryID] {
	return func(yield func(bb.EntryID) bool) {
		prefix := key(team, role)
		for run := uint64(0); ; {
			k, found := First(tx.keys(ready, prefix, prefix.id(run+1)))
			if !found {
				return
			}
			if run = lastID(k[:len(prefix)+8]); !yield(bb.EntryID(run)) {
				return
			}
		}
	}
}

// Gathering returns the gathers on an entry that have not fired.
func (tx *Tx) Gathering(entry bb.EntryID) []bb.TaskID {
	return slices.Collect(ids[bb.TaskID](tx, gathering, idKey(entry), 0))
}

// Due returns the leased and retrying tasks that are due by the given time,
// earliest first. The zero time returns them all.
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

// Queues counts the ready and the leased tasks of every role in the stored rules.
// An idle role is listed too, since an autoscaler needs to see the zero.
func (tx *Tx) Queues() []protocol.Queue {
	leased := map[[2]string]int{}
	for _, id := range tx.Due(time.Time{}) {
		if t, _ := tx.Task(id); t.State == bb.TaskLeased {
			leased[[2]string{t.Team, t.Role}]++
		}
	}
	var queues []protocol.Queue
	listed := map[[2]string]bool{}
	for team := range byPrefix[bb.Rules](tx, rules, key()) {
		for _, role := range team.Roles {
			if name := [2]string{team.Team, role.Name}; !listed[name] {
				listed[name] = true
				prefix := key(team.Team, role.Name)
				n := length(tx.keys(ready, prefix, prefix))
				queues = append(queues, protocol.Queue{Team: team.Team, Role: role.Name, Ready: n, Leased: leased[name]})
			}
		}
	}
	return queues
}
