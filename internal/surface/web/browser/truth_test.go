//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestAPrunedReceiptSaysSo(t *testing.T) {
	s := newSite(t)
	run := s.research(researcher)
	s.ahead.Store(int64(2 * time.Hour))
	tab := s.open("calls/c2")
	tab.sees("h2", "Exact prompt")
	_, err := s.board.Prune(t.Context(), bb.Pruning{OlderThan: time.Hour, Receipts: true})
	s.must(err)
	tab.sees(".empty", "Its receipt has been pruned")
	tab.sees("td", "docs/")
	tab.look("pruned", "calls/c2")
	for _, untrue := range []string{"Nothing was left out", "None arrived", "0 kept", "seq 0"} {
		tab.lacks("main", untrue)
	}
	tab.visit("runs/", run.ID)
	tab.sees("main", "have been pruned")
	tab.lacks("main", "0 kept")
}

func TestSpendCountsWhatAServerDidNotReport(t *testing.T) {
	s := newSite(t)
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Noted.", PromptTokens: 1, CompletionTokens: 1}
	})
	const team = "name: chat\nresult: answer\nlimits: {tokens: 7000}\nroles: {helper: {when: {kind: goal}, budget: 900, task: Answer., writes: {kind: answer}}}"
	run := s.await(s.start(s.hire(team, model.URL, agent.Options{}), "b", strings.Repeat("Take a note. ", 50)), bb.RunDone)
	if run.Usage.Unreported == 0 {
		t.Fatalf("the usage was believed: %+v", run.Usage)
	}

	tab := s.open("runs/", run.ID, "/spend")
	tab.sees(".meters", fmt.Sprint(run.Usage.Tokens(), " of 7,000"))
	tab.sees(".heading", fmt.Sprint(run.Usage.Tokens(), " tokens"))
	tab.visit("calls/c1")
	tab.sees(".note", fmt.Sprintf("charged the %d that it reserved", run.Usage.Tokens()))
}

func TestAGatherCountsDown(t *testing.T) {
	s := newSite(t)
	rules, run := s.fanOut(30)
	tab := s.open("runs/", run)
	tab.sees(".node.gathering", "waits for 30 tasks")
	s.read(rules, 29)
	tab.sees(".node.gathering", "waits for 1 task")
}

func TestAFrozenServerIsNotLive(t *testing.T) {
	s := newSite(t)
	proxy := s.behindProxy()
	_, run := s.fanOut(2)
	tab := s.open("runs/", run)
	release := proxy.hold("GET") // The stream stays open.
	tab.sees("#link", "offline")
	tab.sees("#trouble:not([hidden])", "may be out of date")
	tab.sees(".node", "reader")
	release()
	tab.sees("#link", "live")
	tab.lacks("#trouble:not([hidden])", "")
}

func TestARunWithNoAgentDoesNotSpin(t *testing.T) {
	s := newSite(t)
	run := s.start(bank, "bank", "Pay my bill.")
	tab := s.open("")
	tab.sees("td .state", "no agent")
	tab.lacks(".state.running", "")
	tab.visit("runs/", run)
	tab.sees(".finish", "--resume "+run.String())

	s.must(protocol.Of(s.board).Announce(t.Context(), bb.Agent{ID: "late", Team: bank.Team, Roles: []string{"clerk"}, Slots: 1}))
	s.lease(bank, "clerk")
	tab.sees(".heading .state", "running")
	tab.lacks(".finish", "")
}

func TestLongDataWithNoTextIsShown(t *testing.T) {
	s := newSite(t)
	run, err := s.board.Start(t.Context(), bank, bb.Entry{Board: "b", Kind: bb.KindGoal, Data: []byte(`{"order":"A-7","name":"\ubc15\ubbfc\uc218","notes":"` + strings.Repeat("long ", 200) + `"}`)})
	s.must(err)
	tab := s.open("")
	for _, route := range []string{"", "boards/b", "boards/b?q=박민수", "runs/" + run.ID.String(), "runs/" + run.ID.String() + "/tasks", "tasks/t1"} {
		tab.visit(route)
		tab.sees("main", `":"A-7","name":"박민수"`)
		tab.lacks("main", `""`)
	}
}

func TestACancelledAskWasNotAnswered(t *testing.T) {
	s := newSite(t)
	task := s.payment("5")
	_, err := s.board.Cancel(t.Context(), task.Run)
	s.must(err)
	tab := s.open("inbox/", task.ID)
	tab.sees(".empty", "cancelled")
	tab.lacks("main", "has had its answer")
}

func TestWhatIsErasedLeavesAnOpenPage(t *testing.T) {
	s := newSite(t)
	secret := s.post(bb.Entry{Board: "b", Kind: "note", Text: "A secret."})
	task := s.payment("90000")
	entryTab, inboxTab := s.open("entries/", secret.ID), s.open("inbox")
	entryTab.excuse("status of 404")
	inboxTab.excuse("status of 404")
	inboxTab.sees("pre", "90000")
	s.reply(bb.Reply{Task: task.ID, Approve: new(false)})
	inboxTab.sees(".answered", "90000")

	_, err := s.board.Erase(t.Context(), bb.Erasure{Entries: []bb.EntryID{secret.ID, task.Run}})
	s.must(err)
	entryTab.sees(".empty", "pruned or erased")
	inboxTab.lacks("main", "90000")
}

func TestAPageWhoseReadHangsIsDimmed(t *testing.T) {
	s := newSite(t)
	proxy := s.behindProxy()
	tab := s.open("")
	release := make(chan struct{})
	proxy.intercept("GET", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/runs") {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		proxy.next.ServeHTTP(w, r)
	})
	s.start(bank, "bank", "Pay my bill.")
	tab.do(chromedp.WaitReady("main[aria-busy]"))
	close(release)
	tab.sees("td", "Pay my bill.")
}
