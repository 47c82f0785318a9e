package documents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// describe returns what a file gives: each entry as "place [title] text" with " / " for
// line ends, then what was left out, or else the error.
func describe(t *testing.T, name, content string) []string {
	t.Helper()
	d, err := file{path: filepath.Join(folder(t, name, content), name), source: name}.read(t.Context(), readOptions{})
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
	if got := describe(t, name, content); !slices.EqualFunc(got, want, func(got, want string) bool {
		start, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, start)
	}) {
		t.Errorf("%.80q:\n got %.300q\nwant %q", content, got, want)
	}
}

func TestATableGivesTheSameRowsHoweverItWasSaved(t *testing.T) {
	clean := "name,price,note\nCafé,\"1,5\",\"two\nlines\"\n칠판,2,\n"
	for _, saved := range []string{
		clean,
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"name;price;note\nCafé;1,5;\"two\nlines\"\n칠판;2;\n;;\n\n",
		inUTF16("name\tprice\tnote\r\nCafé\t1,5\t\"two\nlines\"\r\n칠판\t2\r\n", unicode.LittleEndian, unicode.UseBOM),
		"name|price|note\nCafé|1,5|\"two\nlines\"\n칠판|2|",
		"name, price, note,,\nCafé, \"1,5\", \"two\nlines\",,\n칠판, 2,,,\n",
		",name,price,note\n,Café,\"1,5\",\"two\nlines\"\n,칠판,2,\n",
	} {
		reads(t, "a.csv", saved, "a.csv row 2 name: Café / price: 1,5 / note: two / lines", "a.csv row 3 name: 칠판 / price: 2")
	}
}

func TestATitleAboveTheHeaderIsLeftOutAndRowsKeepTheirNumbers(t *testing.T) {
	for _, title := range []string{"Prices\n\n", "Prices;;\n;;\n", "Prices, May\nby Kim, Lee\n", "Exported:;May\n\n", "sep=;\nPrices\n"} {
		reads(t, "a.csv", title+"a;b;c\n\n1;2;3\n", "a.csv row 5 a: 1 / b: 2 / c: 3", "what stands above the header, which is row 3")
	}
}

func TestARowOfHeadingsIsNotTakenForTheHeader(t *testing.T) {
	for _, above := range []string{"Details,,Values\n", "Prices,,2024-05-31\n", ",,Prices\n"} {
		reads(t, "a.csv", above+"id,name,amount\n1,Acme,12\n", "error: row 2 has a value in column 2, which the header in row 1 does not name…")
	}
	reads(t, "a.csv", ",name\n0,Acme\n", "a.csv row 2 0 / name: Acme")
	reads(t, "a.csv", "id,,name\n1,,Acme\n", "a.csv row 2 id: 1 / name: Acme")
}

func TestOddTables(t *testing.T) {
	reads(t, "a.csv", "note\none; two\nthree\n", "a.csv row 2 note: one; two", "a.csv row 3 note: three")
	reads(t, "a.tsv", "item\tn\n5\" disk\t1\n", `a.tsv row 2 item: 5" disk / n: 1`)
	reads(t, "a.csv", "a,b\n1,2\n3,4,5\n", "error: row 3 has 3 cells, but the header in row 1 names 2…")
	reads(t, "a.csv", "a,b\n1,\"open\n2,3\n", `error: line 2: a cell that opens with "…`)
	reads(t, "a.csv", "\"a,b\n1,2\n", `error: line 1: a cell that opens with "…`)
	reads(t, "a.csv", "a,b\n1,caf\xe9\n", "error: line 2 is not UTF-8…")
	reads(t, "a.csv", "a,b\n", "error: empty: no rows under a header")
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
	reads(t, "a.jsonl", `{"txt": "a"}`+"\n"+`{"text": "b"}`, `error: a.jsonl:1: the line has no "text" field`)
	reads(t, "a.jsonl", `{"n": 1}`+"\n"+`{"n"`, "error: a.jsonl:2: not valid JSON…")
}

func TestHTMLGivesWhatABrowserShows(t *testing.T) {
	reads(t, "a.html", `<!doctype html><style>p { color: red }</style><script>if (a<b) "<p>"</script>
<h1>Billing &amp; <i>more</i></h1>
<p>Re<b>funds</b> take
   <a href="x">five</a> days.<br>Caf&eacute;<!-- no -->
<ul><li><p>one<li>two</ul>
<h2>Plans</h2><svg><title>icon</title><path/></svg>
<table><tr><th>Plan<th>Note<th>Price
<tr><td><p>Annual</p></td><td></td><td><p>40</p></td></table>
<pre>if a:
    <b>b</b></pre>`,
		"a.html:3-5 [Billing & more] Refunds take five days. / Café / - one / - two",
		"a.html:7-10 [Billing & more > Plans] Plan | Note | Price / Annual | | 40 / if a: /     b")
	reads(t, "a.html", "<script>app()</script>", "error: empty")
}

func FuzzMarkupAndTablesGiveValidEntries(f *testing.F) {
	f.Add("T\n\na;b\n1;\"2\n3\"\n4\";5")
	f.Add("<h1>a</h1><pre>\n b\n</pre><td>c<td>&#13;d")
	f.Add(`{"a": [1, {"b": "c\r\nd"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		text, err := decode([]byte(text), textFile)
		for _, name := range []string{"a.csv", "a.html", "a.json"} {
			if d, readErr := formatOf(name).read(t.Context(), input{content: text}); err == nil && readErr == nil {
				d.source = name
				for e := range d.entries {
					if e.Validate() != nil || strings.TrimSpace(e.Text) == "" || e.Line < 1 || e.EndLine < e.Line {
						t.Errorf("%s gave %+v", name, e)
					}
				}
			}
		}
	})
}
