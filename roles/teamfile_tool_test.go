package roles

import (
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

func TestMistakesInTools(t *testing.T) {
	clearModelEnv(t)
	tool := func(keys string) string { return teamWith("tools: {t: {" + keys + "}}") }
	for source, want := range map[string]string{
		tool("use_when: x"):                                      `needs either "command" or "mcp"`,
		tool("command: [x], only: [y]"):                          `"only" but no "mcp"`,
		tool("command: [x], input: {type: string}"):              "type: object",
		tool("command: [x], input: {type: object, required: 1}"): "tools.t.input.required",
		tool("mcp: {}"):                                          `needs either "command" or "url"`,
		tool("mcp: {command: [x]}, input: {type: object}"):       "gives its own schemas",
		tool("mcp: {command: [x], api_key_env: K}"):              `no "url"`,
		tool("mcp: {url: 'http://127.0.0.1'}, env: [K]"):         "set mcp.api_key_env",
		teamWith("tools: {board: {command: [x]}}"):               "is built in",
		writerWith("tools: [bord]"):                              `did you mean "board"?`,
		writerWith("tools: [board, board]"):                      "twice",
		writerWith("turns: 3"):                                   `"turns" but no "tools"`,
		writerWith("engine: quote\n    tools: [board]"):          "only a role that a model works",
	} {
		if _, err := Parse("team.yaml", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s, for:\n%s", err, want, source)
		}
	}
	r := parseTeam(t, writerWith("tools: [board]")+"\ntools: {t: {command: [x], approve: false}}").roles["writer"]
	wantSame(t, []int{8, 4}, []int{r.turns, r.remindEvery})
}

func TestInventedArguments(t *testing.T) {
	const nested = `{"properties":{"a":{"items":{"anyOf":[{"$ref":"#/$defs/x"},{"type":"null"}]}}},"$defs":{"x":{"properties":{"b":{}}}}}`
	for _, c := range []struct{ schema, arguments, want string }{
		{`{"properties":{}}`, `{"a":1}`, `arguments must not have "a"; it takes nothing`},
		{`{"type":"object"}`, `{"a":1}`, ""},
		{`{"properties":{},"additionalProperties":true}`, `{"a":1}`, ""},
		{`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`, `{"a":1,"b":2}`, ""},
		{nested, `{"a":[{"b":{"free":1}}]}`, ""},
		{nested, `{"a":[null,{"c":1}]}`, `arguments.a.1 must not have "c"; it takes "b"`},
		{`{"properties":{"a":{"pattern":"^(?!x)"}}}`, `{"a":"y"}`, ""},
	} {
		input, err := contract.Compile([]byte(c.schema), skipForeignPatterns)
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
