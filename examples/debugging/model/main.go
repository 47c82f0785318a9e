// Command model stands in for a language model in docs/guides/debugging.md, so that the
// page needs no key and comes out the same every time. Like a good model it keeps
// to its sources: it answers with the strictest deadline that it is shown.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"regexp"
	"strconv"

	"github.com/sashabaranov/go-openai"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8089", "where to serve")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("serving at http://%s/v1\n", listener.Addr())
	http.HandleFunc("POST /v1/chat/completions", chat)
	log.Fatal(http.Serve(listener, nil))
}

func chat(w http.ResponseWriter, r *http.Request) {
	var request openai.ChatCompletionRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var prompt string
	for _, m := range request.Messages {
		prompt += m.Content + "\n"
	}
	const bytesPerToken = 4
	text := answer(prompt)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{ // the client may have left
		Choices: []openai.ChatCompletionChoice{{Message: openai.ChatCompletionMessage{Role: "assistant", Content: text}, FinishReason: "stop"}},
		Usage:   openai.Usage{PromptTokens: len(prompt) / bytesPerToken, CompletionTokens: len(text) / bytesPerToken},
	})
}

var deadline = regexp.MustCompile(`SOURCE: (\[e\d+\]).*(?:\n>.*)*? (\d+) days`)

func answer(prompt string) string {
	text, least := "CANNOT: no source gives a deadline.", 0
	for _, found := range deadline.FindAllStringSubmatch(prompt, -1) {
		if days, _ := strconv.Atoi(found[2]); least == 0 || days < least {
			text, least = fmt.Sprintf("You can send it back within %d days %s.", days, found[1]), days
		}
	}
	return text
}
