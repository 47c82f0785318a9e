package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// codeLife bounds the worth of a sign-in link that ends up in a log or a history.
const codeLife = time.Hour

// SignInURL returns a link that signs a browser in. It holds a passing code, never
// the token, and holds it in the fragment, which browsers do not send.
func (s *Server) SignInURL() string {
	return s.URL() + "/#token=" + s.code(time.Now().Add(codeLife))
}

func (s *Server) code(expires time.Time) string {
	stamp := strconv.FormatInt(expires.Unix(), 36)
	return stamp + "." + s.sign("code "+stamp)
}

func (s *Server) validCode(code string) bool {
	stamp, _, _ := strings.Cut(code, ".")
	seconds, _ := strconv.ParseInt(stamp, 36, 64) // zero has long expired
	expires := time.Unix(seconds, 0)
	return same(code, s.code(expires)) && time.Now().Before(expires)
}

// cookie is named for the port, because browsers share cookies among a host's
// ports. For the same reason it is not the token, which opens NATS as well.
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
	if given := bearer(r); !same(given, s.options.Token) && !s.validCode(given) {
		refuse(w, errUnauthorized.With("that token is wrong, or the link is over an hour old; coordinator ui prints a new one"))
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

// private admits only the token or the cookie.
func (s *Server) private(next http.Handler) http.Handler {
	session := s.cookie()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(session.Name)
		if !same(bearer(r), s.options.Token) && (err != nil || !same(cookie.Value, session.Value)) {
			refuse(w, errUnauthorized.With(`send "Authorization: Bearer TOKEN", with CHILPAN_TOKEN or else the file "token" in the coordinator's folder`))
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

// same compares secrets in constant time.
func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
