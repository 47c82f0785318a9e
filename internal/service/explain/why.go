package explain

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/where"
)

// A Waking says whether an entry woke a role, and what came of it.
//
// With no task, its reason is no_team, system, kind, not_visible, own_entry,
// where, late, limit, no_run, before_team or imported. With one, it is ran,
// gathering, no_agent, provider, limit, unknown, or else the task's state.
type Waking struct {
	Role  string     `json:"role"`
	Entry bb.EntryID `json:"entry"`
	Team  string     `json:"team,omitempty"`
	Cause
	Task     *bb.Task  `json:"task,omitempty"`
	WaitsFor []bb.Task `json:"waits_for,omitempty"` // the open tasks that block a gather
}

// Why says why a role has not run on an entry, or that it has. It judges by the
// rules of the entry's run, or else by those attached to its board.
func Why(ctx context.Context, board *bb.Client, role string, id bb.EntryID) (Waking, error) {
	q := whyQuery{board: board, Waking: Waking{Role: role, Entry: id}}
	if err := q.load(ctx); err != nil {
		return Waking{}, err
	}
	var err error
	q.Cause, err = q.cause(ctx)
	return q.Waking, err
}

// A whyQuery holds what Why has read, and the Waking that it is filling in.
type whyQuery struct {
	Waking
	board *bb.Client
	entry bb.Entry
	rules bb.Rules
	run   bb.Run    // of the entry, if it has one
	tasks []bb.Task // of that run
	since uint64    // with no run: the seq at which the board's rules were attached
}

func (q *whyQuery) load(ctx context.Context) (err error) {
	if q.entry, err = q.board.Entry(ctx, q.Entry); err != nil {
		return err
	}
	if q.entry.Run != 0 {
		if q.run, q.rules, err = runOf(ctx, q.board, q.entry.Run); err == nil {
			q.tasks, err = protocol.Collect(q.board.Tasks(ctx, bb.Filter{Run: q.run.ID}))
		}
		return err
	}
	boards, err := q.board.Boards(ctx)
	for _, b := range boards {
		if b.Name == q.entry.Board && b.Rules != "" {
			q.since = b.Since
			q.rules, err = q.board.Rules(ctx, b.Rules)
		}
	}
	return err
}

func (q *whyQuery) cause(ctx context.Context) (Cause, error) {
	e, role := q.entry, q.rules.Role(q.Role)
	if q.Team = q.rules.Team; q.Team == "" {
		return because("no_team", "%s is in no run, and board %s has no team attached, so nothing there wakes a role; see: coordinator attach", e.ID, e.Board), nil
	}
	if role.Name == "" {
		var names []string
		for _, role := range q.rules.Roles {
			names = append(names, role.Name)
		}
		return Cause{}, bb.ErrNotFound.With("team %s has no role %.80q; it has %s", q.Team, q.Role, prose.ListFew(names))
	}
	for _, t := range slices.Backward(q.tasks) {
		if t.Entry == e.ID && t.Role == role.Name {
			q.Task = &t
			return q.taskStatus(ctx)
		}
	}
	if c, err := q.unmetCondition(ctx, role); c.Reason != "" || err != nil {
		return c, err
	}
	return q.whyNoTask(ctx)
}

// unmetCondition returns the condition of the role that the entry does not meet, if any.
func (q *whyQuery) unmetCondition(ctx context.Context, role bb.Role) (Cause, error) {
	switch e := q.entry; {
	case e.System:
		return because("system", "%s is a system entry (%s), and those wake nobody", e.ID, e.Kind), nil
	case !slices.Contains(role.When, e.Kind):
		c := because("kind", "%s is of kind %s, and %s is woken by %s", e.ID, e.Kind, role.Name, prose.ListFew(role.When))
		if slices.Contains(role.Gather, e.Kind) {
			c.Text += fmt.Sprintf("; it gathers each %s beneath that, so ask about the entry above", e.Kind)
		}
		return c.withSetting(role.Name, "when.kind"), nil
	case !access.OpenTo(e, role.Name):
		return notVisible(e, ""), nil
	case e.Task != 0 && e.Author == role.Name && !role.Self:
		return because("own_entry", "%s wrote %s, and a role's own entries wake it only with self: true", role.Name, e.ID).withSetting(role.Name, "when.self"), nil
	case role.Where == "":
		return Cause{}, nil
	}
	expr, err := where.Compile(role.Where)
	if err != nil {
		return Cause{}, err
	}
	above, err := ancestors(ctx, q.board, q.entry)
	var path []where.Fields
	for _, e := range above {
		path = append(path, contract.Fields(e))
	}
	// An expression that fails to evaluate still makes a task, so something else is the cause.
	if match, failure := expr.Match(contract.Fields(q.entry), path); match || failure != nil || err != nil {
		return Cause{}, err
	}
	c := because("where", "`%s` is false for %s", role.Where, q.Entry)
	if len(q.entry.Data) > 0 {
		c.Text += ", whose data is " + excerpt(string(q.entry.Data))
	}
	return c.withSetting(role.Name, "when.where"), nil
}

// whyNoTask explains an entry that meets the role's conditions and has no task.
func (q *whyQuery) whyNoTask(ctx context.Context) (Cause, error) {
	e := q.entry
	imported := because("imported", "%s was imported, and imported entries wake nobody unless --wake is given when they are first written", e.ID)
	switch {
	case e.Run == 0 && e.Parent != 0:
		return because("no_run", "%s is beneath %s, which is in no run, and only an entry with no parent starts one", e.ID, e.Parent), nil
	case e.Run == 0 && e.Seq <= q.since:
		return because("before_team", "%s was written before this version of team %s was attached to board %s; post it again", e.ID, q.Team, e.Board), nil
	case e.Run == 0:
		return imported, nil
	case slices.Contains(q.run.Unwoken, e.ID):
		return q.limitReached(fmt.Sprintf("before %s could wake %s", e.ID, q.Role)), nil
	}
	first, err := q.board.Entry(ctx, e.Run)
	if err != nil {
		return Cause{}, err
	}
	// A retry may have reopened the run since, so replay its changes to get its state then.
	then := bb.Run{State: bb.RunRunning}
	for change, err := range q.board.Changes(ctx, bb.Filter{Board: e.Board, Run: e.Run}, first.Seq) {
		if err != nil {
			return Cause{}, err
		}
		if change.Seq >= e.Seq {
			break
		}
		if change.Entry == 0 && change.Task == 0 && change.Call == 0 {
			then.State = bb.RunState(change.State)
		}
	}
	if then.Ended() {
		return because("late", "run %s had ended (%s) when %s was written, and a late entry wakes nobody", e.Run, then.State, e.ID), nil
	}
	return imported, nil
}

var limitSetting = regexp.MustCompile(`limits\.\w+`)

func (q *whyQuery) limitReached(when string) Cause {
	c := because("limit", "run %s %s, %s; raise it, and see: coordinator retry", q.run.ID, q.run.Reason, when)
	c.Setting = limitSetting.FindString(q.run.Reason)
	return c
}

// taskStatus explains an entry that did wake the role.
func (q *whyQuery) taskStatus(ctx context.Context) (Cause, error) {
	t := *q.Task
	if t.OutcomeUnknown() {
		return q.unknownOutcome(ctx, t)
	}
	t.Reason = cmp.Or(t.Reason, "(the reason is not open to you)")
	switch t.State {
	case bb.TaskDone:
		if len(t.Outputs) == 0 {
			return because("ran", "it did run: %s finished and wrote nothing", t.ID), nil
		}
		return because("ran", "it did run: %s wrote %s", t.ID, prose.ListFew(t.Outputs)), nil
	case bb.TaskFailed, bb.TaskEscalated:
		return because(string(t.State), "it did run: %s %s: %s", t.ID, t.State, t.Reason), nil
	case bb.TaskLeased:
		if t.Delay != "" {
			return because("provider", "agent %s holds %s, and is %s", t.Agent, t.ID, t.Delay).withSetting(t.Role, "model.patience"), nil
		}
		return because("leased", "it is running now: agent %s holds %s", t.Agent, t.ID), nil
	case bb.TaskRetrying:
		return because("retrying", "%s will be tried again, after attempt %d failed: %s", t.ID, t.Attempts, t.Reason), nil
	case bb.TaskCancelled:
		if q.run.State == bb.RunLimit && t.Reason == q.run.Reason {
			return q.limitReached("which cancelled " + t.ID.String()), nil
		}
		return because("cancelled", "%s was cancelled: %s", t.ID, t.Reason), nil
	case bb.TaskQueued:
		return because("queued", "%s is queued, and its run is %s: %s", t.ID, q.run.State, q.run.Reason), nil
	case bb.TaskWaiting:
		return because("waiting", "%s waits for a person: %s; see: coordinator inbox %s", t.ID, t.Reason, t.ID), nil
	}
	return q.whyNotLeased(ctx, t)
}

// unknownOutcome explains a task whose lease ended during an action, in the words of its ask.
func (q *whyQuery) unknownOutcome(ctx context.Context, t bb.Task) (Cause, error) {
	asks, err := q.board.Inbox(ctx, bb.Filter{Run: t.Run})
	if i := slices.IndexFunc(asks, func(a bb.Ask) bool { return a.ID == t.ID }); i >= 0 {
		t.Reason = asks[i].Text
	}
	return because("unknown", "%s is %s, and %s; see: coordinator inbox %s", t.ID, t.State, t.Reason, t.ID), err
}

// ExternalAdvice says how to run an external role, which the agent command cannot do.
const ExternalAdvice = "start its Go or Python worker, or have an assistant lease it over MCP"

// whyNotLeased explains a task that has not been leased yet.
func (q *whyQuery) whyNotLeased(ctx context.Context, t bb.Task) (Cause, error) {
	agents, err := q.board.Agents(ctx)
	if t.State == bb.TaskReady {
		if i := slices.IndexFunc(agents, func(a bb.Agent) bool { return a.Delay != "" && protocol.CanLease([]bb.Agent{a}, t) }); i >= 0 {
			return because("ready", "%s is ready, and waits for a free slot; agent %s is %s", t.ID, agents[i].ID, agents[i].Delay), err
		}
		if protocol.CanLease(agents, t) {
			return because("ready", "%s is ready, and waits for a free slot of an agent", t.ID), err
		}
		if q.rules.Role(t.Role).External != nil {
			return because("no_agent", "%s is ready, and no worker holds role %s of team %s; it is external, so %s", t.ID, t.Role, t.Team, ExternalAdvice), err
		}
		return because("no_agent", "%s is ready, and no agent holds role %s of team %s; start one with: agent --team FILE", t.ID, t.Role, t.Team), err
	}
	var (
		names []string
		delay string
	)
	for _, other := range q.tasks {
		if !other.State.Open() || !slices.Contains(other.Holds, t.ID) {
			continue
		}
		state := string(other.State)
		if other.State == bb.TaskReady && !protocol.CanLease(agents, other) {
			state += ", with no agent"
		}
		if other.Delay != "" {
			delay = "; agent " + other.Agent + " is " + other.Delay
		}
		q.WaitsFor = append(q.WaitsFor, other)
		names = append(names, fmt.Sprintf("%s (%s on %s: %s)", other.ID, other.Role, other.Entry, state))
	}
	return because("gathering", "%s is a gather, and waits for %s%s", t.ID, prose.ListFew(names), delay), err
}
