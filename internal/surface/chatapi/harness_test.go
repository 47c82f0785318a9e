package chatapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// A rig is a real coordinator behind the API. Only the model is scripted.
type rig struct {
	*testing.T
	ctx         context.Context
	board       *bb.Client
	model       *llmtest.Server
	url         string
	token       bb.Token // that of the requests
	ahead       *atomic.Int64
	restart     func()
	stopWorking func()
}

func answers(text string) func(llmtest.Request) llmtest.Reply {
	return func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: text} }
}

func newRig(t *testing.T, script func(llmtest.Request) llmtest.Reply) *rig {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	g := &rig{T: t, ctx: ctx, model: llmtest.New(t, script), token: bb.Token{Name: "app"}, ahead: new(atomic.Int64)}
	options := server.Options{Dir: t.TempDir(), Lease: time.Hour, Now: func() time.Time { return time.Now().Add(time.Duration(g.ahead.Load())) }}
	coordinator, err := server.Start(context.Background(), options)
	g.must(err)
	t.Cleanup(func() { g.must(coordinator.Close()) })
	g.restart = func() {
		g.must(coordinator.Close())
		coordinator, err = server.Start(context.Background(), options)
		g.must(err)
	}
	g.board, err = bb.NewClient(bb.Options{Dir: options.Dir})
	g.must(err)
	t.Cleanup(g.board.Close)

	api := API{Board: g.board, Patience: 100 * time.Millisecond}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var token bb.Token
		if err := json.Unmarshal([]byte(r.Header.Get("Test-Token")), &token); err != nil {
			t.Error(err)
		} else if r.Method == http.MethodGet {
			api.Models(w, r, token)
		} else {
			api.Completions(w, r, token)
		}
	}))
	t.Cleanup(web.Close)
	g.url = web.URL
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *rig) with(token bb.Token) *rig {
	other := *g
	other.token = token
	return &other
}

const assistant = `
result: answer
roles:
  assistant: {when: {kind: goal}, task: Reply., writes: {kind: answer}}
`

// attach attaches a team of the board's name, and returns it.
func (g *rig) attach(board, file string) *team.Team {
	g.Helper()
	file = fmt.Sprintf("name: %s\nmodel: {name: any, base_url: %s}%s", board, g.model.URL, file)
	t, err := team.Parse(g.TempDir()+"/team.yaml", []byte(file))
	g.must(err)
	_, err = g.board.Attach(g.ctx, board, t.Rules())
	g.must(err)
	return t
}

// work attaches a team, and returns once its agent is connected.
func (g *rig) work(board, file string) {
	g.Helper()
	a, err := agent.New(g.attach(board, file), agent.Options{})
	g.must(err)
	ctx, stop := context.WithCancel(g.ctx)
	var working sync.WaitGroup
	working.Go(func() {
		if err := a.Work(ctx, g.board, 0); err != nil {
			g.Error(err)
		}
	})
	g.stopWorking = func() { stop(); working.Wait() }
	g.Cleanup(g.stopWorking)
	g.awaitAgent(board)
}

func (g *rig) awaitAgent(team string) {
	for ticks := time.Tick(5 * time.Millisecond); ; <-ticks {
		agents, err := g.board.Agents(g.ctx)
		if g.must(err); protocol.CanLease(agents, bb.Task{Team: team}) {
			return
		}
	}
}

func (g *rig) post(e bb.Entry) bb.Entry {
	g.Helper()
	e, err := g.board.Post(g.ctx, bb.Write{Entry: e})
	g.must(err)
	return e
}

// entries spells a board's current entries.
func (g *rig) entries(board string) (all []string) {
	g.Helper()
	for e, err := range g.board.Entries(g.ctx, bb.Filter{Board: board}) {
		g.must(err)
		all = append(all, e.Kind+" by "+e.Author+": "+e.Text)
	}
	return all
}

func (g *rig) wantRuns(want int) {
	g.Helper()
	got := 0
	for _, err := range g.board.Runs(g.ctx, bb.Filter{}) {
		g.must(err)
		got++
	}
	if got != want {
		g.Fatalf("there are %d runs, want %d", got, want)
	}
}

// ask is the body of a request with one message, and more fields.
func ask(board, user, text string, fields ...string) string {
	body := fmt.Sprintf(`"model": %q, "user": %q, "messages": [{"role": "user", "content": %q}]`, board, user, text)
	return "{" + strings.Join(append([]string{body}, fields...), ", ") + "}"
}

// open sends a body, or with none gets a path. Headers are as "Name: value".
func (g *rig) open(ctx context.Context, path, body string, headers ...string) (*http.Response, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	r, err := http.NewRequestWithContext(ctx, method, g.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	token, _ := json.Marshal(g.token)
	r.Header.Set("Test-Token", string(token))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return http.DefaultClient.Do(r)
}

// A response has been read whole.
type response struct {
	*rig
	text string
}

// do makes a request that must get the status. It may be called from any goroutine.
func (g *rig) do(status int, path, body string, headers ...string) response {
	g.Helper()
	got, err := g.open(g.ctx, path, body, headers...)
	if err != nil {
		g.Error(err)
		return response{g, "null"}
	}
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	if err != nil || got.StatusCode != status {
		g.Errorf("%.200s: got %s, want %d: %v\n%.2000s", body, got.Status, status, err, text)
	}
	if status != http.StatusOK && got.Header.Get("X-Should-Retry") != "false" {
		g.Errorf("%.200s: the SDKs may retry this %d", body, status)
	}
	return response{g, string(text)}
}

const completions = "/v1/chat/completions"

func (g *rig) chat(status int, body string, headers ...string) response {
	g.Helper()
	return g.do(status, completions, body, headers...)
}

const content = "choices.0.message.content"

// at spells the value at a path such as choices.0.index.
func (r response) at(path string) string {
	r.Helper()
	var value any
	r.must(json.Unmarshal([]byte(r.text), &value))
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[name]
		for i, item := range list {
			if fmt.Sprint(i) == name {
				value = item
			}
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func (r response) has(path, want string) response {
	r.Helper()
	if got := r.at(path); got != want {
		r.Errorf("%s is %q, want %q, in\n%.2000s", path, got, want, r.text)
	}
	return r
}

func (r response) lacks(words ...string) response {
	r.Helper()
	for _, word := range words {
		if strings.Contains(r.text, word) {
			r.Errorf("%q is in\n%.2000s", word, r.text)
		}
	}
	return r
}

func (r response) run() (id bb.EntryID) {
	r.Helper()
	r.must(id.UnmarshalText([]byte(r.at("chilpan.run"))))
	return id
}

// events returns the data of each event of a stream.
func (r response) events() (all []response) {
	for line := range strings.Lines(r.text) {
		if data, ok := strings.CutPrefix(strings.TrimSpace(line), "data: "); ok {
			all = append(all, response{r.rig, data})
		}
	}
	return all
}

// gated is a model that tells of each call, and answers once open is closed.
func gated(text string) (script func(llmtest.Request) llmtest.Reply, called, open chan struct{}) {
	called, open = make(chan struct{}, 100), make(chan struct{})
	return func(r llmtest.Request) llmtest.Reply {
		called <- struct{}{}
		select {
		case <-open:
		case <-r.Context.Done():
		}
		return llmtest.Reply{Text: text}
	}, called, open
}
