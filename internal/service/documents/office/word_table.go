package office

import (
	"slices"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// sliverWidth is a column too narrow for any text, in twentieths of a point. Word makes such
// columns where the borders of two rows do not quite meet.
const sliverWidth = 120

// A wordTable is a table that is being read.
type wordTable struct {
	*wordReader
	rows     []content.Row
	noHeader bool
	size     int           // its rows and cells
	slivers  []int         // how many there are before each column of the grid, and after the last
	above    map[int]merge // by column, the cells that reach down to the last row
}

// A merge is where a cell that may span rows is in rows.
type merge struct{ row, cell int }

func (w *wordReader) newTable(n *node) *wordTable {
	t := &wordTable{wordReader: w, slivers: []int{0}, noHeader: isOff(n.child("tblPr", "tblLook").attr("firstRow"))}
	for _, column := range n.child("tblGrid").elements() {
		count := t.slivers[len(t.slivers)-1]
		if width := integer(column.attr("w"), 0); width > 0 && width < sliverWidth {
			count++
		}
		t.slivers = append(t.slivers, count)
	}
	return t
}

func (t *wordTable) addRows(n *node) {
	for row := range n.all("tr") {
		if !slices.ContainsFunc(row.child("trPr").elements(), isDeleted) {
			t.addRow(row)
			continue
		}
		for merge := range row.all("vMerge") {
			if !continues(merge) { // the cells below it must not take the text of an earlier one
				t.above = nil
			}
		}
	}
}

func (t *wordTable) addRow(n *node) {
	y, before := len(t.rows), t.position
	t.rows = append(t.rows, content.Row{Header: n.on("trPr", "tblHeader"), NoHeader: t.noHeader})
	row, reaching := &t.rows[y], map[int]merge{}
	x := max(integer(n.val("trPr", "gridBefore"), 0), 0)
	if columns := t.columns(0, x); columns > 0 {
		row.Cells = append(row.Cells, content.Cell{Columns: columns})
	}
	for c := range n.all("tc") {
		properties := c.child("tcPr")
		span := max(integer(properties.val("gridSpan"), 1), 1)
		cell := t.cell(c, t.columns(x, x+span))
		origin, isCovered := t.above[x]
		switch last := len(row.Cells) - 1; {
		case isCovered && continues(properties.child("vMerge")): // Word shows none of its own text
			t.rows[origin.row].Cells[origin.cell].Rows = y - origin.row + 1
			reaching[x] = origin
		case continues(properties.child("hMerge")) && continues(properties.child("vMerge")):
		case continues(properties.child("hMerge")) && last >= 0:
			row.Cells[last].Columns += cell.Columns
			row.Cells[last].Parts = append(row.Cells[last].Parts, cell.Parts...)
		case cell.Columns > 0 || cell.Parts != nil:
			reaching[x] = merge{y, last + 1}
			row.Cells = append(row.Cells, cell)
		}
		x += span
	}
	if t.size += 1 + len(row.Cells); t.size > content.MaxTableSize {
		t.fail(content.ErrLargeTable)
	}
	t.above = reaching
	row.First, row.Last = max(min(before+1, t.position), 1), max(t.position, 1)
}

func (t *wordTable) cell(n *node, columns int) content.Cell {
	if n.child("tcPr", "cellDel") != nil {
		return content.Cell{Columns: columns}
	}
	before := t.labels
	parts := t.partsOf(n)
	t.joined = false
	return content.Cell{Parts: parts, Columns: columns, Label: t.labels.since(before)}
}

// columns counts the columns of the grid from start to end that are no slivers.
func (t *wordTable) columns(start, end int) int {
	last := len(t.slivers) - 1
	if t.slivers[last] == last { // the widths are only proportions
		return end - start
	}
	return end - start - (t.slivers[min(end, last)] - t.slivers[min(start, last)])
}

func continues(merge *node) bool { return merge != nil && merge.val() != "restart" }
