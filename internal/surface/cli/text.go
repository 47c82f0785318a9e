package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// controlSequence matches a colour, a cursor movement or the like. Other escapes keep
// their text, because otherwise an entry could show a model words that no person sees.
var controlSequence = lazyregexp.New(`\x1b\[[0-9;:?]*[A-Za-z]`)

// Safe removes control sequences, and every control character but line breaks and
// tabs, so that the text cannot control a terminal.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if isUnsafe(r) {
			return -1
		}
		return r
	}, controlSequence.ReplaceAllString(text, ""))
}

// SafeJSON escapes the characters that JSON allows in a string and a terminal
// would obey. The value stays the same.
func SafeJSON(line []byte) []byte {
	if !bytes.ContainsFunc(line, isUnsafe) {
		return line
	}
	var safe []byte
	for _, r := range string(line) {
		if r >= ' ' && isUnsafe(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

// isUnsafe reports whether r controls a terminal, or overrides the direction of text.
func isUnsafe(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// A safeWriter makes each write Safe, so it must be given whole lines.
type safeWriter struct{ io.Writer }

func (w safeWriter) Write(lines []byte) (int, error) {
	_, err := io.WriteString(w.Writer, Safe(string(lines)))
	return len(lines), err
}

// OneLine is Safe text on one line, at most width cells wide. Zero means any width.
func OneLine(text string, width int) string {
	text = strings.Join(strings.Fields(Safe(text)), " ")
	if width > 0 {
		return ansi.Truncate(text, width, "…")
	}
	return text
}

// Wrap returns head followed by Safe text. On a terminal it wraps the text to the
// window, and indents later lines by the width of head.
func Wrap(head, text string) string { return wrap(head, OneLine(text, 0), Width(os.Stdout)) }

func wrap(head, text string, window int) string {
	indent := ansi.StringWidth(head)
	if window <= indent {
		return head + text
	}
	// The library's own wrapping also breaks at hyphens, which would split --flags.
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && indent+ansi.StringWidth(lines[last]+" "+word) <= window {
			lines[last] += " " + word
		} else {
			lines = append(lines, strings.Split(ansi.Hardwrap(word, window-indent, false), "\n")...)
		}
	}
	return head + strings.Join(lines, "\n"+strings.Repeat(" ", indent))
}

// Note prints a message for the person on standard error.
func Note(format string, args ...any) { fmt.Fprintln(os.Stderr, Safe(fmt.Sprintf(format, args...))) }

// Width returns the width of the terminal at f, or zero if f is not a terminal or
// cannot redraw a line.
func Width(f *os.File) int {
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		return 0
	}
	return width
}

// A Style is a terminal colour or weight.
type Style string

// The styles in use.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Paint styles text if it is bound for a terminal at f.
func (s Style) Paint(f *os.File, text string) string {
	if s == Plain || text == "" || Width(f) == 0 || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Painted is text for standard output that is safe already, so a Table leaves its
// colours and spaces alone.
type Painted string

// Cell styles any value for standard output, on one line.
func (s Style) Cell(value any) Painted {
	return Painted(s.Paint(os.Stdout, OneLine(fmt.Sprint(value), 0)))
}

// Count formats a number with its noun, as in "1 file" and "2 files".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ry"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
