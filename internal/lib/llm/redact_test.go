package llm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestEchoedKeyIsRemoved(t *testing.T) {
	for _, echo := range []llmtest.Reply{
		{Status: 401, Text: "Incorrect key: " + key},
		{Status: 500, Text: strings.Repeat("x", 390) + key}, // across the message's cut
		{Text: "Your key is " + key},
		raw(400, `{"error":"`+strings.ReplaceAll(key, "/", `\/`)+`"}`),
		raw(200, "<html>"+key),
	} {
		reply, err := send(t, llm.Config{APIKey: key}, echo)
		if all := fmt.Sprint(err, reply.Text, string(reply.Raw)); strings.Contains(all, "sk-live") || !strings.Contains(all, "[redacted]") {
			t.Errorf("key was not redacted: %s", all)
		}
	}
}

func TestKeySplitAcrossChunksIsRemoved(t *testing.T) {
	server := serve(t, raw(200, events(says("It is "+key[:9]), says(key[9:]+", yes"), stop)))
	var heard string
	request := llm.Request{Messages: hello.Messages, OnText: func(delta string) { heard += delta }}
	reply, err := connect(t, server.URL, llm.Config{APIKey: key}).Send(t.Context(), request)
	if want := "It is [redacted], yes"; err != nil || reply.Text != want || heard != want || !strings.Contains(string(reply.Raw), want) {
		t.Errorf("heard %q, got %q from %s, %v", heard, reply.Text, reply.Raw, err)
	}
}

func TestEchoedPasswordIsRemoved(t *testing.T) {
	for _, status := range []int{200, 401} {
		server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
			return raw(status, "hunter2 in "+r.Header.Get("Authorization"))
		})
		url := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
		reply, err := connect(t, url, llm.Config{}).Send(t.Context(), hello)
		if err == nil || strings.Contains(err.Error(), "hunter2") || string(reply.Raw) != "[redacted] in Basic [redacted]" {
			t.Errorf("got %q, %v", reply.Raw, err)
		}
	}
}

func TestPlaceholderKeyLeavesRepliesAlone(t *testing.T) {
	const text = "Next, test ollama with anything over 12345678."
	for _, placeholder := range []string{"x", "test", "ollama", "anything", "12345678"} {
		reply, err := send(t, llm.Config{APIKey: placeholder}, llmtest.Reply{Text: text})
		if err != nil || reply.Text != text || !strings.Contains(string(reply.Raw), text) {
			t.Errorf("key %q: got %s, %v", placeholder, reply.Raw, err)
		}
	}
	_, err := send(t, llm.Config{APIKey: "x"}, llmtest.Reply{Status: 500, Text: text})
	wantFailure(t, err, llm.Transient, text)
}
