package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// maxColumns keeps a table within SQLite's limit. Beyond it, a table has only the columns that its query names.
const maxColumns = 1000

// A Catalog is the tables that one caller may query. It holds only the ids of their entries.
type Catalog struct {
	tables map[string]*table // by folded name
	read   Reader
}

// A Reader calls visit with each of the entries, in order, and stops at the first error.
type Reader func(ids []bb.EntryID, visit func(bb.Entry) error) error

// NewCatalog returns a catalog with no tables. It serves one query or description.
func NewCatalog(read Reader) *Catalog { return &Catalog{map[string]*table{}, read} }

// Add puts each entry in the table of its kind. An imported row also goes in a table named after its file
// and its title, as in "budget.xlsx/Costs".
func (c *Catalog) Add(entries ...bb.Entry) {
	for _, e := range entries {
		t := c.table(e.Kind)
		t.ids = append(t.ids, e.ID)
		if e.Kind == bb.KindPassage && fileFormat(e) != "" && strings.Contains(e.Source, ".") { // which no kind has
			t = c.table(strings.TrimSuffix(e.Source+"/"+e.Title, "/"))
			t.ids, t.file = append(t.ids, e.ID), e.Source
		}
	}
}

// shortenNames names the only table of a file after the file alone. A file of several has no such
// table, since a sum over its sheets could count a summary with its details.
func (c *Catalog) shortenNames() {
	ofFile := map[string][]*table{}
	for _, t := range c.sorted() {
		ofFile[t.file] = append(ofFile[t.file], t)
	}
	for _, t := range c.sorted() {
		if t.file != "" && len(ofFile[t.file]) == 1 && c.tables[fold(t.file)] == nil {
			delete(c.tables, fold(t.name))
			t.name, c.tables[fold(t.file)] = t.file, t
		}
	}
}

// Declare makes sure that a kind has a table, even if it has no entries.
func (c *Catalog) Declare(kind string) { c.table(kind) }

func (c *Catalog) table(name string) *table {
	t := c.tables[fold(name)]
	if t == nil {
		t = &table{name: name}
		c.tables[fold(name)] = t
	}
	if name != t.name {
		t.alsoHolds = name
	}
	return t
}

// sorted returns the tables of kinds, and then those of files.
func (c *Catalog) sorted() []*table {
	return slices.SortedFunc(maps.Values(c.tables), func(a, b *table) int {
		switch {
		case (a.file == "") == (b.file == ""):
			return cmp.Compare(a.name, b.name)
		case a.file != "":
			return 1
		}
		return -1
	})
}

type table struct {
	name      string
	alsoHolds string // a kind or file whose name differs only in case
	file      string // that its rows are from; empty for a kind
	ids       []bb.EntryID

	// Set by survey.
	columns []*column
	byCell  map[string]*column // by the folded name of its cells
	id      *column            // that of the entries' ids
}

// survey reads the table's entries to learn its columns. Of the entries' less common fields it
// takes only those that the folded SQL may name, so that "select *" stays short.
func (t *table) survey(read Reader, sql string) error {
	var ofCells []*column
	t.byCell = map[string]*column{}
	err := read(t.ids, func(e bb.Entry) error {
		for _, x := range cellsOf(e) {
			c := t.byCell[fold(x.name)]
			if c == nil && len(ofCells) >= maxColumns && !strings.Contains(sql, fold(x.name)) {
				continue
			}
			if c == nil {
				c = &column{name: x.name, first: e.ID, files: map[string]*sample{}, units: map[string]bool{}}
				t.byCell[fold(x.name)], ofCells = c, append(ofCells, c)
			}
			c.note(fileOf(e), x)
		}
		return nil
	})
	shareDecimalPoint(ofCells)
	for _, c := range ofCells {
		c.settle()
		if name := fold(c.name); strings.HasPrefix(name, "data.") || strings.HasPrefix(name, "entry.") {
			c.name = "data." + c.name // or it could clash with one that is renamed below
		}
	}

	var main, rest []*column
	for i := range fields {
		c := &column{name: fields[i].name, field: &fields[i]}
		isMain := i < mainFields && t.file == ""
		switch other := t.byCell[c.name]; {
		case other != nil && (isMain || c.name == "data"):
			other.name = "data." + other.name
			c.namesake = other.name
		case other != nil:
			c.name = "entry." + c.name
		}
		if i == 0 {
			t.id = c
		}
		if isMain {
			main = append(main, c)
		} else if i == 0 || hasWord(sql, c.name) {
			rest = append(rest, c)
		}
	}
	t.columns = slices.Concat(main, ofCells, rest)
	return err
}

// namedBy returns the entries that a surveyed table has its name and those of its columns from.
func (t *table) namedBy() []bb.EntryID {
	ids := slices.Clone(t.ids[:min(len(t.ids), 1)])
	for _, c := range t.byCell {
		ids = append(ids, c.first)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// fileOf returns the file that an entry is an imported row of, if it is one. A sheet or an attachment counts as a file.
func fileOf(e bb.Entry) string {
	if fileFormat(e) == "" {
		return ""
	}
	return e.Source + "\n" + e.Part
}

// isSheet matches what fileOf returns for a workbook, whose numbers are written with a decimal point in every country.
var isSheet = lazyregexp.New(`\n(attachment .*\.(?i:xl..) )?sheet `).MatchString

// shareDecimalPoint lets a price of 1,012.50 show that 1,200 in the same file's next column is over a thousand.
// A mere 52.52 shows nothing, since programs write such numbers in every country.
func shareDecimalPoint(columns []*column) {
	point, comma := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		for file, s := range c.files {
			point[file], comma[file] = point[file] || s.grouped && s.numeric(), comma[file] || s.comma && s.numeric()
		}
	}
	for _, c := range columns {
		for file, s := range c.files {
			s.fileHasPoint = file != "" && (point[file] || isSheet(file)) && !comma[file]
		}
	}
}

// definition returns the statement that creates the table. A doubtful column stores nothing. It calls a function
// for each value, so a query fails only if it comes to a cell that cannot be read.
func (t *table) definition(number func(*column) int) string {
	columns := make([]string, len(t.columns))
	for i, c := range t.columns {
		if columns[i] = quote(c.name) + " " + c.affinity(); c.padded() {
			columns[i] += " collate " + byNumber
		}
		if c.doubtful {
			columns[i] += fmt.Sprintf(" as (%s(%d, %s))", cellFunction, number(c), quote(t.id.name))
		}
	}
	return fmt.Sprintf("create table %s (%s)", quote(t.name), strings.Join(columns, ", "))
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// hasWord reports whether word is in the text, other than as part of a longer one.
func hasWord(text, word string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || 'a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		if from += i; !inWord(from-1) && !inWord(from+len(word)) {
			return true
		}
	}
}
