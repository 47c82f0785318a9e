package agent

import (
	"context"
	"math"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// Lint returns the mistakes of a team file that loads. It needs no key, makes no request and starts no program.
func Lint(t *team.Team) ([]team.Finding, error) {
	return t.Lint(func(r *team.Role) (int, error) { return instructionTokens(t, r) })
}

// instructionTokens counts the request that the role would send from an empty board.
func instructionTokens(t *team.Team, r *team.Role) (int, error) {
	client, err := r.Model.NewClient()
	if err != nil {
		return 0, err
	}
	wanted := view.TaskRequest(r, &view.Candidates{})
	wanted.Budget, wanted.Reply = math.MaxInt32, 0
	if len(r.Tools) > 0 {
		wanted.System += "\n" + view.Prompt("tool-system", nil)
		wanted.Output = view.Prompt("tool-output", nil) + "\n" + wanted.Output
	}
	v, err := contextview.Build(wanted, client.Counter())
	messages := []llm.Message{{Role: "system", Content: v.System}, {Role: "user", Content: v.User}}
	request := llm.Request{Messages: messages, Tools: knownTools(t, r)}
	if r.Writes.Structured() {
		request.Schema = output.Schema(r.Writes, nil)
	}
	return client.Count(request), err
}

// knownTools are those that the role is offered. An MCP server would have to be
// started to learn its own, so they are left out.
func knownTools(of *team.Team, r *team.Role) []llm.Tool {
	var functions []function
	for _, name := range r.Tools {
		if t := of.Tools[name]; name == team.BoardTool {
			functions = append(functions, boardFunctions()...)
		} else if t == nil {
			functions = append(functions, queryFunction())
		} else if t.MCP == nil {
			functions = append(functions, newFunction(t, tools.Definition{Name: name, Input: t.Input}))
		}
	}
	offered := make([]llm.Tool, len(functions))
	for i, f := range functions {
		offered[i] = llm.Tool{Name: f.own, Description: f.Description, Schema: f.Schema}
	}
	return offered
}

// A DryRun derives the requests of a team's model roles with the agent's own code, but
// sends none, runs no tool and needs no key. It does start MCP servers, to list their tools.
type DryRun struct {
	agent   *Agent
	servers servers
}

// NewDryRun returns one that must be closed.
func NewDryRun(t *team.Team) (*DryRun, error) {
	a := &Agent{team: t, log: zap.NewNop()}
	for name, role := range t.Roles {
		for _, m := range role.Models() {
			if err := a.endpoints.Open(m); err != nil {
				return nil, bb.ErrInvalid.With("role %s: %v", name, err)
			}
		}
	}
	return &DryRun{a, newServers(t)}, nil
}

// Close stops the MCP servers.
func (d *DryRun) Close() { d.servers.close() }

// Attempt works a task of a model role against stand-ins for the board and the model.
// The result of a tool call is whatever the board's Note returns for it.
func (d *DryRun) Attempt(ctx context.Context, lease protocol.Lease, board TaskBoard, answerer gate.Answerer) error {
	j := d.agent.newJob(lease, board, answerer, d.servers)
	j.runTool = func(context.Context, function, tools.Arguments, string) (string, error) { return "", nil }
	_, err := j.askModel(ctx)
	return err
}
