package sheet

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// An area is a range of cells, such as A1:C4.
type area struct{ first, last place }

func parseArea(name string) (a area, ok bool) {
	from, to, isRange := strings.Cut(name, ":")
	if !isRange {
		to = from
	}
	first, err1 := parsePlace(from)
	last, err2 := parsePlace(to)
	return area{first, last}, err1 == nil && err2 == nil && first.row <= last.row && first.col <= last.col
}

// rowsIn returns the rows that cross an area. Only rows with cells exist, so the area's size costs nothing.
func rowsIn(rows []row, a area) []row {
	from, _ := searchRows(rows, a.first.row)
	to, _ := searchRows(rows, a.last.row+1)
	return rows[from:to]
}

// merge gives each merged cell its span, and copies it into the rows that it covers.
func (s *worksheet) merge() error {
	copies := map[int][]cell{} // by row
	for _, a := range s.merges {
		rows := rowsIn(s.rows, a)
		if len(rows) == 0 || rows[0].number != a.first.row {
			continue
		}
		i, found := rows[0].search(a.first.col)
		if !found {
			continue
		}
		rows[0].cells[i].span = a.last.col - a.first.col
		c := rows[0].cells[i]
		if err := s.book.count(len(rows)-1, (len(rows)-1)*len(c.text)); err != nil {
			return err
		}
		c.mergedFrom = a.first.row
		for y := range rows {
			if rows[y].height = max(rows[y].height, a.last.row-rows[y].number); y > 0 {
				copies[rows[y].number] = append(copies[rows[y].number], c)
			}
		}
	}
	for y, r := range s.rows {
		if more := copies[r.number]; more != nil {
			r.cells = append(more, r.cells...)
			slices.SortStableFunc(r.cells, func(a, b cell) int { return a.col - b.col })
		}
		// A file can keep values beneath a merged cell, which nobody sees.
		shown := r.cells[:1]
		for _, c := range r.cells[1:] {
			if c.col > shown[len(shown)-1].lastCol() {
				shown = append(shown, c)
			}
		}
		s.rows[y].cells = shown
	}
	return nil
}

// hideColumns marks the cells in hidden columns, and returns the letters of those that have any.
func (s *worksheet) hideColumns() (letters []string) {
	slices.SortFunc(s.hiddenCols, func(a, b area) int { return cmp.Compare(a.first.col, b.first.col) })
	for _, r := range s.rows {
		for i, c := range r.cells {
			r.cells[i].hidden = s.isHidden(c.col) && s.isHidden(c.lastCol())
		}
	}
	for _, col := range columnsOf(s.rows) {
		if s.isHidden(col) {
			letters = append(letters, columnLetters(col))
		}
	}
	return letters
}

// isHidden needs hiddenCols in order. A sheet's ranges of columns do not overlap.
func (s *worksheet) isHidden(col int) bool {
	i, found := slices.BinarySearchFunc(s.hiddenCols, col, func(a area, col int) int { return cmp.Compare(a.first.col, col) })
	return found || i > 0 && col <= s.hiddenCols[i-1].last.col
}

// takeDefinedTables removes from the rows the tables that were made with Insert > Table, and
// returns them. A filter over the whole of a plain sheet says as much.
func (s *worksheet) takeDefinedTables(ctx context.Context, links []link) (tables []table, err error) {
	for _, l := range links {
		if l.Kind != "table" {
			continue
		}
		// Excelize's GetTables does not tell whether a table has a header.
		defined := struct {
			Ref        string `xml:"ref,attr"`
			HeaderRows int    `xml:"headerRowCount,attr"`
		}{HeaderRows: 1}
		if err := s.book.archive.decode(ctx, l.Target, errInPart(l.Target), &defined); err != nil {
			return nil, err
		}
		a, ok := parseArea(defined.Ref)
		if !ok {
			continue
		}
		if t := s.take(a, min(defined.HeaderRows, 1)); len(t.rows) > 0 {
			tables = append(tables, t)
		}
		if err := s.book.count(len(rowsIn(s.rows, a)), 0); err != nil {
			return nil, err
		}
	}
	if len(tables) == 0 && s.isAllFiltered() {
		tables, s.rows = []table{{rows: s.rows, headerRows: 1, defined: true}}, nil
	}
	s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return len(r.cells) == 0 })
	return tables, nil
}

func (s *worksheet) isAllFiltered() bool {
	return len(s.rows) > 0 && len(s.merges) == 0 && s.rows[0].number == s.filter.first.row && !slices.ContainsFunc(s.rows, func(r row) bool {
		return r.number > s.filter.last.row || r.start() < s.filter.first.col || r.end() > s.filter.last.col+1
	})
}

// take moves the cells of an area into a table. It leaves their rows in place, even if empty.
func (s *worksheet) take(a area, headerRows int) table {
	t := table{defined: true}
	if headerRows > 0 && s.hasHeadingsAbove(a) {
		a.first.row--
		headerRows++
	}
	rows := rowsIn(s.rows, a)
	for y, r := range rows {
		from, _ := r.search(a.first.col)
		to, _ := r.search(a.last.col + 1)
		if from == to {
			continue
		}
		t.rows = append(t.rows, row{r.number, r.height, slices.Clone(r.cells[from:to])})
		rows[y].cells = slices.Delete(r.cells, from, to)
		if r.number < a.first.row+headerRows {
			t.headerRows++
		}
	}
	return t
}

// hasHeadingsAbove reports whether the row above an area groups its columns. A defined table
// can have only one header row, so people merge further headings above it.
func (s *worksheet) hasHeadingsAbove(a area) bool {
	y, found := searchRows(s.rows, a.first.row-1)
	if !found {
		return false
	}
	from, _ := s.rows[y].search(a.first.col)
	to, _ := s.rows[y].search(a.last.col + 1)
	cells := s.rows[y].cells[from:to]
	return slices.ContainsFunc(cells, func(c cell) bool { return c.span > 0 && c.col > a.first.col && c.lastCol() <= a.last.col })
}
