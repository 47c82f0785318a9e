//go:build sdk

package llmtest_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// The tests build the SDKs' services directly, since only NewClient reads the
// environment, and give them a transport that knows no proxy.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

var schema = map[string]any{
	"type": "object", "properties": map[string]any{"city": map[string]any{"type": "string"}},
	"required": []string{"city"}, "additionalProperties": false,
}

// An ask is the start of a conversation, at effort low where the API allows it.
type ask struct {
	system                     string
	cap                        int64
	stream, tools, temperature bool
}

// A result is what an SDK read from a reply, or from an error.
type result struct {
	Text, Finish string
	Calls        []llm.ToolCall
	Usage        llmtest.Usage

	Status             int
	Type, Param, Error string
}

// A conversation takes one turn. It adds the reply to its history, as the SDK
// converts it, and answers each call with "sunny".
type conversation func() result

var sdks = []struct {
	api   string
	model llmtest.Model
	start func(*testing.T, *llmtest.Server, ask) conversation
	// The API's words for the finishes, and for a 429.
	stop, toolCalls, length, filtered, rateLimit string
}{
	{"chat", llmtest.GPT56, startChat, "stop", "tool_calls", "length", "content_filter", "requests"},
	{"responses", llmtest.GPT56, startResponses, "completed", "completed", "incomplete max_output_tokens", "incomplete content_filter", "requests"},
	{"messages", llmtest.Claude, startMessages, "end_turn", "tool_use", "max_tokens", "refusal", "rate_limit_error"},
}

func TestOfficialSDKs(t *testing.T) {
	const text = "Sunny in Oslo.\nRain in Bergen.\n"
	calls := []llm.ToolCall{
		{ID: "call_1", Name: "weather", Arguments: `{"city":"Tromsø"}`}, {ID: "call_2", Name: "weather", Arguments: `{"city":"Oslo"}`},
	}
	for _, sdk := range sdks {
		for mode, stream := range map[string]bool{"whole": false, "streamed": true} {
			run := func(name string, a ask, reply llmtest.Reply, check func(*testing.T, *llmtest.Server, conversation)) {
				t.Run(sdk.api+"/"+mode+"/"+name, func(t *testing.T) {
					server := llmtest.Simulate(t, sdk.model, func(llmtest.Request) llmtest.Reply { return reply })
					a.stream, a.system = stream, "Be brief."+a.system
					check(t, server, sdk.start(t, server, a))
				})
			}

			run("text", ask{cap: 2000}, llmtest.Reply{Text: text, PromptTokens: 30, CompletionTokens: 10}, func(t *testing.T, s *llmtest.Server, turn conversation) {
				usage := llmtest.Usage{Prompt: 30, Completion: 610, Reasoning: 600}
				equal(t, turn(), result{Text: text, Finish: sdk.stop, Usage: usage})
				equal(t, s.Usage(), usage)
				r, sent := s.Requests()[0], map[string]any{}
				equal(t, []any{r.API, r.Model, r.Effort, r.MaxTokens, r.Stream}, []any{sdk.api, "any-name", "low", 2000, stream})
				equal(t, r.Messages, []llm.Message{{Role: "system", Content: "Be brief."}, {Role: "user", Content: "Weather?"}})
				if err := json.Unmarshal(r.Schema, &sent); err != nil || sent["type"] != "object" {
					t.Errorf("Schema = %s", r.Schema)
				}
			})
			run("tools", ask{cap: 2000, tools: true}, llmtest.Reply{Text: text, ToolCalls: calls}, func(t *testing.T, s *llmtest.Server, turn conversation) {
				for range 3 {
					got := turn()
					equal(t, got, result{Text: text, Calls: calls, Finish: sdk.toolCalls, Usage: got.Usage})
				}
				r := s.Requests()[1]
				equal(t, r.Tools[0].Name+": "+r.Tools[0].Description, "weather: Looks it up.")
				equal(t, r.Messages[2:], []llm.Message{
					{Role: "assistant", Content: text, ToolCalls: calls},
					{Role: "tool", Content: "sunny", ToolCallID: "call_1"}, {Role: "tool", Content: "sunny", ToolCallID: "call_2"},
				})
			})
			run("cut to nothing", ask{cap: 400}, llmtest.Reply{Text: text, PromptTokens: 30}, func(t *testing.T, _ *llmtest.Server, turn conversation) {
				equal(t, turn(), result{Finish: sdk.length, Usage: llmtest.Usage{Prompt: 30, Completion: 400, Reasoning: 400}})
			})
			run("cut in the text", ask{cap: 604}, llmtest.Reply{Text: "12345678", PromptTokens: 30, CompletionTokens: 8}, func(t *testing.T, _ *llmtest.Server, turn conversation) {
				equal(t, turn(), result{Text: "1234", Finish: sdk.length, Usage: llmtest.Usage{Prompt: 30, Completion: 604, Reasoning: 600}})
			})
			run("filtered", ask{cap: 2000}, llmtest.Reply{Finish: "content_filter"}, func(t *testing.T, _ *llmtest.Server, turn conversation) {
				equal(t, turn().Finish, sdk.filtered)
			})
			run("cache", ask{cap: 2000, tools: true, system: strings.Repeat(" word", 1100)}, llmtest.Reply{ToolCalls: calls}, func(t *testing.T, s *llmtest.Server, turn conversation) {
				first, second := turn().Usage, turn().Usage
				if first.Cached != 0 || first.Written < 1100 || second.Cached != first.Written || second.Written == 0 {
					t.Errorf("first %+v, then %+v", first, second)
				}
				billed := s.Usage()
				equal(t, []int{billed.Prompt, billed.Cached, billed.Written}, []int{first.Prompt + second.Prompt, second.Cached, first.Written + second.Written})
			})
			run("scripted error", ask{cap: 2000}, llmtest.Reply{Status: 429, Text: "Slow down."}, func(t *testing.T, s *llmtest.Server, turn conversation) {
				equal(t, turn(), result{Status: 429, Type: sdk.rateLimit, Error: "Slow down."})
				equal(t, len(s.Requests()), 1)
			})
			run("refusal", ask{cap: 2000, temperature: true}, llmtest.Reply{}, func(t *testing.T, s *llmtest.Server, turn conversation) {
				got := turn()
				want := result{Status: 400, Type: "invalid_request_error", Param: "temperature", Error: s.Requests()[0].Refused}
				if sdk.api == "messages" {
					want.Param = ""
				}
				equal(t, got, want)
			})
		}
	}
}

func openAIOptions(server *llmtest.Server) []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(server.URL), option.WithHTTPClient(direct), option.WithAPIKey("key"), option.WithMaxRetries(0)}
}

func openAIFailure(t *testing.T, err error) result {
	e, ok := errors.AsType[*openai.Error](err)
	if !ok {
		t.Fatal(err)
	}
	required(t, e)
	return result{Status: e.StatusCode, Type: e.Type, Param: e.Param, Error: e.Message}
}

func startChat(t *testing.T, server *llmtest.Server, a ask) conversation {
	service := openai.NewChatCompletionService(openAIOptions(server)...)
	params := openai.ChatCompletionNewParams{
		Model: "any-name", MaxCompletionTokens: openai.Int(a.cap), ReasoningEffort: shared.ReasoningEffortLow,
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.DeveloperMessage([]openai.ChatCompletionContentPartTextParam{{Text: a.system}}), openai.UserMessage("Weather?"),
		},
	}
	params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
		JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "reply", Schema: schema, Strict: openai.Bool(true)},
	}
	if a.tools {
		params.ReasoningEffort = shared.ReasoningEffortNone
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: "weather", Description: openai.String("Looks it up."), Parameters: schema,
		}))
	}
	if a.temperature {
		params.Temperature = openai.Float(0)
	}
	send := func() (*openai.ChatCompletion, error) {
		if !a.stream {
			reply, err := service.New(t.Context(), params)
			required(t, reply)
			return reply, err
		}
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		stream := service.NewStreaming(t.Context(), params)
		defer stream.Close()
		var all openai.ChatCompletionAccumulator
		for stream.Next() {
			required(t, stream.Current())
			if !all.AddChunk(stream.Current()) {
				t.Errorf("the accumulator refused %s", stream.Current().RawJSON())
			}
			// The accumulator leaves this count out.
			all.Usage.PromptTokensDetails.CacheWriteTokens += stream.Current().Usage.PromptTokensDetails.CacheWriteTokens
		}
		return &all.ChatCompletion, stream.Err()
	}
	return func() result {
		reply, err := send()
		if err != nil {
			return openAIFailure(t, err)
		}
		choice, u := reply.Choices[0], reply.Usage
		got := result{Text: choice.Message.Content, Finish: choice.FinishReason, Usage: usage(
			u.PromptTokens, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens, u.CompletionTokens, u.CompletionTokensDetails.ReasoningTokens,
		)}
		params.Messages = append(params.Messages, choice.Message.ToParam())
		for _, call := range choice.Message.ToolCalls {
			got.Calls = append(got.Calls, llm.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
			params.Messages = append(params.Messages, openai.ToolMessage("sunny", call.ID))
		}
		return got
	}
}

func startResponses(t *testing.T, server *llmtest.Server, a ask) conversation {
	service := responses.NewResponseService(openAIOptions(server)...)
	params := responses.ResponseNewParams{
		Model: "any-name", MaxOutputTokens: openai.Int(a.cap), Store: openai.Bool(false), Instructions: openai.String(a.system),
		Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffortLow},
		Text:      responses.ResponseTextConfigParam{Format: responses.ResponseFormatTextConfigParamOfJSONSchema("reply", schema)},
	}
	add := func(item responses.ResponseInputItemUnionParam) {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, item)
	}
	add(responses.ResponseInputItemParamOfMessage("Weather?", responses.EasyInputMessageRoleUser))
	if a.tools {
		params.Tools = append(params.Tools, responses.ToolParamOfFunction("weather", schema, true))
		params.Tools[0].OfFunction.Description = openai.String("Looks it up.")
	}
	if a.temperature {
		params.Temperature = openai.Float(0)
	}
	send := func() (*responses.Response, error) {
		if !a.stream {
			return service.New(t.Context(), params)
		}
		stream := service.NewStreaming(t.Context(), params)
		defer stream.Close()
		var all responses.ResponseAccumulator
		var deltas, whole string
		for n := int64(0); stream.Next(); n++ {
			event := stream.Current()
			required(t, event.AsAny())
			equal(t, event.SequenceNumber, n)
			deltas += event.Delta
			var socketEvent responses.ResponsesServerEventUnion // the accumulator's type for the same events
			if err := errors.Join(socketEvent.UnmarshalJSON([]byte(event.RawJSON())), all.AddEvent(socketEvent)); err != nil {
				t.Error(err)
			}
		}
		if err := stream.Err(); err != nil {
			return nil, err
		}
		for _, item := range all.Snapshot().Output {
			whole += item.Text[0] + item.Arguments
		}
		equal(t, deltas, whole)
		return all.ReconstructedResponse()
	}
	return func() result {
		reply, err := send()
		if err != nil {
			return openAIFailure(t, err)
		}
		required(t, reply)
		u := reply.Usage
		got := result{Text: reply.OutputText(), Finish: strings.TrimSpace(string(reply.Status) + " " + reply.IncompleteDetails.Reason), Usage: usage(
			u.InputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens, u.OutputTokens, u.OutputTokensDetails.ReasoningTokens,
		)}
		for _, item := range reply.Output {
			switch item := item.AsAny().(type) {
			case responses.ResponseReasoningItem:
				add(responses.ResponseInputItemUnionParam{OfReasoning: new(item.ToParam())})
			case responses.ResponseOutputMessage:
				add(responses.ResponseInputItemUnionParam{OfOutputMessage: new(item.ToParam())})
			case responses.ResponseFunctionToolCall:
				add(responses.ResponseInputItemUnionParam{OfFunctionCall: new(item.ToParam())})
				got.Calls = append(got.Calls, llm.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
			}
		}
		for _, call := range got.Calls {
			output := responses.ResponseInputItemParamOfFunctionCallOutput("sunny")
			output.OfFunctionCallOutput.CallID = openai.String(call.ID)
			add(output)
		}
		return got
	}
}

func anthropicOptions(server *llmtest.Server) []anthropicoption.RequestOption {
	return []anthropicoption.RequestOption{
		anthropicoption.WithBaseURL(strings.TrimSuffix(server.URL, "v1")), anthropicoption.WithHTTPClient(direct),
		anthropicoption.WithAPIKey("key"), anthropicoption.WithMaxRetries(0), anthropicoption.WithoutOpenTelemetry(),
	}
}

func startMessages(t *testing.T, server *llmtest.Server, a ask) conversation {
	service := anthropic.NewMessageService(anthropicOptions(server)...)
	params := anthropic.MessageNewParams{
		Model: "any-name", MaxTokens: a.cap, System: []anthropic.TextBlockParam{{Text: a.system}},
		Messages:     []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Weather?"))},
		OutputConfig: anthropic.OutputConfigParam{Effort: anthropic.OutputConfigEffortLow, Format: anthropic.JSONOutputFormatParam{Schema: schema}},
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}
	if a.tools {
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{Display: anthropic.ThinkingConfigAdaptiveDisplaySummarized}
		params.Tools = append(params.Tools, anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: schema["properties"]}, "weather"))
		params.Tools[0].OfTool.Description = anthropic.String("Looks it up.")
	}
	if a.temperature {
		params.Temperature = anthropic.Float(0)
	}
	send := func() (*anthropic.Message, error) {
		if !a.stream {
			reply, err := service.New(t.Context(), params)
			required(t, reply)
			return reply, err
		}
		stream := service.NewStreaming(t.Context(), params)
		defer stream.Close()
		var all anthropic.Message
		for stream.Next() {
			required(t, stream.Current().AsAny())
			if err := all.Accumulate(stream.Current()); err != nil {
				t.Error(err)
			}
		}
		return &all, stream.Err()
	}
	return func() result {
		reply, err := send()
		if e, ok := errors.AsType[*anthropic.Error](err); ok {
			var body anthropic.ErrorResponse
			if err := body.UnmarshalJSON([]byte(e.RawJSON())); err != nil {
				t.Error(err)
			}
			required(t, body)
			return result{Status: e.StatusCode, Type: body.Error.Type, Error: body.Error.Message}
		} else if err != nil {
			t.Fatal(err)
		}
		u := reply.Usage
		got := result{Finish: string(reply.StopReason), Usage: usage(
			u.InputTokens+u.CacheReadInputTokens+u.CacheCreationInputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens, u.OutputTokensDetails.ThinkingTokens,
		)}
		var results []anthropic.ContentBlockParamUnion
		for _, block := range reply.Content {
			if got.Text += block.Text; block.Type == "tool_use" {
				got.Calls = append(got.Calls, llm.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
				results = append(results, anthropic.NewToolResultBlock(block.ID, "sunny", false))
			}
		}
		params.Messages = append(params.Messages, reply.ToParam(), anthropic.NewUserMessage(results...))
		return got
	}
}

func TestOfficialSDKCanHaveBoundThinkingDropped(t *testing.T) {
	server := llmtest.Simulate(t, llmtest.Claude, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Hello."} })
	service := anthropic.NewBetaMessageService(anthropicOptions(server)...)
	user := anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Hello?"))
	params := anthropic.BetaMessageNewParams{Model: "any-name", MaxTokens: 2000, Messages: []anthropic.BetaMessageParam{user}}
	reply, err := service.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	params.Messages = append(params.Messages, reply.ToParam(), user)
	params.System = []anthropic.BetaTextBlockParam{{Text: "A new system prompt."}}
	if _, err := service.New(t.Context(), params); err == nil || !strings.Contains(err.Error(), "bound to a different conversation") {
		t.Fatalf("after a change, got %v", err)
	}
	params.Betas = []anthropic.AnthropicBeta{"thinking-binding-controls-2026-08-01"}
	params.Thinking.OfAdaptive = &anthropic.BetaThinkingConfigAdaptiveParam{
		BlockBinding: anthropic.BetaThinkingBlockBindingParam{PrefixMismatchBehavior: anthropic.BetaThinkingPrefixMismatchBehaviorDropBlock},
	}
	if _, err := service.New(t.Context(), params); err != nil {
		t.Errorf("with drop_block, got %v", err)
	}
}

func usage(prompt, cached, written, completion, reasoning int64) llmtest.Usage {
	return llmtest.Usage{Prompt: int(prompt), Cached: int(cached), Written: int(written), Completion: int(completion), Reasoning: int(reasoning)}
}

// required fails the test if value, or anything in it that the server sent, lacks
// a field that the SDK marks as required. A null counts as present.
func required(t *testing.T, value any) {
	t.Helper()
	v := reflect.Indirect(reflect.ValueOf(value))
	switch v.Kind() {
	case reflect.Slice:
		for _, element := range v.Seq2() {
			required(t, element.Interface())
		}
	case reflect.Struct:
		sent, ok := v.Interface().(interface{ RawJSON() string })
		var fields map[string]any
		if !ok || json.Unmarshal([]byte(sent.RawJSON()), &fields) != nil || fields == nil {
			return
		}
		if union := v.MethodByName("AsAny"); union.IsValid() {
			required(t, union.Call(nil)[0].Interface())
			return
		}
		for field, inner := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if _, present := fields[name]; present {
				required(t, inner.Interface())
			} else if slices.Contains(strings.Split(field.Tag.Get("api"), ","), "required") || field.Tag.Get("default") != "" {
				t.Errorf("%s lacks %q: %s", v.Type(), name, sent.RawJSON())
			}
		}
	}
}
