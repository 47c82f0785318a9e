package documents

import (
	"os"
	"strings"
	"testing"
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
		if items := s.read(t.Context(), s.files[0]); len(items) != 1 || items[0].Text != text {
			t.Errorf("the items of %s are %+v", name, items)
		}
	}
}
