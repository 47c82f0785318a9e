package schedule

import (
	"cmp"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Finish ends a lease with its outcome, and settles whatever that settles.
func (s Step) Finish(f protocol.Fence, o protocol.Outcome) error {
	t, err := s.Held(f)
	if err != nil {
		return err
	}
	r := s.run(t.Run)
	switch {
	case t.Action != 0 && o.Release: // any error is only that of being stopped
		r.parkAction(t, protocol.AgentStopped)
	case t.Action != 0 && (o.Approval == nil || o.Error != ""):
		r.parkAction(t, cmp.Or(o.Error, "its agent ended the task during the call"))
	case o.Release:
		t.Attempts--
		r.move(&t, bb.TaskReady, t.Reason)
	case o.Error != "" && o.Final:
		r.giveUp(t, bb.TaskFailed, o.Error)
	case o.Error != "":
		r.failAttempt(t, bb.TaskRetrying, o.Error)
	case o.Approval != nil:
		if err := r.park(t, *o.Approval); err != nil {
			return err
		}
	case o.Cannot != "":
		r.escalate(t, o.Cannot)
	case slices.ContainsFunc(o.Entries, r.citesVoid):
		r.failAttempt(t, bb.TaskReady, "an entry that it cites was corrected or redone while it worked")
	default:
		if err := r.complete(t, o.Entries); err != nil {
			return err
		}
	}
	if r.Open > 0 && r.outOfTime() { // a tick never sees tasks that are quicker than it
		r.stopForTime()
	}
	r.save()
	return nil
}

func (r *run) complete(t bb.Task, writes []bb.Write) error {
	role := r.rules.Role(t.Role)
	if role.Many > 0 && len(writes) > role.Many {
		return bb.ErrInvalid.With("role %s writes at most %d entries a task in this run, not %d", t.Role, role.Many, len(writes))
	}
	var written []bb.Entry
	for _, w := range writes {
		var err error
		if w.Entry, err = r.checkContract(role, w.Entry); err != nil {
			return err
		}
		r.keepNewerVersion(t, &w)
		e, err := r.output(t, w)
		if err != nil {
			return err
		}
		if e.ID == 0 {
			e.Task = t.ID
			r.stamp(&e)
			r.add(&e)
			written = append(written, e)
		}
		t.Outputs = append(t.Outputs, e.ID)
	}
	written = r.keepCorrections(&t, written)
	r.done(t, written)
	return nil
}

// done ends a task, and makes the tasks for what it has written.
func (r *run) done(t bb.Task, written []bb.Entry) {
	r.move(&t, bb.TaskDone, "")
	for _, e := range written {
		r.wake(e, r.woken(r.rules, e, t.Role), t)
	}
	r.release(t)
}

// output admits a task's write. Whatever the agent asks for, it lands beneath
// the task's entry, in that entry's scope, under the role's name.
func (r *run) output(t bb.Task, w bb.Write) (bb.Entry, error) {
	kind := r.rules.Role(t.Role).Writes
	if w.Kind = cmp.Or(w.Kind, kind); w.Kind != kind {
		return w.Entry, bb.ErrInvalid.With("role %s writes kind %s in this run, not %s", t.Role, kind, w.Kind)
	}
	w.Board, w.Scope, w.Parent, w.Author = "", "", t.Entry, t.Role
	w.Time, w.Pinned, w.System = time.Time{}, false, false
	if readers := r.rules.Role(t.Role).VisibleTo; readers != nil {
		w.VisibleTo = readers
	}
	e, err := r.admit(w)
	if err != nil || e.ID != 0 {
		return e, err
	}
	for _, id := range e.Cites {
		// An unscoped task may have been given scoped entries by a gather.
		if cited, _ := r.Tx.Entry(id); e.Scope != "" && cited.Scope != "" && cited.Scope != e.Scope {
			return e, bb.ErrNotFound.With("the cited entry %s does not exist", id)
		}
	}
	// A key that a model picks must not wipe out a policy or somebody's secret.
	if old := r.current(e); old.ID != 0 && (old.Kind != kind || old.Pinned || !access.OpenTo(old, t.Role)) {
		return e, bb.ErrInvalid.With("key %q names an entry that role %s may not replace", e.Key, t.Role)
	}
	return e, nil
}
