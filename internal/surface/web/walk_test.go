package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

var allRights = []bb.Right{bb.RightRead, bb.RightPost, bb.RightReply, bb.RightWork, bb.RightAdmin}

// mint creates a token, and returns the header that presents it.
func (g *rig) mint(name, board, scope string, can ...bb.Right) string {
	g.Helper()
	_, secret, err := g.board.CreateToken(g.ctx, bb.Token{Name: name, Can: can, Board: board, Scope: scope})
	g.must(err)
	return "Authorization: Bearer " + secret
}

// rightOf is what the docs promise of an endpoint: openapi.yaml has the right of each route beneath the API's root.
func (g *rig) rightOf(pattern string) bb.Right {
	beside := map[string]bb.Right{
		"/": noToken, "GET /api/v1/openapi.yaml": noToken, "POST /api/v1/session": noToken,
		"/api/": anyToken, "/v1/": anyToken, "/mcp": anyToken, "GET /api/v1/status": anyToken, "DELETE /api/v1/session": anyToken,
		"POST /v1/chat/completions": bb.RightPost, "GET /v1/models": bb.RightPost, "GET /v1/models/{model}": bb.RightPost,
	}
	if right, listed := beside[pattern]; listed {
		return right
	}
	operation, _ := find(operations()[strings.Replace(pattern, apiRoot, "", 1)])
	right, _ := operation["x-right"].(string)
	if !slices.Contains(allRights, bb.Right(right)) {
		g.Fatalf("%s has no x-right in openapi.yaml, and is not listed here", pattern)
	}
	return bb.Right(right)
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// try makes a request of any path, and returns whatever comes of it.
func (g *rig) try(line, body string, headers ...string) (status int, text string) {
	g.Helper()
	if !strings.Contains(line, " ") {
		line = "GET " + line
	}
	response := g.open(strings.Replace(line, " /", " //", 1), body, headers...)
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode, ""
	}
	all, err := io.ReadAll(response.Body)
	if g.must(err); response.StatusCode == 200 {
		g.conform(response, "", string(all))
	}
	return response.StatusCode, string(all)
}

func TestEveryEndpointNeedsItsRight(t *testing.T) {
	g := newRig(t, Options{})
	tokens := map[bb.Right]string{}
	for _, right := range allRights {
		tokens[right] = g.mint(string(right), "", "", right)
	}
	revoked := g.mint("revoked", "", "", bb.RightAdmin)
	g.do(200, "DELETE /tokens/revoked", "")

	for _, e := range g.server.endpoints(nil) {
		needs, line := g.rightOf(e.pattern), wildcard.ReplaceAllString(e.pattern, "x")
		if e.needs != needs {
			t.Errorf("%s needs %q, want %q", e.pattern, e.needs, needs)
		}
		if needs == noToken {
			continue
		}
		for _, header := range []string{anonymous, revoked} {
			if status, text := g.try(line, "", header); status != 401 {
				t.Errorf("%s with no valid token: %d %s", line, status, text)
			}
		}
		for right, header := range tokens {
			status, text := g.try(line, "", header)
			if open := right == needs || right == bb.RightAdmin || needs == anyToken; status == 401 || open == (status == 403) {
				t.Errorf("%s with the right %s: %d %s", line, right, status, text)
			}
		}
	}
	if err := (endpoint{}).allows(bb.Token{Can: allRights}); err == nil {
		t.Error("an endpoint that states no right is open")
	}
}

type headerTransport string

func (h headerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	name, value, _ := strings.Cut(string(h), ": ")
	r.Header.Set(name, value)
	return http.DefaultTransport.RoundTrip(r)
}

// An assistant is a client of /mcp.
type assistant struct {
	*rig
	session *mcp.ClientSession
}

func (g *rig) assistant(header string) assistant {
	g.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: g.server.URL() + "/mcp", HTTPClient: &http.Client{Transport: headerTransport(header)}, MaxRetries: -1}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil).Connect(g.ctx, transport, nil)
	g.must(err)
	g.Cleanup(func() { _ = session.Close() })
	return assistant{g, session}
}

func (a assistant) call(tool, arguments string) string {
	result, err := a.session.CallTool(a.ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// toolProbes has each tool's right, and arguments in which ID and BOARD stand for every entry and board.
var toolProbes = map[string]struct {
	needs     bb.Right
	arguments []string
}{
	"read":     {bb.RightRead, []string{`{"board": "BOARD"}`, `{"id": "ID"}`, `{"run": "ID"}`}},
	"search":   {bb.RightRead, []string{`{"board": "BOARD", "query": "refund"}`}},
	"view":     {bb.RightRead, []string{`{"board": "BOARD", "query": "refund"}`}},
	"query":    {bb.RightRead, []string{`{"board": "BOARD", "sql": "select text from goal"}`}},
	"follow":   {bb.RightRead, []string{`{}`, `{"run": "ID", "wait": 0}`}},
	"post":     {bb.RightPost, []string{`{"board": "BOARD", "text": "x", "key": "policy"}`}},
	"lease":    {bb.RightWork, []string{`{}`}},
	"complete": {bb.RightWork, []string{`{"lease": "t1.1", "text": "x"}`}},
	"run":      {bb.RightAdmin, []string{`{"board": "BOARD", "team": "queue", "goal": "x"}`}},
}

func TestEveryToolNeedsItsRight(t *testing.T) {
	g := newRig(t, Options{})
	for _, right := range allRights {
		a := g.assistant(g.mint(string(right), "", "", right))
		listed := map[string]bool{}
		for tool, err := range a.session.Tools(g.ctx, nil) {
			g.must(err)
			if listed[tool.Name] = true; toolProbes[tool.Name].needs == "" {
				t.Fatalf("the tool %s is not in toolProbes", tool.Name)
			}
		}
		for name, probe := range toolProbes {
			text := a.call(name, probe.arguments[0])
			if open := right == probe.needs || right == bb.RightAdmin; open != listed[name] || open == strings.Contains(text, "needs the right") {
				t.Errorf("%s with the right %s: listed is %v, and a call gets: %s", name, right, listed[name], text)
			}
		}
	}
}

// Text that only some tokens may see. Those below are bound to board desk and scope acme, if at all.
const (
	ofOwn     = "OWN-CANARY"
	ofScope   = "SCOPE-CANARY"
	ofBoard   = "BOARD-CANARY"
	ofRole    = "ROLE-CANARY"
	ofReceipt = "RECEIPT-CANARY"
	ofPast    = "PAST-CANARY"
)

// The writer repeats the canaries of its goal. The auditor's work is hidden, the failure of the breaker
// quotes what is, and the tasks of the clerk and the boss stay open.
const deskTeam = `
name: %s
model: {name: scripted, base_url: %q, api_key_env: ""}
result: answer
roles:
  writer: {when: {kind: goal}, task: Answer. RECEIPT-CANARY, sees: {kinds: [fact]}, writes: {kind: answer}}
  auditor: {when: {kind: goal}, task: Audit., writes: {kind: audit, visible_to: [auditor]}}
  breaker: {when: {kind: answer}, engine: external, task: Break., writes: {kind: part}}
  clerk: {when: {kind: answer}, engine: external, task: File it., writes: {kind: filing}}
  boss: {when: {kind: answer}, engine: person, task: Sign it., writes: {kind: signature}}
`

// plant fills two boards and two scopes with the same work, and returns the digests of their rules.
func (g *rig) plant() (digests []string) {
	marks := regexp.MustCompile(`About (\S+)`)
	model := llmtest.New(g.T, func(r llmtest.Request) llmtest.Reply {
		prompt := fmt.Sprint(r.Messages)
		if strings.Contains(prompt, "Audit.") {
			return llmtest.Reply{Text: "A refund audit: " + ofRole + " " + marks.FindString(prompt)}
		}
		return llmtest.Reply{Text: "A refund. " + marks.FindString(prompt) + " " + regexp.MustCompile(`\[e\d+\]`).FindString(regexp.MustCompile(`SOURCE: \S+ \| fact`).FindString(prompt))}
	})
	post := func(e bb.Entry) bb.Entry {
		e, err := g.board.Post(g.ctx, bb.Write{Entry: e})
		g.must(err)
		return e
	}
	for _, board := range []string{"desk", "other"} {
		team, mark := map[string]string{"desk": "desk", "other": ofBoard}[board], map[string]string{"other": ofBoard}[board]
		digests = append(digests, g.post("/boards/"+board+"/attach", `{"rules": `+g.work(fmt.Sprintf(deskTeam, team, model.URL))+`}`).at("rules"))
		post(bb.Entry{Board: board, Kind: bb.KindPlaybook, Text: "On a refund: " + ofRole + mark, VisibleTo: []string{"breaker"}})
		policy := bb.Entry{Board: board, Kind: "fact", Key: "policy", Text: "A refund took a month. " + ofPast + mark}
		post(policy)
		for _, scope := range []string{"acme", "rival"} {
			mark := mark + map[string]string{"acme": ofOwn, "rival": ofScope}[scope]
			post(bb.Entry{Board: board, Scope: scope, Kind: "secret", Text: "A refund code: " + ofRole + mark, VisibleTo: []string{"auditor"}})
			post(bb.Entry{Board: board, Scope: scope, Kind: "rule", Text: "Mind each refund. " + mark, Pinned: true})
			run := post(bb.Entry{Board: board, Scope: scope, Kind: bb.KindGoal, Text: "About " + mark + " and a refund"}).Run
			client := protocol.Of(g.board)
			lease, err := client.Lease(g.ctx, bb.Agent{ID: "breaker-" + mark, Team: team, Roles: []string{"breaker"}, Run: run})
			g.must(err)
			_, err = client.Material(g.ctx, lease.Fence, protocol.Query{})
			g.must(err)
			g.must(client.Finish(g.ctx, lease.Fence, protocol.Outcome{Error: ofRole + mark, Final: true}))
			for _, err := range g.board.Watch(g.ctx, bb.Filter{Run: run}, 0) {
				if g.must(err); g.get("/runs/"+run.String()).at("open") == "2" {
					break
				}
			}
			if scope == "rival" { // a lease that is somebody else's
				_, err = client.Lease(g.ctx, bb.Agent{ID: "clerk", Team: team, Roles: []string{"clerk"}, Run: run})
				g.must(err)
			}
		}
		policy.Text = "A refund takes a week. " + mark
		post(policy)
	}
	return digests
}

const ownRules = `"rules": {"team": "mine", "reads": ["BOARD"], "roles": [{"name": "auditor", "when": ["goal"], "writes": "x", "external": {}}]}`

// probes has the queries, or else the bodies, to try a route with. ID, BOARD and SCOPE stand for every entry,
// board and scope. A route that writes, or takes a parameter, must be here.
var probes = map[string][]string{
	"GET /events":            nil, // see replay
	"GET /entries":           {"history=true", "board=BOARD&scope=SCOPE", "run=ID&history=true", "board=BOARD&key=policy&history=true"},
	"GET /search":            {"board=BOARD&q=refund&literal=false", "board=BOARD&q=refund&scope=SCOPE&role=auditor", "board=BOARD&q=failed&kind=notice"},
	"GET /runs":              {"", "board=BOARD", "scope=SCOPE", "board=BOARD&scope=SCOPE"},
	"GET /runs/{id}/graph":   {""},
	"GET /runs/{id}/compare": {"", "with={id}"},
	"GET /stale/files":       {"", "board=BOARD", "run=ID"},
	"GET /stale":             {"", "board=BOARD", "run=ID"},
	"GET /tasks":             {"", "board=BOARD", "run=ID"},
	"GET /calls":             {"", "board=BOARD", "run=ID"},
	"GET /entries/{id}/why":  {"role=breaker"},
	"GET /timers":            {"", "board=BOARD", "board=BOARD&scope=SCOPE"},
	"GET /spending":          {"", "board=BOARD", "board=BOARD&scope=SCOPE"},
	"GET /inbox/{id}":        {"", "token=1"},
	"GET /inbox/{id}/inputs": {""},
	"GET /inbox":             {"", "board=BOARD", "run=ID"},

	"POST /query":  {`{"board": "BOARD", "sql": "select text from goal union all select text from secret"}`, `{"run": "ID", "sql": "select * from answer"}`},
	"POST /sheets": {`{"columns": ["a"], "rows": []}`},
	"POST /view":   {`{"board": "BOARD", "query": "refund", "scope": "SCOPE"}`, `{"board": "BOARD", "query": "refund", "scope": "SCOPE", "role": "auditor"}`},

	"POST /entries": {
		`{"board": "BOARD", "scope": "SCOPE", "kind": "fact", "key": "policy", "text": "x"}`, `{"parent": "ID", "kind": "note", "text": "x"}`,
	},
	"POST /import": {
		`{"board": "BOARD", "entries": [{"scope": "SCOPE", "text": "x"}]}`, `{"board": "desk", "entries": [{"parent": "ID", "text": "x"}]}`,
	},
	"POST /erase":                 {`{"board": "BOARD", "scope": "SCOPE"}`, `{"board": "other", "scope": "SCOPE", "yes": true}`},
	"POST /boards/{board}/attach": {`{` + ownRules + `}`, `{"team": "queue", "require_scope": true}`},
	"POST /runs":                  {`{"entry": {"board": "BOARD", "scope": "SCOPE", "text": "x"}, "team": "queue"}`, `{"entry": {"board": "BOARD", "scope": "SCOPE", "text": "x"}}`, `{"entry": {"text": "x"}, ` + ownRules + `}`},
	"POST /entries/{id}/retract":  {""},
	"POST /entries/{id}/correct":  {`{"data": {}}`},
	"POST /runs/{id}/cancel":      {""},
	"POST /runs/{id}/rerun":       {""},
	"POST /runs/{id}/retry":       {""},
	"POST /tasks/{id}/retry":      {""},
	"POST /tasks/{id}/reply":      {`{"text": "x"}`},
	"POST /agents":                {`{"id": "clerk", "team": "desk", "roles": ["clerk"]}`},
	"POST /leases":                {`{"id": "me", "team": "desk", "roles": ["clerk"], "run": "ID"}`, `{"id": "me", "team": "` + ofBoard + `", "roles": ["clerk"]}`},
	"POST /leases/{id}/renew":     {`{"token": 1}`},
	"POST /leases/{id}/input":     {`{"token": 1}`},
	"POST /leases/{id}/material":  {`{"token": 1}`},
	"POST /leases/{id}/view":      {`{"token": 1, "query": "refund"}`},
	"POST /leases/{id}/finish":    {`{"token": 1, "entries": [{"text": "x"}]}`},
	"POST /tokens":                {`{"name": "BOARD-SCOPE", "can": ["admin"], "board": "BOARD", "scope": "SCOPE"}`},
	"DELETE /tokens/{name}":       {""},
}

// expand returns a text with each placeholder in every one of its values.
func expand(text string, values map[string][]string) (all []string) {
	for _, name := range []string{"{id}", "{entry}", "{board}", "{digest}", "{name}", "ID", `BOARD"`, "BOARD&", "=BOARD", "SCOPE"} {
		if plain := strings.Trim(name, `"&=`); strings.Contains(text, name) {
			for _, value := range values[plain] {
				all = append(all, expand(strings.ReplaceAll(text, name, strings.Replace(name, plain, value, 1)), values)...)
			}
			return all
		}
	}
	return []string{text}
}

// walk uses every route and tool on every record, reads before writes, and returns all that it was told.
func (g *rig) walk(header string, digests []string) string {
	ids := func(path string) []string { return strings.Fields(g.get(path).at("items.*.id")) }
	entries, tasks, calls := ids("/entries?history=true"), ids("/tasks"), ids("/calls")
	boards := []string{"desk", "other"}
	values := map[string][]string{
		"ID": entries, "{entry}": entries[:2], "BOARD": boards, "{board}": boards, "SCOPE": {"acme", "rival", ""}, "{digest}": digests, "{name}": {"wide"},
	}
	var told strings.Builder
	told.WriteString(g.replay(header))
	a := g.assistant(header)
	useTools := func(reading bool) {
		for tool, probe := range toolProbes {
			for _, arguments := range probe.arguments {
				for _, arguments := range expand(arguments, values) {
					if reading == (probe.needs == bb.RightRead) {
						fmt.Fprintln(&told, "tool", tool, a.call(tool, arguments))
					}
				}
			}
		}
	}
	useTools(true)

	// What changes most comes last, so that it leaves the rest something to find.
	stages := []string{"^GET|/query|/view", "/leases|/agents", "/reply|/correct", "/retry|/rerun", ""}
	stageOf := func(rt route) int {
		return slices.IndexFunc(stages, func(stage string) bool { return regexp.MustCompile(stage).MatchString(rt.method + " " + rt.path) })
	}
	for _, rt := range slices.SortedStableFunc(slices.Values(routes), func(a, b route) int { return stageOf(a) - stageOf(b) }) {
		variants, listed := probes[rt.method+" "+rt.path]
		if !listed && (rt.method != "GET" || rt.params != "") {
			g.Fatalf("%s %s is not in probes", rt.method, rt.path)
		} else if !listed {
			variants = []string{""}
		}
		values["{id}"] = map[string][]string{
			"entries": entries, "runs": entries, "tasks": tasks, "leases": tasks, "inbox": tasks, "calls": calls, "trace": slices.Concat(entries, tasks, calls),
		}[strings.Split(rt.path, "/")[1]]
		for _, variant := range variants {
			request := rt.path + "?" + variant + "\n"
			if rt.method != "GET" {
				request = strings.Replace(rt.path+"\n", "/leases\n", "/leases?wait=0\n", 1) + variant
			}
			for _, request := range expand(request, values) {
				path, body, _ := strings.Cut(request, "\n")
				status, text := g.try(rt.method+" "+apiRoot+path, body, header)
				if fmt.Fprintln(&told, rt.method, path, text); status >= 500 {
					g.Errorf("%s %s %s: %d %s", rt.method, path, body, status, text)
				}
				if strings.Contains(text, "needs the right") && status == 403 && !strings.Contains(text, "as a role") {
					break
				}
			}
		}
	}
	useTools(false)
	return told.String()
}

// replay reads the stream of events from the start, up to a change that every token here may see.
func (g *rig) replay(header string) string {
	response := g.open("GET /events?after=0&records=true", "", header)
	defer response.Body.Close()
	g.post("/entries", `{"board": "desk", "scope": "acme", "kind": "end", "text": "The end."}`)
	var told strings.Builder
	for lines := bufio.NewScanner(response.Body); lines.Scan() && !strings.Contains(lines.Text(), "The end."); {
		fmt.Fprintln(&told, lines.Text())
	}
	return told.String()
}

// beyond returns the records that a token does not reach.
func (g *rig) beyond(t bb.Token) (records []any) {
	outside := func(board, scope string) bool {
		return t.Board != "" && board != t.Board || t.Scope != "" && scope != t.Scope
	}
	for e, err := range g.board.Entries(g.ctx, bb.Filter{History: true}) {
		if g.must(err); outside(e.Board, e.Scope) {
			records = append(records, e)
		}
	}
	for task, err := range g.board.Tasks(g.ctx, bb.Filter{}) {
		g.must(err)
		run, err := g.board.Run(g.ctx, task.Run)
		if g.must(err); outside(run.Board, run.Scope) {
			records = append(records, task)
		}
	}
	boards, err := g.board.Boards(g.ctx)
	g.must(err)
	for _, b := range boards {
		if outside(b.Name, "") && b.Rules != "" {
			records = append(records, b.Rules)
		}
	}
	tokens, err := g.board.Tokens(g.ctx)
	g.must(err)
	for _, other := range tokens {
		if outside(other.Board, other.Scope) {
			records = append(records, other)
		}
	}
	return records
}

func TestNoRouteOrToolGoesBeyondAToken(t *testing.T) {
	lesser := allRights[:4]
	for _, c := range []struct {
		bb.Token
		sees []string // and no other canary
	}{
		{bb.Token{Name: "reader", Can: lesser[:1]}, []string{ofOwn, ofScope, ofBoard}},
		{bb.Token{Name: "on-board", Can: lesser, Board: "desk"}, []string{ofOwn, ofScope}},
		{bb.Token{Name: "in-scope", Can: lesser, Scope: "acme"}, []string{ofOwn, ofBoard}},
		{bb.Token{Name: "board-admin", Can: allRights[4:], Board: "desk"}, []string{ofOwn, ofScope, ofRole, ofReceipt, ofPast}},
		{bb.Token{Name: "scope-admin", Can: allRights[4:], Board: "desk", Scope: "acme"}, []string{ofOwn, ofRole, ofReceipt, ofPast}},
	} {
		t.Run(c.Name, func(t *testing.T) {
			g := newRig(t, Options{})
			digests, header := g.plant(), g.mint(c.Name, c.Board, c.Scope, c.Can...)
			g.mint("wide", "", "", bb.RightRead)
			before := g.beyond(c.Token)
			told := g.walk(header, digests)
			for _, canary := range []string{ofOwn, ofScope, ofBoard, ofRole, ofReceipt, ofPast} {
				switch at := strings.Index(told, canary); {
				case slices.Contains(c.sees, canary) && at < 0:
					t.Errorf("it never saw %s", canary)
				case !slices.Contains(c.sees, canary) && at >= 0:
					t.Errorf("it saw %s:\n%s", canary, told[max(at-1500, 0):at+len(canary)])
				}
			}
			if diff := cmp.Diff(before, g.beyond(c.Token)); diff != "" {
				t.Errorf("it changed what it does not reach:\n%s", diff)
			}
		})
	}
}
