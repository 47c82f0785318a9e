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
		got, err := readText(filepath.Join(folder(t, "f", saved), "f"), textOrBinary, Encoding{})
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
		_, err := readText(filepath.Join(folder(t, test.name, test.content), test.name), formatOf(test.name).content, Encoding{})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func TestTheFlagGivesTheEncodingOfAFileThatStatesNone(t *testing.T) {
	readsIn(t, "windows-1252", "a.csv", "item;price\r\ncaf\xe9;3,50 \x80\r\n", "a.csv row 2 item: café / price: 3,50 €")
	readsIn(t, "EUC-KR", "a.log", "\xc4\xa5\xc6\xc7", "a.log:1 칠판")
	readsIn(t, "cp949", "a.txt", "\x8c\x63", "a.txt:1 똠")
	readsIn(t, "cp850", "a.txt", "caf\x82", "a.txt:1 café")
	readsIn(t, "utf-16le", "a.txt", inUTF16("café", unicode.LittleEndian, unicode.IgnoreBOM), "a.txt:1 café")
	readsIn(t, "windows-1252", "a.html", "<p>caf\xe9", "a.html:1 café")

	readsIn(t, "windows-1252", "a.txt", "\ufeffcafé", "a.txt:1 café")
	readsIn(t, "windows-1252", "a.html", "<meta charset=utf-8><p>café", "a.html:1 café")
	readsIn(t, "windows-1252", "a.ipynb", `{"cells":[{"source":"café"}]}`, "a.ipynb cell 1 café")
	reads(t, "a.xhtml", `<?xml version="1.0" encoding="koi8-r"?><p>`+"\xc4\xc1", "a.xhtml:1 да")
	reads(t, "a.html", "<meta charset=windows-1252><p>caf\xe9", "a.html:1 café")
	reads(t, "a.html", `<meta http-equiv=Content-Type content="text/html; charset=ks_c_5601-1987">`+"\xc4\xa5\xc6\xc7", "a.html:1 칠판")
}

func TestNoEncodingIsGuessed(t *testing.T) {
	const namesTheFlag = "error: line 1 is not UTF-8; give the file's encoding, as in --encoding windows-1252…"
	reads(t, "a.csv", "caf\xe9", namesTheFlag)
	reads(t, "a.html", "<p>caf\xe9", namesTheFlag)
	readsIn(t, "windows-1252", "a.md", "café", "error: is UTF-8, not windows-1252…")
	readsIn(t, "euc-kr", "a.md", "one\ncaf\xe9 noir", "error: line 2 is not euc-kr…")
	readsIn(t, "windows-1252", "a.png", "\x89PNG\r\n\x1a\n\x00", "error: binary")
	reads(t, "a.html", "<meta charset=latin1><p>café", "error: declares the charset windows-1252, but is UTF-8…")
	for _, label := range []string{"ansi", "iso-2022-kr", "utf-7", ""} {
		if new(Encoding).Set(label) == nil {
			t.Errorf("%q was taken for an encoding", label)
		}
	}
}

func TestOnlyTextIsTooLarge(t *testing.T) {
	for head, want := range map[string]error{strings.Repeat("a", sniffBytes): errTooLarge, "\x00": errBinary} {
		path := filepath.Join(folder(t, "f", head), "f")
		must(t, os.Truncate(path, maxFileBytes+1))
		if _, err := readText(path, textOrBinary, Encoding{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
