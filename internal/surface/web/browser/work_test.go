//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/origin"
	"github.com/chilpan/chilpan/internal/surface/web"
)

// column waits until a column of the table of rows reads as given.
func (t *tab) column(name string, want ...string) {
	t.Helper()
	t.until(`((at) => [...document.querySelectorAll(".rows tbody tr")].map((tr) => tr.cells[at]?.textContent).join("|"))(
		[...document.querySelectorAll(".rows th")].findIndex((th) => th.textContent === %q)) === %q`, name, strings.Join(want, "|"))
}

// download presses a button, and returns the name and the text of the file that it offers.
func (t *tab) download(button string) (name, text string) {
	t.Helper()
	evaluate[bool](t, `{
		window.saved = null;
		const create = URL.createObjectURL;
		URL.createObjectURL = (blob) => create((window.blob = blob));
		HTMLAnchorElement.prototype.click = function () { blob.text().then((text) => (saved = [this.download, text])); };
		true;
	}`)
	t.click("button", button)
	t.until("saved")
	saved := evaluate[[]string](t, "saved")
	return saved[0], saved[1]
}

func TestRowsSortFilterQueryAndDownload(t *testing.T) {
	s := newSite(t)
	run := s.batch()
	tab := s.open("runs/", run.ID)
	tab.excuse("status of 400")
	tab.click(".tabs a", "Rows")
	tab.click("th a", "amount")
	tab.column("amount", "1.000000000000000001", "900", "12000", "")
	tab.click("th a", "amount")
	tab.column("amount", "12000", "900", "1.000000000000000001", "")
	tab.column("party", "한빛상사", "Acme", "=Acme Labs", "Nobody")

	tab.fill("[name=filter]", "acme")
	tab.press(kb.Enter)
	tab.sees(".card h2", "2 of 4 rows")
	name, text := tab.download("CSV")
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if name != run.ID.String()+"-row.csv" || len(lines) != 3 || !strings.Contains(lines[1], ",Acme,900,") || !strings.Contains(lines[2], ",'=Acme Labs,") {
		t.Errorf("%s holds\n%s", name, text)
	}
	if _, text := tab.download("Excel"); !strings.HasPrefix(text, "PK") {
		t.Errorf("the workbook starts with %.20q", text)
	}

	tab.click("a", "Remove the filter")
	tab.fill("[name=sql]", "select nonsense from row")
	tab.click("button", "Run the query")
	tab.sees(".empty", "nonsense")
	tab.fill("[name=sql]", "select count(*) as n from row where party like '%Acme%'")
	tab.click("button", "Run the query")
	tab.column("n", "2")
}

func TestARowOpensBesideItsSourceAndIsCorrectedInPlace(t *testing.T) {
	s := newSite(t)
	run := s.batch()
	tab := s.open("runs/", run.ID, "/rows?sort=party")
	tab.click(".rows a", "contracts/labs.txt")
	tab.sees(".passages", "The party is =Acme Labs")
	tab.holds(at(`"amount"`), "1.000000000000000001")

	tab.fill(at(`"party"`), "Acme Laboratories")
	tab.reload()
	tab.holds(at(`"party"`), "Acme Laboratories")
	tab.click("button", "Save the correction")
	tab.sees(".panel header", "corrected by user")
	tab.column("party", "Acme", "Acme Laboratories", "Nobody", "한빛상사")
	rows := s.entries(run.ID, "row")
	if last := rows[len(rows)-1]; string(last.Data) != `{"party":"Acme Laboratories","amount":1.000000000000000001}` || last.Corrects == 0 || len(last.Cites) != 1 {
		t.Errorf("the correction is %+v, with the data %s", last, last.Data)
	}
}

func TestAStaleResultShowsBothPassagesAndItsRerunCompares(t *testing.T) {
	s := newSite(t)
	first := s.staleAnswer()
	tab := s.open("")
	tab.sees("td .state", "stale")
	tab.visit("runs/", first.ID)
	tab.sees(".heading .state", "stale")
	tab.sees(".changes", "returns.md:3")
	tab.until(`[...document.querySelectorAll(".pair :is(del, ins)")].map((e) => e.textContent).join() === "14,10"`)
	tab.until(`document.querySelector("del").getBoundingClientRect().right < document.querySelector("ins").closest("p").getBoundingClientRect().left`)
	for _, route := range []string{"entries/" + first.Result.String(), "boards/shop/stale"} {
		tab.visit(route)
		tab.sees(".pair ins", "10")
	}

	tab.visit("runs/", first.ID)
	tab.click("summary", "Rerun")
	tab.click("button", "Rerun the goal")
	tab.sees(".heading", "rerun of")
	tab.sees(".heading .state", "done")
	tab.lacks(".state", "stale")
	tab.click(".tabs a", "Compare")
	tab.sees("main", "1 the same, 1 changed")
	tab.sees(`tr[data-key="Calls reused"]`, "reused01")
	tab.sees("tr[data-key=Cost]", fmt.Sprintf("%.6f", first.Usage.Cost))
	tab.sees(".pair ins", "10")
	tab.visit("runs/", first.ID, "/compare") // from either side
	tab.sees(".pair del", "14")
}

func TestARunWhoseFilesChangedIsMarked(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	s.stopWeb()
	s.serveWith(web.Options{Dir: dir})
	run, bills := s.staleAnswer(), filepath.Join(dir, "bills.csv")
	s.must(os.WriteFile(bills, []byte("who,owes\nAnn,5\n"), 0o600))
	s.must(origin.Save(dir, run, origin.Origin{Each: []string{bills}, Dir: dir}))
	tab := s.open("")
	for _, route := range []string{"runs/" + run.ID.String(), "boards/shop/stale"} {
		tab.visit(route)
		tab.sees(".note", "coordinator rerun "+run.ID.String())
		tab.sees("main", "owes: 5")
	}
}

func TestATeamIsTriedInAConversation(t *testing.T) {
	s := newSite(t)
	proxy := s.behindProxy()
	s.desk()
	s.post(bb.Entry{Board: "desk", Scope: "bob", Kind: "note", Text: "Another customer's."})
	tab := s.open("boards/desk")
	tab.excuse("net::ERR_")
	tab.click(".tabs a", "Conversations")
	tab.fill("[name=scope]", "김/ann")
	tab.press(kb.Enter)

	// A message whose answer is lost can be sent again, and counts once.
	proxy.loseWrites(true)
	tab.fill(".post textarea", "Refund order A-1042.")
	tab.shortcut("Enter")
	tab.sees(".post [role=status]", "was not confirmed")
	release := proxy.hold("POST")
	tab.shortcut("Enter")
	tab.sees(".post [role=status]", "Sending…")
	tab.press("And")
	release()
	tab.holds(".post textarea", "And")

	tab.sees(".ask pre", "A-1042")
	tab.click("button", "Approve")
	tab.sees(".step.approval", `clerk asked to call refund e3{ "amount": 42.5, "order": "A-1042" }`)
	tab.sees(".step.decision", "user approved the call of refund")
	tab.sees(".step.tool_call", "clerk called refund")
	tab.sees(".step.tool_result", "42.5")
	tab.sees(".message.answer", "The tool said")
	tab.sees(".beside td", "nudge")
	tab.lacks("main", "Another customer")
	if n := tab.count(".message.posted"); n != 1 {
		t.Errorf("%d messages were posted", n)
	}
	tab.click("a", "All scopes")
	tab.sees("td a", "김/ann")
}

// desk attaches the shop's team, with a timer, to the board "desk".
func (s *site) desk() {
	const timer = "\ntimers: {nudge: {after: 24h, since: answer, unless: goal, post: {kind: goal, text: No word since.}}}"
	_, err := s.board.Attach(s.Context(), "desk", s.hire(strings.Replace(shopTeam, "name: shop", "name: desk"+timer, 1), llmtest.New(s, clerk).URL, agent.Options{}))
	s.must(err)
}

func TestARunIsRetriedAndCancelled(t *testing.T) {
	s := newSite(t)
	run := s.start(bank, "bank", "Pay my bill.")
	fail := func() bb.Task {
		return s.finish(bank, "clerk", protocol.Outcome{Error: "the bank is closed", Final: true})
	}
	fail()
	tab := s.open("runs/", run)
	tab.lacks("summary", "Cancel")
	tab.click(".actions summary", "Retry")
	tab.click("button", "Retry the run")
	tab.sees(".node.ready", "clerk")

	tab.visit("tasks/", fail().ID)
	tab.click("summary", "Retry")
	tab.click("button", "Retry the task")
	tab.sees(".card .state", "ready")

	tab.visit("runs/", run)
	tab.click("summary", "Cancel")
	tab.click("button", "Cancel the run")
	tab.sees(".heading .state", "cancelled")
	tab.lacks("summary", "Retry")
}

func TestARetryRaisesTheLimitThatStoppedTheRun(t *testing.T) {
	s := newSite(t)
	rules := bb.Rules{Team: "pair", Limits: bb.Limits{Tasks: 1, Time: time.Hour}, Roles: []bb.Role{bank.Roles[0], {Name: "auditor", When: []string{"answer"}, Writes: "audit"}}}
	run := s.start(rules, "bank", "Pay my bill.")
	s.finish(rules, "clerk", protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Kind: "answer", Text: "Paid."}}}})
	tab := s.open("runs/", run, "/spend")
	tab.click("summary", "Retry")
	tab.holds("[name=limit]", "2")
	tab.look("retry", "runs/", run, "/spend")
	tab.fill("[name=limit]", "7")
	tab.click("button", "Retry the run")
	tab.sees(".meters", "2 of 7")
}

func TestACorrectionSavesWhatIsOnTheScreenAfterSomeoneElses(t *testing.T) {
	s := newSite(t)
	run := s.start(bank, "bank", "Tag it.")
	data := func(party, tags string) []byte {
		return []byte(`{"constructor":"` + party + `","tags":[` + tags + `]}`)
	}
	s.finish(bank, "clerk", protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Kind: "answer", Data: data("Acme", `"a"`)}}}})
	correct := func(party, tags string) {
		_, err := s.board.Correct(t.Context(), bb.Correction{Entry: s.entries(run, "answer")[0].ID, Data: data(party, tags), Author: "kim"})
		s.must(err)
	}
	tab := s.open("runs/", run, "/rows?row=e2")
	tab.column("constructor", "Acme")

	// A change that was undone is no draft.
	tab.fill(at(`"constructor"`), "Acme Ltd")
	tab.fill(at(`"constructor"`), "Acme")
	correct("Other", `"a"`)
	tab.holds(at(`"constructor"`), "Other")

	tab.fill(at(`"tags",0`), "mine")
	correct("Third", `"k","a"`)
	tab.sees("[data-subject] ins", "Third")
	tab.holds(at(`"constructor"`), "Other")
	tab.look("overtaken", "runs/", run, "/rows?row=e2")
	tab.click("button", "Save over theirs")
	tab.sees("[role=status]", "Saved as")
	if got, want := s.entries(run, "answer")[0].Data, data("Other", `"mine"`); string(got) != string(want) {
		t.Errorf("the data is %s, want %s", got, want)
	}
}

func TestASecondRetryIsNotTakenForOneThatWasNotConfirmed(t *testing.T) {
	s := newSite(t)
	proxy, run := s.behindProxy(), s.start(bank, "bank", "Pay my bill.")
	tab := s.open("runs/", run)
	tab.excuse("net::ERR_")
	proxy.loseWrites(true)
	for range 2 {
		s.ahead.Add(int64(time.Second))
		s.finish(bank, "clerk", protocol.Outcome{Error: "the bank is closed", Final: true})
		tab.click(".actions summary", "Retry")
		tab.click(".actions button", "Retry the run")
		tab.sees(".node.ready", "clerk")
		tab.sees("#unsent", "was not confirmed")
	}
}

func TestAConversationShowsARolesVerdict(t *testing.T) {
	s := newSite(t)
	_, err := s.board.Start(t.Context(), editorOf(""), bb.Entry{Board: "news", Scope: "ann", Kind: bb.KindGoal, Text: "May it go out?"})
	s.must(err)
	tab := s.open("boards/news/conversation?scope=ann")
	tab.sees(".post", "No team is attached")
	tab.fill(openAsk+"textarea", "Publish it.")
	tab.click("button", "Reply")
	tab.sees(".message.answer", "Publish it.")
}

func TestACorrectionsDraftOutlastsItsRow(t *testing.T) {
	s := newSite(t)
	run := s.batch()
	row := s.entries(run.ID, "row")[0]
	tab := s.open("runs/", run.ID, "/rows?row=", row.ID)
	tab.excuse("status of 404")
	tab.fill(at(`"party"`), "Typed with care")
	_, err := s.board.Erase(t.Context(), bb.Erasure{Entries: []bb.EntryID{row.Parent}})
	s.must(err)
	for _, route := range []string{fmt.Sprint("runs/", run.ID, "/rows?row=", row.ID), "entries/" + row.ID.String(), "inbox"} {
		tab.visit(route)
		tab.sees("form .block", "Typed with care")
		tab.sees("form .outcome", "is gone")
	}
}

func TestACorrectionThatIsSlowOrInDoubtLosesNothing(t *testing.T) {
	s := newSite(t)
	proxy, run := s.behindProxy(), s.start(bank, "bank", "Note it.")
	s.finish(bank, "clerk", protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Kind: "answer", Data: []byte(`{"title":"old","sum":1}`)}}}})
	tab := s.open("runs/", run, "/rows?row=e2")
	tab.excuse("net::ERR_")
	tab.column("title", "old")

	release := proxy.hold("POST")
	tab.fill(at(`"title"`), "mine")
	tab.click("button", "Save the correction")
	tab.sees(".correction [role=status]", "Sending…")
	tab.fill(at(`"sum"`), "999")
	release()
	tab.sees(".correction [role=status]", "Saved as e3")
	tab.column("title", "mine")
	tab.holds(at(`"title"`), "mine")

	proxy.intercept("POST", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/correct") {
			proxy.lose(r, true)
		}
		proxy.next.ServeHTTP(w, r)
	})
	tab.click("button", "Save the correction")
	tab.sees(".correction [role=status]", "was not confirmed")
	tab.column("sum", "999")
	proxy.pass()
	tab.click("button", "Save the correction")
	tab.sees(".correction [role=status]", "Saved as e4")
	if got := s.entries(run, "answer")[0]; got.ID != 4 || string(got.Data) != `{"title":"mine","sum":999}` {
		t.Errorf("the answer is %s, with %s", got.ID, got.Data)
	}
}

func TestALongConversationKeepsEachTurnWhole(t *testing.T) {
	s := newSite(t)
	_, err := s.board.Attach(t.Context(), "desk", bank)
	s.must(err)
	for i := range 60 {
		s.post(bb.Entry{Board: "desk", Scope: "ann", Kind: bb.KindGoal, Text: fmt.Sprint("Message ", i)})
	}
	for range 60 {
		s.finish(bank, "clerk", protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Kind: "answer", Text: "Noted."}}}})
	}
	const whole = `[...document.querySelectorAll(".turns > li")].filter((li) => li.querySelector(".posted") && li.querySelector(".answer")).length === %d`
	tab := s.signInWith(bb.Token{Name: "ann", Can: []bb.Right{bb.RightRead}, Board: "desk", Scope: "ann"})
	tab.visit("boards/desk/conversation")
	tab.until(whole, 60)
	tab.lacks(".heading", "updated") // which this token may not know
	tab.click(".pager a", "Older")
	tab.until(whole, 20)
}
