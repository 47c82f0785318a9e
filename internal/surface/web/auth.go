package web

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// An endpoint may need one of these in place of a right.
const (
	anyToken bb.Right = "any token"
	noToken  bb.Right = "no token"
)

// protect admits to an endpoint the bearers of a token that has its right. Their request
// has the bearer in its context, and ends when the token does.
func (s *Server) protect(e endpoint) http.Handler {
	if e.needs == noToken {
		return e.handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, bearer := r.Context(), protocol.Owner()
		hash, err := s.credential(r)
		if err == nil && hash != "" {
			var stop func()
			ctx, stop = s.tokens.While(ctx, hash)
			defer stop()
			if bearer, err = protocol.Of(s.board).Bearer(ctx, hash); err == nil {
				err = e.allows(bearer.Token)
			}
		}
		if err != nil {
			refuse(w, r, whyEnded(ctx, err))
			return
		}
		e.handler.ServeHTTP(w, r.WithContext(protocol.WithBearer(ctx, bearer)))
	})
}

func (e endpoint) allows(t bb.Token) error {
	switch {
	case e.needs == "":
		return bb.ErrForbidden.With("this route is open only to the folder's own token")
	case e.needs != anyToken && !t.May(e.needs):
		return protocol.LacksRight(t, e.needs)
	}
	return nil
}

// whyEnded returns err, unless the request was cut off because its token ended.
func whyEnded(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, bb.ErrUnauthorized) {
		return cause
	}
	return err
}

// credential returns the hash of the created token that a request presents, or that its cookie
// stands for. It is empty for the folder's own token.
func (s *Server) credential(r *http.Request) (hash string, _ error) {
	switch given := presented(r); {
	case secretsEqual(given, s.options.Token):
		return "", nil
	case wire.IsSecret(given):
		return wire.HashSecret(given), nil
	}
	if cookie, err := r.Cookie(s.cookie("").Name); err == nil {
		if _, hash, _ := strings.Cut(cookie.Value, "."); secretsEqual(cookie.Value, s.cookie(hash).Value) {
			return hash, nil
		}
	}
	return "", bb.ErrUnauthorized.With(`send "Authorization: Bearer TOKEN", with a token from coordinator token create, ` +
		`or with CHILPAN_TOKEN or else the file "token" in the coordinator's folder`)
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

// cookie returns the session cookie that stands for the created token with that hash, or with none for the
// folder's own. Browsers share cookies among a host's ports, so its name has the port, and its value is no token.
func (s *Server) cookie(hash string) *http.Cookie {
	if hash != "" {
		hash = "." + hash
	}
	return &http.Cookie{
		Name: "chilpan_" + s.port, Value: s.sign("session "+s.port+hash) + hash, Path: apiRoot,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.options.Cert != "",
	}
}

func (s *Server) sign(purpose string) string {
	mac := hmac.New(sha256.New, []byte(s.options.Token))
	mac.Write([]byte(purpose))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	bearer, err := protocol.Owner(), error(nil)
	switch given := presented(r); {
	case wire.IsSecret(given):
		bearer, err = protocol.Of(s.board).Bearer(r.Context(), wire.HashSecret(given))
	case !secretsEqual(given, s.options.Token) && !s.validCode(given):
		err = bb.ErrUnauthorized.With("that token is wrong, or the link is over an hour old; coordinator ui prints a new one")
	}
	if err != nil {
		writeError(w, err)
		return
	}
	http.SetCookie(w, s.cookie(bearer.Hash))
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) signOut(w http.ResponseWriter, _ *http.Request) {
	cookie := s.cookie("")
	cookie.Value, cookie.MaxAge = "", -1
	http.SetCookie(w, cookie)
	w.WriteHeader(http.StatusNoContent)
}

func presented(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// secretsEqual compares secrets in constant time.
func secretsEqual(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
