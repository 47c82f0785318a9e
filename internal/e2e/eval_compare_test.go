//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/eval"
)

const soloTeam = `
name: solo
result: answer
model: {temperature: 0.25}
roles:
  answerer: {when: {kind: goal}, task: Settle the matter., budget: 1000, attempts: 1, writes: {kind: answer, cite: true}}
`

// A zoo has a scripted model and two questions. Plain BM25 has no stems, so it
// finds nothing for the one about pandas.
type zoo struct {
	site
	model *llmtest.Server
	seen  int          // requests that asked has counted
	down  atomic.Value // the kind of request that fails
}

// kindOf tells the team's requests from a baseline's and the judge's.
func kindOf(r llmtest.Request) string {
	switch {
	case strings.Contains(r.Prompt(), "Settle the matter."):
		return "team"
	case strings.Contains(r.User(), "Expected:"):
		return "judge"
	}
	return "bare"
}

func newZoo(t *testing.T) *zoo {
	z := &zoo{}
	var busy atomic.Int32
	z.model = llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if busy.Add(1) > 1 {
			t.Error("two requests at once, with one slot")
		}
		defer busy.Add(-1)
		has := func(text string) bool { return strings.Contains(r.User(), text) }
		switch kind := kindOf(r); {
		case z.down.Load() == kind:
			return llmtest.Reply{Status: 401, Text: "out of order"}
		case kind == "judge" && has("Answer: Grass"):
			return llmtest.Reply{Text: "Hard to say"}
		case kind == "judge":
			return llmtest.Reply{Text: "Correct."}
		case kind == "team" && has("Otters eat"):
			return llmtest.Reply{Text: "Fish [" + r.SourceIDs()[0] + "]."}
		case kind == "team":
			return llmtest.Reply{Text: "Bamboo [e2]."}
		case has("Otters eat"):
			return llmtest.Reply{Text: "Fish."}
		case has("Pandas chew"):
			return llmtest.Reply{Text: "Tall\x1b[2J canes", Finish: "length"}
		}
		return llmtest.Reply{Text: "Grass"}
	})
	z.site = newSite(t).with("OPENAI_BASE_URL=" + z.model.URL)
	z.write("team.yaml", soloTeam)
	z.write("set/entries.jsonl", `{"key": "otter", "title": "Rivers", "text": "Otters eat fish."}
{"key": "panda", "title": "Forests", "text": "Pandas chew bamboo."}`)
	z.write("set/questions.jsonl", `{"id": "q1", "question": "What do otters eat?", "evidence": ["otter"], "answers": ["fish"]}
{"id": "q2", "question": "What is a panda chewing?", "evidence": ["panda"], "answers": ["bamboo"]}`)
	return z
}

func (z *zoo) eval(flags ...string) *process {
	return z.start("coordinator", append([]string{"eval", "set", "--team", "team.yaml", "--slots", "1"}, flags...)...)
}

// asked checks the kinds of the requests since it was last called.
func (z *zoo) asked(want string) {
	z.t.Helper()
	var kinds []string
	for _, r := range z.model.Requests()[z.seen:] {
		kinds = append(kinds, kindOf(r))
	}
	z.seen += len(kinds)
	if got := strings.Join(kinds, " "); got != want {
		z.t.Errorf("asked %q, want %q", got, want)
	}
}

func TestEvalComparesATeamWithBarePrompts(t *testing.T) {
	z := newZoo(t)
	z.eval("--compare", "--judge-model", "umpire").exits(0).says("no readable verdict on 1 answer").
		prints(`^q2: What is a panda chewing\?\n  expected: bamboo\n  chilpan \(match, judged correct\): Bamboo \[e2\]\.\n` +
			`  bare \(no match, judged correct\): Tall canes\n  bm25 \(no match, verdict unreadable: "Hard to say"\): Grass$`).
		prints(`^set +2 +chilpan +100\.0 \(34\.2 to 100\.0\) +100\.0 \(34\.2 to 100\.0\) .* 100\.0 +2 +\d+$`).
		prints(`^set +2 +bm25 +50\.0 \(9\.5 to 90\.5\) +100\.0 \(20\.7 to 100\.0\) .* 50\.0 +0 +\d+$`).
		prints(`^set +2 +bare +\+50\.0 \(-39\.8 to \+89\.8\) +\+0\.0 `)
	// For the otters both baselines have one prompt, and all three ways one answer.
	z.asked("team judge bare team judge bare judge bare judge")

	team := z.model.Requests()[0]
	for _, r := range z.model.Requests() {
		switch kind := kindOf(r); {
		case kind == "judge" && (r.Model != "umpire" || strings.Contains(r.User(), "[e")):
			t.Errorf("the judge was sent %s", r.Body)
		case kind == "bare" && (r.Model != team.Model || r.MaxTokens != team.MaxTokens || !strings.Contains(string(r.Body), `"temperature":0.25`)):
			t.Errorf("a baseline was sent %s\nand the team %s", r.Body, team.Body)
		}
	}
	match(t, z.model.Requests()[2].User(), `\APassages:\n\nTitle: Rivers\nOtters eat fish\.\n\nQuestion: What do otters eat\?\z`)
}

func TestEvalGivesBM25TheRoomThatTheTeamHad(t *testing.T) {
	z := newZoo(t)
	var entries strings.Builder
	for i := range 80 {
		entries.WriteString(`{"key": "k` + strings.Repeat("x", i) + `", "text": "Otters eat fish` + strings.Repeat(", and more fish", 5) + `."}` + "\n")
	}
	z.write("set/entries.jsonl", entries.String())
	z.write("set/questions.jsonl", `{"question": "What do otters eat?", "evidence": ["k"]}`)
	z.eval("--compare").exits(0)
	requests := z.model.Requests()
	shown := strings.Count(requests[0].User(), "Otters eat")
	for _, r := range requests {
		if n := strings.Count(r.User(), "Otters eat"); kindOf(r) == "bare" && (n != shown || n < 2 || n == 80) {
			t.Errorf("a baseline has %d passages, and the team had %d", n, shown)
		}
	}
}

func TestEvalResumes(t *testing.T) {
	z := newZoo(t)
	flags := []string{"--compare", "--resume", "answers.jsonl"}

	// An outage is neither scored nor kept.
	z.down.Store("team")
	z.eval(flags...).exits(1).says("leave out 2 answers").prints(`chilpan \(not scored\): .*out of order`).prints(`^set +0 +chilpan +0 +0$`)
	z.asked("team team")
	z.down.Store("bare")
	z.eval(flags...).exits(1).says("leave out 4 answers")
	z.asked("team bare bare team bare bare")
	z.down.Store("")
	z.eval(flags...).exits(0).prints(`chilpan \(match, reused\)`)
	z.asked("bare bare bare")

	// A kill in mid-line costs that line.
	file := filepath.Join(z.dir, "answers.jsonl")
	info, err := os.Stat(file)
	must(t, err)
	must(t, os.Truncate(file, info.Size()-20))
	z.eval(flags...).exits(0)
	z.asked("bare")

	// A finished file is judged afterwards, once.
	for _, want := range []string{"judge judge judge judge", ""} {
		z.eval(append(flags, "--judge")...).exits(0).prints(`bare \(match, judged correct, reused\)`)
		z.asked(want)
	}

	// Another team file reuses the baselines. Other passages and another model do not.
	z.write("team.yaml", strings.Replace(soloTeam, "the matter.", "the matter. Now.", 1))
	z.eval(flags...).exits(0)
	z.asked("team team")
	z.write("set/entries.jsonl", `{"key": "otter", "title": "Rivers", "text": "Otters eat fish."}
{"key": "panda", "title": "Forests", "text": "Pandas chew bamboo slowly."}`)
	z.eval(flags...).exits(0)
	z.asked("team team bare")
	z.site = z.with("CHILPAN_MODEL=another")
	z.eval(flags...).exits(0)
	z.asked("team bare team bare bare")

	z.eval("--resume", "set/questions.jsonl").exits(2).says("set/questions.jsonl:1 is not an answer that eval wrote")
	z.asked("")
}

func TestEvalSkipsQuestionsInTheOrderOfLimit(t *testing.T) {
	z := newZoo(t)
	var ids []string
	for _, skip := range []string{"0", "1"} {
		for _, a := range list[eval.Answer](z.site, "eval", "set", "--team", "team.yaml", "--skip", skip, "--limit", "1") {
			if a.Measure == "answer" {
				ids = append(ids, a.ID)
			}
		}
	}
	if slices.Sort(ids); !slices.Equal(ids, []string{"q1", "q2"}) {
		t.Errorf("asked %v", ids)
	}
	z.eval("--skip", "2").exits(2).says("--skip 2 leaves no question of set, which has 2")
}

func TestEvalPlaysTurnsBeforeTheTeamsRun(t *testing.T) {
	z := newZoo(t)
	questions := `{"question": "What do otters eat?", "evidence": ["otter"], "turns": [["I am Ada", "Hello Ada"]]}
{"question": "What do otters eat?", "evidence": ["otter"], "turns": [["I am Bo", "Hello Bo"]]}`
	z.write("set/questions.jsonl", questions)
	z.eval("--compare").exits(0)
	z.asked("team bare team bare")
	for i, r := range z.model.Requests() {
		own, other := "Ada", "Bo"
		if i >= 2 {
			own, other = other, own
		}
		match(t, r.User(), `(?s)I am `+own+`.*Hello `+own+`.*What do otters eat`)
		if strings.Contains(r.User(), "Hello "+other) {
			t.Errorf("one question saw the turns of another:\n%s", r.User())
		}
	}
}
