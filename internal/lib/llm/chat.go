package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"github.com/sashabaranov/go-openai"
)

// chatRequest is go-openai's request, with the fields that it cannot send as
// they must be: a zero temperature, a tool call's extra content, cache marks, and
// each provider's own additions. It has deprecated max_tokens, which many servers need.
type chatRequest struct {
	openai.ChatCompletionRequest
	Messages     []chatMessage `json:"messages"`
	MaxTokens    int           `json:"max_tokens,omitempty"`
	CacheOptions object        `json:"prompt_cache_options,omitempty"`
	Temperature  *float64      `json:"temperature,omitempty"`
	extra        object
}

type chatMessage struct {
	Role       string         `json:"role"`
	Content    any            `json:"content,omitempty"`
	ToolCalls  []chatToolCall `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitempty"`
	chatReasoning
}

// chatReasoning is the reasoning that servers want back with a message's tool calls.
type chatReasoning struct {
	Content string   `json:"reasoning_content,omitempty"` // DeepSeek, llama.cpp
	Details []object `json:"reasoning_details,omitempty"` // OpenRouter
}

type chatToolCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func (c *Client) chatRequest(p prepared) any { return c.chat(p) }

func (c *Client) chat(p prepared) chatRequest {
	chat := chatRequest{Temperature: c.temperature(), CacheOptions: c.cacheOptions(p), extra: object{}}
	chat.Model = c.config.Model
	for i, m := range p.Messages {
		chat.Messages = append(chat.Messages, c.chatMessage(m, c.cacheMark(p, i)))
	}
	for _, t := range p.Tools {
		function := &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema}
		chat.Tools = append(chat.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: function})
	}
	switch p.format {
	case formatJSON:
		chat.ResponseFormat = &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}
	case formatSchema:
		chat.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: schemaName, Schema: p.Schema, Strict: p.strict},
		}
	}
	if c.form[paramCap] == maxCompletionTokens {
		chat.MaxCompletionTokens = p.cap()
	} else {
		chat.MaxTokens = p.cap()
	}
	if c.streams() {
		chat.Stream, chat.StreamOptions = true, &openai.StreamOptions{IncludeUsage: true}
	}
	maps.Copy(chat.extra, c.provider.extra)
	if effort := c.effort(); effort != "" {
		maps.Copy(chat.extra, c.reasoningControl()(effort))
	}
	return chat
}

// MarshalJSON puts the extra fields after the rest.
func (chat chatRequest) MarshalJSON() ([]byte, error) {
	type fields chatRequest
	body, err := json.Marshal(fields(chat))
	if err != nil || len(chat.extra) == 0 {
		return body, err
	}
	return append(body[:len(body)-1], ","+encodeJSON(chat.extra)[1:]...), nil
}

// foreignSignature is what Gemini takes in place of the signature of a call that another model made.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (c *Client) chatMessage(m Message, mark object) chatMessage {
	out := chatMessage{Role: m.Role, ToolCallID: m.ToolCallID}
	if mark != nil {
		out.Content = []any{textPart("text", m.Content, mark)}
	} else if m.Content != "" {
		out.Content = m.Content
	}
	for _, call := range m.ToolCalls {
		function := openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}
		out.ToolCalls = append(out.ToolCalls, chatToolCall{
			openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function}, json.RawMessage(call.Extra),
		})
	}
	if len(m.ToolCalls) == 0 {
		return out
	}
	_ = json.Unmarshal([]byte(m.ToolCalls[0].Reasoning), &out.chatReasoning) // there may be none
	if c.form[paramReturnedReasoning] == required {
		out.chatReasoning.Content = cmp.Or(out.chatReasoning.Content, " ")
	}
	if c.provider.name == "gemini" && m.ToolCalls[0].Extra == "" {
		out.ToolCalls[0].Extra = json.RawMessage(foreignSignature)
	}
	return out
}

// sendChat gives go-openai only the model's name, which Azure's address needs. Given more,
// it would refuse some requests by a list of names, and only the server knows what it takes.
func sendChat(ctx context.Context, c *Client, x *exchange) (func() ([]byte, error), error) {
	request := openai.ChatCompletionRequest{Model: c.config.Model}
	if !x.stream {
		_, err := x.openAI().CreateChatCompletion(ctx, request)
		return nil, err
	}
	chunks, err := x.openAI().CreateChatCompletionStream(ctx, request)
	if err != nil {
		return nil, err
	}
	return chunks.RecvRaw, nil
}
