package agent

import (
	"context"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/journal"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// CheckRole says why t cannot work a role as a run has it, if it cannot.
func CheckRole(t *team.Team, was bb.Role) error {
	switch now := t.Declared.Role(was.Name); {
	case was.Person != nil: // the coordinator asks, by the run's own rules
	case now.Name == "":
		return fmt.Errorf("role %s is gone", was.Name)
	case now.Person != nil:
		return fmt.Errorf("role %s is now a person's", was.Name)
	case now.Writes != was.Writes:
		return fmt.Errorf("role %s now writes %s, not %s", was.Name, now.Writes, was.Writes)
	case now.External != nil && was.External == nil:
		return fmt.Errorf("role %s is now external", was.Name)
	}
	return nil
}

// A BrokenCall is a call that a task cannot go on without, and that its role can no longer make.
type BrokenCall struct {
	journal.Commitment
	why error
}

func (b BrokenCall) Error() string {
	return fmt.Sprintf("%s call of %s, but %v", b.State, b.Tool, b.why)
}

// CheckCalls returns the calls in a task's notes that t would break. The task's role must be among t's.
// It starts no MCP server, so it passes a call that one might take.
func CheckCalls(ctx context.Context, t *team.Team, lease protocol.Lease, notes []bb.Entry) ([]BrokenCall, error) {
	j := &job{agent: &Agent{team: t, standIn: &StandIn{Definitions: onlyNamed}}, lease: lease, role: t.Roles[lease.Task.Role]}
	broken, err := j.brokenCalls(ctx, notes)
	made := journal.New(lease, protocol.Material{Journal: notes})
	return slices.DeleteFunc(broken, func(b BrokenCall) bool {
		// The key of a call tells whether it went to a tool that the file itself names.
		arguments, _ := tools.ParseArguments(string(b.Arguments))
		named := made.HasKey(newToolCall(function{tool: &team.Tool{Name: b.Tool}, own: b.Tool}, arguments, nil).identity, b.Key)
		return slices.ContainsFunc(j.role.Tools, func(name string) bool {
			tool := t.Tools[name]
			return tool != nil && tool.MCP != nil && tool.Only == nil && (!named || name == b.Tool)
		})
	}), err
}

// onlyNamed is all that a team file says of an MCP server's tools.
func onlyNamed(t *team.Tool) (defined []tools.Definition, _ error) {
	for _, name := range t.Only {
		defined = append(defined, tools.Definition{Name: name, Input: []byte(`{"type":"object"}`)})
	}
	return defined, nil
}

// checkTeam fails a task that this agent's team file, or the servers that it names, cannot carry on.
func (j *job) checkTeam(ctx context.Context) error {
	task, edited := j.lease.Task, j.lease.File != j.agent.team.Declared.File
	if edited {
		run, err := j.client.Run(ctx, task.Run)
		if err != nil {
			return err
		}
		rules, err := j.client.Rules(ctx, run.Rules)
		if err != nil {
			return err
		}
		if err := CheckRole(j.agent.team, rules.Role(task.Role)); err != nil {
			return j.teamChanged(err)
		}
	}
	if task.Token == 1 || j.lease.Contract != nil || !edited && len(j.role.Tools) == 0 {
		return nil // no model has called a tool
	}
	m, err := j.board.Material(ctx, j.lease.Fence, protocol.Query{NoGathered: true}.WithoutSearch())
	if err != nil {
		return fmt.Errorf("read the task's journal: %w", err)
	}
	broken, err := j.brokenCalls(ctx, m.Journal)
	for _, b := range broken {
		if edited || b.State != journal.Completed { // no file could bring back what a server has dropped
			return j.teamChanged(fmt.Errorf("the task has its %w", b))
		}
	}
	return err
}

func (j *job) teamChanged(why error) error {
	return gate.Final{Err: fmt.Errorf("%s%w. Go back to the old team file, and then: coordinator retry %s. Or start again with: coordinator rerun %[3]s --team FILE",
		protocol.TeamChanged, why, j.lease.Task.Run)}
}

func (j *job) brokenCalls(ctx context.Context, notes []bb.Entry) (broken []BrokenCall, _ error) {
	commitments := journal.Commitments(notes)
	if len(commitments) == 0 {
		return nil, nil
	}
	functions, err := j.functions(ctx)
	if err != nil {
		return nil, err
	}
	made := journal.New(j.lease, protocol.Material{Journal: notes})
	for _, c := range commitments {
		switch f, arguments, err := resolve(llm.ToolCall{Name: c.Tool, Arguments: string(c.Arguments)}, functions); {
		case f.Name == "":
			broken = append(broken, BrokenCall{c, fmt.Errorf("role %s has no tool %s", j.role.Name, c.Tool)})
		case err != nil:
			broken = append(broken, BrokenCall{c, fmt.Errorf("the tool's input has changed: %w", err)})
		case !made.HasKey(newToolCall(f, arguments, nil).identity, c.Key):
			broken = append(broken, BrokenCall{c, fmt.Errorf("%s now belongs to another of the file's tools", c.Tool)})
		}
	}
	return broken, nil
}
