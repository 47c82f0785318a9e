package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// A record is a row of a CSV file.
type record struct {
	row
	width int // with the empty cells at its end
}

// records reads the rows of a CSV file that are not blank, up to the first error.
type records struct {
	text       string
	input      *rowInput
	reader     *csv.Reader
	innerLines int // line ends inside cells, which start no row
	err        error
}

func newRecords(text string, separator rune) *records {
	input := &rowInput{Reader: strings.NewReader(text), separator: byte(separator)}
	return &records{text: text, input: input, reader: csvReader(input, separator)}
}

// Limits of one row, which is parsed whole and takes some 50 bytes a cell.
const (
	maxRowCells      = 1 << 16
	maxRowSeparators = 1 << 20                      // within quotes or not
	maxRowBytes      = 3 * blackboard.MaxEntryBytes // so with every quote doubled, it is still too large for an entry
)

// A rowInput ends a file's text early once a row is past the limits.
type rowInput struct {
	io.Reader
	separator         byte
	bytes, separators int // read since the row began, to within the parser's buffer
}

func (in *rowInput) overrun() bool { return in.bytes > maxRowBytes || in.separators > maxRowSeparators }

func (in *rowInput) Read(p []byte) (int, error) {
	if in.overrun() {
		return 0, io.EOF
	}
	n, err := in.Reader.Read(p)
	in.bytes, in.separators = in.bytes+n, in.separators+bytes.Count(p[:n], []byte{in.separator})
	return n, err
}

func csvReader(input io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(input)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	reader.ReuseRecord = true
	return reader
}

func (rs *records) next() (r record, ok bool) {
	for rs.err == nil && len(r.cells) == 0 {
		start := rs.reader.InputOffset()
		rs.input.bytes, rs.input.separators = 0, 0
		texts, err := rs.reader.Read()
		if rs.input.overrun() {
			rs.err = rs.errTooLarge(start)
			break
		}
		if errors.Is(err, io.EOF) {
			break
		}
		line := 0
		if bad, ok := errors.AsType[*csv.ParseError](err); !ok {
			line, _ = rs.reader.FieldPos(0)
		} else if line = bad.StartLine; errors.Is(err, csv.ErrBareQuote) {
			// Allow 5" disk, in this row only: otherwise an unclosed quote would swallow the file.
			lenient := csvReader(strings.NewReader(rs.text[start:rs.reader.InputOffset()]), rs.reader.Comma)
			lenient.LazyQuotes = true
			if texts, err = lenient.Read(); err == nil && strings.HasSuffix(texts[len(texts)-1], "\n") {
				err = csv.ErrQuote // a later cell goes on past this line, and the rest would pass for a row
			}
		}
		if err != nil {
			rs.err = fmt.Errorf(`line %d: a cell that opens with " must end with one, and a " inside it is written twice`, line)
			break
		}
		r.number, r.width = line-rs.innerLines, len(texts)
		for col, text := range texts {
			rs.innerLines += strings.Count(text, "\n")
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			if r.cells == nil {
				r.cells = make([]cell, 0, min(len(texts), 32))
			} else if len(r.cells) == maxRowCells {
				rs.err = rs.errTooLarge(start)
				return record{}, false
			}
			r.cells = append(r.cells, cell{text: text, col: col})
		}
	}
	return r, len(r.cells) > 0
}

// errTooLarge is the error of the first row after an offset.
func (rs *records) errTooLarge(offset int64) error {
	before := len(rs.text) - len(strings.TrimLeft(rs.text[offset:], "\n"))
	return fmt.Errorf(`line %d: the row has more than %d cells or %d MiB, or a cell that opens with " does not end with one`,
		strings.Count(rs.text[:before], "\n")+1, maxRowCells, blackboard.MaxEntryBytes>>20)
}

// The sample that decides a table's separator and header ends at whichever of these it reaches first.
const (
	sampleRows  = 100
	sampleCells = 500_000
)

// detectSeparator returns the separator that gives most of the first rows the same
// width, and those rows. A tie goes to the one that is rarer in prose, and a table of
// one column gets the comma.
func detectSeparator(text string) (rune, []record) {
	best, most := ',', 0
	for _, separator := range "\t;,|" {
		if n := countSameWidth(firstRecords(text, separator)); n > most {
			best, most = separator, n
		}
	}
	return best, firstRecords(text, best)
}

func firstRecords(text string, separator rune) (sample []record) {
	rs, cells := newRecords(text, separator), 0
	for r, ok := rs.next(); ok && len(sample) < sampleRows && cells < sampleCells; r, ok = rs.next() {
		sample, cells = append(sample, r), cells+len(r.cells)
	}
	return sample
}

// countSameWidth counts the rows of the most common width, starting at the first with
// several cells. It returns zero if the separator seems to occur by chance.
func countSameWidth(sample []record) int {
	first := slices.IndexFunc(sample, func(r record) bool { return r.width > 1 })
	if first < 0 {
		return 0
	}
	width, n := mostCommon(sample[first:], func(r record) int { return r.width })
	if first > 0 && (width == 1 || n == 1) {
		return 0
	}
	return n
}

var openingFence = regexp.MustCompile("(?m)^(```+|~~~+)[ \\w]*$")

// unfence returns the table inside a Markdown code fence, as a chat model writes one, with the
// lines before it blank so that rows keep their numbers. Other text is returned as it is.
func unfence(text string) (table string, leftOut []string, err error) {
	at := openingFence.FindStringSubmatchIndex(text[:min(len(text), 4096)])
	if at == nil {
		return text, nil, nil
	}
	before, fence := text[:at[0]], text[at[2]:at[3]]
	if _, sample := detectSeparator(before); strings.Count(before, `"`)%2 == 1 || len(sample) > 2 {
		return text, nil, nil // the fence is in a table, not around one
	}
	table, after := cutAtFence(text[at[1]:], "\n"+fence)
	if strings.Contains(after, "\n"+fence) {
		return "", nil, errors.New("holds several Markdown code fences; keep one table a file, or name the file .md")
	}
	if strings.TrimSpace(before+after) != "" {
		leftOut = []string{"what stands outside the Markdown code fence"}
	}
	return strings.Repeat("\n", strings.Count(before, "\n")) + table, leftOut, nil
}

// cutAtFence cuts text at the first fence that is not inside a quoted cell, or else at the last.
func cutAtFence(text, fence string) (before, after string) {
	pieces, quotes := strings.Split(text, fence), 0
	for i, piece := range pieces[:len(pieces)-1] {
		if quotes += strings.Count(piece, `"`); quotes%2 == 0 || i == len(pieces)-2 {
			return strings.Join(pieces[:i+1], fence), strings.Join(pieces[i+1:], fence)
		}
	}
	return text, ""
}
