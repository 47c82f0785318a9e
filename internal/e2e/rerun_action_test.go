//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const payingTeam = `name: paying
result: receipt
tools:
  pay:
    command: [sh, -c, "cat >> paid.log; echo paid"]
    use_when: a party pays
    never_when: none does
    input: {type: object, properties: {amount: {type: number}}}
    approve: false
roles:
  payer: {when: {kind: item}, task: Pay it., tools: [pay], writes: {kind: receipt}}
`

var amountToPay = regexp.MustCompile(`(?:pays |\{"amount":)(\d+)`)

// newPayingSite has a model that pays the last amount that it is shown.
func newPayingSite(t *testing.T) rerunSite {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) == 0 || r.Messages[len(r.Messages)-1].Role == "tool" {
			return hashingModel(r)
		}
		view, _, _ := strings.Cut(r.User(), "An earlier attempt")
		amounts := amountToPay.FindAllStringSubmatch(view, -1)
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: r.Tools[0].Name, Arguments: `{"amount":` + amounts[len(amounts)-1][1] + `}`}}}
	})
	s.write("team.yaml", payingTeam)
	return s
}

func (s rerunSite) wantPayments(want int) {
	s.t.Helper()
	log, _ := os.ReadFile(filepath.Join(s.dir, "paid.log"))
	if got := strings.Count(string(log), "\n"); got != want {
		s.t.Fatalf("%d payments were made, want %d:\n%s", got, want, log)
	}
}

func TestAnActionNeverRunsAgainUnasked(t *testing.T) {
	s := newPayingSite(t)
	s.write("bills.csv", "who,what\nAnn,pays 5\nBob,pays 6\n")
	last := s.ends(0, 4, "run", "--team", "team.yaml", "--each", "bills.csv", "Pay.")
	last = s.ends(0, 0, "rerun", last.id())
	s.edit("team.yaml", "Pay it.", "Pay it now.")
	last = s.ends(0, 4, "rerun", last.id())
	s.wantPayments(2)

	s.edit("bills.csv", "Ann,", "Cy,pays 7\nAnn,")
	last = s.ends(0, 2, "rerun", last.id())
	s.wantPayments(3)

	asks := func(want string, count int, flags ...string) printedResult {
		t.Helper()
		r := s.ends(3, -1, append([]string{"rerun", last.id()}, flags...)...)
		if s.wantPayments(3); len(r.Inbox) != count || !strings.Contains(r.Inbox[0].MayHaveRun, want) {
			t.Fatalf("the inbox has %+v", r.Inbox)
		}
		return r
	}
	asks("had called pay", 3, "--fresh")
	s.write("team.yaml", strings.NewReplacer("  pay:", "  send:", "[pay]", "[send]").Replace(payingTeam))
	asks("had called pay", 3)
	s.write("team.yaml", payingTeam)
	s.edit("bills.csv", "pays 6", "pays 60")
	edited := asks("edited, renamed or removed", 1)

	s.run("reply", edited.Inbox[0].ID.String(), "--approve")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", edited.id())
	s.ends(0, 0, "rerun", edited.id())
	s.wantPayments(4)
	s.run("verify")
}

func TestARerunWhoseRepeatWasRefusedReplays(t *testing.T) {
	s := newPayingSite(t)
	s.write("bills.csv", "who,what\nAnn,pays 5\n")
	first := s.ends(0, 2, "run", "--team", "team.yaml", "--each", "bills.csv", "Pay.")
	again := s.ends(3, 1, "rerun", first.id(), "--fresh")
	s.run("reply", again.Inbox[0].ID.String(), "--refuse", "Paid already.")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", again.id())
	s.run("replay", again.id(), "--team", "team.yaml")
}

func TestDecisionsAreKept(t *testing.T) {
	s := newPayingSite(t)
	s.edit("team.yaml", "approve: false", "approve: true")
	s.writeContracts(2)
	first := s.ends(3, 2, "run", "--team", "team.yaml", "--each", "contracts", "Pay.")
	s.run("reply", first.Inbox[0].ID.String(), "--approve")
	s.run("reply", first.Inbox[1].ID.String(), "--refuse", "Too much.")
	s.ends(0, 2, "run", "--team", "team.yaml", "--resume", first.id())

	kept := s.ends(0, 0, "rerun", first.id())
	kept = s.ends(0, 0, "rerun", kept.id())
	s.run("replay", kept.id(), "--team", "team.yaml")
	s.edit("contracts/c00.md", "euros", "euros, and soon")
	s.edit("contracts/c01.md", "euros", "euros, and soon")
	if asked := s.ends(3, -1, "rerun", kept.id()); len(asked.Inbox) != 1 || asked.Inbox[0].Entry.Source != first.Inbox[1].Entry.Source {
		t.Errorf("the inbox has %+v", asked.Inbox)
	}
	s.wantPayments(1)
}

// withClerk has the payer work on the rows of a clerk.
func withClerk(when string) string {
	return strings.Replace(payingTeam, "  payer: {when: {kind: item}", `  clerk: {when: {kind: item}, task: Amount., writes: {kind: row, schema: {properties: {amount: {type: number}}}}}
  payer: {when: `+when, 1)
}

func TestNoSequenceOfRerunsPaysABillTwice(t *testing.T) {
	waits := func(s rerunSite, run printedResult, flags ...string) printedResult {
		s.t.Helper()
		return s.ends(3, -1, append([]string{"rerun", run.id()}, flags...)...)
	}
	for name, c := range map[string]struct {
		team string
		then func(rerunSite, printedResult)
	}{
		"a person refuses the second payment": {payingTeam, func(s rerunSite, run printedResult) {
			must(s.t, os.Rename(filepath.Join(s.dir, "bills/a.md"), filepath.Join(s.dir, "bills/b.md")))
			run = waits(s, run)
			s.run("reply", run.Inbox[0].ID.String(), "--refuse", "Paid already.")
			s.ends(0, 1, "run", "--team", "team.yaml", "--resume", run.id())
			s.ends(0, 0, "rerun", run.id())
		}},
		"nobody answers": {withClerk("{kind: row}"), func(s rerunSite, run printedResult) {
			must(s.t, os.Rename(filepath.Join(s.dir, "bills/a.md"), filepath.Join(s.dir, "bills/b.md")))
			waits(s, waits(s, run))
		}},
		"another file takes its name": {payingTeam, func(s rerunSite, run printedResult) {
			s.write("bills/old.md", "Bob pays 6 euros.")
			s.write("bills/a.md", "Cy pays 7 euros.")
			waits(s, run)
		}},
		"the tool moves to a role on the goal": {payingTeam, func(s rerunSite, run printedResult) {
			s.write("team.yaml", withClerk("{kind: goal, gather: row}"))
			waits(s, run)
		}},
		"the run that paid is old enough to prune": {payingTeam, func(s rerunSite, run printedResult) {
			run = waits(s, run, "--fresh")
			s.start("coordinator", "prune", "--older-than", time.Nanosecond.String(), "--json").exits(0).prints(`"runs":0`)
			waits(s, run, "--fresh")
		}},
		"a gathered row is corrected": {withClerk("{kind: goal, gather: row}"), func(s rerunSite, run printedResult) {
			s.run("correct", s.entries(run.Run, "row")[0].ID.String(), "--data", `{"amount":110}`)
			s.ends(3, 1, "run", "--team", "team.yaml", "--resume", run.id())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPayingSite(t)
			s.write("team.yaml", c.team)
			s.write("bills/a.md", "Bob pays 6 euros.")
			c.then(s, s.ends(0, -1, "run", "--team", "team.yaml", "--each", "bills", "Pay."))
			s.wantPayments(1)
			s.run("verify")
		})
	}
}

func TestACallThatCitesAnotherEntryIsAnotherAction(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if r.Messages[len(r.Messages)-1].Role == "tool" {
			return llmtest.Reply{Text: "Paid."}
		}
		bill := r.SourceIDs()[strings.Count(r.User(), "the second")]
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: "pay", Arguments: `{"bill":"[` + bill + `]"}`}}}
	})
	s.write("team.yaml", strings.NewReplacer("amount: {type: number}", "bill: {type: string}", "kind: item", "kind: goal").Replace(payingTeam))
	s.write("bills/a.md", "Ann has a bill.")
	s.write("bills/b.md", "Bob has a bill.")
	first := s.ends(0, 2, "run", "--team", "team.yaml", "--docs", "bills", "Pay a bill.")
	s.ends(0, 0, "rerun", first.id())
	s.edit("team.yaml", "Pay it.", "Pay the second.")
	s.ends(3, 1, "rerun", first.id())
	s.wantPayments(1)
}

func TestAnApprovalLapsesWithTheSourcesBehindIt(t *testing.T) {
	s := newPayingSite(t)
	s.write("team.yaml", strings.NewReplacer("approve: false", "approve: true", "kind: item", "kind: goal").Replace(payingTeam))
	s.write("docs/bob.md", "Bob pays 6, and is in good standing.")
	first := s.ends(3, 1, "run", "--team", "team.yaml", "--docs", "docs", "What about Bob?")
	s.run("reply", first.Inbox[0].ID.String(), "--approve")
	s.edit("docs/bob.md", "in good standing", "a fraud")
	if again := s.ends(3, 1, "rerun", first.id()); again.Inbox[0].Reason != bb.AskApproval {
		t.Errorf("the inbox has %+v", again.Inbox)
	}
	s.wantPayments(0)
}

func TestAGatherThatPaidAndThenEscalatedAsksBeforeItPaysForACorrection(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		switch view, _, _ := strings.Cut(r.User(), "An earlier attempt"); {
		case len(r.Tools) == 0:
			return hashingModel(r)
		case r.Messages[len(r.Messages)-1].Role == "tool":
			return llmtest.Reply{Text: "CANNOT: the amount looks wrong."}
		case strings.Contains(view, "4242"):
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: r.Tools[0].Name, Arguments: `{"amount":4242}`}}}
		}
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: r.Tools[0].Name, Arguments: `{"amount":100}`}}}
	})
	s.write("team.yaml", strings.Replace(payingTeam, "  payer: {when: {kind: item}",
		"  clerk: {when: {kind: item}, task: Give the amount., writes: {kind: row}}\n  payer: {when: {kind: goal, gather: row}", 1))
	s.writeContracts(1)
	first := s.ends(3, -1, "run", "--team", "team.yaml", "--each", "contracts", "Pay.")
	s.run("correct", s.entries(first.Run, "row")[0].ID.String(), "It is 4242.")
	if asked := s.ends(3, -1, "run", "--team", "team.yaml", "--resume", first.id()); asked.State != bb.RunWaiting {
		t.Errorf("the run is %s", asked.State)
	}
	s.wantPayments(1)
}
