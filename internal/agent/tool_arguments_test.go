package agent

import (
	"testing"

	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

func TestInventedArguments(t *testing.T) {
	const nested = `{"properties":{"a":{"items":{"anyOf":[{"$ref":"#/$defs/x"},{"type":"null"}]}}},"$defs":{"x":{"properties":{"b":{}}}}}`
	for _, c := range []struct{ schema, arguments, want string }{
		{`{"properties":{}}`, `{"a":1}`, `arguments must not have "a"; it takes nothing`},
		{`{"properties":{"a":{"const":"b\nc"}}}`, "{\"a\":\"b\nc\"}", ""},
		{`{"type":"object"}`, `{"a":1}`, ""},
		{`{"properties":{},"additionalProperties":true}`, `{"a":1}`, ""},
		{`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`, `{"a":1,"b":2}`, ""},
		{nested, `{"a":[{"b":{"free":1}}]}`, ""},
		{nested, `{"a":[null,{"c":1}]}`, `arguments.a.1 must not have "c"; it takes "b"`},
		{`{"properties":{"a":{"pattern":"^(?!x)"}}}`, `{"a":"y"}`, ""},
		{`{"properties":{"a":{"pattern":"^(?!x)"}}}`, `{"a":"x"}`, "arguments.a must match the pattern ^(?!x)"},
	} {
		input, err := contract.CompileRemote([]byte(c.schema))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if _, _, err := resolve(llm.ToolCall{Arguments: c.arguments}, []function{{input: input}}); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s against %s: got %q, want %q", c.arguments, c.schema, got, c.want)
		}
	}
}

func TestAServersObjectThatListsNoKeysTakesAny(t *testing.T) {
	for schema, accepted := range map[string]bool{
		`{"properties":{}}`: true,
		`{"properties":{"a":{"type":"object","properties":{}}}}`: true,
		`{"properties":{},"additionalProperties":false}`:         false,
		`{"properties":{"a":{"properties":{"c":{}}}}}`:           false,
	} {
		input, err := contract.CompileRemote([]byte(schema))
		if err != nil {
			t.Fatal(err)
		}
		f := function{input: input, tool: &team.Tool{MCP: new(team.MCPServer)}}
		if _, _, err := resolve(llm.ToolCall{Arguments: `{"a":{"b":1}}`}, []function{f}); (err == nil) != accepted {
			t.Errorf("%s: got %v", schema, err)
		}
	}
}
