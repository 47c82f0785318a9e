package web

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func TestOnlyTheHashOfATokenIsKept(t *testing.T) {
	g := newRig(t, Options{})
	secret := g.do(200, "POST /tokens", `{"name": "app", "can": ["post", "post"]}`, "Idempotency-Key: 1").has("can", "[post]").at("token")
	g.do(200, "POST /entries", `{"board": "b", "kind": "note", "text": "x"}`, "Authorization: Bearer "+secret, "Idempotency-Key: 1")
	g.do(401, "GET /status", "", "Authorization: Bearer "+wire.HashSecret(secret))
	g.do(409, "POST /tokens", `{"name": "app", "can": ["read"]}`)
	told := g.get("/tokens").text + g.do(400, "DELETE /tokens/"+secret, "").text
	files, err := os.ReadDir(g.dir)
	g.must(err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(g.dir, file.Name()))
		if g.must(err); bytes.Contains(data, []byte(secret)) || strings.Contains(told, secret) {
			t.Errorf("the secret is in %s, or in %s", file.Name(), told)
		}
	}

	address, err := wire.ReadAddress(g.dir)
	g.must(err)
	client, err := bb.NewClient(bb.Options{Server: strings.Replace(address.String(), "://", "://"+secret+"@", 1), Patience: time.Millisecond})
	g.must(err)
	defer client.Close()
	if _, err := client.Seq(g.ctx); err == nil {
		t.Error("the token opened NATS")
	}
	if _, err := Listen(g.board, Options{Token: secret}); !errors.Is(err, bb.ErrInvalid) {
		t.Errorf("as a server's own token: %v", err)
	}
}

func TestABadTokenIsToldTheCause(t *testing.T) {
	g := newRig(t, Options{})
	for body, says := range map[string]string{
		`{"name": "a"}`:                                                     "at least one of the rights",
		`{"name": "a", "can": ["write"]}`:                                   "is not a right",
		`{"name": "a/b", "can": ["read"]}`:                                  "token name",
		`{"name": "user", "can": ["read"]}`:                                 "choose another name",
		`{"name": "a", "can": ["read"], "board": "a b"}`:                    "board",
		`{"name": "a", "can": ["read"], "expires": "2001-01-01T00:00:00Z"}`: "expired already",
	} {
		g.do(400, "POST /tokens", body).says(says)
	}
	g.do(404, "DELETE /tokens/a", "")
}

func TestAnAdminCreatesNoWiderToken(t *testing.T) {
	g := newRig(t, Options{})
	admin := "Authorization: Bearer " + g.post("/tokens", `{"name": "admin", "can": ["admin"], "board": "b", "expires": "2900-01-01T00:00:00Z"}`).at("token")
	g.mint("wide", "", "", bb.RightRead)
	for _, limits := range []string{`"expires": "2800-01-01T00:00:00Z"`, `"board": "b"`, `"board": "b", "expires": "2901-01-01T00:00:00Z"`} {
		g.do(403, "POST /tokens", `{"name": "a", "can": ["read"], `+limits+`}`, admin)
	}
	g.do(200, "POST /tokens", `{"name": "a", "can": ["read"], "board": "b", "expires": "2800-01-01T00:00:00Z"}`, admin).has("creator", "admin")
	g.do(200, "GET /tokens", "", admin).has("items.*.name", "a admin")
	g.do(200, "DELETE /tokens/admin", "", admin)
	g.do(401, "GET /tokens", "", admin)
}

func TestOpenRequestsEndWithTheirToken(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"revoked": func(g *rig) { g.do(200, "DELETE /tokens/app", "") },
		"expired": func(g *rig) { g.ahead.Store(int64(2 * time.Minute)) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, Options{})
			_, secret, err := g.board.CreateToken(g.ctx, bb.Token{Name: "app", Can: allRights[:4], Expires: time.Now().Add(time.Minute)})
			g.must(err)
			app := "Authorization: Bearer " + secret
			cookie := g.do(204, "POST /session", "", app).Cookies()[0]
			browser := []string{anonymous, "Cookie: " + cookie.Name + "=" + cookie.Value}
			g.do(200, "GET /status", "", browser...).has("token.name", "app")
			g.do(403, "GET /tokens", "", browser...)
			g.do(401, "GET /tokens", "", anonymous, "Cookie: "+cookie.Name+"="+strings.TrimSuffix(cookie.Value, wire.HashSecret(secret)))

			run := g.post("/runs", `{"team": "queue", "entry": {"text": "Fix it."}}`).at("id")
			a := g.assistant(app)
			if text := a.call("lease", `{}`); !strings.Contains(text, "Lease t1.1 is yours") {
				t.Fatal(text)
			}
			events, all := g.follow("", browser...), g.follow("?run="+run)
			polled := make(chan int)
			go func() {
				status, _ := g.try("POST /api/v1/leases?wait=300", `{"id": "me", "team": "idle", "roles": ["r"]}`, app)
				polled <- status
			}()
			for !strings.Contains(g.get("/agents").text, "app/me") {
				time.Sleep(time.Millisecond) // an agent's coming is no event
			}

			end(g)
			if name, data := events.next(); name != "failure" || data.at("error.code") != "unauthorized" {
				t.Errorf("the stream went on with %s: %s", name, data.text)
			}
			for events.lines.Scan() {
				if line := events.lines.Text(); line != "" {
					t.Fatalf("after its failure, the stream has %s", line)
				}
			}
			if status := <-polled; status != 401 {
				t.Errorf("the long poll ended with %d", status)
			}
			if _, change := all.next(); change.at("state") != "ready" {
				t.Errorf("the assistant's task was not handed back: %s", change.text)
			}
			if text := a.call("follow", `{}`); strings.Contains(text, "Fix it.") {
				t.Errorf("the assistant was told %s", text)
			}
			g.do(401, "GET /status", "", browser...).says("sign in again")
			g.do(401, "POST /session", "", app)
			// The coordinator refuses it too, whatever an HTTP server believes.
			if _, err := g.board.Seq(protocol.Bearer{Hash: wire.HashSecret(secret)}.Limit(g.ctx)); !errors.Is(err, bb.ErrUnauthorized) {
				t.Errorf("the coordinator said %v", err)
			}
		})
	}
}

func TestAPostCannotPassForAnothers(t *testing.T) {
	g := newRig(t, Options{})
	app, other := g.mint("app", "desk", "acme", bb.RightPost), g.mint("other", "desk", "acme", bb.RightPost)
	g.post("/boards/desk/attach", `{"team": "chat"}`)
	g.post("/entries", `{"board": "desk", "scope": "acme", "kind": "fact", "key": "plan", "text": "Free."}`)

	const goal = `{"kind": "goal", "text": "Hello.", "author": "assistant", "time": "2001-01-01T00:00:00Z"}`
	first := g.do(200, "POST /entries", goal, app, "Idempotency-Key: 1").has("board", "desk").has("scope", "acme").has("author", "app")
	if first.has("run", first.at("id")); strings.HasPrefix(first.at("time"), "2001") {
		t.Error("the post was backdated")
	}
	g.do(200, "POST /entries", goal, app, "Idempotency-Key: 1").has("id", first.at("id"))
	g.do(200, "POST /entries", goal, other, "Idempotency-Key: 1").has("author", "other")

	for range 2 {
		g.do(200, "POST /entries", `{"kind": "note", "key": "mine", "text": "`+time.Now().String()+`"}`, app)
	}
	for _, fields := range []string{
		`"kind": "playbook"`, `"kind": "guidance"`, `"kind": "tool_result"`, `"kind": "answer"`,
		`"kind": "note", "pinned": true`, `"kind": "note", "system": true`, `"kind": "note", "parent": "` + first.at("id") + `"`,
		`"kind": "fact", "key": "plan"`, `"kind": "note", "key": "mine"`, `"kind": "note", "scope": "rival"`, `"kind": "note", "board": "b"`,
	} {
		g.do(403, "POST /entries", `{"text": "x", `+fields+`}`, other)
	}
	g.post("/entries", `{"board": "desk", "scope": "rival", "kind": "note", "text": "x"}`)
	g.do(404, "POST /entries", `{"kind": "note", "text": "x", "cites": ["`+g.get("/entries?scope=rival").at("items.0.id")+`"]}`, app)
}

func TestHiddenEntriesDoNotMoveATokensScores(t *testing.T) {
	g := newRig(t, Options{})
	everywhere, scoped := g.mint("everywhere", "", "", bb.RightRead), g.mint("scoped", "", "acme", bb.RightRead)
	add := func(fields string) { g.post("/import", `{"board": "b", "entries": [{`+fields+`}]}`) }
	scores := func(header string) string {
		return g.do(200, "GET /search?board=b&q=red+fox", "", header).at("items.*.score")
	}
	add(`"text": "A red fox."}, {"text": "A red hen.", "scope": "acme"}, {"text": "A grey fox.", "scope": "acme"`)
	before := scores(scoped)
	if add(`"text": "Red, red, red.", "visible_to": ["hr"]`); scores(everywhere) != before {
		t.Errorf("a hidden entry moved the scores from %s to %s", before, scores(everywhere))
	}
	if add(`"text": "Red, red, red.", "scope": "rival"`); scores(scoped) != before || scores(everywhere) == before {
		t.Errorf("another scope's entry left the scores %s at %s in the scope, and %s everywhere", before, scores(scoped), scores(everywhere))
	}
}

func TestATokenWorksOnlyItsOwnLeases(t *testing.T) {
	g := newRig(t, Options{})
	for _, board := range []string{"other", "desk", "desk"} {
		g.post("/runs", `{"team": "queue", "entry": {"board": "`+board+`", "scope": "acme", "text": "Fix it."}}`)
	}
	role := g.get("/tasks/t1").at("role")
	hidden := g.post("/entries", `{"board": "desk", "kind": "note", "text": "Fix it gently.", "visible_to": ["`+role+`"]}`).at("id")
	ann, bob := g.mint("ann", "desk", "", bb.RightWork), g.mint("bob", "", "", bb.RightWork)
	lease := func(status int, header string) reply {
		return g.do(status, "POST /leases?wait=0", `{"id": "me", "team": "queue", "roles": ["`+role+`"]}`, header)
	}
	lease(200, ann).has("task.id", "t2").has("task.agent", "ann/me")
	g.do(204, "POST /leases/t2/finish", `{"token": 1, "release": true}`, ann)
	lease(200, ann).has("task.id", "t3") // runs take turns
	lease(200, ann).has("task.id", "t2")
	lease(204, ann)
	g.do(204, "POST /leases?wait=0", `{"id": "me", "team": "queue", "roles": ["`+role+`"], "run": "e1"}`, ann)
	lease(200, bob).has("task.id", "t1")
	for _, verb := range []string{"renew", "input", "material", "finish"} {
		g.do(409, "POST /leases/t3/"+verb, `{"token": 1}`, bob).has("error.code", "lease_lost")
	}
	g.do(200, "POST /leases/t3/input", `{"token": 1}`, ann).says("Fix it gently.")
	g.do(404, "POST /leases/t3/finish", `{"token": 1, "entries": [{"text": "As in [e1]."}]}`, ann) // of the other board
	g.do(204, "POST /leases/t3/finish", `{"token": 1, "entries": [{"text": "Done.", "cites": ["`+hidden+`"]}]}`, ann)

	// What the result rests on is hidden from a reader, who can still read and trace it.
	reader := g.mint("reader", "", "", bb.RightRead)
	g.do(200, "GET /runs/e3", "", reader).has("state", "done").has("sources.#", "0")
	g.do(200, "GET /trace/e3", "", reader).has("sources.0.children.0.id", hidden).has("sources.0.children.0.text", "")
}

func TestAssistantsShareNoLeaseAcrossTokens(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/runs", `{"team": "queue", "entry": {"board": "desk", "scope": "acme", "text": "Fix it."}}`)
	ann, bob := g.assistant(g.mint("ann", "desk", "acme", bb.RightWork, bb.RightPost)), g.assistant(g.mint("bob", "desk", "acme", bb.RightWork))
	for _, step := range []struct {
		assistant
		tool, arguments, says string
	}{
		{ann, "lease", `{}`, "Lease t1.1 is yours"},
		{bob, "complete", `{"lease": "t1.1", "text": "Mine."}`, "you hold no lease"},
		{ann, "complete", `{"lease": "t1.1", "text": "Done."}`, "Task t1 is done"},
		{ann, "post", `{"text": "A note."}`, "to board desk"},
		{ann, "post", `{"text": "A note.", "board": "shared"}`, "reaches only board desk"},
	} {
		if text := step.call(step.tool, step.arguments); !strings.Contains(text, step.says) {
			t.Errorf("%s %s: %s", step.tool, step.arguments, text)
		}
	}
	g.get("/entries?kind=note").has("items.*.author", "ann").has("items.*.scope", "acme")
}

func TestAReplyIsSignedWithItsTokensName(t *testing.T) {
	g := newRig(t, Options{})
	run := g.post("/runs", `{"entry": {"text": "May we?", "scope": "acme"}, "rules": {"team": "outside", "result": "answer", "roles": [
		{"name": "drafter", "when": ["goal"], "writes": "draft", "visible_to": ["boss", "payer"]},
		{"name": "payer", "when": ["draft"], "writes": "payment"},
		{"name": "boss", "when": ["draft"], "writes": "answer", "person": {"task": "Decide."}}]}}`).at("id")
	g.lease("drafter").ask(204, "finish", `"entries": [{"text": "A draft."}]`)
	g.lease("payer").ask(204, "finish", `"approval": {"key": "k", "tool": "pay", "arguments": {"sum": 5}}`)

	// The draft is hidden, but the boss is to work on it.
	ann, admin := g.mint("ann", "", "acme", bb.RightReply), g.mint("admin", "", "", bb.RightAdmin)
	g.follow("?after=0").until("waiting")
	g.do(200, "GET /inbox", "", ann).has("items.*.role", "payer boss").has("items.*.entry.text", " A draft.").has("items.0.arguments.sum", "5")
	g.do(200, "POST /tasks/t2/reply", `{"approve": true, "author": "the-ceo"}`, admin)
	elsewhere := g.post("/entries", `{"board": "b", "kind": "note", "text": "x", "visible_to": ["hr"]}`).at("id")
	g.do(404, "POST /tasks/t3/reply", `{"text": "Yes [`+elsewhere+`]."}`, ann)
	g.do(200, "POST /tasks/t3/reply", `{"text": "Yes [e2].", "author": "the-ceo"}`, ann).has("agent", "ann")
	g.get("/entries?kind=decision").has("items.*.author", "admin")
	g.do(200, "POST /entries/"+g.get("/entries?kind=answer&run="+run).at("items.0.id")+"/correct", `{"text": "No.", "author": "the-ceo"}`, ann).has("author", "ann")
}

func TestAModelsTextAndReceiptsAreForAdminsWhoReachAllThatItRead(t *testing.T) {
	g := newRig(t, Options{})
	g.post("/entries", `{"board": "docs", "kind": "note", "text": "x"}`)
	g.post("/entries", `{"board": "desk", "kind": "note", "text": "x"}`)
	asked := regexp.MustCompile(`Say (\w+)`)
	rules := g.work(modelTeam(llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		said := asked.FindAllStringSubmatch(fmt.Sprint(r.Messages), -1)
		return llmtest.Reply{Text: said[len(said)-1][1]}
	}), ""))
	admin := g.mint("admin", "desk", "acme", bb.RightAdmin)
	streams := map[string]*follower{"own": g.follow("", admin), "": g.follow("", g.mint("reader", "", "", bb.RightRead))}
	all := g.follow("")
	for _, start := range []string{
		`"entry": {"board": "desk", "scope": "rival", "text": "Say rival"}`,
		`"entry": {"board": "desk", "scope": "acme", "text": "Say docs"}, "reads": ["docs"]`,
		`"entry": {"board": "desk", "scope": "acme", "text": "Say own"}`,
	} {
		g.post("/runs", `{"rules": `+rules+`, `+start+`}`)
		all.until("done")
	}
	g.post("/entries", `{"board": "desk", "kind": "end", "text": "x"}`)
	for want, stream := range streams {
		var heard strings.Builder
		for name, data := stream.next(); data.at("kind") != "end"; name, data = stream.next() {
			if name == "text" {
				heard.WriteString(data.at("text"))
			}
		}
		if heard.String() != want {
			t.Errorf("heard %q, want %q", heard.String(), want)
		}
	}
	for call, status := range map[string]int{"c1": 404, "c2": 403, "c3": 200} {
		g.do(status, "GET /calls/"+call, "", admin)
	}
}
