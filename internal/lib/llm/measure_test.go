package llm_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestMeasureAsksTheRouteThatAnswers(t *testing.T) {
	type route struct{ needs, reply string }
	llamaCpp := map[string]route{
		"/apply-template": {`"tools":[`, `{"prompt":"<s>hello"}`},
		"/tokenize":       {`"add_special":true,"content":"\u003cs\u003ehello"`, `{"tokens":[1,2,3]}`},
	}
	vLLM := map[string]route{"/tokenize": {`"tools":[`, `{"count":3,"max_model_len":2048}`}}
	const template, tokenize = "/apply-template", "/tokenize"
	for _, test := range []struct {
		provider string
		routes   map[string]route
		want     []string // for two counts
	}{
		{"llamacpp", llamaCpp, []string{template, tokenize, template, tokenize}},
		{"compatible", llamaCpp, []string{template, tokenize, template, tokenize}},
		{"vllm", vLLM, []string{tokenize, tokenize}},
		{"compatible", vLLM, []string{template, tokenize, tokenize}},
	} {
		var asked []string
		url := listen(t, func(w http.ResponseWriter, r *http.Request) {
			asked = append(asked, r.URL.Path)
			sent, _ := io.ReadAll(r.Body)
			route, found := test.routes[r.URL.Path]
			if !found || !strings.Contains(string(sent), route.needs) || r.Header.Get("Authorization") != "Bearer "+key {
				http.NotFound(w, r)
				return
			}
			flush(w, route.reply)
		})
		client := connect(t, url+"/v1", llm.Config{Provider: test.provider, Tokenizer: "server", APIKey: key})
		for range 2 {
			if n, err := client.Measure(t.Context(), llm.Request{Messages: hello.Messages, Tools: []llm.Tool{{Name: "f"}}}); n != 3 || err != nil {
				t.Errorf("%s: got %d, %v", test.provider, n, err)
			}
		}
		if diff := cmp.Diff(test.want, asked); diff != "" {
			t.Error(test.provider, diff)
		}
	}
}

func TestMeasureSaysWhyItCannot(t *testing.T) {
	_, err := connect(t, serve(t, llmtest.Reply{}).URL, llm.Config{Tokenizer: "server"}).Measure(t.Context(), hello)
	wantFailure(t, err, llm.Fatal, "set model.tokenizer")

	loading := listen(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Loading model", http.StatusServiceUnavailable)
	})
	_, err = connect(t, loading, llm.Config{Tokenizer: "server"}).Measure(t.Context(), hello)
	wantFailure(t, err, llm.Transient, "Loading model")
}

func TestLocalCountsMakeNoRequest(t *testing.T) {
	url := listen(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	estimate := connect(t, url, llm.Config{Tokenizer: "server"}).Count(hello)
	if n, err := connect(t, url, llm.Config{}).Measure(t.Context(), hello); n != estimate || err != nil {
		t.Errorf("got %d, %v, want %d", n, err, estimate)
	}
}
