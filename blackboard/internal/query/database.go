package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	bb "github.com/chilpan/chilpan/blackboard"
)

// cellFunction gives the value of a doubtful column for an entry.
const cellFunction = "chilpan_cell"

// A database is SQLite in memory, with the tables of one query.
type database struct {
	*sqlite3.Conn
	catalog   *Catalog
	tables    []*table  // those that it has created
	doubtful  []*column // by their numbers in calls of cellFunction
	bytesLeft int       // for the values of those
	refused   bool      // the authorizer has denied something
}

func open(ctx context.Context, catalog *Catalog, memory int) (*database, error) {
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, int64(memory)), ":memory:")
	if err != nil {
		return nil, err
	}
	db := &database{Conn: conn, catalog: catalog, bytesLeft: memory}
	db.SetInterrupt(ctx)
	db.Limit(sqlite3.LIMIT_ATTACHED, 0)
	db.Limit(sqlite3.LIMIT_LENGTH, 4*bb.MaxEntryBytes)
	_, err = db.Config(sqlite3.DBCONFIG_DQS_DML, false) // or an unknown "column" would be a string
	return db, errors.Join(err, db.Exec("pragma temp_store = memory; pragma journal_mode = off"), replaceSums(conn),
		db.CreateFunction(cellFunction, 2, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, db.cell))
}

// authorize lets a statement read our tables, and do nothing else. It notes the columns that are read.
func (db *database) authorize(action sqlite3.AuthorizerActionCode, table, name, _, _ string) sqlite3.AuthorizerReturnCode {
	switch t := db.catalog.tables[fold(table)]; {
	case action == sqlite3.AUTH_READ && t != nil:
		for _, c := range t.columns {
			c.used = c.used || c.name == name
		}
		return sqlite3.AUTH_OK
	case action == sqlite3.AUTH_READ && !strings.HasPrefix(fold(table), "sqlite_"), // such as json_each
		action == sqlite3.AUTH_SELECT, action == sqlite3.AUTH_FUNCTION, action == sqlite3.AUTH_RECURSIVE:
		return sqlite3.AUTH_OK
	}
	db.refused = true
	return sqlite3.AUTH_DENY
}

var errNotSelect = errors.New("a query is one SELECT statement, and can read nothing but entries")

// prepare compiles the SQL, and creates each table as SQLite misses it.
func (db *database) prepare(sql string) (*sqlite3.Stmt, error) {
	for {
		_ = db.SetAuthorizer(db.authorize) // fails only on a closed connection
		stmt, tail, err := db.Prepare(sql)
		if err == nil {
			if more, _, err := db.Prepare(strings.TrimLeft(tail, "; \t\r\n")); more != nil || err != nil || stmt == nil || !stmt.ReadOnly() {
				return nil, errNotSelect
			}
			return stmt, db.SetAuthorizer(nil)
		}
		_, name, _ := strings.Cut(err.Error(), "no such table: ")
		t := db.catalog.tables[fold(name)]
		switch {
		case db.refused:
			return nil, errNotSelect
		case t == nil || slices.Contains(db.tables, t):
			return nil, err
		}
		if err := db.create(t, sql); err != nil {
			return nil, err
		}
	}
}

func (db *database) create(t *table, sql string) error {
	if err := t.survey(db.catalog.read, fold(sql)); err != nil {
		return err
	}
	db.tables = append(db.tables, t)
	return errors.Join(db.SetAuthorizer(nil), db.Exec(t.definition(func(c *column) int {
		db.doubtful, c.onlyShown = append(db.doubtful, c), onlyShows(fold(sql), fold(c.name))
		return len(db.doubtful) - 1
	})))
}

var (
	// listOfColumns captures what follows a list of nothing but the names of columns.
	listOfColumns = regexp.MustCompile(`(?s)^\s*select\s+(?:distinct\s+)?(?:(?:\*|[\pL\w.]+|"[^"]*")\s*,\s*)*(?:\*|[\pL\w.]+|"[^"]*")\s+from\b(.*)$`)
	// usesAnyColumn matches the ways to use a column without its name, such as "order by 2".
	usesAnyColumn = regexp.MustCompile(`(?s)\b(select|values|natural)\b|/\*|--|\bby\b(.*,)?[\s(+]*\d`)
)

// onlyShows reports whether it is certain that folded SQL does no more with a column than print it.
func onlyShows(sql, name string) bool {
	m := listOfColumns.FindStringSubmatch(sql)
	return m != nil && !hasWord(m[1], strings.ReplaceAll(name, `"`, `""`)) && !usesAnyColumn.MatchString(m[1])
}

// fill inserts a table's rows, with the columns that the query reads.
func (db *database) fill(t *table) error {
	stored, names := []*column{t.id}, quote(t.id.name)
	for _, c := range t.columns {
		if c.used && !c.doubtful && c != t.id {
			stored, names = append(stored, c), names+", "+quote(c.name)
		}
	}
	insert, _, err := db.Prepare(fmt.Sprintf("insert into %s (%s) values (?%s)", quote(t.name), names, strings.Repeat(", ?", len(stored)-1)))
	if err != nil {
		return err
	}
	needsCells := slices.ContainsFunc(t.columns, func(c *column) bool { return c.used && c.field == nil })
	values, row := map[*column]map[string]reading{}, map[*column]any{}
	err = db.catalog.read(t.ids, func(e bb.Entry) error {
		clear(row)
		var cells []cell
		if needsCells {
			cells = cellsOf(e)
		}
		for _, x := range cells {
			switch c := t.byCell[fold(x.name)]; {
			case c == nil || !c.used:
			case !c.doubtful:
				row[c] = c.read(fileOf(e), x).value
			default:
				if values[c] == nil {
					values[c] = map[string]reading{}
				}
				r := c.read(fileOf(e), x)
				values[c][e.ID.String()] = r
				if db.bytesLeft -= readingBytes + len(x.text) + len(r.doubt); db.bytesLeft < 0 {
					return sqlite3.NOMEM
				}
			}
		}
		for i, c := range stored {
			if c.field != nil {
				row[c] = c.field.value(e)
			}
			if err := bind(insert, i+1, row[c]); err != nil {
				return err
			}
		}
		return insert.Exec()
	})
	for c, readings := range values { // only now, since an insert calls cellFunction too
		c.values = readings
	}
	return err
}

// readingBytes is about what a reading takes in a map, beside its texts.
const readingBytes = 100

func bind(stmt *sqlite3.Stmt, at int, value any) error {
	switch value := value.(type) {
	case string:
		return stmt.BindText(at, value)
	case int64:
		return stmt.BindInt64(at, value)
	case float64:
		return stmt.BindFloat(at, value)
	case bool:
		return stmt.BindBool(at, value)
	}
	return stmt.BindNull(at)
}

// cell is cellFunction.
func (db *database) cell(ctx sqlite3.Context, arg ...sqlite3.Value) {
	number, id := arg[0].Int(), arg[1].Text()
	if number < 0 || number >= len(db.doubtful) {
		return
	}
	c := db.doubtful[number]
	r := c.values[id]
	switch value := r.value.(type) {
	case string:
		if r.doubt == "" {
			ctx.ResultText(value)
		} else if c.onlyShown {
			ctx.ResultBlob([]byte(value)) // which no affinity turns into a number
		} else {
			ctx.ResultError(fmt.Errorf(`in column %s, %.40q of entry %s %s. Mend it, or leave such rows out with a WHERE on data ->> '%s', which is the text as typed; a CAST of that would misread it`,
				quote(c.name), value, id, r.doubt, strings.TrimPrefix(c.name, "data.")))
		}
	case int64:
		ctx.ResultInt64(value)
	case float64:
		ctx.ResultFloat(value)
	case bool:
		ctx.ResultBool(value)
	}
}

// close releases the memory, even in the middle of a statement.
func (db *database) close() {
	for _, stmt := range slices.Collect(db.Stmts()) {
		_ = stmt.Close() // it repeats the error of its last step
	}
	_ = db.Close()
}
