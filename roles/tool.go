package roles

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
	"github.com/chilpan/chilpan/internal/lib/version"
)

// maxDescriptionBytes bounds what a server may say of one tool in every request.
const maxDescriptionBytes = 1024

// A tool is one of a team file's tools: a command, a Go function, or an MCP
// server with many.
type tool struct {
	name               string
	useWhen, neverWhen string
	repeatable         bool
	approve            bool
	env                []string
	timeout            time.Duration

	engine  string // engineExternal for a Go function
	command []string
	input   json.RawMessage

	mcp  *mcpServer // nil for a command
	only []string   // nil means all that the server has
}

func (t *tool) isExternal() bool { return t != nil && t.engine == engineExternal }

type mcpServer struct {
	command     []string
	url, keyEnv string
}

// A function is one thing that a model may call.
type function struct {
	llm.Tool
	tool  *tool  // nil for the board's
	own   string // its name where it comes from
	input *jsonschema.Schema
}

// servers are an agent's MCP servers, by the name of their tool.
type servers map[string]*tools.Server

func (t *Team) servers() servers {
	all := servers{}
	for name, tool := range t.tools {
		if m := tool.mcp; m != nil {
			program := tools.Program{Argv: m.command, Dir: t.dir, Pass: tool.env}
			all[name] = tools.NewServer(tools.Address{Program: program, URL: m.url, KeyEnv: m.keyEnv, Timeout: tool.timeout, Version: version.String()})
		}
	}
	return all
}

func (all servers) close() {
	for _, s := range all {
		s.Close()
	}
}

// functions returns all that the role may call, each under a name of its own.
func (j *job) functions(ctx context.Context) ([]function, error) {
	var all []function
	for _, name := range j.role.tools {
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
	for i := range all {
		f, name := &all[i], all[i].own
		if uses[name] > 1 && f.tool != nil && f.tool.mcp != nil {
			name = f.tool.name + "_" + name
		}
		f.Name = tools.SafeName(name, taken)
		taken[f.Name] = true

		var err error
		if f.input, err = contract.Compile(f.Schema, skipForeignPatterns); err != nil {
			return nil, final{fmt.Errorf("tool %s: the input schema of %s is not valid, so leave it out with only: %w", f.tool.name, f.own, err)}
		}
	}
	return all, nil
}

func (j *job) functionsOf(ctx context.Context, name string) ([]function, error) {
	t := j.agent.team.tools[name]
	switch {
	case name == boardTool:
		return boardFunctions(), nil
	case t.isExternal():
		return []function{t.function(tools.Definition{Name: name, Input: t.input})}, nil
	case t.mcp == nil:
		return []function{t.function(tools.Definition{Name: name, Input: t.input})}, j.program(t).Find()
	}
	defined, err := j.servers[name].Tools(ctx)
	if err != nil {
		return nil, err
	}
	var (
		functions []function
		names     []string
	)
	for _, d := range defined {
		if names = append(names, d.Name); t.only == nil || slices.Contains(t.only, d.Name) {
			functions = append(functions, t.function(d))
		}
	}
	for _, wanted := range t.only {
		if !slices.Contains(names, wanted) {
			return nil, final{fmt.Errorf("tools.%s.only names %q, but the server has: %s%s", name, wanted, strings.Join(names, ", "), didYouMean(wanted, names))}
		}
	}
	return functions, nil
}

func (t *tool) function(d tools.Definition) function {
	description := prompt("tool", map[string]string{
		"Does": contextview.Defuse(clip(d.Description, maxDescriptionBytes)), "UseWhen": t.useWhen, "NeverWhen": t.neverWhen,
	})
	return function{Tool: llm.Tool{Description: description, Schema: d.Input}, tool: t, own: d.Name}
}

func (j *job) program(t *tool) tools.Program {
	return tools.Program{Argv: t.command, Dir: j.agent.team.dir, Pass: t.env, Set: j.variables(), Timeout: t.timeout}
}

// ready fails if a function cannot be run now. That fails the attempt and leaves
// nothing in the journal, so the next one is free to make the call.
func (j *job) ready(ctx context.Context, f function) error {
	_, err := j.functionsOf(ctx, f.tool.name)
	if err != nil {
		return fmt.Errorf("tool %s: %w", f.tool.name, err)
	}
	return nil
}

// invoke runs a command, a Go function, or a tool of a server.
func (j *job) invoke(ctx context.Context, f function, arguments tools.Arguments, key string) (_ string, err error) {
	if j.rehearsal != nil {
		return "", nil // the journal has the result
	}
	ended := observeTool(ctx, f.Name)
	defer func() { ended(err) }()
	if f.tool.isExternal() {
		ctx, cancel := context.WithTimeout(ctx, f.tool.timeout)
		defer cancel()
		output, err := survive(j.log, func() (string, error) {
			return j.agent.tools[f.tool.name](ctx, ToolCall{arguments.JSON(), j.lease.Entry.Scope, key})
		})
		if err != nil && ctx.Err() != nil { // it may have done part of its work
			err = fmt.Errorf("it took over %s, so %w", f.tool.timeout, tools.ErrUnknownOutcome)
		}
		return output, err
	}
	if f.tool.mcp != nil {
		meta := map[string]any{"chilpan/idempotency-key": key, "chilpan/scope": j.lease.Entry.Scope}
		return j.servers[f.tool.name].Call(ctx, f.own, arguments.JSON(), meta)
	}
	program := j.program(f.tool)
	program.Set = append(program.Set, "CHILPAN_IDEMPOTENCY_KEY="+key)
	output, err := program.Run(ctx, append(arguments.JSON(), '\n'))
	return program.Redact(string(output)), err
}
