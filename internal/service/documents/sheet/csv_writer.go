package sheet

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// NewCSVWriter returns a writer of CSV that is safe to open in a spreadsheet.
// Every cell goes through clean, unless that is nil.
func NewCSVWriter(clean func(string) string) *Writer { return newWriter(&csvFormat{clean: clean}) }

type csvFormat struct {
	clean   func(string) string
	unicode bool
	out     *csv.Writer
}

func (f *csvFormat) check(values []value) error {
	for _, v := range values {
		f.unicode = f.unicode || strings.ContainsFunc(v.text, func(r rune) bool { return r > unicode.MaxASCII })
	}
	return nil
}

// begin writes a byte-order mark unless all the text is ASCII. Excel reads UTF-8 only after one.
func (f *csvFormat) begin(w io.Writer, header []value) error {
	if f.unicode {
		if _, err := io.WriteString(w, "\ufeff"); err != nil {
			return err
		}
	}
	f.out = csv.NewWriter(w)
	return f.write(header)
}

func (f *csvFormat) write(row []value) error {
	texts := make([]string, len(row))
	for i, v := range row {
		if texts[i] = csvText(v); f.clean != nil {
			texts[i] = f.clean(texts[i])
		}
	}
	return f.out.Write(texts)
}

func (f *csvFormat) end() error {
	f.out.Flush()
	return f.out.Error()
}

var (
	// A spreadsheet would run a formula, drop leading zeros, round a long number,
	// and take 1E5 for 100000, 1.10 for 1.1, and 3/4 for a day of this year.
	misread = lazyregexp.New(`^([\t\r]|[\s\pZ]*[-=+@＝＋－＠]|\s*(0\d+(\.\d+)?|\d+\.\d*0|\d{1,2}[-/]\d{1,2}|\d{12,}|\d+(\.\d+)?[eE][-+]?\d+)\s*$)`)
	// A spreadsheet keeps only fifteen digits of a number.
	tooLong = lazyregexp.New(`^-?\d{16,}$`)
)

// csvText puts an apostrophe before a value that a spreadsheet would not keep as it is.
func csvText(v value) string {
	if v.kind == words && misread.MatchString(v.text) || v.kind == number && tooLong.MatchString(v.text) {
		return "'" + v.text
	}
	return v.text
}
