package agent_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// A cast gives a script for each role, by a phrase of its system message.
type cast map[string]script

var nameAndModel = regexp.MustCompile(`(?m)^(name|model):.*\n(  .*\n)*`)

// builtIn starts a built-in team, changed only in its name and model.
func builtIn(t *testing.T, name string, c cast) *world {
	t.Helper()
	source, _ := configs.Team(name)
	return newWorld(t, nameAndModel.ReplaceAllString(string(source), ""), func(r llmtest.Request) llmtest.Reply {
		for phrase, s := range c {
			if strings.Contains(r.System(), phrase) {
				return s(r)
			}
		}
		t.Errorf("no script for:\n%s", r.System())
		return llmtest.Reply{Status: 400}
	})
}

// oneEntry is a structured reply.
func oneEntry(text, data string) string {
	return fmt.Sprintf(`{"entries": [{"text": %q, "data": %s}], "cannot": null}`, text, data)
}

func (w *world) wantResult(run bb.Run, text string) {
	w.Helper()
	if got := w.entry(run.Result).Text; got != text {
		w.Errorf("the result is %q, want %q", got, text)
	}
}

func (w *world) wantAuthors(kind, want string) {
	w.Helper()
	var authors []string
	for _, e := range w.entries(kind) {
		authors = append(authors, e.Author)
	}
	if got := strings.Join(authors, " "); got != want {
		w.Errorf("the authors of each %s are %q, want %q", kind, got, want)
	}
}

func (w *world) lastPrompt() string {
	requests := w.model.Requests()
	return requests[len(requests)-1].Prompt()
}

func TestTeamResearch(t *testing.T) {
	w := builtIn(t, "research", cast{
		"a research planner": says(`{"entries": [{"text": "How long is a lease?"}, {"text": "Who owns the file?"}], "cannot": null}`),
		"a careful researcher": func(r llmtest.Request) llmtest.Reply {
			if strings.Contains(r.User(), "Who owns") {
				return llmtest.Reply{Text: `{"entries": [], "cannot": null}`}
			}
			return llmtest.Reply{Text: `{"entries": [{"text": "It runs out after fifteen seconds.", "cites": ["e1"]}], "cannot": null}`}
		},
		"a technical writer": func(r llmtest.Request) llmtest.Reply {
			return llmtest.Reply{Text: "Fifteen seconds [" + r.SourceIDs()[0] + "]."}
		},
	})
	passage := w.post(bb.Entry{Text: "A lease is fifteen seconds long."})
	run := w.run("Explain leases.", bb.RunDone)
	w.wantAuthors("finding", "researcher")
	finding := w.entries("finding")[0]
	if answer := w.entry(run.Result); !slices.Contains(answer.Cites, finding.ID) || !slices.Contains(finding.Cites, passage.ID) {
		t.Errorf("the answer cites %v and the finding %v", answer.Cites, finding.Cites)
	}
}

func TestTeamChat(t *testing.T) {
	w := builtIn(t, "chat", cast{"assistant": says("Hello, Mina.", "You are Mina.")})
	w.run("Call me Mina.", bb.RunDone)
	w.wantResult(w.run("Who am I?", bb.RunDone), "You are Mina.")
	w.wantIn("the second turn", w.lastPrompt(), "Call me Mina.", "Hello, Mina.")
}

func TestTeamReview(t *testing.T) {
	accept, reject := oneEntry("Good.", `{"accept": true}`), oneEntry("Too dull.", `{"accept": false}`)
	drafts := []string{"One.", "# Two\n\n> \"Exactly\" {{draft}} $1 [e1]", "Three."}
	for rounds := 1; rounds <= 3; rounds++ {
		t.Run(fmt.Sprint("accepted in round ", rounds), func(t *testing.T) {
			w := builtIn(t, "review", cast{"a writer": says(drafts...), "editor": says(append(slices.Repeat([]string{reject}, rounds-1), accept)...)})
			run := w.run("Write a slogan.", bb.RunDone)
			w.wantResult(run, drafts[rounds-1])
			w.wantCalls(strings.TrimSpace(strings.Repeat("task:done ", 2*rounds)))
			if got, want := w.entry(run.Result).Cites, w.entries("draft")[rounds-1].Cites; !slices.Equal(got, want) {
				t.Errorf("the result cites %v, and its draft %v", got, want)
			}
		})
	}
	t.Run("never accepted", func(t *testing.T) {
		w := builtIn(t, "review", cast{"a writer": says(drafts...), "editor": says(reject, reject, oneEntry("Still dull.", `{"accept": false}`))})
		w.run("Write a slogan.", bb.RunEscalated, "rejected all three drafts. The last critique: Still dull.")
		w.wantAuthors("draft", "writer writer writer")
		w.wantAuthors("answer", "")
		w.wantIn("the first revision", w.model.Requests()[2].Prompt(), "Write a slogan.", "One.", "Too dull.")
	})
	t.Run("an unreadable critique", func(t *testing.T) {
		w := builtIn(t, "review", cast{"a writer": says(drafts...), "editor": says("Looks fine!")})
		w.run("Write a slogan.", bb.RunFailed, "critic")
	})
}

func TestTeamDebate(t *testing.T) {
	for picks, speakers := range map[string]string{
		"nobody":         "pro con",
		"con pro nobody": "pro con con pro",
		"pro":            "pro con pro pro pro pro", // a moderator that never stops
	} {
		t.Run(picks, func(t *testing.T) {
			var floors []string
			for next := range strings.FieldsSeq(picks) {
				floors = append(floors, oneEntry("Go on.", `{"next": "`+next+`"}`))
			}
			w := builtIn(t, "debate", cast{
				"You are pro": says("For 1.", "For 2.", "For 3."), "You are con": says("Against 1.", "Against 2."),
				"the moderator": says(floors...), "the judge": says(oneEntry("Con was sharper.", `{"winner": "con"}`)),
			})
			var decision struct{ Winner string }
			w.must(json.Unmarshal(w.entry(w.run("Tabs beat spaces.", bb.RunDone).Result).Data, &decision))
			if decision.Winner != "con" {
				t.Errorf("the winner is %q", decision.Winner)
			}
			w.wantAuthors("argument", speakers)
			for _, argument := range w.entries("argument") {
				w.wantIn("the judge's view", w.lastPrompt(), argument.Text)
			}
		})
	}
}

func TestTeamTriage(t *testing.T) {
	const decline = `{"entries": [], "cannot": null}`
	refund, restart := oneEntry("We will refund it.", "null"), oneEntry("Restart it.", "null")

	t.Run("one looks it up and volunteers", func(t *testing.T) {
		search := llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "1", Name: "board_search", Arguments: `{"query": "invoice"}`}}}
		w := builtIn(t, "triage", cast{"billing specialist": inTurn(search, llmtest.Reply{Text: refund}), "technical specialist": says(decline)})
		w.post(bb.Entry{Scope: "acme", Text: "Invoice 17 is for Acme."})
		w.post(bb.Entry{Scope: "globex", Text: "Invoice 18 is for Globex."})
		run := w.wait(w.start(bb.Entry{Scope: "acme", Text: "I paid twice."}))
		if run.State != bb.RunDone {
			t.Fatalf("the run is %s (%s)", run.State, run.Reason)
		}
		w.wantResult(run, "We will refund it.")
		var seen string
		for _, r := range w.model.Requests() {
			seen += r.Prompt()
		}
		if !strings.Contains(seen, "Invoice 17") || strings.Contains(seen, "Globex") {
			t.Errorf("the tool must find this customer's invoice and no other:\n%s", seen)
		}
	})
	t.Run("both volunteer", func(t *testing.T) {
		w := builtIn(t, "triage", cast{"billing specialist": says(refund), "technical specialist": says(restart)})
		w.wantIn("the result", w.entry(w.run("It crashed and I paid twice.", bb.RunDone).Result).Text, "We will refund it.", "Restart it.")
	})
	t.Run("both decline", func(t *testing.T) {
		w := builtIn(t, "triage", cast{"specialist": says(decline)})
		w.run("Write me a poem.", bb.RunEscalated, "nobody wrote any reply")
	})
}

func TestTeamStarter(t *testing.T) {
	w := builtIn(t, "starter", cast{
		"analyst":   says("A lease lasts a year [e1].", "A lease lasts fifteen seconds [e1]."),
		"You check": says(`{"reasons": "No year.", "grounded": false, "compliant": true}`, `{"reasons": "", "grounded": true, "compliant": true}`),
	})
	w.post(bb.Entry{Text: "A lease is fifteen seconds long."})
	w.wantResult(w.run("How long is a lease?", bb.RunDone), "A lease lasts fifteen seconds [e1].")
}

func TestBlanksKeepToWhatARoleWrites(t *testing.T) {
	w := newWorld(t, "result: answer\nroles:\n  echo: {when: {kind: goal}, engine: quote, task: '{{ goal }} {{goal}}', writes: {kind: answer, words: [3, 5]}}", says())
	w.wantResult(w.run("CANNOT: stop", bb.RunDone), "CANNOT: stop CANNOT: stop")
	w.run("Short.", bb.RunFailed, "roles.echo.writes", "words, and has 2")
}

// Current hosted models answer 400 to a request that has one.
func TestNoBuiltInTeamSetsATemperature(t *testing.T) {
	for _, name := range configs.Teams() {
		if source, _ := configs.Team(name); strings.Contains(string(source), "temperature") {
			t.Errorf("team %s sets a temperature", name)
		}
	}
}
