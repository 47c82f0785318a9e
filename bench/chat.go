package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// replyOptions are what a chat completions request says about its reply.
type replyOptions struct {
	Stream    bool
	MaxTokens int `json:"max_tokens"`
	MaxOutput int `json:"max_completion_tokens"`
}

// replyCap is the most tokens that the reply may have, or 0 for no limit.
func (o replyOptions) replyCap() int { return max(o.MaxTokens, o.MaxOutput) }

// reply sends a message, given as JSON, whole or as a stream of one chunk.
func (o replyOptions) reply(w http.ResponseWriter, message, finishReason string) {
	if o.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":%q}]}\n\ndata: [DONE]\n\n", message, finishReason)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"model":"instant","choices":[{"index":0,"message":%s,"finish_reason":%q}]}`, message, finishReason)
}

// A chatRequest is a chat completions request with its prompt.
type chatRequest struct {
	replyOptions
	Tools []struct {
		Function struct {
			Name, Description string
			Parameters        any
		}
	}
	Messages []struct {
		Role, Content string
		ToolCalls     []struct {
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
}

// prompt lays the request out as a chat template does: the tools, then the messages. The order of
// keys in the request's JSON makes no difference.
func (r chatRequest) prompt() string {
	var text strings.Builder
	for _, tool := range r.Tools {
		f := tool.Function
		fmt.Fprintf(&text, "<function>%s\n%s\n%s\n", f.Name, f.Description, must(json.Marshal(f.Parameters)))
	}
	for _, m := range r.Messages {
		fmt.Fprintf(&text, "<%s>%s\n", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&text, "<call>%s %s\n", call.Function.Name, call.Function.Arguments)
		}
	}
	return text.String()
}
