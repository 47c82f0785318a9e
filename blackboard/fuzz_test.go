package blackboard

import (
	"strings"
	"testing"
)

func FuzzAnIDIsReadAsWritten(f *testing.F) {
	for _, text := range []string{"e17", "e007", "t9", "e", "e-1", "e+1", "e1_0", "e18446744073709551616"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var id EntryID
		digits := func(text string) string { return strings.TrimLeft(text[1:], "0") }
		if id.UnmarshalText([]byte(text)) == nil && (text[0] != 'e' || digits(text) != digits(id.String())) {
			t.Errorf("%q was read as %s", text, id)
		}
	})
}
