package llm_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/nettest"
)

func TestStoppedServerIsUnreachable(t *testing.T) {
	address := nettest.Refusing(t)
	_, err := connect(t, "http://me:hunter2@"+address+"/v1?key=hunter2", llm.Config{}).Send(t.Context(), hello)
	wantFailure(t, err, llm.Unreachable, "cannot reach http://"+address+"/v1: connection refused")
}

func TestTimeoutEndsASilentCall(t *testing.T) {
	server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if r.User() != "hello" {
			<-r.Context.Done()
		}
		return llmtest.Reply{Text: "hi", NoUsage: true}
	})
	// With a connection already open, a slow machine cannot time out in dialling.
	if _, err := connect(t, server.URL, llm.Config{NoStream: true}).Send(t.Context(), hello); err != nil {
		t.Fatal(err)
	}
	_, err := connect(t, server.URL, llm.Config{Timeout: 200 * time.Millisecond}).Send(t.Context(), llm.Request{})
	wantFailure(t, err, llm.TimedOut, "within model.timeout")
}

func TestCancellingReturnsTheContextsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		cancel()
		<-r.Context.Done()
		return llmtest.Reply{}
	})
	if _, err := connect(t, server.URL, llm.Config{}).Send(ctx, hello); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want context.Canceled", err)
	}
}

func TestBrokenBodyKeepsWhatArrived(t *testing.T) {
	for status, class := range map[int]llm.Class{200: llm.Transient, 401: llm.Fatal} {
		broken := raw(status, `{"choi`)
		broken.Header = http.Header{"Content-Length": {"999"}}
		reply, err := send(t, llm.Config{}, broken)
		wantFailure(t, err, class, "")
		if string(reply.Raw) != `{"choi` {
			t.Errorf("Raw = %q", reply.Raw)
		}
	}
}

func TestReplySizeIsCapped(t *testing.T) {
	reply, err := send(t, llm.Config{}, raw(200, strings.Repeat("a", 17<<20)))
	wantFailure(t, err, llm.Transient, "over 16 MiB")
	if len(reply.Raw) > 64<<10 {
		t.Errorf("Raw holds %d bytes", len(reply.Raw))
	}
}

func TestQueryInTheBaseURLIsKept(t *testing.T) {
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.URL.String(); got != "/v1/chat/completions?tenant=a" {
			t.Errorf("URL = %s", got)
		}
		emit(w, says("hi"), stop)
	})
	if _, err := connect(t, url+"/v1?tenant=a", llm.Config{}).Send(t.Context(), hello); err != nil {
		t.Error(err)
	}
}

func TestPlainConnectionIsNotReusedAfterAStream(t *testing.T) {
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.Close {
			t.Error("the client means to use the connection again")
		}
		emit(w, says("hi"), stop, done)
	})
	if _, err := connect(t, url, llm.Config{}).Send(t.Context(), hello); err != nil {
		t.Error(err)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	_, err := send(t, llm.Config{}, llmtest.Reply{Status: 307, Header: http.Header{"Location": {"/v1/chat/completions"}}})
	wantFailure(t, err, llm.Fatal, "redirects")
}
