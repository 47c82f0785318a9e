package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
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

// Call runs a tool, and returns its result as text. An error is the tool's own
// or the server's, unless it matches [ErrUnknownOutcome].
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage, meta map[string]any) (string, error) {
	text, err := s.call(ctx, name, arguments, meta)
	if errors.Is(err, mcp.ErrSessionMissing) { // the server restarted, and did not run the call
		return s.call(ctx, name, arguments, meta)
	}
	return text, err
}

func (s *Server) call(ctx context.Context, name string, arguments json.RawMessage, meta map[string]any) (string, error) {
	sess, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.address.Timeout, timedOut(s.address.Timeout))
	defer cancel()
	result, err := sess.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments, Meta: meta})
	switch {
	case err == nil && result.IsError:
		return "", errors.New(s.address.redact(textOf(result)))
	case err == nil:
		return s.address.redact(textOf(result)), nil
	case ctx.Err() != nil:
		return "", unknownOutcome{context.Cause(ctx)}
	case isServerError(err):
		return "", sess.failure(err)
	}
	sess.retire()
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" || errors.Is(err, mcp.ErrSessionMissing) {
		return "", sess.failure(err)
	}
	return "", unknownOutcome{sess.failure(err)}
}

// isServerError reports whether the server sent err. The SDK uses the same type,
// with these codes, for its own connection errors.
func isServerError(err error) bool {
	const closing, rejectedByTransport = -32004, -32005
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code != closing && answer.Code != rejectedByTransport && !errors.Is(err, mcp.ErrSessionMissing)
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

// textOf returns a result's text, with a note in place of other content.
func textOf(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ResourceLink:
			parts = append(parts, c.URI)
		case *mcp.ImageContent:
			parts = append(parts, "(an image, not shown)")
		case *mcp.EmbeddedResource:
			if c.Resource != nil && c.Resource.Text != "" {
				parts = append(parts, c.Resource.Text)
			} else {
				parts = append(parts, "(a binary file, not shown)")
			}
		default:
			parts = append(parts, "(content that is not text, not shown)")
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		return string(encode(result.StructuredContent))
	}
	return strings.Join(parts, "\n")
}

// An ServerConfig says how to reach an MCP server: over the standard streams of a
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

	usable context.Context // ends once no new call should use it
	retire func()
}

// open connects and lists the tools. It adds its goroutines to wg.
func (a ServerConfig) open(ctx context.Context, wg *sync.WaitGroup) (*session, error) {
	s := &session{address: a}
	s.usable, s.retire = context.WithCancel(context.Background())
	running, kill := context.WithCancel(context.Background())
	transport, err := a.transport(running, &s.stderr)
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
		_ = s.Close() // it is of no more use, however it ends
		if started, ok := transport.(*mcp.CommandTransport); ok {
			_ = started.Command.Cancel() // for any children that it left
		}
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

func (a ServerConfig) transport(ctx context.Context, stderr *tailWriter) (mcp.Transport, error) {
	if a.URL == "" {
		cmd := a.Program.command(ctx)
		cmd.Stderr = stderr
		return &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second, MaxLineLength: maxOutput}, nil
	}
	client := &http.Client{}
	if a.KeyEnv != "" {
		key := os.Getenv(a.KeyEnv)
		if key == "" {
			return nil, fmt.Errorf("its key is missing; set %s", a.KeyEnv)
		}
		client.Transport = bearer(key) // the SDK follows no redirect to another origin
	}
	return &mcp.StreamableClientTransport{Endpoint: a.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: maxOutput}, nil
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

// failure names the server. Of a URL it shows only the host, as the rest may hold a key.
func (s *session) failure(err error) error {
	a, text := s.address, err.Error()
	if a.URL == "" {
		return a.Program.failure(redactedError{err, a.redact(text)}, &s.stderr)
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
