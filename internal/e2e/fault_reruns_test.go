//go:build unix

package e2e

import (
	"math/rand/v2"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// runGoal retries half of the runs that lost a worker, and reruns every third goal.
func (l *load) runGoal(board *bb.Client, dice *rand.Rand) {
	n := l.goals.Add(1)
	run := l.await(l.t.Context(), board, dice, l.begin(board, l.rules, bb.Entry{Kind: bb.KindGoal, Text: l.unique()}))
	if run.State == bb.RunPartial && dice.IntN(2) == 0 {
		l.retry(board, dice, bb.Retry{Run: run.ID})
	}
	if n%3 == 1 {
		l.rerun(board, dice, run.ID)
	}
}

// runOrder has every third order escalate after its payments and retries it, and reruns another third.
func (l *load) runOrder(board *bb.Client, dice *rand.Rand) {
	n, order := l.orders.Add(1), bb.Entry{Kind: kindOrder, Text: l.unique()}
	if n%3 == 1 {
		l.declined.Store(order.Text, true)
	}
	run := l.await(l.t.Context(), board, dice, l.begin(board, l.rules, order))
	switch n % 3 {
	case 1:
		l.declined.Delete(order.Text)
		for task, err := range board.Tasks(l.t.Context(), bb.Filter{Run: run.ID}) {
			if l.unexpected(err); err == nil {
				l.retry(board, dice, bb.Retry{Run: run.ID, Task: task.ID})
			}
		}
	case 2:
		l.rerun(board, dice, run.ID)
	}
}

func (l *load) retry(board *bb.Client, dice *rand.Rand, retry bb.Retry) {
	_, err := board.Retry(l.t.Context(), retry)
	if l.unexpected(err); err == nil {
		l.retried.Store(retry.Run, true)
		l.await(l.t.Context(), board, dice, retry.Run)
	}
}

func (l *load) rerun(board *bb.Client, dice *rand.Rand, of bb.EntryID) {
	run, err := protocol.Of(board).Rerun(l.t.Context(), protocol.Rerun{Run: of, Rules: l.rules})
	if l.unexpected(err); err == nil {
		l.reran.Store(run.ID, of)
		l.await(l.t.Context(), board, dice, run.ID)
	}
}

// reopenedTasks counts how often each task was opened again after it had ended.
func (a *audit) reopenedTasks() map[bb.TaskID]int {
	return a.transitions(func(from, to bb.TaskState) bool { return from != "" && !from.Open() && to.Open() })
}

// retriesKeptFinishedWork requires that a retry landed once, and redid only what had gone wrong and the gathers above that.
func (a *audit) retriesKeptFinishedWork(l *load) {
	reopened := a.reopenedTasks()
	redone := a.transitions(func(from, _ bb.TaskState) bool { return from == bb.TaskDone })
	above, inRun := map[bb.EntryID]bool{}, map[bb.EntryID]bool{}
	for _, task := range a.tasks {
		if reopened[task.ID] > redone[task.ID] {
			inRun[task.Run] = true
			for id := a.entries[task.Entry].Parent; id != 0; id = a.entries[id].Parent {
				above[id] = true
			}
		}
	}
	for _, task := range a.tasks {
		isGather := len(l.rules.Role(task.Role).Gather) > 0
		if reopened[task.ID] > 1 || redone[task.ID] != oneIf(isGather && above[task.Entry]) {
			a.t.Errorf("task %s of the %s was reopened %d times, %d of them after it was done", task.ID, task.Role, reopened[task.ID], redone[task.ID])
		}
	}
	for _, run := range a.runs {
		_, retried := l.retried.Load(run.ID)
		if a.totals.add("Reruns and retries", "retries", oneIf(retried)); retried != inRun[run.ID] {
			a.t.Errorf("run %s had a retry acknowledged: %t; it had a task reopened: %t", run.ID, retried, inRun[run.ID])
		}
	}
}

// rerunsReusedCalls requires that a rerun landed once, took its first run's place, and sent no request
// that was answered there. Fingerprints tell that for any task. For a splitter, and for a payer that no fault
// has touched in either run, every request is known to be the same.
func (a *audit) rerunsReusedCalls(l *load) {
	type request struct {
		run         bb.EntryID
		fingerprint string
	}
	tasks, harmed, answered := map[bb.TaskID]bb.Task{}, map[bb.EntryID]bool{}, map[request]bool{}
	for _, task := range a.tasks {
		tasks[task.ID] = task
		harmed[task.Run] = harmed[task.Run] || task.Token > 1
	}
	for _, run := range a.runs {
		of, acknowledged := l.reran.Load(run.ID)
		if acknowledged != (run.RerunOf != 0) || acknowledged && (of != run.RerunOf || a.runByID[run.RerunOf].ReplacedBy != run.ID) {
			a.t.Errorf("run %s was acknowledged as the rerun of %v, and is that of %+v", run.ID, of, a.runByID[run.RerunOf])
		}
		a.totals.add("Reruns and retries", "reruns", oneIf(acknowledged))
	}
	for _, c := range a.calls { // oldest first
		first := a.runByID[c.Run].RerunOf
		same := answered[request{first, c.Fingerprint}] || c.Role == "splitter" || c.Role == "payer" && !harmed[first] && !harmed[c.Run]
		if first != 0 && same && c.Reuses == 0 {
			a.t.Errorf("call %s of the %s in rerun %s was sent, though run %s has its reply", c.ID, c.Role, c.Run, first)
		}
		if c.State == bb.CallDone && tasks[c.Task].State != bb.TaskFailed {
			answered[request{c.Run, c.Fingerprint}] = true
		}
		a.totals.add("Reruns and retries", "calls reused", oneIf(c.Reuses != 0))
	}
}
