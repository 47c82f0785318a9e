//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

var daysShown = regexp.MustCompile(`SOURCE: \[(e\d+)\][^\n]*kettle within (\d+) days`)

// wantStale checks the rows of "coordinator stale", each as its run, state, old text and new text.
func (s rerunSite) wantStale(want string, flags ...string) {
	s.t.Helper()
	var got []string
	for _, row := range list[bb.Stale](s.site, append([]string{"stale"}, flags...)...) {
		got = append(got, fmt.Sprintf("%s %s %q %q", row.Run, row.State, row.Old, row.New))
	}
	if strings.Join(got, "\n") != want {
		s.t.Errorf("stale lists\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func TestAResultIsStaleOnceWhatItCitesChanges(t *testing.T) {
	s := newShop(t)
	sync := func(name, old, new string) {
		s.edit(name, old, new)
		s.run("import", "--board", "handbook", "handbook")
	}
	first := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "May I return a kettle?")
	s.wantStale("")
	sync("handbook/returns.md", "We sell kettles", "We sell kettles\nand pans\nand cups") // it saw that, and what it cites has moved
	s.wantStale("")

	sync("handbook/returns.md", "30 days", "14 days")
	row := first.id() + ` replaced "Return a kettle within 30 days." "Return a kettle within 14 days."`
	s.wantStale(row)
	s.wantStale(row, "--board", "b")
	s.wantStale(row, "--board", "handbook")
	for _, id := range []string{first.id(), first.Result.ID.String()} {
		s.start("coordinator", "show", id).exits(0).prints(`state +stale`).prints(`\+ Return a kettle within 14 days`)
		s.start("coordinator", "trace", id).exits(0).prints(`is stale`)
	}
	s.start("coordinator", "run", "--team", "team.yaml", "--resume", first.id()).exits(0).says(`is stale`).prints("30 days")

	sync("handbook/returns.md", "14 days", "30 days")
	s.wantStale("")
	must(t, os.Rename(filepath.Join(s.dir, "handbook/returns.md"), filepath.Join(s.dir, "handbook/policy.md")))
	s.run("import", "--board", "handbook", "handbook")
	s.wantStale("")
	sync("handbook/policy.md", "Return a kettle within 30 days.", "")
	s.wantStale(first.id() + ` retracted "Return a kettle within 30 days." ""`)

	s.ends(3, 1, "rerun", "--stale", "--team", "team.yaml") // it gives no result, so the old one is still the last
	s.wantStale(first.id() + ` retracted "Return a kettle within 30 days." ""`)
}

func TestStalenessFollowsFindingsAndDigests(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if !strings.Contains(r.User(), "Find the rule") {
			return llmtest.Reply{Text: "All is well."}
		}
		return llmtest.Reply{Text: deadlineModel(r).Text + strings.Repeat(" That is the rule.", 150)}
	})
	s.write("team.yaml", `name: chain
result: answer
roles:
  finder: {when: {kind: goal}, task: Find the rule., writes: {kind: finding, cite: true}}
  writer: {when: {kind: goal, gather: finding}, task: Answer., budget: 700, sees: {kinds: []}, writes: {kind: answer}}
`)
	s.write("docs/returns.md", "Return a kettle within 30 days.")
	s.write("docs/other.md", "A kettle to return needs its box.")
	first := s.ends(0, -1, "run", "--team", "team.yaml", "--docs", "docs", "May I return a kettle?")
	if len(s.entries(first.Run, bb.KindDigest)) == 0 {
		t.Fatal("the finding was not condensed")
	}
	s.edit("docs/other.md", "box", "lid")
	s.wantStale("", "--sync")

	s.edit("docs/returns.md", "30", "14")
	s.start("coordinator", "stale").exits(0).says("docs has 1 file changed since its board read it, such as returns.md")
	s.start("coordinator", "run", "--team", "team.yaml", "--resume", first.id()).exits(0).says("docs has 1 file changed")
	s.start("coordinator", "rerun", "--stale", "--team", "research").exits(0).says("has 0 stale results")
	s.start("coordinator", "rerun", "--stale", "--team", "team.yaml", "--dry-run").exits(0).prints(`yes +finder .* new or changed: returns.md`)
	s.wantStale("")

	if refreshed := s.ends(0, -1, "rerun", "--stale", "--team", "team.yaml"); !strings.Contains(s.entries(refreshed.Run, "finding")[0].Text, "14 days") {
		t.Error("the folder was not brought in step")
	}
	s.wantStale("")
	s.start("coordinator", "run", "--team", "team.yaml", "--resume", first.id()).exits(0).says("is stale").says("replaced by that of its rerun")
}

func TestStalenessFollowsAQueryToRowsThatItDoesNotList(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if r.Messages[len(r.Messages)-1].Role != "tool" {
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: "query", Arguments: `{"sql":"SELECT count(*) FROM sale"}`}}}
		}
		return llmtest.Reply{Text: "That many [" + r.SourceIDs()[len(r.SourceIDs())-1] + "]."}
	})
	s.write("team.yaml", "name: q\nresult: answer\nreads: [data]\nroles:\n  counter: {when: {kind: goal}, task: Count., tools: [query], writes: {kind: answer, cite: true}}\n")
	var sales strings.Builder
	for i := range 300 {
		fmt.Fprintf(&sales, `{"kind":"sale","key":"s%d","text":"sold %d"}`+"\n", i, i)
	}
	s.write("sales.jsonl", sales.String())
	s.run("import", "--board", "data", "sales.jsonl")
	s.run("post", "--board", "data", "--kind", "memo", "--key", "m", "One.")
	first := s.ends(0, 2, "run", "--team", "team.yaml", "How many?")

	s.run("post", "--board", "data", "--kind", "memo", "--key", "m", "Two.")
	s.wantStale("")
	s.run("post", "--board", "data", "--kind", "sale", "--key", "s250", "returned")
	s.wantStale(first.id() + ` replaced "sold 250" "returned"`)
}

func TestABatchIsStaleOnceItsFilesChange(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(3)
	s.write("team.yaml", contractsTeam)
	first := s.ends(0, 4, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	s.writeContracts(3)
	s.wantStale("")

	s.edit("contracts/c01.md", "101", "7")
	s.wantStale(first.id() + ` replaced "Party 1 pays 101 euros." "Party 1 pays 7 euros."`)
	if resumed := s.ends(0, 0, "run", "--team", "team.yaml", "--resume", first.id()); len(resumed.Stale) != 1 {
		t.Errorf("--resume says that %v is stale", resumed.Stale)
	}
	s.ends(0, 2, "rerun", "--stale", "--team", "team.yaml")
	s.wantStale("")
}

func TestAnOutputThatCitesNothingRestsOnWhatItWasShown(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.User(), "Edit it.") {
			return llmtest.Reply{Text: "Dear customer, a month [" + r.SourceIDs()[len(r.SourceIDs())-1] + "]."}
		}
		return llmtest.Reply{Text: "A month."}
	})
	s.write("team.yaml", `name: two
result: answer
roles:
  drafter: {when: {kind: goal}, task: Draft it., sees: {kinds: [fact]}, writes: {kind: draft}}
  editor: {when: {kind: draft}, task: Edit it., sees: {kinds: [tone], history: false}, writes: {kind: answer, cite: true}}
`)
	s.run("post", "--board", "b", "--kind", "tone", "Say dear when a month or a kettle comes up.")
	s.run("post", "--board", "b", "--kind", "fact", "--key", "days", "A kettle has 30 days.")
	first := s.ends(0, 2, "run", "--team", "team.yaml", "--board", "b", "How long has a kettle?")
	s.run("post", "--board", "b", "--kind", "fact", "--key", "days", "A kettle has 14 days.")
	row := first.id() + ` replaced "A kettle has 30 days." "A kettle has 14 days."`
	s.wantStale(row)
	s.run("prune", "--receipts", "--older-than", "1ns")
	s.wantStale(row)
}

func TestAFollowUpIsStaleOnceTheAnswerBeforeItIsCorrected(t *testing.T) {
	s := newRerunSite(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Thirty days."} })
	s.write("team.yaml", "name: chat\nresult: answer\nroles:\n  clerk: {when: {kind: goal}, task: Answer., sees: {kinds: []}, writes: {kind: answer}}\n")
	first := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "How long?")
	second := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "Say that again.")
	s.run("correct", first.Result.ID.String(), "Ten days.")
	s.wantStale(second.id() + ` replaced "Thirty days." "Ten days."`)
}

func TestStalenessFollowsAnotherRunToABoardThatOnlyThatOneRead(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) == 0 {
			return hashingModel(r)
		}
		if r.Messages[len(r.Messages)-1].Role != "tool" {
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: "query", Arguments: `{"sql":"SELECT count(*) FROM finding"}`}}}
		}
		return llmtest.Reply{Text: "That many [" + r.SourceIDs()[len(r.SourceIDs())-1] + "]."}
	})
	const team = "name: %s\nresult: %s\nreads: [%s]\nroles:\n  clerk: {when: {kind: goal}, task: Answer., sees: {kinds: [%s], history: false}, tools: [%s], writes: {kind: %[2]s, cite: true}}\n"
	s.write("finder.yaml", fmt.Sprintf(team, "finder", "finding", "handbook", "fact", ""))
	s.write("citer.yaml", fmt.Sprintf(team, "citer", "answer", "found", "finding", ""))
	s.write("counter.yaml", fmt.Sprintf(team, "counter", "answer", "found", "finding", "query"))
	s.run("post", "--board", "handbook", "--kind", "fact", "--key", "days", "A kettle has 30 days.")
	found := s.ends(0, 1, "run", "--team", "finder.yaml", "--board", "found", "How long has a kettle?")
	cited := s.ends(0, 1, "run", "--team", "citer.yaml", "What is it that it comes to?")
	var padding strings.Builder // so that the query's result does not list its rows
	for i := range 300 {
		fmt.Fprintf(&padding, `{"kind":"finding","text":"nothing %d"}`+"\n", i)
	}
	s.write("padding.jsonl", padding.String())
	s.run("import", "--board", "found", "padding.jsonl")
	counted := s.ends(0, 2, "run", "--team", "counter.yaml", "How many?")

	s.ends(0, 0, "rerun", found.id())
	s.wantStale("")
	s.run("post", "--board", "handbook", "--kind", "fact", "--key", "days", "A kettle has 14 days.")
	const edit = ` replaced "A kettle has 30 days." "A kettle has 14 days."`
	s.wantStale(cited.id()+edit, "--board", cited.Board)
	s.wantStale(counted.id()+edit, "--board", counted.Board)
	if rows := list[bb.Stale](s.site, "stale", "--board", "handbook"); len(rows) != 3 {
		t.Errorf("the handbook's edit makes %d results stale, want 3", len(rows))
	}

	again := s.ends(0, 1, "rerun", "--stale", "--team", "finder.yaml")
	changed := fmt.Sprintf(" replaced %q %q", found.Result.Content(), again.Result.Content())
	s.wantStale(cited.id() + changed + "\n" + counted.id() + changed)
	s.ends(0, -1, "rerun", cited.id())
	s.ends(0, -1, "rerun", counted.id())
	s.wantStale("")
}

func TestAFollowUpIsStaleOnceARerunChangesTheAnswerBeforeIt(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "It is " + strings.Join(regexp.MustCompile(`\d+ days`).FindAllString(r.User(), 1), "") + "."}
	})
	s.write("team.yaml", "name: chat\nresult: answer\nroles:\n  clerk: {when: {kind: goal}, task: Answer., sees: {kinds: [fact]}, writes: {kind: answer}}\n")
	s.run("post", "--board", "b", "--kind", "fact", "--key", "days", "Kettle: 30 days.")
	first := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "Kettle?")
	s.edit("team.yaml", "[fact]", "[]")
	second := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "Say that again.")
	s.edit("team.yaml", "[]", "[fact]")
	s.ends(0, 0, "rerun", first.id())
	s.wantStale("")

	s.run("post", "--board", "b", "--kind", "fact", "--key", "days", "Kettle: 14 days.")
	s.start("coordinator", "rerun", "--stale", "--team", "team.yaml").exits(0).says("such as that of run " + second.id() + ", are now stale")
	s.wantStale(second.id() + ` replaced "It is 30 days." "It is 14 days."`)
}
