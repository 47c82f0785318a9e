package documents

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"golang.org/x/text/unicode/norm"
)

// gap stands for a run of glyphs whose characters are not known.
const gap = "[?]"

// A pageText is the text of one page of a PDF.
type pageText struct {
	text            string
	glyphs, unknown int
	arabic          bool // it has some, which counts as unknown
}

// garbled tells a font with no Unicode map from a few signs in a formula.
func (p pageText) garbled() bool { return p.unknown*5 > p.glyphs }

// A pageReader asks the engine about the glyphs of one page. After an error,
// which it keeps, its answers are zero.
type pageReader struct {
	engine pdfium.Pdfium
	page   references.FPDF_TEXTPAGE
	err    error
}

// readPage goes glyph by glyph, because the engine's text of a whole page passes
// off the number of a glyph that it does not know as a character.
func readPage(engine pdfium.Pdfium, page requests.Page) (pageText, error) {
	loaded, err := engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return pageText{}, err
	}
	r := pageReader{engine: engine, page: loaded.TextPage}
	defer func() { _, _ = engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: r.page}) }()
	count := ask(&r, engine.FPDFText_CountChars, requests.FPDFText_CountChars{TextPage: r.page}).Count

	var p pageText
	var text strings.Builder
	for i := 0; i < count && r.err == nil; i++ {
		char := r.char(i)
		if utf16.IsSurrogate(char) && i+1 < count {
			i++
			char = utf16.DecodeRune(char, r.char(i))
		}
		if !unicode.IsSpace(char) {
			p.glyphs++
		}
		if unicode.Is(unicode.Arabic, char) { // the engine can give its letters backwards, and no sign says when
			char, p.arabic = unicode.ReplacementChar, true
		}
		switch mark := accents[char]; {
		case char == breakHyphen, char == '\u00ad':
		case char == symbolBullet:
			text.WriteRune('•')
		case char == unicode.ReplacementChar, unicode.In(char, unicode.Cc, unicode.Co) && !unicode.IsSpace(char):
			if p.unknown++; !strings.HasSuffix(text.String(), gap) {
				text.WriteString(gap)
			}
		case mark != 0 && i+1 < count && r.overlaps(i, i+1):
			i++
			text.WriteString(strings.Replace(string(r.char(i)), "ı", "i", 1) + string(mark))
		default:
			text.WriteRune(char)
		}
	}
	p.text = norm.NFC.String(normalize(text.String()))
	return p, r.err
}

const (
	breakHyphen  = '\x02'   // how the engine gives a hyphen that ends a line
	symbolBullet = '\uf0b7' // Word's bullet, from the Symbol font
)

// accents are those that TeX draws by themselves over the next letter, with the
// combining mark of each.
var accents = map[rune]rune{
	'`': '\u0300', '´': '\u0301', 'ˆ': '\u0302', '˜': '\u0303', '¯': '\u0304', '˘': '\u0306',
	'˙': '\u0307', '¨': '\u0308', '˚': '\u030a', '˝': '\u030b', 'ˇ': '\u030c', '¸': '\u0327',
}

// char returns U+FFFD for a glyph that its font does not name.
func (r *pageReader) char(i int) rune {
	if ask(r, r.engine.FPDFText_HasUnicodeMapError, requests.FPDFText_HasUnicodeMapError{TextPage: r.page, Index: i}).HasUnicodeMapError {
		return unicode.ReplacementChar
	}
	return rune(ask(r, r.engine.FPDFText_GetUnicode, requests.FPDFText_GetUnicode{TextPage: r.page, Index: i}).Unicode)
}

func (r *pageReader) overlaps(accent, letter int) bool {
	a := ask(r, r.engine.FPDFText_GetCharBox, requests.FPDFText_GetCharBox{TextPage: r.page, Index: accent})
	b := ask(r, r.engine.FPDFText_GetCharBox, requests.FPDFText_GetCharBox{TextPage: r.page, Index: letter})
	middle := (a.Left + a.Right) / 2
	return b.Left < middle && middle < b.Right
}

func ask[Q, A any](r *pageReader, call func(*Q) (*A, error), question Q) (answer A) {
	if r.err != nil {
		return answer
	}
	var got *A
	if got, r.err = call(&question); r.err != nil {
		return answer
	}
	return *got
}
