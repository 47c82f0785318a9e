package team

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sort"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
)

// To add a key, add a line to its mapping in this file, keys_role.go or
// keys_model.go. Then run go generate, which rewrites the JSON Schema.
//go:generate go test -run TestPublishedSchemaIsCurrent -update-schema

// maxRoles bounds the search for gathers that feed each other, whose cost grows steeply.
const maxRoles = 200

// A teamFile is a team being read.
type teamFile struct {
	Team
	defaults Role // what every role starts from
	serial   *bool
}

// DefaultBudget is that of a role which sets none.
const DefaultBudget = 8000

func newTeamFile() *teamFile {
	return &teamFile{
		Team: Team{Roles: map[string]*Role{}},
		defaults: Role{
			Engine:  EngineModel,
			Model:   defaultModel,
			Timeout: 5 * time.Minute,
			Budget:  DefaultBudget,
			history: true,
			Split:   split{Output: 20, instructions: 30, context: 50},
		},
	}
}

func (f *teamFile) form() form {
	return asMapping(
		requiredKey("name", asName(&f.Declared.Team), "The team's name."),
		optionalKey("description", asText(new(string)), "What the team is for. No model sees it."),
		optionalKey("model", asModel(&f.defaults.Model), "The model of every role. A role may override any field."),
		optionalKey("split", asSplit(&f.defaults.Split), "How every role's budget is shared, in percent."),
		optionalKey("embeddings", asEmbeddings(&f.Embeddings), "A model whose vectors are fused with the search by words."),
		optionalKey("reads", asList(&f.Declared.Reads, asName), "Other boards that views draw on."),
		optionalKey("posted", asList(&f.posted, asName), "Kinds that are posted or imported from outside, so that a check does not take them for slips."),
		optionalKey("result", asName(&f.Declared.Result), "The kind of entry that answers a run."),
		optionalKey("limits", asLimits(&f.Declared.Limits), "What stops a run that would not stop itself."),
		optionalKey("serial", asPointer(&f.serial, asBool), "Whether the runs of one scope of a board are worked in order. Default: those with a scope are, if a role sees history."),
		optionalKey("handover", asBool(&f.Declared.Handover), "Whether an open escalation holds the later runs of its scope until a person lets them go. Default false."),
		optionalKey("timers", f.asTimers(), "Entries that are posted when a time comes, by name. They fire on a board that the team is attached to."),
		optionalKey("tools", f.asTools(), "Commands and MCP servers that roles may call, by name."),
		requiredKey("roles", f.asRoles(), "The roles, by name."),
	).and(f.checkPrices).and(f.checkReaders).and(f.checkTools).and(f.checkTimers).and(f.checkGathers).and(f.settleTurns)
}

func (f *teamFile) asRoles() form {
	schema := keywords{
		"type": "object", "minProperties": 1, "maxProperties": maxRoles,
		"additionalProperties": asRole(new(Role), new(bb.Role)).schema,
	}
	return form{schema, func(n *node) error {
		switch {
		case n.kind != mappingNode:
			return n.mustBe("a mapping from names to roles")
		case len(n.children) == 0 || len(n.children) > maxRoles:
			return n.keyAt.errorf("a team has 1 to %d roles, not %d", maxRoles, len(n.children))
		}
		for _, child := range n.children {
			if err := f.addRole(child); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (f *teamFile) addRole(n *node) error {
	if err := bb.CheckName("role", n.key); err != nil {
		return n.keyAt.errorf("%v", err)
	}
	r, trigger := f.defaults, bb.Role{Name: n.key}
	if err := asRole(&r, &trigger).read(n); err != nil {
		return err
	}
	r.Name, trigger.Writes = n.key, r.Writes.Kind
	trigger.Many, trigger.VisibleTo = r.Writes.Many, r.Writes.VisibleTo
	r.publish(&trigger)
	f.Roles[r.Name] = &r
	f.Declared.Roles = append(f.Declared.Roles, trigger)
	return nil
}

// settleTurns decides which runs take turns.
func (f *teamFile) settleTurns(root *node) error {
	seesHistory := func(r *Role) bool { return r.history && r.Engine != EngineQuote && r.Engine != EnginePerson }
	switch {
	case f.serial == nil && (f.Declared.Handover || slices.ContainsFunc(slices.Collect(maps.Values(f.Roles)), seesHistory)):
		f.Declared.Serial = bb.SerialScoped
	case f.serial == nil:
	case *f.serial:
		f.Declared.Serial = bb.SerialAll
	case f.Declared.Handover:
		return root.find("handover").keyAt.errorf("handover holds runs that wait for their turn, so it cannot go with serial: false")
	}
	return nil
}

// checkReaders refuses a visible_to that names no role, which would hide entries from all.
func (f *teamFile) checkReaders(root *node) error {
	var names []string
	for _, r := range f.Declared.Roles {
		names = append(names, r.Name)
	}
	for _, name := range names {
		readers := root.find("roles", name, "writes", "visible_to")
		for i, reader := range f.Roles[name].Writes.VisibleTo {
			if f.Roles[reader] == nil {
				return readers.children[i].errorf("%s names %q, which is no role of this team%s",
					readers, reader, DidYouMean(reader, names))
			}
		}
	}
	return nil
}

// checkGathers points at the gather that closes a circle: the first with which
// the rules are no longer valid.
func (f *teamFile) checkGathers(root *node) error {
	err := contract.CheckRules(f.Declared)
	if err == nil {
		return nil
	}
	validateUpTo := func(last int) error {
		rules := f.Declared
		rules.Roles = slices.Clone(rules.Roles)
		for i := last + 1; i < len(rules.Roles); i++ {
			rules.Roles[i].Gather = nil
		}
		return contract.CheckRules(rules)
	}
	i := sort.Search(len(f.Declared.Roles), func(i int) bool { return validateUpTo(i) != nil })
	if gather := root.find("roles").children[i].find("when", "gather"); gather != nil {
		return gather.keyAt.errorf("%v", validateUpTo(i))
	}
	return root.errorf("%v", err)
}

// QueryTool is the name of the built-in tool that runs SQL, unless the team has a tool of that name.
const QueryTool = "query"

const (
	defaultTurns       = 8
	defaultRemindEvery = 4
)

func (f *teamFile) asTools() form {
	return form{keywords{"type": "object", "additionalProperties": asTool(new(Tool)).schema}, func(n *node) error {
		if n.kind != mappingNode {
			return n.mustBe("a mapping from names to tools")
		}
		f.Tools = map[string]*Tool{}
		for _, child := range n.children {
			if err := bb.CheckName("tool", child.key); err != nil {
				return child.keyAt.errorf("%v", err)
			}
			if child.key == BoardTool {
				return child.keyAt.errorf("the tool %q is built in; give this one another name", BoardTool)
			}
			t := &Tool{Name: child.key, Timeout: time.Minute, Input: json.RawMessage(`{"type":"object","properties":{}}`)}
			if err := asTool(t).read(child); err != nil {
				return err
			}
			f.Tools[t.Name] = t
		}
		return nil
	}}
}

func asTool(t *Tool) form {
	return asMapping(
		optionalKey("command", asProgram(&t.Command), "A program and its arguments. The call's arguments arrive as JSON on standard input."),
		optionalKey("engine", asChoice(&t.engine, EngineExternal), "In place of a command: a function that a Go program gives its agent."),
		optionalKey("input", asInputSchema(&t.Input), "The JSON Schema of the arguments. Default: it takes none."),
		optionalKey("mcp", asMCPServer(&t.MCP), "An MCP server, in place of a command."),
		optionalKey("only", asList(&t.Only, asText).notEmpty(), "The server's tools to offer. Default: all."),
		optionalKey("use_when", asText(&t.UseWhen), "When the model should call it."),
		optionalKey("never_when", asText(&t.NeverWhen), "When the model must not call it."),
		optionalKey("repeatable", asBool(&t.Repeatable), "Whether it is safe to run again with the same arguments, and beside other such calls. Default false."),
		optionalKey("approve", asBool(&t.Approve), "Whether each call waits for a person's approval. Default false."),
		optionalKey("deadline", asDuration(&t.Deadline), "How long a call may wait for approval, after which it is refused. Default: for ever."),
		optionalKey("env", asList(&t.Env, asVariableName), "Names of environment variables that the program also gets."),
		optionalKey("timeout", asDuration(&t.Timeout), "How long one call may take. Default 1m."),
	).and(func(n *node) error {
		switch {
		case t.IsExternal() && (n.has("command") || n.has("mcp") || n.has("env")):
			key := cmp.Or(n.find("command"), n.find("mcp"), n.find("env"))
			return key.keyAt.errorf(`%s has %q, but an external tool is a Go function`, n, key.key)
		case !t.IsExternal() && n.has("command") == n.has("mcp"):
			return n.keyAt.errorf(`%s needs either "command" or "mcp", or else engine: external`, n)
		case n.has("deadline") && !t.Approve:
			return n.find("deadline").keyAt.errorf(`%s has "deadline", which is for an approval; add approve: true, or set "timeout" for the call itself`, n)
		case n.has("mcp") && n.has("input"):
			return n.find("input").keyAt.errorf(`%s has "input", but an MCP server gives its own schemas`, n)
		case !n.has("mcp") && n.has("only"):
			return n.find("only").keyAt.errorf(`%s has "only" but no "mcp" server to choose from`, n)
		case n.has("mcp", "url") && n.has("env"):
			return n.find("env").keyAt.errorf(`%s has "env" but no program to pass it to; for a key, set mcp.api_key_env`, n)
		}
		return nil
	})
}

func asMCPServer(into **MCPServer) form {
	s := new(MCPServer)
	return asMapping(
		optionalKey("command", asProgram(&s.Command), "A program that speaks MCP on its standard streams."),
		optionalKey("url", asBaseURL(&s.URL).expanded(), "A streamable HTTP endpoint."),
		optionalKey("api_key_env", asVariableName(&s.KeyEnv), "The name of the environment variable that holds the URL's bearer token."),
	).and(func(n *node) error {
		switch *into = s; {
		case n.has("command") == n.has("url"):
			return n.keyAt.errorf(`%s needs either "command" or "url"`, n)
		case n.has("command") && n.has("api_key_env"):
			return n.find("api_key_env").keyAt.errorf(`%s has "api_key_env" but no "url"; a program gets its key through "env"`, n)
		}
		return nil
	})
}

func asInputSchema(into *json.RawMessage) form {
	return form{keywords{"type": "object"}, func(n *node) error {
		if n.kind != mappingNode || !n.has("type") || n.find("type").text != "object" {
			return n.errorf("%s must be a JSON Schema with type: object, since arguments have names", n)
		}
		*into = n.appendJSON(nil)
		if _, err := contract.Compile(*into); err != nil {
			return locateSchemaError(n, err)
		}
		return nil
	}}
}

// settleTools gives defaults to a role with tools, and refuses their keys in any other.
func (r *Role) settleTools(n *node) error {
	switch stray := cmp.Or(n.find("turns"), n.find("remind_every")); {
	case len(r.Tools) > 0 && r.Engine != EngineModel:
		return n.find("tools").keyAt.errorf(`%s has "tools", which only a role that a model works can have`, n)
	case len(r.Tools) > 0:
		r.Turns, r.RemindEvery = cmp.Or(r.Turns, defaultTurns), cmp.Or(r.RemindEvery, defaultRemindEvery)
	case stray != nil:
		return stray.keyAt.errorf(`%s has %q but no "tools"`, n, stray.key)
	}
	return nil
}

// checkTools refuses a role's tool that the team does not have.
func (f *teamFile) checkTools(root *node) error {
	names := append(slices.Sorted(maps.Keys(f.Tools)), BoardTool, QueryTool)
	for _, n := range root.find("roles").children {
		wanted, list := f.Roles[n.key].Tools, n.find("tools")
		for i, name := range wanted {
			switch {
			case !slices.Contains(names, name):
				return list.children[i].errorf("%s names %q, which is no tool of this team%s", list, name, DidYouMean(name, names))
			case slices.Contains(wanted[:i], name):
				return list.children[i].errorf("%s names %q twice", list, name)
			}
		}
	}
	return nil
}
