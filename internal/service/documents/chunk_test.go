package documents

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/blackboard"
)

func TestSplit(t *testing.T) {
	for _, test := range []struct {
		name, source, text string
		size               int
		want               []string
	}{
		{"small paragraphs merge within a section", "a.md", "intro\n\n# A\n\none\n\ntwo\n\n## B\nthree\n\n# C\nfour\n", 0,
			[]string{"1-1 [] intro", "5-7 [A] one\n\ntwo", "10-10 [A > B] three", "13-13 [C] four"}},
		{"setext headings", "a.md", "Top\n===\n\nSub\n---\nbody", 0, []string{"6-6 [Top > Sub] body"}},
		{"a fence holds no heading", "a.md", "# A\n```sh\n# comment\n\nls\n```\n", 0, []string{"2-6 [A] ```sh\n# comment\n\nls\n```"}},
		{"front matter holds no heading", "a.md", "---\n# note\ntitle: x\n---\n# A\nbody", 0,
			[]string{"1-4 [] ---\n# note\ntitle: x\n---", "6-6 [A] body"}},
		{"an opening rule is not front matter", "a.md", "---\n\n# A\nbody\n\n---\n", 0, []string{"1-1 [] ---", "4-6 [A] body\n\n---"}},
		{"a title is the last three headings", "a.md", "# A\na\n## B\n### C\n#### D\nd", 0, []string{"2-2 [A] a", "6-6 [B > C > D] d"}},
		{"an empty section joins the next", "a.md", "## A\n## B\nbody", 0, []string{"1-3 [B] ## A\n## B\nbody"}},
		{"a last heading stands alone", "a.md", "body\n# End\n", 0, []string{"1-1 [] body", "2-2 [End] # End"}},
		{"a list stays whole", "a.md", "first words\n\n- a\n\n- b\n\n- c", 20, []string{"1-1 [] first words", "3-7 [] - a\n\n- b\n\n- c"}},
		{"a table stays whole", "a.md", "first words\n\n|a|\n|-|\n|1|", 20, []string{"1-1 [] first words", "3-5 [] |a|\n|-|\n|1|"}},
		{"plain text has no headings", "a.sh", "# one\n\n  two\nthree", 12, []string{"1-1 [] # one", "3-4 []   two\nthree"}},
		{"cut at lines", "a.txt", "aa bb\ncc dd\nee ff", 11, []string{"1-2 [] aa bb\ncc dd", "3-3 [] ee ff"}},
		{"then sentences", "a.txt", "It is one. It is two.", 16, []string{"1-1 [] It is one.", "1-1 [] It is two."}},
		{"then spaces", "a.txt", "alpha beta gamma", 13, []string{"1-1 [] alpha beta", "1-1 [] gamma"}},
		{"then runes", "a.txt", "칠판칠", 7, []string{"1-1 [] 칠판", "1-1 [] 칠"}},
		{"nothing", "a.md", " \n\n", 0, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			for _, e := range Split(test.source, test.text, test.size) {
				got = append(got, fmt.Sprintf("%d-%d [%s] %s", e.Line, e.EndLine, e.Title, e.Text))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSplitLosesNothing(t *testing.T) {
	fragments := []string{
		"\n", "\n", "\n", "\n\n", "\n\n", " ", "    ", "\t", "\u3000", "\x1b", "\f", "# ", "\n# ", "\n## ", "\n#### ", "#",
		"```", "~~~", "- ", "1. ", "> ", "---", "===", "+++", "|a|b|", "\n|a|b|\n|---|---|\n", "<div>", "<!--", "-->", "[a]: b",
		"\nfunc f() {", "\ndef f(", "\n  class A", "\nint f(", "\n}", "\n@a(", ")", "/*", "*/", "//", `"""`, `"`, "\\",
		"word", "A sentence. ", "칠판에 쓴다", "黑板。", "🙂", strings.Repeat("long ", 40), strings.Repeat("x", 150),
	}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range random.IntN(80) {
			text.WriteString(fragments[random.IntN(len(fragments))])
		}
		source, size := []string{"a.md", "a.md", "a.txt", "a.go", "a.py", "a.ts", "a.java"}[seed%7], 1+random.IntN(300)
		if err := checkSplit(source, text.String(), size); err != nil {
			t.Fatalf("seed %d: Split(%q, %q, %d): %v", seed, source, text.String(), size, err)
		}
	}
}

// checkSplit puts each line together again from the passages that claim it.
func checkSplit(source, text string, size int) error {
	return checkPassages(Split(source, text, size), source, text, size)
}

func checkPassages(entries []blackboard.Entry, source, text string, size int) error {
	lines := strings.Split(text, "\n")
	rebuilt := make([]string, len(lines))
	hasTables := len(findTables(text)) > 0
	for i, e := range entries {
		parts := strings.Split(e.Text, "\n")
		if header := len(parts) - (e.EndLine - e.Line + 1); hasTables && header > 0 {
			parts = parts[header:]
			e.Text = strings.Join(parts, "\n")
		}
		switch {
		case e.Validate() != nil:
			return e.Validate()
		case e.Key != fmt.Sprintf("%s#%d", source, i+1), len(parts) != e.EndLine-e.Line+1:
			return fmt.Errorf("wrong key or lines: %+v", e)
		case withoutSpace(parts[0]) == "", withoutSpace(parts[len(parts)-1]) == "":
			return fmt.Errorf("a blank line at the edge of %+v", e)
		case !strings.Contains(strings.Join(lines[e.Line-1:e.EndLine], "\n"), e.Text):
			return fmt.Errorf("not as written: %+v", e)
		case hasTables: // a row stays whole
		case e.Title == "" && source == "a.txt" && len(e.Text) > max(size, utf8.UTFMax), len(e.Text) > 2*size+chunkBytes+8:
			return fmt.Errorf("too large: %+v", e)
		}
		for n, part := range parts {
			rebuilt[e.Line-1+n] += part
		}
	}
	for n, line := range lines {
		if withoutSpace(rebuilt[n]) != withoutSpace(line) && (rebuilt[n] != "" || !inNextTitle(entries, n+1, line)) {
			return fmt.Errorf("line %d is %q, and passages hold %q", n+1, line, rebuilt[n])
		}
	}
	return nil
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func inNextTitle(entries []blackboard.Entry, number int, line string) bool {
	for _, e := range entries {
		if e.Line > number {
			return e.Title != "" && strings.Contains(withoutSpace(e.Title), strings.Trim(withoutSpace(line), "#=-"))
		}
	}
	return false
}

// awkward returns texts of about size bytes, on which a careless parser takes quadratic time.
func awkward(size int) map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	var stairs strings.Builder
	for depth := 0; stairs.Len() < size; depth++ {
		stairs.WriteString(strings.Repeat("  ", depth) + "- a\n")
	}
	return map[string]string{
		"nested quotes":    fill(">") + "a",
		"nested lists":     fill("- ") + "a",
		"mixed nesting":    fill("> 1. ") + "a",
		"indented lists":   stairs.String(),
		"blank in a list":  strings.Repeat("- ", 500) + "a" + fill("\n") + "b",
		"brackets":         fill("[a]("),
		"emphasis":         fill("*a _b "),
		"link definitions": fill("[a]: b\n"),
		"one word":         fill("x"),
		"spaces":           "a" + fill(" ") + "b",
		"short lines":      fill("a\n"),
		"headings":         fill("# heading\n"),
		"long heading":     fill("a\n") + "===\nbody",
		"blank sections":   "#\n" + strings.Repeat(fill("\n"), 5) + "body",
		"open fence":       "```\n" + fill("a\n"),
		"open tables":      fill("<table><tr>"),
		"rules":            fill("|---|\n|a|\n"),
		"rows of dashes":   "| A | | |\n|---|---|---|\n" + fill("| - | - | - |\n"),
		"long row":         "a|b\n-|-\n" + fill("a | "),
		"open comments":    fill("<!--\n"),
	}
}

func TestSplitMakesValidEntriesOfAwkwardText(t *testing.T) {
	for name, text := range awkward(1 << 17) {
		for _, e := range Split("a.md", text, 0) {
			if err := e.Validate(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

// Time is linear where the two sizes give the same MB/s.
func BenchmarkSplitAwkwardText(b *testing.B) {
	for _, size := range []int{1 << 17, 1 << 20} {
		texts := awkward(size)
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				b.SetBytes(int64(len(texts[name])))
				for b.Loop() {
					Split("a.md", texts[name], 0)
				}
			})
		}
	}
}

func FuzzSplitLosesNothing(f *testing.F) {
	f.Add("intro\n\n# A\n\none. two\n\nSub\n---\n```\n# no\n```\n- a\n\n- 칠판", uint8(12), true)
	f.Add("---\ntitle: x\n---\n|a|\n|-|\n> b", uint8(3), false)
	f.Fuzz(func(t *testing.T, text string, size uint8, isMarkdown bool) {
		source := map[bool]string{true: "a.md", false: "a.txt"}[isMarkdown]
		text = strings.ToValidUTF8(text, "?")
		if normalize(text) != text {
			return
		}
		if err := checkSplit(source, text, int(size)+1); err != nil {
			t.Error(err)
		}
	})
}
