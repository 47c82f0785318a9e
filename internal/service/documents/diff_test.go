package documents

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const changeToA = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -1,1 +1,1 @@\n-old\n+new\n"

func TestDiffIsAnItemForEachFile(t *testing.T) {
	const (
		renamed = "diff --git a/b b/c\nsimilarity index 100%\nrename from b\nrename to c\n"
		binary  = "diff --git a/d.png b/d.png\nindex 1111111..2222222 100644\nBinary files a/d.png and b/d.png differ\n"
		korean  = "diff --git \"a/\\354\\271\\240\" \"b/\\354\\271\\240\"\nold mode 100644\nnew mode 100755\n"
	)
	latin := strings.NewReplacer("a.go", "e.txt", "new", "caf\xe9").Replace(changeToA)
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("A", 64) + "\n"
	addsKey := "diff --git a/k b/k\n--- a/k\n+++ b/k\n@@ -0,0 +1,2 @@\n+" + strings.Replace(key, "\n", "\n+", 1)
	for name, c := range map[string]struct{ input, sources, skipped string }{
		"git":        {changeToA + renamed + binary + korean, "a.go c d.png 칠", ""},
		"mail":       {"Subject: Fix\n\n---\n" + changeToA + "-- \n2.40\n", "a.go", ""},
		"diff -u":    {"--- a.go\n+++ a.go\n@@ -1 +1 @@\n-old\n+new\n", "a.go", ""},
		"PowerShell": {inUTF16(strings.ReplaceAll(changeToA, "\n", "\r\n"), unicode.LittleEndian, unicode.UseBOM), "a.go", ""},
		"Latin-1":    {latin + changeToA, "a.go", "e.txt: the entry's text is not valid UTF-8"},
		".env":       {strings.ReplaceAll(changeToA, "a.go", "app/.env") + changeToA, "a.go", "app/.env: looks like a secret"},
		"was .env":   {strings.NewReplacer("a/b", "a/.env", "from b", "from .env").Replace(renamed), "", "c: looks like a secret"},
		"key":        {addsKey + changeToA, "a.go", "k: looks like a secret"},
		"bare key":   {key, "", "stdin: looks like a secret"},
		"cut short":  {strings.TrimSuffix(changeToA, "+new\n"), "", "stdin: not a whole diff"},
		"coloured":   {"\x1b[1m" + changeToA, "", "--no-color"},
		"merge":      {changeToA + "diff --cc b.go\n", "", "combined diff"},
	} {
		s, err := FindItems(t.Context(), []byte(c.input), Encoding{}, StandardInput)
		must(t, err)
		var sources []string
		for _, it := range itemsIn(t, s, 0) {
			if sources = append(sources, it.Source); it.Source == "a.go" && it.Text != changeToA {
				t.Errorf("%s: the item is %q", name, it.Text)
			}
		}
		skipped := ""
		for _, skip := range s.Report().Skipped {
			skipped += skip.Path + ": " + skip.Reason
		}
		if got := strings.Join(sources, " "); got != c.sources || !strings.Contains(skipped, c.skipped) || (skipped == "") != (c.skipped == "") {
			t.Errorf("%s: items %q and skipped %q, want %q and %q", name, got, skipped, c.sources, c.skipped)
		}
	}
}
