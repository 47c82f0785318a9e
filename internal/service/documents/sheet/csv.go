// Package sheet reads and writes spreadsheets: CSV and XLSX.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A row is a table row that is not blank.
type row struct {
	number int      // as a spreadsheet shows it
	cells  []string // without trailing empty cells
	width  int      // including them
}

// ReadCSV writes each row beneath the header as "column: value" lines.
func ReadCSV(text string) (content.Document, error) {
	separator, sample := detectSeparator(text)
	var d content.Builder
	d.Start(content.Segment{Rows: true, Unit: blackboard.UnitRow})
	if len(sample) == 0 {
		sample = []row{{}}
	}
	at := detectHeader(sample)
	header := sample[at]
	header.cells = columnNames(header.cells)
	if at > 0 {
		d.LeftOut = []string{fmt.Sprintf("what stands above the header, which is row %d", header.number)}
	}
	for r, err := range csvRows(text, separator) {
		if err == nil && r.number > header.number {
			err = addCells(&d, header, r)
		}
		if err != nil {
			return d.Document, err
		}
	}
	if len(d.Segments[0].Blocks) == 0 {
		return d.Document, fmt.Errorf("%w: no rows under a header", content.ErrEmpty)
	}
	return d.Document, nil
}

// columnNames puts each name on one line, and numbers one that is used again, so that a query can tell them apart.
func columnNames(header []string) []string {
	names, uses := make([]string, len(header)), map[string]int{}
	for i, cell := range header {
		names[i] = strings.Join(strings.Fields(cell), " ")
		folded := strings.ToLower(names[i])
		if uses[folded]++; uses[folded] > 1 && folded != "" {
			names[i] += fmt.Sprintf(" (%d)", uses[folded])
		}
	}
	return names
}

func addCells(d *content.Builder, header, r row) error {
	if len(r.cells) > len(header.cells) {
		return fmt.Errorf("row %d has %d cells, but the header in row %d names %d; name every column, and quote a cell that holds the separator",
			r.number, len(r.cells), header.number, len(header.cells))
	}
	var fields []string
	for i, cell := range r.cells {
		if cell == "" {
			continue
		}
		// The first column may be row labels. A gap elsewhere suggests merged cells or a title.
		if i > 0 && header.cells[i] == "" {
			return fmt.Errorf("row %d has a value in column %d, which the header in row %d does not name; name every column in one row, and remove any row of headings above it",
				r.number, i+1, header.number)
		}
		fields = append(fields, rowtext.Cell{Name: header.cells[i], Value: cell}.String())
	}
	d.Add(content.Block{Text: strings.Join(fields, "\n"), First: r.number, Last: r.number})
	return d.Err
}

// csvRows yields the rows of text, and stops after the first error.
func csvRows(text string, separator rune) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		reader := csvReader(text, separator)
		innerLines := 0 // line ends inside cells, which start no row
		for {
			start := reader.InputOffset()
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			line := 0
			if bad, ok := errors.AsType[*csv.ParseError](err); !ok {
				line, _ = reader.FieldPos(0)
			} else if line = bad.StartLine; errors.Is(err, csv.ErrBareQuote) {
				// Allow 5" disk, in this row only: otherwise an unclosed quote would swallow the file.
				lenient := csvReader(text[start:reader.InputOffset()], separator)
				lenient.LazyQuotes = true
				cells, err = lenient.Read()
			}
			if err != nil {
				yield(row{}, fmt.Errorf(`line %d: a cell that opens with " must end with one, and a " inside it is written twice`, line))
				return
			}
			r := row{number: line - innerLines, cells: cells, width: len(cells)}
			for i, cell := range cells {
				innerLines += strings.Count(cell, "\n")
				cells[i] = strings.TrimSpace(cell)
			}
			for len(r.cells) > 0 && r.cells[len(r.cells)-1] == "" {
				r.cells = r.cells[:len(r.cells)-1]
			}
			if len(r.cells) > 0 && !yield(r, nil) {
				return
			}
		}
	}
}

func csvReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// sampleRows is how many rows decide a table's separator and header.
const sampleRows = 100

// detectSeparator returns the separator that gives most of the first rows the same
// width, and those rows. A tie goes to the one that is rarer in prose, and a table of
// one column gets the comma.
func detectSeparator(text string) (rune, []row) {
	best, most := ',', 0
	for _, separator := range "\t;,|" {
		if n := countSameWidth(firstRows(text, separator)); n > most {
			best, most = separator, n
		}
	}
	return best, firstRows(text, best)
}

func firstRows(text string, separator rune) (sample []row) {
	for r, err := range csvRows(text, separator) {
		if err != nil || len(sample) == sampleRows {
			break
		}
		sample = append(sample, r)
	}
	return sample
}

// countSameWidth counts the rows of the most common width, starting at the first with
// several cells. It returns zero if the separator seems to occur by chance.
func countSameWidth(sample []row) int {
	first := slices.IndexFunc(sample, func(r row) bool { return r.width > 1 })
	if first < 0 {
		return 0
	}
	width, n := mostCommon(sample[first:], func(r row) int { return r.width })
	if first > 0 && (width == 1 || n == 1) {
		return 0
	}
	return n
}

// detectHeader returns the index of the first row that is not a title. A title has at
// most half as many cells as most rows, or fewer cells and a blank row after it.
func detectHeader(sample []row) int {
	usual, _ := mostCommon(sample, func(r row) int { return len(r.cells) })
	if first := slices.IndexFunc(sample, func(r row) bool { return len(r.cells) > 1 }); first > 0 && countSameWidth(sample) > 0 {
		usual, _ = mostCommon(sample[first:], func(r row) int { return len(r.cells) })
	}
	header := slices.IndexFunc(sample, func(r row) bool { return len(r.cells) >= usual })
	for header > 0 {
		above := sample[header-1]
		if 2*len(above.cells) <= usual || above.number+1 < sample[header].number {
			break
		}
		header--
	}
	return header
}

// mostCommon returns the most frequent size, the larger in a tie, and its count.
func mostCommon(rows []row, measure func(row) int) (size, n int) {
	counts := map[int]int{}
	for _, r := range rows {
		s := measure(r)
		if counts[s]++; counts[s] > n || counts[s] == n && s > size {
			size, n = s, counts[s]
		}
	}
	return size, n
}
