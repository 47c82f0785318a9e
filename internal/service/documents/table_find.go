package documents

import (
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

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

var htmlTable = lazyregexp.New(`(?is)(<table\b(?:.*?</tr>)(?:\s*<tr[^>]*>\s*(?:<th[^>]*>[^<]*</th>\s*)+</tr>)*).*?</table>`)

// enclosed are the tables that markup opens and closes. A pattern's group is the header.
var enclosed = []struct {
	opening string
	pattern *lazyregexp.Regexp
	rowEnds []string // the first that its rows hold
}{
	{"<table", htmlTable, []string{"</tr>"}},
	{"<TABLE", htmlTable, []string{"</TR>"}},
	{"|===", lazyregexp.New(`(?s)(\|===\n\|[^\n]*\n).*?\n\|===`), []string{"\n\n|", "\n"}},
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
		above     span   // the line before
		separator string // of the table that is open
	)
	for line := range strings.Lines(text) {
		this, last := span{above.end, above.end + len(line)}, len(found)-1
		switch open := separator != "" && (isRule(line) || strings.Contains(strings.Trim(line, " \n"), separator)); {
		case open && (above.start < found[last].header.end || !opensAnother(above.in(text), line)):
			found[last].end = this.end
		default:
			var header string
			if header, separator = openTable(text[above.start:], above.end-above.start); separator != "" {
				if open {
					found[last].end = above.start
				}
				found = append(found, table{span{above.start, above.start + len(header)}, this.end, "\n"})
			}
		}
		above = this
	}
	return found
}

// gap separates the cells of a table that is aligned with spaces.
const gap = "  "

// openTable returns the header and the separator of the table that text opens with, if any. Its
// first line has so many bytes.
func openTable(text string, bytes int) (header, separator string) {
	first := text[:bytes]
	if bytes > maxRowBytes || isRule(first) {
		return "", ""
	}
	for _, separator := range []string{"|", "│", "┃", "\t", gap, ";", ","} {
		if !strings.Contains(first, separator) {
			continue
		}
		second, third := nextLines(text[bytes:])
		names, hasBars := cellsOf(first, separator), strings.ContainsAny(separator, "|│┃")
		switch {
		case !isRule(second):
			if areNames(names) && differInKind(names, cellsOf(second, separator), cellsOf(third, separator), separator) {
				return first, separator
			}
		case hasBars && (len(names) > 1 || strings.Contains(second, separator)),
			separator == gap && len(names) > 1 && (areNames(names) || len(strings.Fields(second)) > 1):
			if continuesHeader(names, cellsOf(third, separator)) {
				second += third
			}
			return text[:bytes+len(second)], separator
		}
	}
	return "", ""
}

func nextLines(text string) (first, second string) {
	lines := append(strings.SplitAfterN(text[:min(len(text), 2*maxRowBytes)], "\n", 3), "")
	return lines[0], lines[1]
}

// differInKind tells a header with no rule beneath it from the first line of a log or a list, given
// two rows. A column has a name above figures, or only the names are in capitals, or they
// are many and the separator is one that prose does not use.
func differInKind(names, first, second []string, separator string) bool {
	if separator == gap && len(first) == len(names)+1 { // the rows have an index
		names = append([]string{""}, names...)
	}
	if len(names) < 2 || len(first) != len(names) || len(second) != len(names) || year.MatchString(names[0]) {
		return false
	}
	for i := range names {
		if isFigure(first[i]) && isFigure(second[i]) {
			return true
		}
	}
	inCapitals := func(cells []string) bool {
		text := strings.Join(cells, "")
		return text == strings.ToUpper(text) && text != strings.ToLower(text)
	}
	return inCapitals(names) && !inCapitals(first) && separator != "," || len(names) > 2 && (separator == "\t" || separator == "|")
}

var quoted = lazyregexp.New(`"[^"]*"`)

func cellsOf(line, separator string) []string {
	line = strings.TrimRight(line, " \n")
	if separator != "\t" { // a bar may open and close the row
		line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimLeft(line, "> "), separator), separator)
	}
	if strings.Contains(line, `"`) {
		line = quoted.ReplaceAllStringFunc(line, func(cell string) string { return strings.ReplaceAll(cell[1:len(cell)-1], separator, "") })
	}
	cells := strings.Split(line, separator)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	if separator == gap || !strings.Contains(strings.TrimSpace(line), separator) { // or it is only indented
		return slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	}
	return cells
}

// isRule reports whether a line is drawn across a table, as "|---|:-:|" and "====  ====" are.
func isRule(line string) bool {
	isBoxDrawing := func(r rune) bool { return '─' <= r && r <= '╿' }
	rest := strings.TrimFunc(line, func(r rune) bool { return strings.ContainsRune("-=+|:> \t\n", r) || isBoxDrawing(r) })
	return rest == "" && strings.ContainsAny(line, "-=─━═")
}

// opensAnother reports whether two lines within a table are the header and rule of the next. Otherwise
// the second is a row of dashes, or the line between the rows of a grid.
func opensAnother(first, second string) bool {
	if !isRule(second) || isRule(first) || !strings.Contains(second, "|") || strings.Contains(second, "+") || strings.Contains(second, " - ") {
		return false
	}
	return strings.HasPrefix(second, "|---") || areNames(cellsOf(first, "|"))
}

var (
	figure = lazyregexp.New(`^[-+(]?\p{Sc}?\d[\d.,:/ -]*[%)\p{Sc}]?$`)
	year   = lazyregexp.New(`^(19|20)\d\d$`)
)

func isFigure(cell string) bool { return figure.MatchString(cell) && !year.MatchString(cell) }

// columnName is up to five words, of which only the last may have digits, or a year.
var columnName = lazyregexp.New(`^(|(19|20)\d\d|([\pL%#][\pL\pM%._-]*[ /]){0,4}[\pL%#(][\pL\pM\pN\p{Sc}%)_-]*)$`)

func areNames(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !columnName.MatchString(cell) })
}

// continuesHeader reports whether the first row has the names beneath a merged heading, which is
// written as an empty or a repeated cell. Only one of the two then names the first column.
func continuesHeader(names, row []string) bool {
	merged := len(names) > 1 && slices.Contains(names[1:], "") || len(slices.Compact(slices.Clone(names))) < len(names)
	return merged && len(row) == len(names) && areNames(row) && (row[0] == "" || names[0] == "" || row[0] == names[0])
}
