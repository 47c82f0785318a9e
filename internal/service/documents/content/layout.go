package content

import (
	"slices"
	"strings"
)

// pageBytes is more text than a cell of data holds.
const pageBytes = 2000

// A rowShape is what a row holds, as far as it tells data from layout.
type rowShape struct {
	filled                 int  // cells that are not empty
	page, table            bool // one holds sections or much prose, or a table
	heading, severalBlocks bool
}

func shapeOf(row Row) (s rowShape) {
	for _, cell := range row.Cells {
		if len(cell.Parts) > 0 || strings.TrimSpace(cell.Text) != "" {
			s.filled++
		}
		size := 0
		for _, part := range cell.Parts {
			size += len(part.Text)
			s.table = s.table || part.Table != nil
			s.heading = s.heading || part.Level > 0
			s.page = s.page || size > pageBytes || part.Level > 0 && len(cell.Parts) > 1
		}
		s.severalBlocks = s.severalBlocks || len(cell.Parts) > 1
	}
	return s
}

// isRecord reports whether the row could be one of a table of data.
func (s rowShape) isRecord() bool { return s.filled > 1 && !s.page && !s.table }

// isLayout reports whether a table only arranges text, as those of mail and old web pages do.
func isLayout(rows []Row) bool {
	if rows[0].Layout {
		return true
	}
	var records, filledRows int
	var found rowShape // in any row
	for y, row := range rows {
		s := shapeOf(row)
		if row.Header && y < maxHeaderRows && !s.page && !s.table && (s.filled > 1 || len(rows) > 1 && len(row.Cells) == len(rows[1].Cells)) {
			return false
		}
		if (s.page || s.table) && (records == 0 || s.filled == 1 && records < 3) { // it has no header, or no label
			return true
		}
		if s.isRecord() {
			records++
		}
		filledRows += min(s.filled, 1)
		found = rowShape{filled: max(found.filled, s.filled), page: found.page || s.page,
			heading: found.heading || s.heading, severalBlocks: found.severalBlocks || s.severalBlocks}
	}
	isSpaced := found.filled < 2 && (filledRows == 1 || found.severalBlocks) // empty cells make its margins
	return isSpaced || records < 2 && (found.page || found.heading) || filledRows == 1 && found.severalBlocks
}

// addLayout appends the cells of a table as ordinary text. Rows of data may stand among them,
// like the items on a receipt, and stay a table.
func (b *Builder) addLayout(rows []Row) {
	for len(rows) > 0 {
		n := 0
		for n < len(rows) && isPlainRecord(rows[n]) {
			n++
		}
		if n > 2 || n == 2 && (endsInValue(rows[0]) || endsInValue(rows[1])) {
			b.addData(rows[:n])
		} else {
			n = max(n, 1)
			for _, row := range rows[:n] {
				b.addCells(row)
			}
		}
		rows = rows[n:]
	}
}

func isPlainRecord(row Row) bool {
	s := shapeOf(row)
	return s.isRecord() && !s.heading
}

func endsInValue(row Row) bool {
	return slices.ContainsFunc(row.Cells[len(row.Cells)-1].Parts, func(p Part) bool { return kindOf(p.Text) >= quantity })
}
