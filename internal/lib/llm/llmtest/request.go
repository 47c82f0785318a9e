package llmtest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Request is a chat request as the server received it.
type Request struct {
	// Context ends when the client leaves, so a script can hang until then.
	Context context.Context
	Body    []byte
	Header  http.Header

	Model    string
	Messages []llm.Message
	Schema   json.RawMessage
	Tools    []llm.Tool
	// MaxTokens is the output cap, under either of its names.
	MaxTokens int
	// Stream is whether the client asked for one.
	Stream bool

	streamUsage bool
}

// System returns the first system message, or "".
func (r Request) System() string { return r.first(openai.ChatMessageRoleSystem) }

// User returns the first user message, or "".
func (r Request) User() string { return r.first(openai.ChatMessageRoleUser) }

// Prompt returns the content of every message, joined by newlines.
func (r Request) Prompt() string {
	contents := make([]string, len(r.Messages))
	for i, m := range r.Messages {
		contents[i] = m.Content
	}
	return strings.Join(contents, "\n")
}

var sourceLine = regexp.MustCompile(`(?m)^SOURCE: \[(e\d+)\]`)

// SourceIDs returns the id of each line that starts like "SOURCE: [e12]", in order.
func (r Request) SourceIDs() []string {
	var ids []string
	for _, match := range sourceLine.FindAllStringSubmatch(r.Prompt(), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func (r Request) first(role string) string {
	for _, m := range r.Messages {
		if m.Role == role {
			return m.Content
		}
	}
	return ""
}

func readRequest(r *http.Request, body []byte) (Request, error) {
	// The outer fields keep schemas and extra content as they were sent.
	var chat struct {
		openai.ChatCompletionRequest
		Messages []struct {
			Role, Content string
			ToolCalls     []toolCall `json:"tool_calls"`
			ToolCallID    string     `json:"tool_call_id"`
		} `json:"messages"`
		MaxTokens      int `json:"max_tokens"`
		ResponseFormat struct {
			JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
		Tools []struct {
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
		} `json:"tools"`
	}
	if err := json.Unmarshal(body, &chat); err != nil {
		return Request{}, err
	}
	request := Request{
		Context:   r.Context(),
		Body:      body,
		Header:    r.Header,
		Model:     chat.Model,
		Schema:    chat.ResponseFormat.JSONSchema.Schema,
		MaxTokens: cmp.Or(chat.MaxCompletionTokens, chat.MaxTokens),
		Stream:    chat.Stream,

		streamUsage: chat.StreamOptions != nil && chat.StreamOptions.IncludeUsage,
	}
	for _, m := range chat.Messages {
		message := llm.Message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.ToolCalls = append(message.ToolCalls, llm.ToolCall{
				ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Extra: string(call.Extra),
			})
		}
		request.Messages = append(request.Messages, message)
	}
	for _, tool := range chat.Tools {
		f := tool.Function
		request.Tools = append(request.Tools, llm.Tool{Name: f.Name, Description: f.Description, Schema: f.Parameters})
	}
	return request, nil
}
