package llm

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A Class says what a caller can do about a failure.
type Class string

// With either CutOff, Empty and Refused, and with an Overflow that the server did not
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
	// Unsupported is a parameter that the server refused. The request may pass with Error.Adapt.
	Unsupported Class = "unsupported"
	// UnknownModel is a name that the server does not have, or has retired.
	UnknownModel Class = "unknown_model"
	// OverQuota is a limit of the account's that waiting will not lift.
	OverQuota Class = "over_quota"
	// Fatal needs a person: a refused key, or a request that the server rejects.
	Fatal Class = "fatal"
	// NoTools is a request that the server refused because it takes no tools, or none for this model.
	NoTools Class = "no_tools"
	// CutOff is a reply that ran into its cap. Do not use its text or tool calls.
	CutOff Class = "cut_off"
	// CutOffByReasoning is one whose reasoning took the room of its text.
	CutOffByReasoning Class = "cut_off_by_reasoning"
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
	// Adapt is, for Unsupported, what to change.
	Adapt Adaptations

	said string // the server's own words, and the parameter that it named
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
		return c.fail(Transient, res.status, "%s sent an empty body; try again", c.Endpoint())
	}
	return c.fail(Transient, res.status, "%s did not send %s; try again, or check model.base_url%s",
		c.Endpoint(), wanted, c.quote(string(res.body)))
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
	err.said = strings.TrimSpace(string(e.Param) + " " + e.text())
	switch class {
	case RateLimited, Transient:
		err.RetryAfter = retryAfter(res.header, time.Now())
	case Overflow:
		err.Window = e.window()
	}
	return err
}

// reclassify corrects a failure's class with what only its request can tell.
func (c *Client) reclassify(failure *Error, p prepared) {
	r := refusal{failure.Status, strings.ToLower(strings.ReplaceAll(failure.said, " "+c.config.Model+" ", " ")), failure.Class == UnknownModel}
	_, served := c.served.Load(c.form[paramAPI])
	switch {
	case served && r.lacksRoute(): // as a proxy says while the server behind it restarts
		*failure = *c.fail(Transient, r.status, "%s no longer has its API; try again, or check the server (HTTP %d)%s", c.Endpoint(), r.status, c.quote(failure.said))
	case len(p.Tools) > 0 && r.lacksTools():
		*failure = *c.fail(NoTools, r.status, "%s takes no tools; use a model that does, or check how the server was started (HTTP %d)%s", c.Endpoint(), r.status, c.quote(failure.said))
	case slices.Contains(refusalStatuses, r.status) && (failure.Class == Fatal || failure.Class == UnknownModel),
		r.status == http.StatusInternalServerError && r.says(unsupportedFormat):
		if failure.Adapt = c.adaptTo(r, p); failure.Adapt != nil {
			failure.Class = Unsupported
			failure.Message = c.fail(Unsupported, 0, "%s refused a parameter, so the request is changed and sent again%s", c.Endpoint(), c.quote(failure.said)).Message
		}
	case r.status == http.StatusTooManyRequests:
		if limit := minuteLimit.FindStringSubmatch(failure.said); limit != nil {
			tokens, _ := strconv.Atoi(strings.ReplaceAll(limit[1], ",", ""))
			if requested, _ := strconv.Atoi(limit[2]); cmp.Or(requested, c.Count(p.Request)) > tokens {
				*failure = *c.fail(OverQuota, failure.Status, "%s%s", c.tooLargeForAMinute(), c.quote(failure.said))
			}
		}
	}
}

var refusalStatuses = []int{
	http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnprocessableEntity, http.StatusNotImplemented,
}

var (
	// minuteLimit captures the tokens that a minute allows, and those requested if the server counted them.
	minuteLimit = lazyregexp.New(`(?i)(?:limit|of):? (\d[\d,]*)(?:,(?: used:? \d+,)? requested:? ~?(\d+)| input tokens per minute)`)
	spendLimit  = lazyregexp.New(`(?i)spend(ing)? (limit|cap)|specified .*usage limits|billing hard limit|credit balance|insufficient balance|budget has been exceeded|limit: 0\b`)
	noSuchModel = lazyregexp.New(`(?i)\bmodel\b.{0,100}(not exist|not found|decommissioned|been deprecated|retired|no longer available)|(invalid|not a valid|unknown) model`)
)

func (c *Client) tooLargeForAMinute() string {
	return "this one request is over the limit that " + c.Endpoint() + " sets for a minute, so waiting cannot help; lower the role's budget, or have the limit raised"
}

// diagnose tries rate limits before overflow, as some also speak of tokens.
func (c *Client) diagnose(status int, e apiError) (class Class, advice string) {
	endpoint := c.Endpoint()
	switch {
	case status == http.StatusPaymentRequired, e.is("insufficient_quota"), status >= http.StatusBadRequest && spendLimit.MatchString(e.text()):
		return OverQuota, "the account at " + endpoint + " is out of quota; add credit, raise its limit or use another key"
	case (status == http.StatusTooManyRequests || e.is("rate_limit_exceeded")) && e.has("Request too large"):
		return OverQuota, c.tooLargeForAMinute()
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
	case status == http.StatusNotFound, status == http.StatusGone, e.is("model_not_found"), status == http.StatusBadRequest && noSuchModel.MatchString(e.text()):
		return UnknownModel, fmt.Sprintf("%s does not serve model %q; check model.name and model.base_url, which looks like %s", endpoint, c.config.Model, c.provider.example)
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
	case e.has("/responses"):
		return "set model.api to responses, or model.reasoning to none if the model has that"
	case e.has("max_tokens"), e.has("max_completion_tokens"), e.has("max_output_tokens"), e.has("budget_tokens"):
		return "change the role's budget or model.reasoning_tokens, which make up the cap"
	case e.has("reasoning"), e.has("thinking"), e.has("effort"):
		return "set model.reasoning to a level that this model has, or leave it out"
	}
	return "check the model's settings in the team file"
}

func (c *Client) keyAdvice() string {
	switch {
	case c.config.APIKey != "":
		return c.Endpoint() + " refused " + c.config.keyName() + "; check that it is current and may use this model"
	case c.config.KeyEnv != "":
		return c.Endpoint() + " needs a key, and " + c.config.KeyEnv + " is unset; set it"
	}
	return c.Endpoint() + " needs a key; name its variable in model.api_key_env"
}
