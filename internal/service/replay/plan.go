package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// A Plan is what a rerun would do.
type Plan struct {
	RerunOf bb.EntryID `json:"rerun_of"`
	Saved   bb.Usage   `json:"saved"` // by the calls that are sure to be reused
	Redone  []Redo     `json:"redone"`
}

// A Redo is a task that a rerun could not take whole from the record.
type Redo struct {
	Role string    `json:"role"`
	On   string    `json:"on"`           // the place of its entry, or else the start of its text
	Was  bb.TaskID `json:"was,omitzero"` // the earlier task in its place
	Why  string    `json:"why"`
	// Maybe says that it depends on how other work turns out.
	Maybe bool `json:"maybe,omitempty"`
	// Then are the roles that its output wakes. They are redone only if that output changes.
	Then []string `json:"then,omitempty"`

	// Corrections are people's versions of its earlier outputs, which are lost if those change.
	Corrections []bb.EntryID `json:"corrections,omitempty"`

	task bb.TaskID
}

// PlanRerun works a rerun that has been started on a copy of the board, as far as the record takes it.
// It calls no model and runs no tool or command. It does ask for embeddings, and starts MCP servers to list their tools.
func PlanRerun(ctx context.Context, copied *bb.Client, t *team.Team, rerun bb.Run) (Plan, error) {
	p := &planner{board: copied, team: t, redone: map[bb.TaskID]Redo{}}
	worker, err := runs.StandInAgent(t, 0, &agent.StandIn{Model: p.model, Tool: p.tool, Program: p.program})
	if err != nil {
		return Plan{}, err
	}
	rerun, err = runs.Work(ctx, copied, worker, rerun, copied.Wait)
	if err == nil {
		err = p.addOpenTasks(ctx, rerun)
	}
	plan := Plan{RerunOf: rerun.RerunOf, Saved: rerun.Saved, Redone: []Redo{}}
	for _, redo := range p.redone {
		plan.Redone = append(plan.Redone, redo)
	}
	place := func(r Redo) int { return slices.Index(t.RoleNames(), r.Role) }
	slices.SortFunc(plan.Redone, func(a, b Redo) int { return cmp.Or(place(a)-place(b), cmp.Compare(a.task, b.task)) })
	return plan, err
}

// A planner stands in for all that a rerun cannot reuse, and notes it.
type planner struct {
	board *bb.Client
	team  *team.Team

	mu     sync.Mutex
	redone map[bb.TaskID]Redo
}

// errNotWorked ends a task of a dry run. The gathers above it get it in a notice.
var errNotWorked = gate.Final{Err: errors.New("a dry run does not work this task")}

// note keeps the first reason for a task, unless a later one is certain and that is not.
func (p *planner) note(t bb.Task, on bb.Entry, redo Redo) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first, noted := p.redone[t.ID]; noted && (!first.Maybe || redo.Maybe) {
		return
	}
	redo.task, redo.Role, redo.On = t.ID, t.Role, nameOf(on)
	for _, role := range p.team.Declared.Roles {
		if slices.Contains(role.When, p.team.Declared.Role(t.Role).Writes) {
			redo.Then = append(redo.Then, role.Name)
		}
	}
	p.redone[t.ID] = redo
}

func (p *planner) model(ctx context.Context, lease protocol.Lease, now bb.Receipt, _ llm.Request) (llm.Reply, error) {
	redo, err := p.whySent(ctx, *lease.Precedent, now)
	if redo.Was = lease.Precedent.Task; err == nil && redo.Was != 0 {
		redo.Corrections, err = p.correctionsOf(ctx, redo.Was)
	}
	p.note(lease.Task, lease.Entry, redo)
	return llm.Reply{Unsent: true}, cmp.Or(err, error(errNotWorked))
}

func (p *planner) correctionsOf(ctx context.Context, id bb.TaskID) (corrections []bb.EntryID, _ error) {
	t, err := p.board.Task(ctx, id)
	for i := 0; err == nil && i < len(t.Outputs); i++ {
		var e bb.Entry
		if e, err = p.board.Entry(ctx, t.Outputs[i]); e.Corrects != 0 {
			corrections = append(corrections, e.ID)
		}
	}
	return corrections, err
}

func (p *planner) program(_ context.Context, lease protocol.Lease) (protocol.Outcome, error) {
	p.note(lease.Task, lease.Entry, Redo{Why: "a program works it, and programs run again"})
	return protocol.Outcome{}, errNotWorked
}

// tool gives the result that the same call had before, since only running it could tell whether that has changed.
func (p *planner) tool(ctx context.Context, lease protocol.Lease, name string, arguments json.RawMessage) (string, error) {
	why := fmt.Sprintf("its tool %s would run again, and the model would be asked if the result differs", name)
	p.note(lease.Task, lease.Entry, Redo{Was: lease.Precedent.Task, Why: why, Maybe: true})
	for _, call := range lease.Precedent.Calls {
		receipt, err := p.board.Receipt(ctx, call.ID)
		if err != nil {
			return "", err
		}
		for _, shown := range receipt.Included {
			if shown.Layer != protocol.LayerTools {
				continue
			}
			if e, err := p.board.Entry(ctx, shown.ID); err != nil || e.Title == protocol.CallTitle(name, arguments) {
				return e.Text, err
			}
		}
	}
	return "", errNotWorked
}

// addOpenTasks notes the tasks that would wait for a person, or for such tasks, and those that would fail.
func (p *planner) addOpenTasks(ctx context.Context, rerun bb.Run) error {
	for t, err := range p.board.Tasks(ctx, bb.Filter{Run: rerun.ID}) {
		var redo Redo
		switch {
		case err != nil:
			return err
		case t.State == bb.TaskGathering:
			redo = Redo{Why: whyGathers, Maybe: true}
		case t.State == bb.TaskWaiting:
			redo.Why = "a person would be asked: " + t.Reason
		case t.State == bb.TaskFailed && t.Reason != errNotWorked.Error(), t.State == bb.TaskCancelled:
			redo.Why = "it would not finish: " + t.Reason
		default:
			continue
		}
		on, err := p.board.Entry(ctx, t.Entry)
		if err != nil {
			return err
		}
		p.note(t, on, redo)
	}
	return nil
}
