package sheet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// ReadCSV reads the tables in text, which is UTF-8 with \n for line ends. There is more than
// one only where a blank row is followed by another header.
func ReadCSV(text string, onRow content.RowFunc) (content.Document, error) {
	text, leftOut, err := unfence(text)
	if err != nil {
		return content.Document{}, err
	}
	separator, sample := detectSeparator(text)
	f := csvFile{records: newRecords(text, separator)}
	f.out.LeftOut, f.out.OnRow = leftOut, onRow
	if len(f.peek(1)) > 0 {
		err = f.read(detectHeader(sample))
	}
	if err = cmp.Or(err, f.records.err); err != nil {
		return content.Document{}, err
	}
	if len(f.doubts) > 0 {
		f.out.LeftOut = append(f.out.LeftOut, fmt.Sprintf("the gap above row %s; if another table starts there, give it a file of its own", prose.ListFew(slices.Compact(f.doubts))))
	}
	if !hasBlocks(f.out.Document) {
		err = fmt.Errorf("%w: no rows under a header", content.ErrEmpty)
	}
	return f.out.Document, err
}

func hasBlocks(d content.Document) bool {
	return slices.ContainsFunc(d.Segments, func(s content.Segment) bool { return len(s.Blocks) > 0 })
}

// A csvFile is a CSV file being read. It holds only the rows near the current one.
type csvFile struct {
	records *records
	ahead   []row // read, and not yet written
	out     content.Builder

	header row   // of the current table, with a cell for each name
	body   []row // its last rows
	titles titles
	doubts []int // the numbers of rows that are read as data, but may start another table
}

// peek returns the next n rows, or as many as there are.
func (f *csvFile) peek(n int) []row {
	for len(f.ahead) < n {
		r, ok := f.records.next()
		if !ok {
			break
		}
		f.ahead = append(f.ahead, r.row)
	}
	return f.ahead[:min(n, len(f.ahead))]
}

// read reads the file, given the index of a row of its first header.
func (f *csvFile) read(at int) error {
	rows := f.peek(at + nearRows)
	start, end := headerAround(rows, at)
	if start > 0 {
		if above := rows[start-1]; end-start == 1 && mayGroup(above, rows[start]) {
			return fmt.Errorf("row %d repeats its names, and row %d may be a title or their headings; name every column in one row", rows[start].number, above.number)
		}
		f.out.LeftOut = append(f.out.LeftOut, fmt.Sprintf("what stands above the header, which is row %d", rows[start].number))
	}
	f.startTable(start, end, "")
	for previous := rows[end-1]; len(f.peek(1)) > 0; {
		if !f.ahead[0].follows(previous) {
			f.startNextTable()
		}
		previous, f.ahead = f.ahead[0], f.ahead[1:]
		if err := f.add(previous); err != nil {
			return err
		}
	}
	return nil
}

// mayGroup reports whether above has the look of merged headings that would tell the names apart.
func mayGroup(above, names row) bool {
	return names.follows(above) && !above.lone() && above.end()-above.start() > len(above.cells) && repeats(names.cells)
}

// startNextTable starts a table if the next rows are a header, perhaps beneath a title.
func (f *csvFile) startNextTable() {
	rows := f.peek(nearRows)
	at := slices.IndexFunc(rows, func(r row) bool { return !r.lone() })
	if at < 0 || at > maxHeaderRows {
		return
	}
	if !startsTable(f.header, f.body, rows[at:]) {
		if mayStartTable(f.header, f.body, rows[at:]) {
			f.doubts = append(f.doubts, rows[at].number)
		}
		return
	}
	start, end := headerAround(rows, at)
	var title []string
	for _, r := range rows[:start] {
		title = append(title, r.cells[0].text)
	}
	f.out.LeftOut = append(f.out.LeftOut, fmt.Sprintf("row %d, which is read as the header of another table", rows[start].number))
	f.startTable(start, end, strings.Join(title, " "))
}

// startTable takes the rows ahead up to end, of which those from start are the header.
func (f *csvFile) startTable(start, end int, title string) {
	rows := firstFew(f.ahead[start:])
	h := newHeader(rows, end-start, columnsOf(rows))
	f.header, f.body = row{number: rows[0].number}, nil
	for x, name := range numbered(h.names()) {
		if name != "" {
			f.header.cells = append(f.header.cells, cell{text: name, col: h.cols[x]})
		}
	}
	f.ahead = f.ahead[end:]
	f.out.Start(content.Segment{Rows: true, Unit: blackboard.UnitRow, Titles: f.titles.next(title)})
}

func (f *csvFile) add(r row) error {
	if r.end() > f.header.end() {
		return fmt.Errorf("row %d has %d cells, but the header in row %d names %d; name every column, and quote a cell that holds the separator",
			r.number, r.end(), f.header.number, f.header.end())
	}
	fields := make([]string, len(r.cells))
	for i, c := range r.cells {
		name := f.header.at(c.col).text
		// The first column may be row labels. A gap elsewhere suggests merged cells or a title.
		if name == "" && c.col > 0 {
			return fmt.Errorf("row %d has a value in column %d, which the header in row %d does not name; name every column in one row, and remove any row of headings above it",
				r.number, c.col+1, f.header.number)
		}
		fields[i] = rowtext.Cell{Name: name, Value: c.text}.String()
	}
	f.body = append(lastFew(f.body), r)
	f.out.Add(content.Block{Text: strings.Join(fields, "\n"), First: r.number, Last: r.number})
	return f.out.Err
}

// detectHeader returns the index of the first row that is not a title. A title has at
// most half as many cells as most rows, or fewer cells and a blank row after it.
func detectHeader(sample []record) int {
	usual, _ := mostCommon(sample, record.end)
	if first := slices.IndexFunc(sample, func(r record) bool { return r.end() > 1 }); first > 0 && countSameWidth(sample) > 0 {
		usual, _ = mostCommon(sample[first:], record.end)
	}
	header := slices.IndexFunc(sample, func(r record) bool { return r.end() >= usual })
	for header > 0 {
		above := sample[header-1]
		if 2*above.end() <= usual || !sample[header].follows(above.row) {
			break
		}
		header--
	}
	// A wider table further down makes the first one look like a title.
	if end := endOfFirstTable(sample); end <= header {
		return detectHeader(sample[:end])
	}
	return header
}

// endOfFirstTable returns where the first blank row ends an evident table, which is names
// above several rows of values, or else the length of the sample.
func endOfFirstTable(sample []record) int {
	rows := make([]row, len(sample))
	for i, r := range sample {
		rows[i] = r.row
	}
	for at, r := range rows {
		if r.lone() {
			continue
		}
		table := unbroken(rows[at:])
		if body := table[1:]; len(body) > 1 && !r.isForm() && r.allLabels(body) && r.contrasts(body) && !isPairs(table) {
			return at + len(table)
		}
		break
	}
	return len(sample)
}

// titles tells the tables of a file or a sheet apart.
type titles struct {
	tables int
	uses   map[string]int
}

// next returns the title of the next table, given its own if it has one. The first needs none.
func (t *titles) next(own string) []string {
	if t.tables++; t.tables == 1 {
		t.uses = map[string]int{}
	} else if own == "" {
		own = fmt.Sprintf("table %d", t.tables)
	}
	if own = strings.Join(strings.Fields(own), " "); own == "" {
		return nil
	}
	if t.uses[own]++; t.uses[own] > 1 {
		own += fmt.Sprintf(" (%d)", t.uses[own])
	}
	return []string{own}
}
