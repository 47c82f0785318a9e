package pdf

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A phrase is text on one line with no wide gap in it: a line of a paragraph, or of a table's cell.
type phrase struct {
	box
	pieces         []piece
	text           string // without marks of style
	baseline, size float64
	numeric        bool   // it is an amount
	order          int    // its place among the page's phrases
	field          *field // if it is the value of one
}

// wideGap parts phrases, in font sizes. A typewriter's space is 0.6, and the padding between
// two cells about 1.
const wideGap = 0.8

func newPhrase(pieces []piece) *phrase {
	p := &phrase{box: pieces[0].box, pieces: pieces, baseline: pieces[0].baseline}
	var text strings.Builder
	for i, piece := range pieces {
		if p.box = p.union(piece.box); piece.size > p.size {
			p.baseline, p.size = piece.baseline, piece.size
		}
		if i > 0 && piece.before != "" {
			text.WriteByte(' ')
		}
		text.WriteString(piece.text)
	}
	p.text = text.String()
	p.numeric = len(p.text) < 40 && amount.MatchString(p.text)
	return p
}

// phrasesOf groups pieces into phrases. It keeps their order, but for right-to-left text.
func phrasesOf(pieces []piece, walls rules, page direction) (phrases []*phrase) {
	for line := range runs(pieces, continuesLine) {
		if line[0].askew || !slices.ContainsFunc(line, piece.isRightToLeft) {
			for _, part := range splitAtGaps(slices.DeleteFunc(line, piece.isSpace), walls) {
				phrases = append(phrases, newPhrase(part))
			}
			continue
		}
		seen := asSeen(line)
		parts := splitAtGaps(seen, walls)
		if page != asTyped && readsRightToLeft(seen, page) {
			slices.Reverse(parts)
		}
		before := "\n"
		for _, part := range parts {
			if page != asTyped {
				part = toReadingOrder(part, readsRightToLeft(part, page))
			}
			part[0].before, before = before, " "
			phrases = append(phrases, newPhrase(part))
		}
	}
	for i, p := range phrases {
		p.order = i
	}
	return phrases
}

func continuesLine(line []piece, next piece) bool {
	p := last(line)
	return p.askew == next.askew && (p.askew && !strings.Contains(next.before, "\n") || near(p.baseline, next.baseline, 0.6*max(p.size, next.size)))
}

func splitAtGaps(line []piece, walls rules) [][]piece {
	justified := isJustified(line)
	return slices.Collect(runs(line, func(run []piece, next piece) bool {
		p := last(run)
		size := max(p.size, next.size)
		switch {
		case p.askew:
			return p.x.gap(next.x) < size && p.y.gap(next.y) < size
		case next.x.hi < p.x.lo-size, walls.cross(span{p.x.hi - 0.1*size, next.x.lo + 0.1*size}, p.baseline+0.08*size):
			return false
		case len(run) == 1 && isCurrency(p.text): // accounts set it at the far side of its amount's cell
			return unicode.IsDigit(firstRune(strings.TrimLeft(next.text, "(-"))) || next.x.lo-p.x.hi < wideGap*size
		}
		return justified || next.x.lo-p.x.hi < wideGap*size
	}))
}

func isCurrency(text string) bool {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) == ""
}

// isJustified recognises words whose spaces were all widened alike, to fill a line.
func isJustified(line []piece) bool {
	var gaps []float64
	lowercase := 0
	for i := 1; i < len(line); i++ {
		if line[i].before != "" {
			gaps = append(gaps, line[i].x.lo-line[i-1].x.hi)
			if unicode.IsLower(firstRune(line[i].text)) {
				lowercase++
			}
		}
	}
	return len(gaps) >= 2 && 2*lowercase >= len(gaps) &&
		slices.Max(gaps) < 4*line[0].size && slices.Max(gaps)-slices.Min(gaps) < 0.08*line[0].size
}

var (
	// amount matches a number with its sign, currency or unit, and a date or a time in digits.
	amount = lazyregexp.New(`^(?:[A-Z]{3} )?[^\pL\pN]{0,3}\pN[\pN\pP\pS ]*(?:\pL{1,3}\.?)?$`)
	year   = lazyregexp.New(`^(?:19|20)\d\d$`)
	// listMarker matches a bullet, or the number of an item or a clause.
	listMarker = lazyregexp.New(`^(?:[^\pL\pN#%№]|o|[(\[]?(?:\d{1,3}|\pL|[ivxIVX]+)[.)\]]|\d+(?:\.\d+)+\.?)$`)
)

func (p *phrase) isAmount() bool { return p.numeric }
func (p *phrase) isYear() bool   { return p.numeric && year.MatchString(p.text) }
func (p *phrase) isMarker() bool { return len(p.text) < 16 && listMarker.MatchString(p.text) }
func (p *phrase) isLabel() bool {
	return strings.HasSuffix(p.text, ":") || strings.HasSuffix(p.text, "：")
}
func (p *phrase) isField() bool { return p.field != nil }
func (p *phrase) isAskew() bool { return p.pieces[0].askew }

// startsLow reports whether the phrase starts as the rest of a sentence does.
func (p *phrase) startsLow() bool {
	first := firstRune(p.text)
	return unicode.IsLower(first) || first == '(' && !p.isAmount()
}

// wrapsInto reports whether p and next look like two lines of running text.
func (p *phrase) wrapsInto(next *phrase) bool {
	first := firstRune(next.text)
	return p.x.length() > 8*p.size && p.x.overlaps(next.x) && unicode.IsLetter(first) && !unicode.IsUpper(first) &&
		span{0.9 * p.size, 2.5 * p.size}.contains(next.baseline-p.baseline)
}

// isProse reports whether phrases, taken in order, are mostly running text of at least some lines.
func isProse(phrases []*phrase, lines int) bool {
	wraps := 0
	for i := 1; i < len(phrases); i++ {
		if phrases[i-1].wrapsInto(phrases[i]) {
			wraps++
		}
	}
	return wraps+1 >= lines && 2*wraps >= len(phrases)
}

// A line is the phrases that share a baseline, from the left.
type line []*phrase

func linesOf(phrases []*phrase) (lines []line) {
	phrases = slices.Clone(phrases)
	slices.SortStableFunc(phrases, func(a, b *phrase) int { return cmp.Compare(a.baseline, b.baseline) })
	for l := range runs(phrases, func(l []*phrase, next *phrase) bool {
		return next.baseline-l[0].baseline < 0.4*max(l[0].size, next.size)
	}) {
		slices.SortStableFunc(l, func(a, b *phrase) int { return cmp.Compare(a.x.lo, b.x.lo) })
		lines = append(lines, l)
	}
	return lines
}

func (l line) size() float64 { return l[0].size }

// pitch is the distance from the baseline of a line above, in font sizes.
func (l line) pitch(above line) float64 {
	return (l[0].baseline - above[0].baseline) / max(l.size(), above.size())
}

// hasValues reports whether the line holds what a heading does not: a field, or amounts other
// than a series of years.
func (l line) hasValues() bool {
	amounts, years := count(l, (*phrase).isAmount), count(l, (*phrase).isYear)
	return amounts > years || years == 1 || slices.ContainsFunc(l, (*phrase).isField)
}

func boxAround(phrases []*phrase) box {
	b := phrases[0].box
	for _, p := range phrases {
		b = b.union(p.box)
	}
	return b
}
