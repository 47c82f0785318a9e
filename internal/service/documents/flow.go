package documents

import (
	"cmp"
	"strings"
)

// A flow gathers the running text of a web page or a Word file into blocks. A
// row of a table is one block, with " | " between its cells.
type flow struct {
	extract
	err error // the first; nothing is added after it

	open        strings.Builder
	level       int // of the open block, if it is a heading
	first, last int // its place

	ended  bool   // the next text starts a block
	cells  int    // that have started in this row
	bars   int    // cells that have started since the last text
	joint  string // goes before the next text
	raised bool   // the next text starts a superscript
	rising int    // the level of the next block
}

// end closes the open block. Where a cell starts it does not, since a paragraph
// in each cell would take the row apart.
func (f *flow) end() { f.ended = f.ended || f.bars == 0 }

func (f *flow) row() {
	f.flush()
	f.cells, f.bars, f.joint = 0, 0, ""
}

func (f *flow) cell() {
	if f.cells++; f.cells > 1 {
		f.bars, f.ended = f.bars+1, false
	}
}

// write adds text that stands from first to last in the file.
func (f *flow) write(text string, first, last int) {
	if f.ended {
		f.flush()
	}
	if f.bars > 0 {
		f.joint, f.bars = strings.Repeat(" |", f.bars)+" ", 0
	}
	if f.open.Len() == 0 {
		f.level, f.first = f.rising, first
		f.joint = strings.TrimLeft(f.joint, " \n")
	}
	if f.raised && f.joint == "" && endsInDigit(f.open.String()) && strings.IndexAny(text, digits+"-−+") == 0 {
		f.joint = "^" // or ten to the sixth would be 106
	}
	if f.open.Len()+len(text) > maxTextBytes {
		f.err = cmp.Or(f.err, errTooMuchText)
		return
	}
	f.open.WriteString(f.joint)
	f.open.WriteString(text)
	f.joint, f.last, f.raised = "", last, false
}

const digits = "0123456789"

func endsInDigit(text string) bool { return strings.ContainsAny(text[max(len(text)-1, 0):], digits) }

func (f *flow) flush() {
	if f.err == nil {
		f.err = f.add(f.open.String(), f.level, f.first, f.last)
	}
	f.open.Reset()
	f.ended = false
}

func (f *flow) finish(unit string) (cutting, error) {
	f.flush()
	return f.cut(unit), f.err
}
