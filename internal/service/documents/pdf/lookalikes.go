package pdf

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// Much lines up that is no table: prose in columns, lists, tables of contents, code, forms and charts.

// isAligned reports whether most cells keep to one column, and line up with the cell above.
func (t *table) isAligned() bool {
	cells := slices.Concat(t.body...)
	pairs, aligned := 0, 0
	for _, column := range t.byColumn()[1:] {
		for i := 1; i < len(column); i++ {
			if pairs++; column[i].x.alignsWith(column[i-1].x) || column[i].isAmount() {
				aligned++
			}
		}
	}
	return 4*count(cells, isMerged) <= len(cells) && 3*aligned >= 2*pairs
}

// readsAsTable rules out other things that line up, and what reads as well without columns.
func (t *table) readsAsTable() bool {
	columns, header := t.byColumn(), phrasesIn(t.header)
	numeric := slices.ContainsFunc(columns[1:], isNumeric)
	gaps := len(t.header) < len(t.columns) || slices.ContainsFunc(t.body, func(row []cell) bool { return len(row) > 1 && len(row) < len(t.columns) })
	inRows := t.isDrawnInRows()
	proseColumns := count(columns, func(column []*phrase) bool { return isProse(column, 2) })
	switch {
	case 3*t.named() < 2*(len(t.columns)-1), proseColumns == len(columns), t.cutsSentences(), t.joinsRows(), t.isScattered(), t.isContents(), t.isCode(numeric):
		return false
	case header.hasValues(): // so it may have no header
		return numeric && (gaps && len(columns) > 2 || !inRows) && len(t.body) > 1
	case header[0].isLabel(): // or else it is the first line of a form
		return numeric && !slices.ContainsFunc(slices.Concat(columns...), (*phrase).isLabel)
	case len(columns) == 2:
		return numeric && len(t.body) > 1 || inRows && proseColumns == 0 && t.needsTwoColumns()
	case !inRows && !numeric:
		return proseColumns == 0 && len(t.body) > 1
	}
	return numeric || gaps || len(t.body) > 1
}

// needsTwoColumns reports whether pairs of short cells would lose their meaning as lines of text:
// a few have no first cell, or there are too many to share a passage with their header.
func (t *table) needsTwoColumns() bool {
	const longList = 20
	short := !slices.ContainsFunc(t.phrases(), func(p *phrase) bool { return strings.Count(p.text, " ") > 4 })
	halves := count(t.body, func(row []cell) bool { return row[0].start > 0 })
	return short && t.named() == 2 && halves <= (len(t.body)+1)/2 && (halves > 0 || len(t.body) >= longList)
}

// cutsSentences reports whether the text of some column mostly runs on from row to row.
func (t *table) cutsSentences() bool {
	above, cuts := make([]*phrase, len(t.columns)), make([]int, len(t.columns))
	for _, c := range slices.Concat(t.body...) {
		p := above[c.start]
		if p != nil && p.x.length() > max(15*p.size, 0.9*t.columns[c.start].length()) && p.wrapsInto(c.phrases[0]) {
			cuts[c.start]++
		}
		above[c.start] = last(c.phrases)
	}
	return 3*slices.Max(cuts) > len(t.body)
}

// joinsRows reports whether two rows of figures have become one, as they do when the labels of a
// chart beside the table stand between their lines.
func (t *table) joinsRows() bool {
	return slices.ContainsFunc(t.body, func(row []cell) bool {
		return count(row, func(c cell) bool { return holdsRows(c) && len(linesOf(c.phrases)) > 1 }) > 2
	})
}

func (t *table) isDrawnInRows() bool {
	for y := 1; y < len(t.body); y++ {
		if p, above := t.body[y][0].phrases[0], last(t.body[y-1]).phrases[0]; p.order < above.order && !above.isField() {
			return false
		}
	}
	return true
}

// isContents recognises a table of contents or an index: by its rows of dots, or by page numbers that rise.
func (t *table) isContents() bool {
	dotted := count(t.body, func(row []cell) bool {
		return slices.ContainsFunc(phrasesIn(row), func(p *phrase) bool {
			return strings.Contains(p.text, ".....") || strings.Contains(p.text, ". . . .")
		})
	})
	var pages []int
	for _, row := range t.body {
		if n, err := strconv.Atoi(last(row).text()); err == nil && len(row) <= 3 {
			pages = append(pages, n)
		}
	}
	heading := lettersIn(last(t.names()))
	columns := t.byColumn()
	titled := !isNumeric(columns[len(columns)-2])
	rising := titled && 5*len(pages) >= 4*len(t.body) && slices.IsSorted(pages) && (heading == "page" || strings.Trim(heading, "ivx") == "")
	return rising && !last(phrasesIn(t.header)).isYear() || 2*dotted > len(t.body) && count(columns, isNumeric) <= 2
}

var codeSigns = lazyregexp.New(`^(?://|/\*|# |-- |:?= )|^:?=$| = |[;{}]$|\w\(.*\)|\w_\w`)

// isCode recognises source code whose comments or values line up. A report in a typewriter's font
// differs from it by its figures.
func (t *table) isCode(numeric bool) bool {
	code := count(t.body, func(row []cell) bool { return phrasesIn(row).isCode() })
	return 2*code > len(t.body) || code > 0 && !numeric
}

func (l line) isCode() bool {
	advance := func(p piece) float64 { return p.x.length() / float64(max(1, len([]rune(p.text)))) }
	first := advance(l[0].pieces[0])
	proportional := slices.ContainsFunc(l, func(p *phrase) bool {
		return slices.ContainsFunc(p.pieces, func(p piece) bool { return !near(advance(p), first, 0.05*first) })
	})
	return slices.ContainsFunc(l, func(p *phrase) bool {
		return strings.HasPrefix(p.text, "// ") || !proportional && codeSigns.MatchString(p.text)
	})
}

// isForm recognises labels and fields that merely line up. In a table that is filled in, nearly
// all rows have fields, and the header has none.
func (t *table) isForm() bool {
	filled := count(t.body, func(row []cell) bool { return slices.ContainsFunc(phrasesIn(row), (*phrase).isField) })
	labelled := count(t.body, func(row []cell) bool {
		phrases := phrasesIn(row)
		return len(row) > 1 && !slices.ContainsFunc(phrases, (*phrase).isAmount) && !slices.ContainsFunc(phrases, (*phrase).isField) ||
			slices.ContainsFunc(phrases, (*phrase).isLabel)
	})
	return slices.ContainsFunc(phrasesIn(t.header), (*phrase).isField) || filled > 0 && (len(t.body) == 1 && t.body[0][0].phrases[0].isField() || 2*labelled >= filled)
}

// isScattered recognises the labels of a chart or a diagram, few of which are in the first column.
func (t *table) isScattered() bool {
	cells := slices.Concat(t.body...)
	started := 0
	for _, c := range cells {
		if c.start == 0 {
			started += 1 + c.extraRows
		}
	}
	return 3*started < len(t.body) && 2*len(cells) < len(t.body)*len(t.columns)
}
