//go:build browser

package browser

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// A proxy stands between the browser and the inspector's server, so that a test can delay and lose requests.
type proxy struct {
	*httptest.Server
	next    http.Handler
	handler atomic.Pointer[http.HandlerFunc]
}

// behindProxy must be called before any tab is opened.
func (s *site) behindProxy() *proxy {
	target, err := url.Parse(s.web.URL())
	s.must(err)
	next := httputil.NewSingleHostReverseProxy(target)
	next.ErrorLog = log.New(io.Discard, "", 0) // A tab that closes cuts its stream.
	p := &proxy{next: next}
	p.pass()
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*p.handler.Load())(w, r) }))
	s.Cleanup(func() { p.CloseClientConnections(); p.Close() })
	s.proxy = p
	return p
}

func (p *proxy) pass() { p.intercept("", nil) }

// intercept gives the requests of one method to handle, and passes the others on.
func (p *proxy) intercept(method string, handle http.HandlerFunc) {
	p.handler.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method {
			handle(w, r)
		} else {
			p.next.ServeHTTP(w, r)
		}
	})))
}

// hold keeps the requests of one method waiting until release is called.
func (p *proxy) hold(method string) (release func()) {
	released := make(chan struct{})
	p.intercept(method, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
			p.next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	return func() { close(released) }
}

// loseWrites cuts the connection of each write, before the server has it or after.
func (p *proxy) loseWrites(delivered bool) {
	p.intercept("POST", func(_ http.ResponseWriter, r *http.Request) { p.lose(r, delivered) })
}

func (p *proxy) lose(r *http.Request, delivered bool) {
	if delivered {
		p.next.ServeHTTP(httptest.NewRecorder(), r)
	}
	panic(http.ErrAbortHandler)
}
