//go:build browser

package browser

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestFromTheListOfRunsToAFileAndLine(t *testing.T) {
	s := newSite(t)
	s.research(researcher)
	tab := s.open("")
	tab.click("td a", researchGoal)
	tab.sees(".answer", "The run goes on.")
	tab.until(`[...document.querySelectorAll(".node b")].map((b) => b.textContent).join() ===
		"goal,planner,researcher,researcher,researcher,writer,answer"`)

	tab.click(".answer > .text .cite", "")
	tab.sees(".source .place", "docs/")
	tab.do(chromedp.Reload()) // the URL holds what is open
	tab.click(".source .place", "docs/")
	tab.sees("h1", "passage")
	file, _, _ := strings.Cut(evaluate[string](tab, `document.querySelector(".card h2").textContent`), ":")
	line := evaluate[int](tab, `Number(document.querySelector("[data-line]:last-child").dataset.line)`)
	tab.sees("[data-line]:last-child", strings.Split(s.file(file), "\n")[line-1])

	evaluate[int](tab, "history.back(), 0")
	tab.click(".tabs a", "Spend")
	tab.sees(".meters", "of 50,000")
	tab.sees("tr", "researcher")
	tab.click(".tabs a", "Timeline")
	tab.click(".lanes a", "writer")
	tab.sees("h1", "writer")
}

func TestTheContextBarOpensIntoThePromptAndWhatWasLeftOut(t *testing.T) {
	s := newSite(t)
	run := s.research(researcher)
	receipt, err := s.board.Receipt(t.Context(), 2) // the first researcher's
	s.must(err)
	var request struct{ Messages []struct{ Content string } }
	s.must(json.Unmarshal([]byte(receipt.Request), &request))
	const prompt = `[...document.querySelectorAll(".prompt pre")].map((pre) => pre.textContent).join("")`

	tab := s.open("runs/", run.ID, "?task=", receipt.Task)
	tab.click(".context .layer-sources", "")
	tab.until(`%s.startsWith("## Sources") && document.querySelectorAll(".section").length === 1`, prompt)
	tab.sees(fmt.Sprintf("tr[data-key=%s]", receipt.Omitted[0].ID), receipt.Omitted[0].Reason)

	tab.click("a", "Whole prompt")
	tab.sees("pre", "## Output")
	if got, want := evaluate[string](tab, prompt), request.Messages[0].Content+request.Messages[1].Content; got != want {
		t.Errorf("the prompt is shown as\n%s\nand was\n%s", got, want)
	}
	tab.click("a", "Request body")
	tab.sees("h3", "the body as sent")
	if got := evaluate[string](tab, prompt); got != receipt.Request {
		t.Errorf("the request is shown as\n%s", got)
	}
	tab.click("[name=entry]", "")
	tab.press(run.Result.String() + kb.Enter)
	tab.sees("main [role=status]", "after the view read the board")
}

func TestSearchAndTheHistoryOfAKey(t *testing.T) {
	s := newSite(t)
	s.post(bb.Entry{Board: "칠판", Kind: "fact", Key: "a/b?c", Text: "The kettle costs 40."})
	s.post(bb.Entry{Board: "칠판", Kind: "fact", Key: "a/b?c", Text: "The kettle costs 45."})
	s.post(bb.Entry{Board: "칠판", Kind: "note", Text: "Closed on Sundays."})
	tab := s.open("boards")
	tab.click("td a", "칠판")
	tab.sees("td", "Sundays")
	tab.lacks("td", "costs 40")
	tab.click(".filter", "Include history")
	tab.sees("tr[data-key=e1]", "replaced")

	tab.shortcut("/")
	tab.press("zebra" + kb.Enter)
	tab.sees(".empty", "No entries match")
	tab.press(kb.Escape)
	tab.shortcut("/")
	tab.press("kettle" + kb.Enter)
	tab.sees(".match", "costs 45")
	tab.lacks("main", "Sundays")
	tab.click(".hits a", "fact e2")
	tab.sees(".facts", "version 2")
	tab.click("td a", "costs 40")
	tab.sees(".facts", "Replaced by")
}

func TestTheKeyboardAloneWillDo(t *testing.T) {
	s := newSite(t)
	rules, _ := s.fanOut(20)
	tab := s.open("")
	tab.press("j" + kb.Enter)
	tab.sees(".node", "reader")

	// The focus stays on its node while the tasks around it change.
	tab.press("jjjjjj")
	focused := evaluate[string](tab, "(window.before = document.activeElement).querySelector('.id').textContent")
	tab.until(`getComputedStyle(before).outlineStyle !== "none"`)
	s.read(rules, 20)
	s.lease(rules, "reporter")
	tab.sees(".node.leased", "reporter")
	tab.until("document.activeElement === before && before.matches('.done')")
	tab.press(kb.Enter)
	tab.sees(".columns header", focused)

	tab.press("3")
	tab.sees(".tabs [aria-current]", "Tasks")
	tab.press("u")
	tab.sees("h1", "contracts")
	tab.shortcut("g")
	tab.press(focused + kb.Enter)
	tab.sees("h1", "reader "+focused)
	tab.press("?")
	tab.sees("dialog[open]", "Keyboard")
	tab.press(kb.Escape + "t")
	tab.until(`getComputedStyle(document.body).colorScheme === "dark"`)
	tab.press("i")
	tab.sees("h1", "Inbox")
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `<img src=x onerror="window.ran=1"></pre><script>window.ran=1</script><a href="javascript:ran=1">[e999]</a>`
	s := newSite(t)
	data, _ := json.Marshal(map[string]any{hostile: hostile, "account": uint64(12345678901234567891)})
	passage := s.post(bb.Entry{
		Board: "b", Kind: "passage", Text: hostile + "\u202e" + strings.Repeat("W", 300), Data: data,
		Title: hostile, Author: hostile, Source: hostile, Line: 1, Key: hostile, Tags: []string{hostile},
	})
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: strings.ReplaceAll(hostile, "e999", passage.ID.String())}
	})
	const team = "name: echo\nresult: answer\nroles: {echo: {when: {kind: goal}, task: Repeat it., writes: {kind: answer, cite: true}}}"
	run := s.await(s.start(s.hire(team, model.URL, agent.Options{}), "b", hostile), bb.RunDone).ID.String()
	s.await(s.start(s.hire(editorTeam, model.URL), "b", hostile), bb.RunWaiting)

	tab := s.open("")
	for _, route := range []string{
		"", "boards/b", "boards/b?q=script", "runs/" + run + "?cite=e1", "runs/" + run + "/tasks", "runs/" + run + "/entries",
		"tasks/t1", "calls/c1", "inbox", "entries/e1",
	} {
		tab.visit(route)
		tab.sees("main", "<img src=x onerror=")
		if n := tab.count("main :is(img, script, [onerror], [style], a:not([href^='#/']))"); n > 0 || evaluate[bool](tab, "'ran' in window") {
			t.Errorf("text became markup in #/%s", route)
		}
		if evaluate[bool](tab, "document.documentElement.scrollWidth > innerWidth") {
			t.Errorf("text made #/%s wider than the screen", route)
		}
	}
	tab.sees("pre", "12345678901234567891")
	tab.sees("main", `\u{202e}WWW`)
}

func TestEmptyAndErrorStates(t *testing.T) {
	s := newSite(t)
	tab := s.newTab()
	tab.excuse("status of 401", "status of 404", "status of 400")
	tab.do(chromedp.Navigate(s.web.URL()))
	tab.sees(".empty", "Not signed in")
	evaluate[string](tab, fmt.Sprintf("location.href = %q", s.web.SignInURL()))
	tab.sees("#link", "live")
	tab.until(`!location.href.includes("token")`)

	for route, want := range map[string]string{
		"": "No runs yet", "boards": "No boards yet", "inbox": "Nothing waits for you", "inbox/t9": "asks nothing now",
		"runs/e9": "there is no run e9", "calls/c9": "there is no call c9", "boards/x": "there is no board",
		"entries/%zz": "could not be read", "constructor": "no such page",
	} {
		tab.visit(route)
		tab.sees(".empty", want)
	}
}

func TestACallOpensAfterATurnThatItSawIsPruned(t *testing.T) {
	s := newSite(t)
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Noted."} })
	rules := s.hire("name: chat\nresult: answer\nroles: {helper: {when: {kind: goal}, task: Answer., writes: {kind: answer}}}", model.URL, agent.Options{})
	s.await(s.start(rules, "b", "My name is Kim."), bb.RunDone)
	s.ahead.Store(int64(2 * time.Hour))
	s.await(s.start(rules, "b", "What is my name?"), bb.RunDone)
	_, err := s.board.Prune(t.Context(), bb.Pruning{OlderThan: time.Hour})
	s.must(err)

	tab := s.open("")
	tab.excuse("status of 404")
	tab.visit("calls/c2")
	tab.sees("tr[data-key=e1]", "(pruned or erased)")
	tab.sees("tr[data-key=e3]", "What is my name?")
}

func TestACallShowsItsPromptAndReasoningOnEveryAPI(t *testing.T) {
	t.Setenv("TEST_KEY", "a key for tests")
	for api, model := range map[string]llmtest.Model{"chat": llmtest.AlwaysThinks, "responses": llmtest.Astra, "messages": llmtest.Claude} {
		t.Run(api, func(t *testing.T) {
			s := newSite(t)
			server := llmtest.Simulate(t, model, func(r llmtest.Request) llmtest.Reply {
				reply := clerk(r)
				reply.ReasoningTokens = 120
				return reply
			})
			team := strings.Replace(shopTeam, "approve: true", "approve: false", 1) + "\n    model: {reasoning: low, reasoning_tokens: 900, api_key_env: TEST_KEY, api: " + api + "}"
			s.await(s.start(s.hire(team, server.URL, agent.Options{}), "b", "Refund order A-7."), bb.RunDone)

			tab := s.open("calls/c1")
			tab.sees("pre", `refund {"order":"A-7"`)
			tab.sees("span", "120 of reasoning with an allowance of 900")
			tab.visit("calls/c2")
			tab.sees(".layer-system pre", "You")
			tab.sees(".layer-task pre", "Refund order A-7.")
			tab.sees(".layer-framing pre", "42.5")
			tab.sees("pre", "The tool said")
			tab.look("call-"+api, "calls/c2")
		})
	}
}
