package sheet

import (
	"context"
	"fmt"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A storedSheet is a sheet as the file holds it.
type storedSheet struct {
	part       string
	cells      []storedCell
	merges     []area
	filter     area
	hiddenCols map[int]bool // of those in which a cell starts or ends
}

// A storedCell is a cell as the file holds it.
type storedCell struct {
	place
	style   int
	form    excelize.CellType // CellTypeInlineString for any text, and CellTypeNumber for any number
	value   string
	marked  bool   // value is text that has the marks of content.Line, if it needs any
	formula string // with its "=", and only if its value was not saved
}

func (c storedCell) isTrue() bool { return c.value == "1" || c.value == "true" }

// The one sheet of a workbook's excelize file, into which each real sheet is loaded in turn.
const (
	loadedSheet = "Sheet1"
	loadedPart  = "xl/worksheets/sheet1.xml"
)

// load reads a sheet. The last one is kept, since its formulas ask for it again.
func (b *workbook) load(ctx context.Context, part string) (*storedSheet, error) {
	if b.loaded != nil && b.loaded.part == part {
		return b.loaded, nil
	}
	packed, err := b.archive.packSheet(ctx, part)
	if err != nil {
		return nil, err
	}
	b.file.Sheet.Delete(loadedPart)
	b.file.Pkg.Store(loadedPart, packed.takeXML())
	_, err = b.file.GetCellType(loadedSheet, "A1") // the first getter parses the sheet
	b.file.Pkg.Delete(loadedPart)
	defer b.file.Sheet.Delete(loadedPart)
	if err != nil {
		return nil, errInPart(part, err)
	}

	s := &storedSheet{part, make([]storedCell, len(packed.origins)), packed.merges, packed.filter, map[int]bool{}}
	textLeft := content.MaxTextBytes
	for i, from := range packed.origins {
		if i%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if s.cells[i], err = b.storedCell(packedPlace(i).String(), from, &textLeft); err != nil {
			return nil, fmt.Errorf("is damaged: the text of cell %s is missing", from.place)
		}
		if textLeft < 0 {
			return nil, content.ErrTooMuchText
		}
		s.hiddenCols[from.col] = false
	}
	for _, a := range s.merges {
		s.hiddenCols[a.last.col] = false
	}
	for col := range s.hiddenCols {
		s.hiddenCols[col] = b.isHidden(col)
	}
	b.loaded = s
	return s, nil
}

// storedCell reads the loaded cell of a name, and takes the size of its text from textLeft.
// Once a sheet is parsed, only a shared string can fail to be read.
func (b *workbook) storedCell(name string, from origin, textLeft *int) (c storedCell, err error) {
	c.place = from.place
	c.style, _ = b.file.GetCellStyle(loadedSheet, name)
	c.form, _ = b.file.GetCellType(loadedSheet, name)
	runs, _ := b.file.GetCellRichText(loadedSheet, name)
	if len(runs) > 0 {
		c.value, c.marked = textOf(runs, styleAt(b.styles, c.style).struck), true
	} else if c.value, err = b.file.GetCellValue(loadedSheet, name); err != nil {
		return c, err
	}
	*textLeft -= len(c.value) + runBytes*len(runs)

	// A library that computes nothing saves no value, or a zero.
	saved := c.value != "" || c.form == excelize.CellTypeFormula && from.hasValue
	if from.hasFormula && (!saved || b.stale && (c.value == "0" || c.value == "")) {
		c.formula, _ = b.file.GetCellFormula(loadedSheet, name)
		c.formula = "=" + c.formula
	}
	switch c.form {
	case excelize.CellTypeUnset:
		c.form = excelize.CellTypeNumber
	case excelize.CellTypeFormula: // the text that one gave
		c.form, c.value = excelize.CellTypeInlineString, unescape(c.value)
	case excelize.CellTypeSharedString:
		c.form = excelize.CellTypeInlineString
	}
	return c, nil
}

// runBytes is what a run of text counts for beside its letters, so that empty ones are not free.
const runBytes = 16

// isHidden does not count a folded group of columns, which is one click from view.
func (b *workbook) isHidden(col int) bool {
	visible, _ := b.file.GetColVisible(loadedSheet, columnLetters(col))
	level, _ := b.file.GetColOutlineLevel(loadedSheet, columnLetters(col))
	return !visible && level == 0
}
