package sheet

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
)

func TestTextStaysTextInASheet(t *testing.T) {
	for value, want := range map[string]string{
		`"=SUM(A1)"`: "'=SUM(A1)", `"+82 2"`: "'+82 2", `"-x"`: "'-x", `"@x"`: "'@x", `" =1"`: "' =1", `"\t1"`: "'\t1", `"＝1"`: "'＝1",
		`"00123"`: "'00123", `"4111111111111111"`: "'4111111111111111", `"1E5"`: "'1E5", `12345678901234567890`: "'12345678901234567890",
		`"1.10"`: "'1.10", `"01.5"`: "'01.5", `"3/4"`: "'3/4", `"1-2"`: "'1-2", `"2024-05-31"`: "2024-05-31",
		`"a=b"`: "a=b", `"120"`: "120", `"0.5"`: "0.5", `-3.50`: "-3.50", `null`: "", `true`: "true", `["=1"]`: `["=1"]`,
	} {
		if got := csvText(valueOf([]byte(value))); got != want {
			t.Errorf("%s is written %q, want %q", value, got, want)
		}
	}
}

func TestSheetHasAColumnForEveryField(t *testing.T) {
	rows := []blackboard.Entry{
		{ID: 1, Kind: "row", Text: "=1", Data: []byte(`{"z":1,"text":"a,\"b\"\nc"}`)},
		{ID: 2, Kind: "row", Data: []byte(`{"=h":2,"z":3}`)},
		{ID: 3, Kind: "row", Data: []byte(`[1]`)},
	}
	var out strings.Builder
	sheet := NewCSVWriter(nil)
	for _, e := range rows {
		must(t, sheet.AddColumns(e, "@a.md"))
	}
	must(t, sheet.Begin(&out))
	for _, e := range rows {
		must(t, sheet.Write(e, "@a.md"))
	}
	must(t, sheet.End())
	const want = "id,kind,source,text,z,data.text,'=h,data\n" +
		"e1,row,'@a.md,'=1,1,\"a,\"\"b\"\"\nc\",,\ne2,row,'@a.md,,3,,2,\ne3,row,'@a.md,,,,,[1]\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestAWorkbookHasTypedCellsAndReadsBack(t *testing.T) {
	const text, numeric, truth = excelize.CellTypeInlineString, excelize.CellTypeUnset, excelize.CellTypeBool
	cases := []struct {
		json, want string
		typed      excelize.CellType
	}{
		{`"=1+1"`, "=1+1", text}, {`"00123"`, "00123", text}, {`"1E5"`, "1E5", text}, {`"2024-05-31"`, "2024-05-31", text},
		{`"  a <&> "`, "  a <&> ", text}, {`"_x0041_x0042_"`, "_x0041_x0042_", text}, {`"\u0001_x0041\u001b\r\n😀"`, "\x01_x0041\x1b\r\n😀", text},
		{`"\ufdd0x0041\ufdd0"`, "\ufdd0x0041\ufdd0", text}, {`"_x005F_"`, "_x005F_", text},
		{`[1]`, "[1]", text}, {`12345678901234567`, "12345678901234567", text}, {`1e999`, "1e999", text},
		{`-3.5`, "-3.5", numeric}, {`0`, "0", numeric}, {`123456789012345`, "123456789012345", numeric}, {`true`, "TRUE", truth},
	}
	table := blackboard.Table{Columns: []string{"=v", "nothing"}}
	for _, c := range cases {
		table.Rows = append(table.Rows, []json.RawMessage{[]byte(c.json), []byte("null")})
	}
	var out strings.Builder
	must(t, NewXLSXWriter().WriteTable(&out, table))

	d, err := ReadXLSX(t.Context(), out.String(), nil)
	must(t, err)
	file, err := excelize.OpenReader(strings.NewReader(out.String()))
	must(t, err)
	for i, c := range cases {
		if got := rowtext.Parse(d.Segments[0].Blocks[i].Text); len(got) != 1 || got[0] != (rowtext.Cell{Name: "=v", Value: c.want}) {
			t.Errorf("%s reads back as %q", c.json, got)
		}
		if typed, err := file.GetCellType("Sheet1", place{i + 2, 0}.String()); err != nil || typed != c.typed {
			t.Errorf("%s has type %v, %v; want %v", c.json, typed, err, c.typed)
		}
	}
}

func TestAnUnfinishedWorkbookLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var out strings.Builder
	w, e := NewXLSXWriter(), blackboard.Entry{ID: 1, Text: strings.Repeat("a", 30_000)}
	must(t, w.Begin(&out))
	for range excelize.StreamChunkSize/len(e.Text) + 10 { // past which excelize would use a file
		must(t, w.Write(e, ""))
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 || out.Len() > 0 {
		t.Errorf("left %v and wrote %d bytes; %v", left, out.Len(), err)
	}
}

func TestWhatAWorkbookCannotHoldIsAnError(t *testing.T) {
	refused := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want+"; use the format csv") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w := NewXLSXWriter()
	must(t, w.AddColumns(blackboard.Entry{ID: 1, Text: strings.Repeat("칠", 32_767)}, ""))
	refused(w.AddColumns(blackboard.Entry{ID: 2, Text: strings.Repeat("😀", 16_384)}, ""), "entry e2 has a text of 32768 characters, and a cell holds 32767")
	refused(w.AddColumns(blackboard.Entry{ID: 2, Text: strings.Repeat("\x01", 5000)}, ""), "entry e2 has a text of 35000 characters, and a cell holds 32767")

	w = newWriter(&xlsxFormat{checked: 1_048_574})
	must(t, w.AddColumns(blackboard.Entry{ID: 3}, ""))
	refused(w.AddColumns(blackboard.Entry{ID: 4}, ""), "entry e4 is past the 1048576 rows of a sheet")

	long := blackboard.Table{Columns: []string{"a"}, Rows: [][]json.RawMessage{{[]byte(`"` + strings.Repeat("a", 40_000) + `"`)}}}
	refused(NewXLSXWriter().WriteTable(io.Discard, long), "row 1 of the result has a text of 40000 characters, and a cell holds 32767")
}
