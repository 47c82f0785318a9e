package eval

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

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
