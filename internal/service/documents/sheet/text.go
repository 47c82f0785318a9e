package sheet

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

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
			style = content.Style{Struck: run.Font.Strike, Raised: run.Font.VertAlign == "superscript"}
		}
		line.Write(unescape(run.Text), style)
	}
	return line.Take()
}

var escapes = regexp.MustCompile(`(_x[[:xdigit:]]{4}_)+`)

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
