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
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/surface/chatapi"
)

const apiRoot, chatRoot = "/api/v1", "/v1"

// A route is one operation of openapi.yaml.
type route struct {
	method, path string
	params       string   // the query parameters that it takes
	needs        bb.Right // as for an endpoint; the coordinator checks each request that it makes too
	// handle returns what to send as JSON, a stream, a download, or nil for no content.
	handle func(*request) (any, error)
}

const paging = " order cursor limit"

var routes = []route{
	{"GET", "/status", "", anyToken, (*request).status},
	{"GET", "/events", "board run clip after records text page_key", bb.RightRead, (*request).events},

	{"GET", "/boards", "", bb.RightRead, (*request).boards},
	{"GET", "/boards/{board}", "", bb.RightRead, (*request).oneBoard},
	{"POST", "/boards/{board}/attach", "", bb.RightAdmin, (*request).attach},

	{"GET", "/entries", "board run kind key scope history clip" + paging, bb.RightRead, (*request).entries},
	{"POST", "/entries", "", bb.RightPost, (*request).post},
	{"GET", "/entries/{id}", "", bb.RightRead, (*request).entry},
	{"POST", "/entries/{id}/retract", "", bb.RightAdmin, (*request).retract},
	{"POST", "/entries/{id}/correct", "", bb.RightReply, (*request).correct},
	{"POST", "/import", "", bb.RightAdmin, (*request).importBatch},
	{"POST", "/erase", "", bb.RightAdmin, (*request).erase},
	{"GET", "/search", "board q kind scope role literal clip cursor limit", bb.RightRead, (*request).search},
	{"POST", "/query", "", bb.RightRead, (*request).sql},
	{"POST", "/sheets", "format", bb.RightRead, (*request).sheet},
	{"POST", "/view", "", bb.RightRead, (*request).view},

	{"GET", "/runs", "board scope" + paging, bb.RightRead, (*request).runs},
	{"POST", "/runs", "", bb.RightPost, (*request).start},
	{"GET", "/runs/{id}", "", bb.RightRead, (*request).run},
	{"GET", "/runs/{id}/graph", "clip", bb.RightRead, (*request).graph},
	{"GET", "/runs/{id}/compare", "with", bb.RightRead, (*request).compare},
	{"POST", "/runs/{id}/cancel", "", bb.RightAdmin, (*request).cancel},
	{"POST", "/runs/{id}/rerun", "", bb.RightAdmin, (*request).rerun},
	{"GET", "/stale", "board run cursor limit", bb.RightRead, (*request).stale},
	{"GET", "/stale/files", "board run" + paging, bb.RightAdmin, (*request).changedFiles},
	{"GET", "/rules/{digest}", "", bb.RightRead, (*request).rules},

	{"GET", "/tasks", "board run" + paging, bb.RightRead, (*request).tasks},
	{"GET", "/tasks/{id}", "", bb.RightRead, (*request).task},
	{"GET", "/calls", "board run" + paging, bb.RightRead, (*request).calls},
	{"GET", "/calls/{id}", "", bb.RightAdmin, (*request).receipt},

	{"GET", "/trace/{id}", "", bb.RightRead, (*request).trace},
	{"GET", "/entries/{id}/why", "role", bb.RightRead, (*request).why},
	{"GET", "/calls/{id}/entries/{entry}", "", bb.RightAdmin, (*request).whyNotSeen},

	{"GET", "/inbox", "board run", bb.RightReply, (*request).inbox},
	{"GET", "/inbox/{id}", "token", bb.RightReply, (*request).askStatus},
	{"GET", "/inbox/{id}/inputs", "clip cursor limit", bb.RightReply, (*request).askInputs},
	{"POST", "/tasks/{id}/reply", "", bb.RightReply, (*request).reply},
	{"POST", "/tasks/{id}/retry", "", bb.RightAdmin, (*request).retryTask},
	{"POST", "/runs/{id}/retry", "", bb.RightAdmin, (*request).retryRun},

	{"GET", "/timers", "board scope cursor limit", bb.RightRead, (*request).timers},
	{"GET", "/spending", "board scope limit", bb.RightRead, (*request).spending},

	{"GET", "/queues", "", bb.RightRead, (*request).queues},
	{"GET", "/agents", "", bb.RightRead, (*request).agents},
	{"POST", "/agents", "", bb.RightWork, (*request).postAgent},
	{"POST", "/leases", "wait", bb.RightWork, (*request).lease},
	{"POST", "/leases/{id}/renew", "", bb.RightWork, (*request).renew},
	{"POST", "/leases/{id}/input", "", bb.RightWork, (*request).input},
	{"POST", "/leases/{id}/material", "", bb.RightWork, (*request).material},
	{"POST", "/leases/{id}/view", "", bb.RightWork, (*request).leaseView},
	{"POST", "/leases/{id}/finish", "", bb.RightWork, (*request).finish},

	{"GET", "/tokens", "", bb.RightAdmin, (*request).tokens},
	{"POST", "/tokens", "", bb.RightAdmin, (*request).createToken},
	{"DELETE", "/tokens/{name}", "", bb.RightAdmin, (*request).revokeToken},
}

// An endpoint is a pattern that the server answers.
type endpoint struct {
	pattern string
	needs   bb.Right // or anyToken or noToken. With none, only the folder's own token gets in.
	handler http.Handler
}

// endpoints lists all that the server answers.
func (s *Server) endpoints(mux *http.ServeMux) []endpoint {
	chat := chatapi.API{Board: s.board}
	unknown := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { noRoute(mux, w, r) })
	all := []endpoint{
		{"/", noToken, http.HandlerFunc(serveStatic)},
		{"GET " + apiRoot + "/openapi.yaml", noToken, http.HandlerFunc(serveOpenAPI)},
		{"POST " + apiRoot + "/session", noToken, http.HandlerFunc(s.signIn)},
		{"DELETE " + apiRoot + "/session", anyToken, http.HandlerFunc(s.signOut)},
		{"/api/", anyToken, unknown},

		{"POST " + chatRoot + "/chat/completions", bb.RightPost, withToken(chat.Completions)},
		{"GET " + chatRoot + "/models", bb.RightPost, withToken(chat.Models)},
		{"GET " + chatRoot + "/models/{model}", bb.RightPost, withToken(chat.Models)},
		{chatRoot + "/", anyToken, unknown},
	}
	if s.options.MCP != nil {
		all = append(all, endpoint{"/mcp", anyToken, s.options.MCP}) // each tool needs a right of its own
	}
	for _, rt := range routes {
		all = append(all, endpoint{rt.method + " " + apiRoot + rt.path, rt.needs, s.serve(rt)})
	}
	return all
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, e := range s.endpoints(mux) {
		mux.Handle(e.pattern, s.protect(e))
	}
	return s.guard(mux)
}

// withToken adapts a handler that holds its requests to the token's board and scope by itself.
func withToken(handle func(http.ResponseWriter, *http.Request, bb.Token)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { handle(w, r, protocol.BearerOf(r.Context()).Token) }
}

// noRoute says, as JSON, whether the path or only the method is wrong.
func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{"GET", "POST", "DELETE"} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method) {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil && strings.HasPrefix(r.URL.Path, chatRoot+"/") {
		refuse(w, r, bb.ErrNotFound.With("there is no route %.80q; of OpenAI's API, this server has /v1/chat/completions and /v1/models", r.URL.Path))
		return
	} else if allowed == nil {
		refuse(w, r, bb.ErrNotFound.With("there is no route %.80q; see %s/openapi.yaml", r.URL.Path, apiRoot))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	refuse(w, r, statusError{http.StatusMethodNotAllowed, "this route takes " + strings.Join(allowed, " or ") + ", not " + r.Method})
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
