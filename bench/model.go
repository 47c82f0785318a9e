package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// serveModel stands in for a chat model, on loopback. It reports no usage, and says
// so many words or as many as the request's cap allows.
func serveModel(ctx context.Context, takes time.Duration, words int) {
	var calls atomic.Uint64
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct {
				Stream    bool
				MaxTokens int `json:"max_tokens"`
				MaxOutput int `json:"max_completion_tokens"`
			}
			body, _ := io.ReadAll(r.Body)
			if err := json.Unmarshal(body, &request); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			ready := time.After(takes)
			n := words
			if most := max(request.MaxTokens, request.MaxOutput); most > 0 {
				n = min(n, most*2/3)
			}
			message := fmt.Sprintf(`{"role":"assistant","content":%q}`, newWriter(calls.Add(1)).prose(n))
			<-ready
			if request.Stream {
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", message)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"model":"instant","choices":[{"index":0,"message":%s,"finish_reason":"stop"}]}`, message)
		})))
	}()
	vocabulary()
	fmt.Printf("http://%s/v1\n", listener.Addr())
	<-ctx.Done()
}
