// Package eval measures how much labelled evidence reaches a view, and how well a
// team answers from it.
//
// A [Set] is read and validated before any work starts. [Run] then cuts each board into
// chunks and loads them into a temporary coordinator (chunk.go), and puts the questions
// to search (recall.go) and to a team and its baselines (answer.go). Replies go through a
// journal (journal.go), so that an evaluation can resume.
package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// Options say what to measure.
type Options struct {
	Budgets   []int
	Tokenizer string

	// Team, if set, adds recall with its embeddings and, unless RecallOnly, answers
	// every question.
	Team       *team.Team
	RecallOnly bool
	Slots      int // how many tasks, and so questions, the team works on at once

	Compare bool   // also have the team's model answer from bare prompts
	Resume  string // the file that keeps answers and verdicts, if any

	// Judge has a model judge each answer: that of JudgeTeam, or else of Team, and under
	// the name JudgeModel if that is set.
	Judge      bool
	JudgeTeam  *team.Team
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

// An evaluation is the state of one Run.
type evaluation struct {
	Options
	variants []variant
	outcomes map[outcomeKey]*outcome

	journal     *journal
	teamDigest  string     // empty unless the journal has a file
	bare, judge *bareModel // nil unless asked for

	mu          sync.Mutex
	done, total int
}

// Run measures the sets. It leaves nothing behind, even if ctx ends.
func Run(ctx context.Context, sets []Set, o Options) (_ Report, err error) {
	if _, err := llm.NewCounter(o.Tokenizer); err != nil {
		return Report{}, bb.ErrInvalid.With("%v", err)
	}
	e := &evaluation{Options: o, outcomes: map[outcomeKey]*outcome{}}
	if err := e.checkTeam(); err != nil {
		return Report{}, err
	}
	if err := e.openModels(); err != nil {
		return Report{}, err
	}
	if e.journal, err = openJournal(o.Resume); err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, e.journal.close()) }()
	e.variants = e.planVariants(sets)
	for _, set := range sets {
		for _, v := range e.variants {
			for _, q := range set.questions() {
				e.outcomes[outcomeKey{q, v}] = &outcome{answers: map[string]Answer{}}
				e.total++
				if v.measuresRecall() && e.runsTeam() {
					e.total++ // a step for recall, and one for the answer
				}
			}
		}
	}

	for _, set := range sets {
		for _, b := range set.boards {
			for _, v := range e.variants {
				if err := e.measureBoard(ctx, b, v); err != nil {
					return Report{}, err
				}
			}
		}
	}
	return e.report(sets), nil
}

type outcomeKey struct {
	question *question
	variant  variant
}

// An outcome is what was measured of one question under one variant.
type outcome struct {
	recalls []recall          // by budget
	answers map[string]Answer // by way
}

func (e *evaluation) runsTeam() bool { return e.Team != nil && !e.RecallOnly }

func (e *evaluation) reportStep(doing string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.done++
	e.Progress(doing, e.done, e.total)
}

// checkTeam fails early if the team could not answer, before time is spent on recall.
func (e *evaluation) checkTeam() error {
	if !e.runsTeam() {
		return nil
	}
	rules := e.Team.Rules()
	if !slices.ContainsFunc(rules.Roles, func(r bb.Role) bool { return slices.Contains(r.When, bb.KindGoal) }) {
		return bb.ErrInvalid.With("questions are posted as goals, and no role of team %s has when: {kind: goal}; add one, or pass --recall-only", rules.Team)
	}
	if rules.Result == "" {
		return bb.ErrInvalid.With("team %s names no result, so it has no answer to score; add one, or pass --recall-only", rules.Team)
	}
	_, err := agent.New(e.Team, agent.Options{Slots: e.Slots})
	return err
}

// openModels prepares what the options need beside the team. It makes no request.
func (e *evaluation) openModels() (err error) {
	if e.Compare {
		role := modelRole(e.Team)
		if role == nil {
			return bb.ErrInvalid.With("--compare asks the team's model, and team %s has none", e.Team.Declared.Team)
		}
		if e.bare, err = newBareModel(role.Name, role.Model, view.TaskRequest(role, &view.Candidates{}).Reply, e.Logger); err != nil {
			return err
		}
	}
	if e.Judge {
		if e.judge, err = e.newJudge(); err != nil {
			return err
		}
	}
	if e.Resume != "" {
		e.teamDigest, err = teamDigest(e.Team)
	}
	return err
}

// measureBoard asks a board's questions under one variant.
func (e *evaluation) measureBoard(ctx context.Context, b *board, v variant) error {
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
		if err != nil || !e.runsTeam() {
			return err
		}
		return e.measureAnswers(ctx, s, b, v)
	})
}

// A variant changes one of the given settings. The zero variant changes none.
type variant struct {
	name   string
	size   int // of a chunk, in bytes
	layout contextview.Layout
}

// measuresRecall is false for a layout variant: layout affects how sources are shown, not
// which are found.
func (v variant) measuresRecall() bool { return v.layout == contextview.Layout{} }

func (e *evaluation) planVariants(sets []Set) []variant {
	variants := []variant{{}}
	if !e.Vary {
		return variants
	}
	sizes := []int{300, 2700} // a third of import's default size for documents, and three times it
	if slices.ContainsFunc(sets, Set.hasRecords) {
		sizes = []int{300, 900, 2700}
	}
	for _, size := range sizes {
		variants = append(variants, variant{name: fmt.Sprintf("chunk %d", size), size: size})
	}
	if e.runsTeam() {
		variants = append(variants, layoutVariants(e.Team.Layouts())...)
	}
	return variants
}

// layoutVariants vary the first of a team's layouts. A variant applies to every role, so if
// the roles' layouts differ, the first is also tried unchanged, as the baseline.
func layoutVariants(own []contextview.Layout) []variant {
	if len(own) == 0 {
		return nil
	}
	var variants []variant
	base := own[0]
	if len(own) > 1 {
		variants = append(variants, variant{name: fmt.Sprintf("all %s, %s", base.Format, base.Position), layout: base})
	}
	for _, f := range []contextview.Format{contextview.Line, contextview.XML, contextview.JSON} {
		if f != base.Format {
			variants = append(variants, variant{name: "format " + string(f), layout: contextview.Layout{Format: f, Position: base.Position}})
		}
	}
	for _, p := range []contextview.Position{contextview.First, contextview.Middle, contextview.Last} {
		if p != base.Position {
			variants = append(variants, variant{name: "position " + string(p), layout: contextview.Layout{Format: base.Format, Position: p}})
		}
	}
	return variants
}
