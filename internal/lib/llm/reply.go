package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// A Reply is what came back from one call.
type Reply struct {
	// Text is as the model sent it. [StripReasoning] and [ExtractJSON] unwrap it.
	Text string
	// Reasoning is what the server set apart from Text. It is never the answer.
	Reasoning string
	// ToolCalls have ids that are unique in the reply and its request.
	ToolCalls []ToolCall
	// Finish is the server's finish_reason. It may be "stop" beside tool calls.
	Finish string
	// PromptTokens and CompletionTokens are zero when the server reports none.
	PromptTokens, CompletionTokens int
	// Raw is the body as received, on errors too, less any secret echoed in it.
	// For a stream that is every event, unless the model's words held a secret:
	// then it is the assembled reply.
	Raw []byte
}

// UsageIsFake reports whether the server's usage is made up: too far below counted,
// our own count of the prompt, for any tokenizer to explain.
func (r Reply) UsageIsFake(counted int) bool {
	return r.PromptTokens > 0 && r.PromptTokens < counted/4 && !couldBeWindow(r.PromptTokens)
}

func (r chatResponse) reply(history []Message) Reply {
	reply := Reply{PromptTokens: r.Usage.prompt(), CompletionTokens: r.Usage.completion()}
	if len(r.Choices) > 0 {
		m := r.Choices[0].Message
		reply.Text, reply.Reasoning, reply.ToolCalls = string(m.Content), m.reasoning(), m.toolCalls(history)
		reply.Finish = r.Choices[0].FinishReason
	}
	return reply
}

// toolCalls makes up an id where the server's is empty or already in use,
// since a history with either is refused.
func (m message) toolCalls(history []Message) []ToolCall {
	used := map[string]bool{"": true}
	for _, earlier := range history {
		for _, call := range earlier.ToolCalls {
			used[call.ID] = true
		}
	}
	var calls []ToolCall
	for _, sent := range m.ToolCalls {
		call := ToolCall{ID: sent.ID, Name: sent.Function.Name, Arguments: cmp.Or(string(sent.Function.Arguments), noArguments)}
		for used[call.ID] {
			call.ID = "call_" + rand.Text()[:8]
		}
		used[call.ID] = true
		if !absent(sent.Extra) {
			call.Extra = string(sent.Extra)
		}
		calls = append(calls, call)
	}
	return calls
}

// checkChoice returns an error if a well-formed reply must not be used.
func (c *Client) checkChoice(choice choice, res response) error {
	m, status := choice.Message, res.status
	answered := len(m.ToolCalls) > 0 || StripReasoning(string(m.Content)) != ""
	onlyReasoned := !answered && strings.TrimSpace(m.reasoning()+string(m.Content)) != ""
	// Gateways pass on their upstream's own reasons, some with a detail after a colon.
	reason, _, _ := strings.Cut(strings.ToLower(choice.FinishReason), ":")
	cutOff := reason == "length" || reason == "max_tokens" || reason == "model_context_window_exceeded"

	switch {
	case m.Refusal != "", reason == "refusal":
		return c.fail(Refused, status, "the model refused; reword the task%s", c.quote(m.Refusal))
	case reason == "content_filter", reason == "safety", reason == "recitation":
		return c.fail(Refused, status, "the endpoint's content filter stopped the reply%s; reword the task or its sources", choice.Filters.tripped())
	case cutOff && onlyReasoned:
		return c.fail(CutOff, status, "the reply was cut off at its token limit, all of it spent on reasoning; raise the role's budget")
	case cutOff:
		return c.fail(CutOff, status, "the reply was cut off at its token limit; raise the role's budget or ask for less")
	case choice.Error.found():
		return c.toError(res, choice.Error)
	case reason == "error", reason == "abort":
		return c.fail(Transient, status, "%s failed part way through the reply; try again", c.endpoint())
	case onlyReasoned:
		return c.fail(Empty, status, "the model's reply holds reasoning but no answer; try again, or check the server's reasoning parser")
	case !answered:
		return c.fail(Empty, status, "the model's reply holds no answer; try again, or use another model")
	}
	return nil
}

// A chatResponse is a whole reply or one chunk of it. go-openai's types lose
// fields that matter here and fail on shapes that servers send. These read only
// what is used, so an odd field elsewhere is harmless.
type chatResponse struct {
	Choices []choice `json:"choices"`
	Usage   usage    `json:"usage,omitzero"`
	// Error, or an Object of "error", is a failure inside a 200.
	Error  apiError      `json:"error,omitzero"`
	Object lenientString `json:"object,omitempty"`
}

func (r chatResponse) failed() bool { return r.Error.found() || r.Object == "error" }

// redact removes secrets from what the model wrote, and reports whether there were any.
func (r chatResponse) redact(secrets redactor) (found bool) {
	clean := func(text *string) {
		was := *text
		*text = secrets.text(was)
		found = found || *text != was
	}
	m := &r.Choices[0].Message
	clean((*string)(&m.Content))
	clean((*string)(&m.Reasoning))
	clean(&m.Refusal)
	for i := range m.ToolCalls {
		clean((*string)(&m.ToolCalls[i].Function.Arguments))
	}
	return found
}

type choice struct {
	Message message `json:"message"`
	Delta   message `json:"delta,omitzero"`
	finish
}

// A finish is why the model stopped.
type finish struct {
	FinishReason string   `json:"finish_reason"`
	Error        apiError `json:"error,omitzero"`
	Filters      filters  `json:"content_filter_results,omitempty"`
}

type message struct {
	Content          content       `json:"content"`
	Reasoning        lenientString `json:"reasoning,omitempty"`         // Ollama, vLLM, OpenRouter
	ReasoningContent lenientString `json:"reasoning_content,omitempty"` // llama.cpp, older vLLM
	Refusal          string        `json:"refusal,omitempty"`
	ToolCalls        []toolCall    `json:"tool_calls,omitempty"`
}

func (m message) reasoning() string { return string(cmp.Or(m.Reasoning, m.ReasoningContent)) }

type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type usage struct {
	Prompt     tokenCount `json:"prompt_tokens"`
	Completion tokenCount `json:"completion_tokens"`
	Total      tokenCount `json:"total_tokens,omitempty"`
	Details    struct {
		Cached tokenCount `json:"cached_tokens"`
	} `json:"prompt_tokens_details,omitzero"`
	// Gateways to Anthropic pass on its own names.
	CacheRead    tokenCount `json:"cache_read_input_tokens,omitempty"`
	CacheWritten tokenCount `json:"cache_creation_input_tokens,omitempty"`
}

// A tokenCount may come as a fraction or a string. Anything else reads as none,
// since a good reply is not worth losing over it.
type tokenCount int

func (c *tokenCount) UnmarshalJSON(data []byte) error {
	const absurd = 1 << 28
	if n, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64); err == nil && n > 0 && n < absurd {
		*c = tokenCount(math.Ceil(n))
	}
	return nil
}

func (u usage) cached() tokenCount { return max(u.Details.Cached, u.CacheRead+u.CacheWritten) }

// prompt adds the cached tokens where the server plainly left them out.
func (u usage) prompt() int {
	if u.cached() > u.Prompt {
		return int(u.Prompt + u.cached())
	}
	return int(u.Prompt)
}

// completion includes reasoning that shows only in the total.
func (u usage) completion() int {
	if u.Prompt == 0 {
		return int(u.Completion)
	}
	return max(int(u.Completion), int(u.Total)-u.prompt())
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
