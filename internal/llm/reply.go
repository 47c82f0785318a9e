package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// maxReplyBytes is many times the longest reply that a model can write.
const maxReplyBytes = 16 << 20

// A Reply is what came back from one call.
type Reply struct {
	// Text is as the model sent it. [Prose] and [JSON] unwrap it.
	Text string
	// ToolCalls have ids that are unique in the reply and its request.
	ToolCalls []ToolCall
	// Finish is the server's finish_reason. It may be "stop" beside tool calls.
	Finish string
	// PromptTokens and CompletionTokens are zero when the server reports none.
	PromptTokens, CompletionTokens int
	// Raw is the body as received, on errors too, less any secret echoed in it.
	Raw []byte
}

// Send makes exactly one HTTP request. Its error is ctx's own if ctx ended, and
// otherwise an [*Error]. The Reply holds whatever arrived, even on an error.
func (c *Client) Send(ctx context.Context, r Request) (Reply, error) {
	body, err := c.Body(r)
	if err != nil {
		return Reply{}, c.fail(Fatal, 0, "%v", err)
	}
	res, err := c.post(ctx, "chat/completions", body, maxReplyBytes)
	var reply Reply
	if err == nil {
		reply, err = c.read(res, r)
	}
	reply.Raw = res.body
	if err != nil {
		reply.Raw = c.redactor.failure(res.body)
	}
	return reply, err
}

// read decodes the successful response to r.
func (c *Client) read(res response, r Request) (Reply, error) {
	var reply Reply
	var chat chatResponse
	err := json.Unmarshal(res.body, &chat)
	reply.PromptTokens = max(chat.Usage.PromptTokens, 0)
	reply.CompletionTokens = max(chat.Usage.CompletionTokens, 0)
	if err != nil || len(chat.Choices) == 0 {
		return reply, c.malformed(res, "a chat completion")
	}
	choice := chat.Choices[0]
	reply.Text = string(choice.Message.Content)
	reply.Finish = string(choice.FinishReason)
	reply.ToolCalls = choice.toolCalls(r.Messages)
	return reply, c.judge(choice, res.status)
}

// judge returns the reason that a well-formed reply must not be used, if any.
func (c *Client) judge(choice chatChoice, status int) error {
	message := choice.Message
	switch {
	case message.Refusal != "":
		return c.fail(Refused, status, "the model refused; reword the task%s", c.quote(message.Refusal))
	case choice.FinishReason == openai.FinishReasonContentFilter:
		return c.fail(Refused, status, "the endpoint's content filter stopped the reply; reword the task or its sources")
	case choice.FinishReason == openai.FinishReasonLength:
		return c.fail(CutOff, status, "the reply was cut off at its token limit; raise the role's budget or ask for less")
	case choice.FinishReason == "error":
		return c.fail(Transient, status, "%s failed part way through the reply; try again%s", c.endpoint(), c.quote(choice.Error.Message))
	case len(message.ToolCalls) == 0 && Prose(string(message.Content)) == "":
		return c.fail(Empty, status, "the model's reply holds no answer; try again, or use another model")
	}
	return nil
}

// chatResponse reads only what is used, so an odd field elsewhere is harmless.
type chatResponse struct {
	Choices []chatChoice `json:"choices"`
	Usage   openai.Usage `json:"usage"`
}

type chatChoice struct {
	Message struct {
		Content   content `json:"content"`
		Refusal   string  `json:"refusal"`
		ToolCalls []struct {
			ID       string `json:"id"`
			Function struct {
				Name      string    `json:"name"`
				Arguments arguments `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
	} `json:"message"`
	FinishReason openai.FinishReason `json:"finish_reason"`
	Error        complaint           `json:"error"`
}

// toolCalls makes up an id where the server's is empty or already in use,
// since a history with either is refused.
func (c chatChoice) toolCalls(history []Message) []ToolCall {
	used := map[string]bool{"": true}
	for _, m := range history {
		for _, call := range m.ToolCalls {
			used[call.ID] = true
		}
	}
	var calls []ToolCall
	for _, call := range c.Message.ToolCalls {
		for used[call.ID] {
			call.ID = "call_" + rand.Text()[:8]
		}
		used[call.ID] = true
		calls = append(calls, ToolCall{
			ID:        call.ID,
			Name:      call.Function.Name,
			Arguments: cmp.Or(string(call.Function.Arguments), noArguments),
		})
	}
	return calls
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
