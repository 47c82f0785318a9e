package server

import (
	"slices"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A viewer applies the one rule for what a limited caller may see: current entries of its board that are open
// to every role in its scope, or to a task that it has leased. An admin sees the rest of its scope too. The
// nil viewer is that of a caller with no limits.
type viewer struct {
	*caller
	tx    *store.Tx
	tasks func() []taskContext // read only when they are needed
	shown *[]bb.Entry          // gets each entry that the caller sees only by way of a lease
}

func (r request) viewer(tx *store.Tx) *viewer {
	if r.caller == nil {
		return nil
	}
	return &viewer{r.caller, tx, sync.OnceValue(func() (tasks []taskContext) {
		for _, fence := range r.caller.leases {
			if t, err := r.caller.leased(tx, fence); err == nil {
				tasks = append(tasks, t)
			}
		}
		return tasks
	}), r.shown}
}

func (v *viewer) sees(e bb.Entry) bool {
	switch {
	case v == nil:
		return true
	case e.ID == 0 || !e.Current() && !v.seesAll():
		return false
	case v.seesWithoutLease(e):
		return !v.isLaterTurn(e)
	case v.seesByLease(e):
		*v.shown = append(*v.shown, e)
		return true
	}
	return false
}

// isLaterTurn keeps the later messages of a conversation from a caller while it works an earlier turn.
func (v *viewer) isLaterTurn(e bb.Entry) bool {
	return slices.ContainsFunc(v.tasks(), func(t taskContext) bool {
		return t.run.Serial && t.run.RerunOf == 0 && e.Run > t.run.ID && provenance.HiddenFrom(v.tx, t.run)(e)
	})
}

func (v *viewer) withinWalls(e bb.Entry) bool {
	return e.ID != 0 && (v.seesWithoutLease(e) || v.seesByLease(e))
}

func (v *viewer) seesByLease(e bb.Entry) bool {
	return slices.ContainsFunc(v.tasks(), func(t taskContext) bool { return t.sees(v.tx)(e) })
}

// seesWithoutLease admits a notice or a verdict only if its task is known to be quotable. A created token
// gets no notice of a failure, which may have a provider's address and words.
func (v *viewer) seesWithoutLease(e bb.Entry) bool {
	if e.System && (e.Kind == bb.KindNotice || e.Kind == bb.KindVerdict) && !v.seesAll() {
		if t, _ := v.tx.Task(e.Task); !t.Quotable || t.State == bb.TaskFailed && v.Name != "" {
			return false
		}
	}
	return v.onBoard(e.Board) && v.admits(e)
}

// sees returns the test of whether an entry is one of the task's own notes, is open to its reader, or is among what it gathers.
func (t taskContext) sees(tx *store.Tx) func(bb.Entry) bool {
	role, boards, hidden := t.rules.Role(t.task.Role), t.boards(), provenance.HiddenFrom(tx, t.run)
	isOurs := func(ancestor bb.Entry) bool { return ancestor.ID == t.entry.ID }
	return func(e bb.Entry) bool {
		isNote := e.System && e.Task == t.task.ID
		return slices.Contains(boards, e.Board) &&
			(isNote || access.Sees(t.reader, e) || provenance.Gathers(role, e) && slices.ContainsFunc(tx.Ancestors(e), isOurs)) && !hidden(e)
	}
}

// noEntry is the answer for a hidden entry as for a missing one, so that ids cannot be probed.
func noEntry(id bb.EntryID) error { return bb.ErrNotFound.With("there is no entry %s", id) }

// entry gives of a replaced entry only what leads to its next version.
func (v *viewer) entry(id bb.EntryID) (bb.Entry, error) {
	switch e, _ := v.tx.Entry(id); {
	case v.sees(e):
		return e, nil
	case !v.withinWalls(e):
		return bb.Entry{}, noEntry(id)
	case e.Retracted:
		return bb.Entry{}, bb.ErrNotFound.With("entry %s was retracted", id)
	default:
		return bb.Entry{ID: id, Board: e.Board, Kind: e.Kind, Key: e.Key, Version: e.Version, Time: e.Time, Seq: e.Seq, ReplacedBy: e.ReplacedBy}, nil
	}
}

func (v *viewer) seesRun(run bb.Run) bool {
	return v == nil || run.ID != 0 && v.reaches(run.Board, run.Scope)
}

// checkRun refuses a limited caller a run that is hidden or missing, in the same words.
func (v *viewer) checkRun(id bb.EntryID) error {
	if v == nil {
		return nil
	}
	if run, _ := v.tx.Run(id); !v.seesRun(run) {
		return bb.ErrNotFound.With("there is no run %s", id)
	}
	return nil
}

// run returns a run, unless it is hidden or missing.
func (v *viewer) run(tx *store.Tx, id bb.EntryID) (bb.Run, error) {
	run, found := tx.Run(id)
	if !found && v == nil {
		return run, tx.RunNotFound(id)
	}
	return run, v.checkRun(id)
}

// checkTask is checkRun for a task.
func (v *viewer) checkTask(id bb.TaskID) error {
	if v == nil {
		return nil
	}
	if t, _ := v.tx.Task(id); v.checkRun(t.Run) != nil {
		return bb.ErrNotFound.With("there is no task %s", id)
	}
	return nil
}

// reason returns a run's reason. That of a run in which a task failed or escalated
// quotes the task, so a limited caller gets it only if it sees that task's notice.
func (v *viewer) reason(run bb.Run) string {
	if run.StoppedForTheDay() && v != nil && !v.everyScope() && v.Name != "" && !strings.Contains(run.Reason, "daily_per_scope") {
		return "stopped at limits.daily, which resets at midnight UTC" // without the board's spend
	}
	if v == nil || v.seesAll() || run.State != bb.RunPartial && run.State != bb.RunFailed && run.State != bb.RunEscalated {
		return run.Reason
	}
	for e := range v.tx.Entries("", run.ID, 0) {
		if e.System && e.Kind == bb.KindNotice && strings.HasPrefix(run.Reason, e.Text) && v.sees(e) {
			return run.Reason
		}
	}
	return "a task failed or escalated, and its reason is not open to you"
}

// task leaves out what may quote hidden entries. The task's notice has the part that the caller may see.
func (v *viewer) task(t bb.Task) bb.Task {
	if v != nil && !v.seesAll() {
		t.Reason, t.Delay, t.Action, t.Redo, t.PastAsks, t.Pending = "", "", 0, nil, nil, "" // a digest confirms a guess
	}
	return t
}

// seesReceipts reports whether the caller may see all that the calls of a run were shown.
func (v *viewer) seesReceipts(id bb.EntryID) bool {
	if v == nil {
		return true
	}
	run, _ := v.tx.Run(id)
	return v.seesAll() && v.seesRun(run) && v.checkRules(v.tx.Rules(run.Rules)) == nil
}

// seesChange admits a change to an entry that has ended, so that a reader learns to drop it.
func (v *viewer) seesChange(c bb.Change) bool {
	if v == nil || c.Entry == 0 {
		return v.checkRun(c.Run) == nil
	}
	e, _ := v.tx.Entry(c.Entry)
	return v.withinWalls(e)
}

// ask gives whoever may reply what they need to: the question, a call's arguments, and the entry that
// a person's role is to work on. Of any other entry that the caller does not see, it leaves the id, kind and time.
func (v *viewer) ask(a bb.Ask, item bb.Entry) bb.Ask {
	shown := func(e bb.Entry) bb.Entry {
		if v.sees(e) || isPersonsRole(a) && e.Current() && access.Sees(bb.Reader{Scope: a.Entry.Scope, Role: a.Role}, e) {
			return e
		}
		return bb.Entry{ID: e.ID, Board: e.Board, Kind: e.Kind, Time: e.Time, Seq: e.Seq}
	}
	a.Item = shown(item).Place()
	a.Entry = shown(a.Entry)
	return a
}

// narrow holds a list to the caller's board, and refuses a board or run that is not its own.
func (v *viewer) narrow(f *bb.Filter) error {
	if v == nil {
		return nil
	}
	if err := v.confine(&f.Board, new(f.Scope)); err != nil || f.Run == 0 {
		return err
	}
	return v.checkRun(f.Run)
}

// knows reports whether the caller has met rules that match: those attached to its boards, or those of a run that it sees.
func (v *viewer) knows(match func(team, digest string) bool) bool {
	if v == nil || v.assistant && v.Name == "" || !v.bounded() {
		return true
	}
	for b := range v.tx.Boards() {
		if !v.onBoard(b.Name) {
			continue
		}
		if b.Rules != "" && match(b.Team, b.Rules) {
			return true
		}
		for run := range v.tx.RunsWithin(b.Name, v.Scope) {
			if match(run.Team, run.Rules) && v.seesRun(run) {
				return true
			}
		}
	}
	return false
}

// recordShown marks a task as not quotable before it is given an entry that some
// reader of its notice may not see.
func (r request) recordShown(t taskContext, shown ...bb.Entry) error {
	audience := schedule.Audience(t.rules.Role(t.task.Role), t.entry)
	hidden := func(e bb.Entry) bool {
		if access.PrivateNote(e) {
			return e.Kind != bb.KindDigest // which holds only what the task was shown before
		}
		return !access.MayQuote(audience, e)
	}
	if !t.task.Quotable || !slices.ContainsFunc(shown, hidden) {
		return nil
	}
	return r.step(func(s schedule.Step) error { return s.Restrict(protocol.Fence{Task: t.task.ID, Token: t.task.Token}) })
}
