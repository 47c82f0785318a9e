package sheet

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A text is a shared string, or one that stands in its cell.
type text struct {
	plain  string
	struck string // how it reads in a cell that is struck out, if parts of it have their own font
}

// A textReader has excelize read strings one at a time, through the one cell of a scratch file.
// Excelize's own list of all shared strings would take some 200 bytes for each.
type textReader struct {
	scratch *excelize.File
	shared  []text
	unread  string // the part that holds the shared strings, until they are loaded
}

func newTextReader(sharedPart string) textReader {
	scratch := excelize.NewFile()
	_ = scratch.SetCellStr(scratchSheet, "A1", "any") // which points the cell at the first shared string
	return textReader{scratch: scratch, unread: sharedPart}
}

// loadShared reads the shared strings, the first time that it is called.
func (r *textReader) loadShared(ctx context.Context, a archive) error {
	name := r.unread
	if r.unread = ""; name == "" || !a.has(name) { // some programs link to strings that they have no need to write
		return nil
	}
	return a.read(ctx, name, errInPart(name), func(p *part, _ element) error {
		return p.each("si", func(e element) error {
			if len(r.shared) == maxCells {
				return p.errListsTooMuch()
			}
			t, err := r.read(p, e)
			r.shared = append(r.shared, t)
			return err
		})
	})
}

// read reads the string that has just started.
func (r *textReader) read(p *part, e element) (text, error) {
	items := r.scratch.SharedStrings.SI
	clear(items)
	if err := p.decode(e, &items[0]); err != nil {
		return text{}, err
	}
	if len(items[0].R) == 0 { // most strings have no runs, and keep any space around them
		return text{plain: unescape(orZero(items[0].T).Val)}, nil
	}
	runs, err := r.scratch.GetCellRichText(scratchSheet, "A1")
	return text{textOf(runs, false), textOf(runs, true)}, err
}

// textOf joins the runs of a cell's text, with the marks of content.Line. A run with no font
// of its own is struck out if its cell is.
func textOf(runs []excelize.RichTextRun, cellStruck bool) string {
	if len(runs) == 1 && runs[0].Font == nil && !cellStruck {
		return unescape(runs[0].Text) // with any space around it
	}
	var line content.Line
	for _, run := range runs {
		style := content.Style{Struck: cellStruck}
		if run.Font != nil {
			style = content.Style{Struck: run.Font.Strike, Raised: run.Font.VertAlign == "superscript", Lowered: run.Font.VertAlign == "subscript"}
		}
		line.Write(unescape(run.Text), style)
	}
	return line.Take()
}

var escapes = lazyregexp.New(`(_x[[:xdigit:]]{4}_)+`)

// unescape reads "_x000D_", which is how a workbook holds what XML cannot. Excelize leaves
// these in runs of text, in the results of formulas and in the names of sheets.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
