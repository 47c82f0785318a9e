package content

import (
	"errors"
	"strings"
	"testing"
)

// table reads rows like "#Region^|Sales>". A # marks a header row, a * a label, and each > or ^
// makes a cell span one more column or row.
func table(lines ...string) (rows []Row) {
	for y, line := range lines {
		line, header := strings.CutPrefix(line, "#")
		row := Row{Header: header, First: y + 1, Last: y + 1}
		for text := range strings.SplitSeq(line, "|") {
			row.Cells = append(row.Cells, Cell{
				Text: strings.Trim(text, "*>^"), Label: strings.HasPrefix(text, "*"),
				Columns: 1 + strings.Count(text, ">"), Rows: 1 + strings.Count(text, "^"),
			})
		}
		rows = append(rows, row)
	}
	return rows
}

// written returns tables with " / " between lines, and "=" for a rule.
func written(tables ...[]Row) (string, error) {
	var b Builder
	b.Start(Segment{})
	for _, rows := range tables {
		b.AddTable(rows)
	}
	var lines []string
	for _, block := range b.Segments[0].Blocks {
		text, _, ruled := strings.Cut(block.Text, "\n|---")
		if lines = append(lines, text); ruled {
			lines = append(lines, "=")
		}
	}
	return strings.Join(lines, " / "), b.Err
}

func writes(t *testing.T, want string, tables ...[]Row) {
	t.Helper()
	if got, err := written(tables...); got != want || err != nil {
		t.Errorf("\n got %s (%v)\nwant %s", got, err, want)
	}
}

func TestAValueStaysUnderItsColumn(t *testing.T) {
	writes(t, "| Year | Month | Sales | / = / | Total | Total | 70 | / | | May | |", table("Year|Month|Sales", "Total>|70", "|May"))
	writes(t, "| A | B | / = / | x | 1 | / | x | 2 |", table("A|B", "x^^^|1", "2"))
	writes(t, "Prices / | A | B | / = / | Fruit | | / | x | 1 |", table("Prices>>>>", "|", "A|B", "Fruit>>>", "x|1"))
	writes(t, "Prices / | A | B | / = / | x | 1 |", table("Prices|", "#A|B", "x|1"))
	writes(t, "one / two", table("one", "two"))
	writes(t, `| a\|b | c d |`, []Row{{Cells: []Cell{{Text: "a|b"}, {Text: "c\n d"}}}})
}

func TestHeadingsThatWereNeverMergedAreJoinedToo(t *testing.T) {
	const want = "| Region | Sales May | Sales June | / = / | North | 60 | 70 |"
	writes(t, want, table("Region|Sales|", "|May|June", "North|60|70"))
	writes(t, want, table("|Sales|", "Region|May|June", "North|60|70"))
	writes(t, want, table("Region|Sales|Sales", "|May|June", "North|60|70"))
	writes(t, "Sales / | Region | May | June | / = / | North | 60 | 70 |", table("Sales||", "Region|May|June", "North|60|70"))
	t.Log("but a column may just have no name")
	writes(t, "| Item | Price | | / = / | Tea | 3 | new | / | Milk | 2 | |", table("Item|Price|", "Tea|3|new", "Milk|2|"))
	writes(t, "| Age | Name | | / = / | 40 | Ann | Lee | / | 30 | Bob | Ray |", table("Age|Name|", "40|Ann|Lee", "30|Bob|Ray"))
}

func TestHeadingsOfSeveralRowsAreJoined(t *testing.T) {
	const want = "| Region | Sales May | Sales June | / = / | North | 60 | 70 |"
	writes(t, want, table("Region^|Sales>", "May|June", "North|60|70"))
	writes(t, want, table("Region|Sales>", "|May|June", "North|60|70"))
	writes(t, want, table("|Sales>", "Region|May|June", "North|60|70"))
	writes(t, want, table("#Region|Sales|Sales", "#|May|June", "North|60|70"))
	writes(t, "| Region Name | Sales May | Sales June | / = / | North | 60 | 70 |", table("Region|Sales>", "Name|May|June", "North|60|70"))
	writes(t, "| 지역 이름 | 매출 5월 | 매출 2024 | / = / | 북부 | 60 | 70 |", table("지역|매출>", "이름|5월|2024", "북부|60|70"))
	writes(t, "| Team Name | Lead First | Lead Last | / = / | Red | Ann | Lee |", table("*Team|*Lead>", "*Name|*First|*Last", "Red|Ann|Lee"))
	writes(t, "| Who Name | Who City | Sales EUR | / = / | Ann | Rome | 3 | / | Bob | Oslo | 4 |", table("Who>|Sales", "Name|City|EUR", "Ann|Rome|3", "Bob|Oslo|4"))
	writes(t, "| Buyer Name | Buyer City | Seller Name | Seller City | / = / | a | b | c | d |", table("Buyer>|Seller>", "Name|City|Name|City", "a|b|c|d"))
	writes(t, "| R | Sales 2023 H1 | Sales 2023 H2 | Sales 2024 H1 | Sales 2024 H2 | / = / | N | 1 | 2 | 3 | 4 |",
		table("R^^|Sales>>>", "2023>|2024>", "H1|H2|H1|H2", "N|1|2|3|4"))
}

func TestARowOfDataIsNeverTakenIntoTheHeader(t *testing.T) {
	for _, lines := range [][]string{
		{"Name>|Age", "John|Smith|42", "Ann|Lee|30"},
		{"Name>|City", "John|Smith|Paris", "Ann|Lee|Rome"},
		{"Name>|Born", "John|Smith|1984", "Ann|Lee|1990"},
		{"Name>|Note", "John|Smith|", "Ann|Lee|vip"},
		{"Name>|Address>", "John|Smith|Mill Road|Leeds", "Ann|Lee|High Street|York"},
		{"Item|Price>", "Tea|n/a|TBD", "Milk|3|4"},
		{"Item|Price>", "|3|4", "Milk|5|6"},
		{"#A|B", "#x|y", "#z|w"},
		{"#A|B", "#Total|70", "z|w"},
		{"#A|B", "#Fruit>", "z|w"},
	} {
		got, _ := written(table(lines...))
		if _, body, _ := strings.Cut(got, "="); strings.Count(body, " / ") != 2 {
			t.Errorf("%q gave %s", lines, got)
		}
	}
}

func TestPairsOfLabelAndValueHaveNoHeader(t *testing.T) {
	writes(t, "| Name | Acme | / | Plan | annual |", table("*Name|Acme", "*Plan|annual"))
	writes(t, "| Name: | Acme | / | Plan: | annual |", table("Name:|Acme", "Plan:|annual"))
	writes(t, "| Rent | $900 | / | Gas | $40 |", table("Rent|$900", "Gas|$40"))
	writes(t, "| a | b | c | d | / | e | f | g | h |", table("*a|b|*c|d", "*e|f|*g|h"))
	prices := table("Item|Price", "a|1", "b|2", "c|3")
	prices[0].NoHeader = true
	writes(t, "| Item | Price | / = / | a | 1 | / | b | 2 | / | c | 3 |", prices)
	writes(t, "| Item | 2024 | / = / | Gas | 40 |", table("Item|2024", "Gas|40"))
	writes(t, "| A | B | / = / | x | y | / | Column 1 | Column 2 | / = / | Rent | 900 |", table("A|B", "x|y"), table("Rent|900"))
}

func TestCellsThatHoldParagraphsAndTables(t *testing.T) {
	text := func(texts ...string) (c Cell) {
		for _, s := range texts {
			c.Parts = append(c.Parts, Part{Block: Block{Text: strings.TrimLeft(s, "#"), Level: strings.Count(s, "#")}})
		}
		return c
	}
	row := func(cells ...Cell) Row { return Row{Cells: cells} }
	sizes := Cell{Parts: []Part{{Table: table("Size|Price", "S|3", "M|4")}}}

	writes(t, "| Item | Unit price | / = / | 10; 200 | Size: S, Price: 3; Size: M, Price: 4 |",
		[]Row{row(text("Item"), text("Unit", "price")), row(text("10", "200"), sizes)})
	writes(t, "Menu / | Size | Price | / = / | S | 3 | / | M | 4 |", []Row{row(text("Menu"), sizes)})
	writes(t, "Logo / Help / Links / News / Today", []Row{row(text("Logo"), text("Help")), row(text("Links"), text("#News", "Today"))})
	writes(t, "a / b / c", []Row{row(text("a", "b"), text("c"))})
	writes(t, "Order / Thanks / | Tea | 3 | / | Milk | 4 |",
		[]Row{row(text("#Order", "Thanks")), row(text("Tea"), text("3")), row(text("Milk"), text("4"))})
}

func TestSpansCannotMultiplyWithoutBound(t *testing.T) {
	wide := Row{Cells: make([]Cell, 1000)}
	if _, err := written([]Row{{Cells: []Cell{{Text: "a", Columns: 1 << 30}, {Text: "b"}}}}); !errors.Is(err, errTooManyCells) {
		t.Errorf("a vast span gave %v", err)
	}
	if _, err := written(append(table("A|B", "x|y"), append(make([]Row, 20_000), wide)...)); !errors.Is(err, errTooManyCells) {
		t.Errorf("a wide row under many short ones gave %v", err)
	}
	long := Row{Cells: []Cell{{Text: "a"}, {Text: strings.Repeat("x", 1<<20), Columns: 999}}}
	if _, err := written([]Row{long, wide}); !errors.Is(err, ErrTooMuchText) {
		t.Errorf("a long text in a wide cell gave %v", err)
	}
}

func TestABuilderKeepsItsFirstError(t *testing.T) {
	var b Builder
	b.Start(Segment{Rows: true})
	for _, text := range []string{"kept", " \n", strings.Repeat("x", 5<<20), "late"} {
		b.Add(Block{Text: text})
	}
	if len(b.Segments[0].Blocks) != 1 || !errors.Is(b.Err, ErrRowTooLarge) {
		t.Errorf("got %d blocks and %v", len(b.Segments[0].Blocks), b.Err)
	}
}
