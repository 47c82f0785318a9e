//go:build unix

package e2e

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// anyRole gives a valid reply to each role of the built-in teams, by what its prompt asks for.
func anyRole(r llmtest.Request) llmtest.Reply {
	has := func(phrase string) bool { return strings.Contains(r.Prompt(), phrase) }
	var source string
	if ids := r.SourceIDs(); len(ids) > 0 { // the first may be the goal
		source = ids[len(ids)-1]
	}
	if strings.Contains(r.User(), "| item ") {
		source = entryLine.FindStringSubmatch(r.User())[1]
	}
	switch {
	case len(r.Tools) > 0 && len(r.Messages) == 2:
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "call_1", Name: "board_search", Arguments: `{"query":"lease"}`}}}
	case has("You check someone"):
		return llmtest.Reply{Text: `{"reasons":"It matches.","grounded":true,"compliant":true}`}
	case !has("Reply with JSON only") && has("After each fact"):
		return llmtest.Reply{Text: "A lease lasts fifteen seconds [" + source + "]."}
	case !has("Reply with JSON only"):
		return llmtest.Reply{Text: "A lease lasts fifteen seconds."}
	}
	entry := `"text":"A lease lasts for fifteen seconds."`
	for field, data := range map[string]string{
		"accept": `{"accept":true}`, "next": `{"next":"nobody"}`, "winner": `{"winner":"pro"}`,
		"severity": `{"file":"a.go","line":1,"severity":"low"}`,
		"parties":  `{"title":null,"date":null,"parties":[],"amount":null,"currency":null}`,
	} {
		if has(`"` + field + `":{`) {
			entry += `,"data":` + data
		}
	}
	if has(`"cites" lists`) {
		entry += `,"cites":["` + source + `"]`
	}
	return llmtest.Reply{Text: `{"entries":[{` + entry + `}],"cannot":null}`}
}

var entryLine = regexp.MustCompile(`(?m)^ENTRY: \[(e\d+)\]`)

func (s site) withSimulated(model llmtest.Model, name string) site {
	return s.with("OPENAI_BASE_URL="+llmtest.Simulate(s.t, model, anyRole).URL, "CHILPAN_MODEL="+name, "OPENAI_API_KEY=sk-test-0123456789")
}

// Only the name, address and key are set. On loopback every server is a gateway, so each is
// tried under a name that says nothing, or the name that its maker gave it.
func TestEveryBuiltInTeamWorksWithTodaysModels(t *testing.T) {
	const diff = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-a\n+b\n"
	docs := "--docs docs"
	for name, model := range map[string]llmtest.Model{
		"house-model": llmtest.GPT56, "gpt-5.6-sol": llmtest.GPT56, "claude-opus-5-5": llmtest.Claude, "house-gemini": llmtest.Gemini,
		"deepseek-v4-pro": llmtest.DeepSeek, "house-thinker": llmtest.DeepSeek, "local-thinker": llmtest.AlwaysThinks, "no-schema": llmtest.NoSchema,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).withSimulated(model, name)
			s.write("docs/leases.md", "A lease lasts fifteen seconds.")
			s.write("change.diff", diff)
			s.serve()
			for team, input := range map[string]string{
				"research": docs, "starter": docs, "triage": docs, "review": docs, "report": docs, "debate": docs, "chat": "",
				"extract": "--each docs", "diff-review": "--each change.diff",
			} {
				s.shell("coordinator run --team " + team + " " + input + ` "How long does a lease last?"`).exits(0).prints("fifteen seconds")
			}
			for _, task := range list[bb.Task](s, "tasks") {
				if task.Attempts > 1 {
					t.Errorf("%s of team %s took %d attempts", task.Role, task.Team, task.Attempts)
				}
			}
			for _, call := range list[bb.Call](s, "calls") {
				if call.State == bb.CallRejected {
					t.Errorf("a reply to %s was rejected: %s", call.Role, call.Reason)
				}
			}
		})
	}
}

func TestShowAndTraceTellOfReasoningAndTheCache(t *testing.T) {
	s := newSite(t).withSimulated(llmtest.Claude, "claude-opus-5-5")
	s.write("team.yaml", `
name: clerk
result: answer
model: {provider: anthropic, price: {input: 4, output: 20, cached: 0.4}}
roles:
  clerk: {when: {kind: goal}, task: Answer., tools: [board], writes: {kind: answer}}
`)
	run := s.start("coordinator", "run", "--team", "team.yaml", strings.Repeat("word ", 2000)).exits(0).runID()
	s.shell("coordinator show c2").prints(`^cache +2\d{3} prompt tokens read from the provider's cache, and \d+ written`).
		prints(`^reply +\d of 1600 tokens`).prints(`^reasoning +600 tokens, with an allowance of 2000`)
	s.shell("coordinator trace " + run).prints(`^reasoning +1200 tokens`).prints(`^TOOK +TOKENS +CACHED +WRITTEN +REASONING +COST +RUN`)
}

func TestCommandsSayThatARunWaitsForItsProvider(t *testing.T) {
	var down atomic.Bool
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if down.Load() {
			return llmtest.Reply{Status: 503, Text: "overloaded"}
		}
		return llmtest.Reply{Text: "Hello."}
	})
	s.serve()
	s.start("agent", "--team", "chat")
	s.run("run", "--team", "chat", "--slots", "0", "Hello?")
	down.Store(true)
	const waiting = `waiting for the provider: .* is failing \(HTTP 503\)`
	run := s.start("coordinator", "run", "--team", "chat", "--slots", "0", "Still there?").says(waiting)
	for _, command := range []string{"runs", "tasks", "agents", "why --role assistant " + run.runID()} {
		// A wait is lifted for as long as the call itself is sent again.
		eventually(t, command+" to tell of the wait", func() bool {
			return regexp.MustCompile(waiting).MatchString(strings.Join(strings.Fields(s.run(strings.Fields(command)...)), " "))
		})
	}
	down.Store(false)
	run.exits(0).prints("^Hello")
	if tasks := list[bb.Task](s, "tasks"); tasks[1].Attempts != 1 {
		t.Errorf("the task took %d attempts", tasks[1].Attempts)
	}
}
