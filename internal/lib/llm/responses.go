package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
)

// A responsesRequest is a request to OpenAI's Responses API. It stores nothing there,
// so each one carries the whole conversation, with its reasoning in encrypted form.
type responsesRequest struct {
	Model        string   `json:"model"`
	Input        []any    `json:"input"`
	Tools        []object `json:"tools,omitempty"`
	Text         object   `json:"text,omitempty"`
	Reasoning    object   `json:"reasoning,omitempty"`
	Include      []string `json:"include,omitempty"`
	CacheOptions object   `json:"prompt_cache_options,omitempty"`
	Cap          int      `json:"max_output_tokens,omitempty"`
	Temperature  *float64 `json:"temperature,omitempty"`
	Stream       bool     `json:"stream,omitempty"`
	Store        bool     `json:"store"`
}

func (c *Client) responsesRequest(p prepared) any {
	r := responsesRequest{Model: c.deployment(), CacheOptions: c.cacheOptions(p), Cap: p.cap(), Temperature: c.temperature(), Stream: c.streams()}
	for i, m := range p.Messages {
		r.Input = append(r.Input, responsesItems(m, c.cacheMark(p, i))...)
	}
	for _, t := range p.Tools {
		// Strict is the default here, and would make every optional argument required.
		r.Tools = append(r.Tools, object{"type": "function", "name": t.Name, "description": t.Description, "parameters": t.Schema, "strict": false})
	}
	switch p.format {
	case formatJSON:
		r.Text = object{"format": object{"type": "json_object"}}
	case formatSchema:
		r.Text = object{"format": object{"type": "json_schema", "name": schemaName, "schema": p.Schema, "strict": p.strict}}
	}
	if effort := c.effort(); effort != "" {
		r.Reasoning = object{"effort": effort}
	}
	if len(p.Tools) > 0 && c.form[paramInclude] != omitted {
		r.Include = []string{"reasoning.encrypted_content"}
	}
	return r
}

func responsesItems(m Message, mark object) []any {
	said := object{"type": "message", "role": m.Role, "content": m.Content}
	switch {
	case m.Role == "tool":
		return []any{object{"type": "function_call_output", "call_id": m.ToolCallID, "output": m.Content}}
	case len(m.ToolCalls) > 0 && m.ToolCalls[0].Reasoning != "": // A reasoning model does worse if this reads as an answer.
		said["phase"] = "commentary"
	case mark != nil:
		said["content"] = []any{textPart("input_text", m.Content, mark)}
	}
	return inOrderSaid(m, said, func(call ToolCall) object {
		return object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments}
	})
}

func sendResponses(ctx context.Context, c *Client, x *exchange) (func() ([]byte, error), error) {
	if c.provider.name == azure {
		root, _ := splitAzurePath(*c.base)
		return x.post(ctx, root.JoinPath(azureV1Suffix, "responses"), map[string]string{"api-key": c.config.APIKey})
	}
	return x.post(ctx, c.base.JoinPath("responses"), c.bearerHeader())
}

type responseObject struct {
	Status     string
	Error      apiError
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     []json.RawMessage
	Usage      struct {
		Input         tokenCount   `json:"input_tokens"`
		Output        tokenCount   `json:"output_tokens"`
		InputDetails  usageDetails `json:"input_tokens_details"`
		OutputDetails usageDetails `json:"output_tokens_details"`
	}
}

type responseItem struct {
	Type, Phase, Name string
	CallID            string `json:"call_id"`
	Arguments         arguments
	Encrypted         string `json:"encrypted_content"`
	Content, Summary  []struct{ Type, Text, Refusal string }
}

// A responsesDecoder needs no deltas but to show progress, since a stream repeats each item whole.
type responsesDecoder struct {
	response responseObject
	items    []json.RawMessage
	text     strings.Builder // all that there is of a stream that broke
}

func (d *responsesDecoder) whole(body []byte) bool {
	return json.Unmarshal(body, &d.response) == nil && (d.response.Status != "" || d.response.Output != nil)
}

func (d *responsesDecoder) event(data []byte) (p progress) {
	var e struct {
		Type     string
		Delta    lenientString
		Item     json.RawMessage
		Response responseObject
	}
	p.bad = json.Unmarshal(data, &e) != nil || e.Type == "error" || e.Type == ""
	switch e.Type {
	case "response.output_text.delta":
		p.text = string(e.Delta)
		d.text.WriteString(p.text)
	case "response.output_item.done":
		d.items = append(d.items, e.Item)
	case "response.completed", "response.incomplete", "response.failed":
		d.response = e.Response
		d.response.Status = cmp.Or(e.Response.Status, strings.TrimPrefix(e.Type, "response."))
	}
	p.tokens, p.finished = e.Delta != "", d.response.Status != ""
	return p
}

func (d *responsesDecoder) answer() answer {
	r, u := d.response, d.response.Usage
	a := answer{
		finish: finish{FinishReason: cmp.Or(r.Incomplete.Reason, r.Status), Error: r.Error},
		Usage:  usage{Prompt: u.Input, Completion: u.Output, PromptDetails: u.InputDetails, CompletionDetails: u.OutputDetails},
	}
	if len(d.items) >= len(r.Output) {
		r.Output = d.items
	}
	var (
		reasoning  []json.RawMessage // since the last call
		commentary string
	)
	for _, raw := range r.Output {
		var item responseItem
		_ = json.Unmarshal(raw, &item) // a kind that is not used here may have other shapes
		text := ""
		for _, part := range append(item.Summary, item.Content...) {
			text, a.Refusal = text+part.Text, a.Refusal+part.Refusal
		}
		switch {
		case item.Type == "reasoning":
			a.Reasoning, a.reasoned = a.Reasoning+text, true
			if item.Encrypted != "" || len(item.Content) > 0 { // By its id alone, the server could not find it.
				reasoning = append(reasoning, raw)
			}
		case item.Type == "function_call":
			a.addCall(ToolCall{ID: item.CallID, Name: item.Name, Arguments: string(item.Arguments)}, reasoning)
			reasoning = nil
		case item.Type == "message" && item.Phase == "commentary":
			commentary += text
		case item.Type == "message":
			a.Text += text
		}
	}
	if len(a.ToolCalls) > 0 { // What the model says on its way is no answer.
		a.Text = commentary + a.Text
	} else if commentary == "" {
		a.Text = cmp.Or(a.Text, d.text.String())
	}
	return a
}
