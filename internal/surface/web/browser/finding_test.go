//go:build browser

package browser

import (
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestABatchNamesEachTaskByItsFileOrRow(t *testing.T) {
	s := newSite(t)
	run := s.batch()
	row := s.entries(run.ID, "row")[0]
	item := s.entry(row.Parent)
	tab := s.open("")
	for route, selector := range map[string]string{
		"runs/" + run.ID.String():               ".node",
		"runs/" + run.ID.String() + "/timeline": ".lanes a",
		"runs/" + run.ID.String() + "/tasks":    "td",
		"runs/" + run.ID.String() + "/calls":    "td",
		"runs/" + run.ID.String() + "/entries":  "tr[data-key=" + row.ID.String() + "]",
		"boards/" + run.Board:                   "tr[data-key=" + row.ID.String() + "]",
		"tasks/" + row.Task.String():            "h1",
		"entries/" + row.ID.String():            ".facts",
	} {
		tab.visit(route)
		tab.sees(selector, item.Place())
	}
	tab.visit("calls/c1")
	tab.sees("h1", "contracts/")

	rules := bb.Rules{Team: "payroll", Roles: []bb.Role{{Name: "checker", When: []string{bb.KindItem}, Writes: "check", Person: &bb.Contract{}}, bank.Roles[0]}}
	goal := s.start(rules, "payroll", "Check each row.")
	s.post(bb.Entry{Kind: bb.KindItem, Parent: goal, Scope: goal.String() + "/wages.csv#1", Source: "wages.csv", Line: 7, Unit: bb.UnitRow, Text: "Kim, 900"})
	tab.visit("inbox")
	tab.sees("form header", "wages.csv row 7")
	tab.fill("textarea", "Right.")
	tab.click("button", "Reply")
	tab.sees("[role=status]", "was taken")
	tab.visit("runs/", goal, "/rows")
	tab.column("source", "wages.csv row 7")
}

func TestSearchShowsTheMatchAndPages(t *testing.T) {
	s := newSite(t)
	const file = "handbook/customer-service/returns-and-refunds/electrical-goods/kettles-and-toasters.md"
	for i := range 60 {
		text := strings.Repeat("Other words come first. ", 40) + "Leaking kettles are replaced."
		s.post(bb.Entry{Board: "b", Kind: bb.KindPassage, Text: text, Title: "Returns > Faults", Source: file, Line: 10 * (i + 1), EndLine: 10*(i+1) + 5})
	}
	tab := s.open("boards/b?q=kettle")
	tab.sees(".hits mark", "kettles")
	tab.sees(".hits .title", "Returns > Faults")
	tab.until(`[...document.querySelectorAll(".hits .place")].every((e) => e.textContent.startsWith(%q) && /:\d+–\d+$/.test(e.textContent) && e.scrollWidth <= e.clientWidth)`, file)
	const ids = `[...document.querySelectorAll(".hits li")].map((li) => li.dataset.key)`
	evaluate[bool](tab, "window.first = "+ids+", true")
	tab.click(".pager a", "Next")
	tab.until("first.length === 50 && new Set([...first, ...%s]).size === 60 && scrollY === 0", ids)
}

func TestBackAndReloadKeepTheScrollPosition(t *testing.T) {
	s := newSite(t)
	_, run := s.fanOut(120)
	tab := s.open("runs/", run, "/tasks")
	tab.hover("td a", "Contract 40")
	position := evaluate[int](tab, "Math.round(scrollY)")
	if position == 0 {
		t.Fatal("the page did not scroll")
	}
	tab.click("td a", "Contract 40")
	tab.until(`document.querySelector("h1").textContent.startsWith("reader") && scrollY === 0`)
	tab.back()
	tab.until("Math.round(scrollY) === %d", position)
	tab.reload()
	tab.until("Math.round(scrollY) === %d", position)

	tab.click(".pager a", "Next")
	tab.sees(".pager", "51 to 100")
	tab.until("scrollY === 0")
}

func TestAFilterStaysVisibleWhenNothingMatches(t *testing.T) {
	s := newSite(t)
	rules, run := s.fanOut(2)
	tab := s.open("runs/", run, "/tasks?state=gathering")
	tab.sees(".filter[aria-current]", "gathering 1")
	s.read(rules, 2)
	tab.sees(".empty", "No tasks match")
	tab.click(".filter[aria-current]", "gathering 0")
	tab.sees("td", "reporter")
}

func TestACallLinksToTheBoardsThatItRead(t *testing.T) {
	s := newSite(t)
	s.post(bb.Entry{Board: "handbook", Kind: bb.KindPassage, Text: "Kettles are replaced."})
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Noted."} })
	const team = "name: chat\nresult: answer\nreads: [handbook]\nroles: {helper: {when: {kind: goal}, task: Answer., writes: {kind: answer}}}"
	s.await(s.start(s.hire(team, model.URL, agent.Options{}), "desk", "My kettle leaks."), bb.RunDone)
	tab := s.open("calls/c1")
	tab.sees(".boards a", "desk")
	tab.click(".boards a", "handbook")
	tab.sees("td", "Kettles are replaced.")
}
