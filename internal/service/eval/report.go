package eval

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A Report holds means over questions, in percent.
type Report struct {
	Recall  []RecallRow
	Answers []AnswerRow

	Ways        []WayRow
	Differences []DifferenceRow
	Versus      []DifferenceRow // each later team less the first

	// Outages counts the answers and verdicts that a provider failed to give, and
	// Unreadable the answers whose verdict could not be read. No figure includes them.
	Outages, Unreadable int
}

// A Heading says what a row is about.
type Heading struct {
	Measure   string `json:"measure"` // recall, answers, way, difference or versus
	Set       string `json:"set"`
	Team      string `json:"team,omitempty"` // empty if the row holds for any team
	Category  string `json:"category,omitempty"`
	Varied    string `json:"varied,omitempty"` // the one setting that was changed
	Questions int    `json:"questions"`
	// Headline marks the row for a whole set, with no setting varied.
	Headline bool `json:"headline"`
}

// A RecallRow is how much of the evidence was shown uncut in views of one budget.
type RecallRow struct {
	Heading
	Budget     int      `json:"budget"`
	Newest     float64  `json:"newest"`
	BM25       float64  `json:"bm25"`
	Words      float64  `json:"words"`
	Embeddings *float64 `json:"embeddings,omitempty"`

	// Recall is what the user gets: Embeddings if there are any, or else Words.
	Recall float64  `json:"recall"`
	Missed []string `json:"missed"` // the questions whose Recall is below 100
}

// An AnswerRow is how the team did. A mean over no questions is nil.
type AnswerRow struct {
	Heading
	Match             *float64 `json:"match"` // Match and F1 cover only questions with answers
	F1                *float64 `json:"f1"`
	Judged            *float64 `json:"judged,omitempty"`
	CitationPrecision *float64 `json:"citation_precision"` // of the results that cite anything
	CitationRecall    *float64 `json:"citation_recall"`    // both cover only questions with evidence

	Usage   bb.Usage               `json:"usage"`
	States  map[bb.RunState]int    `json:"states"`
	Reasons map[bb.RunState]string `json:"reasons,omitempty"` // the first reason for each state other than done
}

// A group is the questions that a row is the mean of.
type group struct {
	Heading
	members []*question
}

// report puts the rows of different teams for one group and variant next to each other.
func (e *evaluation) report(sets []Set, teams []*teamEval) Report {
	var r Report
	all := group{Heading: Heading{Set: "all"}}
	for _, set := range sets {
		all.members = append(all.members, set.questions()...)
		for _, g := range set.groups(e.ByCategory) {
			for _, v := range variantsOf(teams) {
				for _, t := range teams {
					t.addRows(&r, g, v)
				}
			}
			r.addVersus(teams, g)
		}
	}
	if len(sets) > 1 {
		for _, t := range teams {
			t.compare(&r, all, variant{})
		}
		r.addVersus(teams, all)
	}
	for _, t := range teams {
		r.countUnscored(t.outcomes)
	}
	return r
}

// addRows adds the team's rows for a group, if the variant is one of the team's.
func (e *teamEval) addRows(r *Report, g group, v variant) {
	if !slices.Contains(e.variants, v) {
		return
	}
	g.Varied, g.Headline = v.name, g.Headline && v == variant{}
	// Only embeddings make one team's recall differ from another's, so without any it is shown once.
	if slices.ContainsFunc(e.Teams, Team.Embeds) {
		g.Team = e.team.Name
	}
	if first := len(e.Teams) == 0 || e.team == e.Teams[0]; v.measuresRecall() && (first || g.Team != "") {
		r.Recall = append(r.Recall, e.recallRows(g, v)...)
	}
	if e.RunsTeams() {
		r.Answers = append(r.Answers, e.answerRow(g, v))
	}
	e.compare(r, g, v)
}

// addVersus compares each later team with the first, if the group has answers to score.
func (r *Report) addVersus(teams []*teamEval, g group) {
	for _, t := range teams[1:] {
		if t.RunsTeams() && slices.ContainsFunc(g.members, (*question).hasAnswers) {
			r.Versus = append(r.Versus, t.versus(teams[0], g))
		}
	}
}

func (r *Report) countUnscored(outcomes map[outcomeKey]*outcome) {
	for _, o := range outcomes {
		for _, a := range o.answers {
			switch {
			case a.Outage != "", a.Verdict == verdictMissing:
				r.Outages++
			case a.Verdict == verdictUnreadable:
				r.Unreadable++
			}
		}
	}
}

// groups are the whole set, its categories, and each folder that holds a part of it.
func (s Set) groups(byCategory bool) []group {
	all := s.questions()
	categories, folders := map[string][]*question{}, map[string][]*question{}
	for _, b := range s.boards {
		for _, q := range b.questions {
			if byCategory && q.category != "" {
				categories[q.category] = append(categories[q.category], q)
			}
			for dir := b.name; dir != s.name; dir = filepath.Dir(dir) {
				folders[dir] = append(folders[dir], q)
			}
		}
	}
	groups := []group{{Heading{Set: s.name, Headline: true}, all}}
	for _, category := range slices.Sorted(maps.Keys(categories)) {
		groups = append(groups, group{Heading{Set: s.name, Category: category}, categories[category]})
	}
	folders[s.name] = all
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		if dir != s.name && len(folders[dir]) < len(folders[filepath.Dir(dir)]) {
			groups = append(groups, group{Heading{Set: dir}, folders[dir]})
		}
	}
	return groups
}

// recallRows cover the questions that have evidence. A group with none has no rows.
func (e *teamEval) recallRows(g group, v variant) []RecallRow {
	g.members = withEvidence(g.members)
	if len(g.members) == 0 {
		return nil
	}
	g.Measure, g.Questions = "recall", len(g.members)
	var rows []RecallRow
	for i, budget := range e.Budgets {
		var newest, bm25, words, embeddings sample
		missed := []string{}
		for _, q := range g.members {
			r := e.outcomes[outcomeKey{q, v}].recalls[i]
			newest.add(r.newest)
			bm25.add(r.bm25)
			words.add(r.words)
			found := r.words
			if e.team.Embeds() {
				embeddings.add(r.embeddings)
				found = r.embeddings
			}
			if found < 1 {
				missed = append(missed, q.id)
			}
		}
		rows = append(rows, RecallRow{
			Heading: g.Heading, Budget: budget, Newest: *newest.percent(), BM25: *bm25.percent(), Words: *words.percent(),
			Embeddings: embeddings.percent(), Recall: *cmp.Or(embeddings.percent(), words.percent()), Missed: missed,
		})
	}
	return rows
}

func (e *teamEval) answerRow(g group, v variant) AnswerRow {
	g.Measure, g.Team, g.Questions = "answers", e.team.Name, len(g.members)
	row := AnswerRow{Heading: g.Heading, States: map[bb.RunState]int{}, Reasons: map[bb.RunState]string{}}
	var answers []Answer
	var precision, recall sample
	for _, q := range g.members {
		a := e.outcomes[outcomeKey{q, v}].answers[WayTeam]
		answers = append(answers, a)
		if a.Outage == "" && q.hasEvidence() {
			recall.add(a.recall)
			if a.Cites {
				precision.add(a.precision)
			}
		}

		protocol.AddUsage(&row.Usage, a.Usage)
		state := a.State
		if row.States[state]++; row.States[state] == 1 && state != bb.RunDone {
			row.Reasons[state] = "question " + q.id + ": " + a.Reason
		}
	}
	row.Match, row.Judged, row.F1 = matchScore.of(answers).percent(), judgedScore.of(answers).percent(), f1Score.of(answers).percent()
	row.CitationPrecision, row.CitationRecall = precision.percent(), recall.percent()
	return row
}
