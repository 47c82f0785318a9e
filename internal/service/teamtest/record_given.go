package teamtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// An extent says what a case is given of the run's boards. Each is tried only if the one before fails.
type extent int

const (
	onlySeen    extent = iota // what stood in a view, which makes the shortest case
	allVisible                // all that the run could see, so that search ranks as it did
	citedPinned               // onlySeen, with the cited passages pinned, since words alone may not find them
)

// addGiven gives the case the run's goal and items, and what was on the boards. It names
// every entry as a trial of the case will.
func (r *recording) addGiven(c *testCase, x extent) {
	everything := x == allVisible
	r.names = newNames()
	r.names.given[r.run.ID] = goalName
	seen, itemScopes := r.seen(), map[string]bool{}
	var items []bb.Entry
	for _, e := range r.entries {
		if r.posting.ID != 0 && e.Kind == bb.KindItem && e.Task == 0 && e.Parent == r.run.ID {
			items, itemScopes[e.Scope] = append(items, e), true
		}
		everything = everything || e.Kind == bb.KindToolCall && e.Text == team.QueryTool // which reads what no view shows
	}
	turns := slices.DeleteFunc(slices.Clone(r.earlier), func(run bb.Run) bool { return !everything && !seen[run.ID] && !seen[run.Result] })
	for i, run := range turns {
		if r.names.given[run.ID] = turnName(i); run.Result != 0 {
			r.names.given[run.Result] = resultName(turnName(i))
		}
	}
	inTurn := maps.Clone(r.names.given)
	given := slices.DeleteFunc(slices.Clone(r.others), func(e bb.Entry) bool {
		wasThere := e.Run == 0 && e.ID < r.run.ID && (e.Scope == "" || e.Scope == r.run.Scope) && (e.Current() || e.ReplacedBy > r.run.ID)
		wanted := seen[e.ID] || itemScopes[e.Scope] || inTurn[e.ID] != "" || everything && wasThere
		return !wanted || e.System && (e.Kind == bb.KindEpisode || !seen[e.ID])
	})
	r.nameKeyless(slices.Concat(given, items))
	r.names.add(r.tasks, slices.Concat(given, r.entries))

	passages := map[string][]entry{}
	for _, e := range given {
		switch written := r.entry(e, bb.KindPassage); {
		case inTurn[e.ID] != "":
		case itemScopes[e.Scope]:
			written.Scope = ""
			passages[e.Scope] = append(passages[e.Scope], written)
		default:
			if x == citedPinned && !e.Pinned && r.citers(e.ID) != nil {
				written.Pinned, written.VisibleTo = true, r.citers(e.ID)
			}
			c.Entries = append(c.Entries, written)
		}
	}
	for _, run := range turns {
		c.Earlier = append(c.Earlier, r.turn(run))
	}
	for _, e := range items {
		it := item{r.entry(e, bb.KindItem), passages[e.Scope]}
		it.Scope = ""
		c.Items = append(c.Items, it)
	}
	if c.Goal = r.firstEntry(r.run.ID); r.posting.ID != 0 {
		c.Goal.Tags = nil // the paths of the items
	}
	c.Unreadable = runs.Unread(r.posting)
}

// seen returns the entries that were in a view of the run or that it cites, and those that they cite in turn.
func (r *recording) seen() map[bb.EntryID]bool {
	var ids []bb.EntryID
	for _, e := range r.entries {
		ids = append(ids, e.Cites...)
	}
	for _, receipt := range linesOf(r.receipts) {
		ids = append(ids, placed(receipt.Included)...)
	}
	seen := contract.Set(ids)
	for _, e := range slices.Backward(r.others) {
		if seen[e.ID] {
			maps.Copy(seen, contract.Set(e.Cites))
		}
	}
	return seen
}

// citers returns the roles that cited an entry.
func (r *recording) citers(id bb.EntryID) (roles []string) {
	for _, e := range r.entries {
		if !e.System && slices.Contains(e.Cites, id) && !slices.Contains(roles, e.Author) {
			roles = append(roles, e.Author)
		}
	}
	return roles
}

// nameKeyless names the entries whose key will not do as a name.
func (r *recording) nameKeyless(entries []bb.Entry) {
	keys, kinds := map[string]int{"": 1, goalName: 1}, map[string]int{}
	for _, e := range entries {
		keys[e.Key]++
	}
	for _, e := range entries {
		if r.names.given[e.ID] == "" && (keys[e.Key] > 1 || strings.ContainsAny(e.Key, "{}")) {
			kinds[e.Kind]++
			r.names.given[e.ID] = fmt.Sprint(e.Kind, "-", kinds[e.Kind])
		}
	}
}

// entry is the reverse of [entry.onBoard].
func (r *recording) entry(e bb.Entry, usualKind string) entry {
	written := entry{
		Name: r.names.given[e.ID], Key: e.Key, Scope: e.Scope, Author: e.Author, Text: e.Text, Data: e.Data, Tags: e.Tags,
		Source: e.Source, Part: e.Part, Title: e.Title, Line: e.Line, EndLine: e.EndLine, Unit: e.Unit, Order: e.Order,
		Confidence: e.Confidence, VisibleTo: e.VisibleTo, Pinned: e.Pinned,
	}
	if e.Kind != usualKind {
		written.Kind = e.Kind
	}
	undated := e
	if undated.Time = r.run.Today(); view.Label(e) != view.Label(undated) { // or no view would show it
		written.Time = e.Time
	}
	switch {
	case e.Board == r.run.Board:
	case slices.Contains(r.team.Declared.Reads, e.Board):
		written.Board = e.Board
	default:
		written.Board = docsBoard
	}
	return written
}

func (r *recording) firstEntry(run bb.EntryID) entry {
	e := r.entry(r.names.entry(run), bb.KindGoal)
	if e.Name = ""; e.Author == protocol.DefaultAuthor {
		e.Author = ""
	}
	return e
}

func (r *recording) turn(run bb.Run) turn {
	t := turn{Goal: r.firstEntry(run.ID)}
	if e := r.names.entry(run.Result); e.ID != 0 {
		t.Result = new(r.entry(e, r.rules.Result))
		text := prose.Citation.ReplaceAllStringFunc(e.Text, func(mark string) string {
			if ids, _ := contract.Marks(mark); slices.ContainsFunc(ids, func(id bb.EntryID) bool { return r.names.of[id] == "" }) {
				return "" // it cites what the case does not hold
			}
			return mark
		})
		t.Result.Name, t.Result.Text = "", r.names.refer(text, e.Cites, "")
	}
	return t
}
