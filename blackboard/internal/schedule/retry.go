package schedule

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Retry gives one task, or a run's failed tasks, another go. It returns the run.
func (s Step) Retry(retry bb.Retry) (bb.EntryID, error) {
	t, found := s.Tx.Task(retry.Task)
	switch {
	case retry.Run == 0 && retry.Task == 0:
		return 0, bb.ErrInvalid.With("a retry names a run or a task")
	case retry.Task == 0:
	case !found:
		return 0, bb.ErrNotFound.With("there is no task %s", retry.Task)
	case retry.Run != 0 && retry.Run != t.Run:
		return 0, bb.ErrInvalid.With("task %s belongs to run %s, not %s", t.ID, t.Run, retry.Run)
	default:
		retry.Run = t.Run
	}
	r := s.run(retry.Run)
	if r == nil {
		return 0, s.Tx.RunNotFound(retry.Run)
	}
	if err := r.checkReopenable(); err != nil {
		return 0, err
	}
	if raised := r.raise(retry.Limits); r.atDailyCap() || !raised && r.State == bb.RunLimit && !r.StoppedForTheDay() {
		return 0, r.errAtLimit()
	}
	again, err := r.retriable(t)
	if err == nil {
		err = r.reopen(again, map[bb.EntryID]bool{})
	}
	r.save()
	return r.ID, err
}

// checkReopenable says why no more work can be done in the run, if that is so.
func (r *run) checkReopenable() error {
	switch first, _ := r.Tx.Entry(r.ID); {
	case r.Tx.BeingPruned(first):
		return bb.ErrNotFound.With("run %s is being pruned", r.ID)
	case r.LastRerun != 0: // or the two could each take the same action
		return bb.ErrConflict.With("run %s has been rerun as %s, and no longer changes; go on with that one", r.ID, r.LastRerun)
	case r.State == bb.RunCancelled || first.Retracted:
		return bb.ErrConflict.With("run %s was cancelled or retracted; start a new one", r.ID)
	}
	return nil
}

// raise takes each limit that is higher than the run's, and reports whether any was.
func (r *run) raise(to bb.Limits) bool {
	l, before := &r.rules.Limits, r.rules.Limits
	l.Tasks, l.Depth = max(l.Tasks, to.Tasks), max(l.Depth, to.Depth)
	l.Time, l.Tokens = max(l.Time, to.Time), max(l.Tokens, to.Tokens)
	raiseCap(&l.Cost, to.Cost)
	raiseCap(&l.Daily.Tokens, to.Daily.Tokens)
	raiseCap(&l.Daily.Cost, to.Daily.Cost)
	raiseCap(&l.DailyPerScope.Tokens, to.DailyPerScope.Tokens)
	raiseCap(&l.DailyPerScope.Cost, to.DailyPerScope.Cost)
	r.Rules = r.Tx.PutRules(r.rules)
	return *l != before
}

// raiseCap raises a limit for which zero is no limit at all.
func raiseCap[N int | float64](limit *N, to N) {
	if *limit > 0 {
		*limit = max(*limit, to)
	}
}

func (r *run) errAtLimit() error {
	if r.StoppedForTheDay() {
		how := "--team FILE"
		if board, _ := r.Tx.Board(r.Board); hasDailyCap(r.Tx.Rules(board.Rules).Limits) {
			how += ", after: coordinator attach --board " + r.Board + " --team FILE"
		}
		return bb.ErrConflict.With("run %s %s. From then on: coordinator retry %[1]s. Or raise the cap in the team file, then: coordinator retry %[1]s %[3]s",
			r.ID, r.Reason, how)
	}
	return bb.ErrConflict.With("run %s %s; raise that in the team file, then: coordinator retry %[1]s --team FILE", r.ID, r.Reason)
}

// retriable returns the named task, or with none named the run's failed ones.
func (r *run) retriable(named bb.Task) ([]bb.Task, error) {
	if named.ID != 0 {
		if named.State != bb.TaskFailed && named.State != bb.TaskEscalated && !cutOff(named) {
			return nil, bb.ErrConflict.With("task %s is %s; only one that failed, escalated or met a limit can be retried", named.ID, named.State)
		}
		return []bb.Task{named}, r.hopeless(named)
	}
	var (
		failed []bb.Task
		why    = bb.ErrConflict.With("run %s is %s, and no task of it has failed", r.ID, r.State)
	)
	if r.Escalated+r.Waiting > 0 {
		why = bb.ErrConflict.With("no task of run %s has failed; see what it asks with: coordinator inbox --run %[1]s", r.ID)
	}
	for _, t := range slices.Collect(r.Tx.Tasks(r.ID, 0)) {
		if t.State != bb.TaskFailed {
			continue
		}
		if why = r.hopeless(t); why == nil {
			failed = append(failed, t)
		}
	}
	if len(failed) == 0 && r.State != bb.RunLimit {
		return nil, why
	}
	return failed, nil
}

// hopeless says why a task can have no other go, if that is so.
func (r *run) hopeless(t bb.Task) error {
	e, _ := r.Tx.Entry(t.Entry)
	if e.Retracted {
		return bb.ErrConflict.With("task %s cannot be retried: %s was retracted", t.ID, e.ID)
	}
	if _, err := r.satisfies(e, r.rules.Role(t.Role)); err != nil {
		return bb.ErrConflict.With("task %s cannot be retried: its where fails, and a run keeps the rules it started with", t.ID)
	}
	return nil
}
