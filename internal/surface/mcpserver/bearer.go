package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A bearerServer answers the clients of one created token. Its sessions and leases are
// its own, so that no other token can use them, and they end when the token does.
type bearerServer struct {
	http.Handler
	idle *time.Timer // stops it
}

// Handler speaks streamable HTTP, for the bearer that [protocol.BearerOf] finds in each
// request. It checks no token, host or origin: whoever mounts it does.
func (s *Server) Handler() http.Handler {
	own := s.streamable()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if bearer := protocol.BearerOf(r.Context()); bearer.Hash == "" {
			own.ServeHTTP(w, r)
		} else if handler := s.handlerFor(bearer); handler != nil {
			handler.ServeHTTP(w, r)
		} else {
			http.Error(w, "the server is stopping", http.StatusServiceUnavailable)
		}
	})
}

// handlerFor returns nil if the server is stopping.
func (s *Server) handlerFor(bearer protocol.Bearer) http.Handler {
	idleFor := max(sessionTimeout, s.options.Hold)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return nil
	}
	if b := s.bearers[bearer.Hash]; b != nil {
		b.idle.Reset(idleFor)
		return b
	}
	o := s.options
	o.Board, o.Scope = cmp.Or(bearer.Board, o.Board), cmp.Or(o.Scope, bearer.Scope) // the coordinator refuses a scope that is not the token's
	valid, stop := s.tokens.While(s.lifetime, bearer.Hash)
	own := newServer(valid, s.board, o, s.teams, bearer)
	own.runner = s
	b := &bearerServer{own.streamable(), time.AfterFunc(idleFor, stop)}
	s.bearers[bearer.Hash] = b
	s.active.Go(func() {
		<-valid.Done()
		stop()
		s.mu.Lock()
		b.idle.Stop()
		delete(s.bearers, bearer.Hash)
		s.mu.Unlock()
		own.Close()
	})
	return b
}

// whyEnded returns the error of a call, or else why the server's token has ended, if it has.
func (s *Server) whyEnded(err error) error {
	if cause := context.Cause(s.lifetime); err != nil && errors.Is(cause, bb.ErrUnauthorized) {
		return cause
	}
	return err
}
