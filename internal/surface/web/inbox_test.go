package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// postRows posts an item for each key beneath a run's goal, as --each does. They are rows 2, 3 and so on.
func (g *rig) postRows(run string, keys ...string) {
	g.Helper()
	var items []string
	for i, key := range keys {
		items = append(items, fmt.Sprintf(`{"kind": "item", "parent": %q, "scope": "%[1]s/%[2]s", "key": %[2]q, "text": %[2]q,
			"source": "rows.csv", "unit": "row", "line": %[3]d}`, run, key, i+2))
	}
	g.post("/import", `{"board": "b", "wake": true, "entries": [`+strings.Join(items, ",")+`]}`)
}

func TestALateReplyAndTheAsksStatusSayTheSame(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/runs", `{"entry": {"board": "b", "scope": "ann", "text": "Pay."}, "rules": {"team": "outside", "roles": [
		{"name": "clerk", "when": ["goal"], "writes": "answer", "external": {"schema": {"type": "integer"}}}]}}`)
	kim, lee := g.mint("kim", "b", "ann", bb.RightReply), g.mint("lee", "", "", bb.RightReply, bb.RightRead)
	g.do(200, "GET /inbox/t1", "", kim).has("open", "false").has("outcome", "task t1 waits for no reply: it is ready")

	g.lease("clerk").ask(204, "finish", `"approval": {"key": "k1", "tool": "pay", "arguments": {"sum":5}}`)
	g.do(200, "GET /inbox", "", kim).has("items.0.output_schema.type", "integer").has("items.0.item", "")
	g.do(200, "GET /inbox/t1?token=1", "", kim).says(`{"open":true}`)
	g.do(200, "GET /inbox/t1/inputs", "", kim).has("items.#", "0")
	g.do(200, "POST /tasks/t1/reply", `{"approve": true, "token": 1, "text": "Typed."}`, kim)
	g.lease("clerk").ask(204, "finish", `"approval": {"key": "k2", "tool": "pay", "arguments": {"sum":90000}, "deadline": 60000000000}`)

	const told = `kim approved the call pay {"sum":5} in task t1; the task now asks something else`
	g.do(409, "POST /tasks/t1/reply", `{"approve": false, "token": 1}`, lee).has("error.message", told)
	g.do(200, "GET /inbox/t1?token=1", "", lee).has("open", "false").has("outcome", told)
	g.do(200, "GET /inbox/t1", "", lee).has("open", "true")
	g.get("/tasks/t1").has("past_asks.*.by", "kim")
	g.do(200, "GET /tasks/t1", "", lee).has("past_asks", "")

	g.ahead.Store(int64(2 * time.Minute))
	g.do(200, "GET /inbox/t1?token=2", "", lee).has("open", "false").says("the deadline of task t1")

	g.do(404, "GET /inbox/t2", "")
	g.do(400, "GET /inbox/t1?token=x", "")
	for _, stranger := range []string{g.mint("bob", "b", "bob", bb.RightReply), g.mint("far", "other", "", bb.RightReply)} {
		g.do(404, "GET /inbox/t1", "", stranger).has("error.message", "there is no task t1")
		g.do(404, "GET /inbox/t1/inputs", "", stranger).has("error.message", "there is no task t1")
	}
}

func TestWhoeverMayReplyReadsTheInputsOfAPersonsRole(t *testing.T) {
	g := newRig(t, Options{})
	run := g.post("/runs", `{"entry": {"board": "b", "text": "Check."}, "rules": {"team": "outside", "roles": [
		{"name": "poster", "when": ["goal"], "writes": "item"},
		{"name": "reader", "when": ["item"], "writes": "finding", "visible_to": ["judge"]},
		{"name": "judge", "when": ["goal"], "gather": ["finding"], "writes": "answer", "person": {}, "deadline": 60000000000}]}}`).at("id")
	g.postRows(run, "a", "b", "c", "d")
	g.post("/entries", `{"parent": "`+run+`", "kind": "finding", "text": "Not for the judge.", "visible_to": ["auditor"]}`)
	g.lease("poster").ask(204, "finish", "")
	kim := g.mint("kim", "b", "", bb.RightReply)
	readers := []leased{g.lease("reader"), g.lease("reader"), g.lease("reader"), g.lease("reader")}
	readers[3].ask(204, "finish", `"approval": {"key": "k", "tool": "look"}`)
	g.do(200, "GET /inbox", "", kim).has("items.*.item", "rows.csv row 5")
	g.post("/tasks/"+readers[3].at("task.id")+"/reply", `{"as_result": true, "text": "Of d."}`)
	for _, i := range []int{2, 1, 0} {
		readers[i].ask(204, "finish", `"entries": [{"text": "Of `+readers[i].at("entry.text")+`."}]`)
	}

	const inputs = "GET /inbox/t2/inputs"
	ids := g.do(200, "GET /inbox", "", kim).at("items.0.inputs.*")
	g.do(200, inputs, "", kim).has("items.*.id", ids).has("items.*.text", "Of a. Of b. Of c. Of d.")
	next := g.do(200, inputs+"?limit=3&clip=4", "", kim).has("items.*.text", "Of a Of b Of c").at("next")
	g.do(200, inputs+"?cursor="+next, "", kim).has("items.*.text", "Of d.").has("next", "")
	g.do(409, inputs+"?cursor=1", "", kim).says("list them from the start")

	events := g.follow("")
	g.ahead.Store(int64(2 * time.Minute))
	events.until("escalated")
	g.do(200, "GET /inbox", "", kim).has("items.0.reason", "escalation").has("items.0.writes", "answer").has("items.0.inputs.*", ids)
	g.do(200, inputs, "", kim).has("items.*.id", ids)
	g.do(200, "POST /tasks/t2/reply", `{"text": "Fine."}`, kim)
	g.do(409, inputs, "", kim).says("kim answered task t2")
}

func TestAnAskNamesOnlyAnItemThatTheTokenMaySee(t *testing.T) {
	g := newRig(t, Options{})
	run := g.post("/runs", `{"entry": {"board": "b", "text": "Check."}, "rules": {"team": "outside", "roles": [
		{"name": "poster", "when": ["goal"], "writes": "item"}, {"name": "reader", "when": ["item"], "writes": "finding"}]}}`).at("id")
	g.post("/entries", `{"parent": "`+run+`", "kind": "item", "text": "x", "source": "salaries.csv", "visible_to": ["reader"]}`)
	g.lease("reader").ask(204, "finish", `"cannot": "unclear"`)
	g.get("/inbox").has("items.*.item", "salaries.csv")
	g.do(200, "GET /inbox", "", g.mint("kim", "", "", bb.RightReply)).has("items.#", "1").has("items.0.item", "")
}

func TestAnInputSaysThatATaskFailedButNotWhy(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/runs", `{"entry": {"board": "b", "text": "Check."}, "rules": {"team": "outside", "roles": [
		{"name": "reader", "when": ["goal"], "writes": "finding", "attempts": 1},
		{"name": "judge", "when": ["goal"], "gather": ["finding"], "writes": "answer", "person": {}}]}}`)
	g.lease("reader").ask(204, "finish", `"error": "http://models.internal refused"`)
	inputs := "GET /inbox/" + g.get("/inbox").at("items.0.id") + "/inputs"
	g.do(200, inputs, "").says("models.internal")
	if text := g.do(200, inputs, "", g.mint("kim", "", "", bb.RightReply)).says("(reader, on e1) failed").at("items.*.text"); strings.Contains(text, "models.internal") {
		t.Errorf("a token that may reply reads %q", text)
	}
}

func TestAnErasedAskIsNotToldOfAsTheOneBeforeIt(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/runs", `{"entry": {"board": "b", "text": "Pay."}, "rules": {"team": "outside", "roles": [{"name": "clerk", "when": ["goal"], "writes": "answer"}]}}`)
	g.lease("clerk").ask(204, "finish", `"approval": {"key": "k1", "tool": "pay", "arguments": {"sum":5}}`)
	g.post("/tasks/t1/reply", `{"approve": true}`)
	g.lease("clerk").ask(204, "finish", `"approval": {"key": "k2", "tool": "pay", "arguments": {"sum":90000}}`)
	g.get("/status").has("removals", "0")
	g.post("/erase", `{"entries": ["e4"], "yes": true}`)
	g.get("/status").has("removals", "1")
	g.do(409, "POST /tasks/t1/reply", `{"approve": false}`).has("error.message", "task t1 was started again before anybody answered; the task is now ready")
}
