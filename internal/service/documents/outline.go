package documents

import (
	"iter"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A syntax is what it takes to find a language's declarations. Patterns find where
// one starts and indentation where it ends, so code need not compile, and a mistake
// costs only a poor cut or title.
//
// A pattern matches a line without its indentation. Its groups that match are the
// parts of the declared name.
type syntax struct {
	types, functions []*lazyregexp.Regexp
	// bare match functions that have no keyword, such as "int size(". They are not
	// tried inside a function, where a call looks the same.
	bare []*lazyregexp.Regexp

	comment   string            // starts a comment that ends with its line
	multiline map[string]string // from what opens a longer comment or string to what closes it
}

// patterns compiles expressions in which NAME stands for an identifier.
func patterns(expressions ...string) []*lazyregexp.Regexp {
	var compiled []*lazyregexp.Regexp
	for _, e := range expressions {
		compiled = append(compiled, lazyregexp.New("^"+strings.ReplaceAll(e, "NAME", `[\pL_$][\pL\pN_$]*`)))
	}
	return compiled
}

var (
	goSyntax = syntax{
		types:     patterns(`type (NAME)`, `(NAME) +(?:struct|interface) \{`),
		functions: patterns(`func (?:\((?:NAME )?\*?(NAME)[^)]*\) )?(NAME)[(\[]`),
		comment:   "//",
		multiline: map[string]string{"/*": "*/", "`": "`"},
	}
	pythonSyntax = syntax{
		types:     patterns(`class (NAME)`),
		functions: patterns(`(?:async )?def (NAME)`),
		comment:   "#",
		multiline: map[string]string{`"""`: `"""`, `'''`: `'''`},
	}
	rustSyntax = syntax{
		types: patterns(
			`(?:pub(?:\(.*?\))? |unsafe )*(?:(?:struct|enum|union|trait|type) (NAME)|mod (NAME) \{)`,
			`(?:unsafe )?impl\b.* for &?(?:NAME::)*(NAME)`,
			`(?:unsafe )?impl(?:<.*?>)? (?:NAME::)*(NAME)`),
		functions: patterns(`(?:pub(?:\(.*?\))? |const |async |unsafe |extern (?:".*?" )?)*(?:fn|macro_rules!) (NAME)`),
		comment:   "//",
		multiline: map[string]string{"/*": "*/", `r#"`: `"#`},
	}
	// scriptSyntax serves JavaScript and TypeScript.
	scriptSyntax = syntax{
		types: patterns(
			`(?:(?:export|default|declare|abstract|const) )*(?:class|interface|enum) (NAME)`,
			`(?:export )?(?:declare )?type (NAME)(?:<| =)`),
		functions: patterns(
			`(?:(?:export|default|declare|async) )*function[ *]+(NAME)`,
			`(?:export )?(?:const |let |var )?(?:(NAME)\.)?(?:prototype\.)?(NAME)(?:: [^=]+)? ?[=:] (?:async )?(?:function\b|(?:<.*>)?\((?:$|\{$|[^()]*\)(?::.+)? =>)|NAME =>)`,
			`export (?:const|let|var) (NAME)`),
		bare:      patterns(`(?:(?:public|private|protected|static|override|async|get|set) )*[*#]?(NAME)(?:<.*>)?\((?:[^(]*\)(?::.+)? ?\{.*)?$`),
		comment:   "//",
		multiline: map[string]string{"/*": "*/", "`": "`"},
	}
	// cSyntax serves C, C++, C#, Java, Kotlin, Scala, Swift, PHP and Dart.
	cSyntax = syntax{
		types: patterns(
			`(?:@?[a-z]+ |template ?<.*> )*@?(?:class|struct|interface|enum|union|record|object|trait|protocol|extension) (NAME)(?: ?[{:(<].*| [a-z]+\b[^;=(]*)?$`,
			`typedef [^(]*\b(NAME);`),
		functions: patterns(`(?:[a-z]+ )*(?:fun|func|def|function) (?:<.*?> )?(?:(NAME)\.)?(NAME)`, `# ?define (NAME)\(`),
		bare:      patterns(`(?:[\w@][\w$@:.<>,?*&\[\] ]*[ *&])?(?:(NAME)::)?~?(NAME) ?\((?:[^*;][^;]*|.*\{.*\})?$`),
		comment:   "//",
		multiline: map[string]string{"/*": "*/", `"""`: `"""`},
	}
)

// statements start with words that a bare pattern would take for a type or a name.
var statements = lazyregexp.New(`^(?:if|else|for|foreach|while|do|switch|case|catch|return|throw|new|await|yield|using|function)\b`)

const (
	// maxCodeDepth and maxDeclarationBytes bound the work on generated code.
	maxCodeDepth        = 8
	maxDeclarationBytes = 400
)

// A declaration is a function, type or class with the comments above it, or a whole file.
type declaration struct {
	span
	name     string // after that of its owner, as in Tx.Commit; empty for a file
	code     int    // where its first line of code starts
	indent   int
	function bool
	inner    []*declaration
}

// outline returns a file's declarations.
func (s syntax) outline(text string) *declaration {
	file := &declaration{span: span{0, len(text)}, indent: -1}
	open := []*declaration{file}
	for line := range s.codeLines(text) {
		for line.ends(open[len(open)-1]) {
			open = open[:len(open)-1]
		}
		owner := open[len(open)-1]
		if d := s.declared(line.text, owner); d != nil && len(open) <= maxCodeDepth {
			d.start, d.code, d.indent = line.preface, line.start, line.indent
			owner.inner, open = append(owner.inner, d), append(open, d)
		}
		for _, d := range open[1:] {
			d.end = line.end
		}
	}
	return file
}

// declared returns the declaration that a line starts inside owner, if any.
func (s syntax) declared(line string, owner *declaration) *declaration {
	line = line[:min(len(line), maxDeclarationBytes)]
	parts, function := firstMatch(s.types, line), false
	if parts == nil {
		parts, function = firstMatch(s.functions, line), true
	}
	if parts == nil && !owner.function && !statements.MatchString(line) {
		parts = firstMatch(s.bare, line)
	}
	if parts == nil {
		return nil
	}
	if len(parts) == 1 && owner.name != "" {
		parts = slices.Insert(parts, 0, owner.name[strings.LastIndexByte(owner.name, '.')+1:])
	}
	return &declaration{name: shorten(strings.Join(parts, ".")), function: function}
}

// firstMatch returns the groups that are not empty, of the first pattern that matches.
func firstMatch(patterns []*lazyregexp.Regexp, code string) []string {
	for _, p := range patterns {
		if m := p.FindStringSubmatch(code); m != nil {
			return slices.DeleteFunc(m[1:], func(group string) bool { return group == "" })
		}
	}
	return nil
}

// A codeLine is a line of code. Its span includes the rest of a string that it opens.
type codeLine struct {
	span
	text    string // trimmed
	indent  int
	preface int // where the comments and annotations right above it start
}

var annotation = lazyregexp.New(`^(?:#\[|@[\w.]+(?:\(.*)?$|\[[A-Z].*\]$|template ?<.*>$)`)

// codeLines yields the lines that are not blank, a comment or an annotation.
func (s syntax) codeLines(text string) iter.Seq[codeLine] {
	return func(yield func(codeLine) bool) {
		var l codeLine
		closer := ""  // of the comment or string that is open
		brackets := 0 // that an annotation has open
		for line := range strings.Lines(text) {
			if closer == "" {
				l.start, l.text = l.end, strings.TrimSpace(line)
				l.indent = len(line) - len(strings.TrimLeft(line, " \t"))
			}
			l.end += len(line)
			switch closer = s.leftOpen(line, closer); {
			case closer != "" && l.end < len(text):
			case l.text == "":
				l.preface, brackets = l.end, 0
			case strings.HasPrefix(l.text, s.comment), strings.HasPrefix(l.text, "/*"):
			case brackets > 0 || annotation.MatchString(l.text):
				brackets = max(0, brackets+strings.Count(l.text, "(")-strings.Count(l.text, ")"))
			case !yield(l):
				return
			default:
				l.preface = l.end
			}
		}
	}
}

var (
	// The indentation of a label or a directive means nothing.
	labelOrDirective = lazyregexp.New(`^(?:\w+:$|# ?(?:if|el|endif|pragma))`)
	pythonClauses    = []string{"try:", "except:", "else:", "finally:"}
)

// ends reports whether the line is the first after d.
func (l codeLine) ends(d *declaration) bool {
	switch {
	case l.indent > d.indent, labelOrDirective.MatchString(l.text) && !slices.Contains(pythonClauses, l.text):
		return false
	case l.indent == d.indent:
		return !strings.ContainsAny(l.text[:1], "{})]>") && l.text != "where"
	}
	return true
}

// leftOpen returns what closes the comment or string that is open after a line, given
// that of the one that is open before it.
func (s syntax) leftOpen(line, closer string) string {
	for line != "" {
		if closer != "" {
			_, rest, closed := strings.Cut(line, closer)
			if !closed {
				break
			}
			line, closer = rest, ""
			continue
		}
		if strings.HasPrefix(line, s.comment) {
			break
		}
		skip := max(1, quoteLength(line))
		for opener, c := range s.multiline {
			if strings.HasPrefix(line, opener) {
				skip, closer = len(opener), c
			}
		}
		line = line[skip:]
	}
	return closer
}

// quoteLength returns the length of the short string that text starts with, or zero.
func quoteLength(text string) int {
	if text[0] != '"' && text[0] != '\'' {
		return 0
	}
	for i := 1; i < min(len(text), maxDeclarationBytes); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i + 1
		}
	}
	return 0
}
