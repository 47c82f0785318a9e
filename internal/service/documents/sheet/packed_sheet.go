package sheet

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A packedSheet is a copy of a sheet's XML that excelize can load in linear time and memory:
// the cells that are not blank, one after another in short rows.
//
// Excelize cannot be given the sheet as it is. It pads each row with blanks, which takes 3 MiB
// for a cell in the last column. Its time is quadratic in merged ranges, in the width of a row,
// and in rows that have no number. And it gives a plain cell the format of its row or column.
type packedSheet struct {
	columns, rows bytes.Buffer // the XML of the hidden columns, and of the cells
	origins       []origin     // of the cells, in order
	merges        []area
	filter        area

	next   place        // of a cell that does not say where it is
	origin origin       // of the cell that is being copied
	cell   bytes.Buffer // its XML after its place
	filled bool         // it has text or a formula

	tags, hidden int // copied so far: elements within cells, and ranges of columns
}

// An origin is where a packed cell came from, with what excelize does not tell about it.
type origin struct {
	place
	hasFormula, hasValue bool // either may be empty
}

// Limits that keep a small file from taking much memory.
const (
	maxDepth      = 64
	maxTokenBytes = blackboard.MaxEntryBytes
	maxTags       = 4 * maxCells
)

// packedPlace returns where the cell with an index is in the copy.
func packedPlace(i int) place {
	const width = 16
	return place{i/width + 1, i % width}
}

// A tag is an element's name, with that of its parent.
type tag struct{ parent, name string }

// cellTags are the elements that are copied from within a cell.
var cellTags = []tag{
	{"c", "v"}, {"c", "f"}, {"c", "is"}, {"is", "t"}, {"is", "r"}, {"r", "t"}, {"r", "rPr"}, {"rPr", "strike"}, {"rPr", "vertAlign"},
}

func (a archive) packSheet(ctx context.Context, name string) (*packedSheet, error) {
	part, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	var (
		p       = &packedSheet{next: place{row: 1}}
		limited = &io.LimitedReader{R: part}
		decoder = newDecoder(limited)
		open    = []tag{{}}
		started bool
	)
	for n := 0; err == nil; n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		limited.N = maxTokenBytes
		token, failure := decoder.Token()
		switch {
		case limited.N == 0 || p.cell.Len() > 2*maxTokenBytes:
			return nil, fmt.Errorf("has a cell or a tag that %w", content.ErrRowTooLarge)
		case errors.Is(failure, io.EOF) && started:
			return p, nil
		case failure != nil || len(open) > maxDepth:
			return nil, errInPart(name, failure)
		case len(p.origins)+len(p.merges) > maxCells || p.tags > maxTags:
			return nil, errTooManyCells
		}
		inner := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			open, started = append(open, tag{inner.name, token.Name.Local}), true
			err = p.start(open[len(open)-1], token.Attr)
		case xml.CharData:
			p.text(inner, token)
		case xml.EndElement:
			open, err = open[:len(open)-1], p.end(inner)
		}
	}
	return nil, err
}

func (p *packedSheet) start(t tag, attrs attributes) (err error) {
	switch {
	case t == tag{"sheetData", "row"}:
		number, _ := strconv.Atoi(attrs.get("r")) // or else it follows the row before
		p.next = place{row: max(number, p.next.row)}
	case t == tag{"row", "c"}:
		p.origin, p.filled = origin{place: p.next}, false
		p.cell.Reset()
		attrs.endTag(&p.cell, "s", "t")
		if name := attrs.get("r"); name != "" {
			p.origin.place, err = parsePlace(name)
		}
		if at := p.origin; err != nil || at.row > excelize.TotalRows || at.col < 0 || at.col >= excelize.MaxColumns {
			return errors.New("is damaged: a cell is outside the sheet")
		}
	case slices.Contains(cellTags, t):
		p.tags++
		p.origin.hasFormula = p.origin.hasFormula || t.name == "f"
		p.origin.hasValue = p.origin.hasValue || t.name == "v"
		p.cell.WriteString("<" + t.name)
		attrs.endTag(&p.cell, "val")
	case t == tag{"cols", "col"} && attrs.flag("hidden") && p.hidden < excelize.MaxColumns:
		p.hidden++
		p.columns.WriteString("<col")
		attrs.endTag(&p.columns, "min", "max", "hidden", "outlineLevel")
		p.columns.WriteString("</col>")
	case t == tag{"mergeCells", "mergeCell"}:
		if a, ok := parseArea(attrs.get("ref")); ok {
			p.merges = append(p.merges, a)
		}
	case t == tag{"worksheet", "autoFilter"}:
		p.filter, _ = parseArea(attrs.get("ref"))
	}
	return nil
}

func (p *packedSheet) text(in tag, text []byte) {
	if slices.Contains(cellTags, in) {
		p.filled = true
		_ = xml.EscapeText(&p.cell, text) // writing to memory cannot fail
	}
}

func (p *packedSheet) end(t tag) error {
	switch {
	case t == tag{"sheetData", "row"}:
		p.next.row++
	case t == tag{"row", "c"}:
		p.next = place{p.origin.row, p.origin.col + 1}
		if p.filled || p.origin.hasFormula {
			p.addCell()
		}
	case slices.Contains(cellTags, t):
		p.cell.WriteString("</" + t.name + ">")
	}
	if p.rows.Len() > 2*content.MaxUnpackedBytes { // text can grow when it is escaped
		return content.ErrUnpacksTooFar
	}
	return nil
}

func (p *packedSheet) addCell() {
	at := packedPlace(len(p.origins))
	if at.col == 0 && at.row > 1 {
		fmt.Fprintf(&p.rows, `</row><row r="%d">`, at.row)
	}
	fmt.Fprintf(&p.rows, `<c r="%s"%s</c>`, at, p.cell.Bytes())
	p.origins = append(p.origins, p.origin)
}

// takeXML returns the copy, and frees the pieces that it is made of.
func (p *packedSheet) takeXML() []byte {
	defer func() { p.rows = bytes.Buffer{} }()
	return slices.Concat([]byte(`<worksheet xmlns="`+excelize.NameSpaceSpreadSheet.Value+`"><cols>`), p.columns.Bytes(),
		[]byte(`</cols><sheetData><row r="1">`), p.rows.Bytes(), []byte(`</row></sheetData></worksheet>`))
}

type attributes []xml.Attr

func (attrs attributes) get(name string) string {
	for _, a := range attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (attrs attributes) flag(name string) bool {
	return attrs.get(name) == "1" || attrs.get(name) == "true"
}

// endTag writes the named attributes, and the ">" after them.
func (attrs attributes) endTag(out *bytes.Buffer, names ...string) {
	for _, name := range names {
		if value := attrs.get(name); value != "" {
			out.WriteString(" " + name + `="`)
			_ = xml.EscapeText(out, []byte(value))
			out.WriteByte('"')
		}
	}
	out.WriteByte('>')
}
