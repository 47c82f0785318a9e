package query

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/ncruces/go-sqlite3"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// SQLite calculates with the text '1,234.5' as with 1, sorts it before '900' and after every number, and
// gives no sign of it. So the SQL is searched for what it treats as a number, and that for such text.

// An operand is a column, or a key in JSON, that a query treats as a number.
type operand struct {
	calculated bool
	compared   bool // with a number
	ranked     bool // among its own values, or against such text

	numeral   string   // the first of its texts that looks like a number
	unordered string   // another, which may sort on the wrong side of that
	misread   string   // one that SQLite reads in part, as 0, or with a decimal mark that it may not have
	bounds    []string // the texts in the query that it is ranked against
	numerals  int
	words     map[string]bool // its other texts, up to maxWords
	moreWords int
}

// operands are kept by a nameToken for a column, and a stringToken for a key.
type operands map[token]*operand

var (
	calculation   = slices.Concat(arithmetic, strings.Fields("abs round ceil ceiling floor trunc sign mod pow power sqrt exp ln log log10 log2"))
	givingNumbers = strings.Fields("sum total avg count " + toNumber)
	takingText    = strings.Fields("like glob | printf format substr substring replace date time datetime strftime julianday unixepoch")
	jsonWalkers   = strings.Fields("json_each jsonb_each json_tree jsonb_tree")
	jsonReaders   = slices.Concat(jsonWalkers, strings.Fields("-> ->> json_extract jsonb_extract"))
)

// findOperands returns what the query treats as a number, or an error if it compares a number with text.
func (db *database) findOperands() (operands, error) {
	found, expressions := operands{}, db.sql.expressions()
	aliases, numeric := aliasesIn(expressions), db.numericNames()
	for _, written := range expressions {
		if err := db.GetInterrupt().Err(); err != nil {
			return nil, err
		}
		e := aliases.expand(written)
		if text := quotedNumber(written, e, numeric); text != "" {
			return nil, fmt.Errorf("%.40q is text, which SQLite would not read as that number; write it without quotes, units or separators, as in 1234.5", text)
		}
		if written.has(unknownPosition) {
			return nil, errors.New("ORDER BY a position cannot follow select *, whose columns change with the entries; name the column")
		}
		calculated, asText := e.calculates(), e.has("collate") || e.comparesWithWord()
		compared := !calculated && (e.comparesWithNumber() || e.has(inequality...) && !asText && e.hasNumbers(numeric))
		ranked := !asText && (e.ranksBeforeCalculating() || !calculated && (e.has("order") || e.has(inequality...)))
		if !calculated && !compared && !ranked {
			continue
		}
		for _, t := range e.sources() {
			o := cmp.Or(found[t], &operand{words: map[string]bool{}})
			o.calculated, o.compared, o.ranked, found[t] = o.calculated || calculated, o.compared || compared, o.ranked || ranked, o
			for _, bound := range e.bounds() {
				if ranked && e.has(inequality...) && bound.kind == stringToken {
					o.bounds = append(o.bounds, bound.text)
				}
			}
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
	ofNumbers := expanded.has(givingNumbers...)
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
	needsNumber := compared && (expanded.has(givingNumbers...) || expanded.calculates() || expanded.has("min", "max"))
	for _, t := range written {
		if t.kind == stringToken && looksNumeric(t.text) && (needsNumber || !sqliteNumber.MatchString(t.text) && (compared || written.has(arithmetic...))) {
			return t.text
		}
	}
	return ""
}

// calculates reports whether s has arithmetic, or a cast to anything but text.
func (s statement) calculates() bool {
	casts := 0
	for i, t := range s {
		switch {
		case t.is("cast"):
			casts++
		case t.is("text", "varchar", "blob") && s.at(i-1).is("as") && s.at(i+1).is(")"):
			casts--
		case t.is(calculation...):
			return true
		}
	}
	return casts > 0
}

// ranksBeforeCalculating reports whether s has max(a), as opposed to max(a + 0).
func (s statement) ranksBeforeCalculating() bool {
	for i, t := range s {
		if end := slices.IndexFunc(s[i:], func(t token) bool { return t.is(")") }); t.is("min", "max") && end > 0 && !s[i:i+end].calculates() {
			return true
		}
	}
	return false
}

// bounds returns the numbers and texts that stand beside a comparison.
func (s statement) bounds() (bounds []token) {
	for i, t := range s {
		before, after := s.at(i-1), s.at(i+1)
		if (t.kind == numberToken || t.kind == stringToken) && (before.is(comparison...) || before.is("and") || after.is(comparison...) && !before.is("->", "->>") && !s[:i].has("json_extract")) {
			bounds = append(bounds, t)
		}
	}
	return bounds
}

func (s statement) comparesWithNumber() bool {
	return slices.ContainsFunc(s.bounds(), func(t token) bool { return t.kind == numberToken })
}

func (s statement) comparesWithWord() bool {
	return slices.ContainsFunc(s.bounds(), func(t token) bool { return t.kind == stringToken && !looksNumeric(t.text) })
}

// hasNumbers reports whether s has a column or a function that gives numbers.
func (s statement) hasNumbers(numeric map[string]bool) bool {
	return slices.ContainsFunc(s, func(t token) bool { return t.isName() && numeric[t.text] || t.is(givingNumbers...) })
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
	if c.numeric || c.padded() || c.field != nil && c.field.name == "source" { // 10.pdf is no quantity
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
	switch {
	case o == nil, isBlank(strings.TrimSpace(text)):
	case looksNumeric(text):
		o.numerals++
		o.numeral = cmp.Or(o.numeral, text)
		if o.ranked && o.unordered == "" && !sortAlike(o.numeral, text) {
			o.unordered = text
		}
		if o.calculated && o.misread == "" {
			if n, _ := parseNumeral(text); !sqliteNumber.MatchString(text) || n.isAmbiguous() {
				o.misread = text
			}
		}
	case len(o.words) < maxWords:
		o.words[text] = true
	case !o.words[text]:
		o.moreWords++
	}
}

// sortAlike reports whether two numerals are sure to have the same order as texts and as numbers:
// neither is negative, and their digits, marks and units are in the same places.
func sortAlike(a, b string) bool {
	shape := func(text string) string {
		return strings.Map(func(r rune) rune {
			if '0' <= r && r <= '9' {
				return '0'
			}
			return r
		}, strings.TrimLeftFunc(fold(text), unicode.IsLetter))
	}
	return a == b || shape(a) == shape(b) && !strings.ContainsAny(a, "-−(")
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

// check refuses a query that treats text as a number, if SQLite could get that wrong in any row.
func (all operands) check() error {
	const advice = "For its number, write to_number(x), after replace() has taken out any unit"
	for _, t := range all.sorted() {
		o := all[t]
		for _, bound := range o.bounds {
			if o.unordered == "" && !sortAlike(o.numeral, bound) {
				o.unordered = bound
			}
		}
		switch {
		case o.numeral == "":
		case o.misread != "":
			return fmt.Errorf("%.60s holds text such as %q, which SQLite would not calculate with as that number. %s", t.operandName(), o.misread, advice)
		case o.compared:
			return fmt.Errorf("%.60s holds text such as %q, which SQLite would not compare with a number as that number. %s; to compare texts, put the number in 'quotes'", t.operandName(), o.numeral, advice)
		case o.unordered != "" && o.numerals >= len(o.words)+o.moreWords: // a few titles such as 1984 do not make numbers of the rest
			return fmt.Errorf("%.60s holds texts such as %q and %q, which SQLite would order as text, with 9 after 10. %s; for the order of text, write x COLLATE NOCASE", t.operandName(), o.numeral, o.unordered, advice)
		}
	}
	return nil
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

// toNumber is the function with which a query reads text as a number. Only the rows that it comes to can fail.
const toNumber = "to_number"

// readNumber is toNumber. Its second argument, if any, is the decimal mark.
func readNumber(ctx sqlite3.Context, arg ...sqlite3.Value) {
	if arg[0].Type() != sqlite3.TEXT && arg[0].Type() != sqlite3.BLOB {
		ctx.ResultValue(arg[0])
		return
	}
	text := strings.TrimSpace(arg[0].Text())
	n, _ := parseNumeral(text)
	var err error
	if len(arg) > 1 {
		switch arg[1].Text() {
		case ".":
			n.comma = ""
		case ",":
			n.point = ""
		default:
			err = errors.New("the second argument of to_number() is the decimal mark, '.' or ','")
		}
	}
	switch plain := cmp.Or(n.point, n.comma); {
	case err != nil, isBlank(text):
	case plain == "" || n.unit != "":
		err = fmt.Errorf("to_number() cannot read %.40q; take out its unit with replace(), or leave its row out with WHERE", text)
	case n.isAmbiguous():
		err = fmt.Errorf("%q may mean %s or %s; give the decimal mark, as in to_number(x, '.')", text, n.point, n.comma)
	case numberOf(plain) == nil || hasFraction(plain) && plainjson.ExceedsFloat(plain):
		err = fmt.Errorf("%q has too many digits for to_number() to be exact; leave its row out with WHERE", text)
	default:
		setResult(ctx, numberOf(plain))
	}
	if err != nil {
		ctx.ResultError(err)
	}
}
