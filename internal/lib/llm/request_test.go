package llm_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func body(t *testing.T, client *llm.Client, request llm.Request) string {
	t.Helper()
	data, err := client.Body(request)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestSendSendsBodyInFormsThatServersAccept(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"number"}}}`
	server := serve(t, llmtest.Reply{Text: "hi"})
	client := connect(t, server.URL, llm.Config{Provider: "openai"})
	request := llm.Request{
		Messages: []llm.Message{
			{Role: "user", Content: "<b>칠판</b> \xff"},
			{Role: "assistant", ToolCalls: []llm.ToolCall{call("1", ""), call("2", `{"q":"ab`), call("3", "[]"), call("4", `{"q": 1}`)}},
			{Role: "tool", ToolCallID: "1"},
			{Role: "assistant"},
		},
		Schema: json.RawMessage(schema),
		Tools:  []llm.Tool{{Name: "f", Description: "does f"}},
	}
	receipt := body(t, client, request)
	if _, err := client.Send(t.Context(), request); err != nil {
		t.Fatal(err)
	}

	got := server.Requests()[0]
	if string(got.Body) != receipt {
		t.Errorf("sent %s\nbut Body gave %s", got.Body, receipt)
	}
	want := llm.Request{
		Messages: []llm.Message{
			{Role: "user", Content: "<b>칠판</b> \ufffd"},
			{Role: "assistant", ToolCalls: []llm.ToolCall{call("1", "{}"), call("2", "{}"), call("3", "{}"), call("4", `{"q": 1}`)}},
			{Role: "tool", ToolCallID: "1", Content: "(empty)"},
			{Role: "assistant", Content: "(empty)"},
		},
		Schema: json.RawMessage(schema),
		Tools:  []llm.Tool{{Name: "f", Description: "does f", Schema: json.RawMessage(`{"type":"object","properties":{}}`)}},
	}
	if diff := cmp.Diff(want, llm.Request{Messages: got.Messages, Schema: got.Schema, Tools: got.Tools}); diff != "" {
		t.Error(diff)
	}
}

func TestUnsendableRequestsAreNotSent(t *testing.T) {
	server := serve(t, llmtest.Reply{})
	for _, request := range []llm.Request{{Schema: json.RawMessage(`{"type":`)}, {MaxTokens: -1}} {
		reply, err := connect(t, server.URL, llm.Config{}).Send(t.Context(), request)
		if wantFailure(t, err, llm.Fatal, ""); !reply.Unsent {
			t.Error("the reply does not say that nothing was sent")
		}
	}
	if n := len(server.Requests()); n != 0 {
		t.Errorf("the server saw %d requests", n)
	}
}

func TestTemperatureIsSentWhenSet(t *testing.T) {
	url := serve(t, llmtest.Reply{}).URL
	if got := body(t, connect(t, url, llm.Config{}), hello); strings.Contains(got, "temperature") {
		t.Errorf("unset temperature was sent: %s", got)
	}
	if got := body(t, connect(t, url, llm.Config{Temperature: new(0.0)}), hello); !strings.Contains(got, `"temperature":0}`) {
		t.Errorf("zero temperature was not sent: %s", got)
	}
}

// Body makes no request, so naming OpenAI's host here reaches nothing.
func TestOutputCapUsesTheFieldThatIsHonoured(t *testing.T) {
	local := serve(t, llmtest.Reply{}).URL
	for _, test := range []struct{ url, model, want string }{
		{local, "llama3", "max_tokens"},
		{local, "openai/gpt-5", "max_tokens"},
		{local, "o3-mini", "max_completion_tokens"},
		{local, "gpt-5", "max_completion_tokens"},
		{local, "gpt-6-sol", "max_completion_tokens"},
		{"https://api.openai.com/v1", "gpt-5.4-mini", "max_completion_tokens"},
	} {
		got := body(t, connect(t, test.url, llm.Config{Model: test.model}), llm.Request{MaxTokens: 77})
		if !strings.Contains(got, `"`+test.want+`":77`) || strings.Count(got, `"max_`) != 1 {
			t.Errorf("%s at %s: want only %s in %s", test.model, test.url, test.want, got)
		}
	}
}

func TestStrictOnlyWhenOpenAIAcceptsIt(t *testing.T) {
	client := connect(t, serve(t, llmtest.Reply{}).URL, llm.Config{})
	holding := func(property string) string {
		return `{"type":"object","properties":{"not":` + property + `},"required":["not"],"additionalProperties":false}`
	}
	deep := `{"type":"string"}`
	for range 11 {
		deep = holding(deep)
	}
	for schema, want := range map[string]bool{
		holding(`{"type":["string","null"],"description":"d"}`):                               true,
		holding(`{"type":"number","minimum":0,"maximum":1}`):                                  true,
		holding(`{"type":"array","maxItems":3,"items":` + holding(`{"type":"string"}`) + `}`): true,
		holding(`{"anyOf":[{"$ref":"#"},{"type":"null"}]}`):                                   true,
		holding(`{"type":["object","null"]}`):                                                 false,
		holding(`{"type":"array"}`):                                                           false,
		holding(`{"type":"array","items":{"type":"object"}}`):                                 false,
		holding(`{"type":"string","not":{"const":"a"}}`):                                      false,
		holding(`{"type":"string","format":"uri"}`):                                           false,
		holding(`{"type":"number","enum":[` + strings.Repeat("1,", 1000) + `2]}`):             false,
		holding(`{}`): false,
		`{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}`:             false,
		`{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}`: false,
		`{"type":"array","items":{"type":"string"}}`:                                          false,
		deep: false,
	} {
		if got := strings.Contains(body(t, client, llm.Request{Schema: json.RawMessage(schema)}), `"strict":true`); got != want {
			t.Errorf("strict = %v for %.200s", got, schema)
		}
	}
}

func TestCountCoversEveryPartOfThePrompt(t *testing.T) {
	client := connect(t, serve(t, llmtest.Reply{}).URL, llm.Config{})
	const openAIFigure = 8
	base := client.Count(hello)
	if base < openAIFigure || base > 2*openAIFigure {
		t.Errorf("Count(hello) = %d, want a little over %d", base, openAIFigure)
	}
	if got := client.Count(llm.Request{Messages: hello.Messages, MaxTokens: 500}); got != base {
		t.Errorf("MaxTokens moved the count from %d to %d", base, got)
	}

	text := strings.Repeat("word ", 300)
	object := `{"description":"` + text + `"}`
	for part, request := range map[string]llm.Request{
		"result":      {Messages: []llm.Message{{Role: "tool", ToolCallID: "1", Content: text}}},
		"arguments":   {Messages: []llm.Message{{Role: "assistant", ToolCalls: []llm.ToolCall{call("1", object)}}}},
		"description": {Tools: []llm.Tool{{Name: "f", Description: text}}},
		"parameters":  {Tools: []llm.Tool{{Name: "f", Schema: json.RawMessage(object)}}},
		"schema":      {Schema: json.RawMessage(object)},
	} {
		request.Messages = append(request.Messages, hello.Messages...)
		if added, least := client.Count(request)-base, client.Counter().Count(text); added <= least {
			t.Errorf("%s added %d tokens, want over %d", part, added, least)
		}
	}
}
