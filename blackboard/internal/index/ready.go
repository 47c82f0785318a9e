package index

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

const (
	// maxBehind is how many changes [Ready] reads to catch up. Past that, it reads the file's ready tasks instead.
	maxBehind = 10_000
	// queueIdle is how long a queue is kept after an agent last asked. One that is dropped forgets whose turn it was.
	queueIdle = time.Hour
)

// Ready decides which run an agent works on next. Boards take turns, then the scopes of a board, then the runs
// of a scope, at a cost that does not grow with their number. The file's own index of ready tasks knows only runs.
//
// Use it only in write transactions, so that it sees each change once and in order. The zero value works.
type Ready struct {
	mu     sync.Mutex
	seq    uint64
	lost   bool // see Reread
	queues map[queueKey]*queue
	swept  time.Time
}

// A Filter says which tasks an agent may be given, beyond its team, roles and run. The zero value allows all.
type Filter struct {
	Board string  // only runs on this board
	Scope *string // only runs in this scope, where "" is those that have none

	// Kept reports whether a role's tasks in a run of some version of the team file are left for other
	// agents. The run zero stands for all runs of the version.
	Kept func(version, role string, run bb.EntryID) bool
	// KeptKey must change whenever what Kept says of the run zero does.
	KeptKey string
}

func (f Filter) allows(run bb.Run) bool {
	return cmp.Or(f.Board, run.Board) == run.Board && (f.Scope == nil || *f.Scope == run.Scope)
}

func (f Filter) keeps(version, role string, run bb.EntryID) bool {
	return f.Kept != nil && f.Kept(version, role, run)
}

// A queue has every run in which agents that are alike have a task ready. It may have others too, until their
// turn comes or they stop running.
type queue struct {
	queueKey
	roles  []string
	filter Filter // of which only Kept matters, and only for the run zero
	order  rotation
	asked  time.Time
}

type queueKey struct {
	team, roleNames string
	version         string // of the agents, if tasks may be kept from them
	scopeFirst      bool   // for agents that work one scope of every board
}

// Next returns the run whose turn it is, and those of the agent's roles that it may lease there.
// There are no roles if nothing is ready.
func (r *Ready) Next(tx *store.Tx, now time.Time, agent bb.Agent, f Filter) (run bb.EntryID, roles []string) {
	free := func(version string, run bb.EntryID) []string {
		return slices.DeleteFunc(slices.Clone(agent.Roles), func(role string) bool {
			return f.keeps(version, role, run) || !tx.HasReady(agent.Team, role, run)
		})
	}
	if agent.Run != 0 {
		if own, found := tx.Run(agent.Run); found && f.allows(own) {
			roles = free(tx.Rules(own.Rules).File, own.ID)
		}
		return agent.Run, roles
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropIdle(now)
	r.catchUp(tx)
	q := r.queueOf(tx, agent, f)
	q.asked = now
	var within []string
	if f.Board != "" {
		within = append(within, f.Board)
	}
	if f.Scope != nil {
		within = append(within, *f.Scope)
	}
	for next := range q.order.inOrder(within...) {
		if roles = free(next.version, next.run); len(roles) > 0 {
			next.served(len(within))
			return next.run, roles
		}
		q.dropIfDone(tx, next.run)
	}
	return 0, nil
}

// Reread must be called if a transaction that called [Ready.Next] is undone, since the index may then lack runs.
func (r *Ready) Reread() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = true
}

func (r *Ready) queueOf(tx *store.Tx, agent bb.Agent, f Filter) *queue {
	roles := slices.Sorted(slices.Values(agent.Roles))
	key := queueKey{team: agent.Team, roleNames: strings.Join(roles, " "), scopeFirst: f.Board == "" && f.Scope != nil}
	if f.Kept != nil {
		key.version = agent.File
	}
	q, found := r.queues[key]
	if !found {
		if r.queues == nil {
			r.queues = map[queueKey]*queue{}
		}
		q = &queue{queueKey: key, roles: roles}
		r.queues[key] = q
	}
	if !found || q.filter.KeptKey != f.KeptKey {
		q.filter = f
		q.fill(tx)
	}
	return q
}

func (r *Ready) dropIdle(now time.Time) {
	if now.Sub(r.swept).Abs() > time.Minute {
		maps.DeleteFunc(r.queues, func(_ queueKey, q *queue) bool { return now.Sub(q.asked) > queueIdle })
		r.swept = now
	}
}

func (r *Ready) catchUp(tx *store.Tx) {
	switch seq := tx.Seq(); {
	case len(r.queues) == 0:
	case r.lost || seq < r.seq || seq-r.seq > maxBehind:
		for _, q := range r.queues {
			q.fill(tx)
		}
	default:
		for c := range tx.Changes("", r.seq) {
			r.follow(tx, c)
		}
	}
	r.seq, r.lost = tx.Seq(), false
}

func (r *Ready) follow(tx *store.Tx, c bb.Change) {
	switch {
	case c.Entry != 0 || c.Call != 0:
	case c.Task == 0 && c.State != string(bb.RunRunning):
		for _, q := range r.queues {
			q.dropIfDone(tx, c.Run)
		}
	case c.Task != 0 && c.State == string(bb.TaskReady):
		task := sync.OnceValue(func() bb.Task { t, _ := tx.Task(c.Task); return t })
		run := sync.OnceValue(func() bb.Run { run, _ := tx.Run(c.Run); return run })
		for _, q := range r.queues {
			if !q.order.has(c.Run) && task().State == bb.TaskReady && task().Team == q.team {
				q.add(tx, run(), task().Role)
			}
		}
	}
}

// fill makes the queue agree with the file. The runs that it had keep their places.
func (q *queue) fill(tx *store.Tx) {
	ready := map[bb.EntryID][]string{}
	for _, role := range q.roles {
		for run := range tx.ReadyRuns(q.team, role) {
			ready[run] = append(ready[run], role)
		}
	}
	for run := range q.order.runs {
		if ready[run] == nil {
			q.order.remove(run)
		}
		delete(ready, run)
	}
	for _, id := range slices.Sorted(maps.Keys(ready)) {
		run, _ := tx.Run(id)
		q.add(tx, run, ready[id]...)
	}
}

// add lists a run that the queue lacks, if any of these roles of it is for the queue's agents.
func (q *queue) add(tx *store.Tx, run bb.Run, roles ...string) {
	version := tx.Rules(run.Rules).File
	switch {
	case !slices.ContainsFunc(roles, func(role string) bool { return q.takes(version, role) }):
	case q.scopeFirst:
		q.order.add(run.ID, version, run.Scope, run.Board)
	default:
		q.order.add(run.ID, version, run.Board, run.Scope)
	}
}

// dropIfDone takes a run out if it has nothing ready for the queue's agents.
func (q *queue) dropIfDone(tx *store.Tx, run bb.EntryID) {
	m := q.order.runs[run]
	if m != nil && !slices.ContainsFunc(q.roles, func(role string) bool { return q.takes(m.version, role) && tx.HasReady(q.team, role, run) }) {
		q.order.remove(run)
	}
}

func (q *queue) takes(version, role string) bool {
	return slices.Contains(q.roles, role) && !q.filter.keeps(version, role, 0)
}
