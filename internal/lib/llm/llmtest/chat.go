package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

var chatAPI = api{
	name: "chat", read: (*exchange).readChat, body: (*exchange).chatBody, stream: (*exchange).streamChat, errorBody: (*exchange).openAIError,
	orphaned:   "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.", //nolint:misspell // OpenAI's spelling
	unanswered: "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: {id}",
}

const (
	commonChatFields = `model messages max_tokens max_completion_tokens n temperature top_p presence_penalty stop stream
		stream_options response_format reasoning_effort tools tool_choice parallel_tool_calls modalities audio service_tier user `
	googleChatFields = commonChatFields + "extra_body"
	openAIChatFields = commonChatFields + `frequency_penalty logprobs top_logprobs logit_bias seed store metadata moderation
		verbosity prediction functions function_call web_search_options safety_identifier prompt_cache_key
		prompt_cache_options prompt_cache_retention`
)

type toolCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type chatMessage struct {
	Role       string
	Content    content
	ToolCalls  []toolCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`
	Reasoning  string     `json:"reasoning_content"`
}

type chatRequest struct {
	openAIRequest
	Messages      []chatMessage
	Tools         []struct{ Function function }
	MaxTokens     *int   `json:"max_tokens"`
	MaxCompletion int    `json:"max_completion_tokens"`
	Effort        string `json:"reasoning_effort"`
	Thinking      struct{ Type string }
	StreamOptions *openai.StreamOptions `json:"stream_options"`
	Format        struct {
		Type       string
		JSONSchema schemaFormat `json:"json_schema"`
	} `json:"response_format"`
}

func (x *exchange) readChat() error {
	var r chatRequest
	if err := json.Unmarshal(x.Body, &r); err != nil {
		return err
	}
	x.Model, x.Stream, x.Schema, x.MaxTokens = r.Model, r.Stream, r.Format.JSONSchema.Schema, r.MaxCompletion
	if r.MaxTokens != nil {
		x.MaxTokens = cmp.Or(x.MaxTokens, *r.MaxTokens)
	}
	x.streamUsage = r.StreamOptions != nil && r.StreamOptions.IncludeUsage
	x.checkChatControls(r)
	for _, tool := range r.Tools {
		x.addFunction(tool.Function)
	}
	for x.at = range r.Messages {
		x.readChatMessage(r.Messages[x.at])
	}
	if r.CacheOptions.Mode != "explicit" {
		x.mark()
	}

	switch model := x.server.model; {
	case len(r.Messages) == 0:
		x.refuseMissing("messages")
	case r.StreamOptions != nil && !r.Stream:
		x.refuse("stream_options", "", "The 'stream_options' parameter is only allowed when 'stream' is enabled.")
	case r.Format.Type == "json_schema" && model.RefusesSchema && model.Service == "deepseek":
		x.refuse("", "invalid_request_error", "This response_format type is unavailable now")
	case r.Format.Type == "json_schema" && model.RefusesSchema:
		x.refuse("response_format", "", "Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model.")
	case r.Format.Type == "json_schema" && model.Service == "openai":
		x.checkFormat("response_format", r.Format.JSONSchema)
	case r.Format.Type == "json_object" && model.Service == "anthropic":
		x.refuse("", "", "response_format.type: Input should be 'json_schema'")
	case r.Format.Type == "json_object" && (model.Service == "openai" || model.Service == "deepseek") && !mentionsJSON(x.Messages):
		x.refuse("messages", "", "'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'.")
	}
	return nil
}

// checkChatControls sets the effort, and refuses the parameters that the service does.
func (x *exchange) checkChatControls(r chatRequest) {
	model := x.server.model
	if model.Service != "" {
		x.checkBearer()
	}
	switch model.Service {
	case "openai":
		x.checkOpenAI(r.openAIRequest, openAIChatFields, "reasoning_effort", r.Effort)
		if r.MaxTokens != nil {
			x.refuse("max_tokens", "unsupported_parameter", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
		}
		if len(r.Tools) > 0 && x.Effort != "none" {
			x.refuse("reasoning_effort", "", "Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.", r.Model)
		}
	case "anthropic":
		x.setEffort("")
		x.checkClaudeTemperature(r.Temperature)
	case "deepseek":
		if !x.setEffort(r.Effort) {
			x.refuse("", "invalid_request_error", "Failed to deserialize the JSON body into the target type: reasoning_effort: unknown variant `%s`, expected one of %s", r.Effort, strings.ReplaceAll(model.efforts(", "), "'", "`"))
		}
		if r.Thinking.Type == "disabled" {
			x.Effort = "none"
		}
	case "google":
		if name := x.unknownField(googleChatFields); name != "" {
			x.refuse("", "", "Invalid JSON payload received. Unknown name %q: Cannot find field.", name)
		}
		if known := x.setEffort(r.Effort); !known && r.Effort == "none" {
			x.refuse("", "", "Budget 0 is invalid. This model only works in thinking mode.")
		} else if !known {
			x.refuse("", "", "Thinking level %s is not supported for this model. Please retry with other thinking level.", strings.ToUpper(r.Effort))
		}
	default:
		if x.setEffort(r.Effort); x.server.simulated {
			x.setEffort("")
		}
	}
}

func (x *exchange) readChatMessage(m chatMessage) {
	path := fmt.Sprintf("messages[%d]", x.at)
	if m.Content == nil && len(m.ToolCalls) == 0 {
		x.refuse(path+".content", "", "Invalid value for 'content': expected a string, got null.")
	}
	if m.Role == "tool" {
		x.addResult(m.ToolCallID)
	} else {
		x.addRole(path, m.Role)
	}
	x.addParts(path+".content", m.Content, "text")
	for _, call := range m.ToolCalls {
		x.addCall(llm.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Extra: string(call.Extra)})
	}
	if len(m.ToolCalls) == 0 {
		return
	}
	switch state := stateOf(x.last().ToolCalls); x.server.model.Service {
	case "deepseek":
		if m.Reasoning != reasoningContent(state, strings.Count(m.Reasoning, thought)) && x.lacksState("") {
			x.refuse("", "invalid_request_error", "The `reasoning_content` in the thinking mode must be passed back to the API.")
		}
	case "google":
		if canonical(m.ToolCalls[0].Extra) != thoughtSignature(state) && x.lacksState("") {
			x.refuse("", "", "Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call `default_api:%s` , position %d.", m.ToolCalls[0].Function.Name, x.at+1)
		}
	}
}

// thought is one token of reasoning.
const thought = " think"

// reasoningContent is about as long as the reasoning, and sealed so that any change shows.
func reasoningContent(state string, tokens int) string {
	text := strings.Repeat(thought, tokens)
	return digest(state, text) + text + "\n"
}

func thoughtSignature(state string) string {
	return `{"google":{"thought_signature":"` + state + `"}}`
}

// chatMessageParts returns the reasoning_content and tool calls of out, as the service shows them.
func (x *exchange) chatMessageParts(out output) (reasoning string, calls []toolCall) {
	for _, call := range out.ToolCalls {
		function := openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}
		calls = append(calls, toolCall{openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function}, json.RawMessage(call.Extra)})
	}
	switch service := x.server.model.Service; {
	case out.state == "":
	case service == "google" && len(calls) > 0:
		calls[0].Extra = json.RawMessage(thoughtSignature(out.state))
	case service == "deepseek", service == "":
		reasoning = reasoningContent(out.state, out.Reasoning)
	}
	return reasoning, calls
}

func (x *exchange) chatEnvelope(kind string, choices ...object) object {
	return object{"id": "chatcmpl-llmtest", "object": kind, "created": created, "model": x.Model, "choices": append([]object{}, choices...)}
}

func (x *exchange) chatBody(out output) object {
	message := object{"role": "assistant", "content": out.Text, "refusal": nil}
	reasoning, calls := x.chatMessageParts(out)
	if reasoning != "" {
		message["reasoning_content"] = reasoning
	}
	if len(calls) > 0 {
		message["tool_calls"] = calls
	}
	body := x.chatEnvelope("chat.completion", object{"index": 0, "message": message, "finish_reason": out.Finish, "logprobs": nil})
	if !out.NoUsage {
		body["usage"] = x.chatUsage(out.Usage)
	}
	return body
}

func (x *exchange) chatUsage(u Usage) object {
	usage := object{"prompt_tokens": u.Prompt, "completion_tokens": u.Completion, "total_tokens": u.Prompt + u.Completion}
	switch x.server.model.Service {
	case "openai":
		usage["prompt_tokens_details"] = object{"cached_tokens": u.Cached, "cache_write_tokens": u.Written}
		usage["completion_tokens_details"] = object{"reasoning_tokens": u.Reasoning}
	case "deepseek":
		usage["prompt_cache_hit_tokens"], usage["prompt_cache_miss_tokens"] = u.Cached, u.Prompt-u.Cached
		usage["completion_tokens_details"] = object{"reasoning_tokens": u.Reasoning}
	case "google":
		usage["prompt_tokens_details"] = object{"cached_tokens": u.Cached}
		usage["completion_tokens"] = u.Completion - u.Reasoning
	}
	return usage
}

func (x *exchange) streamChat(out output, send func(string, any)) {
	delta := func(delta object, finish any) {
		send("", x.chatEnvelope("chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": finish}))
	}
	delta(object{"role": "assistant"}, nil)
	reasoning, calls := x.chatMessageParts(out)
	for piece := range slices.Chunk([]byte(reasoning), 1024) {
		delta(object{"reasoning_content": string(piece)}, nil)
	}
	for line := range strings.Lines(out.Text) {
		delta(object{"content": line}, nil)
	}
	for i, call := range calls {
		head := call
		head.Index, head.Function.Arguments = &i, ""
		delta(object{"tool_calls": []toolCall{head}}, nil)
		delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": call.Function.Arguments}}}}, nil)
	}
	delta(object{}, out.Finish)
	if x.streamUsage && !out.NoUsage {
		chunk := x.chatEnvelope("chat.completion.chunk")
		chunk["usage"] = x.chatUsage(out.Usage)
		send("", chunk)
	}
	send("", "[DONE]")
}
