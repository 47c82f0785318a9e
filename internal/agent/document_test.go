//go:build unix

package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// each runs the team over files, as run --each does.
func (w *world) each(files map[string]string, want bb.RunState) bb.Run {
	w.Helper()
	return w.eachFor("What is it worth?", files, want)
}

func (w *world) eachFor(goal string, files map[string]string, want bb.RunState) bb.Run {
	w.Helper()
	dir := w.TempDir()
	for name, text := range files {
		w.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	items, err := documents.FindItems(w.ctx, nil, documents.Encoding{}, dir)
	w.must(err)
	run, err := w.board.Start(w.ctx, runs.RulesForItems(w.team, items.Count, items.Bytes), bb.Entry{Board: "b", Kind: bb.KindGoal, Text: goal})
	w.must(err)
	_, err = items.Post(w.ctx, w.board.Client, w.entry(run.ID), func(int) {})
	w.must(err)
	task, err := runs.PostingTask(w.ctx, w.board.Client, run)
	w.must(err)
	w.must(runs.EndPosting(w.ctx, w.board.Client, task, nil))
	if run = w.wait(run.ID); run.State != want {
		w.Fatalf("the run is %s (%s), want %s", run.State, run.Reason, want)
	}
	return run
}

// longContract has 60 clauses. The one that matters shares no word with the goal or the task.
func longContract() map[string]string {
	var b strings.Builder
	for clause := range 60 {
		fmt.Fprintf(&b, "Clause %d. %s", clause, strings.Repeat("Both sides keep the premises in good repair. ", 18))
		if clause == 41 {
			b.WriteString("Consideration: 7000 euros.")
		}
		b.WriteString("\n\n")
	}
	return map[string]string{"a.txt": b.String()}
}

func clerk(keys string) string {
	return "result: row\nroles:\n  clerk: {when: {kind: item}, task: Give the value., attempts: 1, writes: {kind: row, cite: true}, " + keys + "}\n"
}

var (
	consideration = regexp.MustCompile(`SOURCE: (\[e\d+\]).*Consideration: 7000 euros\.( \[e\d+\])?`)
	clauseNumber  = regexp.MustCompile(`Clause (\d+)\.`)
)

// reads passes on the value with its source, and knows only what it is shown.
func reads(r llmtest.Request) llmtest.Reply {
	switch m := consideration.FindStringSubmatch(r.User()); {
	case m == nil:
		return llmtest.Reply{Text: "Nothing [" + r.SourceIDs()[0] + "]"}
	case m[2] != "":
		return llmtest.Reply{Text: "Consideration: 7000 euros." + m[2]}
	default:
		return llmtest.Reply{Text: "Consideration: 7000 euros. " + m[1]}
	}
}

func TestALongDocumentIsReadWholeAndInOrder(t *testing.T) {
	for budget, remark := range map[int]string{30000: "hold all of the item's document", 4000: "read whole, in pieces", 1200: "read whole, in pieces"} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			w := newWorld(t, clerk(fmt.Sprint("budget: ", budget)), reads)
			run := w.each(longContract(), bb.RunDone)
			w.wantIn("the task", w.lastPrompt(), remark)
			var read, want []string
			for _, r := range w.model.Requests() {
				if isSummary(r) {
					w.wantIn("a piece", r.User(), "Give the value.", "What is it worth?")
				}
				for _, m := range clauseNumber.FindAllStringSubmatch(r.User(), -1) {
					if isSummary(r) || budget == 30000 {
						read = append(read, m[1])
					}
				}
			}
			for clause := range 60 {
				want = append(want, fmt.Sprint(clause))
			}
			row := w.entry(run.Result)
			if !slices.Equal(read, want) || len(row.Cites) != 1 || !strings.HasSuffix(w.entry(row.Cites[0]).Text, "7000 euros.") || row.Tags != nil {
				t.Errorf("it read the clauses %v, and wrote %+v", read, row)
			}
			w.wantWithin(budget)
			w.wantSameReplay(run)
		})
	}
}

func TestADocumentThatIsOnlySearchedSaysHowMuchWasSeen(t *testing.T) {
	w := newWorld(t, clerk("sees: {whole: false}"), reads)
	row := w.entry(w.each(longContract(), bb.RunDone).Result)
	w.wantCalls("task:done")
	seen := len(clauseNumber.FindAllString(w.lastPrompt(), -1))
	w.wantIn("the prompt", w.lastPrompt(), fmt.Sprintf("only %d of the 60 passages", seen))
	w.wantIn("the row", row.Text+fmt.Sprint(row.Tags), fmt.Sprintf("(Only %d of the 60 passages of ", seen), "a.txt were read.)[partly_read]")
}

func TestADocumentIsNeverCutInPlaceOfBeingRead(t *testing.T) {
	for name, summary := range map[string]string{"too long": strings.Repeat("word ", 2000), "refused": "CANNOT: I will not."} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, clerk("budget: 4000"), says(summary))
			w.wantIn("the reason", w.each(longContract(), bb.RunFailed).Reason, "a.txt could not be condensed")
		})
	}
}

func TestARoleBeneathAnItemReadsItsDocumentIfItSeesPassages(t *testing.T) {
	for kinds, want := range map[string]bool{"passage": true, "note": false} {
		t.Run(kinds, func(t *testing.T) {
			w := newWorld(t, `result: row
roles:
  sorter: {when: {kind: item}, engine: quote, task: "{{item}}", writes: {kind: label}}
  clerk: {when: {kind: label}, task: Give the value., budget: 30000, sees: {kinds: [`+kinds+`]}, writes: {kind: row}}
`, reads)
			if row := w.entry(w.each(longContract(), bb.RunDone).Result); strings.Contains(row.Text, "7000") != want || row.Tags != nil {
				t.Errorf("the row is %+v", row)
			}
		})
	}
}

func TestAReportSaysThatItsRowsWerePartlyRead(t *testing.T) {
	w := newWorld(t, strings.Replace(clerk("sees: {whole: false}"), "result: row", "result: report", 1)+`  vetter: {when: {kind: row}, task: Vet., sees: {kinds: []}, writes: {kind: vetted}}
  copier: {when: {kind: vetted}, engine: quote, task: "{{vetted}}", writes: {kind: copy}}
  reporter: {when: {kind: goal, gather: copy}, task: Report., writes: {kind: report}}
`, reads)
	w.wantIn("the report", w.entry(w.each(longContract(), bb.RunDone).Result).Text, "(1 of the entries that this rests on came from documents")
}

func TestADigestThatCitesNothingStillLeadsToItsPassages(t *testing.T) {
	w := newWorld(t, clerk("budget: 4000"), func(r llmtest.Request) llmtest.Reply {
		if isSummary(r) {
			return llmtest.Reply{Text: "Repairs."}
		}
		return llmtest.Reply{Text: "Repairs " + regexp.MustCompile(`(\[e\d+\]) \| digest`).FindStringSubmatch(r.User())[1]}
	})
	sources, err := w.board.Sources(w.ctx, w.each(longContract(), bb.RunDone).Result)
	if w.must(err); len(sources) < 2 || sources[1].Kind != bb.KindPassage {
		t.Errorf("the sources are %+v", sources)
	}
}

func TestACommandIsGivenTheWholeDocument(t *testing.T) {
	w := newWorld(t, `result: row
roles:
  clerk:
    when: {kind: item}
    command: [sh, -c, 'printf "{\"text\": \"%s\"}" "$(grep -o "Consideration: 7000 euros")"']
    writes: {kind: row}
`, nil)
	w.wantResult(w.each(longContract(), bb.RunDone), "Consideration: 7000 euros")
}

func TestAShortItemIsEvidence(t *testing.T) {
	w := newWorld(t, clerk("sees: {kinds: [note]}"), func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Seven " + regexp.MustCompile(`ENTRY: (\[e\d+\])`).FindStringSubmatch(r.User())[1]}
	})
	w.each(map[string]string{"a.txt": "It is worth seven."}, bb.RunDone)
}

func TestLimitsGrowWithTheText(t *testing.T) {
	w := newWorld(t, clerk("budget: 4000"), nil)
	const bytes = 20 << 20
	if limits := runs.RulesForItems(w.team, 1, bytes).Limits; limits.Tokens < bytes || limits.Time.Seconds() < bytes/100 {
		t.Errorf("one document of %d bytes has the limits %+v", bytes, limits)
	}
}

func TestPassagesOfOneSourceStandInTheirOwnOrder(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("Yes."))
	w.post(bb.Entry{Source: "a.pdf", Line: 2, Order: 3, Text: "Third, the walrus walrus walrus swims."})
	w.post(bb.Entry{Source: "b.md", Line: 1, Text: "Elsewhere a walrus, and a walrus."})
	w.post(bb.Entry{Source: "a.pdf", Line: 2, Order: 2, Text: "Second, the walrus eats a good deal of fish."})
	w.post(bb.Entry{Source: "a.pdf", Line: 1, Order: 1, Text: "First, the walrus wakes up on the cold ice."})
	w.run("Where walrus swims?", bb.RunDone)
	w.wantInOrder("the view", w.lastPrompt(), "First", "Second", "Third", "Elsewhere")
}

func TestAReviewerSeesTheNamesOfTheOtherChangedFiles(t *testing.T) {
	w := builtIn(t, "diff-review", cast{"a code reviewer": says(entriesOf()), "the lead": says("No fault.")})
	const change = "diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n-old\n+%[2]s\n"
	w.each(map[string]string{"x.diff": fmt.Sprintf(change, "pay.go", "ALPHA") + fmt.Sprintf(change, "pay_test.go", "BETA")}, bb.RunDone)
	for _, r := range w.model.Requests()[:2] {
		w.wantInOrder("a reviewer's view", r.User(), "1. pay.go", "2. pay_test.go")
		if strings.Contains(r.User(), "ALPHA") == strings.Contains(r.User(), "BETA") {
			t.Errorf("a reviewer must see one change:\n%s", r.User())
		}
	}
}

func TestEachPieceIsReadForAllThatIsWanted(t *testing.T) {
	w := newWorld(t, clerk("budget: 4000, constraints: [Mind the currency.]"), func(r llmtest.Request) llmtest.Reply {
		if !isSummary(r) && !strings.Contains(r.User(), "guidance") {
			return llmtest.Reply{Text: "CANNOT: which value?"}
		}
		return reads(r)
	})
	w.post(bb.Entry{Kind: bb.KindPlaybook, Text: "Leave out the tax."})
	w.eachFor(strings.Repeat("Is there a clause on it? ", 90)+"And who signed?", longContract(), bb.RunEscalated)
	before := len(w.model.Requests())
	w.reply(w.inbox(1)[0], bb.Reply{Text: "The one in the annex."}, bb.RunDone)
	pieces := slices.DeleteFunc(w.model.Requests()[before:], func(r llmtest.Request) bool { return !isSummary(r) })
	if len(pieces) == 0 {
		t.Fatal("the document was not read again")
	}
	for _, r := range pieces {
		w.wantIn("a piece", r.User(), "And who signed?", "Mind the currency.", "Leave out the tax.", "The one in the annex.")
	}
	w.wantWithin(4000)
}

func TestALongDocumentsItemIsNotOfferedToCite(t *testing.T) {
	w := newWorld(t, "roles:\n  clerk: {when: {kind: item}, task: Give the value., budget: 30000, writes: {kind: row, many: 1, cite: true}}\n", says(entriesOf()))
	w.each(longContract(), bb.RunDone)
	schema := string(w.model.Requests()[0].Schema)
	w.wantIn("the schema", schema, fmt.Sprintf("%q", w.entries(bb.KindPassage)[0].ID))
	w.wantNotIn("the schema", schema, fmt.Sprintf("%q", w.entries(bb.KindItem)[0].ID))
}
