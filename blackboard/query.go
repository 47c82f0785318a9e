package blackboard

import (
	"context"
	"encoding/json"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// SQL is one SELECT statement in SQLite's dialect, and the entries that it reads. Each kind is
// a table, whose columns are the fields of its entries and of their data.
type SQL struct {
	Board string  `json:"board,omitempty"`
	Run   EntryID `json:"run,omitzero"` // only this run's entries; Board may then be left out
	Text  string  `json:"sql"`          // empty asks for a list of the tables and their columns
}

// A Table is the whole result of a query.
type Table struct {
	Columns []string            `json:"columns"`         // no two are alike
	Rows    [][]json.RawMessage `json:"rows"`            // each value is null, a number or a string
	Notes   []string            `json:"notes,omitempty"` // where a name or a value may not mean what was meant by it
}

// Query runs SQL over the entries that are current at one moment. It writes nothing. A query that
// is wrong, passes a limit or would have to guess at a number fails with [ErrInvalid].
func (c *Client) Query(ctx context.Context, q SQL) (Table, error) {
	answer, err := ask[struct {
		Table
		Problem string `json:"problem"`
	}](ctx, c, wire.Query, q)
	if answer.Problem != "" {
		return Table{}, ErrInvalid.With("%s", answer.Problem)
	}
	return answer.Table, err
}
