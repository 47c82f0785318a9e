package documents

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// folder writes files, given as name and content in turn, to a new folder.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, files...)
	return dir
}

func write(t *testing.T, dir string, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inUTF16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "# 칠판\n\n" + strings.Repeat("Café 🙂 \x1b[1m칠판\n", 1000) // longer than what is sniffed
	for name, saved := range map[string]string{
		"clean":    clean,
		"BOM":      "\ufeff" + clean,
		"CRLF":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE": inUTF16(clean, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": inUTF16(clean, unicode.BigEndian, unicode.UseBOM),
	} {
		got, err := readText(filepath.Join(folder(t, "f", saved), "f"), textOrBinary)
		if err != nil || got != clean {
			t.Errorf("%s: got %.20q, %v", name, got, err)
		}
	}
}

func TestWhatIsNotReadIsExplained(t *testing.T) {
	for _, test := range []struct{ name, content, want string }{
		{"latin.md", "one\ncaf\xe9\n", "line 2 is not UTF-8"},
		{"latin.log", "d\xe9j\xe0 \xe9t\xe9\n", "line 1 is not UTF-8"},
		{"marked.md", "\ufeffcaf\xe9", "line 1 is not UTF-8"},
		{"bare.txt", inUTF16("text", unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16 with no byte-order mark"},
		{"cut.txt", "\xff\xfea\x00\x3d\xd8", "damaged UTF-16"},
		{"a.png", "\x89PNG\r\n\x1a\n\x00", "binary"},
		{"a.ai", "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", "binary"},
		{"blank.md", "\ufeff \r\n", "empty"},
		{"lines.txt", strings.Repeat("a\n", maxFileLines+1), "split it"},
	} {
		_, err := readText(filepath.Join(folder(t, test.name, test.content), test.name), formatOf(test.name).content)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func TestOnlyTextIsTooLarge(t *testing.T) {
	for head, want := range map[string]error{strings.Repeat("a", sniffBytes): errTooLarge, "\x00": errBinary} {
		path := filepath.Join(folder(t, "f", head), "f")
		must(t, os.Truncate(path, maxFileBytes+1))
		if _, err := readText(path, textOrBinary); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
