//go:build browser

package browser

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestAReplyStreamsInAsItIsWritten(t *testing.T) {
	pieces := make(chan string, 1)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case <-r.Context().Done():
				return
			case piece, more := <-pieces:
				if !more {
					fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
					return
				}
				fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", piece)
				w.(http.Flusher).Flush()
			}
		}
	}))
	t.Cleanup(model.Close)
	s := newSite(t)
	tab := s.open("")
	const team = "name: chat\nresult: answer\nroles: {poet: {when: {kind: goal}, task: Answer., writes: {kind: answer}}}"
	s.start(s.hire(team, model.URL+"/v1", agent.Options{}), "b", "Say something.")

	tab.click("td a", "Say something.")
	tab.sees(".node.leased", "poet")
	pieces <- "칠판 is Korean "
	tab.sees(".streaming", "칠판 is Korean")
	tab.click("h3 a", "c1")
	tab.sees("h1", "call c1")
	pieces <- "for blackboard."
	tab.sees(".streaming", "칠판 is Korean for blackboard.")
	close(pieces)
	tab.lacks(".streaming", "")
	tab.click(".crumbs a", "run")
	tab.sees(".answer", "칠판 is Korean for blackboard.")
}

func TestAPersonAnswersApprovesAndRefuses(t *testing.T) {
	s := newSite(t)
	shop := s.hire(shopTeam, llmtest.New(t, clerk).URL, agent.Options{})
	tab := s.open("inbox")
	result := func(run bb.EntryID, want string) {
		t.Helper()
		tab.lacks(".ask:not(.answered)", "")
		if e, err := s.board.Entry(t.Context(), s.await(run, bb.RunDone).Result); err != nil || !strings.Contains(e.Text, want) {
			t.Errorf("the result is %q (%v), want %q in it", e.Text, err, want)
		}
	}

	run := s.start(shop, "approved", "Refund order A-1.")
	tab.sees("form pre", `"order": "A-1"`)
	tab.sees("#waiting", "1")
	tab.click("button", "Approve")
	result(run, "42.5")

	// The answer to an escalation leads to a second ask of the same task.
	run = s.start(shop, "refused", "It arrived broken.")
	tab.sees("form", "does not say which order")
	tab.fill(openAsk+"textarea", "It is A-2.")
	tab.click("button", "Reply")
	tab.sees("form pre", `"order": "A-2"`)
	tab.fill(openAsk+"textarea", "Too late.")
	tab.click("button", "Refuse")
	result(run, "Too late.")

	// Half an answer outlasts the coming and going of another ask.
	newsroom := s.hire(editorTeam, "http://127.0.0.1:1")
	other := s.start(newsroom, "other", "First draft.")
	run = s.start(newsroom, "answered", "Second draft.")
	tab.sees("form", "Second draft.")
	tab.click("form:last-of-type textarea", "")
	tab.press("Publish ")
	_, err := s.board.Cancel(t.Context(), other)
	s.must(err)
	tab.sees(".answered", "First draft.")
	tab.press("it.")
	tab.click("button", "Reply")
	result(run, "Publish it.")
	tab.sees(".empty", "Nothing waits for you")
}

// paying starts a run of the shop, and returns the lease of its task in the middle of a refund.
func (s *site) paying() protocol.Lease {
	s.Helper()
	shop := s.hire(strings.Replace(shopTeam, "name: shop", "name: till", 1), "http://127.0.0.1:1")
	s.start(shop, "till", "Refund order A-7.")
	lease := s.lease(shop, "clerk")
	call := bb.Entry{Kind: bb.KindToolCall, Text: "refund", Data: []byte(`{"order":"A-7","amount":42.5}`), Tags: []string{strings.Repeat("5f0c", 8)}}
	_, err := protocol.Of(s.board).Note(s.Context(), lease.Fence, call)
	s.must(err)
	return lease
}

func TestAPersonSettlesACallThatMayHaveRun(t *testing.T) {
	s := newSite(t)
	tab := s.open("inbox")
	tab.excuse("status of 400")
	answered := func(lease protocol.Lease, want string) {
		t.Helper()
		tab.sees(".empty", "Nothing waits for you")
		var last bb.Entry
		for e, err := range s.board.Entries(t.Context(), bb.Filter{Run: lease.Task.Run}) {
			s.must(err)
			last = e
		}
		if got := last.Kind + " " + last.Content(); !strings.HasPrefix(got, want) {
			t.Errorf("the reply is %q, want %q", got, want)
		}
		_, err := s.board.Cancel(t.Context(), lease.Task.Run)
		s.must(err)
	}
	interrupted := func() protocol.Lease {
		t.Helper()
		lease := s.paying()
		s.must(protocol.Of(s.board).Release(t.Context(), lease.Fence))
		for _, fact := range []string{"may have run", `"order": "A-7"`, "5f0c5f0c", "its agent was stopped during the call"} {
			tab.sees(openAsk+".card", fact)
		}
		return lease
	}

	lease := interrupted()
	tab.fill(openAsk+"textarea", "No")
	tab.click("button", "It happened; give its outcome")
	tab.sees("form [role=status]", "say what happened")
	tab.fill(openAsk+"textarea", "No refund was made.")
	tab.click("button", "It happened; give its outcome")
	answered(lease, "tool_result No refund was made.")

	lease = interrupted()
	tab.click("button", "Run it now")
	answered(lease, `decision {"key":"`+strings.Repeat("5f0c", 8)+`","approved":true}`)

	// A cancelled run still leads to its ask, which cannot be approved.
	lease = s.paying()
	_, err := s.board.Cancel(t.Context(), lease.Task.Run)
	s.must(err)
	tab.visit("runs/", lease.Task.Run)
	tab.sees(".note", "1 tool call may have run")
	tab.sees("a.button", "Answer in the inbox")
	tab.click(".note a", "Answer in the inbox")
	tab.sees("form", "cancelled, so your reply is only recorded")
	tab.lacks("button", "Run it now")
	tab.click("button", "Do not run it")
	answered(lease, `decision {"key":"`+strings.Repeat("5f0c", 8)+`","approved":false}`)
}

func TestThePageOutlastsItsServer(t *testing.T) {
	s := newSite(t)
	rules, run := s.fanOut(2)
	tab := s.open("runs/", run)
	tab.excuse("status of 503", "net::ERR_") // A server that stops cuts off what it was answering.
	s.stopWeb()
	tab.sees("#trouble:not([hidden])", "Disconnected")
	tab.sees(".node.ready", "reader")

	s.read(rules, 2)
	s.serve(strings.TrimPrefix(s.web.URL(), "http://"))
	tab.sees(".node.ready", "reporter")
	tab.lacks("#trouble:not([hidden])", "")
}
