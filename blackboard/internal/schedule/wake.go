package schedule

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/where"
)

// A waking is a role that an entry wakes. If the role's where failed on the
// entry, the task is made all the same, and fails with err.
type waking struct {
	role bb.Role
	err  error
}

// woken returns the roles that e wakes, given the role that wrote it.
func (s Step) woken(rules bb.Rules, e bb.Entry, writer string) []waking {
	var all []waking
	for _, role := range rules.Roles {
		if e.System || !slices.Contains(role.When, e.Kind) || !access.OpenTo(e, role.Name) || role.Name == writer && !role.Self {
			continue
		}
		if match, err := s.satisfies(e, role); match || err != nil {
			all = append(all, waking{role, err})
		}
	}
	return all
}

// compiled holds each where expression by its source.
var compiled sync.Map

func (s Step) satisfies(e bb.Entry, role bb.Role) (bool, error) {
	if role.Where == "" {
		return true, nil
	}
	expr, ok := compiled.Load(role.Where)
	if !ok {
		var err error
		if expr, err = where.Compile(role.Where); err != nil {
			return false, err
		}
		compiled.Store(role.Where, expr)
	}
	var path []where.Fields
	if strings.Contains(role.Where, "path") || strings.Contains(role.Where, "$env") { // reading the ancestors is slow in a long chain
		for _, ancestor := range s.Tx.Ancestors(e) {
			path = append(path, contract.Fields(ancestor))
		}
	}
	return expr.(*where.Expr).Match(contract.Fields(e), path)
}

// wake makes the tasks for an entry that writer has just written.
//
// A gather waits for every task beneath its entry. So a new task blocks the gathers that its writer blocked,
// and those on its own entry; if it is a gather itself, only those of them that it can feed. Each task lists
// the gathers that it blocks (Holds), and each gather counts those tasks (WaitsFor), so no step scans a subtree.
func (r *run) wake(e bb.Entry, woken []waking, writer bb.Task) {
	if len(woken) == 0 {
		return
	}
	if r.Ended() || !r.withinLimits(e, woken, writer.Depth+1) {
		r.Unwoken = append(r.Unwoken, e.ID)
		return
	}
	tasks := make([]bb.Task, len(woken))
	for i, w := range woken {
		tasks[i] = bb.Task{
			ID: r.Tx.NextTaskID(), Board: r.Board, Run: r.ID, Team: r.Team, Role: w.role.Name,
			Entry: e.ID, Depth: writer.Depth + 1, Holds: slices.Clone(writer.Holds), Redo: writer.Redo,
			Quotable: access.MayQuote(Audience(w.role, e), e),
		}
	}
	for i, from := range woken {
		for j, to := range woken {
			if i != j && len(to.role.Gather) > 0 && (len(from.role.Gather) == 0 || contract.Feeds(r.rules, from.role, to.role)) {
				tasks[i].Holds = append(tasks[i].Holds, tasks[j].ID)
				tasks[j].WaitsFor++
			}
		}
	}
	r.hold(writer.Holds, len(tasks))
	for i := range tasks {
		if tasks[i].WaitsFor > 0 {
			r.move(&tasks[i], bb.TaskGathering, "")
		} else {
			r.offer(&tasks[i])
		}
	}
	for i, w := range woken {
		if w.err != nil {
			t, _ := r.Tx.Task(tasks[i].ID)
			hidden := func(a bb.Entry) bool { return len(a.VisibleTo) > 0 }
			t.Quotable = t.Quotable && !slices.ContainsFunc(r.Tx.Ancestors(e), hidden) // the error may quote its path
			r.giveUp(t, bb.TaskFailed, fmt.Sprintf("where %q: %v", w.role.Where, w.err))
		}
	}
}

// hold changes the count of open tasks that each gather waits for, and fires
// those that reach zero.
func (r *run) hold(gathers []bb.TaskID, by int) {
	for _, id := range gathers {
		gather, _ := r.Tx.Task(id)
		if gather.State != bb.TaskGathering {
			continue
		}
		if gather.WaitsFor += by; gather.WaitsFor == 0 {
			r.noteGaps(gather)
			r.offer(&gather)
		} else {
			r.Tx.PutTask(gather)
		}
	}
}

// release unblocks the gathers that waited for a finished task. It must come after
// the task's outputs have woken their own tasks.
func (r *run) release(t bb.Task) { r.hold(t.Holds, -1) }

// withinLimits stops the run if the new tasks would be too many or too deep.
func (r *run) withinLimits(e bb.Entry, woken []waking, depth int) bool {
	var limit string
	switch limits := r.rules.Limits; {
	case depth > limits.Depth:
		limit = fmt.Sprintf("limits.depth (%d)", limits.Depth)
	case r.Tasks+len(woken) > limits.Tasks:
		limit = fmt.Sprintf("limits.tasks (%d)", limits.Tasks)
	default:
		return true
	}
	r.stop(bb.RunLimit, stoppedAt+limit+r.cycle(e))
	return false
}

// cycle names the roles that wake one another on the way down to e, if any do.
func (r *run) cycle(e bb.Entry) string {
	var chain []string
	for _, entry := range slices.Backward(append(r.Tx.Ancestors(e), e)) {
		if entry.Task == 0 {
			continue
		}
		if i := slices.Index(chain, entry.Author); i >= 0 {
			loop := append(chain[i:], entry.Author)
			slices.Reverse(loop)
			return ", in the cycle " + strings.Join(loop, " → ")
		}
		chain = append(chain, entry.Author)
	}
	return ""
}
