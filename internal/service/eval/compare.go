package eval

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

var (
	baselineWays = []string{wayBare, wayBM25}
	allWays      = append([]string{WayTeam}, baselineWays...)
)

// Estimates are the scores of a row. One that covers no question is nil.
type Estimates struct {
	Match  *Estimate `json:"match"`
	Judged *Estimate `json:"judged"`
	F1     *Estimate `json:"f1"`
}

// A WayRow is how one way did on the questions that every way answered.
type WayRow struct {
	Heading
	Way string `json:"way"`
	Estimates
	Evidence *float64 `json:"evidence"` // whole in its passages
	Citing   int      `json:"citing"`   // answers that cite any of the given entries
	Usage    bb.Usage `json:"usage"`
}

// A DifferenceRow is the team's scores less those of a baseline, question by question. The
// baseline is another way, or the first of several teams.
type DifferenceRow struct {
	Heading
	Baseline string `json:"baseline"`
	Estimates
}

// compare adds a group's rows of the comparison, if there is one.
func (e *teamEval) compare(r *Report, g group, v variant) {
	if !e.Compare {
		return
	}
	answers := map[string][]Answer{} // by way, each in the order of the questions
	for _, q := range g.members {
		given := e.outcomes[outcomeKey{q, v}].answers
		if !slices.ContainsFunc(allWays, func(way string) bool { return given[way].Outage != "" }) {
			for _, way := range allWays {
				answers[way] = append(answers[way], given[way])
			}
		}
	}
	g.Measure, g.Team, g.Questions = "way", e.team.Name, len(answers[WayTeam])
	for _, way := range allWays {
		r.Ways = append(r.Ways, wayRow(g.Heading, way, answers[way]))
	}
	g.Measure = "difference"
	for _, way := range baselineWays {
		r.Differences = append(r.Differences, differenceRow(g.Heading, way, answers[WayTeam], answers[way]))
	}
}

// versus compares the team with another, on the questions of a group that both answered.
func (e *teamEval) versus(other *teamEval, g group) DifferenceRow {
	var ours, theirs []Answer
	for _, q := range g.members {
		key := outcomeKey{question: q}
		if a, b := e.outcomes[key].answers[WayTeam], other.outcomes[key].answers[WayTeam]; a.Outage == "" && b.Outage == "" {
			ours, theirs = append(ours, a), append(theirs, b)
		}
	}
	g.Measure, g.Team, g.Questions = "versus", e.team.Name, len(ours)
	return differenceRow(g.Heading, other.team.Name, ours, theirs)
}

func differenceRow(h Heading, baseline string, ours, theirs []Answer) DifferenceRow {
	return DifferenceRow{h, baseline, Estimates{
		Match:  matchScore.differences(ours, theirs).agrestiMin(),
		Judged: judgedScore.differences(ours, theirs).agrestiMin(),
		F1:     f1Score.differences(ours, theirs).student(-1),
	}}
}

func wayRow(h Heading, way string, answers []Answer) WayRow {
	row := WayRow{Heading: h, Way: way, Estimates: Estimates{
		Match: matchScore.of(answers).wilson(), Judged: judgedScore.of(answers).wilson(), F1: f1Score.of(answers).student(0),
	}}
	var evidence sample
	for _, a := range answers {
		if a.Evidence != nil {
			evidence.add(*a.Evidence / 100)
		}
		protocol.AddUsage(&row.Usage, a.Usage)
		if a.Cites {
			row.Citing++
		}
	}
	row.Evidence = evidence.percent()
	return row
}

// A score rates an answer from 0 to 1, or reports that it cannot.
type score func(Answer) (value float64, ok bool)

var (
	matchScore  score = func(a Answer) (float64, bool) { return oneIf(a.Match != nil && *a.Match), a.Match != nil }
	f1Score     score = func(a Answer) (float64, bool) { return a.f1, a.F1 != nil }
	judgedScore score = func(a Answer) (float64, bool) {
		return oneIf(a.Verdict == verdictCorrect), a.Verdict == verdictCorrect || a.Verdict == verdictWrong
	}
)

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

func (rate score) of(answers []Answer) (s sample) {
	for _, a := range answers {
		if value, ok := rate(a); ok {
			s.add(value)
		}
	}
	return s
}

// differences covers the questions on which both answers have the score.
func (rate score) differences(ours, theirs []Answer) (s sample) {
	for i := range ours {
		a, aOK := rate(ours[i])
		b, bOK := rate(theirs[i])
		if aOK && bOK {
			s.add(a - b)
		}
	}
	return s
}
