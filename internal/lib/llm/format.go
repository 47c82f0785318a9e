package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// FormatRequest lays out for a person all that a request's body puts before the model: its
// messages, tools, format and cap. It leaves out which model is asked and how, and the
// model's own earlier reasoning. It reads the body of any API.
func FormatRequest(body string) string {
	var r struct {
		System          sentParts
		Messages, Input []sentPart
		Tools           []json.RawMessage
		Format          json.RawMessage `json:"response_format"`
		Text            struct{ Format json.RawMessage }
		Output          struct{ Format json.RawMessage } `json:"output_config"`
		MaxTokens       int                              `json:"max_tokens"`
		MaxCompletion   int                              `json:"max_completion_tokens"`
		MaxOutput       int                              `json:"max_output_tokens"`
	}
	if json.Unmarshal([]byte(body), &r) != nil {
		return body
	}
	var b strings.Builder
	for _, part := range r.System {
		part.print(&b, "system")
	}
	for _, part := range slices.Concat(r.Messages, r.Input) {
		part.print(&b, "")
	}
	for _, tool := range r.Tools {
		fmt.Fprintf(&b, "=== offered tool\n%s\n", tool)
	}
	if format := slices.Concat(r.Format, r.Text.Format, r.Output.Format); len(format) > 0 {
		fmt.Fprintf(&b, "=== format\n%s\n", format)
	}
	fmt.Fprintf(&b, "=== a reply of at most %d tokens\n", max(r.MaxTokens, r.MaxCompletion, r.MaxOutput))
	return b.String()
}

// A sentPart is a message, a piece of one, a tool call or a result.
type sentPart struct {
	Role, Type, Text string
	Content, Output  sentParts
	ToolCalls        []struct{ Function sentPart } `json:"tool_calls"`
	Name, Arguments  string
	Input            json.RawMessage
}

// sentParts may be written as one string.
type sentParts []sentPart

func (p *sentParts) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]sentPart)(p))
	}
	*p = sentParts{{}}
	return json.Unmarshal(data, &(*p)[0].Text)
}

func (p sentPart) print(b *strings.Builder, role string) {
	switch role = cmp.Or(p.Role, role); {
	case p.Type == "reasoning":
		return
	case p.Type == "tool_result", p.Type == "function_call_output":
		role = "tool"
	case p.Name != "":
		fmt.Fprintf(b, "=== calls %s %s%s\n", p.Name, p.Arguments, p.Input)
	case p.Text != "":
		fmt.Fprintf(b, "=== %s\n%s\n", role, strings.TrimRight(p.Text, "\n"))
	}
	for _, part := range slices.Concat(p.Content, p.Output) {
		part.print(b, role)
	}
	for _, call := range p.ToolCalls {
		call.Function.print(b, role)
	}
}
