package office

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// pack makes an archive of parts, given as name and content in turn.
func pack(t testing.TB, parts ...string) string {
	t.Helper()
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for pair := range slices.Chunk(parts, 2) {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: pair[0]})
		if err == nil {
			_, err = io.WriteString(part, pair[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// relationships links to parts, given as kind and target in turn. Each has its target as its id.
func relationships(links ...string) string {
	text := "<Relationships>"
	for pair := range slices.Chunk(links, 2) {
		text += fmt.Sprintf(`<Relationship Id=%q Type="x/%s" Target=%[1]q/>`, pair[1], pair[0])
	}
	return text + "</Relationships>"
}

// describe returns the blocks with " / " between them, "#" before a heading and "=" for a
// table's rule, and then the notes, or else the error.
func describe(d content.Document, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var texts []string
	for _, s := range d.Segments {
		for _, b := range s.Blocks {
			text, _, ruled := strings.Cut(b.Text, "\n|---")
			if ruled {
				text += " ="
			}
			texts = append(texts, strings.Repeat("#", b.Level)+text)
		}
	}
	for _, note := range d.LeftOut {
		texts = append(texts, "left out: "+note)
	}
	for _, note := range d.Unreadable {
		texts = append(texts, "unreadable: "+note)
	}
	return strings.Join(texts, " / ")
}

func positions(d content.Document, _ error) (list string) {
	for _, s := range d.Segments {
		list += s.Unit
		for _, b := range s.Blocks {
			list += fmt.Sprintf(" %d-%d", b.First, b.Last)
		}
		list += ";"
	}
	return list
}

// same compares texts. A want that ends in "…" is only the start.
func same(t *testing.T, got, want string) {
	t.Helper()
	if start, open := strings.CutSuffix(want, "…"); got != want && (!open || !strings.HasPrefix(got, start)) {
		t.Errorf("\n got %.400q\nwant %q", got, want)
	}
}

func checkBlocks(t *testing.T, d content.Document) {
	t.Helper()
	for _, s := range d.Segments {
		for _, b := range s.Blocks {
			if strings.TrimSpace(b.Text) == "" || b.First < 1 || b.Last < b.First {
				t.Errorf("got %+v", b)
			}
		}
	}
}

// benchmark reads files of a usual size and of ten times that.
func benchmark(b *testing.B, name string, read func(string) (content.Document, error), file func(n int) string) {
	for _, n := range []int{1000, 10_000} {
		data := file(n)
		b.Run(fmt.Sprint(name, n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := read(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for data, want := range map[string]string{
		"\xd0\xcf\x11\xe0rest":                               "is encrypted…",
		docx(t, "<p "+strings.Repeat(`a="" `, 300_000)+"/>"): "has too much markup in one place…",
		"plain text":                                "is damaged, or is no Word file",
		pack(t, "a.txt", "a"):                       "is a zip archive, but no Word file",
		pptx(t, []string{""}):                       "is a zip archive, but no Word file",
		docx(t, "<w:p>"):                            "is damaged: word/main.xml…",
		docx(t, "<p><r><drawing/></r></p>"):         "has no text, only pictures…",
		docx(t, strings.Repeat("<a>", maxXMLDepth)): "is nested more than 1000 deep",
		docx(t, "<p><oMath>"+strings.Repeat("<e>", 99)+strings.Repeat("</e>", 99)+"</oMath></p>"): "has an equation that is nested…",
	} {
		same(t, describe(ReadWord(data)), "error: "+want)
	}
	same(t, describe(ReadSlides(docx(t, ""))), "error: is a zip archive, but no PowerPoint file")
	same(t, describe(ReadSlides(pptx(t, []string{"<pic/>", ""}))), "error: has no text, only pictures…")
}

func TestAnArchiveThatUnpacksTooFarIsRefused(t *testing.T) {
	claiming := func(name string, size uint64) string {
		var packed strings.Builder
		archive := zip.NewWriter(&packed)
		const text = "<document><body/></document>"
		links, _ := archive.Create("_rels/.rels")
		_, _ = io.WriteString(links, relationships("officeDocument", name))
		part, _ := archive.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: uint64(len(text)), UncompressedSize64: size})
		_, _ = io.WriteString(part, text)
		_ = archive.Close() // a Builder takes every write
		return packed.String()
	}
	same(t, describe(ReadWord(claiming("main.xml", maxPartBytes+1))), "error: unpacks to more than 64 MiB…")
	same(t, describe(ReadWord(claiming("media/main.png", 1<<40))), "error: unpacks to more than 64 MiB…")
	same(t, describe(ReadWord(claiming("main.xml", 5))), "error: is damaged…")

	charts := strings.Repeat(frame(`<chart r:id="chart.xml"/>`), 5000)
	same(t, describe(ReadSlides(pptx(t, []string{charts},
		"ppt/_rels/1.xml.rels", relationships("chart", "chart.xml"), "ppt/chart.xml", strings.Repeat(" ", 1<<20)))),
		"error: unpacks to more than 8 MiB of parts that it repeats…")
}

func TestEquationsKeepTheirValueInBothPrograms(t *testing.T) {
	symbols := strings.NewReplacer("{", "<m:r><m:t>", "}", "</m:t></m:r>")
	const half = "<f><num>{1}</num><den>{2}</den></f>"
	for math, want := range map[string]string{
		"{1}" + half: "1 1/2",
		"<f><num>{𝑎+}{𝑏}</num><den>{c}</den></f>":                                              "(a+b)/(c)",
		"<sSup><e>{10}</e><sup>{3}</sup></sSup>{+}<sSub><e>{x}</e><sub>{1}</sub></sSub>":       "10^3+x_1",
		"<rad><deg/><e>{2}</e></rad>{-}<rad><deg>{3}</deg><e>{8}</e></rad>":                    "√(2)-root(3, 8)",
		`<d><dPr><begChr val="["/><sepChr val=","/></dPr><e>{0}</e><e>{1}</e></d>`:             "[0,1)",
		`<nary><naryPr><chr val="∑"/></naryPr><sub>{i=1}</sub><sup>{n}</sup><e>{i}</e></nary>`: "∑_(i=1)^n (i)",
		"<func><fName>{sin}</fName><e>{x}</e></func>":                                          "sin(x)",
		"<d><e><m><mr><e>{1}</e><e>{2}</e></mr><mr><e>{3}</e><e>{4}</e></mr></m></e></d>":      "(1, 2; 3, 4)",
		`<d><e><f><fPr><type val="noBar"/></fPr><num>{5}</num><den>{2}</den></f></e></d>`:      "(5 choose 2)",
		"<del>{9}</del>{1}": "1",
	} {
		math = "<m:oMath>" + symbols.Replace(math) + "</m:oMath>"
		same(t, describe(ReadWord(docx(t, "<p>"+run("Take ")+math+run(".")+"</p>"))), "Take "+want+".")
		newer := shape("", "<p>"+run("Take ")+"<a14:m>"+math+"</a14:m>"+run(".")+"</p>")
		both := "<AlternateContent><Choice>" + newer + "</Choice><Fallback>" + shape("", para("picture")) + "</Fallback></AlternateContent>"
		same(t, describe(ReadSlides(pptx(t, []string{both}))), "Take "+want+".")
	}
}
