package llm

import (
	"context"
	"encoding/json"

	"github.com/sashabaranov/go-openai"
)

// maxChunkBytes allows for the JSON around each token of a stream.
const maxChunkBytes = 512

// Send makes exactly one HTTP request. Its error is ctx's own if ctx ended, and
// otherwise an [*Error]. The Reply holds whatever arrived, even on an error.
func (c *Client) Send(ctx context.Context, r Request) (Reply, error) {
	chat := c.chatRequest(r)
	body, err := chat.encode()
	if err != nil {
		return Reply{}, c.fail(Fatal, 0, "%v", err)
	}
	x := &exchange{request: body, stream: chat.Stream, limit: maxReplyBytes + r.MaxTokens*maxChunkBytes}
	listener := &listener{redactor: c.redactor, onText: r.OnText}
	streamed := &stream{listener: listener}
	res, err := c.perform(ctx, x, func(ctx context.Context, api *openai.Client) error {
		if !chat.Stream {
			_, err := api.CreateChatCompletion(ctx, chat.ChatCompletionRequest)
			return err
		}
		chunks, err := api.CreateChatCompletionStream(ctx, chat.ChatCompletionRequest)
		if err == nil {
			streamed.follow(chunks, x, c.maxPause())
		}
		return err
	})

	var answer chatResponse
	switch {
	case streamed.began:
		answer = streamed.response()
		if err == nil {
			err = c.unfinished(streamed, res)
		}
		if answer.redact(c.redactor) { // The chunks spell the secret out in pieces.
			res.body, _ = json.Marshal(answer) // It was decoded, so it encodes.
		}
	case err != nil:
	case json.Unmarshal(res.body, &answer) != nil, len(answer.Choices) == 0:
		err = c.malformed(res, "a chat completion")
	default: // Some servers answer a request for a stream this way too.
		listener.hear(string(answer.Choices[0].Message.Content))
	}
	listener.flush()

	reply := answer.reply(r.Messages)
	if err == nil {
		err = c.truncation(r.Messages, answer.Usage, res.status)
	}
	if err == nil {
		err = c.judge(answer.Choices[0], res)
	}
	if reply.Raw = res.body; err != nil {
		reply.Raw = c.redactor.failure(res.body)
	}
	return reply, err
}
