package llm_test

import (
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

func TestStripReasoning(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{" answer\n", "answer"},
		{"\n<think>hm</think>\n\nanswer", "answer"},
		{"hm, \"so\"\n</think>\nanswer", "answer"},
		{"<think>never closed", ""},
		{"Models write <think>a</think> first.", "Models write <think>a</think> first."},
		{"It ends at `</think>` always.", "It ends at `</think>` always."},
	} {
		if got := llm.StripReasoning(test.text); got != test.want {
			t.Errorf("StripReasoning(%q) = %q, want %q", test.text, got, test.want)
		}
	}
}

func TestJSONUnwraps(t *testing.T) {
	const value = "{\"z\": \"} \\\" </think> ``` [\", \"a\": [1]}"
	for _, wrapping := range []string{
		" VALUE\n",
		"```json\nVALUE\n```",
		"```VALUE```",
		"```json\nVALUE",
		`<think>maybe {"z":0}</think>VALUE`,
		"maybe {\"z\":0}\n</think>\n```\nVALUE\n```",
		"As [e12] and [1] say of {name}: VALUE. Hope that helps :-[",
		"A stray { here.\n```json\nVALUE\n```\nDone.",
	} {
		text := strings.Replace(wrapping, "VALUE", value, 1)
		if got, err := llm.ExtractJSON(text); err != nil || string(got) != value {
			t.Errorf("JSON(%q) = %s, %v", text, got, err)
		}
	}
	if got, err := llm.ExtractJSON("The list: [1, 2]."); err != nil || string(got) != "[1, 2]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRawControlCharactersInStringsAreEscaped(t *testing.T) {
	const raw, want = "{\n\t\"a\": \"one\r\n\\\"two\\\\\",\n\t\"b\": \"\t\x01\n```\n<think>é\"\n}", "{\n\t" + `"a": "one\u000d\n\"two\\",` + "\n\t" + `"b": "\u0009\u0001\n` + "```" + `\n<think>é"` + "\n}"
	for _, wrapping := range []string{"VALUE", "```json\nVALUE\n```", "<think>a \" mark</think>VALUE", "A 5\" nail: VALUE. Done."} {
		text := strings.Replace(wrapping, "VALUE", raw, 1)
		if got, err := llm.ExtractJSON(text); err != nil || string(got) != want {
			t.Errorf("JSON(%q) = %q, %v", text, got, err)
		}
	}
	for cut := range len(raw) {
		if got, err := llm.ExtractJSON(raw[:cut]); err == nil {
			t.Errorf("%q was completed to %q", raw[:cut], got)
		}
	}
}

func TestJSONDoesNotGuess(t *testing.T) {
	for _, text := range []string{
		"",
		"Only prose [e12].",
		`{"entries": [{"text": "whole"}, {"text": "cut o`,
		"```json\n{\"text\": \"cut\no\n```",
		`See [1]: {"entries": [{"text": "a"},]}`,
		`{"a": 1} or {"a": 2}`,
		`<think>{"draft": 1}`,
		strings.Repeat("{", 1<<20),
		strings.Repeat("[x]", 1<<16),
	} {
		if got, err := llm.ExtractJSON(text); err == nil {
			t.Errorf("JSON(%.60q) = %.60s, want an error", text, got)
		}
	}
}
