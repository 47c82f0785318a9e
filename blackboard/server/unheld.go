package server

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) run(id bb.EntryID) (bb.Run, error) {
	return one(r, "run", id, func(tx *store.Tx, id bb.EntryID) (bb.Run, bool) {
		run, found := tx.Run(id)
		return r.roster.annotate(tx, run), found
	})
}

func (r request) runs(in listing) (wire.Page[bb.Run], error) {
	return read(r, func(tx *store.Tx) (wire.Page[bb.Run], error) {
		p, err := listRuns(tx, in)
		for i, run := range p.Items {
			p.Items[i] = r.roster.annotate(tx, run)
		}
		return p, err
	})
}

// annotate gives a running run a reason if a task is ready for a role that nobody
// holds. That is never stored, since it changes with the roster.
func (ro *roster) annotate(tx *store.Tx, run bb.Run) bb.Run {
	if run.State != bb.RunRunning {
		return run
	}
	var unheld []string
	for _, role := range tx.Rules(run.Rules).Roles {
		if t, ready := tx.FirstReady(run.Team, role.Name, run.ID); ready && t.Run == run.ID && !ro.holds(t) {
			unheld = append(unheld, role.Name)
		}
	}
	if len(unheld) > 0 {
		run.Reason = "no agent holds role " + strings.Join(unheld, " or ")
	}
	return run
}

// holds reports whether any agent would lease a task.
func (ro *roster) holds(t bb.Task) bool {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	for _, a := range ro.agents {
		if !gone(a) && a.Team == t.Team && slices.Contains(a.Roles, t.Role) && (a.Run == 0 || a.Run == t.Run) {
			return true
		}
	}
	return false
}
