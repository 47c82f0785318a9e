//go:build unix

package e2e

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// relay is a team whose answer cites a finding, which cites the sources.
const relay = `
name: relay
result: answer
roles:
  finder:
    when: {kind: goal}
    task: Find it.
    sees: {format: xml}
    writes: {kind: finding, cite: true}
  writer:
    when: {kind: finding}
    task: Write it up.
    sees: {format: xml, kinds: []}
    writes: {kind: answer, cite: true}
`

func labelledSite(t *testing.T) site {
	s := newSite(t)
	s.write("team.yaml", relay)
	s.write("set/entries.jsonl", `{"key": "otter", "text": "Otters eat fish."}
{"key": "panda", "text": "Pandas eat bamboo."}`)
	s.write("set/questions.jsonl", `{"question": "What do otters eat?", "evidence": ["otter"], "answers": ["fish"]}
{"question": "Which food suits a sea weasel?", "evidence": ["otter"], "answers": ["crabs"]}`)
	return s
}

func TestEvalVariesOneSettingOfATeamAtATime(t *testing.T) {
	finding := regexp.MustCompile(`ENTRY: \[(e\d+)\] \| finding`)
	model := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if m := finding.FindStringSubmatch(r.User()); m != nil {
			return llmtest.Reply{Text: "Raw fish [" + m[1] + "]"}
		}
		return llmtest.Reply{Text: "Noted [e1] [e2]"}
	})
	s := labelledSite(t).with("OPENAI_BASE_URL=" + model.URL)
	s.write("set/questions.jsonl", `{"question": "What do otters and pandas eat first?", "evidence": ["otter"], "answers": ["fish"]}
{"question": "What do otters and pandas eat second?", "evidence": ["otter"], "answers": ["crabs"]}`)

	table := s.run("eval", "set", "--team", "team.yaml", "--vary", "--slots", "1")
	for _, varied := range []string{"-", "chunk 300", "chunk 900", "chunk 2700", "format line", "format json", "position middle", "position last"} {
		match(t, table, `^set +`+varied+` +2 +50\.0 +33\.3 +50\.0 +100\.0 +[1-9]\d+ +2 done$`)
	}
	formats := map[string]int{}
	for _, r := range model.Requests() {
		if strings.Contains(r.User(), "eat second") && strings.Contains(r.User(), "eat first") {
			t.Errorf("one question saw another:\n%s", r.User())
		}
		formats[regexp.MustCompile(`(?m)^(SOURCE|<source|\{"id")`).FindString(r.User())]++
	}
	if formats["SOURCE"] != 4 || formats[`{"id"`] != 4 || formats["<source"] != 24 {
		t.Errorf("calls by format: %v, want the team's own in all but two trials", formats)
	}
}

func TestEvalAndViewUseATeamsEmbeddings(t *testing.T) {
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Status: 400} })
	model.Embed = func(text string) ([]float32, error) {
		switch {
		case strings.Contains(text, "tters"), strings.Contains(text, "weasel"):
			return []float32{1, 0}, nil
		case strings.Contains(text, "andas"):
			return []float32{0, 1}, nil
		}
		return nil, errors.New("out of order")
	}
	s := labelledSite(t).with("OPENAI_BASE_URL=" + model.URL)
	s.write("team.yaml", relay+"embeddings: {name: tiny, base_url: '"+model.URL+"'}\n")
	args := []string{"eval", "set", "--team", "team.yaml", "--min-recall", "100"}

	match(t, s.run(append(slices.Clip(args), "--recall-only")...), `CHILPAN +\+EMBEDDINGS\nset .* 50\.0 +100\.0\n\z`)
	if n := len(model.Requests()); n > 0 {
		t.Errorf("--recall-only made %d calls", n)
	}
	s.start("coordinator", args...).exits(1).says("2 runs ended as failed").prints("2 failed")

	s.run("import", "--board", "zoo", "set/entries.jsonl")
	match(t, s.run("view", "--board", "zoo", "--team", "team.yaml", "sea weasel"), "Otters eat fish")

	s.write("set/questions.jsonl", `{"question": "Unheard of?", "evidence": ["otter"]}`)
	s.start("coordinator", "eval", "set", "--team", "team.yaml", "--recall-only").exits(1).says("embeddings: .*out of order").prints(`\A\z`)
}

func TestInterruptedEvalLeavesNothing(t *testing.T) {
	model, scratch := newGate(t, ""), t.TempDir()
	s := labelledSite(t).withModel(model.script).with("TMPDIR=" + scratch)
	eval := s.start("coordinator", "eval", "set", "--team", "team.yaml")
	model.reached(2)
	eval.interrupt().exits(130).prints(`\A\z`)
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
