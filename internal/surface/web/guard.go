package web

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// securityHeaders go with every response. The policy allows no inline script or style
// and no other origin, so that text from the board can never run as code.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// guard keeps other sites from using a visitor's browser to reach the server.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch host := hostname(r.Host); {
		case !s.allowsHost(host, r):
			refuse(w, r, bb.ErrForbidden.With("this server does not answer to the host %.80q; if that is its name, start it with --allow-host", host))
		case crossOrigin(r):
			refuse(w, r, bb.ErrForbidden.With("requests from other origins are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func hostname(hostAndPort string) string { return (&url.URL{Host: hostAndPort}).Hostname() }

// allowsHost admits loopback, the address that was dialled, and the names that the server was given.
func (s *Server) allowsHost(host string, r *http.Request) bool {
	ip := net.ParseIP(host)
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ip.IsLoopback() || ok && local.IP.Equal(ip) {
		return true
	}
	return slices.ContainsFunc(append([]string{"localhost", s.host}, s.options.Hosts...), func(name string) bool {
		return strings.EqualFold(name, host) || strings.EqualFold(hostname(name), host)
	})
}

// crossOrigin reports whether a page of another origin made the request. Another port of
// the same host counts, although it shares our cookies. Following a link is allowed.
func crossOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		from, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(from.Host, r.Host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}
