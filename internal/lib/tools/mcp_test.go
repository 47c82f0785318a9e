//go:build unix

package tools

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A request is what the scripted servers read of a message.
type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments json.RawMessage
	}
}

// reply answers the handshake, and gives a call its arguments as its result.
func (r request) reply() string {
	body := `"error":{"code":-32601,"message":"no such method"}`
	switch r.Method {
	case "initialize":
		body = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"test"}}`
	case "tools/list":
		body = `"result":{"tools":[]}`
	case "tools/call":
		body = `"result":` + string(r.Params.Arguments)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, r.ID, body)
}

const done = `{"content":[{"type":"text","text":"done"}]}`

func newServer(t *testing.T, config ServerConfig) *Server {
	config.Timeout = time.Minute
	s := NewServer(config)
	t.Cleanup(s.Close)
	return s
}

// wantCall calls a tool, and checks the class of the outcome and its text.
func wantCall(t *testing.T, s *Server, tool, kind string, texts ...string) {
	t.Helper()
	output, err := s.Call(t.Context(), tool, json.RawMessage(done), nil)
	if err != nil {
		output = err.Error()
	}
	if kindOf(err) != kind {
		t.Errorf("%s: got %s (%s), want %s", tool, kindOf(err), output, kind)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%s: got %q, want %q in it", tool, output, text)
		}
	}
}

// A remote is a server over HTTP whose calls a test scripts.
type remote struct {
	*httptest.Server
	client          *Server
	sessions, calls atomic.Int32
}

// newRemote gives script every request after the handshake. It returns false for the usual reply.
func newRemote(t *testing.T, script func(http.ResponseWriter, *http.Request, request) bool) *remote {
	s := &remote{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message request
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &message) // only a POST has one
		w.Header().Set("Content-Type", "application/json")
		switch message.Method {
		case "initialize":
			w.Header().Set("Mcp-Session-Id", fmt.Sprint(s.sessions.Add(1)))
		case "tools/call":
			s.calls.Add(1)
		}
		scripted := message.Method == "tools/call" || message.Method == "notifications/cancelled" || r.Method == http.MethodGet
		if handled := scripted && script(w, r, message); !handled && message.ID != nil {
			fmt.Fprint(w, message.reply())
		}
	}))
	t.Cleanup(s.Close)
	s.client = newServer(t, ServerConfig{URL: s.URL})
	return s
}

// holdCall returns a remote with one call in flight. That call must succeed once the test is over.
func holdCall(t *testing.T, script func(http.ResponseWriter, *http.Request, request) bool) *remote {
	arrived, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	s := newRemote(t, func(w http.ResponseWriter, r *http.Request, message request) bool {
		if message.Params.Name == "held" {
			close(arrived)
			<-release
			return false
		}
		return message.Params.Name != "plain" && script(w, r, message)
	})
	go func() {
		_, err := s.client.Call(context.Background(), "held", json.RawMessage(done), nil)
		ended <- err
	}()
	<-arrived
	s.calls.Store(0)
	t.Cleanup(func() {
		close(release)
		if err := <-ended; err != nil {
			t.Errorf("the other call in flight: %v", err)
		}
	})
	return s
}

func (s *remote) wantCalls(t *testing.T, want int32) {
	t.Helper()
	if got := s.calls.Load(); got != want {
		t.Errorf("the call was sent %d times, want %d", got, want)
	}
}

func TestStatusOfACall(t *testing.T) {
	for _, c := range []struct {
		status int
		want   string
		sent   int32
	}{
		{400, "not started", 1},
		{401, "not started", 1},
		{404, "not started", 2}, // once more, in a new session
		{429, "not started", 1},
		{501, "not started", 1},
		{503, "not started", 1},
		{500, "unknown", 1},
		{502, "unknown", 1},
		{504, "unknown", 1},
		{524, "unknown", 1},
	} {
		t.Run(fmt.Sprint(c.status), func(t *testing.T) {
			s := holdCall(t, func(w http.ResponseWriter, _ *http.Request, message request) bool {
				w.WriteHeader(c.status)
				if message.Params.Name == "with body" {
					fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"not today"}}`, message.ID)
				} else {
					fmt.Fprint(w, `{"error":{"message":"from a proxy"}}`)
				}
				return true
			})
			status := fmt.Sprint("HTTP ", c.status)
			wantCall(t, s.client, "bare", c.want, status)
			wantCall(t, s.client, "with body", c.want, status, "not today")
			s.wantCalls(t, 2*c.sent)
			wantCall(t, s.client, "plain", "ok", "done")
		})
	}
}

func TestErrorThatTheServerAnswersWithIsAFailure(t *testing.T) {
	s := holdCall(t, func(w http.ResponseWriter, _ *http.Request, message request) bool {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no such tool"}}`, message.ID)
		return true
	})
	wantCall(t, s.client, "act", "failed", "no such tool")
	s.wantCalls(t, 1)
}

func TestTimeOutThatAProxyAnswersWithIsUnknown(t *testing.T) {
	s := holdCall(t, func(w http.ResponseWriter, _ *http.Request, message request) bool {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32001,"message":"Request timed out"}}`, message.ID)
		return true
	})
	wantCall(t, s.client, "act", "unknown", "Request timed out")
}

func TestConcurrentCallsGetTheirOwnResults(t *testing.T) {
	for name, s := range map[string]*Server{
		"stdio": newLocal(t),
		"HTTP":  newRemote(t, func(http.ResponseWriter, *http.Request, request) bool { return false }).client,
	} {
		var wg sync.WaitGroup
		for i := range 16 {
			wg.Go(func() {
				want := strings.Repeat(fmt.Sprintf("\t%d\n", i), 20_000) // more than a pipe holds
				result := fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, encode(want))
				if got, err := s.Call(t.Context(), "echo", json.RawMessage(result), nil); got != want || err != nil {
					t.Errorf("%s, call %d: got %.20q, %v", name, i, got, err)
				}
			})
		}
		wg.Wait()
	}
}

func TestForgottenSessionIsReplaced(t *testing.T) {
	s := newRemote(t, func(w http.ResponseWriter, r *http.Request, _ request) bool {
		forgotten := r.Header.Get("Mcp-Session-Id") == "1"
		if forgotten {
			http.NotFound(w, r)
		}
		return forgotten
	})
	wantCall(t, s.client, "act", "ok", "done")
}

func TestServerThatCannotBeReached(t *testing.T) {
	s := newRemote(t, func(http.ResponseWriter, *http.Request, request) bool { return false })
	wantCall(t, s.client, "act", "ok")
	s.Close()
	wantCall(t, s.client, "in a session", "not started", "refused")
	wantCall(t, s.client, "with no session", "not started", "refused")
}

func TestDroppedConnection(t *testing.T) {
	s := holdCall(t, func(http.ResponseWriter, *http.Request, request) bool { panic(http.ErrAbortHandler) })
	wantCall(t, s.client, "act", "unknown")
	s.wantCalls(t, 1)
}

func TestRedirectedCallCanBeTurnedAway(t *testing.T) {
	s := newRemote(t, func(w http.ResponseWriter, r *http.Request, message request) bool {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		} else {
			w.WriteHeader(map[string]int{"refused": 429, "lost": 502}[message.Params.Name])
		}
		return true
	})
	wantCall(t, s.client, "refused", "not started", "HTTP 429")
	wantCall(t, s.client, "lost", "unknown", "HTTP 502")
}

func TestRefusedResumeIsUnknown(t *testing.T) {
	for _, status := range []int{401, 404, 429, 500} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			s := holdCall(t, func(w http.ResponseWriter, _ *http.Request, message request) bool {
				if message.Method == "tools/call" {
					w.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\n")
				} else {
					w.WriteHeader(status)
					fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no"}}`)
				}
				return true
			})
			wantCall(t, s.client, "act", "unknown", fmt.Sprint("HTTP ", status))
			s.wantCalls(t, 1)
		})
	}
}

func TestInterruptedCallIsUnknownThoughItsCancellationIsRefused(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	refused := make(chan struct{})
	s := holdCall(t, func(w http.ResponseWriter, r *http.Request, message request) bool {
		if message.Method == "tools/call" {
			cancel()
			<-r.Context().Done()
		} else {
			w.WriteHeader(http.StatusUnauthorized)
			close(refused)
		}
		return true
	})
	if _, err := s.client.Call(ctx, "act", json.RawMessage(done), nil); kindOf(err) != "unknown" {
		t.Errorf("got %s: %v", kindOf(err), err)
	}
	<-refused
	wantCall(t, s.client, "plain", "ok")
}

func TestStructuredContent(t *testing.T) {
	s := newRemote(t, func(http.ResponseWriter, *http.Request, request) bool { return false })
	for _, c := range []struct{ text, structured, want string }{ // no want means the text alone
		{"", `{"id":9007199254740993}`, `{"id":9007199254740993}`},
		{"  Found.\n", `{"id":12345678901234567890123}`, "  Found.\n\n" + `{"id":12345678901234567890123}`},
		{`{"id":9007199254740992}`, `{"id":9007199254740993}`, `{"id":9007199254740992}` + "\n" + `{"id":9007199254740993}`},
		{"a", `{"result":"a","more":1}`, "a\n" + `{"more":1,"result":"a"}`},
		{"3 items", `{"result":3}`, "3 items\n" + `{"result":3}`},
		{"{\n \"b\": 1.0, \"a\": \"\\u00e9\"\n}", `{"a":"é","b":1}`, ""},
		{" a\n", `{"content":" a\n"}`, ""},
		{"12", `{"result":"12"}`, ""},
		{"[1, 2]", `{"result":[1,2]}`, ""},
		{"a", `null`, ""},
	} {
		content := "[]"
		if c.text != "" {
			content = fmt.Sprintf(`[{"type":"text","text":%s}]`, encode(c.text))
		}
		for isError, wantErr := range map[bool]string{false: "<nil>", true: "the server reported an error"} {
			result := fmt.Sprintf(`{"content":%s,"structuredContent":%s,"isError":%t}`, content, c.structured, isError)
			output, err := s.client.Call(t.Context(), "echo", json.RawMessage(result), nil)
			if want := cmp.Or(c.want, c.text); output != want || fmt.Sprint(err) != wantErr {
				t.Errorf("%s: got %q, %v; want %q, %s", result, output, err, want, wantErr)
			}
		}
	}
}

// serveStdio, as its argument, makes the test binary a server that prints more than its messages.
const serveStdio = "serve-stdio"

func init() {
	if len(os.Args) != 2 || os.Args[1] != serveStdio {
		return
	}
	fmt.Print("Test server 1.0\n\n[info] ready\n")
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, maxOutput)
	for lines.Scan() {
		var message request
		if json.Unmarshal(lines.Bytes(), &message) != nil || message.ID == nil {
			continue
		}
		fmt.Printf(`{"level":"info","id":%s,"method":%q}`+"\n", message.ID, message.Method)
		switch message.Params.Name {
		case "die":
			fmt.Print("giving up")
			fmt.Fprint(os.Stderr, "out of memory")
			os.Exit(3)
		case "long text":
			fmt.Println(strings.Repeat("x", maxOutput+1))
		case "long message":
			fmt.Println("{" + strings.Repeat(" ", maxOutput))
		case "close input":
			os.Stdin.Close()
			fmt.Println(message.reply())
			time.Sleep(time.Hour) // until it is killed
		case "stop reading":
			fmt.Println(message.reply())
			time.Sleep(time.Hour)
		}
		fmt.Print(message.reply(), "\r\n")
	}
	os.Exit(0)
}

func newLocal(t *testing.T) *Server {
	t.Parallel()
	return newServer(t, ServerConfig{Program: Program{Argv: []string{os.Args[0], serveStdio}, Env: []string{"GORACE=atexit_sleep_ms=0"}}})
}

func TestLinesThatAreNoMessagesAreSkipped(t *testing.T) {
	s := newLocal(t)
	wantCall(t, s, "act", "ok", "done")
	wantCall(t, s, "die", "unknown", "exit status 3", "out of memory", "Test server 1.0", `"level":"info"`, "giving up")
	wantCall(t, s, "long text", "ok", "done")
	wantCall(t, s, "long message", "unknown", "more than the limit")
}

func TestServerThatFailsToStartIsQuoted(t *testing.T) {
	s := newServer(t, ServerConfig{Program: shell("echo usage: serve DIR; echo no folder >&2; exit 1")})
	wantCall(t, s, "act", "not started", "usage: serve DIR", "no folder")
}

func TestCallThatCannotBeWrittenGoesToANewServer(t *testing.T) {
	s := newLocal(t)
	wantCall(t, s, "close input", "ok")
	wantCall(t, s, "act", "ok", "done")
}

func TestCallToAServerThatStoppedReadingTimesOut(t *testing.T) {
	s := newLocal(t)
	wantCall(t, s, "stop reading", "ok")
	s.session.address.Timeout = 500 * time.Millisecond
	_, err := s.Call(t.Context(), "act", encode(Arguments{"text": strings.Repeat("x", 128<<10)}), nil)
	if err == nil || !strings.Contains(err.Error(), "past its timeout") {
		t.Errorf("got %v, want a timeout", err)
	}
}
