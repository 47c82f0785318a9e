// Package prose finds citations, headings and word counts in an entry's text, so
// that agents and the coordinator check a role's writes rules the same way. It also
// writes the lists in messages.
package prose

import (
	"regexp"
	"strings"
	"unicode"
)

// Citation matches a citation, as in [e12] or [e12, e14].
var Citation = regexp.MustCompile(`\[e\d+(?:[,;] ?e\d+)*\]`)

var markedID = regexp.MustCompile(`e\d+`)

// CitedIDs returns the ids in a text's marks, in order.
func CitedIDs(text string) []string {
	return markedID.FindAllString(strings.Join(Citation.FindAllString(text, -1), ""), -1)
}

// RenameIDs replaces each id in a citation.
func RenameIDs(citation string, rename func(id string) string) string {
	return markedID.ReplaceAllStringFunc(citation, rename)
}

// HasHeading reports whether a line of text is that heading, in any style.
func HasHeading(text, heading string) bool {
	bare := func(line string) string { return strings.Trim(line, "#*_: \t\r") }
	for line := range strings.SplitSeq(text, "\n") {
		if strings.EqualFold(bare(line), bare(heading)) {
			return true
		}
	}
	return false
}

// CountWords leaves out citation marks and bare punctuation. In scripts that put
// no spaces between words, it takes a word to be two characters, or four in Thai.
func CountWords(text string) int {
	quarters := 0
	for field := range strings.FieldsSeq(Citation.ReplaceAllString(text, " ")) {
		spaced := false
		for _, r := range field {
			switch {
			case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
				quarters += 2
			case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
				quarters++
			case unicode.IsLetter(r) || unicode.IsNumber(r):
				spaced = true
			}
		}
		if spaced {
			quarters += 4
		}
	}
	return (quarters + 3) / 4
}

// NextID returns the bounds of the first word of the form e17, or -1.
func NextID(text string) (start, end int) {
	for i := 1; i < len(text); i++ {
		if !isDigit(text[i]) || text[i-1] != 'e' || inWord(text, i-2) { // digits are rarer than e, so this order is much faster
			continue
		}
		for end = i; end < len(text) && isDigit(text[end]); {
			end++
		}
		if !inWord(text, end) {
			return i - 1, end
		}
	}
	return -1, -1
}

func isDigit(b byte) bool { return b-'0' < 10 }

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && (isDigit(text[i]) || (text[i]|0x20)-'a' < 26)
}
