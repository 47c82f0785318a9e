package pdf

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/requests"
)

// A glyph is a character of a page, and how it is drawn.
type glyph struct {
	index        int    // in PDFium's list of the page's characters
	text, before string // as in a piece
	broken       bool
	misnamed     bool // its font calls it a space, though it has ink
	pen
}

// A pen is where and how large one drawing command starts its text.
type pen struct {
	matrix   matrix
	fontSize float64
}

const (
	breakHyphen  = '\x02'   // PDFium's code for a hyphen that ends a line
	symbolBullet = '\uf0b7' // Word's bullet, from the Symbol font
)

// accents maps those that TeX draws as separate glyphs to their combining marks.
var accents = map[rune]rune{
	'`': '\u0300', '´': '\u0301', 'ˆ': '\u0302', '˜': '\u0303', '¯': '\u0304', '˘': '\u0306',
	'˙': '\u0307', '¨': '\u0308', '˚': '\u030a', '˝': '\u030b', 'ˇ': '\u030c', '¸': '\u0327',
}

func (r *reader) glyphs() []glyph {
	chars := r.chars()
	reordered := slices.ContainsFunc(chars, isRightToLeft)

	glyphs := make([]glyph, 0, len(chars))
	var space []rune
	for i := 0; i < len(chars); i++ {
		g, char := glyph{index: i}, chars[i]
		if utf16.IsSurrogate(char) && i+1 < len(chars) {
			i++
			char = utf16.DecodeRune(char, chars[i])
		}
		switch mark := accents[char]; {
		case unicode.IsSpace(char):
			if space = append(space, char); reordered {
				if g, drawn := r.space(chars, i); drawn {
					glyphs = append(glyphs, g)
				}
			}
			continue
		case char == breakHyphen, char == '\u00ad':
			if len(glyphs) > 0 && char == breakHyphen {
				glyphs[len(glyphs)-1].broken = true
			}
			continue
		case char == symbolBullet:
			g.text = "•"
		case unicode.In(char, unicode.Cc, unicode.Co):
			g.text = unknownGlyph
		case mark != 0 && i+1 < len(chars) && r.ink(i+1).x.contains(r.ink(i).x.middle()) && !unicode.IsSpace(chars[i+1]):
			i++
			g.index, g.text = i, strings.Replace(string(chars[i]), "ı", "i", 1)+string(mark)
		default:
			g.text = string(char)
		}
		g.before, space = lineEnds.Replace(string(space)), space[:0]
		glyphs = append(glyphs, g)
	}
	r.findPens(glyphs, reordered)
	return glyphs
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// chars lists the page's characters, with U+FFFD for a glyph that has no Unicode mapping. It asks
// about each, because PDFium's whole-page text gives the number of such a glyph as a character.
func (r *reader) chars() []rune {
	n := query(r, r.engine.FPDFText_CountChars, requests.FPDFText_CountChars{TextPage: r.text}).Count
	if n <= 0 {
		return nil
	}
	// That text saves a second call for each, if it matches the list one to one.
	chars := []rune(ask(r.engine.FPDFText_GetText, requests.FPDFText_GetText{TextPage: r.text, Count: n}).Text)
	if len(chars) != n {
		chars = make([]rune, n)
	}
	for i, char := range chars {
		switch {
		case query(r, r.engine.FPDFText_HasUnicodeMapError, requests.FPDFText_HasUnicodeMapError{TextPage: r.text, Index: i}).HasUnicodeMapError:
			chars[i] = unicode.ReplacementChar
		case char == 0 || char >= unicode.ReplacementChar: // not known yet, or one of PDFium's own marks
			chars[i] = rune(query(r, r.engine.FPDFText_GetUnicode, requests.FPDFText_GetUnicode{TextPage: r.text, Index: i}).Unicode)
		}
	}
	return chars
}

// space returns the glyph of a space, unless it is one that PDFium has added. A space with ink is an
// unknown glyph: Microsoft Office writes character maps for some Arabic fonts that call letters spaces.
func (r *reader) space(chars []rune, i int) (g glyph, drawn bool) {
	ink, beside := r.ink(i), chars[max(0, i-1):min(len(chars), i+2)]
	if g.index = i; min(ink.x.length(), ink.y.length()) > 1 && slices.ContainsFunc(beside, isArabic) {
		g.text, g.misnamed = unknownGlyph, true
	}
	return g, ink.x.length() > 0
}

// ink returns the box around a glyph's shape, in the page's own coordinates.
func (r *reader) ink(i int) box {
	b := query(r, r.engine.FPDFText_GetCharBox, requests.FPDFText_GetCharBox{TextPage: r.text, Index: i})
	return box{between(b.Left, b.Right), between(b.Bottom, b.Top)}
}

// findPens sets the pen of each glyph. Calls into PDFium are most of the time that a page takes,
// so it asks by halves: the glyphs between two with one pen have it too, unless PDFium has
// reordered them.
func (r *reader) findPens(glyphs []glyph, reordered bool) {
	find := func(g *glyph) {
		g.matrix = matrixOf(query(r, r.engine.FPDFText_GetMatrix, requests.FPDFText_GetMatrix{TextPage: r.text, Index: g.index}).Matrix)
		g.fontSize = query(r, r.engine.FPDFText_GetFontSize, requests.FPDFText_GetFontSize{TextPage: r.text, Index: g.index}).FontSize
	}
	var fill func(line []glyph)
	fill = func(line []glyph) {
		switch middle := len(line) / 2; {
		case len(line) <= 2:
		case line[0].pen == last(line).pen && !reordered:
			for i := range line {
				line[i].pen = line[0].pen
			}
		default:
			find(&line[middle])
			fill(line[:middle+1])
			fill(line[middle:])
		}
	}
	for line := range runs(glyphs, func(_ []glyph, next glyph) bool { return !strings.Contains(next.before, "\n") }) {
		find(&line[0])
		find(&line[len(line)-1])
		fill(line)
	}
}

// uprightFor returns the quarter turn after which most glyphs run to the right. The page's own
// rotation is no guide: a wide table is often turned on a page that is not.
func uprightFor(glyphs []glyph) matrix {
	best, most := matrix{a: 1, d: -1}, 0
	for _, turn := range []matrix{best, {b: 1, c: 1}, {a: -1, d: 1}, {b: -1, c: -1}} {
		if n := count(glyphs, func(g glyph) bool { return g.isLevel(turn) }); n > most {
			best, most = turn, n
		}
	}
	return best
}

func (p pen) isLevel(upright matrix) bool {
	m := p.matrix.then(upright)
	return m.a*p.fontSize > 20*math.Abs(m.b*p.fontSize)
}

// pieces measures the glyphs. To save calls, it measures a word by its ends alone unless the
// position of each glyph matters.
func (r *reader) pieces(glyphs []glyph, p page) (pieces []piece) {
	reordered := slices.ContainsFunc(glyphs, func(g glyph) bool { return hasRightToLeft(g.text) })
	for word := range runs(glyphs, func(word []glyph, next glyph) bool {
		return !reordered && next.before == "" && next.pen == word[0].pen && !last(word).broken
	}) {
		whole := r.measure(word)
		spread := whole.x.length() > 1.1*whole.size*float64(len(word)) // as when letter spacing sets digits in columns
		crossed := p.horizontal.find(whole.waist(), whole.x) >= 0 || p.strikeOuts.find(whole.y, whole.x) >= 0
		if len(word) == 1 || !spread && !crossed {
			pieces = append(pieces, whole)
			continue
		}
		for i := range word {
			pieces = append(pieces, r.measure(word[i:i+1]))
		}
	}
	return pieces
}

func (r *reader) measure(word []glyph) piece {
	boxOf := func(g glyph) box {
		return r.boxOf(query(r, r.engine.FPDFText_GetLooseCharBox, requests.FPDFText_GetLooseCharBox{TextPage: r.text, Index: g.index}).Rect)
	}
	var text strings.Builder
	for _, g := range word {
		text.WriteString(g.text)
	}
	first, m := word[0], word[0].matrix.then(r.upright)
	p := piece{
		box: boxOf(first), text: text.String(), before: first.before, broken: last(word).broken,
		baseline: m.f, size: math.Abs(first.fontSize) * math.Hypot(m.c, m.d), askew: !first.isLevel(r.upright),
	}
	if p.size < p.y.length()/4 { // a Type 3 font can have any scale of its own
		p.size = p.y.length()
	}
	if len(word) > 1 {
		end := boxOf(last(word))
		p.askew = p.askew || !near(p.y.middle(), end.y.middle(), 0.9*p.size) // vertical writing
		p.box = p.union(end)
	}
	if !p.askew { // fonts disagree on their height
		p.baseline += (p.x.lo - m.e) * m.b / m.a // the text layer of a scan can slope
		p.y = span{p.baseline - 0.75*p.size, p.baseline + 0.2*p.size}
	}
	return p
}
