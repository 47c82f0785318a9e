package server

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxDocumentBytes is the size, as stored, of the largest document that is read whole.
const maxDocumentBytes = 24 << 20

// document returns the document of the task's item, if that is too long to be the item's text.
// Its passages are in the item's scope, and the first is pinned.
func (t taskContext) document(tx *store.Tx, q protocol.Query, inputs []bb.Entry) (d protocol.ItemDocument, err error) {
	item := t.entry
	if i := slices.IndexFunc(inputs, func(e bb.Entry) bool { return e.Kind == bb.KindItem }); i >= 0 && q.BeneathItem && item.Kind != bb.KindItem {
		item = inputs[i]
	}
	ofItem := func(e bb.Entry) bool {
		return e.Kind == bb.KindPassage && e.Source == item.Source && e.Current() && access.Sees(t.reader, e)
	}
	if item.Kind != bb.KindItem || item.Scope == "" || item.Source == "" ||
		!slices.ContainsFunc(slices.Collect(tx.Pinned(t.task.Board, item.Scope)), ofItem) {
		return d, nil
	}
	d.Source = item.Source
	bytes := 0
	for e := range tx.Keyed(t.task.Board, item.Scope) {
		if !ofItem(e) {
			continue
		}
		if d.Count++; !q.Whole {
			continue
		}
		if bytes += tx.EntryBytes(e.ID); bytes > maxDocumentBytes {
			return d, bb.ErrInvalid.With("%s is too long to read whole, at over %d MiB as stored; split it, or set roles.%s.sees.whole to false",
				item.Source, maxDocumentBytes>>20, t.task.Role)
		}
		d.Passages = append(d.Passages, e)
	}
	return d, nil
}

// itemPlaces answers [protocol.Client.ItemPlaces].
func itemPlaces(tx *store.Tx, ids []bb.EntryID) ([]string, error) {
	places := make([]string, len(ids))
	for i, id := range ids {
		e, _ := tx.Entry(id)
		places[i] = provenance.Item(tx, e).Place()
	}
	return places, nil
}
