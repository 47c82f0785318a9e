package llm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// sendAdapting sends a request until the server has no more changes to ask for.
func sendAdapting(t *testing.T, client *llm.Client, r llm.Request) (llm.Adaptations, error) {
	t.Helper()
	adapted := llm.Adaptations{}
	for range 12 {
		_, err := client.With(maps.Clone(adapted)).Send(t.Context(), r)
		failure, failed := errors.AsType[*llm.Error](err)
		if !failed || failure.Class != llm.Unsupported {
			return adapted, err
		}
		maps.Copy(adapted, failure.Adapt)
	}
	t.Fatalf("the changes never end: %v", adapted)
	return nil, nil
}

func TestARefusedParameterIsAdapted(t *testing.T) {
	plain := llm.Request{Messages: hello.Messages, MaxTokens: 2000, Allowance: 2000}
	withTools, structured := plain, plain
	withTools.Tools, structured.Schema = []llm.Tool{weather}, json.RawMessage(strictSchema)
	for name, test := range map[string]struct {
		model        llmtest.Model
		config       llm.Config
		request      llm.Request
		want, advice string
	}{
		"max_tokens":              {llmtest.GPT56, llm.Config{}, plain, "map[cap:max_completion_tokens]", ""},
		"reasoning with tools":    {llmtest.GPT56, llm.Config{}, withTools, "map[cap:max_completion_tokens reasoning:none]", ""},
		"temperature can be kept": {llmtest.GPT56, llm.Config{Temperature: new(0.2)}, plain, "map[cap:max_completion_tokens reasoning:none]", ""},
		"temperature cannot":      {llmtest.Claude, llm.Config{Provider: "anthropic", Temperature: new(0.2)}, plain, "map[reasoning:low temperature:omitted]", ""},
		"no effort none":          {llmtest.Astra, llm.Config{Model: "gpt-7"}, plain, "map[reasoning:low]", ""},
		"json_schema":             {llmtest.NoSchema, llm.Config{}, structured, "map[format:json]", ""},
		"an older Claude":         {llmtest.OldClaude, llm.Config{Provider: "anthropic", Reasoning: "low"}, plain, "map[thinking:budget_tokens]", ""},
		"tools need Responses":    {llmtest.Astra, llm.Config{Provider: "openai"}, withTools, "map[api:responses]", ""},
		"a proxy with only chat":  {llmtest.NoSchema, llm.Config{Provider: "anthropic"}, plain, "map[api:chat]", ""},

		"compatible stays on chat": {llmtest.Astra, llm.Config{Model: "gpt-6-astra"}, withTools, "", "set model.api to responses"},
		"the API was set":          {llmtest.Astra, llm.Config{Provider: "openai", API: "chat"}, withTools, "", "set model.api to responses"},
		"the effort was set":       {llmtest.GPT56, llm.Config{Reasoning: "high"}, withTools, "", "set model.api to responses"},
		"an effort that it lacks":  {llmtest.Astra, llm.Config{Reasoning: "none"}, plain, "", "set model.reasoning to"},
	} {
		t.Run(name, func(t *testing.T) {
			test.config.APIKey = key
			client := connect(t, llmtest.Simulate(t, test.model, forecaster).URL, test.config)
			adapted, err := sendAdapting(t, client, test.request)
			if test.advice != "" {
				wantFailure(t, err, llm.Fatal, test.advice)
			} else if notes, _ := client.With(adapted).Notes(); err != nil || fmt.Sprint(adapted) != test.want || len(notes) != len(adapted) || slices.Contains(notes, "") {
				t.Errorf("got %v, %v, with notes %q", adapted, err, notes)
			}
		})
	}
}

func TestRefusalsInOtherServersWords(t *testing.T) {
	request := llm.Request{Messages: hello.Messages, Schema: json.RawMessage(strictSchema), MaxTokens: 50, Allowance: 9000}
	for _, test := range []struct{ model, field, body, want string }{
		{"m", `"max_tokens"`, `{"error":{"message":"Not with this model.","param":"max_tokens"}}`, "map[cap:max_completion_tokens]"},
		{"o3-local", "max_completion_tokens", `{"detail":[{"loc":["body","max_completion_tokens"],"msg":"Extra inputs are not permitted"}]}`, "map[cap:max_tokens]"},
		{"m", "response_format", `{"error":"'response_format' is not supported"}`, "map[format:prompt]"},
		{"m", "json_schema", `{"error":{"message":"This model does not support structured outputs."}}`, "map[format:json]"},
		{"m", "json_schema", `{"error":{"message":"Invalid schema for response_format 'reply': too deep"}}`, "map[schema:json]"},
		{"m", "9050", `{"error":{"message":"max_tokens is too large: 9050. This model supports at most 8192 completion tokens."}}`, "map[largest_cap:8192]"},
		{"m", "stream_options", `{"error":{"message":"Unknown field: stream_options"}}`, "map[stream:omitted]"},
		{"gpt-5", `"none"`, `{"error":{"message":"'reasoning_effort' does not support 'none'. Supported values are: 'minimal', 'low'."}}`, "map[reasoning:minimal]"},
		{"gpt-5", "reasoning_effort", `{"error":{"message":"Unrecognized request argument supplied: reasoning_effort"}}`, "map[reasoning:omitted]"},
		{"gpt-6", "prompt_cache", `{"error":{"message":"Unknown parameter: 'prompt_cache_options'."}}`, "map[cache:omitted]"},
		{"gpt-6", "reasoning_effort", `{"error":{"message":"Bad request"}}`, "map[cache:omitted reasoning:omitted]"},
	} {
		server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
			if strings.Contains(string(r.Body), test.field) {
				return raw(400, test.body)
			}
			return llmtest.Reply{Text: "{}"}
		})
		if adapted, err := sendAdapting(t, connect(t, server.URL, llm.Config{Model: test.model}), request); err != nil || fmt.Sprint(adapted) != test.want {
			t.Errorf("%s: got %v, %v", test.body, adapted, err)
		}
	}
}

// The other name might be ignored, and the reply would then have no cap.
func TestACapThatIsTooLargeKeepsItsName(t *testing.T) {
	_, err := send(t, llm.Config{}, llmtest.Reply{Status: 400, Text: "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"})
	wantFailure(t, err, llm.Fatal, "model.reasoning_tokens")
}

func TestChangesEndHoweverAServerRefuses(t *testing.T) {
	const all = "max_tokens max_completion_tokens temperature response_format cache stream include reasoning_content is missing signature block_binding effort minimal /responses"
	request := llm.Request{Schema: json.RawMessage(strictSchema), MaxTokens: 50, Messages: hello.Messages}
	for _, provider := range llm.Providers() {
		client := connect(t, serve(t, llmtest.Reply{Status: 400, Text: all}).URL, llm.Config{Provider: provider, Model: "gpt-6", APIKey: key, Temperature: new(0.0)})
		if _, err := sendAdapting(t, client, request); err == nil {
			t.Errorf("%s: no error", provider)
		}
	}
}

func TestThinkingBlocksMayBeDroppedOnlyAfterARefusal(t *testing.T) {
	server := llmtest.Simulate(t, llmtest.Claude, forecaster)
	client := connect(t, server.URL, llm.Config{Provider: "anthropic", Model: "claude-opus-5-5", APIKey: key})
	request := ask("Weather?")
	request.Tools, request.MaxTokens = []llm.Tool{weather}, 2000
	reply, _ := client.Send(t.Context(), request)
	request = toolTurn(t, request, reply)
	request.Messages[1].Content, request.Tools = "A view that has changed.", nil
	if adapted, err := sendAdapting(t, client, request); err != nil || fmt.Sprint(adapted) != "map[block_binding:drop_block]" {
		t.Errorf("got %v, %v", adapted, err)
	}
}

func TestAFormatThatIsRefusedWithA500IsAdaptedToo(t *testing.T) {
	server := serve(t, llmtest.Reply{Status: 500, Text: "response_format json_schema is not supported"})
	_, err := connect(t, server.URL, llm.Config{}).Send(t.Context(), withSchema(strictSchema))
	wantFailure(t, err, llm.Unsupported, "json_schema")
}

func TestAnAPIThatHasAnsweredIsNotLeftFor404(t *testing.T) {
	var gone atomic.Bool
	server := llmtest.New(t, func(llmtest.Request) llmtest.Reply {
		if gone.Swap(true) {
			return raw(404, "404 page not found")
		}
		return llmtest.Reply{Text: "hi"}
	})
	client := connect(t, server.URL, llm.Config{Provider: "anthropic", APIKey: key})
	if _, err := client.Send(t.Context(), hello); err != nil {
		t.Fatal(err)
	}
	_, err := client.Send(t.Context(), hello)
	wantFailure(t, err, llm.Transient, "404")
}
