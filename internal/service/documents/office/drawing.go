package office

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A drawing reads shapes' text, charts and SmartArt, which Word and PowerPoint store alike.
type drawing struct {
	*reader
	links      links // of the part that it is in
	body       []content.Part
	labels     labels
	hasPicture bool
}

// part is a paragraph at the current position.
func (r *reader) part(text string) content.Part {
	return content.Part{Block: content.Block{Text: text, First: r.position, Last: r.position}}
}

// isFigure reports whether graphic data refers to a chart or to SmartArt.
func isFigure(data *node) bool { return data.child("chart") != nil || data.child("relIds") != nil }

func (d *drawing) figure(data *node) {
	if chart := data.child("chart"); chart != nil {
		d.chart(d.read(d.links.byID[chart.attr("r:id")]))
	} else {
		d.diagram(d.read(d.links.byID[data.child("relIds").attr("r:dm")]))
	}
}

// diagram reads SmartArt as the list that was typed to make it, with each item under its parent.
func (d *drawing) diagram(model *node) {
	points, children := map[string]*node{}, map[string][]*node{}
	for point := range model.child("ptLst").all("pt") {
		points[point.attr("modelId")] = point
	}
	for link := range model.child("cxnLst").all("cxn") {
		if kind := link.attr("type"); kind == "" || kind == "parOf" {
			children[link.attr("srcId")] = append(children[link.attr("srcId")], link)
		}
	}
	var visit func(id string, depth int)
	visit = func(id string, depth int) {
		point := points[id]
		if point == nil || depth > maxXMLDepth {
			return
		}
		delete(points, id)
		for _, part := range d.text(point.child("t"), outline{}) {
			d.body = append(d.body, d.part(strings.Repeat("  ", min(max(depth-1, 0), listLevels))+bullet+part.Text))
		}
		slices.SortStableFunc(children[id], func(a, b *node) int { return integer(a.attr("srcOrd"), 0) - integer(b.attr("srcOrd"), 0) })
		for _, link := range children[id] {
			visit(link.attr("destId"), depth+1)
		}
	}
	for point := range model.child("ptLst").all("pt") { // the root comes first
		visit(point.attr("modelId"), 0)
	}
}

// text returns the paragraphs of a shape or a cell. An empty one neither counts nor ends a list.
func (d *drawing) text(body *node, inherited outline) (parts []content.Part) {
	inherited = inherited.with(body.child("lstStyle"))
	var current outline
	var counts [listLevels]int
	for p := range body.all("p") {
		text := strings.TrimSpace(d.paragraph(p))
		if text == "" {
			continue
		}
		level := min(max(integer(p.child("pPr").attr("lvl"), 0), 0), listLevels-1)
		if m := inherited[level].with(p.child("pPr")); m != current[level] {
			current[level], counts[level] = m, 0
		}
		if text = current[level].marker(counts[level]) + text; d.spend(text) {
			parts = append(parts, d.part(text))
		}
		counts[level]++
		clear(counts[level+1:])
	}
	return parts
}

func (d *drawing) paragraph(p *node) string {
	var line content.Line
	defaults := p.child("pPr", "defRPr")
	for _, n := range p.children {
		switch n.name {
		case "r", "fld":
			text, style := d.run(n, defaults)
			line.Write(text, style)
		case "br":
			line.Write("\n", content.Style{})
		case "m":
			line.WriteFormula(equationReader{reader: d.reader, run: func(n *node) (string, bool) {
				text, style := d.run(n, defaults)
				return text, style.Struck
			}}.sequence(n))
		}
	}
	return line.Take()
}

func (d *drawing) run(n, defaults *node) (string, content.Style) {
	var properties *node
	for found := range n.all("rPr") { // in an equation, the last is PowerPoint's own
		properties = found
	}
	property := func(name string) string { return cmp.Or(properties.attr(name), defaults.attr(name)) }
	font := properties.child("latin").attr("typeface")
	text, known := shown(n.child("t").innerText(), font, cmp.Or(properties.child("sym").attr("typeface"), font))
	if !known {
		d.symbols.add(d.position)
	}
	d.labels.count(text, isOn(property("b")))
	shift := integer(strings.TrimSuffix(property("baseline"), "%"), 0)
	strike := property("strike")
	return text, content.Style{Struck: strike == "sngStrike" || strike == "dblStrike", Raised: shift > 0, Lowered: shift < 0}
}
