package contract

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, schema string, value any) error {
	t.Helper()
	compiled, err := Compile([]byte(schema))
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	data, _ := json.Marshal(value)
	return CheckData(compiled, data)
}

func TestPatternsAreEnforced(t *testing.T) {
	const zodEmail = `^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$`
	for _, c := range []struct{ pattern, good, bad string }{
		{zodEmail, "a.b@example.com", "a..b@example.com"},
		{`^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$`, "-1.50", "+."}, // Pydantic's Decimal
		{`^(?=.)\d+$`, "12", "١٢"},
		{`^(?=.)\d+$`, "12", "12\n"},
		{`(?<!no )go`, "we go", "no go"},
		{`^(?P<a>\w)\1\Z`, "aa", "ab"},
		{`^(?!_)[\w-.]+\p{L}$`, "a-.한", "_a"},
		{`^\u00e9\u{1F600}[^]$`, "é😀\n", "e😀\n"},
		// Go reads these, and they mean what they do in Go.
		{`^\Q.\E[[:alpha:]]\pL$`, ".a한", "xa한"},
		{`^\s.$`, " \r", "\u00a0a"},
		{`^(a+)+$`, "aa", strings.Repeat("a", 99) + "!"},
	} {
		schema := fmt.Sprintf(`{"pattern":%q}`, c.pattern)
		if err := check(t, schema, c.good); err != nil {
			t.Errorf("%q: %v", c.good, err)
		}
		if err := check(t, schema, c.bad); err == nil || !strings.Contains(err.Error(), "must match the pattern") {
			t.Errorf("%q against %s: %v", c.bad, c.pattern, err)
		}
	}
}

func TestASlowPatternRefusesTheValueInBoundedTime(t *testing.T) {
	const slow = `"^(?=a)(a+)+$"`
	long := strings.Repeat("a", 99) + "!"
	for schema, value := range map[string]any{
		`{"pattern":` + slow + `}`:                   long,
		`{"not":{"pattern":` + slow + `}}`:           long,
		`{"patternProperties":{` + slow + `:false}}`: map[string]int{long: 1},
		// Each of these is quick enough alone.
		`{"items":{"not":{"pattern":` + slow + `}}}`: strings.Fields(strings.Repeat(long[84:]+" ", 20_000)),
	} {
		start := time.Now()
		if err := check(t, schema, value); err == nil || !strings.Contains(err.Error(), "too long") || time.Since(start) > 10*time.Second {
			t.Errorf("%s: %v after %s", schema, err, time.Since(start))
		}
	}
}

func TestEachValueHasItsOwnTime(t *testing.T) {
	schema, _ := Compile([]byte(`{"pattern":"^(?=a)(a+)+$"}`))
	if CheckValue("data", strings.Repeat("a", 99)+"!", schema) == nil || CheckValue("data", "aa", schema) != nil {
		t.Error("only the first value must be refused")
	}
}

func TestOnlyAServersSchemaMayHaveAPatternThatCannotBeRead(t *testing.T) {
	source := []byte(`{"allOf":[{"pattern":"^\\p{Extended_Pictographic}$"},{"pattern":"^(?!x)"}]}`)
	if _, err := Compile(source); err == nil {
		t.Error("Compile took it")
	}
	schema, err := CompileRemote(source)
	if err != nil || CheckValue("a", "y", schema) != nil || CheckValue("a", "x", schema) == nil {
		t.Errorf("the second pattern alone must be enforced: %v", err)
	}
}
