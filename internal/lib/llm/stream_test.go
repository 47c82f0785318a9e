package llm_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	done = "[DONE]"
)

func delta(fields string) string {
	return `{"choices":[{"delta":` + fields + `,"finish_reason":null}]}`
}

func says(text string) string { return delta(fmt.Sprintf(`{"content":%q}`, text)) }

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func emit(w http.ResponseWriter, data ...string) { flush(w, events(data...)) }

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

func TestEachShapeOfStreamIsRead(t *testing.T) {
	const usage = `{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2}}`
	whole := events(delta(`{"reasoning":"h"}`), delta(`{"reasoning_content":"m"}`), says("칠"), says("판"), stop, usage)
	for name, sent := range map[string]string{
		"usual":            whole + events(done),
		"no DONE":          whole,
		"no last newline":  strings.TrimSpace(whole),
		"CRLF, no spaces":  strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(whole),
		"comments":         strings.Repeat(": OPENROUTER PROCESSING\n\n", 400) + "event: chunk\ndata:\n" + whole,
		"no choices first": events(`{"choices":[],"prompt_filter_results":[]}`) + whole,
		"null error":       events(`{"error":null,"choices":[]}`) + whole,
		"not a stream": `{"choices":[{"message":{"content":"칠판","reasoning":"hm"},"finish_reason":"stop"}],
			"usage":{"prompt_tokens":7,"completion_tokens":2}}`,
	} {
		var heard string
		request := llm.Request{Messages: hello.Messages, OnText: func(delta string) { heard += delta }}
		got, err := connect(t, serve(t, raw(200, sent)).URL, llm.Config{}).Send(t.Context(), request)
		want := llm.Reply{Text: "칠판", Reasoning: "hm", Finish: "stop", PromptTokens: 7, CompletionTokens: 2, Raw: []byte(sent)}
		if diff := cmp.Diff(want, got); err != nil || diff != "" || heard != want.Text {
			t.Errorf("%s: heard %q, error %v\n%s", name, heard, err, diff)
		}
	}
}

func TestOnTextIsCalledBeforeTheReplyEnds(t *testing.T) {
	heard := make(chan string, 2)
	url := listen(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, says("one"))
		emit(w, says(" after "+<-heard), stop, done)
	})
	reply, err := connect(t, url, llm.Config{}).Send(t.Context(), llm.Request{OnText: func(delta string) { heard <- delta }})
	if err != nil || reply.Text != "one after one" {
		t.Errorf("got %q, %v", reply.Text, err)
	}
}

func TestNoStreamAsksForOnePiece(t *testing.T) {
	server := serve(t, llmtest.Reply{Text: "hi"})
	client := connect(t, server.URL, llm.Config{NoStream: true})
	reply, err := client.Send(t.Context(), hello)
	sent := string(server.Requests()[0].Body)
	if err != nil || reply.Text != "hi" || server.Requests()[0].Stream || strings.Contains(sent, "stream_options") || sent != body(t, client, hello) {
		t.Errorf("sent %s, got %s, %v", sent, reply.Raw, err)
	}
}

func TestToolCallFragmentsAreAssembled(t *testing.T) {
	fragment := func(head, name, arguments string) string {
		return delta(fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, head, name, arguments))
	}
	const a, b = `"id":"a",`, `"id":"b",`
	const first, second = `"index":0,`, `"index":1,`
	for name, chunks := range map[string][]string{
		"interleaved":    {fragment(first+a, "f", ""), fragment(second+b, "f", `{"q"`), fragment(first, "", `{"q":1}`), fragment(second, "", `:2}`)},
		"no index":       {fragment(a, "f", `{"q"`), fragment("", "", `:1}`), fragment(b, "f", `{"q":2}`)},
		"only ids":       {fragment(a, "f", `{"q"`), fragment(b, "f", `{"q":2}`), fragment(a, "", `:1}`)},
		"no index or id": {fragment("", "f", `{"q":1}`), fragment("", "f", `{"q":2}`)},
		"one index":      {fragment(first+a, "f", `{"q":1}`), fragment(first+b, "f", `{"q":2}`)},
		"names repeated": {fragment(first+a, "f", `{"q"`), fragment(first+a, "f", `:1}`), fragment(first+a, "f", ""), fragment(second+b, "f", `{"q":2}`)},
	} {
		reply, err := send(t, llm.Config{}, raw(200, events(append(chunks, stop)...)))
		var got string
		for _, call := range reply.ToolCalls {
			got += call.Name + call.Arguments
		}
		if err != nil || got != `f{"q":1}f{"q":2}` {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestUnfinishedStreamsFail(t *testing.T) {
	for _, test := range []struct {
		rest  string
		class llm.Class
		words string
	}{
		{"", llm.Transient, "cut off before the reply finished"},
		{events(done), llm.Transient, "cut off before the reply finished"},
		{`data: {"choi`, llm.Transient, "a whole stream"},
		{events("garbage", stop), llm.Transient, "garbage"},
		{": wait\n\n" + events(`{"error":{"message":"upstream died"}}`), llm.Transient, "upstream died"},
		{events(`{"id":"1","error":{"message":"busy","code":429},"choices":[{"finish_reason":"error"}]}`), llm.RateLimited, "busy"},
		{events(`{"error":{"code":500,"message":"Context size has been exceeded."}}`), llm.RateLimited, "--slots"},
		{events(`{"object":"error","message":"engine dead"}`), llm.Transient, "engine dead"},
		{events(`{"choices":[{"finish_reason":"abort"}]}`), llm.Transient, "part way"},
		{events(`{"choices":[{"finish_reason":"length"}]}`, stop), llm.CutOff, "token limit"},
	} {
		sent := events(says("half")) + test.rest
		reply, err := send(t, llm.Config{}, raw(200, sent))
		wantFailure(t, err, test.class, test.words)
		if reply.Text != "half" || string(reply.Raw) != sent {
			t.Errorf("got %q from %q", reply.Text, reply.Raw)
		}
	}
}

// The first token may take the whole timeout; later ones, half of it.
func TestDeadlinesEndAStreamThatHangs(t *testing.T) {
	const first, paused = "no whole reply", "stopped in mid-reply"
	const comment = ": keep-alive\n\n"
	for name, test := range map[string]struct{ opening, repeated, want string }{
		"headers only":               {"", "", first},
		"a role, then silence":       {events(delta(`{"role":"assistant","content":""}`)), "", first},
		"keep-alives":                {"", comment, first},
		"a token, then silence":      {events(says("a")), "", paused},
		"a token, then keep-alives":  {events(says("a")), comment, paused},
		"a token, then empty chunks": {events(says("a")), events(delta(`{}`)), paused},
		"reasoning for ever":         {"", events(delta(`{"reasoning":"hm"}`)), first},
		"a finished reply":           {events(says("a"), stop), comment, ""},
		"a finished stream":          {events(says("a"), stop, done), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			freed := make(chan struct{})
			url := listen(t, func(w http.ResponseWriter, r *http.Request) {
				defer close(freed)
				_, _ = io.Copy(io.Discard, r.Body)
				flush(w, test.opening)
				for tick := time.Tick(10 * time.Millisecond); r.Context().Err() == nil; <-tick {
					flush(w, test.repeated)
				}
			})
			reply, err := connect(t, url, llm.Config{Timeout: time.Second}).Send(t.Context(), hello)
			<-freed
			if test.want != "" {
				wantFailure(t, err, llm.TimedOut, test.want)
			} else if err != nil {
				t.Error(err)
			}
			if !strings.HasPrefix(string(reply.Raw), test.opening) {
				t.Errorf("Raw = %q", reply.Raw)
			}
		})
	}
}
