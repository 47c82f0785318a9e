package pdf

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/bidi"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// PDFium's order for Arabic and Hebrew is right within most words, but not between them. So a
// line that has any is sorted as it is seen, and the bidirectional algorithm is undone on that.

func classOf(r rune) bidi.Class {
	properties, _ := bidi.LookupRune(r)
	return properties.Class()
}

func isArabic(r rune) bool      { return r >= '\u0600' && classOf(r) == bidi.AL }
func isRightToLeft(r rune) bool { return isArabic(r) || r >= '\u0590' && classOf(r) == bidi.R }

func hasRightToLeft(text string) bool { return strings.ContainsFunc(text, isRightToLeft) }

func (p piece) class() bidi.Class   { return classOf(firstRune(p.text)) }
func (p piece) isRightToLeft() bool { return hasRightToLeft(p.text) }
func (p piece) isLeftToRight() bool { return p.class() == bidi.L }
func (p piece) isLetter() bool      { return p.isLeftToRight() || p.isRightToLeft() }
func (p piece) isDigit() bool       { return p.class() == bidi.EN || p.class() == bidi.AN }
func (p piece) isSpace() bool       { return p.text == "" }

// A direction is the way in which most of a page's text runs.
type direction int

const (
	fromLeft  direction = iota
	fromRight           // as Arabic and Hebrew do
	asTyped             // Arabic or Hebrew that a program which knows neither has drawn from the left
)

// finalLetters stand only at the end of a word, so they show which end that is.
const finalLetters = "ةךםןףץ"

func directionOf(pieces []piece) direction {
	rightToLeft := count(pieces, piece.isRightToLeft)
	if rightToLeft == 0 {
		return fromLeft
	}
	isFinal := func(p piece) bool { return strings.ContainsRune(finalLetters, firstRune(p.text)) }
	var onLeft, onRight int
	for line := range runs(pieces, continuesLine) {
		for word := range runs(asSeen(line), func(_ []piece, next piece) bool { return next.before == "" }) {
			if start, end := extent(word, piece.isRightToLeft); end-start > 1 && !line[0].askew {
				onLeft, onRight = onLeft+count(word[start:start+1], isFinal), onRight+count(word[end-1:end], isFinal)
			}
		}
	}
	switch {
	case onRight > 4*onLeft:
		return asTyped
	case rightToLeft > count(pieces, piece.isLeftToRight):
		return fromRight
	}
	return fromLeft
}

// asSeen sorts the glyphs of a line from the left. Each ligature, and each letter with its vowel
// signs, becomes one piece, and spaces are put where they are seen.
func asSeen(line []piece) (seen []piece) {
	var glyphs, marks []piece
	for parts := range runs(line, func(run []piece, next piece) bool { return next.x == run[0].x && !next.isSpace() && !run[0].isSpace() }) {
		g := parts[0]
		if g.text, g.before = ligatureText(parts), ""; strings.TrimFunc(g.text, unicode.IsMark) == "" && !g.isSpace() {
			marks = append(marks, g)
		} else {
			glyphs = append(glyphs, g)
		}
	}
	if !slices.ContainsFunc(glyphs, piece.isLetter) {
		glyphs, marks = append(glyphs, marks...), nil
	}
	byMiddle := func(a, b piece) int { return cmp.Compare(a.x.middle(), b.x.middle()) }
	slices.SortStableFunc(glyphs, byMiddle)
	for _, mark := range marks {
		i, _ := slices.BinarySearchFunc(glyphs, mark, byMiddle)
		distance := func(g piece) float64 { return g.x.gap(span{mark.x.middle(), mark.x.middle()}.grow(0.01)) }
		if i == len(glyphs) || i > 0 && (glyphs[i].isSpace() || !glyphs[i-1].isSpace() && distance(glyphs[i-1]) < distance(glyphs[i])) {
			i--
		}
		glyphs[i].text += mark.text
	}

	spaced := false
	for _, g := range glyphs {
		if g.isSpace() {
			spaced = spaced || g.x.length() > 0.05*g.size
			continue
		}
		if len(seen) > 0 && (spaced || g.x.lo-last(seen).x.hi > 0.17*g.size) {
			g.before = " "
		}
		seen, spaced = append(seen, g), false
	}
	return seen
}

// ligatureText joins the letters of one glyph. PDFium reverses those that the font lists, but not
// those that it has itself spelled out from one of Unicode's ligatures.
func ligatureText(parts []piece) string {
	var forwards, backwards strings.Builder
	for i := range parts {
		forwards.WriteString(parts[i].text)
		backwards.WriteString(parts[len(parts)-1-i].text)
	}
	if text := forwards.String(); !hasRightToLeft(text) || ligatures()[text] && !ligatures()[backwards.String()] {
		return text
	}
	return backwards.String()
}

var ligatures = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{"لله": true}
	for form := '\ufb1d'; form <= '\ufefc'; form++ {
		known[content.SpellOut(string(form))] = true
	}
	return known
})

// readsRightToLeft goes by the letters at both ends of what is seen, and by the page if they differ.
func readsRightToLeft(seen []piece, page direction) bool {
	first, end := extent(seen, piece.isLetter)
	if first == end {
		return false
	}
	if left, right := seen[first].isRightToLeft(), seen[end-1].isRightToLeft(); left == right {
		return left || page == fromRight && count(seen, piece.isRightToLeft) > count(seen, piece.isLeftToRight)
	}
	return page == fromRight
}

// extent returns the range from the first piece that matches to the last.
func extent(pieces []piece, match func(piece) bool) (start, end int) {
	for end = len(pieces); end > 0 && !match(pieces[end-1]); {
		end--
	}
	return max(0, slices.IndexFunc(pieces, match)), end
}

// toReadingOrder takes pieces from asSeen, and returns them in the order in which they were typed.
func toReadingOrder(seen []piece, rightToLeft bool) (read []piece) {
	var line []piece // with a piece for each space, so that it moves with the rest
	for i, p := range seen {
		if i > 0 && p.before != "" {
			line = append(line, piece{})
		}
		line = append(line, p)
	}
	if rightToLeft {
		unreverse(line)
	} else {
		for run := range runs(line, func(_ []piece, next piece) bool { return !next.isLeftToRight() }) {
			start, end := extent(run, piece.isRightToLeft)
			unreverse(run[start:end])
		}
	}
	for i, p := range line {
		if p.before = ""; i > 0 && line[i-1].isSpace() {
			p.before = " "
		}
		if !p.isSpace() {
			read = append(read, p)
		}
	}
	return read
}

// unreverse reorders a right-to-left stretch, within which numbers and Latin words run to the right.
func unreverse(line []piece) {
	slices.Reverse(line)
	for run := range runs(line, func(_ []piece, next piece) bool { return !next.isRightToLeft() }) {
		if slices.ContainsFunc(run, piece.isLeftToRight) {
			start, end := extent(run, func(p piece) bool { return p.isLeftToRight() || p.isDigit() || p.class() == bidi.ET })
			if start > 0 && count(run[start:end], piece.isBracket)%2 == 1 && run[start-1].isBracket() {
				start-- // the end of "Law (2024)"
			}
			slices.Reverse(run[start:end])
			markMirrored(run[:start])
			markMirrored(run[end:])
			continue
		}
		markMirrored(run)
		afterArabic := run[0].class() == bidi.AL
		for i := 0; i < len(run); i++ {
			start := i
			for i < len(run) && isInNumber(run, i, afterArabic) {
				i++
			}
			slices.Reverse(run[start:i])
		}
	}
	pairBrackets(line)
}

// isInNumber follows the bidirectional algorithm, by which signs and hyphens are part of a number
// in Hebrew text and not in Arabic.
func isInNumber(run []piece, i int, afterArabic bool) bool {
	before, after := i > 0 && run[i-1].isDigit(), i+1 < len(run) && run[i+1].isDigit()
	switch run[i].class() {
	case bidi.CS:
		return before && after
	case bidi.ES:
		return before && after && !afterArabic
	case bidi.ET:
		return (before || after) && !afterArabic
	}
	return run[i].isDigit()
}

// Right-to-left text shows some signs mirrored. Files differ in whether they name the sign that is
// shown or the one that is meant, and PDFium mirrors some of them again.
const (
	openers, closers = "([{«", ")]}»"
	comparisons      = "<>≤≥"
)

func (p piece) isBracket() bool { return !p.isSpace() && strings.Contains(openers+closers, p.text) }

// markMirrored gives up on comparisons, since a wrong guess would say the opposite.
func markMirrored(pieces []piece) {
	for i, p := range pieces {
		if !p.isSpace() && strings.Contains(comparisons, p.text) {
			pieces[i].text = unknownGlyph
		}
	}
}

// pairBrackets decides from the spaces around each bracket whether it opens or closes, or else
// from whether one is open.
func pairBrackets(line []piece) {
	signs, depth := []rune(openers+closers), 0
	for i, p := range line {
		if !p.isBracket() {
			continue
		}
		spaceBefore := i == 0 || line[i-1].isSpace()
		spaceAfter := i+1 == len(line) || line[i+1].isSpace() || line[i+1].class() == bidi.CS
		kind := slices.Index(signs, firstRune(p.text)) % (len(signs) / 2)
		if spaceBefore && !spaceAfter || spaceBefore == spaceAfter && depth == 0 {
			line[i].text, depth = string(signs[kind]), depth+1
		} else {
			line[i].text, depth = string(signs[kind+len(signs)/2]), max(0, depth-1)
		}
	}
}
