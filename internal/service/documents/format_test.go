package documents

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// describe returns what a file gives: each entry as "place [title] text" with " / " for
// line ends, then what was left out, or else the error.
func describe(t *testing.T, name, content string, encoding Encoding) []string {
	t.Helper()
	d, err := file{path: filepath.Join(folder(t, name, content), name), source: name}.read(t.Context(), readOptions{encoding: encoding})
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	var got []string
	for e := range d.entries {
		must(t, e.Validate())
		if e.Title != "" {
			e.Text = fmt.Sprintf("[%s] %s", e.Title, e.Text)
		}
		got = append(got, e.Place()+" "+strings.ReplaceAll(e.Text, "\n", " / "))
	}
	return slices.Concat(got, d.leftOut, d.unreadable)
}

// reads checks what describe returns. A want that ends in "…" is only its start.
func reads(t *testing.T, name, content string, want ...string) {
	t.Helper()
	readsIn(t, "utf-8", name, content, want...)
}

func readsIn(t *testing.T, label, name, content string, want ...string) {
	t.Helper()
	var encoding Encoding
	must(t, encoding.Set(label))
	if got := describe(t, name, content, encoding); !slices.EqualFunc(got, want, func(got, want string) bool {
		start, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, start)
	}) {
		t.Errorf("%.80q:\n got %.300q\nwant %q", content, got, want)
	}
}

func TestJSON(t *testing.T) {
	reads(t, "a.json", `[{"z": "\uce60\ud310", "a": {"tags": ["x", "y"]}, "n": 12345678901234567890, "no": null}, {}, "plain"]`,
		"a.json row 1 z: 칠판 / a.tags[0]: x / a.tags[1]: y / n: 12345678901234567890", "a.json row 3 plain")
	reads(t, "a.json", "{\n\"a\": {\n\"b\": true,\n\"c\": \"x\\ny\"}}", "a.json:3-4 a.b: true / a.c: x / y")
	reads(t, "a.json", `{"a": "1.500", "b": 1.500, "c": "1.5"}`, `a.json:1 a: "1.500" / b: 1.500 / c: 1.5`)
	reads(t, "tsconfig.json", "// why\n{ /* two\nlines */\n\"paths\": [\"src/*\", \"http://a,]\",],\n}", "tsconfig.json:4 paths[0]: src/* / paths[1]: http://a,]")
	reads(t, "a.json", "{\n\"a\": 1\n/* open", "error: line 3 is not valid JSON…")
	reads(t, "a.json", "{\n\"a\": 1\n\"b\": 2}", "error: line 3 is not valid JSON…")
	reads(t, "a.json", strings.Repeat("[", 100_000), "error: line 1 is not valid JSON…")
	reads(t, "a.jsonl", `{"scope": "wide", "n": 1}`+"\n\n"+`{"n": 2}`, "a.jsonl:1 scope: wide / n: 1", "a.jsonl:3 n: 2")
	reads(t, "a.jsonl", `{"n": 1, "visible_to": "clerk"}`, `error: a.jsonl:1: "visible_to" must be a list of roles…`)
	reads(t, "a.jsonl", `{"txt": "a"}`+"\n"+`{"text": "b"}`, `error: a.jsonl:1: the line has no "text" field`)
	reads(t, "a.jsonl", `{"n": 1}`+"\n"+`{"n"`, "error: a.jsonl:2: not valid JSON…")
}

func TestJSONOnOneLongLine(t *testing.T) {
	values := strings.Repeat("1,", content.MaxRows) + "7"
	for _, text := range []string{`{"n":[` + values + "]}", "[" + values + "]"} {
		d, err := parse(t.Context(), "a.json", text, earlier{}, readOptions{})
		must(t, err)
		if last := d.chunks[len(d.chunks)-1]; !strings.HasSuffix(last.text, "[1000000]: 7") || last.first != 1 || last.last != 1 {
			t.Errorf("the last passage is %+v", last)
		}
	}
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	reads(t, "a.rtf", `{\rtf1 Hello}`, "error: is Rich Text, RTF, which Chilpan cannot read; save it as .docx")
	reads(t, "a.txt", `{\rtf1 Hello}`, "error: is Rich Text, RTF…")
	reads(t, "A.XLS", "\x00", "error: is in a binary format of Excel…")
	reads(t, "a.mbox", "From a\n", "error: is a mailbox…")
}

func TestAPictureInMarkdownIsLeftOut(t *testing.T) {
	reads(t, "a.md", "![logo](data:image/png;base64,"+strings.Repeat("iVBO", 500)+")\nText", "a.md:1-2 ![logo](data:image/png;base64,…) / Text")
}

func TestPositionsAndTitlesOfAReadersBlocks(t *testing.T) {
	reads(t, "a.html", "<h1>Plans</h1>\n<p>One\ntwo</p>\n<pre>a\nb</pre>\n<h2>Gold</h2><p>Three", "a.html:2-5 [Plans] One two / a / b", "a.html:6 [Plans > Gold] Three")
	d, err := cutter{size: 4}.cut(content.Document{Segments: []content.Segment{
		{Part: "sheet A", Unit: "row", Titles: []string{"A", "Two\nlines"}, Rows: true, Blocks: []content.Block{{Text: "x: 1\ny: 2", First: 7, Last: 7}}},
		{Blocks: []content.Block{{Text: "one\ntwo", First: 3, Last: 4}}},
	}}, nil)
	must(t, err)
	want := []chunk{{text: "x: 1\ny: 2", title: "A > Two lines", part: "sheet A", unit: "row", first: 7, last: 7, row: true}, {text: "one", first: 3, last: 3}, {text: "two", first: 4, last: 4}}
	if !slices.Equal(d.chunks, want) {
		t.Errorf("got %+v", d.chunks)
	}
}

// A brokenContext makes the parser that looks at it panic.
type brokenContext struct{ context.Context }

func (brokenContext) Done() <-chan struct{} { panic("broken") }

func TestAParserThatPanicsFailsItsFileAlone(t *testing.T) {
	_, err := parse(brokenContext{t.Context()}, "a.pdf", "%PDF-1.4", earlier{}, readOptions{})
	if fmt.Sprint(err) != "the parser broke down on it: broken" {
		t.Errorf("got %v", err)
	}
}

func FuzzReadersGiveValidEntries(f *testing.F) {
	f.Add("T\n\na;b\n1;\"2\n3\"\n4\";5")
	f.Add("<h1>a</h1><pre>\n b\n</pre><td>c<td>&#13;d")
	f.Add(`{"a": [1, {"b": "c\r\nd"}]}`)
	f.Add(salesNotebook)
	f.Add(multipart("mixed", "Content-Type: text/html\n\n<p>a", attachment("a.csv", "a,b\n1,2"), attachment("b.eml", "Subject: =?utf-8?q?b?=\n\nc")))
	f.Fuzz(func(t *testing.T, raw string) {
		for _, name := range []string{"a.csv", "a.html", "a.json", "a.ipynb", "a.eml"} {
			text, err := formatOf(name).load(name, Encoding{}, func() ([]byte, error) { return []byte(raw), nil })
			if err != nil {
				continue
			}
			d, err := parse(t.Context(), name, text, earlier{}, readOptions{})
			if strings.Contains(fmt.Sprint(err, d.unreadable), "the parser broke down") {
				t.Fatal(name, err, d.unreadable)
			}
			for e := range d.entries {
				if err == nil && (e.Validate() != nil || strings.TrimSpace(e.Text) == "" || e.Line < 1 || e.EndLine < e.Line) {
					t.Errorf("%s gave %+v", name, e)
				}
			}
		}
	})
}
