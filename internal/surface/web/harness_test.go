package web

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/surface/mcpserver"
)

const testToken = "the-token-of-the-test"

// A rig is a real coordinator behind a real HTTP server. Every exchange that goes
// through it is held to openapi.yaml.
type rig struct {
	*testing.T
	ctx    context.Context
	board  *bb.Client
	server *Server
	used   map[string]bool // the operations that have succeeded
	dir    string
	ahead  *atomic.Int64 // how far the coordinator's clock has been moved on
}

func newRig(t *testing.T, o Options) *rig {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	g := &rig{T: t, ctx: ctx, used: map[string]bool{}, dir: t.TempDir(), ahead: new(atomic.Int64)}
	now := func() time.Time { return time.Now().Add(time.Duration(g.ahead.Load())) }
	member, err := server.Join(server.Options{Dir: g.dir, Lease: 5 * time.Minute, Now: now})
	g.must(err)
	tools, err := mcpserver.New(ctx, member.Client, mcpserver.Options{Board: "shared", Budget: 4000, Hold: time.Hour})
	g.must(err)
	g.board, o.Token, o.MCP = member.Client, testToken, tools.Handler()
	g.server, err = Listen(g.board, o)
	g.must(err)
	served := make(chan error)
	go func() { served <- g.server.Serve(ctx) }()
	t.Cleanup(func() { cancel(); g.must(<-served); tools.Close(); g.must(member.Close()) })
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// work runs an agent of the team until the test ends, and returns the team's rules as JSON.
func (g *rig) work(teamFile string) string {
	team, err := team.Parse(g.TempDir()+"/team.yaml", []byte(teamFile))
	g.must(err)
	agent, err := agent.New(team, agent.Options{})
	g.must(err)
	worked := make(chan error)
	go func() { worked <- agent.Work(g.ctx, g.board, 0) }()
	g.Cleanup(func() { g.must(<-worked) })
	rules, err := json.Marshal(team.Rules())
	g.must(err)
	return string(rules)
}

// open sends a request such as "GET /runs" with the token, and with headers as
// "Name: value". A path that starts with two slashes is not beneath the API's root.
func (g *rig) open(line, body string, headers ...string) *http.Response {
	g.Helper()
	method, path, _ := strings.Cut(line, " ")
	path = strings.TrimPrefix(apiRoot+path, apiRoot+"//")
	r, err := http.NewRequestWithContext(g.ctx, method, g.server.URL()+"/"+strings.TrimPrefix(path, "/"), strings.NewReader(body))
	g.must(err)
	r.Header.Set("Authorization", "Bearer "+testToken)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	response, err := http.DefaultClient.Do(r)
	g.must(err)
	g.Cleanup(func() { response.Body.Close() })
	return response
}

// A reply is a response that has been read.
type reply struct {
	*rig
	*http.Response
	line, text string
}

// do makes a request that must get the status.
func (g *rig) do(status int, line, body string, headers ...string) reply {
	g.Helper()
	response := g.open(line, body, headers...)
	text, err := io.ReadAll(response.Body)
	g.must(err)
	if response.StatusCode != status {
		g.Fatalf("%s: got %s, want %d\n%.2000s", line, response.Status, status, text)
	}
	g.conform(response, body, string(text))
	return reply{g, response, line, string(text)}
}

func (g *rig) get(path string) reply        { g.Helper(); return g.do(200, "GET "+path, "") }
func (g *rig) post(path, body string) reply { g.Helper(); return g.do(200, "POST "+path, body) }

// at spells the value at a path such as items.0.id. A star stands for every item, and # counts them.
func (r reply) at(path string) string {
	r.Helper()
	var value any
	r.must(json.Unmarshal([]byte(r.text), &value))
	return spell(value, strings.Split(path, "."))
}

func spell(value any, path []string) string {
	object, _ := value.(map[string]any)
	list, _ := value.([]any)
	switch {
	case value == nil:
		return ""
	case len(path) == 0:
		return fmt.Sprint(value)
	case path[0] == "#":
		return strconv.Itoa(len(list))
	case path[0] == "*":
		var all []string
		for _, item := range list {
			all = append(all, spell(item, path[1:]))
		}
		return strings.Join(all, " ")
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i < len(list) {
		return spell(list[i], path[1:])
	}
	return spell(object[path[0]], path[1:])
}

func (r reply) has(path, want string) reply {
	r.Helper()
	if got := r.at(path); got != want {
		r.Fatalf("%s: %s is %q, want %q, in\n%.2000s", r.line, path, got, want, r.text)
	}
	return r
}

func (r reply) says(words string) reply {
	r.Helper()
	if !strings.Contains(r.text, words) {
		r.Fatalf("%s: no %q in\n%.2000s", r.line, words, r.text)
	}
	return r
}

// A follower reads server-sent events.
type follower struct {
	*rig
	lines  *bufio.Scanner
	lastID string
}

// follow returns once the stream is ready.
func (g *rig) follow(query string, headers ...string) *follower {
	g.Helper()
	response := g.open("GET /events"+query, "", headers...)
	g.conform(response, "", "")
	f := &follower{rig: g, lines: bufio.NewScanner(response.Body)}
	if name, data := f.next(); name != "ready" {
		g.Fatalf("the stream starts with %s: %s", name, data.text)
	}
	return f
}

func (f *follower) next() (name string, data reply) {
	f.Helper()
	for f.lines.Scan() {
		switch field, value, _ := strings.Cut(f.lines.Text(), ": "); field {
		case "id":
			f.lastID = value
		case "event":
			name = value
		case "data":
			if schema, ok := map[string]string{"change": "Change", "text": "Text", "failure": "Error"}[name]; ok {
				f.validate("/components/schemas/"+schema, value)
			}
			return name, reply{rig: f.rig, line: "event " + name, text: value}
		}
	}
	f.Fatalf("the stream ended: %v", f.lines.Err())
	return
}

// until reads on to the change that puts a run in a state.
func (f *follower) until(state string) reply {
	f.Helper()
	for {
		name, data := f.next()
		if name == "change" && data.at("state") == state && data.at("entry")+data.at("task")+data.at("call") == "" {
			return data
		}
	}
}
