package llm_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// window is that of every simulated model, for which a word is a token.
const window = 2048

const signature = `{"google":{"thought_signature":"c2lnbmVk"}}`

// A simulator is a provider as its documentation and its users describe it.
type simulator struct {
	// base is the path of the base URL, and chat that of the route, if unusual.
	base, chat string
	keyHeader  string
	// rejects returns the error for a request that the provider refuses, or "".
	rejects func(received) string
	// overflow is the body of a 400. Without one, a long prompt is cut silently.
	overflow string
	// setting is what a person must change to get a larger window.
	setting string
	// opening precedes the chunks of every stream.
	opening string
	// toolCall is the fragment that calls the tool, if unusual.
	toolCall string
	// schemaOrTools says that a response format keeps tools from being called.
	schemaOrTools bool
}

// received is a request to a simulator.
type received struct {
	*http.Request `json:"-"`
	body          string

	Messages []struct {
		Role, Content string
		ToolCallID    string `json:"tool_call_id"`
		ToolCalls     []struct {
			ID       string
			Function struct{ Arguments string }
			Extra    json.RawMessage `json:"extra_content"`
		} `json:"tool_calls"`
	}
	Tools         []any
	StreamOptions struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
}

func (s received) has(text string) bool { return strings.Contains(s.body, text) }

func (s received) tokens() (n int) {
	for _, m := range s.Messages {
		n += len(strings.Fields(m.Content))
	}
	return n
}

func when(condition bool, message string) string {
	if condition {
		return message
	}
	return ""
}

func rejectedByOpenAI(s received) string {
	return cmp.Or(
		when(s.has(`"max_tokens"`), "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
		when(s.has(`"plugins"`), "Unrecognized request argument supplied: plugins"),
		when(s.has(`"strict":true`) && !s.has(`"additionalProperties":false`), "Invalid schema for response_format 'reply'"),
		when(s.has(`"json_object"`) && !s.has("JSON"), "'messages' must contain the word 'json' in some form"))
}

// needsMaxTokens stands for a server that would let the reply run on.
func needsMaxTokens(s received) string { return when(!s.has(`"max_tokens"`), "the reply has no cap") }

const openAIOverflow = `{"error":{"code":"context_length_exceeded","message":"This model's maximum context length is 2048 tokens. However, your messages resulted in 5000 tokens."}}`

var simulators = map[string]simulator{
	"openai": {base: "/v1", rejects: rejectedByOpenAI, overflow: openAIOverflow, setting: "model.name"},
	"azure": {
		chat: "/openai/deployments/small/chat/completions", keyHeader: "api-key", overflow: openAIOverflow, setting: "deployment",
		opening: events(`{"choices":[],"prompt_filter_results":[{"prompt_index":0}]}`),
		rejects: func(s received) string {
			return cmp.Or(rejectedByOpenAI(s), when(s.has("json_schema") && s.URL.Query().Get("api-version") < "2024-08-01",
				"response_format value as json_schema is enabled only for api versions 2024-08-01-preview and later"))
		},
	},
	"anthropic": {
		base: "/v1", setting: "model.name",
		overflow: `{"error":{"type":"invalid_request_error","message":"prompt is too long: 5000 tokens > 2048 maximum"}}`,
		rejects: func(s received) string {
			return cmp.Or(
				when(s.has(`"json_object"`), "response_format.type: Input should be 'json_schema'"),
				when(s.has(`"strict":false`), "response_format.json_schema.strict: Input should be True"),
				when(s.has(`"maxItems":3`) || s.has(`"minimum":0`), "response_format: a keyword is not supported"))
		},
	},
	"gemini": {
		base: "/v1beta/openai", setting: "model.name",
		overflow: `[{"error":{"code":400,"status":"INVALID_ARGUMENT","message":"The input token count (5000) exceeds the maximum number of tokens allowed (2048)."}}]`,
		toolCall: `{"id":"","function":{"name":"f","arguments":"{}"},"extra_content":` + signature + `}`,
		rejects: func(s received) string {
			for _, m := range s.Messages {
				if len(m.ToolCalls) > 0 && string(m.ToolCalls[0].Extra) != signature {
					return "Function call is missing a thought_signature"
				}
			}
			return when(len(s.Tools) > 0 && s.has("response_format"), "Function calling with a response mime type is unsupported")
		},
	},
	"deepseek": {
		base: "/v1", setting: "model.name", overflow: openAIOverflow,
		rejects: func(s received) string {
			return cmp.Or(needsMaxTokens(s), when(s.has("json_schema"), "This response_format type is unavailable now"))
		},
	},
	"openrouter": {
		base: "/api/v1", setting: "model.name", opening: strings.Repeat(": OPENROUTER PROCESSING\n\n", 200),
		overflow: `{"error":{"code":400,"message":"This endpoint's maximum context length is 2048 tokens. However, you requested about 5000 tokens"}}`,
		rejects: func(s received) string {
			return when(!s.has(`"plugins":[{"enabled":false,"id":"context-compression"}]`), "the middle would be dropped")
		},
	},
	"ollama": {base: "/v1", rejects: needsMaxTokens, schemaOrTools: true, setting: "OLLAMA_CONTEXT_LENGTH"},
	"vllm": {
		base: "/v1", rejects: needsMaxTokens, schemaOrTools: true, setting: "--max-model-len",
		overflow: `{"object":"error","type":"BadRequestError","code":400,"message":"This model's maximum context length is 2048 tokens. However, you requested 50 output tokens and your prompt contains at least 1999 input tokens"}`,
	},
	"llamacpp": {
		base: "/v1", rejects: needsMaxTokens, schemaOrTools: true, setting: "--ctx-size",
		overflow: `{"error":{"code":400,"type":"exceed_context_size_error","message":"the request exceeds the available context size, try increasing it","n_prompt_tokens":5000,"n_ctx":2048}}`,
	},
	"compatible": {base: "/v1", rejects: needsMaxTokens, schemaOrTools: true, setting: "context size"},
}

// start returns the simulator's base URL.
func (p simulator) start(t *testing.T) string {
	return listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s := received{Request: r, body: string(body)}
		if err := json.Unmarshal(body, &s); err != nil {
			t.Error(err)
		}
		switch problem := cmp.Or(p.rejects(s), rejectedByAll(s)); {
		case r.URL.Path != cmp.Or(p.chat, p.base+"/chat/completions"):
			http.NotFound(w, r)
		case r.Header.Get(cmp.Or(p.keyHeader, "Authorization")) != when(p.keyHeader == "", "Bearer ")+key:
			http.Error(w, `{"error":{"message":"Incorrect API key"}}`, http.StatusUnauthorized)
		case problem != "":
			http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, problem), http.StatusBadRequest)
		case s.tokens() > window && p.overflow != "":
			http.Error(w, p.overflow, http.StatusBadRequest)
		default:
			p.answer(w, s)
		}
	}) + p.base
}

func rejectedByAll(s received) string {
	called := map[string]bool{}
	for _, m := range s.Messages {
		for _, call := range m.ToolCalls {
			if call.ID == "" || called[call.ID] || !json.Valid([]byte(call.Function.Arguments)) {
				return "invalid tool call"
			}
			called[call.ID] = true
		}
		if (m.Content == "" && m.ToolCalls == nil) || (m.Role == "tool" && !called[m.ToolCallID]) {
			return "invalid message"
		}
	}
	return ""
}

// answer calls the tool if it has not yet, and otherwise says "ok".
func (p simulator) answer(w http.ResponseWriter, s received) {
	flush(w, p.opening)
	if len(s.Tools) > 0 && !s.has("tool_call_id") && (!p.schemaOrTools || !s.has("response_format")) {
		emit(w, delta(`{"tool_calls":[`+cmp.Or(p.toolCall, `{"index":0,"id":"1","function":{"name":"f","arguments":""}}`)+`]}`))
	} else {
		emit(w, says("o"), says("k"))
	}
	emit(w, stop)
	if s.StreamOptions.Usage {
		emit(w, fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":2}}`, min(s.tokens(), window)))
	}
	emit(w, done)
}
