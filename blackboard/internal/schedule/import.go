package schedule

import (
	"bytes"
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Import writes a batch of entries.
func (s Step) Import(batch bb.Import) (n bb.Imported, _ error) {
	for _, e := range batch.Entries {
		covers := e.Covers
		e, err := s.admitTo(batch, e)
		if err == nil {
			err = s.cover(&e, covers)
		}
		if err != nil {
			return n, err
		}
		s.importEntry(e, batch.Wake, &n)
	}
	return n, nil
}

func (s Step) admitTo(batch bb.Import, e bb.Entry) (bb.Entry, error) {
	e.Board, e.Scope = batch.Board, cmp.Or(e.Scope, batch.Scope)
	e, err := s.admit(bb.Write{Entry: e})
	if err == nil && batch.Wake {
		err = s.checkScope(e, false)
	}
	return e, err
}

// importEntry stores an admitted entry unless it is there already, and counts it.
func (s Step) importEntry(e bb.Entry, wake bool, n *bb.Imported) {
	s.imported = !wake
	switch {
	case e.ID != 0:
		n.Unchanged++
	case s.post(&e, wake):
		n.Replaced++
	default:
		n.Added++
	}
}

// cover keeps what an imported episode or digest stands for. An episode takes the
// place of those entries in history, so it must be behind the same wall.
func (s Step) cover(e *bb.Entry, covers []bb.EntryID) error {
	if !e.System {
		return nil
	}
	for _, id := range covers {
		switch covered, found := s.Tx.Entry(id); {
		case !found:
			return bb.ErrNotFound.With("the covered entry %s does not exist", id)
		case e.Kind == bb.KindEpisode && (covered.Board != e.Board || !access.SameWalls(covered, *e)):
			return bb.ErrInvalid.With("an episode covers entries of its own board, scope and visibility, and %s differs", id)
		}
	}
	e.Covers = covers
	return nil
}

// ImportFiles writes what was read from files, and retracts what they no longer hold.
func (s Step) ImportFiles(batch protocol.FileImport) (n protocol.FilesImported, _ error) {
	for _, e := range batch.Entries {
		withheld := e.Retracted
		e, err := s.admitTo(batch.Import, e)
		if err != nil {
			return n, err
		}
		var latest bb.Entry
		if e.ID == 0 {
			latest, _ = s.Tx.Latest(e.Board, e.Scope, e.Key)
		}
		switch {
		case latest.Retracted && !latest.Removed && latest.Text == e.Text && bytes.Equal(latest.Data, e.Data):
			n.Withheld++
		case latest.ID != 0 && latest.Current() && sameContent(latest, withPositionOf(latest, e)):
			s.Tx.MoveEntry(latest, bb.Position{Line: e.Line, EndLine: e.EndLine, Order: e.Order})
			if n.Unchanged++; e.Line != latest.Line {
				n.Moved++
			}
		case withheld && e.ID == 0:
			s.post(&e, false)
			s.retract(e)
			n.Withheld++
		default:
			s.importEntry(e, batch.Wake, &n.Imported)
		}
	}
	retracted, err := s.putDocuments(batch.Board, batch.Documents)
	n.Retracted = retracted
	return n, err
}

func withPositionOf(other, e bb.Entry) bb.Entry {
	e.Line, e.EndLine, e.Order = other.Line, other.EndLine, other.Order
	return e
}

// putDocuments stores the records of files, and retracts the entries that none of them lists any more.
func (s Step) putDocuments(board string, writes []protocol.DocumentWrite) (retracted int, _ error) {
	var dropped []bb.Entry
	for _, w := range writes {
		name := bb.Entry{Board: board, Scope: w.Scope, Kind: bb.KindPassage, Source: w.Name}
		if _, err := s.place(name); err != nil {
			return 0, err
		}
		old, _ := s.Tx.Document(board, w.Scope, w.Name)
		if w.IfPath != nil && old.Path != *w.IfPath && old.Path != w.Path {
			return 0, bb.ErrConflict.With("%s has just been imported from %s", w.Name, old.Path)
		}
		if w.Keep && w.Digest == "" {
			w.Digest, w.Path, w.Stat = old.Digest, old.Path, cmp.Or(w.Stat, old.Stat)
		}
		listed, drop := setOf(w.Keys), setOf(w.Drop)
		var kept []string
		for _, name.Key = range old.Keys {
			switch {
			case listed[name.Key]:
			case w.Keep && !drop[name.Key]:
				kept = append(kept, name.Key)
			default:
				dropped = append(dropped, name)
			}
		}
		for _, name.Key = range w.Drop {
			if protocol.IsDerivedKey(name.Key, w.Name) {
				dropped = append(dropped, name)
			}
		}
		w.Keys = append(kept, w.Keys...)
		if w.Digest != old.Digest || w.Path != old.Path || w.Stat != old.Stat || !slices.Equal(w.Keys, old.Keys) {
			s.Tx.PutDocument(board, w.Scope, w.Document)
		}
	}

	listed := map[string]map[string]bool{} // by scope
	for _, name := range dropped {
		if !protocol.IsDerivedKey(name.Key, name.Source) && listed[name.Scope] == nil {
			listed[name.Scope] = s.listedKeys(board, name.Scope)
		}
		if e := s.current(name); e.ID != 0 && !listed[name.Scope][name.Key] {
			e.Removed = true
			s.retract(e)
			retracted++
		}
	}
	return retracted, nil
}

// listedKeys returns the keys that lines brought with them, of all the files in a scope.
func (s Step) listedKeys(board, scope string) map[string]bool {
	listed := map[string]bool{}
	for d := range s.Tx.Documents(board, scope) {
		for _, key := range d.Keys {
			if !protocol.IsDerivedKey(key, d.Name) {
				listed[key] = true
			}
		}
	}
	return listed
}

func setOf(keys []string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}
