package llmtest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"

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
