package llmtest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	chatPath, responsesPath, messagesPath = "/chat/completions", "/responses", "/messages"

	question = `{"role":"user","content":"Weather?"}`
	chatTool = `"tools":[{"type":"function","function":{"name":"weather"}}]`
)

// leastRequest is, for each path, the fields of a request that breaks no rule.
var leastRequest = map[string]string{
	chatPath:      `"model":"m","messages":[` + question + `]`,
	responsesPath: `"model":"m","store":false,"input":"Weather?"`,
	messagesPath:  `"model":"m","max_tokens":4000,"messages":[` + question + `]`,
}

// post sends the least request with fields added or replaced, and with the given
// headers emptied. It returns the status and the body.
func post(t *testing.T, server *llmtest.Server, path, fields string, without ...string) (int, string) {
	t.Helper()
	var merged map[string]json.RawMessage
	if err := json.Unmarshal([]byte("{"+strings.TrimSuffix(leastRequest[path]+","+fields, ",")+"}"), &merged); err != nil {
		t.Fatal(err)
	}
	body, _ := json.Marshal(merged)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, strings.NewReader(string(body)))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer key"}, "X-Api-Key": {"key"}, "Anthropic-Version": {"2023-06-01"}}
	for _, name := range without {
		request.Header.Del(name)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// wantOutcome checks the last request. want is "effort " and a level, or part of a refusal.
func wantOutcome(t *testing.T, server *llmtest.Server, status int, want string) {
	t.Helper()
	requests := server.Requests()
	r := requests[len(requests)-1]
	got := r.Refused
	if got == "" {
		got = "effort " + r.Effort
	}
	if !strings.Contains(got, want) || (status == http.StatusOK) != (r.Refused == "") {
		t.Errorf("%s\ngot %d, %q; want %q", r.Body, status, got, want)
	}
}

func TestRules(t *testing.T) {
	const (
		chatSchema = `"response_format":{"type":"json_schema","json_schema":{"name":"r","strict":true,"schema":{"type":"object"}}}`
		chatJSON   = `"response_format":{"type":"json_object"}`
		marked     = `{"type":"text","text":"a","cache_control":{"type":"ephemeral"}},`
		budget     = `"thinking":{"type":"enabled","budget_tokens":1024}`
	)
	history := func(field, rest string) string { return `"` + field + `":[` + question + "," + rest + "]" }
	for _, c := range []struct {
		model              llmtest.Model
		path, fields, want string
	}{
		{llmtest.GPT56, chatPath, ``, "effort medium"},
		{llmtest.GPT56, chatPath, `"max_tokens":9`, "Use 'max_completion_tokens'"},
		{llmtest.GPT56, chatPath, `"temperature":0`, "'temperature' does not support 0"},
		{llmtest.GPT56, chatPath, chatTool, "Function tools"},
		{llmtest.GPT56, chatPath, chatTool + `,"temperature":0,"reasoning_effort":"none"`, "effort none"},
		{llmtest.GPT56, chatPath, `"thinking":{}`, "Unknown parameter: 'thinking'"},
		{llmtest.GPT56, chatPath, chatSchema, "'additionalProperties' is required"},
		{llmtest.GPT56, chatPath, chatJSON, "the word 'json'"},
		{llmtest.GPT56, chatPath, history("messages", `{"role":"tool","tool_call_id":"c","content":"a"}`), "role 'tool' must be a response"},
		{llmtest.GPT56, chatPath, history("messages", `{"role":"assistant","tool_calls":[{"id":"c"}]}`), "did not have response messages: c"},
		{llmtest.GPT56, messagesPath, ``, "Invalid URL"},
		{llmtest.Astra, chatPath, `"reasoning_effort":"none"`, "Supported values are: 'low', 'medium', 'high', and 'xhigh'."},
		{llmtest.Astra, responsesPath, `"reasoning":{"effort":"none"}`, "'reasoning.effort' does not support 'none'"},
		{llmtest.Astra, responsesPath, `"tools":[{"type":"function","name":"weather"}]`, "effort medium"},
		{llmtest.Astra, responsesPath, chatTool, "'tools[0].name'"},
		{llmtest.Astra, responsesPath, `"store":null`, "Store must be set to false"},
		{llmtest.Astra, responsesPath, `"max_tokens":9`, "Unknown parameter: 'max_tokens'"},
		{llmtest.Astra, responsesPath, `"max_output_tokens":9`, "Expected a value >= 16"},
		{llmtest.Astra, responsesPath, history("input", `{"role":"assistant","content":[{"type":"input_text","text":"a"}]}`), "'output_text'"},
		{llmtest.Astra, responsesPath, history("input", `{"type":"function_call_output","call_id":"c","output":"a"}`), "No tool call found"},
		{llmtest.Astra, responsesPath, history("input", `{"type":"function_call","call_id":"c"}`), "No tool output found"},
		{llmtest.Claude, messagesPath, ``, "effort high"},
		{llmtest.Claude, messagesPath, `"thinking":{"type":"disabled"}`, `"thinking.type.disabled" is not supported`},
		{llmtest.Claude, messagesPath, budget, `"thinking.type.enabled" is not supported`},
		{llmtest.Claude, messagesPath, `"thinking":{"type":"adaptive","block_binding":{}}`, "block_binding: Extra inputs"},
		{llmtest.Claude, messagesPath, `"output_config":{"effort":"none"}`, "Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"},
		{llmtest.Claude, messagesPath, `"output_config":{"format":{"schema":{"items":{"type":"integer","minimum":1}}}}`, "'minimum' is not supported"},
		{llmtest.Claude, messagesPath, `"max_tokens":null`, "max_tokens: Field required"},
		{llmtest.Claude, messagesPath, `"store":false`, "store: Extra inputs"},
		{llmtest.Claude, messagesPath, `"system":[` + strings.Repeat(marked, 4) + `{"type":"text","text":"a"}]`, "effort high"},
		{llmtest.Claude, messagesPath, `"cache_control":{"type":"ephemeral"},"system":[` + strings.Repeat(marked, 4) + `{"type":"text","text":"a"}]`, "Found 5"},
		{llmtest.Claude, messagesPath, history("messages", `{"role":"system","content":"a"}`), `Unexpected role "system"`},
		{llmtest.Claude, messagesPath, history("messages", `{"role":"assistant","content":"a"}`), "prefill"},
		{llmtest.Claude, messagesPath, history("messages", `{"role":"user","content":[{"type":"text","text":""}]}`), "must be non-empty"},
		{llmtest.Claude, messagesPath, history("messages", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}`), "messages.1: unexpected `tool_use_id`"},
		{llmtest.Claude, chatPath, `"temperature":0`, "`temperature` is deprecated"},
		{llmtest.OldClaude, messagesPath, `"temperature":0`, "effort none"},
		{llmtest.OldClaude, messagesPath, budget, "effort low"},
		{llmtest.OldClaude, messagesPath, budget + `,"max_tokens":1024`, "must be greater than `thinking.budget_tokens`"},
		{llmtest.OldClaude, messagesPath, budget + `,"temperature":0`, "may only be set to 1"},
		{llmtest.OldClaude, messagesPath, `"thinking":{"type":"adaptive"}`, "adaptive thinking is not supported"},
		{llmtest.OldClaude, messagesPath, `"output_config":{"effort":"low"}`, "does not support the effort parameter"},
		{llmtest.DeepSeek, chatPath, `"temperature":0`, "effort high"},
		{llmtest.DeepSeek, chatPath, `"thinking":{"type":"disabled"}`, "effort none"},
		{llmtest.DeepSeek, chatPath, `"reasoning_effort":"none"`, "unknown variant `none`"},
		{llmtest.DeepSeek, chatPath, chatSchema, "unavailable now"},
		{llmtest.DeepSeek, chatPath, chatJSON + "," + history("messages", `{"role":"user","content":"In JSON."}`), "effort high"},
		{llmtest.DeepSeek, responsesPath, ``, "Invalid URL"},
		{llmtest.Gemini, chatPath, `"reasoning_effort":"low"`, "effort low"},
		{llmtest.Gemini, chatPath, `"reasoning_effort":"none"`, "only works in thinking mode"},
		{llmtest.Gemini, chatPath, `"store":false`, `Unknown name "store"`},
		{llmtest.AlwaysThinks, chatPath, `"reasoning_effort":"none","thinking":{"type":"disabled"}`, "effort medium"},
		{llmtest.NoSchema, chatPath, `"reasoning_effort":"high",` + chatJSON, "effort none"},
		{llmtest.NoSchema, chatPath, chatSchema, "'json_schema' is not supported"},
	} {
		server := llmtest.Simulate(t, c.model, func(r llmtest.Request) llmtest.Reply {
			if r.Refused != "" {
				t.Errorf("the script saw a refused request: %s", r.Body)
			}
			return llmtest.Reply{Text: "Sunny."}
		})
		status, _ := post(t, server, c.path, c.fields)
		wantOutcome(t, server, status, c.want)
	}
}

func TestHeadersAreRequired(t *testing.T) {
	server := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{NoUsage: true} })
	for _, c := range []struct {
		path, without string
		want          int
	}{
		{chatPath, "Authorization", 200}, {responsesPath, "Authorization", 401}, {responsesPath, "X-Api-Key", 200},
		{messagesPath, "X-Api-Key", 401}, {messagesPath, "Anthropic-Version", 400}, {messagesPath, "Authorization", 200},
	} {
		if status, body := post(t, server, c.path, "", c.without); status != c.want {
			t.Errorf("%s without %s: got %d, %s", c.path, c.without, status, body)
		}
	}
}

// callWeather has a model call a tool. It returns the turn's items, and a function
// that makes the fields of the next request from them.
func callWeather(t *testing.T, m llmtest.Model, path, fields string) (*llmtest.Server, string, func(turn string) string) {
	server := llmtest.Simulate(t, m, func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "c", Name: "weather", Arguments: "{}"}}}
	})
	_, body := post(t, server, path, fields)
	var reply struct {
		Choices         []struct{ Message json.RawMessage }
		Output, Content json.RawMessage
	}
	if err := json.Unmarshal([]byte(body), &reply); err != nil {
		t.Fatal(err)
	}
	turn, format := "", ""
	switch path {
	case chatPath:
		turn, format = string(reply.Choices[0].Message), `"messages":[%s,%s,{"role":"tool","tool_call_id":"c","content":"sunny"}]`
	case responsesPath:
		turn, format = strings.Trim(string(reply.Output), "[]"), `"input":[%s,%s,{"type":"function_call_output","call_id":"c","output":"sunny"}]`
	case messagesPath:
		turn, format = string(reply.Content), `"messages":[%s,{"role":"assistant","content":%s},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}]`
	}
	return server, turn, func(turn string) string { return fmt.Sprintf(format, question, turn) + "," + fields }
}

const (
	bareChatCall     = `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"weather","arguments":"{}"}}]}`
	bareMessagesCall = `[{"type":"tool_use","id":"c","name":"weather","input":{}}]`
)

func TestReasoningMustComeBackUnchanged(t *testing.T) {
	for _, c := range []struct {
		model                     llmtest.Model
		path, fields, state, bare string
		missing, changed          string
	}{
		{llmtest.DeepSeek, chatPath, "", "reasoning_content", bareChatCall, "must be passed back", "must be passed back"},
		{llmtest.Gemini, chatPath, "", "thought_signature", bareChatCall, "missing a thought_signature", "thought_signature"},
		{llmtest.Astra, responsesPath, "", "encrypted_content", `{"type":"function_call","call_id":"c","name":"weather"}`, "required 'reasoning' item", "could not be verified"},
		{llmtest.Claude, messagesPath, "", "signature", bareMessagesCall, "Expected `thinking`", "Invalid `signature`"},
		{llmtest.OldClaude, messagesPath, `"thinking":{"type":"enabled","budget_tokens":2000}`, "thinking", bareMessagesCall, "Expected `thinking`", "Invalid `signature`"},
	} {
		server, turn, next := callWeather(t, c.model, c.path, c.fields)
		for _, try := range [][2]string{
			{c.bare, c.missing},
			{strings.Replace(turn, `"`+c.state+`":"`, `"`+c.state+`":"x`, 1), c.changed},
			{turn, "effort "},
		} {
			status, _ := post(t, server, c.path, next(try[0]))
			wantOutcome(t, server, status, try[1])
		}
	}
}

func TestClaudeBindsThinkingToWhatCameBefore(t *testing.T) {
	const bound = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation."
	server, turn, next := callWeather(t, llmtest.Claude, messagesPath, `"system":"Be brief."`)
	for _, c := range [][2]string{
		{next(turn) + `,"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}]`, "effort high"},
		{next(turn) + `,"system":"Be briefer."`, bound},
		{next(turn) + `,"tools":[{"name":"clock","input_schema":{"type":"object"}}]`, bound},
		{strings.Replace(next(turn), "Weather?", "Time?", 1), bound},
		{next(bareMessagesCall) + `,"system":"Be briefer."`, "effort high"},
	} {
		status, _ := post(t, server, messagesPath, c[0])
		wantOutcome(t, server, status, c[1])
	}
}

func TestCache(t *testing.T) {
	const explicit, breakpoint = `,"prompt_cache_options":{"mode":"explicit"}`, `,"prompt_cache_breakpoint":{"mode":"explicit"}`
	const control = `,"cache_control":{"type":"ephemeral"}`
	// Each case sends two prompts that start alike and end differently. Counts are in thousands.
	for _, c := range []struct {
		name                string
		model               llmtest.Model
		path, mark, options string
		words               int
		cached, written     int
	}{
		{"implicit writes are wasted", llmtest.GPT56, chatPath, "", "", 2000, 0, 4},
		{"explicit mode writes nothing", llmtest.GPT56, chatPath, "", explicit, 2000, 0, 0},
		{"a breakpoint is read", llmtest.GPT56, chatPath, breakpoint, explicit, 2000, 2, 2},
		{"no mark", llmtest.Claude, messagesPath, "", "", 2000, 0, 0},
		{"a marked block is read", llmtest.Claude, messagesPath, control, "", 2000, 2, 2},
		{"too short", llmtest.Claude, messagesPath, control, "", 1000, 0, 0},
		{"automatic", llmtest.DeepSeek, chatPath, "", "", 2000, 2, 0},
		{"local", llmtest.NoSchema, chatPath, "", "", 2000, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := llmtest.Simulate(t, c.model, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Sunny."} })
			for _, end := range []string{"Oslo?", "Bergen?"} {
				status, _ := post(t, server, c.path, fmt.Sprintf(`"messages":[{"role":"user","content":[{"type":"text","text":%q%s},{"type":"text","text":%q}]}]%s`,
					strings.Repeat(" word", c.words), c.mark, end, c.options))
				wantOutcome(t, server, status, "effort ")
			}
			billed := server.Usage()
			equal(t, []int{billed.Cached / 1000, billed.Written / 1000}, []int{c.cached, c.written})
		})
	}
}

func TestEachChatServiceReportsReasoningInItsOwnWay(t *testing.T) {
	for _, c := range []struct {
		model  llmtest.Model
		usage  string
		billed int
	}{
		{llmtest.DeepSeek, `{"completion_tokens":75,"completion_tokens_details":{"reasoning_tokens":70},"prompt_cache_hit_tokens":0,"prompt_cache_miss_tokens":20,"prompt_tokens":20,"total_tokens":95}`, 70},
		{llmtest.Gemini, `{"completion_tokens":5,"prompt_tokens":20,"prompt_tokens_details":{"cached_tokens":0},"total_tokens":95}`, 70},
		{llmtest.AlwaysThinks, `{"completion_tokens":75,"prompt_tokens":20,"total_tokens":95}`, 70},
		{llmtest.NoSchema, `{"completion_tokens":5,"prompt_tokens":20,"total_tokens":25}`, 0},
	} {
		server := llmtest.Simulate(t, c.model, func(llmtest.Request) llmtest.Reply {
			return llmtest.Reply{Text: "Sunny.", PromptTokens: 20, CompletionTokens: 5, ReasoningTokens: 70}
		})
		if _, body := post(t, server, chatPath, ""); !strings.Contains(body, `"usage":`+c.usage) {
			t.Errorf("got %s, want usage %s", body, c.usage)
		}
		equal(t, server.Usage(), llmtest.Usage{Prompt: 20, Completion: 5 + c.billed, Reasoning: c.billed})
	}
}
