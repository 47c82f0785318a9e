package content

import (
	"fmt"
	"slices"
	"strings"
)

// A Row is a row of a table that stands within a text.
type Row struct {
	Cells       []Cell // from the left, without those that a cell above covers
	Header      bool   // the file says that it names the columns
	First, Last int    // its position
}

// A Cell is a table's cell. Zero Columns or Rows count as one.
type Cell struct {
	Text          string
	Columns, Rows int // how many it spans
}

// maxCells bounds a table with its merged cells written out.
const maxCells = 10_000_000

// AddTable appends a table as Markdown writes one, so that a passage cut from it repeats the
// header. A merged cell is written in each place that it covers, and an empty one keeps its place.
func (b *Builder) AddTable(rows []Row) {
	grid, ok := layOut(rows)
	if !ok {
		b.Err = fmt.Errorf("has a table of more than %d cells; split it", maxCells)
		return
	}
	width := 0
	for _, places := range grid {
		width = max(width, len(places))
	}
	for len(rows) > 0 && len(rows[0].Cells) == 1 && len(grid[0]) == width { // a caption, or a table of one column
		b.Add(Block{Text: rows[0].Cells[0].Text, First: rows[0].First, Last: rows[0].Last})
		rows, grid = rows[1:], grid[1:]
	}
	if len(rows) == 0 {
		return
	}
	n := headerRows(rows, grid)
	var headings [][]string
	for _, places := range grid[:n] {
		headings = append(headings, textsOf(places, width))
	}
	header := tableLine(ColumnNames(headings))
	if n < len(rows) {
		header += "\n" + strings.Repeat("|---", width) + "|"
	}
	b.Add(Block{Text: header, First: rows[0].First, Last: rows[n-1].Last})
	for i := n; i < len(rows) && b.Err == nil; i++ {
		texts := textsOf(grid[i], width)
		if len(rows[i].Cells) == 1 && rows[i].Cells[0].Columns == width { // the label of the rows below
			clear(texts[1:])
		}
		if slices.ContainsFunc(texts, func(text string) bool { return text != "" }) {
			b.Add(Block{Text: tableLine(texts), First: rows[i].First, Last: rows[i].Last, Continues: true})
		}
	}
}

// layOut returns the cell that covers each place, or nil where none does.
func layOut(rows []Row) (grid [][]*Cell, ok bool) {
	grid, width := make([][]*Cell, len(rows)), 0
	for y, row := range rows {
		x := 0
		for i := range row.Cells {
			cell := &row.Cells[i]
			for x < len(grid[y]) && grid[y][x] != nil {
				x++
			}
			end := x + min(max(cell.Columns, 1), maxCells+1)
			if width = max(width, end); width*len(rows) > maxCells {
				return nil, false
			}
			for below := y; below < len(rows) && below-y < max(cell.Rows, 1); below++ {
				grid[below] = append(grid[below], make([]*Cell, max(0, end-len(grid[below])))...)
				for at := x; at < end; at++ {
					grid[below][at] = cell
				}
			}
			x = end
		}
	}
	return grid, true
}

// headerRows counts the rows that name the columns: those that the file marks, or the first,
// and then any that divides the merged headings above it and names nothing else.
func headerRows(rows []Row, grid [][]*Cell) int {
	n := 1
	for n < len(rows)-1 && (rows[n-1].Header && rows[n].Header || divides(grid[n-1], grid[n])) {
		n++
	}
	return n
}

func divides(above, below []*Cell) (divided bool) {
	for x, cell := range below[:min(len(above), len(below))] {
		switch heading := above[x]; {
		case cell == nil || heading == nil || cell == heading || cell.Text == "" || heading.Text == "":
		case heading.Columns > max(cell.Columns, 1):
			divided = true
		default:
			return false
		}
	}
	return divided
}

func textsOf(places []*Cell, width int) []string {
	texts := make([]string, width)
	for x, cell := range places {
		if cell != nil {
			texts[x] = cell.Text
		}
	}
	return texts
}

// ColumnNames joins the rows of a header, in which a merged heading stands in each of its places.
// "Sales" above "May" gives "Sales May".
func ColumnNames(header [][]string) []string {
	var names []string
	for y, row := range header {
		names = append(names, make([]string, max(0, len(row)-len(names)))...)
		for x, heading := range row {
			if y == 0 || x >= len(header[y-1]) || heading != header[y-1][x] {
				names[x] = strings.Join(strings.Fields(names[x]+" "+heading), " ")
			}
		}
	}
	return names
}

func tableLine(texts []string) string {
	var line strings.Builder
	for _, text := range texts {
		if line.WriteString("| "); text != "" {
			line.WriteString(strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "|", `\|`) + " ")
		}
	}
	return line.String() + "|"
}
