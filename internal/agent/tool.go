package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
}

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

// functions returns all that the role may call, each under a name of its own.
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
	for i := range all {
		f, name := &all[i], all[i].own
		if uses[name] > 1 && f.tool != nil && f.tool.MCP != nil {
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
	case t.IsExternal():
		return []function{newFunction(t, tools.Definition{Name: name, Input: t.Input})}, nil
	case t.MCP == nil:
		return []function{newFunction(t, tools.Definition{Name: name, Input: t.Input})}, j.program(t).Find()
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

// ready fails if a function cannot be run now. That fails the attempt and leaves
// nothing in the journal, so the next one is free to make the call.
func (j *job) ready(ctx context.Context, f function) error {
	_, err := j.functionsOf(ctx, f.tool.Name)
	if err != nil {
		return fmt.Errorf("tool %s: %w", f.tool.Name, err)
	}
	return nil
}

// invoke runs a command, a Go function, or a tool of a server.
func (j *job) invoke(ctx context.Context, f function, arguments tools.Arguments, key string) (string, error) {
	if f.tool.IsExternal() {
		ctx, cancel := context.WithTimeout(ctx, f.tool.Timeout)
		defer cancel()
		output, err := catchPanic(j.log, func() (string, error) {
			return j.agent.tools[f.tool.Name](ctx, arguments.JSON(), j.lease.Entry.Scope, key)
		})
		if err != nil && ctx.Err() != nil { // it may have done part of its work
			err = fmt.Errorf("it took over %s, so %w", f.tool.Timeout, tools.ErrUnknownOutcome)
		}
		return output, err
	}
	if f.tool.MCP != nil {
		meta := map[string]any{"chilpan/idempotency-key": key, "chilpan/scope": j.lease.Entry.Scope}
		return j.servers[f.tool.Name].Call(ctx, f.own, arguments.JSON(), meta)
	}
	program := j.program(f.tool)
	program.Env = append(program.Env, "CHILPAN_IDEMPOTENCY_KEY="+key)
	output, err := program.Run(ctx, append(arguments.JSON(), '\n'))
	return program.Redact(string(output)), err
}

// Resolve finds the function that a model asked for, and validates the arguments.
// Its errors are for the model to act on.
func resolve(call llm.ToolCall, functions []function) (function, tools.Arguments, error) {
	var names []string
	for _, f := range functions {
		if names = append(names, f.Name); f.Name != call.Name {
			continue
		}
		arguments, err := tools.ParseArguments(call.Arguments)
		if err == nil {
			value := map[string]any(arguments)
			err = cmp.Or(checkUnknownKeys("arguments", value, f.input), contract.CheckValue("arguments", value, f.input))
		}
		return f, arguments, err
	}
	return function{}, nil, fmt.Errorf("there is no tool %.64q; the tools are %s", call.Name, strings.Join(names, ", "))
}

// checkUnknownKeys refuses a key that is not among those listed for its object.
// JSON Schema lets it pass, and the tool would then ignore what the model meant.
// A schema that says anything about further keys is taken at its word.
func checkUnknownKeys(path string, value any, schemas ...*jsonschema.Schema) error {
	schemas = withBranches(schemas)
	switch v := value.(type) {
	case []any:
		var items []*jsonschema.Schema
		for _, s := range schemas {
			if old, _ := s.Items.(*jsonschema.Schema); s.PrefixItems == nil {
				items = append(items, s.Items2020, old)
			}
		}
		for i, item := range v {
			if err := checkUnknownKeys(fmt.Sprint(path, ".", i), item, items...); err != nil {
				return err
			}
		}
	case map[string]any:
		listed, lists, open := map[string][]*jsonschema.Schema{}, false, false
		for _, s := range schemas {
			for key, property := range s.Properties {
				listed[key] = append(listed[key], property)
			}
			lists = lists || s.Properties != nil
			open = open || s.AdditionalProperties != nil && s.AdditionalProperties != false || s.PatternProperties != nil || s.UnevaluatedProperties != nil
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if listed[key] == nil && lists && !open {
				return fmt.Errorf("%s must not have %.64q; it takes %s", path, key, cmp.Or(contract.Values(slices.Sorted(maps.Keys(listed))), "nothing"))
			}
			if err := checkUnknownKeys(path+"."+key, v[key], listed[key]...); err != nil {
				return err
			}
		}
	}
	return nil
}

// withBranches returns the schemas and all that they apply to the same value.
func withBranches(schemas []*jsonschema.Schema) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for len(schemas) > 0 {
		s := schemas[0]
		if schemas = schemas[1:]; s != nil && !slices.Contains(all, s) {
			all = append(all, s)
			schemas = slices.Concat(schemas, s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.If, s.Then, s.Else},
				slices.Collect(maps.Values(s.DependentSchemas)))
		}
	}
	return all
}
