// Package rowtext writes a row of an imported table as the text of an entry, and reads it
// back. Each cell is a line "name: value", which suits a model and a search as well as a query.
package rowtext

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// TagOutsideTable marks a passage that is cited by its rows, but is text beside a sheet's tables.
const TagOutsideTable = "outside_table"

// indent is put before a further line of a value that could pass for another cell, or is indented already.
const indent = "  "

// A Cell is a value with the name of its column, which may be empty.
type Cell struct{ Name, Value string }

// String returns the cell's lines, with no line break at the end.
func (c Cell) String() string {
	lines := strings.Split(c.Value, "\n")
	for i, line := range lines {
		if i > 0 && (strings.Contains(line, ": ") || strings.HasPrefix(line, indent)) {
			lines[i] = indent + line
		}
	}
	value := strings.Join(lines, "\n")
	switch {
	case c.Name == "" && !strings.Contains(value, ": "):
		return value
	case c.Name == "", strings.Contains(c.Name, ": "), strings.ContainsAny(c.Name[:1], `" `), strings.ContainsFunc(c.Name, unicode.IsControl):
		return strconv.Quote(c.Name) + ": " + value
	}
	return c.Name + ": " + value
}

// thousands matches what is a fraction as a JSON number, but may be a thousand or more as a string.
var thousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)

// QuoteAmbiguous returns the value for a JSON string. Only one such as "1.500" keeps its quotation marks.
func QuoteAmbiguous(text string) string {
	if thousands.MatchString(text) {
		return `"` + text + `"`
	}
	return text
}

// UnquoteAmbiguous undoes [QuoteAmbiguous], and reports whether there was anything to undo.
func UnquoteAmbiguous(value string) (text string, quoted bool) {
	if text = strings.Trim(value, `"`); text != value && QuoteAmbiguous(text) == value {
		return text, true
	}
	return value, false
}

const exactly = " (exactly "

// WithExact returns the value for a number of a workbook whose format shows only some of its digits.
func WithExact(shown, exact string) string { return shown + exactly + exact + ")" }

// CutExact undoes [WithExact], and reports whether there was anything to undo.
func CutExact(value string) (shown, exact string, found bool) {
	shown, exact, found = strings.Cut(value, exactly)
	exact, closed := strings.CutSuffix(exact, ")")
	_, err := strconv.ParseFloat(strings.TrimSuffix(exact, "%"), 64)
	return shown, exact, found && closed && err == nil
}

// Parse returns the cells of a row. A line that names no column continues the cell before it.
func Parse(text string) (cells []Cell) {
	for text != "" {
		name, rest, _ := cutName(text)
		end := lineEnd(rest, 0)
		for end < len(rest) {
			if _, _, named := cutName(rest[end+1:]); named {
				break
			}
			end = lineEnd(rest, end+1)
		}
		cells = append(cells, Cell{name, strings.ReplaceAll(rest[:end], "\n"+indent, "\n")})
		text = rest[min(end+1, len(rest)):]
	}
	return cells
}

// cutName splits off the name that the first line of text starts with, if it does.
func cutName(text string) (name, rest string, named bool) {
	line := text[:lineEnd(text, 0)]
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' && strings.HasPrefix(line[len(quoted):], ": ") {
		name, _ = strconv.Unquote(quoted)
		return name, text[len(quoted+": "):], true
	}
	if name, _, named = strings.Cut(line, ": "); !named || strings.HasPrefix(line, indent) {
		return "", text, false
	}
	return name, text[len(name+": "):], true
}

func lineEnd(text string, from int) int {
	if n := strings.IndexByte(text[from:], '\n'); n >= 0 {
		return from + n
	}
	return len(text)
}
