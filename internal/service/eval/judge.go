package eval

import (
	"cmp"
	"context"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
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

// newJudge returns the one judge of every team, since the verdicts of two could not be compared.
func (e *evaluation) newJudge() (*bareModel, error) {
	teams := e.Teams
	if e.JudgeTeam != nil {
		teams = []Team{*e.JudgeTeam}
	}
	for _, t := range teams {
		if role := modelRole(t.Team); role != nil {
			m := role.Model
			m.Name = cmp.Or(e.JudgeModel, m.Name)
			return newBareModel(role.Name, m, verdictCap, e.Logger)
		}
	}
	return nil, bb.ErrInvalid.With("team %s has no model to judge with; name a team that has with --judge-team", teams[0].Name)
}

// judgeAnswer adds a verdict, if there is a judge and the answer is scored. Nothing in the
// request tells which team or way gave the answer, so the journal judges identical ones once.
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
	r, err := e.judge.ask(ctx, e.journal, subject{Way: "judge", Question: a.Question}, p)
	switch a.Verdict = readVerdict(r.Text); {
	case r.outage != "":
		a.Verdict, a.Judge = verdictMissing, r.outage
	case a.Verdict == verdictUnreadable:
		a.Judge = r.Text
	}
	return err
}

// verdictStart matches a reply that begins with a verdict, or with "The answer is" and one.
var verdictStart = lazyregexp.New(`(?i)^\W*(?:the answer is|verdict)?\W*(correct|wrong|incorrect)\b( or\b| answer\b)?`)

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
