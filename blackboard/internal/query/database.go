package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	// cellFunction gives the value of a doubtful column for an entry.
	cellFunction = "chilpan_cell"
	// byNumber is the collation of a padded column.
	byNumber = "chilpan_number"

	// A text that a query builds may have minTextBytes, or a few times its longest value. SQLite
	// looks at the time only now and then, so what one step can cost must be small.
	minTextBytes = 1 << 20
	maxTextBytes = 4 * bb.MaxEntryBytes
)

// A database is SQLite in memory, with the tables of one query.
type database struct {
	*sqlite3.Conn
	catalog   *Catalog
	tables    []*table      // those that it has created
	doubtful  []*column     // by their numbers in calls of cellFunction
	bytesLeft int           // for the values of those
	refused   bool          // the authorizer has denied something
	searcher  *sqlite3.Conn // see boundSearches; nil until it is needed

	sql                  statement
	readsJSON, walksJSON bool // it has one of jsonReaders, or of jsonWalkers
	operands             operands
	exact                exactFloats
	longest              int // of the texts that were loaded, in bytes
}

func open(ctx context.Context, catalog *Catalog, memory int) (*database, error) {
	conn, err := connect(sqlite3.WithMaxMemory(ctx, int64(memory)))
	if err != nil {
		return nil, err
	}
	db := &database{Conn: conn, catalog: catalog, bytesLeft: memory, exact: exactFloats{}}
	db.Limit(sqlite3.LIMIT_ATTACHED, 0)
	db.Limit(sqlite3.LIMIT_LENGTH, maxTextBytes)
	_, err = db.Config(sqlite3.DBCONFIG_DQS_DML, false) // or an unknown "column" would be a string
	return db, errors.Join(err, db.Exec("pragma temp_store = memory; pragma journal_mode = off"),
		db.replaceSums(), db.boundSearches(), db.CreateCollation(byNumber, compareAsNumbers),
		db.CreateFunction(toNumber, 1, sqlite3.DETERMINISTIC, readNumber), db.CreateFunction(toNumber, 2, sqlite3.DETERMINISTIC, readNumber),
		db.CreateFunction(cellFunction, 2, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, db.cell))
}

// connect opens a SQLite that stops with ctx.
func connect(ctx context.Context) (*sqlite3.Conn, error) {
	conn, err := sqlite3.OpenContext(ctx, ":memory:")
	if err == nil {
		conn.SetInterrupt(ctx)
	}
	return conn, err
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
	if db.sql.has("using") { // whose columns the authorizer is not told of
		for _, c := range t.columns {
			c.used = db.sql.mentions(c.name)
		}
	}
	return errors.Join(db.SetAuthorizer(nil), db.Exec(t.definition(func(c *column) int {
		db.doubtful, c.onlyShown = append(db.doubtful, c), db.sql.onlyShows(c.name)
		return len(db.doubtful) - 1
	})))
}

// load checks the statement, and fills its tables.
func (db *database) load() (err error) {
	if db.sql.hasNaturalJoin() {
		return errors.New("a NATURAL JOIN would also match the entries' own ids, and so find nothing; name the columns, as in JOIN customer USING (name)")
	}
	db.readsJSON, db.walksJSON = db.sql.has(jsonReaders...), db.sql.has(jsonWalkers...)
	if db.operands, err = db.findOperands(); err != nil {
		return err
	}
	if err := db.Exec("begin"); err != nil {
		return err
	}
	for _, t := range db.tables {
		if err := db.fill(t); err != nil {
			return err
		}
	}
	db.Limit(sqlite3.LIMIT_LENGTH, min(minTextBytes+4*db.longest, maxTextBytes))
	return db.operands.check()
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
				db.loaded(c, r.value)
				if db.bytesLeft -= readingBytes + len(x.text) + len(r.doubt); db.bytesLeft < 0 {
					return sqlite3.NOMEM
				}
			}
		}
		for i, c := range stored {
			if c.field != nil {
				row[c] = c.field.value(e)
			}
			db.loaded(c, row[c])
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

// loaded takes note of a value that the query may read.
func (db *database) loaded(c *column, value any) {
	switch value := value.(type) {
	case float64:
		db.exact.keep(value)
	case string:
		db.longest = max(db.longest, len(value))
		db.inspect(c, value)
	}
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
	case []byte:
		return stmt.BindBlob(at, value)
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
	switch typed, _ := r.value.(string); {
	case r.doubt == "":
		setResult(ctx, r.value)
	case c.onlyShown:
		ctx.ResultBlob([]byte(typed)) // which no affinity turns into a number
	case r.doubt == tooManyDigits:
		ctx.ResultError(fmt.Errorf(`in column %s, %.40q of entry %s %s. If that will do, write cast(data ->> '%s' as real) in place of the column`,
			quote(c.name), typed, id, r.doubt, strings.TrimPrefix(c.name, "data.")))
	default:
		ctx.ResultError(fmt.Errorf(`in column %s, %.40q of entry %s %s. Mend it, or leave such rows out with a WHERE on data ->> '%s', which is the text as typed; a CAST of that would misread it`,
			quote(c.name), typed, id, r.doubt, strings.TrimPrefix(c.name, "data.")))
	}
}

func setResult(ctx sqlite3.Context, value any) {
	switch value := value.(type) {
	case string:
		ctx.ResultText(value)
	case int64:
		ctx.ResultInt64(value)
	case float64:
		ctx.ResultFloat(value)
	case bool:
		ctx.ResultBool(value)
	case []byte:
		ctx.ResultBlob(value)
	}
}

// close releases the memory, even in the middle of a statement.
func (db *database) close() {
	for _, conn := range []*sqlite3.Conn{db.Conn, db.searcher} {
		if conn == nil {
			continue
		}
		for _, stmt := range slices.Collect(conn.Stmts()) {
			_ = stmt.Close() // it repeats the error of its last step
		}
		_ = conn.Close()
	}
}
