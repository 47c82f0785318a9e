package pdf

import (
	"cmp"
	"slices"
	"sort"
)

// maxCrossings bounds the search for grids. A page with more is a drawing.
const maxCrossings = 250_000

// A grid is the positions of rules that meet each other.
type grid struct{ xs, ys []float64 }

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

func gridsOf(horizontal, vertical rules) (grids []grid) {
	if len(horizontal)*len(vertical) > maxCrossings {
		return nil
	}
	sides := [2]rules{slices.Clone(horizontal), slices.Clone(vertical)}
	for len(sides[0]) > 0 {
		var joined [2]rules
		var gather func(r rule, side int)
		gather = func(r rule, side int) {
			joined[side] = append(joined[side], r)
			var met rules
			sides[1-side] = slices.DeleteFunc(sides[1-side], func(other rule) bool {
				meets := r.along.grow(ruleSlack).contains(other.at) && other.along.grow(ruleSlack).contains(r.at)
				if meets {
					met = append(met, other)
				}
				return meets
			})
			for _, other := range met {
				gather(other, 1-side)
			}
		}
		first := sides[0][0]
		sides[0] = sides[0][1:]
		gather(first, 0)
		if g := (grid{edges(joined[1], joined[0]), edges(joined[0], joined[1])}); len(g.xs) > 2 && len(g.ys) > 1 && len(joined[1]) > 0 {
			grids = append(grids, g)
		}
	}
	return grids
}

// edges returns the positions of some rules, and of the ends of those that cross them, since a
// table need not have a frame.
func edges(parallel, crossing rules) (at []float64) {
	if len(crossing) == 0 {
		return nil
	}
	reach := crossing[0].along
	for _, r := range crossing {
		reach = reach.union(r.along)
	}
	at = []float64{reach.lo, reach.hi}
	for _, r := range parallel {
		at = append(at, r.at)
	}
	slices.Sort(at)
	return slices.CompactFunc(at, func(a, b float64) bool { return near(a, b, 1.5*ruleSlack) })
}

// ruledTable returns the table that a grid holds, or nil if it holds something else.
func (f *tableFinder) ruledTable(g grid) *table {
	t := &table{body: f.ruledCells(g)}
	for x := 1; x < len(g.xs); x++ {
		t.columns = append(t.columns, span{g.xs[x-1], g.xs[x]})
	}
	t.dropEmptyRows()
	cells := slices.Concat(t.body...)
	if len(cells) == 0 || 5*count(cells, holdsColumns) > len(cells) || count(cells, func(c cell) bool { return isProse(c.phrases, 15) }) > 1 && len(t.body) < 3 {
		return nil
	}
	t.splitUnruledRows()
	if f.continues(t) {
		return t
	}
	t.takeHeader()
	t.dropUnusedColumns()
	if len(t.header) < 2 || !slices.ContainsFunc(t.body, func(row []cell) bool { return len(row) > 1 }) || t.isForm() {
		return nil
	}
	return t
}

// ruledCells returns the cells that hold text, by row. A cell extends as far as no rule stops it.
func (f *tableFinder) ruledCells(g grid) [][]cell {
	width, height := len(g.xs)-1, len(g.ys)-1
	places := make([][]*phrase, width*height)
	for _, p := range f.free() {
		x, y := sort.SearchFloat64s(g.xs, p.x.middle())-1, sort.SearchFloat64s(g.ys, p.y.middle())-1
		if 0 <= x && x < width && 0 <= y && y < height {
			places[y*width+x] = append(places[y*width+x], p)
		}
	}
	around := func(at float64) span { return span{at, at}.grow(2 * ruleSlack) }
	wall := func(x, y int) bool { return f.vertical.cross(around(g.xs[x]), (g.ys[y]+g.ys[y+1])/2) }
	opensUp := func(c cell, y int) bool {
		for x := c.start; x < c.end; x++ {
			if f.horizontal.cross(around(g.ys[y]), (g.xs[x]+g.xs[x+1])/2) || x > c.start && wall(x, y) {
				return false
			}
		}
		return true
	}

	rows, coveredUntil := make([][]cell, height), make([]int, width)
	for y := range height {
		for x := 0; x < width; x++ {
			if coveredUntil[x] > y {
				continue
			}
			c := cell{start: x, end: x + 1}
			for c.end < width && coveredUntil[c.end] <= y && !wall(c.end, y) {
				c.end++
			}
			for y+c.extraRows+1 < height && opensUp(c, y+c.extraRows+1) {
				c.extraRows++
			}
			parts := map[int][]cell{} // by row
			for at := y; at <= y+c.extraRows; at++ {
				for x := c.start; x < c.end; x++ {
					coveredUntil[x] = at + 1
					if held := places[at*width+x]; held != nil {
						c.phrases = append(c.phrases, held...)
						parts[at] = append(parts[at], cell{start: x, end: x + 1, phrases: inReadingOrder(held)})
					}
				}
			}
			if c.phrases = inReadingOrder(c.phrases); holdsColumns(c) || holdsRows(c) { // not merged, only unruled
				for at, cells := range parts {
					rows[at] = append(rows[at], cells...)
				}
			} else if len(c.phrases) > 0 {
				rows[y] = append(rows[y], c)
			}
		}
		slices.SortFunc(rows[y], func(a, b cell) int { return cmp.Compare(a.start, b.start) })
	}
	return rows
}

func inReadingOrder(phrases []*phrase) []*phrase {
	if slices.ContainsFunc(phrases, (*phrase).isAskew) {
		return phrases
	}
	return slices.Concat(linesOf(phrases)...)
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
	coveredUntil := 0
	for y, row := range t.body {
		for _, c := range row {
			if c.extraRows > 0 {
				coveredUntil = max(coveredUntil, y+1+c.extraRows)
			}
		}
		lines := linesOf(phrasesIn(row))
		full := count(lines, func(l line) bool { return len(l) > 1 && !l[0].startsLow() })
		withValues := count(lines, line.hasValues)
		several := withValues > 1 && full > 1 && (len(t.body) <= 3 || slices.ContainsFunc(row, holdsRows)) || y > 0 && len(t.body) <= 2 && full > 2
		if several && coveredUntil <= y {
			body = append(body, rowsOf(lines, t.columns, nil)...)
		} else {
			body = append(body, row)
		}
	}
	t.body = body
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
	return (reachesDown || !phrasesIn(row).hasValues()) && slices.ContainsFunc(above, func(heading cell) bool {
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
