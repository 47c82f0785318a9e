package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
)

// A cell is a top-level field of an entry's data, or a cell of an imported row.
type cell struct {
	name, text string
	form       cellForm
}

type cellForm int

const (
	typed     cellForm = iota // a cell of a CSV file, which may hold a number in any country's form
	stringed                  // a JSON string, which may too
	number                    // a JSON number
	boolean                   // JSON's true or false, or a workbook's
	nested                    // a JSON array or object
	null                      // JSON's
	duplicate                 // the entry has several values under this name
)

// fileFormat returns the extension of the file that an entry is an imported row of, or "" if it is none.
func fileFormat(e bb.Entry) string {
	format := strings.ToLower(path.Ext(e.Source))
	lines := e.Kind == bb.KindPassage && (format == ".jsonl" || format == ".ndjson")
	if len(e.Data) > 0 || e.Unit != bb.UnitRow && !lines || slices.Contains(e.Tags, rowtext.TagOutsideTable) {
		return ""
	}
	return cmp.Or(format, ".csv")
}

// cellsOf returns an entry's cells, each name once.
func cellsOf(e bb.Entry) []cell {
	all := dataCells(e.Data)
	if format := fileFormat(e); format != "" {
		all = rowCells(e.Text, strings.Contains(format, "json"), e.Part != "" && isSheet(fileOf(e)))
	}
	cells, at := all[:0], make(map[string]int, len(all))
	for _, c := range all {
		c.name = cmp.Or(strings.ReplaceAll(c.name, "\x00", ""), "unnamed")
		if i, again := at[fold(c.name)]; again {
			cells[i].form = duplicate
		} else {
			at[fold(c.name)], cells = len(cells), append(cells, c)
		}
	}
	return cells
}

func rowCells(text string, ofJSON, ofSheet bool) (cells []cell) {
	for _, c := range rowtext.Parse(text) {
		form := typed
		switch text, quoted := rowtext.UnquoteAmbiguous(c.Value); {
		case ofJSON && quoted:
			c.Value = text
		case ofJSON && (c.Value == "true" || c.Value == "false"):
			form = boolean
		case ofSheet && (c.Value == "TRUE" || c.Value == "FALSE"):
			form = boolean
		case ofSheet:
			c.Value = unrounded(c.Value)
		case ofJSON:
			form = stringed // or a number, since a row's text does not say which
		}
		cells = append(cells, cell{c.Name, c.Value, form})
	}
	return cells
}

// unrounded returns the stored number of a workbook's cell that is shown rounded, in the currency that is shown.
func unrounded(value string) string {
	shown, exact, found := rowtext.CutExact(value)
	if !found {
		return value
	}
	if n, _ := parseNumeral(shown); n.unit != "" && n.unit != "%" {
		return exact + " " + n.unit
	}
	return exact
}

func dataCells(data json.RawMessage) (cells []cell) {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil
	}
	for name, value := range plainjson.Members(data) {
		c := cell{name, string(value), number}
		switch value[0] {
		case '"':
			c.form, _ = stringed, plainjson.Unmarshal(value, &c.text) // an entry's data is valid
		case 't', 'f':
			c.form = boolean
		case '{', '[':
			c.form = nested
		case 'n':
			c.form = null
		}
		cells = append(cells, c)
	}
	return cells
}

// dataOf returns an entry's data. That of an imported row is its cells as they were typed.
func dataOf(e bb.Entry) any {
	if fileFormat(e) == "" {
		return orNull(string(e.Data))
	}
	cells := map[string]string{}
	for _, c := range cellsOf(e) {
		if c.form != duplicate {
			cells[c.name] = c.text
		}
	}
	data, _ := plainjson.Marshal(cells) // strings
	return string(data)
}

// A field is a column that every table has.
type field struct {
	name, affinity string
	value          func(bb.Entry) any
}

var fields = []field{
	{"id", "text", func(e bb.Entry) any { return e.ID.String() }},
	{"kind", "text", func(e bb.Entry) any { return e.Kind }},
	{"source", "text", func(e bb.Entry) any { return orNull(e.Source) }},
	{"text", "text", func(e bb.Entry) any { return e.Text }},
	{"data", "text", dataOf},
	{"title", "text", func(e bb.Entry) any { return orNull(e.Title) }},
	{"part", "text", func(e bb.Entry) any { return orNull(e.Part) }},
	{"line", "integer", func(e bb.Entry) any { return orNull(int64(e.Line)) }},
	{"end_line", "integer", func(e bb.Entry) any { return orNull(int64(e.EndLine)) }},
	{"unit", "text", func(e bb.Entry) any { return orNull(e.Unit) }},
	{"author", "text", func(e bb.Entry) any { return orNull(e.Author) }},
	{"time", "text", func(e bb.Entry) any { return e.Time.UTC().Format("2006-01-02T15:04:05.000Z") }}, // which sorts
	{"key", "text", func(e bb.Entry) any { return orNull(e.Key) }},
	{"version", "integer", func(e bb.Entry) any { return orNull(int64(e.Version)) }},
	{"scope", "text", func(e bb.Entry) any { return orNull(e.Scope) }},
	{"board", "text", func(e bb.Entry) any { return e.Board }},
	{"run", "text", func(e bb.Entry) any { return idOrNull(e.Run) }},
	{"task", "text", func(e bb.Entry) any { return idOrNull(e.Task) }},
	{"parent", "text", func(e bb.Entry) any { return idOrNull(e.Parent) }},
	{"cites", "text", func(e bb.Entry) any { return listOrNull(e.Cites) }},
	{"covers", "text", func(e bb.Entry) any { return listOrNull(e.Covers) }},
	{"tags", "text", func(e bb.Entry) any { return listOrNull(e.Tags) }},
	{"visible_to", "text", func(e bb.Entry) any { return listOrNull(e.VisibleTo) }},
	{"confidence", "real", func(e bb.Entry) any {
		if e.Confidence == nil {
			return nil
		}
		return *e.Confidence
	}},
	{"pinned", "integer", func(e bb.Entry) any { return e.Pinned }},
	{"system", "integer", func(e bb.Entry) any { return e.System }},
	{"seq", "integer", func(e bb.Entry) any { return int64(e.Seq) }},
}

// mainFields is how many of the fields "select *" gives. As in an export, they keep their names
// when the data has a field of the same name.
const mainFields = 4

func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func idOrNull[ID interface {
	~uint64
	String() string
}](id ID) any {
	if id == 0 {
		return nil
	}
	return id.String()
}

func listOrNull[T any](list []T) any {
	if len(list) == 0 {
		return nil
	}
	text, _ := plainjson.Marshal(list) // ids or strings
	return string(text)
}

// fold returns a name as SQLite compares it, which is without the case of ASCII letters.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
