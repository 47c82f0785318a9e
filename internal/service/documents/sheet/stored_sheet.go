package sheet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A storedCell is a cell as the file holds it.
type storedCell struct {
	place
	style   int
	form    excelize.CellType // CellTypeInlineString for any text, and CellTypeNumber for any number
	value   string
	struck  string // as in text
	formula string // with its "=", and only if its value was not saved
}

func (c storedCell) isTrue() bool { return c.value == "1" || c.value == "true" }

// A storedSheet is what a sheet's XML says beside its cells.
type storedSheet struct {
	merges     []area
	filter     area
	hiddenCols []area
}

// A sheetWalk reads a sheet's XML in one pass.
//
// It is written by hand, since neither of excelize's readers will do. The streaming one gives no
// styles or types. The other pads rows with blanks (636 MiB for 200 rows with a cell at XFD) and
// is quadratic in merged ranges (13 s for 50,000). Even on a sheet that has neither, it takes
// 1 KiB a cell, which is about four times what this does.
type sheetWalk struct {
	storedSheet
	book  *workbook
	part  *part
	visit func(storedCell) error
	next  place // of a cell that does not say where it is
}

// walkSheet visits the cells of a sheet that have a value or a formula.
func (b *workbook) walkSheet(ctx context.Context, name string, visit func(storedCell) error) (storedSheet, error) {
	if err := b.texts.loadShared(ctx, b.archive); err != nil {
		return storedSheet{}, err
	}
	w := sheetWalk{book: b, visit: visit, next: place{row: 1}}
	err := b.archive.read(ctx, name, errInPart(name), func(p *part, _ element) error {
		w.part = p
		return p.eachChild(w.readSection)
	})
	return w.storedSheet, err
}

func (w *sheetWalk) readSection(e element) error {
	switch e.Name.Local {
	case "cols":
		return w.part.each("col", w.readColumns)
	case "sheetData":
		return w.part.each("row", w.readRow)
	case "mergeCells":
		return w.part.each("mergeCell", w.readMerge)
	case "autoFilter":
		w.filter, _ = parseArea(e.attr("ref"))
	}
	return nil
}

// readColumns does not take a folded group of columns for hidden, since it is one click from view.
func (w *sheetWalk) readColumns(e element) error {
	hidden := e.attr("hidden") == "1" || e.attr("hidden") == "true"
	if hidden && e.number("outlineLevel") == 0 && len(w.hiddenCols) < excelize.MaxColumns {
		w.hiddenCols = append(w.hiddenCols, area{place{col: e.number("min") - 1}, place{col: e.number("max") - 1}})
	}
	return nil
}

func (w *sheetWalk) readMerge(e element) error {
	if a, ok := parseArea(e.attr("ref")); ok {
		w.merges = append(w.merges, a)
	}
	if len(w.merges) > maxCells {
		return errTooManyCells
	}
	return nil
}

func (w *sheetWalk) readRow(e element) error {
	w.next = place{row: max(e.number("r"), w.next.row)}
	err := w.part.each("c", w.readCell)
	w.next.row++
	return err
}

func (w *sheetWalk) readCell(e element) (err error) {
	c := storedCell{place: w.next}
	if name := e.attr("r"); name != "" {
		c.place, err = parsePlace(name)
	}
	if err != nil || c.row < 1 || c.row > excelize.TotalRows || c.col < 0 || c.col >= excelize.MaxColumns {
		return errors.New("is damaged: a cell is outside the sheet")
	}
	w.next = place{c.row, c.col + 1}
	if c.style, err = strconv.Atoi(cmp.Or(e.attr("s"), "0")); err != nil {
		return w.part.damaged
	}
	if err := w.readValue(&c, e.attr("t")); err != nil || c.value == "" && c.formula == "" {
		return err
	}
	return w.visit(c)
}

// readValue reads what is within a cell, given its attribute "t".
func (w *sheetWalk) readValue(c *storedCell, cellType string) error {
	var value text
	hasValue := false // which may be empty
	err := w.part.eachChild(func(e element) (err error) {
		switch e.Name.Local {
		case "v":
			hasValue, err = true, w.part.decode(e, &value.plain)
		case "is":
			value, err = w.book.texts.read(w.part, e)
		case "f":
			err = w.part.decode(e, &c.formula)
			c.formula = "=" + c.formula
		}
		return err
	})
	if err != nil {
		return err
	}
	if cellType == "str" { // the text that a formula gave
		value.plain = unescape(value.plain)
	} else if cellType == "s" && value.plain != "" {
		i, err := strconv.Atoi(strings.TrimSpace(value.plain))
		if err != nil || i < 0 || i >= len(w.book.texts.shared) {
			return fmt.Errorf("is damaged: the text of cell %s is missing", c.place)
		}
		value = w.book.texts.shared[i]
	}
	c.form, c.value, c.struck = cmp.Or(cellForms[cellType], excelize.CellTypeNumber), value.plain, value.struck

	// A library that computes nothing saves no value, or a zero.
	saved := c.value != "" || cellType == "str" && hasValue
	placeholder := w.book.stale && (c.value == "0" || c.value == "")
	if saved && !placeholder {
		c.formula = ""
	}
	return nil
}

var cellForms = map[string]excelize.CellType{
	"b": excelize.CellTypeBool, "d": excelize.CellTypeDate, "e": excelize.CellTypeError,
	"s": excelize.CellTypeInlineString, "str": excelize.CellTypeInlineString, "inlineStr": excelize.CellTypeInlineString,
}
