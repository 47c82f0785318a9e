package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// SQLite calculates with the text '1,234.5' as with 1, sorts it before '900' and after every number, and
// gives no sign of it. So the SQL is searched for what it treats as a number, and that for such text.

// An operand is a column, or a key in JSON, that a query treats as a number.
type operand struct {
	calculated, compared bool
	asTyped              bool   // it is calculated with, and no function of text mends it first
	tested               bool   // a condition on it as text may keep some values from the calculation
	misread              string // a value for which that goes wrong
	garbled              string // one that SQLite reads only in part, or as 0
}

// operands are kept by a nameToken for a column, and a stringToken for a key.
type operands map[token]*operand

var (
	calculation = slices.Concat(arithmetic, strings.Fields("cast abs round ceil ceiling floor trunc sign mod pow power sqrt exp ln log log10 log2"))
	ranking     = slices.Concat(inequality, []string{"min", "max", "order"})
	aggregates  = strings.Fields("sum total avg count")
	takingText  = strings.Fields("like glob | printf format substr substring replace date time datetime strftime julianday unixepoch")
	mendingText = slices.Concat(takingText, strings.Fields("trim ltrim rtrim instr nullif iif if concat concat_ws unicode text blob"))
	jsonWalkers = strings.Fields("json_each jsonb_each json_tree jsonb_tree")
	jsonReaders = slices.Concat(jsonWalkers, strings.Fields("-> ->> json_extract jsonb_extract"))
)

// findOperands returns what the query treats as a number, or an error if it compares a number with text.
func (db *database) findOperands() (operands, error) {
	found, expressions := operands{}, db.sql.expressions()
	aliases, numeric := aliasesIn(expressions), db.numericNames()
	var tested []token
	for _, written := range expressions {
		if err := db.GetInterrupt().Err(); err != nil {
			return nil, err
		}
		e := aliases.expand(written)
		if text := quotedNumber(written, e, numeric); text != "" {
			return nil, fmt.Errorf("%.40q is text, which SQLite would not read as that number; write it without quotes, units or separators, as in 1234.5", text)
		}
		calculated := e.has(calculation...)
		compared := !calculated && (e.has(ranking...) || e.equalsNumber())
		if !calculated && !compared {
			if e.has(comparison...) {
				tested = append(tested, e.sources()...)
			}
			continue
		}
		for _, t := range e.sources() {
			o := cmp.Or(found[t], &operand{})
			o.calculated, o.compared, found[t] = o.calculated || calculated, o.compared || compared, o
			o.asTyped = o.asTyped || calculated && !e.has(mendingText...)
		}
	}
	for _, t := range tested {
		if o := found[t]; o != nil {
			o.tested = true
		}
	}
	return found, nil
}

// numericNames says of each column's folded name whether it holds numbers in all the query's tables.
func (db *database) numericNames() map[string]bool {
	numeric := map[string]bool{}
	for _, t := range db.tables {
		for _, c := range t.columns {
			others, again := numeric[fold(c.name)]
			numeric[fold(c.name)] = c.affinity() != "text" && (others || !again)
		}
	}
	return numeric
}

// quotedNumber returns the text in an expression such as amount > '1,000', whose columns all hold numbers.
func quotedNumber(written, expanded statement, numeric map[string]bool) string {
	ofNumbers := expanded.has(aggregates...)
	for _, t := range expanded {
		if isNumeric, isColumn := numeric[t.text]; isColumn && t.isName() {
			if ofNumbers = isNumeric; !isNumeric {
				return ""
			}
		}
	}
	if !ofNumbers || expanded.has(jsonReaders...) || expanded.has(takingText...) {
		return ""
	}
	compared := written.has(comparison...)
	// Only beside a bare column does SQLite take '1000' for 1000.
	needsNumber := compared && (expanded.has(aggregates...) || expanded.has(calculation...) || expanded.has("min", "max"))
	for _, t := range written {
		if t.kind == stringToken && looksNumeric(t.text) && (needsNumber || !sqliteNumber.MatchString(t.text) && (compared || written.has(arithmetic...))) {
			return t.text
		}
	}
	return ""
}

func (s statement) equalsNumber() bool {
	for i, t := range s {
		if t.kind == numberToken && (s.at(i-1).is(equality...) || s.at(i+1).is(equality...) && !s.at(i-1).is("->>")) {
			return true
		}
	}
	return false
}

// sources returns the columns and the keys in JSON whose values an expression may take.
func (s statement) sources() (sources []token) {
	for i, t := range s {
		switch {
		case t.isName() && (!s.at(i+1).is("->", "->>") || s.at(i+2).kind != stringToken):
			sources = append(sources, token{nameToken, t.text})
		case t.kind == stringToken:
			sources = append(sources, t)
			for _, key := range strings.FieldsFunc(t.text, func(r rune) bool { return strings.ContainsRune(`$.[]"`, r) }) {
				sources = append(sources, token{stringToken, key})
			}
		}
	}
	return sources
}

// inspect looks at a text in a column that the query reads.
func (db *database) inspect(c *column, text string) {
	if c.numeric || c.padded() {
		return
	}
	name := token{nameToken, fold(c.name)}
	db.operands[name].inspect(text)
	var tree any
	if db.readsJSON && json.Unmarshal([]byte(text), &tree) == nil {
		db.inspectJSON(name, tree)
	}
}

// inspectJSON looks at each string, under its nearest key and as json_each gives it.
func (db *database) inspectJSON(key token, tree any) {
	switch tree := tree.(type) {
	case string:
		db.operands[key].inspect(tree)
		if db.walksJSON {
			db.operands[token{nameToken, "value"}].inspect(tree)
			db.operands[token{nameToken, "atom"}].inspect(tree)
		}
	case float64:
		db.exact.keep(tree)
	case []any:
		for _, element := range tree {
			db.inspectJSON(key, element)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(tree)) {
			db.inspectJSON(token{stringToken, fold(name)}, tree[name])
		}
	}
}

func (o *operand) inspect(text string) {
	if o == nil || o.garbled != "" || !looksNumeric(text) {
		return
	}
	if !sqliteNumber.MatchString(text) {
		o.garbled = text
	}
	if n, _ := parseNumeral(text); o.misread == "" && (o.compared || o.garbled != "" || n.isAmbiguous()) {
		o.misread = text
	}
}

var (
	// sqliteNumber matches the text that SQLite reads whole as a number.
	sqliteNumber = lazyregexp.New(`^ *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *$`)
	// withUnknownUnit matches Rs 900, 900 Taler and about 1,200.50, but not a label such as Q1 or Room 12.
	withUnknownUnit = lazyregexp.New(`^(\pL{2,3}\.? ?\d+|\d+|\D{0,12}\d+([.,' ]\d+)+)\D{0,12}$`)
)

func looksNumeric(text string) bool {
	if text = strings.TrimSpace(text); len(text) > maxNumeralBytes {
		return false
	}
	_, ok := parseNumeral(text)
	return ok || quantity.MatchString(text) || withUnknownUnit.MatchString(text)
}

// check refuses a query that calculates with text which SQLite misreads, and takes no care of it.
func (all operands) check() error {
	for _, t := range all.sorted() {
		if o := all[t]; o.garbled != "" && o.asTyped && !o.tested {
			return fmt.Errorf("%.60s holds text such as %q, which SQLite would not calculate with as that number; "+
				"use a column that holds numbers, take out the units and separators with replace(), or leave those rows out with a WHERE on that text", t.operandName(), o.garbled)
		}
	}
	return nil
}

// notes warns of each operand that has a value which SQLite misreads, if the query gets to it.
func (all operands) notes() (notes []string) {
	for _, t := range all.sorted() {
		if o := all[t]; o.misread != "" {
			notes = append(notes, fmt.Sprintf("the result may be wrong: %.60s holds text such as %q, which SQLite does not compare or calculate with as a number", t.operandName(), o.misread))
		}
	}
	return notes
}

func (all operands) sorted() []token {
	return slices.SortedFunc(maps.Keys(all), func(a, b token) int { return cmp.Compare(a.operandName(), b.operandName()) })
}

func (t token) operandName() string {
	if t.kind == stringToken {
		return "'" + t.text + "' in JSON"
	}
	return quote(t.text)
}
