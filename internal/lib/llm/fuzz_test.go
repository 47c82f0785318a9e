package llm_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

func FuzzJSONIsFoundAndNeverCompleted(f *testing.F) {
	for _, text := range []string{`{"a":"</think>"}`, "```json\n[1]\n```", `<think>{}</think> See [e1]: {"a":["}"]}.`, `{"a":{"b":1}`, "[\"a\n\tb\"]", "[\"a\n"} {
		f.Add(text)
	}
	controls := regexp.MustCompile(`[\x00-\x1f]|\\n|\\u00[01][0-9a-f]`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := llm.ExtractJSON(text)
		if err == nil && (!json.Valid(value) || !strings.Contains(controls.ReplaceAllString(text, "?"), controls.ReplaceAllString(string(value), "?"))) {
			t.Errorf("%q gave %q", text, value)
		}
		if json.Valid([]byte(text)) && string(value) != strings.TrimSpace(text) {
			t.Errorf("%q is JSON, and gave %q, %v", text, value, err)
		}
	})
}

func FuzzAStreamGivesItsTextOrANamedFailure(f *testing.F) {
	f.Add("칠판", 1, events(says("more")))
	f.Add("a\n\ndata: [DONE]", 2, ": comment\r\n")
	f.Add("a", 0, events(`{"error":{"message":"overloaded"}}`))
	f.Add("a", 0, events(delta(`{"tool_calls":[{"index":-1,"function":{"arguments":"{"}}]}`)))
	f.Fuzz(func(t *testing.T, text string, cut int, noise string) {
		runes, sent := []rune("<"+text+">"), ""
		cut = min(max(cut, 0), len(runes))
		for _, piece := range [][]rune{runes[:cut], runes[cut:]} {
			quoted, _ := json.Marshal(string(piece))
			sent += events(delta(`{"content":` + string(quoted) + `}`))
		}
		if reply, err := send(t, llm.Config{}, raw(200, sent+events(stop, done))); err == nil && reply.Text != string(runes) || err != nil && !strings.Contains(string(runes), "think>") {
			t.Errorf("%q came as %q, %v", string(runes), reply.Text, err)
		}
		reply, err := send(t, llm.Config{}, raw(200, sent+noise))
		if _, named := errors.AsType[*llm.Error](err); !named && (err != nil || !strings.HasPrefix(reply.Text, string(runes))) {
			t.Errorf("after %q: %q, %v", noise, reply.Text, err)
		}
	})
}
