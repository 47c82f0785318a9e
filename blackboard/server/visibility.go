package server

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// answerLimited serves a request of a limited caller. What it reads by way of one lease it
// could quote under any, so each of its tasks counts as having been shown that.
func (r request) answerLimited(op wire.Op, in wire.Pair[protocol.Caller, json.RawMessage]) (any, error) {
	if !slices.Contains(limitedOps, op) {
		return nil, bb.ErrInvalid.With("the request %q is not open to you", op)
	}
	r.caller, r.shown = &in.For, new([]bb.Entry)
	answer, err := api[op](r, in.With)
	if err != nil || len(*r.shown) == 0 {
		return answer, err
	}
	for _, fence := range r.caller.Leases {
		t, err := reading(leasedContext)(r, fence)
		if err == nil {
			err = r.recordShown(t, *r.shown...)
		}
		if err != nil && !errors.Is(err, bb.ErrLeaseLost) {
			return nil, err
		}
	}
	return answer, nil
}

// A viewer applies the one rule for what a limited caller may see: current entries
// that are open to everyone in its scope, or to a task that it has leased. The nil
// viewer is that of a caller with no limits.
type viewer struct {
	tx     *store.Tx
	reader bb.Reader
	tasks  func() []taskContext // read only when they are needed
	shown  *[]bb.Entry          // gets each entry that the caller sees only by way of a lease
}

func (r request) viewer(tx *store.Tx) *viewer {
	if r.caller == nil {
		return nil
	}
	return &viewer{tx, *r.reader(nil), sync.OnceValue(func() (tasks []taskContext) {
		for _, fence := range r.caller.Leases {
			if t, err := leasedContext(tx, fence); err == nil {
				tasks = append(tasks, t)
			}
		}
		return tasks
	}), r.shown}
}

// reader returns the one that a search asks for, unless the caller is limited to its own.
func (r request) reader(asked *bb.Reader) *bb.Reader {
	if r.caller == nil {
		return asked
	}
	return &bb.Reader{Scope: r.caller.Scope}
}

func (v *viewer) sees(e bb.Entry) bool {
	switch {
	case v == nil:
		return true
	case e.ID == 0 || !e.Current():
		return false
	case v.seesWithoutLease(e):
		return true
	case v.seesByLease(e):
		*v.shown = append(*v.shown, e)
		return true
	}
	return false
}

func (v *viewer) withinWalls(e bb.Entry) bool {
	return e.ID != 0 && (v.seesWithoutLease(e) || v.seesByLease(e))
}

func (v *viewer) seesByLease(e bb.Entry) bool {
	return slices.ContainsFunc(v.tasks(), func(t taskContext) bool { return t.sees(v.tx)(e) })
}

// seesWithoutLease admits a notice or a verdict only if its task is known to be quotable.
func (v *viewer) seesWithoutLease(e bb.Entry) bool {
	if e.System && (e.Kind == bb.KindNotice || e.Kind == bb.KindVerdict) {
		if t, _ := v.tx.Task(e.Task); !t.Quotable {
			return false
		}
	}
	return access.Sees(v.reader, e)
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
		return bb.Entry{ID: id, Board: e.Board, Kind: e.Kind, Key: e.Key, Version: e.Version, ReplacedBy: e.ReplacedBy}, nil
	}
}

func (v *viewer) seesRun(run bb.Run) bool {
	return v == nil || run.ID != 0 && access.Sees(v.reader, bb.Entry{Scope: run.Scope, Run: run.ID})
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

// reason returns a run's reason. That of a run in which a task failed or escalated
// quotes the task, so a limited caller gets it only if it sees that task's notice.
func (v *viewer) reason(run bb.Run) string {
	if v == nil || run.State != bb.RunPartial && run.State != bb.RunFailed && run.State != bb.RunEscalated {
		return run.Reason
	}
	for e := range v.tx.Entries("", run.ID, 0) {
		if e.System && e.Kind == bb.KindNotice && strings.HasPrefix(run.Reason, e.Text) && v.sees(e) {
			return run.Reason
		}
	}
	return "a task failed or escalated, and its reason is not open to you"
}

// checkCites refuses a citation of an entry behind the caller's walls.
func (v *viewer) checkCites(e bb.Entry) error {
	if v == nil {
		return nil
	}
	for _, id := range e.Cites {
		if cited, _ := v.tx.Entry(id); !v.withinWalls(cited) {
			return noEntry(id)
		}
	}
	return nil
}

// admit puts a limited caller's entry in its scope. It keeps the caller from instructing
// roles, and from wiping out a policy or somebody's secret with a key that it picked.
func (v *viewer) admit(e *bb.Entry) error {
	if v == nil {
		return nil
	}
	e.Scope = v.reader.Scope
	switch old, found := v.tx.Latest(e.Board, e.Scope, e.Key); {
	case e.Kind == bb.KindPlaybook:
		return bb.ErrInvalid.With("a playbook instructs roles, so a person must post it; use another kind")
	case e.Pinned || e.System || e.Parent != 0:
		return bb.ErrInvalid.With("only a person may post an entry that is pinned, a system entry or beneath another")
	case found && old.Current() && (old.Pinned || old.Kind == bb.KindPlaybook || !access.Sees(v.reader, old)):
		return bb.ErrInvalid.With("key %q names an entry that only a person may replace; use another key", e.Key)
	}
	return v.checkCites(*e)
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
