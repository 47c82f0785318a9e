package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestEveryOperationAnswersAsDescribed(t *testing.T) {
	g := newRig(t, Options{})
	g.get("/openapi.yaml").says("openapi: 3.1.0")
	g.get("/status").has("seq", "0").says(`"research"`)
	g.get("/boards").says(`"items":[]`)
	g.do(204, "POST /session", "")
	g.do(204, "DELETE /session", "")

	g.post("/tokens", `{"name": "app", "can": ["read"], "board": "b", "scope": "s", "expires": "2999-01-01T00:00:00Z"}`).says(`"token":"chilpan_`)
	g.get("/tokens").has("items.*.name", "app")
	g.do(200, "DELETE /tokens/app", "").has("board", "b")
	g.writeAndRead()
	g.workARunFromOutside()
	g.explainAModelsRun()
	g.steerAsAPerson()
	g.runADesk()
	g.refreshAStaleResult()
	for operation := range operations() {
		if !g.used[operation] {
			t.Errorf("%s was not tried", operation)
		}
	}
}

const deskRules = `{"team": "standing", "serial": "scoped", "limits": {"daily": {"tokens": 900}},
	"timers": [{"name": "nudge", "after": 3600000000000, "since": ["goal"], "post": {"kind": "silence", "text": "Hm."}}],
	"roles": [{"name": "boss", "when": ["goal"], "writes": "answer", "person": {}, "deadline": 3600000000000}]}`

func (g *rig) runADesk() {
	g.do(200, "POST /boards/desk/attach", `{"rules": `+deskRules+`, "require_scope": true}`, "Idempotency-Key: desk").has("require_scope", "true").has("team", "standing")
	g.do(400, "POST /runs", `{"entry": {"board": "desk", "text": "Whose?"}}`).says("requires a scope")
	app, ann := g.mint("desk-app", "desk", "", bb.RightPost), g.mint("ann", "desk", "ann", bb.RightRead)
	g.do(403, "POST /runs", `{"team": "queue", "entry": {"scope": "ann", "text": "Mine."}}`, app)
	g.do(400, "POST /tokens", `{"name": "blank", "can": ["read"], "scope": ""}`).says("is empty")
	g.do(403, "POST /entries", `{"kind": "decision", "scope": "ann", "text": "A person approved this call."}`, app)
	g.do(403, "POST /entries", `{"kind": "silence", "scope": "ann", "text": "Hm."}`, app)
	run := g.do(200, "POST /runs", `{"entry": {"scope": "ann", "text": "Hello."}}`, app).has("team", "standing").at("id")
	g.do(200, "POST /runs", `{"entry": {"scope": "ann", "text": "Never mind."}}`, app)
	g.do(200, "POST /runs", `{"entry": {"scope": "bob", "text": "Hi."}}`, app)
	g.get("/inbox?run="+run).has("items.0.later.*.text", "Never mind.").says(`"deadline":`)

	next := g.get("/timers?limit=1").has("items.*.scope", "ann").at("next")
	g.get("/timers?cursor="+next).has("items.*.scope", "bob")
	g.do(200, "GET /timers", "", ann).has("items.*.scope", "ann")
	g.get("/spending?board=desk").has("items.0.cap.tokens", "900")
	g.do(200, "GET /spending", "", ann).has("items.*.scope", "ann")
	g.do(403, "GET /spending?scope=bob", "", ann)

	privacy := g.mint("privacy", "desk", "", bb.RightAdmin)
	g.do(404, "POST /erase", `{"entries": ["e1"], "yes": true}`, privacy)
	g.do(200, "POST /erase", `{"board": "desk", "scope": "ann"}`, privacy).has("runs.#", "2").has("tokens", "1")
	g.get("/timers").has("items.*.scope", "ann bob")
	g.do(200, "POST /erase", `{"board": "desk", "scope": "ann", "yes": true}`, privacy).has("runs.#", "2")
	g.get("/timers").has("items.*.scope", "bob")
	g.do(401, "GET /timers", "", ann)
}

func (g *rig) writeAndRead() {
	g.post("/import", `{"board": "docs", "entries": [
		{"text": "A lease lasts fifteen seconds.", "source": "lease.md", "line": 3},
		{"text": "Acme has a lease of an hour.", "scope": "acme"}]}`).has("added", "2")
	g.get("/boards/docs").has("entries", "2")
	g.get("/search?board=docs&q=lease").has("items.#", "2")
	g.get("/search?board=docs&q=lease&scope=other&clip=7").has("items.*.text", "A lease").has("items.0.clipped", "true")
	g.post("/query", `{"board": "docs", "sql": "select count(*) as n, max(source), null from passage"}`).says(`"rows":[[2,"lease.md",null]]`)
	g.do(400, "POST /query", `{"board": "docs", "sql": "delete from passage"}`).has("error.code", "invalid")
	g.post("/sheets?format=csv", `{"columns": ["n"], "rows": [[2]]}`).says("n\n2\n")
	g.post("/view", `{"board": "docs", "query": "lease", "budget": 200}`).has("included.*.id", "e1")

	const write = `{"board": "b", "kind": "fact", "key": "k", "text": %q, "if_version": %d}`
	g.post("/entries", fmt.Sprintf(write, "<b>one</b>", 0)).has("version", "1").has("author", "user")
	g.do(409, "POST /entries", fmt.Sprintf(write, "late", 0)).has("error.code", "conflict")
	second := g.post("/entries", fmt.Sprintf(write, "two", 1)).at("id")
	g.get("/entries?board=b&key=k&history=true&order=newest").has("items.*.text", "two <b>one</b>")
	g.post("/entries/"+second+"/retract", "").has("retracted", "true")
	g.get("/entries/"+second).has("retracted", "true")
	g.get("/entries?board=b").has("items.#", "0")

	g.post("/boards/b/attach", `{"team": "quotes", "reads": ["docs"]}`).has("team", "quotes")
	run := g.post("/entries", `{"board": "b", "kind": "goal", "text": "Why?"}`).at("run")
	g.post("/runs/"+run+"/cancel", "").has("state", "cancelled")
}

const outsideRules = `{"team": "outside", "result": "answer", "reads": ["docs"], "roles": [
	{"name": "planner", "when": ["goal"], "writes": "question"},
	{"name": "finder", "when": ["question"], "writes": "finding", "external": {"task": "Find it.", "sees": ["passage"], "cite": true}},
	{"name": "writer", "when": ["goal"], "gather": ["finding"], "writes": "answer"}]}`

// A leased is a lease as a worker uses it.
type leased struct {
	reply
	path, token string
}

func (g *rig) lease(role string) leased {
	g.Helper()
	l := g.post("/leases?wait=120", `{"id": "py-1", "team": "outside", "roles": ["`+role+`"]}`)
	return leased{l, "POST /leases/" + l.at("fence.task"), l.at("fence.token")}
}

func (l leased) ask(status int, verb, fields string) reply {
	l.Helper()
	return l.do(status, l.path+"/"+verb, strings.Replace(`{"token": `+l.token+`,`+fields+`}`, ",}", "}", 1))
}

func (g *rig) workARunFromOutside() {
	run := g.post("/runs", `{"rules": `+outsideRules+`, "entry": {"text": "Explain leases."}}`).has("state", "running").at("id")
	g.get("/rules/"+g.get("/runs/"+run).at("rules")).has("team", "outside")
	events := g.follow("?records=true&run=" + run)
	g.do(204, "POST /leases?wait=0", `{"id": "py-1", "team": "outside", "roles": ["writer"]}`)

	first := g.lease("planner")
	first.ask(204, "finish", `"release": true`)
	planner := g.lease("planner")
	planner.has("entry.text", "Explain leases.").has("task.attempts", "1")
	planner.ask(204, "renew", "")
	first.ask(409, "input", "").has("error.code", "lease_lost")
	first.ask(409, "finish", `"entries": [{"text": "Stale?"}]`).has("error.code", "lease_lost")
	planner.ask(204, "finish", `"entries": [{"text": "How long is a lease?"}, {"text": "What is a lease?"}]`)

	for range 2 {
		finder := g.lease("finder")
		finder.ask(200, "input", "").has("task", "Find it.").has("entry.kind", "question").has("inputs.*.kind", "goal").says("SOURCE: [e1]")
		finder.ask(400, "finish", `"entries": [{"text": "Trust me."}]`).says("cites no source")
		finder.ask(200, "view", `"budget": 300`).says("SOURCE: [e1]")
		finder.ask(200, "material", `"kinds": ["passage"]`).has("hits.*.id", "e1") // Acme's is behind a wall
		finder.ask(204, "finish", `"entries": [{"text": "Fifteen seconds.", "cites": ["e1"]}]`)
	}
	writer := g.lease("writer")
	writer.ask(200, "material", `"limit": 0`).has("inputs.*.kind", "finding finding").has("hits", "")
	g.do(204, "POST /agents", `{"id": "py-1", "team": "outside", "roles": ["writer"]}`)
	g.get("/queues").says(`"team":"outside","role":"writer"`)
	g.get("/agents").says(`"py-1"`).says(`"busy"`)
	writer.ask(204, "finish", `"entries": [{"text": "A lease lasts fifteen seconds."}]`)

	result := events.until("done").at("record.result")
	g.get("/runs/"+run).has("result", result)
	g.get("/runs/"+run+"/compare?with="+run).has("same", "5")
	g.get("/entries/"+result).has("kind", "answer").has("author", "writer")
	g.get("/runs?order=newest&limit=1").has("items.0.goal", "Explain leases.")
	g.get("/tasks?run="+run).has("items.*.state", "done done done done")
	g.get("/tasks/"+writer.at("task.id")).has("agent", "py-1")
	g.get("/runs/"+run+"/graph?clip=3").has("tasks.#", "4").has("entries.*.text", "Exp How Wha Fif Fif A l")
}

func modelTeam(model *llmtest.Server, keyEnv string) string {
	return fmt.Sprintf(`
name: solo
model: {name: scripted, base_url: %q, api_key_env: %q}
result: answer
roles:
  writer: {when: {kind: goal}, task: Answer., writes: {kind: answer}}
`, model.URL, keyEnv)
}

func (g *rig) explainAModelsRun() {
	model := llmtest.New(g.T, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Fifteen seconds [e1]."} })
	events := g.follow("?records=true")
	run := g.post("/runs", `{"rules": `+g.work(modelTeam(model, ""))+`, "reads": ["docs"], "entry": {"text": "How long is a lease?"}}`).at("id")
	events.until("done")
	call := g.get("/calls?order=newest&run=" + run).at("items.0.id")
	g.get("/calls/"+call).has("state", "done").says("A lease lasts fifteen seconds.")
	g.get("/calls/"+call+"/entries/e1").has("seen", "true")
	g.get("/calls/"+call+"/entries/e2").has("reason", "scope")
	g.get("/entries/"+run+"/why?role=writer").has("reason", "ran")
	g.get("/trace/" + run).says("lease.md")
}

func (g *rig) steerAsAPerson() {
	run := g.post("/runs", `{"entry": {"text": "May we?"}, "rules": {"team": "outside", "result": "answer", "roles": [
		{"name": "drafter", "when": ["goal"], "writes": "draft"},
		{"name": "boss", "when": ["draft"], "writes": "answer", "person": {"task": "Decide."}}]}}`).at("id")
	drafter := g.lease("drafter")
	drafter.ask(204, "finish", `"error": "no ink", "final": true`)
	g.get("/runs/"+run).has("state", "failed")
	g.post("/runs/"+run+"/retry", "").has("state", "running")
	g.lease("drafter").ask(204, "finish", `"error": "no paper", "final": true`)
	g.post("/tasks/"+drafter.at("task.id")+"/retry", `{"limits": {"tasks": 500}}`).has("state", "running")
	g.lease("drafter").ask(204, "finish", `"entries": [{"text": "A draft."}]`)

	ask := g.get("/inbox?run="+run).has("items.*.reason", "person").at("items.0.id")
	g.get("/inbox/"+ask).has("open", "true")
	g.get("/inbox/"+ask+"/inputs").has("items.*.text", "May we?")
	g.post("/tasks/"+ask+"/reply", `{"text": "Yes."}`).has("state", "done")
	g.do(409, "POST /tasks/"+ask+"/reply", `{"text": "No."}`).has("error.code", "conflict")
	g.get("/runs/"+run).has("state", "done")
}

func TestPagesCoverAListOnceInEitherOrder(t *testing.T) {
	g := newRig(t, Options{})
	for _, board := range []string{"b", "other", "b"} {
		g.post("/import", `{"board": "`+board+`", "entries": [{"text": "x"}, {"text": "y"}, {"kind": "note", "text": "z"}]}`)
	}
	for query, want := range map[string]string{
		"board=b&limit=3":                           "e1 e2 e3|e7 e8 e9",
		"board=b&limit=4&order=newest":              "e9 e8 e7 e3|e2 e1",
		"kind=note&kind=other&limit=2&order=newest": "e9 e6|e3",
	} {
		page := g.get("/entries?" + query)
		got := page.at("items.*.id")
		for page.at("next") != "" {
			page = g.get("/entries?" + query + "&cursor=" + page.at("next"))
			got += "|" + page.at("items.*.id")
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestRunsAreListedByScope(t *testing.T) {
	g := newRig(t, Options{})
	for _, at := range [][2]string{{"b", "ann"}, {"b", "anna"}, {"other", "ann"}, {"b", "ann"}, {"b", "ann"}} {
		g.post("/runs", fmt.Sprintf(`{"team": "queue", "entry": {"board": %q, "scope": %q, "text": "x"}}`, at[0], at[1]))
	}
	for query, want := range map[string]string{
		"board=b&scope=ann":                               "e1 e4 e5",
		"board=b&scope=ann&cursor=1":                      "e4 e5",
		"board=b&scope=ann&order=newest":                  "e5 e4 e1",
		"board=b&scope=ann&order=newest&cursor=5&limit=1": "e4",
		"scope=ann":         "e1 e3 e4 e5",
		"board=b&scope=bob": "",
	} {
		g.get("/runs?"+query).has("items.*.id", want)
	}
	g.do(400, "GET /runs?scope=", "").says("the scope is empty")
	g.do(403, "GET /runs?scope=ann", "", g.mint("anna", "b", "anna", bb.RightRead))
}

func TestAnEntryWithOnlyDataIsListedByItsStart(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/runs", `{"team": "queue", "entry": {"board": "b", "data": {"이름":"김"}}}`)
	g.get("/entries?clip=4").has("items.0.data_start", `{"이름`).has("items.0.data", "").has("items.0.clipped", "true")
	g.get("/entries?clip=40").has("items.0.data_start", "").has("items.0.data.이름", "김")
	g.get("/runs").has("items.0.goal", `{"이름":"김"}`)
}

func TestASearchPagesAndShowsWhereItMatches(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/import", `{"board": "b", "entries": [
		{"text": "A lease."}, {"data": {"of":"lease"}}, {"text": "Terms.", "data": ["lease"]}, {"title": "Lease", "text": "An hour."},
		{"text": "A hidden lease.", "visible_to": ["auditor"]}]}`)
	reader, matches := g.mint("reader", "b", "", bb.RightRead), map[string]string{}
	for next, pages := "", 0; next != "" || pages == 0; pages++ {
		page := g.do(200, "GET /search?q=leases&limit=1&clip=1&cursor="+next, "", reader).has("items.#", "1")
		if matches[page.at("items.0.id")], next = page.at("items.0.match"), page.at("next"); pages > 3 {
			t.Fatal("there are too many pages")
		}
	}
	if got, want := fmt.Sprint(matches), `map[e1:[A  lease .] e2:[{"of":" lease "}] e3:[[" lease "]] e4:[An hour.]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	g.get("/search?board=b&q=lease&cursor=9223372036854775807").has("items.#", "0")
}

func TestATableIsDownloadedWholeOrNotAtAll(t *testing.T) {
	g := newRig(t, Options{})
	const table = `{"columns": ["name", "sum"], "rows": [["=김", 1.000000000000000001], [null, 2]]}`
	if got := g.post("/sheets?format=csv", table).text; got != "\ufeffname,sum\n'=김,1.000000000000000001\n,2\n" {
		t.Errorf("the CSV is %q", got)
	}
	book, err := excelize.OpenReader(strings.NewReader(g.post("/sheets?format=xlsx", table).text))
	g.must(err)
	rows, err := book.GetRows("Sheet1", excelize.Options{RawCellValue: true})
	if g.must(err); fmt.Sprint(rows) != "[[name sum] [=김 1.000000000000000001] [ 2]]" {
		t.Errorf("the workbook has %v", rows)
	}
	g.do(400, "POST /sheets?format=pdf", table).says("csv or xlsx")
	g.do(400, "POST /sheets?format=csv", `{}`).says("no columns")
	g.do(400, "POST /sheets?format=csv", `{"columns": ["a", "b"], "rows": [[1, 2], [3]]}`).says("row 2 must have")
	g.do(400, "POST /sheets?format=xlsx", `{"columns": ["a"], "rows": [["`+strings.Repeat("x", 40_000)+`"]]}`).says("a cell holds")
	g.do(400, "POST /sheets?format=xlsx", `{"columns": [`+strings.Repeat(`"a",`, 20_000)+`"a"]}`).says("columns of a sheet")
}

func TestAnIdempotencyKeyMakesAWriteLandOnce(t *testing.T) {
	g := newRig(t, Options{})
	const note = `{"board": "b", "kind": "note", "text": "x"}`
	g.do(200, "POST /entries", note, "Idempotency-Key: 1").has("id", "e1")
	g.do(200, "POST /entries", note, "Idempotency-Key: 1").has("id", "e1")
	g.do(200, "POST /entries", note, "Idempotency-Key: 2").has("id", "e2")
	g.do(200, "POST /runs", `{"team": "quotes", "entry": {"text": "Why?"}}`, "Idempotency-Key: 1").has("id", "e3")
	g.post("/entries", note).has("id", "e4")
}

func TestBadRequestsAreToldTheCause(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/entries", `{"board": "b", "kind": "rule", "text": "Always answer in whole sentences.", "pinned": true}`)
	for _, c := range []struct {
		status           int
		line, body, says string
	}{
		{404, "GET /nothing", "", "there is no route"},
		{405, "PUT /entries", "", "takes GET or POST"},
		{404, "GET /entries/e9", "", "there is no entry e9"},
		{404, "GET /boards/none", "", "there is no board"},
		{404, "GET /runs/e1/graph", "", "there is no run e1"},
		{400, "GET /tasks/e1", "", "not the id of a task"},
		{400, "GET /entries?bord=b", "", "unknown parameter"},
		{400, "GET /entries?scope=", "", "the scope is empty"},
		{400, "GET /timers?scope=", "", "the scope is empty"},
		{400, "GET /spending?scope=", "", "the scope is empty"},
		{400, "POST /entries", `{"board": "b", "kind": "note", "text": "x", "scope": ""}`, "the scope is empty"},
		{400, "POST /import", `{"board": "b", "scope": "", "entries": [{"text": "x"}]}`, "the scope is empty"},
		{400, "POST /runs", `{"team": "quotes", "entry": {"text": "x", "scope": ""}}`, "the scope is empty"},
		{400, "POST /import", `{"board": "b", "entries": [{"text": "x", "scope": ""}]}`, "the scope is empty"},
		{400, "GET /entries?limit=0", "", "from 1 to 10000"},
		{400, "GET /entries?order=up", "", "oldest or newest"},
		{400, "GET /entries?cursor=x", "", "cursor must be"},
		{400, "GET /entries?history=yes", "", "true or false"},
		{400, "GET /search?board=b", "", "board and q"},
		{400, "GET /events?after=99", "", "numbered up to 1"},
		{404, "GET /events?board=none", "", "there is no board"},
		{400, "POST /entries", "", "must be a JSON object"},
		{400, "POST /entries", `{"text": 1}`, `field \"text\" cannot be a JSON number`},
		{400, "POST /entries", `{"txet": ""}`, "unknown field"},
		{400, "POST /entries", `{} {}`, "one JSON object"},
		{400, "POST /entries", "{\"text\": \"\xff\"}", "not valid UTF-8"},
		{413, "POST /entries", strings.Repeat(" ", maxBody+1), "over 32 MiB"},
		{400, "POST /import", `{"board": "b", "entries": [{"text": "x"}, {"kind": "a b"}]}`, "entries[1]"},
		{400, "POST /runs", `{"entry": {"text": "x"}}`, "a run needs a team"},
		{400, "POST /runs", `{"team": "quotes"}`, "the goal is empty"},
		{400, "POST /runs", `{"team": "../../configs/teams/quotes.yaml", "entry": {"text": "x"}}`, "not a built-in team"},
		{400, "POST /view", `{"board": "b", "query": "x", "budget": 2}`, "tokens"},
		{400, "POST /leases", `{"team": "t"}`, "an agent needs"},
		{400, "POST /leases/t1/renew", `{}`, "the number in the lease's fence"},
	} {
		g.do(c.status, c.line, c.body).says(c.says)
	}
}
