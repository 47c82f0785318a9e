package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// A Request is what one call asks of the model.
type Request struct {
	Messages []Message
	// Schema, if set, asks for a reply in this JSON Schema. Its key order is
	// kept, since models write fields in that order. Describe it in Messages too:
	// servers may ignore it, and it is left out wherever it would fail the
	// request or keep the model from calling Tools.
	Schema json.RawMessage
	Tools  []Tool
	// MaxTokens caps the reply, reasoning included. Zero leaves it uncapped.
	MaxTokens int
	// OnText, if set, receives Reply.Text piece by piece, on Send's goroutine. The
	// call may still fail afterwards.
	OnText func(delta string) `json:"-"`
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
	// Extra is opaque JSON that must go back with the call: Gemini's thought signature.
	Extra string `json:",omitempty"`
}

// A Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	// Schema describes the arguments. Nil means that there are none.
	Schema json.RawMessage
}

// Substitutes for the empty values that servers reject.
const (
	noContent    = "(empty)"
	noArguments  = "{}"
	noParameters = `{"type":"object","properties":{}}`
)

// chatRequest is go-openai's request, with the fields that it cannot send as
// they must be: a zero temperature, a tool call's extra content, and max_tokens
// for a local model that is named like one of OpenAI's.
type chatRequest struct {
	openai.ChatCompletionRequest
	Messages    []chatMessage `json:"messages"`
	MaxTokens   int           `json:"max_tokens,omitempty"`
	Temperature *float64      `json:"temperature,omitempty"`
	extra       map[string]any
}

type chatMessage struct {
	Role       string         `json:"role"`
	Content    string         `json:"content,omitempty"`
	ToolCalls  []chatToolCall `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitempty"`
}

type chatToolCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// Body returns, byte for byte, what Send sends for r. It holds no key.
func (c *Client) Body(r Request) ([]byte, error) { return c.chatRequest(r).encode() }

func (c *Client) chatRequest(r Request) chatRequest {
	chat := chatRequest{Temperature: c.config.Temperature, extra: c.provider.extra}
	chat.Model = c.config.Model
	messages, format := c.applyFormat(r)
	chat.ResponseFormat = format
	for _, m := range messages {
		chat.Messages = append(chat.Messages, m.wire())
	}
	for _, t := range r.Tools {
		chat.Tools = append(chat.Tools, t.wire())
	}
	if c.wantsMaxCompletionTokens() {
		chat.MaxCompletionTokens = r.MaxTokens
	} else {
		chat.MaxTokens = r.MaxTokens
	}
	if !c.config.NoStream {
		chat.Stream, chat.StreamOptions = true, &openai.StreamOptions{IncludeUsage: true}
	}
	// Some of OpenAI's models call tools on this API only with reasoning off.
	if errors.Is(openai.NewReasoningValidator().Validate(chat.ChatCompletionRequest), openai.ErrReasoningToolsRequireResponses) {
		chat.ReasoningEffort = openai.ReasoningEffortNone
	}
	return chat
}

func (chat chatRequest) encode() ([]byte, error) {
	if limit := min(chat.MaxTokens, chat.MaxCompletionTokens); limit < 0 { // llama.cpp would read it as no cap at all.
		return nil, fmt.Errorf("the reply is capped at %d tokens; raise the role's budget", limit)
	}
	body, err := json.Marshal(chat)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	if len(chat.extra) > 0 {
		extra, _ := json.Marshal(chat.extra) // The table's values all encode.
		body = slices.Concat(body[:len(body)-1], []byte(","), extra[1:])
	}
	return body, nil
}

func (c *Client) wantsMaxCompletionTokens() bool {
	if c.provider.cap != capByModelName {
		return c.provider.cap == maxCompletionTokens
	}
	probe := openai.ChatCompletionRequest{Model: c.config.Model, MaxTokens: 1}
	return errors.Is(openai.NewReasoningValidator().Validate(probe), openai.ErrReasoningModelMaxTokensDeprecated)
}

func (m Message) wire() chatMessage {
	out := chatMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
	if m.Content == "" && len(m.ToolCalls) == 0 {
		out.Content = noContent
	}
	for _, call := range m.ToolCalls {
		out.ToolCalls = append(out.ToolCalls, call.wire())
	}
	return out
}

// wire drops malformed arguments, which would fail every later request.
func (t ToolCall) wire() chatToolCall {
	arguments := t.Arguments
	if !strings.HasPrefix(strings.TrimSpace(arguments), "{") || !json.Valid([]byte(arguments)) {
		arguments = noArguments
	}
	call := openai.ToolCall{
		ID:       t.ID,
		Type:     openai.ToolTypeFunction,
		Function: openai.FunctionCall{Name: t.Name, Arguments: arguments},
	}
	return chatToolCall{ToolCall: call, Extra: json.RawMessage(t.Extra)}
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

func absent(value json.RawMessage) bool {
	return len(value) == 0 || string(value) == "null"
}

// FormatRequest lays out for a person all that a request's body puts before the model:
// its messages, tools, format and cap. It leaves out which model is asked, and how.
func FormatRequest(body string) string {
	var r struct {
		Messages []openai.ChatCompletionMessage `json:"messages"`
		Tools    []json.RawMessage              `json:"tools"`
		Format   json.RawMessage                `json:"response_format"`
		Cap      int                            `json:"max_tokens"`
		OtherCap int                            `json:"max_completion_tokens"`
	}
	if json.Unmarshal([]byte(body), &r) != nil {
		return body
	}
	var b strings.Builder
	for _, m := range r.Messages {
		fmt.Fprintf(&b, "=== %s\n%s\n", m.Role, strings.TrimRight(m.Content, "\n"))
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&b, "=== calls %s %s\n", call.Function.Name, call.Function.Arguments)
		}
	}
	for _, tool := range r.Tools {
		fmt.Fprintf(&b, "=== offered tool\n%s\n", tool)
	}
	if r.Format != nil {
		fmt.Fprintf(&b, "=== format\n%s\n", r.Format)
	}
	fmt.Fprintf(&b, "=== a reply of at most %d tokens\n", max(r.Cap, r.OtherCap))
	return b.String()
}
