package server

import (
	"fmt"
	"iter"
	"slices"
	"strings"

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

func (r request) entry(id bb.EntryID) (bb.Entry, error) {
	if r.caller != nil {
		return read(r, func(tx *store.Tx) (bb.Entry, error) { return r.viewer(tx).entry(id) })
	}
	return getRecord(r, "entry", id, (*store.Tx).Entry)
}

func (r request) run(id bb.EntryID) (bb.Run, error) {
	return getRecord(r, "run", id, func(tx *store.Tx, id bb.EntryID) (bb.Run, bool) {
		run, found := tx.Run(id)
		return r.withReason(tx, run), found && r.viewer(tx).seesRun(run)
	})
}

// withReason sets a run's reason to what the caller may read. A running run's reason is
// computed here and never stored, since it changes as agents and providers come and go.
func (r request) withReason(tx *store.Tx, run bb.Run) bb.Run {
	run.Reason = r.viewer(tx).reason(run)
	if run.Behind, run.Reason = (schedule.Step{Tx: tx}).InTheWay(run); run.State != bb.RunRunning {
		return run
	}
	if ahead, found := tx.Run(run.Behind); found {
		if why := r.withReason(tx, ahead).Reason; why != "" {
			run.Reason += " (" + why + ")"
		}
		return run
	}
	if run.Delayed > 0 {
		run.Reason = "waiting for a model's provider"
		tasks := tx.Tasks(run.ID, 0) // or a thousand waiting chats would each read all the leases
		if run.Tasks > pageItems {
			tasks = slices.Values(leasedTasks(tx))
		}
		for t := range tasks {
			if t.Run == run.ID && t.Delay != "" && r.caller == nil { // it has the provider's address
				run.Reason = t.Delay
				break
			}
		}
	} else if roles := r.rolesWithoutAgent(tx, run); len(roles) > 0 {
		run.Reason = "no agent holds role " + strings.Join(roles, " or ")
	}
	return run
}

func (r request) task(id bb.TaskID) (bb.Task, error) {
	return getRecord(r, "task", id, func(tx *store.Tx, id bb.TaskID) (bb.Task, bool) {
		task, found := tx.Task(id)
		if r.caller != nil {
			task.Reason, task.Delay, task.Action, task.Redo = "", "", 0, nil // the task's notice has the part that the caller may see
		}
		return task, found && r.viewer(tx).checkRun(task.Run) == nil
	})
}

func (r request) receipt(id bb.CallID) (bb.Receipt, error) {
	return getRecord(r, "call", id, (*store.Tx).Receipt)
}

func getRecord[ID ~uint64, T any](r request, noun string, id ID, get func(*store.Tx, ID) (T, bool)) (T, error) {
	return read(r, func(tx *store.Tx) (T, error) {
		record, found := get(tx, id)
		if found {
			return record, nil
		}
		if r.caller == nil && tx.Issued(noun, uint64(id)) {
			return record, bb.ErrNotFound.With("%s %v has been pruned", noun, id)
		}
		return record, bb.ErrNotFound.With("there is no %s %v", noun, id)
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

func (r request) entries(in listRequest) (wire.Page[bb.Entry], error) {
	return read(r, func(tx *store.Tx) (wire.Page[bb.Entry], error) {
		f, v := in.For, r.viewer(tx)
		if f.Run != 0 {
			if err := v.checkRun(f.Run); err != nil {
				return wire.Page[bb.Entry]{}, err
			}
		}
		records := ordered(f, tx.Entries(f.Board, f.Run, in.With), tx.EntriesReverse(f.Board, f.Run, in.With))
		if v != nil && f.Board != "" && f.Key != "" && in.With == 0 {
			records = latestOfKey(tx, f, v.reader)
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

func (r request) sources(id bb.EntryID) ([]bb.Source, error) {
	citing, err := r.entry(id)
	if err != nil {
		return nil, err
	}
	return read(r, func(tx *store.Tx) ([]bb.Source, error) {
		v, sources := r.viewer(tx), []bb.Source{}
		for _, cited := range citing.Cites {
			seen := map[bb.EntryID]bool{}
			for queue := []bb.EntryID{cited}; len(queue) > 0; queue = queue[1:] {
				if seen[queue[0]] {
					continue
				}
				seen[queue[0]] = true
				if e, found := tx.Entry(queue[0]); len(e.Cites) > 0 && e.Source == "" {
					queue = append(queue, e.Cites...)
				} else if found && v.sees(e) {
					sources = append(sources, bb.Source{
						Cited: cited, ID: e.ID, Board: e.Board, Kind: e.Kind, Source: e.Source, Part: e.Part, Line: e.Line, EndLine: e.EndLine,
						Unit: e.Unit, Title: e.Title, Text: fmt.Sprintf("%.100s", e.Content()),
					})
				}
			}
		}
		return sources, nil
	})
}

func (r request) runs(in listRequest) (wire.Page[bb.Run], error) {
	return read(r, func(tx *store.Tx) (wire.Page[bb.Run], error) {
		v, records := r.viewer(tx), ordered(in.For, tx.Runs(in.With), tx.RunsReverse(in.With))
		p, err := page(tx, in, records, func(run bb.Run) row {
			return row{id: uint64(run.ID), board: run.Board, run: run.ID, skip: !v.seesRun(run)}
		})
		for i, run := range p.Items {
			p.Items[i] = r.withReason(tx, run)
		}
		return p, err
	})
}

func listTasks(tx *store.Tx, in listRequest) (wire.Page[bb.Task], error) {
	records := ordered(in.For, tx.Tasks(in.For.Run, in.With), tx.TasksReverse(in.For.Run, in.With))
	return page(tx, in, records, func(t bb.Task) row { return row{id: uint64(t.ID), board: t.Board, run: t.Run} })
}

func listCalls(tx *store.Tx, in listRequest) (wire.Page[bb.Call], error) {
	records := ordered(in.For, tx.Calls(in.For.Run, in.With), tx.CallsReverse(in.For.Run, in.With))
	return page(tx, in, records, func(c bb.Call) row { return row{id: uint64(c.ID), board: c.Board, run: c.Run} })
}

func listChanges(tx *store.Tx, in listRequest) (wire.Page[bb.Change], error) {
	return page(tx, in, tx.Changes(in.For.Board, in.With), func(c bb.Change) row { return row{id: c.Seq, board: c.Board, run: c.Run} })
}

func listInbox(tx *store.Tx, in listRequest) (wire.Page[bb.Ask], error) {
	step := schedule.Step{Tx: tx}
	asks := func(yield func(bb.Ask) bool) {
		for t := range tx.Inbox(in.With) {
			if ask, err := step.Ask(t); err == nil {
				if addLater(tx, &ask); !yield(ask) {
					return
				}
			}
		}
	}
	p, err := page(tx, in, asks, func(a bb.Ask) row {
		return row{id: uint64(a.ID), board: a.Board, run: a.Run, bytes: tx.EntryBytes(a.Entry.ID) + len(a.Text) + len(a.Arguments) + len(a.Later)*laterBytes}
	})
	for i, ask := range p.Items {
		if ask.Reason == bb.AskPerson {
			task, _ := tx.Task(ask.ID)
			t := contextOf(tx, task)
			inputs, _ := t.lineage(tx)
			p.Items[i].Inputs = contract.IDs(append(inputs, t.gathered(tx)...))
		}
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
