package llm

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A complaint is a server's account of an error: an object, or a bare string.
type complaint struct {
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
func (c *complaint) UnmarshalJSON(data []byte) error {
	type fields complaint
	if json.Unmarshal(data, &c.Message) != nil {
		_ = json.Unmarshal(data, (*fields)(c))
	}
	return nil
}

func (c complaint) found() bool { return c.Message != "" || c.Type != nil || c.Code != nil }

func (c complaint) is(name string) bool { return c.Code == name || c.Type == name }

func (c complaint) words() string { return strings.TrimSpace(c.Message + " " + c.Metadata.Raw) }

func (c complaint) says(phrase string) bool { return strings.Contains(c.words(), phrase) }

// status is the HTTP status, unless that claims success. A stream has sent its
// 200 before it can fail, and puts the status it meant in the code.
func (c complaint) status(sent int) int {
	if code, _ := c.Code.(float64); sent < http.StatusMultipleChoices && code >= 400 && code < 600 {
		return int(code)
	}
	return sent
}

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
	found = said.found()
	said.Message = cmp.Or(said.Message, string(body))
	return said, found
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
	return aside(slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return !f[name].Filtered }))
}

func aside(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}
