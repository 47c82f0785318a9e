package content

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MaxFormulaDepth bounds the nesting of an equation, since each level copies the text within it.
const MaxFormulaDepth = 64

// ErrDeepFormula means that an equation is past MaxFormulaDepth.
var ErrDeepFormula = fmt.Errorf("has an equation that is nested more than %d deep", MaxFormulaDepth)

// A Formula is an equation, or a part of one, as a line of plain text with the same value.
type Formula struct {
	text         string
	startsOpen   bool // a letter or digit before it would join a numerator or a name
	endsFraction bool // a factor after it would join the denominator
	endsOpen     bool // a letter or digit after it would join an exponent, a limit or a name
	endsTimes    bool // a multiplication sign that is not shown follows it
}

// IsEmpty reports whether the formula shows nothing.
func (f Formula) IsEmpty() bool { return strings.TrimSpace(f.text) == "" }

// Symbols is a formula of the characters in text. Mathematical italics and the like become
// plain letters, which a search can find.
func Symbols(text string) Formula {
	var plain strings.Builder
	for _, r := range text {
		switch {
		case isInvisibleOperator(r) || r == '\u200b':
		case r >= '𝐀' && r <= '𝟿' || r == 'ℎ':
			plain.WriteString(norm.NFKC.String(string(r)))
		default:
			plain.WriteRune(r)
		}
	}
	return Formula{text: plain.String(), endsOpen: lastRune(text) == functionApplication, endsTimes: lastRune(text) == invisibleTimes}
}

const functionApplication, invisibleTimes, invisiblePlus = '\u2061', '\u2062', '\u2064'

func isInvisibleOperator(r rune) bool { return r >= functionApplication && r <= invisiblePlus }

// Words is a formula of ordinary text, which keeps apart from the symbols beside it.
func Words(text string) Formula {
	if text == "" {
		return Formula{text: " "}
	}
	return Formula{text: text, startsOpen: true, endsOpen: true}
}

// Name keeps a name of several letters, such as "sin", apart from the symbols beside it.
func Name(f Formula) Formula {
	if utf8.RuneCountInString(f.text) > 1 {
		return Words(f.text)
	}
	return f
}

// Sequence is formulas side by side.
func Sequence(terms ...Formula) Formula {
	var whole Formula
	var text strings.Builder
	for i, f := range terms {
		if f.text == "" {
			whole.endsOpen, whole.endsTimes = whole.endsOpen || f.endsOpen, whole.endsTimes || f.endsTimes
			continue
		}
		last := lastRune(text.String())
		if f.endsFraction && (strings.ContainsRune("/÷", last) || startsFactor(firstText(terms[i+1:]))) {
			f = Fenced("(", f, ")")
		}
		switch {
		case text.Len() == 0:
			whole.startsOpen = f.startsOpen
		case whole.endsTimes && unicode.IsDigit(last) && unicode.IsDigit(firstRune(f.text)):
			text.WriteString("×")
		case f.startsOpen && (inWord(last) || last == ')'), whole.endsOpen && startsFactor(f.text) && !opens(f.text):
			text.WriteByte(' ')
		}
		text.WriteString(f.text)
		whole.endsFraction, whole.endsOpen, whole.endsTimes = f.endsFraction, f.endsOpen, f.endsTimes
	}
	whole.text = text.String()
	return whole
}

func firstText(terms []Formula) string {
	for _, f := range terms {
		if f.text != "" {
			return f.text
		}
	}
	return ""
}

func opens(text string) bool { return strings.ContainsRune("([", firstRune(text)) }

func startsFactor(text string) bool {
	return inWord(firstRune(text)) || strings.ContainsRune("([√∑∏∫", firstRune(text))
}

// Fraction gives "1/2" or "(a+b)/(c)".
func Fraction(numerator, denominator Formula) Formula {
	above, below := strings.TrimSpace(numerator.text), strings.TrimSpace(denominator.text)
	if above == "" && below == "" {
		return Formula{}
	}
	if !isAtom(above) || !isAtom(below) {
		above, below = bracket(above), bracket(below)
	}
	return Formula{text: above + "/" + below, startsOpen: true, endsFraction: true, endsOpen: true}
}

// Scripts gives "x_i^2". Any of the three may be empty.
func Scripts(base, lower, upper Formula) Formula {
	if lower.IsEmpty() && upper.IsEmpty() {
		return base
	}
	text := strings.TrimSpace(base.text)
	if base.endsFraction || strings.Contains(text, "^") && !upper.IsEmpty() {
		text = bracket(text)
	}
	if !lower.IsEmpty() {
		text += "_" + exponent(lower.text)
	}
	if strings.Trim(upper.text, "′″‴'°") == "" {
		text += upper.text
	} else if !upper.IsEmpty() {
		text += "^" + exponent(upper.text)
	}
	return Formula{text: text, endsOpen: true}
}

// Root gives "√(x)", or "root(3, x)" if it has a degree.
func Root(degree, radicand Formula) Formula {
	switch {
	case radicand.IsEmpty():
		return Formula{}
	case degree.IsEmpty():
		return Formula{text: "√" + bracket(radicand.text)}
	}
	return Formula{text: "root(" + degree.text + ", " + radicand.text + ")", startsOpen: true}
}

// Applied gives "sin(x)" for a function, and "∑_(i=1)^n (a+b)" for an operator with limits.
func Applied(operator, argument Formula) Formula {
	if argument.IsEmpty() {
		return operator
	}
	if operator.endsOpen && strings.ContainsAny(operator.text, "_^") {
		operator.text += " "
	}
	return Formula{text: operator.text + bracket(strings.TrimSpace(argument.text)), startsOpen: inWord(firstRune(operator.text))}
}

// Fenced puts a formula between delimiters.
func Fenced(left string, f Formula, right string) Formula {
	if right == "" {
		f.text, f.startsOpen = left+f.text, f.startsOpen && left == ""
		return f
	}
	return Formula{text: left + f.text + right}
}

// Separated is formulas with a separator between them.
func Separated(terms []Formula, separator string) Formula {
	if len(terms) == 1 {
		return terms[0]
	}
	texts := make([]string, len(terms))
	for i, f := range terms {
		texts[i] = strings.TrimSpace(f.text)
	}
	return Formula{text: strings.Join(texts, separator), endsOpen: true}
}

// Matrix gives "1, 2; 3, 4". Its brackets, if it has any, are a formula of their own.
func Matrix(rows [][]Formula) Formula {
	lines := make([]Formula, len(rows))
	for i, row := range rows {
		lines[i] = Separated(row, ", ")
	}
	return Separated(lines, "; ")
}

// Binomial gives "n choose k", for what is set like a fraction with no bar.
func Binomial(above, below Formula) Formula { return Separated([]Formula{above, below}, " choose ") }

// Accented gives "x̂" for one character, and "¯(a+b)" for several.
func Accented(f Formula, accent string) Formula {
	if combining, ok := combiningAccents[accent]; ok && len([]rune(f.text)) == 1 {
		accent = combining
	}
	switch {
	case f.IsEmpty():
		return f
	case unicode.Is(unicode.Mn, firstRune(accent)) && len([]rune(f.text)) == 1:
		return Formula{text: f.text + accent}
	case unicode.Is(unicode.Mn, firstRune(accent)):
		return Formula{text: bracket(f.text) + accent}
	}
	return Formula{text: accent + bracket(f.text)}
}

// Over is a formula with another above it, which is an accent or else a limit.
func Over(f, above Formula) Formula {
	if combiningAccents[above.text] != "" || unicode.Is(unicode.Mn, firstRune(above.text)) {
		return Accented(f, above.text)
	}
	return Scripts(f, Formula{}, above)
}

var combiningAccents = map[string]string{"^": "\u0302", "~": "\u0303", "¯": "\u0305", "‾": "\u0305", "˙": "\u0307", "→": "\u20d7"}

// StruckOut marks a formula as struck out.
func StruckOut(f Formula) Formula {
	if f.IsEmpty() {
		return f
	}
	return Formula{text: struckMark + strings.ReplaceAll(strings.TrimSpace(f.text), struckMark, "") + struckMark, endsOpen: true}
}

// exponent brackets raised or lowered text, unless it is one number or name.
func exponent(text string) string {
	text = strings.TrimSpace(text)
	if unsigned := strings.TrimLeft(text, "-−–+"); isAtom(unsigned) || len([]rune(text)) == 1 {
		return text
	}
	return bracket(text)
}

// isAtom reports whether text is one number or one letter.
func isAtom(text string) bool {
	return len([]rune(text)) == 1 || text != "" && strings.Trim(text, "0123456789.") == ""
}

// bracket puts text in brackets, unless one pair holds all of it already.
func bracket(text string) string {
	depth := 0
	for i, c := range []byte(text) {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth <= 0 {
			if i > 0 && i == len(text)-1 {
				return text
			}
			break
		}
	}
	return "(" + text + ")"
}
