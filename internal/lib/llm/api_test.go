package llm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

var weather = llm.Tool{Name: "weather", Description: "Gives it.", Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}}}`)}

// forecaster calls the tool twice at once, and then answers.
func forecaster(r llmtest.Request) llmtest.Reply {
	if len(r.Tools) == 0 || r.Messages[len(r.Messages)-1].Role == "tool" {
		return llmtest.Reply{Text: "Rain.\nThen sun."}
	}
	return llmtest.Reply{Text: "Looking.", ToolCalls: []llm.ToolCall{
		{ID: "a", Name: "weather", Arguments: `{"city":"Oslo"}`}, {ID: "b", Name: "weather", Arguments: `{"city":"Seoul"}`},
	}}
}

// toolTurn returns the request that follows a reply's calls, after they have been stored as JSON.
func toolTurn(t *testing.T, r llm.Request, reply llm.Reply) llm.Request {
	t.Helper()
	var calls []llm.ToolCall
	if stored, _ := json.Marshal(reply.ToolCalls); json.Unmarshal(stored, &calls) != nil || len(calls) == 0 {
		t.Fatalf("no calls in %s", reply.Raw)
	}
	r.Messages = append(slices.Clip(r.Messages), llm.Message{Role: "assistant", Content: reply.Text, ToolCalls: calls})
	for _, call := range calls {
		r.Messages = append(r.Messages, llm.Message{Role: "tool", ToolCallID: call.ID, Content: "wet"})
	}
	return r
}

var reasoningState = regexp.MustCompile(`"(encrypted_content|signature|reasoning_content)":`)

func TestReasoningGoesBackWithAToolTurnOnEveryAPI(t *testing.T) {
	for name, test := range map[string]struct {
		model  llmtest.Model
		config llm.Config
		api    string
	}{
		"Responses": {llmtest.Astra, llm.Config{Provider: "openai", Model: "gpt-6-astra"}, "responses"},
		"Messages":  {llmtest.Claude, llm.Config{Provider: "anthropic", Model: "claude-opus-5-5"}, "messages"},
		"DeepSeek":  {llmtest.DeepSeek, llm.Config{Provider: "deepseek", Reasoning: "low"}, "chat"},
	} {
		for _, test.config.NoStream = range []bool{false, true} {
			t.Run(fmt.Sprint(name, " in one piece: ", test.config.NoStream), func(t *testing.T) {
				server := llmtest.Simulate(t, test.model, forecaster)
				test.config.APIKey = key
				client := connect(t, server.URL, test.config)
				request := ask("Weather?")
				request.Tools, request.MaxTokens, request.Allowance = []llm.Tool{weather}, 100, 1000
				first, err := client.Send(t.Context(), request)
				if err != nil || first.ReasoningTokens != 600 || len(first.ToolCalls) != 2 || first.ToolCalls[1].Arguments != `{"city":"Seoul"}` {
					t.Fatalf("got %+v, %v", first, err)
				}

				var heard string
				next := toolTurn(t, request, first)
				next.OnText = func(delta string) { heard += delta }
				second, err := client.Send(t.Context(), next)
				if err != nil || second.Text != "Rain.\nThen sun." || heard != second.Text {
					t.Fatalf("got %q, heard %q, %v", second.Text, heard, err)
				}
				if got := server.Requests()[1]; got.API != test.api || got.MaxTokens != 1100 || string(got.Body) != body(t, client, next) {
					t.Errorf("the server saw %s on %s", got.Body, got.API)
				}
				if grew, returned := client.Count(next)-client.Count(request), client.CountReasoning(next.Messages); grew > 200 || returned != 600 {
					t.Errorf("the turn counts as %d tokens, and %d of reasoning", grew, returned)
				}
				const turn = "=== user\nWeather?\n=== assistant\nLooking.\n=== calls weather {\"city\":\"Oslo\"}\n" +
					"=== calls weather {\"city\":\"Seoul\"}\n=== tool\nwet\n=== tool\nwet\n=== offered tool\n"
				if shown := llm.FormatRequest(body(t, client, next)); !strings.HasPrefix(shown, "=== system\nBe brief.\n"+turn) || !strings.HasSuffix(shown, "at most 1100 tokens\n") {
					t.Errorf("a person is shown:\n%s", shown)
				}

				config := test.config
				config.Model, config.API = "another", test.api
				if other := connect(t, server.URL, config); reasoningState.MatchString(body(t, other, next)) || !reasoningState.MatchString(body(t, client, next)) || other.CountReasoning(next.Messages) != 0 {
					t.Errorf("another model is sent %s", body(t, other, next))
				}
			})
		}
	}
}

func TestOpenRoutersReasoningIsJoinedAndGoesBack(t *testing.T) {
	details := func(fields string) string { return delta(`{"reasoning_details":[{` + fields + `}]}`) }
	server := serve(t, raw(200, events(
		details(`"type":"reasoning.text","text":"h","signature":null`), details(`"type":"reasoning.text","text":"m"`),
		details(`"type":"reasoning.text","signature":"s"`), details(`"type":"reasoning.encrypted","data":"x"`),
		delta(`{"tool_calls":[{"id":"a","function":{"name":"f"}}]}`), stop)))
	client := connect(t, server.URL, llm.Config{Provider: "openrouter"})
	reply, _ := client.Send(t.Context(), hello)
	const want = `"reasoning_details":[{"signature":"s","text":"hm","type":"reasoning.text"},{"data":"x","type":"reasoning.encrypted"}]`
	if sent := body(t, client, toolTurn(t, hello, reply)); !strings.Contains(sent, want) {
		t.Errorf("sent %s", sent)
	}
}

func TestEachProviderIsAskedToReasonInItsOwnWay(t *testing.T) {
	url := serve(t, llmtest.Reply{}).URL
	for _, test := range []struct{ provider, model, level, want string }{
		{"openai", "gpt-5.4-mini", "", ""},
		{"openai", "gpt-5.4-mini", "none", `"reasoning_effort":"none"`},
		{"openai", "gpt-5.4-mini", "high", `"reasoning":{"effort":"high"}`},
		{"openai", "gpt-6-luna", "", `"reasoning":{"effort":"none"}`},
		{"azure", "gpt-6.2-sol", "", `"reasoning":{"effort":"low"}`},
		{"compatible", "openai/gpt-5.6-sol", "", `"reasoning_effort":"none"`},
		{"compatible", "llama3", "", ""},
		{"compatible", "llama3", "medium", `"reasoning_effort":"medium"`},
		{"compatible", "deepseek-v4-pro", "", `"thinking":{"type":"disabled"}`},
		{"deepseek", "x", "high", `"reasoning_effort":"high","thinking":{"type":"enabled"}`},
		{"gemini", "gemini-3.6-flash", "", `"reasoning_effort":"low"`},
		{"anthropic", "claude-haiku-4-5", "", ""},
		{"anthropic", "claude-sonnet-5", "", `"thinking":{"type":"disabled"}`},
		{"anthropic", "claude-sonnet-5-5", "", `"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}`},
		{"openrouter", "x", "low", `"reasoning":{"effort":"low"}`},
		{"llamacpp", "x", "none", `"chat_template_kwargs":{"enable_thinking":false}`},
	} {
		sent := body(t, connect(t, url, llm.Config{Provider: test.provider, Model: test.model, Reasoning: test.level}), hello)
		if says := strings.Contains(sent, "reasoning") || strings.Contains(sent, "thinking"); !strings.Contains(sent, test.want) || says != (test.want != "") {
			t.Errorf("%+v: sent %s", test, sent)
		}
	}
}

func TestEachAPIIsAddressed(t *testing.T) {
	for _, test := range []struct {
		config            llm.Config
		base, url, header string
	}{
		{llm.Config{Provider: "openai", Model: "gpt-6-sol"}, "/v1", "/v1/responses", "Authorization"},
		{llm.Config{Provider: "openai", Model: "gpt-6-sol", API: "chat"}, "/v1", "/v1/chat/completions", "Authorization"},
		{llm.Config{Model: "gpt-6-astra"}, "/v1", "/v1/chat/completions", "Authorization"},
		{llm.Config{API: "responses"}, "/gate/?tenant=a", "/gate/responses?tenant=a", "Authorization"},
		{llm.Config{Provider: "azure", API: "responses"}, "/openai/deployments/mine", "/openai/v1/responses", "Api-Key"},
		{llm.Config{Provider: "azure", API: "responses"}, "/openai/v1/", "/openai/v1/responses", "Api-Key"},
		{llm.Config{Provider: "anthropic"}, "", "/v1/messages", "X-Api-Key"},
		{llm.Config{Provider: "anthropic"}, "/v1/", "/v1/messages", "X-Api-Key"},
	} {
		got := make(chan *http.Request, 1)
		url := listen(t, func(_ http.ResponseWriter, r *http.Request) { got <- r })
		test.config.APIKey = key
		_, _ = connect(t, url+test.base, test.config).Send(t.Context(), hello)
		if r := <-got; r.URL.String() != test.url || !strings.HasSuffix(r.Header.Get(test.header), key) {
			t.Errorf("%+v went to %s with %v", test, r.URL, r.Header)
		}
	}
}

func TestAStreamThatBreaksOrFailsIsNoReplyOnAnyAPI(t *testing.T) {
	half := map[string]string{
		"responses": events(`{"type":"response.output_text.delta","delta":"half"}`),
		"messages": events(`{"type":"message_start","message":{"usage":{"input_tokens":5,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"half"}}`),
	}
	for _, test := range []struct {
		api, rest string
		class     llm.Class
		words     string
	}{
		{"responses", "", llm.Transient, "before the reply finished"},
		{"responses", events(`{"type":"error","code":"rate_limit_exceeded","message":"slow down"}`), llm.RateLimited, "slow down"},
		{"responses", events(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"died"}}}`), llm.Transient, "died"},
		{"messages", "", llm.Transient, "before the reply finished"},
		{"messages", events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), llm.Transient, "Overloaded"},
		{"messages", events(`{"type":"content_block_delta","index":7,"delta":{}}`), llm.Transient, "a whole stream"},
		{"messages", events(`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"unsafe"}}}`), llm.Refused, "unsafe"},
	} {
		reply, err := send(t, llm.Config{API: test.api, APIKey: key}, raw(200, half[test.api]+test.rest))
		if wantFailure(t, err, test.class, test.words); reply.Text != "half" {
			t.Errorf("%s: the receipt would have %q", test.api, reply.Text)
		}
	}
}

func TestAResponseThatFilledItsCapIsCutOffWhateverItsStatus(t *testing.T) {
	client := connect(t, serve(t, llmtest.Reply{Text: strings.Repeat("word ", 16), CompletionTokens: 16}).URL, llm.Config{API: "responses", APIKey: key})
	_, err := client.Send(t.Context(), llm.Request{Messages: hello.Messages, MaxTokens: 16})
	wantFailure(t, err, llm.CutOff, "cut off")
}

func TestAKeyIsRemovedFromAReplyOnEveryAPI(t *testing.T) {
	for _, config := range everyAPI() {
		reply, err := send(t, config, llmtest.Reply{Text: "Your key is " + key})
		if err != nil || strings.Contains(reply.Text+string(reply.Raw), "sk-live") {
			t.Errorf("%s: got %s, %v", config.API, reply.Raw, err)
		}
	}
}

func TestOnlyWhatWillRepeatIsWrittenToTheCache(t *testing.T) {
	long := strings.Repeat("word ", 1500)
	for name, test := range map[string]struct {
		model  llmtest.Model
		config llm.Config
	}{
		"Messages":  {llmtest.Claude, llm.Config{Provider: "anthropic", Model: "claude-opus-5-5"}},
		"Responses": {llmtest.GPT56, llm.Config{Provider: "openai", Model: "gpt-5.6"}},
		"a gateway": {llmtest.GPT56, llm.Config{Model: "gpt-5.6"}},
	} {
		for repeats, want := range map[llm.Prefix]int{llm.NoPrefix: 0, llm.Instructions: 1500, llm.WholePrompt: 3000} {
			test.config.APIKey = key
			client := connect(t, llmtest.Simulate(t, test.model, forecaster).URL, test.config)
			request := llm.Request{Messages: []llm.Message{{Role: "system", Content: long}, {Role: "user", Content: long}}, MaxTokens: 2000, Repeats: repeats}
			first, err := client.Send(t.Context(), request)
			second, _ := client.Send(t.Context(), request)
			if err != nil || first.CacheWriteTokens/100 != want/100 || second.CachedTokens != first.CacheWriteTokens || second.PromptTokens/100 != 30 {
				t.Errorf("%s, prefix %d: wrote %d, then read %d of %d; %v", name, repeats, first.CacheWriteTokens, second.CachedTokens, second.PromptTokens, err)
			}
		}
	}
}
