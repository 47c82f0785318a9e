package eval

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

var (
	spacedCitation = lazyregexp.New(` *` + prose.Citation.String())
	thousands      = lazyregexp.New(`,(\d{3})\b`)
)

// withoutCitations returns a reply as it would read had it cited nothing.
func withoutCitations(reply string) string {
	return strings.TrimSpace(spacedCitation.ReplaceAllString(reply, ""))
}

// scoreReply scores a reply against the closest right answer. Match is 1 if the reply contains
// all the tokens of an answer in a row, and f1 measures their token overlap.
func scoreReply(reply string, answers []string) (match, f1 float64) {
	got := tokens(prose.Citation.ReplaceAllString(reply, " "))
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
