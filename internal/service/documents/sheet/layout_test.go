package sheet

import (
	"strings"
	"testing"
)

func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		sheet string
		want  []string
	}{
		"stacked tables, with titles, a blank row inside and a note": {
			grid("Report\n\nRegion|Sales\nNorth|10\n\nWest|5\n\nCosts\nThing|Cost\nRent|9\n\nNote: in EUR"),
			[]string{"[S > Report] row 4 Region: North / Sales: 10", "[S > Report] row 6 Region: West / Sales: 5",
				"[S > Costs] row 10 Thing: Rent / Cost: 9", "[S] text 12 Note: in EUR"},
		},
		"tables of words, told apart by bold": {
			grid("!a|!b\nKim|Seoul\n\nLee|Busan\n\n!c|!d\nCup|Red"),
			[]string{"[S] row 2 a: Kim / b: Seoul", "[S] row 4 a: Lee / b: Busan", "[S > table 2] row 7 c: Cup / d: Red"},
		},
		"plain tables of words, two blank rows apart": {
			grid("a|b\nKim|Seoul\n\n\nc|d\nCup|Red"),
			[]string{"[S] row 2 a: Kim / b: Seoul", "[S > table 2] row 6 c: Cup / d: Red"},
		},
		"plain tables of words, with titles": {
			grid("People\na|b\nKim|Seoul\nLee\n\nThings\nc|d\nCup|Red"),
			[]string{"[S > People] row 3 a: Kim / b: Seoul", "[S > People] row 4 a: Lee", "[S > Things] row 8 c: Cup / d: Red"},
		},
		"plain tables of words, of two widths": {
			grid("a|b|c\nKim|Seoul|Cook\n\nd|e\nCup|Red"),
			[]string{"[S] row 2 a: Kim / b: Seoul / c: Cook", "[S > table 2] row 5 d: Cup / e: Red"},
		},
		"plain tables of words, with common names": {
			grid("이름|부서\n김|영업\n\n제품|색상\n컵|빨강"),
			[]string{"[S] row 2 이름: 김 / 부서: 영업", "[S > table 2] row 5 제품: 컵 / 색상: 빨강"},
		},
		"one blank row in a plain table of words": {
			grid("a|b\nKim|Seoul\n\nLee|Busan\nPark|Daegu"),
			[]string{"[S] row 2 a: Kim / b: Seoul", "[S] row 4 a: Lee / b: Busan", "[S] row 5 a: Park / b: Daegu", `the gap above row 4 of sheet "S"; if another…`},
		},
		"two blank rows beneath a bold header": {
			grid("!a|!b\nKim|Seoul\n\n\nLee|Busan\nPark|Daegu"),
			[]string{"[S] row 2 a: Kim / b: Seoul", "[S] row 5 a: Lee / b: Busan", "[S] row 6 a: Park / b: Daegu"},
		},
		"sections in a plain table of words": {
			grid("a|b\nFruit\nApple|red\n\nRoots\nBeet|purple\nCarrot|orange"),
			[]string{"[S] row 3 section: Fruit / a: Apple / b: red", "[S] row 6 section: Roots / a: Beet / b: purple", "[S] row 7 section: Roots / a: Carrot / b: orange"},
		},
		"codes after two blank rows": {
			grid("a|b\nKim|A-1\n\n\nLee|B-1\nPark|B-2"),
			[]string{"[S] row 2 a: Kim / b: A-1", "[S] row 5 a: Lee / b: B-1", "[S] row 6 a: Park / b: B-2"},
		},
		"one pair above a table of two columns": {
			grid("Owner|Kim\n\nItem|Price\nCup|3"),
			[]string{"[S] row 4 Item: Cup / Price: 3", "[S] text 1 Owner: Kim"},
		},
		"a blank corner beside one name": {
			grid("|May\nSales|1\nCost|3"),
			[]string{"[S] row 2 column A: Sales / May: 1", "[S] row 3 column A: Cost / May: 3"},
		},
		"headings that are not merged are no pair": {
			grid("Details||Values\nid|name|a|b\n1|Kim|3|4"),
			[]string{"[S] row 3 Details id: 1 / Details name: Kim / Values a: 3 / Values b: 4"},
		},
		"highlighted rows": {
			grid("!a|!b\nKim|1\n^Lee|^absent\nPark|3\n\n!c|!d\nCup|Red\n\n^Pot|^Blue\nPan|Black"),
			[]string{"[S] row 2 a: Kim / b: 1", "[S] row 3 a: Lee / b: absent", "[S] row 4 a: Park / b: 3",
				"[S > table 2] row 7 c: Cup / d: Red", "[S > table 2] row 9 c: Pot / d: Blue", "[S > table 2] row 10 c: Pan / d: Black"},
		},
		"headers that are only filled": {
			grid("^a|^b\nKim|Seoul\n\n^c|^d\nCup|Red"),
			[]string{"[S] row 2 a: Kim / b: Seoul", "[S > table 2] row 5 c: Cup / d: Red"},
		},
		"common names with no blank row above them": {
			grid("a|b\nNorth|10\nProduct|Price\nCup|3"),
			[]string{"[S] row 2 a: North / b: 10", "[S > table 2] row 4 Product: Cup / Price: 3"},
		},
		"a merged heading over columns of words": {
			grid("Details||Values\nname|city|amount\nKim|Seoul|3", "A1:B1"),
			[]string{"[S] row 3 Details name: Kim / Details city: Seoul / Values amount: 3"},
		},
		"a merged heading over data": {
			grid("Name||Age\nKim|Min|30\nLee|Jin|41", "A1:B1"),
			[]string{"[S] row 2 Name: Kim / Name (2): Min / Age: 30", "[S] row 3 Name: Lee / Name (2): Jin / Age: 41"},
		},
		"a heading merged over most of the columns": {
			grid("|Address\nName|Street|City\nKim|Main|Seoul", "B1:C1"),
			[]string{"[S] row 3 Name: Kim / Address Street: Main / Address City: Seoul"},
		},
		"a bold header with no blank row above it": {
			grid("!a|!b\nx|1\n!c|!d\ny|2\n!Total|!2"),
			[]string{"[S] row 2 a: x / b: 1", "[S > table 2] row 4 c: y / d: 2", "[S > table 2] row 5 c: Total / d: 2"},
		},
		"side by side, of different heights": {
			grid("Fruit|||Cities\na|b||c|d\nApple|1||Seoul|9\n|||Busan|3"),
			[]string{"[S > Fruit] row 3 a: Apple / b: 1", "[S > Cities] row 3 c: Seoul / d: 9", "[S > Cities] row 4 c: Busan / d: 3"},
		},
		"side by side, of one height": {
			grid("a|b||c|d\nApple|1||Seoul|9"),
			[]string{"[S] row 2 a: Apple / b: 1", "[S > table 2] row 2 c: Seoul / d: 9"},
		},
		"side by side, with only words on the right": {
			grid("a|b||c|d\nApple|1||Kim|Seoul\nPear|2||Lee|Busan"),
			[]string{"[S] row 2 a: Apple / b: 1", "[S] row 3 a: Pear / b: 2", "[S > table 2] row 2 c: Kim / d: Seoul", "[S > table 2] row 3 c: Lee / d: Busan"},
		},
		"side by side, with ids on the right": {
			grid("a|b||c|d\nApple|1||17|Kim\nPear|2||40|Lee"),
			[]string{"[S] row 2 a: Apple / b: 1", "[S] row 3 a: Pear / b: 2", "[S > table 2] row 2 c: 17 / d: Kim", "[S > table 2] row 3 c: 40 / d: Lee"},
		},
		"side by side, with numbered figures on the right": {
			grid("a|b||c|d\nx|5||1|9\ny|6||2|4\nz|7||3|8"),
			[]string{"[S] row 2 a: x / b: 5", "[S] row 3 a: y / b: 6", "[S] row 4 a: z / b: 7",
				"[S > table 2] row 2 c: 1 / d: 9", "[S > table 2] row 3 c: 2 / d: 4", "[S > table 2] row 4 c: 3 / d: 8"},
		},
		"a spacer before words that do not tell rows apart": {
			grid("a|b||c|d\nApple|1||open|Kim\nPear|2||open|Lee"),
			[]string{"[S] row 2 a: Apple / b: 1 / c: open / d: Kim", "[S] row 3 a: Pear / b: 2 / c: open / d: Lee"},
		},
		"a title block": {
			grid("||!Water pump||!Type P\n!K-7||!Data sheet||!2019\n\n!a|!b|!c\nx|1|2"),
			[]string{"[S] row 5 a: x / b: 1 / c: 2", "[S] text 1 Water pump | Type P", "[S] text 2 K-7 | Data sheet | 2019"},
		},
		"two tables beside a long one": {
			grid("a|b||e|f\nx|1||p|1\n|||q|2\nc|d||r|3\ny|2||s|4"),
			[]string{"[S] row 2 a: x / b: 1", "[S > table 2] row 2 e: p / f: 1", "[S > table 2] row 3 e: q / f: 2",
				"[S > table 2] row 4 e: r / f: 3", "[S > table 2] row 5 e: s / f: 4", "[S > table 3] row 5 c: y / d: 2"},
		},
		"touching at a corner": {
			grid("a|b\nx|y\n||c|d\n||z|w"),
			[]string{"[S] row 2 a: x / b: y", "[S > table 2] row 4 c: z / d: w"},
		},
		"spacer columns and a remark in the margin": {
			grid("Region||Q1|Q2||Q3|Q4\nNorth||1|2||3|4||Ask Kim about this.\nSouth||5|6||7|8"),
			[]string{"[S] row 2 Region: North / Q1: 1 / Q2: 2 / Q3: 3 / Q4: 4", "[S] row 3 Region: South / Q1: 5 / Q2: 6 / Q3: 7 / Q4: 8",
				"[S] text 2 Ask Kim about this."},
		},
		"a numbered data sheet with no header": {
			grid("!Power\n1||Voltage|kV|high\n2||Phases||three\n!Site\n3||Place||indoors"),
			[]string{"[S] row 2 section: Power / column A: 1 / column C: Voltage / column D: kV / column E: high",
				"[S] row 3 section: Power / column A: 2 / column C: Phases / column E: three",
				"[S] row 5 section: Site / column A: 3 / column C: Place / column E: indoors"},
		},
		"a cover sheet": {grid("Made by Acme\nMade in May"), []string{"[S] text 1 Made by Acme", "[S] text 2 Made in May"}},
		"section labels": {
			grid("!Thing|!n\n!Fruit\nApple|1\n\nVegetables\nLeek|3\n\nTotal|4"),
			[]string{"[S] row 3 section: Fruit / Thing: Apple / n: 1", "[S] row 6 section: Vegetables / Thing: Leek / n: 3", "[S] row 8 Thing: Total / n: 4"},
		},
		"labels and values of several kinds": {
			grid("Buyer|Acme\nNumber|1042\nTerms|Net 30"),
			[]string{"[S] text 1 Buyer: Acme", "[S] text 2 Number: 1042", "[S] text 3 Terms: Net 30"},
		},
		"labels and numbers":    {grid("Rent|2000\nPower|80"), []string{"[S] text 1 Rent: 2000", "[S] text 2 Power: 80"}},
		"bold labels and words": {grid("!Buyer|Acme\n!Seller|Kim"), []string{"[S] text 1 Buyer: Acme", "[S] text 2 Seller: Kim"}},
		"common labels":         {grid("Name|Kim\nCity|Seoul"), []string{"[S] text 1 Name: Kim", "[S] text 2 City: Seoul"}},
		"a form around a table": {
			grid("Buyer:|Acme\na|b|c\nCup|4|2\n\nSigned:|Kim"),
			[]string{"[S] row 3 a: Cup / b: 4 / c: 2", "[S] text 1 Buyer: Acme", "[S] text 5 Signed: Kim"},
		},
		"no header": {
			grid("Kim|3|4\nLee|5|6"),
			[]string{"[S] row 1 column A: Kim / column B: 3 / column C: 4", "[S] row 2 column A: Lee / column B: 5 / column C: 6"},
		},
		"unnamed columns and a name used twice": {grid("|n|n\nx|1|2|late"), []string{"[S] row 2 column A: x / n: 1 / n (2): 2 / column D: late"}},
		"years for names":                       {grid("Region|2023|2024\nNorth|1|2"), []string{"[S] row 2 Region: North / 2023: 1 / 2024: 2"}},
		"one column":                            {grid("email\na@example.com"), []string{"[S] row 2 email: a@example.com"}},
		"merged headings, labels and amounts": {
			grid("Plan\nRegion|Sales||Budget\n|May|June\nNorth|1|2|900\nunseen|closed", "A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "D4:D5", "B5:C5"),
			[]string{"[S > Plan] row 4 Region: North / Sales May: 1 / Sales June: 2 / Budget: 900",
				"[S > Plan] row 5 Region: North / Sales May: closed / Sales June: closed / Budget (merged): 900, shared with Budget in row 4"},
		},
		"a year merged down, and an amount merged across": {
			grid("Year|a|b\n2024|1|2\n|30", "A2:A3", "B3:C3"),
			[]string{"[S] row 2 Year: 2024 / a: 1 / b: 2", "[S] row 3 Year: 2024 / a: 30 / b (merged): 30, shared with a in row 3"},
		},
		"merged headings over a spacer column": {
			grid("!Region|!Sales|||!Cost\n|!May|!June||!May|!June\nNorth|1|2||3|4", "A1:A2", "B1:C1", "E1:F1"),
			[]string{"[S] row 3 Region: North / Sales May: 1 / Sales June: 2 / Cost May: 3 / Cost June: 4"},
		},
		"records that are two rows high": {
			grid("a|b\nx|1\n\ny|2\n", "A2:A3", "B2:B3", "A4:A5", "B4:B5"),
			[]string{"[S] row 2 a: x / b: 1", "[S] row 4 a: y / b: 2"},
		},
	} {
		t.Run(name, func(t *testing.T) { book{sheet: c.sheet}.reads(t, c.want...) })
	}
}

func TestAPlainHeaderMayHoldFigures(t *testing.T) {
	for table, want := range map[string]string{
		"Region|2024\nNorth|10":          "Region: North / 2024: 10",
		"a|b|2024\nNorth|Kim|10":         "a: North / b: Kim / 2024: 10",
		"a|2020|2025\nNorth|10|11":       "a: North / 2020: 10 / 2025: 11",
		"a|2023|2024\nNorth|2000|2010":   "a: North / 2023: 2000 / 2024: 2010",
		"a|1|2|3\nBolt|10|20|30":         "a: Bolt / 1: 10 / 2: 20 / 3: 30",
		"a|Done|Pending\nKim|most|a few": "a: Kim / Done: most / Pending: a few",
	} {
		book{sheet: grid(table)}.reads(t, "[S] row 2 "+want)
	}
}

func TestASpacerColumnDoesNotSplitATable(t *testing.T) {
	for _, table := range []string{
		"Name|Q1|Q2||Total|Comment\nKim|1|2||3|good\nLee|4|5||9|late\nMay|6|7||13|new",
		"Name|Q1|Q2||Total|Comment\nKim|1|2||3|good\nLee|4|5||9\nMay|6|7||13",
		"Name|Q1|Q2||Summe|Hinweis\nKim|1|2||3|gut\nLee|4|5||9|neu",
		"Name|Q1|Q2||Owner|Next step\nKim|1|2||Ann|call\nLee|4|5||Bob|write",
		"Name|Q1|Q2||Due|Days\nKim|1|2||2024-05-01|3\nLee|4|5||2024-06-01|8",
		"Name|Q1|Q2||Comments|Total\nKim|1|2||good|3\nLee|4|5||late|9",
		"Name|Q1||Grand total|Comment\nKim|1||3|good\nLee|4||9|late",
		"Name|Q1||Bonus|Why\nKim|1||30|good\nLee|4||9|late",
		"Name|Q1||Rank|Comment\nKim|9||1|good\nLee|7||2|late\nMay|4||3|new",
	} {
		header, body, _ := strings.Cut(table, "\n")
		for _, header := range []string{header, "!" + strings.ReplaceAll(header, "|", "|!")} {
			got := describe(ReadXLSX(t.Context(), book{sheet: grid(header + "\n" + body)}.zip(t), nil))
			if len(got) != strings.Count(table, "\n") || !strings.HasPrefix(got[0], "[S] row 2 Name: Kim") {
				t.Errorf("%s gave %q", header, got)
			}
		}
	}
}

func TestADefinedTableNeedsNoGuess(t *testing.T) {
	book{sheet: grid("Rates\n1|2|c|d\n3|4|x|5\n\nsix"), table: `ref="A2:B5"`}.reads(t,
		"[S > Rates] row 3 1: 3 / 2: 4", "[S > Rates] row 5 1: six", "[S > table 2] row 3 c: x / d: 5")
}
