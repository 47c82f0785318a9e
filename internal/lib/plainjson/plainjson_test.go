package plainjson

import "testing"

func TestReadableUnescapesOnlyWhatCanBeSeen(t *testing.T) {
	const kept = `"\\uac00 \u0022 \n \u202e \u2028 \ud83d alone"`
	for data, want := range map[string]string{`{"\uc774\ub984":"\uBC15 \ud83d\ude00","n":1.10}`: `{"이름":"박 😀","n":1.10}`, kept: kept} {
		if got := Readable([]byte(data)); got != want {
			t.Errorf("%s is read as %s, want %s", data, got, want)
		}
	}
}

func TestExceedsFloat(t *testing.T) {
	for decimal, want := range map[string]bool{
		"1.000000000000000001": true, "-1.00000000000000001e5": true,
		"0.30000000000000004": false, "1.500000000000000000000": false, "0.0000000000000000000012": false, "1.2345678901234567e-100": false,
	} {
		if ExceedsFloat(decimal) != want {
			t.Errorf("ExceedsFloat(%s) is not %v", decimal, want)
		}
	}
}
