package office

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A style is one of Word's styles, with what it inherits.
type style struct {
	id    string
	level int // above zero for a heading
	list  listItem

	strike, doubleStrike, vanish, bold bool
	vertAlign, font                    string
}

// with returns the style under the properties of a run.
func (s style) with(properties *node) style {
	for _, p := range properties.elements() {
		switch p.name {
		case "strike":
			s.strike = p.on()
		case "dstrike":
			s.doubleStrike = p.on()
		case "vanish":
			s.vanish = p.on()
		case "b":
			s.bold = p.on()
		case "vertAlign":
			s.vertAlign = p.val()
		case "rFonts":
			s.font = cmp.Or(p.attr("asciiTheme"), p.attr("ascii"), s.font)
		}
	}
	return s
}

type styles struct {
	byID      map[string]style
	defaultID string // of a paragraph that names no style
}

func readStyles(root *node) styles {
	s, pending := styles{byID: map[string]style{}}, map[string]*node{}
	for n := range root.all("style") {
		if pending[n.attr("styleId")] = n; isOn(n.attr("default")) && n.attr("type") == "paragraph" {
			s.defaultID = n.attr("styleId")
		}
	}
	for n := range root.all("style") {
		var chain []*node // it and the styles that it is based on, as far as they are still unread
		for id := n.attr("styleId"); pending[id] != nil; id = chain[len(chain)-1].val("basedOn") {
			chain = append(chain, pending[id])
			delete(pending, id)
		}
		for _, n := range slices.Backward(chain) {
			own := s.byID[n.val("basedOn")].with(n.child("rPr"))
			own.id, own.level, own.list = n.attr("styleId"), headingLevel(n), own.list.with(n.child("pPr"))
			s.byID[own.id] = own
		}
	}
	return s
}

// headingLevel goes by a style's name, since Word translates the ids.
func headingLevel(style *node) int {
	if properties := style.child("pPr"); properties.child("outlineLvl") != nil {
		return outlineLevel(properties)
	}
	if level, ok := strings.CutPrefix(strings.ToLower(style.val("name")), "heading "); ok {
		return max(integer(level, 0), 0)
	}
	return 0
}

// outlineLevel is the heading level that a paragraph's properties give, or zero.
func outlineLevel(properties *node) int {
	const bodyText = 9
	if n := integer(properties.val("outlineLvl"), bodyText); n >= 0 && n < bodyText {
		return n + 1
	}
	return 0
}

func (s styles) paragraph(id string) style { return s.byID[cmp.Or(id, s.defaultID)] }

// A format is how a run of text is shown.
type format struct {
	content.Style
	hidden, bold bool
	font         string
}

// format applies a run's character style, and then its own properties, to its paragraph's style.
func (s styles) format(paragraph style, properties *node) format {
	character := s.byID[properties.val("rStyle")]
	run := style{ // a character style switches these over, so that it stands out from its paragraph
		strike:       paragraph.strike != character.strike,
		doubleStrike: paragraph.doubleStrike != character.doubleStrike,
		vanish:       paragraph.vanish != character.vanish,
		bold:         paragraph.bold != character.bold,
		vertAlign:    cmp.Or(character.vertAlign, paragraph.vertAlign),
		font:         cmp.Or(character.font, paragraph.font),
	}.with(properties)

	const visibleShift = 4 // half-points; less only evens out a line
	return format{hidden: run.vanish, bold: run.bold, font: run.font, Style: content.Style{
		Struck:  run.strike || run.doubleStrike,
		Raised:  run.vertAlign == "superscript" || integer(properties.val("position"), 0) >= visibleShift,
		Lowered: run.vertAlign == "subscript",
	}}
}
