package blackboard_test

import (
	"errors"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestNamesAreSafeInASubject(t *testing.T) {
	for name, valid := range map[string]bool{
		"run-7": true, "칠판": true, "हिन्दी": true, strings.Repeat("a", 64): true,
		"": false, "a.b": false, "a b": false, "*": false, ">": false, "_ready": false, "a\n": false, strings.Repeat("a", 65): false,
	} {
		if err := bb.CheckName("board", name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestOnlyRealNestingCountsAgainstData(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for data, valid := range map[string]bool{
		nested(100): true, nested(101): false,
		`"\"` + nested(200) + `"`:                true,
		`["\\",` + nested(100) + `]`:             false,
		"[" + strings.Repeat("{},", 200) + "{}]": true,
	} {
		if err := (bb.Entry{Kind: "note", Data: []byte(data)}).Validate(); (err == nil) != valid {
			t.Errorf("%.20s… of %d bytes: %v", data, len(data), err)
		}
	}
}

func TestIDsReadOnlyTheirOwnForm(t *testing.T) {
	var id bb.EntryID
	if err := id.UnmarshalText([]byte("e17")); err != nil || id != 17 || id.String() != "e17" {
		t.Errorf("got %s, %v", id, err)
	}
	for _, text := range []string{"", "e", "17", "t17", "e-1", "e1x", "e99999999999999999999"} {
		if err := id.UnmarshalText([]byte(text)); !errors.Is(err, bb.ErrInvalid) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
