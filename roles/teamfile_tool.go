package roles

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
)

const (
	defaultTurns       = 8
	defaultRemindEvery = 4
)

func (f *teamFile) asTools() form {
	return form{keywords{"type": "object", "additionalProperties": asTool(new(tool)).schema}, func(n *node) error {
		if n.kind != mappingNode {
			return n.mustBe("a mapping from names to tools")
		}
		f.tools = map[string]*tool{}
		for _, child := range n.children {
			if err := blackboard.CheckName("tool", child.key); err != nil {
				return child.keyAt.errorf("%v", err)
			}
			if child.key == boardTool {
				return child.keyAt.errorf("the tool %q is built in; give this one another name", boardTool)
			}
			t := &tool{name: child.key, timeout: time.Minute, input: json.RawMessage(`{"type":"object","properties":{}}`)}
			if err := asTool(t).read(child); err != nil {
				return err
			}
			f.tools[t.name] = t
		}
		return nil
	}}
}

func asTool(t *tool) form {
	return asMapping(
		optionalKey("command", asProgram(&t.command), "A program and its arguments. The call's arguments arrive as JSON on standard input."),
		optionalKey("engine", asChoice(&t.engine, engineExternal), "In place of a command: a function that a Go program gives its agent."),
		optionalKey("input", asInputSchema(&t.input), "The JSON Schema of the arguments. Default: it takes none."),
		optionalKey("mcp", asMCPServer(&t.mcp), "An MCP server, in place of a command."),
		optionalKey("only", asList(&t.only, asText).notEmpty(), "The server's tools to offer. Default: all."),
		optionalKey("use_when", asText(&t.useWhen), "When the model should call it."),
		optionalKey("never_when", asText(&t.neverWhen), "When the model must not call it."),
		optionalKey("repeatable", asBool(&t.repeatable), "Whether it is safe to run again with the same arguments. Default false."),
		optionalKey("approve", asBool(&t.approve), "Whether each call waits for a person's approval. Default false."),
		optionalKey("env", asList(&t.env, asVariableName), "Names of environment variables that the program also gets."),
		optionalKey("timeout", asDuration(&t.timeout), "How long one call may take. Default 1m."),
	).and(func(n *node) error {
		switch {
		case t.isExternal() && (n.has("command") || n.has("mcp") || n.has("env")):
			key := cmp.Or(n.find("command"), n.find("mcp"), n.find("env"))
			return key.keyAt.errorf(`%s has %q, but an external tool is a Go function`, n, key.key)
		case !t.isExternal() && n.has("command") == n.has("mcp"):
			return n.keyAt.errorf(`%s needs either "command" or "mcp", or else engine: external`, n)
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

func asMCPServer(into **mcpServer) form {
	s := new(mcpServer)
	return asMapping(
		optionalKey("command", asProgram(&s.command), "A program that speaks MCP on its standard streams."),
		optionalKey("url", asBaseURL(&s.url).expanded(), "A streamable HTTP endpoint."),
		optionalKey("api_key_env", asVariableName(&s.keyEnv), "The name of the environment variable that holds the URL's bearer token."),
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
func (r *role) settleTools(n *node) error {
	switch stray := cmp.Or(n.find("turns"), n.find("remind_every")); {
	case len(r.tools) > 0 && r.engine != engineModel:
		return n.find("tools").keyAt.errorf(`%s has "tools", which only a role that a model works can have`, n)
	case len(r.tools) > 0:
		r.turns, r.remindEvery = cmp.Or(r.turns, defaultTurns), cmp.Or(r.remindEvery, defaultRemindEvery)
	case stray != nil:
		return stray.keyAt.errorf(`%s has %q but no "tools"`, n, stray.key)
	}
	return nil
}

// checkTools refuses a role's tool that the team does not have.
func (f *teamFile) checkTools(root *node) error {
	names := append(slices.Sorted(maps.Keys(f.tools)), boardTool)
	for _, n := range root.find("roles").children {
		wanted, list := f.roles[n.key].tools, n.find("tools")
		for i, name := range wanted {
			switch {
			case !slices.Contains(names, name):
				return list.children[i].errorf("%s names %q, which is no tool of this team%s", list, name, didYouMean(name, names))
			case slices.Contains(wanted[:i], name):
				return list.children[i].errorf("%s names %q twice", list, name)
			}
		}
	}
	return nil
}
