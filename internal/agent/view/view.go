// Package view turns what a task may see into a prompt for a model, or an input for a
// program. The wording of every prompt is in the folder prompts.
package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// hitsFor is how many hits are worth ranking for a budget: enough to fill it with
// the shortest lines, which are about 20 tokens with their labels.
func hitsFor(budget int) int { return min(max(budget/20, 50), 5000) }

const maxSiblings = 400

// QueryFor returns what to read for the view of a role.
func QueryFor(c bb.Contract) protocol.Query {
	budget := cmp.Or(c.Budget, team.DefaultBudget)
	q := protocol.Query{Guide: c.Task, Kinds: c.Sees, Limit: hitsFor(budget), NoHistory: c.NoHistory, Whole: !c.NoWhole}
	q.BeneathItem = !c.NoSearch && (len(c.Sees) == 0 || slices.Contains(c.Sees, bb.KindPassage))
	q.ResultBytes = budget // about a quarter of it
	if c.Siblings {
		q.Siblings = min(max(budget/40, 3), maxSiblings)
	}
	if c.NoSearch {
		q.Limit = -1
	}
	return q
}

// Candidates are what one read of the board offers a view, before any budget is applied.
type Candidates struct {
	protocol.Material
	Entry   bb.Entry // the one that woke the task, if there is one
	Query   protocol.Query
	Notes   []string            // for receipts
	Entries map[string]bb.Entry // all that the view could show, by item id
	Request contextview.Request // with no budget or instructions yet
}

// NewCandidates returns the candidates of the material that q read.
func NewCandidates(q protocol.Query, m protocol.Material) *Candidates {
	q.Text = cmp.Or(m.Searched, q.Text)
	r := &Candidates{Material: m, Query: q, Entries: make(map[string]bb.Entry, len(m.Hits))}
	r.Request = contextview.Request{Pinned: r.Items(m.Pinned...), Inputs: r.Items(m.Inputs...), History: r.Items(m.History...)}
	r.Request.Inputs = append(r.Request.Inputs, r.Items(m.Document.Passages...)...)
	r.Request.Retrieved = make([]contextview.Item, len(m.Hits))
	for i, hit := range m.Hits {
		item := r.Items(hit.Entry)[0]
		item.Score, item.Why = hit.Score, hit.Signal
		if item.Document == "" && hit.Run != 0 && hit.Run != m.Run { // so that a correction follows what it corrects
			item.Document, item.Order = "earlier runs", int64(hit.ID)
		}
		r.Request.Retrieved[i] = item
	}
	return r
}

// Items returns the entries as a view shows them, and adds them to the candidates.
func (r *Candidates) Items(entries ...bb.Entry) []contextview.Item {
	items := make([]contextview.Item, len(entries))
	for i, e := range entries {
		r.Entries[e.ID.String()] = e
		if e.Run == r.Run && e.Run != 0 && e.Time.UTC().Format(time.DateOnly) >= r.today() {
			e.Time = time.Time{} // the work in hand needs no date
		}
		items[i] = ItemOf(e)
	}
	return items
}

// ItemOf returns an entry as a view shows it.
func ItemOf(e bb.Entry) contextview.Item {
	item := contextview.Item{ID: e.ID.String(), Label: Label(e), Text: e.Content(), Verbatim: e.Kind == bb.KindToolResult}
	if e.Source != "" && e.Task == 0 { // what roles wrote keeps the order of the tree
		item.Document, item.Order = e.Board+"/"+e.Scope+"/"+e.Source, int64(cmp.Or(e.Order, e.Line))<<32|int64(uint32(e.ID))
	}
	return item
}

// Label is what a reader needs ahead of an entry's text. Each word is paid for
// on every line, so the obvious is left out.
func Label(e bb.Entry) string {
	if e.System {
		e.Author = ""
	}
	var words []string
	if e.Kind != bb.KindPassage {
		words = append(words, e.Kind)
		if e.Key != "" && e.Source == "" {
			words = append(words, fmt.Sprintf("%q", e.Key))
		}
		if e.Author != "" {
			words = append(words, "by")
		}
	}
	words = append(words, e.Author)
	if imported := e.Kind == bb.KindPassage && e.Author == ""; !imported && !e.System && !e.Time.IsZero() {
		words = append(words, e.Time.Format(time.DateOnly))
	}
	if e.EndLine = 0; strings.HasSuffix(e.Part, " "+e.Title) { // a sheet's name is both
		e.Title = ""
	}
	words = append(words, e.Place(), e.Title)
	return strings.Join(slices.Compact(slices.DeleteFunc(words, func(w string) bool { return w == "" })), " ")
}

// Placements puts a view's placements in the board's terms.
func (r *Candidates) Placements(placements []contextview.Placement) []bb.Placement {
	placed := make([]bb.Placement, len(placements))
	for i, p := range placements {
		e := r.Entries[p.ID]
		placed[i] = bb.Placement{ID: e.ID, Key: e.Key, Layer: string(p.Layer), Score: p.Score, Tokens: p.Tokens, Cut: p.Cut, Reason: p.Reason}
	}
	return placed
}

// Shown returns the entries that stand in a view.
func (r *Candidates) Shown(v contextview.View) []bb.Entry {
	entries := make([]bb.Entry, len(v.Included))
	for i, p := range v.Included {
		entries[i] = r.Entries[p.ID]
	}
	return entries
}

// PlaybookPlacements lists the playbooks, which a view knows only as instructions.
func (r *Candidates) PlaybookPlacements(counter *llm.Counter) []bb.Placement {
	var placed []bb.Placement
	for _, e := range r.Playbooks {
		placed = append(placed, bb.Placement{
			ID: e.ID, Key: e.Key, Layer: string(contextview.System), Score: 1, Tokens: counter.Count(e.Content()), Reason: "playbook",
		})
	}
	return placed
}

// KnownMarks returns those of the ids that a text cites which are known.
func KnownMarks(text string, known map[bb.EntryID]bool) []bb.EntryID {
	ids, _ := contract.Marks(text) // what is no id is not known either
	return slices.DeleteFunc(ids, func(id bb.EntryID) bool { return !known[id] })
}

// Citable returns the ids that stand in a view: those of its entries, and the
// checked citations in their text.
func Citable(shown []bb.Entry) []bb.EntryID {
	var ids []bb.EntryID
	for _, e := range shown {
		ids = append(ids, ShownIDs(e)...)
	}
	return contract.Unique(ids)
}

// ShownIDs returns the id of an entry, and then the checked citations in its text.
func ShownIDs(e bb.Entry) []bb.EntryID {
	if len(e.Cites) == 0 {
		return []bb.EntryID{e.ID}
	}
	return append([]bb.EntryID{e.ID}, KnownMarks(e.Text, contract.Set(e.Cites))...)
}

// OverBudget adds to an overflow the setting to raise. It leaves any other error as it is.
func OverBudget(err error, role string, budget int) error {
	if _, ok := errors.AsType[*contextview.Overflow](err); ok {
		return fmt.Errorf("%w within a budget of %d; raise roles.%s.budget", err, budget, role)
	}
	return err
}

// FairShare is the most that each size may keep for all of them to fit in room.
func FairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return slices.Max(sizes)
}
