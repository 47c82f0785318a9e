package documents

import (
	"cmp"
	"strings"
)

// extractedText is the plain text of a file with markup. It maps each of its lines
// back to a position in the file.
type extractedText struct {
	text      strings.Builder
	blocks    []block
	positions [][2]int // first and last, for each line of text
}

// add appends a block from positions first to last. A level makes it a heading.
func (x *extractedText) add(text string, level, first, last int) error {
	if text = strings.Trim(normalize(text), "\n"); strings.TrimSpace(text) == "" {
		return nil
	}
	lines := strings.Count(text, "\n") + 1
	if x.text.Len()+len(text) > maxTextBytes || len(x.positions)+lines > maxFileLines {
		return errTooLarge
	}
	b := block{span: span{x.text.Len(), x.text.Len() + len(text) + 1}, level: level}
	if level > 0 {
		b.heading = text
	}
	x.blocks = append(x.blocks, b)
	x.text.WriteString(text + "\n")
	for i := range lines {
		if lines == last-first+1 { // its lines match the file's one to one
			x.positions = append(x.positions, [2]int{first + i, first + i})
		} else {
			x.positions = append(x.positions, [2]int{first, last})
		}
	}
	return nil
}

// document chunks the text, and gives each chunk its position in the file.
func (x *extractedText) document(unit string) document {
	chunks := chunkText(x.text.String(), x.blocks, chunkBytes)
	for i, p := range chunks {
		chunks[i].first, chunks[i].last = x.positions[p.first-1][0], x.positions[p.last-1][1]
	}
	return document{unit: unit, text: x.text.String(), chunks: chunks}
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

// A textWriter collects the text of an HTML or Word file into blocks. A table row is
// one block, with " | " between its cells.
type textWriter struct {
	extractedText
	err error // the first error; nothing is added after it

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
	if w.block.Len()+len(text) > maxTextBytes {
		w.err = cmp.Or(w.err, errTooMuchText)
		return
	}
	w.block.WriteString(w.separator)
	w.block.WriteString(text)
	w.separator, w.last, w.superscript = "", last, false
}

const digits = "0123456789"

func endsInDigit(text string) bool { return strings.ContainsAny(text[max(len(text)-1, 0):], digits) }

func (w *textWriter) flush() {
	if w.err == nil {
		w.err = w.add(w.block.String(), w.level, w.first, w.last)
	}
	w.block.Reset()
	w.breakNext = false
}

func (w *textWriter) finish(unit string) (document, error) {
	w.flush()
	return w.document(unit), w.err
}
