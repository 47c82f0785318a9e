package sheet

import (
	"strings"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
)

func TestTextStaysTextInASheet(t *testing.T) {
	for value, want := range map[string]string{
		`"=SUM(A1)"`: "'=SUM(A1)", `"+82 2"`: "'+82 2", `"-x"`: "'-x", `"@x"`: "'@x", `" =1"`: "' =1", `"\t1"`: "'\t1", `"＝1"`: "'＝1",
		`"00123"`: "'00123", `"4111111111111111"`: "'4111111111111111", `"1E5"`: "'1E5", `12345678901234567890`: "'12345678901234567890",
		`"1.10"`: "'1.10", `"01.5"`: "'01.5", `"3/4"`: "'3/4", `"1-2"`: "'1-2", `"2024-05-31"`: "2024-05-31",
		`"a=b"`: "a=b", `"120"`: "120", `"0.5"`: "0.5", `-3.50`: "-3.50", `null`: "", `true`: "true", `["=1"]`: `["=1"]`,
	} {
		if got := cellOf([]byte(value)); got != want {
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
	sheet := NewCSVWriter()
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
