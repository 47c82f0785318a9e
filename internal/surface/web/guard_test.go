package web

import (
	"net/http"
	"strings"
	"testing"
	"time"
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
