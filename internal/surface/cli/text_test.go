package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"칠판\tसूची 👩‍💻\n":              "칠판\tसूची 👩‍💻\n",
		"\x1b[1;31mred\x1b[0m\x1b[2J": "red",
		"over\rwritten\b\a\x7f":       "overwritten",
		"\x1b]0;title\a":              "]0;title",
		"a \x1bP nothing is hidden":   "a P nothing is hidden",
		"\x1b\x1b[0m[2J":              "[2J",
		"\u009b2J \x9b":               "2J \ufffd",
		"\u202eleft\u2067":            "left",
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzSafeJSONKeepsTheValue(f *testing.F) {
	f.Add("plain 칠판")
	f.Add("\x1b[2J \\\u009b2J \x7f \u202e 👩")
	f.Fuzz(func(t *testing.T, text string) {
		line, _ := json.Marshal(text)
		line = SafeJSON(line)
		var back string
		if err := json.Unmarshal(line, &back); err != nil || utf8.ValidString(text) && back != text || strings.ContainsFunc(string(line), isUnsafe) {
			t.Errorf("%q became %q, which reads as %q, %v", text, line, back, err)
		}
	})
}

func TestOneLine(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  string
	}{
		{" two\n\tlines ", 0, "two lines"},
		{"exact", 5, "exact"},
		{"too long", 5, "too …"},
		{"칠판칠판", 6, "칠판…"},
	} {
		if got := OneLine(c.text, c.width); got != c.want {
			t.Errorf("OneLine(%q, %d) = %q, want %q", c.text, c.width, got, c.want)
		}
	}
}

func TestCount(t *testing.T) {
	got := strings.Join([]string{Count(0, "file"), Count(1, "entry"), Count(2, "entry")}, ", ")
	if want := "0 files, 1 entry, 2 entries"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapFoldsWholeWordsByCellsOnScreen(t *testing.T) {
	for _, c := range []struct {
		text   string
		window int
		want   string
	}{
		{"see import --wake now", 0, "to: see import --wake now"},
		{"see import --wake now", 17, "to: see import\n    --wake now"},
		{"칠판 칠판 칠판칠판칠판칠판", 14, "to: 칠판 칠판\n    칠판칠판칠\n    판칠판"},
	} {
		if got := wrap("to: ", c.text, c.window); got != c.want {
			t.Errorf("in %d columns, got\n%s\nwant\n%s", c.window, got, c.want)
		}
	}
}
