package documents

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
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

var htmlTable = regexp.MustCompile(`(?is)(<table\b(?:.*?</tr>)(?:\s*<tr[^>]*>\s*(?:<th[^>]*>[^<]*</th>\s*)+</tr>)*).*?</table>`)

// enclosed are the tables that markup opens and closes. A pattern's group is the header.
var enclosed = []struct {
	opening string
	pattern *regexp.Regexp
	rowEnds []string // the first that its rows hold
}{
	{"<table", htmlTable, []string{"</tr>"}},
	{"<TABLE", htmlTable, []string{"</TR>"}},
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
		above     span   // the line before
		separator string // of the table that is open
	)
	for line := range strings.Lines(text) {
		this, last := span{above.end, above.end + len(line)}, len(found)-1
		switch open := separator != "" && (isRule(line) || strings.Contains(strings.TrimSpace(line), separator)); {
		case !open:
			if separator = separatorOf(above.in(text), line); separator == "" {
				break
			}
			if found = append(found, table{above, this.end, "\n"}); isRule(line) {
				found[last+1].header.end = this.end
			}
		case isMarkdownRule(line) && above.start >= found[last].header.end: // the line before opens another table
			found[last].end = above.start
			found = append(found, table{span{above.start, this.end}, this.end, "\n"})
		default:
			if t := &found[last]; t.header.end == this.start && continuesHeader(t.header.in(text), line, separator) {
				t.header.end = this.end
			}
			found[last].end = this.end
		}
		above = this
	}
	return found
}

// gap separates the cells of a table that is aligned with spaces.
const gap = "  "

// separatorOf returns what separates the cells of a table that opens with two lines, or "" if none does.
// Without a rule beneath it, a header must look like one. Commas and gaps are common in prose and code,
// so with those the first row must also hold a figure.
func separatorOf(header, next string) string {
	if len(header) > maxRowBytes || len(next) > maxRowBytes || isRule(header) {
		return ""
	}
	for _, separator := range []string{"|", "│", "┃", "\t", gap, ";", ","} {
		if !strings.Contains(header, separator) {
			continue
		}
		names, cells := cellsOf(header, separator), cellsOf(next, separator)
		common, punctuation := slices.Contains([]string{gap, ";", ","}, separator), separator == ";" || separator == ","
		switch unnamed := len(cells) - len(names); {
		case len(names) < 2:
		case isRule(next) && !punctuation:
			return separator
		case (unnamed == 0 || unnamed == 1 && separator == gap) && areNames(names) && (!common || slices.ContainsFunc(cells, isFigure)):
			return separator
		}
	}
	return ""
}

func cellsOf(line, separator string) []string {
	line = strings.TrimRight(line, " \n")
	if separator != "\t" { // a bar may open and close the row
		line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimLeft(line, "> "), separator), separator)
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

// isMarkdownRule tells a rule from a row of dashes, and from the line between the rows of a grid.
func isMarkdownRule(line string) bool {
	return strings.Trim(line, "-|: \n") == "" && strings.Count(line, "---") > 1 && strings.Contains(line, "|")
}

var (
	figure = regexp.MustCompile(`^[-+(]?\p{Sc}?\d[\d.,:/ -]*[%)\p{Sc}]?$`)
	year   = regexp.MustCompile(`^(19|20)\d\d$`)
)

func isFigure(cell string) bool { return figure.MatchString(cell) && !year.MatchString(cell) }

// areNames reports whether cells could name columns: none is a figure, a sentence or a label.
func areNames(cells []string) bool {
	const maxNameRunes = 50
	return !slices.ContainsFunc(cells, func(cell string) bool {
		return isFigure(cell) || utf8.RuneCountInString(cell) > maxNameRunes || strings.HasSuffix(cell, ":")
	})
}

// continuesHeader reports whether the first row has the names beneath a merged heading, which is
// written as an empty or a repeated cell.
func continuesHeader(header, row, separator string) bool {
	first, rest, _ := strings.Cut(header, "\n")
	names := cellsOf(first, separator)
	merged := len(names) > 1 && slices.Contains(names[1:], "") || len(slices.Compact(slices.Clone(names))) < len(names)
	return merged && isRule(rest) && areNames(cellsOf(row, separator))
}
