package pdf

import (
	"iter"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A page is what one page draws, turned so that most of its text is upright.
type page struct {
	height               span
	pieces               []piece // in the order in which the file draws them
	horizontal, vertical rules
	strikeOuts           rules // through the middle of each StrikeOut annotation
	fields               []field
	misspelled           bool // a font is known to name some of its letters wrongly
}

// A piece is a word, or a part of one, in one size and on one baseline.
type piece struct {
	box
	text           string // empty for a space whose position matters; see asSeen
	before         string // the spaces and line ends between it and the piece before
	baseline, size float64
	askew          bool // it runs in another direction than the page's text
	broken         bool // it ended a line with a hyphen, which is not in text
	style          content.Style
}

// unknownGlyph stands for a glyph whose character is not known.
const unknownGlyph = string(unicode.ReplacementChar)

// count returns how many characters the page has, and how many of them are unknown.
func (p page) count() (glyphs, unknown int) {
	for _, piece := range p.pieces {
		glyphs += len([]rune(piece.text))
		unknown += strings.Count(piece.text, unknownGlyph)
	}
	for _, f := range p.fields {
		glyphs += len([]rune(f.value))
	}
	return glyphs, unknown
}

// isPlaceholder recognises the page that Adobe's tools put in place of an XFA form.
func (p page) isPlaceholder() bool {
	return len(p.fields) == 0 && strings.HasPrefix(strings.TrimSpace(textOf(p.pieces)), "Please wait")
}

// runs cuts items into stretches, each as long as continues allows.
func runs[T any](items []T, continues func(run []T, next T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for start, end := 0, 1; start < len(items); end++ {
			if end < len(items) && continues(items[start:end], items[end]) {
				continue
			}
			if !yield(items[start:end:end]) {
				return
			}
			start = end
		}
	}
}

func last[T any](items []T) T { return items[len(items)-1] }

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}
