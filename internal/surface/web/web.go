// Package web serves the HTTP API and the inspector that uses it. It is a
// client of the board like any other. openapi.yaml is its contract.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// shutdownTimeout is how long requests under way may take once the server stops.
const shutdownTimeout = 5 * time.Second

// Options say where a server listens and whom it lets in.
type Options struct {
	// Addr is a host and a port. With no host it is loopback. Default: a free port there.
	Addr string
	// Token is the folder's own, which may do everything. Default: a random one, which
	// leaves [Server.SignInURL] and the board's created tokens as the only ways in.
	Token string
	// Hosts are further names that clients reach the server by. Any other name is
	// refused, since its owner could point it at this machine.
	Hosts []string
	// Cert and Key are PEM files. With them the server speaks only TLS.
	Cert, Key string
	// Dir, if set, is the coordinator's folder. The server leaves its URL there.
	Dir string
	// MCP, if set, answers at /mcp, behind the same guards as the API. [protocol.BearerOf] tells it whose request it has.
	MCP http.Handler

	Logger *zap.Logger
}

// A Server answers HTTP requests with a client of the board.
type Server struct {
	board    *bb.Client
	options  Options
	tokens   *protocol.TokenWatch
	listener net.Listener
	host     string // as Options.Addr gave it
	port     string
	copying  singleflight.Group // by the id of the rerun whose items are being copied
}

// Listen binds the address. Requests wait until [Server.Serve] is called.
func Listen(board *bb.Client, o Options) (*Server, error) {
	o.Token, o.Logger = cmp.Or(o.Token, rand.Text()), cmp.Or(o.Logger, zap.NewNop())
	if wire.IsSecret(o.Token) {
		return nil, bb.ErrInvalid.With("a created token cannot be the server's own, or it would lose its limits; unset CHILPAN_TOKEN for the server")
	}
	host, port, err := net.SplitHostPort(cmp.Or(o.Addr, ":0"))
	if err != nil {
		return nil, bb.ErrInvalid.With("cannot serve HTTP on %q; give a host and a port, as in 127.0.0.1:7420", o.Addr)
	}
	config, err := o.tls()
	if err != nil {
		return nil, err
	}
	s := &Server{board: board, options: o, tokens: protocol.Of(board).WatchTokens(), host: cmp.Or(host, "127.0.0.1")}
	if s.listener, err = net.Listen("tcp", net.JoinHostPort(s.host, port)); err != nil {
		return nil, fmt.Errorf("serve HTTP: %w", err)
	}
	bound := s.listener.Addr().(*net.TCPAddr)
	s.port = strconv.Itoa(bound.Port)
	if config != nil {
		s.listener = tls.NewListener(s.listener, config)
	} else if !bound.IP.IsLoopback() {
		o.Logger.Warn("serving HTTP beyond this machine without TLS, so the token and the board can be overheard")
	}
	if o.Dir != "" {
		s.publish()
	}
	return s, nil
}

func (o Options) tls() (*tls.Config, error) {
	if o.Cert == "" && o.Key == "" {
		return nil, nil
	}
	if o.Cert == "" || o.Key == "" {
		return nil, bb.ErrInvalid.With("TLS needs both a certificate and its key")
	}
	pair, err := tls.LoadX509KeyPair(o.Cert, o.Key)
	if err != nil {
		return nil, bb.ErrInvalid.With("cannot use the TLS certificate %s and key %s: %v", o.Cert, o.Key, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}, nil
}

// URL is where the server can be reached from this machine.
func (s *Server) URL() string {
	scheme, host := "http", s.host
	if s.options.Cert != "" {
		scheme = "https"
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return scheme + "://" + net.JoinHostPort(host, s.port)
}

// Serve answers requests until ctx ends. That also ends event streams and long polls for a lease.
func (s *Server) Serve(ctx context.Context) error {
	var advertising sync.WaitGroup
	defer advertising.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	advertising.Go(func() { s.advertise(ctx) })

	quiet, _ := zap.NewStdLogAt(s.options.Logger, zap.DebugLevel) // the level is valid
	server := &http.Server{
		Handler:           s.handler(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          quiet,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("serve HTTP: %w", err), server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // its listener is closed already
	}
	<-failed
	return nil
}
