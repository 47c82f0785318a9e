package documents

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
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

// findTables finds the tables of Markdown, HTML, reStructuredText and AsciiDoc, and those that
// programs print.
func findTables(text string) (found tables) {
	all := slices.Concat(lineTables(text), enclosedTables(text))
	slices.SortStableFunc(all, func(a, b table) int { return a.header.start - b.header.start })
	for _, t := range all {
		if last := len(found) - 1; t.header.end-t.header.start <= maxRowBytes && (last < 0 || found[last].end <= t.header.start) {
			found = append(found, t)
		}
	}
	return found
}

// enclosed are the tables that markup opens and closes. A pattern's group is the header.
var enclosed = []struct {
	opening string
	pattern *regexp.Regexp
	rowEnds []string // the first that its rows hold
}{
	{"<table", regexp.MustCompile(`(?s)(<table\b(?:.*?</tr>)(?:\s*<tr[^>]*>\s*(?:<th[^>]*>[^<]*</th>\s*)+</tr>)*).*?</table>`), []string{"</tr>"}},
	{"|===", regexp.MustCompile(`(?s)(\|===\n\|[^\n]*\n).*?\n\|===`), []string{"\n\n|", "\n"}},
}

func enclosedTables(text string) (found tables) {
	for _, kind := range enclosed {
		if !strings.Contains(text, kind.opening) {
			continue
		}
		for _, m := range kind.pattern.FindAllStringSubmatchIndex(text, -1) {
			rows := strings.TrimSpace(text[m[3]:m[1]])
			if i := slices.IndexFunc(kind.rowEnds, func(end string) bool { return strings.Contains(rows, end) }); i >= 0 {
				found = append(found, table{span{m[2], m[3]}, m[1], strings.TrimSuffix(kind.rowEnds[i], "|")})
			}
		}
	}
	return found
}

// lineTables finds the tables that have a row on each line.
func lineTables(text string) (found tables) {
	var (
		above  span              // the line before
		isRow  func(string) bool // of the table that is open
		offset int
	)
	for line := range strings.Lines(text) {
		this := span{offset, offset + len(line)}
		names, last := above.in(text), len(found)-1
		switch open := isRow != nil && isRow(line); {
		case open && isMarkdownRule(line) && above.start >= found[last].header.end: // the line before opens another table
			found[last].end = above.start
			found = append(found, table{span{above.start, this.end}, this.end, "\n"})
		case open:
			if t := &found[last]; t.header.end == this.start && lacksNames(t.header.in(text)) {
				t.header.end = this.end
			}
			found[last].end = this.end
		default:
			var header span
			if header, isRow = openTable(names, line); isRow != nil {
				found = append(found, table{span{above.start, above.start + header.end}, this.end, "\n"})
			}
		}
		above, offset = this, this.end
	}
	return found
}

// openTable tells whether two lines open a table. If so, it returns how much of them is the
// header, and what the rows look like.
func openTable(first, second string) (header span, isRow func(string) bool) {
	hasBars := func(line string) bool { return strings.Contains(line, "|") || isRule(line) }
	hasGaps := func(line string) bool { return strings.Contains(strings.TrimSpace(line), "  ") }
	tabs := strings.Count(first, "\t")
	switch rule := isRule(second) && !isRule(first); {
	case rule && strings.ContainsAny(second, "|+") && hasBars(first):
		return span{0, len(first) + len(second)}, hasBars
	case rule && strings.Contains(strings.TrimSpace(second), " ") && hasGaps(first):
		return span{0, len(first) + len(second)}, hasGaps
	case tabs > 1 && strings.Count(second, "\t") == tabs && areNames(strings.Split(first, "\t")[1:]):
		return span{0, len(first)}, func(line string) bool { return strings.Count(line, "\t") == tabs }
	}
	return span{}, nil
}

// isRule reports whether a line is drawn beneath a header, as "|---|:-:|" and "====  ====" are.
func isRule(line string) bool {
	return strings.Trim(line, "-=+|:> \t\n") == "" && strings.ContainsAny(line, "-=")
}

// isMarkdownRule tells a rule from a row of dashes, and from the line between the rows of a grid.
func isMarkdownRule(line string) bool {
	return strings.HasPrefix(line, "|---") && strings.Trim(line, "-|\n") == ""
}

func areNames(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.IndexFunc(cell, unicode.IsLetter) != 0 })
}

// lacksNames reports whether a header of a line and a rule has a merged heading, which
// is written as an empty or a repeated cell. The names beneath it are then in the first row.
func lacksNames(header string) bool {
	names, _, _ := strings.Cut(header, "\n")
	cells := strings.Split(strings.Trim(strings.TrimSpace(names), "|"), "|")
	for i := 1; i < len(cells) && strings.Count(header, "\n") == 2; i++ {
		if name := strings.TrimSpace(cells[i]); name == "" || name == strings.TrimSpace(cells[i-1]) {
			return true
		}
	}
	return false
}

// withoutHeader returns a passage's text without the header that it opens with, if any.
func withoutHeader(text string) string {
	for _, closing := range []string{"", "</tr></table>", "\n\n|===\n"} { // a passage need not close its table
		if ts := findTables(text + closing); len(ts) > 0 && ts[0].header.start == 0 && ts[0].header.end < len(text) {
			return strings.TrimLeft(text[ts[0].header.end:], "\n")
		}
	}
	return text
}
