package eval

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// What a judge makes of an answer. Only the first two count towards a figure.
const (
	verdictCorrect    = "correct"
	verdictWrong      = "wrong"
	verdictUnreadable = "unreadable"
	verdictMissing    = "missing" // the judge's provider failed
)

// verdictCap is the least cap on a reply that every provider takes.
const verdictCap = 16

func (e *evaluation) newJudge() (*bareModel, error) {
	t := cmp.Or(e.JudgeTeam, e.Team)
	role := modelRole(t)
	if role == nil {
		return nil, bb.ErrInvalid.With("team %s has no model to judge with; name a team that has with --judge-team", t.Declared.Team)
	}
	m := role.Model
	m.Name = cmp.Or(e.JudgeModel, m.Name)
	return newBareModel(role.Name, m, verdictCap, e.Logger)
}

// judgeAnswer adds a verdict, if there is a judge and the answer is scored. Nothing in the
// request tells which way gave the answer, so the journal judges identical ones once.
func (e *evaluation) judgeAnswer(ctx context.Context, a *Answer) error {
	if e.judge == nil || a.Match == nil {
		return nil
	}
	text := withoutCitations(a.Text)
	if text == "" {
		a.Verdict = verdictWrong
		return nil
	}
	p := prompt("judge", map[string]any{"Question": a.Question, "Expected": a.Expected, "Answer": text})
	r, err := e.judge.ask(ctx, e.journal, subject{"judge", a.Question}, p)
	switch a.Verdict = readVerdict(r.Text); {
	case r.outage != "":
		a.Verdict, a.Judge = verdictMissing, r.outage
	case a.Verdict == verdictUnreadable:
		a.Judge = r.Text
	}
	return err
}

// verdictStart matches a reply that begins with a verdict, or with "The answer is" and one.
var verdictStart = regexp.MustCompile(`(?i)^\W*(?:the answer is|verdict)?\W*(correct|wrong|incorrect)\b( or\b| answer\b)?`)

func readVerdict(text string) string {
	switch m := verdictStart.FindStringSubmatch(text); {
	case m == nil, m[2] != "": // as in "correct or wrong", and "Correct answer: Paris"
		return verdictUnreadable
	case strings.EqualFold(m[1], verdictCorrect):
		return verdictCorrect
	default:
		return verdictWrong
	}
}
