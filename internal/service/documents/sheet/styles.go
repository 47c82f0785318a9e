package sheet

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A style is what a cell's formatting says about its meaning.
type style struct {
	format             numberFormat
	struck, emphasised bool
}

func (b *workbook) readStyles(ctx context.Context, part string) error {
	var (
		fonts, fills []style
		font, fill   style
		codes        = map[int]string{}
		formats      = map[int]numberFormat{}
	)
	return b.scanList(ctx, part, func(e *element) {
		switch {
		case e.is("numFmts", "numFmt"):
			codes[e.number("numFmtId")] = e.attr("formatCode")
		case e.is("font", "b"):
			font.emphasised = e.on()
		case e.is("font", "strike"):
			font.struck = e.on()
		case e.is("fonts", "font"):
			fonts, font = append(fonts, font), style{}
		case e.is("patternFill", "fgColor"):
			white := strings.HasSuffix(e.attr("rgb"), "FFFFFF") || e.attr("indexed") == "9" || e.attr("theme") == "0" && e.attr("tint") == ""
			fill.emphasised = e.parent.attr("patternType") == "solid" && !white
		case e.is("fills", "fill"):
			fills, fill = append(fills, fill), style{}
		case e.is("cellXfs", "xf"):
			id := e.number("numFmtId")
			if formats[id] == nil {
				formats[id] = parseFormat(id, codes[id])
			}
			s := styleAt(fonts, e.number("fontId"))
			s.format, s.emphasised = formats[id], s.emphasised || styleAt(fills, e.number("fillId")).emphasised
			b.styles = append(b.styles, s)
		}
	})
}

func styleAt(styles []style, i int) style {
	if i < 0 || i >= len(styles) {
		return style{}
	}
	return styles[i]
}

// A richText is a cell's text, with the marks of content.Line.
type richText struct {
	text   string
	struck string // the text in a cell whose own font is struck out, if some runs have a font of their own
}

// inStruckCell returns the text as it reads in a cell whose own font is struck out.
func (t richText) inStruckCell() string {
	if t.struck != "" {
		return t.struck
	}
	var line content.Line
	line.Write(t.text, content.Style{Struck: true})
	return line.Take()
}

// A textBuilder collects a richText from the elements within <si> or <is>.
type textBuilder struct {
	whole        string // if it has no runs
	text, struck content.Line
	run          content.Style
	hasFont      bool // the run does not take the cell's
}

// visit passes over what is not text, such as a guide to pronouncing it.
func (t *textBuilder) visit(e *element) {
	switch {
	case e.is("rPr", "strike"):
		t.run.Struck = e.on()
	case e.is("rPr", "vertAlign"):
		t.run.Raised = e.attr("val") == "superscript"
	case e.is("r", "rPr"):
		t.hasFont = true
	case e.is("r", "t") && t.text.Len() <= maxTokenBytes: // past which its row is refused
		piece := unescape(string(e.text))
		t.text.Write(piece, t.run)
		t.run.Struck = t.run.Struck || !t.hasFont
		t.struck.Write(piece, t.run)
		t.run, t.hasFont = content.Style{}, false
	case e.is("si", "t"), e.is("is", "t"):
		t.whole = unescape(string(e.text))
	}
}

func (t *textBuilder) take() richText {
	text := richText{t.whole + t.text.Take(), t.struck.Take()}
	*t = textBuilder{}
	return text
}

func (b *workbook) readStrings(ctx context.Context, part string) error {
	var text textBuilder
	return b.scan(ctx, part, func(e *element) error {
		if text.visit(e); e.name == "si" {
			b.strings = append(b.strings, text.take())
		}
		if len(b.strings) > maxCells {
			return errTooManyCells
		}
		return nil
	})
}

var escapes = regexp.MustCompile(`(_x[[:xdigit:]]{4}_)+`)

// unescape reads "_x000D_", which is how a workbook holds what XML cannot.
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
