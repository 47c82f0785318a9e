package sheet

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// NewXLSXWriter returns a writer of a workbook with one sheet, in which no cell is a formula.
func NewXLSXWriter() *Writer { return newWriter(&xlsxFormat{}) }

// xlsxFormat builds the workbook in memory, and writes it at the end.
type xlsxFormat struct {
	checked int // rows
	written int
	columns int
	out     io.Writer
	file    *excelize.File
	sheet   *excelize.StreamWriter

	textStyle, headerStyle, integerStyle int
}

const writtenSheet = "Sheet1"

func (f *xlsxFormat) check(values []value) error {
	if f.checked++; f.checked >= excelize.TotalRows { // the header takes one
		return fmt.Errorf("is past the %d rows of a sheet", excelize.TotalRows)
	}
	if len(values) > excelize.MaxColumns {
		return fmt.Errorf("has more than the %d columns of a sheet", excelize.MaxColumns)
	}
	for _, v := range values {
		text := escape(v.text) // which is what excelize measures, and would cut short
		if len(text) <= excelize.TotalCellChars {
			continue
		}
		if n := len(utf16.Encode([]rune(text))); n > excelize.TotalCellChars {
			return fmt.Errorf("has a text of %d characters, and a cell holds %d", n, excelize.TotalCellChars)
		}
	}
	return nil
}

func (f *xlsxFormat) begin(w io.Writer, header []value) error {
	// Excelize keeps the sheet in memory if it cannot make a temporary file. Such a file would
	// be left behind, with the board's data in it, by an export that fails or is interrupted.
	f.file = excelize.NewFile(excelize.Options{TmpDir: os.DevNull}).SetZipWriter(newUnderscoreZip)
	f.out, f.columns = w, len(header)

	if err := errors.Join(f.addStyles(), f.setUpSheet()); err != nil {
		return err
	}
	return f.write(header)
}

func (f *xlsxFormat) addStyles() error {
	const (
		textFormat    = 49 // so that it stays text when it is edited
		integerFormat = 1  // General would show twelve digits as 1.2E+11
	)
	bold := &excelize.Font{Bold: true, Family: "Calibri", Size: 11}
	var err1, err2, err3 error
	f.textStyle, err1 = f.file.NewStyle(&excelize.Style{NumFmt: textFormat})
	f.headerStyle, err2 = f.file.NewStyle(&excelize.Style{NumFmt: textFormat, Font: bold})
	f.integerStyle, err3 = f.file.NewStyle(&excelize.Style{NumFmt: integerFormat})
	return errors.Join(err1, err2, err3)
}

// setUpSheet freezes the header, and makes the columns fit fifteen digits.
func (f *xlsxFormat) setUpSheet() error {
	width := 18.0
	err := errors.Join(
		f.file.SetDocProps(&excelize.DocProperties{Creator: "Chilpan"}),
		f.file.SetSheetDimension(writtenSheet, ""), // it would say A1, and some readers stop there
		f.file.SetSheetProps(writtenSheet, &excelize.SheetPropsOptions{DefaultColWidth: &width}),
		f.file.SetPanes(writtenSheet, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}),
	)
	if err == nil {
		f.sheet, err = f.file.NewStreamWriter(writtenSheet)
	}
	return err
}

func (f *xlsxFormat) write(row []value) error {
	f.written++
	cells := make([]any, len(row))
	for col, v := range row {
		if v.text != "" {
			cells[col] = f.cellOf(v)
		}
	}
	return f.sheet.SetRow(place{row: f.written}.String(), cells)
}

func (f *xlsxFormat) cellOf(v value) excelize.Cell {
	n, exact := exactNumber(v)
	switch size := math.Abs(n); {
	case exact && n == math.Trunc(n) && size >= 1e11 && size < 1e18:
		return excelize.Cell{Value: n, StyleID: f.integerStyle}
	case exact:
		return excelize.Cell{Value: n}
	case v.kind == boolean:
		return excelize.Cell{Value: v.text == "true"}
	case f.written == 1:
		return excelize.Cell{Value: escape(v.text), StyleID: f.headerStyle}
	}
	return excelize.Cell{Value: escape(v.text), StyleID: f.textStyle}
}

// end puts a filter on the header, which also tells a reader that the sheet is one table.
func (f *xlsxFormat) end() error {
	last := place{f.written, max(f.columns, 1) - 1}
	if err := errors.Join(f.file.AutoFilter(writtenSheet, "A1:"+last.String(), nil), f.sheet.Flush()); err != nil {
		return err
	}
	return errors.Join(f.file.Write(f.out), f.file.Close())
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

// underscore stands for the "_" of an escape while text passes through excelize, which replaces
// control characters, escapes our escapes again, and misses the second in "_x0041_x0042_".
// Unicode sets this code point aside for a program's own use.
const underscore = '\ufdd0'

// unwritable matches what XML cannot hold, underscore, and the start of what would be read as an escape.
var unwritable = lazyregexp.New(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}\x{fdd0}]|_x[[:xdigit:]]{4}`)

// escape is the reverse of unescape, once an underscoreZip has written it.
func escape(text string) string {
	return unwritable.ReplaceAllStringFunc(text, func(match string) string {
		first, size := utf8.DecodeRuneInString(match)
		return fmt.Sprintf("%cx%04X%c%s", underscore, first, underscore, match[size:])
	})
}

// An underscoreZip is an archive that writes "_" for each underscore.
type underscoreZip struct{ *zip.Writer }

func newUnderscoreZip(w io.Writer) excelize.ZipWriter { return underscoreZip{zip.NewWriter(w)} }

func (z underscoreZip) Create(name string) (io.Writer, error) {
	part, err := z.Writer.Create(name)
	return transform.NewWriter(part, runes.Map(func(r rune) rune {
		if r == underscore {
			return '_'
		}
		return r
	})), err
}
