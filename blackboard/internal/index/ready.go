package index

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// Ready finds the runs of one scope that have a task ready, at a cost that does not grow with
// the other scopes. The file's own index of ready tasks knows no scopes. The zero value works.
type Ready struct {
	mu     sync.Mutex
	seq    uint64
	runs   map[queue][]bb.EntryID // sorted; a run is removed once it is found to have nothing ready
	served map[queue]bb.EntryID   // the run that Next gave last, by scope, team and all of an agent's roles
}

type queue struct{ scope, team, role string }

// Next returns the run from which an agent should lease next, or zero if none has a task
// ready for it. Runs take turns.
func (r *Ready) Next(file *store.Store, scope string, agent bb.Agent) (next bb.EntryID, err error) {
	r.mu.Lock() // before the transaction begins, or the index could be ahead of it
	defer r.mu.Unlock()
	err = file.Read(func(tx *store.Tx) error {
		r.catchUp(tx)
		turns := queue{scope, agent.Team, strings.Join(agent.Roles, " ")}
		for _, from := range []bb.EntryID{r.served[turns] + 1, 0} {
			for _, role := range agent.Roles {
				if run := r.first(tx, queue{scope, agent.Team, role}, from); run != 0 {
					next = min(cmp.Or(next, run), run)
				}
			}
			if next != 0 {
				r.served[turns] = next
				break
			}
		}
		return nil
	})
	return next, err
}

// first returns the first run of a queue, from the given one on, that still has a task ready.
func (r *Ready) first(tx *store.Tx, q queue, from bb.EntryID) bb.EntryID {
	runs := r.runs[q]
	start, _ := slices.BinarySearch(runs, from)
	end := start
	for end < len(runs) && !hasReady(tx, q, runs[end]) {
		end++
	}
	if runs = slices.Delete(runs, start, end); len(runs) == 0 {
		delete(r.runs, q)
	} else {
		r.runs[q] = runs
	}
	if start == len(runs) {
		return 0
	}
	return runs[start]
}

func hasReady(tx *store.Tx, q queue, run bb.EntryID) bool {
	t, found := tx.FirstReady(q.team, q.role, run)
	return found && t.Run == run
}

func (r *Ready) catchUp(tx *store.Tx) {
	if r.runs == nil {
		r.runs, r.served = map[queue][]bb.EntryID{}, map[queue]bb.EntryID{}
		for run := range tx.Runs(0) {
			r.add(tx, run)
		}
	} else {
		for c := range tx.Changes("", r.seq) {
			if c.Task != 0 && c.State == string(bb.TaskReady) {
				run, _ := tx.Run(c.Run)
				r.add(tx, run)
			}
		}
	}
	r.seq = tx.Seq()
}

func (r *Ready) add(tx *store.Tx, run bb.Run) {
	if run.State != bb.RunRunning {
		return
	}
	for _, role := range tx.Rules(run.Rules).Roles {
		q := queue{run.Scope, run.Team, role.Name}
		if i, listed := slices.BinarySearch(r.runs[q], run.ID); !listed && hasReady(tx, q, run.ID) {
			r.runs[q] = slices.Insert(r.runs[q], i, run.ID)
		}
	}
}
