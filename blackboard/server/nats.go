package server

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// connect joins the user's NATS server, or starts one.
func (s *Server) connect(o Options) (err error) {
	s.address = wire.Address{URL: o.Server, Space: s.store.Space()}
	if s.address.Credentials, err = wire.Credentials(o.Credentials).Resolve(); err != nil {
		return bb.ErrInvalid.With("%v", err)
	}
	options := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), s.address.FastFailover}
	if o.Server == "" {
		embedded, err := s.startEmbedded(o)
		if err != nil {
			return err
		}
		options = append(options, nats.InProcessServer(embedded))
	}
	if s.conn, err = s.address.Dial(options...); err != nil {
		return fmt.Errorf("connect to NATS at %s: %w", s.address, err)
	}
	s.onClose(func() error { s.conn.Close(); return nil })
	if o.Server != "" && o.Replicas == 0 && wire.Taken(s.conn, s.address.Space) {
		return fmt.Errorf("another coordinator already serves space %s at %s; stop it, or pick another space", s.address.Space, s.address)
	}
	return nil
}

func (s *Server) startEmbedded(o Options) (*natsd.Server, error) {
	listen, err := net.ResolveTCPAddr("tcp", cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, bb.ErrInvalid.With("cannot listen on %q: %v; give a host and a port, as in 127.0.0.1:4222", o.Listen, err)
	}
	if s.address.Token, err = loadOrCreateToken(o.Dir); err != nil {
		return nil, fmt.Errorf("keep the coordinator's token: %w", err)
	}
	options := &natsd.Options{Port: cmp.Or(listen.Port, natsd.RANDOM_PORT), Authorization: s.address.Token, NoSigs: true, NoSystemAccount: true}
	if listen.IP != nil {
		options.Host = listen.IP.String()
	}
	if options.TLSConfig, err = s.ownTLS(); err != nil {
		return nil, err
	}
	if options.TLSConfig == nil && !listen.IP.IsLoopback() {
		s.log.Warn("listening beyond this machine without TLS, so the token and the board can be overheard")
	}
	embedded, err := natsd.NewServer(options)
	if err != nil {
		return nil, err
	}
	log := natsLog{s.log.Named("nats").Sugar(), make(chan error, 1)}
	embedded.SetLogger(log, false, false)
	embedded.Start()
	s.onClose(func() error { embedded.Shutdown(); embedded.WaitForShutdown(); return nil })
	select {
	case err := <-log.fatal:
		return nil, err
	default:
	}
	s.address.URL = embedded.ClientURL()
	return embedded, nil
}

// ownTLS returns what the embedded server presents, if anything. Clients on this
// machine reach it by an address that its certificate need not name, so they are
// told to trust that very certificate.
func (s *Server) ownTLS() (*tls.Config, error) {
	own := wire.Credentials{Cert: s.address.Credentials.Cert, Key: s.address.Credentials.Key}
	s.address.Credentials = wire.Credentials{CA: own.Cert}
	config, err := own.TLS()
	if config == nil {
		return nil, err
	}
	switch leaf := config.Certificates[0].Leaf; {
	case len(leaf.DNSNames) > 0:
		s.address.ServerName = strings.Replace(leaf.DNSNames[0], "*", "any", 1)
	case len(leaf.IPAddresses) > 0:
		s.address.ServerName = leaf.IPAddresses[0].String()
	default:
		return nil, bb.ErrInvalid.With("the TLS certificate %s names no host; it needs a subjectAltName", own.Cert)
	}
	return config, nil
}

// loadOrCreateToken keeps one token for a folder, so that remote agents can still connect
// after a restart.
func loadOrCreateToken(dir string) (string, error) {
	path := filepath.Join(dir, wire.TokenFile)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if token := strings.TrimSpace(string(data)); token != "" {
		return token, nil
	}
	token := rand.Text()
	return token, os.WriteFile(path, []byte(token+"\n"), 0o600)
}

// natsLog sends the embedded server's log to zap, and keeps its reason for not starting.
type natsLog struct {
	*zap.SugaredLogger
	fatal chan error
}

func (l natsLog) Noticef(format string, args ...any) { l.Debugf(format, args...) }
func (l natsLog) Tracef(format string, args ...any)  { l.Debugf(format, args...) }

func (l natsLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf("start NATS: "+format, args...):
	default:
	}
}
