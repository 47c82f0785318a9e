package pdf

import (
	"slices"
	"strings"
	"unicode"
)

// An openTable is a table that ended its page, and so may go on without its header on the next.
type openTable struct {
	names   []string
	columns []span
	numeric []bool          // for each column
	full    bool            // it reached the foot of the page
	above   map[string]bool // the text above it, which the next page may repeat as its running head
}

// maxFooterLines is how many lines can follow a table that goes on.
const maxFooterLines = 3

// lastTable returns the table with which the page ends, or nil.
func (f *tableFinder) lastTable() *openTable {
	t := f.loneHeader()
	var bottom float64
	if t != nil {
		bottom = boxAround(t.phrases()).y.hi + 2*t.header[0].phrases[0].size
	}
	for _, p := range f.phrases {
		if owner := f.owners[p.order]; owner != nil && (t == nil || p.y.hi > bottom) {
			t, bottom = owner, p.y.hi
		}
	}
	if t == nil {
		return nil
	}
	open := &openTable{names: t.names(), columns: t.columns, above: map[string]bool{}, full: bottom > f.height.hi-f.height.length()/4}
	var below []*phrase
	for _, p := range f.free() {
		switch {
		case p.y.hi <= bottom:
			open.above[lettersIn(p.text)] = true
		case p.y.hi < f.height.hi-f.height.length()/8 && !isPageNote(p):
			return nil
		default:
			below = append(below, p)
		}
	}
	if len(linesOf(below)) > maxFooterLines {
		return nil
	}
	for x, column := range t.byColumn() {
		open.numeric = append(open.numeric, isNumeric(column) || len(t.body) == 0 && x > 0 || t.carried != nil && f.open.numeric[x])
	}
	return open
}

// loneHeader returns a table with no body, if the page ends with a line that could be its header.
func (f *tableFinder) loneHeader() *table {
	lines := linesOf(f.bodyText())
	for _, l := range slices.Backward(lines[max(0, len(lines)-2):]) {
		if len(l) > 2 && len(l) <= maxColumns && canHead(l) && !l.hasValues() && l[0].y.hi > f.height.hi-f.height.length()/4 {
			t := &table{columns: columnsOf(l, nil)}
			t.header = cellsOf(l, t.columns)
			return t
		}
	}
	return nil
}

// lettersIn drops what changes in a running head from page to page.
func lettersIn(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}

func isPageNote(p *phrase) bool {
	letters := lettersIn(p.text)
	return letters == "" || letters == "page" || letters == "page of" || strings.Contains(letters, "continued")
}

// textStart returns how far down the page its first text is, below any running head.
func (o *openTable) textStart(phrases []*phrase, height span) float64 {
	for _, l := range linesOf(phrases) {
		// The end of a cell, or a row of one cell, can come first. Figures will show if the table goes on.
		start, end := overlapped(o.columns, l[0].x)
		if len(l) == 1 && end == start+1 && o.full && slices.Contains(o.numeric, true) {
			continue
		}
		for _, p := range l {
			if p.y.hi > height.lo+height.length()/13 && !o.above[lettersIn(p.text)] && !isPageNote(p) {
				return p.y.hi
			}
		}
	}
	return height.hi
}

// continues gives t the header of the open table, if it is more of that table. All of t is body so far.
func (f *tableFinder) continues(t *table) bool {
	if f.open == nil || len(t.body) == 0 || len(t.columns) != len(f.open.columns) {
		return false
	}
	shift := t.columns[0].lo - f.open.columns[0].lo // facing pages have different margins
	for x, column := range f.open.columns {
		if !t.columns[x].alignsWith(span{column.lo + shift, column.hi + shift}) && t.columns[x].union(column) != t.columns[x] {
			return false
		}
	}
	if !f.open.takes(t.body[0]) || boxAround(t.phrases()).y.lo > f.textStart {
		return false
	}
	t.carried = f.open.names
	return true
}

// takes reports whether a row is one of values, and no header of its own.
func (o *openTable) takes(row []cell) bool {
	var underNumbers line
	repeated := 0
	for _, c := range row {
		if o.numeric[c.start] {
			underNumbers = append(underNumbers, c.phrases...)
		}
		if text := c.text(); text != "" && (o.names[c.start] == text || strings.HasPrefix(o.names[c.start], text+" ")) {
			repeated++
		}
	}
	switch {
	case 2*repeated > len(row):
		return false
	case len(underNumbers) > 0:
		return underNumbers.hasValues()
	}
	// Words could as well start a new table, unless they leave a column unnamed or the old one ran out of room.
	return o.full || len(row) > 1 && len(row) < len(o.names) && row[0].start == 0 && !slices.ContainsFunc(row, isMerged)
}
