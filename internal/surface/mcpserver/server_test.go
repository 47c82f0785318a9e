package mcpserver

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

type args = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newBoard(t *testing.T) *bb.Client {
	t.Parallel()
	member := must(server.Join(server.Options{Dir: t.TempDir()}))
	t.Cleanup(func() { _ = member.Close() })
	return member.Client
}

func teamFile(t *testing.T, source string) []string {
	path := filepath.Join(t.TempDir(), "team.yaml")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

// An assistant has a server of its own, and holds every reply to its budget.
type assistant struct {
	*mcp.ClientSession
	t      *testing.T
	budget int
}

// noSlots asks newAssistant for a server that works no tasks, where zero gets two slots.
const noSlots = -1

func newAssistant(t *testing.T, board *bb.Client, o Options) assistant {
	o.Board, o.Budget, o.Hold, o.Slots = "shared", cmp.Or(o.Budget, 4000), cmp.Or(o.Hold, time.Hour), max(cmp.Or(o.Slots, 2), 0)
	s := must(New(t.Context(), board, o))
	t.Cleanup(s.Close)
	near, far := mcp.NewInMemoryTransports()
	must(s.mcp.Connect(t.Context(), far, nil))
	client := mcp.NewClient(&mcp.Implementation{Name: "Test Editor"}, nil)
	return assistant{must(client.Connect(t.Context(), near, nil)), t, o.Budget}
}

func (a assistant) call(tool string, in args, refused bool, pattern string) []string {
	a.t.Helper()
	reply := must(a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in}))
	text := reply.Content[0].(*mcp.TextContent).Text
	budget, _ := in["budget"].(int)
	if budget = min(cmp.Or(budget, a.budget), a.budget); counter.Count(text) > budget {
		a.t.Errorf("%s took %d tokens of %d", tool, counter.Count(text), budget)
	}
	groups := regexp.MustCompile("(?ms)" + pattern).FindStringSubmatch(text)
	if reply.IsError != refused || groups == nil {
		a.t.Fatalf("%s %.200v: refused is %v, want %v and %#q, in:\n%s", tool, in, reply.IsError, refused, pattern, text)
	}
	return append([]string{text}, groups[1:]...)
}

// says requires a reply that matches, and returns the last group, or else all of it.
func (a assistant) says(tool string, in args, pattern string) string {
	a.t.Helper()
	groups := a.call(tool, in, false, pattern)
	return groups[len(groups)-1]
}

func (a assistant) refuses(tool string, in args, pattern string) {
	a.t.Helper()
	a.call(tool, in, true, pattern)
}

func TestEveryToolSaysWhenNotToCallIt(t *testing.T) {
	tools := must(newAssistant(t, newBoard(t), Options{}).ListTools(t.Context(), nil)).Tools
	if len(tools) != 9 {
		t.Errorf("%d tools, want 9", len(tools))
	}
	for _, tool := range tools {
		schema := string(must(json.Marshal(tool.InputSchema)))
		if !strings.Contains(tool.Description, "\nDo not call it ") || !strings.Contains(schema, `"budget"`) || strings.Contains(schema, `"null"`) {
			t.Errorf("%s: %s\n%s", tool.Name, tool.Description, schema)
		}
	}
}

func TestQuery(t *testing.T) {
	a := newAssistant(t, newBoard(t), Options{})
	a.says("query", nil, "no tables")
	a.says("post", args{"kind": "deal", "text": "A deal.", "data": args{"value": 2.5}}, "Posted")
	a.says("query", args{"sql": "select sum(value) as total from deal"}, `\ARows: 1\..*^> \["total"\]\n> \[2.5\]\z`)
	a.says("query", nil, "value real")
	a.says("query", args{"budget": 300, "sql": "with recursive c(n) as (select 1 union all select n + 1 from c limit 500) select n from c"},
		`\]\nOnly the first \d+ of 500 rows fit`)
	a.refuses("query", args{"sql": "select 1 from deals"}, "The tables are: deal")
}

func TestSharedMemory(t *testing.T) {
	board := newBoard(t)
	a, b := newAssistant(t, board, Options{}), newAssistant(t, board, Options{})
	a.says("view", args{"query": "billing"}, nothingFound)
	a.says("search", args{"query": "billing"}, nothingFound)
	a.says("read", nil, "no such entries")
	a.refuses("view", args{"query": "billing", "board": "slip"}, "slip")

	data := json.RawMessage(`{"z":12345678901234567891,"a":1}`)
	a.says("post", args{"text": "Payments owns billing.", "key": "owner", "data": data}, "Posted e1 .* version 1")
	b.says("read", args{"key": "owner"}, `current, version 1 .*"author":"Test-Editor".*^> Payments owns billing. `+regexp.QuoteMeta(string(data)))
	b.says("post", args{"text": "Finance owns billing.", "key": "owner", "if_version": 1}, "version 2")
	a.refuses("post", args{"text": "Sales does.", "key": "owner", "if_version": 1}, "is at version 2")
	a.says("view", args{"query": "Who owns billing?"}, `\ASOURCE: \[e2\][^\n]* Finance owns billing.\z`)
	a.says("read", args{"id": "e1"}, "replaced by e2")

	a.says("read", args{"id": "", "key": "owner", "run": nil, "kinds": nil, "budget": 0}, "> Finance")
	a.refuses("read", args{"budget": 50}, "at least 300")
	a.refuses("post", args{"text": " "}, "needs a text or data")
	a.refuses("post", args{"text": "x", "txet": "y"}, "txet")
	a.refuses("read", args{"id": "17"}, "such as e17")
	a.refuses("read", args{"id": "e1", "from": -1}, "from")
	a.refuses("run", args{"team": "../../configs/teams/quotes.yaml", "goal": "x"}, "team")
}

func TestOnlyAPersonSettlesAnAction(t *testing.T) {
	ctx, board := t.Context(), newBoard(t)
	a, agent := newAssistant(t, board, Options{}), protocol.Of(board)
	rules := bb.Rules{Team: "shop", Roles: []bb.Role{{Name: "clerk", When: []string{"goal"}, Writes: "answer"}}}
	run := must(board.Start(ctx, rules, bb.Entry{Board: "shared", Kind: "goal", Text: "Pay."})).ID
	lease := must(agent.Lease(ctx, bb.Agent{ID: "a", Team: "shop", Roles: []string{"clerk"}}))
	must(agent.Note(ctx, lease.Fence, bb.Entry{Kind: bb.KindToolCall, Text: "pay", Tags: []string{"k"}}))
	if err := agent.Release(ctx, lease.Fence); err != nil {
		t.Fatal(err)
	}
	a.says("follow", args{"run": run}, "is waiting.*coordinator inbox.*Do not start it again")
	a.says("post", args{"kind": bb.KindToolResult, "text": "Paid."}, "Posted")
	a.says("follow", args{"run": run, "cancel": true}, "is cancelled.*may have taken effect")
	if asks := must(board.Inbox(ctx, bb.Filter{})); len(asks) != 1 || asks[0].Reason != bb.AskUnknown {
		t.Errorf("the inbox has %+v", asks)
	}
}

func TestWalls(t *testing.T) {
	board := newBoard(t)
	for _, e := range []bb.Entry{{Key: "policy", Pinned: true}, {Key: "secret", VisibleTo: []string{"judge"}}, {Key: "theirs", Scope: "other"}} {
		e.Board, e.Kind, e.Text = "shared", "fact", "refund "+e.Key
		must(board.Post(t.Context(), bb.Write{Entry: e}))
	}
	open, acme, other := newAssistant(t, board, Options{}), newAssistant(t, board, Options{Scope: "acme"}), newAssistant(t, board, Options{Scope: "other"})
	for _, a := range []assistant{open, acme} {
		for tool, in := range map[string]args{"search": {"query": "refund"}, "view": {"query": "refund"}, "read": nil} {
			a.says(tool, in, `\ASOURCE: \[e1\][^\n]*\z`)
		}
		for _, in := range []args{{"id": "e2"}, {"id": "e3"}, {"key": "secret"}, {"key": "theirs"}} {
			a.refuses("read", in, "no entry")
		}
		a.refuses("post", args{"text": "x", "cites": []string{"e3"}}, "no entry e3")
	}
	for _, in := range []args{{"key": "policy"}, {"key": "secret"}, {"kind": "playbook"}} {
		in["text"] = "x"
		open.refuses("post", in, "a person")
	}

	run := other.says("run", args{"team": "queue", "goal": "Refund them."}, `Run (e\d+)`)
	acme.says("lease", nil, "No task is ready")
	open.says("lease", nil, "No task is ready")
	open.says("lease", args{"run": run}, "No task is ready")
	open.says("run", args{"team": "queue", "goal": "Tidy up."}, "queued")
	acme.says("lease", nil, "No task is ready")
	open.says("lease", nil, "Tidy up")
	open.says("follow", nil, `\ARun [^\n]*Tidy up.\z`)
	acme.says("follow", nil, "There are no runs")
	acme.refuses("follow", args{"run": run, "cancel": true}, "no run")
	other.says("lease", nil, `Refund them.*refund theirs`)
}
