package office

import (
	"fmt"
	"strings"
	"testing"
)

// docx packs a body, and further parts given as name and content in turn.
func docx(t testing.TB, body string, parts ...string) string {
	t.Helper()
	return pack(t, append(parts,
		"_rels/.rels", relationships("officeDocument", "/word/main.xml"),
		"word/main.xml", "<w:document><w:body>"+body+"</w:body></w:document>")...)
}

func run(text string, properties ...string) string {
	return "<r><rPr>" + strings.Join(properties, "") + "</rPr><t>" + text + "</t></r>"
}

func para(text string, properties ...string) string {
	return "<p><pPr>" + strings.Join(properties, "") + "</pPr>" + run(text) + "</p>"
}

func cell(text string, properties ...string) string {
	return "<tc><tcPr>" + strings.Join(properties, "") + "</tcPr>" + para(text) + "</tc>"
}

func row(cells ...string) string { return "<tr>" + strings.Join(cells, "") + "</tr>" }

func item(text string, list, level int) string {
	return para(text, fmt.Sprintf(`<numPr><ilvl val="%d"/><numId val="%d"/></numPr>`, level, list))
}

func TestAWordFileGivesItsTextAsItNowStands(t *testing.T) {
	file := docx(t, `
		<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Billing</w:t></w:r></w:p>
		<w:p/>
		<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Re</w:t></w:r><w:r><w:t>funds take </w:t></w:r>
			<w:del><w:r><w:delText>nine</w:delText><w:br/></w:r></w:del><w:ins><w:r><w:t>five</w:t></w:r></w:ins>
			<w:r><w:instrText>PAGE</w:instrText><w:t> days.</w:t><w:footnoteReference w:id="2"/></w:r></w:p>
		<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>칠판 </w:t></w:r></w:p>
		<w:tbl><w:tr><w:tc><w:p><w:r><w:t>Annual</w:t></w:r></w:p></w:tc><w:tc><w:p/></w:tc><w:tc><w:p><w:r><w:t>40</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`,
		"word/styles.xml", `<w:styles><w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style></w:styles>`,
		"word/footnotes.xml", `<w:footnotes><w:footnote w:id="2"><w:p><w:r><w:t>Working days.</w:t></w:r></w:p></w:footnote></w:footnotes>`)
	same(t, describe(ReadWord(file)), "#Billing / Refunds take five days. (Working days.) / - 칠판  / | Annual | | 40 |")
	same(t, positions(ReadWord(file)), "paragraph 1-1 2-2 3-3 4-5;")
}

const sampleStyles = `<styles>
	<style styleId="Older"><basedOn val="Old"/></style>
	<style styleId="Old"><basedOn val="Older"/><rPr><dstrike/></rPr></style>
	<style styleId="Restored"><basedOn val="Old"/><rPr><dstrike val="0"/></rPr></style>
	<style styleId="Secret"><rPr><vanish/></rPr></style>
	<style styleId="H1"><name val="heading 1"/><pPr><numPr><numId val="1"/></numPr></pPr></style>
	<style styleId="H2"><name val="heading 2"/><basedOn val="H1"/></style></styles>`

func TestWordMarksWhatChangesTheMeaningOfText(t *testing.T) {
	const raised = `<vertAlign val="superscript"/>`
	box := "<txbxContent>" + para("Box") + "</txbxContent>"
	for runs, want := range map[string]string{
		run("30", "<strike/>") + run("60", `<strike val="false"/>`):                                  "~~30~~ 60",
		run("30", `<rStyle val="Older"/>`) + run("60", `<rStyle val="Restored"/>`):                   "~~30~~ 60",
		`<pPr><pStyle val="Old"/></pPr>` + run("30") + run("60", `<dstrike val="0"/>`):               "~~30~~ 60",
		`<pPr><rPr><strike/></rPr></pPr>` + run("60", `<rPrChange><rPr><strike/></rPr></rPrChange>`): "60",
		run("1", "<vanish/>") + run("2", `<rStyle val="Secret"/>`) + run("60"):                       "60",
		run("Due") + `<r><rPr>` + raised + `</rPr><footnoteReference id="1"/></r>`:                   "Due (~~30~~ 60)",
		run("10") + run("6", raised) + run(", 1") + run("st", raised):                                "10^6, 1st",
		run("11") + run("2", `<vertAlign val="subscript"/>`):                                         "11_2",

		`<r><sym font="Symbol" char="F0A3"/></r>` + run("5 ") + run("m", `<rFonts ascii="Symbol"/>`) + run("g"): "≤5 μg",

		`<r><sym font="Odd" char="F041"/></r>`:                     "[?] / left out: symbols in paragraph 1 that cannot be read, marked [?]",
		`<r><object><OLEObject ProgID="Equation.3"/></object></r>`: "[unreadable equation] / unreadable: equations in paragraph 1…",

		`<r><fldChar><ffData><checkBox><default val="0"/><checked/></checkBox></ffData></fldChar></r>`:                                   "☒",
		`<r><fldChar><ffData><checkBox><default val="1"/><checked val="0"/></checkBox></ffData></fldChar></r>`:                           "☐",
		`<r><fldChar><ffData><ddList><result val="1"/><listEntry val="a"/><listEntry val="b"/></ddList></ffData></fldChar></r>`:          "b",
		`<sdt><sdtPr><checkbox><checked val="1"/></checkbox></sdtPr><sdtContent><r><sym font="Odd" char="F041"/></r></sdtContent></sdt>`: "☒",

		run("a") + "<r><AlternateContent><Choice><drawing>" + box + "</drawing></Choice><Fallback><pict>" + box + "</pict></Fallback></AlternateContent></r>" + run("b"): "a / Box / b",
	} {
		same(t, describe(ReadWord(docx(t, "<p>"+runs+"</p>", "word/styles.xml", sampleStyles,
			"word/footnotes.xml", `<footnotes><footnote id="1"><p>`+run("30", "<strike/>")+run("60")+`</p></footnote></footnotes>`))), want)
	}
}

const sampleNumbering = `<numbering>
	<abstractNum abstractNumId="1"><styleLink val="Clauses"/>
		<lvl ilvl="0"><start val="7"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>
		<lvl ilvl="1"><start val="1"/><pStyle val="H2"/><isLgl/><lvlText val="%1.%2"/></lvl>
		<lvl ilvl="2"><start val="1"/><numFmt val="lowerLetter"/><lvlRestart val="1"/><lvlText val="(%3)"/></lvl>
		<lvl ilvl="3"><numFmt val="bullet"/><lvlText val="o"/></lvl></abstractNum>
	<abstractNum abstractNumId="2"><numStyleLink val="Clauses"/></abstractNum>
	<num numId="1"><abstractNumId val="1"/></num>
	<num numId="2"><abstractNumId val="2"/></num>
	<num numId="3"><abstractNumId val="1"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>
	<num numId="4"><abstractNumId val="1"/><lvlOverride ilvl="0"><lvl ilvl="0"><start val="1"/><lvlText val="제%1조"/>
		<AlternateContent><Choice><numFmt val="custom" format="001, 002, 003, ..."/></Choice></AlternateContent></lvl></lvlOverride></num>
</numbering>`

func TestClausesHaveTheNumbersThatWordShows(t *testing.T) {
	deleted := `<p><pPr><numPr><numId val="1"/></numPr><rPr><del/></rPr></pPr><del>` + run("gone") + `</del></p>`
	for want, body := range map[string][]string{
		"VII. a / 7.1 b / 7.2 c / VIII. d / 8.1 e":      {item("a", 1, 0), item("b", 1, 1), item("c", 1, 1), item("d", 1, 0), item("e", 1, 1)},
		"(a) a / 7.2 b / (b) c / VIII. d / (a) e / - f": {item("a", 1, 2), item("b", 1, 1), item("c", 1, 2), item("d", 1, 0), item("e", 1, 2), item("f", 1, 3)},
		"VII. a / VIII. b / I. c / II. d / III. e":      {item("a", 1, 0), item("b", 2, 0), item("c", 3, 0), item("d", 3, 0), item("e", 1, 0)},
		"VII. a / IX. b":         {item("a", 1, 0), item("", 1, 0), deleted, item("b", 1, 0)},
		"제001조 a":                {item("a", 4, 0)},
		"#VII. a / ##7.1 b / #c": {para("a", `<pStyle val="H1"/>`), para("b", `<pStyle val="H2"/>`), para("c", `<pStyle val="H1"/><numPr><numId val="0"/></numPr>`)},
	} {
		same(t, describe(ReadWord(docx(t, strings.Join(body, ""), "word/styles.xml", sampleStyles, "word/numbering.xml", sampleNumbering))), want)
	}
}

func TestWordTables(t *testing.T) {
	const span, restart, goOn = `<gridSpan val="2"/>`, `<vMerge val="restart"/>`, "<vMerge/>"
	header := row(cell("A"), cell("B"), cell("C"))
	control := func(inner string) string { return "<sdt><sdtPr/><sdtContent>" + inner + "</sdtContent></sdt>" }
	for want, rows := range map[string][]string{
		"| Region | Sales May | Sales June | = / | North | 60 | 70 |": {
			row(cell("Region", restart), cell("Sales", span)), row(cell("", goOn), cell("May"), cell("June")), row(cell("North"), cell("60"), cell("70"))},
		"| A | B | C | = / | x | x | 1 | / | x | x | 2 | / | | | 3 |": {header,
			row(cell("x", span, restart), cell("1")), row(cell("", span, goOn), cell("2")), row(`<trPr><gridBefore val="2"/></trPr>`, cell("3"))},
		"| A | B | C | = / | x | x | 1 |": {header,
			row("<trPr><del/></trPr>", cell("old")), control(row(cell("x", `<hMerge val="restart"/>`), cell("", "<hMerge/>"), control(cell("1"))))},
		"| A | B | C | = / | x | 1 | | / | | 3 | |": {header,
			row(cell("x", restart), cell("1")), row("<trPr><del/></trPr>", cell("y", restart), cell("2")), row(cell("", goOn), cell("3"))},
		"| Price USD | Weight kg | = / | 1 | 2 |": {
			row("<trPr><tblHeader/></trPr>", cell("Price"), cell("Weight")), row("<trPr><tblHeader/></trPr>", cell("USD"), cell("kg")), row(cell("1"), cell("2"))},
		"| A | B | = / | x | 1 |": {`<tblGrid><gridCol w="2000"/><gridCol w="15"/><gridCol w="2000"/></tblGrid>`,
			row(cell("A", span), cell("B")), row(cell("x"), cell("1", span))},
		"| Name | Acme | / | Plan | annual |": {`<tblPr><tblLook firstRow="0"/></tblPr>`, row(cell("Name"), cell("Acme")), row(cell("Plan"), cell("annual"))},
		"| A | B | C | = / | x; y | 1, 2 | z |": {header,
			row("<tc>"+para("x")+para("y")+"</tc>", "<tc><tbl>"+row(cell("1"), cell("2"))+"</tbl><p/></tc>", cell("z"))},
	} {
		same(t, describe(ReadWord(docx(t, "<tbl>"+strings.Join(rows, "")+"</tbl>"))), want)
	}
}

func TestWordReadsChartsAndSmartArt(t *testing.T) {
	figure := func(data string) string {
		return "<p><r><drawing><inline><graphic><graphicData>" + data + "</graphicData></graphic></inline></drawing></r></p>"
	}
	body := `<sdt xmlns:r="x/relationships">` + para("a") + figure(`<chart r:id="chart.xml"/>`) + figure(`<relIds r:dm="data.xml"/>`) + figure("<chart/>") + "</sdt>"
	file := docx(t, body, "word/chart.xml", sampleChart, "word/data.xml", sampleDiagram,
		"word/_rels/main.xml.rels", relationships("chart", "chart.xml", "diagramData", "data.xml"))
	same(t, describe(ReadWord(file)), "a / Share / | | North | = / | 2024-06-01 | 29% | / - Build /   - Test / - Ship / "+
		"left out: charts in paragraph 4 whose data cannot be read")
	same(t, positions(ReadWord(file)), "paragraph 1-1 2-2 2-2 2-2 3-3 3-3 3-3;")
}

func TestWordReportsCommentsHeadersAndFooters(t *testing.T) {
	withHeader := func(text string) string {
		return docx(t, para("a"), "word/h.xml", "<hdr>"+para(text)+"</hdr>", "word/f.xml", "<ftr>"+para("1")+"</ftr>",
			"word/_rels/main.xml.rels", relationships("header", "h.xml", "footer", "f.xml"))
	}
	same(t, describe(ReadWord(withHeader("Draft"))), "a / left out: the headers and footers of its pages")
	same(t, describe(ReadWord(withHeader("Page 1 of 2"))), "a")
	same(t, describe(ReadWord(docx(t, para("a")+"<p>"+run("b")+"<r><commentReference/></r></p>"))), "a / b / left out: comments on paragraph 2")
}

func TestAFootnoteThatIsCitedOverAndOverIsRefusedEarly(t *testing.T) {
	body := "<p>" + strings.Repeat(`<r><footnoteReference id="1"/></r>`, 5000) + "</p>"
	notes := `<footnotes><footnote id="1">` + para(strings.Repeat("a", 1<<20)) + "</footnote></footnotes>"
	same(t, describe(ReadWord(docx(t, body, "word/footnotes.xml", notes))), "error: unpacks to more than 8 MiB of parts that it repeats…")
}

func TestAWordFileNeedNotListItsParts(t *testing.T) {
	same(t, describe(ReadWord(pack(t, "word/document.xml", "<document><body>"+para("oﬃce")+"</body></document>"))), "office")
}

func FuzzReadWord(f *testing.F) {
	f.Add(item("a", 1, 2)+para("b", `<pStyle val="H2"/>`), sampleStyles, sampleNumbering)
	f.Add("<tbl>"+row(cell("a", `<gridSpan val="2"/><vMerge val="restart"/>`))+row(cell("", "<vMerge/>"), cell("1", "<hMerge/>"))+"</tbl>", "", "")
	f.Add(`<p><oMath><f><num>`+run("1")+`</num></f></oMath><r><sym font="Symbol" char="F061"/><footnoteReference id="1"/></r></p>`, "", "")
	f.Fuzz(func(t *testing.T, body, styles, numbering string) {
		d, _ := ReadWord(docx(t, body, "word/styles.xml", styles, "word/numbering.xml", numbering,
			"word/footnotes.xml", `<footnotes><footnote id="1">`+body+"</footnote></footnotes>"))
		checkBlocks(t, d)
	})
}

func BenchmarkReadWord(b *testing.B) {
	benchmark(b, "clauses", ReadWord, func(n int) string {
		return docx(b, strings.Repeat(item("Rent is due monthly.", 1, 1), n), "word/numbering.xml", sampleNumbering)
	})
	benchmark(b, "merged", ReadWord, func(n int) string {
		return docx(b, "<tbl>"+row(cell("A"), cell("B"))+strings.Repeat(row(cell("", "<vMerge/>"), cell("70")), n)+"</tbl>")
	})
	benchmark(b, "styles", ReadWord, func(n int) string {
		var styles, body strings.Builder
		for i := range n {
			fmt.Fprintf(&styles, `<style styleId="%d"><basedOn val="%d"/></style>`, i, i+1)
			body.WriteString(para("text", fmt.Sprintf(`<pStyle val="%d"/>`, i)))
		}
		return docx(b, body.String(), "word/styles.xml", "<styles>"+styles.String()+"</styles>")
	})
}
