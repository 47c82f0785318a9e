package pdf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A table is phrases shared out among columns and rows.
type table struct {
	columns []span
	header  []cell   // a column is named by all that cover it
	body    [][]cell // by row, from the left; empty cells are left out
	carried []string // the names of the columns, if they are from an earlier page
}

// A cell covers the columns from start up to end, and extraRows below its own.
type cell struct {
	start, end, extraRows int
	phrases               []*phrase // in the order of reading
}

func (c cell) text() string {
	var pieces []piece
	for _, p := range c.phrases {
		first := p.pieces[0]
		if first.before = " "; len(pieces) > 0 && (last(pieces).broken || isUnspaced(last(pieces).text) && isUnspaced(first.text)) {
			first.before = ""
		}
		pieces = append(append(pieces, first), p.pieces[1:]...)
	}
	if len(pieces) > 0 && last(pieces).broken { // no word goes on, so the hyphen is meant, as in "A-"
		pieces[len(pieces)-1].text += "-"
	}
	return strings.TrimSpace(textOf(pieces))
}

func phrasesIn(cells []cell) (phrases line) {
	for _, c := range cells {
		phrases = append(phrases, c.phrases...)
	}
	return phrases
}

func (t *table) phrases() []*phrase { return phrasesIn(append(slices.Concat(t.body...), t.header...)) }

// byColumn returns the phrases of the body's cells that cover one column each.
func (t *table) byColumn() [][]*phrase {
	columns := make([][]*phrase, len(t.columns))
	for _, c := range slices.Concat(t.body...) {
		if c.end == c.start+1 {
			columns[c.start] = append(columns[c.start], c.phrases...)
		}
	}
	return columns
}

func isNumeric(column []*phrase) bool {
	return 2*count(column, (*phrase).isAmount) > count(column, func(p *phrase) bool { return p.text != "" })
}

func (t *table) names() []string {
	if t.carried != nil {
		return t.carried
	}
	names := make([]string, len(t.columns))
	for _, c := range t.header {
		for x := c.start; x < c.end; x++ {
			names[x] = strings.TrimSpace(names[x] + " " + c.text())
		}
	}
	return names
}

// named counts the columns that have a name.
func (t *table) named() int { return count(t.names(), func(name string) bool { return name != "" }) }

// rows writes the table out, with a header of one row and with its empty cells.
func (t *table) rows() []content.Row {
	rows := []content.Row{{Header: true}}
	for _, name := range t.names() {
		rows[0].Cells = append(rows[0].Cells, content.Cell{Text: name})
	}
	coveredUntil := make([]int, len(t.columns)) // the row at which each column is free again
	for y, cells := range t.body {
		var row content.Row
		for x := 0; x < len(t.columns); x++ {
			switch {
			case len(cells) > 0 && cells[0].start == x:
				c := cells[0]
				row.Cells = append(row.Cells, content.Cell{Text: c.text(), Columns: c.end - c.start, Rows: 1 + c.extraRows})
				for covered := c.start; covered < c.end; covered++ {
					coveredUntil[covered] = y + 1 + c.extraRows
				}
				cells = cells[1:]
			case coveredUntil[x] <= y:
				row.Cells = append(row.Cells, content.Cell{})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// cellsOf puts phrases into columns. Those that share a column share a cell.
func cellsOf(phrases []*phrase, columns []span) (cells []cell) {
	var single []cell
	for _, p := range phrases {
		start, end := covered(columns, p.x)
		single = append(single, cell{start: start, end: end, phrases: []*phrase{p}})
	}
	slices.SortStableFunc(single, func(a, b cell) int { return cmp.Compare(a.start, b.start) })
	for _, c := range single {
		if n := len(cells) - 1; n >= 0 && c.start < cells[n].end {
			cells[n].end, cells[n].phrases = max(cells[n].end, c.end), append(cells[n].phrases, c.phrases...)
		} else {
			cells = append(cells, c)
		}
	}
	return cells
}

// rowsOf groups lines into rows where no rule does so. A row has several lines if a cell wraps.
func rowsOf(lines []line, columns []span, horizontal rules) (rows [][]cell) {
	var pitches []float64 // above the lines that surely start a row
	for i := 1; i < len(lines); i++ {
		if l := lines[i]; len(l) > 1 && (l.hasValues() || l[0].x.lo < columns[0].hi && !l[0].startsLow()) {
			pitches = append(pitches, l.pitch(lines[i-1]))
		}
	}
	slices.Sort(pitches)
	tight := 0.9 // lines closer than this are in one row
	if len(pitches) > 0 {
		tight = max(tight, min(1.6, 0.87*pitches[len(pitches)/2]))
	}
	for row := range runs(lines, func(row []line, next line) bool {
		above := last(row)
		pitch := next.pitch(above)
		switch {
		case pitch < 0.9:
			return true
		case pitch > 1.6, horizontal.cross(span{above[0].baseline + 0.2*above.size(), next[0].y.lo + 1}, next[0].x.middle()):
			return false
		case next.hasValues():
			return pitch < tight && !slices.ContainsFunc(row[max(0, len(row)-8):], line.hasValues)
		}
		aside := len(next) == 1 && next[0].x.lo > columns[0].hi // such as a reference below a payee
		return pitch < tight || aside && row[0].hasValues() || next.carriesOn(above) && (len(next) < len(row[0]) || !row[0][0].startsLow())
	}) {
		rows = append(rows, cellsOf(slices.Concat(row...), columns))
	}
	return rows
}

// carriesOn judges by its words whether a line holds the rest of cells in the line above: each of its
// phrases starts in mid-sentence, below one that is long enough to have wrapped.
func (l line) carriesOn(above line) bool {
	return len(l) <= len(above) && len(l) <= maxColumns && !slices.ContainsFunc(l, func(p *phrase) bool {
		return !p.startsLow() || !slices.ContainsFunc(above, func(q *phrase) bool {
			return q.x.overlaps(p.x) && (strings.Contains(q.text, " ") || last(q.pieces).broken || q.x.length() > 5*q.size)
		})
	})
}
