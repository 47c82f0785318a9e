package web

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// ended waits for a run, which must end done, and reads it.
func (g *rig) ended(run string) reply {
	g.Helper()
	for events := g.follow("?run=" + run); g.get("/runs/"+run).at("state") == "running"; {
		events.next()
	}
	return g.get("/runs/"+run).has("state", "done")
}

// setFact writes a new version of a key, and returns its id.
func (g *rig) setFact(board, key, text string) string {
	g.Helper()
	return g.post("/entries", fmt.Sprintf(`{"board": %q, "kind": "fact", "key": %q, "text": %q, "source": "terms.md", "line": 3}`, board, key, text)).at("id")
}

var shownFact = regexp.MustCompile(`\[e\d+\] .* days\.`)

// quotingTeam starts an agent whose model quotes and cites the first fact that it is shown, and returns the team's rules.
func (g *rig) quotingTeam() (rules string, model *llmtest.Server) {
	model = llmtest.New(g.T, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "It says: " + shownFact.FindString(r.User())}
	})
	return g.work(modelTeam(model, "")), model
}

func (g *rig) refreshAStaleResult() {
	old := g.setFact("terms", "returns", "Return a kettle within 30 days.")
	rules := `{"team": "outside", "result": "answer", "reads": ["terms"], "roles": [{"name": "clerk", "when": ["goal"], "writes": "answer", "external": {}}]}`
	answer := func(text, source string) {
		g.lease("clerk").ask(204, "finish", fmt.Sprintf(`"entries": [{"text": %q, "cites": [%q]}]`, text, source))
	}
	run := g.post("/runs", `{"rules": `+rules+`, "entry": {"text": "May I return a kettle?"}}`).at("id")
	answer("For 30 days.", old)
	result := g.get("/runs/"+run).has("stale", "").at("result")
	g.get("/stale?run=" + run).says(`"items":[]`)
	g.get("/stale/files").says(`"items":[]`)

	now := g.setFact("terms", "returns", "Return a kettle within 14 days.")
	for _, path := range []string{"/runs/" + run, "/entries/" + result, "/trace/" + run} {
		g.get(path).has("stale.*.passage", old)
	}
	g.get("/stale?board=terms").has("items.*.run", run).has("items.0.result", result).has("items.0.place", "terms.md:3").
		has("items.0.old", "Return a kettle within 30 days.").has("items.0.new", "Return a kettle within 14 days.").has("items.0.replaced_by", now)

	events := g.follow("")
	rerun := g.post("/runs/"+run+"/rerun", "").has("rerun_of", run).has("state", "running").at("id")
	answer("For 41 days.", now)
	events.until("done").has("replaces", "true")
	wrong := g.get("/runs/"+rerun).has("outputs.outputs.*.state", "changed").has("outputs.outputs.0.was", result).at("result")
	g.get("/stale?board=terms").has("items.#", "0")
	g.get("/stale?run="+run).has("items.#", "1")
	g.get("/runs/"+run).has("replaced_by", rerun)

	right := g.post("/entries/"+wrong+"/correct", `{"text": "For 14 days.", "author": "kim"}`).has("corrects", wrong).has("author", "kim").has("cites.*", now).at("id")
	g.get("/entries/"+wrong).has("replaced_by", right)
	g.get("/runs/"+rerun).has("result", right).has("state", "done")
}

func TestARerunTakesOtherBoardsAndRules(t *testing.T) {
	g := newRig(t, Options{})
	rules, model := g.quotingTeam()
	g.setFact("old", "returns", "Return a kettle within 30 days.")
	g.setFact("new", "returns", "Return a kettle within 14 days.")
	run := g.ended(g.post("/runs", `{"rules": `+rules+`, "reads": ["old"], "entry": {"text": "May I return a kettle?"}}`).at("id"))
	call := g.get("/calls?run=" + run.at("id")).at("items.0.id")
	rerun := func(body string, calls int, reads string) {
		t.Helper()
		before := len(model.Requests())
		run = g.ended(g.post("/runs/"+run.at("id")+"/rerun", body).at("id")).has("usage.calls", fmt.Sprint(calls))
		g.get("/rules/"+run.at("rules")).has("reads.*", reads)
		if sent := len(model.Requests()) - before; sent != calls {
			t.Fatalf("a rerun with %s made %d calls, want %d", body, sent, calls)
		}
	}

	rerun(`{}`, 0, "old")
	run.has("saved.calls", "1").has("outputs.same", "1")
	g.get("/calls/"+g.get("/calls?run="+run.at("id")).at("items.0.id")).has("reuses", call)
	rerun(`{"fresh": true}`, 1, "old")
	rerun(`{"rules": `+rules+`}`, 0, "old")
	rerun(`{"reads": ["new"]}`, 1, "new")
	g.get("/entries/" + run.at("result")).says("14 days")
	rerun(`{"rules": `+rules+`, "reads": ["new"]}`, 0, "new")
	rerun(`{"reads": []}`, 1, "")
	g.post("/runs/"+run.at("id")+"/rerun", `{"team": "quotes", "reads": ["new"]}`).has("team", "quotes")
}

func TestATicketIsRerunInItsScopeAndUnderItsKey(t *testing.T) {
	g := newRig(t, Options{})
	rules, model := g.quotingTeam()
	g.post("/boards/desk/attach", `{"rules": `+rules+`}`)
	const fact = `{"board": "desk", "kind": "fact", "key": "returns", "scope": %q, "text": "Return a kettle within %d days."}`
	const ticket = `{"board": "desk", "kind": "goal", "key": "T-1", "scope": %q, "text": %q}`
	g.post("/entries", fmt.Sprintf(fact, "acme", 30))
	g.post("/entries", fmt.Sprintf(fact, "bolt", 90))
	first := g.ended(g.post("/entries", fmt.Sprintf(ticket, "acme", "May I return a kettle?")).at("run")).at("id")
	g.ended(g.post("/entries", fmt.Sprintf(ticket, "bolt", "May I return a kettle?")).at("run"))

	same := g.ended(g.post("/runs/"+first+"/rerun", "").at("id")).has("scope", "acme").has("saved.calls", "1").has("stale", "").at("id")
	g.get("/entries?board=desk&key=T-1&scope=acme").has("items.*.id", same)
	g.post("/entries", fmt.Sprintf(fact, "acme", 14))
	g.get("/stale?board=desk").has("items.*.run", same)
	edited := g.ended(g.post("/runs/"+same+"/rerun", "").at("id"))
	g.get("/entries/" + edited.at("result")).says("14 days")
	g.get("/stale").has("items.#", "0")
	g.get("/runs?board=desk").has("items.#", "4") // the copies of the ticket woke nobody else
	if sent := len(model.Requests()); sent != 3 {
		t.Errorf("%d calls were made, want 3", sent)
	}

	newer := g.post("/entries", fmt.Sprintf(ticket, "acme", "May I return two kettles?")).at("run")
	g.do(409, "POST /runs/"+first+"/rerun", "").says("new version in run " + newer)
}

const clerkRules = `{"team": "outside", "result": "answer", "roles": [
	{"name": "clerk", "when": ["goal"], "writes": "answer", "external": {"schema": {"type": "object", "properties": {"days": {"type": "number"}}}}}]}`

// answered starts a run and works its one task. It returns the run.
func (g *rig) answered(cites ...string) reply {
	g.Helper()
	run := g.post("/runs", `{"rules": `+clerkRules+`, "entry": {"board": "b", "text": "How long?"}}`).at("id")
	g.lease("clerk").ask(204, "finish", `"entries": [{"text": "So long [`+strings.Join(cites, ", ")+`].", "data": {"days": 1}}]`)
	return g.get("/runs/" + run)
}

func TestPagesOfStaleResultsMissNoneWhileTheyAreRerun(t *testing.T) {
	g := newRig(t, Options{})
	a, b := g.setFact("b", "a", "One."), g.setFact("b", "b", "Two.")
	first, second, third := g.answered(a, b).at("id"), g.answered(a, b).at("id"), g.answered(b).at("id")
	now := g.setFact("b", "a", "Three.")
	g.post("/entries/"+b+"/retract", "")

	page := g.get("/stale?limit=3").has("items.*.run", first+" "+first+" "+second).has("items.*.state", "replaced retracted replaced")
	g.post("/runs/"+first+"/rerun", "")
	g.lease("clerk").ask(204, "finish", `"entries": [{"text": "Three [`+now+`].", "data": {}}]`)
	g.get("/stale?limit=2&cursor="+page.at("next")).has("items.*.run", second+" "+third).has("items.*.passage", b+" "+b).has("next", "")

	page = g.get("/stale?limit=1&run="+second).has("items.*.passage", a)
	g.get("/stale?run="+second+"&cursor="+page.at("next")).has("items.*.passage", b)
}

func TestARerunThatIsSentSeveralTimesAtOnceLandsOnce(t *testing.T) {
	g := newRig(t, Options{})
	run := g.answered(g.setFact("b", "a", "One.")).at("id")
	const notes = 300 // they have no key, so nothing else would stop a second copy
	g.post("/import", `{"board": "b", "wake": true, "entries": [`+strings.Repeat(`{"kind": "note", "text": "x", "parent": "`+run+`"},`, notes)+`{"text": "y"}]}`)

	var sending sync.WaitGroup
	for range 4 {
		sending.Go(func() {
			if response := g.open("POST /runs/"+run+"/rerun", "", "Idempotency-Key: 1"); response.StatusCode != http.StatusOK {
				t.Errorf("got %s", response.Status)
			}
		})
	}
	sending.Wait()
	rerun := g.do(200, "POST /runs/"+run+"/rerun", "", "Idempotency-Key: 1").at("id")
	g.get("/runs").has("items.*.id", run+" "+rerun)
	if copied := g.get("/entries?kind=note&limit=10000&run=" + rerun).at("items.#"); copied != fmt.Sprint(notes) {
		t.Errorf("the rerun has %s notes, want %d", copied, notes)
	}
}

func TestAWorkerIsToldNothingOfEarlierRuns(t *testing.T) {
	g := newRig(t, Options{})
	g.setFact("docs", "lease", "A lease lasts fifteen seconds.")
	run := g.post("/runs", `{"rules": `+outsideRules+`, "entry": {"text": "Explain leases."}}`).at("id")
	g.lease("planner").ask(204, "finish", `"error": "no ink", "final": true`)
	g.post("/runs/"+run+"/rerun", "")
	planner := g.lease("planner") // which is not marked as external
	planner.has("precedent", "")
	planner.ask(400, "finish", `"approval": {"key": "1", "tool": "refund", "saved": true}`).says("saved")
}

func TestBadRerunsAndCorrectionsAreToldTheCause(t *testing.T) {
	g := newRig(t, Options{})
	fact := g.setFact("b", "a", "One.")
	run, rerun := g.answered(fact), g.answered(fact)
	g.post("/runs/"+rerun.at("id")+"/rerun", "")
	g.lease("clerk")
	old := "POST /entries/" + run.at("result") + "/correct"
	corrected := g.do(200, old, `{"data": {"days": 2}}`, "Idempotency-Key: 1").at("id")
	g.do(200, old, `{"data": {"days": 2}}`, "Idempotency-Key: 1").has("id", corrected)
	correct, again := "POST /entries/"+corrected+"/correct", "POST /runs/"+run.at("id")+"/rerun"

	for _, c := range []struct {
		status           int
		line, body, says string
	}{
		{404, "GET /stale?board=none", "", "there is no board"},
		{404, "GET /stale?run=" + fact, "", "there is no run"},
		{400, "GET /stale?run=t1", "", "not the id of an entry"},
		{400, "GET /stale?cursor=7", "", "cursor must be"},
		{400, "GET /stale?cursor=1.2.3.4", "", "cursor must be"},
		{400, "GET /stale?limit=0", "", "from 1 to 10000"},

		{404, "POST /runs/e99/rerun", "", "there is no run e99"},
		{400, "POST /runs/t1/rerun", "", "not the id of an entry"},
		{400, again, `{"each": "contracts"}`, "unknown field"},
		{400, again, `{"fresh": "yes"}`, "cannot be a JSON string"},
		{400, again, `{"team": "./team.yaml"}`, "not a built-in team"},
		{400, again, `{"team": "quotes", "rules": ` + clerkRules + `}`, "give either"},
		{400, again, `{"rules": {"team": "outside", "roles": []}}`, "role"},
		{404, again, `{"reads": ["none"]}`, "does not exist"},
		{409, "POST /runs/" + rerun.at("id") + "/rerun", "", "has tasks that an agent holds"},

		{404, "POST /entries/e99/correct", `{"text": "x"}`, "there is no entry e99"},
		{400, "POST /entries/c1/correct", `{"text": "x"}`, "not the id of an entry"},
		{400, "POST /entries/" + fact + "/correct", `{"text": "x"}`, "no role wrote"},
		{400, correct, "", "must be a JSON object"},
		{400, correct, `{}`, "differs"},
		{400, correct, `{"data": {"days": "lots"}}`, "days"},
		{404, correct, `{"text": "See [e99]."}`, "e99"},
		{400, correct, `{"text": "x", "writes": {}}`, "unknown field"},
		{409, old, `{"text": "x"}`, "has been replaced by " + corrected},
		{409, "POST /entries/" + rerun.at("result") + "/correct", `{"text": "x"}`, "rerun"},
	} {
		g.do(c.status, c.line, c.body).says(c.says)
	}
	g.get("/runs/"+run.at("id")).has("result", corrected).has("last_rerun", "")
}

func TestAnyTwoRunsAreCompared(t *testing.T) {
	g := newRig(t, Options{})
	// batch works a run over the keys. Each item's row has the text that rows gives it.
	batch := func(writer, answer string, keys []string, rows map[string]string) string {
		run := g.post("/runs", `{"entry": {"board": "b", "text": "Check."}, "rules": {"team": "outside", "roles": [
			{"name": "poster", "when": ["goal"], "writes": "memo"},
			{"name": "reader", "when": ["item"], "writes": "row"},
			{"name": "auditor", "when": ["goal"], "writes": "audit", "visible_to": ["auditor"]},
			{"name": "`+writer+`", "when": ["goal"], "writes": "answer"}]}}`).at("id")
		g.postRows(run, keys...)
		g.lease("poster").ask(204, "finish", `"entries": [{"key": "memo", "text": "The same in both."}]`)
		for range keys {
			reader := g.lease("reader")
			reader.ask(204, "finish", `"entries": [{"text": "`+rows[reader.at("entry.key")]+`"}]`)
		}
		g.lease("auditor").ask(204, "finish", `"entries": [{"text": "Of `+run+`."}]`)
		g.lease(writer).ask(204, "finish", `"entries": [{"text": "`+answer+`"}]`)
		return run
	}
	first := batch("writer", "Yes.", []string{"a", "b", "c"}, map[string]string{"a": "1", "b": "2", "c": "3"})
	second := batch("author", "No.", []string{"d", "b", "a"}, map[string]string{"a": "1", "b": "20", "d": "4"})

	g.get("/runs/"+second+"/compare?with="+first).has("with", first).has("same", "2").
		has("outputs.*.state", "changed changed new changed gone").has("outputs.*.kind", "audit answer row row row").has("outputs.4.item", "rows.csv row 4")
	g.get("/runs/"+first+"/compare?with="+second).has("same", "2").
		has("outputs.*.state", "changed changed changed new gone").has("outputs.4.item", "rows.csv row 2")
	reader := g.mint("reader", "b", "", bb.RightRead)
	g.do(200, "GET /runs/"+second+"/compare?with="+first, "", reader).has("changed", "2").has("outputs.*.kind", "answer row row row")

	far := g.post("/runs", `{"team": "queue", "entry": {"board": "other", "text": "Check."}}`).at("id")
	g.do(404, "GET /runs/"+first+"/compare?with="+far, "", reader).says("there is no run")
	g.do(404, "GET /runs/"+far+"/compare?with="+first, "", reader).says("there is no run")
	g.do(404, "GET /runs/"+first+"/compare?with=e999", "").says("there is no run")
	g.do(404, "GET /runs/"+first+"/compare", "").says("is no rerun")
}
