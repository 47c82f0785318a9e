// Package eval measures how much labelled evidence reaches a view, and how well a
// team answers from it.
//
// A [Set] is read and validated before any work starts. For each team in turn, [Run] then cuts
// each board into chunks and loads them into a temporary coordinator (chunk.go), and puts the
// questions to search (recall.go) and to the team and its baselines (answer.go). Replies go
// through a journal (journal.go), so that an evaluation can resume.
package eval

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Team is a team under the name that its rows carry. That is the path of its file, or the name
// of a built-in team, because two files may declare the same name.
type Team struct {
	Name string
	*team.Team
}

// Options say what to measure.
type Options struct {
	Budgets   []int
	Tokenizer string

	// Each of Teams adds recall with its embeddings and, unless RecallOnly, answers
	// every question. Their names must differ.
	Teams      []Team
	RecallOnly bool
	Slots      int // how many tasks, and so questions, the team works on at once

	Compare bool   // also have the team's model answer from bare prompts
	Resume  string // the file that keeps answers and verdicts, if any

	// Judge has a model judge each answer: that of JudgeTeam, or else of the first of Teams
	// that has one, and under the name JudgeModel if that is set.
	Judge      bool
	JudgeTeam  *Team
	JudgeModel string

	Vary       bool // also try other chunk sizes, formats and positions
	ByCategory bool // also report each category of question

	Logger *zap.Logger
	// Progress is called after each step, never concurrently. A step is one question, asked
	// of search or of the team under one setting.
	Progress func(doing string, done, total int)
	// Answered is called with each answer as it comes, never concurrently with itself or Progress.
	Answered func(Answer) error
}

// RunsTeams reports whether any question is to be answered.
func (o Options) RunsTeams() bool { return len(o.Teams) > 0 && !o.RecallOnly }

// An evaluation is the state of one Run that all its teams share.
type evaluation struct {
	Options
	journal *journal
	judge   *bareModel // nil unless asked for

	mu          sync.Mutex
	done, total int
}

// A teamEval is one team's part of an evaluation. An evaluation of no team has one too, with
// a zero team, which measures only recall.
type teamEval struct {
	*evaluation
	team     Team
	digest   string     // keeps the team's replies apart from all others in the journal
	bare     *bareModel // nil unless asked for
	variants []variant
	outcomes map[outcomeKey]*outcome
}

type outcomeKey struct {
	question *question
	variant  variant
}

// An outcome is what was measured of one question under one variant.
type outcome struct {
	recalls []recall          // by budget; none if the question has no evidence
	answers map[string]Answer // by way
}

// Run measures the sets. It leaves nothing behind, even if ctx ends.
func Run(ctx context.Context, sets []Set, o Options) (_ Report, err error) {
	if _, err := llm.NewCounter(o.Tokenizer); err != nil {
		return Report{}, bb.ErrInvalid.With("%v", err)
	}
	e := &evaluation{Options: o}
	teams, err := e.planTeams(sets)
	if err != nil {
		return Report{}, err
	}
	if e.Judge {
		if e.judge, err = e.newJudge(); err != nil {
			return Report{}, err
		}
	}
	if e.journal, err = openJournal(o.Resume); err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, e.journal.close()) }()
	for _, t := range teams {
		if err := t.measure(ctx, sets); err != nil {
			return Report{}, t.named(err)
		}
	}
	return e.report(sets, teams), nil
}

// planTeams checks every team, so that a mistake in the last costs no call of the first.
func (e *evaluation) planTeams(sets []Set) ([]*teamEval, error) {
	given := e.Teams
	if len(given) == 0 {
		given = []Team{{}}
	}
	var teams []*teamEval
	for _, t := range given {
		part := &teamEval{evaluation: e, team: t, outcomes: map[outcomeKey]*outcome{}}
		if err := part.prepareTeam(); err != nil {
			return nil, part.named(err)
		}
		part.planSteps(sets)
		teams = append(teams, part)
	}
	return teams, nil
}

// named says which team an error is about, if there are several.
func (e *teamEval) named(err error) error {
	if len(e.Teams) < 2 {
		return err
	}
	return fmt.Errorf("%s: %w", e.team.Name, err)
}

// prepareTeam fails if the team could not do what is asked of it. It makes no request.
func (e *teamEval) prepareTeam() (err error) {
	if _, err := view.NewEmbedder(e.team.Team); err != nil || !e.RunsTeams() {
		return err
	}
	rules := e.team.Rules()
	if !contract.WokenBy(rules, bb.KindGoal) {
		return bb.ErrInvalid.With("questions are posted as goals, and no role of team %s has when: {kind: goal}; add one, or pass --recall-only", rules.Team)
	}
	if rules.Result == "" {
		return bb.ErrInvalid.With("team %s names no result, so it has no answer to score; add one, or pass --recall-only", rules.Team)
	}
	if _, err := agent.New(e.team.Team, agent.Options{Slots: e.Slots}); err != nil {
		return err
	}
	if e.Compare {
		role := modelRole(e.team.Team)
		if role == nil {
			return bb.ErrInvalid.With("--compare asks the team's model, and team %s has none", rules.Team)
		}
		if e.bare, err = newBareModel(role.Name, role.Model, view.TaskRequest(role, &view.Candidates{}).Reply, e.Logger); err != nil {
			return err
		}
	}
	e.digest = e.team.Name // which is enough while no reply outlasts the process
	if e.Resume != "" {
		e.digest, err = teamDigest(e.team)
	}
	return err
}

// planSteps makes an empty outcome for each question and variant, and adds their steps to the total.
func (e *teamEval) planSteps(sets []Set) {
	e.variants = e.planVariants(sets)
	for _, set := range sets {
		for _, v := range e.variants {
			for _, q := range set.questions() {
				e.outcomes[outcomeKey{q, v}] = &outcome{answers: map[string]Answer{}}
				if v.measuresRecall() && q.hasEvidence() {
					e.total++
				}
				if e.RunsTeams() {
					e.total++
				}
			}
		}
	}
}

func (e *teamEval) reportStep(b *board, doing string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.done++
	e.showProgress(b, doing)
}

func (e *teamEval) showProgress(b *board, doing string) {
	if len(e.Teams) > 1 {
		doing += " of " + e.team.Name
	}
	e.Progress(b.name+": "+doing, e.done, e.total)
}

func (e *teamEval) measure(ctx context.Context, sets []Set) error {
	for _, set := range sets {
		for _, b := range set.boards {
			for _, v := range e.variants {
				if err := e.measureBoard(ctx, b, v); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// measureBoard asks a board's questions under one variant.
func (e *teamEval) measureBoard(ctx context.Context, b *board, v variant) error {
	if len(b.questions) == 0 {
		return nil
	}
	return withTempCoordinator(func(client *bb.Client) error {
		s, err := loadBoard(ctx, client, chunks(b.texts, v.size), b.questions)
		if err != nil {
			return fmt.Errorf("import the entries: %w", err)
		}
		if v.measuresRecall() {
			err = e.measureRecall(ctx, s, b, v)
		}
		if err != nil || !e.RunsTeams() {
			return err
		}
		return e.measureAnswers(ctx, s, b, v)
	})
}
