package llm_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	strictSchema = `{"type":"object","properties":{"z":{"type":"array","maxItems":3,"items":{"anyOf":[{"type":"number","minimum":0}]}},` +
		`"minimum":{"type":"string"}},"required":["z","minimum"],"additionalProperties":false}`
	looseSchema = `{"type":"object"}`
)

func withSchema(schema string) llm.Request {
	return llm.Request{Messages: hello.Messages, Schema: json.RawMessage(schema), MaxTokens: 50}
}

func TestEveryProvidersChatCompletions(t *testing.T) {
	for _, name := range llm.Providers() {
		t.Run(name, func(t *testing.T) {
			simulator := simulators[name]
			url := simulator.start(t)
			client := connect(t, url, llm.Config{Provider: name, API: "chat", APIKey: key})
			wantOK := func(request llm.Request) {
				t.Helper()
				if reply, err := client.Send(t.Context(), request); err != nil || reply.Text != "ok" || reply.PromptTokens == 0 {
					t.Errorf("got %s, %v\nfor %s", reply.Raw, err, body(t, client, request))
				}
			}
			wantOK(withSchema(""))
			wantOK(withSchema(strictSchema))
			wantOK(withSchema(looseSchema))

			// A tool turn, which is journalled as JSON before it is sent back.
			request := withSchema(strictSchema)
			request.Tools = []llm.Tool{{Name: "f"}}
			reply, err := client.Send(t.Context(), request)
			if err != nil || len(reply.ToolCalls) != 1 {
				t.Fatalf("got %s, %v", reply.Raw, err)
			}
			journal, _ := json.Marshal([]llm.Message{
				hello.Messages[0], {Role: "assistant", ToolCalls: reply.ToolCalls}, {Role: "tool", ToolCallID: reply.ToolCalls[0].ID},
			})
			request.Messages = nil
			if err := json.Unmarshal(journal, &request.Messages); err != nil {
				t.Fatal(err)
			}
			wantOK(request)

			request = ask(strings.Repeat("word ", 5000))
			request.MaxTokens = 50
			_, err = client.Send(t.Context(), request)
			if got := wantFailure(t, err, llm.Overflow, simulator.setting).Window; got != window {
				t.Errorf("Window = %d, want %d", got, window)
			}

			_, err = connect(t, url, llm.Config{Provider: name, API: "chat", APIKey: "wrong"}).Send(t.Context(), withSchema(""))
			wantFailure(t, err, llm.Fatal, "refused the API key")
		})
	}
}

// New makes no request, so the hosts named here are never reached.
func TestProviderIsInferredFromTheHost(t *testing.T) {
	for url, want := range map[string]string{
		"":                                  "openai",
		"https://Mine.OpenAI.azure.com:443": "azure",
		"https://api.anthropic.com/v1":      "anthropic",
		"https://generativelanguage.googleapis.com/v1beta/openai": "gemini",
		"https://openrouter.ai/api/v1":                            "openrouter",
		"https://api.deepseek.com":                                "deepseek",
		"http://localhost:11434/v1":                               "ollama",
		"https://openrouter.ai.example/v1":                        "",
	} {
		// Only compatible accepts this tokenizer; the others refuse it by name.
		_, err := llm.New(llm.Config{Model: "m", BaseURL: url, Tokenizer: "server"})
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), "but "+want+" cannot")) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func TestAzureAddresses(t *testing.T) {
	const deployed = "/openai/deployments/gpt-3.5/chat/completions?api-version="
	for _, test := range []struct{ base, version, want string }{
		{"/", "", deployed + "2024-10-21"},
		{"/openai", "2025-04-01-preview", deployed + "2025-04-01-preview"},
		{"/openai/deployments/mine?api-version=7", "", "/openai/deployments/mine/chat/completions?api-version=7"},
		{"/openai/v1/", "", "/openai/v1/chat/completions"},
	} {
		url := listen(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.String() != test.want {
				t.Errorf("URL = %s, want %s", r.URL, test.want)
			}
			emit(w, says("ok"), stop)
		})
		client := connect(t, url+test.base, llm.Config{Provider: "azure", Model: "gpt-3.5", APIVersion: test.version})
		if _, err := client.Send(t.Context(), hello); err != nil {
			t.Error(err)
		}
	}

	old := connect(t, simulators["azure"].start(t), llm.Config{Provider: "azure", APIKey: key, APIVersion: "2023-05-15"})
	_, err := old.Send(t.Context(), withSchema(strictSchema))
	if _, err := old.With(wantFailure(t, err, llm.Unsupported, "api versions").Adapt).Send(t.Context(), withSchema(strictSchema)); err != nil {
		t.Error(err)
	}
}

func TestFormatChoosesHowASchemaIsAskedFor(t *testing.T) {
	url := simulators["openai"].start(t)
	for format, want := range map[string]string{"schema": strictSchema, "json": `{"type":"json_object"}`, "prompt": ""} {
		client := connect(t, url, llm.Config{Provider: "openai", APIKey: key, Format: format})
		sent := body(t, client, withSchema(strictSchema))
		if !strings.Contains(sent, want) || strings.Contains(sent, "response_format") != (want != "") {
			t.Errorf("%s: sent %s", format, sent)
		}
		if counted := client.Count(withSchema(strictSchema)) > client.Count(hello); counted != (want != "") {
			t.Errorf("%s: Count does not follow what is sent", format)
		}
		if _, err := client.Send(t.Context(), withSchema(strictSchema)); err != nil {
			t.Error(format, err)
		}
	}
}

func TestRefusedKeywordsGoAndTheRestStaysInOrder(t *testing.T) {
	client := connect(t, serve(t, llmtest.Reply{}).URL, llm.Config{Provider: "anthropic", API: "chat"})
	want := strings.NewReplacer(`"maxItems":3,`, "", `,"minimum":0`, "").Replace(strictSchema)
	if sent := body(t, client, withSchema(strictSchema)); !strings.Contains(sent, want+`,"strict":true`) {
		t.Errorf("sent %s\nwant %s", sent, want)
	}
}

func TestModelsNamedLikeOpenAIsReasoningOnes(t *testing.T) {
	local := connect(t, simulators["ollama"].start(t), llm.Config{Provider: "ollama", APIKey: key, Model: "o1-x", Temperature: new(0.2)})
	if _, err := local.Send(t.Context(), withSchema("")); err != nil {
		t.Error(err)
	}
}

func TestPatternsThatNoGrammarCanExpressAreNotSent(t *testing.T) {
	client := connect(t, serve(t, llmtest.Reply{}).URL, llm.Config{})
	for pattern, sent := range map[string]bool{`^(?:a|b)+\\d$`: true, `^(?!-)a$`: false, `(?<=a)b`: false, `^(?=.*\\d)`: false, `(a)\\1`: false} {
		schema := json.RawMessage(`{"type":"object","properties":{"pattern":{"anyOf":[{"type":"string","pattern":"` + pattern + `"}]}}}`)
		got := body(t, client, llm.Request{Schema: schema}) + body(t, client, llm.Request{Tools: []llm.Tool{{Name: "f", Schema: schema}}})
		if strings.Count(got, `"pattern":{`) != 2 || strings.Count(got, `"pattern":"`) != map[bool]int{true: 2}[sent] {
			t.Errorf("%s: sent %s", pattern, got)
		}
	}
}

func TestProvidersHaveOpenTelemetrysNames(t *testing.T) {
	url := serve(t, llmtest.Reply{}).URL
	for provider, want := range map[string]string{"azure": "azure.ai.openai", "gemini": "gcp.gemini", "anthropic": "anthropic"} {
		if got := connect(t, url, llm.Config{Provider: provider}).Provider(); got != want {
			t.Errorf("%s is called %s", provider, got)
		}
	}
}
