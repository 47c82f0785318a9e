package documents

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// A row is a row of a table that is not blank.
type row struct {
	number int      // as a spreadsheet shows it
	cells  []string // up to the last that is filled
	width  int      // with the empty ones after it
}

// readCSV writes each row beneath the header as "column: value" lines.
func readCSV(_ context.Context, in input) (document, error) {
	separator, sample := separatorOf(in.content)
	d := document{unit: blackboard.UnitRow}
	if len(sample) == 0 {
		sample = []row{{}}
	}
	at := headerOf(sample)
	header := sample[at]
	if at > 0 {
		d.leftOut = []string{fmt.Sprintf("what stands above the header, which is row %d", header.number)}
	}
	for r, err := range rowsOf(in.content, separator) {
		if err == nil && r.number > header.number {
			err = d.addCells(header, r)
		}
		if err != nil {
			return d, err
		}
	}
	if len(d.chunks) == 0 {
		return d, fmt.Errorf("%w: no rows under a header", errEmpty)
	}
	return d, nil
}

func (d *document) addCells(header, r row) error {
	if len(r.cells) > len(header.cells) {
		return fmt.Errorf("row %d has %d cells, but the header in row %d names %d; name every column, and quote a cell that holds the separator",
			r.number, len(r.cells), header.number, len(header.cells))
	}
	var fields []string
	for i, cell := range r.cells {
		if cell == "" {
			continue
		}
		// The first column may be row labels. A gap elsewhere is the mark of merged cells or a title.
		if i > 0 && header.cells[i] == "" {
			return fmt.Errorf("row %d has a value in column %d, which the header in row %d does not name; name every column in one row, and remove any row of headings above it",
				r.number, i+1, header.number)
		}
		fields = append(fields, field(strings.Join(strings.Fields(header.cells[i]), " "), cell))
	}
	return d.addRow(r.number, strings.Join(fields, "\n"))
}

// rowsOf ends with the first error.
func rowsOf(text string, separator rune) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		reader := csvReader(text, separator)
		folded := 0 // line ends inside cells, which start no row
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
				// As in: 5" disk. Leniency for all rows would let an open quote swallow the rest.
				lenient := csvReader(text[start:reader.InputOffset()], separator)
				lenient.LazyQuotes = true
				cells, err = lenient.Read()
			}
			if err != nil {
				yield(row{}, fmt.Errorf(`line %d: a cell that opens with " must end with one, and a " inside it is written twice`, line))
				return
			}
			r := row{number: line - folded, cells: cells, width: len(cells)}
			for i, cell := range cells {
				folded += strings.Count(cell, "\n")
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

// separatorOf returns the separator under which most of the first rows have the
// same number of cells, and those rows. Of equals, the one that is rarer in
// prose wins. A table of one column gets the comma.
func separatorOf(text string) (rune, []row) {
	best, most := ',', 0
	for _, separator := range "\t;,|" {
		if n := agreeing(sampleOf(text, separator)); n > most {
			best, most = separator, n
		}
	}
	return best, sampleOf(text, best)
}

func sampleOf(text string, separator rune) (sample []row) {
	for r, err := range rowsOf(text, separator) {
		if err != nil || len(sample) == sampleRows {
			break
		}
		sample = append(sample, r)
	}
	return sample
}

// agreeing counts the rows that are as wide as most, from the first that has
// several cells. It is zero if that looks like chance.
func agreeing(sample []row) int {
	first := slices.IndexFunc(sample, func(r row) bool { return r.width > 1 })
	if first < 0 {
		return 0
	}
	width, n := commonest(sample[first:], func(r row) int { return r.width })
	if first > 0 && (width == 1 || n == 1) {
		return 0
	}
	return n
}

// headerOf returns the index of the first row that is no title. A title is
// shorter than most rows: by half, or with a blank row between it and them.
func headerOf(sample []row) int {
	usual, _ := commonest(sample, func(r row) int { return len(r.cells) })
	if first := slices.IndexFunc(sample, func(r row) bool { return len(r.cells) > 1 }); first > 0 && agreeing(sample) > 0 {
		usual, _ = commonest(sample[first:], func(r row) int { return len(r.cells) })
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

// commonest returns the size that most rows have, the larger of equals, and how
// many have it.
func commonest(rows []row, sizeOf func(row) int) (size, n int) {
	counts := map[int]int{}
	for _, r := range rows {
		s := sizeOf(r)
		if counts[s]++; counts[s] > n || counts[s] == n && s > size {
			size, n = s, counts[s]
		}
	}
	return size, n
}
