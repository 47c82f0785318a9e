package llm

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// A Class says what a caller can do about a failure.
type Class string

// With CutOff, Empty and Refused, and with an Overflow that the server did not
// report, Send also returns the Reply and its usage.
const (
	// Transient may pass on another try: a 5xx, a broken or empty body, a stream
	// that ends early, or an error inside a 200.
	Transient Class = "transient"
	// TimedOut is a call that passed Config.Timeout, or stalled in mid-reply.
	TimedOut Class = "timed_out"
	// Unreachable means that no connection was made, so nothing was spent.
	Unreachable Class = "unreachable"
	// RateLimited asks for a pause, of RetryAfter if the server gave one. A
	// local server with no room for another request counts too.
	RateLimited Class = "rate_limited"
	// Overflow means that the request must shrink before it is sent again. The
	// server either said so, or answered from a part of the prompt.
	Overflow Class = "overflow"
	// Fatal needs a person: a refused key, an unknown model, no quota, or a
	// request that the server rejects.
	Fatal Class = "fatal"
	// CutOff is a reply that ran into its cap. Do not use its text or tool calls.
	CutOff Class = "cut_off"
	// Empty is a reply with neither an answer nor a tool call.
	Empty Class = "empty"
	// Refused is the model's refusal, or a content filter's.
	Refused Class = "refused"
)

// An Error is a failed call.
type Error struct {
	Class Class
	// Status is the HTTP status, or zero if none arrived.
	Status int
	// RetryAfter is the pause that the server asked for, or zero.
	RetryAfter time.Duration
	// Window is, for an Overflow, the server's limit in its own tokens, or zero if
	// unknown. After silent truncation it is what the server read, which may be
	// as little as half of the limit.
	Window int
	// Message names the cause and the next step, in one line with no secrets.
	Message string
}

func (e *Error) Error() string { return e.Message }

// Caps on a message, and on the server's words within it, in bytes.
const (
	maxMessage = 900
	maxQuote   = 400
)

func (c *Client) fail(class Class, status int, format string, args ...any) *Error {
	return &Error{Class: class, Status: status, Message: oneLine(c.redactor.text(fmt.Sprintf(format, args...)), maxMessage)}
}

// malformed reports a successful response whose body is not what was wanted.
func (c *Client) malformed(res response, wanted string) *Error {
	if len(res.body) == 0 {
		return c.fail(Transient, res.status, "%s sent an empty body; try again", c.endpoint())
	}
	return c.fail(Transient, res.status, "%s did not send %s; try again, or check model.base_url%s",
		c.endpoint(), wanted, c.quote(string(res.body)))
}

// quote formats a server's text to end a message. It redacts before it truncates,
// which could otherwise leave half a key.
func (c *Client) quote(text string) string {
	text = oneLine(string(c.redactor.failure([]byte(text))), maxQuote)
	if text == "" {
		return ""
	}
	return ". It said: " + text
}

// oneLine makes text safe for a terminal, and cuts it to about limit bytes.
func oneLine(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), blank), " ")
}
