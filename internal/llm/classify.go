package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// overflowWords are how servers say that a request is too long. llama.cpp's
// "Context size has been exceeded" is left out: it means that concurrent
// requests filled a shared pool, and the same request may fit later.
var overflowWords = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`maximum context length`,               // OpenAI, Azure, vLLM, OpenRouter
	`tokens exceed the configured limit`,   // OpenAI
	`exceeds the context window`,           // OpenAI
	`exceeds the available context size`,   // llama.cpp
	`tokens\) is too large to process`,     // llama.cpp, embeddings
	`max_tokens must be at least 1, got -`, // vLLM
	`longer than the context length`,       // Ollama
	`prompt is too long`,                   // Anthropic
	`exceed context limit`,                 // Anthropic
	`exceeds the maximum number of tokens`, // Gemini
}, "|"))

// classify returns the failure that res reports, or nil if it reports none.
func (c *Client) classify(res response) error {
	said, found := readComplaint(res.body)
	if res.status < http.StatusMultipleChoices && !found {
		return nil
	}
	class, advice := c.diagnose(res, said)
	err := c.fail(class, res.status, "%s (HTTP %d)%s", advice, res.status, c.quote(said.Message))
	if class == RateLimited || class == Transient {
		err.RetryAfter = retryAfter(res.header, time.Now())
	}
	return err
}

// diagnose tries rate limits before overflow, as some also speak of tokens.
func (c *Client) diagnose(res response, said complaint) (class Class, advice string) {
	status, endpoint := res.status, c.endpoint()
	switch {
	case status == http.StatusPaymentRequired, said.is("insufficient_quota"):
		return Fatal, "the account at " + endpoint + " is out of quota; add credit or use another key"
	case status == http.StatusTooManyRequests:
		return RateLimited, endpoint + " is limiting requests; wait, or use fewer --slots"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Fatal, c.keyAdvice()
	case status == http.StatusRequestEntityTooLarge, overflowWords.MatchString(said.Message),
		said.is("context_length_exceeded"), said.is("exceed_context_size_error"), said.is("max_tokens_per_request"):
		return Overflow, "the request is too long for " + c.config.Model + "; lower the role's budget or raise the server's context size"
	case said.is("content_filter"):
		return Refused, "the endpoint's content filter stopped the request; reword the task or its sources"
	case status == http.StatusNotFound, said.is("model_not_found"):
		return Fatal, fmt.Sprintf("%s does not serve model %q; check model.name and model.base_url, which usually ends in /v1", endpoint, c.config.Model)
	case status < http.StatusMultipleChoices, status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return Transient, endpoint + " failed; try again, or check the server"
	case status < http.StatusBadRequest:
		return Fatal, endpoint + " redirects elsewhere; set model.base_url to the final address"
	}
	return Fatal, endpoint + " rejected the request; check the model's settings in the team file"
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

// A complaint is a server's account of an error: an object, or a bare string.
type complaint struct {
	Message string `json:"message"`
	Type    any    `json:"type"`
	Code    any    `json:"code"`
}

// UnmarshalJSON never fails, so an odd error field cannot hide a good reply.
func (c *complaint) UnmarshalJSON(data []byte) error {
	type fields complaint
	if json.Unmarshal(data, &c.Message) != nil {
		_ = json.Unmarshal(data, (*fields)(c))
	}
	return nil
}

func (c complaint) is(name string) bool { return c.Code == name || c.Type == name }

// readComplaint finds the error in a body. Failing that, the message is the
// whole body, such as a proxy's page.
func readComplaint(body []byte) (said complaint, found bool) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 { // Gemini
		body = list[0]
	}
	var envelope struct {
		Error  complaint `json:"error"`
		Object any       `json:"object"`
	}
	if json.Unmarshal(body, &envelope) == nil {
		said = envelope.Error
		if envelope.Object == "error" { // older vLLM
			_ = json.Unmarshal(body, &said)
		}
	}
	found = said.Message != "" || said.Type != nil || said.Code != nil
	said.Message = cmp.Or(said.Message, string(body))
	return said, found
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
