package summary

import (
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
)

// A digestGuide says what a task will need of its inputs, so that no digest drops that.
type digestGuide struct {
	view.PromptData
	Goal, Entry string
	Guidance    []string
}

// newGuide has only the start of the entry and of the goal, since they may need condensing themselves.
func (s pass) newGuide(entryStart string, room int) digestGuide {
	g := digestGuide{PromptData: view.TaskData(s.Role, s.candidates), Entry: contextview.Quote(entryStart)}
	if s.candidates.RepeatsGoal(s.Entry) {
		g.Entry = contextview.Quote(s.Entry.Source)
	}
	if goal := s.candidates.Entries[s.Entry.Run.String()]; goal.ID != s.Entry.ID {
		start, _ := contextview.Cut(goal.Content(), room/8, s.counter())
		g.Goal = contextview.Quote(start)
	}
	return g
}

// extend adds the entry, the goal or a person's reply to the guide, as the role will see it: whole, or as digests.
func (s pass) extend(g *digestGuide, e bb.Entry, shown []contextview.Item) {
	text := func() string {
		var texts []string
		for _, item := range shown {
			texts = append(texts, item.Text)
		}
		return contextview.Quote(strings.Join(texts, "\n"))
	}
	switch {
	case e.ID == s.Entry.ID && !s.candidates.RepeatsGoal(s.Entry):
		g.Entry = text()
	case e.ID == s.Entry.Run && e.ID != s.Entry.ID:
		g.Goal = text()
	case e.Kind == bb.KindGuidance:
		g.Guidance = append(g.Guidance, text())
	}
}
