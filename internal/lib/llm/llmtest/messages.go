package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

var messagesAPI = api{
	name: "messages", read: (*exchange).readMessages, body: (*exchange).messagesBody, stream: (*exchange).streamMessages, errorBody: (*exchange).messagesError,
	orphaned:   "messages.{at}: unexpected `tool_use_id` found in `tool_result` blocks: {id}. Each `tool_result` block must have a corresponding `tool_use` block in the previous message.",
	unanswered: "messages.{at}: `tool_use` ids were found without `tool_result` blocks immediately after: {id}. Each `tool_use` block must have a corresponding `tool_result` block in the next message.",
}

const (
	messagesFields = `model messages system max_tokens temperature top_k top_p stop_sequences stream thinking output_config
		tools tool_choice cache_control metadata service_tier inference_geo container speed diagnostics`
	bindingBeta = "thinking-binding-controls-2026-08-01"
)

type cacheControl struct{ Type, TTL string }

type messagesRequest struct {
	Model        string
	Stream       bool
	MaxTokens    *int `json:"max_tokens"`
	Temperature  *float64
	CacheControl *cacheControl `json:"cache_control"`
	System       content
	Messages     []struct {
		Role    string
		Content content
	}
	Tools []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
		CacheControl      *cacheControl   `json:"cache_control"`
	}
	Thinking *thinking
	Output   struct {
		Effort string
		Format struct{ Schema json.RawMessage }
	} `json:"output_config"`
}

type thinking struct {
	Type, Display string
	Budget        int `json:"budget_tokens"`
	Binding       *struct {
		OnMismatch string `json:"prefix_mismatch_behavior"`
	} `json:"block_binding"`
}

// invalid refuses in Anthropic's way, where only the message names the field.
func (x *exchange) invalid(format string, args ...any) { x.refuse("", "", format, args...) }

func (x *exchange) readMessages() error {
	var r messagesRequest
	if err := json.Unmarshal(x.Body, &r); err != nil {
		return err
	}
	x.Model, x.Stream, x.Schema = r.Model, r.Stream, r.Output.Format.Schema
	if r.MaxTokens != nil {
		x.MaxTokens = *r.MaxTokens
	}
	switch unknown, fault := x.unknownField(messagesFields), schemaFault(x.Schema, notForClaude); {
	case x.Header.Get("X-Api-Key") == "":
		x.refuseWith(apiError{status: http.StatusUnauthorized, message: "x-api-key header is required"})
	case x.Header.Get("Anthropic-Version") == "":
		x.invalid("anthropic-version: header is required")
	case unknown != "":
		x.invalid("%s: Extra inputs are not permitted", unknown)
	case r.Model == "":
		x.invalid("model: Field required")
	case r.MaxTokens == nil:
		x.invalid("max_tokens: Field required")
	case x.MaxTokens < 1: // The real service takes 0 to mean: fill the cache and write nothing.
		x.invalid("max_tokens: Input should be greater than or equal to 1")
	case len(r.Messages) == 0:
		x.invalid("messages: at least one message is required")
	case fault != "":
		x.invalid("output_config.format.schema: %s", fault)
	}
	drop := x.readThinking(r)
	x.checkClaudeTemperature(r.Temperature)

	for i, tool := range r.Tools {
		var schema struct{ Type string }
		if json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object" {
			x.invalid("tools.%d.custom.input_schema.type: Field required", i)
		}
		x.addTool(llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
		x.addCacheControl(tool.CacheControl)
	}
	if len(r.System) > 0 && (!r.System[0].plain || r.System[0].Text != "") {
		x.readBlocks("system", "system", r.System, drop)
	}
	for i, m := range r.Messages {
		x.at = i
		switch {
		case m.Role == "system":
			x.invalid(`messages: Unexpected role "system". The Messages API accepts a top-level ` + "`system`" + ` parameter, not "system" as an input message role.`)
		case m.Role != "user" && m.Role != "assistant":
			x.invalid(`messages: Unexpected role %q. Allowed roles are "user" or "assistant"`, m.Role)
		case len(m.Content) == 0 || m.Content[0].plain && m.Content[0].Text == "":
			x.invalid("messages.%d: all messages must have non-empty content except for the optional final assistant message", i)
		case m.Role == "assistant" && i == len(r.Messages)-1 && x.currentClaude():
			x.invalid("This model does not support assistant message prefill. The conversation must end with a user message.")
		}
		x.readBlocks(fmt.Sprintf("messages.%d.content", i), m.Role, m.Content, drop)
	}
	if r.CacheControl != nil && (len(x.marks) == 0 || x.marks[len(x.marks)-1] < x.transcript.Len()) {
		x.addCacheControl(r.CacheControl)
	}
	if len(x.marks) > 4 {
		x.invalid("A maximum of 4 blocks with cache_control may be provided. Found %d.", len(x.marks))
	}
	return nil
}

func (x *exchange) currentClaude() bool {
	return x.server.model.Service == "anthropic" && !x.server.model.ThinkingBudget
}

// readThinking sets the effort. It returns whether to drop, and not refuse, a
// thinking block that is bound to another conversation.
func (x *exchange) readThinking(r messagesRequest) (drop bool) {
	t, old := cmp.Or(r.Thinking, &thinking{}), x.server.model.ThinkingBudget
	switch known := x.setEffort(r.Output.Effort); {
	case r.Thinking != nil && t.Type != "adaptive" && t.Type != "enabled" && t.Type != "disabled":
		x.invalid("thinking: Input tag '%s' found using 'type' does not match any of the expected tags: 'adaptive', 'disabled', 'enabled'", t.Type)
	case t.Binding != nil && (t.Type == "disabled" || !strings.Contains(strings.Join(x.Header.Values("Anthropic-Beta"), ","), bindingBeta)):
		x.invalid("thinking.%s.block_binding: Extra inputs are not permitted", t.Type)
	case x.currentClaude() && (t.Type == "disabled" || t.Type == "enabled"):
		x.invalid(`"thinking.type.%s" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`, t.Type)
	case old && t.Type == "adaptive":
		x.invalid("adaptive thinking is not supported on this model")
	case old && r.Output.Effort != "":
		x.invalid("This model does not support the effort parameter.")
	case !known:
		x.invalid("output_config.effort: Input should be %s", x.server.model.efforts(" or "))
	case t.Type != "enabled":
	case t.Budget < 1024:
		x.invalid("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
	case t.Budget >= x.MaxTokens:
		x.invalid("`max_tokens` must be greater than `thinking.budget_tokens`.")
	case t.Budget < 4096:
		x.Effort = "low"
	case t.Budget < 16384:
		x.Effort = "medium"
	default:
		x.Effort = "high"
	}
	x.hideThinking = t.Display == "omitted" || t.Display == "" && x.currentClaude()
	return t.Binding != nil && t.Binding.OnMismatch == "drop_block"
}

func (x *exchange) checkClaudeTemperature(t *float64) {
	switch {
	case t == nil || *t == 1:
	case x.currentClaude():
		x.invalid("`temperature` is deprecated for this model.")
	case x.server.model.ThinkingBudget && x.Effort != "none":
		x.invalid("`temperature` may only be set to 1 when thinking is enabled.")
	}
}

func notForClaude(node object) string {
	if node["type"] == "object" && node["additionalProperties"] != false {
		return "For 'object' type, 'additionalProperties' must be explicitly set to false"
	}
	for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems"} {
		if node[keyword] != nil {
			return fmt.Sprintf("For '%v' type, property '%s' is not supported", node["type"], keyword)
		}
	}
	return ""
}

// readBlocks adds one message. Each tool result in it becomes a message of its own.
func (x *exchange) readBlocks(path, role string, blocks content, drop bool) {
	state := ""
	if len(blocks) == 0 || blocks[0].Type != "tool_result" {
		x.addMessage(role)
	}
	for i, b := range blocks {
		switch {
		case b.plain, b.Type == "text":
			if b.Text == "" {
				x.invalid("%s.%d: text content blocks must be non-empty", path, i)
			} else if strings.TrimSpace(b.Text) == "" {
				x.invalid("%s.%d: text content blocks must contain non-whitespace text", path, i)
			}
			x.extend(role)
			x.addText(b)
		case b.Type == "tool_use" && role == "assistant":
			if !strings.HasPrefix(string(b.Input), "{") {
				x.invalid("%s.%d.tool_use.input: Input should be a valid dictionary", path, i)
			}
			x.addCall(llm.ToolCall{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
		case b.Type == "tool_result" && role == "user":
			x.addResult(b.ToolUseID)
			for _, inner := range b.Content {
				x.addText(inner)
				x.addCacheControl(inner.CacheControl)
			}
		case b.Type == "thinking" && role == "assistant":
			if named := x.readThinkingBlock(fmt.Sprintf("%s.%d", path, i), b, drop); i == 0 {
				state = named
			}
		default:
			x.invalid("%s.%d: Input tag '%s' found using 'type' does not match any of the expected tags", path, i, b.Type)
		}
		x.addCacheControl(b.CacheControl)
	}
	if x.lacksState(state) {
		x.invalid("%s.0.type: Expected `thinking` or `redacted_thinking`, but found `%s`. When `thinking` is enabled, a final `assistant` message must start with a thinking block.", path, blocks[0].Type)
	}
}

// readThinkingBlock checks a block of the last message, and returns its state.
func (x *exchange) readThinkingBlock(path string, b part, drop bool) string {
	state, rest, _ := strings.Cut(b.Signature, ".")
	binding, _, _ := strings.Cut(rest, ".")
	switch {
	case b.Thinking == nil:
		x.invalid("%s.thinking.thinking: Field required", path)
	case b.CacheControl != nil:
		x.invalid("%s.thinking.cache_control: Extra inputs are not permitted", path)
	case b.Signature != signature(state, binding, *b.Thinking):
		x.invalid("%s: Invalid `signature` in `thinking` block", path)
	case binding == digest(x.transcript.String()[:x.lastStart]) || !x.currentClaude():
		x.transcript.WriteString(state)
	case !drop:
		x.invalid("%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\". That setting requires the `%s` value in the `anthropic-beta` header.", path, bindingBeta)
	}
	return state
}

func signature(state, binding, text string) string {
	return state + "." + binding + "." + digest(state, binding, text)
}

func (x *exchange) addCacheControl(c *cacheControl) {
	if c == nil {
		return
	}
	if c.Type != "ephemeral" {
		x.invalid("cache_control.type: Input should be 'ephemeral'")
	}
	x.mark()
	x.hourCache = x.hourCache || c.TTL == "1h"
}

var stopReasons = map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}

func (x *exchange) messagesBody(out output) object {
	blocks := []object{}
	if out.state != "" {
		text := "Let me think.\nNow I know."
		if x.hideThinking {
			text = ""
		}
		blocks = append(blocks, object{"type": "thinking", "thinking": text, "signature": signature(out.state, digest(x.transcript.String()), text)})
	}
	if out.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": out.Text, "citations": nil})
	}
	for _, call := range out.ToolCalls {
		arguments := json.RawMessage(call.Arguments)
		if !json.Valid(arguments) { // Only a stream can carry these.
			arguments = json.RawMessage("{}")
		}
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": arguments, "caller": object{"type": "direct"}})
	}
	body := object{
		"id": "msg_llmtest", "type": "message", "role": "assistant", "model": x.Model, "content": blocks,
		"stop_reason": cmp.Or(stopReasons[out.Finish], out.Finish), "stop_sequence": nil, "stop_details": nil, "container": nil, "diagnostics": nil,
	}
	if !out.NoUsage {
		short, long := out.Written, 0
		if x.hourCache {
			short, long = long, short
		}
		body["usage"] = object{
			"input_tokens": out.Prompt - out.Cached - out.Written, "cache_read_input_tokens": out.Cached, "cache_creation_input_tokens": out.Written,
			"cache_creation": object{"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long},
			"output_tokens":  out.Completion, "output_tokens_details": object{"thinking_tokens": out.Reasoning},
			"service_tier": "standard", "inference_geo": nil, "server_tool_use": nil, "speed": nil,
		}
	}
	return body
}

func (x *exchange) streamMessages(out output, send func(string, any)) {
	emit := func(name string, fields object) { send(name, with(fields, object{"type": name})) }
	final := x.messagesBody(out)
	started := with(final, object{"content": []object{}, "stop_reason": nil})
	ended := object{"delta": object{"stop_reason": final["stop_reason"], "stop_sequence": nil, "stop_details": nil, "container": nil}}
	if usage, ok := final["usage"].(object); ok { // The last counts are totals, not additions to the first.
		started["usage"], ended["usage"] = with(usage, object{"output_tokens": 1, "output_tokens_details": nil}), usage
	}
	emit("message_start", object{"message": started})
	emit("ping", object{})
	calls := out.ToolCalls
	for i, block := range final["content"].([]object) {
		begin := func(empty object) {
			emit("content_block_start", object{"index": i, "content_block": with(block, empty)})
		}
		delta := func(kind, field string, value any) {
			emit("content_block_delta", object{"index": i, "delta": object{"type": kind, field: value}})
		}
		switch block["type"] {
		case "thinking":
			begin(object{"thinking": "", "signature": ""})
			for line := range strings.Lines(block["thinking"].(string)) {
				delta("thinking_delta", "thinking", line)
			}
			delta("signature_delta", "signature", block["signature"])
		case "text":
			begin(object{"text": ""})
			for line := range strings.Lines(out.Text) {
				delta("text_delta", "text", line)
			}
		case "tool_use":
			begin(object{"input": object{}})
			for _, half := range halves(calls[0].Arguments) {
				delta("input_json_delta", "partial_json", half)
			}
			calls = calls[1:]
		}
		emit("content_block_stop", object{"index": i})
	}
	emit("message_delta", ended)
	emit("message_stop", object{})
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 504: "timeout_error", 529: "overloaded_error",
}

func (*exchange) messagesError(e apiError) any {
	return object{"type": "error", "request_id": "req_llmtest", "error": object{"type": cmp.Or(errorTypes[e.status], "api_error"), "message": e.message}}
}
