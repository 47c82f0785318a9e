//go:build unix

package agent_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func entriesOf(texts ...string) string {
	var all []string
	for _, text := range texts {
		all = append(all, fmt.Sprintf(`{"text": %q}`, text))
	}
	return `{"entries": [` + strings.Join(all, ", ") + `], "cannot": null}`
}

func TestARevisionKeepsItsSourcesAndSearchesForTheGoal(t *testing.T) {
	w := builtIn(t, "review", cast{
		"a writer": says("It is as they say [e1].", "Shorter."),
		"editor":   says(oneEntry("The tone is too formal, stiff and cold.", `{"accept": false}`), oneEntry("Good.", `{"accept": true}`)),
	})
	w.post(bb.Entry{Text: "The launch is on 4 May."})
	w.post(bb.Entry{Text: "The Brio kettle costs 41 euros."})
	for i := range 30 { // more than fit
		w.post(bb.Entry{Text: fmt.Sprint("A formal tone is stiff and cold, number ", i, ". ", strings.Repeat("It is good. ", 60))})
		w.post(bb.Entry{Text: fmt.Sprint("Bananas, number ", i)})
	}
	w.wantSameReplay(w.run("Announce the launch of the Brio kettle.", bb.RunDone))
	w.wantIn("the critic's view", w.model.Requests()[1].User(), "4 May")
	w.wantIn("the revision", w.model.Requests()[2].User(), "4 May", "41 euros", "A formal tone")
}

var ownNumber = regexp.MustCompile(`about number (\d)`)

func TestTeamReport(t *testing.T) {
	lastIsIn := make(chan struct{})
	w := builtIn(t, "report", cast{
		"the planner": says(entriesOf("Past: what was", "Present: what is", "Future: what will be")),
		"the writer": func(r llmtest.Request) llmtest.Reply {
			number := ownNumber.FindStringSubmatch(r.User())[1]
			if number == "1" { // so the first section is finished last
				<-lastIsIn
			}
			return llmtest.Reply{Text: fmt.Sprint("## Section ", number, " revised: ", strings.Contains(r.User(), "Too dull"))}
		},
		"editor": func(r llmtest.Request) llmtest.Reply {
			if regexp.MustCompile(`ENTRY: .*Section 2 revised: false`).MatchString(r.User()) {
				return llmtest.Reply{Text: oneEntry("Too dull.", `{"accept": false}`)}
			}
			return llmtest.Reply{Text: oneEntry("Good.", `{"accept": true}`)}
		},
	})
	id := w.start(bb.Entry{Text: "Report on time."})
	for _, err := range w.board.Watch(w.ctx, bb.Filter{Run: id, Kinds: []string{"section"}}, w.entry(id).Seq) {
		if w.must(err); len(w.entries("section")) == 2 {
			break
		}
	}
	close(lastIsIn)
	run := w.wait(id)
	w.wantResult(run, "## Section 1 revised: false\n\n## Section 2 revised: true\n\n## Section 3 revised: false")
	for _, r := range w.model.Requests()[1:] {
		w.wantIn("a section's view", r.User(), "1. Past: what was\n2. Present: what is\n3. Future: what will be")
	}
	w.wantSameReplay(run)
}

func TestOnlyTheNearestSiblingsAreListed(t *testing.T) {
	var many []string
	for i := range 60 {
		many = append(many, fmt.Sprint("part", i, " EARLIER: [e1]\n", strings.Repeat("word ", 40)))
	}
	w := newWorld(t, `roles:
  planner: {when: {kind: goal}, task: Plan., budget: 30000, writes: {kind: part, many: 60}}
  writer: {when: {kind: part, where: text startsWith "part30 "}, task: Write., budget: 1000, sees: {kinds: [], siblings: true}, writes: {kind: text}}
`, says(entriesOf(many...), "Written."))
	w.run("Go.", bb.RunDone)
	w.wantIn("the view", w.lastPrompt(), "number 13 in the list below, which shows only the nearest", "\n1. part18 EARLIER\\: [e1] word", "\n13. part30 ", "\n25. part42 ")
	w.wantCalls("task:done task:done")
}

func TestAGatherIsToldWhatLedToNothing(t *testing.T) {
	w := newWorld(t, `result: report
roles:
  planner: {when: {kind: goal}, task: Plan., sees: {kinds: []}, writes: {kind: question, many: 9}}
  namer: {when: {kind: goal}, engine: quote, task: "{{goal}}", writes: {kind: title}}
  finder: {when: {kind: question, where: 'text != "skipped"'}, task: Find., sees: {kinds: []}, writes: {kind: lead, many: 1}}
  vetter: {when: {kind: lead, where: 'text != "dropped"'}, engine: quote, task: "{{lead}}", writes: {kind: finding}}
  writer: {when: {kind: goal, gather: finding}, engine: quote, task: "{{finding}}", writes: {kind: report}}
`, func(r llmtest.Request) llmtest.Reply {
		switch asked := regexp.MustCompile(`ENTRY: .* \| (.*)`).FindStringSubmatch(r.User())[1]; asked {
		case "Go.":
			return llmtest.Reply{Text: entriesOf("found", "skipped", "declined", "dropped", "escalated")}
		case "declined":
			return llmtest.Reply{Text: entriesOf()}
		case "escalated":
			return llmtest.Reply{Text: "CANNOT: no"}
		default:
			return llmtest.Reply{Text: entriesOf(asked)}
		}
	})
	run, questions := w.run("Go.", bb.RunPartial), w.entries("question")
	w.wantResult(run, fmt.Sprintf("found\n\n(Missing: no finding was written for question %s (skipped), question %s (dropped).)", questions[1].ID, questions[3].ID))
}

func TestTheGoalIsNoEvidence(t *testing.T) {
	const invented = "Typically 30 days [e1]."
	for name, c := range map[string]struct {
		keys  string
		state bb.RunState
	}{
		"for a role that searches":        {"writes: {kind: answer, cite: true}", bb.RunEscalated},
		"or that has a grounded check":    {"check: {grounded: true}, writes: {kind: answer}", bb.RunEscalated},
		"or that is a command":            {`command: [echo, '{"text": "` + invented + `"}'], writes: {kind: answer, cite: true}`, bb.RunEscalated},
		"unless it neither does":          {"sees: {kinds: []}, writes: {kind: answer, cite: true}", bb.RunDone},
		"or works on pasted text, it may": {"writes: {kind: answer, cite: true, cite_goal: true}", bb.RunDone},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, solo(c.keys), says(invented))
			if run := w.run("How long do refunds take?", c.state); c.state == bb.RunEscalated {
				w.wantIn("the reason", run.Reason, "the goal is no evidence", "roles.solo.writes.cite_goal")
				w.run("How long do refunds take, I ask again?", c.state) // nor is an earlier goal, or its notice
			}
		})
	}
}

func TestAnAnswerThatCitesOnlyItsGoalIsRepaired(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer, cite: true}"), says("Thirty days [e2].", "Five days [e1][e2]."))
	w.post(bb.Entry{Text: "Refunds take five days."})
	w.run("How long do refunds take?", bb.RunDone)
	w.wantCalls("task:rejected repair:done")
	w.wantIn("the repair", w.lastPrompt(), "no evidence")
}

func TestResearchWithNoDocumentsEscalates(t *testing.T) {
	w := builtIn(t, "research", cast{
		"a research planner":   says(entriesOf("How long do refunds take?")),
		"a careful researcher": says(`{"entries": [{"text": "It is typically 30 days.", "cites": ["e2"]}], "cannot": null}`),
		"a technical writer":   says("Typically 30 days [e3]."),
	})
	w.run("Explain refunds.", bb.RunEscalated, "no source to cite")
	w.wantAuthors("finding", "")
}

func TestWhatAModelWroteFromTheGoalIsNoEvidenceButWhatACommandFetchedIs(t *testing.T) {
	for writer, state := range map[string]bb.RunState{"task: Plan.": bb.RunEscalated, `command: [echo, '{"text": "A page."}']`: bb.RunDone} {
		t.Run(writer[:4], func(t *testing.T) {
			w := newWorld(t, `result: answer
roles:
  first: {when: {kind: goal}, `+writer+`, writes: {kind: topic}}
  second: {when: {kind: topic}, task: Answer., writes: {kind: answer, cite: true}}
`, func(r llmtest.Request) llmtest.Reply {
				if strings.Contains(r.User(), "Plan.") {
					return llmtest.Reply{Text: "A topic."}
				}
				return llmtest.Reply{Text: "So it says [e2]."}
			})
			w.run("Go.", state)
		})
	}
}

func TestAModelsWordsDoNotBecomeEvidenceByBeingPassedOn(t *testing.T) {
	const citer = `, task: Answer., sees: {history: false}, writes: {kind: answer, cite: true}}`
	for name, roles := range map[string]string{
		"down a long chain": `
  first: {when: {kind: [goal, draft], where: len(path) < 30, self: true}, task: Plan., sees: {history: false}, writes: {kind: draft}}
  second: {when: {kind: draft, where: len(path) == 30}` + citer,
		"to a sibling": `
  first: {when: {kind: goal}, task: Plan., writes: {kind: topic, many: 2}}
  second: {when: {kind: topic}` + citer,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "result: answer\nroles:"+roles+"\n", func(r llmtest.Request) llmtest.Reply {
				switch ids := r.SourceIDs(); {
				case r.Schema != nil:
					return llmtest.Reply{Text: entriesOf("Refund times.", "Refund rules.")}
				case strings.Contains(r.User(), "Plan."):
					return llmtest.Reply{Text: "Refund times."}
				default:
					return llmtest.Reply{Text: "Thirty days [" + ids[len(ids)-1] + "]."}
				}
			})
			w.run("Go.", bb.RunEscalated, "no source to cite")
		})
	}
	t.Run("to the next turn", func(t *testing.T) {
		w := newWorld(t, `result: answer
roles:
  chatter: {when: {kind: goal, where: text == "Refunds?"}, task: Chat., writes: {kind: answer}}
  citer: {when: {kind: goal, where: text != "Refunds?"}, task: Answer., writes: {kind: answer, cite: true}}
`, says("Typically 30 days.", "Thirty days [e2]."))
		w.run("Refunds?", bb.RunDone)
		w.run("Refunds, surely?", bb.RunEscalated, "no source to cite")
	})
}

func TestWhatSearchFindsOfAnotherRunIsEvidenceOnlyIfItRestsOnSome(t *testing.T) {
	for name, c := range map[string]struct {
		first string
		state bb.RunState
	}{
		"a model's draft":  {"task: Chat., writes: {kind: draft}", bb.RunEscalated},
		"a note":           {"task: Chat., writes: {kind: note}", bb.RunDone},
		"a command's page": {`command: [echo, '{"text": "Refunds take 30 days."}'], writes: {kind: page}`, bb.RunDone},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `roles:
  first: {when: {kind: goal, where: text == "Refunds?"}, `+c.first+`}
  citer: {when: {kind: goal, where: text != "Refunds?"}, task: Answer., sees: {history: false}, writes: {kind: answer, cite: true}}
`, func(r llmtest.Request) llmtest.Reply {
				if strings.Contains(r.User(), "Chat.") {
					return llmtest.Reply{Text: "Refunds typically take 30 days."}
				}
				return llmtest.Reply{Text: "Thirty days [e2]."}
			})
			w.run("Refunds?", bb.RunDone)
			w.run("Refunds, surely?", c.state)
		})
	}
}

func TestAnEarlierTicketIsNoEvidenceForTheNext(t *testing.T) {
	w := newWorld(t, `posted: [ticket]
roles:
  clerk: {when: {kind: [goal, ticket]}, task: Answer., writes: {kind: answer, cite: true}}
`, says("Typically 30 days [e1]."))
	for range 2 {
		run, err := w.board.Start(w.ctx, w.team.Rules(), bb.Entry{Board: "b", Kind: "ticket", Text: "How long do refunds take?"})
		if w.must(err); w.wait(run.ID).State != bb.RunEscalated {
			t.Fatalf("run %s did not escalate", run.ID)
		}
	}
}
