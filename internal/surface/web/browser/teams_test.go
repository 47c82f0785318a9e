//go:build browser

package browser

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/documents"
)

const researchTeam = `
name: research
result: answer
limits: {tokens: 50000, cost: 0.05, tasks: 40}
roles:
  planner:
    when: {kind: goal}
    is: a research planner
    task: Split the goal into questions that one passage can answer.
    sees: {kinds: [passage]}
    budget: 1500
    writes: {kind: question, many: 4}
  researcher:
    when: {kind: question}
    is: a careful researcher
    constraints: [Use only the sources shown.]
    task: Answer the question with what the sources say.
    sees: {kinds: [passage]}
    budget: 2000
    writes: {kind: finding, cite: true}
  writer:
    when: {kind: goal, gather: [finding]}
    is: a technical writer
    task: Answer the goal from the findings.
    sees: {kinds: []}
    budget: 2000
    writes: {kind: answer, cite: true}`

const researchGoal = "What happens to a run when an agent or the coordinator crashes?"

// research is the scripted model's part: each question, its finding, and words of the passage that it cites.
var research = []struct{ question, finding, evidence string }{
	{"What happens to a task when its agent crashes?", "A crashed agent's lease runs out after 15 seconds, and its task goes to another agent.", "lease runs out"},
	{"Can a paused agent write after its lease is gone?", "A fencing counter keeps a paused agent from writing, so a result lands once.", "merely paused"},
	{"Are writes lost when the coordinator crashes?", "The coordinator acknowledges a write only once it is on disk, and clients resend the rest.", "on disk"},
}

// source is the id of the first source that holds the words, or else of the best.
func source(r llmtest.Request, words string) string {
	for _, text := range strings.Split(r.User(), "\nSOURCE: ")[1:] {
		if strings.Contains(text, words) {
			return regexp.MustCompile(`e\d+`).FindString(text)
		}
	}
	return r.SourceIDs()[1] // the first is the goal
}

func researcher(r llmtest.Request) llmtest.Reply {
	var questions []map[string]string
	var answer []string
	for _, step := range research {
		switch {
		case strings.Contains(r.System(), "planner"):
			questions = append(questions, map[string]string{"text": step.question})
		case strings.Contains(r.System(), "writer"):
			answer = append(answer, fmt.Sprintf("%s [%s].", strings.TrimSuffix(step.finding, "."), source(r, step.finding)))
		case regexp.MustCompile(`ENTRY: .*` + regexp.QuoteMeta(step.question)).MatchString(r.User()):
			return llmtest.Reply{Text: fmt.Sprintf("%s [%s]", step.finding, source(r, step.evidence))}
		}
	}
	if answer != nil {
		return llmtest.Reply{Text: "The run goes on. " + strings.Join(answer, " ")}
	}
	plan, _ := json.Marshal(map[string]any{"entries": questions, "cannot": nil})
	return llmtest.Reply{Text: string(plan)}
}

// research runs that team over the project's own docs, on the board "docs".
func (s *site) research(script func(llmtest.Request) llmtest.Reply) bb.Run {
	s.Chdir("../../../..")
	_, err := documents.Import(s.Context(), s.board, documents.Options{Board: "docs"}, "docs/concepts.md", "docs/development/architecture.md", "docs/guides/memory.md")
	s.must(err)
	rules := s.hire(researchTeam, llmtest.New(s, script).URL, agent.Options{Slots: 2}, agent.Options{Slots: 1})
	return s.await(s.start(rules, "docs", researchGoal), bb.RunDone)
}

const shopTeam = `
name: shop
result: answer
tools:
  refund:
    command: [cat]
    input: {type: object, properties: {order: {type: string}, amount: {type: number}}}
    approve: true
roles:
  clerk:
    when: {kind: goal}
    tools: [refund]
    task: Answer the customer.
    writes: {kind: answer}`

const editorTeam = `
name: newsroom
result: verdict
roles:
  editor:
    when: {kind: goal}
    engine: person
    task: Say whether this may be published, and what must change first.
    writes: {kind: verdict}`

// clerk asks to refund an order and repeats the outcome. With no order it escalates.
func clerk(r llmtest.Request) llmtest.Reply {
	order := regexp.MustCompile(`A-\d+`).FindString(r.User())
	switch last := r.Messages[len(r.Messages)-1]; {
	case last.Role == "tool":
		return llmtest.Reply{Text: "The tool said: " + regexp.MustCompile(`\[e\d+\]`).ReplaceAllString(last.Content, "")}
	case order == "":
		return llmtest.Reply{Text: "CANNOT: The customer does not say which order it is."}
	}
	return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "1", Name: "refund", Arguments: `{"order":"` + order + `","amount":42.5}`}}}
}

// fanOut starts a run that has that many tasks ready for the role "reader", and a gather after them.
func (s *site) fanOut(tasks int) (bb.Rules, bb.EntryID) {
	rules := bb.Rules{Team: "survey", Result: "report", Limits: bb.Limits{Tasks: 2 * tasks}, Roles: []bb.Role{
		{Name: "splitter", When: []string{"goal"}, Writes: "contract"},
		{Name: "reader", When: []string{"contract"}, Writes: "finding"},
		{Name: "reporter", When: []string{"goal"}, Gather: []string{"finding"}, Writes: "report"},
	}}
	run := s.start(rules, "contracts", "Which contracts renew by themselves?")
	contracts := make([]bb.Write, tasks)
	for i := range contracts {
		contracts[i].Kind, contracts[i].Text = "contract", fmt.Sprint("Contract ", i+1)
	}
	s.must(protocol.Of(s.board).Finish(s.Context(), s.lease(rules, "splitter").Fence, protocol.Outcome{Entries: contracts}))
	return rules, run
}

// read works that many of the readers' tasks with four agents. Contract 777 fails.
func (s *site) read(rules bb.Rules, tasks int) {
	const slots = 40
	var working sync.WaitGroup
	for slot := range slots {
		working.Go(func() {
			for i := slot; i < tasks; i += slots {
				lease, err := protocol.Of(s.board).Lease(s.Context(), bb.Agent{ID: fmt.Sprint("agent-", slot%4), Team: rules.Team, Roles: []string{"reader"}, Slots: slots / 4})
				outcome := protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Kind: "finding", Text: "It renews."}}}}
				if lease.Entry.Text == "Contract 777" {
					outcome = protocol.Outcome{Error: "the scan is unreadable", Final: true}
				}
				if err == nil {
					err = protocol.Of(s.board).Finish(s.Context(), lease.Fence, outcome)
				}
				if err != nil {
					s.Error(err)
					return
				}
			}
		})
	}
	working.Wait()
}

const extractTeam = `
name: extract
result: report
roles:
  extractor:
    when: {kind: item}
    task: Give the party and the amount.
    writes:
      kind: row
      cite: true
      schema: {type: object, properties: {party: {type: string}, amount: {type: [number, "null"]}}, required: [party, amount]}
  reporter:
    when: {kind: goal, gather: row}
    task: Report.
    writes: {kind: report}`

func extractor(r llmtest.Request) llmtest.Reply {
	found := regexp.MustCompile(`ENTRY: \[(e\d+)\].*The party is (.*), and the amount (\S+) won`).FindStringSubmatch(r.User())
	if found == nil {
		return llmtest.Reply{Text: "네 건의 계약을 읽었습니다."}
	}
	return llmtest.Reply{Text: fmt.Sprintf(`{"entries": [{"text": "A contract [%s].", "data": {"party": %q, "amount": %s}}], "cannot": null}`, found[1], found[2], found[3])}
}

// batch runs that team over four contracts, as run --each does.
func (s *site) batch() bb.Run {
	rules := s.hire(extractTeam, llmtest.New(s, extractor).URL, agent.Options{Slots: 2})
	rules.Roles = append(rules.Roles, bb.Role{Name: "poster", When: []string{bb.KindGoal}, Writes: bb.KindItem})
	run := s.start(rules, "batch", "어떤 계약이 자동으로 갱신됩니까?")
	for _, contract := range [][3]string{{"acme", "Acme", "900"}, {"한빛-공급-계약서", "한빛상사", "12000"}, {"labs", "=Acme Labs", "1.000000000000000001"}, {"blank", "Nobody", "null"}} {
		file := "contracts/" + contract[0] + ".txt"
		text := fmt.Sprintf("The party is %s, and the amount %s won. 이 계약은 해지 통보가 없으면 매년 자동으로 갱신됩니다.", contract[1], contract[2])
		s.post(bb.Entry{Kind: bb.KindItem, Parent: run, Key: file, Source: file, Scope: access.ItemScope(run, file), Text: text})
	}
	s.finish(rules, "poster", protocol.Outcome{})
	return s.await(run, bb.RunDone)
}

const returnsTeam = `
name: returns
result: answer
roles:
  greeter: {when: {kind: goal}, task: Greet., sees: {kinds: []}, writes: {kind: greeting}}
  clerk: {when: {kind: goal}, task: Answer., sees: {kinds: [passage]}, writes: {kind: answer, cite: true}}`

// staleAnswer answers a question from a passage, and then changes the passage.
func (s *site) staleAnswer() bb.Run {
	rule := func(days int) {
		text := fmt.Sprintf("A laptop must be back within %d days. 개봉한 노트북은 모든 구성품과 함께 반품해야 합니다.", days)
		s.post(bb.Entry{Board: "shop", Kind: bb.KindPassage, Key: "returns", Source: "returns.md", Line: 3, Title: "반품 규정", Text: text})
	}
	model := llmtest.New(s, func(r llmtest.Request) llmtest.Reply {
		if days := regexp.MustCompile(`\d+ days`).FindString(r.User()); days != "" {
			return llmtest.Reply{Text: fmt.Sprintf("You have %s [%s].", days, source(r, days))}
		}
		return llmtest.Reply{Text: "안녕하세요."}
	})
	rule(14)
	run := s.await(s.start(s.hire(returnsTeam, model.URL, agent.Options{}), "shop", "When must a laptop be back? 노트북은 언제까지 반품해야 하나요?"), bb.RunDone)
	rule(10)
	return run
}
