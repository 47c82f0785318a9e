package office

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// pptx packs slides, each given as its shapes or whole, and further parts. The last slide is
// ppt/1.xml, so that the order of their names misleads.
func pptx(t testing.TB, slides []string, parts ...string) string {
	t.Helper()
	const strict = `xmlns:r="http://purl.oclc.org/ooxml/officeDocument/relationships"`
	var ids strings.Builder
	var links []string
	for i, slide := range slides {
		if !strings.HasPrefix(slide, "<sld ") {
			slide = "<sld " + strict + "><cSld><spTree>" + slide + "</spTree></cSld></sld>"
		}
		name := fmt.Sprint(len(slides)-i, ".xml")
		fmt.Fprintf(&ids, `<sldId id="%d" r:id="%s"/>`, i, name)
		parts, links = append(parts, "ppt/"+name, slide), append(links, "slide", name)
	}
	return pack(t, append(parts, "_rels/.rels", relationships("officeDocument", "ppt/main.xml"), "ppt/_rels/main.xml.rels", relationships(links...),
		"ppt/main.xml", "<presentation "+strict+"><sldIdLst>"+ids.String()+"</sldIdLst></presentation>")...)
}

func shape(placeholder string, paragraphs ...string) string {
	if placeholder != "" {
		placeholder = "<ph " + placeholder + "/>"
	}
	return "<sp><nvSpPr><nvPr>" + placeholder + "</nvPr></nvSpPr><txBody>" + strings.Join(paragraphs, "") + "</txBody></sp>"
}

func frame(data string) string {
	return "<graphicFrame><graphic><graphicData>" + data + "</graphicData></graphic></graphicFrame>"
}

func TestSlidesComeInTheirOrderAndKeepTheirNumbers(t *testing.T) {
	file := pptx(t, []string{
		"<grpSp><grpSp>" + shape("", para("Body")) + "</grpSp></grpSp>" + shape(`type="ctrTitle"`, para("Plan"), para("B")) + shape(`type="sldNum"`, para("1")),
		`<sld show="0"><cSld><spTree>` + shape("", para("Secret")) + "</spTree></cSld></sld>",
		"<pic/>",
		shape("", `<p><r><rPr strike="sngStrike"/><t>30</t></r><r><rPr strike="noStrike"/><t>10</t></r><r><rPr baseline="30000"/><t>2</t></r></p>`),
	}, "ppt/_rels/1.xml.rels", relationships("notesSlide", "../notes.xml"),
		"notes.xml", "<notes><cSld><spTree>"+shape(`type="sldNum"`, para("4"))+shape(`type="body"`, para("Smile"))+"</spTree></cSld></notes>")
	same(t, describe(ReadSlides(file)), "#Plan B / Body / ~~30~~ 10^2 / Notes: Smile / left out: slide 2: hidden / left out: slide 3: no text, only pictures")
	same(t, positions(ReadSlides(file)), "slide 1-1 1-1;slide 4-4 4-4;")
}

func TestListsOnSlides(t *testing.T) {
	const from7 = `<buAutoNum type="arabicPeriod" startAt="7"/>`
	inner := `<p><pPr lvl="1"/>` + run("x") + "</p>"
	file := pptx(t, []string{shape(`idx="1"`, para("a", from7), inner, inner, "<p/>", para("b", from7), inner, para("c"), para("d", "<buNone/>"), para("e", from7))},
		"ppt/_rels/1.xml.rels", relationships("slideLayout", "layout.xml"), "ppt/_rels/layout.xml.rels", relationships("slideMaster", "master.xml"),
		"ppt/layout.xml", "<sldLayout>"+shape(`idx="1"`, `<lstStyle><lvl2pPr><buAutoNum type="alphaLcParenBoth"/></lvl2pPr></lstStyle>`)+"</sldLayout>",
		"ppt/master.xml", "<sldMaster><txStyles><bodyStyle><lvl1pPr><buChar/></lvl1pPr></bodyStyle></txStyles></sldMaster>")
	same(t, describe(ReadSlides(file)), "7. a / (a) x / (b) x / 8. b / (a) x / - c / d / 7. e")
}

func slideCell(text, attributes string) string {
	return "<tc " + attributes + "><txBody>" + para(text) + "</txBody></tc>"
}

var sampleSlideTable = frame(`<tbl><tblPr firstRow="1"/>` +
	row(slideCell("Region", `rowSpan="2"`), slideCell("Sales", `gridSpan="2"`), slideCell("", `hMerge="1"`)) +
	row(slideCell("", `vMerge="1"`), slideCell("May", ""), slideCell("June", "")) +
	row(slideCell("North", ""), slideCell("", ""), slideCell("70", "")) + "</tbl>")

const sampleChart = `<chartSpace><chart><title><tx><rich><p><r><t>Share</t></r></p></rich></tx></title><plotArea><barChart><ser>
	<tx><strRef><strCache><pt idx="0"><v>North</v></pt></strCache></strRef></tx>
	<cat><numCache><formatCode>m/d/yyyy</formatCode><pt idx="0"><v>45413</v></pt><pt idx="1"><v>45444</v></pt></numCache></cat>
	<val><numCache><formatCode>0%</formatCode><pt idx="1"><v>0.28999999999999998</v></pt></numCache></val>
	</ser></barChart></plotArea></chart></chartSpace>`

const sampleDiagram = `<dataModel><ptLst><pt modelId="0" type="doc"/><pt modelId="2"><t><p><r><t>Ship</t></r></p></t></pt>
	<pt modelId="3"><t><p><r><t>Test</t></r></p></t></pt><pt modelId="1"><t><p><r><t>Build</t></r></p></t></pt></ptLst><cxnLst>
	<cxn srcId="0" destId="2" srcOrd="1"/><cxn srcId="0" destId="1" srcOrd="0"/><cxn srcId="1" destId="3"/><cxn srcId="3" destId="0"/></cxnLst></dataModel>`

func TestTablesChartsAndDiagramsOnSlides(t *testing.T) {
	for shapes, want := range map[string]string{
		sampleSlideTable:                           "| Region | Sales May | Sales June | = / | North | | 70 |",
		frame(`<chart r:id="chart.xml"/>`):         "Share / | | North | = / | 2024-06-01 | 29% |",
		frame(`<relIds r:dm="data.xml"/>`):         "- Build /   - Test / - Ship",
		frame(`<oleObj progId="Equation.DSMT4"/>`): "[unreadable equation] / unreadable: equations in slide 1…",
		shape("", para("a")) + frame(`<chart/>`):   "a / left out: charts in slide 1 whose data cannot be read",
	} {
		same(t, describe(ReadSlides(pptx(t, []string{shapes}, "ppt/chart.xml", sampleChart, "ppt/data.xml", sampleDiagram,
			"ppt/_rels/1.xml.rels", relationships("chart", "chart.xml", "diagramData", "data.xml")))), want)
	}
}

func FuzzReadSlides(f *testing.F) {
	f.Add(sampleSlideTable+shape(`type="title"`, para("a")), "")
	f.Add(shape(`idx="1"`, para("a", `<buAutoNum type="romanUcPeriod" startAt="3"/>`), "<p><m><oMath><rad><e>"+run("2")+"</e></rad></oMath></m></p>"), "<sldLayout/>")
	f.Add(frame(`<chart r:id="part.xml"/>`), sampleChart)
	f.Add(frame(`<relIds r:dm="part.xml"/>`), sampleDiagram)
	f.Fuzz(func(t *testing.T, shapes, part string) {
		d, _ := ReadSlides(pptx(t, []string{shapes}, "ppt/part.xml", part,
			"ppt/_rels/1.xml.rels", relationships("slideLayout", "part.xml", "notesSlide", "1.xml")))
		checkBlocks(t, d)
	})
}

func BenchmarkReadSlides(b *testing.B) {
	benchmark(b, "slides", ReadSlides, func(n int) string {
		return pptx(b, slices.Repeat([]string{shape(`type="title"`, para("Sales")) + sampleSlideTable}, n/10))
	})
}
