package html

import (
	"cmp"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A textWriter collects the text of an HTML or Word file into blocks. A table row is
// one block, with " | " between its cells.
type textWriter struct {
	blocks []content.Block
	err    error // the first error; nothing is added after it

	block       strings.Builder
	level       int // of the current block, if it is a heading
	first, last int // its position

	breakNext   bool   // the next text starts a block
	cells       int    // started in this row
	newCells    int    // cells started since the last text
	separator   string // goes before the next text
	superscript bool   // the next text starts a superscript
	nextLevel   int    // the next block's heading level
}

// endBlock ends the current block, except at the start of a cell: a paragraph in each
// cell must not split the row.
func (w *textWriter) endBlock() { w.breakNext = w.breakNext || w.newCells == 0 }

func (w *textWriter) startRow() {
	w.flush()
	w.cells, w.newCells, w.separator = 0, 0, ""
}

func (w *textWriter) startCell() {
	if w.cells++; w.cells > 1 {
		w.newCells, w.breakNext = w.newCells+1, false
	}
}

// write adds text from positions first to last in the file.
func (w *textWriter) write(text string, first, last int) {
	if w.breakNext {
		w.flush()
	}
	if w.newCells > 0 {
		w.separator, w.newCells = strings.Repeat(" |", w.newCells)+" ", 0
	}
	if w.block.Len() == 0 {
		w.level, w.first = w.nextLevel, first
		w.separator = strings.TrimLeft(w.separator, " \n")
	}
	if w.superscript && w.separator == "" && endsInDigit(w.block.String()) && strings.IndexAny(text, digits+"-−+") == 0 {
		w.separator = "^" // or ten to the sixth would be 106
	}
	if w.block.Len()+len(text) > content.MaxTextBytes {
		w.err = cmp.Or(w.err, content.ErrTooMuchText)
		return
	}
	w.block.WriteString(w.separator)
	w.block.WriteString(text)
	w.separator, w.last, w.superscript = "", last, false
}

const digits = "0123456789"

func endsInDigit(text string) bool { return strings.ContainsAny(text[max(len(text)-1, 0):], digits) }

func (w *textWriter) flush() {
	w.blocks = append(w.blocks, content.Block{Text: w.block.String(), Level: w.level, First: w.first, Last: w.last})
	w.block.Reset()
	w.breakNext = false
}

func (w *textWriter) finish(unit string) (content.Document, error) {
	w.flush()
	var b content.Builder
	b.Start(content.Segment{Unit: unit})
	for _, block := range w.blocks {
		b.Add(block)
	}
	return b.Document, cmp.Or(w.err, b.Err)
}

// A lineCounter turns offsets, which must not decrease, into line numbers.
type lineCounter struct {
	text             string
	offset, newlines int
}

func (c *lineCounter) at(offset int) int {
	c.newlines += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.newlines + 1
}
