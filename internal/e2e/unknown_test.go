//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

// midPayment starts a run of the payer team, with any further keys, and returns while its tool is held.
func midPayment(t *testing.T, keys string) (site, *process) {
	t.Helper()
	s := newPayerSite(t, "")
	s.write("team.yaml", fmt.Sprintf(payer, "")+keys)
	s.write("hold", "")
	run := s.start("coordinator", "run", "--team", "team.yaml", "Pay.")
	s.awaitPayment()
	return s, run
}

const unknownPayment = `^t1 clerk: this call may have run: pay \{"amount":40\}\n  Why: .+\n  Key: (.+)$`

func TestEachPrintedChoiceAnswersAnInterruptedAction(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]struct {
		result   string
		payments int
	}{
		"It happened; give its outcome": {"Paid as R-1", 1},
		"Run it now, with this key":     {"paid", 2},
		"Do not run it":                 {"refuse", 1},
	} {
		t.Run(choice, func(t *testing.T) {
			s, run := midPayment(t, "")
			said := run.interrupt().exits(130).stderr.String()
			s.releaseTool()
			resume := match(t, said, `^After replying, finish the run with:\n  (.*)$`)
			key, reply := s.payments()[0], match(t, said, `^  `+choice+`: +(.*)$`)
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
			s.paid(want.payments)
		})
	}
}

func TestTheInboxTellsOfAnActionWhoseProcessWasKilled(t *testing.T) {
	s, run := midPayment(t, "")
	run.kill()
	s.start("coordinator", "inbox").exits(0).says("t1 clerk was in the tool call e2, which may have run").says("--resume e1$")
}

func TestStoppingARunSaysThatItsActionMayHaveRun(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"cancel", "retract"} {
		t.Run(command, func(t *testing.T) {
			s, run := midPayment(t, "")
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
	s, run := midPayment(t, "limits: {time: 8s}")
	run.exits(1).says("stopped at limits.time").says(unknownPayment)
	s.write("team.yaml", fmt.Sprintf(payer, ""))
	s.start("coordinator", "retry", "e1", "--team", "team.yaml").exits(0).says(unknownPayment).says("--approve$")
}

func TestARestoredRunAsksBeforeItRepeatsAnApprovedAction(t *testing.T) {
	s, run := midPayment(t, "")
	run.interrupt().exits(130)
	s.releaseTool()
	s.run("reply", "t1", "--approve")
	s.run("backup", "copy.db")
	const resume = "coordinator run --team team.yaml --resume e1"
	s.shell(resume).exits(0).prints("paid")

	s.start("coordinator", "restore", "--set-aside", "copy.db").exits(0).says("will ask first")
	s.shell(resume).exits(3).says(unknownPayment).says("Why: the board was restored")
	s.run("reply", "t1", "Paid as R-1.")
	s.shell(resume).exits(0).prints("Paid as R-1")
	s.paid(2) // both before the restore
}
