package llm_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const key = "sk-live/4f9a+b27c61d08e"

var hello = llm.Request{Messages: []llm.Message{{Role: "user", Content: "hello"}}}

// serve starts a server that always gives reply.
func serve(t *testing.T, reply llmtest.Reply) *llmtest.Server {
	return llmtest.New(t, func(llmtest.Request) llmtest.Reply { return reply })
}

// listen starts a server for what llmtest is too well-behaved to do.
func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func raw(status int, body string) llmtest.Reply {
	return llmtest.Reply{Status: status, Body: []byte(body)}
}

func call(id, arguments string) llm.ToolCall {
	return llm.ToolCall{ID: id, Name: "f", Arguments: arguments}
}

func connect(t *testing.T, url string, config llm.Config) *llm.Client {
	t.Helper()
	config.BaseURL = url
	if config.Model == "" {
		config.Model = "small"
	}
	client, err := llm.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// send makes one call to a server that gives reply.
func send(t *testing.T, config llm.Config, reply llmtest.Reply) (llm.Reply, error) {
	t.Helper()
	server := serve(t, reply)
	got, err := connect(t, server.URL, config).Send(t.Context(), hello)
	if n := len(server.Requests()); n != 1 {
		t.Errorf("the server saw %d requests, want 1", n)
	}
	return got, err
}

func wantFailure(t *testing.T, err error, class llm.Class, words string) llm.Error {
	t.Helper()
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		t.Fatalf("error = %v, want class %s", err, class)
	}
	if failure.Class != class || !strings.Contains(failure.Message, words) {
		t.Errorf("got %s %q, want %s with %q", failure.Class, failure.Message, class, words)
	}
	return *failure
}

// everyAPI has a config for each API, streamed and not.
func everyAPI() (all []llm.Config) {
	for _, api := range []string{"chat", "responses", "messages"} {
		all = append(all, llm.Config{API: api, APIKey: key}, llm.Config{API: api, APIKey: key, NoStream: true})
	}
	return all
}

func TestNewNamesTheBadSetting(t *testing.T) {
	url := serve(t, llmtest.Reply{}).URL
	for _, test := range []struct {
		config llm.Config
		want   string
	}{
		{llm.Config{BaseURL: url}, "model.name"},
		{llm.Config{Model: "m", BaseURL: "localhost:8080/v1"}, "model.base_url"},
		{llm.Config{Model: "m", BaseURL: "http://me:hunter2@localhost:port"}, "model.base_url"},
		{llm.Config{Model: "m", BaseURL: url, Tokenizer: "gpt2"}, "o200k_base or cl100k_base"},
		{llm.Config{Model: "m", BaseURL: url, Provider: "olama"}, "ollama, vllm"},
		{llm.Config{Model: "m", Provider: "anthropic"}, "api.anthropic.com"},
		{llm.Config{Model: "m", BaseURL: url, Format: "xml"}, "model.format"},
		{llm.Config{Model: "m", BaseURL: url, Provider: "ollama", Tokenizer: "server"}, "model.tokenizer"},
		{llm.Config{Model: "m", BaseURL: url, API: "messages", Tokenizer: "server"}, "model.api"},
		{llm.Config{Model: "m", BaseURL: url, Timeout: -1}, "model.timeout"},
		{llm.Config{Model: "m", BaseURL: url, APIKey: "hunter2\nmore", KeyEnv: "MY_KEY"}, "MY_KEY"},
	} {
		_, err := llm.New(test.config)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%+v) = %v, want %q and no secret", test.config, err, test.want)
		}
	}
}

func TestAuthorizationIsSentOnlyWithAKey(t *testing.T) {
	for apiKey, want := range map[string]string{"": "", key + "\n": "Bearer " + key} {
		server := serve(t, llmtest.Reply{Text: "hi"})
		if _, err := connect(t, server.URL+"/", llm.Config{APIKey: apiKey}).Send(t.Context(), hello); err != nil {
			t.Fatal(err)
		}
		got, sent := server.Requests()[0].Header["Authorization"]
		if sent != (want != "") || strings.Join(got, "") != want {
			t.Errorf("Authorization = %q, want %q", got, want)
		}
	}
}
