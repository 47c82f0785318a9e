package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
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
	// MaxTokens is the room for the reply, and Allowance for the reasoning before it.
	// Servers have one cap for both, so their sum is sent. Zero leaves it uncapped.
	MaxTokens, Allowance int
	// Repeats says how much of the prompt is worth caching.
	Repeats Prefix
	// OnText, if set, receives Reply.Text piece by piece, on Send's goroutine. The
	// call may still fail afterwards.
	OnText func(delta string) `json:"-"`
	// OnStart, if set, is called when a stream begins, which may be long before its first text.
	OnStart func() `json:"-"`
}

// A Prefix is the part of a prompt that a later request is likely to start with.
// Some providers cache only what is marked, and charge more for writing it.
type Prefix int

// From the least to the most.
const (
	NoPrefix     Prefix = iota
	Instructions        // the tools and the system message
	WholePrompt
)

// A Message is one turn of a conversation.
type Message struct {
	Role    string // system, user, assistant or tool
	Content string
	// ToolCalls are those that an assistant message made.
	ToolCalls []ToolCall
	// ToolCallID names the call that a tool message answers.
	ToolCallID string
}

// A ToolCall is the model's request to run a tool. It holds all that must go back to the
// model with it, so whoever stores the call can carry on from it in another process.
type ToolCall struct {
	ID, Name string
	// Arguments should be a JSON object, but is whatever the model wrote.
	Arguments string
	// Reasoning is opaque JSON: what the model thought before this call, in its API's own
	// form. ReasoningTokens is its size, which encrypted text does not show.
	Reasoning       string `json:",omitempty"`
	ReasoningTokens int    `json:",omitempty"`
	// Extra is opaque JSON too: Gemini's thought signature.
	Extra string `json:",omitempty"`
	// Origin names the model that Reasoning and Extra are for. Another would refuse them.
	Origin string `json:",omitempty"`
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

// A prepared request is one with only what will be sent, in forms that servers accept.
// It is what each API encodes, and what Count counts.
type prepared struct {
	Request
	format  string // formatSchema, formatJSON, or "" for none
	strict  bool   // of Schema
	noCalls bool   // Tools are only declared, and may not be called
}

func (c *Client) prepare(r Request) prepared {
	p := prepared{Request: r}
	p.Messages, p.Tools = make([]Message, len(r.Messages)), nil
	for i, m := range r.Messages {
		if strings.TrimSpace(m.Content) == "" {
			if m.Content = ""; len(m.ToolCalls) == 0 {
				m.Content = noContent
			}
		}
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for j, call := range m.ToolCalls {
			m.ToolCalls[j] = c.prepareCall(call)
		}
		p.Messages[i] = m
	}
	for _, t := range r.Tools {
		if t.Schema = withoutKeywords(nil, t.Schema); absent(t.Schema) {
			t.Schema = json.RawMessage(noParameters)
		}
		p.Tools = append(p.Tools, t)
	}
	if largest := c.LargestCap(); largest > 0 {
		p.Allowance = min(p.Allowance, max(largest-p.MaxTokens, 0))
	}
	c.applyFormat(&p)
	if c.form[paramAPI] == apiMessages && len(p.Tools) == 0 {
		p.declareCalledTools()
	}
	return p
}

func (c *Client) prepareCall(call ToolCall) ToolCall {
	// Malformed arguments would fail every later request.
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		call.Arguments = noArguments
	}
	foreign := call.Origin != "" && call.Origin != c.origin()
	if foreign {
		call.Extra = ""
	}
	if foreign || c.form[paramReturnedReasoning] == omitted {
		call.Reasoning, call.ReasoningTokens = "", 0
	}
	return call
}

// declareCalledTools is for servers that refuse a call of a tool which the request lacks.
func (p *prepared) declareCalledTools() {
	for _, m := range p.Messages {
		for _, call := range m.ToolCalls {
			if !slices.ContainsFunc(p.Tools, func(t Tool) bool { return t.Name == call.Name }) {
				p.Tools, p.noCalls = append(p.Tools, Tool{Name: call.Name, Schema: json.RawMessage(noParameters)}), true
			}
		}
	}
}

func (r Request) cap() int {
	if r.MaxTokens == 0 {
		return 0
	}
	return r.MaxTokens + r.Allowance
}

func (r Request) hasReasoning() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool {
		return slices.ContainsFunc(m.ToolCalls, func(call ToolCall) bool { return call.Reasoning != "" })
	})
}

// Body returns, byte for byte, what Send sends for r. It holds no key.
func (c *Client) Body(r Request) ([]byte, error) { return c.encode(c.prepare(r)) }

func (c *Client) encode(p prepared) ([]byte, error) {
	if p.MaxTokens < 0 { // llama.cpp would read it as no cap at all.
		return nil, fmt.Errorf("the reply is capped at %d tokens; raise the role's budget", p.MaxTokens)
	}
	request := c.api().request(c, p)
	marshal := func() ([]byte, error) { return json.Marshal(request) }
	if own, ok := request.(json.Marshaler); ok { // json.Marshal would take twice as long again to check its output
		marshal = own.MarshalJSON
	}
	body, err := marshal()
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return body, nil
}

// An object is JSON that is only written.
type object = map[string]any

func absent(value json.RawMessage) bool {
	return len(value) == 0 || string(value) == "null"
}

// decodeList returns the members of a list that this package encoded.
func decodeList(list string) (members []any) {
	var raw []json.RawMessage
	_ = json.Unmarshal([]byte(list), &raw) // an empty string has none
	for _, member := range raw {
		members = append(members, member)
	}
	return members
}

// encodeJSON is for values that were decoded, and so can be encoded.
func encodeJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
