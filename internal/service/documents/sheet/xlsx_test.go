package sheet

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

func TestNumbersAndDatesAreReadAsShown(t *testing.T) {
	const accounting = `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`
	for _, c := range [][3]string{
		{"General", "0.30000000000000004", "0.3"}, {"General", "1.23456789012E+11", "123456789012"},
		{"General", "12345678901234567890", "12345678901234567890"}, {"General", "-1.5E+25", "-1.5E+25"},
		{"0.0%", "0.256", "25.6%"}, {"00000", "123", "00123"}, {"0.00", "2.675", "2.68 (exactly 2.675)"}, {"0.00", "-0.001", "0.00 (exactly -0.001)"},
		{"0%", "0.1234", "12% (exactly 12.34%)"}, {"#,##0,", "1234567", "1,235 (exactly 1234567)"}, {"0.00", "1.8E-12", "0.00"}, {"0.00", "0.30000000000000004", "0.30"},
		{"built-in 4", "-1234.5", "-1,234.50"}, {"built-in 7", "5", "$5.00"}, {`#,##0.00\ [$€-407]`, "1234.5", "1,234.50 €"},
		{accounting, "-1234.5", "$(1,234.50)"}, {accounting, "0", "$0.00"},
		{`"$"0.00;[Red]0.00`, "-5", "-5.00"}, {"0;-0", "-5", "-5"}, {";;;", "7", "7"}, {`"Yes";;"No"`, "0", "No"},
		{`General" kg"`, "2.5", "2.5 kg"}, {`0 "days"`, "3", "3 days"}, {"# ?/?", "0.5", "1/2 (exactly 0.5)"}, {"0.00E+00", "12345", "1.23E+04 (exactly 12345)"},
		{`[>=1000000]0.0,,"M";[>=1000]0.0,"K";0`, "2500", "2.5K (exactly 2500)"}, {"[<=9999999]###-####;(###) ###-####", "5551234567", "(555) 123-4567"},

		{"built-in 14", "45443", "2024-05-31"}, {"built-in 22", "45443.395833333336", "2024-05-31 09:30"},
		{"built-in 31", "45443", "2024-05-31"}, {"built-in 55", "45443", "2024-05-31"}, {"built-in 55", "0.5", "12:00"},
		{`[$-411]ggge"年"m"月"d"日"`, "45443", "2024-05-31"}, {"dd.mm.yy;@", "45443.9", "2024-05-31"}, {"mmm-yy", "45413", "2024-05"},
		{"h:mm:ss AM/PM", "0.58680555555", "14:05:00"}, {"[h]:mm", "1.5", "36:00"}, {"[h]:mm", "-0.0625", "-1:30"},
		{"mm:ss.0", "0.000966435", "00:01:23.5"}, {"d/m/yy", "5", "1900-01-05"}, {"d/m/yy", "1e12", "1000000000000"},
	} {
		book{format: c[0]}.shows(t, fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, custom, c[1]), c[2])
	}
	book{format: "d/m/yy", settings: `<workbookPr date1904="1"/>`}.shows(t, `<c s="3"><v>43981</v></c>`, "2024-05-31")
	book{format: "d/m/yy"}.shows(t, `<c s="3" t="d"><v>2024-05-31T00:00:00Z</v></c>`, "2024-05-31")
	book{format: "built-in 44", builtIn: `0.00" €"`}.shows(t, `<c s="3"><v>5</v></c>`, "5.00 €")
	book{}.shows(t, `<c t="b"><v>0</v></c>`, "FALSE")
	book{}.shows(t, `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, "#DIV/0!")
}

func TestACellDoesNotTakeTheFormatOfItsRowOrColumn(t *testing.T) {
	sheet := strings.ReplaceAll(grid("!a|!b\nx|<c><v>7</v></c>"), "<row>", `<row s="3" customFormat="1">`)
	book{sheet: `<cols><col min="2" max="2" style="3"/></cols>` + sheet, format: "d/m/yy"}.reads(t, "[S] row 2 a: x / b: 7")
}

func TestTextKeepsItsMeaning(t *testing.T) {
	b := book{strings: `<si><r><rPr><strike/></rPr><t>30</t></r><r><t>60 days</t></r></si>
		<si><r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r></si>
		<si><r><t>101</t></r><r><rPr><vertAlign val="subscript"/></rPr><t>2</t></r></si>
		<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si>
		<si><r><t>old</t></r><r><rPr/><t> new</t></r></si>
		<si><t> a_x000D_
b_x005F_x0041_ </t></si>`}
	for i, want := range []string{"~~30~~ 60 days", "10^6", "101_2", "東京", "old new", "a / b_x0041_"} {
		b.shows(t, fmt.Sprintf(`<c t="s"><v>%d</v></c>`, i), want)
	}
	b.shows(t, fmt.Sprintf(`<c t="s" s="%d"><v>4</v></c>`, struck), "~~old~~ new")
	b.shows(t, `<c t="inlineStr"><is><r><rPr><strike/></rPr><t>old</t></r><r><t> new</t></r></is></c>`, "~~old~~ new")
	b.shows(t, fmt.Sprintf(`<c s="%d"><v>30</v></c>`, struck), "~~30~~")
}

func TestAFormulaGivesItsSavedValueOrIsComputedOrReported(t *testing.T) {
	book{}.shows(t, `<c><f>1+1</f><v>5</v></c>`, "5")
	book{settings: `<calcPr fullCalcOnLoad="1"/>`}.shows(t, `<c><f>1+1</f><v>0</v></c>`, "2")
	book{}.shows(t, `<c t="str"><f>"a"&amp;"b"</f></c>`, "ab")
	book{sheet: grid(`!a|!b
1|=B3*2
2|=SUM(A:A)+'S'!$A$2
3|=IF(A4>2,"big "&A4,"small")`)}.reads(t, "[S] row 2 a: 1 / b: 14", "[S] row 3 a: 2 / b: 7", "[S] row 4 a: 3 / b: big 3")
	for _, formula := range []string{"=TODAY()", "=B2+1", "=SUM(A1:XFD1048576)", `=REPT("a",999999999)`, "=Other!A1", "=Rate*2", "=1/0"} {
		book{sheet: grid("!a|!b|!c\n1|" + formula + "|=B2+1")}.reads(t,
			"[S] row 2 a: 1 / b: [formula with no saved value] / c: [formula with no saved value]",
			`sheet "S" has formulas with no saved value, in B2, C2; open…`)
	}
}

func TestHiddenSheetsAndColumnsAreNamedAndHiddenRowsAreRead(t *testing.T) {
	book{
		sheets: `<sheet name="Old" state="veryHidden" r:id="s"/>`,
		sheet:  `<cols><col min="2" max="2" hidden="1"/></cols>` + strings.ReplaceAll(grid("a|b|c\nx|1|2"), "<row>", `<row hidden="1">`),
	}.reads(t, "[S] row 2 a: x / c: 2", `the hidden columns of sheet "S": B`, `the hidden sheet "Old"`)
	book{
		sheet: `<cols><col min="4" max="16384" hidden="true"/><col min="2" max="2" hidden="1" outlineLevel="1"/></cols>` + grid("a|b|c|d|e\nx|1|2|3|4"),
	}.reads(t, "[S] row 2 a: x / b: 1 / c: 2", `the hidden columns of sheet "S": D, E`)
}

func TestASheetMayHaveANameThatExcelWouldRefuse(t *testing.T) {
	const name = "Costs 2024/2025, by region and by month"
	book{sheets: `<sheet name="` + name + `" r:id="s"/>`, sheet: grid("a|b\nx|1")}.reads(t, "[S] row 2 a: x / b: 1", "["+name+"] row 2 a: x / b: 1")
}

func TestAWorkbookNeedsNoNamespacesOrStyles(t *testing.T) {
	const strict = `xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main" xmlns:r="http://purl.oclc.org/ooxml/officeDocument/relationships"`
	for _, spaces := range []string{"", strict} {
		parts := map[string]string{
			"xl/workbook.xml": `<workbook ` + spaces + `><sheets><sheet name="S" r:id="s"/></sheets></workbook>`,
			"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="s" Type="worksheet" Target="a.xml"/>
				<Relationship Type="styles" Target="styles.xml"/><Relationship Type="sharedStrings" Target="strings.xml"/></Relationships>`,
			"xl/a.xml":       `<worksheet ` + spaces + `>` + grid("a|b\n"+`<c t="s"><v>0</v></c>|<c><v>0.5</v></c>`) + `</worksheet>`,
			"xl/strings.xml": `<sst ` + spaces + `><si><t>x</t></si></sst>`,
		}
		for _, want := range []string{"0.5", "50%"} {
			if got := describe(ReadXLSX(t.Context(), zipOf(t, parts), nil)); !matches(got, []string{"[S] row 2 a: x / b: " + want}) {
				t.Errorf("with %q got %q, want %s", spaces, got, want)
			}
			parts["xl/styles.xml"] = `<styleSheet ` + spaces + `><cellXfs><xf numFmtId="9"/></cellXfs></styleSheet>`
		}
	}
}

func TestPicturesAreNotUnpacked(t *testing.T) {
	data := book{sheet: grid("a|b\nx|1")}.zip(t)
	original, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	must(t, err)
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for _, part := range original.File {
		must(t, archive.Copy(part))
	}
	_, err = archive.CreateRaw(&zip.FileHeader{Name: "xl/media/image1.png", UncompressedSize64: 1 << 30})
	must(t, errors.Join(err, archive.Close()))
	_, err = ReadXLSX(t.Context(), out.String(), nil)
	must(t, err)
}

func TestADamagedWorkbookIsRefused(t *testing.T) {
	for sheet, want := range map[string]string{
		"<sheetData><row><c><v>1</v></c>":                               "its part",
		strings.Repeat("<a>", 1000):                                     "its part",
		grid(`<c t="s"><v>7</v></c>`):                                   "the text of cell A1 is missing",
		grid(`<c r="XFE1"><v>7</v></c>`):                                "a cell is outside the sheet",
		grid(`<c r="A2"><v>7</v></c>|<c r="A1"><v>7</v></c>`):           "cell A1 is out of order",
		`<sheetData><row r="1048577"><c><v>1</v></c></row></sheetData>`: "a cell is outside the sheet",
	} {
		book{sheet: sheet}.reads(t, `error: sheet "S": is damaged: `+want+"…")
	}
	book{sheet: grid(`<c t="s"><v>0</v></c>`), strings: "<si><r/></si>"}.reads(t, `error: sheet "S": is damaged: a part of it…`) // excelize panics
	book{sheet: grid(`<c s="x"><v>0</v></c>`)}.reads(t, `error: sheet "S": is damaged: its part…`)
	book{sheet: grid("a"), settings: "<a>"}.reads(t, "error: is damaged: its list of sheets or styles…")
	wrongChecksum := strings.Replace(book{sheet: grid("a"), strings: "<si><t>30 days</t></si>"}.zip(t), "30 days", "60 days", 1)
	if _, err := ReadXLSX(t.Context(), wrongChecksum, nil); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("a wrong checksum gave %v", err)
	}
	book{sheet: grid("")}.reads(t, "error: empty…")
	for data, want := range map[string]string{"a,b": "error: is damaged, or is no Excel file", zipOf(t, map[string]string{"a": ""}): "error: is no Excel workbook…"} {
		if got := describe(ReadXLSX(t.Context(), data, nil)); !matches(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASmallFileCannotTakeMuchTimeOrMemory(t *testing.T) {
	book{sheet: `<dimension ref="A1:XFD1048576"/>` + grid("a|b\nx|1|"+`<c r="XFD1048576"><v>7</v></c>`)}.reads(t,
		"[S] row 2 a: x / b: 1", "[S] text 1048576 7")
	book{sheet: grid("a|b\nx|1\n\nAll of it.", "A4:XFD1048576")}.reads(t, "[S] row 2 a: x / b: 1", "[S] text 4 All of it.")
	book{
		strings: "<si><t>" + strings.Repeat("a", 1<<20) + "</t></si>",
		sheet:   grid(strings.Repeat(`<c t="s"><v>0</v></c>`+"\n", 300)),
	}.reads(t, `error: sheet "S": `+content.ErrTooMuchText.Error())
	book{sheet: "<a" + strings.Repeat(` b=""`, 1<<20) + "/>"}.reads(t, `error: sheet "S": has a cell or a tag that holds more than 4 MiB…`)
	book{strings: "<si>" + strings.Repeat("<r><t/></r>", 1<<19) + "</si>"}.reads(t, `error: sheet "S": has a cell or a tag that holds more than 4 MiB…`)
	book{settings: strings.Repeat("<a/>", maxListMarkup)}.reads(t, "error: lists too much…")

	var bomb strings.Builder
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", UncompressedSize64: 1 << 40})
	must(t, errors.Join(err, archive.Close()))
	if _, err := ReadXLSX(t.Context(), bomb.String(), nil); err == nil || !strings.Contains(err.Error(), "unpacks to more than") {
		t.Errorf("a bomb gave %v", err)
	}
}

func TestBlankCellsTakeNoMemory(t *testing.T) {
	var rows strings.Builder
	for y := 1; y <= 2000; y++ {
		fmt.Fprintf(&rows, `<row r="%d"><c><v>1</v></c><c r="XFD%[1]d"><v>2</v></c></row>`, 500*y)
	}
	data := book{sheet: "<sheetData>" + rows.String() + "</sheetData>"}.zip(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadXLSX(t.Context(), data, nil)
	must(t, err)
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 100 {
		t.Errorf("4,000 cells took %d MiB", used)
	}
}

func TestReadingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ReadXLSX(ctx, book{sheet: grid("a\nb")}.zip(t), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestASheetOfTooManyItemsIsRefusedBeforeItsEnd(t *testing.T) {
	rows := strings.Repeat("<row><c><v>1</v></c></row>", 2*content.MaxItems+2)
	data := book{sheet: "<sheetData>" + rows + `<row><c r="?"/></row></sheetData>`}.zip(t)
	if _, err := ReadXLSX(t.Context(), data, func(string) error { return nil }); !errors.Is(err, content.ErrTooManyItems) {
		t.Errorf("got %v", err)
	}
}

func FuzzReadXLSX(f *testing.F) {
	f.Add(grid("Plan\n!Region|!Sales||!n\n|May|June\nNorth|1|2|900\n|=SUM(B4:C4)", "A2:A3", "B2:C2", "A4:A5"), "0.0%;(0)", "")
	f.Add(`<cols><col min="1" max="1" hidden="1"/></cols>`+grid(`a|b||c:|d
<c s="3"><v>-45443.5</v></c>|<c t="s" s="2"><v>0</v></c>||x|1`), `[h]:mm:ss.0;[<1]#,##0.0,"K"`, "A1:B2")
	f.Fuzz(func(t *testing.T, sheet, format, table string) {
		b := book{sheet: sheet, format: format, table: `ref="` + table + `"`, strings: "<si><r><t>a</t></r></si>"}
		if d, err := ReadXLSX(t.Context(), b.zip(t), nil); err == nil {
			checkSound(t, d)
		}
	})
}

// FuzzLayout reaches further into the search for tables than changes to XML do, and checks that
// no cell of the last row is lost. That row is never a header, whose names go with their values.
func FuzzLayout(f *testing.F) {
	f.Add([]byte("Ww ww\nwn wn\n\nW\nwyy\nwnn\nw"), "B9:C9")
	f.Add([]byte("wW W\n WWWW\nwnnnn\n\nln"), "")
	f.Fuzz(func(t *testing.T, cells []byte, merge string) {
		var text strings.Builder
		var want []string
		newRow := false
		for i, c := range cells[:min(len(cells), 200)] {
			id := fmt.Sprint(1900 + i)
			switch form := map[byte]string{'w': "w%s|", 'W': "!w%s|", 'n': "%s.5|", 'y': "%s|", 'l': "w%s:|"}[c]; {
			case form != "":
				fmt.Fprintf(&text, form, id)
				if newRow {
					want, newRow = nil, false
				}
				want = append(want, id)
			case c == '\n':
				text.WriteByte(c)
				newRow = true
			default:
				text.WriteByte('|')
			}
		}
		d, err := ReadXLSX(t.Context(), book{sheet: grid(text.String(), merge)}.zip(t), nil)
		checkSound(t, d)
		got := strings.Join(describe(d, err), "\n")
		for _, id := range want {
			if merge == "" && !strings.Contains(got, id) {
				t.Errorf("%s is lost from\n%s\nin\n%s", id, &text, got)
			}
		}
	})
}

func BenchmarkReadXLSX(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		var merges []string
		for y := 2; y <= n; y += 2 {
			merges = append(merges, fmt.Sprintf("A%d:A%d", y, y+1))
		}
		const pair = `North|17|Acme|<c s="3"><v>1234.5</v></c>|0.25|a|b|1|2|3` + "\n" + `|18|Bolt|<c s="3"><v>99</v></c>|0.5|c|d|4|5|6` + "\n"
		data := book{sheet: grid("region|id|name|amount|share|f|g|h|i|j\n"+strings.Repeat(pair, n/2), merges...), format: "#,##0.00"}.zip(b)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, err := ReadXLSX(b.Context(), data, nil)
				must(b, err)
			}
		})
	}
}
