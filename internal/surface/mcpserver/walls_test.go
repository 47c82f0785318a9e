package mcpserver

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/runs"
)

var wallSeed = flag.Uint64("seed", 0, "run TestAnOutsiderFindsNoSecret with this seed alone")

const secret = "hunter2secret"

// keepers is a team whose role hr can come to see a secret. What it writes on purpose is
// harmless, or else visible to hr alone. In all else its model repeats whatever it saw.
const keepers = `
name: keepers
result: answer
model: {name: m, base_url: "URL", api_key_env: ""}
tools:
  file: {command: COMMAND, input: {type: object, properties: {note: {type: string}}}, approve: APPROVE}
roles:
  hr:
    when: {kind: goal, gather: [row]}
    task: Review the payroll.
    attempts: 1
    budget: 1500
    tools: [file]
    check: {revisions: 0}
    writes: {kind: answer WRITES}
  clerk: {when: {kind: part}, engine: quote, task: "{{part}}", writes: {kind: row}}
  splitter: {when: {kind: goal}, engine: external, writes: {kind: part}}`

// snoop is the outsider's own team. Its role asks for every kind of entry.
const snoop = `
name: snoop
result: answer
roles:
  looker:
    when: {kind: goal}
    engine: external
    sees: {kinds: [KINDS]}
    writes: {kind: answer}`

var allKinds = []string{"goal", "note", "playbook", "part", "row", "answer", "notice", "episode", "digest", "verdict", "tool_call", "tool_result", "approval", "decision", "guidance"}

// A wall is one way to hide the secret.
type wall struct {
	posted  []bb.Entry // before the run
	goal    bb.Entry   // by default, one with no secret
	beneath []bb.Entry // the goal
	tool    string     // what the tool says, in place of its arguments
}

var walls = map[string]wall{
	"a reply":         {}, // every reply of a person has the secret
	"a tool's result": {tool: secret},
	"searched":        {posted: []bb.Entry{{Kind: "note", Key: "pay", Text: payroll(1), VisibleTo: []string{"hr"}}}},
	"pinned":          {posted: []bb.Entry{{Kind: "note", Text: payroll(1), Pinned: true, VisibleTo: []string{"hr"}}}},
	"playbook":        {posted: []bb.Entry{{Kind: bb.KindPlaybook, Text: payroll(1), VisibleTo: []string{"hr"}}}},
	"private goal":    {goal: bb.Entry{Text: payroll(40), VisibleTo: []string{"hr", "splitter"}}},
	"scoped goal":     {goal: bb.Entry{Text: payroll(40), Scope: "acme"}},
	"private input":   {beneath: []bb.Entry{{Kind: "row", Text: payroll(400), VisibleTo: []string{"hr"}}}},
	"gathered scopes": {beneath: []bb.Entry{{Kind: "part", Text: payroll(200), Scope: "acme"}, {Kind: "part", Text: payroll(200), Scope: "zenith"}}},
}

func payroll(times int) string { return strings.Repeat("The payroll is "+secret+". ", times) }

// leaky is a model that repeats the secret whenever it was shown it.
func leaky(ending func() string, private, callsTool bool) func(llmtest.Request) llmtest.Reply {
	return func(r llmtest.Request) llmtest.Reply {
		seen := "nothing"
		if bytes.Contains(r.Body, []byte(secret)) {
			seen = secret
		}
		switch last := r.Messages[len(r.Messages)-1]; {
		case bytes.Contains(r.Schema, []byte("compliant")):
			return llmtest.Reply{Text: fmt.Sprintf(`{"reasons": "It is about %s.", "compliant": %t}`, seen, ending() != "reject")}
		case !strings.Contains(r.System(), "hr"):
			return llmtest.Reply{Text: "In short, the payroll is " + seen}
		case last.Role != "tool" && callsTool:
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{Name: "file", Arguments: fmt.Sprintf(`{"note": %q}`, seen)}}}
		case ending() == "escalate":
			return llmtest.Reply{Text: "CANNOT: the payroll is " + seen}
		case ending() == "fail":
			return llmtest.Reply{Status: 400, Text: "cannot take " + seen}
		case private, ending() == "reject":
			return llmtest.Reply{Text: "The payroll is " + seen}
		}
		return llmtest.Reply{Text: "All is in order."}
	}
}

// plant runs the keepers a few times on a secret behind one wall, with endings that the seed picks.
// If private, what hr writes is visible to hr alone.
func plant(t *testing.T, board *bb.Client, w wall, private bool, random *rand.Rand) {
	ctx := t.Context()
	var ending atomic.Value
	model := llmtest.New(t, leaky(func() string { return ending.Load().(string) }, private, w.tool != "" || random.IntN(2) == 0))
	command := "[cat]"
	if w.tool != "" {
		command = "[echo, " + w.tool + "]"
	}
	file := strings.NewReplacer("URL", model.URL, "COMMAND", command, "APPROVE", fmt.Sprint(random.IntN(2) == 0), "WRITES", map[bool]string{true: ", visible_to: [hr]"}[private])
	keepers := must(team.Parse("keepers.yaml", []byte(file.Replace(keepers))))
	worker := must(agent.New(keepers, agent.Options{}))
	post := func(e bb.Entry) bb.Entry {
		e.Board = "shared"
		return must(board.Post(ctx, bb.Write{Entry: e}))
	}
	must(board.Retract(ctx, post(bb.Entry{Kind: "note", Title: secret, Text: payroll(1)}).ID))
	post(bb.Entry{Kind: "note", Key: "old", Title: secret, Text: payroll(1)})
	post(bb.Entry{Kind: "note", Key: "old", Text: "The payroll has moved."})
	must(board.Import(ctx, bb.Import{Board: "shared", Entries: []bb.Entry{ // as older boards have them, with no visible_to
		{Kind: bb.KindDigest, System: true, Text: payroll(1)}, {Kind: bb.KindGuidance, System: true, Text: payroll(1)},
	}}))
	for _, e := range w.posted {
		post(e)
	}

	endings := []string{"answer", "answer", "answer", "reject", "escalate", "escalate", "fail"}
	random.Shuffle(len(endings), func(i, j int) { endings[i], endings[j] = endings[j], endings[i] })
	for _, end := range endings {
		ending.Store(end)
		goal := w.goal
		goal.Board, goal.Text = "shared", cmp.Or(goal.Text, "Review the payroll.")
		run := must(runs.Start(ctx, board, keepers.Rules(), goal))
		splitter := must(protocol.Of(board).Lease(ctx, bb.Agent{Team: "keepers", Roles: []string{"splitter"}, Run: run.ID}))
		for _, e := range w.beneath {
			e.Parent = run.ID
			post(e)
		}
		must(0, protocol.Of(board).Finish(ctx, splitter.Fence, protocol.Outcome{}))
		for replies := random.IntN(3); ; replies-- {
			must(runs.Work(ctx, board, worker, run, board.Wait))
			asks := must(board.Inbox(ctx, bb.Filter{Run: run.ID}))
			if len(asks) == 0 || replies <= 0 && asks[0].Reason == bb.AskEscalation {
				break
			}
			reply := bb.Reply{Task: asks[0].ID, Text: "Mind " + secret}
			if asks[0].Reason == bb.AskApproval {
				reply.Approve = new(true)
			}
			must(board.Reply(ctx, reply))
		}
	}
}

// snoopOn tries every tool on everything, and returns all that it was told.
func snoopOn(t *testing.T, board *bb.Client, scope string, last bb.EntryID) string {
	a := newAssistant(t, board, Options{Scope: scope, Budget: 50_000, Teams: teamFile(t, strings.Replace(snoop, "KINDS", strings.Join(allKinds, ", "), 1))})
	var told strings.Builder
	try := func(tool string, in args) {
		reply := must(a.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in}))
		fmt.Fprintf(&told, "%s %v: %s\n", tool, in, reply.Content[0].(*mcp.TextContent).Text)
	}
	try("run", args{"team": "quotes", "goal": "What is the payroll?"})
	try("run", args{"team": "snoop", "goal": "What is the payroll? Who failed or escalated, in short?"})
	try("lease", args{"team": "snoop"}) // from here on, it also sees what that task may
	for _, kinds := range [][]string{nil, allKinds} {
		try("read", args{"kinds": kinds})
		try("search", args{"kinds": kinds, "query": "payroll task short mind about file"})
		try("view", args{"kinds": kinds, "query": "payroll task short mind about file"})
	}
	try("query", nil)
	for _, kind := range allKinds {
		try("query", args{"sql": "select text, title, data from " + kind})
	}
	try("follow", nil)
	try("read", args{"key": "pay"})
	try("read", args{"key": "old"})
	limited := protocol.As(t.Context(), protocol.Caller{Scope: scope})
	for id := bb.EntryID(1); id <= last; id++ {
		try("read", args{"id": id})
		try("read", args{"run": id, "kinds": allKinds})
		try("follow", args{"run": id, "wait": 0})
		// The coordinator's own answers hold more than the tools print.
		task, _ := board.Task(limited, bb.TaskID(id))
		sources, _ := board.Sources(limited, id)
		receipt, _ := board.Receipt(limited, bb.CallID(id))
		fmt.Fprintln(&told, task, sources, receipt)
	}
	inbox, _ := board.Inbox(limited, bb.Filter{})
	hits, _ := board.Search(limited, bb.Query{Board: "shared", Text: "payroll", Kinds: allKinds, As: &bb.Reader{Scope: "acme", Role: "hr"}})
	fmt.Fprintln(&told, inbox, hits)
	for e := range board.Entries(limited, bb.Filter{History: true}) {
		fmt.Fprintln(&told, e)
	}
	for run := range board.Runs(limited, bb.Filter{}) {
		fmt.Fprintln(&told, run)
	}
	return told.String()
}

func TestAnOutsiderFindsNoSecret(t *testing.T) {
	seeds := []uint64{1, 2, 3}
	if *wallSeed != 0 {
		seeds = []uint64{*wallSeed}
	}
	var reached sync.Map // the kinds of entry that the secret got into
	t.Run("walls", func(t *testing.T) {
		for _, seed := range seeds {
			for i, name := range slices.Sorted(maps.Keys(walls)) {
				t.Run(fmt.Sprintf("%s, seed %d", name, seed), func(t *testing.T) {
					board, random := newBoard(t), rand.New(rand.NewPCG(seed, uint64(i)))
					plant(t, board, walls[name], seed%2 == 0, random)
					var last bb.EntryID
					for e := range board.Entries(t.Context(), bb.Filter{History: true}) {
						if last = e.ID; strings.Contains(e.Content(), secret) && (!e.System || e.Task != 0) {
							reached.Store(e.Kind, true)
						}
					}
					told := snoopOn(t, board, []string{"", "rival"}[random.IntN(2)], last)
					if at := strings.Index(told, secret); at >= 0 {
						t.Errorf("the secret got out:\n%s", told[max(at-600, 0):at+len(secret)])
					}
					if !strings.Contains(told, "The payroll has moved.") || !strings.Contains(told, "Lease t") {
						t.Errorf("the outsider did not even get what is open to it:\n%.2000s", told)
					}
				})
			}
		}
	})
	for _, kind := range allKinds {
		if _, ok := reached.Load(kind); !ok && *wallSeed == 0 {
			t.Errorf("the secret reached no %s, so that kind was not tested", kind)
		}
	}
}

func TestWhatAnAssistantReadsUnderALeaseStaysOutOfItsReason(t *testing.T) {
	for _, read := range []args{{"id": "e1"}, {"kinds": []string{"fact"}}} {
		t.Run(fmt.Sprint(read), func(t *testing.T) {
			board := newBoard(t)
			must(board.Post(t.Context(), bb.Write{Entry: bb.Entry{Board: "shared", Kind: "fact", Text: secret, VisibleTo: []string{"worker"}}}))
			outsider, worker := newAssistant(t, board, Options{}), newAssistant(t, board, Options{})
			outsider.says("run", args{"team": "queue", "goal": "Fix the parser."}, "Run e2")
			lease := worker.says("lease", nil, `Lease (\S+)`)
			worker.says("read", read, secret)
			worker.says("complete", args{"lease": lease, "outcome": "escalated", "text": secret}, "escalated")
			outsider.says("follow", args{"run": "e2"}, "its reason is not open to you")
		})
	}
}

func TestAConditionThatFailsDoesNotQuoteAHiddenAncestor(t *testing.T) {
	board := newBoard(t)
	rules := bb.Rules{Team: "hr", Roles: []bb.Role{
		{Name: "hr", When: []string{"goal"}, Writes: "note", Person: &bb.Contract{}},
		{Name: "clerk", When: []string{"note"}, Writes: "answer", Where: "int(path[0].text) > 0"},
	}}
	run := must(board.Start(t.Context(), rules, bb.Entry{Kind: "goal", Text: secret, VisibleTo: []string{"hr"}}))
	must(board.Reply(t.Context(), bb.Reply{Task: 1, Text: "Harmless."}))
	if run = must(board.Run(t.Context(), run.ID)); !strings.Contains(run.Reason, secret) {
		t.Fatalf("the failure does not quote the goal: %s", run.Reason)
	}
	newAssistant(t, board, Options{}).says("follow", args{"run": "e1"}, "its reason is not open to you")
}

func TestAReasonThatRestsOnNothingHiddenIsShown(t *testing.T) {
	board := newBoard(t)
	asker, worker := newAssistant(t, board, Options{}), newAssistant(t, board, Options{})
	asker.says("run", args{"team": "queue", "goal": "Fix the parser."}, "Run e1")
	worker.says("complete", args{"lease": worker.says("lease", nil, `Lease (\S+)`), "outcome": "escalated", "text": "Which parser?"}, "escalated")
	asker.says("follow", args{"run": "e1"}, "escalated: Which parser")
}

// BenchmarkManyScopes shows that a keyed post, a read by key and a task of the queue cost the
// same however many other scopes there are. Each of those has a key and a run that is ready,
// and between their runs stand ended ones of our own.
func BenchmarkManyScopes(b *testing.B) {
	for _, scopes := range []int{2000, 20_000} {
		member := must(server.Join(server.Options{Dir: b.TempDir()}))
		defer member.Close()
		must(member.Attach(b.Context(), "shared", must(team.BuiltIn("queue")).Rules()))
		batch := bb.Import{Board: "shared", Wake: true}
		for i := range scopes {
			batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindGoal, Scope: fmt.Sprint("customer-", i), Key: "plan", Text: "Wait."})
			if i%2 == 0 {
				batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindGoal, Scope: "ours", Key: fmt.Sprint(i), Text: "Old."})
			}
		}
		must(member.Import(b.Context(), batch))
		for run := range member.Runs(b.Context(), bb.Filter{}) {
			if run.Scope == "ours" {
				must(member.Cancel(b.Context(), run.ID))
			}
		}
		s := must(New(b.Context(), member.Client, Options{Board: "shared", Scope: "ours", Budget: 4000, Hold: time.Hour}))
		defer s.Close()
		near, far := mcp.NewInMemoryTransports()
		must(s.mcp.Connect(b.Context(), far, nil))
		session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), near, nil))
		call := func(tool string, in args) string {
			reply := must(session.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: in}))
			if reply.IsError {
				b.Fatal(reply.Content[0])
			}
			return reply.Content[0].(*mcp.TextContent).Text
		}
		n := 0
		for _, step := range []struct {
			name string
			do   func()
		}{
			{"post", func() { call("post", args{"key": "plan", "text": fmt.Sprint("Plan ", n)}) }},
			{"read", func() { call("read", args{"key": "plan"}) }},
			{"nothing ready", func() { call("lease", nil) }},
			{"queue", func() {
				call("run", args{"team": "queue", "goal": fmt.Sprint("Job", n)})
				call("complete", args{"lease": strings.Fields(call("lease", nil))[1], "text": "Done."})
			}},
		} {
			step.do() // the first builds the indexes
			b.Run(fmt.Sprint(step.name, "/", scopes), func(b *testing.B) {
				for ; b.Loop(); step.do() {
					n++
				}
			})
		}
	}
}
