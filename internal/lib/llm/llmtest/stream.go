package llmtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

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
