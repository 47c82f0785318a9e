//go:build unix

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/nettest"
)

const apiKey = "sk-test-0123456789abcdef"

// research plays the roles of the built-in team.
func research(r llmtest.Request) llmtest.Reply {
	reply := llmtest.Reply{PromptTokens: 100, CompletionTokens: 10}
	switch sources := r.SourceIDs(); {
	case strings.Contains(r.System(), "planner"):
		reply.Text = `{"entries": [{"text": "How long do refunds take?"}, {"text": "When do parcels ship?"}], "cannot": null}`
	case len(sources) == 0:
		reply.Text = "CANNOT: there are no sources"
	case strings.Contains(r.System(), "researcher"):
		reply.Text = `{"entries": [{"text": "The handbook gives a number of days.", "cites": ["` + strings.Join(sources, `", "`) + `"]}], "cannot": null}`
	default:
		reply.Text = "It takes days [" + strings.Join(sources, "] [") + "]."
	}
	return reply
}

func TestResearch(t *testing.T) {
	model := llmtest.New(t, research)
	s := newSite(t).with("OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY="+apiKey)
	s.write("docs/refunds.md", "# Refunds\n\nRefunds take five days <at most> & cost nothing.\n")
	s.write("docs/shipping.md", "# Shipping\n\n\nParcels ship on Mondays.\n")

	run := s.start("coordinator", "run", "--docs", "docs", "--json", "Tell me about refunds and parcels.").exits(0)
	run.says(`planner +started`).says(`writer +done`).says(`done \(4 tasks, 4 calls, \d+ tokens`)
	if said := run.stderr.String(); strings.ContainsAny(said, "\x1b\r") || strings.Contains(said, "No model") {
		t.Errorf("progress is not plain lines of a run with a model: %q", said)
	}
	run.prints(`\A\{"run":"e\d+","board":"[^"]+","state":"done","reason":"[^"]+","result":\{"id":"e\d+".*\}\n\z`)
	run.prints(`"kind":"answer","text":"It takes days`)
	run.prints(`"usage":\{"calls":4,"prompt_tokens":400,"completion_tokens":40,"unreported_tokens":\d+\}`)
	run.prints(`"source":"docs/refunds.md","line":3`).prints(`"source":"docs/shipping.md","line":4`)

	var received []string
	for _, r := range model.Requests() {
		received = append(received, string(r.Body))
		match(t, r.Header.Get("Authorization"), "^Bearer "+apiKey+"$")
	}
	calls := list[bb.Call](s, "calls", "--run", run.runID())
	if len(calls) != 4 || len(received) != 4 {
		t.Fatalf("%d calls are listed and %d were received, want 4", len(calls), len(received))
	}
	for _, call := range calls {
		body := s.run("show", call.ID.String(), "--request")
		i := slices.Index(received, body)
		if i < 0 || call.State != bb.CallDone {
			t.Fatalf("call %s is %s, and the server must have got exactly:\n%s", call.ID, call.State, body)
		}
		received = slices.Delete(received, i, i+1)
	}
	match(t, s.run("calls"), `^c1 +t\d+ +planner +task +done +100 +10 +2000 `)
	match(t, s.run("show", "c2"), `(?s)BUDGET OF 2500\nsystem +\d+.*^e\d+ +kept +sources`)
	match(t, s.run("show", "c1", "--reply"), "When do parcels ship")
	s.shell("grep -rq " + apiKey + " .chilpan").exits(1)
}

func TestRefusedKey(t *testing.T) {
	s := newSite(t).with("OPENAI_API_KEY=" + apiKey).withModel(func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided: " + apiKey}
	})
	run := s.start("coordinator", "run", "Anything?").exits(1).says(`^run e1 failed.*401`).says("OPENAI_API_KEY").prints(`\A\z`)
	if strings.Contains(run.stderr.String(), apiKey) {
		t.Error("the message repeats the key")
	}
	s.shell("grep -rq " + apiKey + " .chilpan").exits(1)
}

func TestUnreachableEndpoint(t *testing.T) {
	s, address := newSite(t), nettest.Refusing(t)
	s.write("team.yaml", "name: one\nresult: answer\nroles:\n  writer: {when: {kind: goal}, task: Answer., attempts: 1, writes: {kind: answer}}\n")
	s.with("OPENAI_BASE_URL=http://"+address+"/v1").start("coordinator", "run", "--team", "team.yaml", "Anything?").
		exits(1).says(`^run e1 failed.*` + address).says("refused")
}

func TestUnreachableNATS(t *testing.T) {
	s, address := newSite(t), nettest.Refusing(t)
	s.start("coordinator", "serve", "--server", "nats://"+address).exits(1).says("connect to NATS at nats://" + address)
	s.start("coordinator", "boards", "--server", "nats://secret@"+address).exits(1).says("no coordinator answers.* at nats://" + address)
}
