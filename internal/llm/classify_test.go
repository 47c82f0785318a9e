package llm_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chilpan/chilpan/internal/llm"
	"github.com/chilpan/chilpan/internal/llm/llmtest"
)

func TestFailuresAreClassified(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		class  llm.Class
		words  string
	}{
		{500, `{"error":{"message":"Context size has been exceeded."}}`, llm.Transient, "Context size"},
		{502, "<html>\n\x1b[2J" + strings.Repeat("칠판", 9000), llm.Transient, "HTTP 502"},
		{408, ``, llm.Transient, "try again"},
		{200, ``, llm.Transient, "empty body"},
		{200, `{"choices":[{"mess`, llm.Transient, "did not send a chat completion"},
		{200, `{"choices":[]}`, llm.Transient, "did not send a chat completion"},
		{200, `{"error":{"message":"upstream died","code":502}}`, llm.Transient, "upstream died"},
		{200, `{"choices":[{"message":{"content":"ha"},"finish_reason":"error","error":{"message":"died"}}]}`, llm.Transient, "died"},
		{429, `{"error":{"message":"prompt is too long for this minute"}}`, llm.RateLimited, "limiting"},
		{429, `{"error":{"message":"pay","code":"insufficient_quota"}}`, llm.Fatal, "out of quota"},
		{402, `{}`, llm.Fatal, "out of quota"},
		{401, `{}`, llm.Fatal, "refused the key in MY_KEY"},
		{404, `{"error":"no such model"}`, llm.Fatal, `model "small"`},
		{400, `{"error":"bad field"}`, llm.Fatal, "It said: bad field"},
		{400, `{"error":{"message":"no","code":"content_filter"}}`, llm.Refused, "filter"},
		{413, ``, llm.Overflow, "budget"},
		{400, `{"error":{"message":"big","code":"context_length_exceeded"}}`, llm.Overflow, "budget"},
		{400, `{"error":{"message":"big","code":400,"type":"exceed_context_size_error"}}`, llm.Overflow, "budget"},
		{400, `{"object":"error","message":"max_tokens must be at least 1, got -186."}`, llm.Overflow, "It said: max_tokens"},
		{400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, llm.Overflow, "It said: The input"},
		{200, `{"error":{"message":"This endpoint's maximum context length is 8192 tokens."}}`, llm.Overflow, "8192"},
		{500, `{"error":{"message":"input (602 tokens) is too large to process."}}`, llm.Overflow, "602"},
	} {
		reply, err := send(t, llm.Config{APIKey: key, KeyEnv: "MY_KEY"}, raw(test.status, test.body))
		failure := wantFailure(t, err, test.class, test.words)
		if failure.Status != test.status || string(reply.Raw) != test.body {
			t.Errorf("%d %.80s: status %d, raw %.80s", test.status, test.body, failure.Status, reply.Raw)
		}
		if m := failure.Message; len(m) > 1000 || !utf8.ValidString(m) || strings.ContainsAny(m, "\n\x1b") {
			t.Errorf("message is not one short line: %q", m)
		}
	}
}

func TestOverflowIsKnownByItsWords(t *testing.T) {
	for _, words := range []string{
		"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
		"Input tokens exceed the configured limit of 272000 tokens.",
		"Your input exceeds the context window of this model",
		"request (623 tokens) exceeds the available context size (512 tokens), try increasing it",
		"the prompt is longer than the context length currently available to the model",
		"prompt is too long: 210000 tokens > 200000 maximum",
		"input length and max_tokens exceed context limit",
	} {
		_, err := send(t, llm.Config{}, llmtest.Reply{Status: 400, Text: words})
		wantFailure(t, err, llm.Overflow, words)
		if _, err := send(t, llm.Config{}, llmtest.Reply{Text: words}); err != nil {
			t.Errorf("an answer that says %q failed: %v", words, err)
		}
	}
}

func TestMissingKeyNamesItsVariable(t *testing.T) {
	_, err := send(t, llm.Config{KeyEnv: "MY_KEY"}, llmtest.Reply{Status: 401})
	wantFailure(t, err, llm.Fatal, "MY_KEY is unset")
}

func TestRetryAfter(t *testing.T) {
	const noon, later = "Mon, 01 Jun 2026 12:00:00 GMT", "Mon, 01 Jun 2026 12:01:30 GMT"
	for _, test := range []struct {
		header http.Header
		want   time.Duration
	}{
		{nil, 0},
		{http.Header{"Retry-After": {"7"}}, 7 * time.Second},
		{http.Header{"Retry-After": {"7"}, "Retry-After-Ms": {"6500"}}, 6500 * time.Millisecond},
		{http.Header{"Retry-After": {later}, "Date": {noon}}, 90 * time.Second},
		{http.Header{"Retry-After": {noon}, "Date": {later}}, 0},
		{http.Header{"Retry-After": {"-3"}}, 0},
		{http.Header{"Retry-After": {"soon"}}, 0},
		{http.Header{"Retry-After": {"1e30"}}, 24 * time.Hour},
	} {
		for status, class := range map[int]llm.Class{429: llm.RateLimited, 503: llm.Transient} {
			_, err := send(t, llm.Config{}, llmtest.Reply{Status: status, Header: test.header})
			if got := wantFailure(t, err, class, "").RetryAfter; got != test.want {
				t.Errorf("%d %v: RetryAfter = %s, want %s", status, test.header, got, test.want)
			}
		}
	}
}
