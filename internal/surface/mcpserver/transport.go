package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	// maxMessageBytes leaves room for the largest entry, escaped.
	maxMessageBytes = 8 * bb.MaxEntryBytes
	// firstStatelessVersion is the first version of the protocol that has no sessions over HTTP.
	firstStatelessVersion = "2026-07-28"
	// sessionTimeout frees the sessions of clients that never closed them.
	sessionTimeout = 24 * time.Hour
)

// ServeStdio answers one assistant on the standard streams, until it closes its
// end or the server's context ends.
func (s *Server) ServeStdio() error {
	return s.serveStreams(os.Stdin, os.Stdout)
}

func (s *Server) serveStreams(in io.Reader, out io.WriteCloser) error {
	messages, sink := io.Pipe()
	go func() { sink.CloseWithError(s.copyMessages(sink, in)) }()
	err := s.mcp.Run(s.lifetime, &mcp.IOTransport{Reader: messages, Writer: out, MaxLineLength: -1}) // copyMessages enforces the limit
	if s.lifetime.Err() != nil {
		return nil
	}
	return err
}

// copyMessages copies only the lines that are JSON-RPC messages. On any other line the
// SDK would end the session, and the assistant would lose its tasks.
func (s *Server) copyMessages(messages io.Writer, in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		if !isMessage(line) {
			s.options.Logger.Warn("skipped a line of input that is not JSON-RPC", zap.String("line", fmt.Sprintf("%.80s", line)))
		} else if _, err := fmt.Fprintf(messages, "%s\n", line); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line of input is over %d MiB", maxMessageBytes>>20)
	}
	return lines.Err()
}

// isMessage also accepts a batch of messages, which older versions of the protocol allow.
func isMessage(line []byte) bool {
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		batch = []json.RawMessage{line}
	}
	return json.Valid(line) && !slices.ContainsFunc(batch, func(message json.RawMessage) bool {
		_, err := jsonrpc.DecodeMessage(message)
		return err != nil
	})
}

func (s *Server) streamable() http.Handler {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: sessionTimeout, MaxRequestBodyBytes: maxMessageBytes,
			PropagateRequestCancellation: true,
			DisableLocalhostProtection:   true, // it would refuse the names that --allow-host admits
		})
	}
	stateful, stateless := handler(false), handler(true)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= firstStatelessVersion {
			stateless.ServeHTTP(w, r)
		} else {
			stateful.ServeHTTP(w, r)
		}
	})
}
