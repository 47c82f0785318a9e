package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
	"github.com/chilpan/chilpan/internal/lib/version"
)

// maxDescriptionBytes bounds what a server may say of one tool in every request.
const maxDescriptionBytes = 1024

// A function is one thing that a model may call.
type function struct {
	llm.Tool
	tool  *team.Tool // nil for the board's
	own   string     // its name where it comes from
	input *jsonschema.Schema
	// onDemand says that the role did not ask for it, so it is offered only once a result is cut or retired.
	onDemand bool
}

func (f function) ofServer() bool { return f.tool != nil && f.tool.MCP != nil }

// servers are an agent's MCP servers, by the name of their tool.
type servers map[string]*tools.Server

func newServers(t *team.Team) servers {
	all := servers{}
	for name, tool := range t.Tools {
		if m := tool.MCP; m != nil {
			program := tools.Program{Argv: m.Command, Dir: t.Dir, InheritEnv: tool.Env}
			all[name] = tools.NewServer(tools.ServerConfig{Program: program, URL: m.URL, KeyEnv: m.KeyEnv, Timeout: tool.Timeout, Version: version.String()})
		}
	}
	return all
}

func (all servers) close() {
	for _, s := range all {
		s.Close()
	}
}

// functions returns all that the role may call, each under a name of its own. A role
// without the board tool gets a function that reads its own results again.
func (j *job) functions(ctx context.Context) ([]function, error) {
	var all []function
	for _, name := range j.role.Tools {
		some, err := j.functionsOf(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", name, err)
		}
		all = append(all, some...)
	}
	uses, taken := map[string]int{}, map[string]bool{}
	for _, f := range all {
		uses[f.own]++
	}
	if !slices.Contains(j.role.Tools, team.BoardTool) {
		all = append(all, resultReader())
	}
	for i := range all {
		f, name := &all[i], all[i].own
		if uses[name] > 1 && f.ofServer() {
			name = f.tool.Name + "_" + name
		}
		f.Name = tools.SafeName(name, taken)
		taken[f.Name] = true

		var err error
		if f.input, err = contract.CompileRemote(f.Schema); err != nil { // a team file's own were checked when it was read
			return nil, gate.Final{Err: fmt.Errorf("tool %s: the input schema of %s is not valid, so leave it out with only: %w", f.tool.Name, f.own, err)}
		}
	}
	return all, nil
}

func (j *job) functionsOf(ctx context.Context, name string) ([]function, error) {
	t := j.agent.team.Tools[name]
	switch {
	case name == team.BoardTool:
		return boardFunctions(), nil
	case t == nil: // a team's own tool of that name comes first
		return []function{queryFunction()}, nil
	case t.IsExternal(), t.MCP == nil && j.agent.standIn != nil:
		return []function{newFunction(t, tools.Definition{Name: name, Input: t.Input})}, nil
	case t.MCP == nil:
		return []function{newFunction(t, tools.Definition{Name: name, Input: t.Input})}, j.program(t).Find()
	}
	defined, err := j.definitions(ctx, t)
	if err != nil {
		return nil, err
	}
	var (
		functions []function
		names     []string
	)
	for _, d := range defined {
		if names = append(names, d.Name); t.Only == nil || slices.Contains(t.Only, d.Name) {
			functions = append(functions, newFunction(t, d))
		}
	}
	for _, wanted := range t.Only {
		if !slices.Contains(names, wanted) {
			return nil, gate.Final{Err: fmt.Errorf("tools.%s.only names %q, but the server has: %s%s", name, wanted, strings.Join(names, ", "), team.DidYouMean(wanted, names))}
		}
	}
	return functions, nil
}

func newFunction(t *team.Tool, d tools.Definition) function {
	description := view.Prompt("tool", map[string]string{
		"Does": contextview.Defuse(view.Clip(d.Description, maxDescriptionBytes)), "UseWhen": t.UseWhen, "NeverWhen": t.NeverWhen,
	})
	return function{Tool: llm.Tool{Description: description, Schema: d.Input}, tool: t, own: d.Name}
}

func (j *job) program(t *team.Tool) tools.Program {
	return tools.Program{Argv: t.Command, Dir: j.agent.team.Dir, InheritEnv: t.Env, Env: j.variables(), Timeout: t.Timeout}
}

// offered returns the functions that are in every request with tools.
func offered(functions []function) (all []llm.Tool) {
	for _, f := range functions {
		if !f.onDemand {
			all = append(all, f.Tool)
		}
	}
	return all
}

func namesOf(all []llm.Tool) (names []string) {
	for _, tool := range all {
		names = append(names, tool.Name)
	}
	return names
}
