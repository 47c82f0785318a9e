package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// A Request is what one call asks of the model.
type Request struct {
	Messages []Message
	// Schema, if set, asks for a reply in this JSON Schema. Its key order is
	// kept, since models write fields in that order. Servers may ignore it.
	Schema json.RawMessage
	Tools  []Tool
	// MaxTokens caps the reply, reasoning included. Zero leaves it uncapped.
	MaxTokens int
}

// A Message is one turn of a conversation.
type Message struct {
	Role    string // system, user, assistant or tool
	Content string
	// ToolCalls are those that an assistant message made.
	ToolCalls []ToolCall
	// ToolCallID names the call that a tool message answers.
	ToolCallID string
}

// A ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID, Name string
	// Arguments should be a JSON object, but is whatever the model wrote.
	Arguments string
}

// A Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	// Schema describes the arguments. Nil means that there are none.
	Schema json.RawMessage
}

// What stands in for the empty values that servers reject.
const (
	noContent    = "(empty)"
	noArguments  = "{}"
	noParameters = `{"type":"object","properties":{}}`
)

// chatRequest replaces go-openai's temperature, which cannot send a zero.
type chatRequest struct {
	openai.ChatCompletionRequest
	Temperature *float64 `json:"temperature,omitempty"`
}

// Body returns, byte for byte, what Send sends for r. It holds no key.
func (c *Client) Body(r Request) ([]byte, error) {
	chat := chatRequest{Temperature: c.config.Temperature}
	chat.Model = c.config.Model
	for _, m := range r.Messages {
		chat.Messages = append(chat.Messages, m.wire())
	}
	for _, t := range r.Tools {
		chat.Tools = append(chat.Tools, t.wire())
	}
	if !absent(r.Schema) {
		chat.ResponseFormat = responseFormat(r.Schema)
	}
	if c.wantsMaxCompletionTokens() {
		chat.MaxCompletionTokens = r.MaxTokens
	} else {
		chat.MaxTokens = r.MaxTokens
	}

	if r.MaxTokens < 0 { // llama.cpp would read it as no cap at all.
		return nil, fmt.Errorf("the reply is capped at %d tokens; raise the role's budget", r.MaxTokens)
	}
	body, err := json.Marshal(chat)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return body, nil
}

// wantsMaxCompletionTokens picks the output cap's field. OpenAI's reasoning
// models refuse max_tokens, while Ollama silently ignores its successor.
func (c *Client) wantsMaxCompletionTokens() bool {
	probe := openai.ChatCompletionRequest{Model: c.config.Model, MaxTokens: 1}
	return strings.EqualFold(c.base.Hostname(), openAIHost) ||
		errors.Is(openai.NewReasoningValidator().Validate(probe), openai.ErrReasoningModelMaxTokensDeprecated)
}

func (m Message) wire() openai.ChatCompletionMessage {
	out := openai.ChatCompletionMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
	if m.Content == "" && len(m.ToolCalls) == 0 {
		out.Content = noContent
	}
	for _, call := range m.ToolCalls {
		out.ToolCalls = append(out.ToolCalls, call.wire())
	}
	return out
}

// wire drops malformed arguments, which would fail every later request.
func (t ToolCall) wire() openai.ToolCall {
	arguments := t.Arguments
	if !strings.HasPrefix(strings.TrimSpace(arguments), "{") || !json.Valid([]byte(arguments)) {
		arguments = noArguments
	}
	return openai.ToolCall{
		ID:       t.ID,
		Type:     openai.ToolTypeFunction,
		Function: openai.FunctionCall{Name: t.Name, Arguments: arguments},
	}
}

func (t Tool) wire() openai.Tool {
	return openai.Tool{
		Type:     openai.ToolTypeFunction,
		Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.parameters()},
	}
}

func (t Tool) parameters() json.RawMessage {
	if absent(t.Schema) {
		return json.RawMessage(noParameters)
	}
	return t.Schema
}

func responseFormat(schema json.RawMessage) *openai.ChatCompletionResponseFormat {
	return &openai.ChatCompletionResponseFormat{
		Type: openai.ChatCompletionResponseFormatTypeJSONSchema,
		JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{
			Name:   "reply",
			Schema: schema,
			Strict: isStrict(schema),
		},
	}
}

func absent(value json.RawMessage) bool {
	return len(value) == 0 || string(value) == "null"
}
