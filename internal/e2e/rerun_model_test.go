//go:build unix

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/runs"
)

var (
	anyID       = regexp.MustCompile(`\b[et]\d+\b`)
	labelLine   = regexp.MustCompile(`(\.md|\.csv)(:| row )\d+`)
	shownID     = regexp.MustCompile(`(?m)^(?:SOURCE|ENTRY): \[(e\d+)\] \| (\S+)`)
	amountShown = regexp.MustCompile(`pays (\d+)`)
)

// hashingModel is deterministic: each reply holds a hash of the whole request, less its ids and line numbers. So it
// changes with any word that the model is shown, and a reply that is wrongly reused differs from a fresh one.
func hashingModel(r llmtest.Request) llmtest.Reply {
	prompt := r.Prompt()
	sum := sha256.Sum256([]byte(r.Model + labelLine.ReplaceAllString(anyID.ReplaceAllString(prompt, ""), "")))
	var ids []string
	for _, shown := range shownID.FindAllStringSubmatch(prompt, -1) {
		if shown[2] != "goal" && shown[2] != "question" && shown[2] != "notice" {
			ids = append(ids, shown[1])
		}
	}
	text, cites := fmt.Sprintf("It comes to %x", sum[:4]), []string{}
	if len(ids) > 0 {
		cites = []string{ids[int(sum[4])%len(ids)]}
		text += " [" + cites[0] + "]"
	}
	entry := map[string]any{"text": text + ".", "cites": cites}
	switch {
	case strings.Contains(r.System(), "You check"):
		return llmtest.Reply{Text: fmt.Sprintf(`{"reasons": "%x", "compliant": true, "grounded": %t}`, sum[:2], sum[5]%4 > 0)}
	case len(r.Tools) > 0 && r.Tools[0].Name == "query" && r.Messages[len(r.Messages)-1].Role != "tool":
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "call-1", Name: "query", Arguments: `{"sql":"SELECT sum(amount) FROM row"}`}}}
	case !strings.Contains(prompt, "Reply with JSON only"):
		return llmtest.Reply{Text: text + "."}
	case strings.Contains(prompt, `"data" must match`):
		entry["data"] = map[string]any{"amount": json.Number(append(amountShown.FindStringSubmatch(prompt), "0", "0")[1])}
	}
	reply, _ := json.Marshal(map[string]any{"entries": []any{entry}, "cannot": nil})
	return llmtest.Reply{Text: string(reply)}
}

// A rerunSite counts the requests that reach its model.
type rerunSite struct {
	site
	model *llmtest.Server
}

func newRerunSite(t *testing.T, script func(llmtest.Request) llmtest.Reply) rerunSite {
	s := rerunSite{newSite(t), llmtest.New(t, script)}
	s.site = s.with("OPENAI_BASE_URL=" + s.model.URL)
	return s
}

// A printed result is what run and rerun print with --json.
type printedResult struct {
	runs.Report
	Inbox []bb.Ask
}

func (r printedResult) id() string { return r.Run.String() }

// ends runs a command that ends with the exit code, after so many calls of the model. Any number will do for -1.
func (s rerunSite) ends(code, calls int, args ...string) printedResult {
	s.t.Helper()
	before := len(s.model.Requests())
	p := s.start("coordinator", append(args, "--json")...).exits(code)
	r := decode[printedResult](s.t, p.stdout.String())
	if sent := s.model.Requests()[before:]; calls >= 0 && len(sent) != calls {
		var first string
		if len(sent) > 0 {
			first = sent[0].Prompt()
		}
		s.t.Fatalf("%v made %d calls, want %d\n%s\nThe first was:\n%s", args, len(sent), calls, p, first)
	}
	return r
}

func (s rerunSite) edit(name, old, new string) {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	must(s.t, err)
	if !strings.Contains(string(text), old) {
		s.t.Fatalf("%s lacks %q", name, old)
	}
	s.write(name, strings.Replace(string(text), old, new, 1))
}

func (s rerunSite) writeContracts(count int) {
	for i := range count {
		s.write(fmt.Sprintf("contracts/c%02d.md", i), fmt.Sprintf("# Contract %d\n\nParty %d pays %d euros.\n", i, i, 100+i))
	}
}

func (s rerunSite) entries(run bb.EntryID, kind string) []bb.Entry {
	s.t.Helper()
	return list[bb.Entry](s.site, "ls", "--run", run.String(), "--kind", kind)
}

// outcome is a run's result with no ids, and the places and words of the sources that its citations lead to.
func outcome(r printedResult) string {
	text := string(r.State)
	if r.Result != nil {
		text += ": " + anyID.ReplaceAllString(r.Result.Content(), "")
	}
	for _, source := range r.Sources {
		text += "\n" + source.Place() + " " + anyID.ReplaceAllString(source.Text, "")
	}
	return text
}

const contractsTeam = `name: contracts
result: report
model: {price: {input: 1, output: 2}}
roles:
  clerk:
    when: {kind: item}
    task: Give the amount.
    writes:
      kind: row
      cite: true
      schema: {type: object, properties: {amount: {type: number}}, required: [amount]}
  reporter:
    when: {kind: goal, gather: row}
    task: Sum it up.
    writes: {kind: report}
`
