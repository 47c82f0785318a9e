package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/chatapi"
)

const apiRoot = "/api/v1"

// A route is one operation of openapi.yaml.
type route struct {
	method, path string
	params       string // the query parameters that it takes
	// handle returns what to send as JSON, or nil for no content.
	handle func(*request) (any, error)
}

const paging = " order cursor limit"

var routes = []route{
	{"GET", "/status", "", (*request).status},
	{"GET", "/events", "board run clip after records text", (*request).events},

	{"GET", "/boards", "", (*request).boards},
	{"GET", "/boards/{board}", "", (*request).oneBoard},
	{"POST", "/boards/{board}/attach", "", (*request).attach},

	{"GET", "/entries", "board run kind key scope history clip" + paging, (*request).entries},
	{"POST", "/entries", "", (*request).post},
	{"GET", "/entries/{id}", "", (*request).entry},
	{"POST", "/entries/{id}/retract", "", (*request).retract},
	{"POST", "/entries/{id}/correct", "", (*request).correct},
	{"POST", "/import", "", (*request).importBatch},
	{"GET", "/search", "board q kind scope role literal clip limit", (*request).search},
	{"POST", "/query", "", (*request).sql},
	{"POST", "/view", "", (*request).view},

	{"GET", "/runs", "board" + paging, (*request).runs},
	{"POST", "/runs", "", (*request).start},
	{"GET", "/runs/{id}", "", (*request).run},
	{"GET", "/runs/{id}/graph", "clip", (*request).graph},
	{"POST", "/runs/{id}/cancel", "", (*request).cancel},
	{"POST", "/runs/{id}/rerun", "", (*request).rerun},
	{"GET", "/stale", "board run cursor limit", (*request).stale},
	{"GET", "/rules/{digest}", "", (*request).rules},

	{"GET", "/tasks", "board run" + paging, (*request).tasks},
	{"GET", "/tasks/{id}", "", (*request).task},
	{"GET", "/calls", "board run" + paging, (*request).calls},
	{"GET", "/calls/{id}", "", (*request).receipt},

	{"GET", "/trace/{id}", "", (*request).trace},
	{"GET", "/entries/{id}/why", "role", (*request).why},
	{"GET", "/calls/{id}/entries/{entry}", "", (*request).whyNotSeen},

	{"GET", "/inbox", "board run", (*request).inbox},
	{"POST", "/tasks/{id}/reply", "", (*request).reply},
	{"POST", "/tasks/{id}/retry", "", (*request).retryTask},
	{"POST", "/runs/{id}/retry", "", (*request).retryRun},

	{"GET", "/queues", "", (*request).queues},
	{"GET", "/agents", "", (*request).agents},
	{"POST", "/agents", "", (*request).postAgent},
	{"POST", "/leases", "wait", (*request).lease},
	{"POST", "/leases/{id}/renew", "", (*request).renew},
	{"POST", "/leases/{id}/input", "", (*request).input},
	{"POST", "/leases/{id}/material", "", (*request).material},
	{"POST", "/leases/{id}/view", "", (*request).leaseView},
	{"POST", "/leases/{id}/finish", "", (*request).finish},
}

func (s *Server) handler() http.Handler {
	api := http.NewServeMux()
	for _, rt := range routes {
		api.Handle(rt.method+" "+apiRoot+rt.path, s.serve(rt))
	}
	api.HandleFunc("DELETE "+apiRoot+"/session", s.signOut)
	api.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { noRoute(api, w, r) })

	mux := http.NewServeMux()
	mux.HandleFunc("/", serveStatic)
	mux.Handle("/api/", s.requireAuth(api))
	mux.HandleFunc("GET "+apiRoot+"/openapi.yaml", serveOpenAPI)
	mux.HandleFunc("POST "+apiRoot+"/session", s.signIn)
	chat, root := chatapi.API{Board: s.board}, bb.Token{Can: []bb.Right{bb.RightAdmin}}
	mux.Handle("POST /v1/chat/completions", s.requireAuth(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { chat.Completions(w, r, root) })))
	mux.Handle("GET /v1/models", s.requireAuth(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { chat.Models(w, r, root) })))
	if s.options.MCP != nil {
		mux.Handle("/mcp", s.requireAuth(s.options.MCP))
	}
	return s.guard(mux)
}

// noRoute says, as JSON, whether the path or only the method is wrong.
func noRoute(api *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{"GET", "POST", "DELETE"} {
		if _, pattern := api.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		writeError(w, bb.ErrNotFound.With("there is no route %.80q; see %s/openapi.yaml", r.URL.Path, apiRoot))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeError(w, statusError{http.StatusMethodNotAllowed, "this route takes " + strings.Join(allowed, " or ") + ", not " + r.Method})
}

//go:embed static
var static embed.FS

//go:embed openapi.yaml
var openAPI []byte

// mediaTypes replaces the system's table, which may list scripts as plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// serveStatic serves the inspector's files. They hold no board data, so they need no
// token. The inspector's own routes are URL fragments, which never reach the server.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	file, err := static.ReadFile("static" + name)
	if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	if mediaType, known := mediaTypes[path.Ext(name)]; known {
		w.Header().Set("Content-Type", mediaType)
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(file)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file))
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // fails only if the client has gone
}
