//go:build realmodel

package llm_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

func realModel(t *testing.T, config llm.Config) *llm.Client {
	t.Helper()
	url := os.Getenv("CHILPAN_TEST_MODEL_URL")
	if url == "" {
		t.Fatal("CHILPAN_TEST_MODEL_URL is unset; start scripts/local-model.sh and set it to the base URL")
	}
	config.Timeout, config.Temperature, config.Tokenizer = 10*time.Minute, new(0.0), "server"
	return connect(t, url, config)
}

// wantReply allows a small model to run into its cap.
func wantReply(t *testing.T, client *llm.Client, request llm.Request) llm.Reply {
	t.Helper()
	reply, err := client.Send(t.Context(), request)
	if err != nil && !strings.Contains(err.Error(), "was cut off at") {
		t.Fatal(err)
	}
	return reply
}

func TestRealModelStreams(t *testing.T) {
	var heard []string
	request := ask("Name three colours in a sentence.")
	request.MaxTokens, request.OnText = 16, func(delta string) { heard = append(heard, delta) }
	reply := wantReply(t, realModel(t, llm.Config{}), request)
	if len(heard) < 2 || strings.Join(heard, "") != reply.Text || reply.CompletionTokens == 0 || !strings.HasSuffix(string(reply.Raw), events(done)) {
		t.Errorf("heard %q in %s", heard, reply.Raw)
	}
}

func TestRealModelIsMeasuredExactly(t *testing.T) {
	tools := []llm.Tool{{Name: "f", Description: "Gives the weather."}}
	turn := []llm.Message{
		hello.Messages[0], {Role: "assistant", ToolCalls: []llm.ToolCall{call("1", "{}")}}, {Role: "tool", ToolCallID: "1", Content: "rain"},
	}
	for _, config := range []llm.Config{{}, {Provider: "llamacpp", NoStream: true}} {
		client := realModel(t, config)
		for name, request := range map[string]llm.Request{
			"text":        ask("What is 칠판?"),
			"schema":      withSchema(strictSchema),
			"tools":       {Messages: hello.Messages, Tools: tools},
			"tool result": {Messages: turn, Tools: tools},
		} {
			request.MaxTokens = 4
			measured, err := client.Measure(t.Context(), request)
			if used := wantReply(t, client, request).PromptTokens; err != nil || measured != used {
				t.Errorf("%s: measured %d, %v, but the server used %d", name, measured, err, used)
			}
		}
	}
}

// The server refuses before it reads the prompt, so this is quick.
func TestRealModelOverflows(t *testing.T) {
	_, err := realModel(t, llm.Config{Provider: "llamacpp"}).Send(t.Context(), ask(strings.Repeat("word ", 140_000)))
	if failure := wantFailure(t, err, llm.Overflow, "--ctx-size"); failure.Window == 0 {
		t.Errorf("no window in %q", failure.Message)
	}
}

// llama.cpp serves all three, so here they meet a server that was written by others.
func TestRealModelAnswersOnEveryAPI(t *testing.T) {
	turn := []llm.Message{
		hello.Messages[0], {Role: "assistant", ToolCalls: []llm.ToolCall{call("call_1", "{}")}}, {Role: "tool", ToolCallID: "call_1", Content: "rain"},
	}
	for _, config := range everyAPI() {
		config.Timeout, config.Temperature = 10*time.Minute, new(0.0)
		client := connect(t, realModel(t, llm.Config{}).Endpoint(), config)
		for _, request := range []llm.Request{ask("Name one colour."), {Messages: turn, Tools: []llm.Tool{{Name: "f"}}}} {
			request.MaxTokens = 16
			if reply := wantReply(t, client, request); reply.Text == "" && reply.ToolCalls == nil || reply.PromptTokens == 0 || reply.CompletionTokens == 0 {
				t.Errorf("%s: got %s", config.API, reply.Raw)
			}
		}
		long := ask("Write a long story.")
		long.MaxTokens = 4
		_, err := client.Send(t.Context(), long)
		wantFailure(t, err, llm.CutOff, "")
	}
}
