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
	if got := describe(ReadCSV(text)); !matches(got, want) {
		t.Errorf("%.200q:\n got %.300q\nwant %q", text, got, want)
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
	readsCSV(t, "a,b\n", "error: empty: no rows under a header")
}
