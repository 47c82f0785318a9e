//go:build browser

package browser

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/service/runs"
)

var pictures = flag.String("pictures", "", "an absolute folder in which to save a screenshot of every view")

// TestEveryViewFits also takes the screenshots. docs/inspector.png is run-light.png, in fewer colours.
func TestEveryViewFits(t *testing.T) {
	s := newSite(t)
	run := s.research(func(r llmtest.Request) llmtest.Reply {
		if *pictures != "" {
			time.Sleep(time.Second/2 + rand.N(time.Second)) // so that the timeline has something to show
		}
		return researcher(r)
	})
	answer, err := s.board.Entry(t.Context(), run.Result)
	s.must(err)
	finding, err := s.board.Entry(t.Context(), answer.Cites[0])
	s.must(err)
	var call bb.Call
	for c, err := range s.board.Calls(t.Context(), bb.Filter{Run: run.ID}) {
		if s.must(err); c.Task == finding.Task {
			call = c
		}
	}
	tab := s.open("")
	tab.look("run", "runs/", run.ID, "?task=", finding.Task, "&cite=", finding.ID)

	shop := s.hire(shopTeam, llmtest.New(t, clerk).URL, agent.Options{})
	refund := s.await(s.start(shop, "support", "주문 A-1042의 주전자에서 물이 샙니다. 환불받을 수 있나요?"), bb.RunWaiting)
	s.await(s.start(shop, "returns", "It arrived broken."), bb.RunEscalated)
	s.await(s.start(s.hire(editorTeam, "http://127.0.0.1:1"), "news", "Draft: version 2 ships on Monday."), bb.RunWaiting)
	s.start(editorOf(verdictSchema), "뉴스", "초안: 두 번째 판은 월요일에 나옵니다. 게재해도 될지 검토해 주세요.")
	batch, stale := s.batch(), s.staleAnswer()
	s.desk()
	var turn bb.Entry
	for _, text := range []string{"주문 A-7의 주전자가 고장 났어요. 환불해 주세요.", "그리고 주문 A-8도 환불하고 싶습니다."} {
		if turn.ID != 0 {
			asks, err := s.board.Inbox(t.Context(), bb.Filter{Run: turn.Run})
			s.must(err)
			s.reply(bb.Reply{Task: asks[0].ID, Approve: new(true), Author: "지수"})
			s.await(turn.Run, bb.RunDone)
		}
		turn = s.post(bb.Entry{Board: "desk", Scope: "김민준", Kind: bb.KindGoal, Text: text, Author: "민준"})
		s.await(turn.Run, bb.RunWaiting)
	}
	paying := s.paying()
	s.must(protocol.Of(s.board).Release(t.Context(), paying.Fence))
	survey, wide := s.fanOut(1000)
	s.read(survey, 900)

	tab.look("runs", "")
	tab.look("boards", "boards")
	tab.look("search", "boards/docs?q=lease")
	tab.look("entry", "entries/", finding.Cites[0])
	tab.look("task", "tasks/", finding.Task)
	tab.look("call", "calls/", call.ID, "?entry=", answer.ID)
	tab.look("inbox", "inbox")
	tab.look("waiting", "runs/", refund.ID)
	tab.look("unknown", "inbox/", paying.Task.ID)
	tab.look("unknown-run", "runs/", paying.Task.Run)
	tab.look("wide", "runs/", wide)
	tab.look("wide-timeline", "runs/", wide, "/timeline")
	for _, view := range []string{"timeline", "tasks", "calls", "entries", "spend"} {
		tab.look(view, "runs/", run.ID, "/", view)
	}
	tab.look("rows", "runs/", batch.ID, "/rows?sort=amount")
	tab.look("row", "runs/", batch.ID, "/rows?row=", s.entries(batch.ID, "row")[1].ID)
	tab.look("batch", "runs/", batch.ID)
	for _, view := range []string{"timeline", "tasks", "calls", "entries", "spend"} {
		tab.look("batch-"+view, "runs/", batch.ID, "/", view)
	}
	row := s.entries(batch.ID, "row")[1]
	tab.look("batch-task", "tasks/", row.Task)
	tab.look("batch-entry", "entries/", row.Parent)
	calls, err := protocol.Collect(s.board.Calls(t.Context(), bb.Filter{Run: batch.ID}))
	s.must(err)
	tab.look("batch-call", "calls/", calls[0].ID)
	tab.look("batch-search", "boards/batch?q=계약")
	tab.look("board", "boards/batch")
	tab.look("scopes", "boards/desk/conversation")
	tab.look("conversation", "boards/desk/conversation?scope=김민준")
	tab.look("stale", "runs/", stale.ID)
	tab.look("stale-list", "boards/shop/stale")
	rerun, err := runs.Rerun(t.Context(), s.board, stale.ID, runs.RerunOptions{})
	s.must(err)
	tab.look("compare", "runs/", s.await(rerun.ID, bb.RunDone).ID, "/compare")
}

// look visits a route, and checks that the page never scrolls sideways.
func (t *tab) look(name string, route ...any) {
	t.Helper()
	for _, screen := range []struct {
		name, theme string
		width       int64
	}{{"light", "light", 1360}, {"dark", "dark", 1360}, {"narrow", "light", 380}} {
		if screen.name != "narrow" && *pictures == "" {
			continue
		}
		t.do(chromedp.EmulateViewport(screen.width, 800, chromedp.EmulateScale(2)))
		evaluate[string](t, fmt.Sprintf("document.documentElement.dataset.theme = %q", screen.theme))
		t.visit(route...)
		if t.count("main > [role=alert]") > 0 {
			t.Errorf("%s: %s", name, evaluate[string](t, "document.querySelector('main').innerText"))
		}
		if width := evaluate[int64](t, "document.documentElement.scrollWidth"); width > screen.width {
			t.Errorf("%s is %d pixels wide on a screen of %d", name, width, screen.width)
		}
		if *pictures != "" {
			t.do(chromedp.EmulateViewport(screen.width, evaluate[int64](t, "document.documentElement.scrollHeight"), chromedp.EmulateScale(2)))
			time.Sleep(time.Second / 3) // The graph is laid out anew.
			t.lacks("[aria-disabled]", "")
			picture, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
			if err == nil {
				err = os.WriteFile(filepath.Join(*pictures, name+"-"+screen.name+".png"), picture, 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}
