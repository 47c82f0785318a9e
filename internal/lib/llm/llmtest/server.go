// Package llmtest is a scripted OpenAI-compatible server on loopback. Only
// tests import it.
package llmtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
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
