//go:build unix

package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/version"
)

const (
	serveMCP = "serve-mcp" // as its argument, makes the test binary a server
	mcpKey   = "key-of-the-test-server"
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == serveMCP {
		_ = newMCPServer().Run(context.Background(), &mcp.StdioTransport{}) // until its input ends
		os.Exit(0)
	}
	os.Setenv("TEST_MCP_KEY", mcpKey) // parallel tests cannot
}

func newMCPServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	add := func(name string, run func(context.Context, *mcp.CallToolParamsRaw) (string, error)) {
		tool := &mcp.Tool{Name: name, Description: "Does " + name + ".", InputSchema: json.RawMessage(`{"type":"object","properties":{"q":{"type":"string"}}}`)}
		s.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, err := run(ctx, r.Params)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: name == "fail"}, err
		})
	}
	add("say.back", func(_ context.Context, p *mcp.CallToolParamsRaw) (string, error) {
		return fmt.Sprintf("%s scope=%s key=%s trace=%s pid=%d", p.Arguments, p.Meta["chilpan/scope"], p.Meta["chilpan/idempotency-key"], p.Meta["traceparent"], os.Getpid()), nil
	})
	s.AddTool(&mcp.Tool{Name: "client", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.ClientInfo().Name + " " + r.ClientInfo().Version}}}, nil
	})
	add("fail", func(context.Context, *mcp.CallToolParamsRaw) (string, error) { return "bad key " + mcpKey, nil })
	add("refuse", func(context.Context, *mcp.CallToolParamsRaw) (string, error) { return "", errors.New("not today") })
	add("die", func(context.Context, *mcp.CallToolParamsRaw) (string, error) {
		fmt.Fprint(os.Stderr, "out of memory")
		os.Exit(1)
		return "", nil
	})
	return s
}

func overStdio() string {
	return fmt.Sprintf("mcp: {command: [%q, %s]}, env: [TEST_MCP_KEY]", os.Args[0], serveMCP)
}

// overHTTP also returns a function that makes the server forget its sessions.
func overHTTP(t *testing.T) (keys string, restart func()) {
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	restart = func() {
		s := newMCPServer()
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil))
	}
	restart()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+mcpKey {
			http.Error(w, "no key", http.StatusUnauthorized)
			return
		}
		handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("mcp: {url: %q, api_key_env: TEST_MCP_KEY}", server.URL), restart
}

func withServer(keys string) string {
	return "tools: {srv: {" + keys + "}}\n" + solo("attempts: 1, tools: [srv], writes: {kind: answer}")
}

func TestMCPOverBothTransports(t *testing.T) {
	remote, _ := overHTTP(t)
	for name, keys := range map[string]string{"stdio": overStdio(), "http": remote} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withServer(keys+", only: [say.back, fail, refuse], never_when: in doubt"),
				inTurn(asks("say_back", `{"q":"hi"}`, "say_back", `{"x":1}`, "fail", "{}", "refuse", "{}", "die", "{}"), finished))
			w.wait(w.start(bb.Entry{Text: "Go.", Scope: "acme"}))
			w.wantResults(`\| {"q":"hi"} scope=acme key=[0-9a-f]{32} trace=00-[0-9a-f]{32}-[0-9a-f]{16}-01 `, `must not have "x"`, `failed.*bad key \$TEST_MCP_KEY`, "failed.*not today", `no tool "die"`)
			w.wantIn("the offer", w.lastRequest().Tools[0].Description, "Does fail.\nNever use it when in doubt.")
		})
	}
}

func TestAServerIsToldTheVersion(t *testing.T) {
	w := newWorld(t, withServer(overStdio()), inTurn(asks("client", "{}"), finished))
	w.run("Go.", bb.RunDone)
	w.wantResults("chilpan " + regexp.QuoteMeta(version.String()))
}

func TestAServerIsSharedRestartedAndClosed(t *testing.T) {
	say := asks("say_back", "{}")
	w := newWorld(t, withServer(overStdio()), inTurn(say, finished, say, asks("die", "{}", "say_back", `{"q":""}`), finished))
	w.run("One.", bb.RunDone)
	w.run("Two.", bb.RunWaiting)
	w.reply(w.inbox(1)[0], bb.Reply{Text: "It died."}, bb.RunDone)
	w.wantResults("pid=", "It died", "pid=")

	var pids []int
	for _, e := range w.entries(bb.KindToolResult) {
		if _, text, ok := strings.Cut(e.Text, "pid="); ok {
			pid, _ := strconv.Atoi(text)
			pids = append(pids, pid)
		}
	}
	if len(pids) != 3 || pids[0] != pids[1] || pids[1] == pids[2] {
		t.Fatalf("the calls were served by %v", pids)
	}
	w.stop()
	if syscall.Kill(pids[2], 0) == nil {
		t.Error("the server outlived its agent")
	}
}

func TestARemoteServerMayRestart(t *testing.T) {
	keys, restart := overHTTP(t)
	replies := inTurn(asks("say_back", `{"q":"1"}`), asks("say_back", `{"q":"2"}`), finished)
	w := newWorld(t, withServer(keys), func(r llmtest.Request) llmtest.Reply { restart(); return replies(r) })
	w.run("Go.", bb.RunDone)
	w.wantResults("pid=", "pid=")
}

func TestACallThatIsTurnedAwayIsNotUnknown(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusUnauthorized} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			var refuse atomic.Bool
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newMCPServer() }, nil)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost && refuse.Swap(false) {
					w.WriteHeader(status)
					return
				}
				handler.ServeHTTP(w, r)
			}))
			t.Cleanup(server.Close)
			replies := inTurn(asks("say_back", "{}"), asks("say_back", "{}"), finished)
			w := newWorld(t, withServer(fmt.Sprintf("mcp: {url: %q}", server.URL)), func(r llmtest.Request) llmtest.Reply {
				refuse.Store(len(resultsIn(r)) == 0)
				return replies(r)
			})
			w.run("Go.", bb.RunDone)
			w.wantResults("turned away before it began.*"+http.StatusText(status), "^SOURCE.*pid=")
		})
	}
}

func TestNamesThatClashAreToldApart(t *testing.T) {
	w := newWorld(t, fmt.Sprintf("tools:\n  a: {%s, only: [fail, say.back]}\n  b: {%[1]s, only: [fail]}\n  say_back: {command: [echo, mine]}\n  가격: {command: [echo]}\n", overStdio())+
		solo("tools: [say_back, a, b, 가격], writes: {kind: answer}"), inTurn(asks("say_back", "{}", "say_back_2", "{}"), finished))
	w.run("Go.", bb.RunDone)
	var names []string
	for _, tool := range w.lastRequest().Tools {
		names = append(names, tool.Name)
	}
	w.wantIn("the names", fmt.Sprint(names), "[say_back a_fail say_back_2 b_fail _]")
	w.wantResults("mine", "pid=")
}

func TestAServerThatWillNotDoFailsTheTask(t *testing.T) {
	remote, _ := overHTTP(t)
	for keys, want := range map[string]string{
		overStdio() + ", only: [refuze]":                                `tools.srv.only names "refuze".*did you mean "refuse"`,
		"mcp: {command: [sh, -c, 'echo no such folder >&2; exit 1']}":   "tool srv: sh: .*no such folder",
		strings.Replace(remote, "TEST_MCP_KEY", "NOT_SET_BY_ANYONE", 1): "set NOT_SET_BY_ANYONE",
		strings.Replace(remote, ", api_key_env: TEST_MCP_KEY", "", 1):   "tool srv: 127.0.0.1:.*Unauthorized",
	} {
		t.Run("", func(t *testing.T) {
			w := newWorld(t, withServer(keys), inTurn(finished))
			if run := w.run("Go.", bb.RunFailed); !regexp.MustCompile(want).MatchString(run.Reason) {
				t.Errorf("the reason is %q, want %s", run.Reason, want)
			}
		})
	}
}
