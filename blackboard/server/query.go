package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/query"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	// maxQueries is how many run at once, each with memory of its own. More wait their turn.
	maxQueries = 2
	// scanPage is how many entries a query reads in one transaction. No transaction is open while SQLite works.
	scanPage = 2000
)

var (
	queryLimits = query.Limits{Time: 10 * time.Second, Memory: 256 << 20, Rows: 100_000, Bytes: 48 << 20}
	// A task's result is stored as an entry, and read by a model.
	taskQueryLimits = query.Limits{Time: queryLimits.Time, Memory: queryLimits.Memory, Rows: 1000, Bytes: 1 << 20}
)

// A queryQueue gives queries their turns, and ends them when the coordinator stops.
type queryQueue struct {
	ctx   context.Context
	turns chan struct{}
}

func (q *queryQueue) open() (stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	q.ctx, q.turns = ctx, make(chan struct{}, maxQueries)
	return func() { cancel(bb.ErrUnavailable.With("the coordinator stopped during the query; run it again")) }
}

// inTurn waits for a turn, has fill say which entries may be read, and calls use with them. It returns
// as soon as the time is up or use calls stop, and frees the turn once use has returned too.
func inTurn[T any](
	r request, fill func(context.Context, *query.Catalog) error,
	use func(ctx context.Context, stop context.CancelCauseFunc, catalog *query.Catalog) (T, error),
) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(r.queries.ctx, wire.MaxQueryTime,
		bb.ErrInvalid.With("the query took more than its limit of %s to get a turn and read its entries; query one run, or try again", wire.MaxQueryTime))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	select {
	case r.queries.turns <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	catalog := query.NewCatalog(r.rowReader(ctx))
	if err := fill(ctx, catalog); err != nil {
		<-r.queries.turns
		return none, err
	}
	var result T
	done := make(chan error, 1)
	go func() {
		defer func() { <-r.queries.turns }()
		var err error
		result, err = use(ctx, stop, catalog)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func (r request) runQuery(sql string, limits query.Limits, fill func(context.Context, *query.Catalog) error) (protocol.QueryResult, error) {
	return inTurn(r, fill, func(ctx context.Context, stop context.CancelCauseFunc, catalog *query.Catalog) (protocol.QueryResult, error) {
		return catalog.Run(ctx, stop, sql, limits)
	})
}

func (r request) describeTables(t taskContext, m protocol.Material, view protocol.Query) ([]protocol.TableInfo, error) {
	fill := func(ctx context.Context, catalog *query.Catalog) error {
		return r.addTablesOf(ctx, catalog, t, m, view)
	}
	return inTurn(r, fill, func(ctx context.Context, _ context.CancelCauseFunc, catalog *query.Catalog) ([]protocol.TableInfo, error) {
		return catalog.Describe(ctx)
	})
}

func (r request) query(in bb.SQL) (protocol.QueryResult, error) {
	seq, err := read(r, func(tx *store.Tx) (_ uint64, err error) {
		run, found := tx.Run(in.Run)
		switch err = r.caller.checkBoard(in.Board); {
		case err != nil:
		case in.Run == 0 && in.Board == "":
			err = bb.ErrInvalid.With("a query needs a board or a run")
		case in.Run == 0:
			_, err = findBoard(tx, in.Board)
		case !found || !r.viewer(tx).seesRun(run):
			err = cmp.Or(r.viewer(tx).checkRun(in.Run), tx.RunNotFound(in.Run))
		case cmp.Or(in.Board, run.Board) != run.Board:
			err = bb.ErrInvalid.With("run %s is on board %s, not %.80q", run.ID, run.Board, in.Board)
		default:
			in.Board = run.Board
		}
		return tx.Seq(), err
	})
	if err != nil {
		return protocol.QueryResult{}, err
	}
	return r.runQuery(in.Text, queryLimits, func(ctx context.Context, catalog *query.Catalog) error {
		for s := newScan(in.Board, in.Run, seq); !s.done; {
			page, err := read(r, func(tx *store.Tx) ([]bb.Entry, error) {
				sees, replaced := r.viewer(tx).sees, provenance.HiddenFrom(tx, bb.Run{ID: in.Run})
				return s.next(tx, func(e bb.Entry) bool { return !replaced(e) && sees(e) }), context.Cause(ctx)
			})
			if err != nil {
				return err
			}
			catalog.Add(page...)
		}
		return nil
	})
}

func (r request) queryAs(in wire.Pair[protocol.Fence, protocol.TaskQuery]) (protocol.QueryResult, error) {
	t, err := reading(leasedContext)(r, in.For)
	if err != nil {
		return protocol.QueryResult{}, err
	}
	result, err := r.runQuery(in.With.SQL, taskQueryLimits, func(ctx context.Context, catalog *query.Catalog) error {
		m, err := r.material(wire.With(in.For, in.With.View.WithoutSearch()))
		if err != nil {
			return err
		}
		return r.addTablesOf(ctx, catalog, t, m, in.With.View)
	})
	result.Gathered = slices.ContainsFunc(result.From, func(table protocol.TableInfo) bool {
		return slices.ContainsFunc(t.rules.Role(t.task.Role).Gather, func(kind string) bool { return strings.EqualFold(kind, table.Name) })
	})
	return result, err
}

// withTables extends a read of a task's material with what a [protocol.TableQuery] asks for.
func withTables[Task any](
	material func(request, wire.Pair[Task, protocol.Query]) (protocol.Material, error),
	contextOf func(*store.Tx, Task) (taskContext, error),
) func(request, wire.Pair[Task, protocol.TableQuery]) (protocol.TableMaterial, error) {
	return func(r request, in wire.Pair[Task, protocol.TableQuery]) (m protocol.TableMaterial, err error) {
		q := in.With
		if m.Material, err = material(r, wire.With(in.For, q.Query)); err != nil || !q.Describe && q.MaxGatheredBytes == 0 {
			return m, err
		}
		t, err := reading(contextOf)(r, in.For)
		if err != nil {
			return m, err
		}
		if q.Describe {
			if m.Tables, err = r.describeTables(t, m.Material, q.Query); err != nil {
				return m, err
			}
		}
		if q.MaxGatheredBytes > 0 {
			m.Inputs, m.Withheld = t.withholdGathered(m.Inputs, q.MaxGatheredBytes)
		}
		return m, nil
	}
}

// labelBytes is less than a view spends on the label of any entry.
const labelBytes = 30

// withholdGathered leaves all that the task gathers out of its inputs, if that is more than maxBytes.
func (t taskContext) withholdGathered(inputs []bb.Entry, maxBytes int) (kept []bb.Entry, withheld int) {
	kinds, bytes := t.rules.Role(t.task.Role).Gather, 0
	for _, e := range inputs {
		if protocol.IsGathered(e, t.entry.ID, kinds) {
			bytes += len(e.Text) + len(e.Data) + labelBytes
		} else {
			kept = append(kept, e)
		}
	}
	if bytes <= maxBytes {
		return inputs, 0
	}
	return kept, len(inputs) - len(kept)
}

// addTablesOf adds what a task may query: its entry, its material's inputs, and what the search of its view
// could find. A kind that it gathers holds no more than that, unless the view names the kind, or else
// a total would take in the results of earlier runs.
func (r request) addTablesOf(ctx context.Context, catalog *query.Catalog, t taskContext, m protocol.Material, view protocol.Query) error {
	gathers, given := t.rules.Role(t.task.Role).Gather, map[bb.EntryID]bool{}
	for _, kind := range gathers {
		catalog.Declare(kind)
	}
	for _, e := range slices.Concat([]bb.Entry{t.entry}, m.Inputs) {
		if !given[e.ID] {
			given[e.ID] = true
			catalog.Add(e)
		}
	}
	if view.Limit < 0 {
		return nil
	}
	searched := func(e bb.Entry) bool {
		return slices.Contains(view.Kinds, e.Kind) || len(view.Kinds) == 0 && !e.System && !slices.Contains(gathers, e.Kind)
	}
	for _, board := range distinct(t.boards()) {
		for s := newScan(board, 0, m.Seq); !s.done; {
			page, err := read(r, func(tx *store.Tx) ([]bb.Entry, error) {
				sees := t.sees(tx)
				return s.next(tx, func(e bb.Entry) bool { return searched(e) && !given[e.ID] && sees(e) }), context.Cause(ctx)
			})
			if err == nil {
				err = r.recordShown(t, page...) // even an error may quote any of them
			}
			if err != nil {
				return err
			}
			catalog.Add(page...)
		}
	}
	return nil
}

// A scan reads, a page in each transaction, the entries of a board or one of its runs that were current after change seq.
type scan struct {
	board string
	run   bb.EntryID
	seq   uint64

	after        bb.EntryID          // the last entry that it has read
	changedSince map[bb.EntryID]bool // after seq, and up to checked
	checked      uint64
	done         bool
}

func newScan(board string, run bb.EntryID, seq uint64) *scan {
	return &scan{board: board, run: run, seq: seq, changedSince: map[bb.EntryID]bool{}, checked: seq}
}

// next returns those entries of the next page that keep admits.
func (s *scan) next(tx *store.Tx, keep func(bb.Entry) bool) (page []bb.Entry) {
	for change := range tx.Changes(s.board, s.checked) {
		s.changedSince[change.Entry] = true
	}
	s.checked = tx.Seq()
	scanned, bytes := 0, 0
	for e := range tx.Entries(s.board, s.run, uint64(s.after)) {
		if e.Seq > s.seq {
			break
		}
		if scanned == scanPage || bytes >= pageBytes {
			return page
		}
		s.after, scanned, bytes = e.ID, scanned+1, bytes+len(e.Text)+len(e.Data)
		if s.changedSince[e.ID] {
			e.ReplacedBy, e.Retracted = 0, false
		}
		if e.Current() && keep(e) {
			page = append(page, e)
		}
	}
	s.done = true
	return page
}

// rowReader reads a table's entries a page at a time. They never change, so it does not matter when.
func (r request) rowReader(ctx context.Context) query.Reader {
	return func(ids []bb.EntryID, visit func(bb.Entry) error) error {
		for len(ids) > 0 {
			page, err := read(r, func(tx *store.Tx) (page []bb.Entry, _ error) {
				for bytes := 0; len(page) < min(len(ids), scanPage) && bytes < pageBytes; {
					e, found := tx.Entry(ids[len(page)])
					if !found {
						return nil, bb.ErrConflict.With("entries were pruned during the query; run it again")
					}
					page, bytes = append(page, withItemSource(tx, e)), bytes+len(e.Text)+len(e.Data)
				}
				return page, context.Cause(ctx)
			})
			for i := 0; err == nil && i < len(page); i++ {
				err = visit(page[i])
			}
			if err != nil {
				return err
			}
			ids = ids[len(page):]
		}
		return nil
	}
}

// withItemSource gives an entry with no source that of the item which it is beneath, as an export does.
func withItemSource(tx *store.Tx, e bb.Entry) bb.Entry {
	if e.Source != "" {
		return e
	}
	if item := provenance.Item(tx, e); item.ID != 0 && access.MayQuote(e, item) {
		e.Source, e.Part, e.Line, e.EndLine = item.Source, item.Part, item.Line, item.EndLine
	}
	return e
}
