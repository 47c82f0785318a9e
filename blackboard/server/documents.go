package server

import (
	"maps"
	"slices"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (r request) importFiles(batch protocol.FileImport) (protocol.FilesImported, error) {
	return write(r, func(s schedule.Step) (protocol.FilesImported, error) { return s.ImportFiles(batch) })
}

func listDocuments(tx *store.Tx, in wire.Pair[string, string]) ([]protocol.Document, error) {
	return tx.DocumentsWithoutKeys(in.For, in.With), nil
}

func listPassages(tx *store.Tx, q protocol.PassageQuery) (page wire.Page[protocol.Passage], _ error) {
	listed := sync.OnceValue(func() map[string]bool {
		d, _ := tx.Document(q.Board, q.Scope, q.Name)
		keys := make(map[string]bool, len(d.Keys))
		for _, key := range d.Keys {
			keys[key] = true
		}
		return keys
	})
	latest := tx.LatestWithPrefix(q.Board, q.Scope, q.Name+"#", q.After)
	if q.OwnKeys {
		latest = func(yield func(bb.Entry) bool) {
			for _, key := range slices.Sorted(maps.Keys(listed())) {
				if key <= q.After || protocol.IsDerivedKey(key, q.Name) {
					continue
				}
				if e, found := tx.Latest(q.Board, q.Scope, key); found && !yield(e) {
					return
				}
			}
		}
	}
	bytes := 0
	for e := range latest {
		if page.More = bytes >= pageBytes; page.More {
			break
		}
		bytes += tx.EntryBytes(e.ID)
		page.Items = append(page.Items, protocol.Passage{Entry: e, Listed: e.Retracted && !e.Removed && listed()[e.Key]})
	}
	return page, nil
}
