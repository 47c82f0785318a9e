package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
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
			writeError(w, errForbidden.With("this server does not answer to the host %.80q; if that is its name, start it with --allow-host", host))
		case crossOrigin(r):
			writeError(w, errForbidden.With("requests from other origins are refused"))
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

// signInCodeTTL limits the harm of a sign-in link that leaks to a log or browser history.
const signInCodeTTL = time.Hour

// SignInURL returns a link that signs a browser in. It holds a short-lived code, never
// the token, and holds it in the fragment, which browsers do not send.
func (s *Server) SignInURL() string {
	return s.URL() + "/#token=" + s.code(time.Now().Add(signInCodeTTL))
}

func (s *Server) code(expires time.Time) string {
	stamp := strconv.FormatInt(expires.Unix(), 36)
	return stamp + "." + s.sign("code "+stamp)
}

func (s *Server) validCode(code string) bool {
	stamp, _, _ := strings.Cut(code, ".")
	seconds, _ := strconv.ParseInt(stamp, 36, 64) // zero has long expired
	expires := time.Unix(seconds, 0)
	return secretsEqual(code, s.code(expires)) && time.Now().Before(expires)
}

// cookie returns the session cookie. Browsers share cookies among a host's ports, so its
// name has the port, and its value is not the token, which also grants access to NATS.
func (s *Server) cookie() *http.Cookie {
	return &http.Cookie{
		Name: "chilpan_" + s.port, Value: s.sign("session " + s.port), Path: apiRoot,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.options.Cert != "",
	}
}

func (s *Server) sign(purpose string) string {
	mac := hmac.New(sha256.New, []byte(s.options.Token))
	mac.Write([]byte(purpose))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	if given := bearer(r); !secretsEqual(given, s.options.Token) && !s.validCode(given) {
		writeError(w, errUnauthorized.With("that token is wrong, or the link is over an hour old; coordinator ui prints a new one"))
		return
	}
	http.SetCookie(w, s.cookie())
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) signOut(w http.ResponseWriter, _ *http.Request) {
	cookie := s.cookie()
	cookie.Value, cookie.MaxAge = "", -1
	http.SetCookie(w, cookie)
	w.WriteHeader(http.StatusNoContent)
}

// requireAuth admits only the token or the cookie.
func (s *Server) requireAuth(next http.Handler) http.Handler {
	session := s.cookie()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(session.Name)
		if !secretsEqual(bearer(r), s.options.Token) && (err != nil || !secretsEqual(cookie.Value, session.Value)) {
			writeError(w, errUnauthorized.With(`send "Authorization: Bearer TOKEN", with CHILPAN_TOKEN or else the file "token" in the coordinator's folder`))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// secretsEqual compares secrets in constant time.
func secretsEqual(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
