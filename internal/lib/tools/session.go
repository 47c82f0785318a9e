package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An Address says how to reach an MCP server: over the standard streams of a
// Program, or by streamable HTTP at a URL.
type Address struct {
	Program Program
	URL     string
	KeyEnv  string        // names the variable that holds the URL's bearer token
	Timeout time.Duration // of one call
	Version string        // Chilpan's, which the server is told
}

// A session is one connection to a server.
type session struct {
	*mcp.ClientSession
	address Address
	tools   []Definition
	stderr  tail

	usable context.Context // ends once no new call should use it
	retire func()
}

// open connects and lists the tools. What it starts is waited for by ending.
func (a Address) open(ctx context.Context, ending *sync.WaitGroup) (*session, error) {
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
	ending.Go(func() {
		_ = s.Wait() // the calls that were under way report the cause
		s.retire()
	})
	ending.Go(func() {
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

func (a Address) transport(running context.Context, stderr *tail) (mcp.Transport, error) {
	if a.URL == "" {
		cmd := a.Program.Command(running)
		cmd.Stderr = stderr
		return &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second, MaxLineLength: MaxOutput}, nil
	}
	client := &http.Client{}
	if a.KeyEnv != "" {
		key := os.Getenv(a.KeyEnv)
		if key == "" {
			return nil, fmt.Errorf("its key is missing; set %s", a.KeyEnv)
		}
		client.Transport = bearer(key) // the SDK follows no redirect to another origin
	}
	return &mcp.StreamableClientTransport{Endpoint: a.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: MaxOutput}, nil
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
		return a.Program.failure(reworded{err, a.redact(text)}, &s.stderr)
	}
	u, invalid := url.Parse(a.URL)
	if invalid != nil {
		return errors.New("its URL is not valid")
	}
	if rest := u.RequestURI(); rest != "/" {
		text = strings.ReplaceAll(text, u.Host+rest, u.Host)
	}
	return reworded{err, u.Host + ": " + a.redact(text)}
}

func (a Address) redact(text string) string {
	return Program{Pass: []string{a.KeyEnv}}.Redact(a.Program.Redact(text))
}

type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }
