package runs_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/runs"
)

var contractShown = regexp.MustCompile(`ENTRY: \[(e\d+)\] \| item (\S+) \| .* pays (\d+)`)

// extractingModel plays the roles of the built-in team extract.
func extractingModel(r llmtest.Request) llmtest.Reply {
	found := contractShown.FindStringSubmatch(r.User())
	switch {
	case strings.Contains(r.System(), "You condense"):
		return llmtest.Reply{Text: fmt.Sprintf("These rows take %d words.", len(strings.Fields(r.User())))}
	case found != nil:
		return llmtest.Reply{Text: fmt.Sprintf(`{"entries": [{"text": "%s says that %s is paid.", "cites": [%q],
			"data": {"title": null, "date": null, "parties": [], "amount": %[2]s, "currency": "EUR"}}], "cannot": null}`, found[2], found[3], found[1])}
	case len(r.Tools) > 0 && r.Messages[len(r.Messages)-1].Role != "tool":
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: "query", Arguments: `{"sql": "SELECT sum(amount) FROM row"}`}}}
	}
	return llmtest.Reply{Text: "That is the total."}
}

// BenchmarkRerun times a rerun of the team extract over contracts of 300 words, of which one has changed. It reports
// the rerun's share of the first run's tokens, with the reporter's query tool and with digests in its place.
func BenchmarkRerun(b *testing.B) {
	for _, reporter := range []string{"query", "digests"} {
		for _, count := range []int{250, 500, 1000, 2000} {
			b.Run(fmt.Sprint(reporter, "/", count), func(b *testing.B) {
				batch := newBatch(b, count, reporter == "query")
				first := batch.work(0)
				last, spent := first, bb.Usage{}
				for b.Loop() {
					batch.write(batch.random.IntN(count))
					last = batch.work(last.ID)
					spent.Calls, spent.PromptTokens = spent.Calls+last.Usage.Calls, spent.PromptTokens+last.Usage.Tokens()
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/document")
				b.ReportMetric(float64(spent.Calls)/float64(b.N), "calls")
				b.ReportMetric(float64(first.Usage.Tokens()), "first-tokens")
				b.ReportMetric(100*float64(spent.PromptTokens)/float64(b.N*first.Usage.Tokens()), "%tokens")
			})
		}
	}
}

// A batch is a folder of contracts, and a team that reads them.
type batch struct {
	*testing.B
	dir    string
	random *rand.Rand
	board  *bb.Client
	team   *team.Team
}

func newBatch(b *testing.B, count int, withQuery bool) batch {
	b.Setenv("OPENAI_BASE_URL", llmtest.New(b, extractingModel).URL)
	s := batch{B: b, dir: b.TempDir(), random: rand.New(rand.NewPCG(1, 2))}
	for i := range count {
		s.write(i)
	}
	member, err := server.Join(server.Options{Dir: b.TempDir()})
	s.must(err)
	b.Cleanup(func() { s.must(member.Close()) })
	s.board = member.Client
	s.team, err = team.BuiltIn("extract")
	if s.must(err); !withQuery {
		s.team.Roles["reporter"].Tools = nil
	}
	return s
}

func (s batch) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s batch) write(i int) {
	words := strings.Fields("the supplier shall deliver goods within days of notice unless either party ends this agreement in writing")
	text := fmt.Sprintf("Party %d pays %d euros.", i, s.random.IntN(1<<s.random.IntN(30)))
	for range 300 {
		text += " " + words[s.random.IntN(len(words))]
	}
	s.must(os.WriteFile(filepath.Join(s.dir, fmt.Sprintf("c%04d.txt", i)), []byte(text), 0o600))
}

// work reruns a run, or for zero starts the first, with an agent that has learned nothing yet.
func (s batch) work(earlier bb.EntryID) (run bb.Run) {
	ctx := s.Context()
	items, err := documents.FindItemsFrom(ctx, s.dir, nil, documents.Encoding{}, s.dir)
	s.must(err)
	if rules := runs.RulesForItems(s.team, items.Count, items.Bytes); earlier == 0 {
		run, err = runs.Start(ctx, s.board, rules, bb.Entry{Text: "Who pays?", Tags: items.Sources})
	} else {
		run, err = runs.Rerun(ctx, s.board, earlier, runs.RerunOptions{Rules: &rules, Paths: items.Sources})
	}
	s.must(err)
	goal, err := s.board.Entry(ctx, run.ID)
	s.must(err)
	_, err = items.Post(ctx, s.board, goal, func(int) {})
	s.must(err)
	posting, err := runs.PostingTask(ctx, s.board, run)
	s.must(err)
	s.must(runs.EndPosting(ctx, s.board, posting, nil))

	worker, err := agent.New(s.team, agent.Options{})
	s.must(err)
	run, err = runs.Work(ctx, s.board, worker, run, s.board.Wait)
	if s.must(err); run.State != bb.RunDone {
		s.Fatalf("run %s is %s: %s", run.ID, run.State, run.Reason)
	}
	_, err = runs.Resolve(ctx, s.board, run)
	s.must(err)
	return run
}
