package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	// A table is aligned a block of rows at a time, so a long one needs no more memory.
	blockRows    = 1000
	maxCellWidth = 64
	// In a narrow window the other columns shrink, each to minColumnWidth at least,
	// until the last column has minLastWidth.
	minColumnWidth = 12
	minLastWidth   = 16
)

// A Table writes aligned rows to standard output. On a terminal, the last column
// is cut to fit the window, and then the widest of the others.
type Table struct {
	header []string // nil once it is written
	widths []int
	rows   [][]string
}

// NewTable starts a table. One with no rows prints nothing.
func NewTable(header ...string) *Table {
	return &Table{header: header, widths: make([]int, len(header))}
}

// Row adds a row with a cell for each column.
func (t *Table) Row(cells ...any) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		width := maxCellWidth
		if i == len(cells)-1 {
			width = 0
		}
		if painted, ok := cell.(Painted); ok {
			row[i] = string(painted)
		} else {
			row[i] = OneLine(fmt.Sprint(cell), width)
		}
	}
	if t.rows = append(t.rows, row); len(t.rows) == blockRows {
		return t.Flush()
	}
	return nil
}

// Flush writes the rows so far.
func (t *Table) Flush() error {
	if len(t.rows) == 0 {
		return nil
	}
	for _, row := range append(slices.Clip(t.rows), t.header) {
		for i := range row {
			t.widths[i] = max(t.widths[i], ansi.StringWidth(row[i]))
		}
	}
	var out strings.Builder
	window := Width(os.Stdout)
	t.shrinkToFit(window)
	if t.header != nil {
		out.WriteString(Dim.Paint(os.Stdout, t.line(t.header, window)) + "\n")
	}
	for _, row := range t.rows {
		out.WriteString(t.line(row, window) + "\n")
	}
	t.header, t.rows = nil, t.rows[:0]
	_, err := os.Stdout.WriteString(out.String())
	return err
}

// shrinkToFit narrows the widest columns until the last has some room in the window.
func (t *Table) shrinkToFit(window int) {
	others := t.widths[:len(t.widths)-1]
	over := min(t.widths[len(others)], minLastWidth) - window
	for _, width := range others {
		over += width + 2
	}
	for ; window > 0 && over > 0 && len(others) > 0 && slices.Max(others) > minColumnWidth; over-- {
		others[slices.Index(others, slices.Max(others))]--
	}
}

func (t *Table) line(row []string, window int) string {
	var b strings.Builder
	for i, cell := range row[:len(row)-1] {
		cell = ansi.Truncate(cell, t.widths[i], "…")
		b.WriteString(cell + strings.Repeat(" ", t.widths[i]-ansi.StringWidth(cell)+2))
	}
	line := strings.TrimRight(b.String()+row[len(row)-1], " ")
	if window > 0 {
		return ansi.Truncate(line, window, "…")
	}
	return line
}
