package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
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

// An apiError is an error as a server sends it: an object, or a bare string.
type apiError struct {
	Message string `json:"message"`
	Type    any    `json:"type"`
	Code    any    `json:"code"`

	Window int `json:"n_ctx"` // llama.cpp
	Inner  struct {
		Filters filters `json:"content_filter_result"`
	} `json:"innererror"` // Azure
	Metadata struct {
		Flagged []string `json:"reasons"` // by moderation
		Raw     string   `json:"raw"`     // the upstream provider's own error
	} `json:"metadata"` // OpenRouter
}

// UnmarshalJSON never fails, so an odd error field cannot hide a good reply.
func (e *apiError) UnmarshalJSON(data []byte) error {
	type fields apiError
	if json.Unmarshal(data, &e.Message) != nil {
		_ = json.Unmarshal(data, (*fields)(e))
	}
	return nil
}

func (e apiError) found() bool { return e.Message != "" || e.Type != nil || e.Code != nil }

func (e apiError) is(name string) bool { return e.Code == name || e.Type == name }

func (e apiError) text() string { return strings.TrimSpace(e.Message + " " + e.Metadata.Raw) }

func (e apiError) has(phrase string) bool { return strings.Contains(e.text(), phrase) }

// status is the HTTP status, unless that claims success. A stream has sent its
// 200 before it can fail, and puts the status it meant in the code.
func (e apiError) status(sent int) int {
	if code, _ := e.Code.(float64); sent < http.StatusMultipleChoices && code >= 400 && code < 600 {
		return int(code)
	}
	return sent
}

// parseAPIError finds the error in a body. Failing that, the message is the
// whole body, such as a proxy's page.
func parseAPIError(body []byte) (e apiError, found bool) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 { // Gemini
		body = list[0]
	}
	var envelope struct {
		Error  apiError `json:"error"`
		Object any      `json:"object"`
	}
	if json.Unmarshal(body, &envelope) == nil {
		e = envelope.Error
		if envelope.Object == "error" { // older vLLM
			_ = json.Unmarshal(body, &e)
		}
	}
	found = e.found()
	e.Message = cmp.Or(e.Message, string(body))
	return e, found
}

// filters are Azure's verdicts, by category.
type filters map[string]struct {
	Filtered bool `json:"filtered"`
}

// UnmarshalJSON skips what is not a verdict, such as a list of blocklists.
func (f *filters) UnmarshalJSON(data []byte) error {
	type verdicts filters
	_ = json.Unmarshal(data, (*verdicts)(f))
	return nil
}

// tripped names the categories that stopped a text, like " (hate, violence)".
func (f filters) tripped() string {
	return inParens(slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return !f[name].Filtered }))
}

func inParens(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}

// classify returns the failure that res reports, or nil if it reports none.
func (c *Client) classify(res response) error {
	e, found := parseAPIError(res.body)
	if res.status < http.StatusMultipleChoices && !found {
		return nil
	}
	return c.toError(res, e)
}

// toError classifies the error that a server sent in res.
func (c *Client) toError(res response, e apiError) error {
	status := e.status(res.status)
	class, advice := c.diagnose(status, e)
	err := c.fail(class, res.status, "%s (HTTP %d)%s", advice, status, c.quote(e.text()))
	switch class {
	case RateLimited, Transient:
		err.RetryAfter = retryAfter(res.header, time.Now())
	case Overflow:
		err.Window = e.window()
	}
	return err
}

// diagnose tries rate limits before overflow, as some also speak of tokens.
func (c *Client) diagnose(status int, e apiError) (class Class, advice string) {
	endpoint := c.endpoint()
	switch {
	case status == http.StatusPaymentRequired, e.is("insufficient_quota"):
		return Fatal, "the account at " + endpoint + " is out of quota; add credit or use another key"
	case status == http.StatusTooManyRequests, e.is("rate_limit_exceeded"), e.is("rate_limit_error"):
		return RateLimited, endpoint + " is limiting requests; wait, or use fewer --slots"
	case e.has("Context size has been exceeded"): // llama.cpp; the same request may fit later
		return RateLimited, "concurrent requests filled the context that they share at " + endpoint + "; use fewer --slots, or raise llama-server's --ctx-size"
	case e.has("maximum pending requests exceeded"): // Ollama
		return RateLimited, "the queue at " + endpoint + " is full; use fewer --slots"
	case e.is("content_filter"), len(e.Metadata.Flagged) > 0:
		return Refused, "the endpoint's content filter stopped the request" + e.Inner.Filters.tripped() + inParens(e.Metadata.Flagged) + "; reword the task or its sources"
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		e.has("API key not valid"), e.has("pass a valid API key"): // Gemini, with a 400
		return Fatal, c.keyAdvice()
	case e.isOverflow(status):
		return Overflow, c.overflowAdvice(e.window())
	case status == http.StatusNotFound, e.is("model_not_found"):
		return Fatal, fmt.Sprintf("%s does not serve model %q; check model.name and model.base_url, which looks like %s", endpoint, c.config.Model, c.provider.example)
	case status == http.StatusNotImplemented, e.has("requires --jinja"), e.has("Failed to parse messages"): // llama.cpp; a retry cannot help
		return Fatal, endpoint + " cannot serve the request; check how the server was started"
	case status < http.StatusMultipleChoices, status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return Transient, endpoint + " failed; try again, or check the server"
	case status < http.StatusBadRequest:
		return Fatal, endpoint + " redirects elsewhere; set model.base_url to the final address"
	}
	return Fatal, endpoint + " rejected the request; " + settingAdvice(e)
}

// settingAdvice names the setting behind the field that a server rejected.
func settingAdvice(e apiError) string {
	switch {
	case e.has("api version"), e.has("api-version"):
		return "set model.api_version to a later one"
	case e.has("response_format"), e.has("json_schema"):
		return "set model.format to another of schema, json and prompt"
	case e.has("stream_options"), e.has("'stream'"):
		return "set model.stream to false"
	case e.has("temperature"):
		return "leave model.temperature out"
	case e.has("max_completion_tokens"):
		return "check model.provider"
	}
	return "check the model's settings in the team file"
}

func (c *Client) keyAdvice() string {
	switch {
	case c.config.APIKey != "":
		return c.endpoint() + " refused " + c.config.keyName() + "; check that it is current and may use this model"
	case c.config.KeyEnv != "":
		return c.endpoint() + " needs a key, and " + c.config.KeyEnv + " is unset; set it"
	}
	return c.endpoint() + " needs a key; name its variable in model.api_key_env"
}

// maxRetryAfter keeps an absurd header from overflowing a Duration.
const maxRetryAfter = 24 * time.Hour

// retryAfter reads the pause that a response asks for. A date is compared with
// the server's own clock where it sent one, since ours may differ.
func retryAfter(header http.Header, now time.Time) time.Duration {
	pause := func(amount float64, unit time.Duration) time.Duration {
		return time.Duration(min(amount*float64(unit), float64(maxRetryAfter)))
	}
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return pause(ms, time.Millisecond)
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		return pause(seconds, time.Second)
	}
	until, err := http.ParseTime(header.Get("Retry-After"))
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
