package office

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// ReadWord returns the text of a Word file, with its tracked changes accepted. Positions count
// the paragraphs with text, because a Word file does not fix its page breaks.
func ReadWord(data string) (content.Document, error) {
	a, err := openArchive(data, "Word", ".docx")
	if err != nil {
		return content.Document{}, err
	}
	main := a.mainPart("word/document.xml")
	links := a.links(main)
	part := func(kind string) *node {
		return a.read(cmp.Or(links.byKind[kind], path.Join(path.Dir(main), kind+".xml")))
	}
	w := wordReader{reader: reader{archive: a}, links: links, styles: readStyles(part("styles"))}
	w.numbering = readNumbering(part("numbering"), w.styles)
	w.notes = map[string]*note{}
	w.readNotes(part("footnotes"))
	w.readNotes(part("endnotes"))

	w.out.Start(content.Segment{Unit: blackboard.UnitParagraph})
	root := a.stream(main, w.take)
	if root.child("body") == nil {
		a.fail(errors.New("is a zip archive, but no Word file"))
	}
	w.out.Unreadable = w.inserts.note(blackboard.UnitParagraph, "another file that is inserted at %s; open it in Word and save it again")
	w.out.LeftOut = w.comments.note(blackboard.UnitParagraph, "comments on %s")
	if w.hasRunningText() {
		w.out.LeftOut = append(w.out.LeftOut, "the headers and footers of its pages")
	}
	return w.finish(blackboard.UnitParagraph)
}

// hasRunningText reports whether a header or a footer says more than the page's number.
func (w *wordReader) hasRunningText() bool {
	for _, name := range w.links.running {
		for t := range w.read(name).all("t") {
			if !pageNumber.MatchString(t.text) {
				return true
			}
		}
	}
	return false
}

var pageNumber = lazyregexp.New(`^(?i:page|of|\PL)*$`)

type wordReader struct {
	reader
	links     links
	styles    styles
	numbering numbering
	notes     map[string]*note // by "footnote" or "endnote", and id

	parts             []content.Part // of the cell, or the stretch of the body, that is being read
	longTable         *wordTable     // the table in the body whose rows are arriving
	labels            labels
	joined            bool   // the last paragraph's end was deleted, so the next one has no number of its own
	tick              string // stands for the next character, which a check box draws
	inserts, comments places
}

// take reads the body's paragraphs, and the rows of its tables, each as soon as it is parsed.
func (w *wordReader) take(n *node, around []*node) (bool, error) {
	switch {
	case len(around) < 2 || around[1].name != "body":
		return false, nil
	case len(around) == 3 && around[2].name == "tbl" && n.name != "tblPr" && n.name != "tblGrid":
		if w.longTable == nil {
			w.longTable = w.newTable(around[2])
		}
		w.longTable.addRows(holding(n))
	case len(around) > 2:
		return false, nil
	case w.longTable != nil: // n is its end
		w.out.AddTable(w.longTable.rows)
		w.longTable = nil
	default:
		w.out.AddParts(w.partsOf(holding(n))...)
	}
	return true, cmp.Or(w.err, w.out.Err)
}

// A note is a footnote or an endnote.
type note struct {
	text               string
	symbols, equations bool // it holds some that could not be read
	cited              bool
}

func (w *wordReader) readNotes(root *node) {
	for _, n := range root.elements() {
		inner := wordReader{reader: reader{archive: w.archive, textBytes: w.textBytes}, styles: w.styles}
		var words []string
		for p := range n.all("p") { // a table in a note reads as its paragraphs
			for _, part := range inner.partsOf(holding(p)) {
				words = append(words, strings.Fields(part.Text)...)
			}
		}
		w.textBytes = inner.textBytes
		w.notes[n.name+n.attr("id")] = &note{text: strings.Join(words, " "), symbols: inner.symbols != nil, equations: inner.equations != nil}
	}
}

// partsOf returns the paragraphs and tables within an element.
func (w *wordReader) partsOf(n *node) []content.Part {
	outer := w.parts
	w.parts = nil
	w.blocks(n)
	inner := w.parts
	w.parts = outer
	return inner
}

func (w *wordReader) blocks(n *node) {
	for _, c := range n.elements() {
		switch {
		case isDeleted(c) || w.err != nil:
		case c.name == "p":
			w.paragraph(c)
		case c.name == "tbl":
			t := w.newTable(c)
			if t.addRows(c); t.rows != nil {
				w.parts = append(w.parts, content.Part{Table: t.rows})
			}
		case c.name == "oMath" || c.name == "oMathPara":
			w.paragraph(holding(c))
		case c.name == "altChunk":
			w.inserts.add(w.position)
		default:
			w.control(c, w.blocks)
		}
	}
}

// control reads an element that only wraps others, such as a content control or a link.
func (w *wordReader) control(n *node, read func(*node)) {
	if box := n.child("sdtPr", "checkbox"); box != nil {
		w.tick = content.CheckBox(box.on("checked"))
		defer func() { w.tick = "" }()
	}
	read(n)
}
