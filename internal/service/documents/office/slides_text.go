package office

import (
	"cmp"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A marking is what stands before the paragraphs of one level.
type marking struct {
	scheme string // "bullet", or a way to number such as "alphaLcParenR", or empty for nothing
	start  int
}

// with returns the marking under the properties of a paragraph or a level.
func (m marking) with(properties *node) marking {
	for _, p := range properties.elements() {
		switch p.name {
		case "buNone":
			return marking{}
		case "buChar", "buBlip":
			return marking{scheme: "bullet"}
		case "buAutoNum":
			return marking{cmp.Or(p.attr("type"), "arabicPeriod"), integer(p.attr("startAt"), 1)}
		}
	}
	return m
}

// numberFormats gives Word's name for each way to number, by the start of PowerPoint's.
var numberFormats = map[string]string{
	"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman",
	"circleNum": "decimalEnclosedCircle", "arabicDb": "decimalFullWidth", "ea1Ch": "chineseCounting",
	"ea1Jpn": "ideographDigital", "thaiNum": "thaiNumbers", "hindiNum": "hindiNumbers",
}

// marker returns what stands before a paragraph that has some others before it in its list.
func (m marking) marker(before int) string {
	format := "decimal"
	for prefix, name := range numberFormats {
		if strings.HasPrefix(m.scheme, prefix) {
			format = name
		}
	}
	switch number := content.Numeral(m.start+before, format); {
	case m.scheme == "":
		return ""
	case m.scheme == "bullet":
		return bullet
	case strings.HasSuffix(m.scheme, "ParenBoth"):
		return "(" + number + ") "
	case strings.HasSuffix(m.scheme, "ParenR"):
		return number + ") "
	case strings.HasSuffix(m.scheme, "Period"):
		return number + ". "
	default:
		return number + " "
	}
}

// An outline is the marking of each level of a shape's text.
type outline [listLevels]marking

// with returns the outline under a list style, whose levels are named like "lvl1pPr".
func (o outline) with(style *node) outline {
	for _, n := range style.elements() {
		if i := integer(strings.TrimSuffix(strings.TrimPrefix(n.name, "lvl"), "pPr"), 0) - 1; i >= 0 && i < listLevels {
			o[i] = o[i].with(n)
		}
	}
	return o
}

// A layout is the outlines that a slide's placeholders inherit from a layout or a master.
type layout struct{ byIndex, byKind map[string]outline }

func (d *deck) layout(name string) layout {
	l, ok := d.layouts[name]
	if ok {
		return l
	}
	l = layout{map[string]outline{}, map[string]outline{}}
	d.layouts[name] = l
	root := d.read(name)
	var master layout
	if root != nil && root.name == "sldLayout" {
		master = d.layout(d.links(name).byKind["slideMaster"])
	}
	body := master.byKind["body"].with(root.child("txStyles", "bodyStyle"))
	l.byKind["body"] = body
	for shape := range root.all("sp") {
		if placeholder := placeholderOf(shape); placeholder != nil {
			own := body.with(shape.child("txBody", "lstStyle"))
			l.byIndex[placeholder.attr("idx")], l.byKind[kindOf(placeholder)] = own, own
		}
	}
	return l
}

func (l layout) outline(placeholder *node) outline {
	if placeholder == nil {
		return outline{}
	}
	if o, ok := l.byIndex[placeholder.attr("idx")]; ok {
		return o
	}
	return l.byKind[kindOf(placeholder)]
}

func placeholderOf(shape *node) *node { return shape.child("nvSpPr", "nvPr", "ph") }

func kindOf(placeholder *node) string {
	if kind := placeholder.attr("type"); kind != "ctrTitle" {
		return cmp.Or(kind, "body")
	}
	return "title"
}
