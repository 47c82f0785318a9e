package sheet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxCuts bounds how often a part of a sheet is cut again, which keeps the time linear.
const maxCuts = 3

// regions cuts the rows of a sheet into parts that hold at most one table each.
func regions(rows []row, cuts int) (all [][]row) {
	for _, band := range stacked(rows) {
		strips := sideBySide(band)
		if len(strips) == 1 || cuts == maxCuts {
			all = append(all, strips...)
			continue
		}
		for _, strip := range strips {
			all = append(all, regions(strip, cuts+1)...)
		}
	}
	return all
}

// stacked cuts rows where a new table begins. A blank row alone does not show that.
func stacked(rows []row) (bands [][]row) {
	var (
		start       int   // of the band
		table       []row // its rows of several cells
		last        int   // the index of the last of those
		left, next  int   // the first column that they cover, and the one after the last
		hasSections bool  // a lone cell stands directly beneath its header, as the first of several labels would
	)
	for i, r := range rows {
		if r.lone() {
			continue
		}
		if len(table) > 0 && (r.start() >= next || r.end() <= left || leaves(table, rows[last:i], rows[i:], hasSections)) {
			cut := last + len(unbroken(rows[last:i+1]))
			if cut > i {
				cut = last + 1
			}
			bands, start, table = append(bands, rows[start:cut]), cut, table[:0]
		}
		if len(table) == 0 {
			left, next = r.start(), r.end()
		}
		if len(table) < 2 {
			hasSections = len(table) == 1 && last < i-1
		}
		table, last = append(table, r), i
		if len(table) > 2*nearRows { // only the first and the last few matter
			table = append(table[:maxHeaderRows], lastFew(table)...)
		}
		left, next = min(left, r.start()), max(next, r.end())
	}
	return append(bands, rows[start:])
}

// leaves reports whether ahead is no more of table, though it shares columns with it.
// The rows above ahead are the table's last one and any lone cells after it.
func leaves(table, above, ahead []row, hasSections bool) bool {
	r, previous := ahead[0], above[0]
	if len(above) > 1 || !r.follows(previous) {
		inNewColumn := func(c cell) bool {
			return !slices.ContainsFunc(table, func(above row) bool { return above.at(c.col).text != "" })
		}
		switch {
		case startsTable(table[0], table[1:], ahead):
			return true
		case len(table) == 1:
			return previous.isForm() && !r.isForm() || followsCaption(previous, ahead)
		}
		return r.isForm() != previous.isForm() || r.share(inNewColumn) > 0.5 ||
			mayStartTable(table[0], table[1:], ahead) && setApart(table, above, ahead, hasSections)
	}
	// With nothing between them, it takes both its look and the values beneath to show a new header.
	looksLikeHeader := r.styledAsHeader(table[0]) && !previous.emphasised() || !slices.ContainsFunc(r.cells, func(c cell) bool { return !c.isCommonName() })
	return looksLikeHeader && !previous.allLabels(nil) &&
		r.allLabels(firstFew(ahead[1:])) && r.contrasts(unbroken(firstFew(ahead))[1:])
}

// setApart reports whether a title, two blank rows or a narrower shape sets ahead apart from table.
// One blank row alone may be a pause within it.
func setApart(table, above, ahead []row, hasSections bool) bool {
	if len(unbroken(above)) < len(above) {
		return !hasSections
	}
	last := above[len(above)-1]
	return ahead[0].number > last.number+last.height+2 || narrower(unbroken(firstFew(ahead)), table)
}

// sideBySide cuts rows at the blank columns that stand between tables, and not within one.
func sideBySide(rows []row) [][]row {
	starts := stripStarts(rows)
	if len(starts) < 2 || isTitleBlock(rows) {
		return [][]row{rows}
	}
	var (
		kept []int
		lead strip // the first of the current table that shows its shape
	)
	for i, part := range cutAt(rows, starts) {
		if s := newStrip(part); i == 0 || !lead.continuesIn(s) {
			kept, lead = append(kept, starts[i]), s
		} else if len(lead.kinds) == 1 && len(s.kinds) > 1 {
			lead = s
		}
	}
	if len(kept) == 1 {
		return [][]row{rows}
	}
	return cutAt(rows, kept)
}

// stripStarts returns the columns that have a blank one on their left. It passes over
// lone cells, since a title may stand across several tables.
func stripStarts(rows []row) (starts []int) {
	reach := map[int]int{}
	for _, r := range rows {
		for _, c := range r.cells {
			if !r.lone() {
				reach[c.col] = max(reach[c.col], c.lastCol())
			}
		}
	}
	last := -2
	for _, col := range slices.Sorted(maps.Keys(reach)) {
		if col > last+1 {
			starts = append(starts, col)
		}
		last = max(last, reach[col])
	}
	return starts
}

// cutAt returns the rows of each strip, given the columns in which they start.
func cutAt(rows []row, starts []int) [][]row {
	strips := make([][]row, len(starts))
	for _, r := range rows {
		for len(r.cells) > 0 {
			next, _ := slices.BinarySearch(starts[1:], r.start()+1)
			n := len(r.cells)
			if next+1 < len(starts) {
				n, _ = r.search(starts[next+1])
			}
			strips[next] = append(strips[next], row{r.number, r.height, r.cells[:n:n]})
			r.cells = r.cells[n:]
		}
	}
	return strips
}

// A strip is the cells between two blank columns.
type strip struct {
	rows       []row // from the header on
	headerRows int
	titled     bool
	bottom     int    // the number of its last row, counting the lone cells directly beneath rows
	kinds      []kind // of its columns
}

func newStrip(rows []row) strip {
	start, end := findHeader(rows)
	if start == len(rows) { // a single column
		start, end = 0, 0
	}
	s := strip{rows: rows[start:], headerRows: end - start, titled: start > 0}
	last := max(lastOfTable(s.rows), 0)
	tail := unbroken(s.rows[last:])
	if s.bottom = tail[len(tail)-1].number; last > 0 {
		s.rows = s.rows[:last+1]
	}
	for _, col := range columnsOf(firstFew(s.rows)) {
		s.kinds = append(s.kinds, kindOfColumn(firstFew(rows[end:]), col))
	}
	return s
}

// lastOfTable returns the index of the last row with several cells, or -1.
func lastOfTable(rows []row) int {
	for i, r := range slices.Backward(rows) {
		if !r.lone() {
			return i
		}
	}
	return -1
}

// continuesIn reports whether right holds more columns of the same rows.
func (s strip) continuesIn(right strip) bool {
	shared := 0
	for _, r := range right.rows {
		if _, found := searchRows(s.rows, r.number); found {
			shared++
		}
	}
	first, rightFirst := s.rows[0], right.rows[0]
	within := shared >= len(right.rows)-max(0, right.headerRows-1) // an upper heading may stand alone
	level := rightFirst.number < first.number+max(s.headerRows, 1) && first.number < rightFirst.number+max(right.headerRows, 1)
	end := s.rows[len(s.rows)-1].number
	endsLevel := right.rows[len(right.rows)-1].number == end || right.bottom == end
	switch {
	case len(s.kinds) == 1: // the labels of the rows, unless it is a remark in the margin
		return 2*shared > len(right.rows) && (right.headerRows == 0 || len(right.kinds) == 1 || right.kinds[0] != words || within)
	case len(right.kinds) == 1:
		return within && !rightFirst.cells[0].isNote() && (level && shared > 1 || 2*shared > len(s.rows))
	case right.headerRows == 0:
		return within && (s.headerRows == 0 && level || !isPairs(right.rows) && !rightFirst.isForm() && right.kinds[0] != words)
	case !level || !within || s.titled && right.titled && right.kinds[0] != number:
		return false
	case first.cells[0].text == rightFirst.cells[0].text:
		return false
	case endsLevel && right.opensWithDetail():
		return true
	case right.isNumbered():
		return false
	case !slices.ContainsFunc(right.kinds, func(k kind) bool { return k != number && k != missing }):
		return true // figures need the labels on their left
	case len(unbroken(right.rows)) < len(right.rows): // details that only some of the rows have
		return !slices.Contains(right.kinds, number) || !right.hasLabels()
	}
	// A table of its own ends where it likes, or has labels of its own. Remarks differ from row to
	// row as labels do, so a strip that is narrower than the table also needs figures to label.
	labelsFigures := right.kinds[0] == words && slices.Contains(right.kinds, number)
	return endsLevel && (!right.hasLabels() || len(right.kinds) < len(s.kinds) && !labelsFigures)
}

// detailNames are words that head a column which says more about a row, and seldom a table's first.
var detailNames = strings.Fields(`amount average avg balance change comment cost count difference grade mean note price
	qty quantity rank reason remark result score status subtotal sum total variance ytd`)

// opensWithDetail reports whether the first heading is one such as "Grand total" or "Notes".
func (s strip) opensWithDetail() bool {
	return slices.ContainsFunc(strings.Fields(strings.ToLower(s.rows[0].cells[0].text)), func(word string) bool {
		return slices.Contains(detailNames, word) || slices.Contains(detailNames, strings.TrimSuffix(word, "s"))
	})
}

// firstCells returns the cell that each of the first few rows beneath the header starts with.
func (s strip) firstCells() (cells []cell) {
	for _, r := range firstFew(s.rows[s.headerRows:]) {
		cells = append(cells, r.cells[0])
	}
	return cells
}

// hasLabels reports whether the first column tells the rows apart. Numbers do so if they
// read as ids: bare digits that rise, with words beside them.
func (s strip) hasLabels() bool {
	labels := row{cells: s.firstCells()}
	ids := s.kinds[1] == words && labels.share(func(c cell) bool { return allDigits(c.text) }) == 1 &&
		slices.IsSortedFunc(labels.cells, func(a, b cell) int { return cmp.Or(len(a.text)-len(b.text), cmp.Compare(a.text, b.text)) })
	return (s.kinds[0] != number || ids) && countRepeats(labels.cells) == 0
}

// isNumbered reports whether the first column counts the rows, for longer than figures do by chance.
func (s strip) isNumbered() bool {
	cells := s.firstCells()
	if len(cells) < 3 {
		return false
	}
	first, _ := strconv.Atoi(cells[0].text)
	for i, c := range cells {
		if n, err := strconv.Atoi(c.text); err != nil || n != first+i {
			return false
		}
	}
	return true
}
