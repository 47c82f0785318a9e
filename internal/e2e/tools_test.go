//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// payer is a team whose tool adds its key to a file, and then waits while there
// is a file named hold. Attempts are many, because a busy machine loses short leases.
const payer = `
name: payer
result: answer
tools:
  pay:
    command: [sh, -c, 'echo $CHILPAN_IDEMPOTENCY_KEY >>ledger; while [ -e hold ]; do sleep 0.05; done; echo paid']
    input: {type: object}
    %s
roles:
  clerk: {when: {kind: goal}, task: Pay., tools: [pay], writes: {kind: answer}, attempts: 20}
`

const payArguments = `{"amount":40}`

var callPay = llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "pay", Arguments: payArguments}}}

// payThen is a model that calls the tool, and leaves the next reply to another.
func payThen(next func(llmtest.Request) llmtest.Reply) func(llmtest.Request) llmtest.Reply {
	return func(r llmtest.Request) llmtest.Reply {
		if r.Messages[len(r.Messages)-1].Role != "tool" {
			return callPay
		}
		return next(r)
	}
}

func repeatResult(r llmtest.Request) llmtest.Reply {
	return llmtest.Reply{Text: r.Messages[len(r.Messages)-1].Content}
}

// newPayerSite returns a site with the payer team, whose tool has one more setting.
func newPayerSite(t *testing.T, setting string) site {
	s := newSite(t).withModel(payThen(repeatResult))
	s.write("team.yaml", fmt.Sprintf(payer, setting))
	return s
}

// payments returns the key of each run of the tool.
func (s site) payments() []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "ledger")) // there is none at first
	return strings.Fields(string(text))
}

func (s site) awaitPayment() {
	s.t.Helper()
	eventually(s.t, "the tool to run", func() bool { return len(s.payments()) > 0 })
}

func (s site) releaseTool() { must(s.t, os.RemoveAll(filepath.Join(s.dir, "hold"))) }

// paid requires that the tool has run so many times, all with one key.
func (s site) paid(times int) {
	s.t.Helper()
	if keys := s.payments(); len(keys) != times || len(slices.Compact(slices.Clone(keys))) > 1 {
		s.t.Fatalf("the tool ran with the keys %q, want %d times with one", keys, times)
	}
}

// doubtedPayment requires that run e1 waits on the one payment that was made, which
// the inbox says may have run for the given cause. It returns the task.
func (s site) doubtedPayment(reason bb.AskReason, cause string) string {
	s.t.Helper()
	s.paid(1)
	match(s.t, s.run("runs"), `^e1 .* waiting`)
	asks, key := list[bb.Ask](s, "inbox"), s.payments()[0]
	if len(asks) != 1 {
		s.t.Fatalf("the inbox has %+v, want one item", asks)
	}
	ask := asks[0]
	if ask.Reason != reason || ask.Tool != "pay" || string(ask.Arguments) != payArguments || ask.Key != key || !strings.Contains(ask.MayHaveRun, cause) {
		s.t.Fatalf("the inbox has %+v, want the reason %s, the key %s and the cause %q", ask, reason, key, cause)
	}
	return ask.ID.String()
}

func (s site) resumeRun() *process {
	s.t.Helper()
	return s.start("coordinator", "run", "--team", "team.yaml", "--resume", "e1")
}

func TestFault13AnAgentIsKilledAroundATool(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setting string
		saved   bool
		reply   []string // a person's, if one must be asked
		runs    int
		result  string
	}{
		"after its result is saved":         {saved: true, runs: 1, result: "paid"},
		"before, and safe to repeat":        {setting: "repeatable: true", runs: 2, result: "paid"},
		"before, and given its outcome":     {reply: []string{"Receipt 7."}, runs: 1, result: "A person reports this outcome: Receipt 7"},
		"before, and allowed to run again":  {reply: []string{"--approve"}, runs: 2, result: "paid"},
		"before, and refused another start": {reply: []string{"--refuse"}, runs: 1, result: "nobody knows whether this call took effect"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPayerSite(t, c.setting)
			if !c.saved {
				s.write("hold", "")
			}
			s.serve("--lease", "3s")
			never := newGate(t, "never")
			doomed := s.withModel(payThen(never.script)).agent()
			run := s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
			if s.awaitPayment(); c.saved {
				never.reached(1)
			}
			doomed.kill()
			s.releaseTool()

			if c.reply == nil {
				s.agent()
			} else { // The inbox hears of it although no agent is left.
				run.exits(3).prints(`\A\z`)
				task := s.doubtedPayment(bb.AskUnknown, "stopped renewing its lease")
				s.run(append([]string{"reply", task}, c.reply...)...)
				run = s.resumeRun()
			}
			run.exits(0).prints(c.result)
			s.paid(c.runs)
		})
	}
}

func TestARunIsInterruptedDuringATool(t *testing.T) {
	interrupt := func(s site) {
		s.write("hold", "")
		run := s.start("coordinator", "run", "--team", "team.yaml", "Go.")
		s.awaitPayment()
		run.interrupt().exits(130)
		s.releaseTool()
	}
	t.Parallel()
	t.Run("an action waits for a person", func(t *testing.T) {
		s := newPayerSite(t, "")
		interrupt(s)
		s.doubtedPayment(bb.AskUnknown, "its agent was stopped")
		s.resumeRun().exits(3).prints(`\A\z`)
		s.run("reply", s.doubtedPayment(bb.AskUnknown, "its agent was stopped"), "Receipt 7.")
		s.resumeRun().exits(0).prints("Receipt 7")
		s.paid(1)
	})
	t.Run("a repeatable call runs again", func(t *testing.T) {
		s := newPayerSite(t, "repeatable: true")
		interrupt(s)
		s.resumeRun().exits(0).prints("paid")
		s.paid(2)
	})
}

func TestARestoredRunDoesNotPayAgainUnasked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		backup string
		reason bb.AskReason
	}{
		"backed up before the approval": {"asked.db", bb.AskApproval},
		"backed up after it":            {"approved.db", bb.AskUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPayerSite(t, "approve: true")
			s.start("coordinator", "run", "--team", "team.yaml", "Go.").exits(3)
			s.run("backup", "asked.db")
			s.run("reply", "t1", "--approve")
			s.run("backup", "approved.db")
			s.paid(0)
			s.resumeRun().exits(0).prints("paid")

			s.run("restore", "--set-aside", c.backup)
			s.resumeRun().exits(3).prints(`\A\z`)
			s.run("reply", s.doubtedPayment(c.reason, "restored from a backup"), "Receipt 7.")
			s.resumeRun().exits(0).prints("Receipt 7")
			s.paid(1)
		})
	}
}

func TestRunSaysThatTheTurnLimitWasHit(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) > 0 {
			return callPay
		}
		return llmtest.Reply{Text: "Done."}
	})
	s.write("team.yaml", fmt.Sprintf(payer, ""))
	s.start("coordinator", "run", "--team", "team.yaml", "--json", "Go.").exits(0).prints(`"turn_limit"`).says(`all 8 tool turns of roles.clerk.turns`)
}
