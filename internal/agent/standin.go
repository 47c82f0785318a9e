package agent

import (
	"context"
	"encoding/json"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// A StandIn takes the place of the models, tools and programs of a team, so that an agent can work
// every role with no key and no side effect. A [gate.Final] error fails a task at once.
type StandIn struct {
	// Model answers a call. The receipt has its purpose and the entries in its view.
	Model func(context.Context, protocol.Lease, bb.Receipt, llm.Request) (llm.Reply, error)
	// Tool answers a call of any tool but the built-in ones, under the name that the model knows.
	Tool func(ctx context.Context, lease protocol.Lease, name string, arguments json.RawMessage) (string, error)
	// Program works a task of a command or an external role.
	Program func(context.Context, protocol.Lease) (protocol.Outcome, error)
	// Output, if set, is used in place of Program. It is given what the role's program would be, with the
	// entries in that view, and returns what a command would print. That is validated as a real output is.
	Output func(context.Context, protocol.Lease, view.Input, []bb.Entry) ([]byte, error)
	// Definitions, if set, lists the tools of an MCP server, which is then never started.
	Definitions func(*team.Tool) ([]tools.Definition, error)
}

func (j *job) invokeStandIn(ctx context.Context, f function, arguments tools.Arguments, _ string) (string, error) {
	return j.agent.standIn.Tool(ctx, j.lease, f.Name, arguments.JSON())
}

func (j *job) runStandIn(ctx context.Context, s *StandIn) (protocol.Outcome, error) {
	if s.Output == nil {
		return s.Program(ctx, j.lease)
	}
	return j.workProgram(ctx, func(in view.Input, shown []bb.Entry) ([]byte, error) { return s.Output(ctx, j.lease, in, shown) })
}

// definitions lists the tools of an MCP server.
func (j *job) definitions(ctx context.Context, t *team.Tool) ([]tools.Definition, error) {
	if s := j.agent.standIn; s != nil && s.Definitions != nil {
		return s.Definitions(t)
	}
	return j.servers[t.Name].Tools(ctx)
}
