package sheet

import (
	"slices"
	"strings"
)

// A table is a header and the rows beneath it.
type table struct {
	rows       []row
	headerRows int  // zero if its columns have no names
	defined    bool // the file says that it is a table, so every row is one of data
}

// tableIn returns the table in a region, if there is one, and the rows around it.
func tableIn(rows []row) (t table, loose []row) {
	start, end := findHeader(rows)
	if start == len(rows) {
		return table{}, rows
	}
	last := lastOfTable(rows)
	for last+1 < len(rows) && continuesTable(rows[start], rows[last], rows[last+1]) {
		last++
	}
	t = table{rows: rows[start : last+1], headerRows: end - start}
	if isTitleBlock(t.rows) || len(t.rows) <= max(t.headerRows, 1) || t.headerRows == 0 && (isPairs(t.rows) || t.rows[0].isForm()) {
		return table{}, rows
	}
	if t.headerRows == 0 && start > 0 && t.rows[0].follows(rows[start-1]) && slices.ContainsFunc(t.rows, row.lone) {
		start-- // the first of several section labels
		t.rows = rows[start : last+1]
	}
	return t, slices.Concat(rows[:start], rows[last+1:])
}

// isTitleBlock reports whether rows are the head of a form: a few lines that are all emphasised,
// and do not start in one column as a table's do.
func isTitleBlock(rows []row) bool {
	const maxLines = 3
	var lines []row
	for _, r := range rows {
		if r.lone() {
			continue
		}
		if lines = append(lines, r); len(lines) > maxLines || !r.emphasised() {
			return false
		}
	}
	staggered := slices.ContainsFunc(lines, func(r row) bool { return r.start() != lines[0].start() })
	return staggered && (len(lines) == 2 || !slices.ContainsFunc(lines, row.hasNeighbours))
}

// hasNeighbours reports whether two of the row's cells have no blank between them.
func (r row) hasNeighbours() bool {
	for i, c := range r.cells[1:] {
		if c.col == r.cells[i].lastCol()+1 {
			return true
		}
	}
	return false
}

// continuesTable reports whether a lone cell beneath a table is a row of it, and not a note or a title.
func continuesTable(first, above, r row) bool {
	c := r.cells[0]
	if c.col >= max(first.end(), above.end()) || c.span > 0 {
		return false
	}
	if c.kind() != words {
		return r.number <= above.number+2
	}
	return r.follows(above) && !c.isNote() && !c.emphasised && !strings.Contains(c.text, ": ")
}

// listIn returns the table of one column in rows of lone cells, if there is one, and the rows
// around it. Lines of words are notes if they stand beside other tables, or are few and open with a phrase.
func listIn(rows []row, alone bool) (t table, loose []row) {
	if slices.ContainsFunc(rows, func(r row) bool { return !r.lone() }) {
		return table{}, rows
	}
	for start := range firstFew(rows) {
		list := unbroken(rows[start:])
		if len(list) < 2 {
			continue
		}
		name, body := list[0], firstFew(list[1:])
		if alone && len(columnsOf(rows[start:])) == 1 {
			list = rows[start:]
		}
		c := name.cells[0]
		named := name.contrasts(body) || alone && (len(strings.Fields(c.text)) <= 2 || len(body) > nearRows/2)
		if !named || len(columnsOf(list)) > 1 || c.kind() != words || c.isNote() {
			break
		}
		return table{rows: list, headerRows: 1, defined: true}, slices.Concat(rows[:start], rows[start+len(list):])
	}
	return table{}, rows
}

// findHeader returns the bounds of the header in a region. If there is none, both are where
// the rows of several cells begin.
func findHeader(rows []row) (start, end int) {
	first := slices.IndexFunc(rows, func(r row) bool { return !r.lone() })
	if first < 0 {
		return len(rows), len(rows)
	}
	at := first + preamble(firstFew(rows[first:]))
	start, end = headerAround(rows, at)
	if end-start == 1 && !isHeader(rows[at:]) {
		if first > 0 && namesOneColumn(rows[first-1], rows[first]) {
			return first - 1, first
		}
		return first, first
	}
	// A heading that is merged down brings the row below into the header.
	for end < min(len(rows)-1, start+maxHeaderRows) && slices.ContainsFunc(rows[end].cells, func(c cell) bool { return c.mergedFrom >= rows[start].number }) {
		end++
	}
	return start, end
}

// namesOneColumn reports whether a lone cell stands directly above the figure in a row of a label and a figure.
func namesOneColumn(lone, r row) bool {
	return len(r.cells) == 2 && r.follows(lone) && lone.start() == r.cells[1].col && lone.end() == r.end() && r.cells[1].kind() == number
}

// preamble counts the rows, such as "Printed by | Kim", that stand directly above a wider header.
func preamble(rows []row) int {
	usual, _ := mostCommon(rows, func(r row) int { return len(r.cells) })
	for at, r := range rows {
		marked := r.standsOutFrom(rows[at+1:])
		if at > 0 && len(r.cells) > len(rows[0].cells) && (marked || !rows[0].emphasised()) && isHeader(rows[at:]) {
			return at
		}
		if 2*len(r.cells) > usual && !r.isForm() && (r.emphasised() || at+1 == len(rows) || !rows[at+1].emphasised()) {
			break
		}
	}
	return 0
}

// isHeader reports whether the first row names the columns of those beneath it.
func isHeader(rows []row) bool {
	r, below := rows[0], firstFew(rows[1:])
	switch {
	case len(below) == 0 || r.isForm():
		return false
	case r.standsOutFrom(below):
		return true
	case isPairs(rows):
		return false
	}
	blankCorner := !below[0].lone() && r.start() > below[0].start() && fills(below, below[0].start())
	// A table seldom lacks a header, so at its top one year, or a name such as "Pending", passes for a label.
	isLabel := func(c cell) bool { return c.kind() <= words || c.standsOut(kindOfColumn(below, c.col)) }
	return blankCorner || r.share(isLabel) == 1 || r.contrasts(below) || r.isSeries() && !below[0].isSeries()
}

// isForm reports whether the row is labels with their values beside them, going by
// a colon or by formatting.
func (r row) isForm() bool {
	if r.lone() {
		return false
	}
	colon := func(c cell) bool { return strings.HasSuffix(c.text, ":") || strings.HasSuffix(c.text, "：") }
	return colon(r.cells[0]) && !colon(r.cells[1]) ||
		len(r.cells) == 4 && r.cells[0].emphasised && !r.cells[1].emphasised && r.cells[2].emphasised && !r.cells[3].emphasised
}

// isPairs reports whether rows, the first included, are each a label and its value.
// A table's column holds one sort of value, and a form's holds all sorts.
func isPairs(rows []row) bool {
	rows = slices.DeleteFunc(slices.Clone(firstFew(rows)), row.lone)
	if len(rows) == 0 || slices.ContainsFunc(rows, func(r row) bool { return len(r.cells) > 2 || r.cells[0].kind() != words }) {
		return false
	}
	var labels row
	var values []cell
	for _, r := range rows[1:] {
		labels.cells = append(labels.cells, r.cells[0])
		if r.cells[1].kind() != missing {
			values = append(values, r.cells[1])
		}
	}
	label, value := rows[0].cells[0], rows[0].cells[1]
	_, alike := mostCommon(values, sortOf)
	switch {
	case value.kind() == year && label.isCommonName() && !strings.EqualFold(label.text, "year") && alike == len(values):
		return false // as in "Region | 2024"
	case value.kind() != words, label.emphasised && labels.emphasised() && !value.emphasised:
		return true
	case value.isCommonName():
		return false
	}
	return 3*alike <= 2*len(values) && len(values) > 0 || labels.share(cell.isCommonName) >= 0.5
}

// sortOf tells values apart more finely than their kind does.
func sortOf(c cell) int {
	k := c.kind()
	if k == year {
		k = number
	}
	for i, mark := range []string{"%", "@", "://"} {
		if strings.Contains(c.text, mark) {
			return -1 - i
		}
	}
	return int(k)
}
