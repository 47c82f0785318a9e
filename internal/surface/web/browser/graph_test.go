//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	manyTasks    = 5000
	mostElements = 2000
)

var tabsOfARun = []string{"timeline", "tasks", "entries", "spend", "graph"}

func (t *tab) isBounded(what string) {
	t.Helper()
	if n := t.count("*"); n > mostElements {
		t.Errorf("%s has %d elements, want at most %d", what, n, mostElements)
	}
}

func TestALargeRunKeepsThePageSmall(t *testing.T) {
	s := newSite(t)
	rules, run := s.fanOut(manyTasks)
	tab := s.open("runs/", run)
	tab.sees(".fold", "4,995 ready")
	s.read(rules, manyTasks)
	tab.sees(".fold", "4,995 done")
	tab.sees(".node.failed", "the scan is unreadable") // trouble is never folded away

	for _, view := range tabsOfARun {
		tab.visit("runs/", run, "/", view)
		tab.isBounded(view)
	}
	tab.click(".fold", "")
	tab.click("footer a", "Next")
	tab.sees("footer", "51 to 100 of 5,000")
	tab.click(".filter", "failed")
	tab.sees("td", "Contract 777")

	tab.visit("runs/", run, "/timeline")
	tab.click(".lanes a", "zoom in")
	tab.sees("a", "Show the whole run")
	tab.isBounded("a part of the timeline")
}

func TestADeepRunKeepsThePageSmall(t *testing.T) {
	s := newSite(t)
	rules := bb.Rules{Team: "loop", Limits: bb.Limits{Depth: 200}, Roles: []bb.Role{{Name: "step", When: []string{"goal"}, Writes: "goal", Self: true}}}
	run := s.start(rules, "b", "Go on.")
	for range 100 {
		s.must(protocol.Of(s.board).Finish(t.Context(), s.lease(rules, "step").Fence, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "And on."}}}}))
	}
	tab := s.open("runs/", run)
	tab.sees(".fold", "21 more step tasks")
	tab.isBounded("the graph")
}

func TestTheGraphFollowsGathersAndPostedEntries(t *testing.T) {
	s := newSite(t)
	rules := bb.Rules{Team: "nested", Roles: []bb.Role{
		{Name: "writer", When: []string{"goal"}, Gather: []string{"summary"}, Writes: "answer"},
		{Name: "summer", When: []string{"item"}, Gather: []string{"note"}, Writes: "summary"},
		{Name: "reader", When: []string{"item"}, Writes: "note"},
		{Name: "opener", When: []string{"goal"}, Writes: "item"},
	}}
	run := s.start(rules, "b", "Sum up.")
	s.post(bb.Entry{Board: "b", Parent: run, Kind: "item", Text: "An item."})
	tab := s.open("runs/", run)
	tab.sees(".node", "summer")
	const columns = `[...Map.groupBy(document.querySelectorAll("foreignObject"), (node) => node.getAttribute("x")).values()]
		.map((nodes) => nodes.map((node) => node.querySelector("b").textContent)).join(" > ")`
	if got, want := evaluate[string](tab, columns), "goal > opener,reader > summer > writer"; got != want {
		t.Errorf("the columns are %s, want %s", got, want)
	}
}

// BenchmarkALargeRun times the first load of a run, and opening each of its tabs.
func BenchmarkALargeRun(b *testing.B) {
	s := newSite(b)
	rules, run := s.fanOut(manyTasks)
	tab := s.open("runs/", run)
	evaluate[int](tab, `window.longest = 0;
		new PerformanceObserver((list) => list.getEntries().forEach((task) => longest = Math.max(longest, task.duration))).observe({type: "longtask"}), 0`)
	s.read(rules, manyTasks)
	tab.sees(".fold", "4,995 done")
	b.Logf("the longest pause while it ran live: %.0f ms (0 means under 50)", evaluate[float64](tab, "longest"))
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			tab.do(chromedp.Reload())
			tab.sees(".fold", "")
		}
	})
	for _, view := range tabsOfARun {
		b.Run(view, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				tab.visit("runs/", run, "/calls")
				b.StartTimer()
				tab.visit("runs/", run, "/", view)
				evaluate[int](tab, "document.body.offsetHeight") // lays the page out
			}
			b.ReportMetric(float64(tab.count("*")), "elements")
		})
	}
}
