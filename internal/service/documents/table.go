package documents

import (
	"sort"
	"strings"
)

// maxRowBytes is the longest row that stays whole, and the longest header that is repeated.
const maxRowBytes = 16 << 10

// A table stands in a text. It is cut only between rows, and each later passage repeats its header.
type table struct {
	header span
	end    int
	rowEnd string
}

// tables are those of one text, in order.
type tables []table

// around returns the table that an offset is in.
func (ts tables) around(offset int) (table, bool) {
	i := sort.Search(len(ts), func(i int) bool { return ts[i].end > offset })
	if i == len(ts) || ts[i].header.start > offset {
		return table{}, false
	}
	return ts[i], true
}

// headerAbove returns what a passage that starts at offset lacks of its table's header.
func (ts tables) headerAbove(text string, offset int) string {
	t, found := ts.around(offset)
	if !found || offset > t.header.end && !t.startsRow(text, offset) {
		return ""
	}
	return strings.TrimRight(text[t.header.start:min(offset, t.header.end)], " \n")
}

func (t table) startsRow(text string, offset int) bool {
	return strings.HasSuffix(text[:offset], t.rowEnd) || strings.HasSuffix(strings.TrimRight(text[:offset], " \t\n"), t.rowEnd)
}

// withinRow reports whether a cut at offset would divide a row.
func (ts tables) withinRow(text string, offset int) bool {
	t, found := ts.around(offset)
	return found && offset > t.header.start && !t.startsRow(text, offset) && !strings.HasPrefix(strings.TrimLeft(text[offset:], " \t"), t.rowEnd)
}

// betweenRows moves a cut of rest, if it is inside a row, to the row's start or else its end.
func (ts tables) betweenRows(text string, rest span, cut int) int {
	t, found := ts.around(cut)
	if !found || cut == rest.end {
		return cut
	}
	from := max(rest.start, t.header.end)
	if i := strings.LastIndex(text[min(from, cut):cut], t.rowEnd); i > 0 {
		return from + i + len(t.rowEnd)
	}
	if rest.start < t.header.start {
		return t.header.start
	}
	from = min(max(from, cut), rest.end)
	ahead := text[from:min(rest.end, from+maxRowBytes)]
	switch i := strings.Index(ahead, t.rowEnd); {
	case rest.start > t.header.end && !t.startsRow(text, rest.start): // the rest of a row that is too long
		return cut
	case i >= 0:
		return from + i + len(t.rowEnd)
	case len(ahead) < maxRowBytes:
		return rest.end
	}
	return cut
}

// withoutHeader returns a passage's text without the header that it opens with, if any.
func withoutHeader(text string) string {
	for _, closing := range []string{"", "</tr></table>", "</TR></TABLE>", "\n\n|===\n"} { // a passage need not close its table
		if ts := findTables(text + closing); len(ts) > 0 && ts[0].header.start == 0 && ts[0].header.end < len(text) {
			return strings.TrimLeft(text[ts[0].header.end:], "\n")
		}
	}
	return text
}
