package sheet

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

var fixedColumns = []string{"id", "kind", "source", "text"}

// A Writer writes entries as a spreadsheet, with a column for each field of their data. Call
// AddColumns for every entry, then Begin, Write for every entry, and End. Whatever the format
// cannot hold is an error of AddColumns, so nothing is written.
type Writer struct {
	format  format
	columns map[string]int // by name
	header  []value
}

// A format is a type of file that a Writer writes.
type format interface {
	// check is given the values of each row, the header included, before anything is written.
	// An error says what is wrong with the row.
	check(values []value) error
	begin(w io.Writer, header []value) error
	write(row []value) error
	end() error
}

// A value is what goes into a cell. The zero value is blank.
type value struct {
	text string
	kind kind // words, number or boolean
}

func textValue(text string) value { return value{text, words} }

// valueOf takes null for blank, and a list or an object for the text of its JSON.
func valueOf(raw json.RawMessage) value {
	switch raw = bytes.TrimSpace(raw); {
	case len(raw) == 0 || raw[0] == 'n':
		return value{}
	case raw[0] == 't' || raw[0] == 'f':
		return value{string(raw), boolean}
	case raw[0] == '[' || raw[0] == '{':
		return textValue(string(raw))
	case raw[0] != '"':
		return value{string(raw), number}
	}
	var text string
	_ = json.Unmarshal(raw, &text) // it comes from a board, so it is valid
	return textValue(text)
}

func newWriter(f format) *Writer {
	s := &Writer{format: f, columns: map[string]int{}}
	for _, name := range fixedColumns {
		s.header = append(s.header, textValue(name))
	}
	return s
}

// AddColumns adds the columns that e needs.
func (s *Writer) AddColumns(e blackboard.Entry, source string) error {
	names, values := fieldsOf(e.Data)
	for _, name := range names {
		if _, known := s.columns[name]; !known {
			s.columns[name], s.header = len(s.header), append(s.header, textValue(name))
			values = append(values, textValue(name))
		}
	}
	if len(s.header) > excelize.MaxColumns {
		return blackboard.ErrInvalid.With("the entries' data has more than %d different fields; choose some with --kind, or export JSON Lines", excelize.MaxColumns)
	}
	return s.check("entry "+e.ID.String(), append(values, fixedValues(e, source)...))
}

func (s *Writer) check(what string, values []value) error {
	if err := s.format.check(values); err != nil {
		return blackboard.ErrInvalid.With("%s %v; use the format csv, or leave it out", what, err)
	}
	return nil
}

// Begin writes the header.
func (s *Writer) Begin(w io.Writer) error { return s.format.begin(w, s.header) }

// Write writes an entry that AddColumns was given.
func (s *Writer) Write(e blackboard.Entry, source string) error {
	row := make([]value, len(s.header))
	copy(row, fixedValues(e, source))
	names, values := fieldsOf(e.Data)
	for i, name := range names {
		if column, known := s.columns[name]; known {
			row[column] = values[i]
		}
	}
	return s.format.write(row)
}

// End completes the file.
func (s *Writer) End() error { return s.format.end() }

// WriteTable writes the result of a query, in place of entries.
func (s *Writer) WriteTable(w io.Writer, t blackboard.Table) error {
	if len(t.Columns) == 0 {
		return blackboard.ErrInvalid.With("the table has no columns")
	}
	s.header = nil
	for _, name := range t.Columns {
		s.header = append(s.header, textValue(name))
	}
	if err := s.check("the header", s.header); err != nil {
		return err
	}
	rows := make([][]value, len(t.Rows))
	for i, values := range t.Rows {
		if len(values) != len(t.Columns) {
			return blackboard.ErrInvalid.With("row %d must have a value for each of the %d columns, and has %d", i+1, len(t.Columns), len(values))
		}
		for _, raw := range values {
			rows[i] = append(rows[i], valueOf(raw))
		}
		if err := s.check("row "+strconv.Itoa(i+1)+" of the result", rows[i]); err != nil {
			return err
		}
	}
	err := s.Begin(w)
	for i := 0; err == nil && i < len(rows); i++ {
		err = s.format.write(rows[i])
	}
	if err != nil {
		return err
	}
	return s.End()
}

func fixedValues(e blackboard.Entry, source string) []value {
	return []value{textValue(e.ID.String()), textValue(e.Kind), textValue(source), textValue(e.Text)}
}

// fieldsOf returns the columns and values of valid data, in its own order. Data
// that is no object has one column.
func fieldsOf(data json.RawMessage) (names []string, values []value) {
	if len(data) == 0 {
		return nil, nil
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return []string{"data"}, []value{valueOf(data)}
	}
	for name, raw := range plainjson.Members(data) {
		if slices.Contains(fixedColumns, name) || name == "data" || strings.HasPrefix(name, "data.") {
			name = "data." + name
		}
		names, values = append(names, name), append(values, valueOf(raw))
	}
	return names, values
}
