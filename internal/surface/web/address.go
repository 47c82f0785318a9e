package web

import (
	"context"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"
)

const (
	// addressFile is where programs on this machine find a server.
	addressFile    = "http.json"
	advertiseEvery = time.Second
)

type address struct {
	URL string `json:"url"`
}

// advertise keeps a live URL in the address file until ctx ends. Several servers may
// share a folder, so this one writes its own whenever the one named there has gone.
func (s *Server) advertise(ctx context.Context) {
	if s.options.Dir == "" {
		return
	}
	for {
		select {
		case <-time.After(advertiseEvery):
			if named := s.advertised(); named != s.URL() && !isListening(named) {
				s.publish()
			}
		case <-ctx.Done():
			if s.advertised() == s.URL() {
				_ = os.Remove(s.addressPath()) // clients cope with a stale one
			}
			return
		}
	}
}

func (s *Server) addressPath() string { return filepath.Join(s.options.Dir, addressFile) }

// publish writes the address file. The folder may be missing if --server was given,
// so a failure is only logged.
func (s *Server) publish() {
	data, _ := json.Marshal(address{s.URL()})
	if err := os.WriteFile(s.addressPath(), append(data, '\n'), 0o600); err != nil {
		s.options.Logger.Debug("cannot leave the HTTP address in the folder", zap.Error(err))
	}
}

// advertised returns the URL in the address file, or "" if it is missing or half written.
func (s *Server) advertised() string {
	var a address
	data, _ := os.ReadFile(s.addressPath())
	_ = json.Unmarshal(data, &a)
	return a.URL
}

func isListening(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	conn, err := net.DialTimeout("tcp", u.Host, advertiseEvery)
	return err == nil && conn.Close() == nil
}
