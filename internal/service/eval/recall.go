package eval

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A recall is the share of one question's evidence that each method puts in a view.
type recall struct{ newest, bm25, words, embeddings float64 }

func (e *teamEval) measureRecall(ctx context.Context, s *tempBoard, b *board, v variant) error {
	if e.team.Embeds() {
		// The first search embeds the entries. Do it now, or each parallel search would. Do it
		// even if no question has evidence, since a team's run goes on by words if embeddings fail.
		e.showProgress(b, "embedding the entries")
		for reader := range s.baselines {
			if _, err := e.search(ctx, s, b.questions[0].text, reader, e.Budgets[0], e.team.Team); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
	}
	atOnce := 2 * runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(b.questions, func(q *question) bool { return len(q.turns) > 0 }) {
		atOnce = 1 // so that the turns get the same ids, which cost the same tokens, every time
	}
	return inParallel(ctx, withEvidence(b.questions), atOnce, func(ctx context.Context, q *question) error {
		o := e.outcomes[outcomeKey{q, v}]
		measure := func(chilpan viewer) error {
			for _, budget := range e.Budgets {
				r, err := e.recall(s, q, budget, chilpan)
				if err != nil {
					return fmt.Errorf("at budget %d: %w", budget, err)
				}
				o.recalls = append(o.recalls, r)
			}
			e.reportStep(b, "recall")
			return nil
		}
		if len(q.turns) > 0 {
			return e.withLastTurn(ctx, s, q, measure)
		}
		return measure(func(budget int, t *team.Team) ([]bb.Placement, error) {
			return e.search(ctx, s, q.text, q.reader(), budget, t)
		})
	})
}

// A viewer returns what Chilpan shows for one question within a budget. It uses the
// team's embeddings, if there is a team.
type viewer func(budget int, t *team.Team) ([]bb.Placement, error)

func (e *teamEval) recall(s *tempBoard, q *question, budget int, chilpan viewer) (r recall, err error) {
	score := func(shown []bb.Placement, failure error) float64 {
		err = cmp.Or(err, failure)
		return s.shareShown(q.evidence, shown)
	}
	plain, o := s.baselines[q.reader()], view.SelectOptions{Budget: budget, Tokenizer: e.Tokenizer}
	r.newest = score(included(view.Pack(plain.pinned, plain.newest, o)))
	r.bm25 = score(included(view.Pack(plain.pinned, plain.bm25(q.text), o)))
	r.words = score(chilpan(budget, nil))
	if e.team.Embeds() {
		r.embeddings = score(chilpan(budget, e.team.Team))
	}
	return r, err
}

func (e *teamEval) search(ctx context.Context, s *tempBoard, text string, as bb.Reader, budget int, t *team.Team) ([]bb.Placement, error) {
	o := view.SelectOptions{Budget: budget, Tokenizer: e.Tokenizer, Team: t}
	return included(view.Select(ctx, s.client, protocol.Query{Board: entriesBoard, Text: text, As: &as}, o))
}

func included(s view.Selection, err error) ([]bb.Placement, error) { return s.Included, err }

// shareShown returns the share of the evidence that a view shows. A piece counts only if every
// entry that holds part of it is in the view, uncut.
func (s *tempBoard) shareShown(evidence []span, shown []bb.Placement) float64 {
	missing := func(id bb.EntryID) bool {
		return !slices.ContainsFunc(shown, func(p bb.Placement) bool { return p.ID == id && !p.Cut })
	}
	return share(evidence, func(piece span) bool {
		holders := s.entriesHolding(piece)
		return len(holders) > 0 && !slices.ContainsFunc(holders, missing)
	})
}

// share is the fraction of items that pass, or zero if there are none.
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
func inParallel(ctx context.Context, questions []*question, n int, ask func(context.Context, *question) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(n)
	for _, q := range questions {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := ask(ctx, q); err != nil {
				return fmt.Errorf("question %s: %w", q.id, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// The textbook parameters of BM25: term saturation, and length normalization.
const (
	bm25K1 = 1.2
	bm25B  = 0.75
)

// baselines are the two rankings that search has to beat: newest first, and plain BM25. They
// cover the entries that one reader may see.
type baselines struct {
	pinned []bb.Entry
	newest []bb.Hit // what a system that passes messages would keep

	postings   map[string][]posting
	lengths    []int // in words, in the order of newest
	meanLength float64
}

type posting struct{ entry, count int }

func newBaselines(chunks []chunk, reader bb.Reader) *baselines {
	x := &baselines{postings: map[string][]posting{}}
	for _, c := range chunks {
		switch {
		case !access.Sees(reader, c.Entry), c.Kind == bb.KindPlaybook:
		case c.Pinned:
			x.pinned = append(x.pinned, c.Entry)
		default:
			x.newest = append(x.newest, bb.Hit{Entry: c.Entry, Score: 1})
		}
	}
	slices.SortFunc(x.newest, func(a, b bb.Hit) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	for i, e := range x.newest {
		words, counts := plainWords(e.Author+" "+e.Title+" "+e.Content()), map[string]int{}
		for _, word := range words {
			counts[word]++
		}
		for word, count := range counts {
			x.postings[word] = append(x.postings[word], posting{i, count})
		}
		x.lengths = append(x.lengths, len(words))
		x.meanLength += float64(len(words)) / float64(len(x.newest))
	}
	return x
}

// bm25 ranks by words as they are written: no stems, stop words or other signal.
func (x *baselines) bm25(query string) []bb.Hit {
	scores := make([]float64, len(x.newest))
	var matches []int
	for _, word := range plainWords(query) {
		df := float64(len(x.postings[word]))
		idf := math.Log(1 + (float64(len(x.newest))-df+0.5)/(df+0.5))
		for _, p := range x.postings[word] {
			if scores[p.entry] == 0 {
				matches = append(matches, p.entry)
			}
			count := float64(p.count)
			scores[p.entry] += idf * count / (count + bm25K1*(1-bm25B+bm25B*float64(x.lengths[p.entry])/x.meanLength))
		}
	}
	slices.SortFunc(matches, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	hits := make([]bb.Hit, len(matches))
	for rank, i := range matches {
		hits[rank] = bb.Hit{Entry: x.newest[i].Entry, Score: scores[i] / scores[matches[0]]}
	}
	return hits
}

func plainWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
}
