package pdf

import (
	"fmt"
	"strings"
	"testing"
)

// formOf writes a page with the given annotations, which are the objects from 5 on.
func formOf(commands string, annotations ...string) string {
	refs := ""
	for i, a := range annotations {
		if strings.Contains(a, "/Rect") {
			refs += fmt.Sprintf("%d 0 R ", 5+i)
		}
	}
	return file{catalog: "/AcroForm << /Fields [" + refs + "] >>", page: "/Annots [" + refs + "]", objects: annotations, pages: []string{commands}}.String()
}

// widget returns a field with no appearance stream, on the line of text at y.
func widget(x, y, width int, entries string) string {
	return fmt.Sprintf("<< /Subtype /Widget /Rect [%d %d %d %d] %s >>", x, y-3, x+width, y+10, entries)
}

func typed(x, y int, name, value string) string {
	return widget(x, y, 100, fmt.Sprintf("/FT /Tx /T (%s) /V (%s)", name, value))
}

func TestWhatWasTypedStandsBesideItsLabel(t *testing.T) {
	reads(t, formOf(sheet{pitch: 20}.of("Name:||City:", "Phone:||Floor:"),
		typed(330, 680, "d", "3"), typed(90, 700, "a", "Kim"), typed(90, 680, "c", ""), typed(330, 700, "b", "Seoul")),
		"page 1 Name: Kim City: Seoul / Phone: Floor: 3")
	reads(t, formOf(sheet{pitch: 34}.of("First name|Last name", "Town|Notes"),
		typed(50, 686, "a", "Ada"), typed(170, 686, "b", "King"), typed(50, 652, "c", "Ely"), typed(170, 652, "d", `One\rTwo`)),
		"page 1 First name Ada Last name King / Town Ely Notes One / Two")
	reads(t, formOf(at(50, 700, "I, ________________ agree."), typed(66, 700, "a", "Kim")), "page 1 I, ________________ Kim agree.")
	reads(t, formOf(at(50, 700, "Company:"), "<< /Subtype /FreeText /Rect [110 696 300 710] /Contents (Lighthouse) >>"), "page 1 Company: Lighthouse")
}

func TestAFormThatWasPrintedToPDFKeepsItsPairs(t *testing.T) {
	pageReads(t, sheet{byColumn: true}.of("Name:|Kim", "Phone:", "City:|Seoul"), "Name: Kim", "Phone:", "City: Seoul")
}

func TestFieldsInATableStayUnderTheirColumns(t *testing.T) {
	reads(t, formOf(sheet{}.of("Item|Debit|Credit", "Fee", "Rent"),
		typed(170, 686, "a", "10"), typed(290, 686, "b", "20"), typed(170, 672, "c", ""), typed(290, 672, "d", "900")),
		"page 1 "+strings.Join(ledgerRead[:3], " / "))
	reads(t, formOf(sheet{}.of("Item|Debit|Credit", "Rent"), typed(170, 686, "c", ""), typed(290, 686, "d", "900")),
		"page 1 | Item | Debit | Credit | / | Rent | | 900 |")
}

func TestAFieldWithNoLabelHasItsName(t *testing.T) {
	reads(t, formOf("", widget(50, 600, 100, "/FT /Tx /T (f2) /TU (Town) /V <feff"+inUTF16("서울")+">"), typed(50, 700, "company", "Acme")),
		"page 1 company: Acme / Town: 서울")
	reads(t, formOf("", "<< /FT /Tx /T (owner) /V (Kim) /Kids [6 0 R] >>", widget(50, 700, 100, "/Parent 5 0 R")), "page 1 owner: Kim")
	t.Log("even if the file does not list it")
	reads(t, file{page: "/Annots [5 0 R]", objects: []string{typed(50, 700, "owner", "Kim")}, pages: []string{""}}.String(), "page 1 owner: Kim")
}

func TestTicksAndChoicesAreReadAsShown(t *testing.T) {
	reads(t, formOf(at(66, 700, "Post")+at(66, 680, "Phone")+at(50, 660, "Plan:")+at(116, 660, "Monthly")+at(216, 660, "Annual"),
		"<< /FT /Btn /Ff 32768 /T (plan) /V /a /Kids [6 0 R 7 0 R] >>",
		widget(100, 660, 12, "/Parent 5 0 R /AS /Off"), widget(200, 660, 12, "/Parent 5 0 R /AS /a"),
		widget(50, 700, 12, "/FT /Btn /T (a) /V /Yes"), widget(50, 680, 12, "/FT /Btn /T (b) /V /Off /AS /Off")),
		"page 1 [x] Post / [ ] Phone / Plan: [ ] Monthly [x] Annual")

	const options = "/FT /Ch /Opt [[(KR) (Korea)] [(JP) (Japan)] [(PE) (Peru)]] "
	reads(t, formOf("",
		widget(50, 700, 100, options+"/Ff 131072 /T (one) /V (JP)"),
		widget(50, 600, 100, options+"/Ff 2097152 /T (many) /V [(KR) (PE)]"),
		widget(50, 500, 100, options+"/Ff 393216 /T (other) /V (Chad)")),
		"page 1 one: Japan / many: Korea, Peru / other: Chad")
}

func TestHiddenFieldsAndPasswordsAreNotRead(t *testing.T) {
	reads(t, formOf(at(50, 700, "PIN:"),
		widget(90, 700, 100, "/FT /Tx /T (a) /V (secret) /Ff 8192"),
		widget(90, 600, 100, "/FT /Tx /T (b) /V (secret) /F 2"),
		widget(90, 500, 100, "/FT /Tx /T (c) /V (secret) /F 32"),
		widget(90, 400, 0, "/FT /Tx /T (d) /V (secret)")),
		"page 1 PIN:")
}

func TestADynamicXFAFormIsRefused(t *testing.T) {
	xfa := func(entries, text string) string {
		return file{catalog: "/AcroForm << /Fields [] /XFA 5 0 R >> " + entries, objects: []string{stream("", "<xdp/>")}, pages: []string{at(50, 700, text)}}.String()
	}
	reads(t, xfa("/NeedsRendering true", "Bitte warten..."), "error: is a dynamic XFA form…")
	reads(t, xfa("", "Please wait..."), "error: is a dynamic XFA form…")
	reads(t, xfa("", "A static form"), "page 1 A static form")
	pageReads(t, at(50, 700, "Please wait..."), "Please wait...")
}

func TestATickIsReadWhateverItsValueIsCalled(t *testing.T) {
	for value, want := range map[string]string{"On": "[x]", "1": "[x]", "No": "[ ]", "Off": "[ ]"} {
		reads(t, formOf(at(50, 700, "Insured:"), widget(110, 700, 12, "/FT /Btn /T (a) /V /"+value)), "page 1 Insured: "+want)
	}
	reads(t, formOf(at(50, 700, "Plan:"), widget(110, 700, 12, "/FT /Btn /Ff 32768 /T (a) /V /Annual /AS /Annual")), "page 1 Plan: [x] Annual")
}
