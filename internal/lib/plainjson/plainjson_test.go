package plainjson

import (
	"math"
	"strconv"
	"testing"
)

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

// The idempotency keys on stored boards were made from floats written this way.
func TestCanonicalWritesAFloatInPlainDigits(t *testing.T) {
	for _, f := range []float64{0, math.Copysign(0, -1), 1, -2.5, 1200, 0.001, 0.1, 1e23, 123456.789e-20, math.MaxFloat64, math.SmallestNonzeroFloat64} {
		if got, want := Canonical([]byte(strconv.FormatFloat(f, 'E', -1, 64))), strconv.FormatFloat(f, 'f', -1, 64); got != want {
			t.Errorf("%v is %s, want %s", f, got, want)
		}
	}
}
