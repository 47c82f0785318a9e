package content

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Style is the formatting of some text, as far as it changes the meaning.
type Style struct{ Struck, Raised, Lowered bool }

// A Line joins styled pieces into plain text that means the same: "~~30~~ 60 days", "10^6".
// The zero value is ready.
type Line struct {
	text    []byte
	style   Style    // of the last piece
	space   []byte   // after the last piece; held back, so that it stays outside the marks
	script  int      // where the raised or lowered text at the end of text starts
	formula *Formula // the last piece, if it was one
}

const struckMark = "~~"

// Write appends a piece.
func (l *Line) Write(piece string, s Style) {
	words := strings.TrimSpace(piece)
	if words == "" {
		l.space = append(l.space, piece...)
		return
	}
	start := len(piece) - len(strings.TrimLeftFunc(piece, unicode.IsSpace))
	l.space = append(l.space, piece[:start]...)
	if s != l.style || l.formula != nil {
		l.change(s, words)
	} else {
		l.text = append(l.text, l.space...)
	}
	l.text = append(l.text, words...)
	l.space = append(l.space[:0], piece[start+len(words):]...)
}

// WriteFormula appends an equation, apart from any number beside it.
func (l *Line) WriteFormula(f Formula) {
	if f.IsEmpty() {
		return
	}
	if last := l.last(); len(l.space) == 0 && (f.startsOpen && inWord(last) || unicode.IsDigit(last) && unicode.IsDigit(firstRune(f.text))) {
		l.space = append(l.space, ' ')
	}
	l.Write(f.text, Style{})
	l.formula = &f
}

// change ends the text in the current style, and starts next in the style s.
func (l *Line) change(s Style, next string) {
	open := l.markScript(next) || l.formula != nil && l.formula.endsOpen
	last, first := l.last(), firstRune(next)
	startsScript := s.Raised && !l.style.Raised || s.Lowered && !l.style.Lowered
	switch {
	case len(l.space) > 0 || !inWord(first):
	case s.Struck != l.style.Struck && inWord(last), open && !startsScript, unicode.IsDigit(last) && unicode.IsDigit(first) && !startsScript:
		l.space = append(l.space, ' ')
	}
	if l.style.Struck && !s.Struck {
		l.text = append(l.text, struckMark...)
	}
	l.text = append(l.text, l.space...)
	if s.Struck && !l.style.Struck {
		l.text = append(l.text, struckMark...)
	}
	l.style, l.script, l.formula = s, len(l.text), nil
}

// raisedEndings are raised by custom, and are no exponents.
var raisedEndings = strings.Fields("st nd rd th e er ers re res ère ème eme èmes es nde o os º ª me lle tm sm mc md")

// markScript marks the raised or lowered text at the end of the line if it would otherwise
// read as part of what it follows, and reports whether it did.
func (l *Line) markScript(next string) bool {
	if !l.style.Raised && !l.style.Lowered {
		return false
	}
	before, script := l.text[:l.script], string(l.text[l.script:])
	base, size := utf8.DecodeLastRune(before)
	beforeBase, _ := utf8.DecodeLastRune(before[:len(before)-size])
	first := firstRune(script)
	joinsNumber := unicode.IsDigit(first) && (unicode.IsDigit(base) || strings.ContainsRune(".,", base) && unicode.IsDigit(beforeBase))
	isPower := (inWord(base) || strings.ContainsRune(")]|", base)) && (inWord(first) || strings.ContainsRune("-−–+(", first)) &&
		!slices.Contains(raisedEndings, strings.ToLower(script))

	switch {
	case l.style.Raised && joinsNumber && (next == "/" || firstRune(next) == '⁄'): // a mixed number, set by hand
		l.text = append(before, " "+script...)
		return false
	case l.style.Raised && (joinsNumber || isPower):
		l.text = append(before, "^"+exponent(script)...)
	case l.style.Lowered && joinsNumber:
		l.text = append(before, "_"+exponent(script)...)
	default:
		return false
	}
	return true
}

func (l *Line) last() rune {
	r, _ := utf8.DecodeLastRune(l.text)
	return r
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

// Len is about the length of the text so far.
func (l *Line) Len() int { return len(l.text) + len(l.space) }

// Take returns the text, without the space at its end, and empties the line.
func (l *Line) Take() string {
	l.space = l.space[:0]
	return l.TakeWithSpace()
}

// TakeWithSpace is Take, but keeps the space at the end.
func (l *Line) TakeWithSpace() string {
	l.change(Style{}, "")
	text := SpellOut(string(l.text))
	*l = Line{text: l.text[:0], space: l.space[:0]}
	return text
}

// SpellOut writes ligatures and the shapes of Arabic letters as the letters that a person would
// search for. NFKC on the whole text would also turn 10² into 102.
func SpellOut(text string) string {
	if !strings.ContainsFunc(text, isPresentationForm) {
		return text
	}
	var plain strings.Builder
	for _, r := range text {
		if isPresentationForm(r) { // Unicode sets a vowel sign that stands alone on a space
			plain.WriteString(strings.TrimLeft(norm.NFKC.String(string(r)), " "))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

func isPresentationForm(r rune) bool {
	return '\ufb00' <= r && r <= '\ufdff' || '\ufe70' <= r && r <= '\ufefc' || r == 'Ĳ' || r == 'ĳ'
}

// CheckBox returns the sign for a box of a form.
func CheckBox(checked bool) string {
	if checked {
		return "☒"
	}
	return "☐"
}
