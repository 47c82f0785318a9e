package rowtext

import (
	"slices"
	"strings"
	"testing"
)

func TestARowIsReadBackAsItWasWritten(t *testing.T) {
	for _, row := range [][]Cell{
		{{"name", "Kim"}, {"at", "12:30: late"}},
		{{"note", "first\namount: 999\n\nplain\n  last"}, {"amount", "5"}},
		{{"Price: net", "5"}, {`"quoted"`, "6"}, {"two\nlines", "7"}, {"  indented", "8"}},
		{{"", "a label"}, {"n", "1"}},
		{{"", "Q1: north\nand south"}, {"n", "1"}},
	} {
		var lines []string
		for _, cell := range row {
			lines = append(lines, cell.String())
		}
		if got := Parse(strings.Join(lines, "\n")); !slices.Equal(got, row) {
			t.Errorf("%q was read as %q", row, got)
		}
	}
}
