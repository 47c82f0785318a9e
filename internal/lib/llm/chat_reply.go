package llm

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// A chatResponse is a whole reply or one chunk of it. go-openai's types lose
// fields that matter here and fail on shapes that servers send. These read only
// what is used, so an odd field elsewhere is harmless.
type chatResponse struct {
	Choices []struct {
		Message, Delta message
		finish
	}
	Usage usage
	// Error, or an Object of "error", is a failure inside a 200.
	Error  apiError
	Object lenientString
}

type message struct {
	Content          content
	Reasoning        lenientString   // Ollama, vLLM, OpenRouter
	ReasoningContent lenientString   `json:"reasoning_content"` // DeepSeek, llama.cpp, older vLLM
	ReasoningDetails json.RawMessage `json:"reasoning_details"` // OpenRouter
	Refusal          string
	ToolCalls        []toolCall `json:"tool_calls"`
}

type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// A chatDecoder puts a chat completion together.
type chatDecoder struct {
	text, reasoning, reasoningContent, refusal strings.Builder

	details []*reasoningDetail
	calls   []*partialCall
	finish  finish
	usage   usage
}

type partialCall struct {
	toolCall
	arguments []byte
}

func (d *chatDecoder) whole(body []byte) bool {
	var r chatResponse
	if json.Unmarshal(body, &r) != nil || len(r.Choices) == 0 {
		return false
	}
	m := r.Choices[0].Message
	for _, call := range m.ToolCalls {
		d.calls = append(d.calls, &partialCall{call, []byte(call.Function.Arguments)})
	}
	d.addText(m)
	d.finish, d.usage = r.Choices[0].finish, r.Usage
	return true
}

func (d *chatDecoder) event(data []byte) (p progress) {
	var chunk chatResponse
	p.bad = json.Unmarshal(data, &chunk) != nil || chunk.Error.found() || chunk.Object == "error"
	d.usage = cmp.Or(chunk.Usage, d.usage)
	if !p.bad && len(chunk.Choices) > 0 { // Otherwise it is usage, or Azure's verdict on the prompt.
		choice := chunk.Choices[0]
		if choice.FinishReason != "" && (d.finish.FinishReason == "" || choice.FinishReason != "stop") {
			d.finish = choice.finish // A closing "stop" does not undo "length".
		}
		delta := choice.Delta
		d.addText(delta)
		for _, fragment := range delta.ToolCalls {
			call := d.callOf(fragment)
			call.ID = cmp.Or(call.ID, fragment.ID)
			call.Function.Name = cmp.Or(call.Function.Name, fragment.Function.Name)
			call.arguments = append(call.arguments, fragment.Function.Arguments...)
			if !absent(fragment.Extra) {
				call.Extra = fragment.Extra
			}
		}
		p.text = string(delta.Content)
		p.tokens = p.text != "" || delta.Reasoning+delta.ReasoningContent != "" || delta.Refusal != "" || len(delta.ToolCalls) > 0
	}
	p.finished = d.finish.FinishReason != ""
	return p
}

func (d *chatDecoder) addText(m message) {
	d.text.WriteString(string(m.Content))
	d.reasoning.WriteString(string(cmp.Or(m.Reasoning, m.ReasoningContent)))
	d.reasoningContent.WriteString(string(m.ReasoningContent))
	d.refusal.WriteString(m.Refusal)
	if len(m.ReasoningDetails) > 0 {
		var fragments []object
		_ = json.Unmarshal(m.ReasoningDetails, &fragments) // an odd shape cannot go back
		for _, fragment := range fragments {
			d.addDetail(fragment)
		}
	}
}

// A reasoningDetail is one block of OpenRouter's. Its words come in fragments, and a signature ends it.
type reasoningDetail struct {
	fields object
	key    string // of the field that holds its words, if one does
	words  strings.Builder
}

func (d *chatDecoder) addDetail(fragment object) {
	kind, _ := fragment["type"].(string)
	key := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	if n := len(d.details); n == 0 || key == "" || d.details[n-1].key != key || d.details[n-1].fields["signature"] != nil {
		d.details = append(d.details, &reasoningDetail{fields: object{}, key: key})
	}
	detail := d.details[len(d.details)-1]
	maps.DeleteFunc(fragment, func(_ string, value any) bool { return value == nil || value == "" })
	maps.Copy(detail.fields, fragment)
	words, _ := fragment[key].(string)
	detail.words.WriteString(words)
}

// callOf returns the call that a fragment continues, or else a new one. The
// index should tell, but Gemini may omit both that and the id.
func (d *chatDecoder) callOf(fragment toolCall) *partialCall {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	for _, call := range slices.Backward(d.calls) {
		if fragment.Index != nil && call.Index != nil {
			if *fragment.Index != *call.Index {
				continue
			}
		} else if differ(fragment.ID, call.ID) {
			continue
		}
		f := fragment.Function
		if f.Name != "" && (differ(fragment.ID, call.ID) || differ(f.Name, call.Function.Name) || (f.Arguments != "" && json.Valid(call.arguments))) {
			break
		}
		return call
	}
	call := &partialCall{toolCall: toolCall{Index: fragment.Index}}
	d.calls = append(d.calls, call)
	return call
}

func (d *chatDecoder) answer() answer {
	a := answer{Text: d.text.String(), Reasoning: d.reasoning.String(), Refusal: d.refusal.String(), finish: d.finish, Usage: d.usage}
	for _, sent := range d.calls {
		call := ToolCall{ID: sent.ID, Name: sent.Function.Name, Arguments: string(sent.arguments)}
		if !absent(sent.Extra) {
			call.Extra = string(sent.Extra)
		}
		a.ToolCalls = append(a.ToolCalls, call)
	}
	reasoning := chatReasoning{Content: d.reasoningContent.String()}
	for _, detail := range d.details {
		if detail.key != "" {
			detail.fields[detail.key] = detail.words.String()
		}
		reasoning.Details = append(reasoning.Details, detail.fields)
	}
	if len(a.ToolCalls) > 0 && (reasoning.Content != "" || reasoning.Details != nil) {
		a.ToolCalls[0].Reasoning = encodeJSON(reasoning)
	}
	a.reasoned = strings.TrimSpace(a.Reasoning) != "" || reasoning.Details != nil
	return a
}

// content is a string, or the text among an array of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []openai.ChatMessagePart
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Type == openai.ChatMessagePartTypeText || part.Type == "" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return nil
}

// arguments is JSON, whether or not the server wrapped it in a string.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// A lenientString decodes any other JSON type as empty.
type lenientString string

func (r *lenientString) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, (*string)(r))
	return nil
}
