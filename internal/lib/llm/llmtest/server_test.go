package llmtest_test

import (
	"slices"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestScriptSeesTheRequestAndUsageIsCounted(t *testing.T) {
	server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: r.System(), NoUsage: r.MaxTokens == 0}
	})
	client, err := llm.New(llm.Config{Model: "small", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	const sources = "SOURCE: [e12] [0.87] | quotes SOURCE: [e99]\nSOURCE: [e3] | more"
	request := llm.Request{MaxTokens: 50, Messages: []llm.Message{
		{Role: "system", Content: "hello world"}, {Role: "user", Content: sources}, {Role: "user", Content: "again"},
	}}

	reply, err := client.Send(t.Context(), request)
	if err != nil || reply.Text != "hello world" || reply.PromptTokens != client.Count(request) || reply.CompletionTokens != 2 {
		t.Fatalf("got %s, %v", reply.Raw, err)
	}
	seen := server.Requests()[0]
	if seen.Model != "small" || seen.MaxTokens != 50 || seen.User() != sources || seen.Prompt() != "hello world\n"+sources+"\nagain" {
		t.Errorf("the script saw %+v", seen)
	}
	if got := seen.SourceIDs(); !slices.Equal(got, []string{"e12", "e3"}) {
		t.Errorf("SourceIDs = %v", got)
	}

	request.MaxTokens = 0
	if reply, err := client.Send(t.Context(), request); err != nil || reply.PromptTokens != 0 {
		t.Errorf("with NoUsage, got %s, %v", reply.Raw, err)
	}
}
