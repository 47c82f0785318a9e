package office

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A paragraph is a Word paragraph that is being read.
type paragraph struct {
	*wordReader
	style   style
	line    content.Line
	level   int    // above zero for a heading
	marker  string // its number or bullet
	counted bool
}

func (w *wordReader) paragraph(n *node) {
	properties := n.child("pPr")
	p := paragraph{wordReader: w, style: w.styles.paragraph(properties.val("pStyle"))}
	if p.level = p.style.level; properties.child("outlineLvl") != nil {
		p.level = outlineLevel(properties)
	}
	endIsDeleted := slices.ContainsFunc(properties.child("rPr").elements(), isDeleted)
	isGone := (endIsDeleted || properties.child("sectPr") != nil) && !hasText(n) // Word gives it no number
	if !isGone && !w.joined {
		p.marker = w.numbering.next(p.style.list.with(properties), p.style.id)
	}
	if w.joined = endIsDeleted && (w.joined || !isGone); p.level > 0 && p.marker == bullet {
		p.marker = ""
	}
	p.inline(n)
	p.flush()
}

func hasText(n *node) bool {
	return !isDeleted(n) && (n.name == "t" && n.text != "" || n.name == "txbxContent" || slices.ContainsFunc(n.children, hasText))
}

// flush ends the text so far. What follows a text box counts as another paragraph.
func (p *paragraph) flush() {
	if text := p.line.TakeWithSpace(); strings.TrimSpace(text) != "" && p.spend(p.marker) {
		p.count(text)
		block := content.Block{Text: p.marker + text, First: p.position, Last: p.position, Level: p.level}
		p.parts = append(p.parts, content.Part{Block: block})
		p.marker, p.level = "", 0
	}
	p.counted = false
}

// count counts the paragraph at its first text, and reports whether that has come.
func (p *paragraph) count(text string) bool {
	if !p.counted && strings.TrimSpace(text) != "" {
		p.position, p.counted = p.position+1, true
	}
	return p.counted
}

func (p *paragraph) write(text string, f format) {
	if p.count(text) && !f.hidden && p.spend(text) {
		p.line.Write(text, f.Style)
		p.labels.count(text, f.bold)
	}
}

func (p *paragraph) inline(n *node) {
	for _, c := range n.children {
		switch {
		case isDeleted(c) || c.name == "pPr":
		case c.name == "r":
			p.run(c, p.styles.format(p.style, c.child("rPr")))
		case c.name == "oMath" || c.name == "oMathPara":
			p.equation(c)
		case c.name == "p" || c.name == "tbl": // in a text box
			p.flush()
			p.blocks(holding(c))
		default:
			p.control(c, p.inline)
		}
	}
}

// runChars are the elements that stand for a character.
var runChars = map[string]string{"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

func (p *paragraph) run(n *node, f format) {
	for _, c := range n.children {
		switch c.name {
		case "t":
			p.characters(c.text, f)
		case "sym":
			p.symbol(c.attr("char"), 16, c.attr("font"), f)
		case "footnoteReference", "endnoteReference":
			p.note(p.notes[strings.TrimSuffix(c.name, "Reference")+c.attr("id")], f)
		case "commentReference":
			p.comments.add(p.position)
		case "fldChar":
			p.write(formValue(c.child("ffData")), f)
		case "instrText":
			p.field(strings.Fields(c.text), f)
		case "ruby": // without the reading that is set above it
			if base := c.child("rubyBase"); base != nil {
				p.inline(base)
			}
		case "drawing", "pict", "object":
			p.picture(c, f)
		default:
			p.write(runChars[c.name], f)
		}
	}
}

func (p *paragraph) characters(text string, f format) {
	if p.tick != "" && len([]rune(text)) == 1 {
		text, f.font, p.tick = p.tick, "", ""
	}
	text, known := shown(text, f.font, f.font)
	if p.write(text, f); !known && !f.hidden {
		p.symbols.add(p.position)
	}
}

func (p *paragraph) symbol(code string, base int, font string, f format) {
	r, err := strconv.ParseUint(code, base, 16)
	if err != nil || unicode.IsControl(rune(r)) && symbolFonts[strings.ToLower(font)] == nil {
		r = privateCodes // which no font has
	}
	f.font = font
	p.characters(string(rune(r)), f)
}

func (p *paragraph) note(n *note, f format) {
	if n == nil || n.text == "" || f.hidden || p.err != nil {
		return
	}
	if n.cited {
		p.repeat(uint64(len(n.text)))
	}
	text := n.text
	if n.cited = true; f.Struck {
		text = strings.ReplaceAll(text, "~~", "")
	}
	p.write(" ("+text+")", format{Style: content.Style{Struck: f.Struck}, bold: f.bold})
	if n.symbols {
		p.symbols.add(p.position)
	}
	if n.equations {
		p.equations.add(p.position)
	}
}

// formValue is the state of a check box or a list in a form. What was typed into a text field
// follows as ordinary text.
func formValue(field *node) string {
	if box := field.child("checkBox"); box != nil {
		return content.CheckBox(cmp.Or(box.child("checked"), box.child("default")).on())
	}
	list := field.child("ddList")
	chosen := integer(cmp.Or(list.val("result"), list.val("default")), 0)
	if entries := slices.Collect(list.all("listEntry")); chosen >= 0 && chosen < len(entries) {
		return entries[chosen].attr("val")
	}
	return ""
}

// field reads the two fields that Word draws itself. Any other is followed by its result.
func (p *paragraph) field(words []string, f format) {
	switch {
	case len(words) == 0:
	case strings.EqualFold(words[0], "EQ"):
		p.oldEquation(f)
	case words[0] == "SYMBOL" && len(words) > 1:
		_, font, _ := strings.Cut(strings.Join(words, " "), `\f "`)
		font, _, _ = strings.Cut(font, `"`)
		p.symbol(words[1], 0, cmp.Or(font, f.font), f)
	}
}

func (p *paragraph) oldEquation(f format) {
	if !f.hidden {
		p.write(unknownEquation, format{Style: content.Style{Struck: f.Struck}})
		p.equations.add(p.position)
	}
}

func (p *paragraph) picture(n *node, f format) {
	if isOldEquation(cmp.Or(n.child("OLEObject").attr("ProgID"), n.child("objectEmbed").attr("progId"))) {
		p.oldEquation(f)
		return
	}
	if p.hasPictures = true; !f.hidden {
		p.figure(n.firstChild().child("graphic", "graphicData"))
		p.inline(n) // for its text boxes
	}
}

// figure reads a chart or SmartArt, which counts as one paragraph.
func (p *paragraph) figure(data *node) {
	if !isFigure(data) {
		return
	}
	p.flush()
	p.position++
	d := drawing{reader: &p.reader, links: p.links}
	d.figure(data)
	p.parts = append(p.parts, d.body...)
}

func (p *paragraph) equation(n *node) {
	p.line.WriteFormula(equationReader{reader: &p.reader, run: p.equationRun}.term(n))
}

func (p *paragraph) equationRun(n *node) (text string, struck bool) {
	n = cmp.Or(n.child("ins"), n.child("moveTo"), n) // here a tracked change is within the run
	var properties *node
	var pieces []string
	for _, c := range n.children {
		switch c.name {
		case "rPr": // Word's own come after those of Office Math
			properties = c
		case "t":
			pieces = append(pieces, c.text)
		}
	}
	f := p.styles.format(p.style, properties)
	text, known := shown(strings.Join(pieces, ""), f.font, f.font)
	if p.count(text); f.hidden {
		return "", false
	} else if !known {
		p.symbols.add(p.position)
	}
	return text, f.Struck
}
