package pdf

import (
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A layout is a page as a person reads it.
type layout struct {
	parts     []part
	open      *openTable // the table that the next page may continue
	uncertain bool       // it has unknown glyphs
}

// A part is a paragraph, or else a table.
type part struct {
	text string
	rows []content.Row
}

// layOut finds the tables of a page, and puts what was typed into it beside its labels. Other text
// stays in the order in which the file draws it, which for columns of prose is nearly always the
// order of reading. open is the table with which the page before ended, if any.
func layOut(p page, open *openTable) (l layout) {
	p.horizontal = markStruck(p)
	p.pieces = joinFractions(p.pieces, p.horizontal)
	endLines(p.pieces)
	markScripts(p.pieces)

	direction := directionOf(p.pieces)
	phrases := phrasesOf(p.pieces, p.vertical, direction)
	l.uncertain = slices.ContainsFunc(phrases, func(p *phrase) bool { return strings.Contains(p.text, unknownGlyph) })
	for _, f := range p.fields {
		phrases = append(phrases, f.phrase(len(phrases)))
	}
	if direction == fromRight {
		p.flip(phrases)
	}

	finder := tableFinder{page: p, phrases: phrases, open: open, owners: make([]*table, len(phrases))}
	if open != nil {
		finder.textStart = open.textStart(phrases, p.height)
	}
	finder.findRuled()
	finder.findAligned()
	l.open = finder.lastTable()

	l.parts = partsOf(placeFields(pairFlattened(phrases, finder.owners), finder.owners), finder.owners)
	return l
}

// partsOf writes out phrases in their order, and each table where its first phrase comes.
func partsOf(phrases []*phrase, owners []*table) (parts []part) {
	var text []piece
	endText := func() {
		for _, paragraph := range paragraphsOf(textOf(text)) {
			parts = append(parts, part{text: paragraph})
		}
		text = text[:0]
	}
	written := map[*table]bool{}
	for i, p := range phrases {
		switch t := owners[p.order]; {
		case t == nil:
			if i > 0 && (phrases[i-1].order != p.order-1 || owners[p.order-1] != nil) { // what it followed has moved
				p.pieces[0].before = "\n"
			}
			text = append(text, p.pieces...)
		case !written[t]:
			endText()
			parts, written[t] = append(parts, part{rows: t.rows()}), true
		}
	}
	endText()
	return parts
}

// flip mirrors a right-to-left page, so that its first columns and its labels are on the left too.
func (p *page) flip(phrases []*phrase) {
	for _, phrase := range phrases {
		phrase.box = mirror.box(phrase.box)
		for i := range phrase.pieces {
			phrase.pieces[i].box = mirror.box(phrase.pieces[i].box)
		}
	}
	for i, r := range p.horizontal {
		p.horizontal[i].along = span{-r.along.hi, -r.along.lo}
	}
	for i := range p.vertical {
		p.vertical[i].at *= -1
	}
	slices.Reverse(p.vertical)
}

// A tableFinder shares out the phrases of a page among tables.
type tableFinder struct {
	page
	phrases []*phrase
	owners  []*table // of each phrase, by its order; nil for ordinary text

	open      *openTable
	textStart float64 // a table that starts below this does not continue open
}

// free returns the phrases that no table has claimed.
func (f *tableFinder) free() []*phrase {
	return slices.DeleteFunc(slices.Clone(f.phrases), func(p *phrase) bool { return f.owners[p.order] != nil })
}

func (f *tableFinder) claim(t *table) {
	for _, p := range t.phrases() {
		f.owners[p.order] = t
	}
}
