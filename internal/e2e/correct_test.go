//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestACorrectionIsCheckedAndWhatStoodOnItIsRedone(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(3)
	s.write("team.yaml", contractsTeam)
	first := s.ends(0, 4, "run", "--team", "team.yaml", "--slots", "1", "--each", "contracts", "Who pays?")
	row := s.entries(first.Run, "row")[1]
	id := row.ID.String()

	s.start("coordinator", "correct", id, "--data", `{"amount": "lots"}`).exits(2).says("data.amount must be of type number")
	s.start("coordinator", "correct", id, "--data", `{amount}`).exits(2).says("not valid JSON")
	s.start("coordinator", "correct", id).exits(2).says("give a text or data")
	s.start("coordinator", "correct", id, "See [e9999].").exits(1).says("e9999 does not exist")
	s.start("coordinator", "correct", id, "See ["+s.entries(first.Run, "item")[0].ID.String()+"].").exits(1).says("does not exist")
	s.start("coordinator", "correct", first.id(), "Who?").exits(2).says("no role wrote")

	fixed := decode[bb.Entry](t, s.run("correct", id, "--data", `{"amount":4242}`, "--author", "ann", "--json"))
	if old := decode[bb.Entry](t, s.run("show", id, "--json")); old.ReplacedBy != fixed.ID || fixed.Author != "ann" || fixed.Corrects != row.ID || fixed.Text != row.Text {
		t.Errorf("%+v\nwas corrected to\n%+v", old, fixed)
	}
	if run := list[bb.Run](s.site, "runs")[0]; run.State != bb.RunRunning || run.Result != 0 || len(s.entries(first.Run, "report")) != 0 {
		t.Errorf("the run is %s, with the result %s", run.State, run.Result)
	}
	s.start("coordinator", "correct", id, "Again.").exits(1).says("has been replaced by " + fixed.ID.String())

	redone := s.ends(0, 1, "run", "--team", "team.yaml", "--resume", first.id())
	if prompt := s.model.Requests()[4].Prompt(); !inOrder(prompt, `{"amount":100}`, `{"amount":4242}`, `{"amount":102}`) || strings.Contains(prompt, `{"amount":101}`) {
		t.Errorf("the report was written from:\n%s", prompt)
	}
	s.wantStale("")

	kept := s.ends(0, 0, "rerun", first.id())
	s.edit("contracts/c00.md", "100", "5")
	kept = s.ends(0, 2, "rerun", kept.id())
	if rows := fmt.Sprint(s.run("query", "--run", kept.id(), "SELECT sum(amount) FROM row")); !strings.Contains(rows, "4349") || kept.Outputs.Dropped != nil || redone.Result == nil {
		t.Errorf("the rows add up to %s, and %v were dropped", rows, kept.Outputs.Dropped)
	}
	s.start("coordinator", "correct", fixed.ID.String(), "Late.").exits(1).says("has been rerun as " + kept.id())

	s.edit("contracts/c01.md", "101", "6")
	if dropped := s.ends(0, 2, "rerun", kept.id()); len(dropped.Outputs.Dropped) != 1 {
		t.Errorf("%v were dropped", dropped.Outputs.Dropped)
	}
	s.run("verify")
}

func TestACorrectedResultIsTheResult(t *testing.T) {
	s := newShop(t)
	first := s.ends(0, 1, "run", "--team", "team.yaml", "May I return a kettle?")
	s.run("correct", first.Result.ID.String(), "You have a month.")
	for _, args := range [][]string{{"run", "--team", "team.yaml", "--resume", first.id()}, {"rerun", first.id()}} {
		if r := s.ends(0, 0, args...); r.Result.Text != "You have a month." || len(r.Sources) != 1 {
			t.Errorf("%v gave %s", args, outcome(r))
		}
	}
}

func TestPeoplesAnswersAreKeptWhileWhatTheySawIsUnchanged(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if !strings.Contains(r.Prompt(), "Go by the handbook") {
			return llmtest.Reply{Text: "CANNOT: which rule applies?"}
		}
		return deadlineModel(r)
	})
	s.write("team.yaml", `name: signed
result: signature
roles:
  clerk: {when: {kind: goal}, task: Answer., writes: {kind: draft, cite: true}}
  boss: {when: {kind: goal, gather: draft}, engine: person, task: Sign it., writes: {kind: signature}}
`)
	s.write("docs/returns.md", "Return a kettle within 30 days.")
	resume := func(code, calls int, r printedResult) printedResult {
		return s.ends(code, calls, "run", "--team", "team.yaml", "--resume", r.id())
	}
	first := s.ends(3, 1, "run", "--team", "team.yaml", "--docs", "docs", "May I return a kettle?")
	s.run("reply", first.Inbox[0].ID.String(), "Go by the handbook.")
	first = resume(3, 1, first)
	s.run("reply", first.Inbox[0].ID.String(), "I sign ["+s.entries(first.Run, "draft")[0].ID.String()+"].", "--author", "ann")

	kept := s.ends(0, 0, "rerun", first.id())
	kept = s.ends(0, 0, "rerun", kept.id())
	if want := "I sign [" + s.entries(kept.Run, "draft")[0].ID.String() + "]."; kept.Result.Text != want {
		t.Errorf("the result is %q, want %q", kept.Result.Text, want)
	}

	s.edit("docs/returns.md", "30", "14")
	asked := s.ends(3, 2, "rerun", kept.id())
	if len(asked.Inbox) != 1 || asked.Inbox[0].Role != "boss" {
		t.Errorf("the inbox has %+v", asked.Inbox)
	}
	s.edit("docs/returns.md", "14", "30")
	s.ends(0, -1, "rerun", asked.id()) // which cancels that, and finds the answer in the run before it
	if inbox := list[bb.Ask](s.site, "inbox"); len(inbox) != 0 {
		t.Errorf("the inbox has %+v", inbox)
	}
	s.ends(3, 1, "rerun", kept.id(), "--fresh")
	s.run("verify")
}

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

func newPayingSite(t *testing.T) rerunSite {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if last := r.Messages[len(r.Messages)-1]; last.Role == "tool" {
			return hashingModel(r)
		}
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: r.Tools[0].Name, Arguments: `{"amount":` + amountShown.FindStringSubmatch(r.Prompt())[1] + `}`}}}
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
