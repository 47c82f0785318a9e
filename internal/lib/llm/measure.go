package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// serverTokenizer is the Config.Tokenizer that has the endpoint count.
const serverTokenizer = "server"

// A countRoute asks one kind of server for the size of a prompt. It returns
// zero, with no error, if the server is not of that kind.
type countRoute func(context.Context, poster, chatRequest) (int, error)

// A poster sends a request to a route beside the API, and decodes its reply. It
// leaves reply alone if there is no such route.
type poster func(ctx context.Context, route string, request, reply any) error

// Measure returns the size of r's prompt. With the tokenizer "server" it asks
// the server, whose count is exact, and fails as Send does. With any other it
// is Count, and makes no request.
func (c *Client) Measure(ctx context.Context, r Request) (tokens int, err error) {
	if c.config.Tokenizer != serverTokenizer {
		return c.Count(r), nil
	}
	routes := c.provider.counts
	if known := c.countRoute.Load(); known != nil {
		routes = []countRoute{*known}
	}
	chat := c.chat(c.prepare(r))
	chat.Stream, chat.StreamOptions = false, nil
	for _, route := range routes {
		if tokens, err = route(ctx, c.post, chat); err != nil {
			return 0, err
		}
		if tokens > 0 {
			c.countRoute.Store(&route)
			return tokens, nil
		}
	}
	return 0, c.fail(Fatal, 0, "%s does not count tokens for model %q as llama.cpp or vLLM would; check model.name, or set model.tokenizer to o200k_base",
		c.Endpoint(), c.config.Model)
}

func countOnLlamaCpp(ctx context.Context, post poster, chat chatRequest) (int, error) {
	var template struct{ Prompt string }
	if err := post(ctx, "apply-template", chat, &template); err != nil || template.Prompt == "" {
		return 0, err
	}
	var reply struct{ Tokens []int }
	err := post(ctx, "tokenize", map[string]any{"model": chat.Model, "content": template.Prompt, "add_special": true}, &reply)
	return len(reply.Tokens), err
}

func countOnVLLM(ctx context.Context, post poster, chat chatRequest) (int, error) {
	request := map[string]any{"model": chat.Model, "messages": chat.Messages, "add_generation_prompt": true}
	if len(chat.Tools) > 0 {
		request["tools"] = chat.Tools
	}
	if options := chat.extra["chat_template_kwargs"]; options != nil {
		request["chat_template_kwargs"] = options
	}
	var reply struct{ Count int }
	err := post(ctx, "tokenize", request, &reply)
	return reply.Count, err
}

// post is the poster.
func (c *Client) post(ctx context.Context, route string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return c.fail(Fatal, 0, "encode the request: %v", err)
	}
	root := *c.base
	root.Path = strings.TrimSuffix(strings.TrimRight(root.Path, "/"), "/v1")

	x := &exchange{request: body, limit: maxReplyBytes + 8*len(body)} // a token a byte, at worst
	res, err := c.perform(ctx, x, func(ctx context.Context) error {
		_, err := x.post(ctx, root.JoinPath(route), c.bearerHeader())
		return err
	})
	if failure, ok := errors.AsType[*Error](err); ok {
		switch failure.Status {
		case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
			return nil
		}
	}
	if err == nil {
		_ = json.Unmarshal(res.body, reply) // If it does not fit, this is another kind of server.
	}
	return err
}

// The tokens that a server's chat template adds. Each is above OpenAI's
// published figure, where there is one, to cover open models' longer templates.
const (
	requestFraming  = 8  // the start of the text and of the reply
	messageFraming  = 5  // the markers around a role and its content
	toolCallFraming = 20 // the markers around a call, or around its result
	toolsFraming    = 96 // the template's instructions on calling tools
	toolFraming     = 24 // the JSON around a tool's name, description and schema
	schemaFraming   = 16
)

// Count returns the size of r's whole prompt as it is sent: messages, tool calls,
// tools, schema and framing, but not the cap or returned reasoning. Text is counted exactly.
// The rest depends on the server, and errs on the high side.
func (c *Client) Count(r Request) int {
	count, p := c.counter.Count, c.prepare(r)
	n := requestFraming
	for _, m := range p.Messages {
		n += messageFraming + count(m.Role) + count(m.Content)
		if m.ToolCallID != "" {
			n += toolCallFraming + count(m.ToolCallID)
		}
		for _, call := range m.ToolCalls {
			n += toolCallFraming + count(call.ID) + count(call.Name) + c.countJSON([]byte(call.Arguments)) + count(call.Extra)
		}
	}
	if len(r.Tools) > 0 {
		n += toolsFraming
	}
	for _, t := range p.Tools {
		n += toolFraming + count(t.Name) + count(t.Description) + c.countJSON(t.Schema)
	}
	if p.format == formatSchema {
		n += schemaFraming + c.countJSON(p.Schema)
	}
	return n
}

// CountReasoning returns the size of the reasoning that goes back with these messages' tool calls.
func (c *Client) CountReasoning(messages []Message) (n int) {
	for _, m := range messages {
		for _, call := range m.ToolCalls {
			n += c.prepareCall(call).ReasoningTokens
		}
	}
	return n
}

// countJSON allows for servers laying a value out again in their own way: with
// spaces, which split tokens, or with a marker for each member.
func (c *Client) countJSON(value []byte) int {
	separators := bytes.Count(value, []byte(",")) + bytes.Count(value, []byte(":"))
	return c.counter.Count(string(value)) + 2*separators
}
