package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"time"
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

// A stream is a reply that arrives in events.
type stream struct {
	decoder decoder
	sink    *textSink
	onStart func()

	began, finished bool
	// badEvent ended the stream: it is an error, or is not an event of the API.
	badEvent []byte
}

// read consumes the stream. The idle timer starts with the first token, because a
// local server is silent while it queues and reads the prompt. Only tokens reset
// it: keep-alives are not progress.
func (s *stream) read(next func() ([]byte, error), x *exchange, maxPause time.Duration) {
	for {
		event, err := next()
		if err != nil { // x knows whether the stream ended or broke.
			break
		}
		p := s.decoder.event(event)
		if !s.began && !p.bad && s.onStart != nil {
			s.onStart()
		}
		s.began, s.finished = true, p.finished
		if p.bad {
			s.badEvent = event
			break
		}
		s.sink.write(p.text)
		switch {
		case p.finished && (p.tokens || !x.complete):
			x.complete = true
			x.setDeadline(min(usageWait, maxPause))
		case p.tokens:
			x.setDeadline(maxPause)
		}
	}
	if x.err == nil {
		x.complete = true
		x.setDeadline(closeWait)
		x.drain() // so that the receipt has every byte
	}
}

// checkStream returns an error unless the stream was a whole reply. A connection
// that closes early looks like one that is done, so only a finish reason counts.
func (c *Client) checkStream(s *stream, res response) error {
	if s.badEvent != nil {
		res.body = s.badEvent
		return cmp.Or(c.classify(res), error(c.malformed(res, "a whole stream")))
	}
	if !s.finished {
		return c.fail(Transient, res.status, "the stream from %s was cut off before the reply finished; try again, or set model.stream to false", c.Endpoint())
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

// dataLines passes on only the data lines of an event stream. go-openai gives
// up after 300 others, and a single comment makes it lose a later error.
type dataLines struct {
	source  *bufio.Reader
	pending bytes.Buffer
}

// next returns the data of the next event.
func (d *dataLines) next() ([]byte, error) {
	for {
		line, err := d.source.ReadBytes('\n')
		if len(line) == 0 || (err != nil && !errors.Is(err, io.EOF)) {
			return nil, err
		}
		field, data, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		switch data = bytes.TrimSpace(data); {
		case string(field) != "data", len(data) == 0:
		case string(data) == "[DONE]":
			return nil, io.EOF
		default:
			return data, nil
		}
	}
}

func (d *dataLines) Read(p []byte) (int, error) {
	if d.pending.Len() == 0 {
		data, err := d.next()
		if err != nil {
			return 0, err
		}
		// go-openai intercepts a line that starts {"error": and drops most of its
		// fields. The added space lets it through.
		if rest, found := bytes.CutPrefix(data, []byte(`{"error":`)); found {
			data = append([]byte(`{ "error":`), rest...)
		}
		d.pending.WriteString("data: " + string(data) + "\n")
	}
	return d.pending.Read(p)
}

// Close leaves the connection to its exchange.
func (*dataLines) Close() error { return nil }
