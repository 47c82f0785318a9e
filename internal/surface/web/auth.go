package web

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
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
// has the bearer in its context, and ends when the token or its session does.
func (s *Server) protect(e endpoint) http.Handler {
	if e.needs == noToken {
		return e.handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := s.credential(r)
		if err != nil {
			refuse(w, r, err)
			return
		}
		var stop func()
		ctx, bearer := r.Context(), protocol.Owner()
		if c.isCookie() {
			ctx, stop = s.tokens.WhileSignedIn(ctx, c.session)
			defer stop()
			err = protocol.Of(s.board).CheckSession(ctx, c.session)
		}
		if err == nil && c.hash != "" {
			ctx, stop = s.tokens.While(ctx, c.hash)
			defer stop()
			if bearer, err = protocol.Of(s.board).Bearer(ctx, c.hash); err == nil {
				err = e.allows(bearer.Token)
			}
		}
		if err == nil {
			e.handler.ServeHTTP(w, r.WithContext(protocol.WithBearer(ctx, bearer)))
			return
		}
		if err = whyEnded(ctx, err); c.isCookie() && errors.Is(err, bb.ErrUnauthorized) {
			err = staleCookie(err.Error())
		}
		refuse(w, r, err)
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

// whyEnded returns err, unless the request was cut off because its token or session ended.
func whyEnded(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, bb.ErrUnauthorized) {
		return cause
	}
	return err
}

// A credential is what a request presents.
type credential struct {
	hash    string           // of a created token; empty for the folder's own
	session protocol.Session // if a cookie stands for that token
	pageKey string           // see pageKeyOf
}

func (c credential) isCookie() bool { return c.session.ID != "" }

func (s *Server) credential(r *http.Request) (credential, error) {
	switch given := presented(r); {
	case secretsEqual(given, s.options.Token):
		return credential{}, nil
	case wire.IsSecret(given):
		return credential{hash: wire.HashSecret(given)}, nil
	}
	if c, err := s.readCookie(r); !errors.Is(err, http.ErrNoCookie) {
		return c, err
	}
	return credential{}, bb.ErrUnauthorized.With(`send "Authorization: Bearer TOKEN", with a token from coordinator token create, ` +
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

// sessionTTL is how long a cookie lasts at most, and so how long the board remembers that it was signed out.
const sessionTTL = 30 * 24 * time.Hour

// cookie returns the cookie of a session. Browsers share cookies among a host's ports, so its name
// has the port, its value is no token, and it is good only with the page key that it was made for.
func (s *Server) cookie(c credential) *http.Cookie {
	fields := strings.Join([]string{c.session.ID, strconv.FormatInt(c.session.Expires.Unix(), 36), c.hash}, ".")
	return &http.Cookie{
		Name: s.cookieName(), Value: s.sign("session "+s.port+" "+fields+" "+c.pageKey) + "." + fields, Path: apiRoot,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.options.Cert != "",
	}
}

// pageKeyOf returns the random text that the inspector keeps in local storage and sends with each request. Unlike
// a cookie, that storage belongs to one port. An EventSource can set no header, so it gives the key in its URL.
func pageKeyOf(r *http.Request) string {
	return cmp.Or(r.Header.Get("Chilpan-Page-Key"), r.URL.Query().Get("page_key"))
}

func (s *Server) cookieName() string { return "chilpan_" + s.port }

// readCookie checks only that this server signed the cookie. The coordinator knows whether it has ended.
func (s *Server) readCookie(r *http.Request) (credential, error) {
	cookie, err := r.Cookie(s.cookieName())
	if err != nil {
		return credential{}, err
	}
	if fields := strings.Split(cookie.Value, "."); len(fields) == 4 {
		seconds, _ := strconv.ParseInt(fields[2], 36, 64) // after an error, the signature does not match
		c := credential{fields[3], protocol.Session{ID: fields[1], Expires: time.Unix(seconds, 0)}, pageKeyOf(r)}
		if secretsEqual(cookie.Value, s.cookie(c).Value) {
			return c, nil
		}
	}
	return credential{}, staleCookie("the folder's token has changed, another server set it, or its page key is missing")
}

func staleCookie(why string) error {
	return bb.ErrUnauthorized.With("this browser's cookie is no longer valid: %s; sign in again, with a token or a new link from coordinator ui", why)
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
	http.SetCookie(w, s.cookie(credential{bearer.Hash, protocol.Session{ID: rand.Text(), Expires: time.Now().Add(sessionTTL)}, pageKeyOf(r)}))
	w.WriteHeader(http.StatusNoContent)
}

// signOut leaves the browser its cookie if it cannot end it, so that it can try again.
func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	if c, err := s.readCookie(r); err == nil {
		// The request's own context ends with the session.
		if err := protocol.Of(s.board).SignOut(context.WithoutCancel(r.Context()), c.session); err != nil {
			writeError(w, err)
			return
		}
	}
	cookie := s.cookie(credential{})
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
