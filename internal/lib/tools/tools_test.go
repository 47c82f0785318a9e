package tools

import (
	"strings"
	"testing"
)

func TestCanonicalArguments(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{``, ` {} `, true},
		{`{"a":[{"x":1,"y":"é"}]}`, `{"a": [{"y": "\u00e9", "x": 1.0}]}`, true},
		{"{\n\t\"a\": \"one\r\n\ttwo\"\n}", `{"a":"one\r\n\ttwo"}`, true},
		{`{"a":1,"a":2}`, `{"a":2}`, true},
		{`{"a":[1,2]}`, `{"a":[2,1]}`, false},
		{`{"a":1}`, `{"a":"1"}`, false},
		{`{"id":9007199254740993}`, `{"id":9007199254740992}`, false},
		{`{"id":9007199254740993.0}`, `{"id":9007199254740993}`, true},
		{`{"amount":1.000000000000000001}`, `{"amount":1.000000000000000002}`, false},
		{`{"amount":1.000000000000000001}`, `{"amount":100.00000000000000010E-2}`, true},
		{`{"amount":1e-999}`, `{"amount":0}`, false},
		{`{"amount":1e999999999}`, `{"amount":10e+999999998}`, true},
	} {
		a, errA := ParseArguments(c.a)
		b, errB := ParseArguments(c.b)
		if errA != nil || errB != nil || (a.Canonical() == b.Canonical()) != c.same {
			t.Errorf("%s is %s (%v), and %s is %s (%v)", c.a, a.Canonical(), errA, c.b, b.Canonical(), errB)
		}
	}
	for _, text := range []string{`{"q":"ab`, "{\"q\":\"a\nb", "{\"q\":\"a\nb\"", `{}{}`, `null`, `[]`, `"{}"`} {
		if _, err := ParseArguments(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestSafeName(t *testing.T) {
	long := strings.Repeat("x", maxName)
	taken := map[string]bool{"a": true, "a_2": true, long: true}
	for name, want := range map[string]string{"files/read.text": "files_read_text", "3d": "_3d", "": "_", "a": "a_3", long + "y": long[2:] + "_2"} {
		if got := SafeName(name, taken); got != want {
			t.Errorf("SafeName(%q) = %q, want %q", name, got, want)
		}
	}
}
