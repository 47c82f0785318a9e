package llm

import (
	"context"
	"encoding/json"
)

// The values of Config.API.
const (
	apiChat      = "chat"
	apiResponses = "responses"
	apiMessages  = "messages"
)

// An api is one way of asking a model for a reply. All else is the same for each.
type api struct {
	// reply is what it calls a reply, for messages.
	reply string
	// request returns the body to send.
	request func(*Client, prepared) any
	// send makes the request through x. For a stream, it returns what reads the next event.
	send       func(ctx context.Context, c *Client, x *exchange) (next func() ([]byte, error), err error)
	newDecoder func() decoder
}

func (c *Client) api() api {
	switch c.form[paramAPI] {
	case apiResponses:
		return api{"a response", (*Client).responsesRequest, sendResponses, func() decoder { return new(responsesDecoder) }}
	case apiMessages:
		return api{"a message", (*Client).messagesRequest, sendMessages, func() decoder { return new(messagesDecoder) }}
	}
	return api{"a chat completion", (*Client).chatRequest, sendChat, func() decoder { return new(chatDecoder) }}
}

// A decoder reads one reply, either whole or event by event.
type decoder interface {
	// whole reports whether body is a reply.
	whole(body []byte) bool
	// event takes in the data of one event.
	event(data []byte) progress
	// answer returns what has arrived so far.
	answer() answer
}

// progress is what one event of a stream brought.
type progress struct {
	text     string // for Request.OnText
	tokens   bool   // it held some of the reply or its reasoning, as a keep-alive does not
	finished bool   // the stream has said why the model stopped
	bad      bool   // it is an error, or no event of this API
}

// An answer is a reply in the terms that the APIs share.
type answer struct {
	Text      string     `json:"text"`
	Reasoning string     `json:"reasoning,omitempty"`
	Refusal   string     `json:"refusal,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	finish
	Usage usage `json:"usage,omitzero"`
	// reasoned says that the model did, even if Reasoning shows none of it.
	reasoned bool
}

// A finish is why the model stopped.
type finish struct {
	FinishReason string   `json:"finish_reason"`
	Error        apiError `json:"error,omitzero"`
	Filters      filters  `json:"content_filter_results,omitempty"`
}

// redact removes secrets from what the model wrote, and reports whether there were any.
func (a *answer) redact(secrets redactor) (found bool) {
	texts := []*string{&a.Text, &a.Reasoning, &a.Refusal}
	for i := range a.ToolCalls {
		texts = append(texts, &a.ToolCalls[i].Arguments, &a.ToolCalls[i].Reasoning)
	}
	for _, text := range texts {
		was := *text
		*text = secrets.text(was)
		found = found || *text != was
	}
	return found
}

// inOrderSaid lays a message out as the model gave it: the reasoning that led to each
// call stands before that call, and the text before the first.
func inOrderSaid(m Message, text object, encode func(ToolCall) object) (parts []any) {
	if len(m.ToolCalls) == 0 {
		return []any{text}
	}
	for i, call := range m.ToolCalls {
		if parts = append(parts, decodeList(call.Reasoning)...); i == 0 && m.Content != "" {
			parts = append(parts, text)
		}
		parts = append(parts, encode(call))
	}
	return parts
}

// addCall adds a call, with the items or blocks of reasoning that led to it.
func (a *answer) addCall(call ToolCall, reasoning []json.RawMessage) {
	if reasoning != nil {
		call.Reasoning = encodeJSON(reasoning)
	}
	a.ToolCalls = append(a.ToolCalls, call)
}
