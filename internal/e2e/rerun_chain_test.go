//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestABoardHasTheRowsOfOneRunWhileARerunHasNotDelivered(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Prompt(), "Give up.") {
			return llmtest.Reply{Status: 400, Text: "No."}
		}
		return hashingModel(r)
	})
	s.writeContracts(2)
	s.write("team.yaml", contractsTeam)
	first := s.ends(0, 3, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	wantSum := func(want string) {
		t.Helper()
		if got := s.run("query", "--board", first.Board, "SELECT sum(amount) AS n FROM row", "--json"); !strings.Contains(got, `"n":`+want+"}") {
			t.Errorf("the sum is %s, want %s", got, want)
		}
		if hits := list[bb.Hit](s.site, "search", "--board", first.Board, "--kind", "row", "comes"); len(hits) != 2 {
			t.Errorf("a search finds %d rows", len(hits))
		}
	}
	s.edit("contracts/c01.md", "101", "7")
	s.edit("team.yaml", "Sum it up.", "Give up.")
	s.ends(1, -1, "rerun", first.id())
	wantSum("201")
	s.write("all.jsonl", s.run("export", "--board", first.Board, "--history"))
	s.run("import", "--board", "copy", "all.jsonl")
	if rows := list[bb.Entry](s.site, "ls", "--board", "copy", "--kind", "row"); len(rows) != 2 {
		t.Errorf("an export has %d current rows", len(rows))
	}
	s.edit("team.yaml", "Give up.", "Sum it up.")
	s.ends(0, 1, "rerun", first.id())
	wantSum("107")
}

func TestARerunOfTheFirstRunHasTheNewestItemsAndPosts(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(1)
	s.write("team.yaml", contractsTeam)
	first := s.ends(0, 2, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	s.run("post", "--board", first.Board, "--parent", first.id(), "--kind", "hint", "--key", "h", "Mind the date.")
	s.edit("contracts/c00.md", "100", "7")
	second := s.ends(0, 2, "rerun", first.id())
	s.run("post", "--board", first.Board, "--parent", second.id(), "--kind", "hint", "Mind the tax.")

	must(t, os.Remove(filepath.Join(s.dir, ".chilpan", "origins.jsonl")))
	third := s.ends(0, -1, "rerun", first.id(), "--team", "team.yaml")
	if hints, rows := s.entries(third.Run, "hint"), s.entries(third.Run, "row"); len(hints) != 2 || string(rows[0].Data) != `{"amount":7}` || third.Outputs.Dropped != nil {
		t.Errorf("it has the hints %v and the rows %v, and dropped %v", hints, rows, third.Outputs.Dropped)
	}
}

func TestACorrectionNamesTheCorrectionsThatItUndoes(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(1)
	s.write("team.yaml", contractsTeam)
	first := s.ends(0, 2, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	mine := decode[bb.Entry](t, s.run("correct", first.Result.ID.String(), "My own report.", "--json"))
	row := s.entries(first.Run, "row")[0].ID.String()
	s.start("coordinator", "correct", row, "--data", `{"amount": 5}`).exits(0).says("look at them again: " + mine.ID.String()).says("--team team.yaml")
	if redone := s.ends(0, 1, "run", "--team", "team.yaml", "--resume", first.id()); len(redone.Dropped) != 1 || redone.Dropped[0] != mine.ID {
		t.Errorf("it dropped %v", redone.Dropped)
	}
	s.start("coordinator", "test", "--from", first.id()).exits(2).says("a person corrected")

	second := s.ends(0, 0, "rerun", first.id())
	s.run("correct", s.entries(second.Run, "row")[0].ID.String(), "--data", `{"amount": 6}`)
	s.ends(0, 1, "run", "--team", "team.yaml", "--resume", second.id())
	if third := s.ends(0, 0, "rerun", first.id()); third.Outputs.Dropped != nil {
		t.Errorf("a correction that a newer one replaced counts as dropped: %v", third.Outputs.Dropped)
	}
}
