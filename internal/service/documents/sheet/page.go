package sheet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A page is a sheet's cells, sorted into tables and the loose text around them.
type page struct {
	name   string
	tables []table
	loose  []row
}

// newPage finds the tables in rows, to go with those that the file defines.
func newPage(name string, rows []row, defined []table) *page {
	p := &page{name: name, tables: defined}
	all := regions(rows, 0)
	for _, region := range all {
		t, loose := tableIn(region)
		if t.rows == nil {
			t, loose = listIn(region, len(all) == 1 && len(defined) == 0)
		}
		if t.rows != nil {
			p.tables = append(p.tables, t)
		}
		p.loose = append(p.loose, loose...)
	}
	slices.SortStableFunc(p.tables, func(a, b table) int { return byPosition(a.rows[0], b.rows[0]) })
	slices.SortStableFunc(p.loose, byPosition)
	return p
}

func byPosition(a, b row) int { return cmp.Or(a.number-b.number, a.start()-b.start()) }

// write adds a segment for each table, and then one for the loose text.
func (p *page) write(out *content.Builder) {
	start := func(rows bool, titles ...string) {
		out.Start(content.Segment{Part: "sheet " + p.name, Unit: blackboard.UnitRow, Rows: rows, Titles: append([]string{p.name}, titles...)})
	}
	var (
		titles titles
		notes  []row
		doubts []int
	)
	for _, t := range p.tables {
		cols := columnsOf(t.rows)
		start(true, titles.next(p.takeTitle(t.rows[0].number, cols[0], cols[len(cols)-1]))...)
		notes = append(notes, t.write(out, cols)...)
		doubts = append(doubts, t.possibleHeaders()...)
	}
	if len(doubts) > 0 {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the gap above row %s of sheet %q; if another table starts there, make its header bold or leave two blank rows",
			prose.ListFew(doubts), p.name))
	}
	p.loose = append(p.loose, notes...)
	slices.SortStableFunc(p.loose, byPosition)
	start(false)
	for _, r := range p.loose {
		out.Add(content.Block{Text: lineOf(r), First: r.number, Last: r.number})
	}
}

// takeTitle returns the title of a table and removes it from the loose text. Of the lines
// close above the table, that is the nearest that is emphasised, or else the highest.
func (p *page) takeTitle(top, left, right int) string {
	var title *cell
	end, _ := searchRows(p.loose, top)
	for i := end - 1; i >= max(0, end-nearRows) && top <= p.loose[i].number+p.loose[i].height+3; i-- {
		r := p.loose[i]
		from, _ := r.search(left)
		if r.lone() && r.end() >= left { // which may start in the margin
			from = 0
		}
		to, _ := r.search(right + 1)
		if from >= to {
			continue
		}
		c := &r.cells[from]
		if to-from > 1 {
			break
		}
		if top = r.number; c.hidden || c.mergedFrom > 0 || c.isNote() || c.kind() == number {
			continue
		}
		if title = c; c.emphasised {
			break
		}
	}
	if title == nil {
		return ""
	}
	title.hidden = true
	return title.text
}

// lineOf writes a row that is in no table. A label and its value read as a table's cell does.
func lineOf(r row) string {
	cells := slices.DeleteFunc(slices.Clone(r.cells), func(c cell) bool { return c.hidden || c.mergedFrom > 0 && r.lone() })
	// Headings that stand apart are no label and value.
	pair := len(cells) == 2 && cells[0].isWords() && (r.hasNeighbours() || !cells[1].isWords())
	var line strings.Builder
	for i, c := range cells {
		switch {
		case i == 0:
		case strings.HasSuffix(cells[i-1].text, ":"):
			line.WriteString(" ")
		case pair || i%2 == 1 && r.isForm():
			line.WriteString(": ")
		default:
			line.WriteString(" | ")
		}
		line.WriteString(c.text)
	}
	return line.String()
}

// write adds the table's rows, and returns those that are notes. A row that only labels the
// rows beneath it becomes their cell "section", up to the next blank row.
func (t table) write(out *content.Builder, cols []int) (notes []row) {
	names, section := t.names(cols), ""
	for i := t.headerRows; i < len(t.rows) && out.Err == nil; i++ {
		r := t.rows[i]
		if i > 0 && !r.follows(t.rows[i-1]) && !t.isAside(i-1, cols) {
			section = ""
		}
		switch {
		case !t.isAside(i, cols):
			fields := fieldsOfRow(r, cols, names)
			if section != "" && len(fields) > 0 {
				fields = slices.Insert(fields, 0, rowtext.Cell{Name: names[len(cols)], Value: section}.String())
			}
			out.Add(content.Block{Text: strings.Join(fields, "\n"), First: r.number, Last: r.number})
		case r.cells[0].isNote() || r.cells[0].hidden || i+1 == len(t.rows) || t.isAside(i+1, cols):
			notes = append(notes, r)
		default:
			section = r.cells[0].text
		}
	}
	return notes
}

// possibleHeaders returns the numbers of the rows that are read as data, but may start another table.
func (t table) possibleHeaders() (numbers []int) {
	for i := t.headerRows + 1; i < len(t.rows) && !t.defined; i++ {
		if !t.rows[i].follows(t.rows[i-1]) && mayStartTable(t.rows[0], t.rows[t.headerRows:i], t.rows[i:]) {
			numbers = append(numbers, t.rows[i].number)
		}
	}
	return numbers
}

// names returns the name of each column, and then that of the section.
func (t table) names(cols []int) []string {
	names := make([]string, len(cols))
	if t.headerRows > 0 {
		names = newHeader(t.rows, t.headerRows, cols).names()
	}
	for x, name := range names {
		names[x] = cmp.Or(strings.TrimRight(name, ": "), unnamed(cols[x]))
	}
	return numbered(append(names, "section"))
}

func unnamed(col int) string { return "column " + columnLetters(col) }

// isAside reports whether a row is a label or a note within the table, and no row of data.
func (t table) isAside(i int, cols []int) bool {
	r, c := t.rows[i], t.rows[i].cells[0]
	switch {
	case t.defined || !r.lone() || i < t.headerRows || c.mergedFrom > 0 || c.col > cols[0] && c.span == 0:
		return false
	case c.span > 0 || i == 0:
		return c.kind() != number
	}
	allLabelsAre := i+1 < len(t.rows) && t.rows[i+1].cells[0].emphasised && !t.rows[i+1].lone()
	return c.kind() == words && (c.emphasised && !allLabelsAre || !r.follows(t.rows[i-1]) || i == t.headerRows && t.hasPlainSections())
}

// hasPlainSections reports whether a lone cell opens a group of rows after a blank one. The first
// such label needs no blank row, since it stands beneath the header.
func (t table) hasPlainSections() bool {
	for i := t.headerRows + 1; i+1 < len(t.rows); i++ {
		if r := t.rows[i]; r.lone() && !r.follows(t.rows[i-1]) && t.rows[i+1].follows(r) {
			return true
		}
	}
	return false
}

// fieldsOfRow writes a merged cell in each place that it covers. An amount has its column's
// name only in the first, so that a sum counts it once.
func fieldsOfRow(r row, cols []int, names []string) (fields []string) {
	if !slices.ContainsFunc(r.cells, func(c cell) bool { return c.mergedFrom == 0 }) {
		return nil
	}
	size, leading := 0, true // leading: only merged cells so far, as in an outline of labels
	for _, c := range r.cells {
		first, _ := slices.BinarySearch(cols, c.col)
		for x := first; x < len(cols) && cols[x] <= c.lastCol() && !c.hidden && size <= blackboard.MaxEntryBytes; x++ {
			if x > first && names[x] == unnamed(cols[x]) {
				break
			}
			field := rowtext.Cell{Name: names[x], Value: c.text}
			if (x > first || c.mergedFrom > 0) && isAmount(c, first == 0, leading) {
				field.Name += " (merged)"
				field.Value += fmt.Sprintf(", shared with %s in row %d", names[first], cmp.Or(c.mergedFrom, r.number))
			}
			fields, size = append(fields, field.String()), size+len(field.Name)+len(field.Value)
		}
		leading = leading && c.mergedFrom > 0
	}
	return fields
}

// isAmount reports whether a merged cell is a figure to add up, and not a label such as
// a year or an order's number.
func isAmount(c cell, firstColumn, leading bool) bool {
	switch c.kind() {
	case year:
		return !leading
	case number:
		return !firstColumn || !allDigits(c.text)
	}
	return false
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
