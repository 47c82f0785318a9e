//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func (s site) contents(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	must(s.t, err)
	return string(text)
}

func TestTheTestingPage(t *testing.T) {
	s := newSite(t)
	page, err := os.ReadFile(filepath.Join(moduleRoot, "docs/guides/testing.md"))
	must(t, err)
	for _, file := range regexp.MustCompile("(?s)`(\\S+)`:\n\n```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		s.write(file[1], file[2])
	}
	command := match(t, string(page), `^\$ (coordinator test .*)$`)
	s.with("NATS_URL=not a URL").shell(command).exits(0).prints(regexp.QuoteMeta(match(t, string(page), `^ok .*$`)))

	s.write("open.yaml", strings.Replace(s.contents("refunds.yaml"), "approve: true", "", 1))
	s.shell(command + " --team open.yaml").exits(1).prints(`^  refunds.test.yaml:13:15: this answer to clerk was never used$`).says("0 passed, 1 failed")
	s.shell(command + " --team open.yaml --json").exits(1).prints(`"pass":false,"state":"done","failures":\[\{"line":13,`)
	s.shell("coordinator test refunds.yaml").exits(2).says(`refunds.yaml:1:1: unknown key "name"`)
	if _, err := os.Stat(filepath.Join(s.dir, bb.DefaultDir)); err == nil {
		t.Error("a test made a board in the working directory")
	}
}

func TestInitWritesCasesThatPass(t *testing.T) {
	s := newSite(t)
	s.write("sub/kept.test.yaml", "mine")
	advice := s.start("coordinator", "init", "sub/my team.yaml").exits(0).stderr.String()
	s.shell(match(t, advice, `^  (coordinator test .*)$`)).exits(0).says("3 passed")
	s.write("sub/my team.yaml", strings.Replace(s.contents("sub/my team.yaml"), "kinds: [passage, note]", "kinds: [note]", 1))
	s.shell(match(t, advice, `^  (coordinator test .*)$`)).exits(1).prints(`expected it to hold "refunds.md"`)

	s.shell("coordinator init sub/kept.yaml").exits(0).says("kept.test.yaml already exists")
	match(t, s.contents("sub/kept.test.yaml"), `\Amine\z`)
}

// recordsAndBreaks makes a case of a run of team.yaml. It must pass with no model, and fail once a part of the team is replaced.
func (s site) recordsAndBreaks(run, part, broken string) (recorded string) {
	s.t.Helper()
	s.env = environment(s.t)
	s.write("cases/.keep", "")
	s.run("test", "--from", run, "--team", "team.yaml", "cases/"+run+".yaml")
	recorded = s.contents("cases/" + run + ".yaml")
	s.shell("coordinator test cases/" + run + ".yaml").exits(0)
	s.write("broken.yaml", strings.Replace(s.contents("team.yaml"), part, broken, 1))
	s.shell("coordinator test --team broken.yaml cases/" + run + ".yaml").exits(1)
	return recorded
}

func TestACaseFromARunWithDocsARepairAndACheck(t *testing.T) {
	var checks atomic.Int64
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		switch {
		case r.Schema != nil:
			return llmtest.Reply{Text: fmt.Sprintf(`{"reasons": "So.", "grounded": %t, "compliant": true}`, checks.Add(1) > 1)}
		case len(r.Messages) == 2:
			return llmtest.Reply{Text: "It lasts for ever [e2] [e7000]."}
		}
		return llmtest.Reply{Text: "See HEAD@{1}: \u202efifteen seconds 【" + r.SourceIDs()[0] + "】."}
	})
	s.run("init")
	s.write("docs/a.md", "Nothing of use is here.")
	s.write("docs/leases.md", "A lease lasts fifteen seconds.")
	s.run("post", "--board", "other", "--kind", "note", "It shifts every id.")
	run := s.shell(`coordinator run --team team.yaml --docs docs "How long does a lease last?"`).exits(0).runID()
	if recorded := s.recordsAndBreaks(run, "[passage, note]", "[note]"); strings.Contains(recorded, "Nothing of use") || strings.Contains(recorded, "\u202e") {
		t.Errorf("the case holds a passage that the run never saw, or a control character:\n%s", recorded)
	}
	s.script("coordinator test --from " + run + " > out.yaml && coordinator test out.yaml").exits(0)
	s.shell("coordinator test --from " + run + " out.yaml").exits(2).says("out.yaml already exists")
	s.shell("coordinator test --from " + run + " --team broken.yaml").exits(1).says("does not pass").prints("^cases:")
	s.shell("coordinator test --from " + run + " --team chat").exits(2).says("belongs to team team")
}

func TestACaseFromARunWithItemsDigestsAndAQuery(t *testing.T) {
	for name, ratio := range map[string]float64{"as we count": 0, "a server that counts more": 0.33} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
				reply := clerk(r)
				if len(r.Tools) > 0 && len(r.Messages) == 2 {
					reply = llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "1", Name: "query", Arguments: `{"sql": "SELECT sum(amount) FROM row"}`}}}
				} else if len(r.Tools) > 0 {
					reply.Text = "The total is " + match(t, r.Messages[3].Content, `\[e\d+\]`) + "."
				}
				reply.NoUsage, reply.PromptTokens = ratio == 0, int(ratio*float64(len(r.Prompt())))
				return reply
			})
			s.run("init", "--from", "extract")
			s.writeContracts(3)
			s.write("contracts/short.md", "The price is 5 euros.")
			s.write("contracts/rows.csv", "who,price\nAcme,7\nBirch,8\n")
			s.write("contracts/torn.pdf", "%PDF-1.4 torn")
			run := s.shell(`coordinator run --team team.yaml --each contracts "What do they cost?"`).exits(4).runID()
			match(t, s.recordsAndBreaks(run, "gather: row", "gather: other"), `extractor.digest:`)
		})
	}
}

func TestACaseFromAParallelRun(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		switch ids := r.SourceIDs(); {
		case strings.Contains(r.System(), "planner"):
			return llmtest.Reply{Text: `{"entries": [{"text": "Where do otters live?"}, {"text": "What do herons eat?"}, {"text": "Where do otters live?"}]}`}
		case r.Schema != nil:
			return llmtest.Reply{Text: fmt.Sprintf(`{"entries": [{"text": "The source has the answer to it.", "cites": [%q]}]}`, ids[len(ids)-1])}
		default:
			return llmtest.Reply{Text: "All is known [" + strings.Join(ids, ", ") + "]."}
		}
	})
	s.run("init", "--from", "research")
	s.write("docs/otters.md", "Otters live in rivers.")
	s.write("docs/herons.md", "Herons eat fish.")
	run := s.shell(`coordinator run --team team.yaml --docs docs "Tell me of the river."`).exits(0).runID()
	s.recordsAndBreaks(run, "when: {kind: question}", "when: {kind: questions}")
}

func TestACaseFromALaterTurn(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if strings.HasPrefix(r.System(), "You condense") {
			return llmtest.Reply{Text: "They talked."}
		}
		return llmtest.Reply{Text: "I hear you " + regexp.MustCompile(`\[e\d+\]`).FindString(r.User()) + "."}
	})
	s.run("init", "--from", "chat")
	for turn := range 6 {
		run := s.start("coordinator", "run", "--team", "team.yaml", "--board", "chat", "--scope", "mina", strings.Repeat("I am Mina, and I talk. ", 120)).exits(0).runID()
		if turn > 0 {
			s.recordsAndBreaks(run, "budget: 4000", "sees: {history: false, kinds: []}")
		}
	}
}

func TestACaseFromARunWithToolsProgramsAndPeople(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		call := func(name, arguments string) llm.ToolCall {
			return llm.ToolCall{ID: name + arguments, Name: name, Arguments: arguments}
		}
		switch prompt := r.Prompt(); {
		case down.Load():
			return llmtest.Reply{Status: 401, Text: "no key"}
		case !strings.Contains(prompt, "Order 7"):
			return llmtest.Reply{Text: "CANNOT: which order?"}
		case len(r.Messages) == 2:
			return llmtest.Reply{ToolCalls: []llm.ToolCall{call("lookup", `{"n": 1}`), call("lookup", `{"n": 2}`), call("lookup", `{"n`), call("fail", ""), call("refund", `{"n": 700}`)}}
		case !strings.Contains(prompt, "paid"):
			return llmtest.Reply{ToolCalls: []llm.ToolCall{call("refund", `{"n": 70}`), call("board_search", `{"query": "lamp"}`)}}
		}
		return llmtest.Reply{Text: "It is refunded."}
	})
	s.write("team.yaml", `
name: team
result: letter
tools:
  lookup: {command: [cat], repeatable: true, input: &n {type: object, properties: {n: {type: integer}}}}
  fail: {command: [sh, -c, "echo broke >&2; exit 3"]}
  refund: {command: [sh, -c, "echo paid | tee -a ledger"], approve: true, input: *n}
roles:
  clerk: {when: {kind: goal}, task: Settle it., tools: [lookup, fail, refund, board], writes: {kind: draft}}
  stamper: {when: {kind: goal, gather: draft}, command: [sh, -c, 'echo "{\"text\": \"Stamped.\", \"data\": {\"n\": 1}}"'], writes: {kind: stamp}}
  editor: {when: {kind: stamp}, engine: person, writes: {kind: letter}}
`)
	run := s.shell(`coordinator run --team team.yaml "My lamp broke."`).exits(3).runID()
	down.Store(false)
	for _, step := range []string{"retry t1", `reply t1 "Order 7."`, `reply t1 --refuse "Too much."`, "reply t1 --approve"} {
		s.shell("coordinator " + step).exits(0)
		s.shell("coordinator run --team team.yaml --resume " + run).exits(3)
	}
	s.run("test", "--from", run) // while it waits
	s.run("reply", list[bb.Ask](s, "inbox")[0].ID.String(), "Dear Mina, it is refunded.")
	s.recordsAndBreaks(run, "approve: true", "approve: false")
	match(t, s.contents("ledger"), `\Apaid\n\z`)
}

func TestACaseFromARunWithEmbeddingsAndAnMCPServer(t *testing.T) {
	s := newSite(t)
	crm := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	mcp.AddTool(crm, &mcp.Tool{Name: "find"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{ Who string }) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Who + " is a customer."}}}, nil, nil
	})
	endpoint := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return crm }, nil))
	t.Cleanup(endpoint.Close)
	model := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Messages) == 2 {
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "1", Name: "find", Arguments: `{"Who": 1}`}, {ID: "2", Name: "find", Arguments: `{"Who": "Mina"}`}}}
		}
		return llmtest.Reply{Text: "Yes [" + r.SourceIDs()[0] + "]."}
	})
	model.Embed = func(string) ([]float32, error) { return []float32{1, 0}, nil }
	s = s.with("MODEL_URL="+model.URL, "CRM_URL="+endpoint.URL)
	s.write("team.yaml", `
name: team
result: answer
model: {base_url: "${MODEL_URL}"}
embeddings: {name: tiny, base_url: "${MODEL_URL}"}
tools:
  crm: {mcp: {url: "${CRM_URL}"}}
roles:
  clerk: {when: {kind: goal}, task: Answer., tools: [crm], writes: {kind: answer, cite: true}}
`)
	s.write("docs/a.md", "Purchases are reimbursed.")
	run := s.shell(`coordinator run --team team.yaml --docs docs "Money back?"`).exits(0).runID()
	match(t, s.recordsAndBreaks(run, "tools: [crm], ", ""), `pinned: true`)
}

func TestACaseFromARunOnASmallWindow(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if len(r.Prompt())/4+r.MaxTokens > 4096 {
			return llmtest.Reply{Status: 400, Text: "This model's maximum context length is 4096 tokens."}
		}
		return clerk(r)
	})
	s.run("init", "--from", "extract")
	s.writeContracts(2)
	run := s.shell(`coordinator run --team team.yaml --each contracts "What do they cost?"`).exits(0).runID()
	match(t, s.recordsAndBreaks(run, "kind: row", "kind: line"), `window: \d+`)
}
