package where

import (
	"strings"
	"testing"
)

func FuzzAVerdictIsRepeatableOrAnErrorOfOneLine(f *testing.F) {
	for _, source := range []string{`!data.accept && count(path, .kind == "draft") < 3`, `text matches "("`, "nil", "data.a.b", "tags[9] > 1", "1 +\n", `int("a\nb") > 0`} {
		f.Add(source)
	}
	entry, path := Fields{"text": "two\nlines", "data": Fields{"accept": false}}, []Fields{{"kind": "draft"}}
	f.Fuzz(func(t *testing.T, source string) {
		e, err := Compile(source)
		if err == nil {
			var first bool
			first, err = e.Match(entry, path)
			if again, _ := e.Match(entry, path); again != first || first && err != nil {
				t.Errorf("%q gave %v with %v, and then %v", source, first, err, again)
			}
		}
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: %q", source, err)
		}
	})
}
