// Package eval measures how much labelled evidence reaches a view, and how well a
// team answers from it.
//
// A [Set] is read and checked whole before any work. [Run] then cuts each of its
// boards into chunks (chunk.go), puts those on a coordinator that is thrown away
// (stage.go), and asks the questions of search (recall.go) and of a team (team.go).
package eval

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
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
	Slots      int // the team's tasks at once, and so its questions

	Vary       bool // also try other chunk sizes, formats and positions
	ByCategory bool // also report each category of question

	Logger *zap.Logger
	// Progress is told of each step, one at a time. A step is one question, asked
	// of search or of the team under one setting.
	Progress func(doing string, done, total int)
}

// An evaluation is one Run under way.
type evaluation struct {
	Options
	trials []trial

	mu          sync.Mutex
	done, total int
}

// Run measures the sets. It leaves nothing behind, even if ctx ends.
func Run(ctx context.Context, sets []Set, o Options) (Report, error) {
	if _, err := llm.NewCounter(o.Tokenizer); err != nil {
		return Report{}, bb.ErrInvalid.With("%v", err)
	}
	e := &evaluation{Options: o}
	if err := e.checkTeam(); err != nil {
		return Report{}, err
	}
	e.trials = e.plan(sets)
	for _, set := range sets {
		for _, t := range e.trials {
			e.total += e.steps(t) * len(set.questions())
		}
	}

	results := map[*question]result{}
	for _, set := range sets {
		for _, b := range set.boards {
			for _, t := range e.trials {
				if err := e.try(ctx, b, t, results); err != nil {
					return Report{}, err
				}
			}
		}
	}
	return e.report(sets, results), nil
}

// A result is all that was measured of one question, by trial.
type result map[trial]outcome

type outcome struct {
	recalls []recall // by budget
	answer  answer
}

func (e *evaluation) runsTeam() bool { return e.Team != nil && !e.RecallOnly }

// steps is how many a question takes in a trial.
func (e *evaluation) steps(t trial) int {
	if t.measuresRecall() && e.runsTeam() {
		return 2
	}
	return 1
}

func (e *evaluation) step(doing string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.done++
	e.Progress(doing, e.done, e.total)
}

// checkTeam finds what would stop the team, before the time is spent on recall.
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

// try asks a board's questions under one trial, and adds to their results.
func (e *evaluation) try(ctx context.Context, b *board, t trial, results map[*question]result) error {
	if len(b.questions) == 0 {
		return nil
	}
	outcomes := make([]outcome, len(b.questions))
	err := onStage(ctx, chunks(b.originals, t.size), func(s *stage) error {
		if t.measuresRecall() {
			if err := e.measureRecall(ctx, s, b, outcomes); err != nil {
				return err
			}
		}
		if !e.runsTeam() {
			return nil
		}
		return e.measureAnswers(ctx, s, b, t, outcomes)
	})
	for i, q := range b.questions {
		if results[q] == nil {
			results[q] = result{}
		}
		results[q][t] = outcomes[i]
	}
	return err
}

// A trial changes one setting from those given. The zero trial changes none.
type trial struct {
	name   string
	size   int // of a chunk, in bytes
	layout contextview.Layout
}

// measuresRecall is false for a layout, which changes how sources are shown and
// not which are found.
func (t trial) measuresRecall() bool { return t.layout == contextview.Layout{} }

func (e *evaluation) plan(sets []Set) []trial {
	trials := []trial{{}}
	if !e.Vary {
		return trials
	}
	sizes := []int{300, 2700} // a third of what import makes of a document, and three times
	if slices.ContainsFunc(sets, Set.hasRecords) {
		sizes = []int{300, 900, 2700}
	}
	for _, size := range sizes {
		trials = append(trials, trial{name: fmt.Sprintf("chunk %d", size), size: size})
	}
	if e.runsTeam() {
		trials = append(trials, layoutTrials(e.Team.Layouts())...)
	}
	return trials
}

// layoutTrials vary the first of a team's layouts. An agent takes one layout for
// all roles, so where they differ the first is tried too, to compare the rest with.
func layoutTrials(own []contextview.Layout) []trial {
	if len(own) == 0 {
		return nil
	}
	var trials []trial
	base := own[0]
	if len(own) > 1 {
		trials = append(trials, trial{name: fmt.Sprintf("all %s, %s", base.Format, base.Position), layout: base})
	}
	for _, f := range []contextview.Format{contextview.Line, contextview.XML, contextview.JSON} {
		if f != base.Format {
			trials = append(trials, trial{name: "format " + string(f), layout: contextview.Layout{Format: f, Position: base.Position}})
		}
	}
	for _, p := range []contextview.Position{contextview.First, contextview.Middle, contextview.Last} {
		if p != base.Position {
			trials = append(trials, trial{name: "position " + string(p), layout: contextview.Layout{Format: base.Format, Position: p}})
		}
	}
	return trials
}
