package sheet

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A worksheet is a sheet's cells as they are shown.
type worksheet struct {
	sheetInfo
	book *workbook

	rows       []row
	merges     []area
	filter     area
	hiddenCols []area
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

// A storedCell is a cell as the file holds it.
type storedCell struct {
	place
	style   int
	form    string // "s" for text, "b" for a boolean, "e" for an error, "d" for a date as text, "n" for a number
	value   richText
	formula string // with its "=", and only if its value was not saved
}

// scanCells visits a sheet's cells, and gives its other elements to other.
func (b *workbook) scanCells(ctx context.Context, part string, visit func(storedCell) error, other func(*element) error) error {
	var (
		c      storedCell
		next   = place{row: 1} // for a cell that does not say where it is
		inline textBuilder
		saved  bool
	)
	return b.scan(ctx, part, func(e *element) (err error) {
		switch {
		case e.is("c", "v"):
			c.value.text, saved = string(e.text), len(e.text) > 0 || e.parent.attr("t") == "str"
		case e.is("c", "f"):
			c.formula = "=" + string(e.text)
		case e.is("c", "is"):
			c.value, saved = inline.take(), true
		case e.is("row", "c"):
			if c.place, err = placeOf(e, next); err != nil {
				return err
			}
			// A library that computes nothing saves no value, or a zero.
			if saved && (!b.stale || c.value.text != "0" && c.value.text != "") {
				c.formula = ""
			}
			if err = b.resolve(&c, e); err == nil && (c.value.text != "" || c.formula != "") {
				err = visit(c)
			}
			next, c, saved = place{c.row, c.col + 1}, storedCell{}, false
		case e.is("sheetData", "row"):
			next = place{row: max(e.number("r"), next.row) + 1}
		default:
			inline.visit(e)
			err = other(e)
		}
		return err
	})
}

func placeOf(c *element, next place) (p place, err error) {
	if name := c.attr("r"); name != "" {
		p, err = parsePlace(name)
	} else {
		p = place{max(c.parent.number("r"), next.row), next.col}
	}
	if err != nil || p.row > excelize.TotalRows || p.col < 0 || p.col >= excelize.MaxColumns {
		return p, errors.New("is damaged: a cell is outside the sheet")
	}
	return p, nil
}

// resolve sets a cell's style and form, and looks up its text if that is shared.
func (b *workbook) resolve(c *storedCell, e *element) error {
	switch c.style, c.form = e.number("s"), e.attr("t"); c.form {
	case "":
		c.form = "n"
	case "inlineStr":
		c.form = "s"
	case "str":
		c.form, c.value.text = "s", unescape(c.value.text)
	case "s":
		if c.value.text == "" {
			break
		}
		i, err := strconv.Atoi(strings.TrimSpace(c.value.text))
		if err != nil || i < 0 || i >= len(b.strings) {
			return fmt.Errorf("is damaged: the text of cell %s is missing", c.place)
		}
		c.value = b.strings[i]
	}
	return nil
}

func (s *worksheet) read(ctx context.Context) error {
	return s.book.scanCells(ctx, s.target, func(c storedCell) error { return s.add(ctx, c) }, func(e *element) error {
		switch {
		case e.is("mergeCells", "mergeCell"):
			if a, ok := parseArea(e.attr("ref")); ok {
				s.merges = append(s.merges, a)
			}
		case e.is("worksheet", "autoFilter"):
			s.filter, _ = parseArea(e.attr("ref"))
		case e.is("cols", "col") && e.flag("hidden") && e.number("outlineLevel") == 0: // a folded group is one click from view
			if len(s.hiddenCols) < excelize.MaxColumns {
				s.hiddenCols = append(s.hiddenCols, area{place{col: e.number("min") - 1}, place{col: e.number("max") - 1}})
			}
		default:
			return nil
		}
		return s.book.count(1, 0)
	})
}

func (s *worksheet) add(ctx context.Context, stored storedCell) error {
	if stored.formula != "" {
		stored = s.book.compute(ctx, s.sheetInfo, stored)
	}
	if err := s.book.count(1, len(stored.value.text)); err != nil {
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
	case stored.row > last.number:
		s.rows = append(s.rows, row{number: stored.row, cells: make([]cell, 0, len(last.cells))})
	case stored.row < last.number || c.col < last.end():
		return fmt.Errorf("is damaged: cell %s is out of order", stored.place)
	}
	r := &s.rows[len(s.rows)-1]
	r.cells = append(r.cells, c)
	return s.book.count(0, max(0, len(c.text)-len(stored.value.text)))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// show returns a cell as a spreadsheet shows it.
func (b *workbook) show(stored storedCell) cell {
	style := styleAt(b.styles, stored.style)
	c := cell{col: stored.col, emphasised: style.emphasised}
	value := stored.value
	switch stored.form {
	case "b":
		value.text, c.typed = strings.ToUpper(strconv.FormatBool(value.text == "1" || value.text == "true")), boolean
	case "e":
		c.typed = missing
	case "d":
		value.text, c.typed = b.numbers.printISODate(value.text, style.format), date
	case "n":
		value.text, c.typed = b.numbers.print(value.text, style.format)
	}
	if c.text = value.text; style.struck {
		c.text = value.inStruckCell()
	}
	if !style.format.isText() { // which asks for a value exactly as it was typed
		if c.text = strings.TrimSpace(c.text); strings.Contains(c.text, "\r") {
			c.text = lineEnds.Replace(c.text)
		}
	}
	return c
}
