package eval

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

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

var (
	citationMark = regexp.MustCompile(`\[e\d+(?:[,;] *e\d+)*\]`)
	thousands    = regexp.MustCompile(`,(\d{3})\b`)
)

// compare scores a reply against the best of the right answers. Match is 1 if it
// holds all the tokens of one in a row, and f1 is how far their tokens overlap.
func compare(reply string, answers []string) (match, f1 float64) {
	got := tokens(citationMark.ReplaceAllString(reply, " "))
	for _, answer := range answers {
		want := tokens(answer)
		got := got
		if bare := withoutArticles(want); len(bare) > 0 { // "A" may be the whole answer
			want, got = bare, withoutArticles(got)
		}
		if len(want) == 0 {
			continue
		}
		if strings.Contains(" "+strings.Join(got, " ")+" ", " "+strings.Join(want, " ")+" ") {
			match = 1
		}
		f1 = max(f1, 2*float64(inCommon(got, want))/float64(len(got)+len(want)))
	}
	return match, f1
}

// tokens are words with no case or punctuation, and single characters where
// spaces do not end words.
func tokens(text string) []string {
	var spaced strings.Builder
	for _, r := range thousands.ReplaceAllString(cases.Fold().String(norm.NFKC.String(text)), "$1") {
		if unspaced(r) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return plainWords(spaced.String())
}

// unspaced includes Hangul, whose particles are written onto the word before.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func withoutArticles(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == "a" || w == "an" || w == "the" })
}

func inCommon(got, want []string) int {
	n, left := 0, map[string]int{}
	for _, word := range want {
		left[word]++
	}
	for _, word := range got {
		if left[word]--; left[word] >= 0 {
			n++
		}
	}
	return n
}
