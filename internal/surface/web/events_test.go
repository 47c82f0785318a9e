package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestAStreamResumesExactly(t *testing.T) {
	g := newRig(t, Options{})
	note := func(board string) { g.post("/entries", `{"board": "`+board+`", "kind": "note", "text": "two\nlines"}`) }
	expect := func(f *follower, entry string) {
		t.Helper()
		_, change := f.next()
		change.has("entry", entry).has("seq", f.lastID)
	}
	note("b")
	first := g.follow("?board=b&records=true")
	beforeAnyChange := first.lastID
	for _, board := range []string{"b", "other", "b"} {
		note(board)
	}
	expect(first, "e2")

	expect(g.follow("?board=b&after=0"), "e1")
	expect(g.follow("?board=b", "Last-Event-ID: "+beforeAnyChange), "e2")
	resumed := g.follow("?board=b&after=0", "Last-Event-ID: "+first.lastID)
	expect(resumed, "e4")
	note("b")
	expect(resumed, "e5")
}

func TestAReplyStreamsAsItIsWrittenWithoutTheKey(t *testing.T) {
	const keyEnv, key = "CHILPAN_WEB_TEST_KEY", "sk-0123456789abcdef"
	g := newRig(t, Options{})
	g.must(os.Setenv(keyEnv, key)) // t.Setenv would rule out parallel tests, and none reads this

	heard := make(chan struct{})
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		const chunk = `data: {"choices": [{"delta": {"content": %q}, "finish_reason": %q}]}` + "\n\n"
		fmt.Fprintf(w, chunk, "Thé key is "+key[:9], "")
		w.(http.Flusher).Flush()
		select {
		case <-heard:
		case <-r.Context().Done():
		}
		fmt.Fprintf(w, chunk+"data: [DONE]\n\n", key[9:]+", I hear.", "stop")
	}))
	t.Cleanup(model.Close)

	events := g.follow("")
	g.post("/runs", `{"rules": `+g.work(modelTeam(&llmtest.Server{URL: model.URL}, keyEnv))+`, "entry": {"text": "Say it."}}`)
	whole := ""
	for _, want := range []string{"Thé key is ", "[redacted], I hear."} {
		name, piece := events.next()
		for name != "text" {
			name, piece = events.next()
		}
		piece.has("text", want).has("call", "c1").has("role", "writer").has("offset", strconv.Itoa(len(whole)))
		if whole == "" {
			close(heard)
		}
		whole += want
		piece.has("end", strconv.Itoa(len(whole)))
	}
}
