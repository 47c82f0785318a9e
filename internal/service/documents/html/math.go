package html

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A mathNode is an element of MathML that is open.
type mathNode struct {
	tag
	depth, last int
	terms       []content.Formula
	rows        [][]content.Formula // of a matrix
	indexes     int                 // how many of terms come before mprescripts, if it has one
}

func (r *reader) startMath(e *element, t tag) {
	parent := e.math
	if e.math = (&mathNode{tag: t, last: t.line}); parent != nil {
		e.math.depth = parent.depth + 1
	}
	if e.math.depth > content.MaxFormulaDepth {
		r.err = content.ErrDeepFormula
	}
}

func (m *mathNode) addText(text string) {
	switch words := strings.Join(strings.Fields(text), " "); {
	case m.name == "mtext" && text != "": // words keep apart from the symbols beside them
		m.terms = append(m.terms, content.Words(words))
	case words != "":
		m.terms = append(m.terms, content.Symbols(words))
	}
}

func (r *reader) endMath(e element) {
	m, outer := e.math, r.top()
	f := m.formula()
	if e.style.Struck && !outer.style.Struck || outer.math == nil && (e.style.Struck || e.cell.strikes > 0) {
		f = content.StruckOut(f)
	}
	switch {
	case outer.math == nil:
		if !f.IsEmpty() && !e.isCopy {
			if m.attr("display") == "block" {
				r.separator = cmp.Or(r.separator, " ")
				defer func() { r.separator = " " }()
			}
			r.extend(m.line, max(m.line, m.last))
			r.line.WriteFormula(f)
			r.afterMath = true
		}
	case m.name == "mtr" || m.name == "mlabeledtr":
		outer.math.rows = append(outer.math.rows, m.terms)
	case m.name == "mprescripts":
		outer.math.indexes = len(outer.math.terms)
	default:
		outer.math.terms = append(outer.math.terms, f)
	}
}

func (m *mathNode) term(i int) content.Formula {
	if i >= len(m.terms) {
		return content.Formula{}
	}
	return m.terms[i]
}

func (m *mathNode) formula() content.Formula {
	var none content.Formula
	switch m.name {
	case "annotation", "annotation-xml", "mphantom":
		return none
	case "semantics", "maction":
		return m.term(0)
	case "mspace":
		return content.Symbols(" ")
	case "mi":
		return content.Name(content.Sequence(m.terms...))
	case "mfrac":
		if thickness := m.attr("linethickness"); thickness != "" && strings.Trim(thickness, "0.pxtem") == "" {
			return content.Binomial(m.term(0), m.term(1))
		}
		return content.Fraction(m.term(0), m.term(1))
	case "msup":
		return content.Scripts(m.term(0), none, m.term(1))
	case "msub", "munder":
		return content.Scripts(m.term(0), m.term(1), none)
	case "msubsup", "munderover":
		return content.Scripts(m.term(0), m.term(1), m.term(2))
	case "mover":
		return content.Over(m.term(0), m.term(1))
	case "mmultiscripts":
		return m.multiscripts()
	case "msqrt":
		return content.Root(none, content.Sequence(m.terms...))
	case "mroot":
		return content.Root(m.term(1), m.term(0))
	case "mfenced":
		separator := m.attrOr("separators", ",")
		return content.Fenced(m.attrOr("open", "("), content.Separated(m.terms, fmt.Sprintf("%.1s", separator)), m.attrOr("close", ")"))
	case "mtable":
		return content.Matrix(m.rows)
	case "menclose":
		if strings.Contains(m.attr("notation"), "strike") {
			return content.StruckOut(content.Sequence(m.terms...))
		}
	case "math":
		if len(m.terms) == 0 {
			return content.Symbols(m.attr("alttext"))
		}
	}
	return content.Sequence(m.terms...)
}

// multiscripts reads a base with pairs of indexes, first those after it and then those before it.
func (m *mathNode) multiscripts() content.Formula {
	var before []content.Formula
	after := []content.Formula{m.term(0)}
	for i := 1; i < len(m.terms); i += 2 {
		if pair := content.Scripts(content.Formula{}, m.term(i), m.term(i+1)); m.indexes > 0 && i >= m.indexes {
			before = append(before, content.Fenced("(", pair, ")"))
		} else {
			after = append(after, pair)
		}
	}
	return content.Sequence(append(before, after...)...)
}

func (t tag) attrOr(name, otherwise string) string {
	if value, ok := t.lookUp(name); ok {
		return value
	}
	return otherwise
}
