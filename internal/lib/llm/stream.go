package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

// How long a stream may linger once its answer is in. Neither wait can fail a call.
const (
	usageWait = 5 * time.Second        // from the finish reason to the usage
	closeWait = 200 * time.Millisecond // from the last event to the end of the body
)

// maxPause is the longest silence between two tokens. It is generous, since
// servers hold a tool call back until it is whole, and stop writing to read
// another request's prompt.
func (c *Client) maxPause() time.Duration { return c.config.Timeout / 2 }

// A stream is a reply being put together from its chunks.
type stream struct {
	sink *textSink

	began bool
	// badEvent ended the stream: it is an error, or is not a chunk.
	badEvent []byte

	text, reasoning, refusal strings.Builder
	calls                    []*partialCall
	finish                   finish
	usage                    usage
}

type partialCall struct {
	toolCall
	arguments []byte
}

// read consumes the stream. The idle timer starts with the first token, because a
// local server is silent while it queues and reads the prompt. Only tokens reset
// it: keep-alives are not progress.
func (s *stream) read(chunks *openai.ChatCompletionStream, x *exchange, maxPause time.Duration) {
	for {
		event, err := chunks.RecvRaw()
		if err != nil { // x knows whether the stream ended or broke.
			break
		}
		s.began = true
		var chunk chatResponse
		if json.Unmarshal(event, &chunk) != nil || chunk.failed() {
			s.usage, s.badEvent = cmp.Or(chunk.Usage, s.usage), event
			break
		}
		progress := s.add(chunk)
		switch finished := s.finish.FinishReason != ""; {
		case finished && (progress || !x.complete):
			x.complete = true
			x.setDeadline(min(usageWait, maxPause))
		case progress:
			x.setDeadline(maxPause)
		}
	}
	if x.err == nil {
		x.complete = true
		x.setDeadline(closeWait)
		x.drain() // so that the receipt has every byte
	}
}

// add takes in one chunk, and reports whether it held any of the reply.
func (s *stream) add(chunk chatResponse) bool {
	s.usage = cmp.Or(chunk.Usage, s.usage)
	if len(chunk.Choices) == 0 { // usage, or Azure's verdict on the prompt
		return false
	}
	choice := chunk.Choices[0]
	if choice.FinishReason != "" && (s.finish.FinishReason == "" || choice.FinishReason != "stop") {
		s.finish = choice.finish // A closing "stop" does not undo "length".
	}
	delta := choice.Delta
	s.text.WriteString(string(delta.Content))
	s.reasoning.WriteString(delta.reasoning())
	s.refusal.WriteString(delta.Refusal)
	s.sink.write(string(delta.Content))
	for _, fragment := range delta.ToolCalls {
		call := s.callOf(fragment)
		call.ID = cmp.Or(call.ID, fragment.ID)
		call.Function.Name = cmp.Or(call.Function.Name, fragment.Function.Name)
		call.arguments = append(call.arguments, fragment.Function.Arguments...)
		if !absent(fragment.Extra) {
			call.Extra = fragment.Extra
		}
	}
	return delta.Content != "" || delta.reasoning() != "" || delta.Refusal != "" || len(delta.ToolCalls) > 0
}

// callOf returns the call that a fragment continues, or else a new one. The
// index should tell, but Gemini may omit both that and the id.
func (s *stream) callOf(fragment toolCall) *partialCall {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	for _, call := range slices.Backward(s.calls) {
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
	s.calls = append(s.calls, call)
	return call
}

// response returns what has arrived, as if it had come in one piece.
func (s *stream) response() chatResponse {
	m := message{Content: content(s.text.String()), Reasoning: lenientString(s.reasoning.String()), Refusal: s.refusal.String()}
	for _, call := range s.calls {
		call.Function.Arguments = arguments(call.arguments)
		m.ToolCalls = append(m.ToolCalls, call.toolCall)
	}
	return chatResponse{Choices: []choice{{Message: m, finish: s.finish}}, Usage: s.usage}
}

// checkStream returns an error unless the stream was a whole reply. A connection
// that closes early looks like one that is done, so only a finish reason counts.
func (c *Client) checkStream(s *stream, res response) error {
	if s.badEvent != nil {
		res.body = s.badEvent
		return cmp.Or(c.classify(res), error(c.malformed(res, "a whole stream")))
	}
	if s.finish.FinishReason == "" {
		return c.fail(Transient, res.status, "the stream from %s was cut off before the reply finished; try again, or set model.stream to false", c.endpoint())
	}
	return nil
}

// A textSink passes text to Request.OnText. It holds back what may be the start
// of a secret until the next piece shows whether it is.
type textSink struct {
	redactor redactor
	onText   func(string)
	held     string
}

func (s *textSink) write(delta string) {
	if s.onText == nil {
		return
	}
	text := s.redactor.text(s.held + delta)
	safe := len(text) - s.redactor.partialLen(text)
	if s.held = text[safe:]; safe > 0 {
		s.onText(text[:safe])
	}
}

func (s *textSink) flush() {
	if s.held != "" {
		s.onText(s.held)
	}
}
