package documents

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
)

func TestAShortDocumentsItemIsItsText(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"tx.go":    "package tx\n\nfunc A() {}\n\nfunc B() {}\n\nfunc (tx *Tx) Commit() {\n" + strings.Repeat("\ttx.step()\n", 200) + "}",
		"guide.md": "# Guide\n\n## Refunds\n\nFive days.\n\n\n## Fees\nNone.",
		"line.txt": "  " + strings.Repeat("One long line. ", 100) + "End.",
	} {
		must(t, os.WriteFile(name, []byte(text+"\n"), 0o600))
		s, err := FindItems(t.Context(), nil, Encoding{}, name)
		must(t, err)
		if items := itemsIn(t, s, 0); len(items) != 1 || items[0].Text != text {
			t.Errorf("the items of %s are %+v", name, items)
		}
	}
}

// itemsIn reads one of the files of s.
func itemsIn(t *testing.T, s *Items, file int) (items []item) {
	t.Helper()
	must(t, s.read(t.Context(), s.files[file]).each(func(it item) error { items = append(items, it); return nil }))
	return items
}

// allocated returns how many bytes fn asks for, whether or not it keeps them.
func allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTooManyItemsAreRefusedBeforeTheRestIsParsed(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]func(n int) string{
		"a.csv":   func(n int) string { return "n\n" + strings.Repeat("1\n", n) },
		"a.json":  func(n int) string { return "[" + strings.Repeat("1,", n) + "]" },
		"a.jsonl": func(n int) string { return strings.Repeat("{\"n\":1}\n", n) },
		"-":       func(n int) string { return strings.Repeat("1\n", n) },
	} {
		refuse := func(n int) uint64 {
			input := []byte(text(n))
			must(t, os.WriteFile(name, input, 0o600))
			return allocated(func() {
				if _, err := FindItems(t.Context(), input, Encoding{}, name); err == nil || err.Error() != errTooManyItems.Error() {
					t.Errorf("%s with %d items: %v", name, n, err)
				}
			})
		}
		// The file is copied a few times, and a parsed row would take hundreds of bytes.
		const more = 4 * maxItems
		if few, many := refuse(maxItems+1), refuse(maxItems+more); many > few+50*more {
			t.Errorf("%s took %d bytes to refuse, and a longer one %d", name, few, many)
		}
	}
}

func TestARowIsAnItemOnlyIfItsWholeFileCanBeRead(t *testing.T) {
	huge := strings.Repeat("a", blackboard.MaxEntryBytes+100)
	t.Chdir(folder(t, "a.csv", "n,m\n1,2\n3,4,5\n", "b.csv", "n,m\n1,2\n3,4\n", "c.json", `[1, "`+huge+`"]`, "d.jsonl", `{"a": "`+huge+"\n{\"a\": 1}"))
	s, err := FindItems(t.Context(), nil, Encoding{}, ".")
	must(t, err)
	var got []string
	for file := range s.files {
		for _, it := range itemsIn(t, s, file) {
			got = append(got, it.Place()+" "+it.Content())
		}
	}
	for _, skip := range s.Report().Skipped {
		got = append(got, fmt.Sprintf("%s: %.25s", skip.Path, skip.Reason))
	}
	want := []string{
		"b.csv row 2 n: 1\nm: 2", "b.csv row 3 n: 3\nm: 4", "c.json ", `d.jsonl:2 {"a":1}`,
		"a.csv: row 3 has 3 cells, but th", "d.jsonl:1: the line holds more than ",
	}
	if !slices.Equal(got, want) || s.Count != 4 {
		t.Errorf("%d items:\n got %q\nwant %q", s.Count, got, want)
	}
}
