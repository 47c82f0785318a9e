package sheet

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A worksheet is a sheet's cells as they are shown.
type worksheet struct {
	sheetInfo
	storedSheet
	book     *workbook
	forItems bool // it is read for a [content.RowFunc]

	rows       []row
	uncomputed []string // the names of cells
}

// A place is a cell's position. Rows count from 1 and columns from 0.
type place struct{ row, col int }

func parsePlace(name string) (place, error) {
	col, row, err := excelize.CellNameToCoordinates(name)
	return place{row, col - 1}, err
}

func (p place) String() string { return columnLetters(p.col) + strconv.Itoa(p.row) }

func columnLetters(col int) string {
	letters, _ := excelize.ColumnNumberToName(col + 1) // every cell's column has been checked
	return letters
}

func (s *worksheet) read(ctx context.Context) (err error) {
	defer catchPanic(&err)
	s.storedSheet, err = s.book.walkSheet(ctx, s.Target, func(c storedCell) error { return s.add(ctx, c) })
	if err != nil {
		return err
	}
	return s.book.count(len(s.merges), 0)
}

func (s *worksheet) add(ctx context.Context, stored storedCell) error {
	if stored.formula != "" {
		stored = s.book.compute(ctx, s.sheetInfo, stored)
	}
	if err := s.book.count(1, len(stored.value)); err != nil {
		return err
	}
	c := s.book.show(stored)
	if stored.formula != "" {
		c.text, c.typed = "[formula with no saved value]", missing
		s.uncomputed = append(s.uncomputed, stored.String())
	}
	if strings.TrimSpace(c.text) == "" {
		return nil
	}
	last := row{}
	if len(s.rows) > 0 {
		last = s.rows[len(s.rows)-1]
	}
	switch {
	case s.forItems && len(s.rows) > 2*content.MaxItems: // Tables are found only at the end, but most rows are in one.
		return content.ErrTooManyItems
	case stored.row > last.number:
		s.rows = append(s.rows, row{number: stored.row, cells: make([]cell, 0, len(last.cells))})
	case stored.row < last.number || c.col < last.end():
		return fmt.Errorf("is damaged: cell %s is out of order", stored.place)
	}
	r := &s.rows[len(s.rows)-1]
	r.cells = append(r.cells, c)
	return s.book.count(0, max(0, len(c.text)-len(stored.value)))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// show returns a cell as a spreadsheet shows it.
func (b *workbook) show(stored storedCell) cell {
	style := styleAt(b.styles, stored.style)
	c := cell{text: stored.value, col: stored.col, emphasised: style.bold || style.filled, bold: style.bold}
	switch stored.form {
	case excelize.CellTypeBool:
		c.text, c.typed = strings.ToUpper(strconv.FormatBool(stored.isTrue())), boolean
	case excelize.CellTypeError:
		c.typed = missing
	case excelize.CellTypeDate:
		c.text, c.typed = b.numbers.printISODate(stored.value, style.format), date
	case excelize.CellTypeNumber:
		c.text, c.typed = b.numbers.print(stored.value, style.format)
	}
	if style.struck && stored.struck != "" {
		c.text = stored.struck
	} else if style.struck {
		var line content.Line
		line.Write(c.text, content.Style{Struck: true})
		c.text = line.Take()
	}
	if !style.format.isText() { // which asks for a value exactly as it was typed
		if c.text = strings.TrimSpace(c.text); strings.Contains(c.text, "\r") {
			c.text = lineEnds.Replace(c.text)
		}
	}
	return c
}
