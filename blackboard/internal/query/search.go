package query

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// maxSearchSteps keeps one call of a search to about a second.
const maxSearchSteps = 1 << 28

// searches are SQLite's functions whose time can grow with the product of their first two arguments' lengths.
var searches = []struct {
	name  string
	arity int
}{
	{"instr", 2}, {"replace", 3}, {"like", 2}, {"like", 3}, {"glob", 2},
	{"trim", 2}, {"ltrim", 2}, {"rtrim", 2}, {"unhex", 2}, {"json_patch", 2}, {"jsonb_patch", 2},
}

// boundSearches has each search refuse arguments that could outlast the time limit, since nothing can
// stop SQLite inside a function. To replace a function hides it, so a second SQLite does the work.
func (db *database) boundSearches() (err error) {
	for _, f := range searches {
		var call *sqlite3.Stmt
		search := func(ctx sqlite3.Context, arg ...sqlite3.Value) (err error) {
			values := make([]any, len(arg))
			for i := range arg {
				values[i] = goValue(arg[i])
			}
			if a, b := sizeOf(values[0]), sizeOf(values[1]); a*b > maxSearchSteps {
				return fmt.Errorf("%s() of texts of %d and %d bytes could pass the time limit; shorten one with substr()", f.name, a, b)
			}
			if call == nil {
				if call, err = db.prepareSearch(f.name, f.arity); err != nil {
					return err
				}
			}
			for i, value := range values {
				err = errors.Join(err, bind(call, i+1, value))
			}
			if call.Step() {
				setResult(ctx, goValue(call.ColumnValue(0)))
			}
			return errors.Join(err, cmp.Or(call.Err(), call.Reset()))
		}
		err = errors.Join(err, db.CreateFunction(f.name, f.arity, sqlite3.DETERMINISTIC, func(ctx sqlite3.Context, arg ...sqlite3.Value) {
			if err := search(ctx, arg...); err != nil {
				ctx.ResultError(err)
			}
		}))
	}
	return err
}

func (db *database) prepareSearch(name string, arity int) (call *sqlite3.Stmt, err error) {
	if db.searcher == nil {
		if db.searcher, err = connect(db.GetInterrupt()); err != nil {
			return nil, err
		}
		db.searcher.Limit(sqlite3.LIMIT_LENGTH, db.Limit(sqlite3.LIMIT_LENGTH, -1))
	}
	call, _, err = db.searcher.Prepare(fmt.Sprintf("select %s(?%s)", name, strings.Repeat(", ?", arity-1)))
	return call, err
}

func sizeOf(value any) int64 {
	switch value := value.(type) {
	case string:
		return int64(len(value))
	case []byte:
		return int64(len(value))
	}
	return 0
}

func goValue(v sqlite3.Value) any {
	switch v.Type() {
	case sqlite3.INTEGER:
		return v.Int64()
	case sqlite3.FLOAT:
		return v.Float()
	case sqlite3.TEXT:
		return v.Text()
	case sqlite3.BLOB:
		return v.Blob([]byte{})
	}
	return nil
}
