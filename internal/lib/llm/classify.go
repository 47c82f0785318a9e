package llm

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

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
