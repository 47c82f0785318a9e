package index

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// maxBehind is how many changes [Ready] reads to catch up. Past that, it starts again.
const maxBehind = 10_000

// Ready finds the runs of one scope, or of some versions of a team file, that have a task ready,
// at a cost that does not grow with the others. The file's own index of ready tasks knows
// neither. The zero value works.
type Ready struct {
	mu       sync.Mutex
	seq      uint64
	runs     map[queue][]bb.EntryID // sorted; a run is removed once it is found to have nothing ready
	versions map[string][]string    // by team
	served   map[turns]bb.EntryID   // the run that was given last
}

// A queue has the runs of one group in which a role has a task ready.
type queue struct {
	group
	team, role string
}

// Each run is in two groups: that of its scope, and that of its version.
type group struct {
	name      string
	isVersion bool
}

// turns names the agents that take runs in turn: those that are alike.
type turns struct {
	group
	team, roles string
}

// NextInScope returns the run of a scope from which an agent should lease next, or zero if none
// has a task ready for it. Runs take turns.
func (r *Ready) NextInScope(file *store.Store, agent bb.Agent, scope string) (bb.EntryID, error) {
	own := group{name: scope}
	return r.next(file, agent, own, func(tx *store.Tx, role string, from bb.EntryID) bb.EntryID {
		return r.first(tx, queue{own, agent.Team, role}, from)
	})
}

// NextUnless is [Ready.NextInScope] for the runs of every scope, but without the tasks that are kept
// for other agents. It first asks kept about the run zero, which stands for all of a version.
func (r *Ready) NextUnless(file *store.Store, agent bb.Agent, kept func(version, role string, run bb.EntryID) bool) (bb.EntryID, error) {
	return r.next(file, agent, group{agent.File, true}, func(tx *store.Tx, role string, from bb.EntryID) (first bb.EntryID) {
		for _, version := range r.versions[agent.Team] {
			if kept(version, role, 0) {
				continue
			}
			q := queue{group{version, true}, agent.Team, role}
			run := r.first(tx, q, from)
			for run != 0 && kept(version, role, run) {
				run = r.first(tx, q, run+1)
			}
			first = earlier(first, run)
		}
		return first
	})
}

// next returns the first run after the one that was given last, wrapping around.
func (r *Ready) next(file *store.Store, agent bb.Agent, own group, first func(tx *store.Tx, role string, from bb.EntryID) bb.EntryID) (next bb.EntryID, err error) {
	r.mu.Lock() // before the transaction begins, or the index could be ahead of it
	defer r.mu.Unlock()
	err = file.Read(func(tx *store.Tx) error {
		r.catchUp(tx)
		alike := turns{own, agent.Team, strings.Join(agent.Roles, " ")}
		for _, from := range []bb.EntryID{r.served[alike] + 1, 0} {
			for _, role := range agent.Roles {
				next = earlier(next, first(tx, role, from))
			}
			if next != 0 {
				r.served[alike] = next
				break
			}
		}
		return nil
	})
	return next, err
}

// earlier returns the earlier of two runs, where zero is none.
func earlier(a, b bb.EntryID) bb.EntryID { return min(cmp.Or(a, b), cmp.Or(b, a)) }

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
	if r.runs == nil || tx.Seq()-r.seq > maxBehind {
		r.rebuild(tx)
	} else {
		for c := range tx.Changes("", r.seq) {
			if c.Task != 0 && c.State == string(bb.TaskReady) {
				t, _ := tx.Task(c.Task)
				r.add(tx, t)
			}
		}
	}
	r.seq = tx.Seq()
}

func (r *Ready) rebuild(tx *store.Tx) {
	if r.served == nil {
		r.served = map[turns]bb.EntryID{}
	}
	r.runs, r.versions = map[queue][]bb.EntryID{}, map[string][]string{}
	for _, q := range tx.Queues() {
		for t, found := tx.FirstReady(q.Team, q.Role, 0); found; t, found = tx.FirstReady(q.Team, q.Role, t.Run+1) {
			r.add(tx, t)
		}
	}
}

func (r *Ready) add(tx *store.Tx, t bb.Task) {
	if t.State != bb.TaskReady {
		return
	}
	run, _ := tx.Run(t.Run)
	version := tx.Rules(run.Rules).File
	if !slices.Contains(r.versions[t.Team], version) {
		r.versions[t.Team] = append(r.versions[t.Team], version)
	}
	for _, g := range []group{{name: run.Scope}, {version, true}} {
		q := queue{g, t.Team, t.Role}
		if i, listed := slices.BinarySearch(r.runs[q], t.Run); !listed {
			r.runs[q] = slices.Insert(r.runs[q], i, t.Run)
		}
	}
}
