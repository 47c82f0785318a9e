package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A token is a piece of SQL, folded and without its quotes.
type token struct {
	kind tokenKind
	text string
}

type tokenKind int

const (
	wordToken   tokenKind = iota // a keyword, or a name without quotes
	nameToken                    // a name in quotes
	stringToken                  // text in single quotes
	numberToken
	signToken
)

func (t token) isName() bool { return t.kind == wordToken || t.kind == nameToken }

// is reports whether t is one of the keywords or signs.
func (t token) is(texts ...string) bool {
	return (t.kind == wordToken || t.kind == signToken) && slices.Contains(texts, t.text)
}

// A statement is the tokens of some SQL, or of a part of it. It tells what SQLite's authorizer
// does not: how a column is used.
type statement []token

var tokenPattern = lazyregexp.New(`(?s)` + strings.Join([]string{
	`--[^\n]*`, `/\*.*?(?:\*/|$)`, // comments
	`'(?:[^']|'')*'`, `"(?:[^"]|"")*"`, "`(?:[^`]|``)*`", `\[[^\]]*\]`, // quotes
	`\.?\d[\w.]*`, `[\w$[:^ascii:]]+`, // numbers and words
	`->>?`, `[<>!=]=`, `<>`, `\S`, // signs
}, "|"))

// parse drops comments, and the table before a column's name.
func parse(sql string) (s statement) {
	for _, text := range tokenPattern.FindAllString(fold(sql), -1) {
		switch first := text[:1]; {
		case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"):
		case text == "." && len(s) > 0:
			s = s[:len(s)-1]
		case len(text) > 1 && first == "'":
			s = append(s, token{stringToken, unquote(text)})
		case len(text) > 1 && strings.Contains("\"`[", first):
			s = append(s, token{nameToken, unquote(text)})
		case strings.Contains(".0123456789", first):
			s = append(s, token{numberToken, text})
		case strings.Contains("(),;+-*/%<>=!|&~?:@", first):
			s = append(s, token{signToken, text})
		default:
			s = append(s, token{wordToken, text})
		}
	}
	return s
}

func unquote(text string) string {
	mark := text[len(text)-1:]
	return strings.ReplaceAll(text[1:len(text)-1], mark+mark, mark)
}

// at returns a token that is nothing if there is none at i.
func (s statement) at(i int) token {
	if i < 0 || i >= len(s) {
		return token{kind: signToken}
	}
	return s[i]
}

// has reports whether s has one of the keywords or signs.
func (s statement) has(texts ...string) bool {
	return slices.ContainsFunc(s, func(t token) bool { return t.is(texts...) })
}

// mentions reports whether s may name a column. In places SQLite takes even a string for a name.
func (s statement) mentions(column string) bool {
	name := fold(column)
	return slices.ContainsFunc(s, func(t token) bool { return t.text == name })
}

func (s statement) hasNaturalJoin() bool {
	for i, t := range s {
		if t.is("natural") && s.at(i+1).is("join", "inner", "left", "right", "full", "cross", "outer") {
			return true
		}
	}
	return false
}

// onlyShows reports whether it is certain that s does no more with a column than print it.
func (s statement) onlyShows(column string) bool {
	from := slices.IndexFunc(s, func(t token) bool { return t.is("from") })
	if from < 0 || !s[0].is("select") {
		return false
	}
	list, rest := s[1:from], s[from:]
	if list.at(0).is("distinct") {
		list = list[1:]
	}
	for i, t := range list { // names and commas in turn
		if i%2 == 0 && !t.isName() && !t.is("*") || i%2 == 1 && !t.is(",") {
			return false
		}
	}
	for i, t := range rest { // as in "order by 2"
		if t.kind == numberToken && rest.at(i-1).is("by", ",", "(", "+") && rest[:i].has("by") {
			return false
		}
	}
	return !rest.mentions(column) && !rest.has("select", "values")
}

var (
	separators = strings.Fields(`, ; select distinct from join on using where group having order limit offset
		union except intersect values and or when then else filter over partition`)
	arithmetic = strings.Fields("+ - * / %")
	inequality = strings.Fields("< <= > >= between")
	equality   = strings.Fields("= == != <> in is")
	comparison = slices.Concat(inequality, equality, []string{"like", "glob"})
)

// expressions cuts s into its values and conditions, at every depth, without opening brackets. A value in brackets
// is also part of the expression around it, unless that only counts it or makes a number of it. A key of ORDER BY starts with "order".
func (s statement) expressions() (all []statement) {
	levels := []*level{{}}
	for _, t := range s {
		switch l := levels[len(levels)-1]; {
		case t.is("(", "case"):
			levels = append(levels, l.open())
		case t.is(")") && len(levels) > 1, t.is("end") && l.clause == "when":
			all, levels = l.finish(all), levels[:len(levels)-1]
			levels[len(levels)-1].takeIn(l)
		case t.is("by"):
		case t.is("*") && len(l.current) == 0:
			l.selectsAll = true
		case t.is("and") && l.current.has("between") && !l.current.has("and"), !t.is(separators...):
			l.current = append(l.current, t)
		default:
			if all = l.finish(all); t.is("select", "from", "where", "group", "having", "order", "limit", "when") {
				l.clause = t.text
			}
			if t.is("select") {
				l.selected = nil
			}
		}
	}
	return levels[0].finish(all)
}

// A level is the whole statement, or what stands in a CASE or a pair of brackets, as far as it has been read.
type level struct {
	clause     string
	isTable    bool        // a SELECT in it is no value of the expression around it
	selectsAll bool        // it has select *
	firstOnly  bool        // its other values only say which part of the first to take
	current    statement   // the expression being read
	values     statement   // what it gives to the expression around it
	selected   []statement // by its latest SELECT
	names      statement   // of its columns: from its first SELECT, or from a list as in WITH t(a, b)
	inner      statement   // the values of the last level inside it
}

func (l *level) open() *level {
	last := l.current.at(len(l.current) - 1)
	defines := last.is("as", "materialized")
	inner := &level{isTable: defines || l.clause == "from" && len(l.current) == 0 || last.is("exists", "in"), firstOnly: last.is("substr", "substring")}
	if defines && l.current.has(")") {
		inner.names = l.inner
	}
	return inner
}

// takeIn continues the current expression with a level that has ended.
func (l *level) takeIn(inner *level) {
	if (!inner.isTable || inner.selected == nil) && !l.current.at(len(l.current)-1).is("count", "length", "instr", "unicode", toNumber) {
		l.current = append(l.current, inner.values...)
	}
	l.current, l.inner = append(l.current, token{signToken, ")"}), inner.values
}

// finish ends the current expression, and adds it to all.
func (l *level) finish(all []statement) []statement {
	e := l.current
	if l.current = nil; len(e) == 0 {
		return all
	}
	if slices.Contains([]string{"", "select", "when"}, l.clause) && !e.has(comparison...) && (!l.firstOnly || l.values == nil) {
		l.values = append(l.values, e...)
	}
	switch at := len(l.selected); {
	case l.clause == "order" && l.selectsAll && e[0].kind == numberToken && !e.has(arithmetic...):
		e = statement{{signToken, unknownPosition}}
	case l.clause == "order":
		e = slices.Concat(statement{{wordToken, "order"}}, e, e[0].position(l.selected))
	case l.clause == "select" && at < len(l.names):
		e = append(e, token{wordToken, "as"}, l.names[at])
		l.selected = append(l.selected, e)
	case l.clause == "select":
		l.names, l.selected = append(l.names, e[len(e)-1]), append(l.selected, e)
	}
	return append(all, e)
}

// unknownPosition stands for a key of ORDER BY that is a position after select *.
const unknownPosition = "order by *"

// position returns the selected expression that t stands for, if it is a number.
func (t token) position(selected []statement) statement {
	if n, err := strconv.Atoi(t.text); t.kind == numberToken && err == nil && n >= 1 && n <= len(selected) {
		return selected[n-1]
	}
	return nil
}

// aliases are the expressions that a statement gives names to.
type aliases map[string]statement

func aliasesIn(expressions []statement) aliases {
	a := aliases{}
	for _, e := range expressions {
		last, before := e.at(len(e)-1), e.at(len(e)-2)
		if last.isName() && (before.kind != signToken || before.is(")")) && !e.has("order") {
			a[last.text] = append(a[last.text], e[:len(e)-1]...)
		}
	}
	return a
}

// expand returns e, followed by what the aliases in it stand for.
func (a aliases) expand(e statement) statement {
	e, seen := slices.Clone(e), map[string]bool{}
	for i := 0; i < len(e); i++ {
		if t := e[i]; t.isName() && !seen[t.text] {
			seen[t.text], e = true, append(e, a[t.text]...)
		}
	}
	return e
}
