package pdf

import (
	"slices"
	"strings"
)

// findAligned finds the tables that only the alignment of their text gives away. Where in doubt it
// leaves text alone, since prose that is taken for a table is no longer readable.
func (f *tableFinder) findAligned() {
	for _, flow := range flowsOf(f.bodyText()) {
		lines := linesOf(flow)
		for start := 0; start < len(lines); {
			end := start + stretchAt(lines[start:])
			if taken := f.tableIn(lines, start, end); taken > start {
				lines, start = lines[taken:], 0
			} else {
				start = end
			}
		}
	}
}

// bodyText returns the free phrases that are level, without the page's running head and footer,
// which often line up with a table by chance.
func (f *tableFinder) bodyText() []*phrase {
	lines := linesOf(slices.DeleteFunc(slices.Clone(f.phrases), (*phrase).isAskew))
	inner, margins := f.height.grow(-f.height.length()/12), map[*phrase]bool{}
	if n := len(lines); n > 2 {
		head, foot := lines[0], lines[n-1]
		headPitch, footPitch := lines[1].pitch(head), foot.pitch(lines[n-2])
		isHead := head[0].y.lo < inner.lo && headPitch > 2 &&
			(!head.alignsWith(lines[1]) || len(head) < len(lines[1]) && headPitch > 1.2*lines[2].pitch(lines[1]))
		isFoot := foot[0].y.hi > inner.hi && footPitch > 2 &&
			(!foot.alignsWith(lines[n-2]) || footPitch > 1.3*lines[n-2].pitch(lines[n-3]))
		for _, p := range head {
			margins[p] = isHead
		}
		for _, p := range foot {
			margins[p] = isFoot
		}
	}
	return slices.DeleteFunc(f.free(), func(p *phrase) bool { return p.isAskew() || margins[p] })
}

// flowsOf parts the columns of a page of prose, so that lines of one are not matched with lines of
// the next. A column starts where drawing returns up the page, with running text before or after.
func flowsOf(phrases []*phrase) (flows [][]*phrase) {
	const sample, proseLines = 40, 5
	isColumn := func(lines []*phrase) bool {
		return isProse(lines, proseLines) || len(lines) >= 3*proseLines && 2*count(lines, func(p *phrase) bool { return p.x.length() > 15*p.size }) > len(lines)
	}
	start := 0
	for i := 1; i < len(phrases); i++ {
		p, previous := phrases[i], phrases[i-1]
		if p.isField() || previous.baseline-p.baseline < 3*p.size || p.x.lo < previous.x.lo {
			continue
		}
		from, to := i-1, i+1
		for from > max(start, i-sample) && phrases[from-1].y.hi > p.y.lo && phrases[from-1].x.hi < p.x.lo {
			from--
		}
		for to < min(len(phrases), i+sample) && phrases[to].y.lo < previous.y.hi && phrases[to].x.lo > previous.x.hi {
			to++
		}
		// A long cell is running text too, but its row soon goes on or ends.
		left, right := isColumn(phrases[from:i]), isColumn(phrases[i:to])
		if left && (right || to-i >= proseLines) || right && i-from >= proseLines {
			flows, start = append(flows, phrases[start:i]), i
		}
	}
	return append(flows, phrases[start:])
}

// stretchAt counts the lines, from the first, that could be one table. It is at least one.
func stretchAt(lines []line) int {
	if len(lines[0]) < 2 || len(lines[0]) > maxColumns {
		return 1
	}
	row, widest, usual := 0, lines[0], 0.0 // the last line of several phrases, the one of most, and the largest pitch
	for i := 1; i < len(lines); i++ {
		l, pitch := lines[i], lines[i].pitch(lines[i-1])
		apart := usual > 0 && pitch > 1.4*usual
		outdented := lines[i-1][0].x.hi < widest[0].x.lo // as a sentence is beside a centred table
		switch {
		case pitch > 5, len(l) > maxColumns, apart && pitch > 3 && !l.hasValues():
			return i
		case len(l) == 1 && i > row+1 && l.bridges(widest):
			return i
		case len(l) == 1:
			continue
		case (i > row+1 && (lines[i-1].bridges(widest) || outdented && !l.hasValues()) || apart) && !l.alignsWith(widest) && !l.alignsWith(lines[row]):
			return i
		case (i > row+1 || apart) && !l.hasValues() && len(l) >= len(lines[row]) && (lines[row].hasValues() || lines[i-1].bridges(widest)):
			return i // the header of another table
		}
		if row, usual = i, max(usual, pitch); len(l) >= len(widest) {
			widest = l
		}
	}
	return len(lines)
}

// bridges reports whether the line's first phrase runs across a gap of another line.
func (l line) bridges(other line) bool {
	return count(other, func(p *phrase) bool { return p.x.overlaps(l[0].x) }) > 1
}

func (l line) alignsWith(other line) bool {
	return len(l) <= maxColumns && count(l, func(p *phrase) bool {
		return slices.ContainsFunc(other, func(q *phrase) bool { return p.x.alignsWith(q.x) })
	}) >= max(2, len(l)-1)
}

// tableIn claims a table among lines[start:end], and returns the index of the line after it, or zero.
func (f *tableFinder) tableIn(lines []line, start, end int) int {
	const tries = 8 // at finding the header below other text; each takes a pass over the lines
	for first, tried := start, 0; first < end && tried < tries; first++ {
		if len(lines[first]) < 2 {
			continue
		}
		var t *table
		if first-start < tries {
			t = f.continuation(lines[first:end])
		}
		if t == nil && canHead(lines[first]) {
			tried++
			t = f.alignedTable(lines[max(0, first-1):first], lines[first:end])
		}
		if t != nil {
			f.claim(t)
			for f.owners[lines[end-1][0].order] != t {
				end--
			}
			return end
		}
	}
	return 0
}

// canHead tells a line that may name columns from one of prose, a list, a form or a program.
func canHead(l line) bool {
	labels := count(l, (*phrase).isLabel)
	return (labels == 0 || labels == len(l)) && !l[0].isMarker() && !l.isCode() && !slices.ContainsFunc(l, func(p *phrase) bool {
		spaces := strings.Count(p.text, " ")
		return p.isField() || spaces > 7 || spaces > 3 && p.startsLow()
	})
}

// continuation reads lines in the columns of the open table, since they may leave some empty.
func (f *tableFinder) continuation(lines []line) *table {
	if f.open == nil || boxAround(lines[0]).y.lo > f.textStart {
		return nil
	}
	t := &table{columns: f.open.columns}
	if first := cellsOf(lines[0], t.columns); len(first) < len(lines[0]) || slices.ContainsFunc(first, isMerged) {
		return nil
	}
	if t.fill(lines, f.horizontal); !t.isAligned() || !f.continues(t) {
		return nil
	}
	return t
}

// alignedTable reads lines as a table that starts with its header, or returns nil. above holds the
// line before them, if any.
func (f *tableFinder) alignedTable(above, lines []line) *table {
	n := headerLines(lines)
	if n == len(lines) {
		return nil
	}
	names, all := namesIn(lines[:n])
	body := splitAtEdges(lines[n:], names)
	t := &table{columns: columnsOf(all, body)}
	if len(t.columns) < 2 || len(t.columns) > maxColumns || !t.name(above, lines[:n], names) {
		return nil
	}
	if t.fill(body, f.horizontal); len(t.body) == 0 || !t.isAligned() || t.isForm() || !t.readsAsTable() {
		return nil
	}
	return t
}

// fill makes the body, without the text that follows the last row.
func (t *table) fill(lines []line, horizontal rules) {
	// Text on its own is a row if it lines up with a column. In the first, only an amount is.
	isRow := func(p *phrase) bool {
		start, end := covered(t.columns, p.x)
		return (p.isAmount() || start > 0 && end == start+1 && !isPageNote(p)) && t.columns[start].alignsWith(p.x)
	}
	end := len(lines)
	for end > 0 && len(lines[end-1]) == 1 && !lines[end-1].hasValues() && !isRow(lines[end-1][0]) {
		end--
	}
	for end > 0 && end < len(lines) && t.fitsColumn(lines[end][0]) {
		end++ // it may be the rest of a cell
	}
	t.body = rowsOf(lines[:end], t.columns, horizontal)
	for len(t.body) > 0 && len(last(t.body)) == 1 && !isRow(last(t.body)[0].phrases[0]) {
		t.body = t.body[:len(t.body)-1]
	}
}

// fitsColumn reports whether a phrase is in one column, and starts no further left than its text can.
func (t *table) fitsColumn(p *phrase) bool {
	start, end := covered(t.columns, p.x)
	return end == start+1 && (p.x.lo > t.columns[start].lo || t.columns[start].alignsWith(p.x))
}

func isMerged(c cell) bool { return c.end > c.start+1 }
