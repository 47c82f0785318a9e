package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Reply is a script's answer to one request. It is streamed if the request
// asks for that: Text a line at a time, and each tool call in two fragments.
type Reply struct {
	// Text is the model's answer or, with a failing Status, the error's message.
	Text      string
	ToolCalls []llm.ToolCall
	// Finish defaults to "stop", or to "tool_calls" when there are some.
	Finish string

	// Status defaults to 200.
	Status int
	Header http.Header
	// Body, unless nil, is sent as it is in place of the generated body.
	Body []byte

	// PromptTokens defaults to what an o200k_base client counts for the request,
	// and CompletionTokens to its count of Text and ToolCalls.
	PromptTokens, CompletionTokens int
	// NoUsage leaves usage out, which also saves loading the tokenizer.
	NoUsage bool
}

func (s *Server) answer(w http.ResponseWriter, request Request, reply Reply) {
	maps.Copy(w.Header(), reply.Header)
	switch status := cmp.Or(reply.Status, http.StatusOK); {
	case reply.Body != nil:
		w.WriteHeader(status)
		_, _ = w.Write(reply.Body)
	case status >= http.StatusMultipleChoices:
		write(w, status, errorBody(cmp.Or(reply.Text, http.StatusText(status))))
	case request.Stream:
		s.stream(w, request, reply)
	default:
		body := object{"object": "chat.completion", "model": request.Model, "choices": []object{reply.choice()}}
		if !reply.NoUsage {
			body["usage"] = s.usage(request, reply)
		}
		write(w, status, body)
	}
}

func (r Reply) choice() object {
	message := object{"role": openai.ChatMessageRoleAssistant, "content": r.Text}
	var calls []toolCall
	for _, call := range r.ToolCalls {
		calls = append(calls, wire(call))
		message["tool_calls"] = calls
	}
	return object{"index": 0, "message": message, "finish_reason": r.finish()}
}

func (r Reply) finish() string {
	if len(r.ToolCalls) > 0 {
		return cmp.Or(r.Finish, "tool_calls")
	}
	return cmp.Or(r.Finish, "stop")
}

type toolCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func wire(call llm.ToolCall) toolCall {
	function := openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}
	return toolCall{openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function}, json.RawMessage(call.Extra)}
}

func (s *Server) usage(request Request, reply Reply) object {
	prompt, completion := reply.PromptTokens, reply.CompletionTokens
	if prompt == 0 {
		prompt = s.counter.Count(llm.Request{Messages: request.Messages, Schema: request.Schema, Tools: request.Tools})
	}
	if completion == 0 {
		count := s.counter.Counter().Count
		completion = count(reply.Text)
		for _, call := range reply.ToolCalls {
			completion += count(call.Name) + count(call.Arguments)
		}
	}
	return object{"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
}

// stream sends reply as OpenAI does. Like write, it ignores a client that leaves.
func (s *Server) stream(w http.ResponseWriter, request Request, reply Reply) {
	var usage object // counted first: a client soon stops waiting for it, and the tokenizer may have to load
	if request.streamUsage && !reply.NoUsage {
		usage = s.usage(request, reply)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(chunk object) {
		chunk["object"], chunk["model"] = "chat.completion.chunk", request.Model
		data, err := json.Marshal(chunk)
		if err != nil {
			s.t.Errorf("llmtest: encode the reply: %v", err)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	delta := func(delta object, finish any) {
		send(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}

	delta(object{"role": "assistant"}, nil)
	for line := range strings.Lines(reply.Text) {
		delta(object{"content": line}, nil)
	}
	for i, call := range reply.ToolCalls {
		head := wire(call)
		head.Index, head.Function.Arguments = &i, ""
		delta(object{"tool_calls": []toolCall{head}}, nil)
		delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": call.Arguments}}}}, nil)
	}
	delta(object{}, reply.finish())
	if usage != nil {
		send(object{"choices": []object{}, "usage": usage})
	}
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}
