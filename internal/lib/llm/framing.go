package llm

import (
	"bytes"
	"encoding/json"
)

// The tokens that a server's chat template adds. Each is above OpenAI's
// published figure, where there is one, to cover open models' longer templates.
const (
	requestFraming  = 8  // the start of the text and of the reply
	messageFraming  = 5  // the markers around a role and its content
	toolCallFraming = 20 // the markers around a call, or around its result
	toolsFraming    = 96 // the template's instructions on calling tools
	toolFraming     = 24 // the JSON around a tool's name, description and schema
	schemaFraming   = 16
)

// Count returns the size of r's whole prompt as it is sent: messages, tool
// calls, tools, schema and framing, but not MaxTokens. Text is counted exactly.
// The rest depends on the server, and errs on the high side.
func (c *Client) Count(r Request) int {
	count := c.counter.Count
	n := requestFraming
	messages, format := c.applyFormat(r)
	for _, message := range messages {
		m := message.wire()
		n += messageFraming + count(m.Role) + count(m.Content)
		if m.ToolCallID != "" {
			n += toolCallFraming + count(m.ToolCallID)
		}
		for _, call := range m.ToolCalls {
			n += toolCallFraming + count(call.ID) + count(call.Function.Name) + c.countJSON([]byte(call.Function.Arguments)) + count(string(call.Extra))
		}
	}
	if len(r.Tools) > 0 {
		n += toolsFraming
	}
	for _, t := range r.Tools {
		n += toolFraming + count(t.Name) + count(t.Description) + c.countJSON(t.parameters())
	}
	if format != nil && format.JSONSchema != nil {
		schema, _ := format.JSONSchema.Schema.(json.RawMessage)
		n += schemaFraming + c.countJSON(schema)
	}
	return n
}

// countJSON allows for servers laying a value out again in their own way: with
// spaces, which split tokens, or with a marker for each member.
func (c *Client) countJSON(value []byte) int {
	separators := bytes.Count(value, []byte(",")) + bytes.Count(value, []byte(":"))
	return c.counter.Count(string(value)) + 2*separators
}
