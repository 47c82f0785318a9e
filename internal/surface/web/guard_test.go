package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const anonymous = "Authorization: "

func TestEveryRouteNeedsTheToken(t *testing.T) {
	g := newRig(t, Options{})
	for _, rt := range routes {
		g.do(401, rt.method+" "+rt.path, "", anonymous).has("error.code", "unauthorized")
	}
	g.do(401, "GET /boards", "", "Authorization: Bearer wrong")
	g.do(404, "GET //nothing.js", "", anonymous)

	policy := g.do(200, "GET //", "", anonymous).Header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestALinkSignsABrowserIn(t *testing.T) {
	g := newRig(t, Options{})
	address, code, _ := strings.Cut(g.server.SignInURL(), "/#token=")
	cookie := g.do(204, "POST /session", "", "Authorization: Bearer "+code).Cookies()[0]
	if !strings.HasPrefix(address, "http://127.0.0.1:") || strings.Contains(code+cookie.Value, testToken) {
		t.Errorf("the link is %s and the cookie %s", g.server.SignInURL(), cookie)
	}
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Name != "chilpan_"+g.server.port {
		t.Errorf("the cookie is %s", cookie)
	}
	g.do(200, "GET /boards", "", anonymous, "Cookie: "+cookie.Name+"="+cookie.Value)
	g.do(401, "GET /boards", "", anonymous, "Cookie: "+cookie.Name+"=guess")
	g.do(401, "GET /boards", "", "Authorization: Bearer "+code)

	expired := g.server.code(time.Now().Add(-time.Second))
	for _, wrong := range []string{"", "wrong", expired, "z" + expired} {
		g.do(401, "POST /session", "", "Authorization: Bearer "+wrong)
	}
}

// signIn returns the headers of a browser that has just signed in.
func (g *rig) signIn() []string {
	cookie := g.do(204, "POST /session", "").Cookies()[0]
	return []string{anonymous, "Cookie: " + cookie.Name + "=" + cookie.Value}
}

// statusAfterRestart asks a new server with the same port and coordinator, and with the given token.
func (g *rig) statusAfterRestart(token string, browser []string) (int, string) {
	s := &Server{board: g.board, options: Options{Token: token}, tokens: protocol.Of(g.board).WatchTokens(), port: g.server.port}
	r, w := httptest.NewRequestWithContext(g.ctx, "GET", g.server.URL()+apiRoot+"/status", nil), httptest.NewRecorder()
	r.Header.Set("Cookie", strings.TrimPrefix(browser[1], "Cookie: "))
	s.handler().ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func TestACookieThatAnotherPortReceivesIsUseless(t *testing.T) {
	g := newRig(t, Options{})
	const key = "Chilpan-Page-Key: 1-2-3-4"
	set := g.do(204, "POST /session", "", key).Cookies()[0]
	cookie := "Cookie: " + set.Name + "=" + set.Value
	g.do(200, "GET /boards", "", anonymous, cookie, key)
	g.do(401, "GET /boards", "", anonymous, cookie)
	g.do(401, "GET /boards", "", anonymous, cookie, key+"5")
	g.do(401, "GET /boards", "", anonymous, key)
}

func TestSigningOutEndsOneCookieForGood(t *testing.T) {
	g := newRig(t, Options{})
	leaving, staying := g.signIn(), g.signIn()
	events := g.follow("", leaving...)
	if cookie := g.do(204, "DELETE /session", "", leaving...).Cookies()[0]; cookie.MaxAge >= 0 {
		t.Errorf("the browser keeps %s", cookie)
	}
	if name, data := events.next(); name != "failure" || data.at("error.code") != "unauthorized" {
		t.Errorf("the stream went on with %s: %s", name, data.text)
	}
	g.do(401, "GET /status", "", leaving...).says("signed out; sign in again")
	g.do(200, "GET /status", "", staying...)
	for _, c := range []struct {
		token   string
		browser []string
		status  int
		says    string
	}{
		{testToken, leaving, 401, "signed out; sign in again"},
		{testToken, staying, 200, "seq"},
		{"another", staying, 401, "sign in again"},
	} {
		if status, text := g.statusAfterRestart(c.token, c.browser); status != c.status || !strings.Contains(text, c.says) {
			t.Errorf("after a restart: %d %s, want %d %s", status, text, c.status, c.says)
		}
	}
	g.ahead.Store(int64(sessionTTL))
	g.do(401, "GET /status", "", staying...).says("expired; sign in again")
}

func TestASignOutThatIsNotRecordedFails(t *testing.T) {
	g := newRig(t, Options{})
	browser := g.signIn()
	absent, err := bb.NewClient(bb.Options{Dir: t.TempDir(), Patience: time.Nanosecond})
	g.must(err)
	defer absent.Close()
	r, w := httptest.NewRequestWithContext(g.ctx, "DELETE", apiRoot+"/session", nil), httptest.NewRecorder()
	r.Header.Set("Cookie", strings.TrimPrefix(browser[1], "Cookie: "))
	(&Server{board: absent, options: g.server.options, port: g.server.port}).signOut(w, r)
	if w.Code != 503 || w.Header().Get("Set-Cookie") != "" {
		t.Errorf("got %d %v", w.Code, w.Header())
	}
}

func TestOtherOriginsAndHostsAreRefused(t *testing.T) {
	g := newRig(t, Options{Hosts: []string{"board.test"}})
	for header, status := range map[string]int{
		"Origin: " + g.server.URL():   200,
		"Origin: http://other.test":   403,
		"Origin: http://127.0.0.1:1":  403,
		"Origin: null":                403,
		"Sec-Fetch-Site: same-origin": 200,
		"Sec-Fetch-Site: same-site":   403,
		"Host: localhost:8080":        200,
		"Host: [::1]:8080":            200,
		"Host: BOARD.test":            200,
		"Host: other.test":            403,
		"Host: localhost.other.test":  403,
		"Host: 192.0.2.1":             403,
	} {
		g.do(status, "GET /boards", "", header)
		g.do(status, "GET //", "", header)
	}
	g.do(200, "GET //", "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate")
}
