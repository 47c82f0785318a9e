package documents

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryRowOfALongTableIsWholeAndBeneathItsHeader(t *testing.T) {
	const wide = "A long note. "
	for _, test := range []struct{ source, header, row, closing string }{
		{"a.md", "| Item | Wholesale |\n|---|--:|\n", "| Part%03d | 5 |\n", ""},
		{"a.md", "Item | Wholesale\n--- | ---\n", "Part%03d | 5\n", ""},
		{"a.md", "> | Item | Wholesale |\n> |---|---|\n", "> | Part%03d | 5 |\n", ""},
		{"a.md", "| Item | Price | |\n|---|---|---|\n| | Wholesale | Retail |\n", "| Part%03d | 5 | 6 |\n", ""},
		{"a.md", "| Item | Wholesale | Note |\n|---|---|---|\n", "| Part%03d | 5 | " + strings.Repeat(wide, 100) + "|\n", ""},
		{"a.md", "<table>\n<tr><th>Item</th><th>Wholesale</th></tr>\n", "<tr>\n<td>Part%03d</td>\n<td>5</td>\n</tr>\n", "</table>\n"},
		{"a.md", "<table><tr><th>Item</th><th>Wholesale</th></tr>", "<tr><td>Part%03d</td><td>5 a piece</td></tr>", "</table>\n"},
		{"a.rst", "Item     Wholesale\n=======  =========\n", "Part%03d  5\n", "=======  =========\n"},
		{"a.rst", "| Item    | Wholesale |\n+=========+===========+\n", "| Part%03d | 5         |\n", "+---------+-----------+\n"},
		{"a.adoc", "|===\n|Item |Wholesale\n", "\n|Part%03d\n|5\n", "|===\n"},
		{"a.txt", " Item    | Wholesale\n---------+----------\n", " Part%03d | 5\n", ""},
		{"a.txt", "Item\tWholesale\n", "Part%03d\t5\n", ""},
		{"a.txt", "Wholesale\t2023\t% off\n", "Part%03d\t5\t6\n", "Short\t5\n"},
		{"a.txt", "Item,Wholesale\n", "Part%03d,5\n", ""},
		{"a.txt", "Item|Wholesale\n", "Part%03d|5\n", ""},
		{"a.txt", "        Item  Wholesale\n", "0    Part%03d          5\n", ""},
		{"a.txt", "Item     Wholesale\n------------------\n", "Part%03d  five\n", ""},
		{"a.txt", "│ Item    │ Wholesale │\n├─────────┼───────────┤\n", "│ Part%03d │ 5         │\n", "└─────────┴───────────┘\n"},
		{"a.txt", "NAME     WHOLESALE\n", "Part%03d  Yes\n", ""},
		{"a.txt", "Item,Wholesale\n", "\"Part%03d, red\",5\n", ""},
		{"a.md", "| Wholesale |\n|---|\n", "| Part%03d |\n", ""},
		{"a.md", "<TABLE>\n<TR><TH>Item</TH><TH>Wholesale</TH></TR>\n", "<TR>\n<TD>Part%03d</TD>\n</TR>\n", "</TABLE>\n"},
		{"a.md", "| Item | Wholesale |  |\n|---|---|---|\n", "| Part%03d | 5 | 6 |\n", ""},
		{"a.md", "| Item | Wholesale |\n| --- | --- |\n", "| Part%03d | 5 |\n", ""},
	} {
		text := "Prices.\n\n" + test.header
		for i := range 300 {
			text += fmt.Sprintf(test.row, i)
		}
		text += test.closing + "\n" + strings.Repeat("Afterwards. ", 75)
		entries, rows := Split(test.source, text, 0), 0
		for _, e := range entries {
			for i := range 300 {
				if strings.Contains(e.Text, strings.TrimSpace(fmt.Sprintf(test.row, i))) && strings.Count(e.Text, strings.TrimSpace(test.header)) == 1 {
					rows++
				}
			}
		}
		if last := entries[len(entries)-1]; rows != 300 || strings.Contains(last.Text, "Wholesale") {
			t.Errorf("%q: %d rows are whole and beneath their header, and the last passage is %.80q", test.header, rows, last.Text)
		}
		if err := checkSplit(test.source, text, chunkBytes); err != nil {
			t.Errorf("%q: %.300v", test.header, err)
		}
	}
}

func TestOtherTextHasNoHeader(t *testing.T) {
	for _, line := range []string{"%d.\tThe rent is due.\n", "\tstep(%d)\n", "%d\tKim\n", "First, we saw it.  Then, on day %d, we left.\n", "Name:\tKim %d\n", "2024-05-31T09:00:00Z | ERROR | payment %d failed\n", "Alice\tWe will not refund %d.\n", " po/a%d.po | 2 +-\n", "2014, Bill <b%d@example.com>\n", "cat f%d | sort | uniq -c | awk '{ print $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12 }'\n"} {
		if text := lines(100, line); len(findTables(text)) > 0 {
			t.Errorf("%q was taken for a table", line)
		}
	}
}

func TestADataRowIsNotTakenForAHeader(t *testing.T) {
	for _, start := range []string{
		"| Name | Q1 | Q2 |\n|---|---|---|\n| Bo | 1 | 2 |\n| Once | 5 | 6 |\n| --- | --- | --- |\n",
		"| Name | Status | Status |\n|---|---|---|\n| Once | approved | paid |\n",
		"| Once | B | C |\n|-|-|-|\n| 1 | 2 | 3 |\n| Name | Q1 | Q2 |\n|-|-|-|\n",
	} {
		for _, e := range Split("a.md", start+lines(200, "| Row | %d | 2 |\n"), 0)[1:] {
			if !strings.HasPrefix(e.Text, "| Name |") || strings.Contains(e.Text, "Once") {
				t.Errorf("%q gave %.80q", start, e.Text)
			}
		}
	}
}

func TestATableThatFollowsAnotherHasItsOwnHeader(t *testing.T) {
	page := ""
	for _, name := range []string{"Wholesale", "Retail"} {
		page += "<table><tr><th>Item<th>" + name + strings.Repeat("<tr><td>Part<td>"+name[:1]+"1", 200) + "</table>"
	}
	for _, passage := range describe(t, "a.html", page, Encoding{}) {
		if strings.Contains(passage, "W1") != strings.Contains(passage, "Wholesale") || strings.Contains(passage, "R1") && !strings.Contains(passage, "Retail") {
			t.Errorf("got %.200q", passage)
		}
	}
}
