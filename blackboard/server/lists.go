package server

import (
	"cmp"
	"iter"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A page ends at whichever of these it reaches first.
const (
	pageItems   = 1000
	pageBytes   = 4 << 20
	pageScanned = 20_000 // matching or not, so that no request takes long
)

// A listRequest is a filter, and the id after which the page starts.
type listRequest = wire.Pair[bb.Filter, uint64]

// A row is what paging needs to know of a record.
type row struct {
	id    uint64
	board string
	run   bb.EntryID
	bytes int
	skip  bool
}

// listing reads a page for a caller, whose filter it has narrowed to what that may ask for.
func listing[T any](r request, in listRequest, fn func(*store.Tx, *viewer, listRequest) (wire.Page[T], error)) (wire.Page[T], error) {
	return read(r, func(tx *store.Tx) (wire.Page[T], error) {
		v, named := r.viewer(tx), in.For.Board
		if err := v.narrow(&in.For); err != nil {
			return wire.Page[T]{}, err
		}
		if _, exists := tx.Board(in.For.Board); in.For.Board != named && !exists { // a token may be older than its board
			return wire.Page[T]{Last: in.With}, nil
		}
		return fn(tx, v, in)
	})
}

func (r request) entries(in listRequest) (wire.Page[bb.Entry], error) {
	return listing(r, in, func(tx *store.Tx, v *viewer, in listRequest) (wire.Page[bb.Entry], error) {
		f := in.For
		records := ordered(f, tx.Entries(f.Board, f.Run, in.With), tx.EntriesReverse(f.Board, f.Run, in.With))
		if c := r.caller; !c.everyScope() && !c.seesAll() && f.Board != "" && f.Key != "" && in.With == 0 {
			records = latestOfKey(tx, f, bb.Reader{Scope: c.Scope})
		}
		replaced := provenance.HiddenFrom(tx, bb.Run{ID: f.Run})
		return page(tx, in, records, func(e bb.Entry) row {
			return row{uint64(e.ID), e.Board, e.Run, tx.EntryBytes(e.ID), !f.Match(e) || !f.History && replaced(e) || !v.sees(e)}
		})
	})
}

// latestOfKey looks the filter's key up in each scope that a reader sees, so the cost does not grow with the board.
func latestOfKey(tx *store.Tx, f bb.Filter, reader bb.Reader) iter.Seq[bb.Entry] {
	var found []bb.Entry
	for _, scope := range access.Scopes(reader) {
		if e, exists := tx.Latest(f.Board, scope, f.Key); exists {
			found = append(found, e)
		}
	}
	if len(found) == 2 && (found[0].ID < found[1].ID) == f.Newest {
		slices.Reverse(found)
	}
	return slices.Values(found)
}

func (r request) runs(in listRequest) (wire.Page[bb.Run], error) {
	return listing(r, in, func(tx *store.Tx, v *viewer, in listRequest) (wire.Page[bb.Run], error) {
		f := in.For
		records := ordered(f, tx.Runs(in.With), tx.RunsReverse(in.With))
		if f.Board != "" && f.Scope != "" {
			records = ordered(f, tx.RunsAfter(f.Board, f.Scope, bb.EntryID(in.With)), tx.RunsBefore(f.Board, f.Scope, bb.EntryID(cmp.Or(in.With, math.MaxUint64))))
		}
		p, err := page(tx, in, records, func(run bb.Run) row {
			return row{id: uint64(run.ID), board: run.Board, run: run.ID, skip: f.Scope != "" && f.Scope != run.Scope || !v.seesRun(run)}
		})
		for i, run := range p.Items {
			p.Items[i] = r.withReason(tx, run)
		}
		return p, err
	})
}

func (r request) tasks(in listRequest) (wire.Page[bb.Task], error) {
	return listing(r, in, func(tx *store.Tx, v *viewer, in listRequest) (wire.Page[bb.Task], error) {
		records := ordered(in.For, tx.Tasks(in.For.Run, in.With), tx.TasksReverse(in.For.Run, in.With))
		p, err := page(tx, in, records, func(t bb.Task) row {
			return row{id: uint64(t.ID), board: t.Board, run: t.Run, skip: v.checkRun(t.Run) != nil}
		})
		for i, t := range p.Items {
			p.Items[i] = v.task(t)
		}
		return p, err
	})
}

func (r request) calls(in listRequest) (wire.Page[bb.Call], error) {
	return listing(r, in, func(tx *store.Tx, v *viewer, in listRequest) (wire.Page[bb.Call], error) {
		records := ordered(in.For, tx.Calls(in.For.Run, in.With), tx.CallsReverse(in.For.Run, in.With))
		p, err := page(tx, in, records, func(c bb.Call) row {
			return row{id: uint64(c.ID), board: c.Board, run: c.Run, skip: v.checkRun(c.Run) != nil}
		})
		for i, c := range p.Items {
			if !v.seesReceipts(c.Run) { // a reason may quote the reply, and a fingerprint confirms a guess at the request
				p.Items[i].Reason, p.Items[i].Fingerprint = "", ""
			}
		}
		return p, err
	})
}

func (r request) changes(in listRequest) (wire.Page[bb.Change], error) {
	return listing(r, in, func(tx *store.Tx, v *viewer, in listRequest) (wire.Page[bb.Change], error) {
		return page(tx, in, tx.Changes(in.For.Board, in.With), func(c bb.Change) row {
			return row{id: c.Seq, board: c.Board, run: c.Run, skip: !v.seesChange(c)}
		})
	})
}

func (r request) inbox(in listRequest) (wire.Page[bb.Ask], error) { return listing(r, in, listInbox) }

func listInbox(tx *store.Tx, v *viewer, in listRequest) (wire.Page[bb.Ask], error) {
	step := schedule.Step{Tx: tx}
	asks := func(yield func(bb.Ask) bool) {
		for t := range tx.Inbox(in.With) {
			if v.checkRun(t.Run) != nil {
				continue
			}
			if ask, err := step.Ask(t); err == nil {
				if addLater(tx, v, &ask); !yield(v.ask(ask, provenance.Item(tx, ask.Entry))) {
					return
				}
			}
		}
	}
	p, err := page(tx, in, asks, func(a bb.Ask) row {
		return row{id: uint64(a.ID), board: a.Board, run: a.Run, bytes: tx.EntryBytes(a.Entry.ID) + len(a.Text) + len(a.Arguments) + len(a.Later)*laterBytes}
	})
	for i, ask := range p.Items {
		p.Items[i].Inputs = contract.IDs(inputsOf(tx, ask))
	}
	return p, err
}

func ordered[T any](f bb.Filter, oldestFirst, newestFirst iter.Seq[T]) iter.Seq[T] {
	if f.Newest {
		return newestFirst
	}
	return oldestFirst
}

func page[T any](tx *store.Tx, in listRequest, records iter.Seq[T], rowOf func(T) row) (wire.Page[T], error) {
	f, p := in.For, wire.Page[T]{Last: in.With}
	if _, err := findBoard(tx, f.Board); f.Board != "" && err != nil {
		return p, err
	}
	if _, found := tx.Run(f.Run); f.Run != 0 && !found {
		return p, tx.RunNotFound(f.Run)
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
		r := rowOf(record)
		p.Last, scanned = r.id, scanned+1
		if !r.skip && (f.Board == "" || f.Board == r.board) && (f.Run == 0 || f.Run == r.run) {
			p.Items, bytes = append(p.Items, record), bytes+r.bytes
		}
	}
	return p, nil
}
