package llm_test

import (
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

func TestStripReasoning(t *testing.T) {
	for text, want := range map[string]string{
		" answer\n":                                    "answer",
		"\n<think>hm</think>\n\nanswer":                "answer",
		"hm, \"so\"\n</think>\nanswer":                 "answer",
		"<think>never closed":                          "",
		"<thinking> never closed":                      "",
		"<thinking>a \" and a `</thinking>answer":      "answer",
		"<REASONING>hm</REASONING> answer":             "answer",
		`<thought type="plan">hm</thought>answer`:      "answer",
		"<seed:think>hm</seed:think>answer":            "answer",
		"<thinking>hm</think>answer":                   "answer",
		"[THINK]hm[/THINK]answer":                      "answer",
		"◁think▷hm◁/think▷answer":                      "answer",
		"hm. </thinking> answer":                       "answer",
		"hm[/THINK]answer":                             "answer",
		"<think>a</think>\n<thought>b</thought>answer": "answer",
		"<think>a<thought>b</thought>c</think>answer":  "answer",
		"One.\n<thinking>hm</thinking>Two.":            "One.\nTwo.",
		"One [e1] <thinking>hm</thinking>":             "One [e1]",
		"One.\n<thinking>\nnever closed":               "One.",
		"<|channel>thought\nhm<channel|>answer":        "answer",
		"analysisWe must answer.assistantfinalYes.":    "Yes.",
		"<|channel|>analysis<|message|>never closed":   "",
		"<|channel|>final<|message|>answer<|end|>":     "answer",

		"<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>answer<|return|>": "answer",
		"<|begin_of_thought|>hm<|end_of_thought|>\n<|begin_of_solution|>\nanswer\n<|end_of_solution|>":         "answer",
		"<|START_THINKING|>hm<|END_THINKING|><|START_RESPONSE|>answer<|END_RESPONSE|>":                         "answer",
	} {
		if got := llm.StripReasoning(text); got != want {
			t.Errorf("StripReasoning(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTagsThatAnAnswerMentionsStay(t *testing.T) {
	for _, text := range []string{
		"Use this prompt:\n<reasoning>Explain each step.</reasoning>\nThen run it.",
		"Models write <think>a</think> first.",
		"It ends at `</think>` always.",
		"It ends at </thinking> and never before.",
		`Look for "[/THINK]" in the log.`,
		"<thinking> tags hold the reasoning.",
		"<think> and </think> go around it.",
		"There are two. <think> opens it.",
		"```xml\n<thinking>\na\n</thinking>\n```",
		"Like so:\n```\n</think>\n```\nThat is all.",
		"<review>\n<reasoning>Sound.</reasoning>\n</review>",
		"{\"text\": \"a\n<think>b</think>\"}",
	} {
		if got := llm.StripReasoning(text); got != text {
			t.Errorf("StripReasoning(%q) = %q", text, got)
		}
	}
}

// At this size, quadratic time would outlast the test's timeout.
func TestManyTagsTakeLinearTime(t *testing.T) {
	for _, piece := range []string{"a <think>", "<think></think> ", "a </think> b", `""` + "```", "\n```"} {
		if got := llm.StripReasoning(strings.Repeat(piece, 1<<16) + " end"); !strings.HasSuffix(got, "end") {
			t.Errorf("many of %q gave %.40q", piece, got)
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
	const raw, want = "{\n\t\"a\": \"one\r\n\\\"two\\\\\",\n\t\"b\": \"\t\x01\n</think>\n```é\"\n}", "{\n\t" + `"a": "one\u000d\n\"two\\",` + "\n\t" + `"b": "\u0009\u0001\n</think>\n` + "```" + `é"` + "\n}"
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
