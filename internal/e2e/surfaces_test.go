//go:build unix

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/roles"
)

// surfaces are the command line, HTTP, MCP and Go, all on one coordinator.
type surfaces struct {
	site
	api    string
	editor editor
	board  *bb.Client
}

func newSurfaces(t *testing.T, teams ...string) surfaces {
	s := newSite(t).with("CHILPAN_TOKEN=secret").withModel(func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Noted."} })
	var flags []string
	for i, team := range teams {
		s.write(fmt.Sprint(i, ".yaml"), team)
		flags = append(flags, "--team", fmt.Sprint(i, ".yaml"))
	}
	api, _, _ := strings.Cut(s.serve("--http", ":0").prints(`#token`).stdout.String(), "/#")
	board := got(bb.NewClient(bb.Options{Dir: filepath.Join(s.dir, bb.DefaultDir)}))
	t.Cleanup(board.Close)
	return surfaces{s, api + "/api/v1", s.editor(append(flags, "--board", "b")...), board}
}

// http makes a request, which is a POST if it has a body, and returns the answer.
func (s surfaces) http(path string, body any) string {
	request := got(http.NewRequestWithContext(s.t.Context(), "GET", s.api+path, nil))
	if body != nil {
		request.Method, request.Body = "POST", io.NopCloser(bytes.NewReader(got(json.Marshal(body))))
	}
	request.Header.Set("Authorization", "Bearer secret")
	response := got(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return string(got(io.ReadAll(response.Body)))
}

// refusals return the message with which a request is refused as invalid.
func (s surfaces) cliRefusal(args ...string) string {
	return match(s.t, s.start("coordinator", args...).exits(2).stderr.String(), `^coordinator: (.*)`)
}

func (s surfaces) httpRefusal(path string, body any) string {
	refusal := decode[struct{ Error bb.Error }](s.t, s.http(path, body)).Error
	return goRefusal(0, &refusal)
}

func (s surfaces) mcpRefusal(tool string, in arguments) string {
	if reply := got(s.editor.session.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})); reply.IsError {
		return reply.Content[0].(*mcp.TextContent).Text
	}
	return "not refused"
}

func goRefusal[T any](_ T, err error) string {
	if !errors.Is(err, bb.ErrInvalid) {
		return fmt.Sprint("not refused as invalid: ", err)
	}
	return err.Error()
}

// agree requires every surface to give the wanted answer.
func agree[T any](t *testing.T, want T, answers map[string]T) {
	t.Helper()
	for surface, answer := range answers {
		if diff := cmp.Diff(want, answer); diff != "" {
			t.Errorf("%s (-want +got):\n%s", surface, diff)
		}
	}
}

func all(text, pattern string) (found []string) {
	for _, groups := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, groups[1])
	}
	return found
}

func TestEverySurfaceRefusesAlike(t *testing.T) {
	s, ctx := newSurfaces(t), t.Context()
	agree(t, "the note is empty; an entry needs a text or data", map[string]string{
		"command": s.cliRefusal("post", "--board", "b", "--kind", "note", " "),
		"HTTP":    s.httpRefusal("/entries", arguments{"board": "b", "kind": "note", "text": " ", "data": nil}),
		"MCP":     s.mcpRefusal("post", arguments{"text": " "}),
		"Go":      goRefusal(s.board.Post(ctx, bb.Write{Entry: bb.Entry{Board: "b", Kind: "note", Text: " "}})),
	})
	match(t, s.httpRefusal("/import", arguments{"board": "b", "entries": []arguments{{"text": ""}}}), `entries\[0\]: the passage is empty`)

	extract := got(roles.Load("extract"))
	agree(t, "team extract works on items; name them with --each PATH in coordinator run", map[string]string{
		"command": s.cliRefusal("run", "--team", "extract", "Who signed?"),
		"HTTP":    s.httpRefusal("/runs", arguments{"team": "extract", "entry": arguments{"text": "Who signed?"}}),
		"MCP":     s.mcpRefusal("run", arguments{"team": "extract", "goal": "Who signed?"}),
		"Go":      goRefusal(s.board.Start(ctx, extract.Rules(), bb.Entry{Kind: bb.KindGoal, Text: "Who signed?"})),
	})
	if boards := got(s.board.Boards(ctx)); len(boards) > 0 {
		t.Errorf("a refused request made %v", boards)
	}
	s.run("attach", "--board", "b", "--team", "extract")
	match(t, s.mcpRefusal("post", arguments{"kind": "goal", "text": "Who signed?"}), "works on items")
	s.run("post", "--board", "b", "--kind", "item", "Signed, Kim.")
}

// twoSteps answers through a finding, so its result is two citations away from a passage.
const twoSteps = `
name: two-steps
result: answer
roles:
  finder: {when: {kind: goal}, engine: quote, sees: {kinds: [passage]}, writes: {kind: finding}}
  writer: {when: {kind: goal, gather: finding}, engine: quote, writes: {kind: answer}}`

func TestEverySurfaceFindsAlike(t *testing.T) {
	s, ctx := newSurfaces(t, twoSteps), t.Context()
	s.write("zoo.md", "# Lions\n\nThey sleep all day.\n\n# Pool\n\nThe walrus eats clams.\n\n# Gates\n\nThey close at six.\n")
	s.run("import", "--board", "b", "zoo.md")

	const id = `"id":"(e\d+)"`
	agree(t, []string{"e2"}, map[string][]string{
		"command": all(s.run("search", "--board", "b", "--json", "walrus"), id),
		"HTTP":    all(s.http("/search?board=b&q=walrus", nil), id),
		"MCP":     all(s.editor.ask("search", arguments{"query": "walrus"}, ".*"), `^SOURCE: \[(e\d+)`),
		"Go":      all(string(got(json.Marshal(got(s.board.Search(ctx, bb.Query{Board: "b", Text: "walrus"}))))), id),
	})
	agree(t, 3, map[string]int{
		"HTTP": len(all(s.http("/search?board=b&q=walrus&literal=false", nil), id)),
		"Go":   len(got(s.board.Search(ctx, bb.Query{Board: "b", Text: "walrus", Related: true}))),
	})
	view := strings.TrimSpace(s.run("view", "--board", "b", "walrus"))
	match(t, view, `^SOURCE: \[e2\].*zoo.md`)
	agree(t, view, map[string]string{
		"HTTP": strings.TrimSpace(decode[struct{ Text string }](t, s.http("/view", arguments{"board": "b", "query": "walrus"})).Text),
		"MCP":  s.editor.ask("view", arguments{"query": "walrus"}, ".*"),
	})

	type report struct {
		Run     bb.EntryID
		Sources []bb.Source
	}
	printed := list[report](s.site, "run", "--team", "0.yaml", "--board", "b", "What does the walrus eat?")[0]
	if len(printed.Sources) != 1 || printed.Sources[0].Source != "zoo.md" || printed.Sources[0].Cited == printed.Sources[0].ID {
		t.Fatalf("the sources are %+v", printed.Sources)
	}
	agree(t, printed.Sources, map[string][]bb.Source{
		"HTTP": decode[report](t, s.http("/runs/"+printed.Run.String(), nil)).Sources,
		"Go":   got(s.board.Sources(ctx, got(s.board.Run(ctx, printed.Run)).Result)),
	})
	const line = `^ *(\[e\d+\] zoo.md:\d+) +Pool$`
	agree(t, []string{fmt.Sprintf("[%s] %s", printed.Sources[0].Cited, printed.Sources[0].Place())}, map[string][]string{
		"command": all(s.run("run", "--team", "0.yaml", "--resume", printed.Run.String()), line),
		"MCP":     all(s.editor.ask("follow", arguments{"run": printed.Run}, ".*"), line),
	})
}

func TestEverySurfaceSignsAReplyAlike(t *testing.T) {
	s, ctx := newSurfaces(t), t.Context()
	rules := bb.Rules{Team: "desk", Roles: []bb.Role{{Name: "editor", When: []string{"goal"}, Writes: "answer", Person: &bb.Contract{}}}}
	for range 3 {
		got(s.board.Start(ctx, rules, bb.Entry{Kind: "goal", Text: "Well?"}))
	}
	agree(t, "user", map[string]string{
		"command": list[bb.Task](s.site, "reply", "t1", "Yes.")[0].Agent,
		"HTTP":    decode[bb.Task](t, s.http("/tasks/t2/reply", arguments{"text": "Yes."})).Agent,
		"Go":      got(s.board.Reply(ctx, bb.Reply{Task: 3, Text: "Yes."})).Agent,
	})
}

func TestEveryKindOfWorkerGetsTheSameView(t *testing.T) {
	const role = "name: own\nresult: answer\nroles:\n  clerk: {when: {kind: goal}, task: Answer., sees: {history: false, kinds: [note]}, writes: {kind: answer}, "
	s, ctx := newSurfaces(t, role+"engine: external}"), t.Context()
	s.run("post", "--board", "b", "--kind", "playbook", "--visible-to", "clerk", "Always be polite.")
	s.run("post", "--board", "b", "--kind", "playbook", "--visible-to", "auditor", "Trust nobody.")
	s.run("post", "--board", "b", "--kind", "policy", "--pin", "No refunds.")
	s.run("post", "--board", "b", "--kind", "note", "The walrus eats clams.")
	goal := bb.Entry{Board: "b", Kind: bb.KindGoal, Text: "What does the walrus eat?"}
	team := got(roles.Load(filepath.Join(s.dir, "0.yaml")))
	views := map[string]string{}

	got(s.board.Start(ctx, team.Rules(), goal))
	s.http("/leases", arguments{"id": "me", "team": "own", "roles": []string{"clerk"}})
	views["HTTP input"] = decode[struct{ View string }](t, s.http("/leases/t1/input", arguments{"token": 1})).View
	views["HTTP view"] = decode[struct{ Text string }](t, s.http("/leases/t1/view", arguments{"token": 1, "kinds": []string{"note"}})).Text

	run := got(s.board.Start(ctx, team.Rules(), goal))
	views["MCP"] = strings.Replace(s.editor.ask("lease", arguments{"team": "own"}, ".*"), "SOURCE: ["+run.ID.String(), "ITS OWN ENTRY", 1)

	clerk := func(ctx context.Context, w *roles.Work) (_ []bb.Entry, err error) {
		views["Go"], err = w.View(ctx)
		return []bb.Entry{{Text: "Clams."}}, err
	}
	got(got(roles.NewAgent(team, roles.AgentOptions{Funcs: map[string]roles.Func{"clerk": clerk}})).Run(ctx, s.board, goal))

	s.write("command.yaml", role+`command: [sh, -c, 'cat >input.json; echo "{\"text\": \"Clams.\"}"']}`)
	s.run("run", "--team", "command.yaml", "--board", "b", goal.Text)
	views["command"] = decode[struct{ View string }](t, string(got(os.ReadFile(filepath.Join(s.dir, "input.json"))))).View

	shown := map[string][]string{}
	for surface, view := range views {
		shown[surface] = all(view, `^SOURCE: .* \| (.*)$`)
	}
	agree(t, []string{"Always be polite.", "No refunds.", "The walrus eats clams."}, shown)
}

func TestACallCanBeReadAfterATurnThatItSawIsPruned(t *testing.T) {
	s := newSurfaces(t)
	s.run("run", "--team", "chat", "--board", "b", "My name is Kim.")
	got(s.board.Seq(t.Context())) // connects now, so that the prune arrives as soon as it is sent
	cutOff := time.Now()
	s.run("run", "--team", "chat", "--board", "b", "What is my name?")
	if pruned := got(s.board.Prune(t.Context(), bb.Pruning{OlderThan: time.Since(cutOff)})); pruned.Runs != 1 {
		t.Fatalf("pruned %+v", pruned)
	}
	match(t, s.run("show", "c2"), `^e1 +kept .*\(pruned\)$`)
	s.run("trace", "c2")
	agree(t, got(s.board.Receipt(t.Context(), 2)).Included, map[string][]bb.Placement{
		"command": list[bb.Receipt](s.site, "show", "c2")[0].Included,
		"HTTP":    decode[bb.Receipt](t, s.http("/calls/c2", nil)).Included,
	})
}
