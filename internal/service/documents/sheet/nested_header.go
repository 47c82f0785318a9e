package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// maxHeaderRows is how deep headings may be nested.
const maxHeaderRows = 4

// A header is the rows that name a table's columns, with each heading written out in every
// column that it stands over.
type header struct {
	cols []int
	grid [][]cell // by row, then as cols
	body []row    // the first rows beneath it
}

// headerAround returns the bounds of the header that rows[at] is part of. That is the row
// alone, unless it groups the names in the row below or is grouped by the row above.
func headerAround(rows []row, at int) (start, end int) {
	for start = max(0, at-maxHeaderRows+1); start <= at; start++ {
		near := firstFew(rows[start:])
		deepest := min(maxHeaderRows, len(unbroken(near)), len(rows)-start-1)
		for depth := deepest; depth > max(1, at-start); depth-- {
			if h := newHeader(near, depth, columnsOf(near)); h.nests() {
				if len(h.body) > 1 && h.namesRowLabels(h.body[0]) {
					depth++
				}
				return start, start + depth
			}
		}
	}
	return at, at + 1
}

// newHeader lays out the first depth rows over cols.
func newHeader(rows []row, depth int, cols []int) header {
	h := header{cols: cols, grid: make([][]cell, depth), body: firstFew(rows[depth:])}
	for y, r := range rows[:depth] {
		h.grid[y] = make([]cell, len(cols))
		for _, c := range r.cells {
			for x, _ := slices.BinarySearch(cols, c.col); x < len(cols) && cols[x] <= c.lastCol(); x++ {
				h.grid[y][x] = c
			}
		}
	}
	for y, r := range rows[:depth-1] {
		if !slices.ContainsFunc(r.cells, func(c cell) bool { return c.span > 0 }) {
			h.spread(y)
		}
	}
	return h
}

// spread copies each heading of a row into the blanks on its right that have a name beneath
// them. CSV keeps only the first cell of a merged heading.
func (h header) spread(y int) {
	uses := map[string]int{}
	for _, c := range h.grid[y+1] {
		uses[c.text]++
	}
	for x := 1; x < len(h.cols); x++ {
		if h.grid[y][x].text != "" || h.cols[x] != h.cols[x-1]+1 || !h.namedBelow(y, x-1) || !h.namedBelow(y, x) {
			continue
		}
		sameParent := !slices.ContainsFunc(h.grid[:y], func(above []cell) bool { return above[x].text != above[x-1].text })
		// Where a column outside the groups is named in the lower row, so is one such as "Notes" after them.
		outside := h.grid[y][0].text == "" && uses[h.grid[y+1][x].text] == 1 &&
			kindOfColumn(h.body, h.cols[x]) == words && kindOfColumn(h.body, h.cols[x-1]) == number
		if sameParent && !outside {
			h.grid[y][x] = h.grid[y][x-1]
		}
	}
}

func (h header) namedBelow(y, x int) bool {
	return slices.ContainsFunc(h.grid[y+1:], func(below []cell) bool { return below[x].text != "" })
}

// joined returns each column's headings in the first depth rows, as one name.
func (h header) joined(depth int) []string {
	texts := make([][]string, depth)
	for y := range texts {
		texts[y] = make([]string, len(h.cols))
		for x, c := range h.grid[y] {
			texts[y][x] = c.text
		}
	}
	return content.ColumnNames(texts)
}

// names returns a name for each of cols, which is empty where there is no heading.
func (h header) names() []string { return h.joined(len(h.grid)) }

// numbered numbers each name that is used again, so that a query can tell them apart.
func numbered(names []string) []string {
	uses := map[string]int{}
	for i, name := range names {
		folded := strings.ToLower(name)
		if uses[folded]++; uses[folded] > 1 && name != "" {
			names[i] += fmt.Sprintf(" (%d)", uses[folded])
		}
	}
	return names
}

// nests reports whether each row divides the headings above it.
func (h header) nests() bool {
	for y := 1; y < len(h.grid); y++ {
		if !h.evidenceAt(y).divides() {
			return false
		}
	}
	return true
}

// namesRowLabels reports whether r names the first column and nothing else. Pandas writes such
// a row beneath headings that are repeated or merged.
func (h header) namesRowLabels(r row) bool {
	return r.lone() && r.start() == h.cols[0] && !h.namedBelow(-1, 0) && !h.evidenceAt(1).gaps
}

// evidence is what speaks for and against a row being names that divide the headings above it.
// A group is a heading with several names beneath it.
type evidence struct {
	groups int

	merged     bool // the file merges a group's heading across its columns
	gaps       bool // a group's heading is followed by blanks, which would be columns with no name
	emphasised bool // all the names in groups are
	repeats    bool // names come again, so they need their headings to be told apart
	contrast   bool // the names in groups differ in kind from the values beneath them
	labels     bool // the row is only words, and some stand above values of another kind
	stub       bool // the row is blank in a column that the rows beneath all fill

	numbers bool // a group has a number for a name
	twins   bool // a group has one name twice
	clash   bool // the row has a cell under a heading of one column, as a row of data would
	title   bool // the row above is one cell, placed as a title would be
}

func (e evidence) divides() bool {
	switch {
	case e.groups == 0 || e.twins || e.title:
		return false
	case e.merged && (e.emphasised || e.contrast || e.labels), e.gaps && e.groups > 1 && e.labels:
		return true
	case e.clash:
		return e.contrast && (e.repeats || e.stub && e.gaps)
	}
	return e.repeats || e.contrast || !e.numbers && (e.merged || e.stub && e.gaps)
}

func (h header) evidenceAt(y int) evidence {
	e := evidence{emphasised: true, repeats: repeats(h.grid[y])}
	headings, differing, alike := h.joined(y), 0, 0
	for from, to := 0, 0; from < len(headings); from = to {
		for to < len(headings) && headings[to] == headings[from] {
			to++
		}
		switch names := h.namesUnder(y, from, to); {
		case headings[from] == "":
		case len(names) == 0:
			e.stub = e.stub || fills(h.body, h.cols[from])
		case len(names) == 1:
			e.clash = e.clash || to-from == 1
		default:
			first, last := h.grid[y-1][from], h.grid[y-1][to-1]
			e.groups++
			e.merged = e.merged || first.span > 0
			e.gaps = e.gaps || first.span == 0 && first.col == last.col
			e.twins = e.twins || countRepeats(names) > 0
			for _, name := range names {
				e.emphasised = e.emphasised && name.emphasised
				e.numbers = e.numbers || name.kind() == number
				if held := kindOfColumn(h.body, name.col); name.standsOut(held) {
					differing++
				} else if held != missing {
					alike++
				}
			}
		}
	}
	e.contrast = differing > 0 && alike == 0
	names := row{cells: slices.DeleteFunc(slices.Clone(h.grid[y]), func(c cell) bool { return c.text == "" })}
	e.labels = names.allLabels(h.body) && names.contrasts(h.body)
	e.title = y == 1 && h.startsWithTitle(e)
	return e
}

// namesUnder returns the cells of row y between two places, each once, without those that
// only carry on the heading above.
func (h header) namesUnder(y, from, to int) (names []cell) {
	for x := from; x < to; x++ {
		c := h.grid[y][x]
		again := x > from && c.text == h.grid[y][x-1].text && (y < len(h.grid)-1 || c.col == h.grid[y][x-1].col)
		if c.text != "" && c.text != h.grid[y-1][x].text && !again {
			names = append(names, c)
		}
	}
	return names
}

// startsWithTitle reports whether the first row is one cell that is more likely the table's
// title than the heading of some of its columns.
func (h header) startsWithTitle(e evidence) bool {
	top := h.grid[0]
	x := slices.IndexFunc(top, func(c cell) bool { return c.text != "" })
	switch {
	case x < 0 || slices.ContainsFunc(top, func(c cell) bool { return c.text != "" && c.col != top[x].col }):
		return false
	case x == 0:
		return true
	case e.repeats:
		return false
	case e.merged:
		return !e.contrast && 3*(top[x].span+1) > 2*len(top)
	}
	return !e.contrast || 2*(x+1) <= len(top)
}

// standsOut reports whether the cell could name a column that holds values of a kind, and is not one of them.
func (c cell) standsOut(held kind) bool {
	own := c.kind()
	return held != missing && held != own && (own == words || own == year || own == date)
}

func fills(rows []row, col int) bool {
	return !slices.ContainsFunc(rows, func(r row) bool { return !r.lone() && r.at(col).text == "" })
}

// repeats reports whether several names come again further along a row.
func repeats(cells []cell) bool {
	return countRepeats(slices.CompactFunc(slices.Clone(cells), func(a, b cell) bool { return a.text == b.text })) > 1
}

func countRepeats(cells []cell) (n int) {
	seen := map[string]bool{"": false}
	for _, c := range cells {
		if seen[c.text] {
			n++
		}
		seen[c.text] = c.text != ""
	}
	return n
}
