package server

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/search"
)

const (
	// recentMessages is how much of a conversation joins the search: three turns.
	recentMessages = 6
	// maxCited is how many citations are followed for one view.
	maxCited = 200
)

// query is what a task's own view searches for. The entry that woke it may name no subject, as
// "Yes please" or "Too long" does not, so what led to that entry is searched for too.
func (t taskContext) query(guide string, inputs, history []bb.Entry) search.Query {
	q := search.Query{Text: t.entry.Content(), Guide: guide}
	if t.entry.Kind == bb.KindItem && guide != "" { // only the role's task says what to look for in an item
		q.Text, q.Guide = q.Text+"\n"+guide, ""
	}
	for _, e := range slices.Backward(history) {
		if !e.System && (e.Run != 0 || e.Kind == protocol.KindChatMessage) && e.Run != t.task.Run && len(q.Earlier) < recentMessages {
			q.Earlier, q.Skip = slices.Insert(q.Earlier, 0, e.Content()), append(q.Skip, uint64(e.ID))
		}
	}
	// A role that meets its own work among its inputs revises it, for the sake of what came before that.
	own := slices.IndexFunc(inputs, func(e bb.Entry) bool { return e.Task != 0 && e.Author == t.task.Role })
	var asked []string
	for i, e := range inputs {
		if i < own || e.Parent == 0 {
			asked = append(asked, e.Content())
		}
	}
	if own >= 0 {
		q.Text = strings.Join(append(asked, q.Text), "\n")
	} else {
		q.Earlier = append(q.Earlier, asked...)
	}
	return q
}

// citedBy returns what the entries cite, and what that cites in turn, as far as the task could
// have found it by searching these kinds.
func (t taskContext) citedBy(tx *store.Tx, kinds []string, entries ...bb.Entry) (cited []bb.Entry) {
	var queue []bb.EntryID
	for _, e := range entries {
		if access.Sees(t.reader, e) {
			queue = append(queue, e.Cites...)
		}
	}
	seen, bytesLeft, hidden := map[bb.EntryID]bool{}, maxViewBytes, provenance.HiddenFrom(tx, t.run)
	for ; len(queue) > 0 && len(seen) < maxCited; queue = queue[1:] {
		id := queue[0]
		if seen[id] || tx.EntryBytes(id) > bytesLeft {
			continue
		}
		seen[id], bytesLeft = true, bytesLeft-tx.EntryBytes(id)
		e, _ := tx.Entry(id)
		if !e.Current() || !slices.Contains(t.boards(), e.Board) || !access.Sees(t.reader, e) || hidden(e) {
			continue
		}
		if queue = append(queue, e.Cites...); slices.Contains(kinds, e.Kind) || len(kinds) == 0 && !e.System {
			cited = append(cited, e)
		}
	}
	return cited
}

// withCited ranks cited entries among the hits. Those of the work in hand come first. Those of the
// last answer take turns with the hits, since the conversation may have moved on.
func withCited(hits []bb.Hit, byInputs, byLastAnswer []bb.Entry) []bb.Hit {
	if len(byInputs)+len(byLastAnswer) == 0 {
		return hits
	}
	found := make(map[bb.EntryID]bb.Hit, len(hits))
	for _, hit := range hits {
		found[hit.ID] = hit
	}
	var ranked []bb.Hit
	taken := map[bb.EntryID]bool{}
	take := func(e bb.Entry) {
		hit, isHit := found[e.ID]
		if !isHit {
			hit = bb.Hit{Entry: e, Signal: "cited"}
		}
		if !taken[e.ID] {
			taken[e.ID], ranked = true, append(ranked, hit)
		}
	}
	for _, e := range byInputs {
		take(e)
	}
	for i := range max(len(hits), len(byLastAnswer)) {
		if i < len(byLastAnswer) {
			take(byLastAnswer[i])
		}
		if i < len(hits) {
			take(hits[i].Entry)
		}
	}
	return ranked
}
