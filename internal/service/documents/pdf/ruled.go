package pdf

import (
	"cmp"
	"slices"
)

// findRuled finds the tables whose columns are parted by rules.
func (f *tableFinder) findRuled() {
	grids := gridsOf(f.horizontal, f.vertical)
	area := func(g grid) float64 { return (last(g.xs) - g.xs[0]) * (last(g.ys) - g.ys[0]) }
	slices.SortStableFunc(grids, func(a, b grid) int { return cmp.Compare(area(a), area(b)) }) // a table before a frame around it
	for _, g := range grids {
		if t := f.ruledTable(g); t != nil {
			f.claim(t)
		}
	}
}

// ruledTable returns the table that a grid holds, or nil if it holds something else.
func (f *tableFinder) ruledTable(g grid) *table {
	t := &table{body: f.ruledCells(g)}
	for x := 1; x < len(g.xs); x++ {
		t.columns = append(t.columns, span{g.xs[x-1], g.xs[x]})
	}
	t.dropEmptyRows()
	if len(t.body) == 0 || t.isFrame() {
		return nil
	}
	t.splitUnruledRows()
	if f.continues(t) {
		return t
	}
	t.takeHeader()
	t.dropUnusedColumns()
	hasRows := slices.ContainsFunc(t.body, func(row []cell) bool { return len(row) > 1 || row[0].start > 0 })
	if len(t.header) < 2 || 2*t.named() < len(t.columns) || !hasRows || t.isForm() || t.isScattered() {
		return nil
	}
	return t
}

// isFrame recognises rules that part a page into panels, which hold prose or tables of their own.
func (t *table) isFrame() bool {
	cells := slices.Concat(t.body...)
	return 5*count(cells, holdsColumns) > len(cells) ||
		len(t.body) < 3 && count(cells, func(c cell) bool { return isProse(c.phrases, 15) }) > 1 ||
		slices.ContainsFunc(cells, func(c cell) bool {
			return count(linesOf(c.phrases), func(l line) bool { return len(l) > 2 && l.hasValues() }) > 2
		})
}

// holdsColumns reports whether a cell has values side by side.
func holdsColumns(c cell) bool {
	return slices.ContainsFunc(linesOf(c.phrases), func(l line) bool { return len(l) > 1 && !l[0].isMarker() && last(l).isAmount() })
}

// holdsRows reports whether a cell has values one above another.
func holdsRows(c cell) bool {
	return len(c.phrases) > 1 && count(c.phrases, (*phrase).isAmount) == len(c.phrases)
}

func (t *table) dropEmptyRows() {
	for y, row := range t.body {
		for i, c := range row {
			row[i].extraRows = count(t.body[y+1:y+1+c.extraRows], func(row []cell) bool { return len(row) > 0 })
		}
	}
	t.body = slices.DeleteFunc(t.body, func(row []cell) bool { return len(row) == 0 })
}

// splitUnruledRows handles a table that has rules between its columns but few between its rows,
// as a bank's statement has.
func (t *table) splitUnruledRows() {
	var body [][]cell
	starts := make([]int, len(t.body)+1) // where each old row starts among the new
	for y, row := range t.body {
		body = append(body, t.split(row, y)...)
		starts[y+1] = len(body)
	}
	for y := range t.body {
		for i, c := range body[starts[y]] {
			if c.extraRows > 0 {
				body[starts[y]][i].extraRows = starts[y+1+c.extraRows] - starts[y] - 1
			}
		}
	}
	t.body = body
}

// split returns the rows that stand between two rules. A cell that is merged with those below stays whole.
func (t *table) split(row []cell, y int) [][]cell {
	lines := linesOf(phrasesIn(slices.DeleteFunc(slices.Clone(row), func(c cell) bool { return c.extraRows > 0 })))
	full := count(lines, func(l line) bool { return len(l) > 1 && !l[0].startsLow() })
	figures := full > 1 && count(lines, line.hasValues) > 1 && (len(t.body) <= 3 || slices.ContainsFunc(row, holdsRows))
	if wholeBody := y > 0 && len(t.body) == 2 && full > 2; !figures && !wholeBody {
		return [][]cell{row}
	}
	rowOf := map[*phrase]int{}
	found := rowsOf(lines, t.columns, nil)
	for i, cells := range found {
		for _, p := range phrasesIn(cells) {
			rowOf[p] = i
		}
	}
	rows := make([][]cell, len(found))
	for _, c := range row {
		for phrases := range runs(c.phrases, func(run []*phrase, next *phrase) bool { return rowOf[next] == rowOf[run[0]] }) {
			i := rowOf[phrases[0]]
			if n := len(rows[i]) - 1; n >= 0 && rows[i][n].start == c.start {
				rows[i][n].phrases = append(rows[i][n].phrases, phrases...)
			} else {
				rows[i] = append(rows[i], cell{c.start, c.end, c.extraRows, phrases})
			}
		}
	}
	return rows
}

// takeHeader moves the rows that name the columns out of the body. It gives up what stands above
// them in the same frame, such as a caption or the addresses on an invoice.
func (t *table) takeHeader() {
	isHeading := func(row []cell) bool {
		return len(row) > 1 && !slices.ContainsFunc(row, func(c cell) bool {
			return c.end > c.start+1 && (len(c.phrases) > 2 || c.phrases[0].isLabel())
		}) || len(row) == 1 && row[0].start > 0
	}
	first := slices.IndexFunc(t.body, isHeading)
	if first < 0 {
		return
	}
	end := first + 1
	for end < len(t.body)-1 && divides(t.body[end-1], t.body[end]) {
		end++
	}
	t.header, t.body = slices.Concat(t.body[first:end]...), t.body[end:]
}

// divides reports whether a row holds the subheadings of merged headings in the row above.
func divides(above, row []cell) bool {
	reachesDown := slices.ContainsFunc(above, func(c cell) bool { return c.extraRows > 0 })
	short := !slices.ContainsFunc(row, func(c cell) bool { return len(c.phrases) > 4 })
	return short && (reachesDown || !phrasesIn(row).hasValues()) && slices.ContainsFunc(above, func(heading cell) bool {
		return count(row, func(c cell) bool { return heading.start <= c.start && c.end <= heading.end }) > 1
	})
}

// dropUnusedColumns joins each column in which no cell starts to the one before it.
func (t *table) dropUnusedColumns() {
	rows := append([][]cell{t.header}, t.body...)
	used := make([]bool, len(t.columns))
	for _, c := range slices.Concat(rows...) {
		used[c.start] = true
	}
	var columns []span
	renumbered := make([]int, len(t.columns)+1)
	for x, column := range t.columns {
		if n := len(columns); used[x] {
			columns = append(columns, column)
		} else if n > 0 {
			columns[n-1] = columns[n-1].union(column)
		}
		renumbered[x+1] = len(columns)
	}
	for _, row := range rows {
		for i, c := range row {
			row[i].start, row[i].end = renumbered[c.start], renumbered[c.end]
		}
	}
	t.columns = columns
}
