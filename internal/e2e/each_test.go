//go:build unix

package e2e

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

var documentCount = flag.Int("documents", 12, "how many long documents TestExtract reads")

var (
	secret = regexp.MustCompile(`secret\d+x`)
	facts  = regexp.MustCompile(`renews by itself|price is \d+`)
	fee    = regexp.MustCompile(`price is (\d+)`)
)

// contract is about 50 kB long. Every clause has a word of this contract's own, and
// what the goal and the task ask for is far from either end.
func contract(n int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Agreement secret%dx\n\n", n)
	for clause := range 120 {
		fmt.Fprintf(&b, "Clause %d of secret%dx. %s\n\n", clause, n, strings.Repeat("The supplier keeps its premises in good repair. ", 8))
		switch clause {
		case 30:
			b.WriteString("This contract renews by itself.\n\n")
		case 70:
			fmt.Fprintf(&b, "The price is %d euros.\n\n", 1000+n)
		}
	}
	return b.String()
}

// clerk plays the extract team, and knows only what it is shown.
func clerk(r llmtest.Request) llmtest.Reply {
	if strings.HasPrefix(r.System(), "You condense") {
		return llmtest.Reply{Text: "Of " + secret.FindString(r.User()) + ": " + strings.Join(facts.FindAllString(r.User(), -1), ", "), NoUsage: true}
	}
	if r.Schema == nil {
		return llmtest.Reply{Text: fmt.Sprintf("I read %d sources.", len(r.SourceIDs())), NoUsage: true}
	}
	amount := "null"
	if m := fee.FindStringSubmatch(r.User()); m != nil && strings.Contains(r.User(), "renews by itself") {
		amount = m[1]
	}
	return llmtest.Reply{NoUsage: true, Text: fmt.Sprintf(`{"entries": [{"text": "It has a fee.", "cites": [%q], "data":
		{"title": "=1+1", "date": null, "parties": ["칠판"], "amount": %s, "currency": "EUR"}}], "cannot": null}`, entryLine.FindStringSubmatch(r.User())[1], amount)}
}

func (s site) writeContracts(n int) {
	for i := range n {
		s.write(fmt.Sprintf("contracts/%04d.md", i), contract(i))
	}
}

// script starts a shell script, for pipes and redirections.
func (s site) script(text string) *process {
	s.t.Helper()
	return s.launch(exec.Command("sh", "-c", text))
}

func (s site) wantCount(want int, kind string) {
	s.t.Helper()
	if got := len(list[bb.Entry](s, "ls", "--history", "--kind", kind)); got != want {
		s.t.Fatalf("the board has %d entries of kind %s, want %d", got, kind, want)
	}
}

func TestExtract(t *testing.T) {
	s, n := newSite(t).withModel(clerk), *documentCount
	s.writeContracts(n)
	start := time.Now()
	run := s.start("coordinator", "run", "--team", "extract", "--each", "contracts", "Which contracts renew?")
	<-run.done
	run.exits(0).prints(`^I read \d+ sources`)
	used := run.cmd.ProcessState
	t.Logf("%d documents: %s, %s of CPU, peak resident set %d (kB on Linux)\n%s", n, time.Since(start),
		used.UserTime()+used.SystemTime(), used.SysUsage().(*syscall.Rusage).Maxrss, &run.stderr)

	s.serve()
	board, err := bb.NewClient(bb.Options{Dir: filepath.Join(s.dir, bb.DefaultDir)})
	must(t, err)
	defer board.Close()
	seen, spent := map[string]bool{}, 0
	for _, call := range list[bb.Call](s, "calls") {
		receipt, err := board.Receipt(t.Context(), call.ID)
		must(t, err)
		secrets := slices.Compact(slices.Sorted(slices.Values(secret.FindAllString(receipt.Request, -1))))
		if want := map[string]int{"extractor": 1, "reporter": 0}[call.Role]; len(secrets) != want {
			t.Fatalf("call %s of the %s saw %v, want the text of %d documents", call.ID, call.Role, secrets, want)
		} else if want == 1 {
			spent += receipt.Tokens
			seen[secrets[0]] = true
		}
	}
	counter, err := llm.NewCounter("o200k_base")
	must(t, err)
	ratio := float64(spent) / float64(n*counter.Count(contract(0)))
	if t.Logf("%.2f prompt tokens for each token of a document", ratio); ratio < 1 || ratio > 2 {
		t.Error("a document must be read once")
	}

	sheet, hasMark := strings.CutPrefix(s.run("export", "--run", "e1", "--kind", "row", "--format", "csv"), "\ufeff")
	rows, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
	must(t, err)
	if header := strings.Join(rows[0], " "); !hasMark || len(seen) != n || len(rows) != n+1 || header != "id kind source text title date parties amount currency" {
		t.Fatalf("%d documents were read, and the sheet is:\n%.1000s", len(seen), sheet)
	}
	slices.SortFunc(rows[1:], func(a, b []string) int { return strings.Compare(a[2], b[2]) })
	for i, row := range rows[1:] {
		if want := fmt.Sprintf(`row|contracts/%04d.md|It has a fee.|'=1+1||["칠판"]|%d|EUR`, i, 1000+i); strings.Join(row[1:], "|") != want {
			t.Errorf("a row is %q, want %s", row, want)
		}
	}
}

// tally is a team with no model, whose report is the number of rows that it was given.
const tally = `
name: tally
result: report
roles:
  reader:
    when: {kind: item}
    engine: quote
    task: "{{item}}"
    writes: {kind: row}
  counter:
    when: {kind: goal, gather: row}
    command: [sh, -c, 'printf "{\"text\": \"%d rows\"}\n" $(grep -o "\"kind\":\"row\"" | wc -l)']
    writes: {kind: report}
`

func TestEachTakesFilesRowsAndLines(t *testing.T) {
	s := newSite(t)
	s.write("team.yaml", tally)
	s.write("in/a.md", "# A\n\nShort.\n")
	s.write("in/b.csv", "name,city\nMina,Seoul\nMina,Seoul\n")
	s.write("in/c.jsonl", `{"id": 7, "scope": "mine"}`+"\n\n"+`{"text": "Hello."}`+"\n")
	s.script(`printf 'one\r\n\ntwo\n' | coordinator run --team team.yaml --each - in/* Count.`).exits(0).prints(`^7 rows$`)
	var got []string
	scopes := map[string]bool{"": true}
	for _, e := range list[bb.Entry](s, "ls", "--kind", "item") {
		if got = append(got, e.Place()+" "+strings.Join(strings.Fields(e.Content()), " ")); scopes[e.Scope] || e.Parent != 1 {
			t.Errorf("%s is beneath %s in scope %q", e.ID, e.Parent, e.Scope)
		}
		scopes[e.Scope] = true
	}
	match(t, strings.Join(got, "\n"), `\Ain/a.md # A Short.\nin/b.csv row 2 .*Mina.*\nin/b.csv row 3 .*Mina.*\n`+
		`in/c.jsonl:1 {"id":7,"scope":"mine"}\nin/c.jsonl:3 Hello.\nstdin:1 one\nstdin:3 two\z`)

	s.script(`echo Count again. | coordinator run --team team.yaml --each in/a.md -`).exits(0).prints(`^1 rows$`)
	match(t, s.run("ls", "--kind", "goal"), `Count again\.$`)
	for args, want := range map[string]string{
		"--team team.yaml Go.":                     "name them with --each",
		"--team quotes --each in Go.":              "no role of team quotes is woken by an item",
		"--team team.yaml --each in/*":             "give the goal after the paths",
		"--team team.yaml --each in --scope a Go.": "cannot go with --scope",
		"--team team.yaml --each nowhere Go.":      `no file or folder "nowhere"`,
		"--team team.yaml --each - -":              "not both",
		"--team team.yaml --each - Go. </dev/null": "no item",
	} {
		s.script("coordinator run " + args).exits(2).says(want)
	}
}

func TestBadFileIsNamedAndCanBeRetried(t *testing.T) {
	s := newSite(t)
	s.write("team.yaml", tally)
	s.write("in/a.txt", "Fine.")
	s.write("in/b.txt", "Not \xff UTF-8.")
	s.write("in/c.jsonl", "{broken\n"+`{"text": "Fine."}`)
	const run = "coordinator run --team team.yaml --each in "
	s.shell(run + "Count.").exits(4).prints(`^2 rows$`).says(`^skipped in/b.txt: `).says(`^skipped in/c.jsonl:1: not valid JSON`)
	s.shell(run + "--resume e1").exits(4).says("could not read in/b.txt, in/c.jsonl:1")

	s.write("in/b.txt", "Mended.")
	s.write("in/c.jsonl", `{"text": "Fine."}`)
	s.shell("coordinator retry e1 --team team.yaml").exits(0).says(`^  coordinator run --team team.yaml --resume e1 --each in$`)
	advice := s.shell("coordinator run --team team.yaml --resume e1").exits(2).stderr.String()
	s.shell(match(t, advice, `^  (coordinator run .*)$`)).exits(0).prints(`^3 rows$`)
	s.wantCount(3, "row")
}

func TestLimitsGrowWithTheItemsUnlessSet(t *testing.T) {
	s := newSite(t)
	s.write("team.yaml", tally)
	s.script(`seq 210 | coordinator run --team team.yaml --each - Count.`).exits(0).prints(`^210 rows$`)

	s = s.with("CHILPAN_DIR=other")
	s.write("team.yaml", tally+"limits: {tasks: 5}\n")
	s.script(`seq 9 | coordinator run --team team.yaml --each - Count.`).exits(1).says(`limits.tasks \(5\)`)
	s.write("team.yaml", tally+"limits: {tasks: 50}\n")
	s.run("retry", "e1", "--team", "team.yaml")
	s.script(`seq 9 | coordinator run --team team.yaml --each - --resume e1`).exits(0).prints(`^9 rows$`)
}

// interruptPosting stops a run between its two items. If the signal comes too
// late, it starts over with a longer second file.
func interruptPosting(t *testing.T, signal syscall.Signal) (site, *process) {
	t.Helper()
	s := newSite(t)
	for _, passages := range []int{10_000, 20_000, 40_000} { // 2,000 to a batch
		s.dir = t.TempDir()
		s.write("team.yaml", tally)
		s.write("in/a.txt", "First.")
		s.write("in/b.txt", strings.Repeat(strings.Repeat("-", 800)+"\n\n", passages))
		s.serve()
		board := got(bb.NewClient(bb.Options{Dir: filepath.Join(s.dir, bb.DefaultDir)})) // which answers sooner than a new process
		t.Cleanup(board.Close)
		run := s.shell("coordinator run --team team.yaml --each in Count.")
		eventually(t, "the first item", func() bool {
			for _, err := range board.Entries(t.Context(), bb.Filter{Kinds: []string{bb.KindItem}, Limit: 1}) {
				return err == nil
			}
			return false
		})
		run.signal(signal)
		<-run.done
		if len(list[bb.Entry](s, "ls", "--kind", "item")) == 1 {
			return s, run
		}
	}
	t.Fatal("every posting ended before the signal came")
	return site{}, nil
}

// An agent works all that is posted, so only the open posting holds the gather back.
func TestInterruptedPostingResumes(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			s, run := interruptPosting(t, signal)
			s.start("agent", "--team", "team.yaml")
			eventually(t, "the first row", func() bool { return s.run("ls", "--kind", "row", "--json") != "" })
			match(t, s.run("tasks"), `counter +e1 +gathering`)

			s.shell(match(t, run.stderr.String(), `^  (coordinator run .*)$`)).exits(0).prints(`^2 rows$`)
			s.wantCount(2, "row")
			s.wantCount(1, "report")
			match(t, s.run("ls", "--history", "--key", "in/b.txt#1"), `\AID.*\n.*\n\z`)
		})
	}
}

func TestInterruptedWorkRedoesOnlyTheRest(t *testing.T) {
	var extractions atomic.Int64
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if r.Schema != nil && extractions.Add(1) == 3 {
			<-r.Context.Done()
		}
		return clerk(r)
	})
	s.writeContracts(4)
	run := s.shell(`coordinator run --each contracts --slots 1 "What is the fee?"`)
	eventually(t, "the third call", func() bool { return extractions.Load() == 3 })
	advice := match(t, run.interrupt().exits(130).stderr.String(), `^Interrupted.*\n  (.*)$`)
	must(t, os.RemoveAll(filepath.Join(s.dir, "contracts")))
	s.shell(advice).exits(0).prints("I read 4 sources")
	if got := extractions.Load(); got != 5 {
		t.Errorf("the extractor was called %d times, want 4 and the one that was cut off", got)
	}
}

const twoFileDiff = `diff --git a/pay.go b/pay.go
index 1111111..2222222 100644
--- a/pay.go
+++ b/pay.go
@@ -1,2 +1,2 @@
 package secret1x
-const rate = 1
+const rate = 1 / 0
diff --git a/old name.md b/old name.md
deleted file mode 100644
index 3333333..0000000
--- a/old name.md
+++ /dev/null
@@ -1 +0,0 @@
-diff --git a/secret2x b/secret2x
`

func TestDiffReview(t *testing.T) {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		files := slices.Compact(secret.FindAllString(r.Prompt(), -1))
		if reviewer := r.Schema != nil; reviewer != (len(files) == 1) || len(files) > 1 {
			t.Errorf("a call saw the changes to %v:\n%s", files, r.Prompt())
		}
		switch {
		case r.Schema == nil && strings.Contains(r.User(), "It divides by zero."):
			return llmtest.Reply{Text: "One fault."}
		case strings.Contains(r.User(), "1 / 0"):
			return llmtest.Reply{Text: `{"entries": [{"text": "It divides by zero.", "data": {"file": "pay.go", "line": 2, "severity": "high"}}], "cannot": null}`}
		}
		return llmtest.Reply{Text: `{"entries": [], "cannot": null}`}
	})
	s.write("change.patch", twoFileDiff)
	s.script(`cat change.patch | coordinator run --team diff-review --each - "Review this change."`).exits(0).prints(`^One fault\.$`).says("3 calls")
	match(t, s.run("ls", "--kind", "item"), `item +pay.go .*\n.*item +old name.md `)
	match(t, s.run("export", "--kind", "finding"), `"item_source":"pay.go"`)
	s.shell(`coordinator run --team diff-review --each change.patch "Review this change."`).exits(0).says("3 calls")
}
