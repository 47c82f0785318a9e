package llm

import (
	"encoding/json"
	"fmt"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// Transcribe lays out for a person all that a request's body puts before the model:
// its messages, tools, format and cap. It leaves out which model is asked, and how.
func Transcribe(body string) string {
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
