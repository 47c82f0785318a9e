package sheet

import (
	"strings"

	"github.com/xuri/excelize/v2"
)

// A style is what a cell's formatting says about its meaning.
type style struct {
	format               numberFormat
	struck, bold, filled bool
}

// stylesOf returns a file's styles by their number. It reads excelize's lists, since GetStyle
// passes over a file's own code for a built-in format, which is where a currency is named.
func stylesOf(file *excelize.File) (styles []style) {
	lists := file.Styles
	if lists.CellXfs == nil {
		return nil
	}
	codes := map[int]string{}
	if lists.NumFmts != nil {
		for _, f := range lists.NumFmts.NumFmt {
			codes[f.NumFmtID] = f.FormatCode
		}
	}
	fonts, fills, formats := fontsOf(file), fillsOf(file), map[int]numberFormat{}
	for _, xf := range lists.CellXfs.Xf {
		id := orZero(xf.NumFmtID)
		if formats[id] == nil {
			formats[id] = parseFormat(id, codes[id])
		}
		font, fill := styleAt(fonts, orZero(xf.FontID)), styleAt(fills, orZero(xf.FillID))
		styles = append(styles, style{formats[id], font.struck, font.bold, fill.filled})
	}
	return styles
}

func fontsOf(file *excelize.File) (fonts []style) {
	if file.Styles.Fonts == nil {
		return nil
	}
	for _, font := range file.Styles.Fonts.Font {
		fonts = append(fonts, style{struck: font.Strike.Value(), bold: font.B.Value()})
	}
	return fonts
}

func fillsOf(file *excelize.File) []style {
	if file.Styles.Fills == nil {
		return nil
	}
	fills := make([]style, len(file.Styles.Fills.Fill))
	for i, fill := range file.Styles.Fills.Fill {
		if p := fill.PatternFill; p != nil && p.PatternType == "solid" && p.FgColor != nil {
			c := p.FgColor
			white := strings.HasSuffix(c.RGB, "FFFFFF") || c.Indexed == 9 || c.Theme != nil && *c.Theme == 0 && c.Tint == 0
			fills[i].filled = !white
		}
	}
	return fills
}

func styleAt(styles []style, i int) style {
	if i < 0 || i >= len(styles) {
		return style{}
	}
	return styles[i]
}

// orZero returns an attribute that a file may leave out.
func orZero[T any](attribute *T) (value T) {
	if attribute != nil {
		value = *attribute
	}
	return value
}
