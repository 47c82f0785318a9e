package eval

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A recall is the share of one question's evidence that each method puts in a view.
type recall struct{ newest, bm25, words, embeddings float64 }

func (e *evaluation) measureRecall(ctx context.Context, s *stage, b *board, outcomes []outcome) error {
	plain := map[bb.Reader]*baselines{}
	for _, q := range b.questions {
		if plain[q.reader()] == nil {
			plain[q.reader()] = newBaselines(s.chunks, q.reader())
		}
	}
	if e.Team.Embeds() {
		// A first search embeds the entries. Side by side, each would embed them all.
		e.Progress(b.name+": embedding the entries", e.done, e.total)
		for reader := range plain {
			if _, err := e.search(ctx, s, b.questions[0].text, reader, e.Budgets[0], e.Team); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
	}
	return inParallel(ctx, b.questions, 2*runtime.GOMAXPROCS(0), func(ctx context.Context, i int, q *question) error {
		for _, budget := range e.Budgets {
			r, err := e.recall(ctx, s, plain[q.reader()], q, budget)
			if err != nil {
				return fmt.Errorf("at budget %d: %w", budget, err)
			}
			outcomes[i].recalls = append(outcomes[i].recalls, r)
		}
		e.step(b.name + ": recall")
		return nil
	})
}

func (e *evaluation) recall(ctx context.Context, s *stage, plain *baselines, q *question, budget int) (r recall, err error) {
	score := func(view view.Selection, failure error) float64 {
		if err == nil {
			err = failure
		}
		return s.shareShown(q.evidence, view)
	}
	o := view.SelectOptions{Budget: budget, Tokenizer: e.Tokenizer}
	r.newest = score(view.Pack(plain.pinned, plain.newest, o))
	r.bm25 = score(view.Pack(plain.pinned, plain.bm25(q.text), o))
	r.words = score(e.search(ctx, s, q.text, q.reader(), budget, nil))
	if e.Team.Embeds() {
		r.embeddings = score(e.search(ctx, s, q.text, q.reader(), budget, e.Team))
	}
	return r, err
}

func (e *evaluation) search(ctx context.Context, s *stage, text string, as bb.Reader, budget int, t *team.Team) (view.Selection, error) {
	o := view.SelectOptions{Budget: budget, Tokenizer: e.Tokenizer, Team: t}
	return view.Select(ctx, s.client, protocol.Query{Board: stageBoard, Text: text, As: &as}, o)
}

// shareShown counts a piece of evidence if every entry that holds part of it
// stands uncut in the view.
func (s *stage) shareShown(evidence []span, view view.Selection) float64 {
	missing := func(id bb.EntryID) bool {
		return !slices.ContainsFunc(view.Included, func(p bb.Placement) bool { return p.ID == id && !p.Cut })
	}
	return share(evidence, func(piece span) bool {
		holders := s.holders(piece)
		return len(holders) > 0 && !slices.ContainsFunc(holders, missing)
	})
}

// share is the part of items that pass, or zero if there are none.
func share[T any](items []T, passes func(T) bool) float64 {
	n := 0
	for _, item := range items {
		if passes(item) {
			n++
		}
	}
	return float64(n) / float64(max(len(items), 1))
}

// inParallel asks each question, at most n at once, and stops at the first error.
func inParallel(ctx context.Context, questions []*question, n int, ask func(context.Context, int, *question) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(n)
	for i, q := range questions {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := ask(ctx, i, q); err != nil {
				return fmt.Errorf("question %s: %w", q.id, err)
			}
			return nil
		})
	}
	return group.Wait()
}
