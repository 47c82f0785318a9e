package plainjson

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzNestingAgreesWithTheDecoder(f *testing.F) {
	f.Add(`{"a":["\\",{"]\"[":[]}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		if !json.Valid([]byte(data)) {
			return
		}
		decoder, depth, deepest := json.NewDecoder(strings.NewReader(data)), 0, 0
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if got := Nesting([]byte(data)); got != deepest {
			t.Errorf("%q is %d deep, not %d", data, deepest, got)
		}
	})
}
