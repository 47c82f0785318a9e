package content

import (
	"cmp"
	"fmt"
	"slices"
)

// maxCells bounds a file's tables with their merged cells written out.
const maxCells = 10_000_000

var errTooManyCells = fmt.Errorf("has tables of more than %d cells; split it into several files", maxCells)

// A grid is a table with each cell in its places.
type grid struct {
	rows   []Row
	places [][]*box // by row and column; nil, or cut short, where no cell is
	width  int
}

// A box is a cell in a grid. A merged cell is one box in several places.
type box struct {
	text  string
	label bool
}

var noBox = new(box)

func (g grid) at(x, y int) *box {
	if y >= len(g.places) || x < 0 || x >= len(g.places[y]) || g.places[y][x] == nil {
		return noBox
	}
	return g.places[y][x]
}

// from returns the grid without its first rows.
func (g grid) from(y int) grid { return grid{g.rows[y:], g.places[y:], g.width} }

// isBanner reports whether one cell fills a row, as the label of the rows below it does.
func (g grid) isBanner(y int) bool { return g.at(0, y) != noBox && g.at(0, y) == g.at(g.width-1, y) }

// layOut puts cells in their places. Past a limit it sets Err, and returns no rows.
func (b *Builder) layOut(rows []Row) grid {
	places := make([][]*box, len(rows))
	var starts []int // the columns in which a cell starts
	for y, row := range rows {
		x := 0
		for _, cell := range row.Cells {
			for x < len(places[y]) && places[y][x] != nil {
				x++
			}
			end, bottom := x+min(max(cell.Columns, 1), maxCells+1), y+min(max(cell.Rows, 1), len(rows)-y)
			filling := &box{text: b.cellText(cell), label: cell.Label}
			for below := y; below < bottom; below++ {
				if !b.spendCells(end - min(x, len(places[below]))) {
					return grid{}
				}
				places[below] = append(places[below], make([]*box, max(0, end-len(places[below])))...)
				for at := x; at < end; at++ {
					places[below][at] = cmp.Or(places[below][at], filling)
				}
			}
			starts, x = append(starts, x), end
		}
	}
	slices.Sort(starts)
	return b.narrow(grid{rows: rows, places: places}, slices.Compact(starts))
}

// narrow keeps only the given columns. The others come of a span that is wider than its
// table, which is a common way to say "the whole row".
func (b *Builder) narrow(g grid, columns []int) grid {
	g.width = len(columns)
	for y, row := range g.places {
		kept := row[:0]
		for _, x := range columns {
			if x < len(row) {
				kept = append(kept, row[x])
			}
		}
		if g.places[y] = kept; !b.spendCells(g.width - len(kept)) {
			return grid{}
		}
	}
	return g
}

func (b *Builder) spendCells(n int) bool {
	if b.cells += n; b.cells > maxCells {
		b.Err = cmp.Or(b.Err, errTooManyCells)
	}
	return b.Err == nil
}

// spend counts text before it is copied into a row, since merged and nested cells multiply it.
func (b *Builder) spend(bytes int) bool {
	if b.copied += bytes; b.copied > MaxTextBytes {
		b.Err = cmp.Or(b.Err, ErrTooMuchText)
	}
	return b.Err == nil
}
