package llm

import (
	"cmp"
	"crypto/rand"
	"strings"
)

// A Reply is what came back from one call.
type Reply struct {
	// Text is as the model sent it. [Prose] and [JSON] unwrap it.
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

// Placeholder reports whether the server's usage is made up: too far below counted,
// our own count of the prompt, for any tokenizer to explain.
func (r Reply) Placeholder(counted int) bool {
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
	answered := len(m.ToolCalls) > 0 || Prose(string(m.Content)) != ""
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
