package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Server is an MCP server. It is started, or connected to, when it is first
// needed, and again whenever it has gone. It is safe for concurrent use.
type Server struct {
	address ServerConfig
	lock    chan struct{} // guards session; a channel, so waiting can be cancelled
	session *session
	wg      sync.WaitGroup
}

// A Definition is one tool of a server.
type Definition struct {
	Name, Description string
	Input             json.RawMessage // a JSON Schema
}

// NewServer does not start or connect to the server.
func NewServer(a ServerConfig) *Server { return &Server{address: a, lock: make(chan struct{}, 1)} }

// Tools lists what the server offered when it was last connected to.
func (s *Server) Tools(ctx context.Context) ([]Definition, error) {
	sess, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	return sess.tools, nil
}

// Call runs a tool, and returns its result as text, also when the tool reports an
// error. An error is the tool's own or the server's, unless it matches
// [ErrNotStarted] or [ErrUnknownOutcome].
//
// A call that may have begun is never sent again. One that did not begin because its
// session had ended, as after a server's restart, is tried once in a new session.
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage, meta map[string]any) (output string, err error) {
	for range 2 {
		sess, unreachable := s.connect(ctx)
		if unreachable != nil {
			return "", notStarted{unreachable}
		}
		output, err = sess.call(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments, Meta: meta})
		if _, again := errors.AsType[sessionGone](err); !again {
			break
		}
	}
	return output, err
}

// sessionGone is the error of a call that was not started because its session had
// ended. A new session may take it.
type sessionGone struct{ error }

func (g sessionGone) Unwrap() error { return g.error }

// A delivery is how a transport reports on one call. It travels in the call's context.
// The SDK's errors cannot say whether a call was sent, and may be those of another call.
type delivery struct {
	began atomic.Bool // the server may have begun the call
	abort context.CancelCauseFunc
}

type deliveryKey struct{}

// deliveryOf returns nil for a message that is part of no call.
func deliveryOf(ctx context.Context) *delivery {
	d, _ := ctx.Value(deliveryKey{}).(*delivery)
	return d
}

// isToolCall tells a call from what else is sent in its context, such as its cancellation.
func isToolCall(message jsonrpc.Message) bool {
	request, ok := message.(*jsonrpc.Request)
	return ok && request.Method == "tools/call"
}

func (s *session) call(ctx context.Context, params *mcp.CallToolParams) (string, error) {
	if !s.inUse.TryRLock() {
		return "", sessionGone{notStarted{s.failure(mcp.ErrConnectionClosed)}}
	}
	defer s.inUse.RUnlock()
	ctx, cancel := context.WithTimeoutCause(ctx, s.address.Timeout, timedOut(s.address.Timeout))
	defer cancel()
	var d delivery
	ctx, d.abort = context.WithCancelCause(context.WithValue(ctx, deliveryKey{}, &d))
	defer d.abort(nil)

	result, err := s.CallTool(ctx, params)
	if err != nil {
		return "", s.classify(ctx, err, d.began.Load())
	}
	if result.IsError {
		err = errors.New("the server reported an error")
	}
	return s.address.redact(textOf(result)), err
}

// codeTimedOut is the error of a proxy that stopped waiting for the server behind it.
const codeTimedOut = -32001

// classify says what became of a call that has no result, and retires the session if it is broken.
func (s *session) classify(ctx context.Context, err error, began bool) error {
	var failed, gone bool
	err = cmp.Or(context.Cause(ctx), err)
	if status, ok := errors.AsType[*statusError](err); ok {
		err = status
		gone = status.code == http.StatusNotFound && s.ID() != ""
		if gone || status.code == http.StatusBadRequest { // which some servers give for a session that they forgot
			s.retire()
		}
	} else if ctx.Err() == nil {
		if gone = !began || !isServerError(err); gone {
			s.retire()
		}
		failed = !gone && !errors.Is(err, &jsonrpc.Error{Code: codeTimedOut})
	}
	switch err = s.failure(err); {
	case !began && gone:
		return sessionGone{notStarted{err}}
	case !began:
		return notStarted{err}
	case failed:
		return err
	}
	return unknownOutcome{err}
}

// isServerError reports whether the server sent err. The SDK uses the same type,
// with these codes, for its own connection errors.
func isServerError(err error) bool {
	const closing, rejectedByTransport = -32004, -32005
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code != closing && answer.Code != rejectedByTransport
}

func (s *Server) connect(ctx context.Context) (*session, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s.session != nil && s.session.usable.Err() == nil {
		return s.session, nil
	}
	// A short timeout is meant for calls, and a first start may have to install things.
	timeout := max(s.address.Timeout, time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not answer within %s", timeout))
	defer cancel()
	fresh, err := s.address.open(ctx, &s.wg)
	if err == nil {
		s.session = fresh
	}
	return fresh, err
}

// Close ends the connection, and waits until a server that was started has gone.
// No call may be under way.
func (s *Server) Close() {
	if s.session != nil {
		s.session.retire()
	}
	s.wg.Wait()
}

// A ServerConfig says how to reach an MCP server: over the standard streams of a
// Program, or by streamable HTTP at a URL.
type ServerConfig struct {
	Program Program
	URL     string
	KeyEnv  string        // names the variable that holds the URL's bearer token
	Timeout time.Duration // of one call
	Version string        // Chilpan's, which the server is told
}

// A session is one connection to a server.
type session struct {
	*mcp.ClientSession
	address ServerConfig
	tools   []Definition
	stderr  tailWriter
	skipped tailWriter // the lines on stdout that were no messages

	usable context.Context // ends once no new call should use it
	retire func()
	inUse  sync.RWMutex // each call holds it for reading, so that closing waits for them
}

// open connects and lists the tools. It adds its goroutines to wg.
func (a ServerConfig) open(ctx context.Context, wg *sync.WaitGroup) (*session, error) {
	s := &session{address: a}
	s.usable, s.retire = context.WithCancel(context.Background())
	running, kill := context.WithCancel(context.Background())
	transport, err := s.transport(running)
	if err == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "chilpan", Version: a.Version}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
		s.ClientSession, err = client.Connect(ctx, transport, nil)
	}
	if err != nil {
		kill()
		return nil, s.failure(cmp.Or(context.Cause(ctx), err))
	}
	wg.Go(func() {
		_ = s.Wait() // the calls that were under way report the cause
		s.retire()
	})
	wg.Go(func() {
		defer kill()
		<-s.usable.Done()
		s.inUse.Lock()
		defer s.inUse.Unlock()
		_ = s.Close() // it is of no more use, however it ends
	})
	for tool, err := range s.Tools(ctx, nil) {
		if err != nil {
			s.retire()
			return nil, s.failure(cmp.Or(context.Cause(ctx), err))
		}
		s.tools = append(s.tools, Definition{tool.Name, tool.Description, encode(tool.InputSchema)})
	}
	return s, nil
}

// transport returns the way to the server. A server that it starts is killed when ctx ends.
func (s *session) transport(ctx context.Context) (mcp.Transport, error) {
	a := s.address
	if a.URL == "" {
		cmd := a.Program.command(ctx)
		cmd.Stderr = &s.stderr
		return &stdioTransport{cmd: cmd, skipped: &s.skipped}, nil
	}
	key := os.Getenv(a.KeyEnv)
	if a.KeyEnv != "" && key == "" {
		return nil, fmt.Errorf("its key is missing; set %s", a.KeyEnv)
	}
	client := &http.Client{Transport: httpTransport{key}}
	return &mcp.StreamableClientTransport{Endpoint: a.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: maxOutput}, nil
}

// failure names the server. Of a URL it shows only the host, as the rest may hold a key.
func (s *session) failure(err error) error {
	a, text := s.address, err.Error()
	if a.URL == "" {
		err = a.Program.failure(redactedError{err, a.redact(text)}, &s.stderr)
		if said := a.Program.lastWords(&s.skipped); said != "" {
			return fmt.Errorf("%w; on standard output: %s", err, said)
		}
		return err
	}
	u, invalid := url.Parse(a.URL)
	if invalid != nil {
		return errors.New("its URL is not valid")
	}
	if rest := u.RequestURI(); rest != "/" {
		text = strings.ReplaceAll(text, u.Host+rest, u.Host)
	}
	return redactedError{err, u.Host + ": " + a.redact(text)}
}

func (a ServerConfig) redact(text string) string {
	return Program{InheritEnv: []string{a.KeyEnv}}.Redact(a.Program.Redact(text))
}

type redactedError struct {
	cause error
	text  string
}

func (r redactedError) Error() string { return r.text }
func (r redactedError) Unwrap() error { return r.cause }
