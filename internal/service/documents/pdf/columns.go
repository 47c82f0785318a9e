package pdf

import (
	"cmp"
	"slices"
	"sort"
)

// maxColumns bounds a table without rules. Text in more is scattered, as on a map.
const maxColumns = 64

// overlapped returns the range of the columns that x overlaps. If there are none, it is the empty
// range at which x would go.
func overlapped(columns []span, x span) (start, end int) {
	x = x.grow(-min(1, x.length()/4)) // a glyph can overhang its cell
	start = sort.Search(len(columns), func(i int) bool { return columns[i].hi > x.lo })
	end = sort.Search(len(columns), func(i int) bool { return columns[i].lo >= x.hi })
	return start, max(start, end)
}

// covered returns the columns to which text at x belongs. Text in the middle of a gap is a merged
// cell over both sides.
func covered(columns []span, x span) (start, end int) {
	start, end = overlapped(columns, x)
	switch {
	case start < end:
		return start, end
	case start == 0:
		return 0, 1
	case start == len(columns):
		return start - 1, start
	}
	left, right := x.gap(columns[start-1]), x.gap(columns[start])
	switch {
	case right > 2*left:
		return start - 1, start
	case left > 2*right:
		return start, start + 1
	}
	return start - 1, start + 1
}

// columnsOf finds the columns that the names and the text below them take up.
func columnsOf(names line, body []line) (columns []span) {
	for len(body) > 0 && len(last(body)) == 1 && !last(body).hasValues() { // may be no part of the table
		body = body[:len(body)-1]
	}
	// Narrow text goes first, so that a merged cell finds the columns that it covers.
	phrases := slices.Concat(body...)
	slices.SortStableFunc(phrases, func(a, b *phrase) int { return cmp.Compare(a.x.length(), b.x.length()) })
	for _, p := range slices.Concat(names, phrases) {
		switch start, end := overlapped(columns, p.x); {
		case len(columns) > 2*maxColumns:
			return columns
		case start == end:
			columns = slices.Insert(columns, start, p.x)
		case start+1 == end:
			columns[start] = columns[start].union(p.x)
		}
	}
	return joinUnnamed(columns, names, body)
}

// joinUnnamed handles values that do not overlap their heading, as when a spreadsheet sets headings
// left and numbers right. They join a neighbouring column that is empty wherever they stand.
func joinUnnamed(columns []span, names line, body []line) []span {
	// For each column: whether it has a name, its values, and whether a line fills both it and the next.
	type usage struct {
		span
		named, clashes bool
		values         []*phrase
	}
	used := make([]usage, len(columns))
	for i, l := range append([]line{names}, body...) {
		cells := cellsOf(l, columns)
		for j, c := range cells {
			u := &used[c.start]
			if u.named = u.named || i == 0; i > 0 && !isMerged(c) {
				u.values = append(u.values, c.phrases...)
			}
			u.clashes = u.clashes || j+1 < len(cells) && cells[j+1].start == c.start+1
		}
	}
	for x := range used {
		used[x].span = columns[x]
	}

	// Row labels need no heading. They have none if a row has more cells than there are names, or if
	// the first name is too far from them to be centred in their column.
	if len(used) > 2 && len(names) > 1 && !isNumeric(used[0].values) {
		used[0].named = used[0].named || names[0].x.lo-used[0].lo > names[0].x.gap(names[1].x) ||
			slices.ContainsFunc(body, func(l line) bool { return len(cellsOf(l, columns)) > len(names) })
	}

	var joined []span
	for x, u := range used {
		left := x > 0 && !used[x-1].clashes
		right := x+1 < len(used) && !u.clashes && used[x+1].named
		switch {
		case u.named || !left && !right || len(u.values) == 0:
			joined = append(joined, u.span)
		case left && (!right || len(used[x-1].values) == 0 || isNumeric(u.values) && u.gap(used[x+1].span) < u.values[0].size):
			joined[len(joined)-1] = last(joined).union(u.span)
		case !left || len(used[x+1].values) == 0:
			used[x+1].span = used[x+1].union(u.span)
		} // otherwise it is between two columns that are both in use, and covered decides
	}
	return joined
}

// splitAtEdges parts cells that nearly touch, such as a number set right and a word set left in the
// next column. It cuts a phrase where a word starts, or a number ends, exactly as a name does.
func splitAtEdges(lines []line, names line) (split []line) {
	const slack = 0.3
	for _, l := range lines {
		var parts line
		for _, p := range l {
			for pieces := range runs(p.pieces, func(run []piece, next piece) bool {
				return len(l) == 1 || next.before == "" || !slices.ContainsFunc(names[1:], func(name *phrase) bool {
					return near(name.x.lo, next.x.lo, slack) || near(name.x.hi, last(run).x.hi, slack) && endsInDigit(last(run).text)
				})
			}) {
				part := p
				if len(pieces) < len(p.pieces) {
					part = newPhrase(pieces)
					part.order = p.order
				}
				parts = append(parts, part)
			}
		}
		split = append(split, parts)
	}
	return split
}
