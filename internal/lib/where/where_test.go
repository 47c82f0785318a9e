package where

import "testing"

func TestMatch(t *testing.T) {
	const revise = `!data.accept && count(path, .kind == "draft") < 3`
	draft := Fields{"kind": "draft"}
	rejected := Fields{"data": Fields{"accept": false}}
	for _, tt := range []struct {
		source string
		entry  Fields
		path   []Fields
		want   string
	}{
		{revise, rejected, []Fields{{"kind": "goal"}, draft, draft}, "true"},
		{revise, rejected, []Fields{draft, draft, draft}, "false"},
		{revise, Fields{"data": Fields{"accept": true}}, nil, "false"},
		{`"urgent" in tags || scope == "acme"`, Fields{}, nil, "false"},
		{`data.n == 3 && text contains "b"`, Fields{"text": "abc", "data": Fields{"n": 3.0}}, nil, "true"},
		// A field that is missing or of the wrong type must not read as false.
		{revise, Fields{}, nil, "error"},
		{`data.accept`, Fields{}, nil, "error"},
		{`data.accept`, Fields{"data": Fields{"accept": "yes"}}, nil, "error"},
		{`confidence > 0.5`, Fields{}, nil, "error"},
	} {
		e, err := Compile(tt.source)
		if err != nil {
			t.Fatalf("Compile(%q): %v", tt.source, err)
		}
		verdict, err := e.Match(tt.entry, tt.path)
		got := map[bool]string{true: "true", false: "false"}[verdict]
		if err != nil {
			got = "error"
		}
		if got != tt.want {
			t.Errorf("%s over %v: got %s (%v), want %s", tt.source, tt.entry, got, err, tt.want)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for _, source := range []string{`knd == "x"`, `kind ==`, `1 + 1`, `now().Year() > 2000`} {
		if _, err := Compile(source); err == nil {
			t.Errorf("Compile(%q) succeeded", source)
		}
	}
}
