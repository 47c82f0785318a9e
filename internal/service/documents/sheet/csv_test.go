package sheet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// describe returns what a reader gave: each block as "[titles] row N text" with " / " for
// line ends and "text" for "row" outside a table, then the notes, or else the error.
func describe(d content.Document, err error) (got []string) {
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	for _, s := range d.Segments {
		place := "text"
		if s.Rows {
			place = "row"
		}
		if len(s.Titles) > 0 {
			place = fmt.Sprintf("[%s] %s", strings.Join(s.Titles, " > "), place)
		}
		for _, b := range s.Blocks {
			got = append(got, fmt.Sprintf("%s %d %s", place, b.First, strings.ReplaceAll(b.Text, "\n", " / ")))
		}
	}
	return slices.Concat(got, d.LeftOut, d.Unreadable)
}

// matches reports whether got is as wanted. A want that ends in "…" is only its start.
func matches(got, want []string) bool {
	return slices.EqualFunc(got, want, func(got, want string) bool {
		start, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, start)
	})
}

func readsCSV(t *testing.T, text string, want ...string) {
	t.Helper()
	if got := describe(ReadCSV(text, nil)); !matches(got, want) {
		t.Errorf("%.200q:\n got %.300q\nwant %q", text, got, want)
	}
}

func TestARowPastTheLimitsIsNamed(t *testing.T) {
	for _, row := range []string{
		strings.Repeat("1,", maxRowCells+1), strings.Repeat(",", 2*maxRowSeparators), `"` + strings.Repeat("a", maxRowBytes+10_000),
	} {
		_, err := ReadCSV("a,b\n1,2\n\n"+row+"\n3,4\n", nil)
		if err == nil || !strings.HasPrefix(err.Error(), "line 4: the row has more than 65536 cells or 4 MiB") {
			t.Errorf("%.10q: %v", row, err)
		}
	}
}

func TestATableGivesTheSameRowsHoweverItWasSaved(t *testing.T) {
	clean := "name,price,note\nCafé,\"1,5\",\"two\nlines\"\n칠판,2,\n"
	for _, saved := range []string{
		clean,
		"name;price;note\nCafé;1,5;\"two\nlines\"\n칠판;2;\n;;\n\n",
		"name\tprice\tnote\nCafé\t1,5\t\"two\nlines\"\n칠판\t2\n",
		"name|price|note\nCafé|1,5|\"two\nlines\"\n칠판|2|",
		"name, price, note,,\nCafé, \"1,5\", \"two\nlines\",,\n칠판, 2,,,\n",
		",name,price,note\n,Café,\"1,5\",\"two\nlines\"\n,칠판,2,\n",
	} {
		readsCSV(t, saved, "row 2 name: Café / price: 1,5 / note: two / lines", "row 3 name: 칠판 / price: 2")
	}
}

func TestATitleAboveTheHeaderIsLeftOutAndRowsKeepTheirNumbers(t *testing.T) {
	for _, title := range []string{"Prices\n\n", "Prices;;\n;;\n", "Prices, May\nby Kim, Lee\n", "Exported:;May\n\n", "sep=;\nPrices\n"} {
		readsCSV(t, title+"a;b;c\n\n1;2;3\n", "row 5 a: 1 / b: 2 / c: 3", "what stands above the header, which is row 3")
	}
}

func TestARowOfHeadingsIsNotTakenForTheHeader(t *testing.T) {
	for _, above := range []string{"Details,,Values\n", "Prices,,2024-05-31\n", ",,Prices\n"} {
		readsCSV(t, above+"id,name,amount\n1,Acme,12\n", "error: row 2 has a value in column 2, which the header in row 1 does not name…")
	}
	readsCSV(t, ",name\n0,Acme\n", "row 2 0 / name: Acme")
	readsCSV(t, "id,,name\n1,,Acme\n", "row 2 id: 1 / name: Acme")
}

func TestOddTables(t *testing.T) {
	readsCSV(t, "note\none; two\nthree\n", "row 2 note: one; two", "row 3 note: three")
	readsCSV(t, "item\tn\n5\" disk\t1\n", `row 2 item: 5" disk / n: 1`)
	readsCSV(t, "a,b\n1,2\n3,4,5\n", "error: row 3 has 3 cells, but the header in row 1 names 2…")
	readsCSV(t, "a,b\n1,\"open\n2,3\n", `error: line 2: a cell that opens with "…`)
	readsCSV(t, "\"a,b\n1,2\n", `error: line 1: a cell that opens with "…`)
	readsCSV(t, "a,b\n5\" disk,\"two\nlines\"\n", `error: line 2: a cell that opens with "…`)
	readsCSV(t, "a,b\n", "error: empty: no rows under a header")
}

func TestHeadingsOfSeveralRowsAreJoined(t *testing.T) {
	const both = "Region: North / Sales May: 1 / Sales June: 2 / Cost May: 3 / Cost June: 4"
	for _, header := range []string{
		"Region,Sales,,Cost,\n,May,June,May,June",
		",Sales,,Cost,\nRegion,May,June,May,June",
		"Region,Sales,,Cost\n,May,June,May,June",
		"Region,Sales,Sales,Cost,Cost\n,May,June,May,June",
		"Region,Sales,Sales,Cost,Cost\nRegion,May,June,May,June",
	} {
		readsCSV(t, header+"\nNorth,1,2,3,4\n", "row 3 "+both)
		readsCSV(t, "Report,,,,\n"+header+"\nNorth,1,2,3,4\n", "row 4 "+both, "what stands above the header, which is row 2")
	}
	readsCSV(t, ",Sales,Sales,Cost,Cost\n,May,June,May,June\nRegion,,,,\nNorth,1,2,3,4\nSouth,5,6,7,8\n", "row 4 "+both, "row 5 Region: South…")
	for text, want := range map[string]string{
		"Region,Staff,Sales,\n,,May,June\nNorth,3,10,70":             "Region: North / Staff: 3 / Sales May: 10 / Sales June: 70",
		",,Sales,\nRegion,Staff,May,June\nNorth,3,10,70":             "Region: North / Staff: 3 / Sales May: 10 / Sales June: 70",
		"Item,,Sales,\nName,Code,May,June\nCup,C,1,2":                "Item Name: Cup / Item Code: C / Sales May: 1 / Sales June: 2",
		"Sales,Sales\nMay,June\n10,70":                               "Sales May: 10 / Sales June: 70",
		"Region,Sales,\n,2023,2024\nNorth,10,70":                     "Region: North / Sales 2023: 10 / Sales 2024: 70",
		"Region,2023,,2024,\n,H1,H2,H1,H2\nNorth,1,2,3,4":            "Region: North / 2023 H1: 1 / 2023 H2: 2 / 2024 H1: 3 / 2024 H2: 4",
		"Name,Address,\n,Street,City\nKim,Main St,Seoul":             "Name: Kim / Address Street: Main St / Address City: Seoul",
		"Region,Sales,,,,\n,a,b,c,d,e\nNorth,1,,,,5":                 "Region: North / Sales a: 1 / Sales e: 5",
		"Region,Sales,,Total\n,May,June,\nNorth,1,2,3":               "Region: North / Sales May: 1 / Sales June: 2 / Total: 3",
		",A,,B,,\nid,x,y,x,y,Notes\nk,1,2,3,4,fine":                  "id: k / A x: 1 / A y: 2 / B x: 3 / B y: 4 / Notes: fine",
		"A,,B,,,\nx,y,x,y,z,w\n1,2,3,4,5,6":                          "A x: 1 / A y: 2 / B x: 3 / B y: 4 / B z: 5 / B w: 6",
		"Region,Sales,\n,May,June\nNorth,\"1,200\",n/a\nSouth,$3,4%": "Region: North / Sales May: 1,200 / Sales June: n/a",
	} {
		if got := describe(ReadCSV(text, nil)); got[0] != "row 3 "+want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
	readsCSV(t, "id,2023,,,,2024,,,\n,A,,B,,A,,B,\n,x,y,x,y,x,y,x,y\nk,1,2,3,4,5,6,7,8\n",
		"row 4 id: k / 2023 A x: 1 / 2023 A y: 2 / 2023 B x: 3 / 2023 B y: 4 / 2024 A x: 5 / 2024 A y: 6 / 2024 B x: 7 / 2024 B y: 8")
}

func TestDataAndTitlesAreNotTakenForHeadings(t *testing.T) {
	readsCSV(t, "id,n,n\n,1,2\nb,3,4\n", "row 2 n: 1 / n (2): 2", "row 3 id: b / n: 3 / n (2): 4")
	readsCSV(t, "id,tag,tag\n,x,y\nb,z,w\n", "row 2 tag: x / tag (2): y", "row 3 id: b / tag: z / tag (2): w")
	readsCSV(t, "id,mass,price\n,kg,EUR\nb,3,4\n", "row 2 mass: kg / price: EUR", "row 3 id: b / mass: 3 / price: 4")
	readsCSV(t, "Report,,,,\nid,x,y,x,y\nk,1,2,3,4\n", "row 3 id: k / x: 1 / y: 2 / x (2): 3 / y (2): 4", "what stands above…")
	readsCSV(t, ",Report,,,\nid,a,b,c,d\nk,1,2,3,4\n", "row 3 id: k / a: 1 / b: 2 / c: 3 / d: 4", "what stands above…")
	readsCSV(t, "id,n,\n,1,2\nb,3,4\n", "error: row 2 has 3 cells, but the header in row 1 names 2…")
	readsCSV(t, "By,,Kim,,,\nid,x,y,x,y,z\na,b,c,d,e,f\n", "error: row 2 repeats its names, and row 1 may be a title or their headings…")
}

func TestAFenceAroundATableIsNoRow(t *testing.T) {
	readsCSV(t, "```csv\na,b\n1,2\n```\n", "row 3 a: 1 / b: 2")
	readsCSV(t, "```\na\n1\n```", "row 3 a: 1")
	readsCSV(t, "Sure, here:\n\n```csv\na;b\n1;2\n```\nAnything else?\n", "row 5 a: 1 / b: 2", "what stands outside the Markdown code fence")
	readsCSV(t, "a,b\n1,\"x\n```\ny\n```\n\"\n", "row 2 a: 1 / b: x / ``` / y / ```")
	readsCSV(t, "```\na,b\n1,2\n```\n```\nc,d\n3,4\n```\n", "error: holds several Markdown code fences…")
}

func TestASecondTableHasItsOwnNames(t *testing.T) {
	const first, note = "Region,Sales\nNorth,10\nSouth,20\n", "which is read as the header of another table"
	north, south := "row 2 Region: North / Sales: 10", "row 3 Region: South / Sales: 20"
	readsCSV(t, first+"\nThing,Cost\nRent,9\n", north, south, "[table 2] row 6 Thing: Rent / Cost: 9", "row 5, "+note)
	readsCSV(t, first+",\nCosts,\nThing,Payer\nRent,Kim\n", north, south, "[Costs] row 7 Thing: Rent / Payer: Kim", "row 6, "+note)
	readsCSV(t, first+"\na,b,c,d\n1,2,3,4\n5,6,7,8\n5,6,7,8\n", north, south, "[table 2] row 6 a: 1…", "[table 2] row 7…", "[table 2] row 8…", "row 5, "+note)
	readsCSV(t, "Name,City\nKim,Seoul\n\nName,Pet\nKim,cat\n", "row 2 Name: Kim / City: Seoul", "[table 2] row 5 Name: Kim / Pet: cat", "row 4, "+note)

	readsCSV(t, first+"\nWest,n/a\nEast,5\n", north, south, "row 5 Region: West / Sales: n/a", "row 6 Region: East / Sales: 5")
	readsCSV(t, "a,b,c\nx,1,y\n\np,,q\nr,n/a,\nt,2,u\n", "row 2…", "row 4 a: p / c: q", "row 5…", "row 6…")
	readsCSV(t, "a,b\n\nx,1\n\ny,two\n\nz,3\n", "row 3 a: x / b: 1", "row 5 a: y / b: two", "row 7 a: z / b: 3")
	readsCSV(t, "a,b\nKim,Clerk\n\nLee,Manager\nPark,Cook\n", "row 2 a: Kim / b: Clerk", "row 4 a: Lee / b: Manager", "row 5 a: Park / b: Cook",
		"the gap above row 4; if another table starts there, give it a file of its own")
	readsCSV(t, "a,b\nKim,Clerk\n\nPets\n\nc,d\nCat,Fish\n", "row 2…", "row 4…", "row 6…", "row 7…", "the gap above row 6; if…")
}

// checkSound fails unless every block has text, and stands in the order of its rows.
func checkSound(t *testing.T, d content.Document) {
	t.Helper()
	for _, s := range d.Segments {
		last := 0
		for _, b := range s.Blocks {
			if strings.TrimSpace(b.Text) == "" || b.First < max(last, 1) || s.Rows && b.First == last || b.Last != b.First {
				t.Errorf("%+v follows row %d", b, last)
			}
			last = b.First
		}
	}
}

func FuzzReadCSV(f *testing.F) {
	f.Add("T\n\na;b\n1;\"2\n3\"\n4\";5")
	f.Add("Region,Sales,,Cost,\n,May,June,May,June\nNorth,1,2,3,4\n\nT\nx,y\na,1\n")
	f.Add("```csv\n,A,A\n,x,y\nk,,\n1,2,3\n4,5,6\n```\n")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ReadCSV(text, nil); err == nil {
			checkSound(t, d)
		}
	})
}

func BenchmarkReadCSV(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		text := "id,name,day,amount,share\n" + strings.Repeat("17,Acme,2024-05-31,\"1,234.50\",5%\n", n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, err := ReadCSV(text, nil)
				must(b, err)
			}
		})
	}
}
