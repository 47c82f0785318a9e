package content

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxTableSize bounds the rows and cells of one table together, for the readers that hold them
// in memory until it ends.
const MaxTableSize = 2_000_000

// ErrLargeTable means that a table is past MaxTableSize.
var ErrLargeTable = fmt.Errorf("has a table of more than %d rows and cells; split it", MaxTableSize)

// A Row is a row of a table that stands within a text.
type Row struct {
	Cells       []Cell // from the left, without those that a cell above covers
	Header      bool   // the file says that it names the columns
	NoHeader    bool   // the file says that its table has no such row
	Layout      bool   // the file says that its table only arranges text
	First, Last int    // its position
}

// A Cell is a table's cell. Zero Columns or Rows count as one.
type Cell struct {
	Text          string
	Parts         []Part // in place of Text, in a format whose cells hold paragraphs and tables
	Columns, Rows int    // how many it spans
	Label         bool   // it is set as a heading is, such as in bold
}

// A Part is a block, or else a table.
type Part struct {
	Block
	Table []Row
}

// AddParts appends blocks and tables.
func (b *Builder) AddParts(parts ...Part) {
	for _, part := range parts {
		b.Add(part.Block)
		b.AddTable(part.Table)
	}
}

// AddTable appends a table as Markdown writes one, so that a passage cut from it repeats the
// header. A merged cell is written in each place that it covers, and an empty one keeps its place.
// A table that only arranges text on a page is appended as that text.
func (b *Builder) AddTable(rows []Row) {
	switch {
	case len(rows) == 0 || b.Err != nil:
	case isLayout(rows):
		b.addLayout(rows)
	default:
		b.addData(rows)
	}
}

func (b *Builder) addData(rows []Row) {
	g := b.layOut(rows)
	for ; g.startsWithCaption(); g = g.from(1) {
		b.addCells(g.rows[0])
	}
	if len(g.rows) == 0 {
		return
	}
	g.mergeHeadings()
	n := g.headerRows()
	b.addHeader(g, n)
	for y := n; y < len(g.rows) && b.Err == nil; y++ {
		if texts := b.texts(g, y); slices.ContainsFunc(texts, isText) {
			b.Add(Block{Text: tableLine(texts), First: g.rows[y].First, Last: g.rows[y].Last, Continues: y > 0})
		}
	}
}

// addHeader appends the first n rows as a header. A table that follows another directly always
// gets one, with its rule, or its rows would be taken for more of the other's.
func (b *Builder) addHeader(g grid, n int) {
	blocks := b.Segments[len(b.Segments)-1].Blocks
	followsTable := len(blocks) > 0 && strings.HasPrefix(blocks[len(blocks)-1].Text, "|")
	names := b.columnNames(g, n)
	for x := 0; n == 0 && followsTable && x < g.width; x++ {
		names = append(names, "Column "+strconv.Itoa(x+1))
	}
	if names == nil {
		return
	}
	header := tableLine(names)
	if n < len(g.rows) || followsTable {
		header += "\n" + strings.Repeat("|---", g.width) + "|"
	}
	b.Add(Block{Text: header, First: g.rows[0].First, Last: g.rows[max(n-1, 0)].Last})
}

// addCells appends what a row holds as ordinary text.
func (b *Builder) addCells(row Row) {
	for _, cell := range row.Cells {
		b.Add(Block{Text: cell.Text, First: row.First, Last: row.Last})
		b.AddParts(cell.Parts...)
	}
}

func isText(text string) bool { return text != "" }

// texts returns the text in each place of a row.
func (b *Builder) texts(g grid, y int) []string {
	texts := make([]string, g.width)
	for x := range texts {
		if texts[x] = g.at(x, y).text; !b.spend(len(texts[x])) {
			return nil
		}
		if g.isBanner(y) {
			break
		}
	}
	return texts
}

func (b *Builder) columnNames(g grid, headerRows int) []string {
	headings := make([][]string, headerRows)
	for y := range headings {
		headings[y] = b.texts(g, y)
		for x, text := range headings[y] {
			headings[y][x] = strings.ReplaceAll(text, "\n", " ") // a heading is wrapped, and is no list
		}
	}
	return ColumnNames(headings)
}

// ColumnNames joins the rows of a header, in which a merged heading stands in each of its places.
// "Sales" above "May" gives "Sales May".
func ColumnNames(header [][]string) []string {
	var names []string
	for y, row := range header {
		names = append(names, make([]string, max(0, len(row)-len(names)))...)
		for x, heading := range row {
			if y == 0 || x >= len(header[y-1]) || heading != header[y-1][x] {
				names[x] = oneLine(names[x] + " " + heading)
			}
		}
	}
	return names
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// cellText returns a line for each line of a cell's paragraphs, and for each row of its tables.
func (b *Builder) cellText(cell Cell) string {
	lines := []string{oneLine(cell.Text)}
	for _, part := range cell.Parts {
		for line := range strings.Lines(part.Text) {
			lines = append(lines, oneLine(line))
		}
		lines = append(lines, b.innerTable(part.Table)...)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// innerTable writes the rows of a table within a cell, where Markdown allows none, as
// "Size: S, Price: 3".
func (b *Builder) innerTable(rows []Row) (lines []string) {
	if len(rows) == 0 {
		return nil
	}
	g := b.layOut(rows)
	for ; g.startsWithCaption(); g = g.from(1) {
		lines = append(lines, b.texts(g, 0)...)
	}
	n := 0
	if len(g.rows) > 1 && !isLayout(rows) {
		n = g.headerRows()
	}
	names := b.columnNames(g, n)
	unused := slices.Clone(names)
	for y := n; y < len(g.rows); y++ {
		var values []string
		for x, text := range b.texts(g, y) {
			if text != "" && x < len(names) && names[x] != "" && !g.isBanner(y) && b.spend(len(names[x])) {
				text, unused[x] = names[x]+": "+text, ""
			}
			if text != "" {
				values = append(values, text)
			}
		}
		lines = append(lines, strings.Join(values, ", "))
	}
	return append(lines, unused...)
}

func tableLine(texts []string) string {
	var line strings.Builder
	for _, text := range texts {
		line.WriteString("| ")
		for text != "" {
			var words string
			words, text, _ = strings.Cut(text, "\n")
			line.WriteString(strings.ReplaceAll(words, "|", `\|`))
			if text != "" && !strings.ContainsRune(".,;:!?。", lastRune(words)) { // or "10" above "200" would be one number
				line.WriteByte(';')
			}
			line.WriteByte(' ')
		}
	}
	return line.String() + "|"
}
