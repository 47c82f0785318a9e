package llm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func ask(text string) llm.Request {
	return llm.Request{Messages: []llm.Message{{Role: "system", Content: "Be brief."}, {Role: "user", Content: text}}}
}

func TestOverflowIsKnownByItsMessage(t *testing.T) {
	for words, window := range map[string]int{
		"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.": 8192,

		"Input tokens exceed the configured limit of 272000 tokens.":                              272000,
		"Your input exceeds the context window of this model":                                     0,
		"request (623 tokens) exceeds the available context size (512 tokens), try increasing it": 512,
		"The decoder prompt (length 5000) is longer than the maximum model length of 4096.":       4096,
		"the prompt is longer than the context length currently available to the model":           0,
		"no user query found in messages":                                                         0,
		"prompt is too long: 210000 tokens > 200000 maximum":                                      200000,
		"input length and max_tokens exceed context limit: 199000 + 8192 > 200000":                200000,
		"The input token count (9000) exceeds the maximum number of tokens allowed (8192).":       8192,
	} {
		_, err := send(t, llm.Config{}, llmtest.Reply{Status: 400, Text: words})
		if got := wantFailure(t, err, llm.Overflow, words).Window; got != window {
			t.Errorf("Window = %d for %q", got, words)
		}
		if _, err := send(t, llm.Config{}, llmtest.Reply{Text: words}); err != nil {
			t.Errorf("an answer that says %q failed: %v", words, err)
		}
	}
}

func TestSilentTruncation(t *testing.T) {
	const fine = -1
	// Each is about 6,000 tokens in o200k_base.
	english := ask(strings.Repeat("The coordinator renews each lease, and stores the result. ", 500))
	hindi := ask(strings.Repeat("भारत एक विशाल देश है और यहाँ अनेक भाषाएँ बोली जाती हैं। ", 400))
	chinese := ask(strings.Repeat("协调者会续订每一个租约并保存结果。", 450))
	ids := ask(strings.Repeat("9f1c2b7e-4a5d-8c3f-b6e1-0d7a9c4e2f8b ", 180))
	repair := llm.Request{Messages: append(english.Messages[:2:2], llm.Message{Role: "assistant", Content: "no"}, hello.Messages[0])}
	tools := llm.Request{Messages: hello.Messages, Tools: []llm.Tool{{Name: "f", Description: english.Messages[1].Content}}}

	for name, test := range map[string]struct {
		config  llm.Config
		request llm.Request
		read    int
		more    string // in usage
		window  int
	}{
		"cut to the window":      {request: english, read: 4096, window: 4096},
		"cut to half of it":      {request: english, read: 2050, window: 2050},
		"cut to an odd window":   {request: english, read: 3000, window: 3000},
		"cut, and cached":        {request: english, read: 4096, more: `,"prompt_tokens_details":{"cached_tokens":4000}`, window: 4096},
		"Chinese, cut":           {request: chinese, read: 2048, window: 2048},
		"turns dropped":          {request: repair, read: 1100},
		"turns dropped, Ollama":  {config: llm.Config{Provider: "ollama"}, request: repair, read: 40},
		"a better tokenizer":     {request: english, read: 4700, window: fine},
		"a far better one":       {request: chinese, read: 2600, window: fine},
		"ours is a poor one":     {config: llm.Config{Tokenizer: "cl100k_base"}, request: hindi, read: 5000, window: fine},
		"a guess from length":    {request: ids, read: 180 * 37 / 4, window: fine},
		"a gateway's constant":   {request: english, read: 42, window: fine},
		"a larger constant":      {request: english, read: 1000, window: fine},
		"the least window":       {request: english, read: 512, window: 512},
		"no count":               {request: english, window: fine},
		"cached tokens apart":    {request: english, read: 2900, more: `,"prompt_tokens_details":{"cached_tokens":2800}`, window: fine},
		"Anthropic's cache":      {request: english, read: 512, more: `,"cache_creation_input_tokens":5500`, window: fine},
		"tools left uncounted":   {request: tools, read: 300, window: fine},
		"too short to be judged": {request: ask(strings.Repeat("word ", 900)), read: 300, window: fine},
	} {
		t.Run(name, func(t *testing.T) {
			usage := fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"completion_tokens":1%s}}`, test.read, test.more)
			server := serve(t, raw(200, events(says("hi"), stop, usage, done)))
			reply, err := connect(t, server.URL, test.config).Send(t.Context(), test.request)
			if test.window == fine {
				if err != nil {
					t.Error(err)
				}
				return
			}
			failure := wantFailure(t, err, llm.Overflow, "OLLAMA_CONTEXT_LENGTH")
			if failure.Window != test.window || reply.PromptTokens != test.read || reply.Text != "hi" {
				t.Errorf("Window = %d, with %+v", failure.Window, reply)
			}
		})
	}
}
