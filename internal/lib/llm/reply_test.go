package llm_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestSendReadsEachShapeOfReply(t *testing.T) {
	for sent, want := range map[string]llm.Reply{
		`{"created":1.5,"error":null,"choices":[{"message":{"content":" <think>a</think> b\n"},"finish_reason":"stop"}],
		  "usage":{"prompt_tokens":12,"completion_tokens":3}}`: {
			Text: " <think>a</think> b\n", Finish: "stop", PromptTokens: 12, CompletionTokens: 3, ReasoningTokens: 2,
		},
		`{"choices":[{"message":{"content":[{"type":"reasoning","text":"hm"},{"type":"text","text":"a"},{"type":"text","text":"b"}]}}]}`: {
			Text: "ab",
		},
		`{"choices":[{"message":{"content":"a","reasoning_content":"hm","reasoning":{}}}],
		  "usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":36}}`: {
			Text: "a", Reasoning: "hm", PromptTokens: 5, CompletionTokens: 31, ReasoningTokens: 30,
		},
		`{"choices":[{"message":{"content":"<think>\n</think>a"}}],"usage":{"prompt_tokens":50,"completion_tokens":9,"prompt_cache_hit_tokens":32}}`: {
			Text: "<think>\n</think>a", PromptTokens: 50, CompletionTokens: 9, CachedTokens: 32,
		},
		`{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":50,"completion_tokens":9,
		  "prompt_tokens_details":{"cached_tokens":30,"cache_write_tokens":10},"completion_tokens_details":{"reasoning_tokens":7}}}`: {
			Text: "a", PromptTokens: 50, CompletionTokens: 9, CachedTokens: 30, CacheWriteTokens: 10, ReasoningTokens: 7,
		},
		`{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":12.5,"completion_tokens":"3","total_tokens":1e99}}`: {
			Text: "a", PromptTokens: 13, CompletionTokens: 3,
		},
		`{"usage":null,"choices":[{"finish_reason":"stop","message":{"content":null,"tool_calls":[
		  {"id":"1","function":{"name":"f","arguments":{"z":1,"a":2}}},
		  {"id":"2","function":{"name":"f","arguments":"{\"q\":\"ab"}},
		  {"id":"3","function":{"name":"f","arguments":null}}]}}]}`: {
			Finish: "stop", ToolCalls: []llm.ToolCall{call("1", `{"z":1,"a":2}`), call("2", `{"q":"ab`), call("3", "{}")},
		},
	} {
		got, err := send(t, llm.Config{}, raw(200, sent))
		want.Raw = []byte(sent)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s\nerror %v\n%s", sent, err, diff)
		}
	}
}

func TestToolCallIDsAreUnique(t *testing.T) {
	server := serve(t, llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "a"}, {ID: "a"}, {}, {}, {ID: "earlier"}}})
	history := []llm.Message{{Role: "assistant", ToolCalls: []llm.ToolCall{{ID: "earlier", Name: "f"}}}}
	reply, err := connect(t, server.URL, llm.Config{}).Send(t.Context(), llm.Request{Messages: history})
	if err != nil || len(reply.ToolCalls) != 5 || reply.ToolCalls[0].ID != "a" {
		t.Fatalf("got %v, %v", reply.ToolCalls, err)
	}
	used := map[string]bool{"": true, "earlier": true}
	for _, call := range reply.ToolCalls {
		if used[call.ID] {
			t.Errorf("id %q is empty or repeated", call.ID)
		}
		used[call.ID] = true
	}
}

func TestUnusableRepliesComeWithTheirUsage(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens":4}`
	for _, test := range []struct {
		reply llmtest.Reply
		class llm.Class
		words string
	}{
		{llmtest.Reply{Text: "half an ans", Finish: "length"}, llm.CutOff, "budget"},
		{llmtest.Reply{Finish: "length"}, llm.CutOff, "budget"},
		{llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "f"}}, Finish: "length"}, llm.CutOff, "budget"},
		{llmtest.Reply{Text: " \n"}, llm.Empty, "no answer"},
		{llmtest.Reply{Text: "<think>hm</think>"}, llm.Empty, "no answer"},
		{raw(200, `{"choices":[{"message":{"reasoning":"hm"},"finish_reason":"length"}],`+usage+`}`), llm.CutOff, "budget"},
		{raw(200, `{"choices":[{"message":{"reasoning_content":"42"},"finish_reason":"stop"}],`+usage+`}`), llm.Empty, "reasoning but no answer"},
		{raw(200, events(delta(`{"refusal":"I will"}`), delta(`{"refusal":" not"}`), stop, `{`+usage+`}`)), llm.Refused, "I will not"},
		{raw(200, events(`{"choices":[{"finish_reason":"content_filter","content_filter_results":{"hate":{"filtered":true}}}],`+usage+`}`)), llm.Refused, "reply (hate)"},
		{llmtest.Reply{Finish: "refusal"}, llm.Refused, "refused"},
		{llmtest.Reply{Text: "Well", Finish: "content_filter"}, llm.Refused, "filter"},
		{raw(200, `{"choices":[{"message":{"refusal":"I will not"}}],"usage":{"prompt_tokens":9,"completion_tokens":4}}`), llm.Refused, "I will not"},
	} {
		test.reply.PromptTokens, test.reply.CompletionTokens = 9, 4
		got, err := send(t, llm.Config{}, test.reply)
		wantFailure(t, err, test.class, test.words)
		if got.Text != test.reply.Text || got.PromptTokens != 9 || got.CompletionTokens != 4 || len(got.Raw) == 0 {
			t.Errorf("%s: reply = %+v", test.class, got)
		}
	}
}

func TestOnlyAKnownFinishReasonIsAWholeReply(t *testing.T) {
	for class, reasons := range map[llm.Class]string{
		"":            "stop STOP end_turn stop_sequence eos eos_token COMPLETE tool_calls",
		llm.CutOff:    "length MAX_TOKENS model_length max_output_tokens model_context_window_exceeded",
		llm.Refused:   "content_filter SAFETY PROHIBITED_CONTENT sensitive guardrail_intervened",
		llm.Transient: "aborted abort error insufficient_system_resource cancelled timeout network_error pause_turn schema_enforcement_failed MALFORMED_FUNCTION_CALL OTHER something_new",
	} {
		for reason := range strings.FieldsSeq(reasons) {
			for _, config := range everyAPI() {
				if _, err := send(t, config, llmtest.Reply{Text: "It costs fi", Finish: reason}); class != "" {
					wantFailure(t, err, class, "")
				} else if err != nil {
					t.Errorf("%s by %s: %v", reason, config.API, err)
				}
			}
		}
	}
}

func TestACapThatWentOnReasoningIsToldFromALongReply(t *testing.T) {
	const counted, uncounted = `"completion_tokens":100,"completion_tokens_details":{"reasoning_tokens":90}`, `"completion_tokens":100`
	long := strings.Repeat("word ", 99)
	for name, test := range map[string]struct {
		message, usage string
		want           llm.Class
	}{
		"counted":             {`"content":"It costs fi"`, counted, llm.CutOffByReasoning},
		"shown":               {`"content":"It costs fi","reasoning_content":"hm"`, uncounted, llm.CutOffByReasoning},
		"shown, no usage":     {`"reasoning":"hm"`, "", llm.CutOffByReasoning},
		"in tags":             {`"content":"<think>hm, so"`, uncounted, llm.CutOffByReasoning},
		"only in the total":   {`"content":"It"`, `"completion_tokens":1,"total_tokens":109`, llm.CutOffByReasoning},
		"hidden":              {`"content":"It costs fi"`, uncounted, llm.CutOffByReasoning},
		"a long reply":        {`"content":"` + long + `"`, uncounted, llm.CutOff},
		"endless white space": {`"content":"{` + strings.Repeat(" ", 99) + `"`, uncounted, llm.CutOff},
		"a poorer tokenizer":  {`"content":"` + long[:250] + `"`, uncounted, llm.CutOff},
		"both":                {`"content":"` + long + `"`, `"completion_tokens":190,"completion_tokens_details":{"reasoning_tokens":90}`, llm.CutOff},
	} {
		t.Run(name, func(t *testing.T) {
			body := `{"choices":[{"message":{` + test.message + `},"finish_reason":"length"}],"usage":{` + strings.TrimPrefix(test.usage+`,"prompt_tokens":9`, ",") + `}}`
			_, err := connect(t, serve(t, raw(200, body)).URL, llm.Config{}).Send(t.Context(), llm.Request{Messages: hello.Messages, MaxTokens: 100})
			wantFailure(t, err, test.want, "cut off")
		})
	}
}
