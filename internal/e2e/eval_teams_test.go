//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/eval"
)

// newRivals adds to a zoo a team of the same name, whose other prompt gets the answer "Grass".
func newRivals(t *testing.T) *zoo {
	z := newZoo(t)
	z.write("guess.yaml", strings.NewReplacer("Settle the matter.", "Guess.", "cite: true", "cite: false", "0.25", "0.5", "{kind: goal},", "{kind: goal}, sees: {kinds: []},").Replace(soloTeam))
	return z
}

func TestEvalShowsTeamsSideBySide(t *testing.T) {
	z := newRivals(t)
	p := z.eval("--team", "guess.yaml", "--budget", "500", "--min-match", "100").exits(1).
		says(`set, guess.yaml: match is 0\.0, under --min-match 100`).
		prints(`^  team.yaml, chilpan \(match\): Fish`).prints(`^  guess.yaml, chilpan \(no match\): Grass`).
		prints(`^SET +QUESTIONS +BUDGET .*\nset +2 +500 .*\n\n`).
		prints(`^set +team.yaml +2 +100\.0 .*\nset +guess.yaml +2 +0\.0 `).
		prints(`^set +guess.yaml +2 +team.yaml +-100\.0 \(`)
	if strings.Contains(p.stderr.String(), "team.yaml: match") {
		t.Errorf("the team that passed was blamed:\n%s", p)
	}

	// A team that fails the minimum fails the command from any place in the list.
	z.start("coordinator", "eval", "set", "--team", "guess.yaml", "--team", "team.yaml", "--slots", "1", "--min-match", "1").exits(1)
}

func TestEvalSendsATeamTheSameRequestsAloneAndAfterAnother(t *testing.T) {
	z := newRivals(t)
	z.eval().exits(0)
	z.start("coordinator", "eval", "set", "--team", "guess.yaml", "--team", "team.yaml", "--slots", "1").exits(0)
	z.asked("team team bare bare team team")
	requests := z.model.Requests()
	for i, alone := range requests[:2] {
		if after := requests[4+i]; alone.Prompt() != after.Prompt() {
			t.Errorf("alone:\n%s\nafter another team:\n%s", alone.Prompt(), after.Prompt())
		}
	}
}

func TestEvalKeepsTheAnswersOfIdenticalFilesApart(t *testing.T) {
	s := labelledSite(t)
	for dir, answer := range map[string]string{"a": "fish", "b": "weeds"} {
		s.write(dir+"/team.yaml", "name: same\nresult: answer\nroles:\n  cat: {when: {kind: goal}, command: [cat, reply.json], writes: {kind: answer}}\n")
		s.write(dir+"/reply.json", `{"text": "`+answer+`"}`)
	}
	resume := []string{"--resume", "answers.jsonl"}
	for i, flags := range [][]string{nil, resume, resume} {
		var scores []string
		for _, row := range list[struct {
			eval.Heading
			Match  any
			Reused bool
		}](s, append([]string{"eval", "set", "--team", "a/team.yaml", "--team", "b/team.yaml"}, flags...)...) {
			if row.Measure == "answers" {
				scores = append(scores, fmt.Sprint(row.Team, " ", row.Match))
			}
			if row.Measure == "answer" && row.Reused != (i == 2) {
				t.Errorf("run %d: an answer of %s has reused: %v", i+1, row.Team, row.Reused)
			}
		}
		if want := []string{"a/team.yaml 50", "b/team.yaml 0"}; !slices.Equal(scores, want) {
			t.Errorf("run %d scored %q, want %q", i+1, scores, want)
		}
	}
}

func TestEvalKeepsEachTeamsVectorsApart(t *testing.T) {
	s := labelledSite(t)
	for file, likeAWeasel := range map[string]string{"good.yaml": "Otters", "bad.yaml": "Pandas"} {
		model := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Status: 400} })
		model.Embed = func(text string) ([]float32, error) {
			if strings.Contains(text, likeAWeasel) || strings.Contains(text, "weasel") {
				return []float32{1, 0}, nil
			}
			return []float32{0, 1}, nil
		}
		s.write(file, relay+"embeddings: {name: tiny, api_key_env: '', base_url: '"+model.URL+"'}\n")
	}
	s.write("set/questions.jsonl", `{"question": "Which food suits a sea weasel?", "evidence": ["otter"]}`)
	s.start("coordinator", "eval", "set", "--team", "good.yaml", "--team", "bad.yaml", "--recall-only", "--budget", "22", "--min-recall", "100").
		exits(1).says("set, bad.yaml: recall").prints(`^set +good.yaml .* 100\.0\nset +bad.yaml .* 0\.0$`)
}

func TestEvalHasOneJudgeForAllTeams(t *testing.T) {
	z := newRivals(t)
	z.eval("--team", "guess.yaml", "--judge", "--compare").exits(0).
		prints(`^set +team.yaml +2 +bm25 .*\nset +guess.yaml +2 +chilpan `)
	for _, r := range z.model.Requests() {
		if kindOf(r) == "judge" && !strings.Contains(string(r.Body), `"temperature":0.25`) {
			t.Errorf("the judge is not the first team's model: %s", r.Body)
		}
	}
}

func TestEvalLeavesOneTeamsOutageOutOfTheDifference(t *testing.T) {
	z := newRivals(t)
	z.down.Store("team")
	z.eval("--team", "guess.yaml", "--min-match", "50").exits(1).says("leave out 2 answers").
		prints(`^set +team.yaml +2 +- `).prints(`^set +guess.yaml +0 +team.yaml$`)
}

func TestEvalChecksEveryTeamBeforeAnyIsRun(t *testing.T) {
	z := newZoo(t)
	z.write("deaf.yaml", strings.Replace(soloTeam, "kind: goal", "kind: note", 1))
	z.eval("--team", "deaf.yaml").exits(2).says("deaf.yaml: questions are posted as goals")
	z.eval("--team", "./team.yaml").exits(2).says("--team team.yaml is given twice")
	z.asked("")
}
