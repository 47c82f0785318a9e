package documents

import (
	"cmp"
	"strings"
)

// An extract is the text that was drawn out of a file with markup. It knows the
// place in the file of each of its lines.
type extract struct {
	text   strings.Builder
	blocks []block
	places [][2]int // first and last, by line of text
}

// add appends a block, which is a heading if it has a level.
func (x *extract) add(text string, level, first, last int) error {
	if text = strings.Trim(normalize(text), "\n"); strings.TrimSpace(text) == "" {
		return nil
	}
	lines := strings.Count(text, "\n") + 1
	if x.text.Len()+len(text) > maxTextBytes || len(x.places)+lines > maxFileLines {
		return errTooLarge
	}
	b := block{span: span{x.text.Len(), x.text.Len() + len(text) + 1}, level: level}
	if level > 0 {
		b.heading = text
	}
	x.blocks = append(x.blocks, b)
	x.text.WriteString(text + "\n")
	for i := range lines {
		if lines == last-first+1 { // its lines are those of the file
			x.places = append(x.places, [2]int{first + i, first + i})
		} else {
			x.places = append(x.places, [2]int{first, last})
		}
	}
	return nil
}

// cut returns the passages, placed in the file.
func (x *extract) cut(unit string) document {
	chunks := passages(x.text.String(), x.blocks, defaultSize)
	for i, p := range chunks {
		chunks[i].first, chunks[i].last = x.places[p.first-1][0], x.places[p.last-1][1]
	}
	return document{unit: unit, chunks: chunks}
}

// A lineCounter finds the lines of offsets that only grow.
type lineCounter struct {
	text           string
	offset, passed int
}

func (c *lineCounter) at(offset int) int {
	c.passed += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.passed + 1
}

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

func (f *flow) finish(unit string) (document, error) {
	f.flush()
	return f.cut(unit), f.err
}
