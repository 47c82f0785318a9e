package eval

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
)

// An answer is how the team did on one question. With no result, it scores zero.
type answer struct {
	run       bb.Run
	match, f1 float64

	cites             bool    // any of the entries
	precision, recall float64 // of its citations, against the evidence
}

func (e *evaluation) measureAnswers(ctx context.Context, s *stage, b *board, t trial, outcomes []outcome) error {
	tried := e.Team
	if !t.measuresRecall() {
		tried = tried.WithLayout(t.layout)
	}
	worker, err := agent.New(tried, agent.Options{Slots: e.Slots, Logger: e.Logger})
	if err != nil {
		return err
	}
	rules := e.Team.Rules()
	rules.Reads = []string{stageBoard}

	group, ctx := errgroup.WithContext(ctx)
	working, finished := context.WithCancel(ctx)
	group.Go(func() error { return worker.Work(working, s.client, 0) })
	group.Go(func() error {
		defer finished()
		return inParallel(ctx, b.questions, e.Slots, func(ctx context.Context, i int, q *question) error {
			run, err := s.run(ctx, rules, q)
			if err != nil {
				return err
			}
			outcomes[i].answer, err = s.grade(ctx, run, q)
			e.step(b.name + ": answers")
			return err
		})
	})
	return group.Wait()
}

// run asks on a new board, so that no question sees the history or the outputs of another.
func (s *stage) run(ctx context.Context, rules bb.Rules, q *question) (bb.Run, error) {
	run, err := s.client.Start(ctx, rules, q.goal())
	if err != nil {
		return run, err
	}
	return s.client.Wait(ctx, run.ID)
}

func (s *stage) grade(ctx context.Context, run bb.Run, q *question) (answer, error) {
	a := answer{run: run}
	if run.Result == 0 {
		return a, nil
	}
	result, err := s.client.Entry(ctx, run.Result)
	if err != nil {
		return a, err
	}
	a.match, a.f1 = compare(result.Content(), q.answers)

	cited, err := s.citedBy(ctx, result)
	a.cites = len(cited) > 0
	a.precision = share(cited, func(c chunk) bool { return slices.ContainsFunc(q.evidence, c.holds) })
	a.recall = share(q.evidence, func(piece span) bool {
		return slices.ContainsFunc(cited, func(c chunk) bool { return c.holds(piece) })
	})
	return a, err
}

// citedBy follows citations through what the team wrote, down to the chunks.
func (s *stage) citedBy(ctx context.Context, result bb.Entry) ([]chunk, error) {
	cited, met := map[bb.EntryID]chunk{}, map[bb.EntryID]bool{}
	for ids := slices.Clone(result.Cites); len(ids) > 0; ids = ids[1:] {
		id := ids[0]
		if c, ok := s.byID[id]; ok {
			cited[id] = c
		} else if !met[id] {
			met[id] = true
			e, err := s.client.Entry(ctx, id)
			if err != nil {
				return nil, err
			}
			ids = append(ids, e.Cites...)
		}
	}
	return slices.Collect(maps.Values(cited)), nil
}
