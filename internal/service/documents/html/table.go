package html

import (
	"cmp"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

var tableTags = set("table caption thead tbody tfoot tr td th")

// maxColumns is as far as a browser lets a cell span.
const maxColumns = 1000

// A table is one that is open.
type table struct {
	rows          []content.Row
	before, after []content.Part // what is in it, but in no cell
	isLayout      bool
	hasHead       bool
	group         int // the first row of the thead, tbody or tfoot that is open

	// Of the row that is open:
	line             int
	headings, values int // th cells, and td cells that are no empty corner
}

// A cell is one that is open.
type cell struct {
	table    *table
	parts    []content.Part
	strikes  int    // how many of strikeTags are open in it
	alt      string // of its first picture
	hasPlain bool   // some of its text is not bold
}

func (r *reader) startTablePart(e *element, t tag) {
	r.flush()
	if !r.isOpen("table") {
		r.tableParts = 0
	}
	if r.tableParts++; r.tableParts > content.MaxTableSize {
		r.err = content.ErrLargeTable
	}
	switch table := e.table; t.name {
	case "table":
		e.table = newTable(t)
	case "thead", "tbody", "tfoot":
		table.group, table.hasHead = len(table.rows), table.hasHead || t.name == "thead"
	case "tr":
		table.rows = append(table.rows, content.Row{Layout: table.isLayout})
		table.line, table.headings, table.values = t.line, 0, 0
	case "td", "th":
		row := &table.rows[len(table.rows)-1]
		rows := t.number("rowspan", 1)
		if rows == 0 { // to the end of its group
			rows = content.MaxRows
		}
		row.Cells = append(row.Cells, content.Cell{Columns: min(t.number("colspan", 1), maxColumns), Rows: rows})
		e.cell = &cell{table: table}
		e.style.Struck = e.style.Struck || r.top().cell.strikes > 0
	}
}

func newTable(t tag) *table {
	return &table{isLayout: t.attr("role") == "presentation" || t.attr("role") == "none"}
}

func (r *reader) endTablePart(e element) {
	switch table := e.table; e.name {
	case "td", "th":
		table.endCell(e)
		r.nextLevel = 0
	case "tr":
		row := &table.rows[len(table.rows)-1]
		row.Header = r.top().name == "thead" || !table.hasHead && table.headings > 0 && table.values == 0
		if row.First == 0 { // it has no text, but merged cells may give it some
			row.First, row.Last = table.line, table.line
		}
	case "thead", "tbody", "tfoot":
		for y := table.group; y < len(table.rows); y++ { // no cell spans past its group
			for x, cell := range table.rows[y].Cells {
				table.rows[y].Cells[x].Rows = min(cell.Rows, len(table.rows)-y)
			}
		}
	case "table":
		for _, part := range table.before {
			r.add(part)
		}
		if table.rows != nil {
			r.add(content.Part{Table: table.rows})
		}
		for _, part := range table.after {
			r.add(part)
		}
	}
}

func (t *table) endCell(e element) {
	row := &t.rows[len(t.rows)-1]
	c := &row.Cells[len(row.Cells)-1]
	c.Parts, c.Label = e.cell.parts, e.name == "th" || e.cell.parts != nil && !e.cell.hasPlain
	if c.Parts == nil && t.rows[0].Header { // such as a tick for "Yes"
		c.Text = e.cell.alt
	}
	switch {
	case e.name == "th":
		t.headings++
	case c.Parts != nil || t.headings == 1:
		t.values++
	}
	for _, part := range c.Parts {
		row.First, row.Last = cmp.Or(row.First, part.First), max(row.Last, part.Last)
		for _, inner := range part.Table {
			row.First, row.Last = cmp.Or(row.First, inner.First), max(row.Last, inner.Last)
		}
	}
}
