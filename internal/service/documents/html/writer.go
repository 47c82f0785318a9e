package html

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A writer holds the block that is being written.
type writer struct {
	line       content.Line
	block      content.Block // its position and level
	hasWritten bool

	separator string // goes before the next text, unless that starts a block
	marker    string // the number or bullet that the next block starts with
	nextLevel int    // the next block's heading level
}

// words adds text with its white space collapsed. raw is its markup, which starts at line.
func (r *reader) words(text, raw string, line int) {
	if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		r.separator = cmp.Or(r.separator, " ")
	}
	words := strings.Join(strings.Fields(text), " ")
	if words == "" {
		return
	}
	start, end := len(raw)-len(strings.TrimLeftFunc(raw, unicode.IsSpace)), len(strings.TrimRightFunc(raw, unicode.IsSpace))
	r.write(words, line+strings.Count(raw[:start], "\n"), line+strings.Count(raw[:end], "\n"))
	if strings.TrimRightFunc(text, unicode.IsSpace) != text {
		r.separator = " "
	}
}

// write adds text from the lines first to last.
func (r *reader) write(text string, first, last int) {
	r.extend(first, last)
	e := r.top()
	style := e.style
	style.Struck = style.Struck || e.cell.strikes > 0
	e.cell.hasPlain = e.cell.hasPlain || !e.bold
	r.line.Write(text, style)
}

// extend makes the block ready for something from the lines first to last.
func (r *reader) extend(first, last int) {
	if r.line.Len() == 0 {
		r.block = content.Block{Level: r.nextLevel, First: first}
		r.separator, r.marker = r.marker, ""
		if r.nextLevel == 0 && r.innermost["blockquote"] > r.nearest("td", "th") { // or a reply would seem to say what it quotes
			r.separator = "> " + r.separator
		}
	}
	r.line.Write(r.separator, content.Style{})
	r.separator, r.block.Last = "", last
	r.hasWritten, r.afterMath = true, false
}

// flush ends the block.
func (r *reader) flush() {
	if r.block.Text = r.line.TakeWithSpace(); strings.TrimSpace(r.block.Text) != "" {
		r.add(content.Part{Block: r.block})
	}
}

// add puts a block or a table in the cell that is open, or else in the document.
func (r *reader) add(part content.Part) {
	switch e := r.top(); {
	case e.table == nil:
		r.out.AddParts(part)
	case e.cell.table == e.table:
		e.cell.parts = append(e.cell.parts, part)
	case len(e.table.rows) == 0: // a caption, or text that strayed between the cells
		e.table.before = append(e.table.before, part)
	default:
		e.table.after = append(e.table.after, part)
	}
}
