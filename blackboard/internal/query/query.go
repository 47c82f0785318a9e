// Package query runs read-only SQL over entries. Each query gets a SQLite of its own in
// memory, which holds only the tables and columns that it reads.
//
// A number that was typed as text is read rightly or refused: see [column].
package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Limits bound one query. To pass any of them is an error.
type Limits struct {
	Time        time.Duration // that the statement runs, once its tables are loaded
	Memory      int           // in bytes, for its tables, sorts and joins
	Rows, Bytes int           // of its result
}

const (
	maxSQLBytes = 100_000
	// maxTraced is how many entries a result lists as those that it was computed from.
	maxTraced = 200
	// maxNamed is how many tables or columns an error lists.
	maxNamed = 60
)

// Run answers one SELECT statement, or lists the tables if there is none. Whatever is wrong with the query is the
// result's Problem. An error is the cause of ctx's end, or one of the catalog's reader.
//
// A statement that runs out of time ends through stop, which must cancel ctx. SQLite notices that only between
// its steps, so a caller that must answer in time watches ctx too.
func (c *Catalog) Run(ctx context.Context, stop context.CancelCauseFunc, sql string, limits Limits) (result protocol.QueryResult, err error) {
	err = c.withDatabase(ctx, limits.Memory, func(db *database) (err error) {
		if strings.TrimSpace(sql) == "" {
			result.Table, err = db.listTables()
			return err
		}
		result, err = db.run(sql, limits, stop)
		return db.explain(err)
	})
	_, fromReader := errors.AsType[*bb.Error](err)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return protocol.QueryResult{}, context.Cause(ctx)
	case fromReader:
		return protocol.QueryResult{}, err
	case errors.Is(err, sqlite3.NOMEM):
		err = fmt.Errorf("the query needs more than its %d MiB of memory; read fewer columns, or only one run", limits.Memory>>20)
	}
	return protocol.QueryResult{Problem: err.Error()}, nil
}

// Describe returns every table, with its main fields and the columns of its data.
func (c *Catalog) Describe(ctx context.Context) (tables []protocol.TableInfo, err error) {
	const memory = 16 << 20 // it holds no rows
	err = c.withDatabase(ctx, memory, func(db *database) (err error) {
		tables, err = db.describe()
		return err
	})
	return tables, err
}

func (c *Catalog) withDatabase(ctx context.Context, memory int, use func(*database) error) (err error) {
	defer func() { // The library panics when it is out of memory.
		if cause := recover(); cause != nil {
			if err = fmt.Errorf("SQLite broke down: %v", cause); strings.Contains(err.Error(), "out of memory") {
				err = sqlite3.NOMEM
			}
		}
	}()
	c.shortenNames()
	db, err := open(ctx, c, memory)
	if db != nil {
		defer db.close()
	}
	if err != nil {
		return err
	}
	return use(db)
}

func (db *database) run(sql string, limits Limits, stop context.CancelCauseFunc) (r protocol.QueryResult, err error) {
	if len(sql) > maxSQLBytes || strings.Contains(sql, "\x00") {
		return r, fmt.Errorf("a query is text of at most %d bytes", maxSQLBytes)
	}
	db.sql = parse(sql)
	stmt, err := db.prepare(sql)
	if err != nil {
		return r, err
	}
	if stmt.BindCount() > 0 {
		return r, errors.New("a query takes no parameters; write the value in it, and text between 'single quotes'")
	}
	if err := db.load(); err != nil {
		return r, err
	}
	for _, t := range db.tables {
		r.From = append(r.From, protocol.TableInfo{Name: t.name, Rows: len(t.ids)})
	}
	_ = db.SetAuthorizer(db.authorize) // A function such as pragma_table_info compiles statements of its own.
	timer := time.AfterFunc(limits.Time, func() {
		stop(bb.ErrInvalid.With("the query ran for more than its limit of %s; look for a join without a condition, or a recursion without an end", limits.Time))
	})
	defer timer.Stop()
	if r.Table, err = db.rows(stmt, limits); db.refused {
		err = errNotSelect
	}
	r.Notes, r.Entries = db.notes(), db.traced(r.Table)
	return r, err
}

// rows runs a statement to its end.
func (db *database) rows(stmt *sqlite3.Stmt, limits Limits) (t bb.Table, err error) {
	t.Rows = [][]json.RawMessage{}
	for i := range stmt.ColumnCount() {
		name := stmt.ColumnName(i)
		for n := 2; slices.Contains(t.Columns, name); n++ {
			name = fmt.Sprintf("%s_%d", stmt.ColumnName(i), n)
		}
		t.Columns = append(t.Columns, name)
	}
	for bytes := 0; stmt.Step(); {
		if len(t.Rows) == limits.Rows {
			return t, fmt.Errorf("the result has more than its limit of %d rows; count or sum them, or take a part with LIMIT and OFFSET", limits.Rows)
		}
		row := make([]json.RawMessage, len(t.Columns))
		for i := range row {
			if row[i], err = db.valueOf(stmt, i); err != nil {
				return t, err
			}
			if bytes += len(row[i]) + 1; bytes > limits.Bytes {
				return t, fmt.Errorf("the result is larger than its limit of %d MiB; select fewer columns, or take a part with LIMIT and OFFSET", limits.Bytes>>20)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t, stmt.Err()
}

func (db *database) valueOf(stmt *sqlite3.Stmt, i int) (json.RawMessage, error) {
	switch stmt.ColumnType(i) {
	case sqlite3.NULL:
		return json.RawMessage("null"), nil
	case sqlite3.INTEGER:
		return strconv.AppendInt(nil, stmt.ColumnInt64(i), 10), nil
	case sqlite3.FLOAT:
		f := stmt.ColumnFloat(i)
		if math.IsInf(f, 0) {
			return nil, errTooLarge
		}
		return json.Marshal(db.exact.withoutNoise(f))
	}
	return plainjson.Marshal(stmt.ColumnText(i))
}

// notes warns of names that the query may have meant otherwise.
func (db *database) notes() (notes []string) {
	for _, t := range db.tables {
		if t.alsoHolds != "" {
			notes = append(notes, fmt.Sprintf("table %s also holds %s, since SQL ignores case", db.spell(t.name), db.spell(t.alsoHolds)))
		}
		for _, c := range t.columns {
			if c.used && c.namesake != "" && db.sql.mentions(c.name) && !db.sql.mentions(c.namesake) {
				notes = append(notes, fmt.Sprintf("%s is the entry's own; the data's field of that name is %s", c.name, quote(c.namesake)))
			}
		}
	}
	return notes
}

// traced returns the entries of the query's tables if they are few, and otherwise the first that its result names.
func (db *database) traced(result bb.Table) (ids []bb.EntryID) {
	for _, t := range db.tables {
		ids = append(ids, t.ids...)
	}
	slices.Sort(ids)
	if ids = slices.Compact(ids); len(ids) <= maxTraced {
		return ids
	}
	named := map[string]bool{}
	for _, row := range result.Rows[:min(len(result.Rows), maxTraced)] {
		for _, value := range row {
			named[strings.Trim(string(value), `"`)] = true
		}
	}
	ids = slices.DeleteFunc(ids, func(id bb.EntryID) bool { return !named[id.String()] })
	return ids[:min(len(ids), maxTraced)]
}

var sqlitePrefix = lazyregexp.New(`^sqlite3: (SQL logic error: )?`)

// explain adds to a mistake the names that exist.
func (db *database) explain(err error) error {
	if _, fromReader := errors.AsType[*bb.Error](err); fromReader || err == nil || errors.Is(err, sqlite3.NOMEM) {
		return err
	}
	_ = db.SetAuthorizer(nil)
	var tables []string
	for _, t := range db.catalog.sorted() {
		tables = append(tables, db.spell(t.name))
	}
	switch message := sqlitePrefix.ReplaceAllString(err.Error(), ""); {
	case strings.HasPrefix(message, "no such column") && len(db.tables) > 0:
		for _, t := range db.tables {
			message += fmt.Sprintf(". Table %s has: %s", db.spell(t.name), list(db.columnsOf(t)))
		}
		return errors.New(message)
	case strings.HasPrefix(message, "no such table"), strings.HasSuffix(message, "syntax error"), errors.Is(err, errNotSelect):
		return fmt.Errorf("%s. The tables are: %s", message, list(tables))
	default:
		return errors.New(message)
	}
}

func list(names []string) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxNamed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

var bareName = lazyregexp.New(`^[\pL_][\pL\d_]*$`)

// spell returns a name as a query must write it. Only SQLite knows which words are its own.
func (db *database) spell(name string) string {
	if bareName.MatchString(name) {
		if stmt, _, err := db.Prepare("select 0 as " + name); err == nil && stmt.Close() == nil {
			return name
		}
	}
	return quote(name)
}

// columnsOf returns the names and types of a surveyed table's columns, those of the data first.
func (db *database) columnsOf(t *table) []string {
	var ofData, ofEntry []string
	for _, c := range t.columns {
		if described := db.spell(c.name) + " " + c.typeName(); c.field == nil {
			ofData = append(ofData, described)
		} else {
			ofEntry = append(ofEntry, described)
		}
	}
	return append(ofData, ofEntry...)
}

func (db *database) describe() (tables []protocol.TableInfo, err error) {
	for _, t := range db.catalog.sorted() {
		if err := t.survey(db.catalog.read, ""); err != nil {
			return nil, err
		}
		tables = append(tables, protocol.TableInfo{Name: db.spell(t.name), Rows: len(t.ids), Columns: db.columnsOf(t), NamedBy: t.namedBy()})
	}
	return tables, nil
}

// listTables is the description as the result of a query.
func (db *database) listTables() (bb.Table, error) {
	tables, err := db.describe()
	result := bb.Table{Columns: []string{"table", "rows", "columns"}, Rows: [][]json.RawMessage{}}
	for _, t := range tables {
		name, _ := plainjson.Marshal(t.Name) // strings
		columns, _ := plainjson.Marshal(strings.Join(t.Columns, ", "))
		result.Rows = append(result.Rows, []json.RawMessage{name, strconv.AppendInt(nil, int64(t.Rows), 10), columns})
	}
	return result, err
}
