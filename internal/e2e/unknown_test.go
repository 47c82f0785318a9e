//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// cashier is a team whose tool adds its key to a file. The first call never answers.
const cashier = `
name: cashier
result: answer
tools:
  pay:
    command: [sh, -c, 'echo $CHILPAN_IDEMPOTENCY_KEY >>paid; mkdir begun && sleep 60; echo sent']
    input: {type: object, properties: {eur: {type: number}}}
roles:
  clerk: {when: {kind: goal}, task: Pay., tools: [pay], writes: {kind: answer}}
`

// midPayment starts a run, and returns once its action is under way.
func midPayment(t *testing.T, team string) (site, *process) {
	t.Helper()
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if last := r.Messages[len(r.Messages)-1]; last.Role == "tool" {
			return llmtest.Reply{Text: last.Content}
		}
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "pay", Arguments: `{"eur":5}`}}}
	})
	s.write("team.yaml", team)
	run := s.start("coordinator", "run", "--team", "team.yaml", "Pay.")
	eventually(t, "the tool to run", func() bool {
		_, err := os.Stat(filepath.Join(s.dir, "begun"))
		return err == nil
	})
	return s, run
}

func (s site) paymentKeys() []string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, "paid"))
	must(s.t, err)
	return strings.Fields(string(text))
}

const unknownPayment = `^t1 clerk: this call may have run: pay \{"eur":5\}\n  Why: .+\n  Key: (.+)$`

func TestEachPrintedChoiceAnswersAnInterruptedAction(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]struct {
		result   string
		payments int
	}{
		"It happened; give its outcome": {"Paid as R-1", 1},
		"Run it now, with this key":     {"sent", 2},
		"Do not run it":                 {"refuse", 1},
	} {
		t.Run(choice, func(t *testing.T) {
			s, run := midPayment(t, cashier)
			said := run.interrupt().exits(130).stderr.String()
			resume := match(t, said, `^After replying, finish the run with:\n  (.*)$`)
			key, reply := s.paymentKeys()[0], match(t, said, `^  `+choice+`: +(.*)$`)
			for _, text := range []string{said, s.shell(resume).exits(3).stderr.String(), s.run("inbox", "t1")} {
				if match(t, text, unknownPayment) != key || !strings.Contains(text, reply) {
					t.Errorf("want the key %s and the command %q in:\n%s", key, reply, text)
				}
			}
			match(t, s.run("inbox"), `^t1 +e1 +clerk +unknown .* this call may have run: pay`)
			match(t, s.run("why", "--role", "clerk", "e1"), `t1 is waiting, and the outcome of its call of pay is unknown: .*inbox t1`)
			s.start("coordinator", "reply", "t1", "yes").exits(2).says("say what happened")

			s.shell(strings.Replace(reply, "TEXT", "'Paid as R-1.'", 1)).exits(0).prints("task t1 is ready")
			s.shell(resume).exits(0).prints(want.result)
			if keys := s.paymentKeys(); len(keys) != want.payments || keys[len(keys)-1] != key {
				t.Errorf("the tool ran with the keys %q, want %d times with one", keys, want.payments)
			}
		})
	}
}

func TestTheInboxTellsOfAnActionWhoseProcessWasKilled(t *testing.T) {
	s, run := midPayment(t, cashier)
	run.kill()
	s.start("coordinator", "inbox").exits(0).says("t1 clerk was in the tool call e2, which may have run").says("--resume e1$")
}

func TestStoppingARunSaysThatItsActionMayHaveRun(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"cancel", "retract"} {
		t.Run(command, func(t *testing.T) {
			s, run := midPayment(t, cashier)
			for _, p := range []*process{s.start("coordinator", command, "e1").exits(0), run.exits(1)} {
				if said := p.says(unknownPayment).says("--refuse$").stderr.String(); strings.Contains(said, "--approve") || strings.Contains(said, "--resume") {
					t.Errorf("%s offers to go on:\n%s", p, said)
				}
			}
			match(t, s.run("why", "--role", "clerk", "e1", "--json"), `"reason":"unknown","text":"t1 is cancelled, and the outcome`)
			match(t, s.run("reply", "t1", "Paid as R-1."), "still cancelled, and your reply is recorded")
			if asks := list[bb.Ask](s, "inbox"); len(asks) > 0 {
				t.Errorf("the inbox still has %+v", asks)
			}
		})
	}
}

func TestALimitAndItsRetrySayThatAnActionMayHaveRun(t *testing.T) {
	s, run := midPayment(t, cashier+"limits: {time: 8s}")
	run.exits(1).says("stopped at limits.time").says(unknownPayment)
	s.write("team.yaml", cashier)
	s.start("coordinator", "retry", "e1", "--team", "team.yaml").exits(0).says(unknownPayment).says("--approve$")
}

func TestARestoredRunAsksBeforeItRepeatsAnApprovedAction(t *testing.T) {
	s, run := midPayment(t, cashier)
	run.interrupt().exits(130)
	s.run("reply", "t1", "--approve")
	s.run("backup", "copy.db")
	const resume = "coordinator run --team team.yaml --resume e1"
	s.shell(resume).exits(0).prints("sent")

	s.start("coordinator", "restore", "--set-aside", "copy.db").exits(0).says("will ask first")
	s.shell(resume).exits(3).says(unknownPayment).says("Why: the board was restored")
	s.run("reply", "t1", "Paid as R-1.")
	s.shell(resume).exits(0).prints("Paid as R-1")
	if keys := s.paymentKeys(); len(keys) != 2 {
		t.Errorf("the tool ran %d times, want only the two from before the restore", len(keys))
	}
}
