package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

const (
	anthropicVersion = "2023-06-01"
	blockBindingBeta = "thinking-binding-controls-2026-08-01"
	// leastThinkingBudget is the least budget_tokens that a model takes.
	leastThinkingBudget = 1024
	// uncapped stands in for no cap, since this API needs one.
	uncapped = 4096
)

// A messagesRequest is a request to Anthropic's Messages API.
type messagesRequest struct {
	Model       string         `json:"model"`
	System      []any          `json:"system,omitempty"`
	Messages    []messagesTurn `json:"messages"`
	Tools       []object       `json:"tools,omitempty"`
	ToolChoice  object         `json:"tool_choice,omitempty"`
	Thinking    object         `json:"thinking,omitempty"`
	Output      object         `json:"output_config,omitempty"`
	Cap         int            `json:"max_tokens"`
	Temperature *float64       `json:"temperature,omitempty"`
	Stream      bool           `json:"stream,omitempty"`
}

type messagesTurn struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

func (c *Client) messagesRequest(p prepared) any {
	r := messagesRequest{Model: c.config.Model, Output: object{}, Cap: cmp.Or(p.cap(), uncapped), Temperature: c.temperature(), Stream: c.streams()}
	for i, m := range p.Messages {
		role, blocks := messagesBlocks(m, c.cacheMark(p, i))
		switch last := len(r.Messages) - 1; {
		case role == "system":
			r.System = append(r.System, blocks...)
		case last >= 0 && r.Messages[last].Role == role: // A reply's results must all be in the next turn.
			r.Messages[last].Content = append(r.Messages[last].Content, blocks...)
		default:
			r.Messages = append(r.Messages, messagesTurn{role, blocks})
		}
	}
	for _, t := range p.Tools {
		r.Tools = append(r.Tools, object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
	}
	if p.noCalls {
		r.ToolChoice = object{"type": "none"}
	}
	if p.format == formatSchema {
		r.Output["format"] = object{"type": "json_schema", "schema": p.Schema}
	}
	switch effort := c.effort(); {
	case effort == effortNone:
		r.Thinking = object{"type": "disabled"}
		return r
	case c.thinksByBudget():
		r.Thinking = object{"type": "enabled", "budget_tokens": max(p.Allowance, leastThinkingBudget)}
	case effort != "":
		r.Thinking, r.Output["effort"] = object{"type": "adaptive"}, effort
	}
	if behaviour := c.form[paramBlockBinding]; behaviour != "" {
		if r.Thinking == nil {
			r.Thinking = object{"type": "adaptive"}
		}
		r.Thinking["block_binding"] = object{"prefix_mismatch_behavior": behaviour}
	}
	return r
}

// notInToolID matches what another model's ids may hold, and this API refuses.
var notInToolID = lazyregexp.New(`[^\w-]`)

func messagesBlocks(m Message, mark object) (role string, blocks []any) {
	if m.Role == "tool" {
		result := object{"type": "tool_result", "tool_use_id": notInToolID.ReplaceAllString(m.ToolCallID, "_"), "content": m.Content}
		maps.Copy(result, mark)
		return "user", []any{result}
	}
	return m.Role, inOrderSaid(m, textPart("text", m.Content, mark), func(call ToolCall) object {
		return object{"type": "tool_use", "id": notInToolID.ReplaceAllString(call.ID, "_"), "name": call.Name, "input": json.RawMessage(call.Arguments)}
	})
}

// sendMessages takes a base URL with /v1, as for the other APIs, or without it, as Anthropic's SDKs do.
func sendMessages(ctx context.Context, c *Client, x *exchange) (func() ([]byte, error), error) {
	url := c.base
	if path.Base(url.Path) != "v1" {
		url = url.JoinPath("v1")
	}
	header := map[string]string{"x-api-key": c.config.APIKey, "anthropic-version": anthropicVersion}
	if c.form[paramBlockBinding] != "" {
		header["anthropic-beta"] = blockBindingBeta
	}
	return x.post(ctx, url.JoinPath("messages"), header)
}

// A messageObject is a whole message, the start of one, or what changes at its end.
type messageObject struct {
	Type        string
	Content     []json.RawMessage
	StopReason  string                       `json:"stop_reason"`
	StopDetails struct{ Explanation string } `json:"stop_details"`
	Usage       messagesUsage
}

// messagesUsage counts the cache's tokens apart from the rest of the input.
type messagesUsage struct {
	Input  tokenCount `json:"input_tokens"`
	Output tokenCount `json:"output_tokens"`
	anthropicCache
	Details struct {
		Thinking tokenCount `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// A contentBlock is one part of a message, as it started and as it has grown since.
type contentBlock struct {
	raw json.RawMessage
	blockFields
	text, signature strings.Builder // text is also thinking, or a tool's input
}

// blockFields are those of a block or of a delta to one.
type blockFields struct {
	Type, ID, Name, Text, Thinking, Signature string

	Input       json.RawMessage
	PartialJSON string `json:"partial_json"`
}

func (b *contentBlock) add(f blockFields) {
	b.text.WriteString(f.Text + f.Thinking + f.PartialJSON)
	b.signature.WriteString(f.Signature)
}

// A messagesDecoder puts a message together.
type messagesDecoder struct {
	message messageObject
	blocks  []*contentBlock
}

func (d *messagesDecoder) start(raw json.RawMessage) *contentBlock {
	b := &contentBlock{raw: raw}
	_ = json.Unmarshal(raw, &b.blockFields) // a kind that is not used here may have other shapes
	b.add(b.blockFields)
	d.blocks = append(d.blocks, b)
	return b
}

func (d *messagesDecoder) whole(body []byte) bool {
	if json.Unmarshal(body, &d.message) != nil || d.message.Type != "message" {
		return false
	}
	for _, raw := range d.message.Content {
		d.start(raw)
	}
	return true
}

func (d *messagesDecoder) event(data []byte) (p progress) {
	// An event's fields update the message in place, since it gives only those that changed.
	e := struct {
		Type    string
		Index   int
		Message *messageObject
		Usage   *messagesUsage
		Block   json.RawMessage `json:"content_block"`
		Delta   json.RawMessage
	}{Message: &d.message, Usage: &d.message.Usage}
	var delta blockFields
	switch err := json.Unmarshal(data, &e); {
	case err != nil, e.Type == "error", e.Type == "":
		p.bad = true
	case e.Type == "content_block_start":
		p.text = d.start(e.Block).Text
	case e.Type == "content_block_delta":
		if p.bad = e.Index < 0 || e.Index >= len(d.blocks) || json.Unmarshal(e.Delta, &delta) != nil; !p.bad {
			d.blocks[e.Index].add(delta)
			p.text, p.tokens = delta.Text, true
		}
	case e.Type == "message_delta":
		p.bad = json.Unmarshal(e.Delta, &d.message) != nil
	}
	p.finished = d.message.StopReason != ""
	return p
}

func (d *messagesDecoder) answer() answer {
	m, u := d.message, d.message.Usage
	a := answer{Refusal: m.StopDetails.Explanation, finish: finish{FinishReason: m.StopReason}}
	a.Usage = usage{Prompt: u.Input + u.CacheRead + u.CacheWritten, Completion: u.Output, anthropicCache: u.anthropicCache}
	a.Usage.CompletionDetails.Reasoning = u.Details.Thinking
	if m.StopReason == "" { // The count at a stream's start is not what it came to.
		a.Usage.Completion = 0
	}
	var thinking []json.RawMessage // since the last call
	for _, b := range d.blocks {
		switch text := b.text.String(); b.Type {
		case "text":
			a.Text += text
		case "thinking":
			var fields object
			_ = json.Unmarshal(b.raw, &fields) // its type was read from it
			fields["thinking"], fields["signature"] = text, b.signature.String()
			a.Reasoning, a.reasoned, thinking = a.Reasoning+text, true, append(thinking, json.RawMessage(encodeJSON(fields)))
		case "redacted_thinking":
			a.reasoned, thinking = true, append(thinking, b.raw)
		case "tool_use":
			a.addCall(ToolCall{ID: b.ID, Name: b.Name, Arguments: cmp.Or(text, string(b.Input))}, thinking)
			thinking = nil
		}
	}
	return a
}
