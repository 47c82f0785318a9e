package documents

import (
	"archive/zip"
	"io"
	"strings"
	"testing"
)

// docx packs a body, and further parts given as name and content in turn.
func docx(t *testing.T, body string, parts ...string) string {
	t.Helper()
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	parts = append(parts,
		"_rels/.rels", `<Relationships><Relationship Type="x/officeDocument" Target="/word/main.xml"/></Relationships>`,
		"word/main.xml", "<w:document><w:body>"+body+"</w:body></w:document>")
	for i := 0; i < len(parts); i += 2 {
		part, err := archive.Create(parts[i])
		must(t, err)
		_, err = io.WriteString(part, parts[i+1])
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

func TestAWordFileGivesItsTextAsItNowStands(t *testing.T) {
	reads(t, "a.docx", docx(t, `
		<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Billing</w:t></w:r></w:p>
		<w:p/>
		<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Re</w:t></w:r><w:r><w:t>funds take </w:t></w:r>
			<w:del><w:r><w:delText>nine</w:delText><w:br/></w:r></w:del><w:ins><w:r><w:t>five</w:t></w:r></w:ins>
			<w:r><w:instrText>PAGE</w:instrText><w:t> days.</w:t><w:footnoteReference w:id="2"/></w:r></w:p>
		<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>칠판</w:t></w:r></w:p>
		<w:tbl><w:tr><w:tc><w:p><w:r><w:t>Annual</w:t></w:r></w:p></w:tc><w:tc><w:p/></w:tc><w:tc><w:p><w:r><w:t>40</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`,
		"word/styles.xml", `<w:styles><w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style></w:styles>`,
		"word/footnotes.xml", `<w:footnotes><w:footnote w:id="2"><w:p><w:r><w:t>Working days.</w:t></w:r></w:p></w:footnote></w:footnotes>`),
		"a.docx paragraphs 2-5 [Billing] Refunds take five days. (Working days.) / - 칠판 / Annual | | 40")
}

func TestAWordFileThatCannotBeReadSaysWhy(t *testing.T) {
	for content, want := range map[string]string{
		oleSignature + "rest":                       "is encrypted…",
		"plain text":                                "is damaged, or is no Word file",
		docx(t, "<w:p>"):                            "is damaged: word/main.xml…",
		docx(t, "<w:p><w:drawing/></w:p>"):          "has no text, only pictures…",
		docx(t, strings.Repeat("<a>", maxXMLDepth)): "is nested more than 1000 deep",
		docx(t, strings.Repeat(" ", maxFileBytes)):  "unpacks to more than 64 MiB…",
	} {
		reads(t, "a.docx", content, "error: "+want)
	}
}

func TestARaisedNumberDoesNotJoinTheOneBeforeIt(t *testing.T) {
	marks := strings.NewReplacer("<sup>", `</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>`, "</sup>", "</w:t></w:r><w:r><w:t>")
	const text, want = "10<sup>6</sup>, 2<sup>-3</sup>, 1<sup>st</sup>, 1<sup></sup>2", " 10^6, 2^-3, 1st, 12"
	reads(t, "a.html", text, "a.html:1"+want)
	reads(t, "a.docx", docx(t, "<w:p><w:r><w:t>"+marks.Replace(text)+"</w:t></w:r></w:p>"), "a.docx paragraph 1"+want)
	reads(t, "a.html", "<s>10</s><b>8</b>", "a.html:1 10 8")
}
