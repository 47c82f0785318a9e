package llm

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An apiError is an error as a server sends it: an object, or a bare string.
type apiError struct {
	Message string        `json:"message"`
	Type    any           `json:"type"`
	Code    any           `json:"code"`
	Param   lenientString `json:"param"`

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
		Error        apiError `json:"error"`
		Object, Type any
	}
	if json.Unmarshal(body, &envelope) == nil {
		e = envelope.Error
		if envelope.Object == "error" || envelope.Type == "error" && !e.found() { // older vLLM, and an event of Responses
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

// absurdPause keeps an absurd header from overflowing a Duration.
const absurdPause = 24 * time.Hour

// retryAfter reads the pause that a response asks for. A date is compared with
// the server's own clock where it sent one, since ours may differ.
func retryAfter(header http.Header, now time.Time) time.Duration {
	pause := func(amount float64, unit time.Duration) time.Duration {
		return time.Duration(min(amount*float64(unit), float64(absurdPause)))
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
	return min(max(until.Sub(now), 0), absurdPause)
}
