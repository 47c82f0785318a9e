package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Reply is a script's answer to one request. It is streamed if the request
// asks for that: Text a line at a time, and each tool call in two fragments.
type Reply struct {
	// Text is the model's answer or, with a failing Status, the error's message.
	Text      string
	ToolCalls []llm.ToolCall
	// Finish defaults to "stop", or to "tool_calls" when there are some. Those,
	// "length" and "content_filter" are sent in each API's own words. Any other is
	// sent as it is: on Responses, as the reason why the response is incomplete.
	Finish string

	// Status defaults to 200.
	Status int
	Header http.Header
	// Body, unless nil, is sent as it is in place of the generated body.
	Body []byte

	// PromptTokens defaults to what an o200k_base client counts for the request,
	// and CompletionTokens to its count of Text and ToolCalls.
	PromptTokens, CompletionTokens int
	// ReasoningTokens, unless zero, replaces what the model spends at the effort in
	// force, on top of CompletionTokens. A negative number means none. Under
	// Simulate it has no effect while reasoning is off.
	ReasoningTokens int
	// NoUsage leaves usage out, which also saves loading the tokenizer.
	NoUsage bool
}

// Usage is what a server billed, in tokens.
type Usage struct {
	// Prompt includes Cached and Written, which were read from the cache and written to it.
	Prompt, Cached, Written int
	// Completion includes Reasoning.
	Completion, Reasoning int
}

// An output is a Reply as the model delivers it: cut at the cap, with Finish set.
type output struct {
	Reply
	Usage
	// state stands for the reasoning, and is empty if there was none.
	state string
}

// created is the time of every reply, so that equal replies have equal bodies.
const created = 1_798_000_000

func (x *exchange) answer(w http.ResponseWriter, reply Reply) {
	maps.Copy(w.Header(), reply.Header)
	switch status := cmp.Or(reply.Status, http.StatusOK); {
	case reply.Body != nil:
		w.WriteHeader(status)
		_, _ = w.Write(reply.Body)
	case status >= http.StatusMultipleChoices:
		write(w, status, x.api.errorBody(x, apiError{status: status, message: cmp.Or(reply.Text, http.StatusText(status))}))
	case x.Stream:
		out := x.generate(reply) // before any event: the tokenizer may have to load, and a client soon stops waiting
		w.Header().Set("Content-Type", "text/event-stream")
		x.api.stream(x, out, func(event string, data any) { x.send(w, event, data) })
	default:
		write(w, status, x.api.body(x, x.generate(reply)))
	}
}

// send writes one event, with data as JSON unless it is a string. Like write, it
// ignores a client that leaves.
func (x *exchange) send(w http.ResponseWriter, event string, data any) {
	if _, literal := data.(string); !literal {
		var err error
		if data, err = json.Marshal(data); err != nil {
			x.server.t.Errorf("llmtest: encode the reply: %v", err)
		}
	}
	if event != "" {
		_, _ = fmt.Fprintf(w, "event: %s\n", event)
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

// generate has the model reason and write reply within the cap, and bills for it.
func (x *exchange) generate(reply Reply) output {
	s, out := x.server, output{Reply: reply}
	if len(reply.ToolCalls) > 0 {
		out.Finish = cmp.Or(out.Finish, "tool_calls")
	}
	out.Finish = cmp.Or(out.Finish, "stop")
	if reply.NoUsage && !s.simulated {
		return out
	}

	out.Prompt, out.Completion = reply.PromptTokens, reply.CompletionTokens
	if out.Prompt == 0 {
		out.Prompt = s.counter.Count(llm.Request{Messages: x.Messages, Schema: x.Schema, Tools: x.Tools})
	}
	if out.Completion == 0 {
		count := s.counter.Counter().Count
		out.Completion = count(reply.Text)
		for _, call := range reply.ToolCalls {
			out.Completion += count(call.Name) + count(call.Arguments)
		}
	}
	if x.Effort != "none" || !s.simulated {
		out.Reasoning = max(0, cmp.Or(reply.ReasoningTokens, s.model.Reasoning[x.Effort]))
	}
	if s.simulated && x.MaxTokens > 0 && out.Reasoning+out.Completion > x.MaxTokens {
		out.Reasoning = min(out.Reasoning, x.MaxTokens)
		left, text := x.MaxTokens-out.Reasoning, []rune(reply.Text)
		out.Text = string(text[:len(text)*left/max(out.Completion, 1)])
		out.ToolCalls, out.Finish, out.Completion = nil, "length", left
	}
	out.Completion += out.Reasoning
	if out.Reasoning > 0 {
		out.state = stateOf(out.ToolCalls)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(out.ToolCalls) > 0 {
		s.issued[x.issueKey(out.ToolCalls, x.transcript.Len())] = out.Reasoning > 0
	}
	out.Cached, out.Written = x.useCache(out.Prompt)
	b := s.billed
	s.billed = Usage{b.Prompt + out.Prompt, b.Cached + out.Cached, b.Written + out.Written, b.Completion + out.Completion, b.Reasoning + out.Reasoning}
	return out
}
