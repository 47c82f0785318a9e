package team

import (
	"strings"
	"testing"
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
	r := parseTeam(t, writerWith("tools: [board]")+"\ntools: {t: {command: [x], approve: false}}").Roles["writer"]
	wantSame(t, []int{8, 4}, []int{r.Turns, r.RemindEvery})
}
