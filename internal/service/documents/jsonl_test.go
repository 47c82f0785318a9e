package documents

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

func TestParseRecord(t *testing.T) {
	const whole = `{"kind":"fact","text":"a","author":"kim","time":"2024-05-31T09:30:00+09:00","data":[1],"title":"T",` +
		`"source":"s.md","line":3,"end_line":4,"tags":["x"],"key":"k","scope":"acme","confidence":0.5,"pinned":true,"visible_to":["r"]}`
	for line, want := range map[string]string{
		whole: whole,
		`{"text":"a","id":7,"board":"b","parent":"e1","cites":["e2"],"system":true,"seq":3}`: `{"kind":"passage","text":"a"}`,

		`{"text":"a","key":null,"time":null,"data":null}`:    `{"kind":"passage","text":"a"}`,
		`{"text":"a","time":"2024-05-31"}`:                   `{"kind":"passage","text":"a","time":"2024-05-31T00:00:00Z"}`,
		`{"text":"a","n":12345678901234567890,"line":"<b>"}`: `{"kind":"passage","text":"a","data":{"line":"<b>","n":12345678901234567890}}`,
		`{"text":"a","data":{"x":1},"y":2}`:                  `{"kind":"passage","text":"a","data":{"x":1,"y":2}}`,
		`{"text":"a","data":{"x":1},"x":2}`:                  `{"kind":"passage","text":"a","data":{"data":{"x":1},"x":2}}`,
		`{"text":"a","data":{"x":"\uce60"}}`:                 `{"kind":"passage","text":"a","data":{"x":"칠"}}`,
		`{"text":"a","data":[1],"x":2}`:                      `{"kind":"passage","text":"a","data":{"data":[1],"x":2}}`,
	} {
		e, err := parseRecord(line)
		if got, _ := plainjson.Marshal(e); err != nil || string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", line, got, err, want)
		}
	}
}

func TestBadLineNamesItsPlaceAndCause(t *testing.T) {
	for line, want := range map[string]string{
		`{"text":"a"`:                     "not valid JSON",
		`["a"]`:                           "not a JSON object",
		`null`:                            "not a JSON object",
		`{"body":"a"}`:                    `no "text" field`,
		`{"text":" "}`:                    `"text" is empty`,
		`{"text":"a","tags":"x"}`:         `"tags" must be a list of strings, not "x"`,
		`{"text":"a","time":"01/02/24"}`:  `"time" must be a time such as`,
		`{"text":"a","confidence":80}`:    "not between 0 and 1",
		`{"text":"a","kind":"two words"}`: `kind "two words"`,
		`{"text":"a","scope":"other"}`:    `names scope "other"`,
	} {
		entries, err := readRecords(input{source: "f.jsonl", content: `{"text":"ok"}` + "\n\n" + line, readOptions: readOptions{scope: "acme"}})
		if entries != nil || !errors.Is(err, blackboard.ErrInvalid) ||
			!strings.HasPrefix(err.Error(), "f.jsonl:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestKeysFollowContent(t *testing.T) {
	keys := func(text string) (keys []string) {
		t.Chdir(folder(t, "f.jsonl", text))
		entries, err := ReadJSONLines("f.jsonl", Encoding{})
		must(t, err)
		for _, e := range entries {
			keys = append(keys, e.Key)
		}
		return keys
	}
	before := keys(`{"text":"a","n":1}` + "\n" + `{"text":"a","n":1}`)
	after := keys(`{"text":"new"}` + "\n" + `{"n": 1, "text": "a"}` + "\n" + `{"text":"a","n":1}`)
	if before[0] == before[1] || !slices.Equal(before, after[1:]) {
		t.Errorf("keys went from %q to %q", before, after)
	}
}

func FuzzJSONLinesGiveValidEntriesWithKeysOfTheirOwn(f *testing.F) {
	f.Add(`{"text":"a","time":"2024-05-31","n":1e400}` + "\n\n" + `{"text":"a","key":"k","data":{"x":[1]},"x":2}` + "\n" + `{"text":"b","key":"k"}`)
	f.Add(`{"text":"a","time":"9999-12-31T23:59:59+23:59","key":"k","confidence":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := readRecords(input{source: "a.jsonl", content: text})
		if err != nil && (!errors.Is(err, blackboard.ErrInvalid) || !strings.HasPrefix(err.Error(), "a.jsonl:")) {
			t.Errorf("not a located error: %v", err)
		}
		seen := map[scopedKey]bool{}
		for _, e := range entries {
			if _, err := plainjson.Marshal(e); err != nil || e.Validate() != nil || e.Key == "" || seen[keyOf(e)] || e.System {
				t.Errorf("%+v: %v", e, err)
			}
			seen[keyOf(e)] = true
		}
	})
}
