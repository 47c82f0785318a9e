package sheet

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

// NewXLSXWriter returns a writer of a workbook with one sheet, in which no cell is a formula.
func NewXLSXWriter() *Writer { return newWriter(&xlsxFormat{}) }

// xlsxFormat writes the XML itself. Excelize's writer replaces control characters, and holds
// the sheet in a temporary file and then the archive in memory.
type xlsxFormat struct {
	checked int // rows
	written int
	columns int
	archive *zip.Writer
	out     *bufio.Writer // keeps the first error
}

func (f *xlsxFormat) check(values []value) error {
	if f.checked++; f.checked >= excelize.TotalRows { // the header takes one
		return fmt.Errorf("is past the %d rows of a sheet", excelize.TotalRows)
	}
	for _, v := range values {
		if len(v.text) <= excelize.TotalCellChars {
			continue
		}
		if n := len(utf16.Encode([]rune(v.text))); n > excelize.TotalCellChars {
			return fmt.Errorf("has a text of %d characters, and a cell holds %d", n, excelize.TotalCellChars)
		}
	}
	return nil
}

const (
	mainSpace    = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	linksSpace   = `xmlns="http://schemas.openxmlformats.org/package/2006/relationships"`
	linkTypes    = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	contentTypes = "application/vnd.openxmlformats-officedocument.spreadsheetml"
)

// The cell styles of xl/styles.xml below.
const (
	generalStyle = iota
	textStyle    // so that it stays text when it is edited
	headerStyle
	integerStyle // General would show twelve digits as 1.2E+11
)

var fixedParts = []struct{ name, xml string }{
	{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + contentTypes + `.sheet.main+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + contentTypes + `.styles+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentTypes + `.worksheet+xml"/></Types>`},
	{"_rels/.rels", `<Relationships ` + linksSpace + `>` +
		`<Relationship Id="rId1" Type="` + linkTypes + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook ` + mainSpace + ` xmlns:r="` + linkTypes + `">` +
		`<bookViews><workbookView/></bookViews><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", `<Relationships ` + linksSpace + `>` +
		`<Relationship Id="rId1" Type="` + linkTypes + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + linkTypes + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet ` + mainSpace + `>` +
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="4">` +
		`<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
		`<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
		`<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>` +
		`<xf numFmtId="1" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
	// The last part stays open for the rows. Its header is frozen, and its columns fit fifteen digits.
	{"xl/worksheets/sheet1.xml", `<worksheet ` + mainSpace + `><sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>` +
		`<sheetFormatPr defaultColWidth="18" defaultRowHeight="15"/><sheetData>`},
}

func (f *xlsxFormat) begin(w io.Writer, header []value) error {
	f.archive, f.columns = zip.NewWriter(w), len(header)
	for _, part := range fixedParts {
		out, err := f.archive.Create(part.name)
		if err == nil {
			_, err = io.WriteString(out, xml.Header+part.xml)
		}
		if err != nil {
			return err
		}
		f.out = bufio.NewWriter(out)
	}
	return f.write(header)
}

func (f *xlsxFormat) write(row []value) error {
	f.written++
	fmt.Fprintf(f.out, `<row r="%d">`, f.written)
	for col, v := range row {
		if v.text != "" {
			f.writeCell(place{f.written, col}, v)
		}
	}
	_, err := f.out.WriteString("</row>")
	return err
}

func (f *xlsxFormat) writeCell(at place, v value) {
	if n, ok := exactNumber(v); ok {
		style := generalStyle
		if size := math.Abs(n); n == math.Trunc(n) && size >= 1e11 && size < 1e18 {
			style = integerStyle
		}
		fmt.Fprintf(f.out, `<c r="%s" s="%d"><v>%s</v></c>`, at, style, v.text)
		return
	}
	if v.kind == boolean {
		fmt.Fprintf(f.out, `<c r="%s" t="b"><v>%d</v></c>`, at, strings.Count(v.text, "true"))
		return
	}
	style := textStyle
	if at.row == 1 {
		style = headerStyle
	}
	fmt.Fprintf(f.out, `<c r="%s" s="%d" t="inlineStr"><is><t xml:space="preserve">`, at, style)
	_ = xml.EscapeText(f.out, []byte(escape(v.text)))
	_, _ = f.out.WriteString("</t></is></c>")
}

// end puts a filter on the header, which also tells a reader that the sheet is one table.
func (f *xlsxFormat) end() error {
	fmt.Fprintf(f.out, `</sheetData><autoFilter ref="A1:%s"/></worksheet>`, place{f.written, max(f.columns, 1) - 1})
	if err := f.out.Flush(); err != nil {
		return err
	}
	return f.archive.Close()
}

// exactNumber returns a value's number, if Excel would keep all its digits.
func exactNumber(v value) (n float64, ok bool) {
	if v.kind != number {
		return 0, false
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(v.text), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	n, err := strconv.ParseFloat(v.text, 64)
	return n, err == nil && len(digits) <= excelDigits && (digits == "" || math.Abs(n) > 1e-307 && math.Abs(n) < 1e308)
}

// unwritable matches what XML cannot hold, and the start of what would be read as an escape.
var unwritable = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|_x[[:xdigit:]]{4}`)

// escape is the reverse of unescape.
func escape(text string) string {
	return unwritable.ReplaceAllStringFunc(text, func(match string) string {
		runes := []rune(match)
		return fmt.Sprintf("_x%04X_%s", runes[0], string(runes[1:]))
	})
}
