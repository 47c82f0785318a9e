//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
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

	for copied, flag := range map[string]string{"all": "--history", "current": "--history=false"} {
		s.write(copied+".jsonl", s.run("export", "--board", first.Board, flag))
		s.run("import", "--board", copied, copied+".jsonl")
		if rows := list[bb.Entry](s.site, "ls", "--board", copied, "--kind", "row"); len(rows) != 3 {
			t.Errorf("an export with %s has %d current rows", flag, len(rows))
		}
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
	asked := s.ends(3, 1, "rerun", kept.id())
	s.run("reply", asked.Inbox[0].ID.String(), "Go by the handbook.")
	if asked = resume(3, 1, asked); len(asked.Inbox) != 1 || asked.Inbox[0].Role != "boss" {
		t.Errorf("the inbox has %+v", asked.Inbox)
	}
	s.edit("docs/returns.md", "14", "30")
	s.ends(0, 0, "rerun", asked.id()) // which cancels that, and finds the answer in the run before it
	if inbox := list[bb.Ask](s.site, "inbox"); len(inbox) != 0 {
		t.Errorf("the inbox has %+v", inbox)
	}
	s.ends(3, 1, "rerun", kept.id(), "--fresh")
	s.run("verify")
}

func TestACorrectedResultDoesNotComeBack(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Prompt(), "4242") {
			return llmtest.Reply{Text: "CANNOT: that is too much."}
		}
		return hashingModel(r)
	})
	s.write("team.yaml", contractsTeam)
	s.writeContracts(2)
	first := s.ends(0, 3, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	s.run("correct", first.Result.ID.String(), "The right report.")
	s.run("correct", s.entries(first.Run, "row")[0].ID.String(), "--data", `{"amount":4242}`)
	escalated := s.ends(3, 1, "run", "--team", "team.yaml", "--resume", first.id())
	if escalated.Result != nil {
		t.Errorf("the result is %+v", escalated.Result)
	}

	again := s.ends(3, 0, "rerun", first.id())
	s.run("retry", again.Inbox[0].ID.String())
	s.ends(3, 1, "run", "--team", "team.yaml", "--resume", again.id()) // a retry asks the model
}

func TestWhatPeopleDidIsKeptOrNamed(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case strings.Contains(r.Prompt(), "BROKEN"):
			return llmtest.Reply{Status: 400, Text: "no"}
		case strings.Contains(r.Prompt(), "Sum it up") && !strings.Contains(r.Prompt(), "In euros"):
			return llmtest.Reply{Text: "CANNOT: in which currency?"}
		}
		return hashingModel(r)
	})
	s.write("team.yaml", contractsTeam)
	s.writeContracts(3)
	first := s.ends(3, 4, "run", "--team", "team.yaml", "--slots", "1", "--each", "contracts", "Who pays?")
	s.run("reply", first.Inbox[0].ID.String(), "In euros.")
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", first.id())
	run := s.ends(0, 0, "rerun", first.id())
	s.start("coordinator", "test", "--from", run.id()).exits(0).prints("In euros")

	rows := s.entries(run.Run, "row")
	s.run("retract", rows[0].ID.String())
	fixed := decode[bb.Entry](t, s.run("correct", rows[1].ID.String(), "It is fixed.", "--json"))
	note := decode[bb.Entry](t, s.run("post", "--board", run.Board, "--kind", "note", "--parent", rows[2].ID.String(), "Check it.", "--json"))
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", run.id())
	s.start("coordinator", "test", "--from", run.id()).exits(2).says("was retracted, which a case cannot script")

	s.edit("team.yaml", "Sum it up.", "In euros, sum it up.")
	kept := s.ends(0, 1, "rerun", run.id())
	if left := s.entries(kept.Run, "row"); len(left) != 2 || kept.Kept != 2 || fmt.Sprint(kept.Outputs.Dropped) != fmt.Sprint([]bb.EntryID{note.ID}) {
		t.Errorf("the rerun has %d rows, kept %d, and dropped %v", len(left), kept.Kept, kept.Outputs.Dropped)
	}

	s.edit("team.yaml", "Give the amount.", "Give the sum.")
	s.start("coordinator", "rerun", run.id(), "--dry-run").exits(0).prints("the correction " + fixed.ID.String() + " may not be kept")
	s.edit("team.yaml", "sum it up.", "BROKEN")
	failed := s.ends(1, -1, "rerun", kept.id())
	s.edit("team.yaml", "BROKEN", "sum it up.")
	if c := s.ends(0, 1, "rerun", failed.id()).Outputs; c.With != kept.Run || len(c.Dropped) != 1 {
		t.Errorf("after a rerun that failed, the outputs are %+v", c)
	}
	s.run("verify")
}

func TestAPersonsCitationIsNotMovedToAChangedPassage(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Yes, within the deadline [" + r.SourceIDs()[len(r.SourceIDs())-1] + "]."}
	})
	s.write("team.yaml", `name: signed
result: signature
roles:
  clerk: {when: {kind: goal}, task: Answer., writes: {kind: draft, cite: true}}
  boss: {when: {kind: draft}, engine: person, task: Sign it., writes: {kind: signature}}
`)
	s.write("docs/returns.md", "Return a kettle within 30 days.")
	first := s.ends(3, 1, "run", "--team", "team.yaml", "--docs", "docs", "May I return a kettle?")
	draft := first.Inbox[0].Entry
	s.run("reply", first.Inbox[0].ID.String(), "30 days is right ["+draft.Cites[0].String()+"].", "--data", `{"pick":"`+draft.ID.String()+`"}`)
	if kept := s.ends(0, 0, "rerun", first.id()); string(kept.Result.Data) != `{"pick":"`+kept.Result.Parent.String()+`"}` {
		t.Errorf("the result, beneath %s, has %s", kept.Result.Parent, kept.Result.Data)
	}
	s.edit("docs/returns.md", "30", "3")
	s.ends(3, 1, "rerun", first.id())
}
