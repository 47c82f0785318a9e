package mcpserver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	reply "github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

type leaseArgs struct {
	Team  teamName   `json:"team,omitempty" jsonschema:"only this team's tasks"`
	Role  string     `json:"role,omitempty" jsonschema:"only this role's"`
	Run   bb.EntryID `json:"run,omitempty" jsonschema:"only this run's"`
	Wait  count      `json:"wait,omitempty" jsonschema:"seconds to wait if none is ready, at most 50; default 0"`
	Lease string     `json:"lease,omitempty" jsonschema:"a lease that you hold, to renew it and take no other"`
}

func (c *call) lease(in leaseArgs) (string, error) {
	if in.Lease != "" {
		a, err := c.assigned(in.Lease)
		if err != nil {
			return "", err
		}
		a.deadline.Reset(c.options.Hold)
		return c.describeTask(a)
	}
	var agents []bb.Agent
	for _, name := range c.teamNames() {
		roles := slices.DeleteFunc(externalRoles(c.teams[name]), func(role string) bool { return role != cmp.Or(in.Role, role) })
		if len(roles) > 0 && name == cmp.Or(string(in.Team), name) {
			id := fmt.Sprintf("%s-%d-%s", c.author(), os.Getpid(), name)
			agents = append(agents, bb.Agent{ID: id, Team: name, Roles: roles, Run: in.Run, Slots: 1})
		}
	}
	if agents == nil {
		return "", bb.ErrInvalid.With("only roles with engine: external can be leased, and none matches; leave out team and role to take any")
	}
	lease, err := c.board.LeaseWithin(c.ctx, seconds(in.Wait), agents...)
	if lease == nil {
		return "No task is ready.", err
	}
	a := c.assign(agents[slices.IndexFunc(agents, func(a bb.Agent) bool { return a.Team == lease.Task.Team })], *lease)
	text, err := c.describeTask(a)
	if err = cmp.Or(err, c.ctx.Err()); err != nil { // the assistant will not receive this lease
		a.release()
	}
	return text, err
}

// An assignment is a lease that the server renews on behalf of an assistant, which
// cannot act between its turns.
type assignment struct {
	protocol.Lease
	name     string      // includes the token, so that a late assistant cannot end its successor's lease
	deadline *time.Timer // calls release
	release  func()      // hands the task back, if it has not ended
}

// assign renews a lease until Options.Hold passes, the session ends or the server stops.
func (c *call) assign(agent bb.Agent, lease protocol.Lease) *assignment {
	ctx, release := c.board.KeepAlive(c.lifetime, lease)
	a := &assignment{
		Lease: lease, name: fmt.Sprintf("%s.%d", lease.Fence.Task, lease.Fence.Token),
		deadline: time.AfterFunc(c.options.Hold, release), release: release,
	}
	c.mu.Lock()
	c.assignments[a.name] = a
	c.mu.Unlock()
	if session := c.request.Session; session.ID() != "" { // a session with no id ends with the process, or with this request
		go func() {
			_ = session.Wait() // however it ends
			release()
		}()
	}
	c.active.Go(func() {
		defer a.deadline.Stop()
		c.board.KeepListed(protocol.As(ctx, protocol.Caller{Token: c.bearer.Hash}), agent, nil)
		c.mu.Lock()
		delete(c.assignments, a.name)
		c.mu.Unlock()
		if err := c.board.Release(ctx, lease.Fence); err != nil && !errors.Is(err, bb.ErrLeaseLost) {
			c.options.Logger.Warn("cannot hand the task back; its lease will run out", zap.Stringer("task", lease.Task.ID), zap.Error(err))
		}
	})
	return a
}

func (s *Server) assigned(name string) (*assignment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.assignments[name]; a != nil {
		return a, nil
	}
	return nil, bb.ErrLeaseLost.With("you hold no lease %.40q: it was completed, its time ran out, its run stopped, or this server restarted. "+
		"Call lease with its run to take the task again, or post what you found so that it is not lost", name)
}

func (c *call) runOf(a *assignment) (bb.Run, bb.Rules, error) {
	run, err := c.board.Run(c.ctx, a.Task.Run)
	if err != nil {
		return run, bb.Rules{}, err
	}
	rules, err := c.board.Rules(c.ctx, run.Rules)
	return run, rules, err
}

// describeTask shows an assistant its task: what the role asks for, then the entry that
// woke it and whatever else the role would see.
func (c *call) describeTask(a *assignment) (string, error) {
	t, contract := a.Task, *cmp.Or(a.Contract, &bb.Contract{})
	contract.Budget = c.budget
	m, err := c.board.Material(c.ctx, a.Fence, view.QueryFor(contract))
	if err != nil {
		return "", err
	}
	run, rules, err := c.runOf(a)
	if err != nil {
		return "", err
	}
	role := rules.Role(t.Role)

	left := min(c.options.Hold, rules.Limits.Time-run.Worked).Round(time.Second)
	text := fmt.Sprintf("Lease %s is yours for %s: role %s in run %s, on entry %s. End it with complete.\n",
		a.name, left, clipLine(t.Role, 20), t.Run, t.Entry)
	if t.Reason != "" {
		text += "An earlier attempt ended with: " + clipLine(t.Reason, c.budget/12) + "\n"
	}
	instructions := contextview.Defuse(render("contract", struct {
		bb.Contract
		Writes string
		Many   int
	}{contract, role.Writes, role.Many}))
	if shown := clip(instructions, c.tokensLeft(text)/2); shown != instructions {
		instructions = shown + "\nThe instructions were cut. For all of them, call lease with this lease and a larger budget."
	}
	text += instructions + "\n"

	for _, e := range slices.Backward(m.History) {
		m.Hits = append(m.Hits, bb.Hit{Entry: e})
	}
	shown, err := packSources(slices.Concat([]bb.Entry{a.Entry}, m.Playbooks, m.Pinned, m.Given()), m.Hits, c.tokensLeft(text))
	return text + shown, err
}

// An outcomeName is how an assistant says that its task went.
type outcomeName string

const (
	done      = "done"
	failed    = "failed"
	escalated = "escalated"
	released  = "released"
)

type completeArgs struct {
	Lease   string      `json:"lease" jsonschema:"as lease gave it, such as t9.1"`
	Outcome outcomeName `json:"outcome,omitempty" jsonschema:"default done"`
	output
	Entries []output `json:"entries,omitempty" jsonschema:"in place of text, for a task that asks for several results"`
}

func (c *call) complete(in completeArgs) (string, error) {
	a, err := c.assigned(in.Lease)
	if err != nil {
		return "", err
	}
	_, rules, err := c.runOf(a)
	if err != nil {
		return "", err
	}
	outcome, err := in.outcome(rules.Role(a.Task.Role).Many > 0)
	if err == nil {
		err = c.board.Finish(c.ctx, a.Fence, outcome)
	}
	switch {
	case errors.Is(err, bb.ErrLeaseLost):
		return "", fmt.Errorf("%w. Nothing was stored; post what you found so that it is not lost", err)
	case err != nil:
		return "", fmt.Errorf("the lease is still yours, so call complete again: %w", err)
	}
	a.release()

	t, err := c.board.Task(c.ctx, a.Task.ID)
	run, runErr := c.board.Run(c.ctx, a.Task.Run)
	if err = cmp.Or(err, runErr, c.workLocally(run)); err != nil {
		return "", fmt.Errorf("the outcome is stored, but its run cannot be read: %w", err)
	}
	text := fmt.Sprintf("Task %s is %s. Run %s is %s.", t.ID, t.State, run.ID, runStatus(run))
	if len(t.Outputs) > 0 {
		text += fmt.Sprintf(" Stored: %s.", clipLine(strings.Trim(fmt.Sprint(t.Outputs), "[]"), c.tokensLeft(text)))
	}
	return text, nil
}

func (in completeArgs) outcome(many bool) (o protocol.Outcome, _ error) {
	reason := strings.TrimSpace(in.Text)
	switch {
	case in.Outcome == released:
		return protocol.Outcome{Release: true}, nil
	case (in.Outcome == failed || in.Outcome == escalated) && reason == "":
		return o, bb.ErrInvalid.With("give the reason in text")
	case in.Outcome == failed:
		return protocol.Outcome{Error: reason}, nil
	case in.Outcome == escalated:
		return protocol.Outcome{Cannot: reason}, nil
	case len(in.Entries) > 0 && (reason != "" || in.Data != nil):
		return o, bb.ErrInvalid.With("give either text and data, or entries")
	case len(in.Entries) > 1 && !many:
		return o, bb.ErrInvalid.With("this task has one result; give it in text")
	case in.Entries == nil || len(in.Entries) == 0 && !many || reason != "" || in.Data != nil:
		in.Entries = []output{in.output}
	}
	for _, entry := range in.Entries {
		entry.Text = reply.RewriteCitations(entry.Text, nil, false) // what else it has read is unknown, so only clear ones
		o.Entries = append(o.Entries, entry.write())
	}
	return o, nil
}
