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
	sink := &textSink{redactor: c.redactor, onText: r.OnText}
	streamed := &stream{sink: sink}
	res, err := c.perform(ctx, x, func(ctx context.Context, api *openai.Client) error {
		if !chat.Stream {
			_, err := api.CreateChatCompletion(ctx, chat.ChatCompletionRequest)
			return err
		}
		chunks, err := api.CreateChatCompletionStream(ctx, chat.ChatCompletionRequest)
		if err == nil {
			streamed.read(chunks, x, c.maxPause())
		}
		return err
	})

	var answer chatResponse
	switch {
	case streamed.began:
		answer = streamed.response()
		if err == nil {
			err = c.checkStream(streamed, res)
		}
		if answer.redact(c.redactor) { // The raw chunks still hold it, in pieces.
			res.body, _ = json.Marshal(answer) // It was decoded, so it encodes.
		}
	case err != nil:
	case json.Unmarshal(res.body, &answer) != nil, len(answer.Choices) == 0:
		err = c.malformed(res, "a chat completion")
	default: // Some servers answer a request for a stream this way too.
		sink.write(string(answer.Choices[0].Message.Content))
	}
	sink.flush()

	reply := answer.reply(r.Messages)
	if err == nil {
		err = c.checkTruncation(r.Messages, answer.Usage, res.status)
	}
	if err == nil {
		err = c.checkChoice(answer.Choices[0], res)
	}
	if reply.Raw = res.body; err != nil {
		reply.Raw = c.redactor.failure(res.body)
	}
	return reply, err
}
