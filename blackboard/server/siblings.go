package server

import (
	"iter"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	// maxSiblingBytes is how much of a sibling's text is given.
	maxSiblingBytes = 1000
	// maxPassedOver bounds the search for siblings among children of other kinds and scopes.
	maxPassedOver = 500
)

// siblings returns the task's entry among the nearest others of its parent and kind, at most limit
// in all. If it has none, the nearest ancestor that has some takes its place, so that the
// revision of a section still sees the outline.
func (t taskContext) siblings(tx *store.Tx, limit int) protocol.Siblings {
	if limit <= 0 {
		return protocol.Siblings{}
	}
	for _, own := range slices.Backward(append(tx.Ancestors(t.entry), t.entry)) {
		if own.Parent == 0 || !access.Sees(t.reader, own) {
			continue
		}
		older, newer := tx.ChildrenAround(own.Parent, own.ID)
		before, after := t.alike(own, older, limit), t.alike(own, newer, limit)
		if len(before)+len(after) == 0 {
			continue
		}
		s := protocol.Siblings{More: len(before)+len(after) >= limit}
		s.Own = min(len(before), max((limit-1)/2, limit-1-len(after)))
		before, after = before[:s.Own], after[:min(len(after), limit-1-s.Own)]
		slices.Reverse(before)
		s.Entries = slices.Concat(before, []bb.Entry{asSibling(own)}, after)
		return s
	}
	return protocol.Siblings{}
}

// alike returns up to limit of the entries that are of own's kind. Items are the only
// entries of other scopes among them.
func (t taskContext) alike(own bb.Entry, entries iter.Seq[bb.Entry], limit int) (found []bb.Entry) {
	looked := 0
	for e := range entries {
		if looked++; looked > limit+maxPassedOver {
			break
		}
		isItem := e.Kind == bb.KindItem && e.Source != "" && access.OpenTo(e, t.task.Role)
		if e.Kind == own.Kind && e.Current() && !e.System && (isItem || access.Sees(t.reader, e)) {
			if found = append(found, asSibling(e)); len(found) == limit {
				break
			}
		}
	}
	return found
}

// asSibling keeps the start of an entry, and of an item only its name.
func asSibling(e bb.Entry) bb.Entry {
	text := e.Content()
	if e.Kind == bb.KindItem && e.Source != "" {
		text = e.Place()
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxSiblingBytes)], "")
	return bb.Entry{ID: e.ID, Board: e.Board, Kind: e.Kind, Text: text, VisibleTo: e.VisibleTo}
}
