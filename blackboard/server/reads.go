package server

import (
	"iter"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A page ends at whichever of these it reaches first.
const (
	pageItems   = 1000
	pageBytes   = 4 << 20
	pageScanned = 20_000 // matching or not, so that no request takes long
)

func (r request) entry(id bb.EntryID) (bb.Entry, error) {
	return one(r, "entry", id, (*store.Tx).Entry)
}
func (r request) task(id bb.TaskID) (bb.Task, error) { return one(r, "task", id, (*store.Tx).Task) }
func (r request) receipt(id bb.CallID) (bb.Receipt, error) {
	return one(r, "call", id, (*store.Tx).Receipt)
}

func one[ID ~uint64, T any](r request, noun string, id ID, get func(*store.Tx, ID) (T, bool)) (T, error) {
	return read(r, func(tx *store.Tx) (T, error) {
		record, found := get(tx, id)
		if !found && tx.Issued(noun, uint64(id)) {
			return record, bb.ErrNotFound.With("%s %v has been pruned", noun, id)
		}
		if !found {
			return record, bb.ErrNotFound.With("there is no %s %v", noun, id)
		}
		return record, nil
	})
}

func findBoard(tx *store.Tx, name string) (bb.Board, error) {
	board, found := tx.Board(name)
	if !found {
		return board, bb.ErrNotFound.With("there is no board %.80q; list them with: coordinator boards", name)
	}
	return board, nil
}

func findRules(tx *store.Tx, digest string) (bb.Rules, error) {
	rules := tx.Rules(digest)
	if rules.Team == "" {
		return rules, bb.ErrNotFound.With("there are no rules with the digest %.80q", digest)
	}
	return rules, nil
}

func listBoards(tx *store.Tx, _ none) ([]bb.Board, error) { return slices.Collect(tx.Boards()), nil }

func listDocuments(tx *store.Tx, in wire.Pair[string, string]) (map[string]string, error) {
	digests := map[string]string{}
	for d := range tx.Documents(in.For, in.With) {
		digests[d.Name] = d.Digest
	}
	return digests, nil
}

// A listing is a filter, and the id after which the page starts.
type listing = wire.Pair[bb.Filter, uint64]

// A row is what paging needs to know of a record.
type row struct {
	id    uint64
	board string
	run   bb.EntryID
	bytes int
	skip  bool
}

func listEntries(tx *store.Tx, in listing) (wire.Page[bb.Entry], error) {
	f := in.For
	records := ordered(f, tx.Entries(f.Board, f.Run, in.With), tx.EntriesBack(f.Board, f.Run, in.With))
	return page(tx, in, records, func(e bb.Entry) row {
		return row{uint64(e.ID), e.Board, e.Run, tx.EntryBytes(e.ID), !f.Match(e)}
	})
}

func listRuns(tx *store.Tx, in listing) (wire.Page[bb.Run], error) {
	records := ordered(in.For, tx.Runs(in.With), tx.RunsBack(in.With))
	return page(tx, in, records, func(r bb.Run) row { return row{id: uint64(r.ID), board: r.Board, run: r.ID} })
}

func listTasks(tx *store.Tx, in listing) (wire.Page[bb.Task], error) {
	records := ordered(in.For, tx.Tasks(in.For.Run, in.With), tx.TasksBack(in.For.Run, in.With))
	return page(tx, in, records, func(t bb.Task) row { return row{id: uint64(t.ID), board: t.Board, run: t.Run} })
}

func listCalls(tx *store.Tx, in listing) (wire.Page[bb.Call], error) {
	records := ordered(in.For, tx.Calls(in.For.Run, in.With), tx.CallsBack(in.For.Run, in.With))
	return page(tx, in, records, func(c bb.Call) row { return row{id: uint64(c.ID), board: c.Board, run: c.Run} })
}

func listChanges(tx *store.Tx, in listing) (wire.Page[bb.Change], error) {
	return page(tx, in, tx.Changes(in.For.Board, in.With), func(c bb.Change) row { return row{id: c.Seq, board: c.Board, run: c.Run} })
}

func ordered[T any](f bb.Filter, oldestFirst, newestFirst iter.Seq[T]) iter.Seq[T] {
	if f.Newest {
		return newestFirst
	}
	return oldestFirst
}

func page[T any](tx *store.Tx, in listing, records iter.Seq[T], describe func(T) row) (wire.Page[T], error) {
	f, p := in.For, wire.Page[T]{Last: in.With}
	if _, err := findBoard(tx, f.Board); f.Board != "" && err != nil {
		return p, err
	}
	if _, found := tx.Run(f.Run); f.Run != 0 && !found {
		return p, tx.NoRun(f.Run)
	}
	limit := pageItems
	if f.Limit > 0 {
		limit = min(limit, f.Limit)
	}
	scanned, bytes := 0, 0
	for record := range records {
		if p.More = len(p.Items) == limit || bytes >= pageBytes || scanned == pageScanned; p.More {
			break
		}
		r := describe(record)
		p.Last, scanned = r.id, scanned+1
		if !r.skip && (f.Board == "" || f.Board == r.board) && (f.Run == 0 || f.Run == r.run) {
			p.Items, bytes = append(p.Items, record), bytes+r.bytes
		}
	}
	return p, nil
}
