package office

import (
	"cmp"
	"slices"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// An equationReader reads Office Math, which Word and PowerPoint share.
type equationReader struct {
	*reader
	run   func(*node) (text string, struck bool) // the two format a run differently
	depth int
}

// sequence reads the children of an element, side by side.
func (q equationReader) sequence(n *node) content.Formula {
	if q.depth++; q.depth > content.MaxFormulaDepth {
		q.fail(content.ErrDeepFormula)
		return content.Formula{}
	}
	var terms []content.Formula
	for _, c := range n.elements() {
		if term := q.term(c); term != (content.Formula{}) {
			terms = append(terms, term)
		}
	}
	return content.Sequence(terms...)
}

// each reads the children with a name.
func (q equationReader) each(n *node, name string) (terms []content.Formula) {
	for _, c := range n.elements() {
		if c.name == name {
			terms = append(terms, q.sequence(c))
		}
	}
	return terms
}

func (q equationReader) term(n *node) content.Formula {
	var none content.Formula
	properties := n.child(n.name + "Pr")
	part := func(name string) content.Formula { return q.sequence(n.child(name)) }
	sign := func(name, standard string) string {
		if given := properties.child(name); given != nil {
			return given.attr("val")
		}
		return standard
	}
	if isDeleted(n) || n.name == "phant" && isOff(properties.val("show")) {
		return none
	}
	if properties.child("ctrlPr", "del") != nil { // only what is left within it remains
		return q.sequence(&node{children: slices.DeleteFunc(slices.Clone(n.children), func(c *node) bool { return c == properties })})
	}
	switch n.name {
	case "r":
		text, struck := q.run(n)
		if struck {
			return content.StruckOut(content.Symbols(text))
		}
		return content.Symbols(text)
	case "f":
		if properties.val("type") == "noBar" {
			return content.Binomial(part("num"), part("den"))
		}
		return content.Fraction(part("num"), part("den"))
	case "sSup", "sSub", "sSubSup":
		return content.Scripts(part("e"), part("sub"), part("sup"))
	case "sPre":
		return content.Sequence(content.Fenced("(", content.Scripts(none, part("sub"), part("sup")), ")"), part("e"))
	case "limLow":
		return content.Scripts(part("e"), part("lim"), none)
	case "limUpp":
		return content.Scripts(part("e"), none, part("lim"))
	case "rad":
		return content.Root(part("deg"), part("e"))
	case "d":
		return content.Fenced(sign("begChr", "("), content.Separated(q.each(n, "e"), sign("sepChr", "|")), sign("endChr", ")"))
	case "nary":
		return content.Applied(content.Scripts(content.Symbols(cmp.Or(properties.val("chr"), "∫")), part("sub"), part("sup")), part("e"))
	case "func":
		return content.Applied(part("fName"), part("e"))
	case "acc":
		return content.Accented(part("e"), sign("chr", "^"))
	case "bar":
		return content.Accented(part("e"), "¯")
	case "eqArr":
		return content.Separated(q.each(n, "e"), "; ")
	case "oMathPara":
		return content.Separated(q.each(n, "oMath"), "; ")
	case "m":
		return q.matrix(n)
	case "borderBox":
		if properties.on("strikeH") || properties.on("strikeBLTR") || properties.on("strikeTLBR") {
			return content.StruckOut(part("e"))
		}
	}
	return q.sequence(n)
}

func (q equationReader) matrix(n *node) content.Formula {
	var rows [][]content.Formula
	for row := range n.all("mr") {
		rows = append(rows, q.each(row, "e"))
	}
	return content.Matrix(rows)
}

// isDeleted reports whether an element holds what tracked changes deleted or moved away.
func isDeleted(n *node) bool { return n.name == "del" || n.name == "moveFrom" }
