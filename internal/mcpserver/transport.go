package mcpserver

import (
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	// maxMessageBytes leaves room for the largest entry, escaped.
	maxMessageBytes = 8 * bb.MaxEntryBytes
	// sessionless is the first version of the protocol that has no sessions over HTTP.
	sessionless = "2026-07-28"
	// forgetAfter frees the sessions of clients that left without a word.
	forgetAfter = 24 * time.Hour
)

// ServeStdio answers one assistant on the standard streams, until it closes its
// end or the server's context ends.
func (s *Server) ServeStdio() error {
	err := s.mcp.Run(s.life, &mcp.StdioTransport{MaxLineLength: maxMessageBytes})
	if s.life.Err() != nil {
		return nil
	}
	return err
}

// Handler speaks streamable HTTP. It checks no token, host or origin: whoever
// mounts it does.
func (s *Server) Handler() http.Handler {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: forgetAfter, MaxRequestBodyBytes: maxMessageBytes,
			PropagateRequestCancellation: true,
			DisableLocalhostProtection:   true, // it would refuse the names that --allow-host admits
		})
	}
	sessions, requests := handler(false), handler(true)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= sessionless {
			requests.ServeHTTP(w, r)
		} else {
			sessions.ServeHTTP(w, r)
		}
	})
}
