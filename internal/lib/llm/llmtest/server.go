// Package llmtest is a scripted OpenAI-compatible server on loopback. Only
// tests import it.
package llmtest

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sashabaranov/go-openai"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Server answers chat requests from a script, and records them.
type Server struct {
	// URL is the base URL to give a client. It ends in /v1.
	URL string
	// Embed, if set before the first request, serves /v1/embeddings. An error
	// from it fails the whole request with a 500.
	Embed func(text string) ([]float32, error)

	t       testing.TB
	script  func(Request) Reply
	counter *llm.Client

	mu       sync.Mutex
	requests []Request
}

// New starts a server that stops when the test ends. Concurrent requests call
// script concurrently, and not on the test's goroutine: use t.Error in it, not
// t.Fatal.
func New(t testing.TB, script func(Request) Reply) *Server {
	t.Helper()
	s := &Server{t: t, script: script}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	mux.HandleFunc("POST /v1/embeddings", s.embeddings)
	server := httptest.NewUnstartedServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections() // This frees scripts that wait on their Context.
		server.Close()
	})
	s.URL = "http://" + server.Listener.Addr().String() + "/v1"

	var err error
	if s.counter, err = llm.New(llm.Config{Model: "llmtest", BaseURL: s.URL}); err != nil {
		t.Fatal(err)
	}
	server.Start()
	return s
}

// Requests returns the chat requests so far, answered or not, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has left.
	}
	request, err := readRequest(r, body)
	if err != nil {
		s.t.Errorf("llmtest: malformed chat request: %v", err)
		write(w, http.StatusBadRequest, errorBody(err.Error()))
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	reply := s.script(request)
	if r.Context().Err() == nil {
		s.answer(w, request, reply)
	}
}

func (s *Server) embeddings(w http.ResponseWriter, r *http.Request) {
	if s.Embed == nil {
		write(w, http.StatusNotFound, errorBody("this server has no embedding model"))
		return
	}
	var request openai.EmbeddingRequestStrings
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		write(w, http.StatusBadRequest, errorBody(err.Error()))
		return
	}
	list := openai.EmbeddingResponse{Object: "list", Model: request.Model}
	for i, text := range request.Input {
		vector, err := s.Embed(text)
		if err != nil {
			write(w, http.StatusInternalServerError, errorBody(err.Error()))
			return
		}
		list.Data = append(list.Data, openai.Embedding{Object: "embedding", Index: i, Embedding: vector})
	}
	write(w, http.StatusOK, list)
}

// write ignores errors: a client is free to leave early.
func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

type object = map[string]any

func errorBody(message string) object {
	return object{"error": object{"message": message}}
}

// A Request is a chat request as the server received it.
type Request struct {
	// Context ends when the client leaves, so a script can hang until then.
	Context context.Context
	Body    []byte
	Header  http.Header

	Model    string
	Messages []llm.Message
	Schema   json.RawMessage
	Tools    []llm.Tool
	// MaxTokens is the output cap, under either of its names.
	MaxTokens int
	// Stream is whether the client asked for one.
	Stream bool

	streamUsage bool
}

// System returns the first system message, or "".
func (r Request) System() string { return r.first(openai.ChatMessageRoleSystem) }

// User returns the first user message, or "".
func (r Request) User() string { return r.first(openai.ChatMessageRoleUser) }

// Prompt returns the content of every message, joined by newlines.
func (r Request) Prompt() string {
	contents := make([]string, len(r.Messages))
	for i, m := range r.Messages {
		contents[i] = m.Content
	}
	return strings.Join(contents, "\n")
}

var sourceLine = regexp.MustCompile(`(?m)^SOURCE: \[(e\d+)\]`)

// SourceIDs returns the id of each line that starts like "SOURCE: [e12]", in order.
func (r Request) SourceIDs() []string {
	var ids []string
	for _, match := range sourceLine.FindAllStringSubmatch(r.Prompt(), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func (r Request) first(role string) string {
	for _, m := range r.Messages {
		if m.Role == role {
			return m.Content
		}
	}
	return ""
}

func readRequest(r *http.Request, body []byte) (Request, error) {
	// The outer fields keep schemas and extra content as they were sent.
	var chat struct {
		openai.ChatCompletionRequest
		Messages []struct {
			Role, Content string
			ToolCalls     []toolCall `json:"tool_calls"`
			ToolCallID    string     `json:"tool_call_id"`
		} `json:"messages"`
		MaxTokens      int `json:"max_tokens"`
		ResponseFormat struct {
			JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
		Tools []struct {
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
		} `json:"tools"`
	}
	if err := json.Unmarshal(body, &chat); err != nil {
		return Request{}, err
	}
	request := Request{
		Context:   r.Context(),
		Body:      body,
		Header:    r.Header,
		Model:     chat.Model,
		Schema:    chat.ResponseFormat.JSONSchema.Schema,
		MaxTokens: cmp.Or(chat.MaxCompletionTokens, chat.MaxTokens),
		Stream:    chat.Stream,

		streamUsage: chat.StreamOptions != nil && chat.StreamOptions.IncludeUsage,
	}
	for _, m := range chat.Messages {
		message := llm.Message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.ToolCalls = append(message.ToolCalls, llm.ToolCall{
				ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Extra: string(call.Extra),
			})
		}
		request.Messages = append(request.Messages, message)
	}
	for _, tool := range chat.Tools {
		f := tool.Function
		request.Tools = append(request.Tools, llm.Tool{Name: f.Name, Description: f.Description, Schema: f.Parameters})
	}
	return request, nil
}
