//go:build unix

package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/replay"
)

func TestARerunPaysOnlyForWhatChanged(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(20)
	s.write("team.yaml", contractsTeam)
	first := s.ends(0, 21, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")

	same := s.ends(0, 0, "rerun", first.id())
	if outcome(same) != outcome(first) || same.Usage != (bb.Usage{}) || same.Saved.Tokens() != first.Usage.Tokens() || math.Abs(same.Saved.Cost-first.Usage.Cost) > 1e-9 || same.Outputs.Same != 21 {
		t.Errorf("the first run used %+v and gave %s\nthe rerun used %+v, saved %+v and gave %s", first.Usage, outcome(first), same.Usage, same.Saved, outcome(same))
	}
	for _, c := range list[bb.Call](s.site, "calls", "--run", same.id()) {
		if was := decode[bb.Receipt](t, s.run("show", c.Reuses.String(), "--json")); was.Run != first.Run || was.Role != c.Role {
			t.Errorf("%s reuses %+v", c.ID, was.Call)
		}
	}
	for _, row := range s.entries(same.Run, "row") {
		if cited := decode[bb.Entry](t, s.run("show", row.Cites[0].String(), "--json")); cited.Scope != row.Scope {
			t.Errorf("%s of scope %s cites %s of scope %s", row.ID, row.Scope, cited.ID, cited.Scope)
		}
	}
	s.run("replay", same.id(), "--team", "team.yaml")

	s.edit("team.yaml", "Sum it up.", "Sum it up briefly.")
	prompt := s.ends(0, 1, "rerun", same.id())

	s.edit("contracts/c07.md", "107", "9000")
	plan := decode[replay.Plan](t, s.run("rerun", prompt.id(), "--dry-run", "--json"))
	if got := fmt.Sprint(plan.Saved.Calls, plan.Redone[0].On, plan.Redone[0].Maybe, plan.Redone[1].Role, plan.Redone[1].Maybe); len(plan.Redone) != 2 || got != "19contracts/c07.mdfalsereportertrue" {
		t.Errorf("the plan is %+v", plan)
	}
	if runs := list[bb.Run](s.site, "runs"); len(runs) != 3 || len(s.model.Requests()) != 22 {
		t.Errorf("a dry run left %d runs, and %d calls have been made", len(runs), len(s.model.Requests()))
	}
	document := s.ends(0, 2, "rerun", prompt.id(), "--team", "team.yaml", "--each", "contracts")
	if c := document.Outputs; c.Same != 19 || c.Changed != 2 || c.Outputs[0].Item != "contracts/c07.md" || c.Outputs[1].Entry != document.Result.ID {
		t.Errorf("the outputs are %+v", c)
	}

	if rows, hits := s.run("query", "--board", first.Board, "SELECT count(*) AS n FROM row", "--json"), list[bb.Hit](s.site, "search", "--board", first.Board, "--kind", "passage", "pays"); !strings.Contains(rows, `"n":20`) || len(hits) != 20 {
		t.Errorf("with the runs that are replaced, the board has the rows %s and %d passages", rows, len(hits))
	}

	s.ends(0, 0, "rerun", first.id()) // it has the later reruns' calls too
	s.ends(0, 21, "rerun", document.id(), "--fresh")
	s.edit("team.yaml", "model: {", "model: {temperature: 0.5, ")
	s.ends(0, 21, "rerun", document.id())
	s.edit("team.yaml", "model: {", "model: {name: other, ")
	s.ends(0, 21, "rerun", document.id())
	s.run("verify")
}

func TestARerunOfTheBuiltInTeamsCostsNothing(t *testing.T) {
	for team, flag := range map[string]string{"extract": "--each", "research": "--docs", "chat": "--docs", "quotes": "--docs"} {
		t.Run(team, func(t *testing.T) {
			s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
				reply := hashingModel(r)
				reply.Text = strings.Replace(reply.Text, `"data":{`, `"data":{"title":null,"date":null,"parties":[],"currency":null,`, 1)
				reply.Text = strings.Replace(reply.Text, `It comes to`, `What the party pays comes to`, 1)
				return reply
			})
			s.writeContracts(5)
			first := s.ends(0, -1, "run", "--team", team, flag, "contracts", "What is it that a party pays?")
			if again := s.ends(0, 0, "rerun", first.id()); outcome(again) != outcome(first) {
				t.Errorf("the rerun gave %s, want %s", outcome(again), outcome(first))
			}
		})
	}
}

// The server counts a third more than we do, which an agent learns from its first reply, and ids gain a digit.
func TestDigestsAndChecksAreReusedByOtherAgents(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		reply := hashingModel(r)
		reply.PromptTokens = len(r.Prompt()) * 4 / 9
		reply.Text = strings.Replace(reply.Text, `"grounded": false`, `"grounded": true`, 1)
		return reply
	})
	s.writeContracts(200)
	s.write("team.yaml", strings.Replace(contractsTeam, "    writes: {kind: report}", "    budget: 1500\n    check: {grounded: true}\n    writes: {kind: report, cite: true}", 1))
	first := s.ends(0, -1, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	digests := len(s.entries(first.Run, bb.KindDigest))
	if digests < 8 {
		t.Fatalf("there are only %d digests", digests)
	}

	s.serve()
	s.start("agent", "--team", "team.yaml", "--role", "clerk")
	s.start("agent", "--team", "team.yaml", "--role", "reporter")
	same := s.ends(0, 0, "rerun", first.id(), "--slots", "0")
	if outcome(same) != outcome(first) || same.Result.ID < 1000 {
		t.Errorf("the rerun gave %s as %s, want %s", outcome(same), same.Result.ID, outcome(first))
	}
	s.edit("contracts/c03.md", "103", "123456789012345678901234567890")
	if edited := s.ends(0, -1, "rerun", same.id(), "--slots", "0"); edited.Usage.Calls > 6 {
		t.Errorf("one edit took %d calls, of a run with %d digests", edited.Usage.Calls, digests)
	}
}

func TestAnItemsViewDoesNotShift(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(6)
	s.write("team.yaml", contractsTeam)
	rows := func(r printedResult) (texts string) {
		for _, row := range s.entries(r.Run, "row") {
			if !strings.Contains(row.Scope, "/a.md") {
				texts += anyID.ReplaceAllString(row.Content(), "") + "\n"
			}
		}
		return texts
	}
	args := []string{"run", "--team", "team.yaml", "--board", "b", "--slots", "1", "--each", "contracts", "Who pays?"}
	first := s.ends(0, 7, args...)
	s.write("contracts/a.md", "Party 3 pays 1 euros.")
	if repeat := s.ends(0, 8, args...); rows(repeat) != rows(first) {
		t.Errorf("a repeat gave\n%swant\n%s", rows(repeat), rows(first))
	}
	s.ends(0, 2, "rerun", first.id())
}

const shopTeam = `name: shop
result: answer
reads: [handbook]
roles:
  clerk: {when: {kind: goal}, task: Answer., writes: {kind: answer, cite: true}}
`

// deadlineModel answers from the passage that has a number of days.
func deadlineModel(r llmtest.Request) llmtest.Reply {
	if found := daysShown.FindStringSubmatch(r.Prompt()); found != nil {
		return llmtest.Reply{Text: fmt.Sprintf("You have %s days (%s).", found[2], found[1])}
	}
	return llmtest.Reply{Text: "CANNOT: no passage says."}
}

func newShop(t *testing.T) rerunSite {
	s := newRerunSite(t, deadlineModel)
	s.write("team.yaml", shopTeam)
	s.write("handbook/returns.md", "# Shop\n\nWe sell kettles, and take a return.\n\n# Returns\n\nReturn a kettle within 30 days.\n")
	s.run("import", "--board", "handbook", "handbook")
	return s
}

func TestARerunTakesItsPlaceInAConversation(t *testing.T) {
	s := newShop(t)
	ask := func(goal string) printedResult {
		return s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "--scope", "ann", goal)
	}
	lastPrompt := func() string { return s.model.Requests()[len(s.model.Requests())-1].Prompt() }
	first, second := ask("May I return a kettle?"), ask("Really, may I return the kettle?")
	s.ends(0, 0, "rerun", first.id())
	second = s.ends(0, 0, "rerun", second.id())

	s.edit("handbook/returns.md", "30 days", "14 days")
	s.run("import", "--board", "handbook", "handbook")
	s.ends(0, 1, "rerun", first.id())
	if prompt := lastPrompt(); strings.Contains(prompt, "30 days") || strings.Contains(prompt, "Really") {
		t.Errorf("the rerun saw what it replaces, or a later turn:\n%s", prompt)
	}
	ask("And a third kettle to return?")
	if prompt := anyID.ReplaceAllString(lastPrompt(), ""); !inOrder(prompt, "May I return", "You have 14 days", "Really", "(stale: ", "You have 30 days") ||
		strings.Count(prompt, "You have") != 2 || strings.Count(prompt, "(stale") != 1 {
		t.Errorf("a later turn saw:\n%s", prompt)
	}
	s.run("replay", second.id(), "--team", "team.yaml")

	before := len(s.model.Requests())
	other := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "--scope", "bob", "May I return a kettle?")
	if other.Saved != nil || len(s.model.Requests()) != before+1 {
		t.Error("another scope reused a call")
	}
}

func inOrder(text string, phrases ...string) (found bool) {
	for _, phrase := range phrases {
		if _, text, found = strings.Cut(text, phrase); !found {
			break
		}
	}
	return found
}

func TestAReplyThatNamesAMovedLineIsNotReused(t *testing.T) {
	s := newShop(t)
	first := s.ends(0, 1, "run", "--team", "team.yaml", "May I return a kettle?")
	s.edit("handbook/returns.md", "# Shop", "\n\n\n# Shop")
	s.run("import", "--board", "handbook", "handbook")
	s.ends(0, 0, "rerun", first.id())

	s.model = llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: deadlineModel(r).Text + " See " + strings.Join(labelLine.FindAllString(r.Prompt(), -1), " and ")}
	})
	s.site = s.with("OPENAI_BASE_URL=" + s.model.URL)
	naming := s.ends(0, 1, "rerun", first.id())
	s.ends(0, 0, "rerun", naming.id())
	s.edit("handbook/returns.md", "# Shop", "\n\n\n# Shop")
	s.run("import", "--board", "handbook", "handbook")
	s.ends(0, 1, "rerun", naming.id())
}

func TestARerunOfAnOldTurnLeavesNewerFactsAlone(t *testing.T) {
	s := newRerunSite(t, func(r llmtest.Request) llmtest.Reply {
		_, said, _ := strings.Cut(r.User(), "I live in ")
		key := "city"
		if strings.Contains(r.User(), "Note the town") {
			key = "town"
		}
		return llmtest.Reply{Text: fmt.Sprintf(`{"entries": [{"text": %q, "key": %q}], "cannot": null}`, strings.Fields(said)[0], key)}
	})
	s.write("team.yaml", "name: x\nroles:\n  noter: {when: {kind: goal}, task: Note it., sees: {kinds: [], history: false}, writes: {kind: fact, keyed: true}}\n")
	want := func(facts string) {
		t.Helper()
		if got := s.run("query", "--board", "b", "SELECT group_concat(key || '=' || text) AS facts FROM fact WHERE key <> ''", "--json"); !strings.Contains(got, `"`+facts+`"`) {
			t.Errorf("the facts are %s, want %s", got, facts)
		}
	}
	first := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "I live in Paris")
	second := s.ends(0, 1, "run", "--team", "team.yaml", "--board", "b", "I live in Rome")
	s.ends(0, 0, "rerun", second.id())
	s.ends(0, 0, "rerun", first.id())
	want("city=Rome")
	s.edit("team.yaml", "Note it", "Note the town")
	s.ends(0, 1, "rerun", second.id())
	if want("town=Rome"); strings.Contains(s.run("ls", "--board", "b", "--key", "city"), "Rome") {
		t.Error("a key that only the replaced run wrote is still current")
	}
	s.run("verify")
}

func TestARerunNamesWhatItLacks(t *testing.T) {
	s := newRerunSite(t, hashingModel)
	s.writeContracts(2)
	s.write("team.yaml", contractsTeam)
	s.start("coordinator", "rerun", "e1").exits(1).says("there is no board")
	first := s.ends(0, 3, "run", "--team", "team.yaml", "--each", "contracts", "Who pays?")
	s.start("coordinator", "rerun").exits(2).says("give the id of a run")
	s.start("coordinator", "rerun", "--stale").exits(2).says("needs the team")
	s.start("coordinator", "rerun", "e2").exits(1).says("there is no run e2")

	s.write("elsewhere/.keep", "")
	site{t, filepath.Join(s.dir, "elsewhere"), s.env}.start("coordinator", "rerun", "e1", "--dir", "../.chilpan").exits(0).says("0 calls")

	must(t, os.Rename(filepath.Join(s.dir, "contracts"), filepath.Join(s.dir, "moved")))
	s.start("coordinator", "rerun", first.id()).exits(2).says(`no file or folder "contracts"; run e1 took its items from there`)

	must(t, os.Remove(filepath.Join(s.dir, ".chilpan", "origins.jsonl")))
	s.start("coordinator", "rerun", first.id()).exits(2).says("name it with --team")
	s.start("coordinator", "rerun", first.id(), "--team", "team.yaml").exits(0).says("Its items are as run e9 had them").says("0 calls")
}

const editedTeam = `name: edited
result: report
roles:
  clerk:
    when: {kind: item}
    task: Give the amount. CLERK0
    budget: 900
    check: {grounded: true, revisions: 3, budget: 2000}
    writes:
      kind: row
      cite: true
      schema: {type: object, properties: {amount: {type: number}}, required: [amount]}
  counter:
    when: {kind: goal, gather: row}
    task: Add them up. COUNTER0
    tools: [query]
    sees: {kinds: []}
    writes: {kind: total}
  reporter:
    when: {kind: goal, gather: [row, total]}
    task: Sum it up. REPORTER0
    budget: 800
    sees: {kinds: [passage]}
    writes: {kind: report, cite: true}
`

func TestARerunAlwaysEqualsAFreshRun(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 16))
			s := newRerunSite(t, hashingModel)
			words := strings.Fields("party pays notice kettle within days euros shall e4 [e7] \"e12\" Zürich 계약 term")
			paragraph := func() string {
				text := fmt.Sprint("Party pays ", random.IntN(1000))
				for range 5 + random.IntN(60) {
					text += " " + words[random.IntN(len(words))]
				}
				return text + "."
			}
			files := map[string][]string{}
			var names []string
			save := func(name string, paragraphs []string) {
				files[name] = paragraphs
				s.write(name, strings.Join(paragraphs, "\n\n"))
			}
			add := func(folder string, paragraphs int) {
				name := fmt.Sprintf("%s/f%d.md", folder, len(names)+random.IntN(9)*100)
				names = append(names, name)
				for i := range paragraphs {
					save(name, append(files[name], fmt.Sprintf("# Part %d\n\n%s", i, paragraph())))
				}
			}
			add("contracts", 45) // too long for one call
			add("docs", 6)
			add("docs", 3)
			for range 9 {
				add("contracts", 1+random.IntN(2))
			}
			s.write("team.yaml", editedTeam)

			args := []string{"--team", "team.yaml", "--each", "contracts", "--docs", "docs"}
			finish := func(args ...string) printedResult {
				p := s.start("coordinator", append(args, "--json")...)
				eventually(t, "the run to end", p.ended)
				return decode[printedResult](t, p.stdout.String())
			}
			last, reused := finish(append([]string{"run", "Who pays?"}, args...)...), 0
			for step := range 6 {
				for range 1 + random.IntN(2) {
					name := names[random.IntN(len(names))]
					switch kind, at := random.IntN(7), random.IntN(len(files[name])); kind {
					case 0:
						role := []string{"CLERK", "COUNTER", "REPORTER"}[random.IntN(3)]
						s.edit("team.yaml", role, role+fmt.Sprint(step))
					case 1:
						add([]string{"contracts", "docs"}[random.IntN(2)], 1)
					case 2:
						save(name, append([]string{"\n"}, files[name]...)) // which only moves its lines
					case 3:
						if strings.HasPrefix(name, "contracts/") {
							must(t, os.RemoveAll(filepath.Join(s.dir, name)))
						}
					default:
						files[name][at] = paragraph()
						save(name, files[name])
					}
				}
				last = finish("rerun", last.id())
				fresh := finish(append([]string{"run", "Who pays?"}, args...)...)
				if reused += last.Saved.Calls; outcome(last) != outcome(fresh) || last.Result == nil {
					t.Fatalf("after edit %d the rerun gave\n%s\nand a fresh run\n%s\n%s", step, outcome(last), outcome(fresh), fresh.Reason)
				}
			}
			if reused < 60 {
				t.Errorf("only %d calls were reused, which proves little", reused)
			}
		})
	}
}
