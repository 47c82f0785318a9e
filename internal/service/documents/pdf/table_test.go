package pdf

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	ledger     = []string{"Item|Debit|Credit", "Fee|10|20", "Rent||900", "Tax|1,250.00|"}
	ledgerRead = []string{"| Item | Debit | Credit |", "| Fee | 10 | 20 |", "| Rent | | 900 |", "| Tax | 1,250.00 | |"}

	running = []string{"The tenant shall keep", "the rooms in repair and", "return all the keys on", "the last day, or else", "pay for new locks and", "for fitting them too."}
)

func TestAValueStaysUnderItsColumnHoweverTheTableIsDrawn(t *testing.T) {
	for align := range 3 {
		for _, byColumn := range []bool{false, true} {
			text := sheet{align: align, byColumn: byColumn}.of(ledger...)
			pageReads(t, text, ledgerRead...)
			pageReads(t, text+rulesAround(3, 4), ledgerRead...)
		}
	}
	for _, turn := range []string{"0 1 -1 0 800 0", "-1 0 0 -1 600 800", "0 -1 1 0 -200 800"} {
		pageReads(t, turn+" cm "+sheet{}.of(ledger...), ledgerRead...)
	}
	reads(t, file{page: "/Rotate 90", pages: []string{sheet{}.of(ledger...)}}.String(), "page 1 "+strings.Join(ledgerRead, " / "))

	t.Log("headings set left above numbers set right, as in a spreadsheet")
	pageReads(t, sheet{}.of("Item|Debit|Credit", "Fee", "Rent", "Tax")+sheet{top: 686, align: 2}.of("|10|20", "||900", "|1,250.00"), ledgerRead...)
	t.Log("spaces between the columns")
	pageReads(t, sheet{}.of("Item     Debit  Credit", "Fee         10      20", "Rent               900", "Tax   1,250.00"), ledgerRead...)
}

func TestASmallOrSparseTableKeepsItsColumns(t *testing.T) {
	pageReads(t, sheet{}.of("|Debit|Credit", "Rent||900"), "| | Debit | Credit |", "| Rent | | 900 |")
	pageReads(t, sheet{}.of("|Debit|Credit", "Fee", "Rent")+sheet{top: 686, align: 2}.of("|10|20", "||900"),
		"| | Debit | Credit |", "| Fee | 10 | 20 |", "| Rent | | 900 |")
	pageReads(t, sheet{}.of("Debit|Credit", "|900"), "| Debit | Credit |", "| | 900 |")
	pageReads(t, sheet{}.of("Name|Team|Note", "Ann|Red|Away", "||Back"), "| Name | Team | Note |", "| Ann | Red | Away |", "| | | Back |")
	pageReads(t, sheet{}.of("Name|Role", "Ann", "|Cook")+rulesAround(2, 3), "| Name | Role |", "| Ann | |", "| | Cook |")
	pageReads(t, sheet{}.of("Item:|Debit:|Credit:", "Rent||900"), "| Item: | Debit: | Credit: |", "| Rent | | 900 |")
	pageReads(t, sheet{}.of("Size|10%|20%", "A|1|2", "B||3"), "| Size | 10% | 20% |", "| A | 1 | 2 |", "| B | | 3 |")
	pageReads(t, sheet{}.of(append([]string{"Name|Role"}, slices.Repeat([]string{"Ann|Cook"}, 20)...)...), "| Name | Role | / | Ann | Cook |…")
}

func TestTextBesideIndentedTablesPartsThem(t *testing.T) {
	pageReads(t, at(10, 660, "Next:")+"1 0 0 1 60 0 cm "+sheet{pitch: 28}.of("Item|Debit|Credit", "Rent||900")+
		"1 0 0 1 40 0 cm "+sheet{top: 640}.of("Part|Price", "Nut|3", "Bolt|4"),
		"Next:", "| Item | Debit | Credit |", "| Rent | | 900 |", "| Part | Price |", "| Nut | 3 |", "| Bolt | 4 |")
	t.Log("but the label of some rows does not part them from their header")
	pageReads(t, sheet{}.of("|Debit|Credit|Due", "Home", "Rent")+sheet{top: 672, align: 1}.of("||900|5"),
		"| | Debit | Credit | Due |", "| Home | | | |", "| Rent | | 900 | 5 |")
}

func TestCellsThatNearlyTouchAreParted(t *testing.T) {
	pageReads(t, sheet{}.of("Item|Count|Unit", "Bolt||each", "Wire||metre")+at(281, 686, "5")+at(275, 672, "12"),
		"| Item | Count | Unit |", "| Bolt | 5 | each |", "| Wire | 12 | metre |")
}

func TestTextAroundATableStaysText(t *testing.T) {
	const sentence = "This sentence is long enough to cross all of the columns."
	pageReads(t, at(50, 714, sentence)+sheet{}.of(ledger...)+at(50, 644, sentence)+sheet{top: 630}.of("Part|Retail|Trade", "Nut||3"),
		sentence, strings.Join(ledgerRead, " / "), sentence, "| Part | Retail | Trade |", "| Nut | | 3 |")
}

func TestAHeadingOfTwoRowsNamesEachColumn(t *testing.T) {
	want := []string{"| Region | Sales May | Sales June | Costs May | Costs June |", "| North | 60 | 70 | | 5 |"}
	rest := []string{"|May|June|May|June", "North|60|70||5"}
	pageReads(t, sheet{}.of(append([]string{"Region|Sales||Costs"}, rest...)...), want...)
	pageReads(t, sheet{align: 1}.of("Region")+at(270, 700, "Sales")+at(510, 700, "Costs")+sheet{top: 686, align: 1}.of(rest...), want...)
	pageReads(t, at(270, 714, "Sales")+sheet{align: 1}.of("Region|May|June|Total", "North|60||60"),
		"| Region | Sales May | Sales June | Total |", "| North | 60 | | 60 |")
	for align := range 3 {
		pageReads(t, sheet{align: align}.of("Region|Sales", "|May|June", "North||70"), "| Region | Sales May | Sales June |", "| North | | 70 |")
	}
	pageReads(t, sheet{align: 2}.of("Region||Sales||Costs", rest[0], rest[1]), want...)
	pageReads(t, sheet{}.of("Region|Sales||Note", "|May|June", "North||70|Late", "South|5"),
		"| Region | Sales May | Sales June | Note |", "| North | | 70 | Late |", "| South | 5 | | |")
	pageReads(t, sheet{}.of("|Unit", "Item|price|Total", "Nut||3"), "| Item | Unit price | Total |", "| Nut | | 3 |")
}

func TestRulesShowWhichCellsAreMerged(t *testing.T) {
	grid := stroke(45, 710, 405, 710) + stroke(165, 696, 405, 696) + stroke(45, 682, 405, 682) + stroke(165, 668, 405, 668) + stroke(45, 654, 405, 654) +
		stroke(45, 710, 45, 654) + stroke(165, 710, 165, 654) + stroke(285, 696, 285, 668) + stroke(405, 710, 405, 654)
	pageReads(t, grid+sheet{}.of("Region|Sales", "|May|June", "North||70", "|closed"),
		"| Region | Sales May | Sales June |", "| North | | 70 |", "| North | closed | closed |")
}

func TestRowsWithoutRulesArePartedBesideAMergedCell(t *testing.T) {
	grid := stroke(45, 710, 405, 710) + stroke(45, 696, 405, 696) + stroke(165, 668, 405, 668) + stroke(45, 654, 405, 654) +
		stroke(45, 710, 45, 654) + stroke(165, 710, 165, 654) + stroke(285, 710, 285, 654) + stroke(405, 710, 405, 654)
	pageReads(t, grid+sheet{}.of("Group|Route|Seats", "Air|Asia|60", "|Europe|70", "|Total|130"),
		"| Group | Route | Seats |", "| Air | Asia | 60 |", "| Air | Europe | 70 |", "| Air | Total | 130 |")
}

func TestACellCanWrap(t *testing.T) {
	want := []string{"| Item | Debit | Credit |", "| Water and sewerage | | 5 |", "| Gas | 7 | |"}
	pageReads(t, sheet{}.of("Item|Debit|Credit", "Water and||5", "sewerage", "Gas|7"), want...)
	pageReads(t, sheet{}.of("Item|Debit|Credit")+at(50, 680, "Water and")+at(50, 668, "sewerage")+at(290, 674, "5")+sheet{top: 648}.of("Gas|7"), want...)
	t.Log("rules between the columns alone")
	frame := stroke(45, 710, 405, 710) + stroke(45, 696, 405, 696) + stroke(165, 710, 165, 650) + stroke(285, 710, 285, 650)
	pageReads(t, frame+sheet{}.of("Item|Debit|Credit", "Water and||5", "sewerage", "Gas|7"), want...)
	t.Log("short words in lower case are rows")
	pageReads(t, sheet{}.of("Name|Colour|Shape", "apple|red|round", "pear||long"), "| Name | Colour | Shape |", "| apple | red | round |", "| pear | | long |")
}

func TestATableThatGoesOnKeepsItsHeader(t *testing.T) {
	margins := func(n int) string {
		return at(50, 765, "Acme") + at(290, 765, "Accounts") + at(290, 30, fmt.Sprint("Page ", n))
	}
	first := "page 1 " + strings.Join(ledgerRead, " / ")
	reads(t, pdfOf(sheet{}.of(ledger...), sheet{}.of("Gas||7", "Oil||8"), sheet{}.of("Tea|9")),
		first, "page 2 | Item | Debit | Credit | / | Gas | | 7 | / | Oil | | 8 |", "page 3 | Item | Debit | Credit | / | Tea | 9 | |")
	reads(t, pdfOf(sheet{}.of(ledger...)+rulesAround(3, 4)+margins(1), sheet{}.of("Gas||7")+rulesAround(3, 1)+margins(2)),
		first+"…", "page 2 | Item | Debit | Credit | / | Gas | | 7 | / Acme Accounts / Page 2")
	reads(t, pdfOf(sheet{top: 90}.of(ledger[0]), sheet{}.of("Gas||7")), "page 1 Item Debit Credit", "page 2 | Item | Debit | Credit | / | Gas | | 7 |")
	reads(t, pdfOf(sheet{top: 130}.of(ledger...), sheet{}.of("Oil", "Gas||7")), first, "page 2 Oil / | Item | Debit | Credit | / | Gas | | 7 |")
	reads(t, pdfOf(sheet{}.of("Name|Day|Night", "Ann||On"), sheet{}.of("Bob||Off")), "page 1…", "page 2 | Name | Day | Night | / | Bob | | Off |")

	t.Log("but another table does not get it")
	reads(t, pdfOf(sheet{}.of(ledger...), sheet{}.of("Part|2023|2024", "Nut||3")), first, "page 2 | Part | 2023 | 2024 | / | Nut | | 3 |")
	reads(t, pdfOf(sheet{}.of(ledger...), at(50, 720, "Stock")+sheet{}.of("Nut|20|30")), first, "page 2 Stock / Nut 20 30")
	reads(t, pdfOf(sheet{}.of(ledger...)+at(50, 500, "The end."), sheet{}.of("Nut|2|3")), first+"…", "page 2 Nut 2 3")
}

func TestWhatMerelyLinesUpIsNoTable(t *testing.T) {
	for _, rows := range [][]string{
		{"-|Keys", "-|Locks", "-|Doors"},
		{"1.|Terms", "|a)|Rent is due", "|b)|Keys are kept", "2.|Ending"},
		{"1|Terms", "1.1|Rent is due.", "2|Ending", "2.1|60 days"},
		{"Start|1", "Middle|14", "Index|90"},
		{"Chapter|Title|Page", "1|Start|1", "2|Middle|14", "3|End|20"},
		{"Name:|Kim|Age:|40", "City:|Seoul|Floor:|3"},
		{"count|int|// first", "name|string|// second", "ok|bool|// third"},
		{"x|= 1|# first", "total|= 20|# second", "n|= 300|# third"},
		{"Rent is due on the first day of a month and|||Terms", "is paid by transfer to the bank named in the|||of the", "schedule, which may change from time to time.|||163"},
		{"if   the   keys   are", "lost   then   all   the", "locks   must   be   new"},
	} {
		d, err := Read(t.Context(), pdfOf(sheet{}.of(rows...)))
		if err != nil {
			t.Fatal(err)
		}
		got, want := d.Segments[0].Blocks[0].Text, strings.ReplaceAll(strings.Join(rows, " "), "|", " ")
		if !slices.Equal(strings.Fields(got), strings.Fields(want)) {
			t.Errorf("%q became %q", rows, got)
		}
	}
}

func TestAChartBesideFiguresDoesNotJoinTheirRows(t *testing.T) {
	pageReads(t, sheet{}.of("Item|May|June|July", "Straw|55|54|58", "Grass|61|59|63")+at(560, 679, "2.5"),
		"Item May June July", "Straw 55 54 58", "Grass 61 59 63", "2.5")
}

func TestColumnsOfProseAreReadOneAfterAnother(t *testing.T) {
	column := func(x, top int) (commands string) {
		for i, line := range running {
			commands += at(x, top-14*i, line)
		}
		return commands
	}
	text := strings.Join(running, " / ")
	pageReads(t, column(50, 700)+column(220, 700)+column(390, 700), text, text, text)
	pageReads(t, sheet{}.of(append(ledger, "Gas|1|2")...)+column(420, 700), strings.Join(ledgerRead, " / "), "| Gas | 1 | 2 |", text)
}
