package team

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/board/contract"
)

func TestCheckDataSaysWhatToChange(t *testing.T) {
	clearModelEnv(t)
	schema := parseTeam(t, writerWrites(`schema: {
      type: object, required: [ok], additionalProperties: false,
      $defs: {score: {type: number, minimum: 0, maximum: 0.5}},
      properties: {
        ok: {type: boolean}, score: {$ref: "#/$defs/score"}, mood: {enum: [glad, sad]}, day: {format: date},
        note: {anyOf: [{type: "null"}, {type: string, maxLength: 3}]},
        tags: {maxItems: 2, uniqueItems: true, items: {pattern: "^[a-z]+$"}}}}`)).Roles["writer"].Writes.Compiled
	for _, test := range []struct{ data, want string }{
		{`{"ok": true, "note": null, "day": "2024-02-29"}`, `<nil>`},
		{`{"ok": true} {}`, `data is not valid JSON`},
		{`[]`, `data must be of type object, not array`},
		{`{"b": 1, "a": 2}`, `data needs "ok"; data must not have "a", "b"`},
		{`{"ok": true, "score": 2}`, `data.score must be at most 0.5`},
		{`{"ok": true, "note": 1}`, `data.note must be of type null or string, not number`},
		{`{"ok": true, "note": "long"}`, `data.note must have 3 or fewer characters, not 4`},
		{`{"ok": true, "tags": ["a", "B"]}`, `data.tags.1 must match the pattern ^[a-z]+$`},
		{`{"ok": true, "tags": ["a", "a"]}`, `data.tags does not fit the schema: items at 0 and 1 are equal`},
		{
			`{"ok": "yes", "score": -1, "mood": "mad", "day": "today"}`,
			`data.day must be a valid date; data.mood must be one of "glad", "sad"; data.ok must be of type boolean, not string; and 1 more`,
		},
		{`{"ok": true, "` + strings.Repeat("x", 999) + `": 1}`, `data must not have "` + strings.Repeat("x", 180)},
	} {
		if got := fmt.Sprint(contract.CheckData(schema, json.RawMessage(test.data))); got != test.want {
			t.Errorf("%.60s\n got %s\nwant %s", test.data, got, test.want)
		}
	}
}

func TestADataSchemaLoadsNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(path, []byte(`{}`), 0o644); err != nil {
		t.Fatal(err)
	}
	url := "file://" + filepath.ToSlash(path)
	_, err := Parse("team.yaml", []byte(writerWrites(`schema: {$ref: '`+url+`'}`)))
	wantInvalid(t, err, `team.yaml:6:28: writes.schema of role writer refers to "`+url+`", but no file or URL is loaded; put that schema under $defs`)
}
