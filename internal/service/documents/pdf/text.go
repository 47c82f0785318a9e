package pdf

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// unknownMark replaces a run of glyphs whose characters are not known.
const unknownMark = "[?]"

var (
	unknownRun = lazyregexp.New(unknownGlyph + "+")
	// stretched matches the strokes that lengthen an Arabic word to fill its line.
	stretched = lazyregexp.New(`ـ+(\p{Arabic})`)
)

// textOf joins pieces. It closes the marks of struck-out text on each line, because a passage
// can end after any.
func textOf(pieces []piece) string {
	var text strings.Builder
	var line content.Line
	for _, p := range pieces {
		if strings.Contains(p.before, "\n") {
			text.WriteString(line.Take() + p.before)
			p.before = ""
		}
		line.Write(p.before+p.text, p.style)
	}
	return plainLetters(strings.TrimPrefix(text.String(), "\ufeff") + line.Take())
}

// paragraphsOf cuts text after its blank lines, which a word processor's empty paragraphs leave.
func paragraphsOf(text string) (paragraphs []string) {
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	for lines := range runs(strings.Split(text, "\n"), func(run []string, next string) bool { return isBlank(next) || !isBlank(last(run)) }) {
		if !isBlank(lines[0]) {
			paragraphs = append(paragraphs, strings.Join(lines, "\n"))
		}
	}
	return paragraphs
}

// plainLetters writes text as a person would type it in a search.
func plainLetters(text string) string {
	if strings.Contains(text, "ـ") {
		text = stretched.ReplaceAllString(text, "$1")
	}
	if strings.Contains(text, unknownGlyph) {
		text = unknownRun.ReplaceAllLiteralString(text, unknownMark)
	}
	return norm.NFC.String(text)
}

func firstRune(text string) rune {
	for _, r := range text {
		return r
	}
	return 0
}

func endsInDigit(text string) bool { return strings.TrimRightFunc(text, unicode.IsDigit) != text }

// isUnspaced reports whether text is in a script that wraps without a space.
func isUnspaced(text string) bool {
	return unicode.In(firstRune(text), unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
