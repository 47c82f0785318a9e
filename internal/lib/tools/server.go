package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Server is an MCP server. It is started, or connected to, when it is first
// needed, and again whenever it has gone. It is safe for concurrent use.
type Server struct {
	address Address
	turn    chan struct{} // held while session is read or replaced
	session *session
	ending  sync.WaitGroup
}

// A Definition is one tool of a server.
type Definition struct {
	Name, Description string
	Input             json.RawMessage // a JSON Schema
}

// NewServer starts nothing yet.
func NewServer(a Address) *Server { return &Server{address: a, turn: make(chan struct{}, 1)} }

// Tools lists what the server offered when it was last connected to.
func (s *Server) Tools(ctx context.Context) ([]Definition, error) {
	live, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	return live.tools, nil
}

// Call runs a tool, and returns its result as text. An error is the tool's own
// or the server's, unless it matches [ErrUnknownOutcome].
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage, meta map[string]any) (string, error) {
	text, err := s.call(ctx, name, arguments, meta)
	if errors.Is(err, mcp.ErrSessionMissing) { // it has restarted, and turned the call away
		return s.call(ctx, name, arguments, meta)
	}
	return text, err
}

func (s *Server) call(ctx context.Context, name string, arguments json.RawMessage, meta map[string]any) (string, error) {
	live, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.address.Timeout, timedOut(s.address.Timeout))
	defer cancel()
	result, err := live.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments, Meta: meta})
	switch {
	case err == nil && result.IsError:
		return "", errors.New(s.address.redact(textOf(result)))
	case err == nil:
		return s.address.redact(textOf(result)), nil
	case ctx.Err() != nil:
		return "", unknownOutcome{context.Cause(ctx)}
	case refused(err):
		return "", live.failure(err)
	}
	live.retire()
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" || errors.Is(err, mcp.ErrSessionMissing) {
		return "", live.failure(err)
	}
	return "", unknownOutcome{live.failure(err)}
}

// refused reports whether an error is the server's answer. The SDK gives its own
// troubles with the connection the same type, with these codes.
func refused(err error) bool {
	const closing, rejectedByTransport = -32004, -32005
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code != closing && answer.Code != rejectedByTransport && !errors.Is(err, mcp.ErrSessionMissing)
}

func (s *Server) connect(ctx context.Context) (*session, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s.session != nil && s.session.usable.Err() == nil {
		return s.session, nil
	}
	// A short timeout is meant for calls, and a first start may have to install things.
	patience := max(s.address.Timeout, time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it did not answer within %s", patience))
	defer cancel()
	fresh, err := s.address.open(ctx, &s.ending)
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
	s.ending.Wait()
}

// textOf keeps what a model can read, and names what it cannot.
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
