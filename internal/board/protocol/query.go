package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A TableInfo describes a table that a query may read.
type TableInfo struct {
	Name    string   `json:"name"` // as SQL must spell it
	Rows    int      `json:"rows"`
	Columns []string `json:"columns,omitempty"` // each name with its type, those of the data first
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
