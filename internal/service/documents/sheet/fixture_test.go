package sheet

import (
	"archive/zip"
	"cmp"
	"fmt"
	"html"
	"io"
	"strconv"
	"strings"
	"testing"
)

// A book is the XML of a workbook with one sheet, "S", apart from what every workbook has.
type book struct {
	sheet    string // within <worksheet>
	settings string // within <workbook>
	sheets   string // further <sheet> elements, which may use the link "s"
	strings  string
	builtIn  string // the file's own code for built-in format 44
	format   string // of the style custom: a code, or the number of a built-in one
	table    string // the attributes of a defined table
}

const (
	mainSpace = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	linkTypes = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
)

// The styles of a book.
const (
	plain = iota
	bold
	struck
	custom
	filled
)

func (b book) zip(t testing.TB) string {
	t.Helper()
	id, err := strconv.Atoi(strings.TrimPrefix(b.format, "built-in "))
	if err != nil || !strings.HasPrefix(b.format, "built-in ") {
		id = 164
	}
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="%s/%s" Target=%q/>`, id, linkTypes, kind, target)
	}
	return zipOf(t, map[string]string{
		"xl/workbook.xml": `<workbook ` + mainSpace + ` xmlns:r="` + linkTypes + `">` + b.settings + `<sheets><sheet name="S" r:id="s"/>` + b.sheets + `</sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships>` + link("s", "worksheet", "/xl/worksheets/a.xml") +
			link("y", "styles", "styles.xml") + link("t", "sharedStrings", "strings.xml") + `</Relationships>`,
		"xl/worksheets/a.xml":            `<worksheet>` + b.sheet + `</worksheet>`,
		"xl/worksheets/_rels/a.xml.rels": `<Relationships>` + link("t", "table", "../table.xml") + `</Relationships>`,
		"xl/table.xml":                   `<table ` + b.table + `/>`,
		"xl/strings.xml":                 `<sst ` + mainSpace + `>` + b.strings + `</sst>`,
		"xl/styles.xml": fmt.Sprintf(`<styleSheet `+mainSpace+`><numFmts><numFmt numFmtId="164" formatCode="%s"/><numFmt numFmtId="44" formatCode="%s"/></numFmts>
			<fonts><font/><font><b/></font><font><strike/></font></fonts>
			<fills><fill/><fill><patternFill patternType="solid"><fgColor rgb="FFFFFF00"/></patternFill></fill></fills>
			<cellXfs><xf/><xf fontId="1"/><xf fontId="2"/><xf numFmtId="%d"/><xf fillId="1"/></cellXfs></styleSheet>`, html.EscapeString(b.format), html.EscapeString(b.builtIn), id),
	})
}

func zipOf(t testing.TB, parts map[string]string) string {
	t.Helper()
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, xml := range parts {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name}) // stored, which is quick
		must(t, err)
		_, err = io.WriteString(w, xml)
		must(t, err)
	}
	must(t, archive.Close())
	return out.String()
}

// grid returns the XML of a sheet, given lines of cells with | between them, and merged ranges.
// A cell is bold after "!", filled after "^", a formula with no value after "=", and XML if it starts with "<c".
func grid(text string, merges ...string) string {
	var xml strings.Builder
	xml.WriteString("<sheetData>")
	for y, line := range strings.Split(text, "\n") {
		xml.WriteString("<row>")
		for x, text := range strings.Split(line, "|") {
			style := plain
			if rest, ok := strings.CutPrefix(text, "!"); ok {
				text, style = rest, bold
			} else if rest, ok := strings.CutPrefix(text, "^"); ok {
				text, style = rest, filled
			}
			start := fmt.Sprintf(`<c r="%s" s="%d"`, place{y + 1, x}, style)
			switch _, err := strconv.ParseFloat(text, 64); {
			case text == "", strings.HasPrefix(text, "<c"):
				xml.WriteString(cmp.Or(text, "<c/>"))
			case text[0] == '=':
				fmt.Fprintf(&xml, `%s><f>%s</f><v/></c>`, start, html.EscapeString(text[1:]))
			case err == nil:
				fmt.Fprintf(&xml, `%s><v>%s</v></c>`, start, text)
			default:
				fmt.Fprintf(&xml, `%s t="inlineStr"><is><t>%s</t></is></c>`, start, html.EscapeString(text))
			}
		}
		xml.WriteString("</row>")
	}
	xml.WriteString("</sheetData><mergeCells>")
	for _, ref := range merges {
		fmt.Fprintf(&xml, `<mergeCell ref=%q/>`, ref)
	}
	return xml.String() + "</mergeCells>"
}

func (b book) reads(t *testing.T, want ...string) {
	t.Helper()
	if got := describe(ReadXLSX(t.Context(), b.zip(t), nil)); !matches(got, want) {
		t.Errorf("with format %q:\n got %.300q\nwant %q", b.format, got, want)
	}
}

// shows checks the value of one cell, given as to grid.
func (b book) shows(t *testing.T, cell, want string) {
	t.Helper()
	b.sheet = grid("!k|!v\na|" + cell)
	b.reads(t, "[S] row 2 k: a / v: "+want)
}
