package office

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// ReadSlides returns the text of a PowerPoint file, with a segment for each slide that is shown.
func ReadSlides(data string) (content.Document, error) {
	a, err := openArchive(data, "PowerPoint", ".pptx")
	if err != nil {
		return content.Document{}, err
	}
	main := a.mainPart("ppt/presentation.xml")
	root, links := a.read(main), a.links(main)
	if root == nil || root.name != "presentation" {
		a.fail(errors.New("is a zip archive, but no PowerPoint file"))
	}
	d := deck{reader: reader{archive: a}, layouts: map[string]layout{}}
	for id := range root.child("sldIdLst").all("sldId") {
		if d.position++; d.err == nil && d.out.Err == nil {
			d.slide(links.byID[id.attr("r:id")])
		}
	}
	const unit = blackboard.UnitSlide
	d.out.LeftOut = slices.Concat(d.hidden.note(unit, "%s: hidden"), d.pictured.note(unit, "%s: no text, only pictures"))
	return d.finish(unit)
}

// A deck is a PowerPoint file that is being read.
type deck struct {
	reader
	layouts          map[string]layout // and masters, by the names of their parts
	hidden, pictured places
}

// A slide is one that is being read, or its notes.
type slide struct {
	drawing
	layout layout
	title  []content.Part
}

func (d *deck) slide(name string) {
	root := d.read(name)
	if root == nil {
		d.fail(fmt.Errorf("is damaged: slide %d is missing", d.position))
		return
	}
	if isOff(root.attr("show")) {
		d.hidden.add(d.position)
		return
	}
	s := slide{drawing: drawing{reader: &d.reader, links: d.links(name)}}
	s.layout = d.layout(s.links.byKind["slideLayout"])
	s.shapes(root.child("cSld", "spTree"))
	parts := slices.Concat(s.title, s.body, d.notes(s.links.byKind["notesSlide"]))
	if len(parts) > 0 {
		d.out.Start(content.Segment{Unit: blackboard.UnitSlide})
		d.out.AddParts(parts...)
	} else if s.hasPicture || root.child("cSld", "bg").find("blip") != nil {
		d.pictured.add(d.position)
		d.hasPictures = true
	}
}

func (d *deck) notes(name string) []content.Part {
	s := slide{drawing: drawing{reader: &d.reader}}
	s.shapes(d.read(name).child("cSld", "spTree"))
	if len(s.body) > 0 {
		s.body[0].Text = strings.TrimSpace("Notes: " + s.body[0].Text)
		s.body[0].First, s.body[0].Last = d.position, d.position
	}
	return s.body
}

// shapes reads a group in the order of the file, which is the one in which PowerPoint reads aloud.
func (s *slide) shapes(group *node) {
	for _, n := range group.elements() {
		if isOn(n.firstChild().child("cNvPr").attr("hidden")) {
			continue
		}
		switch n.name {
		case "grpSp":
			s.shapes(n)
		case "sp":
			s.shape(n)
		case "pic":
			s.hasPicture = true
		case "graphicFrame":
			s.graphic(n.child("graphic", "graphicData"))
		}
	}
}

func (s *slide) shape(n *node) {
	s.hasPicture = s.hasPicture || n.child("spPr", "blipFill") != nil
	placeholder := placeholderOf(n)
	switch kindOf(placeholder) {
	case "sldNum", "dt", "ftr", "hdr", "sldImg": // the same on every slide
	case "title":
		var words []string
		for _, part := range s.text(n.child("txBody"), outline{}) {
			words = append(words, strings.Fields(part.Text)...)
		}
		if heading := s.part(strings.Join(words, " ")); words != nil {
			heading.Level = 1
			s.title = append(s.title, heading)
		}
	default:
		s.body = append(s.body, s.text(n.child("txBody"), s.layout.outline(placeholder))...)
	}
}

func (s *slide) graphic(data *node) {
	switch {
	case data.child("tbl") != nil:
		s.table(data.child("tbl"))
	case isFigure(data):
		s.figure(data)
	case isOldEquation(data.child("oleObj").attr("progId")):
		s.body = append(s.body, s.part(unknownEquation))
		s.equations.add(s.position)
	default:
		s.hasPicture = true
	}
}

func (s *slide) table(n *node) {
	var rows []content.Row
	hasHeader := isOn(n.child("tblPr").attr("firstRow"))
	for tr := range n.all("tr") {
		row := content.Row{Header: hasHeader && rows == nil, NoHeader: !hasHeader, First: s.position, Last: s.position}
		for c := range tr.all("tc") {
			if isOn(c.attr("hMerge")) || isOn(c.attr("vMerge")) { // a merged cell covers it
				continue
			}
			before := s.labels
			parts := s.text(c.child("txBody"), outline{})
			row.Cells = append(row.Cells, content.Cell{
				Parts: parts, Label: s.labels.since(before),
				Columns: integer(c.attr("gridSpan"), 1), Rows: integer(c.attr("rowSpan"), 1),
			})
		}
		rows = append(rows, row)
	}
	s.body = append(s.body, content.Part{Table: rows})
}
