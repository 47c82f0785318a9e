package protocol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A TableInfo describes a table that a query may read.
type TableInfo struct {
	Name    string   `json:"name"` // as SQL must spell it
	Rows    int      `json:"rows"`
	Columns []string `json:"columns,omitempty"` // each name with its type, those of the data first
	// NamedBy has its first entry, and the first to have each column. A receipt that lists the table goes with any of them.
	NamedBy []bb.EntryID `json:"named_by,omitempty"`
}

// String is the table's name and size.
func (t TableInfo) String() string {
	if t.Rows == 1 {
		return t.Name + " (1 row)"
	}
	return fmt.Sprintf("%s (%d rows)", t.Name, t.Rows)
}

// SourceOf is the source of a query's result: the tables that it read.
func SourceOf(tables []TableInfo) string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = "table " + t.String()
	}
	return strings.Join(names, ", ")
}

// ReadTable reports whether a query's result names the table of a kind in its source.
func ReadTable(result bb.Entry, kind string) bool {
	return strings.Contains(strings.ToLower(strings.ReplaceAll(result.Source, `"`, "")), "table "+strings.ToLower(kind)+" (")
}

// A QueryResult is a table, and what it was computed from.
type QueryResult struct {
	bb.Table
	// Problem says why there is no table. It may quote entries, so it travels as an answer and not as an error.
	Problem string `json:"problem,omitempty"`

	From     []TableInfo  `json:"from,omitempty"`     // without their columns
	Entries  []bb.EntryID `json:"entries,omitempty"`  // the rows of those tables if they are few, or else some that the result names
	Gathered bool         `json:"gathered,omitempty"` // one of the tables is of a kind that the task gathers
}

// Lines returns the names of a table's columns, and then each row, as JSON arrays. That is how a model is shown one.
func Lines(t bb.Table) []string {
	header, _ := plainjson.Marshal(t.Columns) // strings
	lines := []string{string(header)}
	for _, row := range t.Rows {
		line, _ := plainjson.Marshal(row) // it was decoded from JSON
		lines = append(lines, string(line))
	}
	return lines
}

// A TaskQuery is SQL over what a task may see: its entry, its inputs, and whatever the search of View could find.
type TaskQuery struct {
	SQL  string `json:"sql"`
	View Query  `json:"view"`
}

// QueryAs runs a query for the leased task.
func (c Client) QueryAs(ctx context.Context, f Fence, q TaskQuery) (QueryResult, error) {
	return wire.Ask[QueryResult](ctx, c.link(), wire.QueryAs, wire.With(f, q))
}

// A TableQuery reads the material of a task that can query.
type TableQuery struct {
	Query
	// MaxGatheredBytes, if set, leaves out all that the task gathers when that is larger. Notices are never left out.
	MaxGatheredBytes int  `json:"max_gathered_bytes,omitempty"`
	Describe         bool `json:"describe,omitempty"` // list the tables
}

// TableMaterial is what a [TableQuery] reads.
type TableMaterial struct {
	Material
	Withheld int         `json:"withheld,omitempty"` // how many inputs were left out
	Tables   []TableInfo `json:"tables,omitempty"`
}

// NoteWithheld is in the receipt of a call whose view has none of what its task gathers.
const NoteWithheld = "the gathered entries do not fit, so they are left to the query tool"

// IsGathered reports whether an input of a task on entry is one of the kinds that it gathers, and no notice or ancestor.
func IsGathered(input bb.Entry, entry bb.EntryID, kinds []string) bool {
	return !input.System && input.ID > entry && slices.Contains(kinds, input.Kind)
}

// TableMaterial is [Client.Material] for a task that can query.
func (c Client) TableMaterial(ctx context.Context, f Fence, q TableQuery) (TableMaterial, error) {
	return wire.Ask[TableMaterial](ctx, c.link(), wire.Material, wire.With(f, q))
}

// TableMaterialAt is [Client.MaterialAt] for a task that can query.
func (c Client) TableMaterialAt(ctx context.Context, s TaskSpec, q TableQuery) (TableMaterial, error) {
	return wire.Ask[TableMaterial](ctx, c.link(), wire.MaterialAt, wire.With(s, q))
}
