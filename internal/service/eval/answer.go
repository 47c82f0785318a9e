package eval

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// An answer is how the team did on one question. With no result, it scores zero.
type answer struct {
	run       bb.Run
	match, f1 float64

	cites             bool    // whether the result cites any of the board's entries
	precision, recall float64 // of its citations, against the evidence
}

func (e *evaluation) measureAnswers(ctx context.Context, s *tempBoard, b *board, v variant) error {
	team := e.Team
	if !v.measuresRecall() {
		team = team.WithLayout(v.layout)
	}
	worker, err := agent.New(team, agent.Options{Slots: e.Slots, Logger: e.Logger})
	if err != nil {
		return err
	}
	rules := e.Team.Rules()
	rules.Reads = []string{entriesBoard}

	_, err = runs.Work(ctx, s.client, worker, bb.Run{}, func(ctx context.Context, _ bb.EntryID) (bb.Run, error) {
		return bb.Run{}, inParallel(ctx, b.questions, e.Slots, func(ctx context.Context, q *question) error {
			// Start makes a new board, so no question sees the history or the outputs of another.
			run, err := runs.Start(ctx, s.client, rules, q.goal())
			if err == nil {
				run, err = s.client.Wait(ctx, run.ID)
			}
			if err != nil {
				return err
			}
			e.outcomes[outcomeKey{q, v}].answer, err = s.grade(ctx, run, q)
			e.reportStep(b.name + ": answers")
			return err
		})
	})
	return err
}

func (s *tempBoard) grade(ctx context.Context, run bb.Run, q *question) (answer, error) {
	a := answer{run: run}
	if run.Result == 0 {
		return a, nil
	}
	result, err := s.client.Entry(ctx, run.Result)
	if err != nil {
		return a, err
	}
	a.match, a.f1 = scoreReply(result.Content(), q.answers)

	cited, err := s.citedBy(ctx, result)
	a.cites = len(cited) > 0
	a.precision = share(cited, func(c chunk) bool { return slices.ContainsFunc(q.evidence, c.holds) })
	a.recall = share(q.evidence, func(piece span) bool {
		return slices.ContainsFunc(cited, func(c chunk) bool { return c.holds(piece) })
	})
	return a, err
}

// citedBy follows citations through what the team wrote, down to the chunks. Unlike
// Client.Sources it always stops at a chunk, and never at an entry of the team that names a
// source.
func (s *tempBoard) citedBy(ctx context.Context, result bb.Entry) ([]chunk, error) {
	var cited []chunk
	seen := map[bb.EntryID]bool{}
	for ids := slices.Clone(result.Cites); len(ids) > 0; ids = ids[1:] {
		id := ids[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		if c, ok := s.byID[id]; ok {
			cited = append(cited, c)
			continue
		}
		e, err := s.client.Entry(ctx, id)
		if err != nil {
			return nil, err
		}
		ids = append(ids, e.Cites...)
	}
	return cited, nil
}

var (
	citationMark = regexp.MustCompile(`\[e\d+(?:[,;] *e\d+)*\]`)
	thousands    = regexp.MustCompile(`,(\d{3})\b`)
)

// scoreReply scores a reply against the closest right answer. Match is 1 if the reply contains
// all the tokens of an answer in a row, and f1 measures their token overlap.
func scoreReply(reply string, answers []string) (match, f1 float64) {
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

// tokens splits text into words, without case or punctuation. In scripts that do not put
// spaces between words, each character is a token.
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

// unspaced reports whether r is of such a script. Hangul counts, because its particles are
// attached to the word before.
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
