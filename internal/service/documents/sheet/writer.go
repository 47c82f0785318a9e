package sheet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/blackboard"
)

// maxColumns is as many as a spreadsheet opens.
const maxColumns = 16_384

var fixedColumns = []string{"id", "kind", "source", "text"}

// A CSVWriter writes entries as CSV, with a column for each field of their data. Call
// AddColumns for every entry, then Begin, Write for every entry, and End.
type CSVWriter struct {
	// Clean, if set, is applied to every cell.
	Clean func(string) string

	columns map[string]int // by name
	header  []string
	unicode bool
	out     *csv.Writer
}

// NewCSVWriter returns a sheet with no rows.
func NewCSVWriter() *CSVWriter {
	return &CSVWriter{columns: map[string]int{}, header: slices.Clone(fixedColumns)}
}

// AddColumns adds the columns that e needs.
func (s *CSVWriter) AddColumns(e blackboard.Entry, source string) error {
	names, cells := fieldsOf(e.Data)
	for _, name := range names {
		if _, known := s.columns[name]; !known {
			s.columns[name], s.header = len(s.header), append(s.header, name)
		}
	}
	for _, text := range slices.Concat(names, cells, []string{e.Kind, source, e.Text}) {
		s.noteText(text)
	}
	if len(s.header) > maxColumns {
		return blackboard.ErrInvalid.With("the entries' data has more than %d different fields; choose some with --kind, or export JSON Lines", maxColumns)
	}
	return nil
}

func (s *CSVWriter) noteText(text string) {
	s.unicode = s.unicode || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// WriteTable writes the result of a query, in place of entries.
func (s *CSVWriter) WriteTable(w io.Writer, t blackboard.Table) error {
	s.header = t.Columns
	s.noteText(strings.Join(t.Columns, ""))
	rows := make([][]string, len(t.Rows))
	for i, values := range t.Rows {
		for _, value := range values {
			cell := cellOf(value)
			s.noteText(cell)
			rows[i] = append(rows[i], cell)
		}
	}
	err := s.Begin(w)
	for i := 0; err == nil && i < len(rows); i++ {
		err = s.write(rows[i])
	}
	if err != nil {
		return err
	}
	return s.End()
}

// Begin writes the header. Excel reads UTF-8 only after a byte-order mark, so
// there is one unless all the text is ASCII.
func (s *CSVWriter) Begin(w io.Writer) error {
	if s.unicode {
		if _, err := io.WriteString(w, "\ufeff"); err != nil {
			return err
		}
	}
	s.out = csv.NewWriter(w)
	header := make([]string, len(s.header))
	for i, name := range s.header {
		header[i] = asText(name)
	}
	return s.write(header)
}

// Write writes a row that was surveyed.
func (s *CSVWriter) Write(e blackboard.Entry, source string) error {
	row := make([]string, len(s.header))
	copy(row, []string{e.ID.String(), asText(e.Kind), asText(source), asText(e.Text)})
	names, cells := fieldsOf(e.Data)
	for i, name := range names {
		if column, known := s.columns[name]; known {
			row[column] = cells[i]
		}
	}
	return s.write(row)
}

func (s *CSVWriter) write(row []string) error {
	for i := 0; i < len(row) && s.Clean != nil; i++ {
		row[i] = s.Clean(row[i])
	}
	return s.out.Write(row)
}

// End writes what is buffered.
func (s *CSVWriter) End() error {
	s.out.Flush()
	return s.out.Error()
}

// fieldsOf returns the columns and cells of valid data, in its own order. Data
// that is no object has one column.
func fieldsOf(data json.RawMessage) (names, cells []string) {
	if len(data) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return []string{"data"}, []string{cellOf(data)}
	}
	for decoder.More() {
		var value json.RawMessage
		token, _ := decoder.Token()
		_ = decoder.Decode(&value)
		name, _ := token.(string)
		if slices.Contains(fixedColumns, name) || name == "data" || strings.HasPrefix(name, "data.") {
			name = "data." + name
		}
		names, cells = append(names, name), append(cells, cellOf(value))
	}
	return names, cells
}

var (
	// A spreadsheet would run a formula, drop leading zeros, round a long number,
	// and take 1E5 for 100000, 1.10 for 1.1, and 3/4 for a day of this year.
	misread = regexp.MustCompile(`^([\t\r]|[\s\pZ]*[-=+@＝＋－＠]|\s*(0\d+(\.\d+)?|\d+\.\d*0|\d{1,2}[-/]\d{1,2}|\d{12,}|\d+(\.\d+)?[eE][-+]?\d+)\s*$)`)
	// A spreadsheet keeps only fifteen digits of a number.
	tooLong = regexp.MustCompile(`^-?\d{16,}$`)
)

// cellOf writes null as blank, and a number, list or object as its JSON.
func cellOf(value json.RawMessage) string {
	var text string
	switch {
	case json.Unmarshal(value, &text) == nil:
		return asText(text)
	case tooLong.Match(value):
		return "'" + string(value)
	}
	return string(value)
}

// asText puts an apostrophe before text that a spreadsheet would not keep as it is.
func asText(text string) string {
	if misread.MatchString(text) {
		return "'" + text
	}
	return text
}
