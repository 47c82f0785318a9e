package view

import (
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// today is the date on which the run started, so that a replay derives the same prompt.
func (r *Candidates) today() string { return r.Started.UTC().Format(time.DateOnly) }

// listSiblings tells a model where its entry stands among them. They get as many bytes as the
// budget has tokens, which is about a quarter of it.
func listSiblings(s protocol.Siblings, budget int) string {
	if len(s.Entries) == 0 {
		return ""
	}
	sizes := make([]int, len(s.Entries))
	for i, e := range s.Entries {
		sizes[i] = len(e.Text)
	}
	share := FairShare(sizes, budget)
	s.Entries = slices.Clone(s.Entries)
	for i, e := range s.Entries {
		s.Entries[i].Text = strings.Join(strings.Fields(contextview.Defuse(Clip(e.Text, share))), " ")
	}
	return Prompt("situation-siblings", s)
}

// Coverage says how much of the task's history and of its item's document a view holds.
type Coverage struct {
	HistoryCut     bool
	Source         string // of the document
	Seen, Passages int
	Whole          bool // what is not seen was read for digests
}

// Coverage counts only the passages that stand in the view uncut.
func (r *Candidates) Coverage(v contextview.View) Coverage {
	c := Coverage{Source: r.Document.Source, Passages: r.Document.Count, Whole: len(r.Document.Passages) > 0}
	c.HistoryCut = slices.ContainsFunc(v.Omitted, func(p contextview.Placement) bool { return p.Layer == contextview.Memory })
	seen := map[string]bool{}
	for _, p := range v.Included {
		if !p.Cut && r.InDocument(r.Entries[p.ID]) {
			seen[p.ID] = true
		}
	}
	c.Seen = len(seen)
	return c
}

// InDocument reports whether e is a passage of the document of the task's item.
func (r *Candidates) InDocument(e bb.Entry) bool {
	return r.Document.Count > 0 && e.Kind == bb.KindPassage && e.Board == r.Entry.Board && e.Scope == r.Entry.Scope && e.Source == r.Document.Source
}

// RepeatsGoal reports whether e is the item of a long document, which has only the goal's text.
func (r *Candidates) RepeatsGoal(e bb.Entry) bool {
	return r.Document.Count > 0 && e.Kind == bb.KindItem
}
