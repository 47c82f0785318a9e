package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A script is a family of characters that are cut into tokens the same way.
type script uint8

const (
	separator script = iota
	spaced           // words stand between spaces: Latin, Arabic, Devanagari, digits
	hangul
	han  // with kana
	thai // with Lao, Khmer and Burmese
	mark // belongs to the character before it
)

func scriptOf(r rune) script {
	switch {
	case r < utf8.RuneSelf:
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return spaced
		}
		return separator
	case unicode.Is(unicode.Variation_Selector, r):
		return separator
	case unicode.IsMark(r):
		return mark
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return separator
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return han
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return thai
	}
	return spaced
}

// tokenize emits the tokens of text, in time linear in its length. Docs and
// queries are cut the same way.
func tokenize(text string, emit func(token)) {
	text = norm.NFKC.String(text)
	for text != "" {
		run, s := nextRun(text)
		text = text[len(run):]
		switch s {
		case spaced:
			tokenizeIdentifier(run, emit)
		case hangul:
			tokenizeHangul(run, emit)
		case han:
			tokenizeHan(run, emit)
		case thai:
			tokenizeThai(run, emit)
		}
	}
}

// joiners hold an identifier together when a letter or digit follows.
const joiners = "_.-"

// nextRun returns the longest prefix of text that is in one script.
func nextRun(text string) (string, script) {
	first, end := utf8.DecodeRuneInString(text)
	s := scriptOf(first)
	if s == separator || s == mark {
		return text[:end], separator
	}
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if next := scriptOf(r); next != s && next != mark {
			if s != spaced || !strings.ContainsRune(joiners, r) {
				break
			}
			if after, _ := utf8.DecodeRuneInString(text[end+size:]); scriptOf(after) != spaced {
				break
			}
		}
		end += size
	}
	return text[:end], s
}

// tokenizeIdentifier emits a run whole and then by its parts, so that
// store.parseConfig is found by itself, by parse_config and by config. An
// ordinary word is an identifier with one part.
func tokenizeIdentifier(run string, emit func(token)) {
	tokenizeWord(run, emit)
	for _, joiner := range []string{".", "-", "_"} {
		if strings.Contains(run, joiner) {
			for part := range strings.SplitSeq(run, joiner) {
				tokenizeIdentifier(part, emit)
			}
			return
		}
	}
	start := 0
	for i := 1; i < len(run); i++ {
		if isCamelStart(run, i) {
			tokenizeWord(run[start:i], emit)
			start = i
		}
	}
	if start > 0 {
		tokenizeWord(run[start:], emit)
	}
}

// isCamelStart reports whether a camelCase part starts at s[i], as in parse|HTTP|Header.
func isCamelStart(s string, i int) bool {
	upper := func(i int) bool { return 'A' <= s[i] && s[i] <= 'Z' }
	lower := func(i int) bool { return i < len(s) && 'a' <= s[i] && s[i] <= 'z' }
	return upper(i) && (lower(i-1) || lower(i+1) && lower(i+2) && s[i-1] < utf8.RuneSelf)
}
