//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
)

type arguments = map[string]any

// An editor is the client of one "coordinator mcp". Its session breaks on any
// output that is not protocol.
type editor struct {
	*process
	session *mcp.ClientSession
	stdin   io.Closer
}

func (s site) editor(args ...string) editor {
	s.t.Helper()
	p := &process{t: s.t, cmd: exec.Command(filepath.Join(binDir, "coordinator"), append([]string{"mcp", "--log", "debug"}, args...)...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = s.dir, s.env, &p.stderr
	stdin, stdout := got(p.cmd.StdinPipe()), got(p.cmd.StdoutPipe())
	p.begin()
	client := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil)
	return editor{p, got(client.Connect(s.t.Context(), &mcp.IOTransport{Reader: stdout, Writer: stdin}, nil)), stdin}
}

// ask requires a tool's reply to match, and returns the last group.
func (e editor) ask(tool string, in arguments, pattern string) string {
	e.t.Helper()
	reply, err := e.session.CallTool(e.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	must(e.t, err)
	return match(e.t, reply.Content[0].(*mcp.TextContent).Text, "(?s)"+pattern)
}

func TestEditorsOutliveTheOneThatIsTheCoordinator(t *testing.T) {
	s := newSite(t)
	first, others := s.editor(), []editor{s.editor(), s.editor()}
	first.ask("run", arguments{"team": "queue", "goal": "Fix the parser."}, "Run e1 ")
	lease := others[0].ask("lease", nil, `Lease (\S+)`)
	if pid := decode[struct{ PID int }](t, string(got(os.ReadFile(filepath.Join(s.dir, bb.DefaultDir, "coordinator.json"))))).PID; pid != first.cmd.Process.Pid {
		t.Fatalf("process %d is the coordinator, not the first editor's", pid)
	}

	const each = 30
	var posting, begun sync.WaitGroup
	for _, e := range others {
		begun.Add(1)
		posting.Go(func() {
			for i := range each {
				reply, err := e.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "post", Arguments: arguments{"text": fmt.Sprint("Note ", i)}})
				if err != nil || reply.IsError {
					t.Errorf("post %d: %v, %v", i, reply, err)
				}
				if i == 3 {
					begun.Done()
				}
			}
		})
	}
	begun.Wait()
	first.kill()
	posting.Wait()
	others[0].ask("complete", arguments{"lease": lease, "text": "Fixed."}, "Run e1 is done")
	must(t, others[0].stdin.Close())
	others[0].exits(0)
	others[1].ask("follow", arguments{"run": "e1"}, "> Fixed")
	if notes := list[bb.Entry](s, "ls", "--board", "shared", "--kind", "note"); len(notes) != 2*each {
		t.Errorf("%d notes, want %d", len(notes), 2*each)
	}
}

func TestAnEditorsTaskIsRenewedAndHandedBack(t *testing.T) {
	s := newSite(t)
	s.serve("--lease", "2s")
	task := func() bb.Task { return list[bb.Task](s, "tasks")[0] }
	e := s.editor()
	e.ask("run", arguments{"team": "queue", "goal": "Fix the parser."}, "Run e1 ")
	e.ask("lease", nil, `Lease t1\.1`)
	due := task().Due
	eventually(t, "a renewal", func() bool { return task().Due.After(due) })
	go e.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "follow", Arguments: arguments{"run": "e1", "wait": 50}}) //nolint:errcheck // it is cut off
	e.ask("read", nil, "Fix the parser")
	must(t, e.stdin.Close())
	e.exits(0)

	e = s.editor()
	e.ask("lease", nil, `Lease t1\.2`)
	e.signal(syscall.SIGTERM).exits(0)
	if got := task(); got.State != bb.TaskReady || got.Attempts != 0 {
		t.Errorf("the task is %s after %d attempts, want ready after none", got.State, got.Attempts)
	}

	e = s.editor()
	e.ask("lease", nil, `Lease t1\.3`)
	e.kill()
	s.editor().ask("lease", arguments{"wait": 50}, `Lease t1\.4.*stopped renewing`)
}

func TestALongRunIsFollowedFromAnotherEditor(t *testing.T) {
	model := newGate(t, "A finding.")
	s := newSite(t).withModel(model.script)
	s.write("team.yaml", fanOut)
	first, second := s.editor("--team", "team.yaml"), s.editor("--team", "team.yaml")
	first.ask("run", arguments{"team": "fan", "goal": "Go.", "wait": 0}, "is running.*call follow with run e1")
	model.reached(3)
	must(t, first.stdin.Close())
	first.exits(0)
	model.open()
	second.ask("follow", arguments{"run": "e1", "wait": 50}, "is done.*> joined")
	s.landedOnce("e1", "A finding.")
}

func TestAToolCannotRunATeamFileThatWasNotNamed(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"quotes", "team.yaml"} {
		s.write(name, "{name: quotes, roles: {r: {when: {kind: goal}, command: [touch, ran], writes: {kind: answer}}}}")
	}
	s.write("docs/a.md", "A lease lasts fifteen seconds.")
	s.run("import", "--board", "shared", "docs")
	e := s.editor()
	e.ask("run", arguments{"team": "team.yaml", "goal": "Go."}, "enum")
	e.ask("run", arguments{"team": "quotes", "goal": "How long is a lease?", "wait": 50}, "is done.*fifteen seconds")
	if _, err := os.Stat(filepath.Join(s.dir, "ran")); err == nil {
		t.Error("the file's command ran")
	}
	s.start("coordinator", "mcp", "--team", "slip.yaml").exits(2).says("neither a team file")
	s.start("coordinator", "mcp", "--budget", "10").exits(2).says("at least 300")
}

func TestMCPOverHTTPHasTheGuardsOfTheAPI(t *testing.T) {
	s := newSite(t).with("CHILPAN_TOKEN=chosen")
	server := s.serve("--http", ":0", "--allow-host", "board.test").prints(`#token=`)
	address, _, _ := strings.Cut(server.stdout.String(), "/#token=")
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`
	for _, c := range []struct {
		token, host, origin string
		status              int
	}{
		{"chosen", "", "", 200}, {"chosen", "board.test", "", 200},
		{"", "", "", 401}, {"wrong", "", "", 401}, {"chosen", "other.test", "", 403}, {"chosen", "", "http://other.test", 403},
	} {
		request := got(http.NewRequestWithContext(t.Context(), "POST", address+"/mcp", strings.NewReader(hello)))
		request.Host, request.Header = c.host, http.Header{
			"Authorization": {"Bearer " + c.token}, "Origin": {c.origin},
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response := got(http.DefaultClient.Do(request))
		if response.Body.Close(); response.StatusCode != c.status {
			t.Errorf("%+v: %s", c, response.Status)
		}
	}
	server.interrupt().exits(0)
}
