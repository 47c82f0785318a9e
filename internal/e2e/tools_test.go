//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// appender is a team whose tool adds its key to a file, and then waits while there
// is a file named hold. Attempts are many, because a busy machine loses short leases.
const appender = `
name: appender
result: answer
tools:
  append:
    command: [sh, -c, 'echo $CHILPAN_IDEMPOTENCY_KEY >>ledger; while [ -e hold ]; do sleep 0.05; done; echo appended']
    repeatable: %t
roles:
  clerk: {when: {kind: goal}, task: Append., tools: [append], writes: {kind: answer}, attempts: 20}
`

var callAppend = llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "append", Arguments: "{}"}}}

// appendThen is a model that calls the tool, and leaves the next reply to another.
func appendThen(next func(llmtest.Request) llmtest.Reply) func(llmtest.Request) llmtest.Reply {
	return func(r llmtest.Request) llmtest.Reply {
		if r.Messages[len(r.Messages)-1].Role != "tool" {
			return callAppend
		}
		return next(r)
	}
}

func repeatResult(r llmtest.Request) llmtest.Reply {
	return llmtest.Reply{Text: r.Messages[len(r.Messages)-1].Content}
}

func TestFault13AnAgentIsKilledAroundATool(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		saved, repeatable bool
		runs              int
		result            string
	}{
		"after its result is saved":  {saved: true, runs: 1, result: "appended"},
		"before":                     {runs: 1, result: "outcome is unknown"},
		"before, and safe to repeat": {repeatable: true, runs: 2, result: "appended"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("team.yaml", fmt.Sprintf(appender, c.repeatable))
			keys := func() []string {
				text, _ := os.ReadFile(filepath.Join(s.dir, "ledger")) // there is none at first
				return strings.Fields(string(text))
			}
			if !c.saved {
				s.write("hold", "")
			}
			s.serve("--lease", "3s")
			never := newGate(t, "never")
			doomed := s.withModel(appendThen(never.script)).agent()
			run := s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
			if eventually(t, "the tool to run", func() bool { return len(keys()) > 0 }); c.saved {
				never.reached(1)
			}
			doomed.kill()
			must(t, os.RemoveAll(filepath.Join(s.dir, "hold")))
			s.withModel(appendThen(repeatResult)).agent()

			run.exits(0).prints(c.result)
			if got := keys(); len(got) != c.runs || got[0] != got[len(got)-1] {
				t.Errorf("the tool ran with the keys %q, want %d times with one", got, c.runs)
			}
		})
	}
}

func TestRunSaysThatTheTurnLimitWasHit(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) > 0 {
			return callAppend
		}
		return llmtest.Reply{Text: "Done."}
	})
	s.write("team.yaml", fmt.Sprintf(appender, false))
	s.start("coordinator", "run", "--team", "team.yaml", "--json", "Go.").exits(0).prints(`"turn_limit"`).says(`all 8 tool turns of roles.clerk.turns`)
}
