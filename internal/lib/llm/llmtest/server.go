// Package llmtest is a scripted model server on loopback. It speaks chat
// completions, OpenAI's Responses and Anthropic's Messages, and can hold a
// client to the rules of one kind of model. Only tests import it.
package llmtest

import (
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

// A Server answers requests on any of its APIs from one script, and records them.
type Server struct {
	// URL is the base URL to give a client. It ends in /v1.
	URL string
	// Embed, if set before the first request, serves /v1/embeddings. An error
	// from it fails the whole request with a 500.
	Embed func(text string) ([]float32, error)

	t         testing.TB
	script    func(Request) Reply
	counter   *llm.Client
	model     Model
	simulated bool

	mu       sync.Mutex
	requests []Request
	billed   Usage
	cache    map[string][]string // the prefixes written, by model and schema
	issued   map[string]bool     // by issueKey, whether tool calls came with reasoning
}

// New starts a server that stops when the test ends. Concurrent requests call
// script concurrently, and not on the test's goroutine: use t.Error in it, not
// t.Fatal. On chat completions it accepts any request. On the other APIs it
// refuses what the API itself would, whatever the model.
func New(t testing.TB, script func(Request) Reply) *Server {
	t.Helper()
	return start(t, &Server{script: script})
}

// Simulate is New with the rules of m, which apply whatever model is named, as
// behind a gateway. It also cuts replies at the cap, and keeps a prefix cache.
func Simulate(t testing.TB, m Model, script func(Request) Reply) *Server {
	t.Helper()
	return start(t, &Server{script: script, model: m, simulated: true})
}

func start(t testing.TB, s *Server) *Server {
	t.Helper()
	s.t, s.cache, s.issued = t, map[string][]string{}, map[string]bool{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.handle(&chatAPI))
	mux.HandleFunc("POST /v1/responses", s.handle(&responsesAPI))
	mux.HandleFunc("POST /v1/messages", s.handle(&messagesAPI))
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

// Requests returns the requests so far, answered, refused or neither, in order
// of arrival. It leaves out those for embeddings.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Usage returns the totals billed so far. Errors, replies with a Body and
// requests whose client left cost nothing; so does NoUsage, except under Simulate.
func (s *Server) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.billed
}

func (s *Server) handle(a *api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client has left.
		}
		x := &exchange{server: s, api: a, Request: Request{Context: r.Context(), Body: body, Header: r.Header, API: a.name}}
		if s.simulated && !s.model.serves(a.name) {
			x.refuseWith(apiError{status: http.StatusNotFound, message: "Invalid URL (POST " + r.URL.Path + ")"})
		}
		if err := a.read(x); err != nil {
			if !s.simulated {
				s.t.Errorf("llmtest: malformed %s request: %v", a.name, err)
			}
			x.Refused = "We could not parse the JSON body of your request: " + err.Error()
			x.refusal = apiError{status: http.StatusBadRequest, message: x.Refused}
		}
		x.checkAnswered()
		s.mu.Lock()
		s.requests = append(s.requests, x.Request)
		s.mu.Unlock()

		if x.Refused != "" {
			write(w, x.refusal.status, a.errorBody(x, x.refusal))
			return
		}
		reply := s.script(x.Request)
		if r.Context().Err() == nil {
			x.answer(w, reply)
		}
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

// A Request is a request as the server received it, in the same terms for every API.
type Request struct {
	// Context ends when the client leaves, so a script can hang until then.
	Context context.Context
	Body    []byte
	Header  http.Header

	// API is "chat", "responses" or "messages".
	API   string
	Model string
	// Messages starts with the system prompt, wherever the API carries it. Content
	// that came in parts is joined with nothing between them.
	Messages []llm.Message
	Schema   json.RawMessage
	Tools    []llm.Tool
	// MaxTokens is the output cap, under any of its names.
	MaxTokens int
	// Stream is whether the client asked for one.
	Stream bool
	// Effort is the reasoning level in force, asked for or not: "none", "low" and so on.
	Effort string
	// Refused is the error's message if the request broke a rule, and so never
	// reached the script.
	Refused string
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
