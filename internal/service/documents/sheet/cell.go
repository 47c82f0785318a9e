package sheet

import (
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A cell is a cell that is not blank. Only a workbook has the fields after col.
type cell struct {
	text string
	col  int // from 0

	span       int  // how many further columns it is merged across
	mergedFrom int  // the row above that holds it, if this is a place that it is merged down to
	typed      kind // if the file says so
	emphasised bool // bold or filled
	bold       bool
	hidden     bool // it counts for the layout, and is not written
}

// A row is a row that is not blank.
type row struct {
	number int    // as a spreadsheet shows it
	height int    // how many further rows its cells are merged down
	cells  []cell // from the left
}

// A kind is the sort of value in a cell. A header shows by differing in kind from what is beneath it.
type kind uint8

const (
	untyped kind = iota
	missing      // stands in for a value of any kind, as "n/a" does
	words
	boolean
	date
	year
	number
)

var (
	missingText = lazyregexp.New(`(?i)^([-–—?]+|n/?a|nan|null|none|tb[acd]|unknown|pending|#[a-z/0]+[!?]?)$`)
	yearText    = lazyregexp.New(`^(19|20)\d\d$`)
	dateText    = lazyregexp.New(`^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T]\d.*)?|\d{4}-\d\d|\d+:\d\d(:\d\d)?)$`)
	numberText  = lazyregexp.New(`^[-+−(]?(\p{Sc} ?|[A-Z]{3} )?[-(]?\.?\d[\d.,'\pZ]*([eE][-+]?\d+)?(%|\p{Sc}| [A-Z]{3})?[-)]?$`)
)

func (c cell) kind() kind {
	switch {
	case c.typed != untyped && c.typed != number:
		return c.typed
	case yearText.MatchString(c.text):
		return year
	case c.typed == number:
		return number
	case len(c.text) > 40:
		return words
	case dateText.MatchString(c.text):
		return date
	case numberText.MatchString(c.text):
		return number
	case missingText.MatchString(c.text):
		return missing
	case strings.EqualFold(c.text, "true"), strings.EqualFold(c.text, "false"):
		return boolean
	}
	return words
}

func (c cell) isWords() bool { return c.kind() == words }

// lastCol is the last column that the cell covers.
func (c cell) lastCol() int { return c.col + c.span }

// isNote reports whether the cell reads as a remark, and so is neither a title nor a name.
func (c cell) isNote() bool {
	long := strings.Count(c.text, " ") >= 3 && strings.HasSuffix(c.text, ".")
	return long || len([]rune(c.text)) > maxTitle || strings.HasPrefix(c.text, "*") || noteText.MatchString(c.text)
}

var noteText = lazyregexp.New(`(?i)^(notes?|sources?|nb|remarks?) ?\d*:|^[※†]`)

// maxTitle is how many characters of a heading an entry's title keeps.
const maxTitle = 80

// lone reports whether the row has one cell, as a title does.
func (r row) lone() bool { return len(r.cells) == 1 }

// start is the row's first column, and end is the one after its last.
func (r row) start() int { return r.cells[0].col }
func (r row) end() int   { return r.cells[len(r.cells)-1].lastCol() + 1 }

// follows reports whether no blank row stands between above and r.
func (r row) follows(above row) bool { return r.number <= above.number+above.height+1 }

func (r row) emphasised() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return !c.emphasised })
}

// search returns the index of the first cell at or after a column, and whether it is at it.
func (r row) search(col int) (int, bool) {
	return slices.BinarySearchFunc(r.cells, col, func(c cell, col int) int { return c.col - col })
}

// at returns the cell that starts in a column. It has no text if there is none.
func (r row) at(col int) cell {
	if i, found := r.search(col); found {
		return r.cells[i]
	}
	return cell{}
}

// searchRows returns the index of the first row at or after a number, and whether it is at it.
func searchRows(rows []row, number int) (int, bool) {
	return slices.BinarySearchFunc(rows, number, func(r row, number int) int { return r.number - number })
}

// nearRows is how many rows beside a header show what its columns hold.
const nearRows = 12

func firstFew(rows []row) []row { return rows[:min(len(rows), nearRows)] }
func lastFew(rows []row) []row  { return rows[max(0, len(rows)-nearRows):] }

// unbroken returns the rows before the first blank one.
func unbroken(rows []row) []row {
	for i := 1; i < len(rows); i++ {
		if !rows[i].follows(rows[i-1]) {
			return rows[:i]
		}
	}
	return rows
}

// columnsOf returns the columns in which cells start, from the left.
func columnsOf(rows []row) []int {
	used := map[int]bool{}
	for _, r := range rows {
		for _, c := range r.cells {
			used[c.col] = true
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// kindOfColumn returns the most common kind in a column, or missing if it holds no values.
// Among other numbers, 2000 is no year.
func kindOfColumn(rows []row, col int) kind {
	var counts [number + 1]int
	for _, r := range rows {
		if c := r.at(col); c.text != "" {
			counts[c.kind()]++
		}
	}
	if counts[number] > 0 {
		counts[number] += counts[year]
	}
	if most := slices.Max(counts[words:]); most > 0 {
		return words + kind(slices.Index(counts[words:], most))
	}
	return missing
}

// mostCommon returns the most frequent size, the larger in a tie, and its count.
func mostCommon[T any](items []T, measure func(T) int) (size, n int) {
	counts := map[int]int{}
	for _, item := range items {
		s := measure(item)
		if counts[s]++; counts[s] > n || counts[s] == n && s > size {
			size, n = s, counts[s]
		}
	}
	return size, n
}
