package llm_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestFailuresAreClassified(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		class  llm.Class
		words  string
	}{
		{500, `{"error":{"message":"Context size has been exceeded."}}`, llm.RateLimited, "Context size"},
		{503, `{"error":"server busy, please try again.  maximum pending requests exceeded"}`, llm.RateLimited, "queue"},
		{503, `{"error":{"message":"Loading model","code":503}}`, llm.Transient, "Loading"},
		{500, `{"error":{"message":"tools param requires --jinja flag"}}`, llm.Fatal, "how the server was started"},
		{200, `{"error":{"message":"slow down","code":429}}`, llm.RateLimited, "HTTP 429"},
		{200, `{"error":{"message":"pay","code":402}}`, llm.OverQuota, "out of quota"},
		{403, `{"error":{"message":"flagged","code":403,"metadata":{"reasons":["violence"]}}}`, llm.Refused, "request (violence)"},
		{400, `{"error":{"code":"content_filter","innererror":{"content_filter_result":{"custom_blocklists":[],"hate":{"filtered":false},"jailbreak":{"filtered":true}}}}}`, llm.Refused, "request (jailbreak)"},
		{400, `{"error":{"message":"Unrecognized request argument supplied: stream_options"}}`, llm.Unsupported, "stream_options"},
		{502, "<html>\n\x1b[2J" + strings.Repeat("칠판", 9000), llm.Transient, "HTTP 502"},
		{408, ``, llm.Transient, "try again"},
		{200, ``, llm.Transient, "empty body"},
		{200, `{"choices":[{"mess`, llm.Transient, "did not send a chat completion"},
		{200, `{"choices":[]}`, llm.Transient, "did not send a chat completion"},
		{200, `{"error":{"message":"upstream died","code":502}}`, llm.Transient, "upstream died"},
		{200, `{"choices":[{"message":{"content":"ha"},"finish_reason":"error","error":{"message":"died"}}]}`, llm.Transient, "died"},
		{429, `{"error":{"message":"prompt is too long for this minute"}}`, llm.RateLimited, "limiting"},
		{429, `{"error":{"message":"pay","code":"insufficient_quota"}}`, llm.OverQuota, "out of quota"},
		{402, `{}`, llm.OverQuota, "out of quota"},
		{401, `{}`, llm.Fatal, "refused the key in MY_KEY"},
		{404, `{"error":"no such model"}`, llm.UnknownModel, `model "small"`},
		{410, `{}`, llm.UnknownModel, `model "small"`},
		{400, `{"error":{"message":"The model small has been decommissioned and is no longer supported."}}`, llm.UnknownModel, "decommissioned"},
		{400, `{"error":{"message":"Model Not Exist"}}`, llm.UnknownModel, "Not Exist"},
		{429, `{"error":{"message":"Try again in 1s, or see our usage limits."}}`, llm.RateLimited, "limiting"},
		{400, `{"error":{"message":"You have reached your specified API usage limits."}}`, llm.OverQuota, "out of quota"},
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, llm.Transient, "Overloaded"},
		{429, `{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 30000, Requested 35000.","code":"rate_limit_exceeded"}}`, llm.OverQuota, "It said: Request too large"},
		{413, `{"error":{"message":"Request too large for model m on tokens per minute (TPM): Limit 6000, Requested 9000","code":"rate_limit_exceeded"}}`, llm.OverQuota, "waiting cannot help"},
		{429, `{"error":{"message":"Rate limit reached on tokens per min (TPM): Limit 30000, Used 0, Requested 30001."}}`, llm.OverQuota, "waiting cannot help"},
		{429, `{"error":{"message":"Rate limit reached on tokens per min (TPM): Limit 30000, Used 29500, Requested 1000."}}`, llm.RateLimited, "limiting"},
		{429, `{"error":{"message":"Rate limit reached on requests per min (RPM): Limit 3, Used 3, Requested 1."}}`, llm.RateLimited, "limiting"},
		{429, `{"error":{"type":"rate_limit_error","message":"This would exceed your rate limit of 5 input tokens per minute."}}`, llm.OverQuota, "5 input tokens"},
		{429, `{"error":{"type":"rate_limit_error","message":"This would exceed your rate limit of 30,000 input tokens per minute."}}`, llm.RateLimited, "limiting"},
		{429, `{"type":"error","error":{"type":"rate_limit_error","message":"You have hit your monthly spend limit."}}`, llm.OverQuota, "It said: You have hit"},
		{429, `[{"error":{"code":429,"message":"You exceeded your current quota, please check your plan and billing details. limit: 10"}}]`, llm.RateLimited, "limiting"},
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
